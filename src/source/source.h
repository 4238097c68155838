/* An input: a dataset, a bag or the rendered sample, as a list of stereo pairs and the rig that saw them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "camera/rig.h"
#include "config/config.h"
#include "image/decode.h"
#include "source/recording_codec.h"
#include "source/source_info.h"
#include "source/split.h"

typedef struct source source;

/* Finds the input, lists and pairs its images, resolves the rig and checks it against the first readable
 * pair. Logs what will play. `config` must outlive the result. On failure returns NULL and fills `error`. */
source *source_open(const config *config, error *error);

/* The same, and with a `codec` the input may be one of slamd's recordings. */
source *source_open_with(const config *config, const recording_codec *codec, error *error);

void source_close(source *source); /* accepts NULL */

const source_info *source_describe(const source *source);

/* The image files; none for a stream or the rendered sample. */
const struct inventory *source_inventory(const source *source);

/* Empty unless the rig has an IMU. */
const struct imu_log *source_imu(const source *source);

/* A number that pairs share unless a loop's wrap, or a recorded run's wrap or seek, lies between them. */
uint64_t source_stretch(const source *source, int64_t index);

/* NULL unless the input is a stream, which has no use for the functions below. */
struct stream *source_stream(const source *source);

/* The rest take a Frame.index, of any lap. An open source is read-only, so any thread may call them. */

int64_t source_time_ns(const source *source, int64_t index);

/* False, with the reason in `error` unless that is NULL, if the pair lacks an image. */
bool source_is_paired(const source *source, int64_t index, error *error);

/* Fills one side of a pair that has both. `target` has the rig's size; `decoder` is the calling thread's. */
decode_status source_read(const source *source, image_decoder *decoder, int64_t index, int side,
                          const image *target, error *error);

/* Fills both sides at once, for a source that `is_split`. `splitter` is the calling thread's too. */
decode_status source_read_split(const source *source, image_decoder *decoder, splitter *splitter,
                                int64_t index, const image images[SIDES], raw_image raws[SIDES],
                                error *error);

/* After source_read failed: whether the image's file has gone, or the bag has shrunk, since it was listed. */
bool source_has_vanished(const source *source, int64_t index, int side);

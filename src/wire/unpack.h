/* Reads recorded messages back, so that a recording can be an input. Each function is false if the message is
 * damaged, and any thread may call it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "camera/rig.h"
#include "image/decode.h"
#include "image/frame_set.h"
#include "wire/topics.h"

/* The rectified rig of a Session. Its numbers are finite, and its focal lengths and baseline positive. */
bool unpack_rig(const uint8_t *bytes, size_t size, rig *rig);

/* The order of a Session's topics, followed by those that it does not name. This cannot fail. */
topic_order unpack_order(const uint8_t *bytes, size_t size);

/* The Frame of a per-frame message, which may be cut off after it. */
bool unpack_frame(const uint8_t *bytes, size_t size, uint64_t *index, int64_t *time_ns);

/* The Frame.index and the segment of a Pose. */
bool unpack_depth(const uint8_t *bytes, size_t size, image_raster *raster);
bool unpack_segment(const uint8_t *bytes, size_t size, uint64_t *index, uint32_t *segment);

/* The samples of an Imu, whose numbers are not checked. With NULL for `samples`, it only counts them. */
bool unpack_imu(const uint8_t *bytes, size_t size, imu_sample *samples, size_t *count);

/* One side of an Images. `raster` points into `bytes`; its size is not checked against its pixels. */
bool unpack_image(const uint8_t *bytes, size_t size, int side, image_raster *raster);

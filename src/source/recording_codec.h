/* How to read the messages of slamd's own recordings, which only the wire knows. Each function is false if
 * the message is damaged, and any thread may call it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "camera/rig.h"
#include "image/decode.h"
#include "image/frame_set.h"

typedef struct recording_codec {
    /* From a Session. */
    bool (*read_rig)(const uint8_t *bytes, size_t size, rig *rig);
    /* From an Images or a Depth, which may be cut off after its Frame. */
    bool (*read_frame)(const uint8_t *bytes, size_t size, uint64_t *index, int64_t *time_ns);
    /* From an Images, into which `raster` then points. */
    bool (*read_image)(const uint8_t *bytes, size_t size, int side, image_raster *raster);
    /* From a Depth, likewise. */
    bool (*read_depth)(const uint8_t *bytes, size_t size, image_raster *raster);
    /* From a Pose. */
    bool (*read_segment)(const uint8_t *bytes, size_t size, uint64_t *index, uint32_t *segment);
    /* From an Imu. With NULL for `samples`, it only counts them. */
    bool (*read_imu)(const uint8_t *bytes, size_t size, imu_sample *samples, size_t *count);
} recording_codec;

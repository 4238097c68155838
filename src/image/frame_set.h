/* All that the sensors give for one frame. It is a view: whoever allocated the pixels and samples owns them.
 */
#pragma once

#include <stdint.h>

#include "image/image.h"

enum { FRAME_SET_MAX_IMAGES = SIDES };

/* In the IMU's own axes, and by its own clock. */
typedef struct imu_sample {
    int64_t time_ns;
    double gyro_rad_s[3], accel_m_s2[3];
} imu_sample;

typedef struct frame_set {
    uint64_t index;   /* Frame.index */
    int64_t time_ns;  /* Frame.time_ns */
    uint32_t segment; /* a change starts the odometry again from the origin */

    /* In the order of the rig's cameras. */
    int image_count;
    image images[FRAME_SET_MAX_IMAGES];

    /* Those that came since the frame before, in order of arrival. */
    int imu_count;
    imu_sample *imu;
} frame_set;

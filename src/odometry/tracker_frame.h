/* One frame, as the odometry takes it. The caller owns all that it points to. */
#pragma once

#include <stdint.h>

#include "compute/compute.h"
#include "image/frame_set.h"

typedef struct tracker_frame {
    int lane;          /* started with OUTPUT_TRACKING; the tracker may add features to its results */
    const image *pair; /* what it was started on; not yet handed back */
    uint64_t index;    /* Frame.index, which seeds RANSAC */
    int64_t time_ns;
    uint32_t segment;      /* a change starts again from the origin */
    const imu_sample *imu; /* those that came since the frame before, in order of arrival */
    int imu_count;
    /* Somebody takes the pose before the tracks. If not, the tracks' work is started sooner, which delays the
     * pose but ends the frame earlier. No result differs. */
    bool is_pose_urgent;
} tracker_frame;

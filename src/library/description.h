/* Makes the rig of what a program says of its sensors, by the rules for a bag's CameraInfo, and notices when
 * that changes. It starts zeroed. One thread at a time. */
#pragma once

#include "camera/camera_info.h"
#include "config/config.h"
#include "slamd/frontend.h"

enum { DESCRIPTION_NAME_BYTES = 256 }; /* ROS allows a topic no more */

typedef struct rig_description {
    char image_topics[SIDES][DESCRIPTION_NAME_BYTES], info_topics[SIDES][DESCRIPTION_NAME_BYTES];
    bool has_depth;
    int info_count; /* that the rig is made of: none if the config gives it, and one with depth */
    camera_info infos[SIDES];
    transform_setting body_from_left, imu_from_left;

    /* Set when the rig is made. */
    bool is_rectified, has_configured_imu;
    double max_shift_m;
} rig_description;

/* Copies `given`. False, with ERROR_INPUT, if that and the config do not yet give a whole rig. */
bool description_set(rig_description *description, const config *config, const slamd_description *given,
                     bool has_depth, error *error);

/* With its IMU, for images of these sizes. */
bool description_make_rig(rig_description *description, const config *config, const image sizes[SIDES],
                          rig *rig, error *error);

/* Once the rig is made. False, with ERROR_INPUT, if `given` would make another. What it lacks is no change.
 */
bool description_still_holds(const rig_description *description, const slamd_description *given,
                             error *error);

/* Makes a rig of ROS's CameraInfo messages, as calibration.h does of its files. */
#pragma once

#include <stdint.h>

#include "camera/calibration.h"

typedef struct camera_info {
    const char *origin; /* for messages, such as the topic */
    uint32_t width, height;
    char distortion_model[48];
    int d_count;
    double d[16], k[9], r[9], p[12];
    uint32_t binning[2], roi_offset[2], roi_size[2]; /* x, y */
} camera_info;

bool camera_info_is_calibrated(const camera_info *info);

/* Whether the message may describe images of this size, given its binning and region of interest. */
bool camera_info_fits(const camera_info *info, const image *size);

bool camera_info_equals(const camera_info *a, const camera_info *b);

/* Whether `later` differs from `first` by 0.1 px or more anywhere in the image, or moves the camera by over
 * `max_shift_m`. If so, `change` says how. For rectified images only P counts. */
bool camera_info_has_changed(const camera_info *first, const camera_info *later, bool is_rectified,
                             double max_shift_m, error *change);

/* As the next, for messages without P, whose cameras have this pose. */
bool camera_info_make_posed_rig(const camera_info infos[2], const pose *left_from_right,
                                const calibration_options *options, rig *rig, error *error);

/* As calibration_read, of the left and the right camera. `baseline_m` replaces the messages' unless it is
 * NaN.
 */
bool camera_info_make_rig(const camera_info infos[2], double baseline_m, const calibration_options *options,
                          rig *rig, error *error);

/* The same for an RGB-D camera, of the message for its images, which is calibrated. */
bool camera_info_make_depth_rig(const camera_info *info, const calibration_options *options, rig *rig,
                                error *error);

/* Whether two messages may be of one camera, raw or rectified, going by its focal length and principal point.
 */
bool camera_info_is_same_camera(const camera_info *a, const camera_info *b);

/* What a calibration says of a stereo camera, in one form for every format. It starts zeroed, and each
 * function here checks a part and adds it. Private to camera. */
#pragma once

#include "camera/field.h"
#include "camera/lens.h"
#include "camera/location.h"
#include "camera/rotation.h"
#include "image/image.h"

typedef struct pinhole {
    double fx, fy, cx, cy;
} pinhole;

/* A model has a rectification, with or without lenses, or else lenses and a pose. That of an RGB-D camera
 * needs only the left lens or view. */
typedef struct stereo_model {
    image sizes[2];               /* 0 if not stated */
    lens lenses[2];               /* with focal lengths of 0 if the calibration is of rectified images only */
    double configured_baseline_m; /* camera.baseline, or 0. It is set before anything is read */

    bool has_one_camera; /* the right side is empty */
    bool has_modes;      /* the numbers were chosen for the images' size, as a maker's file allows */
    bool is_region;      /* the images are a part of the sensor */

    bool is_metric; /* the format prescribes metres; other tools take any unit for the chessboard */

    pose left_from_right;
    location pose_location;

    bool has_rectification;
    pinhole views[2];
    double rectified_from_raw[2][9];
    double offset_m[2];     /* of the right rectified camera from the left one, along x and y */
    location view_location; /* of the right one */
} stereo_model;

/* What ROS's CameraInfo says of the mode that a camera runs in. Each has x and y, in the whole sensor's
 * pixels, and may be 0. */
typedef struct sensor_window {
    double binning[2], offset[2], size[2];
} sensor_window;

/* A right camera whose size is not set has the left one's. */
bool stereo_model_set_size(stereo_model *stereo, int side, const double size[2], const location *location,
                           error *error);

/* Does nothing if both are missing. */
bool stereo_model_read_size(stereo_model *stereo, int side, field width, field height, error *error);

/* The same from a list of the two, which must be there. */
bool stereo_model_read_resolution(stereo_model *stereo, int side, field resolution, error *error);

/* Makes a side's size, lens and view, which are the whole sensor's, those of its images. `played` is their
 * size if that is known. */
bool stereo_model_apply_window(stereo_model *stereo, int side, const sensor_window *window,
                               const image *played, const location *location, error *error);

bool stereo_model_set_pose(stereo_model *stereo, const pose *left_from_right, const location *location,
                           error *error);

/* The same from each camera's transform to one frame. */
bool stereo_model_set_poses(stereo_model *stereo, const pose base_from[2], const location *location,
                            error *error);

/* From the 3x4 projections of the rectified cameras. The rotations start as the identity. */
bool stereo_model_set_projections(stereo_model *stereo, const double left[12], const double right[12],
                                  const location locations[2], error *error);

/* The left view alone, for an RGB-D camera. A projection of zeros gives none. */
bool stereo_model_set_left_view(stereo_model *stereo, const double projection[12], const location *location,
                                error *error);

/* Both views from one pinhole and the baseline, which is at `location`. */
bool stereo_model_set_view(stereo_model *stereo, const pinhole *view, double baseline_m,
                           const location *location, error *error);

bool stereo_model_set_rotation(stereo_model *stereo, int side, const double rectified_from_raw[9],
                               const location *location, error *error);

/* All of a rectification from each side's R and P. */
bool stereo_model_read_rectification(stereo_model *stereo, field rotations[2], field projections[2],
                                     error *error);

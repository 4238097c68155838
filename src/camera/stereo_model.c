#include "camera/stereo_model.h"

#include <math.h>
#include <string.h>

#define MIN_BASELINE_M 1e-6

/* A rectified camera that stands at (x, y) has the projection
 *
 *     fx  0 cx -fx x
 *      0 fy cy -fy y
 *      0  0  1  .
 */
enum { FX = 0, CX = 2, SHIFT_X = 3, FY = 5, CY = 6, SHIFT_Y = 7 };

bool stereo_model_set_size(stereo_model *stereo, int side, const double size[2], const location *location,
                           error *error) {
    for (int i = 0; i < 2; i++)
        if (size[i] < 1 || size[i] > IMAGE_MAX_SIDE || size[i] != floor(size[i]))
            return location_refuse(location, error,
                                   "gives an image size of %gx%g; write whole numbers from 1 to %d", size[0],
                                   size[1], IMAGE_MAX_SIDE);
    stereo->sizes[side] = (image){(int)size[0], (int)size[1], .pixels = NULL};
    return true;
}

bool stereo_model_read_size(stereo_model *stereo, int side, field width, field height, error *error) {
    double size[2];
    return (!width.node && !height.node) ||
           (field_numbers(&width, &size[0], 1, error) && field_numbers(&height, &size[1], 1, error) &&
            stereo_model_set_size(stereo, side, size, &width.location, error));
}

bool stereo_model_read_resolution(stereo_model *stereo, int side, field resolution, error *error) {
    double size[2];
    return field_numbers(&resolution, size, 2, error) &&
           stereo_model_set_size(stereo, side, size, &resolution.location, error);
}

/* The arithmetic is that of ROS's image_geometry, which divides the principal point as it stands. */
bool stereo_model_apply_window(stereo_model *stereo, int side, const sensor_window *window,
                               const image *played, const location *location, error *error) {
    const image *stated = &stereo->sizes[side];
    /* A camera that was calibrated in this mode states the images' own size, and has their matrices. */
    if (stated->width && stated->width == played->width && stated->height == played->height)
        return true;
    const double whole[2] = {stated->width, stated->height}, *offset = window->offset;
    double binning[2], size[2];
    for (int axis = 0; axis < 2; axis++) {
        double rest = whole[axis] - offset[axis], extent = window->size[axis] ? window->size[axis] : rest;
        if (fmin(offset[axis], window->size[axis]) < 0 || (stated->width && (extent <= 0 || extent > rest)))
            return location_refuse(
                location, error,
                "is %gx%g at (%g, %g), which is no part of the %gx%g sensor; set it to 0 if "
                "the images are whole",
                window->size[0], window->size[1], offset[0], offset[1], whole[0], whole[1]);
        binning[axis] = fmax(window->binning[axis], 1);
        size[axis] = floor(extent / binning[axis]);
        stereo->is_region |= stated->width ? extent < whole[axis] : offset[axis] > 0;
    }
    lens *lens = &stereo->lenses[side];
    pinhole *view = &stereo->views[side];
    *view = (pinhole){view->fx / binning[0], view->fy / binning[1], (view->cx - offset[0]) / binning[0],
                      (view->cy - offset[1]) / binning[1]};
    lens_crop_and_scale(lens, offset, (double[]){1 / binning[0], 1 / binning[1]});
    return (!stated->width && fmin(window->size[0], window->size[1]) == 0) ||
           stereo_model_set_size(stereo, side, size, location, error);
}

/* `position` is the right camera's, seen from the left one. It may also be above or below. */
static bool baseline_check(const double position[3], const char *sign_rule, const location *location,
                           error *error) {
    double across = fmax(fabs(position[0]), fabs(position[1]));
    if (fabs(position[2]) > fmax(across, MIN_BASELINE_M))
        return location_refuse(
            location, error,
            "puts one camera %g m in front of the other; slamd needs two that stand side by "
            "side, or one above the other",
            fabs(position[2]));
    if (across < MIN_BASELINE_M)
        return location_refuse(location, error,
                               "gives a baseline of %g m. Either both sides are the same camera, or each was "
                               "calibrated alone; use a stereo calibration, in which %s",
                               position[0] + 0.0, sign_rule);
    if (position[0] == -across)
        return location_refuse(
            location, error,
            "gives a baseline of %g m. Either left and right are swapped (the left camera comes first; in a "
            "chain, camera.pair sets the order), or a sign is wrong: %s",
            position[0], sign_rule);
    return true;
}

bool stereo_model_set_pose(stereo_model *stereo, const pose *left_from_right, const location *location,
                           error *error) {
    stereo->left_from_right = *left_from_right;
    stereo->pose_location = *location;
    return baseline_check(
        left_from_right->translation,
        "the right camera lies along the left one's +x axis, which an inverted transform reverses", location,
        error);
}

bool stereo_model_set_poses(stereo_model *stereo, const pose base_from[2], const location *location,
                            error *error) {
    pose left_from_right = pose_relative(&base_from[LEFT], &base_from[RIGHT]);
    return stereo_model_set_pose(stereo, &left_from_right, location, error);
}

static void rectification_start(stereo_model *stereo, const double position[2], const location *location) {
    stereo->has_rectification = true;
    memcpy(stereo->offset_m, position, sizeof stereo->offset_m);
    stereo->view_location = *location;
    for (int side = 0; side < 2; side++)
        memcpy(stereo->rectified_from_raw[side], (double[])ROTATION_IDENTITY, sizeof(double[9]));
}

bool stereo_model_set_projections(stereo_model *stereo, const double left[12], const double right[12],
                                  const location locations[2], error *error) {
    for (int side = 0; side < 2; side++) {
        const double *p = side ? right : left;
        stereo->views[side] = (pinhole){p[FX], p[FY], p[CX], p[CY]};
        if (!location_check_focal_lengths(&locations[side], p[FX], p[FY], error))
            return false;
        if (fabs(p[4]) + fabs(p[8]) + fabs(p[9]) + fabs(p[10] - 1) > 1e-6)
            return location_refuse(
                &locations[side], error,
                "is not a rectified camera's projection; write it row by row, as fx 0 cx Tx 0 fy "
                "cy Ty 0 0 1 0");
    }
    double position[3] = {left[SHIFT_X] / left[FX] - right[SHIFT_X] / right[FX],
                          left[SHIFT_Y] / left[FY] - right[SHIFT_Y] / right[FY], 0};
    /* Drivers write the right camera's 4th number with the wrong sign, as 0, or on both sides. If only the
     * left camera has it, the sides are swapped. */
    bool is_swapped = left[SHIFT_X] < 0 && right[SHIFT_X] > left[SHIFT_X];
    bool is_vertical = fabs(position[1]) > fmax(fabs(position[0]), MIN_BASELINE_M);
    if (stereo->configured_baseline_m > 0 && !is_swapped && !is_vertical)
        position[0] = stereo->configured_baseline_m;
    if (!is_vertical)
        position[1] = 0;
    rectification_start(stereo, position, &locations[1]);
    return baseline_check(position,
                          is_swapped
                              ? "it is the right projection whose 4th number is -fx times the baseline"
                              : "the right projection's 4th number is -fx times the baseline. If only that "
                                "number is wrong, set camera.baseline",
                          &locations[1], error);
}

bool stereo_model_set_left_view(stereo_model *stereo, const double projection[12], const location *location,
                                error *error) {
    const double *p = projection;
    stereo->views[LEFT] = (pinhole){p[FX], p[FY], p[CX], p[CY]};
    return (p[FX] == 0 && p[FY] == 0) || location_check_focal_lengths(location, p[FX], p[FY], error);
}

bool stereo_model_set_view(stereo_model *stereo, const pinhole *view, double baseline_m,
                           const location *location, error *error) {
    stereo->views[0] = stereo->views[1] = *view;
    rectification_start(stereo, (double[]){baseline_m, 0}, location);
    return baseline_check((double[]){baseline_m, 0, 0}, "this value is above 0, unlike a projection matrix's",
                          location, error);
}

bool stereo_model_set_rotation(stereo_model *stereo, int side, const double rectified_from_raw[9],
                               const location *location, error *error) {
    memcpy(stereo->rectified_from_raw[side], rectified_from_raw, sizeof(double[9]));
    return location_check_rotation(location, rectified_from_raw, error);
}

bool stereo_model_read_rectification(stereo_model *stereo, field rotations[2], field projections[2],
                                     error *error) {
    double r[2][9], p[2][12];
    for (int side = 0; side < 2; side++)
        if (!field_numbers(&rotations[side], r[side], 9, error) ||
            !field_numbers(&projections[side], p[side], 12, error))
            return false;
    location locations[2] = {projections[0].location, projections[1].location};
    return stereo_model_set_projections(stereo, p[0], p[1], locations, error) &&
           stereo_model_set_rotation(stereo, 0, r[0], &rotations[0].location, error) &&
           stereo_model_set_rotation(stereo, 1, r[1], &rotations[1].location, error);
}

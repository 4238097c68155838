#include "camera/camera_info.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "camera/camera_pair.h"
#include "camera/lens_fields.h"
#include "camera/rectify.h"
#include "camera/stereo_model.h"

#define MAX_CHANGE_PX 0.1
#define MAX_REGISTERED_SHARE 0.01 /* of the focal length */
#define GRID_STEPS 8

bool camera_info_is_calibrated(const camera_info *info) {
    return info->k[0] != 0 || info->p[0] != 0;
}

static bool numbers_equal(const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

bool camera_info_equals(const camera_info *a, const camera_info *b) {
    return a->width == b->width && a->height == b->height &&
           strcmp(a->distortion_model, b->distortion_model) == 0 &&
           numbers_equal(a->d, b->d, COUNT_OF(a->d)) && numbers_equal(a->k, b->k, COUNT_OF(a->k)) &&
           numbers_equal(a->r, b->r, COUNT_OF(a->r)) && numbers_equal(a->p, b->p, COUNT_OF(a->p)) &&
           memcmp(a->binning, b->binning, sizeof a->binning) == 0 &&
           memcmp(a->roi_offset, b->roi_offset, sizeof a->roi_offset) == 0 &&
           memcmp(a->roi_size, b->roi_size, sizeof a->roi_size) == 0;
}

static location location_in(const camera_info *info, const char *name) {
    location location = {.path = info->origin};
    snprintf(location.name, sizeof location.name, "%s", name);
    return location;
}

/* Applies the same limits as for a file, so that both give the same rig. */
static bool check_numbers(const camera_info *info, const char *name, double *values, size_t count,
                          error *error) {
    location location = location_in(info, name);
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(values[i]) < LOCATION_MAX_NUMBER))
            return location_refuse(&location, error, "holds %g, which is not a usable number", values[i]);
        values[i] += 0.0; /* turns -0 into 0 */
    }
    return true;
}

static bool read_size(const camera_info *info, int side, stereo_model *stereo, error *error) {
    location location = location_in(info, "width");
    return (!info->width && !info->height) ||
           stereo_model_set_size(stereo, side, (double[]){info->width, info->height}, &location, error);
}

/* With the zeros that stand for the whole sensor filled in. */
static sensor_window window_of(const camera_info *info) {
    sensor_window window;
    for (int axis = 0; axis < 2; axis++) {
        double rest = fmax((double)(axis ? info->height : info->width) - info->roi_offset[axis], 0);
        window.binning[axis] = fmax(info->binning[axis], 1);
        window.offset[axis] = info->roi_offset[axis];
        window.size[axis] = info->roi_size[axis] ? info->roi_size[axis] : rest;
    }
    return window;
}

static bool apply_window(const camera_info *info, int side, const image *played, stereo_model *stereo,
                         error *error) {
    location location = location_in(info, "roi");
    sensor_window window = window_of(info);
    return stereo_model_apply_window(stereo, side, &window, played, &location, error);
}

bool camera_info_fits(const camera_info *info, const image *size) {
    stereo_model stereo = {0};
    error unused;
    const image *own = &stereo.sizes[LEFT];
    return read_size(info, LEFT, &stereo, &unused) && apply_window(info, LEFT, size, &stereo, &unused) &&
           (!own->width || (own->width == size->width && own->height == size->height));
}

static bool check_camera(camera_info *info, int side, stereo_model *stereo, error *error) {
    return check_numbers(info, "D", info->d, COUNT_OF(info->d), error) &&
           check_numbers(info, "K", info->k, COUNT_OF(info->k), error) &&
           check_numbers(info, "R", info->r, COUNT_OF(info->r), error) &&
           check_numbers(info, "P", info->p, COUNT_OF(info->p), error) &&
           read_size(info, side, stereo, error);
}

static bool read_lens(const camera_info *info, lens *lens, error *error) {
    location k = location_in(info, "K"), model = location_in(info, "distortion_model"),
             d = location_in(info, "D");
    return lens_set_matrix(lens, info->k, &k, error) &&
           lens_set_distortion(lens, info->distortion_model, &model, info->d, info->d_count, &d, error);
}

/* Simulators and drivers of rectified cameras often leave R at zero. */
static bool has_rotation(const camera_info *info) {
    for (size_t i = 0; i < COUNT_OF(info->r); i++)
        if (info->r[i] != 0)
            return true;
    return false;
}

static bool read_rotation(const camera_info *info, int side, stereo_model *stereo, error *error) {
    location location = location_in(info, "R");
    return !has_rotation(info) || stereo_model_set_rotation(stereo, side, info->r, &location, error);
}

bool camera_info_make_posed_rig(const camera_info given[2], const pose *left_from_right,
                                const calibration_options *options, rig *rig, error *error) {
    camera_info infos[2] = {given[0], given[1]};
    stereo_model stereo = {.is_metric = true};
    for (int side = 0; side < 2; side++)
        if (!check_camera(&infos[side], side, &stereo, error) ||
            !read_lens(&infos[side], &stereo.lenses[side], error) ||
            !apply_window(&infos[side], side, &options->images[side], &stereo, error))
            return false;
    location location = location_in(&infos[RIGHT], "its transform");
    return camera_pair_check_unused(options, "CameraInfo", error) &&
           stereo_model_set_pose(&stereo, left_from_right, &location, error) &&
           rectify_stereo_model(&stereo, options, rig, error);
}

/* Without P, the cameras keep their own matrices, and only the config can give the baseline. */
static void fill_projections(camera_info infos[2]) {
    if (infos[LEFT].p[0] != 0 || infos[RIGHT].p[0] != 0)
        return;
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < 9; i++)
            infos[side].p[i / 3 * 4 + i % 3] = infos[side].k[i];
}

bool camera_info_make_rig(const camera_info given[2], double baseline_m, const calibration_options *options,
                          rig *rig, error *error) {
    camera_info infos[2] = {given[0], given[1]};
    stereo_model stereo = {.configured_baseline_m = isnan(baseline_m) ? 0 : baseline_m};
    /* Without K there is only P, which describes rectified images. */
    bool is_raw = !options->is_rectified && (infos[0].k[0] != 0 || infos[1].k[0] != 0);
    for (int side = 0; side < 2; side++)
        if (!check_camera(&infos[side], side, &stereo, error) ||
            (is_raw && !read_lens(&infos[side], &stereo.lenses[side], error)))
            return false;
    fill_projections(infos);
    location locations[2] = {location_in(&infos[0], "P"), location_in(&infos[1], "P")};
    return camera_pair_check_unused(options, "CameraInfo", error) &&
           stereo_model_set_projections(&stereo, infos[0].p, infos[1].p, locations, error) &&
           read_rotation(&infos[0], 0, &stereo, error) && read_rotation(&infos[1], 1, &stereo, error) &&
           apply_window(&infos[0], LEFT, &options->images[LEFT], &stereo, error) &&
           apply_window(&infos[1], RIGHT, &options->images[RIGHT], &stereo, error) &&
           rectify_stereo_model(&stereo, options, rig, error);
}

bool camera_info_make_depth_rig(const camera_info *given, const calibration_options *options, rig *rig,
                                error *error) {
    camera_info info = *given;
    stereo_model stereo = {0};
    location location = location_in(&info, "P");
    return check_camera(&info, LEFT, &stereo, error) &&
           (info.k[0] == 0 || read_lens(&info, &stereo.lenses[LEFT], error)) &&
           stereo_model_set_left_view(&stereo, info.p, &location, error) &&
           apply_window(&info, LEFT, &options->images[LEFT], &stereo, error) &&
           rectify_stereo_model(&stereo, options, rig, error);
}

/* `columns` is 3 for K, and 4 for P. */
static bool pinholes_agree(const double *a, int a_columns, const double *b, int b_columns) {
    double most_px = MAX_REGISTERED_SHARE * a[0];
    return a[0] != 0 && fabs(a[0] - b[0]) < most_px && fabs(a[2] - b[2]) < most_px &&
           fabs(a[a_columns + 2] - b[b_columns + 2]) < most_px;
}

bool camera_info_is_same_camera(const camera_info *a, const camera_info *b) {
    return pinholes_agree(a->k, 3, b->k, 3) || pinholes_agree(a->p, 4, b->p, 4) ||
           pinholes_agree(a->k, 3, b->p, 4) || pinholes_agree(a->p, 4, b->k, 3);
}

static void rectified_direction(const camera_info *info, double x, double y, double direction[3]) {
    direction[0] = (x - info->p[2]) / info->p[0];
    direction[1] = (y - info->p[6]) / info->p[5];
    direction[2] = 1;
}

static bool raw_position(const camera_info *info, const lens *lens, double x, double y, double raw[2]) {
    double rectified[3], direction[3];
    rectified_direction(info, x, y, rectified);
    rotation_apply_inverse(has_rotation(info) ? info->r : (const double[])ROTATION_IDENTITY, rectified,
                           direction);
    return lens_project(lens, direction, raw);
}

/* How far a rectified pixel moves, in the rectified image or, if there are `lenses`, in the raw one. */
static double shift_px(const camera_info *first, const camera_info *later, const lens *lenses, double x,
                       double y, const double size[2]) {
    double direction[3], before[2], after[2];
    rectified_direction(first, x, y, direction);
    double shift =
        hypot(later->p[0] * direction[0] + later->p[2] - x, later->p[5] * direction[1] + later->p[6] - y);
    if (!lenses || !raw_position(first, &lenses[0], x, y, before) || fmin(before[0], before[1]) < -1 ||
        before[0] > size[0] || before[1] > size[1])
        return shift;
    if (!raw_position(later, &lenses[1], x, y, after))
        return INFINITY;
    return fmax(shift, hypot(after[0] - before[0], after[1] - before[1]));
}

static double max_shift_px(const camera_info *first, const camera_info *later, const lens *lenses) {
    double size[2] = {first->width ? first->width : 2 * first->p[2],
                      first->height ? first->height : 2 * first->p[6]};
    double maximum = 0;
    for (int row = 0; row <= GRID_STEPS; row++)
        for (int column = 0; column <= GRID_STEPS; column++)
            maximum = fmax(maximum, shift_px(first, later, lenses, column * (size[0] - 1) / GRID_STEPS,
                                             row * (size[1] - 1) / GRID_STEPS, size));
    return maximum;
}

bool camera_info_has_changed(const camera_info *first, const camera_info *later, bool is_rectified,
                             double max_shift_m, error *change) {
    camera_info checked = *later;
    lens lenses[2] = {{0}};
    bool is_raw = !is_rectified && first->k[0] != 0;
    if (!check_camera(&checked, LEFT, &(stereo_model){0}, change) ||
        (is_raw && (!read_lens(first, &lenses[0], change) || !read_lens(later, &lenses[1], change))))
        return true;
    if (first->width != later->width || first->height != later->height)
        return !error_set(change, ERROR_CONFIG, "the size goes from %ux%u to %ux%u", first->width,
                          first->height, later->width, later->height);
    sensor_window before = window_of(first), after = window_of(later);
    if (!numbers_equal(before.binning, after.binning, 2))
        return !error_set(change, ERROR_CONFIG, "binning is %gx%g, and was %gx%g", after.binning[0],
                          after.binning[1], before.binning[0], before.binning[1]);
    if (!numbers_equal(before.offset, after.offset, 2) || !numbers_equal(before.size, after.size, 2))
        return !error_set(change, ERROR_CONFIG, "the region of interest becomes %gx%g at (%g, %g)",
                          after.size[0], after.size[1], after.offset[0], after.offset[1]);
    double pixels = max_shift_px(first, later, is_raw ? lenses : NULL);
    if (pixels >= MAX_CHANGE_PX)
        return !error_set(change, ERROR_CONFIG, "image points move by up to %.3g px", pixels);
    double metres = hypot(later->p[3] / later->p[0] - first->p[3] / first->p[0],
                          later->p[7] / later->p[5] - first->p[7] / first->p[5]);
    return metres > max_shift_m && !error_set(change, ERROR_CONFIG, "the baseline differs by %.3g m", metres);
}

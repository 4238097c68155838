#include "source/source_rig.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "camera/plausibility.h"
#include "camera/rotation.h"
#include "source/sample/sample.h"

#define MAX_KEY_DIFFERENCE 0.1 /* a better calibration of the same camera differs by less */
#define UNSET_KEYS_BYTES 80

static double value_or(double configured, double fallback) {
    return isnan(configured) ? fallback : configured;
}

bool source_rig_read_transform(const char *key, const transform_setting *setting, pose *result,
                               error *error) {
    if (!setting->is_set)
        return true;
    if (pose_read_matrix(setting->values, result)) {
        pose_make_exact(result);
        return true;
    }
    return error_set(
        error, ERROR_CONFIG,
        "%s is not a rigid transform: %s. Write it row by row, as a rotation with the translation to "
        "its right and 0 0 0 1 below",
        key,
        rotation_is_valid(result->rotation) ? "its last row is not 0 0 0 1, as in a transposed matrix"
                                            : "its upper left 3x3 scales, shears or mirrors");
}

static bool override(rig *rig, const camera_settings *camera, error *error) {
    if (!rig->inputs[LEFT]
             .width) { /* else it is from a calibration, which was read for the configured size */
        rig->width = camera->width ? camera->width : rig->width;
        rig->height = camera->height ? camera->height : rig->height;
    }
    rig->fx = value_or(camera->fx, rig->fx);
    rig->fy = value_or(camera->fy, rig->fy);
    rig->cx = value_or(camera->cx, rig->cx);
    rig->cy = value_or(camera->cy, rig->cy);
    rig->baseline_m = value_or(camera->baseline_m, rig->baseline_m);
    if (!rotation_is_valid(rig->body_from_left.rotation))
        rig->body_from_left = BODY_AT_CAMERA;
    return source_rig_read_transform("camera.body_from_left", &camera->body_from_left, &rig->body_from_left,
                                     error);
}

static void list_unset_keys(const camera_settings *camera, bool has_depth, char text[UNSET_KEYS_BYTES]) {
    const struct {
        const char *name;
        double value;
    } keys[] = {{"fx", camera->fx},
                {"fy", camera->fy},
                {"cx", camera->cx},
                {"cy", camera->cy},
                {"baseline", has_depth ? VIRTUAL_BASELINE_M : camera->baseline_m}};
    text[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t used = strlen(text);
        if (isnan(keys[i].value))
            snprintf(text + used, UNSET_KEYS_BYTES - used, "%scamera.%s", used ? ", " : "", keys[i].name);
    }
}

bool source_rig_is_configured(const camera_settings *camera, bool has_depth) {
    char unset[UNSET_KEYS_BYTES];
    list_unset_keys(camera, has_depth, unset);
    return camera->calibration.count || !unset[0];
}

bool source_rig_refuse_missing(const camera_settings *camera, bool has_depth, const char *path,
                               error *error) {
    char unset[UNSET_KEYS_BYTES];
    list_unset_keys(camera, has_depth, unset);
    return error_set(error, ERROR_CONFIG,
                     "%s has no calibration; name its files in camera.calibration, or set %s for rectified "
                     "images, in a config or with --set. %s",
                     path, unset,
                     has_depth ? "They are the colour camera's, in pixels"
                               : "The baseline is in metres, the others in pixels");
}

calibration_options source_rig_options(const camera_settings *camera, const inventory *inventory,
                                       const image sizes[SIDES]) {
    calibration_options options = {
        .has_pair = camera->pair.is_set,
        .pair = {camera->pair.sides[LEFT], camera->pair.sides[RIGHT]},
        .has_depth = sizes[RIGHT].format == IMAGE_DISPARITY16,
        .plays_topics = inventory->topics[LEFT] != NULL,
        .checks_unit = isnan(camera->baseline_m),
        .is_rectified = camera->is_rectified || inventory->says_rectified,
        .may_be_recalibrated = inventory->says_rectified && !camera->is_rectified,
        .width = camera->width,
        .height = camera->height,
        .baseline_m = value_or(camera->baseline_m, 0),
        .images = {sizes[LEFT], sizes[RIGHT]},
    };
    for (int side = 0; side < SIDES; side++) {
        const image_list *images = &inventory->images[side];
        options.played[side] = options.plays_topics ? inventory->topics[side]
                               : images->count      ? images->files->path
                                                    : NULL;
    }
    return options;
}

static bool read_files(const camera_settings *camera, char *const *paths, int count,
                       const inventory *inventory, const image sizes[SIDES], rig *rig,
                       calibration_notes *notes, error *error) {
    calibration_options options = source_rig_options(camera, inventory, sizes);
    struct error fault = {0};
    options.mounting_fault = &fault;
    options.notes = notes;
    bool ok = calibration_read((const char *const *)paths, count, &options, rig, error);
    if (fault.code != ERROR_NONE)
        log_warning("not using the calibration's IMU: %s", fault.message);
    return ok;
}

camera_numbers source_rig_pair(const camera_settings *camera) {
    camera_list chain = {0};
    if (!camera->pair.is_set && camera->calibration.count)
        calibration_list_cameras(camera->calibration.items[0], &chain);
    return chain.is_right_first ? (camera_numbers){.is_set = true, .sides = {1, 0}} : camera->pair;
}

bool source_rig_fits(const rig *rig, int side, const image *size) {
    image own = rig_input_size(rig, side);
    return own.width == size->width && own.height == size->height;
}

bool source_rig_keys_need_check(const camera_settings *camera) {
    return camera->is_apart_from_input && !camera->is_rectified && !camera->calibration.count;
}

static bool differs(double key, double own, double scale) {
    return fabs(key - own) > MAX_KEY_DIFFERENCE * scale;
}

bool source_rig_check_keys(const camera_settings *camera, const rig *own, const char *origin, error *error) {
    if (own->is_raw)
        error_format(error, ERROR_CONFIG, "raw images, which must be rectified first");
    else if (differs(camera->fx, own->fx, own->fx) || differs(camera->fy, own->fy, own->fy) ||
             differs(camera->cx, own->cx, own->width / 2.0) ||
             differs(camera->cy, own->cy, own->height / 2.0) ||
             (!own->has_depth && differs(camera->baseline_m, own->baseline_m, own->baseline_m)))
        error_format(error, ERROR_CONFIG, "another camera (fx %g, fy %g, cx %g, cy %g, baseline %g)", own->fx,
                     own->fy, own->cx, own->cy, own->baseline_m);
    else
        return true;
    return error_set(
        error, ERROR_CONFIG,
        "the config sets camera.fx, fy, cx, cy and baseline, but this input has its own rig, in %s, "
        "which describes %s. To use that rig, leave out the config or its camera section; if the "
        "images are rectified and the config is right, set camera.rectified to true",
        origin, error->message);
}

/* A calibration that cannot be read is a good reason to give the keys. */
static bool check_keys_against_files(const camera_settings *camera, const inventory *inventory,
                                     const image sizes[SIDES], error *error) {
    char *const *paths = inventory->calibration_paths;
    calibration_options options = source_rig_options(camera, inventory, sizes);
    options.checks_unit = true;
    options.baseline_m = options.width = options.height = 0;
    rig own;
    return !paths[LEFT] || !source_rig_keys_need_check(camera) ||
           !calibration_read((const char *const *)paths, 1 + !!paths[RIGHT], &options, &own, error) ||
           !source_rig_fits(&own, LEFT, &sizes[LEFT]) ||
           source_rig_check_keys(camera, &own, paths[LEFT], error);
}

static bool check_plausibility(const rig *rig, calibration_notes *notes, error *error) {
    if (!plausibility_check(rig, notes, error))
        return false;
    if (notes->doubt.code != ERROR_NONE)
        log_warning("%s", notes->doubt.message);
    return true;
}

static bool check_image_size(rig *rig, const char *origin, const char *image_path, const image sizes[SIDES],
                             error *error) {
    const image *size = &sizes[LEFT], *right = &sizes[RIGHT];
    rig->width = rig->width ? rig->width : size->width;
    rig->height = rig->height ? rig->height : size->height;
    image own = rig_input_size(rig, LEFT), own_right = rig_input_size(rig, RIGHT);
    if ((size->width == 2 * own.width && 2 * size->height == own.height) ||
        (size->height == 2 * own.height && 2 * size->width == own.width))
        return error_set(
            error, ERROR_CONFIG,
            "%s is %dx%d, but the rig is for %dx%d (from %s), and its pairs seem to be cut the wrong way; "
            "set source.split to %s, or use a calibration made for these images",
            image_path, size->width, size->height, own.width, own.height, origin,
            size->width > own.width ? "side-by-side" : "top-bottom");
    if (!source_rig_fits(rig, LEFT, size))
        return error_set(error, ERROR_CONFIG,
                         "%s is %dx%d, but the rig is for %dx%d (from %s); use a calibration made for these "
                         "images. If only the stated size is wrong, use --set camera.width=%d --set "
                         "camera.height=%d",
                         image_path, size->width, size->height, own.width, own.height, origin, size->width,
                         size->height);
    if (!source_rig_fits(rig, RIGHT, right))
        return error_set(
            error, source_rig_fits(rig, LEFT, right) ? ERROR_CONFIG : ERROR_INPUT,
            "the rig's right camera has %dx%d and its left one %dx%d, but the right images are %dx%d; use a "
            "calibration made for these images. Five keys cannot describe two sizes",
            own_right.width, own_right.height, own.width, own.height, right->width, right->height);
    return true;
}

static void log_origin(const camera_settings *camera, bool keys_give_all, const char *own_path) {
    if (keys_give_all && camera->calibration.count && isnan(camera->baseline_m))
        log_warning(
            "camera.fx, fy, cx and cy are all set, and replace those of %s; remove them to use the file's",
            camera->calibration.items[0]);
    else if (keys_give_all && camera->calibration.count)
        log_warning("camera.fx, fy, cx, cy and baseline are all set, and replace those of %s; remove them to "
                    "use the file's",
                    camera->calibration.items[0]);
    else if (keys_give_all && own_path)
        log_info("the rig is camera.fx, fy, cx, cy and baseline, not the dataset's %s", own_path);
    else if (own_path && !camera->calibration.count)
        log_info("the rig is from %s", own_path);
}

/* `inventory` has the camera, or is NULL if the config's keys give all. */
static bool start_depth_rig(const camera_settings *camera, const inventory *inventory,
                            const image sizes[SIDES], rig *rig, error *error) {
    rig->has_depth = true;
    rig->baseline_m = VIRTUAL_BASELINE_M;
    if (!inventory)
        return true;
    calibration_options options = source_rig_options(camera, inventory, sizes);
    return calibration_of_lens(inventory->depth_camera, inventory->depth_camera_size, &options, rig, error);
}

bool source_rig_for_dataset(const camera_settings *camera, const inventory *inventory, const char *path,
                            const char *image_path, const image sizes[SIDES], rig *result, error *error) {
    char unset[UNSET_KEYS_BYTES];
    bool has_depth = sizes[RIGHT].format == IMAGE_DISPARITY16;
    list_unset_keys(camera, has_depth, unset);
    char *const *paths = camera->calibration.items;
    int count = camera->calibration.count;
    if (!count && unset[0] && !inventory->fixed_rig && !inventory->depth_camera) {
        paths = inventory->calibration_paths;
        count = !!paths[LEFT] + !!paths[RIGHT];
        if (!paths[LEFT])
            return source_rig_refuse_missing(camera, has_depth, path, error);
    }
    if (!check_keys_against_files(camera, inventory, sizes, error))
        return false;
    *result = inventory->fixed_rig ? inventory->fixed_rig() : (rig){.rectified_from_left = ROTATION_IDENTITY};
    if (has_depth && !count && !start_depth_rig(camera, unset[0] ? inventory : NULL, sizes, result, error))
        return false;
    calibration_notes notes = {.lacks_size = !result->width && !camera->width && !camera->height};
    if (count && !read_files(camera, paths, count, inventory, sizes, result, &notes, error))
        return false;
    if (!override(result, camera, error))
        return false;
    const char *origin = count ? paths[0] : "the layout's own rig";
    const char *own_path = inventory->calibration_paths[LEFT];
    if (check_image_size(result, camera->width || camera->height ? "camera.width and height" : origin,
                         image_path, sizes, error) &&
        check_plausibility(result, &notes, error)) {
        log_origin(camera, !unset[0], own_path);
        return true;
    }
    if (!count && own_path)
        error_format(
            error, ERROR_CONFIG,
            "%s. This dataset has its own rig, %s: to use that, leave out the config, or its camera section",
            error->message, own_path);
    return false;
}

bool source_rig_apply_keys(const camera_settings *camera, const char *origin, const char *image_path,
                           const image sizes[SIDES], rig *rig, error *error) {
    if (source_rig_keys_need_check(camera) && !source_rig_check_keys(camera, rig, origin, error))
        return false;
    if (!override(rig, camera, error) ||
        !check_image_size(rig, camera->width || camera->height ? "camera.width and height" : origin,
                          image_path, sizes, error) ||
        !check_plausibility(rig, &(calibration_notes){0}, error))
        return false;
    log_info("the rig is from %s", origin);
    return true;
}

/* Without a configured size, one that leaves the principal point near the middle. */
static int sample_side(int configured, double centre, int usual) {
    if (configured)
        return configured;
    if (isnan(centre) || centre < 1 || fabs(centre - usual / 2.0) <= 0.1 * usual)
        return usual;
    return (int)fmin(round(2 * centre), IMAGE_MAX_SIDE);
}

static rig sample_rig_scaled(const camera_settings *camera) {
    rig rig = sample_default_rig();
    int width = sample_side(camera->width, camera->cx, rig.width);
    int height = sample_side(camera->height, camera->cy, rig.height);
    /* What the config leaves out keeps the default's field of view. */
    double scale_x = (double)width / rig.width, scale_y = (double)height / rig.height;
    rig.fx *= scale_x;
    rig.fy *= scale_x;
    rig.cx *= scale_x;
    rig.cy *= scale_y;
    rig.width = width;
    rig.height = height;
    return rig;
}

bool source_rig_for_sample(const camera_settings *camera, rig *rig, error *error) {
    const string_list *files = &camera->calibration;
    *rig = sample_rig_scaled(camera);
    if (files->count && !read_files(camera, files->items, files->count, &(inventory){0}, (image[SIDES]){{0}},
                                    rig, NULL, error))
        return false;
    rig->is_raw = false;
    /* The rectified camera is the only one here, and the sample's true poses are its own. */
    memcpy(rig->rectified_from_left, (double[])ROTATION_IDENTITY, sizeof rig->rectified_from_left);
    return override(rig, camera, error);
}

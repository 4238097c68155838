#include "library/description.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/bag/ros_rig.h"
#include "source/imu/imu_input.h"
#include "source/source_rig.h"

#define MAX_TRANSFORM_CHANGE 1e-4 /* metres or radians: a tenth of a pixel */
#define IMAGE_NAME "the first image"

static camera_info info_from(const slamd_camera_info *given, const char *origin) {
    camera_info info = {.origin = origin, .width = given->width, .height = given->height};
    snprintf(info.distortion_model, sizeof info.distortion_model, "%s",
             given->distortion_model ? given->distortion_model : "");
    info.d_count = given->d ? (int)given->d_count : 0;
    for (int i = 0; i < info.d_count && i < (int)COUNT_OF(info.d); i++)
        info.d[i] = given->d[i];
    memcpy(info.k, given->k, sizeof info.k);
    memcpy(info.r, given->r, sizeof info.r);
    memcpy(info.p, given->p, sizeof info.p);
    memcpy(info.binning, given->binning, sizeof info.binning);
    memcpy(info.roi_offset, given->roi_offset, sizeof info.roi_offset);
    memcpy(info.roi_size, given->roi_size, sizeof info.roi_size);
    return info;
}

static transform_setting transform_from(const double *given) {
    transform_setting transform = {.is_set = given != NULL};
    if (given)
        memcpy(transform.values, given, sizeof transform.values);
    return transform;
}

static void name_copy(char name[DESCRIPTION_NAME_BYTES], const char *given, int side, const char *kind) {
    if (given)
        snprintf(name, DESCRIPTION_NAME_BYTES, "%s", given);
    else
        snprintf(name, DESCRIPTION_NAME_BYTES, "%s/%s", side_name(side), kind);
}

static bool info_set(rig_description *description, int side, const slamd_camera_info *given, error *error) {
    const char *topic = description->info_topics[side];
    if (given)
        description->infos[side] = info_from(given, topic);
    return (given && camera_info_is_calibrated(&description->infos[side])) ||
           error_set(
               error, ERROR_INPUT,
               "%s %s; have the driver publish the calibration, or name its files in camera.calibration",
               topic, given ? "has zeros for K and P, so the camera is not calibrated" : "is silent");
}

static bool check_registration(const rig_description *description, const slamd_description *given,
                               error *error) {
    if (!given->infos[LEFT] || !given->infos[RIGHT])
        return true;
    camera_info left = info_from(given->infos[LEFT], NULL), depth = info_from(given->infos[RIGHT], NULL);
    return !camera_info_is_calibrated(&left) || !camera_info_is_calibrated(&depth) ||
           camera_info_is_same_camera(&left, &depth) ||
           error_set(
               error, ERROR_INPUT,
               "%s is not registered to %s, since %s and %s describe different cameras; " REGISTRATION_CURE,
               description->image_topics[RIGHT], description->image_topics[LEFT],
               description->info_topics[RIGHT], description->info_topics[LEFT]);
}

bool description_set(rig_description *description, const config *config, const slamd_description *given,
                     bool has_depth, error *error) {
    description->has_depth = has_depth;
    description->info_count = source_rig_is_configured(&config->camera, has_depth) ? 0
                              : has_depth                                          ? 1
                                                                                   : SIDES;
    for (int side = 0; side < SIDES; side++) {
        name_copy(description->image_topics[side], given->image_topics[side], side, "image");
        name_copy(description->info_topics[side], given->info_topics[side], side, "camera_info");
        if (side < description->info_count && !info_set(description, side, given->infos[side], error))
            return false;
    }
    if (has_depth && !check_registration(description, given, error))
        return false;
    description->body_from_left = transform_from(given->body_from_left);
    description->imu_from_left = transform_from(given->imu_from_left);
    return config->imu.enabled != TOGGLE_ON || given->imu_from_left || config->imu.from_left.is_set ||
           config->camera.calibration.count > 0 ||
           error_set(error, ERROR_INPUT, "imu.enabled is true, but " IMU_TRANSFORM_MISSING);
}

static bool make_cameras(rig_description *description, const camera_settings *camera,
                         const image sizes[SIDES], rig *rig, error *error) {
    inventory input;
    const char *topics[SIDES] = {description->image_topics[LEFT], description->image_topics[RIGHT]};
    if (!ros_rig_describe_topics(camera, topics, sizes, &input, error))
        return false;
    if (description->info_count == 0)
        return source_rig_for_dataset(camera, &input, "the front end's config", IMAGE_NAME, sizes, rig,
                                      error);
    calibration_options options = source_rig_options(camera, &input, sizes);
    if (description->has_depth
            ? !camera_info_make_depth_rig(description->infos, &options, rig, error)
            : !camera_info_make_rig(description->infos, camera->baseline_m, &options, rig, error))
        return error_set(error, ERROR_CONFIG, "%s. To replace the CameraInfo, " ROS_RIG_REPLACEMENT,
                         error->message);
    description->is_rectified = options.is_rectified;
    description->max_shift_m =
        description->has_depth ? INFINITY : ros_rig_max_shift_m(camera->baseline_m, rig);
    char origin[2 * DESCRIPTION_NAME_BYTES + 8];
    snprintf(origin, sizeof origin, description->has_depth ? "%s" : "%s and %s",
             description->info_topics[LEFT], description->info_topics[RIGHT]);
    return source_rig_apply_keys(camera, origin, IMAGE_NAME, sizes, rig, error);
}

/* A calibrated transform to the IMU is better than a robot's drawing, so the config's stands. */
bool description_make_rig(rig_description *description, const config *config, const image sizes[SIDES],
                          rig *rig, error *error) {
    if (!make_cameras(description, &config->camera, sizes, rig, error) ||
        !source_rig_read_transform("body_from_left", &description->body_from_left, &rig->body_from_left,
                                   error))
        return false;
    imu_settings imu = config->imu;
    description->has_configured_imu =
        imu.enabled == TOGGLE_OFF || imu.from_left.is_set || rig->imu.is_present;
    if (!description->has_configured_imu)
        imu.from_left = description->imu_from_left;
    else if (description->imu_from_left.is_set && imu.enabled != TOGGLE_OFF)
        log_info("the transform to the IMU is the config's");
    return imu_input_open_rig(&imu, rig, error);
}

static bool transform_holds(const transform_setting *used, const double *given, const char *name,
                            error *error) {
    for (size_t i = 0; given && i < COUNT_OF(used->values); i++)
        if (!used->is_set || !(fabs(given[i] - used->values[i]) <= MAX_TRANSFORM_CHANGE))
            return error_set(error, ERROR_INPUT, "the transform from the left camera to the %s %s", name,
                             used->is_set ? "has changed" : "has come");
    return true;
}

bool description_still_holds(const rig_description *description, const slamd_description *given,
                             error *error) {
    for (int side = 0; side < description->info_count; side++) {
        if (!given->infos[side])
            continue;
        const camera_info *used = &description->infos[side];
        camera_info info = info_from(given->infos[side], used->origin);
        if (!camera_info_equals(used, &info) && camera_info_is_calibrated(&info) &&
            camera_info_has_changed(used, &info, description->is_rectified, description->max_shift_m, error))
            return error_set(error, ERROR_INPUT, "%s has changed (%s)", used->origin, error->message);
    }
    return transform_holds(&description->body_from_left, given->body_from_left, "body", error) &&
           (description->has_configured_imu ||
            transform_holds(&description->imu_from_left, given->imu_from_left, "IMU", error));
}

/* VINS-Fusion's config. cam0_calib and cam1_calib name a camodocal file for each camera, body_T_cam0 and
 * body_T_cam1 take their coordinates to the IMU's, and the IMU's time is a camera's plus td. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/lens_fields.h"

#define UNKNOWN_EXTRINSIC 2 /* as estimate_extrinsic */

static const lens_layout lenses[] = {
    {"PINHOLE", LENS_PINHOLE, "fx fy cx cy", .distortion = "k1 k2 p1 p2"},
    {"PINHOLE_FULL", LENS_PINHOLE, "fx fy cx cy", .distortion = "k1 k2 p1 p2 k3 k4 k5 k6"},
    {"KANNALA_BRANDT", LENS_EQUIDISTANT, "mu mv u0 v0", .distortion = "k2 k3 k4 k5"},
    {"MEI", LENS_SPHERICAL, "gamma1 gamma2 u0 v0", "k1 k2 p1 p2", .xi = "xi"},
};

static const struct {
    const char *file, *pose, *topic;
} keys[2] = {{"cam0_calib", "body_T_cam0", "image0_topic"}, {"cam1_calib", "body_T_cam1", "image1_topic"}};

static bool recognise(const text_file *file) {
    return text_has_key(file, "cam0_calib|body_T_cam0|projection_parameters|poly_parameters");
}

static bool read_camera(const field *root, int side, stereo_model *stereo, error *error) {
    const field sections[] = {field_child(root, "projection_parameters"),
                              field_child(root, "distortion_parameters"),
                              field_child(root, "mirror_parameters")};
    const lens_layout *layout =
        lens_layout_find(lenses, COUNT_OF(lenses), field_child(root, "model_type"), error);
    return layout && lens_read_layout(&stereo->lenses[side], layout, sections, COUNT_OF(sections), error) &&
           stereo_model_read_size(stereo, side, field_child(root, "image_width"),
                                  field_child(root, "image_height"), error);
}

static bool read_camera_file(const char *path, int side, stereo_model *stereo, error *error) {
    text_file file;
    if (!text_file_read(&file, path, CALIBRATION_MAX_BYTES, ERROR_CONFIG, error))
        return false;
    yaml_document_t document;
    bool ok = syntax_load_yaml(&file, &document, error);
    if (ok) {
        field root = field_root(&document, path);
        ok = read_camera(&root, side, stereo, error);
        yaml_document_delete(&document);
    }
    text_file_free(&file);
    return ok;
}

/* The name is relative to the config's folder. */
static bool read_named_camera(const field *key, int side, stereo_model *stereo, error *error) {
    const char *name, *config = key->location.path, *slash = strrchr(config, '/');
    if (!field_text(key, &name, error))
        return false;
    char *path = memory_print("%.*s%s", slash && *name != '/' ? (int)(slash + 1 - config) : 0, config, name);
    bool ok = read_camera_file(path, side, stereo, error);
    free(path);
    return ok || location_refuse(&key->location, error, "names a camera file that cannot be used: %s",
                                 error->message);
}

static void list_cameras(const field *root, camera_list *list) {
    pose body_from[2];
    bool has_poses = true;
    for (int number = 0; number < 2; number++) {
        field topic = field_child(root, keys[number].topic), transform = field_child(root, keys[number].pose);
        camera_list_add(list, number, topic.node ? document_node_text(topic.node) : NULL);
        has_poses = has_poses && field_pose(&transform, &body_from[number], &(error){0});
    }
    if (!has_poses)
        return;
    pose first_from_second = pose_relative(&body_from[0], &body_from[1]);
    camera_list_note_order(list, &first_from_second);
}

static bool choose_pair(const calibration_input *input, int numbers[2], error *error) {
    camera_list list = {0};
    list_cameras(input->roots, &list);
    return camera_pair_choose(&list, input->options, input->files->path, numbers, error);
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    const field *root = input->roots;
    if (!field_child(root, "cam0_calib|body_T_cam0").node)
        return error_set(error, ERROR_CONFIG,
                         "%s is a VINS-Fusion camera file, or VINS-Mono's config, which describes one "
                         "camera; name the stereo "
                         "config that has cam0_calib, cam1_calib and the cameras' poses",
                         input->files->path);
    if (input->count > 1)
        return error_set(error, ERROR_CONFIG,
                         "%s names its camera files itself; remove %s from camera.calibration",
                         input->files->path, input->files[1].path);
    double camera_count = 2;
    if (!field_scalars(root, 1, "?num_of_cam", &camera_count, error))
        return false;
    if (camera_count < 2)
        return error_set(error, ERROR_CONFIG,
                         "%s has num_of_cam: %g; use VINS-Fusion's stereo config, not the monocular one",
                         input->files->path, camera_count);
    int numbers[2];
    if (!choose_pair(input, numbers, error))
        return false;
    pose body_from[2];
    field transform;
    for (int side = 0; side < 2; side++) {
        field name = field_child(root, keys[numbers[side]].file);
        transform = field_child(root, keys[numbers[side]].pose);
        if (!field_pose(&transform, &body_from[side], error) ||
            !read_named_camera(&name, side, stereo, error))
            return false;
    }
    stereo->is_metric = true;
    return stereo_model_set_poses(stereo, body_from, &transform.location, error);
}

/* VINS-Fusion applies its noise figures to each sample, and states no rate. As densities, which is what users
 * copy into them, they trust the IMU no more than it does. */
static bool read_mounting(const calibration_input *input, rig *rig, error *error) {
    const field *root = input->roots;
    int numbers[2];
    if (!choose_pair(input, numbers, error))
        return false;
    field transform = field_child(root, keys[numbers[LEFT]].pose);
    double has_imu = 1, estimate = 0;
    pose imu_from_left;
    if (!field_scalars(root, 1, "?imu", &has_imu, error) ||
        !field_scalars(root, 1, "?estimate_extrinsic", &estimate, error) ||
        !field_pose(&transform, &imu_from_left, error))
        return false;
    if (has_imu == 0)
        return true;
    if (estimate == UNKNOWN_EXTRINSIC)
        return location_refuse(
            &transform.location, error,
            "is unknown, as estimate_extrinsic: 2 says; calibrate it, or set imu.from_left");
    rig_set_imu(rig, &imu_from_left);
    return imu_noise_read(root, &rig->imu.noise, error) &&
           imu_offset_read(field_child(root, "td"), 1, &rig->imu.time_offset_s, error);
}

const calibration_format calibration_vins = {
    .name = "VINS-Fusion's config",
    .has_numbered_cameras = true,
    .min_files = 1,
    .max_files = 2, /* so that two camera files are told what is missing */
    .recognise = recognise,
    .load = syntax_load_yaml,
    .read = read_files,
    .read_mounting = read_mounting,
    .list_cameras = list_cameras,
};

/* Basalt's JSON: under value0, lists with an item for each camera. T_imu_cam takes a camera's coordinates to
 * the IMU's, and the IMU's time is a camera's plus cam_time_offset_ns. */
#include <math.h>

#include "base/maths.h"
#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/lens_fields.h"

#define PINHOLE "fx fy cx cy"

static const lens_layout lenses[] = {
    {"pinhole", LENS_PINHOLE, PINHOLE, .distortion = ""},
    {"pinhole-radtan8", LENS_PINHOLE, PINHOLE, .distortion = "k1 k2 p1 p2 k3 k4 k5 k6"},
    {"kb4", LENS_EQUIDISTANT, PINHOLE, .distortion = "k1 k2 k3 k4"},
    {"ucm", LENS_SPHERICAL, PINHOLE, "", .alpha = "alpha"},
    {"eucm", LENS_SPHERICAL, PINHOLE, "", .alpha = "alpha", .beta = "beta"},
    {"ds", LENS_SPHERICAL, PINHOLE, "", .xi = "xi", .alpha = "alpha"},
};

static bool recognise(const text_file *file) {
    return text_contains(file, "\"value0\"") &&
           (text_contains(file, "\"T_imu_cam\"") || text_contains(file, "\"intrinsics\""));
}

static field find(const field *root, const char *key) {
    field rig = field_child(root, "value0");
    rig.location.name[0] = '\0';
    return field_child(&rig, key);
}

static field find_item(const field *root, const char *key, int number) {
    field list = find(root, key);
    return field_item(&list, number);
}

static bool read_pose(const field *transform, pose *result, error *error) {
    double q[4];
    if (!field_require(transform, error) ||
        !field_scalars(transform, 1, "px py pz", result->translation, error) ||
        !field_scalars(transform, 1, "qx qy qz qw", q, error))
        return false;
    double length = sqrt(maths_dot(q, q) + q[3] * q[3]);
    if (fabs(length - 1) > 0.003)
        return location_refuse(&transform->location, error,
                               "has a quaternion of length %g, which is no rotation; check its four numbers",
                               length);
    rotation_from_quaternion((double[]){q[0] / length, q[1] / length, q[2] / length, q[3] / length},
                             result->rotation);
    return true;
}

static void list_cameras(const field *root, camera_list *list) {
    field cameras = find(root, "intrinsics"), first = find_item(root, "T_imu_cam", 0),
          second = find_item(root, "T_imu_cam", 1);
    for (int number = 0; number < field_item_count(&cameras); number++)
        camera_list_add(list, number, NULL);
    pose imu_from[2];
    error unused;
    if (!read_pose(&first, &imu_from[0], &unused) || !read_pose(&second, &imu_from[1], &unused))
        return;
    pose first_from_second = pose_relative(&imu_from[0], &imu_from[1]);
    camera_list_note_order(list, &first_from_second);
}

static bool choose_pair(const calibration_input *input, int numbers[2], error *error) {
    field cameras = find(input->roots, "intrinsics");
    camera_list list = {0};
    list_cameras(input->roots, &list);
    if (list.count == 1)
        return location_refuse(&cameras.location, error,
                               "has one camera; slamd needs two, calibrated together");
    return field_require(&cameras, error) &&
           camera_pair_choose(&list, input->options, input->files->path, numbers, error);
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    int numbers[2];
    if (!choose_pair(input, numbers, error))
        return false;
    pose imu_from[2];
    field transform;
    for (int side = 0; side < 2; side++) {
        field camera = find_item(input->roots, "intrinsics", numbers[side]),
              values = field_child(&camera, "intrinsics");
        const lens_layout *layout =
            lens_layout_find(lenses, COUNT_OF(lenses), field_child(&camera, "camera_type"), error);
        transform = find_item(input->roots, "T_imu_cam", numbers[side]);
        if (!layout || !lens_read_layout(&stereo->lenses[side], layout, &values, 1, error) ||
            !stereo_model_read_resolution(stereo, side, find_item(input->roots, "resolution", numbers[side]),
                                          error) ||
            !read_pose(&transform, &imu_from[side], error))
            return false;
    }
    stereo->is_metric = true;
    return stereo_model_set_poses(stereo, imu_from, &transform.location, error);
}

static bool read_mounting(const calibration_input *input, rig *rig, error *error) {
    int numbers[2];
    if (!choose_pair(input, numbers, error))
        return false;
    field first = find_item(input->roots, "T_imu_cam", 0),
          left = find_item(input->roots, "T_imu_cam", numbers[LEFT]);
    field section = field_child(input->roots, "value0");
    pose imu_from_first, imu_from_left;
    if (!read_pose(&first, &imu_from_first, error) || !read_pose(&left, &imu_from_left, error))
        return false;
    /* A calibration of cameras alone puts the first one in the IMU's place. */
    const double *rotation = imu_from_first.rotation;
    if (numbers_are_zero(imu_from_first.translation, 3) && rotation[0] + rotation[4] + rotation[8] == 3)
        return true;
    rig_set_imu(rig, &imu_from_left);
    return imu_noise_read(&section, &rig->imu.noise, error) &&
           imu_offset_read(find(input->roots, "cam_time_offset_ns"), 1e-9, &rig->imu.time_offset_s, error);
}

const calibration_format calibration_basalt = {
    .name = "Basalt's JSON",
    .has_numbered_cameras = true,
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .load = syntax_load_yaml,
    .read = read_files,
    .read_mounting = read_mounting,
    .list_cameras = list_cameras,
};

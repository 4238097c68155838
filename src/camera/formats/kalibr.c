/* Kalibr's camchain, of which cam0 is the left camera and cam1 the right. T_a_b takes b's coordinates to a's,
 * so cam1's T_cn_cnm1 is right from left. OpenVINS's copies may have only T_cam_imu, or its inverse
 * T_imu_cam. */
#include <stdio.h>

#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/lens_fields.h"

static bool recognise(const text_file *file) {
    return field_key_in_text(file, "cam0|cam1");
}

static bool read_camera(const field *camera, description *description, int side, error *error) {
    if (!camera->node)
        return place_refuse(&camera->place, error,
                            "is missing; slamd needs a chain of two cameras, calibrated together");
    field resolution = field_child(camera, "resolution");
    double size[2];
    return field_require(camera, error) && lens_read_section(&description->lenses[side], camera, error) &&
           field_numbers(&resolution, size, 2, error) &&
           description_set_size(description, size, &resolution.place, error);
}

/* Leaves in `transform` the one that it read. */
static bool read_camera_from_imu(const field *camera, field *transform, pose *result, error *error) {
    *transform = field_child(camera, "T_cam_imu");
    field inverse = field_child(camera, "T_imu_cam");
    if (transform->node || !inverse.node)
        return field_pose(transform, result, error);
    *transform = inverse;
    if (!field_pose(transform, result, error))
        return false;
    *result = pose_inverse(result);
    return true;
}

/* Cameras after the first two may have any of Kalibr's models. */
static bool check_chain(const field *root, error *error) {
    static const field_shape shapes[] = {
        {"T_cam_imu", 16, FIELD_COUNT(12)},
        {"T_imu_cam", 16, FIELD_COUNT(12)},
        {"T_cn_cnm1", 16, FIELD_COUNT(12)},
        {"intrinsics", 4, FIELD_COUNT(5) | FIELD_COUNT(6)},
        {"distortion_coeffs", 4, FIELD_COUNT(1) | LENS_ANY_COUNTS},
        {"resolution", 2, 0},
        {"timeshift_cam_imu", 1, 0},
    };
    for (int number = 0;; number++) {
        char name[16];
        snprintf(name, sizeof name, "cam%d", number);
        field camera = field_child(root, name);
        if (!camera.node)
            return true;
        if (!field_check_shapes(&camera, shapes, COUNT_OF(shapes), error))
            return false;
    }
}

static bool read_files(const calibration_input *input, description *description, error *error) {
    field left = field_child(input->roots, "cam0"), right = field_child(input->roots, "cam1");
    if (!read_camera(&left, description, 0, error) || !read_camera(&right, description, 1, error))
        return false;
    field transform = field_child(&right, "T_cn_cnm1");
    pose left_from_base = {.rotation = ROTATION_IDENTITY}, right_from_base;
    bool ok = transform.node || !field_child(&right, "T_cam_imu|T_imu_cam").node
                  ? field_pose(&transform, &right_from_base, error)
                  : read_camera_from_imu(&left, &transform, &left_from_base, error) &&
                        read_camera_from_imu(&right, &transform, &right_from_base, error);
    if (!ok || !check_chain(input->roots, error))
        return false;
    pose base_from_right = pose_inverse(&right_from_base);
    pose left_from_right = pose_multiply(&left_from_base, &base_from_right);
    return description_set_pose(description, &left_from_right, &transform.place, error);
}

const calibration_format calibration_kalibr = {
    .name = "Kalibr's camchain",
    .is_yaml = true,
    .least_files = 1,
    .most_files = 1,
    .recognise = recognise,
    .read = read_files,
};

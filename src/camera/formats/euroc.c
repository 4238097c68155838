/* EuRoC's sensor.yaml, one for each camera. T_BS takes the sensor's coordinates to the body's. */
#include "camera/calibration_format.h"
#include "camera/lens_fields.h"

static bool recognise(const text_file *file) {
    return text_has_collection(file, "T_BS")
               ? !text_has_key(file, "gyroscope_noise_density|camera_matrix")
               : text_has_key(file, "sensor_type") && text_has_key(file, "intrinsics");
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    pose body_from_camera[2];
    field transform;
    for (int side = 0; side < 2; side++) {
        const field *root = &input->roots[side];
        transform = field_child(root, "T_BS");
        if (!lens_read_section(&stereo->lenses[side], root, error) ||
            !stereo_model_read_resolution(stereo, side, field_child(root, "resolution"), error) ||
            !field_pose(&transform, &body_from_camera[side], error))
            return false;
    }
    stereo->is_metric = true;
    return stereo_model_set_poses(stereo, body_from_camera, &transform.location, error);
}

static bool read_one(const calibration_input *input, stereo_model *stereo, error *error) {
    stereo->has_one_camera = true;
    return lens_read_section(&stereo->lenses[LEFT], input->roots, error) &&
           stereo_model_read_resolution(stereo, LEFT, field_child(input->roots, "resolution"), error);
}

static bool read_mounting(const calibration_input *input, rig *rig, error *error) {
    field transform = field_child(&input->roots[0], "T_BS");
    if (!field_exact_pose(&transform, &rig->body_from_left, error))
        return false;
    rig->imu =
        (imu_calibration){.is_present = true, .from_left = rig->body_from_left, .is_assumed_at_body = true};
    return true;
}

const calibration_format calibration_euroc = {
    .name = "EuRoC's sensor.yaml",
    .load = syntax_load_yaml,
    .min_files = 2,
    .max_files = 2,
    .recognise = recognise,
    .read = read_files,
    .read_one = read_one,
    .read_mounting = read_mounting,
};

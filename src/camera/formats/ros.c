/* ROS's camera_info, one for each camera: the file that the calibrator saves, or the message as `rostopic
 * echo` and `ros2 topic echo` print it, with the keys K, D, R and P. The calibrator's ost.txt has the same
 * for both cameras. */
#include "camera/calibration_format.h"
#include "camera/camera_names.h"
#include "camera/lens_fields.h"

static bool recognise(const text_file *file) {
    return text_has_key(file, "camera_matrix|projection_matrix|binning_x") ||
           (text_has_collection(file, "K") && text_has_collection(file, "P"));
}

/* Only a printed message has these keys. */
static bool apply_window(const field *root, int side, const image *played, stereo_model *stereo,
                         error *error) {
    field roi = field_child(root, "roi");
    sensor_window window = {0};
    return field_scalars(root, 1, "?binning_x ?binning_y", window.binning, error) &&
           field_scalars(&roi, 1, "?x_offset ?y_offset", window.offset, error) &&
           field_scalars(&roi, 1, "?width ?height", window.size, error) &&
           stereo_model_apply_window(stereo, side, &window, played, &roi.location, error);
}

static bool read_lens(const field *root, int side, stereo_model *stereo, error *error) {
    lens *lens = &stereo->lenses[side];
    const distortion_model *model = distortion_model_read(root, 1, error);
    return model &&
           stereo_model_read_size(stereo, side, field_child(root, "image_width|width"),
                                  field_child(root, "image_height|height"), error) &&
           lens_read_matrix(lens, field_child(root, "camera_matrix|K|camera matrix"), error) &&
           lens_read_distortion(lens, model, field_child(root, "distortion_coefficients|D|distortion"),
                                error);
}

/* OpenCV's calibration of one camera has the same keys, but no projection. */
static bool read_camera(const field *root, const calibration_options *options, stereo_model *stereo,
                        error *error) {
    field projection = field_child(root, "projection_matrix|P|projection");
    double p[12] = {0};
    if (!read_lens(root, LEFT, stereo, error) ||
        (projection.node && !field_numbers(&projection, p, 12, error)))
        return false;
    return stereo_model_set_left_view(stereo, p, &projection.location, error) &&
           apply_window(root, LEFT, &options->images[LEFT], stereo, error);
}

static bool read_cameras(const field cameras[2], const calibration_options *options, stereo_model *stereo,
                         error *error) {
    field rotations[2], projections[2];
    for (int side = 0; side < 2; side++) {
        const field *root = &cameras[side];
        rotations[side] = field_child(root, "rectification_matrix|R|rectification");
        projections[side] = field_child(root, "projection_matrix|P|projection");
        if (!read_lens(root, side, stereo, error))
            return false;
    }
    return stereo_model_read_rectification(stereo, rotations, projections, error) &&
           apply_window(&cameras[LEFT], LEFT, &options->images[LEFT], stereo, error) &&
           apply_window(&cameras[RIGHT], RIGHT, &options->images[RIGHT], stereo, error);
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    return read_cameras(input->roots, input->options, stereo, error);
}

static bool read_one(const calibration_input *input, stereo_model *stereo, error *error) {
    stereo->has_one_camera = true;
    return read_camera(input->roots, input->options, stereo, error);
}

const calibration_format calibration_ros = {
    .name = "ROS's camera_info",
    .load = syntax_load_yaml,
    .min_files = 2,
    .max_files = 2,
    .recognise = recognise,
    .read = read_files,
    .read_one = read_one,
};

static bool recognise_ost(const text_file *file) {
    return text_contains(file, "[image]") &&
           (text_contains(file, "camera matrix") || text_contains(file, "oST version"));
}

static bool is_named(const field *camera, const char *word) {
    const yaml_node_t *node = field_child(camera, "camera_name").node;
    const char *name = node ? document_node_text(node) : NULL;
    return name && name_has(name, word);
}

static bool check_ost_model(const field *camera, error *error) {
    field coefficients = field_child(camera, "distortion");
    return field_item_count(&coefficients) != 4 ||
           location_refuse(&coefficients.location, error,
                           "has 4 numbers, so it is a fisheye's or one is missing, and ost.txt names no lens "
                           "model; use the calibrator's left.yaml and right.yaml");
}

static bool read_ost(const calibration_input *input, stereo_model *stereo, error *error) {
    int count = field_item_count(input->roots) + (input->count > 1 ? field_item_count(&input->roots[1]) : 0);
    if (count != 2)
        return error_set(
            error, ERROR_CONFIG,
            "%s gives %d camera%s, but slamd needs two; use the ost.txt of a stereo calibration, or one file "
            "for each camera, as in camera.calibration: [LEFT, RIGHT]",
            input->files->path, count, count == 1 ? "" : "s");
    field first = field_item(input->roots, 0),
          second = field_item(&input->roots[input->count - 1], 2 - input->count);
    bool is_right_first = is_named(&first, "right") && is_named(&second, "left");
    field cameras[2] = {is_right_first ? second : first, is_right_first ? first : second};
    for (int side = 0; side < 2; side++) {
        cameras[side].location.name[0] = '\0';
        if (!check_ost_model(&cameras[side], error))
            return false;
    }
    return read_cameras(cameras, input->options, stereo, error);
}

static bool read_one_ost(const calibration_input *input, stereo_model *stereo, error *error) {
    if (field_item_count(input->roots) != 1)
        return read_ost(input, stereo, error);
    field camera = field_item(input->roots, 0);
    camera.location.name[0] = '\0';
    stereo->has_one_camera = true;
    return check_ost_model(&camera, error) && read_camera(&camera, input->options, stereo, error);
}

const calibration_format calibration_ros_ost = {
    .name = "ROS's ost.txt",
    .min_files = 1,
    .max_files = 2,
    .recognise = recognise_ost,
    .load = syntax_load_ost,
    .read = read_ost,
    .read_one = read_one_ost,
};

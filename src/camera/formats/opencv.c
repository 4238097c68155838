/* What OpenCV's stereo_calib sample writes: intrinsics.yml (M1, D1, M2, D2) and extrinsics.yml (R and T,
 * which take the left camera's coordinates to the right one's; R1, R2, P1, P2), in either order or as one
 * file, in YAML or XML. */
#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/lens_fields.h"
#include "camera/plausibility.h"

/* The sample's names, the documentation's, and those that programs based on them often choose. */
// clang-format off
#define SIDED(stem, side, letter) stem side "|" stem "_" side "|" stem letter "|" stem "_" letter "|" side "_" stem
#define NAMES(stem, n, ...) stem #n "|" stem "_" #n "|" SIDED(stem, __VA_ARGS__)
#define MATRIX(n, ...) NAMES("M", n, __VA_ARGS__) "|" NAMES("CM", n, __VA_ARGS__) "|" SIDED("K", __VA_ARGS__) \
    "|" NAMES("mtx", n, __VA_ARGS__) "|" NAMES("cameraMatrix", n, __VA_ARGS__) "|" NAMES("camera_matrix", n, __VA_ARGS__)
#define DISTORTION(...) NAMES("D", __VA_ARGS__) "|" NAMES("dist", __VA_ARGS__) "|" NAMES("distortion", __VA_ARGS__) \
    "|" NAMES("distCoeffs", __VA_ARGS__) "|" NAMES("dist_coeffs", __VA_ARGS__)
// clang-format on
#define LEFT_MATRIX MATRIX(1, "left", "L") "|K1|K_1"
#define RIGHT_MATRIX MATRIX(2, "right", "R") "|K2|K_2"
#define LEFT_DISTORTION DISTORTION(1, "left", "L")
#define RIGHT_DISTORTION DISTORTION(2, "right", "R")

/* ROS has an R too, KITTI a P1 and a T_00, and plain lists of coefficients a k1. */
static bool recognise(const text_file *file) {
    return text_has_collection(file, MATRIX(1, "left", "L") "|" MATRIX(2, "right", "R") "|D1|D2") ||
           (text_has_collection(file, "T|R1|R2") && text_has_nested_key(file, "dt"));
}

static bool recognise_xml(const text_file *file) {
    return text_contains(file, "<opencv_storage");
}

static field find(const calibration_input *input, const char *keys) {
    field first = field_child(input->roots, keys);
    return first.node || input->count == 1 ? first : field_child(&input->roots[1], keys);
}

/* cv::omnidir's calibrations have xi too, and a pinhole's coefficients. */
static bool read_lens(const calibration_input *input, int side, lens *lens, error *error) {
    field xi = find(input, side ? "xi2|xi_2|xi_right" : "xi1|xi_1|xi_left");
    const distortion_model *model = xi.node ? distortion_model_find("radtan", &xi.location, error)
                                            : distortion_model_read(input->roots, input->count, error);
    double value;
    return model && lens_read_matrix(lens, find(input, side ? RIGHT_MATRIX : LEFT_MATRIX), error) &&
           lens_read_distortion(lens, model, find(input, side ? RIGHT_DISTORTION : LEFT_DISTORTION), error) &&
           (!xi.node || (field_numbers(&xi, &value, 1, error) &&
                         lens_set_spherical(lens, value, 0, 1, &xi.location, error)));
}

/* R1 and R2 turn both cameras to one attitude, so R = R2^T R1. */
static void compare_with_rectification(const calibration_input *input, const double rotation[9],
                                       const char *path) {
    field first = find(input, "R1"), second = find(input, "R2");
    pose from_left = {0}, from_right = {0};
    error unused; /* they are optional */
    if (!field_numbers(&first, from_left.rotation, 9, &unused) ||
        !field_numbers(&second, from_right.rotation, 9, &unused))
        return;
    pose to_right = pose_inverse(&from_right), implied = pose_multiply(&to_right, &from_left);
    plausibility_compare_rotations(rotation, "R", implied.rotation, "R1 and R2", path, input->options->notes);
}

static bool read_pose(const calibration_input *input, stereo_model *stereo, error *error) {
    field rotation = find(input, "R"), translation = find(input, "T");
    pose right_from_left;
    double vector[3];
    bool is_vector = field_numbers(&rotation, vector, 3, error);
    if (is_vector)
        rotation_from_vector(vector, right_from_left.rotation);
    if ((!is_vector && !field_numbers(&rotation, right_from_left.rotation, 9, error)) ||
        !location_check_rotation(&rotation.location, right_from_left.rotation, error) ||
        !field_numbers(&translation, right_from_left.translation, 3, error))
        return false;
    compare_with_rectification(input, right_from_left.rotation, rotation.location.path);
    pose left_from_right = pose_inverse(&right_from_left);
    return stereo_model_set_pose(stereo, &left_from_right, &translation.location, error);
}

/* The sample writes no size, but the programs based on it often do. */
static bool read_size(const calibration_input *input, stereo_model *stereo, error *error) {
    field both = find(input, "imageSize|image_size|size");
    if (both.node)
        return stereo_model_read_resolution(stereo, LEFT, both, error);
    return stereo_model_read_size(stereo, LEFT, find(input, "image_width|width"),
                                  find(input, "image_height|height"), error);
}

static bool read_rig(const calibration_input *input, stereo_model *stereo, error *error) {
    field rotations[2] = {find(input, "R1"), find(input, "R2")},
          projections[2] = {find(input, "P1"), find(input, "P2")};
    bool has_pose = find(input, "R|T").node, has_rectification = projections[0].node || projections[1].node;
    if (!read_size(input, stereo, error))
        return false;
    if (input->options->is_rectified && has_rectification)
        return stereo_model_read_rectification(stereo, rotations, projections, error);
    bool has_lenses = find(input, LEFT_MATRIX "|" RIGHT_MATRIX).node;
    if (!has_lenses && !has_pose && !has_rectification)
        return error_set(
            error, ERROR_CONFIG,
            "%s has none of M1, M2, R and T, so it is no stereo calibration; use what cv::stereoCalibrate "
            "gives, under those names",
            input->files->path);
    if (!has_lenses || (!has_pose && !has_rectification))
        return error_set(
            error, ERROR_CONFIG,
            "%s has no %s; list both of OpenCV's files, as in camera.calibration: [intrinsics.yml, "
            "extrinsics.yml]",
            input->files->path, has_lenses ? "R and T" : "M1 and M2");
    /* The sample asks for a P that keeps every raw pixel: that gives a wide black border, or wrong values if
     * the distortion stops rising before the corners. So R and T come first. */
    return read_lens(input, LEFT, &stereo->lenses[LEFT], error) &&
           read_lens(input, RIGHT, &stereo->lenses[RIGHT], error) &&
           (has_pose ? read_pose(input, stereo, error)
                     : stereo_model_read_rectification(stereo, rotations, projections, error));
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    enum { EMPTY = FIELD_COUNT(0) }; /* as OpenCV writes a matrix that was never computed */
    static const field_shape shapes[] = {
        {LEFT_MATRIX, 9, EMPTY},
        {RIGHT_MATRIX, 9, EMPTY},
        {LEFT_DISTORTION, 5, LENS_ANY_COUNTS},
        {RIGHT_DISTORTION, 5, LENS_ANY_COUNTS},
        {"R", 9, EMPTY | FIELD_COUNT(3)},
        {"T", 3, EMPTY},
        {"E", 9, EMPTY},
        {"F", 9, EMPTY},
        {"R1", 9, EMPTY},
        {"R2", 9, EMPTY},
        {"P1", 12, EMPTY},
        {"P2", 12, EMPTY},
        {"Q", 16, EMPTY},
    };
    bool ok = read_rig(input, stereo, error);
    for (int i = 0; ok && i < input->count; i++)
        ok = field_check_shapes(&input->roots[i], shapes, COUNT_OF(shapes), error);
    return ok;
}

const calibration_format calibration_opencv = {
    .name = "OpenCV's stereo calibration in YAML",
    .load = syntax_load_yaml,
    .min_files = 1,
    .max_files = 2,
    .recognise = recognise,
    .read = read_files,
};

const calibration_format calibration_opencv_xml = {
    .name = "OpenCV's stereo calibration in XML",
    .min_files = 1,
    .max_files = 2,
    .recognise = recognise_xml,
    .load = syntax_load_xml,
    .read = read_files,
};

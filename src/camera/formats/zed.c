/* A ZED's factory file, SN*.conf, with a section for each camera in each mode. In [STEREO], the rotation
 * vector (RX, CV, RZ) and the translation (-Baseline, TY, TZ), in millimetres, take the left camera's
 * coordinates to the right one's. Newer files have a finer distortion, for all modes, in [LEFT_DISTO] and
 * [RIGHT_DISTO]. */
#include <stdio.h>

#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/lens_fields.h"

/* Without images, the first that the file has is used. */
static const struct mode {
    const char *name;
    int width, height;
} modes[] = {
    {"HD", 1280, 720}, {"FHD1200", 1920, 1200}, {"FHD", 1920, 1080}, {"2K", 2208, 1242},
    {"VGA", 672, 376}, {"SVGA", 960, 600},      {"4K", 3840, 2160},  {"QHDPLUS", 3200, 1800},
};

static bool recognise(const text_file *file) {
    return text_contains(file, "[LEFT_CAM_") || text_contains(file, "[RIGHT_CAM_");
}

static field find(const field *section, const char *stem, const struct mode *mode) {
    char name[32];
    snprintf(name, sizeof name, "%s_%s", stem, mode->name);
    return field_child(section, name);
}

static const struct mode *choose_mode(const calibration_input *input, error *error) {
    image size = calibration_wanted_size(input->options, LEFT);
    error_format(error, ERROR_CONFIG,
                 "%s has no mode with images of %dx%d a side; record in one of its modes, without resizing:",
                 input->files->path, size.width, size.height);
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        if (!find(input->roots, "LEFT_CAM", mode).node && !find(input->roots, "RIGHT_CAM", mode).node)
            continue;
        if ((!size.width || size.width == mode->width) && (!size.height || size.height == mode->height))
            return mode;
        error_format(error, ERROR_CONFIG, "%s %dx%d", error->message, mode->width, mode->height);
    }
    return NULL;
}

/* A fisheye has k1 to k4, and no tangential coefficients. */
static bool read_distortion(const field *section, lens *lens, error *error) {
    bool is_fisheye = field_child(section, "k4").node && !field_child(section, "p1|p2|k5|k6").node;
    lens->model = is_fisheye ? LENS_EQUIDISTANT : LENS_PINHOLE;
    return field_scalars(section, 1, is_fisheye ? "k1 k2 k3 k4" : "k1 k2 ?p1 ?p2 ?k3 ?k4 ?k5 ?k6",
                         lens->distortion, error);
}

static bool read_lens(const field *root, int side, const struct mode *mode, lens *lens, error *error) {
    static const lens_layout pinhole = {.pinhole = "fx fy cx cy", .distortion = ""};
    field camera = find(root, side ? "RIGHT_CAM" : "LEFT_CAM", mode),
          finer = field_child(root, side ? "RIGHT_DISTO" : "LEFT_DISTO");
    if (!field_require(&camera, error) || !lens_read_layout(lens, &pinhole, &camera, 1, error) ||
        (finer.node && !read_distortion(&finer, lens, error)))
        return false;
    return !numbers_are_zero(lens->distortion, LENS_MAX_COEFFICIENTS) ||
           read_distortion(&camera, lens, error);
}

static bool read_pose(const field *section, const struct mode *mode, pose *right_from_left, error *error) {
    static const char *const turns[3] = {"RX", "CV", "RZ"}, *const shifts[3] = {"Baseline", "TY", "TZ"};
    double vector[3], shift_mm[3] = {0};
    for (int i = 0; i < 3; i++) {
        field turn = find(section, turns[i], mode), shift = find(section, shifts[i], mode);
        shift = shift.node ? shift : field_child(section, shifts[i]);
        if (!field_numbers(&turn, &vector[i], 1, error) ||
            ((i == 0 || shift.node) && !field_numbers(&shift, &shift_mm[i], 1, error)))
            return false;
    }
    *right_from_left = (pose){.translation = {-shift_mm[0] / 1000, shift_mm[1] / 1000, shift_mm[2] / 1000}};
    rotation_from_vector(vector, right_from_left->rotation);
    return location_check_rotation(&section->location, right_from_left->rotation, error);
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    const field *root = input->roots;
    const struct mode *mode = choose_mode(input, error);
    field section = field_child(root, "STEREO"), baseline = field_child(&section, "Baseline");
    pose right_from_left;
    if (!mode || !read_lens(root, LEFT, mode, &stereo->lenses[LEFT], error) ||
        !read_lens(root, RIGHT, mode, &stereo->lenses[RIGHT], error) || !field_require(&section, error) ||
        !read_pose(&section, mode, &right_from_left, error))
        return false;
    stereo->has_modes = true;
    stereo->sizes[LEFT] = (image){mode->width, mode->height, .pixels = NULL};
    pose left_from_right = pose_inverse(&right_from_left);
    return stereo_model_set_pose(stereo, &left_from_right, &baseline.location, error);
}

const calibration_format calibration_zed = {
    .name = "a ZED's factory file",
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .load = syntax_load_ini,
    .read = read_files,
};

/* ORB-SLAM's stereo settings, in one of two shapes.
 *
 * Rectified: one pinhole, with Camera.bf (fx times the baseline) or ORB-SLAM3's Stereo.b. If the images are
 * still raw, LEFT.K, D, R and P and the same for RIGHT say how to rectify them.
 *
 * Two lenses (ORB-SLAM3): Camera1 and Camera2, and Stereo.T_c1_c2, which takes the right camera's coordinates
 * to the left one's. Before version 1.0 those were Camera, Camera2 and Tlr. */
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/lens_fields.h"

static bool recognise(const text_file *file) {
    return text_has_key(file, "Camera.bf|LEFT.K|Camera.fx|Camera1.fx|Camera.type");
}

static field find(const field *root, const char *camera, const char *key) {
    char name[32];
    snprintf(name, sizeof name, "%s.%s", camera, key);
    return field_child(root, name);
}

static bool read_pinhole(const field *root, const char *camera, lens *lens, error *error) {
    field fx = find(root, camera, "fx"), fy = find(root, camera, "fy");
    field cx = find(root, camera, "cx"), cy = find(root, camera, "cy");
    return field_numbers(&fx, &lens->fx, 1, error) && field_numbers(&fy, &lens->fy, 1, error) &&
           field_numbers(&cx, &lens->cx, 1, error) && field_numbers(&cy, &lens->cy, 1, error) &&
           location_check_focal_lengths(lens->fx < lens->fy ? &fx.location : &fy.location, lens->fx, lens->fy,
                                        error);
}

/* A pinhole has no coefficients, the first four, or all five. */
static bool read_lens(const field *root, const char *camera, lens_model model, lens *lens, error *error) {
    static const char *const keys[][5] = {
        [LENS_PINHOLE] = {"k1", "k2", "p1", "p2", "k3"}, [LENS_EQUIDISTANT] = {"k1", "k2", "k3", "k4"}};
    lens->model = model;
    int count = model == LENS_EQUIDISTANT ? 4 : 0;
    for (int i = 0; model == LENS_PINHOLE && i < 5; i++)
        if (find(root, camera, keys[model][i]).node)
            count = i < 4 ? 4 : 5;
    for (int i = 0; i < count; i++) {
        field coefficient = find(root, camera, keys[model][i]);
        if (!field_numbers(&coefficient, &lens->distortion[i], 1, error))
            return false;
    }
    field k4 = find(root, camera, "k4");
    double unused = 0;
    if (model == LENS_PINHOLE && k4.node && !field_numbers(&k4, &unused, 1, error))
        return false;
    if (unused != 0)
        return location_refuse(
            &k4.location, error,
            "is not a coefficient of ORB-SLAM's pinhole; for a fisheye, set Camera.type to "
            "KannalaBrandt8");
    return read_pinhole(root, camera, lens, error);
}

static bool read_two_lenses(const field *root, const char *left, lens_model model, stereo_model *stereo,
                            error *error) {
    field transform = field_child(root, "Stereo.T_c1_c2|Tlr");
    pose left_from_right;
    return read_lens(root, left, model, &stereo->lenses[0], error) &&
           read_lens(root, "Camera2", model, &stereo->lenses[1], error) &&
           field_pose(&transform, &left_from_right, error) &&
           stereo_model_set_pose(stereo, &left_from_right, &transform.location, error);
}

static bool read_rectified(const field *root, const char *camera, lens *lens, stereo_model *stereo,
                           error *error) {
    field times_fx = field_child(root, "Camera.bf"), plain = field_child(root, "Stereo.b");
    field *baseline = plain.node ? &plain : &times_fx;
    if (!baseline->node)
        return error_set(
            error, ERROR_CONFIG,
            "%s has no Camera.bf, Stereo.b or Stereo.T_c1_c2; use ORB-SLAM's stereo settings, not "
            "the monocular ones",
            root->location.path);
    double value;
    return read_lens(root, camera, LENS_PINHOLE, lens, error) && field_numbers(baseline, &value, 1, error) &&
           stereo_model_set_view(stereo, &(pinhole){lens->fx, lens->fy, lens->cx, lens->cy},
                                 plain.node ? value : value / lens->fx, &baseline->location, error);
}

static bool read_raw_sides(const field *root, const distortion_model *model, stereo_model *stereo,
                           error *error) {
    double baseline_m = stereo->offset_m[0]; /* ORB-SLAM uses Camera.bf, whatever the unit of P */
    field rotations[2], projections[2];
    for (int side = 0; side < 2; side++) {
        const char *name = side ? "RIGHT" : "LEFT";
        rotations[side] = find(root, name, "R");
        projections[side] = find(root, name, "P");
        if (!stereo_model_read_size(stereo, side, find(root, name, "width"), find(root, name, "height"),
                                    error) ||
            !lens_read_matrix(&stereo->lenses[side], find(root, name, "K"), error) ||
            !lens_read_distortion(&stereo->lenses[side], model, find(root, name, "D"), error))
            return false;
    }
    bool ok = stereo_model_read_rectification(stereo, rotations, projections, error);
    double *offset_m = &stereo->offset_m[fabs(stereo->offset_m[1]) > fabs(stereo->offset_m[0])];
    stereo->offset_m[0] = 0;
    *offset_m = copysign(baseline_m, *offset_m);
    return ok;
}

static bool read_cameras(const calibration_input *input, const char *type, stereo_model *stereo,
                         error *error) {
    const field *root = input->roots;
    const char *left = field_child(root, "Camera1.fx|Camera1.fy").node ? "Camera1" : "Camera";
    bool is_rectified = strcasecmp(type, "Rectified") == 0;
    const distortion_model *model = distortion_model_read(root, 1, error);
    if (!model)
        return false;
    bool has_raw_sides = field_child(root, "LEFT.K|RIGHT.K").node;
    if (strcasecmp(type, "KannalaBrandt8") == 0 || (model->model == LENS_EQUIDISTANT && !has_raw_sides))
        return read_two_lenses(root, left, LENS_EQUIDISTANT, stereo, error);
    if (!is_rectified && field_child(root, "Stereo.T_c1_c2|Tlr").node)
        return read_two_lenses(root, left, LENS_PINHOLE, stereo, error);
    lens lens = {0};
    if (!read_rectified(root, left, &lens, stereo, error))
        return false;
    if (has_raw_sides)
        return read_raw_sides(root, model, stereo, error);
    for (size_t i = 0; i < COUNT_OF(lens.distortion); i++)
        if (lens.distortion[i] != 0 && !is_rectified && !input->options->is_rectified) {
            field first = find(root, left, "k1");
            return location_refuse(
                &first.location, error,
                "and those after it give a distortion, but nothing says how to rectify the pair; "
                "add LEFT.K, D, R and P and the same for RIGHT or, if the images are rectified, "
                "set camera.rectified to true");
        }
    return true;
}

static const field_shape SHAPES[] = {
    {"Stereo.T_c1_c2", 16, FIELD_COUNT(12)},
    {"Tlr", 16, FIELD_COUNT(12)},
    {"IMU.T_b_c1", 16, FIELD_COUNT(12)},
    {"Tbc", 16, FIELD_COUNT(12)},
    {"LEFT.K", 9, 0},
    {"LEFT.D", 5, LENS_ANY_COUNTS},
    {"LEFT.R", 9, 0},
    {"LEFT.P", 12, 0},
    {"RIGHT.K", 9, 0},
    {"RIGHT.D", 5, LENS_ANY_COUNTS},
    {"RIGHT.R", 9, 0},
    {"RIGHT.P", 12, 0},
    {"Camera.bf", 1, 0},
    {"Stereo.b", 1, 0},
    {"Camera.width", 1, 0},
    {"Camera.height", 1, 0},
};

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    const field *root = input->roots;
    field model = field_child(root, "Camera.type");
    const char *type = "PinHole";
    if (model.node && !field_text(&model, &type, error))
        return false;
    if (strcasecmp(type, "PinHole") != 0 && strcasecmp(type, "Rectified") != 0 &&
        strcasecmp(type, "KannalaBrandt8") != 0)
        return location_refuse(&model.location, error,
                               "is '%.40s', which slamd does not support; calibrate as PinHole, Rectified or "
                               "KannalaBrandt8",
                               type);
    return read_cameras(input, type, stereo, error) &&
           field_check_shapes(root, SHAPES, COUNT_OF(SHAPES), error) &&
           (stereo->sizes[LEFT].width || stereo_model_read_size(stereo, LEFT, find(root, "Camera", "width"),
                                                                find(root, "Camera", "height"), error));
}

/* The settings for an RGB-D camera have one lens, with its distortion. */
static bool read_one(const calibration_input *input, stereo_model *stereo, error *error) {
    const field *root = input->roots;
    if (field_child(root, "LEFT.K|Stereo.T_c1_c2|Tlr").node)
        return read_files(input, stereo, error);
    field type = field_child(root, "Camera.type");
    const char *name = "PinHole", *camera = field_child(root, "Camera1.fx").node ? "Camera1" : "Camera";
    stereo->has_one_camera = field_child(root, "DepthMapFactor|RGBD.DepthMapFactor").node;
    return (!type.node || field_text(&type, &name, error)) &&
           read_lens(root, camera, strcasecmp(name, "KannalaBrandt8") == 0 ? LENS_EQUIDISTANT : LENS_PINHOLE,
                     &stereo->lenses[LEFT], error) &&
           stereo_model_read_size(stereo, LEFT, find(root, "Camera", "width"), find(root, "Camera", "height"),
                                  error);
}

/* The body is the IMU, and camera 1 is the left one as it is before any rectification that the file asks for.
 */
static bool read_mounting(const calibration_input *input, rig *rig, error *error) {
    field transform = field_child(input->roots, "IMU.T_b_c1|Tbc");
    if (transform.node && !field_exact_pose(&transform, &rig->body_from_left, error))
        return false;
    rig->imu = (imu_calibration){.is_present = transform.node != NULL, .from_left = rig->body_from_left};
    return imu_noise_read(input->roots, &rig->imu.noise, error);
}

const calibration_format calibration_orb_slam = {
    .name = "ORB-SLAM2's or ORB-SLAM3's settings",
    .load = syntax_load_yaml,
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .read = read_files,
    .read_one = read_one,
    .read_mounting = read_mounting,
};

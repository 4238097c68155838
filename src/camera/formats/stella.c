/* stella_vslam's config. Camera is the rectified pinhole, with focal_x_baseline (fx times the baseline). If
 * the images are still raw, StereoRectifier has K, D and R for each side. OpenVSLAM wrote the same keys flat,
 * as Camera.fx. */
#include <stdio.h>
#include <strings.h>

#include "camera/calibration_format.h"
#include "camera/lens_fields.h"

static bool recognise(const text_file *file) {
    return text_has_key(file, "Camera.setup|Camera.focal_x_baseline") ||
           (text_has_collection(file, "Camera") && text_has_nested_key(file, "setup|focal_x_baseline"));
}

static field find(const field *root, const char *section, const char *key) {
    field nested = field_child(root, section);
    char flat[48];
    snprintf(flat, sizeof flat, "%s.%s", section, key);
    return nested.node ? field_child(&nested, key) : field_child(root, flat);
}

static bool check_word(field key, const char *wanted, const char *cure, error *error) {
    const char *text = wanted;
    return (!key.node || field_text(&key, &text, error)) &&
           (strcasecmp(text, wanted) == 0 ||
            location_refuse(&key.location, error, "is '%.40s', not %s; %s", text, wanted, cure));
}

static bool read_rectified(const field *root, stereo_model *stereo, error *error) {
    static const char *const keys[] = {"fx", "fy", "cx", "cy", "focal_x_baseline"};
    double values[5];
    field fields[5];
    for (int i = 0; i < 5; i++) {
        fields[i] = find(root, "Camera", keys[i]);
        if (!field_numbers(&fields[i], &values[i], 1, error))
            return false;
    }
    return location_check_focal_lengths(&fields[0].location, values[0], values[1], error) &&
           stereo_model_read_size(stereo, LEFT, find(root, "Camera", "cols"), find(root, "Camera", "rows"),
                                  error) &&
           stereo_model_set_view(stereo, &(pinhole){values[0], values[1], values[2], values[3]},
                                 values[4] / values[0], &fields[4].location, error);
}

static bool check_undistorted(const field *root, error *error) {
    static const char *const keys[] = {"k1", "k2", "p1", "p2", "k3"};
    for (int i = 0; i < 5; i++) {
        field coefficient = find(root, "Camera", keys[i]);
        double value = 0;
        if (coefficient.node && !field_numbers(&coefficient, &value, 1, error))
            return false;
        if (value != 0)
            return location_refuse(
                &coefficient.location, error,
                "gives a distortion, but nothing says how to rectify the pair; add a StereoRectifier "
                "or, if the images are rectified, set camera.rectified to true");
    }
    return true;
}

static bool read_rectifier(const field *root, stereo_model *stereo, error *error) {
    static const char *const keys[2][3] = {{"K_left", "D_left", "R_left"}, {"K_right", "D_right", "R_right"}};
    field name = find(root, "StereoRectifier", "model");
    const char *text = "perspective";
    if (name.node && !field_text(&name, &text, error))
        return false;
    const distortion_model *model =
        distortion_model_find(strcasecmp(text, "perspective") == 0 ? "radtan" : text, &name.location, error);
    for (int side = 0; model && side < 2; side++) {
        field rotation = find(root, "StereoRectifier", keys[side][2]);
        double values[9];
        if (!lens_read_matrix(&stereo->lenses[side], find(root, "StereoRectifier", keys[side][0]), error) ||
            !lens_read_distortion(&stereo->lenses[side], model, find(root, "StereoRectifier", keys[side][1]),
                                  error) ||
            !field_numbers(&rotation, values, 9, error) ||
            !stereo_model_set_rotation(stereo, side, values, &rotation.location, error))
            return false;
    }
    return model != NULL;
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    const field *root = input->roots;
    if (!check_word(find(root, "Camera", "setup"), "stereo", "use the config of a stereo camera", error) ||
        !check_word(find(root, "Camera", "model"), "perspective",
                    "give the rectified camera there, and the raw ones in StereoRectifier", error) ||
        !read_rectified(root, stereo, error))
        return false;
    if (field_child(root, "StereoRectifier|StereoRectifier.K_left|StereoRectifier.K_right").node)
        return read_rectifier(root, stereo, error);
    return input->options->is_rectified || check_undistorted(root, error);
}

const calibration_format calibration_stella = {
    .name = "stella_vslam's config",
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .load = syntax_load_yaml,
    .read = read_files,
};

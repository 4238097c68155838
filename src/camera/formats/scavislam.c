/* ScaViSLAM's settings, such as newcollege.cfg: a rectified rig in lines like "cam.f = 389.956085;". */
#include "camera/calibration_format.h"
#include "camera/labelled.h"

static bool recognise(const text_file *file) {
    return labelled_has(file, "cam.f") || labelled_has(file, "cam.px") || labelled_has(file, "cam.baseline");
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    const text_file *file = input->files;
    double size[2], f, cx, cy, baseline_m;
    location location;
    return labelled_numbers(file, "cam.height", &size[1], 1, &location, error) &&
           labelled_numbers(file, "cam.width", &size[0], 1, &location, error) &&
           stereo_model_set_size(stereo, LEFT, size, &location, error) &&
           labelled_numbers(file, "cam.f", &f, 1, &location, error) &&
           location_check_focal_lengths(&location, f, f, error) &&
           labelled_numbers(file, "cam.px", &cx, 1, &location, error) &&
           labelled_numbers(file, "cam.py", &cy, 1, &location, error) &&
           labelled_numbers(file, "cam.baseline", &baseline_m, 1, &location, error) &&
           stereo_model_set_view(stereo, &(pinhole){f, f, cx, cy}, baseline_m, &location, error);
}

const calibration_format calibration_scavislam = {
    .name = "ScaViSLAM's .cfg",
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .read = read_files,
};

/* ScaViSLAM's settings, such as newcollege.cfg: a rectified rig in lines like "cam.f = 389.956085;". */
#include "camera/calibration_format.h"
#include "camera/labelled.h"

static bool recognise(const text_file *file) {
    return labelled_has(file, "cam.f") || labelled_has(file, "cam.px") || labelled_has(file, "cam.baseline");
}

static bool read_files(const calibration_input *input, description *description, error *error) {
    const text_file *file = input->files;
    double size[2], f, cx, cy, baseline_m;
    place place;
    return labelled_numbers(file, "cam.height", &size[1], 1, &place, error) &&
           labelled_numbers(file, "cam.width", &size[0], 1, &place, error) &&
           description_set_size(description, size, &place, error) &&
           labelled_numbers(file, "cam.f", &f, 1, &place, error) &&
           place_check_focal_lengths(&place, f, f, error) &&
           labelled_numbers(file, "cam.px", &cx, 1, &place, error) &&
           labelled_numbers(file, "cam.py", &cy, 1, &place, error) &&
           labelled_numbers(file, "cam.baseline", &baseline_m, 1, &place, error) &&
           description_set_view(description, &(pinhole){f, f, cx, cy}, baseline_m, &place, error);
}

const calibration_format calibration_scavislam = {
    .name = "ScaViSLAM's .cfg",
    .least_files = 1,
    .most_files = 1,
    .recognise = recognise,
    .read = read_files,
};

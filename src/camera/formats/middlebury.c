/* The calib.txt of Middlebury's and ETH3D's stereo pairs: the rectified cameras' matrices in lines like
 * "cam0=[f 0 cx; 0 f cy; 0 0 1]", the difference of their cx, and the baseline in millimetres. */
#include <math.h>

#include "camera/calibration_format.h"
#include "camera/labelled.h"
#include "camera/lens_fields.h"

#define MAX_OFFSET_ERROR_PX 0.1

static bool recognise(const text_file *file) {
    return labelled_has(file, "doffs") ||
           (labelled_has(file, "cam0") && labelled_has(file, "baseline") && text_contains(file, "=["));
}

static bool read_view(const text_file *file, const char *label, pinhole *view, error *error) {
    double matrix[9];
    location location;
    lens lens;
    if (!labelled_numbers(file, label, matrix, 9, &location, error) ||
        !lens_set_matrix(&lens, matrix, &location, error))
        return false;
    *view = (pinhole){lens.fx, lens.fy, lens.cx, lens.cy};
    return true;
}

static bool check_offset(const text_file *file, double difference, error *error) {
    double stated = difference;
    location location;
    if (labelled_has(file, "doffs") && !labelled_numbers(file, "doffs", &stated, 1, &location, error))
        return false;
    return fabs(stated - difference) <= MAX_OFFSET_ERROR_PX ||
           location_refuse(&location, error, "is %g, but cam1's cx minus cam0's is %g; correct the wrong one",
                           stated, difference);
}

static bool read_size(const text_file *file, stereo_model *stereo, error *error) {
    double size[2];
    location location;
    return (!labelled_has(file, "width") && !labelled_has(file, "height")) ||
           (labelled_numbers(file, "height", &size[1], 1, &location, error) &&
            labelled_numbers(file, "width", &size[0], 1, &location, error) &&
            stereo_model_set_size(stereo, LEFT, size, &location, error));
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    const text_file *file = input->files;
    pinhole left, right;
    double baseline_mm;
    location location;
    if (!read_view(file, "cam0", &left, error) || !read_view(file, "cam1", &right, error) ||
        !check_offset(file, right.cx - left.cx, error) || !read_size(file, stereo, error) ||
        !labelled_numbers(file, "baseline", &baseline_mm, 1, &location, error) ||
        !stereo_model_set_view(stereo, &left, baseline_mm / 1000, &location, error))
        return false;
    stereo->views[RIGHT] = right;
    return true;
}

const calibration_format calibration_middlebury = {
    .name = "Middlebury's calib.txt",
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .read = read_files,
};

/* KITTI odometry's calib.txt: for each rectified camera, a line "Pn: " and its 3x4 projection. */
#include <stdio.h>

#include "camera/calibration_format.h"
#include "camera/labelled.h"

static bool recognise(const text_file *file) {
    return labelled_has(file, "P0") || labelled_has(file, "P1") || labelled_has(file, "P2") ||
           labelled_has(file, "P3");
}

static bool read_files(const calibration_input *input, description *description, error *error) {
    double projections[2][12];
    place places[2];
    for (int side = 0; side < 2; side++) {
        char label[16];
        snprintf(label, sizeof label, "P%d", input->options->left_camera + side);
        if (!labelled_numbers(input->files, label, projections[side], 12, &places[side], error))
            return false;
    }
    return description_set_projections(description, projections[0], projections[1], places, error);
}

const calibration_format calibration_kitti = {
    .name = "KITTI's calib.txt",
    .least_files = 1,
    .most_files = 1,
    .recognise = recognise,
    .read = read_files,
};

/* KITTI raw's calib_cam_to_cam.txt, and KITTI-360's perspective.txt. Each describes camera NN twice: as it is
 * in an `extract` drive (size S_NN, matrix K_NN, distortion D_NN, and R_NN and T_NN from camera 00), and as
 * it is in a `sync` drive (S_rect_NN, R_rect_NN and P_rect_NN). The images' size tells which is played. */
#include <stdio.h>

#include "base/memory.h"
#include "camera/formats/kitti_cameras.h"
#include "camera/labelled.h"
#include "camera/lens_fields.h"

#define LABEL_FORMAT "%s_%02d"

static bool has_camera(const text_file *file, int number) {
    char projection[32], matrix[32];
    snprintf(projection, sizeof projection, LABEL_FORMAT, "P_rect", number);
    snprintf(matrix, sizeof matrix, LABEL_FORMAT, "K", number);
    return labelled_has_row(file, projection) || labelled_has_row(file, matrix);
}

static bool recognise(const text_file *file) {
    return has_camera(file, 0) || has_camera(file, 1) || has_camera(file, 2) || has_camera(file, 3);
}

typedef struct camera_lines {
    const text_file *file;
    int number;
    location location; /* of the line last read */
} camera_lines;

static bool camera_read(camera_lines *camera, const char *stem, double *values, int count, error *error) {
    char label[32];
    snprintf(label, sizeof label, LABEL_FORMAT, stem, camera->number);
    return labelled_numbers(camera->file, label, values, count, &camera->location, error);
}

static bool read_rectified(camera_lines cameras[2], stereo_model *stereo, error *error) {
    double projections[2][12];
    if (!camera_read(&cameras[0], "P_rect", projections[0], 12, error) ||
        !camera_read(&cameras[1], "P_rect", projections[1], 12, error) ||
        !stereo_model_set_projections(stereo, projections[0], projections[1],
                                      (location[]){cameras[0].location, cameras[1].location}, error))
        return false;
    for (int side = 0; side < 2; side++) {
        camera_lines *camera = &cameras[side];
        double size[2], rotation[9];
        if (!camera_read(camera, "S_rect", size, 2, error) ||
            !stereo_model_set_size(stereo, side, size, &camera->location, error) ||
            !camera_read(camera, "R_rect", rotation, 9, error) ||
            !stereo_model_set_rotation(stereo, side, rotation, &camera->location, error))
            return false;
    }
    return true;
}

static bool read_raw_camera(camera_lines *camera, lens *lens, pose *from_first, error *error) {
    double matrix[9];
    if (!camera_read(camera, "K", matrix, 9, error))
        return false;
    matrix[8] = matrix[8] == 0 ? 1 : matrix[8]; /* KITTI-360's matrices end in 0 */
    return lens_set_matrix(lens, matrix, &camera->location, error) &&
           camera_read(camera, "D", lens->distortion, 5, error) &&
           camera_read(camera, "R", from_first->rotation, 9, error) &&
           location_check_rotation(&camera->location, from_first->rotation, error) &&
           camera_read(camera, "T", from_first->translation, 3, error);
}

static bool read_raw(camera_lines cameras[2], stereo_model *stereo, error *error) {
    pose left_from_first, right_from_first;
    if (!read_raw_camera(&cameras[0], &stereo->lenses[0], &left_from_first, error) ||
        !read_raw_camera(&cameras[1], &stereo->lenses[1], &right_from_first, error))
        return false;
    pose first_from_right = pose_inverse(&right_from_first);
    pose left_from_right = pose_multiply(&left_from_first, &first_from_right);
    return stereo_model_set_pose(stereo, &left_from_right, &cameras[1].location, error);
}

static bool images_have_size(const calibration_options *options, camera_lines *camera, const char *stem) {
    double size[2];
    error unused;
    return camera_read(camera, stem, size, 2, &unused) && size[0] == options->images[LEFT].width &&
           size[1] == options->images[LEFT].height;
}

static bool check_lines(const text_file *file, error *error) {
    static const struct {
        const char *stem;
        int count;
    } lines[] = {{"S", 2}, {"K", 9},      {"D", 5},      {"R", 9},
                 {"T", 3}, {"S_rect", 2}, {"R_rect", 9}, {"P_rect", 12}};
    for (int number = 0; number < KITTI_CAMERA_COUNT; number++) {
        for (size_t i = 0; i < COUNT_OF(lines); i++) {
            char label[32];
            snprintf(label, sizeof label, LABEL_FORMAT, lines[i].stem, number);
            if (!labelled_check(file, label, lines[i].count, error))
                return false;
        }
    }
    return labelled_check(file, "corner_dist", 1, error);
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    int numbers[2];
    if (!check_lines(input->files, error) || !kitti_choose_pair(input, has_camera, numbers, error))
        return false;
    stereo->is_metric = true;
    const calibration_options *options = input->options;
    camera_lines cameras[2] = {{.file = input->files, .number = numbers[0]},
                               {.file = input->files, .number = numbers[1]}};
    bool is_raw = !options->is_rectified && images_have_size(options, cameras, "S") &&
                  !images_have_size(options, cameras, "S_rect");
    return is_raw ? read_raw(cameras, stereo, error) : read_rectified(cameras, stereo, error);
}

const calibration_format calibration_kitti_raw = {
    .name = "KITTI's calib_cam_to_cam.txt or perspective.txt",
    .has_numbered_cameras = true,
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .read = read_files,
};

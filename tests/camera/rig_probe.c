/* Shows Python tests a calibration's rig, and answers questions about it:
 *
 *     rig_probe WIDTH HEIGHT FILE [FILE] < QUESTIONS
 *
 * The size is the images', or 0 0. The first line out is the rig. Each line in is a letter, a side and three
 * numbers, and gets a line of two or three, NaN where there is no answer:
 *
 *     r: rectified pixel to raw pixel    p: direction to raw pixel    u: raw pixel to direction
 *
 * The letter i gets the IMU: whether there is one, its time offset, noise, rotation and translation. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "camera/calibration.h"

static void numbers_print(const double *numbers, int count) {
    for (int i = 0; i < count; i++)
        printf("%.17g ", numbers[i]);
}

static void imu_print(const imu_calibration *imu) {
    const imu_noise *noise = &imu->noise;
    numbers_print((double[]){imu->is_present, imu->time_offset_s, noise->gyro_density, noise->accel_density,
                             noise->gyro_walk, noise->accel_walk},
                  6);
    numbers_print(imu->from_left.rotation, 9);
    numbers_print(imu->from_left.translation, 3);
    putchar('\n');
}

static void answer(const rig *rig, char *question) {
    if (*question == 'i') {
        imu_print(&rig->imu);
        return;
    }
    char *next = question + 1;
    int side = strtol(next, &next, 10) != 0;
    double in[3], out[3];
    for (int i = 0; i < 3; i++)
        in[i] = strtod(next, &next);
    bool ok = *question == 'r'   ? rig_raw_position(rig, side, in[0], in[1], out)
              : *question == 'p' ? lens_project(&rig->inputs[side].lens, in, out)
                                 : lens_unproject(&rig->inputs[side].lens, in, out);
    numbers_print(ok ? out : (double[]){NAN, NAN, NAN}, *question == 'u' ? 3 : 2);
    putchar('\n');
}

int main(int argc, char **argv) {
    if (argc < 4 || argc > 3 + CALIBRATION_MAX_FILES)
        return 1;
    image size = {(int)strtol(argv[1], NULL, 10), (int)strtol(argv[2], NULL, 10), .pixels = NULL};
    calibration_options options = {.images = {size, size}};
    rig rig;
    error error;
    if (!calibration_read((const char *const *)argv + 3, argc - 3, &options, &rig, &error))
        return log_error(&error);
    numbers_print(
        (double[]){rig.width, rig.height, rig.fx, rig.fy, rig.cx, rig.cy, rig.baseline_m, rig.is_raw}, 8);
    numbers_print(rig.rectified_from_left, 9);
    numbers_print(rig.inputs[RIGHT].to_rectified, 9);
    putchar('\n');
    for (char question[256]; fgets(question, sizeof question, stdin);)
        answer(&rig, question);
    return 0;
}

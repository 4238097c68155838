/* A calibration in the format FUZZ_READER: one file, or two with a form feed between them. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "camera/calibration.h"
#include "camera/calibration_format.h"
#include "fuzz.h"

#define ROTATION_TOLERANCE 0.05 /* files round their matrices */
#define VGA                                                                                                  \
    { .width = 640, .height = 480 }

/* The input's length picks one, so that seeds stay plain files. */
static const calibration_options choices[] = {
    {.has_pair = false},
    {.has_pair = true, .pair = {2, 3}, .images = {VGA, VGA}},
    {.images = {VGA, VGA}},
    {.is_rectified = true},
    {.played = {"/cam1/image_raw", "/cam0/image_raw"}, .plays_topics = true, .checks_unit = true},
    {.width = 320, .height = 200},
};

static void require_rotation(const double rotation[9]) {
    for (size_t a = 0; a < 9; a += 3) {
        for (size_t b = 0; b < 9; b += 3) {
            const double *first = rotation + a, *second = rotation + b;
            double dot = first[0] * second[0] + first[1] * second[1] + first[2] * second[2];
            fuzz_require(fabs(dot - (a == b)) < ROTATION_TOLERANCE);
        }
    }
}

static void require_pinhole(double fx, double fy, double cx, double cy) {
    fuzz_require(isfinite(fx) && fx > 0 && isfinite(fy) && fy > 0);
    fuzz_require(isfinite(cx) && isfinite(cy));
}

static void require_raw_side(const rig *rig, int side) {
    const lens *lens = &rig->inputs[side].lens;
    require_rotation(rig->inputs[side].to_rectified);
    require_pinhole(lens->fx, lens->fy, lens->cx, lens->cy);
    fuzz_require(isfinite(lens->skew) && lens->max_radius >= 0);
    for (size_t i = 0; i < COUNT_OF(lens->distortion); i++)
        fuzz_require(isfinite(lens->distortion[i]));
    for (int row = 0; row <= 2; row++) {
        for (int column = 0; column <= 2; column++) {
            double raw[2];
            if (rig_raw_position(rig, side, column * (rig->width - 1) / 2.0, row * (rig->height - 1) / 2.0,
                                 raw))
                fuzz_require(isfinite(raw[0]) && isfinite(raw[1]));
        }
    }
}

static void require_rig(const rig *rig) {
    fuzz_require(rig->width > 0 && rig->width <= IMAGE_MAX_SIDE);
    fuzz_require(rig->height > 0 && rig->height <= IMAGE_MAX_SIDE);
    require_pinhole(rig->fx, rig->fy, rig->cx, rig->cy);
    fuzz_require(isfinite(rig->baseline_m) && rig->baseline_m > 0);
    require_rotation(rig->rectified_from_left);
    if (rig->imu.is_present)
        require_rotation(rig->imu.from_left.rotation);
    fuzz_require(fabs(rig->imu.time_offset_s) <= IMU_MAX_OFFSET_S);
    if (!rig->is_raw)
        return;
    for (int side = 0; side < SIDES; side++)
        require_raw_side(rig, side);
}

static bool load(text_file *file, int slot, const uint8_t *start, const uint8_t *end) {
    error error;
    return text_file_read(file, fuzz_file(slot, start, (size_t)(end - start)), CALIBRATION_MAX_BYTES,
                          ERROR_CONFIG, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *end = data + size, *cut = memchr(data, '\f', size);
    text_file files[CALIBRATION_MAX_FILES];
    if (!load(&files[0], 0, data, cut ? cut : end))
        return 0;
    int count = 1 + (cut && load(&files[1], 1, cut + 1, end));
    /* Inputs that have drifted into another format are left to that one's target. */
    if (FUZZ_READER.recognise(files)) {
        rig rig;
        error error = {0};
        if (calibration_parse(files, count, &choices[size % COUNT_OF(choices)], &rig, &error))
            require_rig(&rig);
        else
            fuzz_require_refusal(&error, ERROR_CONFIG);
    }
    while (count > 0)
        text_file_free(&files[--count]);
    return 0;
}

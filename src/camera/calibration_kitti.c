/* KITTI odometry's calib.txt: a line "Pn: " and 12 numbers for each rectified camera, the 3x4 projection
 *
 *     fx  0 cx -fx x
 *      0 fy cy  .
 *      0  0  1  .
 *
 * where x is how far the camera stands to the right of camera 0. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "camera/calibration_format.h"

#define SEPARATORS " \t,;\""

enum { FX = 0, CX = 2, SHIFT = 3, FY = 5, CY = 6, PROJECTION_SIZE = 12 };

typedef struct projection {
    int line; /* 0 until found */
    double values[PROJECTION_SIZE];
} projection;

/* The text after a line's "Pn:", or NULL if it is another kind of line. */
static const char *after_label(const char *line, int *camera) {
    line += strspn(line, SEPARATORS);
    if (toupper((unsigned char)line[0]) != 'P' || !isdigit((unsigned char)line[1]))
        return NULL;
    size_t gap = strspn(line + 2, SEPARATORS ":=");
    if (gap == 0)
        return NULL;
    *camera = line[1] - '0';
    return line + 2 + gap;
}

static bool recognise(const text_file *file) {
    int camera;
    for (int i = 0; i < file->line_count; i++)
        if (after_label(file->lines[i], &camera))
            return true;
    return false;
}

static bool parse_values(const text_file *file, const char *text, int camera, projection *projection,
                         error *error) {
    int count = 0;
    for (; *text && *text != '#'; count++) {
        int length = (int)strcspn(text, SEPARATORS "#");
        char *end;
        double value = strtod(text, &end);
        if (end != text + length || !isfinite(value))
            return error_set(error, ERROR_CONFIG, "%s:%d: '%.*s' in P%d is not a number; correct it",
                             file->path, projection->line, length < 40 ? length : 40, text, camera);
        if (count < PROJECTION_SIZE)
            projection->values[count] = value;
        text = end + strspn(end, SEPARATORS);
    }
    if (count != PROJECTION_SIZE)
        return error_set(
            error, ERROR_CONFIG, "%s:%d: P%d has %d numbers, but a 3x4 projection matrix has 12; %s",
            file->path, projection->line, camera, count,
            count < PROJECTION_SIZE ? "restore the missing ones, all on this line"
                                    : "remove the extra ones, and use decimal points, not commas");
    return true;
}

static bool find_projection(const text_file *file, int camera, projection *found, error *error) {
    *found = (projection){0};
    for (int i = 0; i < file->line_count; i++) {
        int labelled;
        const char *text = after_label(file->lines[i], &labelled);
        if (!text || labelled != camera)
            continue;
        if (found->line)
            return error_set(error, ERROR_CONFIG,
                             "%s:%d: P%d was already given on line %d; remove one of them", file->path, i + 1,
                             camera, found->line);
        found->line = i + 1;
        if (!parse_values(file, text, camera, found, error))
            return false;
    }
    if (!found->line)
        return error_set(
            error, ERROR_CONFIG,
            "%s has no line 'P%d:', the projection of camera %d; use the sequence's own calib.txt",
            file->path, camera, camera);
    if (found->values[FX] <= 0 || found->values[FY] <= 0)
        return error_set(
            error, ERROR_CONFIG,
            "%s:%d: P%d has the focal lengths %g and %g; its 1st and 6th numbers must be above 0", file->path,
            found->line, camera, found->values[FX], found->values[FY]);
    return true;
}

static bool same_lens(const double *left, const double *right) {
    const double tolerance_px = 0.01;
    return fabs(left[FX] - right[FX]) < tolerance_px && fabs(left[FY] - right[FY]) < tolerance_px &&
           fabs(left[CX] - right[CX]) < tolerance_px && fabs(left[CY] - right[CY]) < tolerance_px;
}

static bool read_rig(const text_file *file, int left_camera, rig *result, error *error) {
    projection left, right;
    if (!find_projection(file, left_camera, &left, error) ||
        !find_projection(file, left_camera + 1, &right, error))
        return false;
    if (!same_lens(left.values, right.values))
        return error_set(error, ERROR_CONFIG,
                         "%s:%d: P%d and P%d differ in focal length or principal point, so they are not a "
                         "rectified pair; use the projections of the rectified images",
                         file->path, right.line, left_camera, left_camera + 1);
    double baseline_m = (left.values[SHIFT] - right.values[SHIFT]) / left.values[FX];
    if (baseline_m <= 0 || !isfinite(baseline_m))
        return error_set(
            error, ERROR_CONFIG,
            "%s:%d: P%d gives a baseline of %g m; its 4th number should be -fx times the baseline. "
            "Check its sign, and that left and right are not swapped",
            file->path, right.line, left_camera + 1, baseline_m);
    *result = (rig){.fx = left.values[FX],
                    .fy = left.values[FY],
                    .cx = left.values[CX],
                    .cy = left.values[CY],
                    .baseline_m = baseline_m,
                    .rectified_from_left = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    return true;
}

const calibration_format calibration_kitti = {
    .description = "KITTI's calib.txt (lines 'P0:' and 'P1:' of 12 numbers each)",
    .recognise = recognise,
    .read = read_rig,
};

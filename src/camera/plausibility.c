#include "camera/plausibility.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"

/* Offsets of the principal point from the middle, as shares of the image's side. */
#define USUAL_OFFSET 0.08
#define UNUSUAL_OFFSET 0.12
#define FAR_OFFSET 0.2
#define EDGE_OFFSET 0.4

/* Differences between fx and fy, as shares of the larger. */
#define USUAL_STRETCH 0.02
#define UNUSUAL_STRETCH 0.05

#define SAME_SCALE 0.15     /* two scales that differ by less may be one resizing */
#define MIN_VIEW_SHARE 0.4  /* of the image that the view keeps, and of the view that the image fills */
#define MIN_VIEW_COSINE 0.6 /* a pinhole's view leaves out a fisheye's rim on purpose */
#define VIEW_STEPS 16
#define MIN_ROTATION_DIFFERENCE 0.005 /* about 0.2 degrees, which is more than three decimals lose */

enum { FX, FY, CX, CY, INTRINSICS };

/* What one camera's input images are said to be. */
typedef struct camera_numbers {
    double values[INTRINSICS];
    int size[2];
    bool is_raw;
} camera_numbers;

static camera_numbers camera_of(const rig *rig, int side) {
    const struct rig_input *input = &rig->inputs[side];
    const lens *lens = &input->lens;
    if (rig->is_raw)
        return (camera_numbers){
            {lens->fx, lens->fy, lens->cx, lens->cy}, {input->width, input->height}, true};
    return (camera_numbers){{rig->fx, rig->fy, rig->cx, rig->cy}, {rig->width, rig->height}, false};
}

/* Less a pixel, by which conventions for the middle differ. */
static double axis_offset(const camera_numbers *camera, int axis) {
    return (fabs(camera->values[CX + axis] - (camera->size[axis] - 1) / 2.0) - 1) / camera->size[axis];
}

static double camera_offset(const camera_numbers *camera) {
    return fmax(axis_offset(camera, 0), axis_offset(camera, 1));
}

static double relative_difference(double a, double b) {
    return fabs(a - b) / fmax(fabs(a), fabs(b));
}

static double camera_stretch(const camera_numbers *camera) {
    return relative_difference(camera->values[FX], camera->values[FY]);
}

/* The resizing that would have moved the principal point from the middle to where it is. 0 if none would. */
static double camera_guess_scale(const camera_numbers *camera) {
    const double *values = camera->values;
    if (fmin(axis_offset(camera, 0), axis_offset(camera, 1)) < USUAL_OFFSET ||
        fmin(values[CX], values[CY]) <= 1)
        return 0;
    double across = camera->size[0] / (2 * values[CX] + 1), down = camera->size[1] / (2 * values[CY] + 1);
    return relative_difference(across, down) < SAME_SCALE ? (across + down) / 2 : 0;
}

/* True if the intrinsics are odd as they stand, and usual in another order. */
static bool explain_order(const camera_numbers *camera, error *text) {
    static const struct {
        int places[INTRINSICS]; /* where fx, fy, cx and cy are found */
        const char *name, *cause;
    } orders[] = {
        {{0, 2, 1, 3}, "fx, cx, fy, cy", ""},
        {{2, 3, 0, 1}, "cx, cy, fx, fy", ""},
        {{0, 1, 3, 2},
         "fx, fy, cy, cx",
         ", as when a vertical rig's images are turned and its numbers are not"},
    };
    if (camera_offset(camera) < UNUSUAL_OFFSET && camera_stretch(camera) < UNUSUAL_STRETCH)
        return false;
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        camera_numbers other = *camera;
        for (int j = 0; j < INTRINSICS; j++)
            other.values[j] = camera->values[orders[i].places[j]];
        if (camera_offset(&other) > USUAL_OFFSET || camera_stretch(&other) > USUAL_STRETCH)
            continue;
        const double *given = camera->values, *meant = other.values;
        error_format(
            text, ERROR_CONFIG,
            "the intrinsics fx %g, fy %g, cx %g, cy %g are unlikely for %dx%d images, and seem to be in "
            "the order %s%s; if so, %s to %g, %g, %g and %g",
            given[FX], given[FY], given[CX], given[CY], camera->size[0], camera->size[1], orders[i].name,
            orders[i].cause,
            camera->is_raw ? "change the calibration file's fx, fy, cx and cy"
                           : "set camera.fx, fy, cx and cy",
            meant[FX], meant[FY], meant[CX], meant[CY]);
        return true;
    }
    return false;
}

static void explain_size(const camera_numbers *camera, const char *where, error *text) {
    const double *values = camera->values;
    char guess[48] = "";
    double scale = camera_guess_scale(camera);
    if (scale > 0)
        snprintf(guess, sizeof guess, " (about %.2g; use the exact one)", scale);
    error_format(text, ERROR_CONFIG,
                 "the principal point (%g, %g) lies %s the %dx%d images, so they were probably resized or "
                 "cropped after the calibration. If resized, %s by the same factor%s; if cropped, take the "
                 "columns and rows cut from the left and top off cx and cy. The baseline stays",
                 values[CX], values[CY], where, camera->size[0], camera->size[1],
                 camera->is_raw ? "multiply both cameras' fx, fy, cx and cy in the calibration file"
                                : "set camera.fx, fy, cx and cy to the calibration's, multiplied",
                 guess);
}

/* A stated size vouches for the numbers, so that a crop can have its principal point anywhere. */
static void offer_stating_size(const camera_numbers *camera, error *text) {
    error_format(text, ERROR_CONFIG,
                 "%s. If the numbers are right for these images, say so with --set camera.width=%d --set "
                 "camera.height=%d",
                 text->message, camera->size[0], camera->size[1]);
}

static bool camera_check(const camera_numbers *camera, bool states_size, error *error) {
    double offset = camera_offset(camera);
    if (states_size || offset < EDGE_OFFSET)
        return true;
    if (!explain_order(camera, error))
        explain_size(camera, offset > 0.5 ? "outside" : "at the edge of", error);
    offer_stating_size(camera, error);
    return false;
}

/* Rectified images are often cropped on one side, so there only a resizing is suspected. */
static bool doubt_size(const camera_numbers *camera, bool states_size, error *doubt) {
    double offset = camera_offset(camera);
    bool may_be_resized = !states_size && offset > UNUSUAL_OFFSET && camera_guess_scale(camera) > 0;
    if (!may_be_resized && offset < (camera->is_raw ? FAR_OFFSET : 0.5))
        return false;
    explain_size(camera, offset > 0.5 ? "outside" : "far from the middle of", doubt);
    if (!states_size && !camera->is_raw)
        offer_stating_size(camera, doubt);
    return true;
}

static bool is_inside(int width, int height, double x, double y) {
    return x >= -0.5 && y >= -0.5 && x <= width - 0.5 && y <= height - 0.5;
}

typedef struct view_shares {
    double kept, filled;
} view_shares;

static view_shares view_measure(const rig *rig, int side) {
    const struct rig_input *input = &rig->inputs[side];
    int usable_count = 0, kept_count = 0, filled_count = 0;
    for (int row = 0; row < VIEW_STEPS; row++) {
        for (int column = 0; column < VIEW_STEPS; column++) {
            double across = (column + 0.5) / VIEW_STEPS, down = (row + 0.5) / VIEW_STEPS;
            double pixel[2] = {across * input->width - 0.5, down * input->height - 0.5};
            double raw[2], ray[3], turned[3];
            filled_count +=
                rig_raw_position(rig, side, across * rig->width - 0.5, down * rig->height - 0.5, raw) &&
                is_inside(input->width, input->height, raw[0], raw[1]);
            if (!lens_unproject(&input->lens, pixel, ray) ||
                ray[2] < MIN_VIEW_COSINE * sqrt(ray[0] * ray[0] + ray[1] * ray[1] + ray[2] * ray[2]))
                continue;
            rotation_apply(input->to_rectified, ray, turned);
            usable_count++;
            kept_count +=
                turned[2] > 0 && is_inside(rig->width, rig->height, rig->fx * turned[0] / turned[2] + rig->cx,
                                           rig->fy * turned[1] / turned[2] + rig->cy);
        }
    }
    return (view_shares){usable_count ? (double)kept_count / usable_count : 1,
                         (double)filled_count / (VIEW_STEPS * VIEW_STEPS)};
}

static bool doubt_view(const rig *rig, int side, error *doubt) {
    view_shares shares = view_measure(rig, side);
    if (fmin(shares.kept, shares.filled) >= MIN_VIEW_SHARE)
        return false;
    bool is_narrow = shares.kept <= shares.filled;
    const lens *lens = &rig->inputs[side].lens;
    error_format(
        doubt, ERROR_CONFIG,
        "the rectified view %s only %.0f%% %s the %s camera's image, so there is little to track. "
        "camera.fx, fy, cx and cy choose the view, which is now %g, %g, %g and %g; the lens has %g, %g, "
        "%g and %g. If the cameras are nearly parallel, also check the rotation and translation "
        "between them",
        is_narrow ? "keeps" : "is", 100 * fmin(shares.kept, shares.filled), is_narrow ? "of" : "filled by",
        side ? "right" : "left", rig->fx, rig->fy, rig->cx, rig->cy, lens->fx, lens->fy, lens->cx, lens->cy);
    return true;
}

/* Wrong intrinsics or a wrong rotation also spoil the view, so that is blamed last. */
bool plausibility_check(const rig *rig, calibration_notes *notes, error *error) {
    camera_numbers left = camera_of(rig, 0), right = camera_of(rig, 1);
    bool states_size = !notes->lacks_size;
    if (!camera_check(&left, states_size, error) || !camera_check(&right, states_size, error))
        return false;
    struct error *doubt = &notes->doubt;
    bool has_doubt = (!rig->is_region &&
                      (explain_order(&left, doubt) || explain_order(&right, doubt) ||
                       doubt_size(&left, states_size, doubt) || doubt_size(&right, states_size, doubt))) ||
                     doubt->code != ERROR_NONE;
    for (int side = 0; side < 2 && rig->is_raw && !has_doubt; side++)
        has_doubt = doubt_view(rig, side, doubt);
    return true;
}

void plausibility_compare_rotations(const double used[9], const char *used_name, const double implied[9],
                                    const char *implied_name, const char *path, calibration_notes *notes) {
    double direct = 0, transposed = 0;
    for (int i = 0; i < 9; i++) {
        direct = hypot(direct, used[i] - implied[i]);
        transposed = hypot(transposed, used[i % 3 * 3 + i / 3] - implied[i]);
    }
    if (notes && direct > MIN_ROTATION_DIFFERENCE && transposed < direct / 4)
        error_format(&notes->doubt, ERROR_CONFIG,
                     "in %s, the rotation in %s is the transpose of the one that %s give, so it was probably "
                     "written column by column, as MATLAB does. It is the one in use: write it row by row",
                     path, used_name, implied_name);
}

#include "camera/rectify.h"

#include <math.h>
#include <string.h>

#include "base/maths.h"
#include "camera/view.h"
#include "image/image.h"

#define TOLERANCE_PX 0.01
#define MIN_BASELINE_M 0.003
#define MAX_BASELINE_M 2.0
#define MAX_METRIC_BASELINE_M 20.0 /* where the format prescribes metres, only millimetres are likely */

static void rig_set_view(rig *rig, const pinhole *view) {
    rig->fx = view->fx;
    rig->fy = view->fy;
    rig->cx = view->cx;
    rig->cy = view->cy;
}

/* Matching runs along rows, so the images of a camera above or below the other make a quarter turn. This
 * turns a rig whose right camera is at `position`, and returns that rotation. */
static pose rig_turn_view(rig *rig, const double position[2]) {
    if (fabs(position[1]) <= fabs(position[0]))
        return (pose){.rotation = ROTATION_IDENTITY};
    bool is_below = position[1] > 0;
    int width = rig->height, height = rig->width;
    rig_set_view(rig, &(pinhole){rig->fy, rig->fx, is_below ? rig->cy : width - 1 - rig->cy,
                                 is_below ? height - 1 - rig->cx : rig->cx});
    rig->width = width;
    rig->height = height;
    double sine = is_below ? 1 : -1;
    return (pose){.rotation = {0, sine, 0, -sine, 0, 0, 0, 0, 1}};
}

static int resolve_side(int configured, int stated, int of_images, double centre) {
    if (configured || stated)
        return configured ? configured : stated;
    return of_images ? of_images : (int)maths_clamp(2 * centre + 1.5, 1, IMAGE_MAX_SIDE);
}

static void resolve_inputs(const stereo_model *stereo, const calibration_options *options, rig *rig) {
    const lens *left = &stereo->lenses[LEFT];
    const pinhole *view = &stereo->views[LEFT];
    for (int side = 0; side < SIDES; side++) {
        const image *stated = &stereo->sizes[stereo->sizes[side].width ? side : !side],
                    *played = &options->images[side];
        struct rig_input *input = &rig->inputs[side];
        input->width =
            resolve_side(options->width, stated->width, played->width, left->fx > 0 ? left->cx : view->cx);
        input->height =
            resolve_side(options->height, stated->height, played->height, left->fx > 0 ? left->cy : view->cy);
        input->lens = stereo->lenses[side];
        input->lens.max_radius = lens_find_max_radius(&input->lens);
    }
}

/* What resampling does to the pixels. */
typedef enum remap_kind { REMAP_NOTHING, REMAP_COPIES, REMAP_BLENDS } remap_kind;

/* A grid of pixels shows it. */
static remap_kind remap_classify(const rig *rig) {
    remap_kind kind = REMAP_NOTHING;
    for (int side = 0; side < SIDES; side++) {
        const struct rig_input *input = &rig->inputs[side];
        for (int i = 0; i < 25; i++) {
            int x = i % 5 * (rig->width - 1) / 4, y = i / 5 * (rig->height - 1) / 4;
            double raw[2];
            if (!rig_raw_position(rig, side, x, y, raw))
                return REMAP_BLENDS;
            double column = maths_clamp(rint(raw[0]), 0, input->width - 1),
                   row = maths_clamp(rint(raw[1]), 0, input->height - 1);
            if (fabs(raw[0] - column) > TOLERANCE_PX || fabs(raw[1] - row) > TOLERANCE_PX)
                return REMAP_BLENDS;
            if (column != x || row != y || input->width != rig->width || input->height != rig->height)
                kind = REMAP_COPIES;
        }
    }
    return kind;
}

/* Both cameras turn until their x axes lie along the baseline and they look midway between where they did. */
static void align_cameras(const pose *left_from_right, rig *rig) {
    const double *rotation = left_from_right->rotation, *position = left_from_right->translation;
    double forward[3] = {rotation[2], rotation[5], rotation[8] + 1};
    rotation_from_axes(position, forward, rig->rectified_from_left);
    rotation_multiply(rig->rectified_from_left, rotation, rig->inputs[RIGHT].to_rectified);
    rig->baseline_m = sqrt(maths_dot(position, position));
    for (int i = 0; i < 9; i++)
        rig->inputs[LEFT].to_rectified[i] = rig->rectified_from_left[i] += 0.0; /* turns -0 into 0 */
}

/* The size is that of the smaller image, since the larger one's detail has no partner. */
static bool from_pose(const stereo_model *stereo, bool is_rectified, rig *rig, error *error) {
    const struct rig_input *left = &rig->inputs[LEFT], *right = &rig->inputs[RIGHT];
    const struct rig_input *smaller =
        right->width * right->height < left->width * left->height ? right : left;
    const lens *lens = &smaller->lens;
    rig->width = smaller->width;
    rig->height = smaller->height;
    rig_set_view(rig, &(pinhole){lens->fx, lens->fy, lens->cx, lens->cy});
    rig_turn_view(rig, stereo->left_from_right.translation);
    align_cameras(&stereo->left_from_right, rig);
    remap_kind remap = remap_classify(rig);
    rig->is_raw = remap != REMAP_NOTHING;
    if (remap != REMAP_BLENDS)
        return true;
    if (is_rectified)
        return error_set(
            error, ERROR_CONFIG,
            "the images are rectified, by camera.rectified or their topic's name, but %s holds only the raw "
            "cameras, not the projection of the rectified images; play raw images, or give camera.fx, fy, "
            "cx, "
            "cy and baseline instead of the file",
            stereo->pose_location.path);
    return view_choose(rig) ||
           location_refuse(
               &stereo->pose_location, error,
               "and the lenses leave the cameras no view in common at %dx%d; check the rotation, and "
               "that the calibration was made for this size, with its intrinsics in the order fx, fy, cx, "
               "cy: "
               "resized or cropped images have another principal point",
               left->width, left->height);
}

/* Both sides get the left view. Images that are rectified already are resampled only if their views differ,
 * or must be turned. */
static void from_rectification(const stereo_model *stereo, bool is_rectified, rig *rig) {
    rig->width = rig->inputs[LEFT].width;
    rig->height = rig->inputs[LEFT].height;
    rig_set_view(rig, &stereo->views[LEFT]);
    pose turn = rig_turn_view(rig, stereo->offset_m);
    rig->baseline_m = fmax(fabs(stereo->offset_m[0]), fabs(stereo->offset_m[1]));
    rotation_multiply(turn.rotation, stereo->rectified_from_raw[LEFT], rig->rectified_from_left);
    bool has_lenses = stereo->lenses[LEFT].fx > 0 && !is_rectified;
    for (int side = 0; side < SIDES; side++) {
        struct rig_input *input = &rig->inputs[side];
        const pinhole *view = &stereo->views[side];
        rotation_multiply(turn.rotation,
                          has_lenses ? stereo->rectified_from_raw[side] : (const double[])ROTATION_IDENTITY,
                          input->to_rectified);
        if (!has_lenses)
            input->lens = (lens){.fx = view->fx, .fy = view->fy, .cx = view->cx, .cy = view->cy};
    }
    rig->is_raw = remap_classify(rig) != REMAP_NOTHING;
}

/* A wrong unit scales the whole path, and the images cannot show it. */
static bool check_unit(const stereo_model *stereo, double baseline_m, error *error) {
    const location *location = stereo->has_rectification ? &stereo->view_location : &stereo->pose_location;
    if (baseline_m > (stereo->is_metric ? MAX_METRIC_BASELINE_M : MAX_BASELINE_M))
        return location_refuse(
            location, error,
            "gives a baseline of %g m, which is very wide; metres are expected. If it is in "
            "millimetres, set camera.baseline to %g; otherwise (chessboard squares, another unit, "
            "or a rig that is really so wide) set it to the measured distance between the cameras",
            baseline_m, baseline_m / 1000);
    return baseline_m >= MIN_BASELINE_M ||
           location_refuse(
               location, error,
               "gives a baseline of %g m, which is very narrow; metres are expected, and a projection "
               "matrix or Camera.bf holds them times fx. Set camera.baseline to the measured distance "
               "between the cameras",
               baseline_m);
}

/* Depth is measured along the camera's axis, so its images are only undistorted, and never turned. */
static bool from_one_camera(const stereo_model *stereo, bool is_rectified, rig *rig, error *error) {
    struct rig_input *input = &rig->inputs[LEFT];
    const pinhole *view = &stereo->views[LEFT];
    bool has_view = view->fx > 0 && (is_rectified || input->lens.fx == 0);
    const lens *own = &input->lens;
    pinhole plain = has_view ? *view : (pinhole){own->fx, own->fy, own->cx, own->cy};
    if (has_view || is_rectified)
        input->lens = (lens){.fx = plain.fx, .fy = plain.fy, .cx = plain.cx, .cy = plain.cy};
    memcpy(input->to_rectified, (double[])ROTATION_IDENTITY, sizeof input->to_rectified);
    memcpy(rig->rectified_from_left, input->to_rectified, sizeof input->to_rectified);
    rig->inputs[RIGHT] = *input;
    rig->has_depth = true;
    rig->baseline_m = VIRTUAL_BASELINE_M;
    rig->width = input->width;
    rig->height = input->height;
    rig_set_view(rig, &plain);
    rig->is_raw = remap_classify(rig) != REMAP_NOTHING;
    return !rig->is_raw || view_choose(rig) ||
           error_set(error, ERROR_CONFIG,
                     "the calibration's lens leaves no view at %dx%d; check that it was made for this size, "
                     "with its intrinsics in the order fx, fy, cx, cy",
                     input->width, input->height);
}

bool rectify_stereo_model(const stereo_model *stereo, const calibration_options *options, rig *result,
                          error *error) {
    *result = (rig){.is_region = stereo->is_region};
    resolve_inputs(stereo, options, result);
    if (options->notes) {
        bool states_size = stereo->sizes[LEFT].width || stereo->sizes[RIGHT].width;
        options->notes->lacks_size = !states_size && !options->width && !options->height;
        options->notes->has_one_camera = stereo->has_one_camera;
        options->notes->adopts_size =
            (!states_size || stereo->has_modes) && !(options->width && options->height);
    }
    /* A maker's file is always of the raw images. */
    bool may_be_recalibrated = options->may_be_recalibrated && !stereo->has_modes;
    bool is_lens_ideal = options->is_rectified && !may_be_recalibrated;
    if (options->has_depth) {
        if (!from_one_camera(stereo, stereo->views[LEFT].fx > 0 ? options->is_rectified : is_lens_ideal,
                             result, error))
            return false;
    } else if (stereo->has_rectification) {
        from_rectification(stereo, options->is_rectified, result);
    } else if (!from_pose(stereo, is_lens_ideal, result, error)) {
        return false;
    }
    for (const struct rig_input *input = result->inputs; result->is_raw && input < result->inputs + SIDES;
         input++)
        if (input->width < 2 || input->height < 2)
            return error_set(
                error, ERROR_CONFIG,
                "images of %dx%d have nothing to interpolate between, so they cannot be rectified; "
                "check their size in the calibration",
                input->width, input->height);
    return !options->checks_unit || options->has_depth || check_unit(stereo, result->baseline_m, error);
}

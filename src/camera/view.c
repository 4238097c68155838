/* A view is a window on the rectified plane z = 1. It grows about its centre until it touches the edge of
 * what a camera sees, moves to the middle of the free space around it, and grows again. Only projections are
 * needed, which stay valid where a lens's distortion cannot be inverted. */
#include "camera/view.h"

#include <math.h>

#include "base/maths.h"
#include "camera/rotation.h"

/* A pinhole spreads each degree at its edge over 1 / cos^2 as many pixels as one of its middle: three times
 * as many at 55 degrees, whose tangent this is. */
#define MAX_TANGENT 1.428
#define MAX_ZOOM 8.0      /* a view this much narrower than the lenses' own is no common view */
#define MAX_DRIFT 0.02    /* of a side: a view that is further off the middle must be wider for it */
#define ABOUT_AS_WIDE 0.9 /* in solid angle, so 5% each way */
#define ROUNDS 6
#define BISECTIONS 14
#define COARSE_STEPS 24

typedef struct window {
    double centre[2];
    double pixel; /* the side of one, 1 / focal length */
} window;

static void window_apply(const window *window, rig *rig) {
    rig->fx = rig->fy = 1 / window->pixel;
    rig->cx = (rig->width - 1) / 2.0 - window->centre[0] * rig->fx;
    rig->cy = (rig->height - 1) / 2.0 - window->centre[1] * rig->fy;
}

static bool is_visible(const rig *rig, double x, double y) {
    const double margin_px = 0.02; /* for the rounding of whoever stores the positions */
    for (int side = 0; side < 2; side++) {
        const struct rig_input *input = &rig->inputs[side];
        double raw[2];
        if (!rig_raw_position(rig, side, x, y, raw) || fmin(raw[0], raw[1]) < margin_px ||
            raw[0] > input->width - 1 - margin_px || raw[1] > input->height - 1 - margin_px)
            return false;
    }
    return true;
}

/* Tries each of the window's edges in this many steps, and leaves it applied to the rig. */
static bool window_fits(const window *window, int steps_across, int steps_down, rig *rig) {
    window_apply(window, rig);
    double right = rig->width - 1, bottom = rig->height - 1;
    for (int i = 0; i <= steps_across; i++)
        if (!is_visible(rig, right * i / steps_across, 0) ||
            !is_visible(rig, right * i / steps_across, bottom))
            return false;
    for (int i = 1; i < steps_down; i++)
        if (!is_visible(rig, 0, bottom * i / steps_down) || !is_visible(rig, right, bottom * i / steps_down))
            return false;
    return true;
}

static window window_between(const window *from, const window *to, double fraction) {
    return (window){{from->centre[0] + fraction * (to->centre[0] - from->centre[0]),
                     from->centre[1] + fraction * (to->centre[1] - from->centre[1])},
                    from->pixel + fraction * (to->pixel - from->pixel)};
}

/* The last window that fits on the way from one that does. */
static window window_advance(window from, window to, rig *rig) {
    if (window_fits(&to, COARSE_STEPS, COARSE_STEPS, rig))
        return to;
    for (int i = 0; i < BISECTIONS; i++) {
        window middle = window_between(&from, &to, 0.5);
        *(window_fits(&middle, COARSE_STEPS, COARSE_STEPS, rig) ? &from : &to) = middle;
    }
    return from;
}

static window window_centred(const window *start, int axis, rig *rig) {
    window ends[2] = {*start, *start};
    double extent = start->pixel * (axis ? rig->height : rig->width);
    ends[0].centre[axis] -= extent;
    ends[1].centre[axis] += extent;
    for (int i = 0; i < 2; i++)
        ends[i] = window_advance(*start, ends[i], rig);
    return window_between(&ends[0], &ends[1], 0.5);
}

/* Midway between where the middles of the two raw images look. */
static bool find_centre(const rig *rig, double centre[2]) {
    for (int side = 0; side < 2; side++) {
        const struct rig_input *input = &rig->inputs[side];
        double middle[2] = {(input->width - 1) / 2.0, (input->height - 1) / 2.0};
        double direction[3], rectified[3];
        if (!lens_unproject(&input->lens, middle, direction))
            return false;
        rotation_apply(input->to_rectified, direction, rectified);
        if (!(rectified[2] > 1e-3))
            return false;
        for (int i = 0; i < 2; i++)
            centre[i] += rectified[i] / rectified[2] / 2;
    }
    return true;
}

/* `is_held` says along which axes the centre must stay. */
static window window_grow(window best, double largest_pixel, const bool is_held[2], rig *rig) {
    for (int round = 0;; round++) {
        best = window_advance(best, (window){{best.centre[0], best.centre[1]}, largest_pixel}, rig);
        if (round == ROUNDS || best.pixel == largest_pixel)
            return best;
        for (int axis = 0; axis < 2; axis++)
            best = is_held[axis] ? best : window_centred(&best, axis, rig);
    }
}

static double window_solid_angle(const window *window, const rig *rig) {
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        double across = corner & 1 ? 0.5 : -0.5, down = corner & 2 ? 0.5 : -0.5;
        double x = window->centre[0] + across * window->pixel * rig->width,
               y = window->centre[1] + down * window->pixel * rig->height;
        sum += 4 * across * down * maths_atan2(x * y, sqrt(1 + x * x + y * y));
    }
    return sum;
}

/* In a fisheye's image a window can grow by sliding to one side, where the plane is stretched, and yet see
 * little more. */
static window window_choose(const window *start, double largest_pixel, rig *rig) {
    bool is_held[2] = {false, false};
    window best = window_grow(*start, largest_pixel, is_held, rig);
    double least_angle = ABOUT_AS_WIDE * window_solid_angle(&best, rig);
    for (int attempt = 0; attempt < 3; attempt++) {
        int axis = attempt % 2; /* holding y can make x drift */
        double extent = best.pixel * (axis ? rig->height : rig->width);
        if (fabs(best.centre[axis] - start->centre[axis]) <= MAX_DRIFT * extent)
            continue;
        is_held[axis] = true;
        window held = window_grow(*start, largest_pixel, is_held, rig);
        is_held[axis] = window_solid_angle(&held, rig) >= least_angle;
        best = is_held[axis] ? held : best;
    }
    return best;
}

bool view_choose(rig *rig) {
    double own_pixel =
        2 / (lens_focal_length(&rig->inputs[LEFT].lens) + lens_focal_length(&rig->inputs[RIGHT].lens));
    double largest_pixel = fmax(own_pixel, 2 * MAX_TANGENT / fmax(rig->width, rig->height));
    window best = {.pixel = own_pixel / MAX_ZOOM};
    if (!find_centre(rig, best.centre) || !window_fits(&best, COARSE_STEPS, COARSE_STEPS, rig))
        return false;
    best = window_choose(&best, largest_pixel, rig);
    /* An edge may bulge between the points tried so far. */
    int steps_across = (int)fmax(rig->width - 1, 1), steps_down = (int)fmax(rig->height - 1, 1);
    for (int attempt = 0; attempt < 12; attempt++) {
        if (window_fits(&best, steps_across, steps_down, rig))
            return true;
        best.pixel *= 1 - 0.0002 * (1 << attempt);
    }
    return false;
}

/* Patch alignment: finds where an 8x8 patch of one pyramid lies in another, coarse to fine, whatever the gain
 * and offset between them. It is inverse compositional Lucas-Kanade with those two projected out. Samples are
 * integers in 1/16 grey, so a team's sums do not depend on their order. */
#pragma once

#include "device/exact.h"
#include "stages/align/team.h"
#include "stages/pyramid/maths.h"

typedef struct plane {
    GLOBAL const float *pixels;
    int width, height;
} plane;

typedef struct point2 {
    float x, y;
} point2;

/* Takes a step in the searched image to the step in the patch's own image. */
typedef struct warp2 {
    float xx, xy, yx, yy;
} warp2;

MATHS_FUNCTION int16_t align_blend(float a, float b, float c, float d, float right, float down) {
    float upper = a + (b - a) * right, lower = c + (d - c) * right;
    return (int16_t)((int)((upper + (lower - upper) * down) * 4080.0F + 0.5F) - 2040);
}

/* The patch that is looked for. Moments are about the means, and times PATCH_PIXELS. */
typedef struct align_patch {
    int16_t values[OWN_PIXELS], dx[OWN_PIXELS], dy[OWN_PIXELS]; /* the gradients are twice the slope */
    float sum, sum_dx, sum_dy, variance;
    float dx_by_value, dy_by_value; /* how much of each gradient a change of gain would explain */
    float inverse_xx, inverse_xy, inverse_yy;
} align_patch;

#define ALIGN_MOMENT(a, b, product) ((float)PATCH_PIXELS * (product) - (a) * (b))

/* The variance of rounding to whole greys keeps a flat patch from dividing by zero, or matching anything. */
#define ALIGN_NOISE (PATCH_PIXELS * PATCH_PIXELS * 256.0F / 12)

typedef struct sample_place {
    int index;         /* of the pixel above and to the left */
    float right, down; /* from there */
} sample_place;

/* Of a slot of the grid, repeating the edge. */
MATHS_FUNCTION sample_place align_slot_place(plane image, point2 centre, warp2 warp, int slot) {
    int row = slot / GRID_SIDE;
    float across = (float)(slot - row * GRID_SIDE) - 4.5F, along = (float)row - 4.5F;
    float x = float_clamp(centre.x + (warp.xx * across + warp.xy * along), 0.0F, (float)(image.width - 1));
    float y = float_clamp(centre.y + (warp.yx * across + warp.yy * along), 0.0F, (float)(image.height - 1));
    int left = int_min((int)x, image.width - 2), top = int_min((int)y, image.height - 2);
    sample_place place = {top * image.width + left, x - (float)left, y - (float)top};
    return place;
}

#if defined __CUDA_ARCH__ || defined __OPENCL_VERSION__

/* The patch and a rim for its gradients. `grid` is memory that the team shares. */
MATHS_FUNCTION void align_sample_grid(plane image, point2 centre, warp2 warp, SHARED int16_t *grid) {
    enum { AT_ONCE = TEAM_SIZE > 1 ? 4 : 1 }; /* so that a member waits for its loads only once */
    team_wait();
    for (int first = team_member(); first < GRID_SLOTS; first += AT_ONCE * TEAM_SIZE) {
        int16_t values[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            sample_place place = align_slot_place(image, centre, warp, first + i * TEAM_SIZE);
            GLOBAL const float *upper = image.pixels + place.index, *lower = upper + image.width;
            values[i] = align_blend(upper[0], upper[1], lower[0], lower[1], place.right, place.down);
        }
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            if (first + i * TEAM_SIZE < GRID_SLOTS)
                grid[first + i * TEAM_SIZE] = values[i];
        }
    }
    team_wait();
}

#else

/* Whether every slot has the same fractions, to the last bit, and a whole vector of each row can be read. */
MATHS_FUNCTION bool align_is_upright(plane image, point2 centre, warp2 warp) {
    return warp.xx == 1 && warp.xy == 0 && warp.yx == 0 && warp.yy == 1 && centre.x >= 4.5F &&
           centre.y >= 4.5F && centre.x < (float)(image.width - 13) && centre.y < (float)(image.height - 6) &&
           centre.x + 4.5F - 4.5F == centre.x && centre.y + 4.5F - 4.5F == centre.y;
}

/* The same values, from fewer loads, which are most of a CPU's time. */
MATHS_FUNCTION void align_sample_grid(plane image, point2 centre, warp2 warp, int16_t *grid) {
    if (align_is_upright(image, centre, warp)) {
        sample_place first = align_slot_place(image, centre, warp, 0);
        for (ptrdiff_t row = 0; row < GRID_SIDE; row++) {
            const float *upper = image.pixels + first.index + row * image.width, *lower = upper + image.width;
            KEEP_LOOP
            for (int i = 0; i < 16; i++)
                grid[row * GRID_SIDE + i] =
                    align_blend(upper[i], upper[i + 1], lower[i], lower[i + 1], first.right, first.down);
        }
        return;
    }
    int indices[GRID_SLOTS];
    float rights[GRID_SLOTS], downs[GRID_SLOTS];
    float upper[GRID_SLOTS][2], lower[GRID_SLOTS][2];
    for (int i = 0; i < GRID_SLOTS; i++) {
        sample_place place = align_slot_place(image, centre, warp, i);
        indices[i] = place.index;
        rights[i] = place.right;
        downs[i] = place.down;
    }
    for (int i = 0; i < GRID_SLOTS; i++) {
        memcpy(upper[i], image.pixels + indices[i], sizeof upper[i]);
        memcpy(lower[i], image.pixels + indices[i] + image.width, sizeof lower[i]);
    }
    for (int i = 0; i < GRID_SLOTS; i++)
        grid[i] = align_blend(upper[i][0], upper[i][1], lower[i][0], lower[i][1], rights[i], downs[i]);
}

#endif

/* The upright patch around `centre`, repeating the edge. */
MATHS_FUNCTION void align_sample(plane image, point2 centre, int16_t *values) {
    float x = floorf(centre.x - 3.5F), y = floorf(centre.y - 3.5F);
    float right = (centre.x - 3.5F) - x, down = (centre.y - 3.5F) - y;
    int left = (int)x, top = (int)y;
    /* On a GPU, a branch would keep the rows' loads from overlapping. */
    bool inside = TEAM_SIZE == 1 && left >= 0 && left + PATCH_SIDE < image.width;
    for (int i = 0; i < OWN_ROWS; i++) {
        int upper_start = int_clamp(top + own_row(i), 0, image.height - 1) * image.width;
        int lower_start = int_clamp(top + own_row(i) + 1, 0, image.height - 1) * image.width;
        GLOBAL const float *upper = image.pixels + upper_start, *lower = image.pixels + lower_start;
        if (inside) {
            KEEP_LOOP
            for (int j = 0; j < OWN_COLUMNS; j++) {
                int a = left + own_column(j);
                values[i * OWN_COLUMNS + j] =
                    align_blend(upper[a], upper[a + 1], lower[a], lower[a + 1], right, down);
            }
            continue;
        }
        for (int j = 0; j < OWN_COLUMNS; j++) {
            int a = int_clamp(left + own_column(j), 0, image.width - 1);
            int b = int_clamp(left + own_column(j) + 1, 0, image.width - 1);
            values[i * OWN_COLUMNS + j] = align_blend(upper[a], upper[b], lower[a], lower[b], right, down);
        }
    }
}

#ifdef ALIGN_OWN_SUMS
#include ALIGN_OWN_SUMS
#else

/* Fills the patch's pixels. The sums are of values, dx and dy, and then of their products with the values, dx
 * dx, dx dy and dy dy. */
MATHS_FUNCTION void align_patch_sums(plane image, point2 centre, warp2 warp, SHARED int16_t *grid,
                                     align_patch *patch, int32_t sums[9]) {
    align_sample_grid(image, centre, warp, grid);
    for (int i = 0; i < OWN_ROWS; i++) {
        for (int j = 0; j < OWN_COLUMNS; j++) {
            SHARED const int16_t *at = &grid[(own_row(i) + 1) * GRID_SIDE + own_column(j) + 1];
            patch->values[i * OWN_COLUMNS + j] = at[0];
            patch->dx[i * OWN_COLUMNS + j] = (int16_t)(at[1] - at[-1]);
            patch->dy[i * OWN_COLUMNS + j] = (int16_t)(at[GRID_SIDE] - at[-GRID_SIDE]);
        }
    }
    const int16_t *values = patch->values, *dx = patch->dx, *dy = patch->dy;
    sums[0] = own_total(values);
    sums[1] = own_total(dx);
    sums[2] = own_total(dy);
    sums[3] = own_dot(values, values);
    sums[4] = own_dot(dx, values);
    sums[5] = own_dot(dy, values);
    sums[6] = own_dot(dx, dx);
    sums[7] = own_dot(dx, dy);
    sums[8] = own_dot(dy, dy);
}

/* Of the pixels around `at`, and then of their products with themselves and the patch's values, dx and dy. */
MATHS_FUNCTION void align_step_sums(const align_patch *patch, plane image, point2 at, int32_t sums[5]) {
    int16_t values[OWN_PIXELS];
    align_sample(image, at, values);
    sums[0] = own_total(values);
    sums[1] = own_dot(values, values);
    sums[2] = own_dot(values, patch->values);
    sums[3] = own_dot(values, patch->dx);
    sums[4] = own_dot(values, patch->dy);
}

#endif

MATHS_FUNCTION void align_patch_make(plane image, point2 centre, warp2 warp, SHARED int16_t *grid,
                                     align_patch *patch) {
    int32_t sums[9];
    align_patch_sums(image, centre, warp, grid, patch, sums);
    team_add_up(sums, 9, grid);
    float sum = (float)sums[0], sum_dx = (float)sums[1], sum_dy = (float)sums[2];
    float variance = ALIGN_MOMENT(sum, sum, (float)sums[3]) + ALIGN_NOISE;
    float x_value = ALIGN_MOMENT(sum_dx, sum, (float)sums[4]),
          y_value = ALIGN_MOMENT(sum_dy, sum, (float)sums[5]);
    patch->sum = sum;
    patch->sum_dx = sum_dx;
    patch->sum_dy = sum_dy;
    patch->variance = variance;
    patch->dx_by_value = float_divide(x_value, variance);
    patch->dy_by_value = float_divide(y_value, variance);
    float xx = ALIGN_MOMENT(sum_dx, sum_dx, (float)sums[6]) - x_value * patch->dx_by_value;
    float xy = ALIGN_MOMENT(sum_dx, sum_dy, (float)sums[7]) - x_value * patch->dy_by_value;
    float yy = ALIGN_MOMENT(sum_dy, sum_dy, (float)sums[8]) - y_value * patch->dy_by_value;
    /* Damped, so that a patch on a straight edge does not slide along it. */
    float damping = 0.01F * (xx + yy) + 2.0F * ALIGN_NOISE;
    xx += damping;
    yy += damping;
    float inverse = float_divide(1.0F, xx * yy - xy * xy);
    patch->inverse_xx = yy * inverse;
    patch->inverse_xy = -xy * inverse;
    patch->inverse_yy = xx * inverse;
}

typedef struct alignment {
    point2 at;
    float correlation, gain;
    float xx, xy, yy; /* the covariance of `at`, if what the patch leaves unexplained were noise */
} alignment;

/* An alignment on one level, between its steps. */
typedef struct align_state {
    point2 at, last_step;
    float correlation, gain;
} align_state;

MATHS_FUNCTION point2 point2_scaled(point2 point, float factor) {
    point2 scaled = {point.x * factor, point.y * factor};
    return scaled;
}

/* From level 0 to `level`. */
MATHS_FUNCTION point2 align_on_level(point2 point, int level) {
    return point2_scaled(point, float_divide(1.0F, (float)(1 << level)));
}

MATHS_FUNCTION align_state align_start(point2 guess, int level) {
    align_state state = {align_on_level(guess, level), {0.0F, 0.0F}, 0.0F, 0.0F};
    return state;
}

/* Takes a level's `step`th step, from align_step_sums. True if it is the last there. */
MATHS_FUNCTION bool align_step(const align_patch *patch, const int32_t sums[5], int step, bool is_last_level,
                               align_state *state) {
    float sum = (float)sums[0], variance = ALIGN_MOMENT(sum, sum, (float)sums[1]) + ALIGN_NOISE;
    float shared = ALIGN_MOMENT(sum, patch->sum, (float)sums[2]);
    float pull_x = ALIGN_MOMENT(sum, patch->sum_dx, (float)sums[3]) - shared * patch->dx_by_value;
    float pull_y = ALIGN_MOMENT(sum, patch->sum_dy, (float)sums[4]) - shared * patch->dy_by_value;
    state->gain = float_root(float_divide(patch->variance, variance));
    state->correlation = float_divide(shared * state->gain, patch->variance);
    float x = (patch->inverse_xx * pull_x + patch->inverse_xy * pull_y) * (-2.0F * state->gain);
    float y = (patch->inverse_xy * pull_x + patch->inverse_yy * pull_y) * (-2.0F * state->gain);
    /* Central differences flatten fine texture, so steps overshoot; one that turns back is halved. */
    float share = x * state->last_step.x + y * state->last_step.y < 0.0F ? 0.5F : 1.0F;
    x = state->last_step.x = float_clamp(share * x, -2.0F, 2.0F);
    y = state->last_step.y = float_clamp(share * y, -2.0F, 2.0F);
    state->at.x += x;
    state->at.y += y;
    float enough = is_last_level ? 0.015F : 0.1F;
    return (step == (is_last_level ? 10 : 6)) | (x * x + y * y < enough * enough);
}

/* A coarse patch takes in other surfaces. Where it finds nothing like itself, the guess stands. */
MATHS_FUNCTION point2 align_next_guess(const align_state *state, int level, point2 guess) {
    return state->correlation > 0.6F ? point2_scaled(state->at, (float)(1 << level)) : guess;
}

MATHS_FUNCTION alignment align_finish(const align_patch *patch, const align_state *state, int level) {
    float size = (float)(1 << level);
    float noise = 8.0F * (1.0F - state->correlation) * patch->variance * (1.0F / PATCH_PIXELS);
    alignment found;
    found.at = point2_scaled(state->at, size);
    found.correlation = state->correlation;
    found.gain = state->gain;
    found.xx = noise * patch->inverse_xx * (size * size);
    found.xy = noise * patch->inverse_xy * (size * size);
    found.yy = noise * patch->inverse_yy * (size * size);
    return found;
}

/* Looks in `searched`, from `guess` on `top_level` down to `bottom_level`, for the patch around `centre` in
 * `source`. All positions are on level 0. */
MATHS_CALLED alignment align(const plane *source, const plane *searched, point2 centre, warp2 warp,
                             point2 guess, int top_level, int bottom_level, SHARED int16_t *grid) {
    for (int level = top_level;; level--) {
        align_patch patch;
        align_patch_make(source[level], align_on_level(centre, level), warp, grid, &patch);
        align_state state = align_start(guess, level);
        plane image = searched[level];
        for (int step = 1;; step++) {
            int32_t sums[5];
            align_step_sums(&patch, image, state.at, sums);
            team_add_up(sums, 5, grid);
            if (align_step(&patch, sums, step, level == bottom_level, &state))
                break;
        }
        if (level == bottom_level)
            return align_finish(&patch, &state, level);
        guess = align_next_guess(&state, level, guess);
    }
}

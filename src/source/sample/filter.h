/* Anisotropic texture filtering: a row of bilinear taps along the long axis of a pixel's footprint, on the
 * two mip levels that suit its short axis. Inline, because this is where the renderer spends its time. */
#pragma once

#include <math.h>
#include <string.h>

#include "source/sample/lanes.h"
#include "source/sample/texture.h"

#define FILTER_COLUMNS 16 /* the most columns that share one choice of filter */
#define FILTER_MAX_TAPS 4
#define FILTER_SPREAD 1.6f /* a row of taps this long, in pixels, blurs as much as a mip level does */

typedef struct filter_level {
    const uint8_t *texels;
    int stride, tap_count;
    float scale, weight;
    float first_u, first_v, step_u, step_v; /* the taps, in this level's texels */
    float last_u, last_v;                   /* the last texel */
} filter_level;

typedef struct filter {
    int level_count;
    filter_level levels[2];
} filter;

/* Taps that are spread along the vector (u, v) as evenly as a box of that length is: their variance is the
 * same whatever their count, so that no seam shows where the count changes. */
static inline void filter_add_level(filter *filter, const texture *texture, int index, float weight, float u,
                                    float v, float length) {
    static const float spacings[FILTER_MAX_TAPS + 1] = {0, 0, 0.57735f, 0.35355f,
                                                        0.25820f}; /* (n^2 - 1)^-1/2 */
    const texture_level *level = &texture->levels[index];
    float scale = 1.0f / (float)(1 << index), texels = length * scale;
    int taps = 1 + (texels > 1.1f) + (texels > 2.7f) + (texels > 4.5f);
    float step_u = u * scale * spacings[taps], step_v = v * scale * spacings[taps];
    float back = 0.5f * (float)(taps - 1);
    filter->levels[filter->level_count++] = (filter_level){
        .texels = level->texels,
        .stride = level->width,
        .tap_count = taps,
        .scale = scale,
        .weight = weight / (float)taps,
        .first_u = -0.5f - back * step_u,
        .first_v = -0.5f - back * step_v,
        .step_u = step_u,
        .step_v = step_v,
        .last_u = (float)(level->width - 1),
        .last_v = (float)(level->height - 1),
    };
}

/* The arguments are the derivatives of (u, v), in texels of level 0, by the pixel's x and y. */
static inline void filter_choose(filter *filter, const texture *texture, float ux, float uy, float vx,
                                 float vy) {
    /* The footprint is the ellipse J J^T, whose eigenvalues are mean + spread and mean - spread. */
    float uu = ux * ux + uy * uy, uv = ux * vx + uy * vy, vv = vx * vx + vy * vy;
    float mean = (uu + vv) / 2, half_gap = (uu - vv) / 2, spread = sqrtf(half_gap * half_gap + uv * uv);
    float long_squared = mean + spread, short_squared = mean - spread;
    float least_squared = long_squared * (1.0f / (FILTER_MAX_TAPS * FILTER_MAX_TAPS));
    short_squared = short_squared > least_squared ? short_squared : least_squared;

    /* The mip level blurs by the short axis, and the taps add what the long axis still lacks. */
    float u = half_gap > 0 ? spread + half_gap : uv, v = half_gap > 0 ? uv : spread - half_gap;
    float length = FILTER_SPREAD * sqrtf(long_squared - short_squared),
          stretch = length / sqrtf(u * u + v * v + 1e-20f);
    float size = sqrtf(short_squared), largest = (float)(1 << (texture->level_count - 1));
    size = size > 1 ? size : 1;
    size = size < largest ? size : largest;
    int index = 31 - __builtin_clz((unsigned)size);

    /* The blend takes the middle half of each octave; in the rest, one level is enough. */
    float blend = 2 * size / (float)(1 << index) - 2.5f;
    blend = blend > 0 ? blend : 0;
    blend = blend < 1 ? blend : 1;
    filter->level_count = 0;
    if (blend < 1)
        filter_add_level(filter, texture, index, 1 - blend, u * stretch, v * stretch, length);
    if (blend > 0)
        filter_add_level(filter, texture, index + 1, blend, u * stretch, v * stretch, length);
}

static inline uint16_t texel_pair(const uint8_t *texels) {
    uint16_t pair;
    memcpy(&pair, texels, sizeof pair);
    return pair;
}

static inline lanes lanes_truncate(lanes value) {
    return __builtin_convertvector(__builtin_convertvector(value, int_lanes), lanes);
}

/* Each lane of `quads` has four texels, a byte each: the upper pair, then the lower. */
static inline lanes quads_interpolate(int_lanes quads, lanes right, lanes down) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first texel must be the lowest byte");
    typedef uint32_t words __attribute__((vector_size(16)));
    lanes a = __builtin_convertvector(quads & 255, lanes),
          b = __builtin_convertvector(quads >> 8 & 255, lanes);
    lanes c = __builtin_convertvector(quads >> 16 & 255, lanes),
          d = __builtin_convertvector((int_lanes)((words)quads >> 24), lanes);
    lanes upper = a + (b - a) * right, lower = c + (d - c) * right;
    return upper + (lower - upper) * down;
}

/* Three short loops, since one long one would leave the processor waiting on each step's result. */
static inline void filter_add_tap(const filter_level *level, int tap, int count, const lanes *u,
                                  const lanes *v, lanes *grey) {
    float offset_u = level->first_u + (float)tap * level->step_u,
          offset_v = level->first_v + (float)tap * level->step_v;
    lanes right[FILTER_COLUMNS], down[FILTER_COLUMNS];
    int_lanes at[FILTER_COLUMNS];
    for (int i = 0; i < count; i++) {
        lanes x = lanes_clamp(u[i] * level->scale + offset_u, lanes_of(level->last_u));
        lanes y = lanes_clamp(v[i] * level->scale + offset_v, lanes_of(level->last_v));
        lanes column = lanes_truncate(x), row = lanes_truncate(y);
        right[i] = x - column;
        down[i] = y - row;
        /* Exact, since a level has at most 2^24 texels. */
        at[i] = __builtin_convertvector(row * (float)level->stride + column, int_lanes);
    }
    const uint8_t *upper = level->texels, *lower = upper + level->stride;
    for (int i = 0; i < count; i++)
        for (int lane = 0; lane < LANES; lane++)
            at[i][lane] =
                (int32_t)(texel_pair(upper + at[i][lane]) | (uint32_t)texel_pair(lower + at[i][lane]) << 16);
    for (int i = 0; i < count; i++)
        grey[i] += level->weight * quads_interpolate(at[i], right[i], down[i]);
}

/* The grey around each (u, v), which are in texels of level 0 from the texture's corner. */
static inline void filter_read(const filter *filter, int count, const lanes *u, const lanes *v, lanes *grey) {
    for (int i = 0; i < count; i++)
        grey[i] = lanes_of(0);
    for (int level = 0; level < filter->level_count; level++)
        for (int tap = 0; tap < filter->levels[level].tap_count; tap++)
            filter_add_tap(&filter->levels[level], tap, count, u, v, grey);
}

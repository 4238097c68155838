#include "odometry/health/repetition.h"

#include <stdlib.h>

enum { POINTS = 16, RINGS = 3, DIRECTIONS = 8, GUESSES = 1 + RINGS * DIRECTIONS };

/* Nearer than this, another fit is the same one. */
#define LEAST_PERIOD_PX 4.0F

/* Another match of a point, which leaves little more unexplained than its own. */
typedef struct rival {
    int point;
    point2 offset;
} rival;

static int rivals_list(const probe *probe, rival *rivals) {
    int count = 0;
    for (int i = 0; i < probe->count; i++) {
        const track_result *other = &probe->results[i], *own = other - i % GUESSES;
        if (own->quality > 0 && 1 - other->quality < 1.5F * (1 - own->quality) + 0.003F &&
            points_distance(other->at, own->at) > LEAST_PERIOD_PX)
            rivals[count++] = (rival){i / GUESSES, {other->at.x - own->at.x, other->at.y - own->at.y}};
    }
    return count;
}

/* The shortest offset at which many points have a rival. A point on an edge has rivals too, but along its own
 * edge. */
static float rivals_period_px(const rival *rivals, int count, int point_count) {
    float period_px = 0;
    for (const rival *tried = rivals; tried < rivals + count; tried++) {
        float length_px = points_distance(tried->offset, (point2){0, 0});
        int votes = 0, last = -1;
        for (const rival *other = rivals; other < rivals + count; other++) {
            if (other->point != last && points_distance(other->offset, tried->offset) < 1 + length_px / 10) {
                last = other->point;
                votes++;
            }
        }
        if (5 * votes >= 2 * point_count && (period_px == 0 || length_px < period_px))
            period_px = length_px;
    }
    return period_px;
}

bool repetition_measure(const pose_tracker *tracker, probe *probe, float *period_px, error *error) {
    static const float directions[DIRECTIONS][2] = {{1, 0},  {0.7F, 0.7F},   {0, 1},  {-0.7F, 0.7F},
                                                    {-1, 0}, {-0.7F, -0.7F}, {0, -1}, {0.7F, -0.7F}};
    const pose_candidate *candidate = tracker->best;
    int top_level = compute_track_levels(tracker->compute) - 1,
        stride = divide_up(candidate->fit.inliers, POINTS);
    probe->count = 0;
    for (int i = 0, skipped = 0; i < candidate->observations.count; i++) {
        if (!fit_is_inlier(&candidate->fit, i) || skipped++ % stride != 0)
            continue;
        point2 from = tracker->landmarks->at[candidate->observations.source[i]].anchor.at,
               at = candidate->seen[i].at;
        probe_add(probe, from, at, 0, 0);
        for (int guess = 0; guess < RINGS * DIRECTIONS; guess++) {
            int ring = guess / DIRECTIONS;
            const float *direction = directions[guess % DIRECTIONS];
            float radius_px = (float)(14 << ring);
            probe_add(probe, from, (point2){at.x + radius_px * direction[0], at.y + radius_px * direction[1]},
                      int_min(2 + ring, top_level), 0);
        }
    }
    if (!probe_run(probe, tracker, error))
        return false;
    rival rivals[POINTS * GUESSES];
    *period_px = rivals_period_px(rivals, rivals_list(probe, rivals), probe->count / GUESSES);
    return true;
}

enum { PATCH_WIDTH = 16, PATCH_HEIGHT = 8, PATCHES_EACH_WAY = 6 };

/* In mean greys: what a patch with texture differs by from others in its row. */
enum { TEXTURE_DIFFERENCE = 12 };

static int patch_difference(const uint8_t *patch, int width, int shift) {
    int sum = 0;
    for (const uint8_t *row = patch; row < patch + (ptrdiff_t)PATCH_HEIGHT * width; row += width) {
        for (int x = 0; x < PATCH_WIDTH; x++)
            sum += abs(row[x] - row[x + shift]);
    }
    return sum;
}

bool repetition_is_along_rows(const image *image, int reach_px) {
    int across = image->width - reach_px - PATCH_WIDTH, down = image->height - PATCH_HEIGHT;
    int textured = 0, repeating = 0;
    for (int i = 0; across > 0 && down > 0 && i < PATCHES_EACH_WAY * PATCHES_EACH_WAY; i++) {
        int x = (2 * (i % PATCHES_EACH_WAY) + 1) * across / (2 * PATCHES_EACH_WAY),
            y = (2 * (i / PATCHES_EACH_WAY) + 1) * down / (2 * PATCHES_EACH_WAY), largest = 0;
        bool repeats = false;
        for (int shift = 1; shift <= reach_px; shift++) {
            int difference =
                patch_difference(image->pixels + (ptrdiff_t)y * image->width + x, image->width, shift);
            largest = int_max(largest, difference);
            repeats |= largest > TEXTURE_DIFFERENCE * PATCH_WIDTH * PATCH_HEIGHT && 5 * difference < largest;
        }
        textured += largest > TEXTURE_DIFFERENCE * PATCH_WIDTH * PATCH_HEIGHT;
        repeating += repeats;
    }
    return textured >= PATCHES_EACH_WAY && 4 * repeating >= 3 * textured;
}

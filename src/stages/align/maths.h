/* The pixel work of tracking: following a point from the reference image, and starting a track at a cell's
 * best corner. */
#pragma once

#include "stages/align/patch.h"
#include "stages/integral.h"
#include "stages/stereo/maths.h"

enum { TRACK_MAX_REQUESTS = 4096, TRACK_BORDER = 5 };

typedef struct track_images {
    plane reference[TRACK_MAX_LEVELS]; /* the reference frame's left image */
    plane left[TRACK_MAX_LEVELS], right[TRACK_MAX_LEVELS];
    integral_image masks[2];
} track_images;

typedef struct __attribute__((aligned(16))) track_request {
    point2 from, guess;
    warp2 warp;
    float disparity, row; /* the guess for the right image */
    int top_level;
    uint8_t bottom_level; /* above 0 for blurred images */
    uint8_t is_rough;     /* neither checked backwards nor matched into the right image */
    uint8_t is_in_right;  /* it is looked for in the right image, and in that alone */
} track_request;

/* A part of pyramid level 1, its ends excluded, at least CORNER_MARGIN from the edges. */
typedef struct corner_cell {
    int16_t left, top, right, bottom;
    stereo_shift shift;
    int16_t reach; /* the largest disparity that is searched; 0 for as far as for any stereo match */
    /* Unless the first is 0, this cell and the next make a group of so many, at most CORNER_GROUP. The caller
     * takes only its strongest `wanted` corners that have a match, the earlier of equals first, so a device
     * may leave the rest without one. A group's later cells have -1. */
    int8_t group, wanted;
} corner_cell;

MATHS_FUNCTION int corner_reach(corner_cell cell, int max_disparity) {
    return cell.reach ? int_min(cell.reach, max_disparity) : max_disparity;
}

MATHS_FUNCTION stereo_images corner_search(stereo_images search, corner_cell cell) {
    search.max_disparity = corner_reach(cell, search.max_disparity);
    return search;
}

enum { CORNER_MARGIN = 4, CORNER_GROUP = 16 };

typedef struct __attribute__((aligned(16))) track_result {
    point2 at;
    float xx, xy, yy; /* its covariance */
    float disparity;
    float row;                /* in the right image, less that in the left */
    float disparity_variance; /* 0 where the right image has no match */
    float quality;            /* the correlation, or a new corner's strength; 0 if nothing was found */
    float padding[3];         /* zeros, since the self-test compares bytes */
} track_result;

MATHS_FUNCTION track_result track_nothing(void) {
    track_result nothing = {{0.0F, 0.0F}, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F, {0.0F, 0.0F, 0.0F}};
    return nothing;
}

/* Whether a whole patch there is inside the image and unmasked. */
MATHS_FUNCTION bool track_fits(const integral_image *mask, point2 at) {
    if (!(at.x >= TRACK_BORDER && at.x <= (float)(mask->width - 1 - TRACK_BORDER) && at.y >= TRACK_BORDER &&
          at.y <= (float)(mask->height - 1 - TRACK_BORDER)))
        return false;
    int corner = (round_to_int(at.y) - 4) * mask->stride + round_to_int(at.x) - 4;
    return !mask->sums || integral_box(mask->sums + corner, mask->stride, 9) == 81;
}

MATHS_FUNCTION bool track_is_alike(const alignment *found) {
    return found->correlation > 0.8F && found->gain > 0.25F && found->gain < 4.0F;
}

/* Adds to a result what was found from `guess` in the right image, if it is a match. */
MATHS_FUNCTION void track_take_right(const track_images *images, const alignment *found, point2 guess,
                                     int level, track_result *result) {
    float reach = (float)(1 << level);
    if (track_is_alike(found) && fabsf(found->at.y - guess.y) < 1.5F * reach &&
        fabsf(found->at.x - guess.x) < 4.0F * reach && track_fits(&images->masks[1], found->at)) {
        result->disparity = result->at.x - found->at.x;
        result->row = found->at.y - result->at.y;
        result->disparity_variance = found->xx > 1e-6F ? found->xx : 1e-6F;
    }
}

MATHS_FUNCTION void track_into_right(const track_images *images, float disparity, float row, int level,
                                     SHARED int16_t *grid, track_result *result) {
    warp2 same = {1.0F, 0.0F, 0.0F, 1.0F};
    point2 guess = {result->at.x - disparity, result->at.y + row};
    if (!track_fits(&images->masks[1], guess))
        return;
    alignment found = align(images->left, images->right, result->at, same, guess, level, level, grid);
    track_take_right(images, &found, guess, level, result);
}

MATHS_FUNCTION warp2 warp2_inverse(warp2 warp) {
    float inverse = float_divide(1.0F, warp.xx * warp.yy - warp.xy * warp.yx);
    warp2 unwarp = {warp.yy * inverse, -warp.xy * inverse, -warp.yx * inverse, warp.xx * inverse};
    return unwarp;
}

/* Whether the search back from `found` ended, at `back`, where the point started. If so, it corrects `found`.
 */
MATHS_FUNCTION bool track_take_back(point2 from, point2 back, warp2 unwarp, int level, alignment *found) {
    float x = back.x - from.x, y = back.y - from.y;
    if (!(x * x + y * y < 0.4F * 0.4F * (float)(1 << 2 * level)))
        return false;
    /* Each direction has measured the match; their mean is free of the bias that they do not share. */
    found->at.x -= 0.5F * (unwarp.xx * x + unwarp.xy * y);
    found->at.y -= 0.5F * (unwarp.yx * x + unwarp.yy * y);
    return true;
}

MATHS_FUNCTION void track_take(const alignment *found, track_result *result) {
    result->at = found->at;
    result->xx = found->xx;
    result->xy = found->xy;
    result->yy = found->yy;
    result->quality = found->correlation;
}

MATHS_FUNCTION track_result track_follow(const track_images *images, const track_request *request,
                                         SHARED int16_t *grid) {
    track_result result = track_nothing();
    warp2 warp = request->warp;
    int level = request->bottom_level;
    const plane *searched = request->is_in_right ? images->right : images->left;
    const integral_image *mask = request->is_in_right ? &images->masks[1] : &images->masks[0];
    alignment found = align(images->reference, searched, request->from, warp, request->guess,
                            request->top_level, level, grid);
    if (!track_is_alike(&found) || !track_fits(mask, found.at))
        return result;
    if (!request->is_rough) {
        warp2 unwarp = warp2_inverse(warp);
        alignment back =
            align(searched, images->reference, found.at, unwarp, request->from, level, level, grid);
        if (!track_take_back(request->from, back.at, unwarp, level, &found))
            return result;
    }
    track_take(&found, &result);
    if (!request->is_rough && !request->is_in_right)
        track_into_right(images, request->disparity, request->row, level, grid, &result);
    return result;
}

MATHS_FUNCTION float corner_strength_of(float xx, float xy, float yy) {
    return ((xx + yy) - float_root((xx - yy) * (xx - yy) + 4.0F * xy * xy)) * (255.0F * 255.0F / (2 * 4 * 9));
}

/* Shi and Tomasi's measure over 3x3 pixels: the root mean square of the slope in the weakest direction, in
 * greys a pixel, squared. */
MATHS_FUNCTION float corner_strength(GLOBAL const float *centre, int width) {
    float xx = 0.0F, xy = 0.0F, yy = 0.0F;
    for (int row = -1; row <= 1; row++) {
        for (int column = -1; column <= 1; column++) {
            int at = row * width + column;
            float dx = centre[at + 1] - centre[at - 1], dy = centre[at + width] - centre[at - width];
            xx += dx * dx;
            xy += dx * dy;
            yy += dy * dy;
        }
    }
    return corner_strength_of(xx, xy, yy);
}

/* Sensor noise of a few greys stays under this. */
#define CORNER_LEAST_STRENGTH 1.0F

typedef struct corner {
    float strength;
    int x, y; /* on level 0 */
} corner;

MATHS_FUNCTION corner corner_none(void) {
    corner none = {CORNER_LEAST_STRENGTH, -1, -1};
    return none;
}

/* The stronger; of equals, the one that comes first in the image. */
MATHS_FUNCTION corner corner_better(corner a, corner b) {
    bool a_is_first = a.y < b.y || (a.y == b.y && a.x < b.x);
    return a.strength > b.strength || (a.strength == b.strength && a_is_first) ? a : b;
}

/* `best`, or pixel (x, y) of level 1 if that is better and allowed. */
MATHS_FUNCTION corner corner_consider(const track_images *images, corner best, float strength, int x, int y) {
    corner here = {strength, 2 * x, 2 * y};
    point2 at = {(float)here.x, (float)here.y};
    return strength >= best.strength && track_fits(&images->masks[0], at) ? corner_better(best, here) : best;
}

MATHS_FUNCTION bool corner_can_search(const track_images *images, corner found, corner_cell cell) {
    int width = images->masks[0].width, reach = corner_reach(cell, stereo_max_disparity(width));
    return found.x >= 0 &&
           stereo_can_search(found.x, found.y, cell.shift, reach, width, images->masks[0].height);
}

/* For a corner that the search along a row found at `column` of the right image, or -1. */
MATHS_FUNCTION track_result track_start(const track_images *images, corner found, int column,
                                        stereo_shift shift, SHARED int16_t *grid) {
    track_result result = track_nothing();
    if (found.x < 0)
        return result;
    result.at.x = (float)found.x;
    result.at.y = (float)found.y;
    result.quality = found.strength;
    if (column >= 0)
        track_into_right(images, (float)(found.x - column), (float)shift.row, 0, grid, &result);
    return result;
}

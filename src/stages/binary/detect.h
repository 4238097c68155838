/* The detector of binary features: maxima of the scale-normalised determinant of the Hessian (Lindeberg), in
 * the two middle layers of each octave. */
#pragma once

#include "device/exact.h"
#include "stages/binary/scale_space.h"
#include "stages/integral.h"
#include "stages/keypoints/keypoint.h"

/* The response of a Gaussian blob that stands out by three or four greys. Sensor noise stays under it. */
#define LEAST_RESPONSE 0.5F

/* Samples at each edge of an octave that cannot be maxima. A keypoint lies within one sample of its maximum.
 */
enum { PEAK_MARGIN = KEYPOINT_MARGIN_PX / 2 + 1 };

/* A keypoint's `size` counts these steps from half a layer under layer 1. */
enum { STEPS_A_LAYER = 256 };

/* Twice the second derivatives. Every layer is smooth enough for them to fit. */
typedef struct blob_hessian {
    int16_t xx, yy, xy;
} blob_hessian;

/* Second differences, smoothed across by 1 6 1, which makes them nearly the same in every direction. */
MATHS_FUNCTION blob_hessian hessian_at(GLOBAL const uint16_t *at, int pitch) {
    int falling = at[-pitch - 1] + at[pitch + 1], rising = at[pitch - 1] + at[1 - pitch];
    int across = 2 * (at[-1] + at[1] - 2 * at[0]), down = 2 * (at[-pitch] + at[pitch] - 2 * at[0]);
    int smoothing = (int16_t)(falling + rising - 4 * at[0] - across - down) >> 2;
    blob_hessian hessian = {(int16_t)(across + smoothing), (int16_t)(down + smoothing),
                            (int16_t)((int16_t)(falling - rising) >> 1)};
    return hessian;
}

/* In greys squared, times the square of the layer's variance. */
MATHS_FUNCTION float blob_response(GLOBAL const uint16_t *at, int pitch, int layer) {
    blob_hessian hessian = hessian_at(at, pitch);
    float weight = ((float)(1 << layer) + 0.125F) * (1.0F / (2 << GREY_BITS));
    return (float)(hessian.xx * hessian.yy - hessian.xy * hessian.xy) * (weight * weight);
}

MATHS_FUNCTION float float_larger(float a, float b) {
    return a > b ? a : b;
}

MATHS_FUNCTION float largest_of_three(SHARED const float *middle) {
    return float_larger(float_larger(middle[-1], middle[1]), middle[0]);
}

/* Of equal neighbours the first wins, so that a blob which lies exactly between samples is found once. */
MATHS_FUNCTION bool beats_own_layer(SHARED const float *at, int pitch, float bar) {
    return (*at > float_larger(float_larger(bar, at[-1]), largest_of_three(at - pitch))) &
           (*at >= float_larger(at[1], largest_of_three(at + pitch)));
}

/* `other` is the same place in the other middle layer. */
MATHS_FUNCTION bool beats_other_layer(float response, int layer, SHARED const float *other, int pitch) {
    float largest =
        float_larger(float_larger(largest_of_three(other - pitch), largest_of_three(other + pitch)),
                     largest_of_three(other));
    return layer == 1 ? response >= largest : response > largest;
}

/* In samples of its octave. The quadratic is within 0.3% of 2 to the power of `along`. */
MATHS_FUNCTION float keypoint_sigma(const keypoint *point) {
    float along = ((float)point->size + 0.5F) * (0.5F / STEPS_A_LAYER);
    return 1.26F * (1.0F + along * (0.6565F + 0.3435F * along));
}

MATHS_FUNCTION int keypoint_layer(const keypoint *point) {
    return 1 + point->size / STEPS_A_LAYER;
}

MATHS_FUNCTION float keypoint_diameter_px(const keypoint *point) {
    return keypoint_sigma(point) * (float)(6 * octave_step(point->octave));
}

/* Its own pixel, and at least half of the square around it that lies in the image. */
MATHS_FUNCTION bool mask_allows_keypoint(const integral_image *mask, const keypoint *point) {
    if (!mask->sums)
        return true;
    int x = round_to_int(point->x), y = round_to_int(point->y);
    int radius = round_to_int(0.5F * keypoint_diameter_px(point));
    int left = int_max(x - radius, 0), right = int_min(x + radius + 1, mask->width);
    int top = int_max(y - radius, 0), bottom = int_min(y + radius + 1, mask->height);
    int upper = top * mask->stride, lower = bottom * mask->stride;
    uint32_t allowed = mask->sums[upper + left] - mask->sums[upper + right] - mask->sums[lower + left] +
                       mask->sums[lower + right];
    return 2 * allowed >= (uint32_t)((right - left) * (bottom - top)) && mask_allows_pixel(mask, x, y);
}

/* A sample that beats its neighbours in both middle layers. */
typedef struct blob_peak {
    int octave, layer, x, y;
    SHARED const float *own; /* its response, among its neighbours' */
    int own_pitch;
    float other; /* the response at its place in the other middle layer */
} blob_peak;

/* One Newton step. False if that leads past the next sample. */
MATHS_FUNCTION bool peak_locate(const blob_peak *peak, keypoint *point) {
    SHARED const float *at = peak->own;
    int pitch = peak->own_pitch;
    float x = at[1] - at[-1], y = at[pitch] - at[-pitch];
    float xx = at[1] + at[-1] - 2.0F * at[0], yy = at[pitch] + at[-pitch] - 2.0F * at[0];
    float xy = 0.25F * ((at[pitch + 1] + at[-pitch - 1]) - (at[pitch - 1] + at[1 - pitch]));
    float divisor = 2.0F * (xx * yy - xy * xy), across = xy * y - yy * x, down = xy * x - xx * y;
    if (divisor <= 0.0F || fabsf(across) > divisor || fabsf(down) > divisor)
        return false;
    point->x = ((float)peak->x + float_divide(across, divisor)) * (float)octave_step(peak->octave);
    point->y = ((float)peak->y + float_divide(down, divisor)) * (float)octave_step(peak->octave);
    return true;
}

/* The top of the parabola through three layers' responses, within half a layer of the middle one. */
MATHS_FUNCTION uint16_t peak_size(int layer, float finer, float own, float coarser) {
    float bend = float_larger(2.0F * own - finer - coarser, 0x1p-20F * own);
    float offset = float_clamp(float_divide(coarser - finer, bend), -1.0F, 1.0F);
    int steps = int_min((int)((offset + 1.0F) * (0.5F * STEPS_A_LAYER)), STEPS_A_LAYER - 1);
    return (uint16_t)((layer - 1) * STEPS_A_LAYER + steps);
}

/* Compares the peak with the outer layer beside it, and makes a keypoint of it if it wins. The finest layer
 * of all need not, so it also takes the blobs that are smaller than it. */
MATHS_FUNCTION bool peak_to_keypoint(const scale_space *space, GLOBAL const uint16_t *planes,
                                     const integral_image *mask, const blob_peak *peak, keypoint *point) {
    int outer_layer = peak->layer == 1 ? 0 : 3, place = peak->y * space->pitch + peak->x;
    GLOBAL const uint16_t *outer = planes + layer_origin(space, peak->octave, outer_layer) + place;
    float response = *peak->own, beside = blob_response(outer, space->pitch, outer_layer);
    if (peak->octave > 0 || peak->layer > 1) {
        if (beside >= response)
            return false;
        bool is_beaten = false;
        UNROLL
        for (int i = 0; i < 9; i++) {
            int offset = (i / 3 - 1) * space->pitch + i % 3 - 1;
            is_beaten |= blob_response(outer + offset, space->pitch, outer_layer) >= response;
        }
        if (is_beaten)
            return false;
    }
    blob_hessian hessian =
        hessian_at(planes + layer_origin(space, peak->octave, peak->layer) + place, space->pitch);
    point->response = response;
    point->size = peak->layer == 1 ? peak_size(1, beside, response, peak->other)
                                   : peak_size(2, peak->other, response, beside);
    point->octave = (uint8_t)peak->octave;
    point->laplacian = hessian.xx > 0 ? 1 : -1;
    return peak_locate(peak, point) && mask_allows_keypoint(mask, point);
}

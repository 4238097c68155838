/* The search along a row, by one warp. The patches are in shared memory. */
#pragma once

#include "warp.cuh"

/* stereo_patch_make, with two taps a lane. */
__device__ inline void warp_patch_make(const uint8_t *centre, int width, stereo_patch &patch) {
    int taps[2] = {lane_index(), lane_index() + WARP}, values[2], weights[2];
    for (int k = 0; k < 2; k++)
        values[k] = taps[k] < STEREO_TAPS ? centre[stereo_tap_offset(taps[k], width)] : 0;
    float tolerance = stereo_tolerance(warp_sum(values[0] + values[1]),
                                       warp_sum(values[0] * values[0] + values[1] * values[1]));
    for (int k = 0; k < 2; k++)
        weights[k] = taps[k] < STEREO_TAPS ? stereo_weight(taps[k], values[k] - *centre, tolerance) : 0;
    int total = warp_sum(weights[0] + weights[1]),
        sum = warp_sum(weights[0] * values[0] + weights[1] * values[1]);
    int mean = (sum + total / 2) / total, squares = 0;
    for (int k = 0; k < 2; k++) {
        int weighted = weights[k] * (values[k] - mean);
        squares += weighted * (values[k] - mean);
        if (taps[k] < STEREO_TAPS) {
            patch.weight[taps[k]] = weights[k];
            patch.weighted[taps[k]] = weighted;
        }
    }
    squares = warp_sum(squares);
    if (lane_index() == 0)
        stereo_patch_finish(&patch, total, sum - mean * total, squares);
    __syncwarp();
}

/* A lane a column; the first and the last lane only serve as neighbours. */
__device__ inline stereo_peaks warp_search(const stereo_patch &patch, const uint8_t *row, int width,
                                           stereo_range range) {
    stereo_peaks peaks = stereo_peak(STEREO_NO_SCORE, 0);
    for (int start = range.first; start <= range.last; start += WARP - 2) {
        int x = start - 1 + lane_index();
        bool inside = x >= range.first && x <= range.last;
        float score = inside ? stereo_score(&patch, row + x, width) : STEREO_NO_SCORE;
        float beside = fmaxf(__shfl_up_sync(ALL_LANES, score, 1), __shfl_down_sync(ALL_LANES, score, 1));
        if (inside && lane_index() > 0 && lane_index() < WARP - 1 && score >= beside)
            peaks = stereo_peaks_merge(peaks, stereo_peak(score, x));
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        peaks = stereo_peaks_merge(peaks, warp_swap(peaks, distance));
    return peaks;
}

/* The search along a row, by one block. */
#pragma once

#include "warp.cuh"

constexpr int STEREO_WARPS = 4;

struct stereo_memory {
    stereo_patch patches[SIDES][STEREO_PATCHES];
    stereo_peaks peaks[SIDES][STEREO_WARPS];
};

/* stereo_patch_make, with two taps a lane. */
__device__ inline void warp_patch_make(const uint8_t *centre, int width, int spacing, stereo_patch &patch) {
    int taps[2] = {lane_index(), lane_index() + WARP}, values[2], weights[2];
    for (int k = 0; k < 2; k++)
        values[k] = taps[k] < STEREO_TAPS ? centre[stereo_tap_offset(taps[k], width, spacing)] : 0;
    float tolerance = stereo_tolerance(team_sum(values[0] + values[1]),
                                       team_sum(values[0] * values[0] + values[1] * values[1]));
    for (int k = 0; k < 2; k++)
        weights[k] = taps[k] < STEREO_TAPS ? stereo_weight(taps[k], values[k] - *centre, tolerance) : 0;
    int total = team_sum(weights[0] + weights[1]),
        sum = team_sum(weights[0] * values[0] + weights[1] * values[1]);
    int mean = (sum + total / 2) / total, squares = 0;
    for (int k = 0; k < 2; k++) {
        int weighted = weights[k] * (values[k] - mean);
        squares += weighted * (values[k] - mean);
        if (taps[k] < STEREO_TAPS) {
            patch.weight[taps[k]] = weights[k];
            patch.weighted[taps[k]] = weighted;
        }
    }
    squares = team_sum(squares);
    if (lane_index() == 0)
        stereo_patch_finish(&patch, total, sum - mean * total, squares);
}

/* Looks for the pixel at `source` in `row`. A thread a column; a warp's first and last only serve as
 * neighbours. */
__device__ inline stereo_peaks block_search(const uint8_t *source, const uint8_t *row, int width,
                                            stereo_range range, stereo_patch *patches,
                                            stereo_peaks *warp_peaks) {
    for (int i = warp_index(); i < STEREO_PATCHES; i += warp_count())
        warp_patch_make(source, width, i + 1, patches[i]);
    __syncthreads();
    stereo_peaks peaks = stereo_peak(STEREO_NO_SCORE, 0);
    for (int start = range.first + warp_index() * (WARP - 2); start <= range.last;
         start += warp_count() * (WARP - 2)) {
        int x = start - 1 + lane_index();
        bool inside = x >= range.first && x <= range.last;
        float score = inside ? stereo_score(patches, row + x, width) : STEREO_NO_SCORE;
        float beside = fmaxf(__shfl_up_sync(ALL_LANES, score, 1), __shfl_down_sync(ALL_LANES, score, 1));
        if (inside && lane_index() > 0 && lane_index() < WARP - 1 && score >= beside)
            peaks = stereo_peaks_merge(peaks, stereo_peak(score, x));
    }
    return block_merge(peaks, warp_peaks,
                       [](stereo_peaks a, stereo_peaks b) { return stereo_peaks_merge(a, b); });
}

/* The column of the right image that matches pixel (x, y) of the left, or -1. The left patches stay in
 * `memory`. */
__device__ inline int block_stereo_column(const stereo_images &images, int x, int y, stereo_memory &memory) {
    int width = images.mask.width, reach = images.max_disparity;
    const uint8_t *left = images.pixels[LEFT] + y * width, *right = images.pixels[RIGHT] + y * width;
    stereo_range range = stereo_range_make(x, reach, STEREO_BEYOND, width);
    stereo_peaks peaks =
        block_search(left + x, right, width, range, memory.patches[LEFT], memory.peaks[LEFT]);
    if (!stereo_is_distinct(peaks, range) || !mask_allows_pixel(&images.mask, peaks.column, y))
        return -1;
    range = stereo_range_make(peaks.column, STEREO_BEYOND, reach, width);
    stereo_peaks back =
        block_search(right + peaks.column, left, width, range, memory.patches[RIGHT], memory.peaks[RIGHT]);
    return stereo_leads_back(back, x) ? peaks.column : -1;
}

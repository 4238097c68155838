/* The reference kernels that relate two images: rectification, the search along a row, nearest descriptors
 * and tracking. */
#include "compute/cpu/track_kernels.h"

static void plain_rectify(const uint8_t *raw, int width, const rectify_entry *map, uint8_t *rectified,
                          int count) {
    for (int i = 0; i < count; i++)
        rectified[i] = rectify_pixel(raw, width, map[i]);
}

static stereo_peaks plain_search(const stereo_patch *patches, const uint8_t *row, int width,
                                 stereo_range range, float *scratch) {
    float *scores = scratch + 1;
    scores[range.first - 1] = scores[range.last + 1] = STEREO_NO_SCORE;
    for (int x = range.first; x <= range.last; x++)
        scores[x] = stereo_score(patches, row + x, width);
    stereo_peaks peaks = stereo_peak(STEREO_NO_SCORE, 0);
    for (int x = range.first; x <= range.last; x++) {
        if (scores[x] >= scores[x - 1] && scores[x] >= scores[x + 1])
            peaks = stereo_peaks_merge(peaks, stereo_peak(scores[x], x));
    }
    return peaks;
}

static nearest plain_nearest(const int16_t *query, const int16_t *targets, int count, int length) {
    return nearest_search(query, targets, count, length, 0, 1);
}

void cpu_kernels_use_plain_pairs(cpu_kernels *kernels) {
    cpu_kernels_use_tracking(kernels);
    kernels->rectify = plain_rectify;
    kernels->patches = stereo_patches_make;
    kernels->search = plain_search;
    kernels->nearest = plain_nearest;
}

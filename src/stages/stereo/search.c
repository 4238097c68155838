#include "stages/stereo/search.h"

#include "stages/rectify/stage.h"

stereo_images stereo_images_of(const placement *placement) {
    const image *images = placement->results.images;
    return (stereo_images){{images[LEFT].pixels, images[RIGHT].pixels},
                           rectify_mask(placement, RIGHT),
                           stereo_max_disparity(placement->plan->width)};
}

static stereo_peaks plain_search(const stereo_patch *patches, const uint8_t *row, int width,
                                 stereo_range range, bool needs_second, float *scratch) {
    (void)needs_second;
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

const stereo_loops stereo_loops_scalar = {stereo_patches_make, plain_search};

/* The rows that the patches read. It must be inlined, since GCC drops a call that does nothing else. */
MATHS_FUNCTION void rows_prefetch(const uint8_t *row, int width, stereo_range range) {
    enum { LINE_BYTES = 64 };
    int first = range.first - STEREO_REACH, last = range.last + STEREO_REACH;
    for (int y = -STEREO_REACH; y <= STEREO_REACH; y++) {
        for (int x = first; int_abs(y) != STEREO_REACH - 1 && x < last + LINE_BYTES; x += LINE_BYTES)
            __builtin_prefetch(row + (ptrdiff_t)y * width + int_min(x, last));
    }
}

int stereo_column(const stereo_loops *loops, const stereo_images *images, int x, int y, stereo_shift shift,
                  stereo_patch *patches, float *scratch) {
    int width = images->mask.width, reach = images->max_disparity;
    const uint8_t *left = images->pixels[LEFT] + (ptrdiff_t)y * width,
                  *right = images->pixels[RIGHT] + (ptrdiff_t)(y + shift.row) * width;
    stereo_range range = stereo_range_make(x + shift.column, reach, STEREO_BEYOND, width);
    rows_prefetch(right, width, range);
    loops->patches(left + x, width, patches);
    stereo_peaks peaks = loops->search(patches, right, width, range, true, scratch);
    if (!stereo_is_distinct(peaks, range) || !mask_allows_pixel(&images->mask, peaks.column, y + shift.row))
        return -1;
    stereo_patch matched[STEREO_PATCHES];
    range = stereo_range_make(peaks.column - shift.column, STEREO_BEYOND, reach, width);
    rows_prefetch(left, width, range);
    loops->patches(right + peaks.column, width, matched);
    return stereo_leads_back(loops->search(matched, left, width, range, false, scratch), x) ? peaks.column
                                                                                            : -1;
}

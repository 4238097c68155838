/* How a GPU chooses the strongest candidates without sorting them all. The detector counts them in bins by
 * response. The finalists, whose bins reach into the strongest `capacity`, are laid out bin by bin, and each
 * is ranked among the few that share its bin. Those can be millions in a repeating pattern, so ranking stays
 * within runs of finalists, which are then merged two by two. */
#pragma once

#include "device/exact.h"
#include "stages/keypoints/keypoint.h"

/* Strongest first, 64 to a power of two. */
enum { RESPONSE_BINS = 2048 };

/* One image's counters, which are zero before the detector runs. */
typedef struct keypoint_counts {
    uint32_t bins[RESPONSE_BINS];
    uint32_t candidates, finalists, kept;
} keypoint_counts;

/* The finalists that share a bin. */
typedef struct bin_range {
    uint32_t first, end;
} bin_range;

/* One image's keypoints, on their way from the detector to the published order. */
typedef struct keypoint_lists {
    ADDRESS(keypoint_counts) counts;
    /* Room for as many maxima as the image can have, so none is ever dropped. */
    ADDRESS(keypoint) candidates;
    ADDRESS(uint32_t) place_in_bin; /* for each candidate */
    ADDRESS(keypoint) finalists;
    ADDRESS(bin_range) rivals; /* for each finalist */
    ADDRESS(keypoint) points;  /* those kept, in the published order */
    ADDRESS(uint32_t) published_count;
} keypoint_lists;

typedef struct select_arguments {
    keypoint_lists sides[2];
    int capacity;              /* keypoints an image */
    int run;                   /* the length of the runs that a launch ranks within, or merges */
    ADDRESS(keypoint) from[2]; /* where those lie */
    ADDRESS(keypoint) to[2];   /* and where it puts them */
} select_arguments;

/* Positive floats order as their bits do. No response reaches 2^18; the last bin takes all under about 2^-14.
 */
MATHS_FUNCTION int response_bin(float response) {
    int top = (EXPONENT_BIAS + 18) << 6;
    return int_clamp(top - (int)(float_to_bits(response) >> (MANTISSA_BITS - 6)), 0, RESPONSE_BINS - 1);
}

/* Those of a bin that lie in the run from `start`. */
MATHS_FUNCTION bin_range bin_within_run(bin_range bin, uint32_t start, uint32_t run) {
    bin_range within = {bin.first > start ? bin.first : start, bin.end < start + run ? bin.end : start + run};
    return within;
}

/* Of two that are the same bytes, the one that lies first. */
MATHS_FUNCTION bool finalist_precedes(keypoint a, keypoint b, bool a_lies_first) {
    return a_lies_first ? !keypoint_precedes(&b, &a) : keypoint_precedes(&a, &b);
}

/* Moves one of `count` finalists from its sorted run to its place in a run of twice the length. Only the
 * first `capacity` of a run are kept. */
MATHS_FUNCTION void finalist_merge(GLOBAL const keypoint *from, GLOBAL keypoint *to, int count, int run,
                                   int capacity, int index) {
    int own = index / run, place = index - own * run, other = (own ^ 1) * run;
    if (place >= capacity)
        return;
    keypoint point = from[index];
    int low = 0, high = int_clamp(count - other, 0, int_min(run, capacity));
    while (low < high) {
        int middle = (low + high) / 2;
        if (finalist_precedes(from[other + middle], point, other < index))
            low = middle + 1;
        else
            high = middle;
    }
    if (place + low < capacity)
        to[(own & ~1) * run + place + low] = point;
}

/* The installed slamd_pairer_ functions: the synchroniser, on times alone. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "library/synchroniser.h"
#include "source/times.h"

#define SURELY_NEAREST_NS (5 * NS_PER_MS) /* up to 100 Hz */

_Static_assert(SLAMD_MAX_WAITING == SYNCHRONISER_DEPTH, "a pairer's caller keeps as many images as it");

struct slamd_pairer {
    synchroniser synchroniser;
};

slamd_pairer *slamd_pairer_open(double tolerance_ms, bool is_depth) {
    slamd_pairer *pairer = calloc(1, sizeof *pairer);
    if (pairer)
        pairer->synchroniser =
            (synchroniser){.tolerance_ms = tolerance_ms >= 0 ? tolerance_ms : NAN, .has_depth = is_depth};
    return pairer;
}

/* The position of a left image's depth by the rule for files, or -1 while a nearer one may still come. */
static int find_depth(const synchroniser *synchroniser, int64_t time_ns) {
    const camera_queue *queue = &synchroniser->queues[RIGHT];
    for (int i = 0; i < queue->count; i++) {
        int64_t after_ns = queue->images[i].time_ns - time_ns, tolerance_ns = synchroniser->tolerance_ns;
        int64_t before_ns = i > 0 ? time_ns - queue->images[i - 1].time_ns : 0;
        if (after_ns < 0 && (i < queue->count - 1 || -after_ns > SURELY_NEAREST_NS))
            continue;
        bool is_between = before_ns > 0 && after_ns >= 0, takes_earlier = is_between && before_ns <= after_ns;
        /* With no depth image missing between the two, it is within half a period however the stamps jitter.
         */
        if ((takes_earlier ? before_ns : llabs(after_ns)) <= tolerance_ns ||
            (is_between && isnan(synchroniser->tolerance_ms) && (before_ns + after_ns) / 3 < tolerance_ns))
            return i - takes_earlier;
    }
    return -1;
}

static bool find_pair(const synchroniser *synchroniser, image_match *match) {
    if (!synchroniser->has_depth)
        return synchroniser_find_waiting(synchroniser, match);
    const camera_queue *left = &synchroniser->queues[LEFT];
    for (int i = 0; i < left->count; i++) {
        *match = (image_match){.unpaired_counts = {i, find_depth(synchroniser, left->images[i].time_ns)}};
        if (match->unpaired_counts[RIGHT] >= 0)
            return true;
    }
    return false;
}

int slamd_pairer_add(slamd_pairer *pairer, uint32_t camera, int64_t time_ns,
                     int64_t pairs_ns[SLAMD_MAX_WAITING][2]) {
    static const slamd_image stand_in = {.data = "", .width = 1, .height = 1};
    if (!pairer || !pairs_ns || camera >= FRAME_SET_MAX_IMAGES || time_ns < -TIME_MAX_NS ||
        time_ns > TIME_MAX_NS)
        return -1;
    synchroniser *synchroniser = &pairer->synchroniser;
    synchroniser_note_time(synchroniser, (int)camera, time_ns);
    if (synchroniser_add(synchroniser, (int)camera, time_ns, &stand_in, &(error){0}) < 0)
        return -1;
    int count = 0;
    for (image_match match; find_pair(synchroniser, &match); count++) {
        for (int side = 0; side < SIDES; side++)
            pairs_ns[count][side] = synchroniser->queues[side].images[match.unpaired_counts[side]].time_ns;
        /* A depth image stays, since it may be the nearest to the next left one too. */
        synchroniser_remove(synchroniser, synchroniser->has_depth ? RIGHT : -1, &match);
    }
    return count;
}

void slamd_pairer_close(slamd_pairer *pairer) {
    if (pairer)
        synchroniser_free(&pairer->synchroniser);
    free(pairer);
}

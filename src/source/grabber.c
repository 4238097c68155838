/* Workers claim images in playing order, one at a time, and each pair in hand has a slot in a ring. The
 * thread in grabber_take passes the slots in the same order, so what is delivered, counted and logged does
 * not depend on which worker finished first. One lock guards it all, and is never held while decoding. */
#include "source/grabber.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "source/pace.h"

#define MAX_WORKERS 32
/* A worker's image and its decoder's buffers grow with the pixels, so large images get fewer workers. */
#define POOL_MAX_PIXELS (48 << 20)
#define LEAD_MAX_PIXELS (4 << 20) /* a side, in the pairs that wait decoded */

typedef enum notice { NOTICE_UNPAIRED, NOTICE_UNREADABLE, NOTICE_SIZE, NOTICE_PAUSE, NOTICES } notice;

typedef struct slot {
    stereo_pair *pair;
    int pending; /* sides not decoded yet; until 0, each side's status and error are its worker's */
    decode_status statuses[SIDES];
    error errors[SIDES];
} slot;

struct grabber {
    const config *config;
    const source *source;
    int64_t end_index;
    int worker_count;
    uv_thread_t workers[MAX_WORKERS];

    uv_mutex_t lock;
    uv_cond_t work;  /* an image can be claimed */
    uv_cond_t ready; /* the oldest slot is decoded */

    stereo_pair **spare; /* a stack, so that the buffers still in the cache are used first */
    int spare_count;
    slot *slots;
    int slot_count;
    uint64_t oldest, newest; /* slots in hand are oldest..newest-1, modulo slot_count */
    slot *half_claimed;      /* its right image has no worker yet */
    int64_t claim_index;     /* the next pair with both images, or end_index */
    int64_t take_index;

    pace pace;
    uint64_t skipped;
    int64_t skipped_in_a_row;
    bool noticed[NOTICES];
    bool stopped;
    error failure;
};

static int count_workers(const config *config, const source *source) {
    const rig *rig = &source_describe(source)->rig;
    int most = POOL_MAX_PIXELS / (rig->width * rig->height);
    most = most < SIDES ? SIDES : most > MAX_WORKERS ? MAX_WORKERS : most;
    /* With a worker on every core, the threads that pass pairs on would wait out its time slice. */
    int wanted = config->threads - config->threads / 8;
    return wanted < most ? wanted : most;
}

int grabber_pairs_needed(const config *config, const source *source) {
    /* Half as many again as the workers fill at once, so that one slow file does not idle the others. */
    int in_work = count_workers(config, source) * 3 / 4;
    /* Where pairs are small they also come fast, and as many again ride out a later stage's hiccup. */
    const rig *rig = &source_describe(source)->rig;
    int lead = LEAD_MAX_PIXELS / (rig->width * rig->height);
    return in_work + 1 + (lead < in_work ? lead : in_work);
}

static void find_next_claim(grabber *grabber, int64_t from) {
    grabber->claim_index = from;
    while (grabber->claim_index < grabber->end_index &&
           !source_is_paired(grabber->source, grabber->claim_index, NULL))
        grabber->claim_index++;
}

static bool can_claim(const grabber *grabber) {
    return grabber->half_claimed || (grabber->spare_count && grabber->claim_index < grabber->end_index);
}

static slot *claim(grabber *grabber, int *side) {
    slot *slot = grabber->half_claimed;
    *side = slot ? RIGHT : LEFT;
    grabber->half_claimed = NULL;
    if (slot)
        return slot;
    slot = &grabber->slots[grabber->newest++ % (uint64_t)grabber->slot_count];
    slot->pair = grabber->spare[--grabber->spare_count];
    slot->pair->index = (uint64_t)grabber->claim_index;
    slot->pair->time_ns = source_time_ns(grabber->source, grabber->claim_index);
    slot->pending = SIDES;
    grabber->half_claimed = slot;
    find_next_claim(grabber, grabber->claim_index + 1);
    return slot;
}

/* NULL while the oldest pair is not decoded. */
static slot *oldest_decoded(grabber *grabber) {
    slot *slot = &grabber->slots[grabber->oldest % (uint64_t)grabber->slot_count];
    return grabber->oldest < grabber->newest && slot->pending == 0 ? slot : NULL;
}

static void work(void *argument) {
    grabber *grabber = argument;
    image_decoder *decoder = image_decoder_open(grabber->config->source.bit_depth);
    uv_mutex_lock(&grabber->lock);
    while (!grabber->stopped) {
        if (!can_claim(grabber)) {
            uv_cond_wait(&grabber->work, &grabber->lock);
            continue;
        }
        int side;
        slot *slot = claim(grabber, &side);
        bool more = can_claim(grabber);
        uv_mutex_unlock(&grabber->lock);
        /* Each worker wakes at most one more, so none wakes for nothing. */
        if (more)
            uv_cond_signal(&grabber->work);
        slot->statuses[side] = source_read(grabber->source, decoder, (int64_t)slot->pair->index, side,
                                           &slot->pair->images[side], &slot->errors[side]);
        uv_mutex_lock(&grabber->lock);
        slot->pending--;
        if (slot == oldest_decoded(grabber))
            uv_cond_broadcast(&grabber->ready);
    }
    uv_mutex_unlock(&grabber->lock);
    image_decoder_close(decoder);
}

static void stop_locked(grabber *grabber) {
    grabber->stopped = true;
    uv_cond_broadcast(&grabber->work);
    uv_cond_broadcast(&grabber->ready);
}

static bool is_first_notice(grabber *grabber, notice kind) {
    bool first = !grabber->noticed[kind];
    grabber->noticed[kind] = true;
    return first;
}

static void skip(grabber *grabber, notice kind, const error *reason) {
    if (is_first_notice(grabber, kind))
        log_warning("skipping frame %" PRId64 ": %s. Any more like it are skipped and only counted",
                    grabber->take_index, reason->message);
    grabber->take_index++;
    grabber->skipped++;
    /* The source had a readable pair when it was opened, so its files have changed since. */
    const source_info *info = source_describe(grabber->source);
    int64_t in_a_row = ++grabber->skipped_in_a_row;
    if (in_a_row == info->pair_count || in_a_row == grabber->end_index - grabber->config->source.first) {
        error_format(&grabber->failure, ERROR_INPUT,
                     "no readable pair is left in %s; check that its disk is still there. The last: %s",
                     info->path, reason->message);
        stop_locked(grabber);
    }
}

/* Passes over the slot if one of its images failed. */
static bool skip_if_failed(grabber *grabber, const slot *slot) {
    int side = slot->statuses[LEFT] != DECODE_OK ? LEFT : RIGHT;
    if (slot->statuses[side] == DECODE_OK)
        return false;
    skip(grabber, slot->statuses[side] == DECODE_UNREADABLE ? NOTICE_UNREADABLE : NOTICE_SIZE,
         &slot->errors[side]);
    grabber->oldest++;
    grabber->spare[grabber->spare_count++] = slot->pair;
    uv_cond_signal(&grabber->work);
    return true;
}

/* NULL, after waiting, if the slot's pair was not due yet. */
static stereo_pair *deliver_if_due(grabber *grabber, const slot *slot) {
    int64_t now_ns = clock_now_ns(), time_ns = slot->pair->time_ns;
    int64_t wait_ns = pace_wait_ns(&grabber->pace, time_ns, now_ns);
    if (wait_ns > 0) {
        uv_cond_timedwait(&grabber->ready, &grabber->lock, (uint64_t)wait_ns);
        return NULL;
    }
    if (pace_skips_pause(&grabber->pace, time_ns) && is_first_notice(grabber, NOTICE_PAUSE))
        log_info("the recording has a long pause before frame %" PRId64 "; such pauses are not waited out",
                 grabber->take_index);
    pace_advance(&grabber->pace, time_ns, now_ns);
    grabber->oldest++;
    grabber->take_index++;
    grabber->skipped_in_a_row = 0;
    return slot->pair;
}

stereo_pair *grabber_take(grabber *grabber) {
    stereo_pair *pair = NULL;
    uv_mutex_lock(&grabber->lock);
    while (!pair && !grabber->stopped && grabber->take_index < grabber->end_index) {
        error reason;
        const slot *slot = oldest_decoded(grabber);
        if (!source_is_paired(grabber->source, grabber->take_index, &reason))
            skip(grabber, NOTICE_UNPAIRED, &reason);
        else if (!slot)
            uv_cond_wait(&grabber->ready, &grabber->lock);
        else if (!skip_if_failed(grabber, slot))
            pair = deliver_if_due(grabber, slot);
    }
    uv_mutex_unlock(&grabber->lock);
    return pair;
}

void grabber_return(grabber *grabber, stereo_pair *pair) {
    uv_mutex_lock(&grabber->lock);
    grabber->spare[grabber->spare_count++] = pair;
    uv_mutex_unlock(&grabber->lock);
    uv_cond_signal(&grabber->work);
}

void grabber_stop(grabber *grabber) {
    uv_mutex_lock(&grabber->lock);
    stop_locked(grabber);
    uv_mutex_unlock(&grabber->lock);
}

uint64_t grabber_skipped(grabber *grabber) {
    uv_mutex_lock(&grabber->lock);
    uint64_t skipped = grabber->skipped;
    uv_mutex_unlock(&grabber->lock);
    return skipped;
}

bool grabber_failed(grabber *grabber, error *error) {
    uv_mutex_lock(&grabber->lock);
    bool failed = grabber->failure.code != ERROR_NONE;
    if (failed)
        *error = grabber->failure;
    uv_mutex_unlock(&grabber->lock);
    return failed;
}

grabber *grabber_open(const config *config, source *source, stereo_pair *pairs, int pair_count,
                      error *error) {
    grabber *grabber = memory_zeroed(1, sizeof *grabber);
    grabber->config = config;
    grabber->source = source;
    grabber->end_index = source_describe(source)->end_index;
    grabber->pace = pace_make(config->source.speed, source_describe(source)->rate_hz);
    grabber->slots = memory_zeroed((size_t)pair_count, sizeof(slot));
    grabber->slot_count = pair_count;
    grabber->spare = memory_zeroed((size_t)pair_count, sizeof(stereo_pair *));
    for (int i = pair_count - 1; i >= 0; i--)
        grabber->spare[grabber->spare_count++] = &pairs[i];
    grabber->take_index = config->source.first;
    find_next_claim(grabber, config->source.first);
    uv_mutex_init(&grabber->lock);
    uv_cond_init(&grabber->work);
    uv_cond_init(&grabber->ready);

    for (int wanted = count_workers(config, source); grabber->worker_count < wanted;
         grabber->worker_count++) {
        int status = uv_thread_create(&grabber->workers[grabber->worker_count], work, grabber);
        if (status != 0) {
            error_format(error, ERROR_DEVICE, "cannot start a decoding thread: %s; lower `threads`",
                         uv_strerror(status));
            grabber_close(grabber);
            return NULL;
        }
    }
    return grabber;
}

void grabber_close(grabber *grabber) {
    if (!grabber)
        return;
    grabber_stop(grabber);
    for (int i = 0; i < grabber->worker_count; i++)
        uv_thread_join(&grabber->workers[i]);
    uv_cond_destroy(&grabber->ready);
    uv_cond_destroy(&grabber->work);
    uv_mutex_destroy(&grabber->lock);
    free(grabber->spare);
    free(grabber->slots);
    free(grabber);
}

/* The reader of a listed source: threads that decode its pairs ahead, as fast as buffers come back.
 *
 * Workers claim images in playing order, one at a time, and each pair in hand has a slot in a ring. The
 * thread in decode_pool_take passes the slots in the same order, so what is delivered, counted and logged
 * does not depend on which worker finished first. One lock guards it all, and is never held while decoding.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/meter.h"
#include "source/conversion.h"
#include "source/depth_input.h"
#include "source/loss.h"
#include "source/reader_kind.h"

#define MAX_WORKERS 32
/* A worker's image and its decoder's buffers grow with the pixels, so large images get fewer workers. */
#define POOL_MAX_PIXELS (48 << 20)
#define LEAD_MAX_PIXELS (4 << 20) /* a side, in the pairs that wait decoded */

typedef enum notice { NOTICE_UNPAIRED, NOTICE_UNREADABLE, NOTICE_SIZE, NOTICES } notice;

typedef struct slot {
    frame_set *pair;
    int pending; /* sides not decoded yet; until 0, each side's status and error are its worker's */
    decode_status statuses[SIDES];
    error errors[SIDES];
    bool has_vanished[SIDES];
    raw_image raws[SIDES];
} slot;

typedef struct decode_pool {
    const config *config;
    const source *source;
    int64_t end_index;
    loss_counter *loss;
    int worker_count;
    uv_thread_t workers[MAX_WORKERS];

    /* For the thread that takes pairs, outside the lock. */
    pair_converter *converter; /* NULL if the pixels need none */
    depth_scale_check scale_check;
    uint64_t stretch;

    uv_mutex_t lock;
    uv_cond_t work;  /* an image can be claimed */
    uv_cond_t ready; /* the oldest slot is decoded */

    frame_set **spare; /* a stack, so that the buffers still in the cache are used first */
    int spare_count;
    slot *slots;
    int slot_count;
    uint64_t oldest, newest; /* slots in hand are oldest..newest-1, modulo slot_count */
    slot *half_claimed;      /* its right image has no worker yet */
    int64_t claim_index;     /* the next pair with both images, or end_index */
    int64_t take_index;

    uint64_t read;
    uint64_t skipped;
    meter decoding, waiting;
    int64_t skipped_in_a_row;
    bool noticed[NOTICES];
    bool stopped;
    error failure;
} decode_pool;

static int count_workers(const config *config, const source *source) {
    const rig *rig = &source_describe(source)->rig;
    int most = POOL_MAX_PIXELS / (rig->width * rig->height);
    most = most < SIDES ? SIDES : most > MAX_WORKERS ? MAX_WORKERS : most;
    /* With a worker on every core, the threads that pass pairs on would wait out its time slice. */
    int wanted = config->threads - config->threads / 8;
    return wanted < most ? wanted : most;
}

static int decode_pool_pairs_needed(const config *config, const source *source) {
    /* Half as many again as the workers fill at once, so that one slow file does not idle the others. */
    int in_work = count_workers(config, source) * 3 / (source_describe(source)->is_split ? 2 : 4);
    /* Where pairs are small they also come fast, and as many again ride out a later stage's hiccup. */
    const rig *rig = &source_describe(source)->rig;
    int lead = LEAD_MAX_PIXELS / (rig->width * rig->height);
    return in_work + 1 + (lead < in_work ? lead : in_work);
}

static void find_next_claim(decode_pool *pool, int64_t from) {
    pool->claim_index = from;
    while (pool->claim_index < pool->end_index && !source_is_paired(pool->source, pool->claim_index, NULL))
        pool->claim_index++;
}

static bool can_claim(const decode_pool *pool) {
    return pool->half_claimed || (pool->spare_count && pool->claim_index < pool->end_index);
}

static slot *claim(decode_pool *pool, int *side) {
    slot *slot = pool->half_claimed;
    *side = slot ? RIGHT : LEFT;
    pool->half_claimed = NULL;
    if (slot)
        return slot;
    slot = &pool->slots[pool->newest++ % (uint64_t)pool->slot_count];
    slot->pair = pool->spare[--pool->spare_count];
    slot->pair->index = (uint64_t)pool->claim_index;
    slot->pair->time_ns = source_time_ns(pool->source, pool->claim_index);
    bool is_split = source_describe(pool->source)->is_split;
    slot->pending = is_split ? 1 : SIDES;
    pool->half_claimed = is_split ? NULL : slot;
    find_next_claim(pool, pool->claim_index + 1);
    return slot;
}

/* NULL while the oldest pair is not decoded. */
static slot *oldest_decoded(decode_pool *pool) {
    slot *slot = &pool->slots[pool->oldest % (uint64_t)pool->slot_count];
    return pool->oldest < pool->newest && slot->pending == 0 ? slot : NULL;
}

static bool slot_is_whole(const slot *slot) {
    return slot->statuses[LEFT] == DECODE_OK && slot->statuses[RIGHT] == DECODE_OK;
}

/* A split pair counts as its left image, and its right one never fails. */
static decode_status decode(const decode_pool *pool, image_decoder *decoder, splitter *splitter, slot *slot,
                            int side) {
    frame_set *pair = slot->pair;
    if (source_describe(pool->source)->is_split)
        return source_read_split(pool->source, decoder, splitter, (int64_t)pair->index, pair->images,
                                 slot->raws, &slot->errors[side]);
    image_decoder_set_raw(decoder, &slot->raws[side]);
    return source_read(pool->source, decoder, (int64_t)pair->index, side, &pair->images[side],
                       &slot->errors[side]);
}

static void work(void *argument) {
    decode_pool *pool = argument;
    image_decoder *decoder = image_decoder_open(pool->config->source.bit_depth);
    image_decoder_set_depth_units(decoder, source_describe(pool->source)->depth_units);
    splitter splitter = {.split = pool->config->source.split};
    uv_mutex_lock(&pool->lock);
    while (!pool->stopped) {
        if (!can_claim(pool)) {
            uv_cond_wait(&pool->work, &pool->lock);
            continue;
        }
        int side;
        slot *slot = claim(pool, &side);
        bool more = can_claim(pool);
        uv_mutex_unlock(&pool->lock);
        /* Each worker wakes at most one more, so none wakes for nothing. */
        if (more)
            uv_cond_signal(&pool->work);
        int64_t start_ns = clock_now_ns();
        slot->statuses[side] = decode(pool, decoder, &splitter, slot, side);
        slot->has_vanished[side] = slot->statuses[side] == DECODE_UNREADABLE &&
                                   source_has_vanished(pool->source, (int64_t)slot->pair->index, side);
        int64_t took_ns = clock_now_ns() - start_ns;
        uv_mutex_lock(&pool->lock);
        meter_add(&pool->decoding, took_ns);
        slot->pending--;
        pool->read += slot->pending == 0 && slot_is_whole(slot);
        if (slot == oldest_decoded(pool))
            uv_cond_broadcast(&pool->ready);
    }
    uv_mutex_unlock(&pool->lock);
    splitter_free(&splitter);
    image_decoder_close(decoder);
}

static void stop_locked(decode_pool *pool) {
    pool->stopped = true;
    uv_cond_broadcast(&pool->work);
    uv_cond_broadcast(&pool->ready);
}

static bool is_first_notice(decode_pool *pool, notice kind) {
    bool first = !pool->noticed[kind];
    pool->noticed[kind] = true;
    return first;
}

static void skip(decode_pool *pool, pair_outcome outcome, notice kind, const error *reason) {
    loss_counter_add(pool->loss, pool->take_index, outcome, reason);
    if (is_first_notice(pool, kind))
        log_warning("skipping frame %" PRId64 ": %s. Any more like it are skipped and only counted",
                    pool->take_index, reason->message);
    pool->take_index++;
    pool->skipped++;
    /* The source had a readable pair when it was opened, so its files have changed since. */
    const source_info *info = source_describe(pool->source);
    int64_t in_a_row = ++pool->skipped_in_a_row;
    if (in_a_row == info->pair_count || in_a_row == pool->end_index - info->first_index) {
        error_format(&pool->failure, ERROR_INPUT,
                     "no readable pair is left in %s; check that its disk is still there. The last: %s",
                     info->path, reason->message);
        stop_locked(pool);
    }
}

static void discard_oldest(decode_pool *pool, const slot *slot) {
    pool->oldest++;
    pool->spare[pool->spare_count++] = slot->pair;
}

/* NULL, after passing over the slot, if one of its images failed. */
static frame_set *deliver(decode_pool *pool, const slot *slot) {
    if (slot_is_whole(slot)) {
        loss_counter_add(pool->loss, pool->take_index, OUTCOME_READ, NULL);
        pool->oldest++;
        pool->take_index++;
        pool->skipped_in_a_row = 0;
        return slot->pair;
    }
    int side = slot->statuses[LEFT] != DECODE_OK && !slot->has_vanished[RIGHT] ? LEFT : RIGHT;
    skip(pool, slot->has_vanished[side] ? OUTCOME_VANISHED : OUTCOME_UNREADABLE,
         slot->statuses[side] == DECODE_UNREADABLE ? NOTICE_UNREADABLE : NOTICE_SIZE, &slot->errors[side]);
    discard_oldest(pool, slot);
    uv_cond_signal(&pool->work);
    return NULL;
}

static void await_oldest(decode_pool *pool) {
    meter_start(&pool->waiting, clock_now_ns());
    uv_cond_wait(&pool->ready, &pool->lock);
    meter_stop(&pool->waiting, clock_now_ns());
}

/* No worker uses the slot again before its pair is returned, since there are as many slots as pairs. */
static bool convert(decode_pool *pool, const slot *slot) {
    error error;
    if (!depth_scale_check_add(&pool->scale_check, &pool->config->source, &source_describe(pool->source)->rig,
                               &slot->raws[RIGHT].depth, &error)) {
        uv_mutex_lock(&pool->lock);
        pool->failure = error;
        stop_locked(pool);
        uv_mutex_unlock(&pool->lock);
        return false;
    }
    uint64_t stretch = source_stretch(pool->source, (int64_t)slot->pair->index);
    if (stretch != pool->stretch)
        pair_converter_restart(pool->converter);
    pool->stretch = stretch;
    conversion_apply(pool->converter, slot->raws, slot->pair->images);
    return true;
}

/* A file is never late: its reading ends by itself. */
static frame_set *decode_pool_take(void *state, int64_t timeout_ns, bool *is_late) {
    (void)timeout_ns;
    *is_late = false;
    decode_pool *pool = state;
    frame_set *pair = NULL;
    const slot *slot = NULL;
    uv_mutex_lock(&pool->lock);
    while (!pair && !pool->stopped && pool->take_index < pool->end_index) {
        error reason;
        slot = oldest_decoded(pool);
        if (!source_is_paired(pool->source, pool->take_index, &reason))
            skip(pool, OUTCOME_UNPAIRED, NOTICE_UNPAIRED, &reason);
        else if (slot)
            pair = deliver(pool, slot);
        else
            await_oldest(pool);
    }
    uv_mutex_unlock(&pool->lock);
    return pair && pool->converter && !convert(pool, slot) ? NULL : pair;
}

static void decode_pool_seek(void *state, int64_t index) {
    decode_pool *pool = state;
    if (pool->converter)
        pair_converter_restart(pool->converter);
    uv_mutex_lock(&pool->lock);
    pool->claim_index = pool->end_index;
    while (!pool->stopped && pool->oldest < pool->newest) {
        const slot *slot = oldest_decoded(pool);
        if (slot)
            discard_oldest(pool, slot);
        else
            await_oldest(pool);
    }
    pool->take_index = index;
    pool->skipped_in_a_row = 0;
    find_next_claim(pool, index);
    uv_mutex_unlock(&pool->lock);
    uv_cond_signal(&pool->work);
}

static void decode_pool_return(void *state, frame_set *pair) {
    decode_pool *pool = state;
    uv_mutex_lock(&pool->lock);
    pool->spare[pool->spare_count++] = pair;
    uv_mutex_unlock(&pool->lock);
    uv_cond_signal(&pool->work);
}

static void decode_pool_stop(void *state) {
    decode_pool *pool = state;
    uv_mutex_lock(&pool->lock);
    stop_locked(pool);
    uv_mutex_unlock(&pool->lock);
}

static reader_status decode_pool_read_status(void *state) {
    decode_pool *pool = state;
    uv_mutex_lock(&pool->lock);
    reader_status status = {
        .read = pool->read,
        .skipped = pool->skipped,
        .decode_ns = meter_mean_ns(&pool->decoding),
        .busy_ns = meter_busy_ns(&pool->waiting, clock_now_ns()),
    };
    for (uint64_t i = pool->oldest; i < pool->newest; i++)
        status.waiting += pool->slots[i % (uint64_t)pool->slot_count].pending == 0;
    uv_mutex_unlock(&pool->lock);
    return status;
}

static bool decode_pool_failed(void *state, error *error) {
    decode_pool *pool = state;
    uv_mutex_lock(&pool->lock);
    bool failed = pool->failure.code != ERROR_NONE;
    if (failed)
        *error = pool->failure;
    uv_mutex_unlock(&pool->lock);
    return failed;
}

static bool decode_pool_check_loss(void *state, error *error) {
    decode_pool *pool = state;
    return loss_counter_check(pool->loss, error);
}

static void decode_pool_close(void *state) {
    decode_pool *pool = state;
    decode_pool_stop(pool);
    for (int i = 0; i < pool->worker_count; i++)
        uv_thread_join(&pool->workers[i]);
    uv_cond_destroy(&pool->ready);
    uv_cond_destroy(&pool->work);
    uv_mutex_destroy(&pool->lock);
    for (int i = 0; i < pool->slot_count; i++)
        raw_pair_free(pool->slots[i].raws);
    loss_counter_close(pool->loss);
    free(pool->converter);
    free(pool->spare);
    free(pool->slots);
    free(pool);
}

static void *decode_pool_open(const config *config, const source *source, frame_set *pairs, int pair_count,
                              error *error) {
    decode_pool *pool = memory_zeroed(1, sizeof *pool);
    pool->config = config;
    pool->source = source;
    pool->end_index = source_describe(source)->end_index;
    pool->converter = source_describe(source)->has_final_pixels ? NULL : conversion_open(&config->source);
    pool->loss = loss_counter_open(&config->source, source_describe(source), source_inventory(source));
    pool->slots = memory_zeroed((size_t)pair_count, sizeof(slot));
    pool->slot_count = pair_count;
    pool->spare = memory_zeroed((size_t)pair_count, sizeof(frame_set *));
    for (int i = pair_count - 1; i >= 0; i--)
        pool->spare[pool->spare_count++] = &pairs[i];
    pool->take_index = source_describe(source)->first_index;
    find_next_claim(pool, pool->take_index);
    uv_mutex_init(&pool->lock);
    uv_cond_init(&pool->work);
    uv_cond_init(&pool->ready);

    for (int wanted = count_workers(config, source); pool->worker_count < wanted; pool->worker_count++) {
        int status = uv_thread_create(&pool->workers[pool->worker_count], work, pool);
        if (status != 0) {
            error_format(error, ERROR_DEVICE, "cannot start a decoding thread: %s; lower `threads`",
                         uv_strerror(status));
            decode_pool_close(pool);
            return NULL;
        }
    }
    return pool;
}

const reader_kind reader_kind_listed = {
    .frames_needed = decode_pool_pairs_needed,
    .open = decode_pool_open,
    .close = decode_pool_close,
    .next = decode_pool_take,
    .release = decode_pool_return,
    .seek = decode_pool_seek,
    .stop = decode_pool_stop,
    .read_status = decode_pool_read_status,
    .failed = decode_pool_failed,
    .check_loss = decode_pool_check_loss,
};

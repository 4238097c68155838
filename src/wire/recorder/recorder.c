#include "wire/recorder/recorder.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "mcap/writer.h"

/* A chunk is written when it is this large or this old, which bounds what a kill loses. */
#define CHUNK_BYTES ((size_t)1 << 20)
#define CHUNK_AGE_NS (250 * NS_PER_MS)

/* Past these, the run waits. It can always hand over one frame while another is written. */
#define QUEUE_FRAMES 1024
#define QUEUE_BYTES ((size_t)16 << 20)

/* A part ends between two chunks, so it has at least about this many. */
#define CHUNKS_A_PART 8

typedef struct queued_frame {
    stored_frame stored;
    int64_t queued_ns;
} queued_frame;

/* Viewers order messages by log time, which is unsigned. It keeps step with capture time, except that it
 * takes its previous step again where that does not move on. */
typedef struct log_clock {
    bool has_started;
    int64_t capture_ns;
    uint64_t now_ns, step_ns;
} log_clock;

struct recorder {
    record_store *store; /* the writing thread's, until it is joined */
    size_t chunk_bytes;
    log_clock clock;
    int wake_fd;
    uv_thread_t thread;
    bool has_thread, is_kept;

    uv_mutex_t mutex; /* for all below */
    uv_cond_t due;
    queued_frame queue[QUEUE_FRAMES];
    int first, count;
    size_t bytes;
    bool is_awaited, is_ending;
    error failure;
};

static bool topic_refuse(const char *name, error *error) {
    char *known = topics_join((1U << TOPIC_COUNT) - 1);
    error_format(error, ERROR_CONFIG, "record.topics has '%s', which is no topic; choose from %s", name,
                 known);
    free(known);
    return false;
}

bool recorder_choose_topics(const record_settings *settings, topic_set offered, bool has_depth,
                            topic_set *chosen, error *error) {
    *chosen = 1U << TOPIC_SESSION;
    for (int i = 0; i < settings->topics.count; i++) {
        topic_id topic = topic_find(settings->topics.items[i]);
        if (topic == TOPIC_COUNT)
            return topic_refuse(settings->topics.items[i], error);
        *chosen |= offered & 1U << topic;
    }
    if (topic_in(*chosen, TOPIC_IMAGES))
        *chosen |= offered & (1U << TOPIC_IMU | (has_depth ? 1U << TOPIC_DEPTH : 0));
    return true;
}

static uint64_t log_clock_advance(log_clock *clock, int64_t capture_ns) {
    if (!clock->has_started) {
        *clock = (log_clock){true, capture_ns, capture_ns > 0 ? (uint64_t)capture_ns : 0, NS_PER_MS};
        return clock->now_ns;
    }
    uint64_t step_ns = (uint64_t)capture_ns - (uint64_t)clock->capture_ns;
    bool moves_on = capture_ns > clock->capture_ns;
    clock->now_ns += moves_on ? step_ns : clock->step_ns;
    if (moves_on && step_ns <= NS_PER_S) /* a longer one is a gap, not the frame period */
        clock->step_ns = step_ns;
    clock->capture_ns = capture_ns;
    return clock->now_ns;
}

static queued_frame *recorder_queued(recorder *recorder, int place) {
    return &recorder->queue[(recorder->first + place) % QUEUE_FRAMES];
}

static int recorder_write(recorder *recorder, int count, bool hurries, error *error) {
    const stored_frame *frames[QUEUE_FRAMES];
    for (int i = 0; i < count; i++)
        frames[i] = &recorder_queued(recorder, i)->stored;
    return record_store_write(recorder->store, frames, count, hurries, error);
}

/* This and the next two need the mutex. */
static void recorder_dequeue(recorder *recorder, int count) {
    for (int i = 0; i < count; i++) {
        packets_release(recorder_queued(recorder, i)->stored.packets);
        recorder->bytes -= recorder_queued(recorder, i)->stored.bytes;
    }
    recorder->first = (recorder->first + count) % QUEUE_FRAMES;
    recorder->count -= count;
    if (recorder->is_awaited)
        eventfd_write(recorder->wake_fd, 1);
    recorder->is_awaited = false;
}

static bool recorder_has_chunk(const recorder *recorder) {
    return recorder->bytes >= recorder->chunk_bytes || recorder->count >= QUEUE_FRAMES / 2;
}

/* Returns how many frames make the next chunk; 0 at the end. */
static int recorder_await_chunk(recorder *recorder) {
    while (!recorder->is_ending && !recorder_has_chunk(recorder)) {
        int64_t left_ns = recorder_queued(recorder, 0)->queued_ns + CHUNK_AGE_NS - clock_now_ns();
        if (recorder->count == 0)
            uv_cond_wait(&recorder->due, &recorder->mutex);
        else if (left_ns <= 0 || uv_cond_timedwait(&recorder->due, &recorder->mutex, left_ns) != 0)
            break;
    }
    int count = 0;
    for (size_t bytes = 0; count < recorder->count && bytes < recorder->chunk_bytes; count++)
        bytes += recorder_queued(recorder, count)->stored.bytes;
    return count;
}

static void recorder_thread_run(void *argument) {
    recorder *recorder = argument;
    error error;
    uv_mutex_lock(&recorder->mutex);
    for (int count; (count = recorder_await_chunk(recorder)) > 0;) {
        bool is_behind = recorder->bytes > QUEUE_BYTES / 4 && recorder->count > count;
        uv_mutex_unlock(&recorder->mutex);
        count = recorder_write(recorder, count, is_behind, &error);
        uv_mutex_lock(&recorder->mutex);
        if (count == 0) {
            recorder->failure = error;
            recorder->is_awaited = true; /* a paused run adds no frame that would find it out */
        }
        recorder_dequeue(recorder, count > 0 ? count : recorder->count);
    }
    uv_mutex_unlock(&recorder->mutex);
}

static bool recorder_start(recorder *recorder, error *error) {
    int status = thread_start(&recorder->thread, recorder_thread_run, recorder);
    recorder->has_thread = status == 0;
    return recorder->has_thread ||
           error_set(error, ERROR_OUTPUT, "cannot start the recorder: %s; raise `ulimit -u`",
                     uv_strerror(status));
}

recorder *recorder_open(const config *config, const record_topics *topics, int wake_fd, error *error) {
    recorder *recorder = memory_zeroed(1, sizeof *recorder);
    recorder->wake_fd = wake_fd;
    size_t share_bytes = ((size_t)config->record.split_mib << 20) / CHUNKS_A_PART;
    recorder->chunk_bytes = share_bytes > 0 && share_bytes < CHUNK_BYTES ? share_bytes : CHUNK_BYTES;
    uv_mutex_init(&recorder->mutex);
    uv_cond_init(&recorder->due);
    recorder->store = record_store_open(config, topics, error);
    if (recorder->store && recorder_start(recorder, error))
        return recorder;
    recorder_close(recorder);
    return NULL;
}

void recorder_close(recorder *recorder) {
    if (!recorder)
        return;
    recorder_drain(recorder, &(error){0});
    record_store_close(recorder->store, !recorder->is_kept && !recorder->clock.has_started);
    uv_cond_destroy(&recorder->due);
    uv_mutex_destroy(&recorder->mutex);
    free(recorder);
}

const char *recorder_path(const recorder *recorder) {
    return record_store_name(recorder->store);
}

bool recorder_has_room(recorder *recorder) {
    uv_mutex_lock(&recorder->mutex);
    bool has_room = recorder->count < 2 || (recorder->count < QUEUE_FRAMES && recorder->bytes < QUEUE_BYTES);
    recorder->is_awaited = !has_room;
    uv_mutex_unlock(&recorder->mutex);
    return has_room;
}

bool recorder_add(recorder *recorder, packet *const packets[TOPIC_COUNT], frame_stamp stamp,
                  const session_report *session, error *error) {
    stored_frame frame = {.log_time_ns = log_clock_advance(&recorder->clock, stamp.time_ns),
                          .stamp = stamp,
                          .session = *session};
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        packet *packet = frame.packets[topic] = packets[topic];
        frame.bytes += packet ? packet->size : 0;
        frame.crcs[topic] = packet ? mcap_data_crc((byte_view){packet->bytes, packet->size}) : 0;
    }
    uv_mutex_lock(&recorder->mutex);
    bool has_failed = recorder->failure.code != ERROR_NONE;
    if (has_failed) {
        *error = recorder->failure;
        packets_release(packets);
    } else if (frame.bytes > 0) {
        *recorder_queued(recorder, recorder->count++) = (queued_frame){frame, clock_now_ns()};
        recorder->bytes += frame.bytes;
        if (recorder->count == 1 || recorder_has_chunk(recorder))
            uv_cond_signal(&recorder->due);
    }
    uv_mutex_unlock(&recorder->mutex);
    return !has_failed;
}

bool recorder_failed(recorder *recorder, error *error) {
    uv_mutex_lock(&recorder->mutex);
    bool has_failed = recorder->failure.code != ERROR_NONE;
    if (has_failed)
        *error = recorder->failure;
    uv_mutex_unlock(&recorder->mutex);
    return has_failed;
}

bool recorder_drain(recorder *recorder, error *error) {
    if (recorder->has_thread) {
        uv_mutex_lock(&recorder->mutex);
        recorder->is_ending = true;
        uv_cond_signal(&recorder->due);
        uv_mutex_unlock(&recorder->mutex);
        uv_thread_join(&recorder->thread);
        recorder->has_thread = false;
    }
    return !recorder_failed(recorder, error);
}

bool recorder_finish(recorder *recorder, const packet *session, session_state state, error *error) {
    const log_clock *clock = &recorder->clock;
    if (!record_store_has_begun(recorder->store, !clock->has_started))
        return true;
    recorder->is_kept = state != SESSION_FAILED;
    stored_frame last = {.log_time_ns = clock->now_ns, .stamp.time_ns = clock->capture_ns};
    return record_store_finish(recorder->store, session, &last, error);
}

int recorder_queue_depth(recorder *recorder) {
    uv_mutex_lock(&recorder->mutex);
    int count = recorder->count;
    uv_mutex_unlock(&recorder->mutex);
    return count;
}

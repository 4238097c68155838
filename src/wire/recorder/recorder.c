#include "wire/recorder/recorder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/thread.h"
#include "config/outputs.h"
#include "mcap/buffer.h"
#include "mcap/writer.h"
#include "wire/recording.h"

/* A chunk is written when it is this large or this old, which bounds what a kill loses. */
#define CHUNK_BYTES ((size_t)1 << 20)
#define CHUNK_AGE_NS (250 * NS_PER_MS)

/* Past these, the run waits. It can always hand over one frame while another is written. */
#define QUEUE_FRAMES 1024
#define QUEUE_BYTES ((size_t)16 << 20)

static const uint8_t DESCRIPTOR_SET[] = {
#include "slamd.descriptors.inc"
};

typedef struct queued_frame {
    packet *packets[TOPIC_COUNT];
    size_t bytes;
    uint64_t log_time_ns;
    frame_stamp stamp;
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
    output_file file;
    mcap_channel channels[TOPIC_COUNT]; /* those that are recorded, in order */
    int channel_numbers[TOPIC_COUNT];
    topic_order order;
    log_clock clock;
    int wake_fd;
    uv_thread_t thread;
    bool has_thread, is_kept;

    /* The writing thread's, until it is joined. */
    mcap_writer *writer;
    bool has_begun;
    size_t last_session_bytes; /* the most that it can take */
    buffer stamps;             /* of the frames in the file */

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

bool recorder_choose_topics(const record_settings *settings, topic_set offered, topic_set *chosen,
                            error *error) {
    *chosen = 1U << TOPIC_SESSION;
    for (int i = 0; i < settings->topics.count; i++) {
        topic_id topic = topic_find(settings->topics.items[i]);
        if (topic == TOPIC_COUNT)
            return topic_refuse(settings->topics.items[i], error);
        *chosen |= offered & 1U << topic;
    }
    if (topic_in(*chosen, TOPIC_IMAGES))
        *chosen |= offered & 1U << TOPIC_IMU;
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

static bool recorder_begin(recorder *recorder, error *error) {
    recorder->has_begun = recorder->has_begun ||
                          (output_file_begin(&recorder->file, error) &&
                           (mcap_writer_begin(recorder->writer) || output_file_fail(&recorder->file, error)));
    return recorder->has_begun;
}

static bool recorder_check_file(const recorder *recorder, error *error) {
    return output_file_check(&recorder->file, mcap_writer_size(recorder->writer), error);
}

static void recorder_add_message(recorder *recorder, topic_id topic, const packet *packet,
                                 const queued_frame *frame) {
    mcap_writer_add(recorder->writer,
                    &(mcap_message){.channel = &recorder->channels[recorder->channel_numbers[topic]],
                                    .log_time_ns = frame->log_time_ns,
                                    .publish_time_ns = frame->stamp.time_ns > 0 ? frame->stamp.time_ns : 0,
                                    .data = {packet->bytes, packet->size}});
}

static queued_frame *recorder_queued(recorder *recorder, int place) {
    return &recorder->queue[(recorder->first + place) % QUEUE_FRAMES];
}

/* Writes the first `count` frames as a chunk or, as the disk fills, fewer. Returns how many; 0 is a failure.
 */
static int recorder_write(recorder *recorder, int count, bool hurries, error *error) {
    if (!recorder_check_file(recorder, error) || !recorder_begin(recorder, error))
        return 0;
    for (; count > 0; count /= 2) {
        size_t stamp_bytes = recorder->stamps.size;
        for (int i = 0; i < count; i++) {
            const queued_frame *frame = recorder_queued(recorder, i);
            const packet *session = frame->packets[TOPIC_SESSION];
            if (session)
                recorder->last_session_bytes = session->size + sizeof error->message;
            for (int place = 0; place < TOPIC_COUNT; place++) {
                topic_id topic = recorder->order.topics[place];
                if (frame->packets[topic])
                    recorder_add_message(recorder, topic, frame->packets[topic], frame);
            }
            if (frame->bytes > (session ? session->size : 0))
                buffer_add(&recorder->stamps, &frame->stamp, sizeof frame->stamp);
        }
        if (mcap_writer_flush(recorder->writer, recorder->last_session_bytes + recorder->stamps.size,
                              hurries))
            return count;
        recorder->stamps.size = stamp_bytes;
    }
    output_file_fail(&recorder->file, error);
    error_format(error, ERROR_OUTPUT, "%s. It has the first %zu frames", error->message,
                 recorder->stamps.size / sizeof(frame_stamp));
    return 0;
}

/* This and the next two need the mutex. */
static void recorder_dequeue(recorder *recorder, int count) {
    for (int i = 0; i < count; i++) {
        packets_release(recorder_queued(recorder, i)->packets);
        recorder->bytes -= recorder_queued(recorder, i)->bytes;
    }
    recorder->first = (recorder->first + count) % QUEUE_FRAMES;
    recorder->count -= count;
    if (recorder->is_awaited)
        eventfd_write(recorder->wake_fd, 1);
    recorder->is_awaited = false;
}

static bool recorder_has_chunk(const recorder *recorder) {
    return recorder->bytes >= CHUNK_BYTES || recorder->count >= QUEUE_FRAMES / 2;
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
    for (size_t bytes = 0; count < recorder->count && bytes < CHUNK_BYTES; count++)
        bytes += recorder_queued(recorder, count)->bytes;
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

static void recorder_open_writer(recorder *recorder, topic_set topics) {
    int count = 0;
    for (int place = 0; place < TOPIC_COUNT; place++) {
        topic_id topic = recorder->order.topics[place];
        if (!topic_in(topics, topic))
            continue;
        recorder->channels[count] = (mcap_channel){.number = count,
                                                   .topic = TOPICS[topic].name,
                                                   .message_encoding = "protobuf",
                                                   .schema_name = TOPICS[topic].type,
                                                   .schema_encoding = "protobuf",
                                                   .schema = {DESCRIPTOR_SET, sizeof DESCRIPTOR_SET}};
        recorder->channel_numbers[topic] = count++;
    }
    char version[16];
    snprintf(version, sizeof version, "%d", RECORDING_VERSION);
    mcap_label label = {RECORDING_METADATA, RECORDING_VERSION_KEY, version};
    recorder->writer =
        mcap_writer_open(recorder->file.fd, "slamd " SLAMD_VERSION, label, recorder->channels, count);
}

/* A new file is begun at once: that proves the disk, and a kill then leaves a file that says what it is. */
static bool recorder_start(recorder *recorder, const config *config, topic_set topics, error *error) {
    output_request request = config_recording_output(config);
    if (!output_file_open(&recorder->file, &request, error))
        return false;
    recorder_open_writer(recorder, topics);
    if (recorder->file.is_created && !recorder_begin(recorder, error))
        return false;
    int status = thread_start(&recorder->thread, recorder_thread_run, recorder);
    recorder->has_thread = status == 0;
    return recorder->has_thread ||
           error_set(error, ERROR_OUTPUT, "cannot start the recorder: %s; raise `ulimit -u`",
                     uv_strerror(status));
}

recorder *recorder_open(const config *config, topic_set topics, const topic_order *order, int wake_fd, error *error) {
    recorder *recorder = memory_zeroed(1, sizeof *recorder);
    recorder->wake_fd = wake_fd;
    recorder->order = *order;
    uv_mutex_init(&recorder->mutex);
    uv_cond_init(&recorder->due);
    if (recorder_start(recorder, config, topics, error))
        return recorder;
    recorder_close(recorder);
    return NULL;
}

void recorder_close(recorder *recorder) {
    if (!recorder)
        return;
    recorder_drain(recorder, &(error){0});
    mcap_writer_close(recorder->writer);
    free(recorder->stamps.bytes);
    output_file_close(&recorder->file, !recorder->is_kept && !recorder->clock.has_started);
    uv_cond_destroy(&recorder->due);
    uv_mutex_destroy(&recorder->mutex);
    free(recorder);
}

const char *recorder_path(const recorder *recorder) {
    return recorder->file.path;
}

bool recorder_has_room(recorder *recorder) {
    uv_mutex_lock(&recorder->mutex);
    bool has_room = recorder->count < 2 || (recorder->count < QUEUE_FRAMES && recorder->bytes < QUEUE_BYTES);
    recorder->is_awaited = !has_room;
    uv_mutex_unlock(&recorder->mutex);
    return has_room;
}

bool recorder_add(recorder *recorder, packet *const packets[TOPIC_COUNT], frame_stamp stamp, error *error) {
    queued_frame frame = {.log_time_ns = log_clock_advance(&recorder->clock, stamp.time_ns),
                          .stamp = stamp,
                          .queued_ns = clock_now_ns()};
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        frame.packets[topic] = packets[topic];
        frame.bytes += packets[topic] ? packets[topic]->size : 0;
    }
    uv_mutex_lock(&recorder->mutex);
    bool has_failed = recorder->failure.code != ERROR_NONE;
    if (has_failed) {
        *error = recorder->failure;
        packets_release(packets);
    } else if (frame.bytes > 0) {
        *recorder_queued(recorder, recorder->count++) = frame;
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
    if (!recorder->has_begun) {
        if (!recorder->clock.has_started && recorder->file.is_regular)
            log_info("'%s' is left as it was, since the run ended before its first frame",
                     recorder->file.path);
        return true;
    }
    recorder->is_kept = state != SESSION_FAILED;
    if (!recorder_check_file(recorder, error))
        return false;
    if (!recorder->file.is_inherited)
        fcntl(recorder->file.fd, F_SETFL,
              O_NONBLOCK); /* on a full disk, the ending replaces the last chunk */
    bool is_whole = true;
    if (session) {
        const log_clock *clock = &recorder->clock;
        recorder_add_message(
            recorder, TOPIC_SESSION, session,
            &(queued_frame){.log_time_ns = clock->now_ns, .stamp.time_ns = clock->capture_ns});
        is_whole = mcap_writer_flush(recorder->writer, 0, false) || output_file_fail(&recorder->file, error);
    }
    /* Without the stamps a recording only opens more slowly. */
    mcap_writer_attach(recorder->writer, RECORDING_STAMPS,
                       (byte_view){recorder->stamps.bytes, recorder->stamps.size});
    return (mcap_writer_finish(recorder->writer) || output_file_fail(&recorder->file, error)) && is_whole &&
           output_file_finish(&recorder->file, mcap_writer_size(recorder->writer), error);
}

int recorder_queue_depth(recorder *recorder) {
    uv_mutex_lock(&recorder->mutex);
    int count = recorder->count;
    uv_mutex_unlock(&recorder->mutex);
    return count;
}

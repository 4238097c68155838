#include "wire/recorder/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "config/outputs.h"
#include "mcap/buffer.h"
#include "mcap/writer.h"
#include "wire/encode.h"
#include "wire/recorder/parts.h"

/* More than a message's record and index add, and a frame's stamp. */
#define MESSAGE_OVERHEAD_BYTES 64

static const uint8_t DESCRIPTOR_SET[] = {
#include "slamd.descriptors.inc"
};

typedef struct record_file {
    output_file output;
    mcap_writer *writer;
    bool has_begun, has_session;
    buffer stamps; /* of its frames */
} record_file;

struct record_store {
    record_topics topics;
    mcap_channel channels[TOPIC_COUNT]; /* those that are recorded, in order */
    int channel_numbers[TOPIC_COUNT], channel_count;
    char *name;
    record_parts *parts; /* NULL unless the recording is split */
    record_file file;
    pool *pool;        /* for the Sessions that start and end a part */
    buffer session;    /* the latest */
    stored_frame last; /* of the frame that was written last, all but the packets */
    uint64_t frame_count;
};

static bool file_begin(record_file *file, error *error) {
    file->has_begun =
        file->has_begun || (output_file_begin(&file->output, error) &&
                            (mcap_writer_begin(file->writer) || output_file_fail(&file->output, error)));
    return file->has_begun;
}

static bool file_check(const record_file *file, error *error) {
    return output_file_check(&file->output, mcap_writer_size(file->writer), error);
}

/* A new file is begun at once: that proves the disk, and a kill then leaves a file that says what it is. */
static bool file_open(record_file *file, const record_store *store, const output_request *request,
                      error *error) {
    if (!output_file_open(&file->output, request, error))
        return false;
    char version[16];
    snprintf(version, sizeof version, "%d", RECORDING_VERSION);
    mcap_label label = {RECORDING_METADATA, RECORDING_VERSION_KEY, version};
    file->writer = mcap_writer_open(file->output.fd, "slamd " SLAMD_VERSION, label, store->channels,
                                    store->channel_count);
    return !file->output.is_created || file_begin(file, error);
}

static void file_close(record_file *file, bool is_unused) {
    mcap_writer_close(file->writer);
    free(file->stamps.bytes);
    output_file_close(&file->output, is_unused);
}

static void store_define_channels(record_store *store) {
    for (int place = 0; place < TOPIC_COUNT; place++) {
        topic_id topic = store->topics.order.topics[place];
        if (!topic_in(store->topics.recorded, topic))
            continue;
        int number = store->channel_numbers[topic] = store->channel_count++;
        store->channels[number] = (mcap_channel){.number = number,
                                                 .topic = TOPICS[topic].name,
                                                 .message_encoding = "protobuf",
                                                 .schema_name = TOPICS[topic].type,
                                                 .schema_encoding = "protobuf",
                                                 .schema = {DESCRIPTOR_SET, sizeof DESCRIPTOR_SET}};
    }
}

static bool store_start(record_store *store, const config *config, error *error) {
    output_request request = config_recording_output(config);
    if (config->record.split_mib > 0) {
        store->parts = record_parts_open(&config->record, &request, error);
        if (!store->parts)
            return false;
        request = record_parts_next(store->parts);
    }
    if (!file_open(&store->file, store, &request, error))
        return false;
    store->name =
        memory_print("%s%s", store->file.output.path, store->parts ? " and the parts after it" : "");
    return true;
}

record_store *record_store_open(const config *config, const record_topics *topics, error *error) {
    record_store *store = memory_zeroed(1, sizeof *store);
    store->topics = *topics;
    store->pool = pool_open(-1);
    store_define_channels(store);
    if (store_start(store, config, error))
        return store;
    record_store_close(store, true);
    return NULL;
}

void record_store_close(record_store *store, bool is_unused) {
    if (!store)
        return;
    file_close(&store->file, is_unused);
    record_parts_close(store->parts);
    pool_close(store->pool);
    free(store->session.bytes);
    free(store->name);
    free(store);
}

const char *record_store_name(const record_store *store) {
    return store->name;
}

bool record_store_has_begun(const record_store *store, bool logs) {
    bool has_begun = store->file.has_begun && !(store->parts && record_parts_have_earlier(store->parts));
    if (!has_begun && logs && store->parts)
        log_info("the earlier recording is left as it was, since the run ended before its first frame");
    else if (!has_begun && logs && store->file.output.is_regular)
        log_info("'%s' is left as it was, since the run ended before its first frame",
                 store->file.output.path);
    return has_begun;
}

static void store_add_message(record_store *store, topic_id topic, const packet *packet,
                              const stored_frame *frame) {
    byte_view data = {packet->bytes, packet->size};
    mcap_writer_add(store->file.writer,
                    &(mcap_message){.channel = &store->channels[store->channel_numbers[topic]],
                                    .log_time_ns = frame->log_time_ns,
                                    .publish_time_ns = frame->stamp.time_ns > 0 ? frame->stamp.time_ns : 0,
                                    .data = data},
                    packet == frame->packets[topic] ? frame->crcs[topic] : mcap_data_crc(data));
}

bool record_store_finish(record_store *store, const packet *session, const stored_frame *last, error *error) {
    record_file *file = &store->file;
    if (!file_check(file, error))
        return false;
    if (!file->output.is_inherited)
        fcntl(file->output.fd, F_SETFL, O_NONBLOCK); /* on a full disk, the ending replaces the last chunk */
    bool is_whole = true;
    if (session) {
        store_add_message(store, TOPIC_SESSION, session, last);
        is_whole = mcap_writer_flush(file->writer, 0, false) || output_file_fail(&file->output, error);
    }
    /* Without the stamps a recording only opens more slowly. */
    mcap_writer_attach(file->writer, RECORDING_STAMPS, (byte_view){file->stamps.bytes, file->stamps.size});
    return (mcap_writer_finish(file->writer) || output_file_fail(&file->output, error)) && is_whole &&
           output_file_finish(&file->output, mcap_writer_size(file->writer), error);
}

/* The latest Session, with the counts so far. NULL if memory is out. */
static packet *store_restate_session(record_store *store, session_state state, error *error) {
    session_report report = store->last.session;
    report.state = state;
    packet *packet = store->session.is_short
                         ? NULL
                         : session_recode((byte_view){store->session.bytes, store->session.size},
                                          store->topics.offered, &report, store->pool);
    if (!packet)
        error_format(error, ERROR_OUTPUT, "out of memory for the recording; close other programs");
    return packet;
}

/* The next part exists before this one is ended, so that the last part never says that a run was stopped
 * which was killed or has failed. */
static bool store_split(record_store *store, error *error) {
    output_request request = record_parts_next(store->parts);
    record_file next = {0};
    packet *session = file_open(&next, store, &request, error) && file_begin(&next, error)
                          ? store_restate_session(store, SESSION_STOPPED, error)
                          : NULL;
    if (!session) {
        file_close(&next, true);
        return false;
    }
    bool is_finished = record_store_finish(store, session, &store->last, error);
    pool_release(session);
    record_parts_add(store->parts, &store->file.output);
    file_close(&store->file, false);
    store->file = next;
    return is_finished;
}

/* What the last Session and the stamps can take. */
static size_t store_spare_bytes(const record_store *store) {
    return store->session.size + sizeof(error) + store->file.stamps.size;
}

/* Starts a part if these frames might not fit in the present one, and deletes those that are too old. */
static bool store_make_room(record_store *store, const stored_frame *const *frames, int count, error *error) {
    uint64_t bytes = (uint64_t)count * store->channel_count * MESSAGE_OVERHEAD_BYTES;
    for (int i = 0; i < count; i++)
        bytes += frames[i]->bytes;
    const mcap_writer *writer = store->file.writer;
    bytes +=
        2 * (mcap_writer_ending_bytes(writer) + store_spare_bytes(store)); /* to start a part, and end it */
    if (store->file.has_session && record_parts_is_full(store->parts, mcap_writer_size(writer) + bytes) &&
        !store_split(store, error))
        return false;
    return record_parts_delete_old(store->parts, mcap_writer_size(store->file.writer) + bytes, error);
}

static void store_add_frame(record_store *store, const stored_frame *frame) {
    for (int place = 0; place < TOPIC_COUNT; place++) {
        topic_id topic = store->topics.order.topics[place];
        if (frame->packets[topic])
            store_add_message(store, topic, frame->packets[topic], frame);
    }
    const packet *session = frame->packets[TOPIC_SESSION];
    if (session) {
        buffer_clear(&store->session);
        buffer_add(&store->session, session->bytes, session->size);
    }
    if (frame->bytes > (session ? session->size : 0))
        buffer_add(&store->file.stamps, &frame->stamp, sizeof frame->stamp);
}

/* `opening` is the Session that goes before the frames, or NULL. */
static bool store_write_chunk(record_store *store, const packet *opening, const stored_frame *const *frames,
                              int count, bool hurries) {
    record_file *file = &store->file;
    size_t stamp_bytes = file->stamps.size;
    if (opening)
        store_add_message(store, TOPIC_SESSION, opening, frames[0]);
    for (int i = 0; i < count; i++)
        store_add_frame(store, frames[i]);
    if (!mcap_writer_flush(file->writer, store_spare_bytes(store), hurries)) {
        file->stamps.size = stamp_bytes;
        return false;
    }
    file->has_session = true;
    store->last = *frames[count - 1];
    store->frame_count += (file->stamps.size - stamp_bytes) / sizeof(frame_stamp);
    return true;
}

int record_store_write(record_store *store, const stored_frame *const *frames, int count, bool hurries,
                       error *error) {
    if (!file_check(&store->file, error) || !file_begin(&store->file, error) ||
        (store->parts && !store_make_room(store, frames, count, error)))
        return 0;
    bool needs_opening = !store->file.has_session && !frames[0]->packets[TOPIC_SESSION];
    packet *opening = needs_opening ? store_restate_session(store, SESSION_RUNNING, error) : NULL;
    if (needs_opening && !opening)
        return 0;
    while (count > 0 && !store_write_chunk(store, opening, frames, count, hurries))
        count /= 2;
    if (count == 0) {
        output_file_fail(&store->file.output, error);
        error_format(error, ERROR_OUTPUT, "%s. %s the first %" PRIu64 " frames", error->message,
                     store->parts ? "The run recorded" : "It has", store->frame_count);
    }
    if (opening)
        pool_release(opening);
    return count;
}

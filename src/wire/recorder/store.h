/* The recorder's files: one, or with `record.split_mib` a series of parts. One thread at a time uses a store.
 * Failures are ERROR_OUTPUT. */
#pragma once

#include "wire/recording_types.h"

typedef struct record_store record_store;

typedef struct record_topics {
    topic_set recorded, offered;
    topic_order order;
} record_topics;

typedef struct stored_frame {
    packet *packets[TOPIC_COUNT];
    uint32_t crcs[TOPIC_COUNT]; /* by mcap_data_crc */
    size_t bytes;
    uint64_t log_time_ns;
    frame_stamp stamp;
    session_report session; /* with the counts that include it */
} stored_frame;

/* Existing files are left as they are until the first frame. On failure returns NULL and fills `error`. */
record_store *record_store_open(const config *config, const record_topics *topics, error *error);

/* Accepts NULL. With `is_unused`, removes a file that it made. */
void record_store_close(record_store *store, bool is_unused);

/* For the user. It never changes, so any thread may read it. */
const char *record_store_name(const record_store *store);

/* Whether its file has taken the place of any earlier one. If not, and `logs` is set, says that an existing
 * file was spared. */
bool record_store_has_begun(const record_store *store, bool logs);

/* Writes the frames as a chunk or, as the disk fills, the first of them. Returns how many; 0 is a failure. */
int record_store_write(record_store *store, const stored_frame *const *frames, int count, bool hurries,
                       error *error);

/* Writes the last Session, which may be NULL, at the times of `last`, and the index. */
bool record_store_finish(record_store *store, const packet *session, const stored_frame *last, error *error);

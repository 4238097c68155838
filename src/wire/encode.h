/* Reports to the messages of slamd.proto. Each encoder packs straight from the report's arrays into a packet
 * from the pool, which the caller releases. NULL if memory is out, or the message is past the limit. */
#pragma once

#include <stddef.h>

#include "base/byte_view.h"
#include "wire/pool.h"
#include "wire/reports.h"
#include "wire/topics.h"

#define MESSAGE_MAX_BYTES ((size_t)INT32_MAX) /* no protobuf library reads more */

packet *session_encode(const char *id, const run_report *run, const session_report *session, pool *pool);

/* A recorded Session, as it is in a replay of these topics. */
packet *session_recode(byte_view recorded, topic_set topics, const session_report *session, pool *pool);

/* For any topic but `session`. */
packet *topic_encode(topic_id topic, const frame_report *frame, pool *pool);

/* An estimate, for sizing queues. A Session counts as 1, since few are sent. */
size_t topic_typical_bytes(topic_id topic, const run_report *run);

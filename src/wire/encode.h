/* Reports to the messages of slamd.proto. Each encoder packs straight from the report's arrays into a packet
 * from the pool, which the caller releases. NULL if memory is out, or the message is past the limit. */
#pragma once

#include <stddef.h>

#include "wire/pool.h"
#include "wire/recording.h"
#include "wire/reports.h"

#define MESSAGE_MAX_BYTES ((size_t)INT32_MAX) /* no protobuf library reads more */

packet *session_encode(const char *id, const run_report *run, const session_report *session, pool *pool);

/* A recorded Session, as it is in a replay of these topics. */
packet *session_recode(byte_view recorded, topic_set topics, const session_report *session, pool *pool);

packet *features_encode(const frame_report *frame, pool *pool);
size_t features_typical_bytes(const run_report *run);

packet *pyramid_encode(const frame_report *frame, pool *pool);
size_t pyramid_typical_bytes(const run_report *run);

packet *stereo_encode(const frame_report *frame, pool *pool);
size_t stereo_typical_bytes(const run_report *run);

packet *tracks_encode(const frame_report *frame, pool *pool);
size_t tracks_typical_bytes(const run_report *run);

packet *pose_encode(const frame_report *frame, pool *pool);
size_t pose_typical_bytes(const run_report *run);

packet *keyframe_encode(const frame_report *frame, pool *pool);
size_t keyframe_typical_bytes(const run_report *run);

packet *images_encode(const frame_report *frame, pool *pool);
size_t images_typical_bytes(const run_report *run);

/* Gathers the topics of each frame, and tells when no more of them can come. It owns no message. The thread
 * that uses the client calls it. */
#pragma once

#include "decoded_message.h"

/* Set the first four, and zero the rest. */
typedef struct gatherer {
    const slamd_session *session;
    topic_order order;
    topic_set wanted;
    int may_pass_over; /* frames that lack a topic, before the first whole one */

    /* The frame under way. */
    const decoded_message *parts[TOPIC_COUNT], *newest;
    topic_set held;

    /* The frame released last. */
    slamd_frame frame;
    bool has_released, has_segment;
    bool has_shown_keyframe; /* in any frame so far */
    bool is_restart;         /* there were frames of an earlier session */
    uint64_t last_count;     /* its index, or its keyframe's number */
    uint32_t last_segment;
} gatherer;

/* Those to subscribe to. Only a pose tells whether a keyframe is still to come, so it may be needed unasked.
 */
topic_set topics_needed(topic_set wanted);

/* False if the frame under way has lost its last topics, and must be released first. */
bool gatherer_can_add(const gatherer *gatherer, const decoded_message *decoded);

/* True if that was the frame's last topic. */
bool gatherer_add(gatherer *gatherer, const decoded_message *decoded);

/* While no frame is under way: makes one of the last keyframe alone. NULL if a keyframe has been shown. */
const slamd_frame *gatherer_show_last_keyframe(gatherer *gatherer, const decoded_message *keyframe);

/* While no frame is under way: forgets the session's frames, for those of the next. */
void gatherer_restart(gatherer *gatherer, int may_pass_over);

/* Ends the frame under way as it is. NULL if there is none to show; else valid until the next release, for as
 * long as its messages are left alone. */
const slamd_frame *gatherer_release(gatherer *gatherer);

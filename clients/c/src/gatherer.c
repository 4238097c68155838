#include "gatherer.h"

#include <string.h>

_Static_assert(SLAMD_TOPIC_FEATURES == 1 << TOPIC_FEATURES && SLAMD_TOPIC_PYRAMID == 1 << TOPIC_PYRAMID &&
                   SLAMD_TOPIC_STEREO == 1 << TOPIC_STEREO && SLAMD_TOPIC_TRACKS == 1 << TOPIC_TRACKS &&
                   SLAMD_TOPIC_POSE == 1 << TOPIC_POSE && SLAMD_TOPIC_KEYFRAME == 1 << TOPIC_KEYFRAME &&
                   SLAMD_TOPIC_IMAGES == 1 << TOPIC_IMAGES && SLAMD_TOPIC_IMU == 1 << TOPIC_IMU &&
                   SLAMD_TOPIC_DEPTH == 1 << TOPIC_DEPTH && TOPIC_COUNT == TOPIC_DEPTH + 1,
               "the installed header's sets are topic_sets, and have every topic");

_Static_assert(SLAMD_DISPARITY_SCALE == DISPARITY_SCALE && SLAMD_DISPARITY_UNKNOWN == DISPARITY_UNKNOWN,
               "the installed header reads disparities as they are made");

topic_set topics_needed(topic_set wanted) {
    return topic_in(wanted, TOPIC_KEYFRAME) && wanted != SLAMD_TOPIC_KEYFRAME ? wanted | SLAMD_TOPIC_POSE
                                                                              : wanted;
}

static topic_set gatherer_expected(const gatherer *gatherer) {
    return gatherer->wanted & gatherer->session->topics;
}

/* The topics that the frame under way has in all. Without its pose, the caller guesses about a keyframe. */
static topic_set gatherer_due(const gatherer *gatherer, bool guess_keyframe) {
    const decoded_message *pose = gatherer->parts[TOPIC_POSE];
    bool is_keyframe = pose ? pose->pose.is_keyframe : guess_keyframe;
    return gatherer_expected(gatherer) & ~(is_keyframe ? 0U : SLAMD_TOPIC_KEYFRAME);
}

/* After a seek the same index can come twice in a row, which only the order of the topics shows. */
bool gatherer_can_add(const gatherer *gatherer, const decoded_message *decoded) {
    const decoded_message *newest = gatherer->newest;
    return !newest || (decoded->index == newest->index &&
                       topic_in(topics_after(&gatherer->order, newest->topic), decoded->topic));
}

bool gatherer_add(gatherer *gatherer, const decoded_message *decoded) {
    gatherer->newest = gatherer->parts[decoded->topic] = decoded;
    gatherer->held |= 1U << decoded->topic;
    return !(gatherer_due(gatherer, true) & topics_after(&gatherer->order, decoded->topic));
}

/* Sets `gap` and `jumped`. */
static void gatherer_advance(gatherer *gatherer, slamd_frame *frame) {
    const decoded_message *posed = gatherer->parts[frame->keyframe ? TOPIC_KEYFRAME : TOPIC_POSE];
    bool counts_keyframes = frame->keyframe && gatherer_expected(gatherer) == SLAMD_TOPIC_KEYFRAME;
    uint64_t count = counts_keyframes ? frame->keyframe->number : frame->index;
    frame->jumped = gatherer->is_restart;
    if (gatherer->has_released) {
        frame->jumped = frame->index <= gatherer->frame.index ||
                        (posed && gatherer->has_segment && posed->pose.segment != gatherer->last_segment);
        frame->gap = !frame->jumped && count > gatherer->last_count ? count - gatherer->last_count - 1 : 0;
    }
    if (posed || frame->jumped) {
        gatherer->has_segment = posed != NULL;
        gatherer->last_segment = posed ? posed->pose.segment : 0;
    }
    gatherer->last_count = count;
    gatherer->has_released = true;
    gatherer->has_shown_keyframe |= frame->keyframe != NULL;
}

static void gatherer_fill_frame(gatherer *gatherer, topic_set shown, topic_set missing) {
    const decoded_message *const *parts = gatherer->parts;
    slamd_frame frame = {
        .index = gatherer->newest->index,
        .time_ns = gatherer->newest->time_ns,
        .session = gatherer->session,
        .topics = shown,
        .missing = missing,
        .features = topic_in(shown, TOPIC_FEATURES) ? &parts[TOPIC_FEATURES]->features : NULL,
        .pyramid = topic_in(shown, TOPIC_PYRAMID) ? &parts[TOPIC_PYRAMID]->pyramid : NULL,
        .stereo = topic_in(shown, TOPIC_STEREO) ? &parts[TOPIC_STEREO]->stereo : NULL,
        .tracks = topic_in(shown, TOPIC_TRACKS) ? &parts[TOPIC_TRACKS]->tracks : NULL,
        .pose = topic_in(shown, TOPIC_POSE) ? &parts[TOPIC_POSE]->pose : NULL,
        .keyframe = topic_in(shown, TOPIC_KEYFRAME) ? &parts[TOPIC_KEYFRAME]->keyframe : NULL,
        .images = topic_in(shown, TOPIC_IMAGES) ? &parts[TOPIC_IMAGES]->images : NULL,
        .imu = topic_in(shown, TOPIC_IMU) ? &parts[TOPIC_IMU]->imu : NULL,
        .depth = topic_in(shown, TOPIC_DEPTH) ? &parts[TOPIC_DEPTH]->depth : NULL,
    };
    gatherer_advance(gatherer, &frame);
    gatherer->frame = frame;
}

const slamd_frame *gatherer_release(gatherer *gatherer) {
    if (!gatherer->newest)
        return NULL;
    topic_set shown = gatherer->held & gatherer->wanted;
    topic_set missing = gatherer_due(gatherer, false) & ~gatherer->held;
    if (shown && missing && gatherer->may_pass_over > 0) {
        gatherer->may_pass_over--;
        shown = 0;
    } else if (shown) {
        gatherer->may_pass_over = 0;
        gatherer_fill_frame(gatherer, shown, missing);
    }
    memset(gatherer->parts, 0, sizeof gatherer->parts);
    gatherer->newest = NULL;
    gatherer->held = 0;
    return shown ? &gatherer->frame : NULL;
}

const slamd_frame *gatherer_show_last_keyframe(gatherer *gatherer, const decoded_message *keyframe) {
    if (gatherer->has_shown_keyframe)
        return NULL;
    int may_pass_over = gatherer->may_pass_over;
    gatherer->may_pass_over = 0;
    gatherer_add(gatherer, keyframe);
    const slamd_frame *frame = gatherer_release(gatherer);
    gatherer->may_pass_over = may_pass_over;
    return frame;
}

void gatherer_restart(gatherer *gatherer, int may_pass_over) {
    *gatherer = (struct gatherer){.session = gatherer->session,
                                  .wanted = gatherer->wanted,
                                  .may_pass_over = may_pass_over,
                                  .is_restart = gatherer->is_restart || gatherer->has_released};
}

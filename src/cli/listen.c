/* slamd listen [ENDPOINT] [--json] [--key FILE --server-key FILE] */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "daemon/stop.h"
#include "daemon/tally_json.h"
#include "slamd/client.h"
#include "wire/security.h"
#include "wire/topics.h"

#define LIGHT_TOPICS (SLAMD_TOPIC_FEATURES | SLAMD_TOPIC_STEREO | SLAMD_TOPIC_TRACKS | SLAMD_TOPIC_POSE)

#define SUMMARY_BYTES (TALLY_TEXT_BYTES + 80)

/* `poses` includes the frame's. */
typedef void frame_printer(const slamd_frame *frame, const pose_tally *poses);

typedef struct side_counts {
    const char *unit; /* NULL if the frame has nothing that is counted by side */
    uint32_t left, right;
} side_counts;

static side_counts frame_count_sides(const slamd_frame *frame) {
    if (frame->features)
        return (side_counts){"keypoints", frame->features->left->count, frame->features->right->count};
    if (frame->pyramid)
        return (side_counts){"levels", frame->pyramid->left_count, frame->pyramid->right_count};
    return (side_counts){0};
}

static topic_id topics_lowest(topic_set topics) {
    return (topic_id)__builtin_ctz(topics);
}

static void pose_print_text(const slamd_pose *pose) {
    printf("  inliers: %" PRIu32 "  position: %.3f %.3f %.3f m", pose->inliers, pose->position[0],
           pose->position[1], pose->position[2]);
    if (pose->segment > 0)
        printf("  segment %" PRIu32, pose->segment);
    printf("%s%s", pose->is_lost ? "  LOST" : "", pose->is_keyframe ? "  keyframe" : "");
}

static void findings_print_text(const pose_tally *poses) {
    const char *separator = "  findings: ";
    for (int i = 0; i < poses->code_count; i++) {
        if (poses->findings[i].last_pose == poses->pose_count) {
            printf("%s%s", separator, poses->findings[i].code);
            separator = ", ";
        }
    }
}

static void frame_print_text(const slamd_frame *frame, const pose_tally *poses) {
    printf("frame %" PRIu64 "  time %.6f s", frame->index, (double)frame->time_ns / NS_PER_S);
    if (frame->pose)
        findings_print_text(poses);
    side_counts counts = frame_count_sides(frame);
    if (counts.unit)
        printf("  %s: %" PRIu32 " left, %" PRIu32 " right", counts.unit, counts.left, counts.right);
    if (frame->stereo)
        printf("  stereo: %" PRIu32, frame->stereo->count);
    if (frame->tracks)
        printf("  tracks: %" PRIu32, frame->tracks->count);
    if (frame->pose)
        pose_print_text(frame->pose);
    putchar('\n');
}

static json_t *findings_to_json(const slamd_pose *pose) {
    json_t *list = json_array();
    for (uint32_t i = 0; i < pose->finding_count; i++) {
        char *code = utf8_repair(memory_print("%s", pose->findings[i]->code));
        char *text = utf8_repair(memory_print("%s", pose->findings[i]->text));
        json_array_append_new(list, json_pack("{s:s, s:s}", "code", code, "text", text));
        free(text);
        free(code);
    }
    return list;
}

static json_t *pose_to_json(const slamd_pose *pose) {
    return json_pack("{s:s, s:I, s:[f, f, f], s:I, s:b, s:o}", "state", pose->is_lost ? "LOST" : "TRACKING",
                     "inliers", (json_int_t)pose->inliers, "position", pose->position[0], pose->position[1],
                     pose->position[2], "segment", (json_int_t)pose->segment, "is_keyframe",
                     pose->is_keyframe, "findings", findings_to_json(pose));
}

static void frame_print_json(const slamd_frame *frame, const pose_tally *poses) {
    json_t *line = json_pack("{s:s, s:I, s:I}", "topic", TOPICS[topics_lowest(frame->topics)].name, "index",
                             (json_int_t)frame->index, "time_ns", (json_int_t)frame->time_ns);
    side_counts counts = frame_count_sides(frame);
    if (counts.unit)
        json_object_set_new(
            line, counts.unit,
            json_pack("{s:I, s:I}", "left", (json_int_t)counts.left, "right", (json_int_t)counts.right));
    if (frame->stereo)
        json_object_set_new(line, "stereo", json_integer(frame->stereo->count));
    if (frame->tracks)
        json_object_set_new(line, "tracks", json_integer(frame->tracks->count));
    if (frame->pose) {
        json_t *pose = pose_to_json(frame->pose);
        json_object_update(line, pose);
        json_decref(pose);
        tally_json_add(line, poses);
    }
    json_dumpf(line, stdout, 0);
    putchar('\n');
    json_decref(line);
}

static error_code status_code(slamd_status status) {
    switch (status) {
    case SLAMD_FINISHED:
    case SLAMD_STOPPED:
        return ERROR_NONE;
    case SLAMD_BAD_OPTIONS:
        return ERROR_CONFIG;
    case SLAMD_FAILED:
    case SLAMD_MALFORMED:
    case SLAMD_NO_TOPICS:
        return ERROR_INPUT;
    default:
        return ERROR_OUTPUT;
    }
}

static const char *summary_format(const pose_tally *poses, char text[SUMMARY_BYTES]) {
    snprintf(text, SUMMARY_BYTES, "received %" PRIu64 " pose%s, %" PRIu64 " LOST%s", poses->pose_count,
             poses->pose_count == 1 ? "" : "s", poses->lost_count,
             pose_tally_format_findings(poses, (char[TALLY_TEXT_BYTES]){0}));
    return text;
}

/* A finding's text is too long for every line, so it is logged when its code first comes. */
static void frame_count_pose(const slamd_frame *frame, pose_tally *poses) {
    pose_tally_add(poses, frame->pose->is_lost);
    for (uint32_t i = 0; i < frame->pose->finding_count; i++) {
        const slamd_finding *finding = frame->pose->findings[i];
        int known_count = poses->code_count;
        pose_tally_add_finding(poses, finding->code);
        if (poses->code_count > known_count)
            log_warning("finding '%s' at frame %" PRIu64 ": %s", finding->code, frame->index, finding->text);
    }
    stop_set_summary(summary_format(poses, (char[SUMMARY_BYTES]){0}));
}

/* Fills `end` with the session's last words, whether or not they are an error. */
static void client_print_frames(slamd_client *client, frame_printer *print, pose_tally *poses, error *end) {
    const slamd_session *session;
    if (slamd_wait_session(client, SLAMD_FOREVER, &session) == SLAMD_OK)
        log_info("listening to session %s: %" PRIu32 "x%" PRIu32 " on %s", session->id, session->rig->width,
                 session->rig->height, session->device);
    const slamd_frame *frame;
    slamd_status status;
    bool has_begun = false;
    while ((status = slamd_next(client, SLAMD_FOREVER, &frame)) == SLAMD_OK) {
        /* Frames that were under way when we joined were started without features, or have sent their pose.
         */
        has_begun |= topic_in(frame->topics, topics_lowest(frame->topics | frame->missing)) &&
                     !(frame->missing & SLAMD_TOPIC_POSE);
        if (has_begun && frame->pose)
            frame_count_pose(frame, poses);
        if (has_begun)
            print(frame, poses);
        if (fflush(stdout) != 0) {
            error_format(end, ERROR_OUTPUT, "cannot write to standard output: %s", strerror(errno));
            return;
        }
    }
    error_format(end, status_code(status), "%s", slamd_explain(client));
}

static int listen_to(const char *endpoint, const client_keys *keys, frame_printer *print) {
    const slamd_options options = {.topics = LIGHT_TOPICS,
                                   .fallback_topics = SLAMD_TOPIC_PYRAMID,
                                   .key = keys->key,
                                   .server_key = keys->server_key,
                                   .takes_partial_start = true};
    slamd_client *client;
    if (slamd_connect(endpoint, &options, &client) == SLAMD_OK)
        log_info("waiting for a session on %s", endpoint);
    error end;
    pose_tally poses = {0};
    client_print_frames(client, print, &poses, &end);
    slamd_close(client);
    if (poses.pose_count > 0)
        log_info("%s", summary_format(&poses, (char[SUMMARY_BYTES]){0}));
    if (end.code != ERROR_NONE)
        return log_error(&end);
    log_info("%s", end.message);
    return 0;
}

int command_listen(int argc, char **argv) {
    const char *endpoint = SLAMD_DEFAULT_ENDPOINT, *json = NULL;
    client_keys keys = {0};
    const flag flags[] = {
        {"--json", NULL, "print each frame as a JSON object", &json},
        {"--endpoint", "ENDPOINT", "the same as giving ENDPOINT", &endpoint},
        {"--key", "FILE", KEY_FLAG_HELP, &keys.key},
        {"--server-key", "FILE", SERVER_KEY_FLAG_HELP, &keys.server_key},
    };
    const syntax syntax = {
        .command = "slamd listen",
        .usage = "[ENDPOINT] [--json] [--key FILE --server-key FILE]",
        .about = "Subscribes to ENDPOINT, by default " SLAMD_DEFAULT_ENDPOINT ", and prints a line a frame\n"
                 "until the session ends.",
        .flags = flags,
        .flag_count = COUNT_OF(flags),
        .operand = &endpoint,
    };
    int exit_code;
    if (!arguments_parse(&syntax, argc, argv, &exit_code))
        return exit_code;
    return listen_to(endpoint, &keys, json ? frame_print_json : frame_print_text);
}

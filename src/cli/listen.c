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
#include "cli/arguments.h"
#include "cli/commands.h"
#include "wire/listener.h"

#define DEFAULT_ENDPOINT "tcp://127.0.0.1:5555"

static void pose_print_text(const frame_digest *frame) {
    printf("  inliers: %" PRIu32 "  position: %.3f %.3f %.3f m", frame->inlier_count, frame->position[0],
           frame->position[1], frame->position[2]);
    if (frame->segment > 0)
        printf("  segment %" PRIu32, frame->segment);
    printf("%s%s", frame->is_lost ? "  LOST" : "", frame->is_keyframe ? "  keyframe" : "");
}

static void frame_print_text(const frame_digest *frame) {
    printf("frame %" PRIu64 "  time %.6f s", frame->index, (double)frame->time_ns / NS_PER_S);
    if (frame->unit)
        printf("  %s: %" PRIu32 " left, %" PRIu32 " right", frame->unit, frame->counts[LEFT],
               frame->counts[RIGHT]);
    if (frame->has_stereo)
        printf("  stereo: %" PRIu32, frame->stereo_count);
    if (frame->has_tracks)
        printf("  tracks: %" PRIu32, frame->track_count);
    if (frame->has_pose)
        pose_print_text(frame);
    putchar('\n');
}

static json_t *pose_to_json(const frame_digest *frame) {
    return json_pack("{s:s, s:I, s:[f, f, f], s:I, s:b}", "state", frame->is_lost ? "LOST" : "TRACKING",
                     "inliers", (json_int_t)frame->inlier_count, "position", frame->position[0],
                     frame->position[1], frame->position[2], "segment", (json_int_t)frame->segment,
                     "is_keyframe", frame->is_keyframe);
}

static void frame_print_json(const frame_digest *frame) {
    json_t *line = json_pack("{s:s, s:I, s:I}", "topic", frame->topic, "index", (json_int_t)frame->index,
                             "time_ns", (json_int_t)frame->time_ns);
    if (frame->unit)
        json_object_set_new(line, frame->unit,
                            json_pack("{s:I, s:I}", "left", (json_int_t)frame->counts[LEFT], "right",
                                      (json_int_t)frame->counts[RIGHT]));
    if (frame->has_stereo)
        json_object_set_new(line, "stereo", json_integer(frame->stereo_count));
    if (frame->has_tracks)
        json_object_set_new(line, "tracks", json_integer(frame->track_count));
    if (frame->has_pose) {
        json_t *pose = pose_to_json(frame);
        json_object_update(line, pose);
        json_decref(pose);
    }
    json_dumpf(line, stdout, 0);
    putchar('\n');
    json_decref(line);
}

static int listen_to(const char *endpoint, const client_keys *keys,
                     void (*print)(const frame_digest *frame)) {
    error error;
    listener *listener = listener_open(endpoint, keys, &error);
    if (!listener)
        return log_error(&error);
    log_info("waiting for a session on %s", endpoint);
    frame_digest frame;
    while (listener_next(listener, &frame, &error)) {
        print(&frame);
        if (fflush(stdout) != 0) {
            error_format(&error, ERROR_OUTPUT, "cannot write to standard output: %s", strerror(errno));
            break;
        }
    }
    listener_close(listener);
    return error.code == ERROR_NONE ? 0 : log_error(&error);
}

int command_listen(int argc, char **argv) {
    const char *endpoint = DEFAULT_ENDPOINT, *json = NULL;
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
        .about = "Subscribes to ENDPOINT, by default " DEFAULT_ENDPOINT ", and prints a line a frame\n"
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

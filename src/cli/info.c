/* slamd info FILE.mcap [--json] */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/split_names.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "daemon/tally_json.h"
#include "wire/recording.h"
#include "wire/recording_file.h"

/* A file's strings can hold any bytes. They must neither steer a terminal nor be refused by JSON. */
static json_t *text_json(const char *text) {
    char *copy = memory_print("%s", text);
    printable_mask(copy);
    json_t *json = json_string(copy);
    free(copy);
    return json;
}

static json_t *topic_json(const char *name, const char *type, topic_tally tally) {
    return json_pack("{s:o, s:o, s:I, s:I}", "name", text_json(name), "type", text_json(type), "messages",
                     (json_int_t)tally.count, "bytes", (json_int_t)tally.bytes);
}

static json_t *file_json(const mcap_info *file, bool is_recording, json_t *topics, const char *damage) {
    json_t *compressions = json_array();
    for (compression kind = 0; kind < COMPRESSIONS; kind++)
        if (file->compressions >> kind & 1)
            json_array_append_new(compressions, json_string(compression_name(kind)));
    return json_pack("{s:o, s:I, s:b, s:o, s:o, s:o, s:o?}", "path", text_json(file->path), "bytes",
                     (json_int_t)file->file_bytes, "is_recording", is_recording, "writer",
                     text_json(file->library), "compression", compressions, "topics", topics, "damage",
                     damage ? text_json(damage) : NULL);
}

static json_t *session_json(const recording_info *info) {
    static const char *const STATES[] = {[SESSION_RUNNING] = "running",
                                         [SESSION_FINISHED] = "finished",
                                         [SESSION_STOPPED] = "stopped",
                                         [SESSION_FAILED] = "failed"};
    const recorded_session *last = &info->sessions[info->session_count - 1];
    const rig *rig = &last->rig;
    json_t *rig_json =
        json_pack("{s:i, s:i, s:o?, s:o?, s:o?, s:o?, s:o?}", "width", rig->width, "height", rig->height,
                  "fx", json_real(rig->fx), "fy", json_real(rig->fy), "cx", json_real(rig->cx), "cy",
                  json_real(rig->cy), "baseline", json_real(rig->baseline_m));
    return json_pack("{s:o, s:s, s:o?, s:o, s:o, s:o, s:o, s:I}", "id", text_json(last->id), "state",
                     STATES[last->report.state], "error",
                     last->report.error ? text_json(last->report.error) : NULL, "slamd_version",
                     text_json(last->slamd_version), "first_device", text_json(info->sessions[0].device),
                     "device", text_json(last->device), "rig", rig_json, "frames_skipped",
                     (json_int_t)last->report.frames_skipped);
}

static json_t *stamp_json(const recording *recording, int64_t position) {
    frame_stamp stamp = recording_stamp(recording, position);
    return json_pack("{s:I, s:I}", "index", (json_int_t)stamp.index, "time_ns", (json_int_t)stamp.time_ns);
}

/* A whole file can still lack frames, as the copy of a damaged one does. NULL if its run did not fail. */
static json_t *loss_json(const recording_info *info) {
    const session_report *report =
        info->session_count ? &info->sessions[info->session_count - 1].report : NULL;
    if (!report || report->state != SESSION_FAILED)
        return NULL;
    return text_json(report->error ? report->error : "the run failed");
}

static json_t *recording_json(const char *path, error *error) {
    recording *recording = recording_open_checking(path, UINT64_MAX, error);
    if (!recording)
        return NULL;
    const recording_info *info = recording_describe(recording);
    int64_t count = info->frame_count;
    json_t *topics = json_array();
    for (int place = 0; place < TOPIC_COUNT; place++) {
        topic_id topic = info->order.topics[place];
        if (topic_in(info->topics, topic))
            json_array_append_new(topics,
                                  topic_json(TOPICS[topic].name, TOPICS[topic].type, info->tallies[topic]));
    }
    json_t *json = file_json(info->file, true, topics, info->damage);
    json_t *own = json_pack(
        "{s:i, s:i, s:o?, s:I, s:I, s:o?, s:o?}", "format_version", info->version, "files", info->file_count,
        "session", info->session_count ? session_json(info) : NULL, "frames", (json_int_t)count,
        "duration_ns", (json_int_t)info->duration_ns, "first_frame", count ? stamp_json(recording, 0) : NULL,
        "last_frame", count ? stamp_json(recording, count - 1) : NULL);
    json_object_update(json, own);
    tally_json_add(json, &info->poses);
    json_t *loss = loss_json(info);
    json_object_set_new(json, "incomplete", loss ? loss : json_null());
    json_decref(own);
    recording_close(recording);
    return json;
}

static bool tally_visit(void *context, const mcap_message *message, error *error) {
    (void)error;
    topic_tally *tally = (topic_tally *)context + message->channel->number;
    tally->count++;
    tally->bytes += message->data.size;
    return true;
}

static json_t *foreign_json(mcap_reader *reader, error *error) {
    const mcap_info *file = mcap_describe(reader);
    topic_tally *tallies = memory_zeroed(UINT16_MAX + 1, sizeof *tallies); /* a channel's id has 16 bits */
    mcap_scan(reader, tally_visit, tallies, error);
    json_t *topics = json_array();
    for (int i = 0; i < file->channel_count; i++)
        json_array_append_new(
            topics, topic_json(file->channels[i]->topic, file->channels[i]->schema_name, tallies[i]));
    char *damage = mcap_explain_damage(file);
    json_t *json = file_json(file, false, topics, damage);
    free(damage);
    free(tallies);
    return json;
}

static json_t *lone_file_json(const char *path, error *error) {
    mcap_reader *reader = mcap_open_quickly(path, error);
    if (!reader)
        return NULL;
    json_t *json = recording_is_own(reader) ? NULL : foreign_json(reader, error);
    if (recording_is_own(reader)) { /* which the scan may have shown only now */
        json_decref(json);
        json = recording_json(path, error);
    }
    mcap_close(reader);
    return json;
}

static json_t *path_json(const char *path, error *error) {
    split_files files;
    json_t *json = !split_find(path, &files, error) ? NULL
                   : files.count > 1                ? recording_json(path, error)
                                                    : lone_file_json(files.paths[0], error);
    split_files_free(&files);
    return json;
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static double real_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static int64_t integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void session_print(const json_t *session) {
    const json_t *rig = json_object_get(session, "rig");
    const char *state = text_at(session, "state"), *failure = text_at(session, "error");
    printf("session:     %s, %s%s%s\n", text_at(session, "id"),
           strcmp(state, "running") ? state : "with no end recorded", failure ? ": " : "",
           failure ? failure : "");
    printf("version:     slamd %s\n", text_at(session, "slamd_version"));
    printf("device:      %s", text_at(session, "first_device"));
    if (strcmp(text_at(session, "first_device"), text_at(session, "device")) != 0)
        printf(", and in the end %s", text_at(session, "device"));
    printf("\nrig:         %" PRId64 "x%" PRId64 ", fx %.9g, fy %.9g, cx %.9g, cy %.9g, baseline %.6g m\n",
           integer_at(rig, "width"), integer_at(rig, "height"), real_at(rig, "fx"), real_at(rig, "fy"),
           real_at(rig, "cx"), real_at(rig, "cy"), real_at(rig, "baseline"));
}

static void findings_print(json_t *counts) {
    const char *code, *separator = "";
    json_t *value;
    printf("\nfindings:    %s", json_object_size(counts) ? "" : "none");
    json_object_foreach(counts, code, value) {
        int64_t count = json_integer_value(value);
        printf("%s%s in %" PRId64 " frame%s", separator, code, count, count == 1 ? "" : "s");
        separator = ", ";
    }
}

static void recording_print(const json_t *json) {
    const json_t *session = json_object_get(json, "session");
    printf("format:      slamd recording, version %" PRId64 "\n", integer_at(json, "format_version"));
    if (json_is_object(session))
        session_print(session);
    printf("frames:      %" PRId64, integer_at(json, "frames"));
    if (integer_at(json, "frames") > 0)
        printf(", from index %" PRId64 " to %" PRId64 "; %" PRId64 " skipped",
               integer_at(json_object_get(json, "first_frame"), "index"),
               integer_at(json_object_get(json, "last_frame"), "index"),
               integer_at(session, "frames_skipped"));
    if (json_is_integer(json_object_get(json, "frames_lost"))) {
        printf(", %" PRId64 " LOST", integer_at(json, "frames_lost"));
        findings_print(json_object_get(json, "finding_counts"));
    }
    printf("\nduration:    %.3f s\n", real_at(json, "duration_ns") / NS_PER_S);
}

static void topics_print(const json_t *topics) {
    int width = (int)strlen("topic");
    for (size_t i = 0; i < json_array_size(topics); i++) {
        size_t length = strnlen(text_at(json_array_get(topics, i), "name"), 60);
        width = (int)length > width ? (int)length : width;
    }
    printf("\n%-*s %10s %14s  %s\n", width, "topic", "messages", "bytes", "type");
    for (size_t i = 0; i < json_array_size(topics); i++) {
        const json_t *topic = json_array_get(topics, i);
        printf("%-*s %10" PRId64 " %14" PRId64 "  %s\n", width, text_at(topic, "name"),
               integer_at(topic, "messages"), integer_at(topic, "bytes"), text_at(topic, "type"));
    }
}

static void info_print(const json_t *json) {
    const json_t *compressions = json_object_get(json, "compression");
    bool is_recording = json_is_true(json_object_get(json, "is_recording"));
    printf("file:        %s, %" PRId64 " bytes", text_at(json, "path"), integer_at(json, "bytes"));
    if (integer_at(json, "files") > 1)
        printf(" in %" PRId64 " files", integer_at(json, "files"));
    putchar('\n');
    if (is_recording)
        recording_print(json);
    else
        printf("format:      MCAP, written by '%s'\n", text_at(json, "writer"));
    printf("compression: %s", json_array_size(compressions) ? "" : "none");
    for (size_t i = 0; i < json_array_size(compressions); i++)
        printf("%s%s", i ? ", " : "", json_string_value(json_array_get(compressions, i)));
    const char *damage = text_at(json, "damage"), *loss = text_at(json, "incomplete");
    if (loss && !damage)
        printf("\ndamage:      INCOMPLETE; the file is whole, but the run that wrote it failed: %s\n", loss);
    else
        printf("\ndamage:      %s\n", damage ? damage : "none");
    topics_print(json_object_get(json, "topics"));
    if (!is_recording)
        printf("\nThis is no recording of slamd's, so it cannot be replayed. If it is a ROS 2 bag with "
               "stereo images,\n"
               "play it with `slamd %s`.\n",
               text_at(json, "path"));
}

int command_info(int argc, char **argv) {
    const char *as_json = NULL, *path = NULL;
    const flag flags[] = {{"--json", NULL, "print a JSON object", &as_json}};
    const syntax syntax = {
        .command = "slamd info",
        .usage = "FILE.mcap [--json]",
        .about =
            "Reads all of a recording, or of any MCAP file, and says what it holds. If it is damaged, says\n"
            "what can still be read, and fails with 3. For a split recording, give its folder or its "
            "record.path.",
        .flags = flags,
        .flag_count = COUNT_OF(flags),
        .operand = &path,
    };
    int exit_code;
    if (!arguments_parse(&syntax, argc, argv, &exit_code))
        return exit_code;
    error error = {ERROR_CONFIG, "which file? Usage: slamd info FILE.mcap [--json]"};
    json_t *json = path ? path_json(path, &error) : NULL;
    if (!json)
        return log_error(&error);
    if (as_json) {
        json_dumpf(json, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        info_print(json);
    }
    fflush(stdout); /* so that damage comes last where both streams go to one place */
    const char *damage = text_at(json, "damage");
    if (damage)
        log_info("%s; its whole chunks can still be read%s", damage,
                 integer_at(json, "frames") > 0
                     ? ", and copied to a whole file with `slamd replay FILE --record NEW.mcap "
                       "--endpoint none --speed max`"
                     : "");
    exit_code = damage ? ERROR_INPUT : 0;
    json_decref(json);
    return exit_code;
}

#include "frontend/run_outputs.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* A keyframe's features cost more than many poses, so while nobody takes keyframes, only what the last one
 * can be made from is kept. */
typedef struct saved_keyframe {
    frame_set frame;
    motion_results motion;
} saved_keyframe;

static void keyframe_save(saved_keyframe *keyframe, const frame_set *frame, const motion_results *motion) {
    keyframe->frame.index = frame->index;
    keyframe->frame.time_ns = frame->time_ns;
    for (int side = 0; side < SIDES; side++)
        memcpy(keyframe->frame.images[side].pixels, frame->images[side].pixels,
               image_bytes(&frame->images[side]));
    motion_copy_all_but_tracks(&keyframe->motion, motion);
    tracks_copy(&keyframe->motion.tracks, &motion->tracks);
}

static void run_outputs_make_keyframe(void *maker, frame_visitor *visit, void *context) {
    run_outputs *outputs = maker;
    saved_keyframe *keyframe = outputs->keyframe;
    frame_report report = {
        .index = keyframe->frame.index, .time_ns = keyframe->frame.time_ns, .motion = &keyframe->motion};
    frontend_describe_keyframe(outputs->frontend, &keyframe->frame, &report, visit, context);
}

static bool config_has_endpoints(const config *config) {
    return config->publish.endpoints.count > 0 || config->publish.viewer_endpoints.count > 0;
}

bool run_outputs_open(run_outputs *outputs, const config *config, const rig *rig, frontend *frontend,
                      bool is_camera, uint64_t first_index, error *error) {
    outputs->frontend = frontend;
    if (config_has_endpoints(config) && config->tracking.enabled) {
        outputs->keyframe = memory_zeroed(1, sizeof *outputs->keyframe);
        if (!frontend_allocate_frame(frontend, &outputs->keyframe->frame, error))
            return false;
    }
    if (config->trajectory.path) {
        outputs->trajectory = trajectory_open(config, rig, first_index, error);
        if (!outputs->trajectory)
            return false;
    }
    outputs->device = compute_selector(frontend_compute(frontend));
    run_report run = {
        .config = config,
        .rig = rig,
        .device = outputs->device,
        .outputs = frontend_outputs(frontend),
        .is_camera = is_camera,
        .make_last_keyframe = run_outputs_make_keyframe,
        .keyframe_maker = outputs,
    };
    outputs->publisher = publisher_open(&run, error);
    return outputs->publisher != NULL;
}

void run_outputs_close(run_outputs *outputs) {
    publisher_close(outputs->publisher);
    trajectory_close(outputs->trajectory);
    free(outputs->keyframe);
    *outputs = (run_outputs){0};
}

bool run_outputs_want_early_pose(const config *config) {
    return config_has_endpoints(config) || config->trajectory.path;
}

bool run_outputs_await_room(run_outputs *outputs, const frame_report *report) {
    return (!outputs->trajectory || trajectory_await_room(outputs->trajectory)) &&
           publisher_await_room(outputs->publisher, topics_from_request(report));
}

bool run_outputs_send_pose(run_outputs *outputs, const frame_report *report, uint64_t skipped_count,
                           error *error) {
    outputs->has_sent_pose = true;
    return publisher_send_pose(outputs->publisher, report, error) &&
           (!outputs->trajectory || trajectory_write(outputs->trajectory, report, skipped_count, error));
}

bool run_outputs_send(run_outputs *outputs, const frontend_result *result, const frame_report *report,
                      uint64_t skipped_count, error *error) {
    if (strcmp(result->device, outputs->device) != 0)
        publisher_set_device(outputs->publisher, result->device);
    outputs->device = result->device;
    if (report->motion && !outputs->has_sent_pose &&
        !run_outputs_send_pose(outputs, report, skipped_count, error))
        return false;
    outputs->has_sent_pose = false;
    if (outputs->keyframe && frame_lacks_its_keyframe(report))
        keyframe_save(outputs->keyframe, result->frame, report->motion);
    return publisher_send(outputs->publisher, report, skipped_count, error);
}

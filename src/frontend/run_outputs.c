#include "frontend/run_outputs.h"

#include <string.h>

bool run_outputs_open(run_outputs *outputs, const config *config, const rig *rig, const frontend *frontend,
                      bool is_camera, uint64_t first_index, error *error) {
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
    };
    outputs->publisher = publisher_open(&run, error);
    return outputs->publisher != NULL;
}

void run_outputs_close(run_outputs *outputs) {
    publisher_close(outputs->publisher);
    trajectory_close(outputs->trajectory);
    *outputs = (run_outputs){0};
}

bool run_outputs_want_early_pose(const config *config) {
    return config->publish.endpoints.count > 0 || config->publish.viewer_endpoints.count > 0 ||
           config->trajectory.path;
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

bool run_outputs_send(run_outputs *outputs, const frame_report *report, const char *device,
                      uint64_t skipped_count, error *error) {
    if (strcmp(device, outputs->device) != 0)
        publisher_set_device(outputs->publisher, device);
    outputs->device = device;
    if (report->motion && !outputs->has_sent_pose && !run_outputs_send_pose(outputs, report, skipped_count, error))
        return false;
    outputs->has_sent_pose = false;
    return publisher_send(outputs->publisher, report, skipped_count, error);
}

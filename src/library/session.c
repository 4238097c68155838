#include "library/session.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/log.h"
#include "base/memory.h"
#include "library/output_thread.h"
#include "source/imu/imu_input.h"
#include "source/layouts/layout.h"
#include "source/source_rig.h"
#include "wire/rig_arrays.h"

#define RIG_ORIGIN "the front end's config"

struct library_session {
    session_setup setup;
    uv_rwlock_t reopening; /* of all below, until the first push. Other threads than the pushing one read */
    rig rig;
    frontend *frontend;
    run_outputs outputs;
    output_thread *output_thread; /* NULL if the config asks for no output */

    /* The pushing thread's. */
    frame_set *frames; /* a ring of the queue's length */
    imu_sample *imu_samples;
    int frame_position, last_position;
    _Atomic uint64_t skipped_count; /* once finished */

    /* The taking thread's. */
    slamd_session shown;
    slamd_rig shown_rig;
    rig_arrays shown_arrays;
    char *config_yaml;
    error failure;
    uint64_t last_index;
    uint32_t last_segment;
};

bool session_expects_depth(const config *config) {
    const source_settings *source = &config->source;
    return source->depth || source->depth_scale > 0 || layout_depth_scale(source->layout) > 0;
}

static bool sizes_find(const camera_settings *camera, bool has_depth, image sizes[SIDES],
                       bool *has_one_camera, error *error) {
    sizes[LEFT] = (image){0};
    sizes[RIGHT] = (image){.format = has_depth ? IMAGE_DISPARITY16 : IMAGE_GREY8};
    if (!source_rig_is_configured(camera, has_depth))
        return source_rig_refuse_missing(camera, has_depth, RIG_ORIGIN, error);
    calibration_notes notes = {.adopts_size = !camera->width || !camera->height};
    calibration_options options = source_rig_options(camera, &(inventory){0}, sizes);
    options.notes = &notes;
    rig rig = {.width = camera->width, .height = camera->height, .has_depth = has_depth};
    if (camera->calibration.count > 0 && !calibration_read((const char *const *)camera->calibration.items,
                                                           camera->calibration.count, &options, &rig, error))
        return false;
    for (int side = 0; side < SIDES && !notes.adopts_size; side++)
        sizes[side] = rig_input_size(&rig, side);
    *has_one_camera = camera->calibration.count == 0 || notes.has_one_camera;
    return true;
}

bool session_find_sizes(const config *config, image sizes[SIDES], error *error) {
    bool has_one_camera, expects_depth = session_expects_depth(config);
    return sizes_find(&config->camera, expects_depth, sizes, &has_one_camera, error) ||
           (!expects_depth && config->source.split == SPLIT_NONE &&
            sizes_find(&config->camera, true, sizes, &has_one_camera, &(struct error){0}) && has_one_camera);
}

static void session_pass_on(void *context, frontend_result *result) {
    library_session *session = context;
    queued_result *queued = result->tag;
    error error;
    if (result->report.results && topic_in(queued->topics, TOPIC_DEPTH) &&
        !frame_report_make_depth(&result->report, &error))
        result->report.results = NULL;
    queued->device = result->device;
    queued->is_lost = !result->report.results ||
                      !frame_view_fill(&queued->view, &result->report, queued->topics, queued->borrows);
    if (queued->is_lost && result->report.results) {
        error_format(&error, ERROR_DEVICE,
                     "a frame's results do not fit in memory; ask for fewer topics, or a shorter queue");
        result_queue_end(session->setup.results, SLAMD_NO_RESOURCES, &error);
    } else if (queued->is_lost && frontend_failed(session->frontend, &error)) {
        result_queue_end(session->setup.results, SLAMD_NO_DEVICE, &error);
    }
    frontend_release(session->frontend);
    result_queue_complete(session->setup.results);
}

static void session_deliver(void *context, frontend_result *result) {
    library_session *session = context;
    if (session->output_thread)
        output_thread_add(session->output_thread, result);
    else
        session_pass_on(session, result);
}

static void session_deliver_pose(void *context, frontend_result *result) {
    library_session *session = context;
    output_thread_add_pose(session->output_thread, result);
}

static bool session_allocate_frames(library_session *session, error *error) {
    size_t count = (size_t)session->setup.queue_length;
    session->frames = memory_zeroed(count, sizeof(frame_set));
    session->imu_samples = calloc(count * SESSION_MAX_IMU_SAMPLES, sizeof(imu_sample));
    if (!session->imu_samples)
        return error_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!frontend_allocate_frame(session->frontend, &session->frames[i], error))
            return false;
        session->frames[i].imu = session->imu_samples + i * SESSION_MAX_IMU_SAMPLES;
    }
    return true;
}

static bool session_check_topics(const library_session *session, error *error) {
    char wanted[TOPICS_TEXT_BYTES], offered[TOPICS_TEXT_BYTES];
    return session->setup.topics & session->shown.topics ||
           error_set(
               error, ERROR_CONFIG,
               "the config gives none of %s, only %s; choose among those, or check its `enabled` settings",
               topics_format(session->setup.topics, wanted), topics_format(session->shown.topics, offered));
}

static bool session_start_outputs(library_session *session, error *error) {
    const config *config = session->setup.config;
    if (!run_outputs_open(&session->outputs, config, &session->rig, session->frontend, session->setup.is_live,
                          0, error))
        return false;
    session->shown.id = publisher_session_id(session->outputs.publisher);
    bool publishes = config->publish.endpoints.count > 0 || config->publish.viewer_endpoints.count > 0;
    if (!publishes && !config->record.path && !config->trajectory.path)
        return true;
    char *description = publisher_describe(session->outputs.publisher);
    log_info("publishing %s", description);
    free(description);
    session->output_thread = output_thread_start(
        &(output_thread_setup){
            .outputs = &session->outputs,
            .frontend = session->frontend,
            .results = session->setup.results,
            .queue_length = session->setup.queue_length,
            .wait_for = config->publish.wait_for,
            .pass_on = session_pass_on,
            .context = session,
        },
        error);
    return session->output_thread != NULL;
}

static void session_describe(library_session *session) {
    const rig *rig = &session->rig;
    const compute *compute = frontend_compute(session->frontend);
    session->shown_rig = (slamd_rig){.width = (uint32_t)rig->width,
                                     .height = (uint32_t)rig->height,
                                     .fx = rig->fx,
                                     .fy = rig->fy,
                                     .cx = rig->cx,
                                     .cy = rig->cy,
                                     .baseline = rig->baseline_m,
                                     .body_from_left = session->shown_arrays.body_from_left};
    session->shown_arrays = rig_to_arrays(rig);
    if (rig->imu.is_present) {
        session->shown_rig.imu_from_left = session->shown_arrays.imu_from_left;
        session->shown_rig.imu_noise = session->shown_arrays.imu_noise;
        session->shown_rig.imu_time_offset = rig->imu.time_offset_s;
        session->shown_rig.is_imu_time_offset_fixed = rig->imu.is_time_offset_fixed;
    }
    memcpy(session->shown_rig.rectified_from_left, rig->rectified_from_left, sizeof rig->rectified_from_left);
    session->config_yaml = config_to_yaml(session->setup.config);
    session->shown = (slamd_session){
        .topics = topics_from_outputs(frontend_outputs(session->frontend), rig->imu.is_present) &
                  ~(1U << TOPIC_SESSION),
        .rig = &session->shown_rig,
        .slamd_version = SLAMD_VERSION,
        .device = compute_selector(compute),
        .config_yaml = session->config_yaml,
        .error = "",
    };
}

static slamd_status status_of(const error *error, slamd_status device_status) {
    return error->code == ERROR_DEVICE   ? device_status
           : error->code == ERROR_OUTPUT ? SLAMD_BAD_OUTPUT
                                         : SLAMD_BAD_CONFIG;
}

static bool session_make_rig(library_session *session, const image sizes[SIDES], error *error) {
    const config *config = session->setup.config;
    if (session->setup.description)
        return description_make_rig(session->setup.description, config, sizes, &session->rig, error);
    return source_rig_for_dataset(&config->camera, &(inventory){0}, RIG_ORIGIN, "the first image", sizes,
                                  &session->rig, error) &&
           imu_input_open_rig(&config->imu, &session->rig, error);
}

static slamd_status session_start(library_session *session, const image sizes[SIDES], error *error) {
    const config *config = session->setup.config;
    frontend_options options = {.queue_length = session->setup.queue_length,
                                .alternates_lanes = true,
                                .deliver = session_deliver,
                                .deliver_pose =
                                    run_outputs_want_early_pose(config) ? session_deliver_pose : NULL,
                                .context = session};
    if (!session_make_rig(session, sizes, error))
        return status_of(error, SLAMD_NO_RESOURCES);
    session->rig.imu.is_optional = config->imu.enabled == TOGGLE_AUTO;
    session->frontend = frontend_open(config, &session->rig, &options, error);
    if (!session->frontend)
        return status_of(error, SLAMD_NO_DEVICE);
    session_describe(session);
    if (!session_check_topics(session, error))
        return SLAMD_NO_TOPICS;
    if (!session_allocate_frames(session, error) || !session_start_outputs(session, error))
        return status_of(error, SLAMD_NO_RESOURCES);
    return SLAMD_OK;
}

slamd_status session_open(const session_setup *setup, const image sizes[SIDES], library_session **result,
                          error *error) {
    library_session *session = memory_zeroed(1, sizeof *session);
    session->setup = *setup;
    uv_rwlock_init(&session->reopening);
    slamd_status status = session_start(session, sizes, error);
    if (status == SLAMD_OK)
        *result = session;
    else
        session_close(session);
    return status;
}

static void session_release(library_session *session) {
    output_thread_close(session->output_thread);
    run_outputs_close(&session->outputs);
    frontend_close(session->frontend);
    free(session->config_yaml);
    free(session->imu_samples);
    free(session->frames);
    session->output_thread = NULL;
    session->frontend = NULL;
    session->config_yaml = NULL;
    session->imu_samples = NULL;
    session->frames = NULL;
    session->shown.id = session->shown.device = session->shown.config_yaml = "";
}

void session_close(library_session *session) {
    if (!session)
        return;
    session_release(session);
    uv_rwlock_destroy(&session->reopening);
    free(session);
}

slamd_status session_reopen(library_session *session, const image sizes[SIDES], error *error) {
    uv_rwlock_wrlock(&session->reopening);
    if (session->output_thread)
        output_thread_abandon(session->output_thread);
    session_release(session);
    slamd_status status = session_start(session, sizes, error);
    if (status != SLAMD_OK)
        session_release(session);
    uv_rwlock_wrunlock(&session->reopening);
    return status;
}

const rig *session_rig(const library_session *session) {
    return &session->rig;
}

/* Frames that come one at a time all use the first buffer, which then stays in the caches. */
frame_set *session_next_frame(library_session *session) {
    bool is_alone = result_queue_count(session->setup.results).unfinished == 0;
    session->frame_position = is_alone ? 0 : (session->last_position + 1) % session->setup.queue_length;
    return &session->frames[session->frame_position];
}

static void session_complete_all(library_session *session) {
    uv_rwlock_rdlock(&session->reopening);
    while (session->frontend && frontend_help(session->frontend))
        continue;
    uv_rwlock_rdunlock(&session->reopening);
}

/* With outputs, the odometry runs even while nobody wants a pose, as the daemon's does. */
void session_push(library_session *session, topic_set topics, uint64_t skipped_count, bool is_awaited) {
    frame_set *frame = &session->frames[session->frame_position];
    session->last_position = session->frame_position;
    unsigned outputs = topics_outputs(topics);
    if (session->output_thread)
        outputs |= publisher_wanted_outputs(session->outputs.publisher) | OUTPUT_TRACKING;
    queued_result *queued = result_queue_push(session->setup.results);
    queued->topics = topics;
    queued->segment = frame->segment;
    queued->skipped_count = skipped_count;
    queued->borrows =
        is_awaited && !session->output_thread && compute_lane_count(frontend_compute(session->frontend)) > 1;
    frontend_push(session->frontend, frame, outputs & frontend_outputs(session->frontend), queued,
                  is_awaited ? PUSH_AND_HELP : PUSH_AND_RETURN);
    if (is_awaited)
        session_complete_all(session);
}

void session_flush(library_session *session) {
    session_complete_all(session);
    result_queue_await_completion(session->setup.results);
}

void session_stop(library_session *session) {
    uv_rwlock_rdlock(&session->reopening);
    if (session->outputs.publisher)
        publisher_stop(session->outputs.publisher);
    if (session->outputs.trajectory)
        trajectory_stop(session->outputs.trajectory);
    uv_rwlock_rdunlock(&session->reopening);
}

bool session_awaits_subscribers(const library_session *session) {
    return session->output_thread && output_thread_awaits_subscribers(session->output_thread);
}

void session_finish(library_session *session, bool is_stopped, uint64_t skipped_count) {
    session->skipped_count = skipped_count;
    if (session->frontend)
        frontend_end(session->frontend);
    if (session->output_thread)
        output_thread_finish(session->output_thread, is_stopped ? SESSION_STOPPED : SESSION_FINISHED,
                             skipped_count);
}

/* With outputs, one frame more would delay that which is on its way through them. */
void session_help(library_session *session) {
    result_counts counts = result_queue_count(session->setup.results);
    uv_rwlock_rdlock(&session->reopening);
    if (session->frontend && !session->output_thread && counts.in_flight == counts.unfinished)
        frontend_help(session->frontend);
    uv_rwlock_rdunlock(&session->reopening);
}

const slamd_frame *session_show_result(library_session *session, queued_result *result) {
    slamd_frame *frame = &result->view.frame;
    bool is_first = session->shown.frames_published++ == 0;
    session->shown.frames_skipped = result->skipped_count;
    session->shown.device = result->device;
    frame->session = &session->shown;
    frame->jumped = !is_first && result->segment != session->last_segment;
    frame->gap = is_first || frame->jumped ? 0 : frame->index - session->last_index - 1;
    session->last_index = frame->index;
    session->last_segment = result->segment;
    return frame;
}

const slamd_session *session_show_status(library_session *session) {
    slamd_session *shown = &session->shown;
    slamd_status status = result_queue_status(session->setup.results, &session->failure);
    if (status == SLAMD_OK || result_queue_count(session->setup.results).in_flight > 0)
        return shown;
    bool has_failed = status != SLAMD_FINISHED && status != SLAMD_STOPPED;
    shown->state = has_failed ? SLAMD_FAILED : status;
    shown->error = has_failed ? session->failure.message : "";
    if (session->skipped_count > shown->frames_skipped)
        shown->frames_skipped = session->skipped_count;
    return shown;
}

#include "daemon/live.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/run.h"

/* A seek drops frames that have been tracked, so the numbers that must have no gaps are counted as they
 * leave. */
typedef struct numbering {
    bool has_started;
    /* Of the last frame published: as it left, and as the odometry had it. */
    uint32_t segment, tracked_segment;
    uint64_t keyframe_count;
    bool is_renumbered;
    motion_results renumbered;
} numbering;

typedef struct live {
    producer producer;
    run *run;
    grabber *grabber;
    source_reader *reader; /* the grabber's */
    numbering numbering;
} live;

static bool live_start(void *self, job *job, error *error) {
    live *live = self;
    frontend *frontend = live->run->frontend;
    frame_set *frame = grabber_take(live->grabber);
    if (!frame) {
        source_reader_failed(live->reader, error);
        return false;
    }
    job->index = (int64_t)frame->index;
    job->start_ns = clock_now_ns();
    job->outputs =
        publisher_wanted_outputs(live->producer.publisher) | (frontend_outputs(frontend) & OUTPUT_TRACKING);
    frontend_push(frontend, frame, job->outputs, job, PUSH_AND_START);
    return true;
}

static void live_deliver_pose(void *context, frontend_result *result) {
    (void)context;
    job *job = result->tag;
    job->result = result;
    job->hand_over(job, false);
}

static void live_deliver(void *context, frontend_result *result) {
    (void)context;
    job *job = result->tag;
    if (!job->is_handed_over)
        job->result = result;
    job->hand_over(job, true);
}

static void live_end(void *self) {
    live *live = self;
    frontend_end(live->run->frontend);
}

static bool live_check(void *self, const job *job, error *error) {
    live *live = self;
    return job->result->report.results || !frontend_failed(live->run->frontend, error);
}

static bool live_await_room(void *self, const job *job) {
    live *live = self;
    return run_outputs_await_room(&live->run->outputs, &job->result->report);
}

static bool live_add_outputs(void *self, job *job, unsigned outputs, error *error) {
    live *live = self;
    job->outputs |= outputs;
    return frontend_add_outputs(live->run->frontend, job->result, outputs, error);
}

/* Leaves out the tracks, which may not be there yet. */
static void numbering_advance(numbering *numbering, const motion_results *motion) {
    uint64_t keyframe_number = numbering->keyframe_count;
    numbering->segment += numbering->has_started && motion->pose.segment != numbering->tracked_segment;
    numbering->has_started = true;
    numbering->tracked_segment = motion->pose.segment;
    numbering->keyframe_count += motion->pose.is_keyframe;
    numbering->is_renumbered = numbering->segment != motion->pose.segment ||
                               (motion->pose.is_keyframe && motion->keyframe_number != keyframe_number);
    if (!numbering->is_renumbered)
        return;
    motion_results *renumbered = &numbering->renumbered;
    motion_copy_all_but_tracks(renumbered, motion);
    renumbered->pose.segment = numbering->segment;
    renumbered->keyframe_number = keyframe_number;
}

static uint64_t live_skipped_count(live *live) {
    return source_reader_read_status(live->reader).skipped;
}

static bool live_send_pose(void *self, const job *job, error *error) {
    live *live = self;
    const frame_report *tracked = &job->result->report;
    numbering *numbering = &live->numbering;
    numbering_advance(numbering, tracked->motion);
    frame_report report = {.index = tracked->index,
                           .time_ns = tracked->time_ns,
                           .motion = numbering->is_renumbered ? &numbering->renumbered : tracked->motion};
    return run_outputs_send_pose(&live->run->outputs, &report, live_skipped_count(live), error);
}

static bool live_send(void *self, const job *job, error *error) {
    live *live = self;
    frame_report report = job->result->report;
    numbering *numbering = &live->numbering;
    if (report.motion && !live->run->outputs.has_sent_pose)
        numbering_advance(numbering, report.motion);
    if (report.motion && numbering->is_renumbered) {
        tracks_copy(&numbering->renumbered.tracks, &report.motion->tracks);
        report.motion = &numbering->renumbered;
    }
    return run_outputs_send(&live->run->outputs, job->result, &report, live_skipped_count(live), error);
}

static void live_release(void *self, const job *job) {
    live *live = self;
    source_reader_release(live->reader, job->result->frame);
    frontend_release(live->run->frontend);
}

static bool live_finish_outputs(void *self, bool is_whole, error *error) {
    live *live = self;
    trajectory *trajectory = live->run->outputs.trajectory;
    return (!trajectory || trajectory_finish(trajectory, is_whole ? live_skipped_count(live) : 0, error)) &&
           source_reader_check_loss(live->reader, error);
}

static void live_halt(void *self) {
    live *live = self;
    grabber_stop(live->grabber);
    if (live->run->outputs.trajectory)
        trajectory_stop(live->run->outputs.trajectory);
}

static producer_status live_read_status(void *self) {
    live *live = self;
    return (producer_status){
        .device = compute_selector(frontend_compute(live->run->frontend)),
        .input = grabber_read_status(live->grabber),
        .frontend = frontend_read_status(live->run->frontend),
    };
}

static producer *live_make(run *run, grabber *grabber) {
    const source_info *source = source_describe(run->source);
    live *live = memory_zeroed(1, sizeof *live);
    live->run = run;
    live->grabber = grabber;
    live->reader = grabber_reader(grabber);
    live->producer = (producer){
        .self = live,
        .config = run->config,
        .publisher = run->outputs.publisher,
        .playback = grabber_playback(grabber),
        .job_count = compute_lane_count(frontend_compute(run->frontend)),
        .input = source->path ? source->path : "the rendered sample",
        .session_id = publisher_session_id(run->outputs.publisher),
        .frame_count = run->config->source.loop || source->pair_count == 0 ? 0 : source->selected_count,
        .is_tracking = run->config->tracking.enabled,
        .start = live_start,
        .end = live_end,
        .check = live_check,
        .await_room = live_await_room,
        .add_outputs = live_add_outputs,
        .send_pose = live_send_pose,
        .send = live_send,
        .release = live_release,
        .finish_outputs = live_finish_outputs,
        .halt = live_halt,
        .read_status = live_read_status,
    };
    return &live->producer;
}

producer *live_open(const config *config, source *source, error *error) {
    frontend_options options = {.stops_on_setup_fault = true,
                                .deliver = live_deliver,
                                .deliver_pose =
                                    run_outputs_want_early_pose(config) ? live_deliver_pose : NULL};
    run *run = run_open_with(config, source, &options, error);
    grabber *grabber = run ? grabber_open(config, run->source, run->frames, run->frame_count, error) : NULL;
    if (grabber)
        return live_make(run, grabber);
    run_close(run);
    return NULL;
}

void live_close(producer *producer) {
    live *live = producer->self;
    grabber_close(live->grabber);
    run_close(live->run);
    free(live);
}

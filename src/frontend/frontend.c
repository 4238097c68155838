#include "frontend/frontend.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "frontend/steps.h"

typedef struct slot {
    frame_work work;
    frontend *frontend;
    bool has_helper; /* so the odometry thread leaves it alone */
    bool is_started; /* false if that failed, or was not tried */
} slot;

struct frontend {
    steps steps;
    frontend_options options;
    int lane_count, slot_count;
    slot *slots; /* a ring, by the frames' numbers */
    uv_thread_t thread;
    bool has_thread;
    atomic_bool has_failed;
    error failure; /* the first; written under the lock, before `has_failed` */

    uv_mutex_t lock;                               /* of all below */
    uv_cond_t has_work, has_changed;               /* for the odometry thread, and for callers */
    uint64_t pushed, started, delivered, released; /* counts of frames */
    bool is_starting, is_completing;               /* a thread is taking that step, without the lock */
    uv_thread_t completer;                         /* the thread that is completing */
    int last_lane;
    bool has_lost_frame; /* so later ones would follow a gap */
    bool is_closing;
};

static slot *frontend_slot(const frontend *frontend, uint64_t number) {
    return &frontend->slots[number % (uint64_t)frontend->slot_count];
}

static bool frontend_has_gpu(const frontend *frontend) {
    return compute_device(frontend->steps.compute)->type != DEVICE_CPU;
}

/* The functions down to frontend_step are called, and return, with the lock held. */

static bool frontend_can_start(const frontend *frontend, bool is_helper) {
    return !frontend->is_starting && frontend->started < frontend->pushed &&
           frontend->started < frontend->released + (uint64_t)frontend->lane_count &&
           (is_helper || !frontend_slot(frontend, frontend->started)->has_helper);
}

static bool frontend_can_complete(const frontend *frontend, bool is_helper) {
    return !frontend->is_completing && frontend->delivered < frontend->started &&
           (is_helper || !frontend_slot(frontend, frontend->delivered)->has_helper);
}

static void frontend_notify(frontend *frontend) {
    if (frontend_can_start(frontend, false) || frontend_can_complete(frontend, false))
        uv_cond_signal(&frontend->has_work);
    uv_cond_broadcast(&frontend->has_changed);
}

static void frontend_fail(frontend *frontend, const error *error) {
    if (!frontend->has_failed)
        frontend->failure = *error;
    frontend->has_failed = true;
}

/* Frames that come one at a time use as few lanes as they may, whose memory then stays in the caches. */
static void frontend_start(frontend *frontend) {
    slot *slot = frontend_slot(frontend, frontend->started);
    bool is_alone = frontend->started == frontend->released;
    bool takes_first = is_alone && (frontend->last_lane != 0 || !frontend->options.alternates_lanes);
    slot->work.lane = frontend->last_lane =
        takes_first ? 0 : (frontend->last_lane + 1) % frontend->lane_count;
    if (!frontend->has_failed) {
        frontend->is_starting = true;
        uv_mutex_unlock(&frontend->lock);
        error error;
        slot->is_started = steps_start(&frontend->steps, &slot->work, &error);
        uv_mutex_lock(&frontend->lock);
        frontend->is_starting = false;
        if (!slot->is_started)
            frontend_fail(frontend, &error);
    }
    frontend->started++;
    frontend_notify(frontend);
}

/* Without the lock. */
static bool frontend_work_on(frontend *frontend, frame_work *work, error *error) {
    if (!steps_find_pose(&frontend->steps, work, error))
        return false;
    if (frontend->options.deliver_pose && work->result.report.motion)
        frontend->options.deliver_pose(frontend->options.context, &work->result);
    return steps_complete(&frontend->steps, work, error);
}

static void frontend_complete(frontend *frontend) {
    slot *slot = frontend_slot(frontend, frontend->delivered);
    frontend_result *result = &slot->work.result;
    bool is_lost = frontend->has_lost_frame || !slot->is_started;
    frontend->is_completing = true;
    frontend->completer = uv_thread_self();
    uv_mutex_unlock(&frontend->lock);

    error error;
    if (!is_lost && !frontend_work_on(frontend, &slot->work, &error)) {
        is_lost = true;
        uv_mutex_lock(&frontend->lock);
        frontend_fail(frontend, &error);
        uv_mutex_unlock(&frontend->lock);
    }
    if (is_lost && slot->is_started)
        steps_discard(&frontend->steps, &slot->work);
    if (is_lost)
        result->report.results = NULL;
    result->device = compute_selector(frontend->steps.compute);
    frontend->options.deliver(frontend->options.context, result);

    uv_mutex_lock(&frontend->lock);
    frontend->has_lost_frame = is_lost;
    frontend->is_completing = false;
    frontend->delivered++;
    frontend_notify(frontend);
}

/* False if no step can be taken now. A start keeps a GPU busy, but on a CPU it would delay the older frame.
 */
static bool frontend_step(frontend *frontend, bool is_helper) {
    bool can_start = frontend_can_start(frontend, is_helper);
    bool can_complete = frontend_can_complete(frontend, is_helper);
    if (can_start && (!can_complete || frontend_has_gpu(frontend)))
        frontend_start(frontend);
    else if (can_complete)
        frontend_complete(frontend);
    return can_start || can_complete;
}

static void odometry_thread_run(void *argument) {
    frontend *frontend = argument;
    uv_mutex_lock(&frontend->lock);
    while (!frontend->is_closing)
        if (!frontend_step(frontend, false))
            uv_cond_wait(&frontend->has_work, &frontend->lock);
    uv_mutex_unlock(&frontend->lock);
}

static bool frontend_prepare(frontend *frontend, error *error) {
    int queue_length = frontend->options.queue_length;
    frontend->lane_count = compute_lane_count(frontend->steps.compute);
    frontend->slot_count = queue_length > frontend->lane_count ? queue_length : frontend->lane_count;
    frontend->slots = memory_zeroed((size_t)frontend->slot_count, sizeof(slot));
    int status = thread_start(&frontend->thread, odometry_thread_run, frontend);
    frontend->has_thread = status == 0;
    return frontend->has_thread || thread_refuse(status, error);
}

frontend *frontend_open(const config *config, const rig *rig, const frontend_options *options, error *error) {
    frontend *frontend = memory_zeroed(1, sizeof *frontend);
    frontend->options = *options;
    uv_mutex_init(&frontend->lock);
    uv_cond_init(&frontend->has_work);
    uv_cond_init(&frontend->has_changed);
    frontend->steps.stops_on_setup_fault = options->stops_on_setup_fault;
    frontend->steps.is_pose_urgent = options->deliver_pose;
    frontend->steps.skips_screening = options->skips_screening;
    frontend->steps.hides_findings = options->hides_findings;
    if (steps_open(&frontend->steps, config, rig, error) && frontend_prepare(frontend, error))
        return frontend;
    frontend_close(frontend);
    return NULL;
}

void frontend_close(frontend *frontend) {
    if (!frontend)
        return;
    uv_mutex_lock(&frontend->lock);
    frontend->is_closing = true;
    uv_cond_signal(&frontend->has_work);
    uv_mutex_unlock(&frontend->lock);
    if (frontend->has_thread)
        uv_thread_join(&frontend->thread);
    steps_close(&frontend->steps);
    uv_cond_destroy(&frontend->has_changed);
    uv_cond_destroy(&frontend->has_work);
    uv_mutex_destroy(&frontend->lock);
    free(frontend->slots);
    free(frontend);
}

compute *frontend_compute(const frontend *frontend) {
    return frontend->steps.compute;
}

unsigned frontend_outputs(const frontend *frontend) {
    return frontend->steps.outputs;
}

const tracker *frontend_tracker(const frontend *frontend) {
    return frontend->steps.tracker;
}

bool frontend_allocate_frame(frontend *frontend, frame_set *frame, error *error) {
    *frame = (frame_set){.image_count = SIDES};
    return compute_allocate_pair(frontend->steps.compute, frame->images, error);
}

/* Later work on a delivered frame counts as completing one, so that at most two threads are in the device's
 * code at once. False if this thread is completing one already, and so is within `deliver`. */
static bool later_work_begin(frontend *frontend) {
    uv_thread_t self = uv_thread_self();
    uv_mutex_lock(&frontend->lock);
    bool is_within = frontend->is_completing && uv_thread_equal(&frontend->completer, &self);
    while (frontend->is_completing && !is_within)
        uv_cond_wait(&frontend->has_changed, &frontend->lock);
    frontend->is_completing = true;
    frontend->completer = self;
    uv_mutex_unlock(&frontend->lock);
    return !is_within;
}

/* `failure` is NULL if there was none. */
static void later_work_end(frontend *frontend, bool has_begun, frontend_result *result,
                           const error *failure) {
    result->device = compute_selector(frontend->steps.compute);
    uv_mutex_lock(&frontend->lock);
    if (failure)
        frontend_fail(frontend, failure);
    frontend->is_completing = !has_begun;
    frontend_notify(frontend);
    uv_mutex_unlock(&frontend->lock);
}

static bool slot_make_depth(void *context, error *error) {
    slot *slot = context;
    bool has_begun = later_work_begin(slot->frontend);
    bool is_made = steps_make_depth(&slot->frontend->steps, &slot->work, error);
    later_work_end(slot->frontend, has_begun, &slot->work.result, is_made ? NULL : error);
    return is_made;
}

static frontend_result result_make(const frontend *frontend, frame_set *frame, unsigned outputs, void *tag) {
    return (frontend_result){
        .frame = frame,
        .tag = tag,
        .report = {.index = frame->index,
                   .time_ns = frame->time_ns,
                   .outputs = outputs,
                   .has_imu = frontend->steps.rig.imu.is_present,
                   .imu_count = frame->imu_count,
                   .imu = frame->imu},
    };
}

void frontend_push(frontend *frontend, frame_set *frame, unsigned outputs, void *tag, push_mode mode) {
    uv_mutex_lock(&frontend->lock);
    uint64_t number = frontend->pushed++;
    slot *slot = frontend_slot(frontend, number);
    slot->work.result = result_make(frontend, frame, outputs, tag);
    slot->work.result.report.make_depth = slot_make_depth;
    slot->work.result.report.depth_context = slot;
    slot->frontend = frontend;
    slot->has_helper = mode == PUSH_AND_HELP;
    slot->is_started = false;
    if ((mode != PUSH_AND_RETURN || frontend_has_gpu(frontend)) && frontend->started == number &&
        frontend_can_start(frontend, true))
        frontend_start(frontend);
    else
        frontend_notify(frontend);
    uv_mutex_unlock(&frontend->lock);
}

bool frontend_help(frontend *frontend) {
    uv_mutex_lock(&frontend->lock);
    uint64_t oldest = frontend->delivered;
    bool is_pending = oldest < frontend->pushed;
    while (is_pending && frontend->delivered == oldest)
        if (!frontend_step(frontend, true))
            uv_cond_wait(&frontend->has_changed, &frontend->lock);
    uv_mutex_unlock(&frontend->lock);
    return is_pending;
}

bool frontend_add_outputs(frontend *frontend, frontend_result *result, unsigned outputs, error *error) {
    bool has_begun = later_work_begin(frontend);
    result->report.outputs |= outputs;
    bool is_added = steps_require(&frontend->steps, (frame_work *)result, outputs, error);
    later_work_end(frontend, has_begun, result, is_added ? NULL : error);
    return is_added;
}

void frontend_describe_keyframe(frontend *frontend, const frame_set *frame, frame_report *report,
                                frame_visitor *visit, void *context) {
    uv_mutex_lock(&frontend->lock);
    while (frontend->is_starting || frontend->is_completing)
        uv_cond_wait(&frontend->has_changed, &frontend->lock);
    if (!frontend->has_failed) {
        frontend->is_starting = frontend->is_completing = true;
        frontend->completer = uv_thread_self();
        bool is_idle = frontend->started == frontend->released;
        frame_work *lender = is_idle ? NULL : &frontend_slot(frontend, frontend->released)->work;
        uv_mutex_unlock(&frontend->lock);
        error error;
        bool is_done =
            steps_describe_keyframe(&frontend->steps, lender, frame, report, visit, context, &error);
        uv_mutex_lock(&frontend->lock);
        if (!is_done) {
            frontend_fail(frontend, &error);
            frontend->has_lost_frame = true;
        }
        if (!is_done && lender && frontend->delivered > frontend->released)
            lender->result.report.results = NULL;
        frontend->is_starting = frontend->is_completing = false;
        frontend_notify(frontend);
    }
    uv_mutex_unlock(&frontend->lock);
}

void frontend_release(frontend *frontend) {
    uv_mutex_lock(&frontend->lock);
    frontend->released++;
    frontend_notify(frontend);
    uv_mutex_unlock(&frontend->lock);
}

void frontend_end(frontend *frontend) {
    while (frontend_help(frontend))
        continue;
    finding_log_finish(&frontend->steps.findings);
}

bool frontend_failed(const frontend *frontend, error *error) {
    bool has_failed = frontend->has_failed;
    if (has_failed && error)
        *error = frontend->failure;
    return has_failed;
}

frontend_status frontend_read_status(const frontend *frontend) {
    const meter *meters = frontend->steps.meters;
    frontend_status status = {
        .compute_ns = meter_mean_ns(&meters[METER_START]) + meter_mean_ns(&meters[METER_FINISH]),
        .odometry_ns = meter_mean_ns(&meters[METER_ODOMETRY]),
    };
    int64_t now_ns = clock_now_ns();
    for (step_meter step = 0; step < STEP_METERS; step++) {
        int64_t busy_ns = meter_busy_ns(&meters[step], now_ns);
        if (busy_ns > status.busy_ns) {
            status.busy_with = step == METER_ODOMETRY ? "tracking" : "a call to the device";
            status.busy_ns = busy_ns;
        }
    }
    return status;
}

bool frontend_profile(frontend *frontend, frame_set *frame, unsigned outputs, profile *profile,
                      error *error) {
    frame_work *work = &frontend->slots[0].work;
    work->result = result_make(frontend, frame, outputs, NULL);
    work->lane = 0;
    return steps_profile(&frontend->steps, work, profile, error);
}

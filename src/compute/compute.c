/* Each call is a step that can be run again on another device. A lane remembers its pair, and is done again
 * only when its caller next needs it: before that, the pair may already have gone back to the grabber. */
#include "compute/compute.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compute/failover.h"
#include "compute/match.h"

/* Only the thread that has the lane touches it. */
typedef struct lane {
    uint8_t *pair;
    unsigned outputs;
    bool is_saved; /* by failover_save_image */
    const shift *started_in;
    /* Callers hold its address across a second start, which may be on another device. Its arrays lie in the
     * engine that finished it. */
    pair_results results;
} lane;

struct compute {
    plan plan;
    failover *failover;
    lane *lanes;
    nearest_task nearest;
};

/* What a step on a lane is given. */
typedef struct lane_call {
    compute *compute;
    int lane;
    const track_task *task;
} lane_call;

compute *compute_open(const config *config, const rig *rig, error *error) {
    plan plan = plan_make(config, rig);
    failover *failover = failover_open(config, rig, &plan, error);
    if (!failover)
        return NULL;
    compute *compute = memory_zeroed(1, sizeof *compute);
    compute->plan = plan;
    compute->failover = failover;
    compute->lanes = memory_zeroed((size_t)failover_lane_count(failover), sizeof(lane));
    if (plan.outputs & OUTPUT_FEATURES)
        compute->nearest = match_task_make((size_t)plan.surf.capacity, (size_t)plan.surf.length);
    return compute;
}

void compute_close(compute *compute) {
    if (!compute)
        return;
    failover_close(compute->failover);
    match_task_free(&compute->nearest);
    free(compute->lanes);
    free(compute);
}

const char *compute_selector(const compute *compute) {
    return compute_device(compute)->selector;
}

const device_info *compute_device(const compute *compute) {
    return &failover_current(compute->failover)->device;
}

unsigned compute_outputs(const compute *compute) {
    return compute->plan.outputs;
}

int compute_lane_count(const compute *compute) {
    return failover_lane_count(compute->failover);
}

int compute_track_levels(const compute *compute) {
    return compute->plan.track_levels;
}

static bool allocate_step(shift *shift, void *context, error *error) {
    uint8_t **pixels = context;
    *pixels = shift_allocate_pair(shift, error);
    return *pixels != NULL;
}

bool compute_allocate_pair(compute *compute, image pair[SIDES], error *error) {
    uint8_t *pixels = NULL;
    if (!failover_run(compute->failover, allocate_step, &pixels, error))
        return false;
    plan_place_images(&compute->plan, pixels, pair);
    return true;
}

static bool start_step(shift *shift, void *context, error *error) {
    const lane_call *call = context;
    lane *lane = &call->compute->lanes[call->lane];
    uint8_t *pair = lane->pair;
    if (shift->copies)
        pair = memcpy(shift->copies[call->lane], pair, SIDES * plan_image_pitch(&call->compute->plan));
    lane->started_in = shift;
    if (!shift->device.backend->start(shift->engine, call->lane, pair, lane->outputs, error))
        return false;
    /* While a GPU works the copy delays nothing. On a CPU it would, so there it waits for a keyframe. */
    lane->is_saved = lane->outputs & OUTPUT_TRACKING && shift->device.type != DEVICE_CPU;
    if (lane->is_saved)
        failover_save_image(call->compute->failover, call->lane, lane->pair);
    return true;
}

bool compute_start(compute *compute, int lane, const image pair[SIDES], unsigned outputs, error *error) {
    compute->lanes[lane].pair = pair[LEFT].pixels;
    compute->lanes[lane].outputs = outputs & compute->plan.outputs;
    return failover_run(compute->failover, start_step, &(lane_call){compute, lane, NULL}, error);
}

static bool finish_step(shift *shift, void *context, error *error) {
    const lane_call *call = context;
    lane *lane = &call->compute->lanes[call->lane];
    if (lane->started_in != shift && !start_step(shift, context, error))
        return false;
    const pair_results *results = shift->device.backend->finish(shift->engine, call->lane, error);
    if (results)
        lane->results = *results;
    return results != NULL;
}

const pair_results *compute_finish(compute *compute, int lane, error *error) {
    bool is_done = failover_run(compute->failover, finish_step, &(lane_call){compute, lane, NULL}, error);
    return is_done ? &compute->lanes[lane].results : NULL;
}

/* Tracking needs the lane's pyramids on this device. The caller keeps the results that it has. */
static bool lane_bring_over(shift *shift, lane_call *call, error *error) {
    return call->compute->lanes[call->lane].started_in == shift ||
           (start_step(shift, call, error) &&
            shift->device.backend->finish(shift->engine, call->lane, error));
}

static bool track_step(shift *shift, void *context, error *error) {
    lane_call *call = context;
    return lane_bring_over(shift, call, error) &&
           shift->device.backend->track(shift->engine, call->lane, call->task, error);
}

static bool compute_track(compute *compute, int lane, const track_task *task, error *error) {
    return task->count == 0 ||
           failover_run(compute->failover, track_step, &(lane_call){compute, lane, task}, error);
}

bool compute_follow(compute *compute, int lane, const track_request *requests, int count,
                    track_result *results, error *error) {
    track_task task = {.requests = requests, .count = count, .results = results};
    return compute_track(compute, lane, &task, error);
}

bool compute_find_corners(compute *compute, int lane, const corner_cell *cells, int count,
                          track_result *results, error *error) {
    track_task task = {.cells = cells, .count = count, .results = results};
    return compute_track(compute, lane, &task, error);
}

static bool keep_step(shift *shift, void *context, error *error) {
    lane_call *call = context;
    if (!lane_bring_over(shift, call, error) ||
        !shift->device.backend->keep_reference(shift->engine, call->lane, error))
        return false;
    lane *lane = &call->compute->lanes[call->lane];
    if (!lane->is_saved)
        failover_save_image(call->compute->failover, call->lane, lane->pair);
    failover_note_reference(call->compute->failover, call->lane);
    lane->is_saved = false;
    return true;
}

bool compute_keep_reference(compute *compute, int lane, error *error) {
    return failover_run(compute->failover, keep_step, &(lane_call){compute, lane, NULL}, error);
}

static bool nearest_step(shift *shift, void *context, error *error) {
    return shift->device.backend->find_nearest(shift->engine, context, error);
}

int compute_match(compute *compute, const keypoint_set *a, const keypoint_set *b, float ratio,
                  keypoint_match *matches, error *error) {
    if (!match_task_fill(&compute->nearest, a, b))
        return 0;
    if (!failover_run(compute->failover, nearest_step, &compute->nearest, error))
        return -1;
    return match_task_read(&compute->nearest, ratio, matches);
}

bool compute_profile(compute *compute, const image pair[SIDES], unsigned outputs, profile *profile,
                     error *error) {
    const shift *shift = failover_current(compute->failover);
    if (shift->previous)
        return error_set(error, ERROR_DEVICE,
                         "%s failed, so the times would be of two devices; measure again with `--device %s`",
                         shift->previous->device.selector, shift->device.selector);
    profile->count = 0;
    return shift->device.backend->profile(shift->engine, pair[LEFT].pixels, outputs & compute->plan.outputs,
                                          profile, error);
}

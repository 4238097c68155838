/* Each call is a step that can be run again on another device. A lane remembers its pair, and is done again
 * only when its caller next needs it: before that, the pair may already have gone back to the grabber. */
#include "compute/compute.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compute/depth_sensor.h"
#include "compute/failover.h"
#include "stages/align/stage.h"
#include "stages/depth/stage.h"
#include "stages/match/stage.h"
#include "stages/pyramid/stage.h"
#include "stages/table.h"

/* Only the thread that has the lane touches it. */
typedef struct lane {
    uint8_t *pair;
    unsigned outputs;
    realignment realignment;
    bool has_realignment;
    const active_device *started_in;
    const active_device *call_started_in; /* where the next call is already under way; or NULL */
    /* Callers hold its address across a second start, which may be on another device. Its arrays lie in the
     * engine that finished it. */
    pair_results results;
} lane;

struct compute {
    plan plan;
    failover *failover;
    depth_sensor *sensor; /* NULL unless the rig has depth */
    lane lanes[MAX_LANES];
};

/* What a step on a lane is given. */
typedef struct lane_call {
    compute *compute;
    int lane;
    const stage *call;
    void *task;
} lane_call;

compute *compute_open(const config *config, const rig *rig, error *error) {
    plan plan = plan_make(config, rig);
    failover *failover = failover_open(config, &plan, error);
    if (!failover)
        return NULL;
    compute *compute = memory_zeroed(1, sizeof *compute);
    compute->plan = plan;
    compute->failover = failover;
    if (!rig->has_depth)
        return compute;
    compute->sensor = depth_sensor_open(config, &plan, failover_lane_count(failover), error);
    if (compute->sensor)
        return compute;
    compute_close(compute);
    return NULL;
}

void compute_close(compute *compute) {
    if (!compute)
        return;
    depth_sensor_close(compute->sensor);
    failover_close(compute->failover);
    free(compute);
}

const char *compute_selector(const compute *compute) {
    return compute_device(compute)->selector;
}

const device_info *compute_device(const compute *compute) {
    return &failover_current(compute->failover)->info;
}

unsigned compute_outputs(const compute *compute) {
    return compute->plan.outputs | (compute->plan.outputs & OUTPUT_TRACKING ? OUTPUT_KEYFRAME : 0);
}

int compute_lane_count(const compute *compute) {
    return failover_lane_count(compute->failover);
}

int compute_track_levels(const compute *compute) {
    return pyramid_track_levels(&compute->plan);
}

static bool allocate_step(active_device *active, void *context, error *error) {
    uint8_t **pixels = context;
    *pixels = engine_allocate_pair(active->engine, error);
    return *pixels != NULL;
}

bool compute_allocate_pair(compute *compute, image pair[SIDES], error *error) {
    uint8_t *pixels = NULL;
    if (!failover_run(compute->failover, allocate_step, &pixels, error))
        return false;
    plan_place_images(&compute->plan, pixels, pair);
    return true;
}

static bool start_step(active_device *active, void *context, error *error) {
    const lane_call *call = context;
    lane *lane = &call->compute->lanes[call->lane];
    uint8_t *pair = lane->pair;
    if (active->previous)
        pair = memcpy(active->copies[call->lane], pair, SIDES * plan_image_pitch(&call->compute->plan));
    lane->started_in = active;
    engine_realign(active->engine, call->lane, lane->has_realignment ? &lane->realignment : NULL);
    return engine_start(active->engine, call->lane, pair, lane->outputs, error);
}

void compute_realign(compute *compute, int lane, const realignment *realignment) {
    compute->lanes[lane].has_realignment = realignment != NULL;
    if (realignment)
        compute->lanes[lane].realignment = *realignment;
}

bool compute_start(compute *compute, int lane, const image pair[SIDES], unsigned outputs, error *error) {
    compute->lanes[lane].pair = pair[LEFT].pixels;
    /* The host looks up the keypoints' depths, so it needs their places. */
    if (compute->sensor && outputs & compute->plan.outputs & OUTPUT_STEREO)
        outputs |= OUTPUT_FEATURES;
    compute->lanes[lane].outputs = outputs & compute->plan.outputs;
    return failover_run(compute->failover, start_step, &(lane_call){compute, .lane = lane}, error);
}

static bool finish_step(active_device *active, void *context, error *error) {
    const lane_call *call = context;
    lane *lane = &call->compute->lanes[call->lane];
    if (lane->started_in != active && !start_step(active, context, error))
        return false;
    const pair_results *results = engine_finish(active->engine, call->lane, error);
    if (results)
        lane->results = *results;
    return results != NULL;
}

/* NULL for a stereo rig. */
static const uint16_t *lane_disparities(const compute *compute, int lane) {
    if (!compute->sensor)
        return NULL;
    image pair[SIDES];
    plan_place_images(&compute->plan, compute->lanes[lane].pair, pair);
    return image_disparities(&pair[RIGHT]);
}

/* The stages have left the right side alone. */
static void lane_add_sensor_results(compute *compute, int lane) {
    pair_results *results = &compute->lanes[lane].results;
    results->keypoints[RIGHT].count = 0;
    results->images[RIGHT] = (image){0};
    memset(results->levels[RIGHT], 0, sizeof results->levels[RIGHT]);
    if (results->outputs & OUTPUT_STEREO)
        results->stereo = depth_sensor_place_keypoints(compute->sensor, lane, lane_disparities(compute, lane),
                                                       &results->keypoints[LEFT]);
}

const pair_results *compute_finish(compute *compute, int lane, error *error) {
    bool is_done = failover_run(compute->failover, finish_step, &(lane_call){compute, .lane = lane}, error);
    if (is_done && compute->sensor)
        lane_add_sensor_results(compute, lane);
    return is_done ? &compute->lanes[lane].results : NULL;
}

static bool call_keeps_reference(const lane_call *call) {
    return call->call == &corners_call && ((const track_task *)call->task)->keeps_reference;
}

/* Tracking needs the lane's pyramids on this device. */
static bool call_do(active_device *active, lane_call *call, call_part part, error *error) {
    if (call_keeps_reference(call))
        ((track_task *)call->task)->image = active->reference_image;
    return (call->call->kind == STAGE_OWN_LANE || call->compute->lanes[call->lane].started_in == active ||
            start_step(active, call, error)) &&
           engine_call(active->engine, call->lane, call->call, call->task, part, error);
}

static bool call_start_step(active_device *active, void *context, error *error) {
    lane_call *call = context;
    call->compute->lanes[call->lane].call_started_in = active;
    return call_do(active, call, CALL_START, error);
}

static bool call_step(active_device *active, void *context, error *error) {
    lane_call *call = context;
    if (call->call->kind != STAGE_CALL)
        return call_do(active, call, CALL_WHOLE, error);
    lane *lane = &call->compute->lanes[call->lane];
    bool is_started = lane->call_started_in == active;
    lane->call_started_in = NULL;
    if (!call_do(active, call, is_started ? CALL_FINISH : CALL_WHOLE, error))
        return false;
    if (call_keeps_reference(call))
        failover_note_reference(call->compute->failover);
    return true;
}

static bool compute_call(compute *compute, int lane, const stage *call, void *task, error *error) {
    return failover_run(compute->failover, call_step, &(lane_call){compute, lane, call, task}, error);
}

bool compute_depth(compute *compute, int lane, error *error) {
    disparity_map *map = &compute->lanes[lane].results.disparity;
    if (!map->values && compute->sensor)
        *map = depth_sensor_make_map(compute->sensor, lane, lane_disparities(compute, lane));
    return map->values || compute_call(compute, lane, &depth_call, map, error);
}

bool compute_start_follow(compute *compute, int lane, const track_request *requests, int count,
                          error *error) {
    return count == 0 ||
           failover_run(compute->failover, call_start_step,
                        &(lane_call){compute, lane, &follow_call, &(track_task){requests, .count = count}},
                        error);
}

bool compute_drop_follow(compute *compute, int lane, error *error) {
    return !compute->lanes[lane].call_started_in ||
           compute_call(compute, lane, &follow_call, &(track_task){0}, error);
}

bool compute_follow(compute *compute, int lane, const track_request *requests, int count,
                    track_result *results, error *error) {
    if (count > 0 &&
        !compute_call(compute, lane, &follow_call, &(track_task){requests, count, .results = results}, error))
        return false;
    const uint16_t *disparities = lane_disparities(compute, lane);
    for (int i = 0; disparities && i < count; i++)
        if (!requests[i].is_rough)
            depth_sensor_measure(compute->sensor, disparities, &results[i]);
    return true;
}

static void corners_add_sensor_depths(const compute *compute, int lane, track_result *results, int count) {
    const uint16_t *disparities = lane_disparities(compute, lane);
    for (int i = 0; disparities && i < count; i++)
        depth_sensor_measure(compute->sensor, disparities, &results[i]);
}

bool compute_find_corners(compute *compute, int lane, const corner_cell *cells, int count,
                          track_result *results, error *error) {
    if (count > 0 &&
        !compute_call(compute, lane, &corners_call, &(track_task){cells, count, .results = results}, error))
        return false;
    corners_add_sensor_depths(compute, lane, results, count);
    return true;
}

bool compute_start_reference(compute *compute, int lane, const corner_cell *cells, int count, error *error) {
    track_task task = {cells, count, .keeps_reference = true};
    return failover_run(compute->failover, call_start_step, &(lane_call){compute, lane, &corners_call, &task},
                        error);
}

bool compute_keep_reference(compute *compute, int lane, const corner_cell *cells, int count,
                            track_result *results, error *error) {
    track_task task = {cells, count, results, .keeps_reference = true};
    if (!compute_call(compute, lane, &corners_call, &task, error))
        return false;
    corners_add_sensor_depths(compute, lane, results, count);
    return true;
}

int compute_match(compute *compute, const keypoint_set *a, const keypoint_set *b, float ratio,
                  keypoint_match *matches, error *error) {
    match_task task = {{a, b}, ratio, matches, 0};
    return a->count == 0 || b->count == 0 || compute_call(compute, 0, compute->plan.matcher, &task, error)
               ? task.count
               : -1;
}

bool compute_profile(compute *compute, const image pair[SIDES], unsigned outputs, profile *profile,
                     error *error) {
    const active_device *active = failover_current(compute->failover);
    if (active->previous)
        return error_set(error, ERROR_DEVICE,
                         "%s failed, so the times would be of two devices; measure again with `--device %s`",
                         active->previous->info.selector, active->info.selector);
    return engine_profile(active->engine, pair[LEFT].pixels, outputs & compute->plan.outputs, profile, error);
}

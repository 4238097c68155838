#include "daemon/live.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/diagnosis/watch.h"
#include "daemon/stages.h"
#include "wire/control.h"

typedef struct lane {
    stereo_pair *pair;
    unsigned outputs;
    const pair_results *results;
} lane;

typedef struct live {
    producer producer;
    stages *stages;
    grabber *grabber;
    lane *lanes;
    watch watch;
    const char *device; /* as subscribers were last told */
} live;

static bool live_start(void *self, job *job, error *error) {
    live *live = self;
    const stages *stages = live->stages;
    lane *lane = &live->lanes[job->lane];
    lane->pair = grabber_take(live->grabber);
    if (!lane->pair) {
        grabber_failed(live->grabber, error);
        return false;
    }
    job->index = (int64_t)lane->pair->index;
    job->start_ns = clock_now_ns();
    meter_start(&job->meters[METER_START], job->start_ns);
    job->is_examined = watch_picks(&live->watch, lane->pair);
    lane->outputs = publisher_wanted_outputs(stages->publisher) | (stages->tracker ? OUTPUT_TRACKING : 0) |
                    (job->is_examined ? DIAGNOSIS_OUTPUTS : 0);
    bool is_started = compute_start(stages->compute, job->lane, lane->pair->images, lane->outputs, error);
    meter_stop(&job->meters[METER_START], clock_now_ns());
    return is_started;
}

static bool live_examine(void *self, const job *job, error *error) {
    live *live = self;
    const lane *lane = &live->lanes[job->lane];
    meter_start(&job->meters[METER_EXAMINE], clock_now_ns());
    bool is_examined = watch_examine(&live->watch, lane->pair, lane->results, error);
    meter_stop(&job->meters[METER_EXAMINE], clock_now_ns());
    grabber_return(live->grabber, lane->pair);
    return is_examined;
}

static void live_end(void *self) {
    live *live = self;
    watch_end(&live->watch);
    live->watch.diagnosis = NULL;
}

static const pair_results *live_finish(live *live, const job *job, error *error) {
    lane *lane = &live->lanes[job->lane];
    meter_start(&job->meters[METER_FINISH], clock_now_ns());
    lane->results = compute_finish(live->stages->compute, job->lane, error);
    meter_stop(&job->meters[METER_FINISH], clock_now_ns());
    return lane->results;
}

static bool live_track(live *live, const job *job, frame_report *report, error *error) {
    if (!live->stages->tracker)
        return true;
    const stereo_pair *pair = live->lanes[job->lane].pair;
    tracker_frame frame = {
        .lane = job->lane,
        .pair = pair->images,
        .results = report->results,
        .index = pair->index,
        .time_ns = pair->time_ns,
        .segment = pair->segment,
    };
    meter_start(&job->meters[METER_TRACK], clock_now_ns());
    report->motion = tracker_step(live->stages->tracker, &frame, error);
    meter_stop(&job->meters[METER_TRACK], clock_now_ns());
    return report->motion != NULL;
}

/* The compute stage moves to another device by itself if one fails. */
static void live_tell_of_device(live *live) {
    const char *device = compute_selector(live->stages->compute);
    if (strcmp(device, live->device) != 0)
        publisher_set_device(live->stages->publisher, device);
    live->device = device;
}

/* After a stop, the publisher may pass over a frame. The trajectory then does too. */
static bool live_send(live *live, job *job, const frame_report *frame, error *error) {
    const stages *stages = live->stages;
    live_tell_of_device(live);
    uint64_t count = publisher_read_status(stages->publisher).frames_published;
    int64_t start_ns = clock_now_ns();
    if (!publisher_send(stages->publisher, frame, grabber_skipped(live->grabber), error))
        return false;
    meter_add(&job->meters[METER_PUBLISH], clock_now_ns() - start_ns);
    job->is_published = publisher_read_status(stages->publisher).frames_published > count;
    return !job->is_published || !stages->trajectory || trajectory_write(stages->trajectory, frame, error);
}

static void live_release_pair(live *live, const job *job) {
    if (!job->is_examined)
        grabber_return(live->grabber, live->lanes[job->lane].pair);
}

/* The pair goes back as early as it can, but published images may be its own pixels. */
static bool live_publish(void *self, job *job, error *error) {
    live *live = self;
    const lane *lane = &live->lanes[job->lane];
    frame_report frame = {
        .index = lane->pair->index, .time_ns = lane->pair->time_ns, .outputs = lane->outputs};
    frame.results = live_finish(live, job, error);
    bool is_ready = frame.results && live_track(live, job, &frame, error);
    bool lends_pixels = lane->outputs & OUTPUT_IMAGES;
    if (!lends_pixels)
        live_release_pair(live, job);
    bool is_sent = is_ready && live_send(live, job, &frame, error);
    if (lends_pixels)
        live_release_pair(live, job);
    return is_sent;
}

static void live_discard(void *self, const job *job) {
    live_finish(self, job, &(error){0});
    live_release_pair(self, job);
}

static void live_halt(void *self) {
    live *live = self;
    grabber_stop(live->grabber);
}

static grabber_status live_read_status(void *self, const char **device) {
    live *live = self;
    *device = compute_selector(live->stages->compute);
    return grabber_read_status(live->grabber);
}

static producer *live_make(stages *stages, grabber *grabber) {
    const source_info *source = source_describe(stages->source);
    live *live = memory_zeroed(1, sizeof *live);
    live->stages = stages;
    live->grabber = grabber;
    live->lanes = memory_zeroed(compute_lane_count(stages->compute), sizeof(lane));
    live->watch = watch_start(stages->compute, &source->rig);
    live->device = compute_selector(stages->compute);
    live->producer = (producer){
        .self = live,
        .config = stages->config,
        .publisher = stages->publisher,
        .deck = grabber_deck(grabber),
        .lane_count = compute_lane_count(stages->compute),
        .input = source->path ? source->path : "the rendered sample",
        .session_id = publisher_session_id(stages->publisher),
        .frame_count = stages->config->source.loop || source->pair_count == 0 ? 0 : source->selected_count,
        .start = live_start,
        .examine = live_examine,
        .end = live_end,
        .publish = live_publish,
        .discard = live_discard,
        .halt = live_halt,
        .read_status = live_read_status,
    };
    return &live->producer;
}

producer *live_open(const config *config, error *error) {
    stages *stages = stages_open_for_run(config, error);
    grabber *grabber =
        stages ? grabber_open(config, stages->source, stages->pairs, stages->pair_count, error) : NULL;
    if (grabber)
        return live_make(stages, grabber);
    stages_close(stages);
    return NULL;
}

void live_close(producer *producer) {
    live *live = producer->self;
    if (live->watch.diagnosis)
        diagnosis_close(live->watch.diagnosis);
    grabber_close(live->grabber);
    stages_close(live->stages);
    free(live->lanes);
    free(live);
}

/* What the daemon hands to the wire, as plain structs. The caller owns all that they point to. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "camera/rig.h"
#include "compute/motion.h"
#include "config/config.h"
#include "image/frame_set.h"
#include "stages/results.h"

/* The values are Session.State's. */
typedef enum session_state {
    SESSION_RUNNING = 1,
    SESSION_FINISHED,
    SESSION_STOPPED,
    SESSION_FAILED
} session_state;

typedef struct frame_report frame_report;

/* The report is valid only during the call. */
typedef void frame_visitor(void *context, const frame_report *frame);

/* What stays the same throughout a run. */
typedef struct run_report {
    const config *config;
    const rig *rig;
    const char *device;
    unsigned outputs;             /* the OUTPUT_ flags that can be computed */
    bool is_camera;               /* its frames do not wait, so neither does `when_slow: auto` */
    const size_t *recorded_bytes; /* in a replay, each topic's usual size; else NULL */

    /* Computes the last keyframe, which was sent without OUTPUT_KEYFRAME, and visits it unless that fails. It
     * is called between two frames. NULL in a replay. */
    void (*make_last_keyframe)(void *maker, frame_visitor *visit, void *context);
    void *keyframe_maker;
} run_report;

typedef struct session_report {
    session_state state;
    uint64_t frames_published, frames_skipped;
    const char *error; /* NULL unless the run failed */
} session_report;

struct frame_report {
    uint64_t index;
    int64_t time_ns;
    unsigned outputs; /* the OUTPUT_ flags that it was started with; a keyframe's results may hold more */
    const pair_results *results;
    const motion_results *motion; /* NULL without OUTPUT_TRACKING */
    bool has_imu;                 /* the run has one, even if this frame has no samples */
    int imu_count;
    const imu_sample *imu;
    bool (*make_depth)(void *context, error *error);
    void *depth_context;
};

static inline bool frame_lacks_its_keyframe(const frame_report *report) {
    return report->motion && report->motion->pose.is_keyframe && !(report->outputs & OUTPUT_KEYFRAME);
}

/* Call it before reading the results' disparity. Dense depth takes longer than all the rest, so it is made
 * only now, on this thread, when the pose has gone out. */
static inline bool frame_report_make_depth(const frame_report *report, error *error) {
    return !(report->outputs & OUTPUT_DEPTH) || report->make_depth(report->depth_context, error);
}

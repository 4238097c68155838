/* The work on one frame, without threads or queues; frontend.c decides who does it, and when. One thread at a
 * time starts frames. One thread at a time calls the rest, in the frames' order. */
#pragma once

#include <stdatomic.h>

#include "base/meter.h"
#include "frontend/finding_log.h"
#include "frontend/result.h"
#include "odometry/tracker.h"
#include "stages/engine.h"

typedef enum step_meter { METER_START, METER_FINISH, METER_ODOMETRY, METER_DEPTH, STEP_METERS } step_meter;

/* A frame is matched under the rig's error of this many frames before. That one has been released on any
 * device, so the results do not depend on the speed. */
enum { REALIGNMENT_LAG = MAX_LANES };

typedef struct kept_realignment {
    bool is_set;
    uint32_t segment;
    realignment realignment;
} kept_realignment;

typedef struct steps {
    bool stops_on_setup_fault, hides_findings, skips_screening; /* as in frontend_options */
    bool is_pose_urgent;                                        /* as in tracker_frame */
    config config;    /* the caller's, with tracking on; it owns nothing */
    unsigned outputs; /* that the caller's config allows */
    rig rig;
    compute *compute;
    tracker *tracker;
    const motion_results *motion; /* the tracker's, of the frame under way; NULL if that is not tracked */
    atomic_int
        pairs_to_screen; /* with tracking off, the first are tracked all the same, for their findings */
    kept_realignment realignments[REALIGNMENT_LAG]; /* a ring, by those counts of frames */
    uint64_t started_count, found_count;
    finding_log findings;
    meter meters[STEP_METERS];
} steps;

/* A frame on its way. */
typedef struct frame_work {
    frontend_result result; /* first, so that a result's address is its work's */
    int lane;
    motion_results motion; /* a copy, since the odometry goes on while the result is read */
} frame_work;

/* `steps` starts zeroed but for its options. Close it even if this fails. */
bool steps_open(steps *steps, const config *config, const rig *rig, error *error);
void steps_close(steps *steps);

bool steps_start(steps *steps, frame_work *work, error *error);

/* Each started frame takes the first two, or the last where they are not tried or have failed. The first sets
 * the report's `motion`, but for its tracks, if the frame is tracked. The last only waits for the device. */
bool steps_find_pose(steps *steps, frame_work *work, error *error);
bool steps_complete(steps *steps, frame_work *work, error *error);
void steps_discard(steps *steps, frame_work *work);

/* Runs a finished lane again if its results lack any of these OUTPUT_ flags. It keeps those that it has. */
bool steps_require(steps *steps, frame_work *work, unsigned outputs, error *error);

/* As frontend_describe_keyframe, while no other step is taken. The lane is that of `lender`, a started frame,
 * which is then run again; NULL if no frame has a lane. */
bool steps_describe_keyframe(steps *steps, const frame_work *lender, const frame_set *frame,
                             frame_report *report, frame_visitor *visit, void *context, error *error);

/* For a completed frame, while no other is being completed. */
bool steps_make_depth(steps *steps, frame_work *work, error *error);

bool steps_profile(steps *steps, frame_work *work, profile *profile, error *error);

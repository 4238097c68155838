/* The front end: frame sets in, results out, in the same order. It owns the device, the odometry and their
 * buffers. It handles no signals, never ends the process, and shares nothing with another front end.
 *
 * Each frame takes two steps. It is started, once a lane of the device is free; then it is completed, which
 * waits for the device, runs the odometry and the health checks, and delivers the result. The odometry thread
 * does both, unless a caller who would wait anyway does them, which saves waking a thread twice. Dense depth
 * comes after both, when the result's reader calls frame_report_make_depth.
 *
 * One thread at a time pushes. Any thread may call the rest, between open and close. */
#pragma once

#include <stdbool.h>

#include "compute/compute.h"
#include "frontend/result.h"
#include "odometry/tracker.h"

typedef struct frontend frontend;

typedef struct frontend_options {
    int queue_length; /* the most frames that are pushed and not released; at least the lane count is allowed
                       */
    bool stops_on_setup_fault; /* fails with ERROR_CONFIG once the images show that no pose can be right */
    bool hides_findings;       /* from the log, for a caller that reports them itself */
    bool skips_screening;      /* with tracking off, the first pairs are not checked against the rig */
    /* With two lanes or more, a frame that is pushed alone leaves the arrays of the one before it intact. */
    bool alternates_lanes;
    /* Gets each pushed frame once, one at a time, on the thread that completed it. It must not wait. */
    void (*deliver)(void *context, frontend_result *result);
    /* Unless NULL, gets each tracked frame in the same way before that, as soon as it has a pose. Until
     * `deliver`, the report's `results`, its motion's tracks and the result's `device` must not be read. */
    void (*deliver_pose)(void *context, frontend_result *result);
    void *context;
} frontend_options;

/* Which steps of a frame the pushing thread takes. It can start the frame only if a lane is free. */
typedef enum push_mode {
    PUSH_AND_RETURN, /* the start on a GPU, where that is only a launch */
    PUSH_AND_START,  /* the start, which on a CPU is most of the work */
    PUSH_AND_HELP,   /* both: it promises to call frontend_help, so the odometry thread is not woken */
} push_mode;

typedef struct frontend_status {
    int64_t compute_ns, odometry_ns; /* a frame, lately; 0 if not measured */
    const char *busy_with;           /* of the calls in progress, the one that has lasted longest; or NULL */
    int64_t busy_ns;
} frontend_status;

/* Chooses and proves the device. `config` must outlive the result. On failure returns NULL and fills `error`.
 */
frontend *frontend_open(const config *config, const rig *rig, const frontend_options *options, error *error);
void frontend_close(frontend *frontend); /* accepts NULL; every pushed frame must have been delivered */

/* For its properties. It can always track, so ask frontend_outputs for what the config allows. */
compute *frontend_compute(const frontend *frontend);
unsigned frontend_outputs(const frontend *frontend);

/* For what the last frame's health checks saw, while every pushed frame has been delivered. */
const tracker *frontend_tracker(const frontend *frontend);

/* Gives `frame` an image for each camera, in memory that the device reads fastest and that lives until
 * frontend_close. One thread at a time. */
bool frontend_allocate_frame(frontend *frontend, frame_set *frame, error *error);

/* `frame` has such images, and stays untouched until its result is released. `outputs` are OUTPUT_ flags; the
 * odometry runs on all frames or on none, and may be asked for whatever the config says. The caller keeps to
 * the queue's length. */
void frontend_push(frontend *frontend, frame_set *frame, unsigned outputs, void *tag, push_mode mode);

/* Takes steps until the oldest frame that is not yet delivered has been, on this thread or another. False, at
 * once, if there is none. It waits for a lane, so the caller must not hold them all. */
bool frontend_help(frontend *frontend);

/* Computes more OUTPUT_ flags for a valid result. Its pose stays as it is. */
bool frontend_add_outputs(frontend *frontend, frontend_result *result, unsigned outputs, error *error);

/* Computes the features of an earlier keyframe, whose images are `frame`'s, and visits `report` with them
 * unless the front end fails. It borrows a lane, so call it on the one thread that reads and releases
 * results, while that reads none, and not from within `deliver`. */
void frontend_describe_keyframe(frontend *frontend, const frame_set *frame, frame_report *report,
                                frame_visitor *visit, void *context);

/* Releases the oldest delivered result, which frees its lane. Also from within `deliver`. */
void frontend_release(frontend *frontend);

/* After the last frame: delivers all, as frontend_help does, and logs the findings that have just
 * ended. Safe to repeat. */
void frontend_end(frontend *frontend);

/* Whether the last device has failed, which is final. `error` may be NULL. */
bool frontend_failed(const frontend *frontend, error *error);

frontend_status frontend_read_status(const frontend *frontend);

/* While no frame is pushed: runs this one a kernel at a time, and times each. It delivers nothing. */
bool frontend_profile(frontend *frontend, frame_set *frame, unsigned outputs, profile *profile, error *error);

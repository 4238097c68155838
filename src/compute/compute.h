/* Runs the stages: pairs of 8-bit images in, pyramids and features out, the same bytes on every device.
 *
 * A lane holds the buffers of one pair in flight. One thread starts pairs, and that or another thread
 * finishes them; a lane is not started again until it is finished and its results have been read.
 *
 * If the device fails and `config->devices` allows another, that one takes over within the call, and callers
 * see only a new compute_selector. A call fails, with ERROR_DEVICE, when no device is left. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "camera/rig.h"
#include "compute/devices.h"
#include "config/config.h"
#include "device/profile.h"
#include "image/image.h"
#include "stages/align/maths.h"
#include "stages/realign/maths.h"
#include "stages/results.h"

typedef struct compute compute;

/* Reads the masks, takes the first of `config->devices` that passes the self-test, allocates all memory, and
 * logs the choice. `config` must outlive the result. On failure returns NULL and fills `error`. */
compute *compute_open(const config *config, const rig *rig, error *error);
void compute_close(compute *compute); /* accepts NULL */

/* A selector that picks the device at work again, such as "cuda:0" or "cpu:avx2", and that device. Any thread
 * may ask, and each answer stays valid until compute_close. */
const char *compute_selector(const compute *compute);
const device_info *compute_device(const compute *compute);

/* The OUTPUT_ flags that the config allows. */
unsigned compute_outputs(const compute *compute);

int compute_lane_count(const compute *compute);

/* Points `pair` at input buffers that the device reads fastest, which live until compute_close. */
bool compute_allocate_pair(compute *compute, image pair[SIDES], error *error);

/* For the lane's next starts: the error of the rig that stereo points and dense depth allow for, or NULL. */
void compute_realign(compute *compute, int lane, const realignment *realignment);

/* Starts on a pair from compute_allocate_pair, which must stay untouched until compute_finish and the lane's
 * tracking calls have returned. `outputs` may be 0. With OUTPUT_TRACKING, what that needs comes first: CUDA
 * does the rest beside the tracking calls, and other devices in compute_finish. */
bool compute_start(compute *compute, int lane, const image pair[SIDES], unsigned outputs, error *error);

/* Waits for the lane. The results are valid until it is started again. Safe to repeat. NULL on failure. */
const pair_results *compute_finish(compute *compute, int lane, error *error);

/* Makes the disparity of a lane that has finished a pair for OUTPUT_DEPTH, unless its results have it. Not
 * beside a call of tracking, or another of these. */
bool compute_depth(compute *compute, int lane, error *error);

/* Brute force. Keeps each keypoint of `a` whose nearest in `b` is closer than `ratio` times the second
 * nearest, and has it as its own nearest. Both sets were made with this config, at any image size; `matches`
 * has room for a->count. Returns how many there are, in the order of `a`, or -1 on failure. One thread at a
 * time. */
int compute_match(compute *compute, const keypoint_set *a, const keypoint_set *b, float ratio,
                  keypoint_match *matches, error *error);

/* The pixel work of tracking, on a lane that was started with OUTPUT_TRACKING, finished or not. One thread at
 * a time, with at most TRACK_MAX_REQUESTS items; each item gets a result. */

int compute_track_levels(const compute *compute);

/* Follows points from the reference image into the lane's left image, or its right one. */
bool compute_follow(compute *compute, int lane, const track_request *requests, int count,
                    track_result *results, error *error);

/* Sets a GPU going on that call, which must be the next and with these requests, unless it is dropped. */
bool compute_start_follow(compute *compute, int lane, const track_request *requests, int count, error *error);
bool compute_drop_follow(compute *compute, int lane, error *error);

/* Finds each cell's best corner and, if it has a match, its disparity. */
bool compute_find_corners(compute *compute, int lane, const corner_cell *cells, int count,
                          track_result *results, error *error);

/* The same for any number of cells, and makes the lane's left image the reference. */
bool compute_keep_reference(compute *compute, int lane, const corner_cell *cells, int count,
                            track_result *results, error *error);

/* Sets a GPU going on that call, which must be the next, and with these cells. */
bool compute_start_reference(compute *compute, int lane, const corner_cell *cells, int count, error *error);

/* Runs a pair on lane 0, one kernel at a time, and times each by the device's own clock. Fails once
 * another device has taken over, so that no benchmark mixes two. */
bool compute_profile(compute *compute, const image pair[SIDES], unsigned outputs, profile *profile,
                     error *error);

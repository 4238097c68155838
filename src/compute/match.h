/* The ratio test and the cross-check, around a back end's search for nearest neighbours. See compute_match.
 */
#pragma once

#include "compute/backend.h"

/* A task with room for two sets of up to `capacity` descriptors of `length` values. */
nearest_task match_task_make(size_t capacity, size_t length);
void match_task_free(nearest_task *task);

/* Puts both sets into the task. False if either is empty, so that there is nothing to search. */
bool match_task_fill(nearest_task *task, const keypoint_set *a, const keypoint_set *b);

/* The matches of a task that a back end has done. Returns how many. */
int match_task_read(const nearest_task *task, float ratio, keypoint_match *matches);

/* All of the above for a single use, so it allocates. -1 on failure. */
int match_keypoints(const backend *backend, engine *engine, const keypoint_set *a, const keypoint_set *b,
                    float ratio, keypoint_match *matches, error *error);

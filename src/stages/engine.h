/* Runs a plan's stages on one device. It owns all their memory, which it allocates at the start.
 *
 * A lane holds the buffers of one pair in flight, and one thread at a time uses it. A function that fails
 * fills `error` with ERROR_DEVICE. */
#pragma once

#include "stages/stage.h"

/* Every device can open this many, since callers keep their lanes when another device takes over. */
enum { MAX_LANES = 3 };

/* Chooses the kernels and copies the plan. The device must outlive the result. NULL on failure. */
engine *engine_open(device_context *device, const plan *plan, int lane_count, error *error);
void engine_close(engine *engine); /* accepts NULL */

/* Replaces the kernels that `device` lists with those chosen. */
void engine_list_kernels(const engine *engine, device_info *device);

/* A pair's buffer, until engine_close: left pixels, then right ones at plan_image_pitch. One thread at a
 * time. */
uint8_t *engine_allocate_pair(engine *engine, error *error);

/* As their namesakes in compute/compute.h. */
void engine_realign(engine *engine, int lane, const realignment *realignment); /* keeps the pointer */
bool engine_start(engine *engine, int lane, uint8_t *pair, unsigned outputs, error *error);
const pair_results *engine_finish(engine *engine, int lane, error *error);
bool engine_profile(engine *engine, uint8_t *pair, unsigned outputs, profile *profile, error *error);

/* A call may be made in two parts, with the same task, so that the host works while a GPU does. A CPU does
 * all the work in the second. */
typedef enum call_part { CALL_START = 1, CALL_FINISH = 2, CALL_WHOLE = 3 } call_part;

/* Runs one of the plan's calls, whose header gives the type of its task. One with a lane of its own ignores
 * `lane`. */
bool engine_call(engine *engine, int lane, const stage *call, void *task, call_part part, error *error);

/* For tests: lane 0's buffers on the host, and a copy between the host and any of the engine's memory. */
const placement *engine_placement(const engine *engine);
bool engine_copy(engine *engine, void *to, const void *from, size_t bytes, error *error);

/* Runs a call on both engines of a comparison, each with its own task. False if either fails. */
bool comparison_call(comparison *comparison, const stage *call, void *task, void *plain_task);

/* For a pair that was started for all of the plan's outputs. Compares each of its stages and, `with_calls`,
 * each call. Returns the first difference, or NULL. */
const char *comparison_run(comparison *comparison, bool with_calls);

/* An RGB-D camera's depth, in the place of all that would be matched in a right image. It works on the host,
 * and so is the same with every device. A point's disparity is made of the values that the `depth` topic has,
 * so a recording gives it again. Once it is open, any thread may call it, one at a time for each lane. */
#pragma once

#include "stages/align/maths.h"
#include "stages/plan.h"
#include "stages/results.h"

typedef struct depth_sensor depth_sensor;

/* `config` is the one that the plan is of. On failure returns NULL and fills `error`. */
depth_sensor *depth_sensor_open(const config *config, const plan *plan, int lane_count, error *error);
void depth_sensor_close(depth_sensor *sensor); /* accepts NULL */

/* Below, `input` is a frame's disparities as they came. What is filled lasts until the lane's next call. */

/* Gives a point that was found its disparity, unless that is unknown or the point lies at an edge. */
void depth_sensor_measure(const depth_sensor *sensor, const uint16_t *input, track_result *point);

/* The same for keypoints. */
stereo_set depth_sensor_place_keypoints(depth_sensor *sensor, int lane, const uint16_t *input,
                                        const keypoint_set *keypoints);

/* Undistorted, and unknown where the mask allows no features. */
disparity_map depth_sensor_make_map(depth_sensor *sensor, int lane, const uint16_t *input);

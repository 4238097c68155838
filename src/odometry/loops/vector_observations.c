/* From the device's results to observations, and from those to residuals. */
#include "odometry/loops/anchor_block.h"
#include "odometry/loops/projection.h"

_Static_assert(offsetof(track_result, xx) == 8 && offsetof(track_result, xy) == 12 &&
                   offsetof(track_result, yy) == 16 && offsetof(track_result, disparity) == 20 &&
                   offsetof(track_result, row) == 24 && offsetof(track_result, disparity_variance) == 28,
               "a result is read as twice four floats");

static void observe_loop(observations *o, const observation_input *input) {
    const projector by = projector_make(o->rig, &POSE_IDENTITY);
    const rig_error error = *input->error;
    const radial_map radial = radial_map_make(o->rig, error.lens[LENS_RADIAL]);
    const float floor_px = input->floor_px, floor_by_flow = input->floor_by_flow;
    for (int first = 0, count = o->count; first < count; first += BLOCK) {
        anchor_block anchors;
        float x[BLOCK], y[BLOCK], xx[BLOCK], xy[BLOCK], yy[BLOCK], disparity[BLOCK], variance[BLOCK];
        int padded = int_min(divide_up(count - first, SUM_LANES), BLOCK / SUM_LANES) * SUM_LANES;
        for (int i = 0; i < padded; i += 4) {
            const void *seen[4], *from[4];
            for (int k = 0; k < 4; k++) {
                seen[k] = &input->seen[int_min(first + i + k, count - 1)];
                from[k] = &input->anchors[int_min(first + i + k, count - 1)];
            }
            anchor_block_set(&anchors, i, from);
            floats_transpose(seen, offsetof(track_result, at), (float *[]){x, y, xx, xy}, i);
            floats_transpose(seen, offsetof(track_result, yy),
                             (float *[]){yy, disparity, o->row + first, variance}, i);
        }
        KEEP_LOOP
        for (int i = 0; i < padded; i++) {
            stereo_ray from = {(anchors.x[i] - by.cx) * by.per_fx, (anchors.y[i] - by.cy) * by.per_fy,
                               anchors.disparity[i]};
            stereo_ray to = {(x[i] - by.cx) * by.per_fx, (y[i] - by.cy) * by.per_fy, disparity[i]};
            to.disparity = rig_error_remove(&error, to.x - to.disparity * by.per_fx, to.y, to.disparity);
            from = radial_map_apply(radial, from, by.per_fx);
            to = radial_map_apply(radial, to, by.per_fx);
            o->ray_x[first + i] = from.x;
            o->ray_y[first + i] = from.y;
            o->disparity[first + i] = from.disparity;
            o->disparity_weight[first + i] = 1 / anchors.variance[i];
            o->x[first + i] = by.fx * to.x;
            o->y[first + i] = by.fy * to.y;
            o->seen_disparity[first + i] = to.disparity;
            float flow_x = x[i] - anchors.x[i], flow_y = y[i] - anchors.y[i];
            float floor = floor_px + floor_by_flow * sqrtf(flow_x * flow_x + flow_y * flow_y);
            floor *= floor;
            /* The inverse of the covariance's Cholesky factor. */
            float white_xx = 1 / sqrtf(xx[i] + floor), slant = xy[i] * white_xx * white_xx;
            float white_yy = 1 / sqrtf(yy[i] + floor - slant * xy[i]),
                  white_d = 1 / sqrtf(variance[i] + floor);
            o->white_xx[first + i] = white_xx;
            o->white_yy[first + i] = white_yy;
            o->white_yx[first + i] = -slant * white_yy;
            o->white_d[first + i] = variance[i] > 0 ? white_d : 0;
        }
    }
}

static int count_below_loop(const residuals *residuals, int count, float squared) {
    ints counts = {0};
    for (int i = 0; i < count; i += LANES)
        counts -= floats_load(residuals->squared + i) < squared;
    int total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += counts[lane];
    return total;
}

static void residuals_loop(const observations *observations, const projector *by, float squared_scale,
                           residuals *residuals) {
    motion_lanes motion = motion_lanes_of(by);
    lane_sum yaw_rhs = {0}, yaw_weight = {0};
    for (int part = 0; part < SUM_PARTS; part++) {
        FOR_POINTS(i, part, observations->count) {
            point_lanes point = POINT_LANES(observations, floats_from, i);
            projection p = project(by, &motion, &point);
            floats_store(residuals->squared + i, p.squared);
            floats_store(residuals->disparity + i, p.best_disparity);
            floats_store(residuals->disparity_variance + i,
                         p.disparity_by_d * p.disparity_by_d * p.d_variance);
            floats root_weight = squared_scale / (squared_scale + p.squared);
            for (int k = 0; k < 2; k++)
                floats_store(residuals->weighted[k] + i,
                             root_weight * (p.error[k] - p.by_d[k] * p.d_variance * p.d_rhs));
            floats white = root_weight * point.white_d * disparity_by_yaw(by, &point);
            yaw_rhs.parts[part] += white * root_weight * (p.error[2] - p.by_d[2] * p.d_variance * p.d_rhs);
            yaw_weight.parts[part] += white * white * (1 - p.by_d[2] * p.by_d[2] * p.d_variance);
        }
    }
    for (int i = observations->count; i % SUM_LANES != 0; i++)
        residuals->squared[i] = OUTLIER_SQUARED;
    residuals->yaw_rhs = lane_sum_total(&yaw_rhs);
    residuals->yaw_weight = lane_sum_total(&yaw_weight);
}

static void unskew_loop(observations *o, const row_twists *skews) {
    const projector by = projector_make(o->rig, &POSE_IDENTITY);
    for (int i = 0; i < o->count; i += LANES) {
        point_lanes point = POINT_LANES(o, floats_from, i);
        floats x = point.x * by.per_fx, y = point.y * by.per_fy, t[6];
        floats w = by.per_disparity * floats_select(point.white_d > 0, point.seen_disparity, point.disparity);
        twist_of_rows(skews, y, point.ray_y, t);
        floats nearer = x * t[4] - y * t[3] - w * t[2];
        floats_store(o->x + i, point.x - by.fx * (x * nearer + w * t[0] + t[4] - y * t[5]));
        floats_store(o->y + i, point.y - by.fy * (y * nearer + w * t[1] - t[3] + x * t[5]));
        floats_store(o->seen_disparity + i, point.seen_disparity * (1 - nearer));
    }
}

const observation_loops CPU_VARIANT(observation_loops) = {observe_loop, count_below_loop, residuals_loop,
                                                          unskew_loop};

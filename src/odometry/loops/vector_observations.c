/* From the device's results to observations, and from those to residuals and normal equations. */
#include "odometry/loops/anchor_block.h"
#include "odometry/loops/projection.h"

static void observe_loop(observations *o, const observation_input *input) {
    const projector by = projector_make(o->rig, &POSE_IDENTITY);
    const rig_error error = *input->error;
    const radial_map radial = radial_map_make(o->rig, error.lens[LENS_RADIAL]);
    const float floor_px = input->floor_px, floor_by_flow = input->floor_by_flow;
    for (int first = 0, count = o->count; first < count; first += SUM_LANES) {
        anchor_block anchors;
        float x[SUM_LANES], y[SUM_LANES], xx[SUM_LANES], xy[SUM_LANES], yy[SUM_LANES], disparity[SUM_LANES],
            variance[SUM_LANES];
        for (int i = 0; i < SUM_LANES; i++) {
            int index = int_min(first + i, count - 1);
            const track_result *seen = &input->seen[index];
            anchor_block_set(&anchors, i, &input->anchors[index]);
            x[i] = seen->at.x;
            y[i] = seen->at.y;
            xx[i] = seen->xx;
            xy[i] = seen->xy;
            yy[i] = seen->yy;
            disparity[i] = seen->disparity;
            variance[i] = seen->disparity_variance;
            o->row[first + i] = seen->row;
        }
        KEEP_LOOP
        for (int i = 0; i < SUM_LANES; i++) {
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

LANES_FUNCTION floats disparity_by_yaw(const projector *by, const point_lanes *point) {
    floats x = (point->x - point->seen_disparity) * by->per_fx;
    return -1 - x * x;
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

/* How the whitened errors shrink with each of the rig's terms. */
LANES_FUNCTION void rig_columns_fill(const projector *by, const point_lanes *point, const projection *p,
                                     floats root_weight, jacobian_rows rows) {
    const floats zero = {0};
    const float *r = by->rotation;
    floats white = root_weight * point->white_d;
    rows[0][COLUMN_YAW_CHANGE] = rows[1][COLUMN_YAW_CHANGE] = zero;
    rows[2][COLUMN_YAW_CHANGE] = white * disparity_by_yaw(by, point);

    /* What each adds to the disparity in the reference frame, and in the current one. */
    floats x0 = point->ray_x - by->per_fx * point->disparity, x1 = p->x - by->per_fx * p->disparity;
    const floats added[STEADY_TERMS][2] = {
        [STEADY_OFFSET] = {zero + 1, zero + 1},
        [STEADY_LENS + LENS_SLOPE] = {x0, x1},
        [STEADY_LENS + LENS_CURVE] = {x0 * x0 - MEAN_X_SQUARED, x1 * x1 - MEAN_X_SQUARED},
        [STEADY_LENS +
            LENS_RADIAL] = {-point->disparity * RADIAL_OF_DISPARITY(by->unit_radial,
                                                                    0.5F * (x0 + point->ray_x), point->ray_y),
                            -p->disparity * RADIAL_OF_DISPARITY(by->unit_radial, 0.5F * (x1 + p->x), p->y)},
    };
    for (int k = 0; k < STEADY_TERMS; k++) {
        for (int i = 0; i < 2; i++)
            rows[i][COLUMN_STEADY + k] = -root_weight * p->by_d[i] * added[k][0];
        rows[2][COLUMN_STEADY + k] = white * (added[k][1] - p->disparity_by_d * added[k][0]);
    }

    /* The radial term also moves both rays. */
    enum { RADIAL = COLUMN_STEADY + STEADY_LENS + LENS_RADIAL };
    floats from = p->nearer * RADIAL_OF_RAY(by->unit_radial, point->ray_x, point->ray_y),
           to = RADIAL_OF_RAY(by->unit_radial, p->x, p->y), moved[3];
    for (size_t i = 0; i < 3; i++)
        moved[i] = from * (r[3 * i] * point->ray_x + r[3 * i + 1] * point->ray_y);
    floats x = root_weight * by->fx * (moved[0] - p->x * (moved[2] + to)),
           y = root_weight * by->fy * (moved[1] - p->y * (moved[2] + to));
    rows[0][RADIAL] += point->white_xx * x;
    rows[1][RADIAL] += point->white_yx * x + point->white_yy * y;
    rows[2][RADIAL] -= white * p->disparity * moved[2];
}

/* The twist between the poses from which the two frames' rows saw a point, less that between their middle
 * rows'. */
LANES_FUNCTION void twist_of_rows(const row_twists *twists, floats y, floats reference_y, floats twist[6]) {
    for (int k = 0; k < 6; k++)
        twist[k] = y * twists->current[k] - reference_y * twists->reference[k];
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

LANES_FUNCTION void shutter_columns_fill(const point_lanes *point, const projection *p,
                                         const row_twists *velocities, jacobian_rows rows) {
    floats twist[6];
    twist_of_rows(velocities, p->y, point->ray_y, twist);
    for (int i = 0; i < 3; i++) {
        rows[i][COLUMN_READOUT] = (floats){0};
        for (int k = 0; k < 6; k++)
            rows[i][COLUMN_READOUT] += rows[i][k] * twist[k];
        for (int k = 0; k < 3; k++)
            rows[i][COLUMN_SKEW + k] = p->y * rows[i][3 + k];
    }
}

_Static_assert((int)SHUTTER_COLUMNS < ALL_COLUMNS, "the number of columns tells which they are");

/* Fills the upper triangle. */
LANES_FUNCTION void equations_sum(const observations *observations, const projector *by, float squared_scale,
                                  int columns, float bias_variance, const row_twists *velocities,
                                  full_equations *equations, gradients *gradients) {
    motion_lanes motion = motion_lanes_of(by);
    lane_sum totals[ALL_COLUMNS][ALL_COLUMNS + 1];
    for (int part = 0; part < SUM_PARTS; part++) {
        equation_sums sums;
        for (int a = 0; a < columns; a++) {
            for (int b = a; b <= columns; b++)
                sums[a][b] = (floats){0};
        }
        FOR_POINTS(i, part, observations->count) {
            point_lanes point = POINT_LANES(observations, floats_from, i);
            projection p = project(by, &motion, &point);
            floats root_weight = squared_scale / (squared_scale + p.squared), gradient[6];
            if (columns == ALL_COLUMNS)
                projection_allow_bias(&p, &point, bias_variance);
            jacobian_rows rows;
            motion_columns_fill(by, &point, &p, root_weight, rows);
            if (columns == ALL_COLUMNS)
                rig_columns_fill(by, &point, &p, root_weight, rows);
            if (columns == SHUTTER_COLUMNS)
                shutter_columns_fill(&point, &p, velocities, rows);
            rows_add(rows, columns, &p, root_weight, sums, gradient);
            for (int k = 0; gradients && k < 6; k++)
                floats_store(gradients->at[k] + i, gradient[k]);
        }
        for (int a = 0; a < columns; a++) {
            for (int b = a; b <= columns; b++)
                totals[a][b].parts[part] = sums[a][b];
        }
    }
    for (int a = 0; a < columns; a++) {
        for (int b = a; b <= columns; b++)
            equations->at[a][b] = lane_sum_total(&totals[a][b]);
    }
}

static void normal_loop(const observations *observations, const projector *by, float squared_scale,
                        matrix6 *normal, twist *rhs) {
    full_equations equations;
    equations_sum(observations, by, squared_scale, 6, 0, NULL, &equations, NULL);
    for (int a = 0; a < 6; a++) {
        for (int b = a; b < 6; b++)
            normal->at[b][a] = equations.at[a][b];
        rhs->at[a] = equations.at[a][6];
    }
}

static void equations_mirror(full_equations *equations, int columns) {
    for (int a = 0; a < columns; a++) {
        for (int b = 0; b < a; b++)
            equations->at[a][b] = equations->at[b][a];
    }
}

static void full_loop(const observations *observations, const projector *by, float squared_scale,
                      float bias_variance, full_equations *equations, gradients *gradients) {
    equations_sum(observations, by, squared_scale, ALL_COLUMNS, bias_variance, NULL, equations, gradients);
    equations_mirror(equations, ALL_COLUMNS);
}

static void shutter_loop(const observations *observations, const projector *by, float squared_scale,
                         const row_twists *velocities, full_equations *equations) {
    equations_sum(observations, by, squared_scale, SHUTTER_COLUMNS, 0, velocities, equations, NULL);
    equations_mirror(equations, SHUTTER_COLUMNS);
}

const observation_loops CPU_VARIANT(observation_loops) = {
    observe_loop, count_below_loop, residuals_loop, normal_loop, full_loop, unskew_loop, shutter_loop};

/* The normal equations of all observations: of the motion, and with the rig's terms or the shutter's. */
#include "odometry/loops/equations.h"

/* How the whitened errors shrink with each of the rig's terms. */
LANES_FUNCTION void rig_columns_fill(const projector *by, const point_lanes *point, const projection *p,
                                     floats root_weight, column *columns) {
    const floats zero = {0};
    const float *r = by->rotation;
    floats white = root_weight * point->white_d;
    columns[COLUMN_YAW_CHANGE].at[0] = columns[COLUMN_YAW_CHANGE].at[1] = zero;
    columns[COLUMN_YAW_CHANGE].at[2] = white * disparity_by_yaw(by, point);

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
            columns[COLUMN_STEADY + k].at[i] = -root_weight * p->by_d[i] * added[k][0];
        columns[COLUMN_STEADY + k].at[2] = white * (added[k][1] - p->disparity_by_d * added[k][0]);
    }

    /* The radial term also moves both rays. */
    enum { RADIAL = COLUMN_STEADY + STEADY_LENS + LENS_RADIAL };
    floats from = p->nearer * RADIAL_OF_RAY(by->unit_radial, point->ray_x, point->ray_y),
           to = RADIAL_OF_RAY(by->unit_radial, p->x, p->y), moved[3];
    for (size_t i = 0; i < 3; i++)
        moved[i] = from * (r[3 * i] * point->ray_x + r[3 * i + 1] * point->ray_y);
    floats x = root_weight * by->fx * (moved[0] - p->x * (moved[2] + to)),
           y = root_weight * by->fy * (moved[1] - p->y * (moved[2] + to));
    columns[RADIAL].at[0] += point->white_xx * x;
    columns[RADIAL].at[1] += point->white_yx * x + point->white_yy * y;
    columns[RADIAL].at[2] -= white * p->disparity * moved[2];
}

LANES_FUNCTION void shutter_columns_fill(const point_lanes *point, const point_terms *t,
                                         const row_twists *velocities, column *columns) {
    floats twist[6];
    twist_of_rows(velocities, t->y, point->ray_y, twist);
    columns[COLUMN_READOUT] = column_of_twist(t, twist);
    for (int k = 0; k < 3; k++) {
        floats turn[6] = {{0}};
        turn[3 + k] = t->y;
        columns[COLUMN_SKEW + k] = column_of_twist(t, turn);
    }
}

_Static_assert((int)SHUTTER_COLUMNS < ALL_COLUMNS, "the number of columns tells which they are");

/* The first `rows` of `count` equations. With a `bias_variance`, they allow for that and fill `gradients`. */
LANES_FUNCTION void equations_sum(const observations *observations, const projector *by, float squared_scale,
                                  int rows, int count, const float *bias_variance,
                                  const row_twists *velocities, full_equations *equations,
                                  gradients *gradients) {
    const bool is_biased = bias_variance != NULL;
    motion_lanes motion = motion_lanes_of(by);
    lane_sum totals[ALL_COLUMNS][ALL_COLUMNS + 1];
    for (int part = 0; part < SUM_PARTS; part++) {
        equation_sums sums;
        for (int a = 0; a < rows; a++) {
            for (int b = a; b <= count; b++)
                sums[a][b] = (floats){0};
        }
        FOR_POINTS(i, part, observations->count) {
            point_lanes point = POINT_LANES(observations, floats_from, i);
            projection p = project(by, &motion, &point);
            floats root_weight = squared_scale / (squared_scale + p.squared), gradient[6];
            if (is_biased)
                projection_allow_bias(&p, &point, *bias_variance);
            point_terms terms = point_terms_make(by, &point, &p, root_weight);
            column columns[ALL_COLUMNS + 1];
            if (count == ALL_COLUMNS)
                rig_columns_fill(by, &point, &p, root_weight, columns);
            if (count == SHUTTER_COLUMNS)
                shutter_columns_fill(&point, &terms, velocities, columns);
            equations_add(&terms, &p, root_weight, rows, count, columns, sums, gradient);
            for (int k = 0; is_biased && k < 6; k++)
                floats_store(gradients->at[k] + i, gradient[k]);
        }
        for (int a = 0; a < rows; a++) {
            for (int b = a; b <= count; b++)
                totals[a][b].parts[part] = sums[a][b];
        }
    }
    KEEP_LOOP
    for (int a = 0; a < rows; a++) {
        for (int b = 0; b <= count; b++)
            equations->at[a][b] = b < a ? equations->at[b][a] : lane_sum_total(&totals[a][b]);
    }
}

static void normal_loop(const observations *observations, const projector *by, float squared_scale,
                        matrix6 *normal, twist *rhs) {
    full_equations equations;
    equations_sum(observations, by, squared_scale, 6, 6, NULL, NULL, &equations, NULL);
    for (int a = 0; a < 6; a++) {
        memcpy(normal->at[a], equations.at[a], sizeof normal->at[a]);
        rhs->at[a] = equations.at[a][6];
    }
}

static void full_loop(const observations *observations, const projector *by, float squared_scale,
                      full_equations *equations) {
    equations_sum(observations, by, squared_scale, ALL_COLUMNS, ALL_COLUMNS, NULL, NULL, equations, NULL);
}

static void biased_loop(const observations *observations, const projector *by, float squared_scale,
                        float bias_variance, full_equations *equations, gradients *gradients) {
    equations_sum(observations, by, squared_scale, 6, ALL_COLUMNS, &bias_variance, NULL, equations,
                  gradients);
}

static void shutter_loop(const observations *observations, const projector *by, float squared_scale,
                         const row_twists *velocities, full_equations *equations) {
    equations_sum(observations, by, squared_scale, SHUTTER_COLUMNS, SHUTTER_COLUMNS, NULL, velocities,
                  equations, NULL);
}

const equation_loops CPU_VARIANT(equation_loops) = {normal_loop, full_loop, biased_loop, shutter_loop};

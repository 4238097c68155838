/* RANSAC's samples, fitted side by side by Gauss-Newton steps in floats, and sums over a fit's inliers. */
#include "odometry/fit.h"
#include "odometry/loops/equations.h"

enum { MOST_STEPS = 6 };

/* A step under this, squared in standard deviations, is the last. */
#define LAST_STEP_SQUARED 25.0F

/* Keeps a sample that fixes little, such as one with a repeated observation, within a float's precision. */
#define DAMPING 1e-5F

LANES_FUNCTION floats floats_picked(const float *values, const int *picks) {
    floats picked = {0};
    for (size_t lane = 0; lane < LANES; lane++)
        picked[lane] = values[picks[lane * SAMPLE_SIZE]];
    return picked;
}

LANES_FUNCTION floats floats_repeated(const float *values, int index) {
    return floats_all(values[index]);
}

/* By elimination, which spoils the sums. Returns the step's squared length in standard deviations. */
LANES_FUNCTION floats step_solve(equation_sums sums, floats step[6]) {
    floats inverses[6], length = {0};
    for (int a = 0; a < 6; a++)
        sums[a][a] += DAMPING * sums[a][a] + DAMPING;
    for (int a = 0; a < 6; a++) {
        inverses[a] = 1 / sums[a][a];
        length += sums[a][6] * sums[a][6] * inverses[a];
        for (int row = a + 1; row < 6; row++) {
            floats factor = sums[a][row] * inverses[a];
            for (int b = row; b <= 6; b++)
                sums[row][b] -= factor * sums[a][b];
        }
    }
    for (int a = 5; a >= 0; a--) {
        floats rest = sums[a][6];
        for (int b = a + 1; b < 6; b++)
            rest -= sums[a][b] * step[b];
        step[a] = rest * inverses[a];
    }
    return length;
}

/* Cayley's rotation, which needs no sine: v + c (w x v + w x (w x v) / 2), with c = 1 / (1 + |w|^2 / 4). */
LANES_FUNCTION void vector_turn(const floats w[3], floats factor, floats *v, size_t stride) {
    floats once[3];
    for (size_t i = 0; i < 3; i++)
        once[i] = w[(i + 1) % 3] * v[(i + 2) % 3 * stride] - w[(i + 2) % 3] * v[(i + 1) % 3 * stride];
    for (size_t i = 0; i < 3; i++)
        v[i * stride] +=
            factor *
            (once[i] + 0.5F * (w[(i + 1) % 3] * once[(i + 2) % 3] - w[(i + 2) % 3] * once[(i + 1) % 3]));
}

/* Moves the lanes that `are_open`, and returns those that need another step. */
LANES_FUNCTION ints samples_step(const projector *by, const point_lanes points[SAMPLE_SIZE], ints are_open,
                                 motion_lanes *motion) {
    equation_sums sums;
    memset(sums, 0, 6 * sizeof sums[0]);
    floats step[6];
    KEEP_LOOP
    for (int k = 0; k < SAMPLE_SIZE; k++) {
        projection p = project(by, motion, &points[k]);
        floats root_weight = floats_where(p.squared < OUTLIER_SQUARED, floats_all(1));
        point_terms terms = point_terms_make(by, &points[k], &p, root_weight);
        column columns[ALL_COLUMNS + 1];
        equations_add(&terms, &p, root_weight, 6, 6, columns, sums, step);
    }
    floats length = step_solve(sums, step), turn = step[3] * step[3] + step[4] * step[4] + step[5] * step[5];
    are_open &= (turn < 1) & (length < 1e20F) & (length >= 0);
    for (int i = 0; i < 6; i++)
        step[i] = floats_where(are_open, step[i]);
    floats factor = floats_where(are_open, 1 / (1 + 0.25F * turn));
    for (int column = 0; column < 3; column++)
        vector_turn(step + 3, factor, motion->rotation + column, 3);
    vector_turn(step + 3, factor, motion->shift, 1);
    for (int i = 0; i < 3; i++)
        motion->shift[i] += step[i] * by->per_disparity;
    return are_open & (length > LAST_STEP_SQUARED);
}

LANES_FUNCTION bool ints_any(ints flags) {
    int any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= flags[lane];
    return any;
}

static void samples_loop(const observations *observations, const projector *guess, float consensus_squared,
                         sample_batch *batch) {
    for (int first = 0; first < SUM_LANES; first += LANES) {
        point_lanes points[SAMPLE_SIZE];
        for (int k = 0; k < SAMPLE_SIZE; k++)
            points[k] = POINT_LANES(observations, floats_picked,
                                    (const int *)batch->picks + (ptrdiff_t)first * SAMPLE_SIZE + k);
        motion_lanes motion = motion_lanes_of(guess);
        ints are_open = ~(ints){0};
        for (int step = 0; step < MOST_STEPS && ints_any(are_open); step++)
            are_open = samples_step(guess, points, are_open, &motion);
        floats cost = {0}, count = {0};
        for (int i = 0; i < observations->count; i++) {
            point_lanes point = POINT_LANES(observations, floats_repeated, i);
            floats squared = project(guess, &motion, &point).squared;
            cost += floats_select(squared < consensus_squared, squared, floats_all(consensus_squared));
            count += floats_where(squared < consensus_squared, floats_all(1));
        }
        floats_store(batch->costs + first, cost);
        floats_store(batch->counts + first, count);
        for (int i = 0; i < 9; i++)
            floats_store(batch->rotations[i] + first, motion.rotation[i]);
        for (int i = 0; i < 3; i++)
            floats_store(batch->shifts[i] + first, motion.shift[i]);
    }
}

LANES_FUNCTION ints inliers_from(const fit *fit, int first) {
    return floats_load(fit->residuals.squared + first) < fit->inlier_squared;
}

static double disparity_sum_loop(const fit *fit, const observations *observations) {
    lane_sum sum = {0};
    for (int part = 0; part < SUM_PARTS; part++) {
        FOR_POINTS(i, part, observations->count)
        sum.parts[part] += floats_where(inliers_from(fit, i), floats_load(observations->disparity + i));
    }
    return lane_sum_total(&sum);
}

static double weighted_squares_loop(const fit *fit, const observations *observations) {
    const float squared_scale = fit_weight_scale(fit);
    lane_sum sum = {0};
    for (int part = 0; part < SUM_PARTS; part++) {
        FOR_POINTS(i, part, observations->count) {
            floats squared = floats_load(fit->residuals.squared + i),
                   root_weight = squared_scale / (squared_scale + squared);
            sum.parts[part] += root_weight * root_weight * squared;
        }
    }
    return lane_sum_total(&sum);
}

static float shift_loop(const fit *fit, const observations *observations, const projector *a,
                        const projector *b) {
    const motion_lanes motions[2] = {motion_lanes_of(a), motion_lanes_of(b)};
    lane_sum sum = {0}, count = {0};
    for (int part = 0; part < SUM_PARTS; part++) {
        FOR_POINTS(i, part, observations->count) {
            point_lanes point = POINT_LANES(observations, floats_from, i);
            floats from[3], to[3];
            point_move(&motions[0], &point, from);
            point_move(&motions[1], &point, to);
            floats x = from[0] * to[2] - to[0] * from[2], y = from[1] * to[2] - to[1] * from[2];
            ints counts = inliers_from(fit, i) & (from[2] > 0.1F) & (to[2] > 0.1F);
            sum.parts[part] += floats_where(counts, floats_root(x * x + y * y) / (from[2] * to[2]));
            count.parts[part] += floats_where(counts, floats_all(1));
        }
    }
    return a->fx * (float)(lane_sum_total(&sum) / fmax(lane_sum_total(&count), 1));
}

static void row_loop(const fit *fit, const observations *o, const rig_error *assumed,
                     rig_evidence *evidence) {
    const float weight_scale_px2 = 0.5F, per_fx = (float)(1 / o->rig->fx), per_fy = (float)(1 / o->rig->fy);
    const rig_error error = *assumed;
    float misses[MAX_TRACKS];
    for (int i = 0; i < divide_up(o->count, SUM_LANES) * SUM_LANES; i++)
        misses[i] = o->row[i] -
                    rig_error_of_row(&error, (o->x[i] - o->seen_disparity[i]) * per_fx, o->y[i] * per_fy) -
                    o->seen_disparity[i] * rig_row_by_disparity(&error, o->y[i] * per_fy);
    lane_sum xx = {0}, xy = {0}, yy = {0}, rhs[2] = {0};
    for (int part = 0; part < SUM_PARTS; part++) {
        FOR_POINTS(i, part, o->count) {
            point_lanes point = POINT_LANES(o, floats_from, i);
            floats x = (point.x - point.seen_disparity) * per_fx, y = point.y * per_fy, by_pitch = -1 - y * y;
            floats miss = floats_load(misses + i);
            floats weight = floats_where(inliers_from(fit, i) & (point.white_d > 0),
                                         1 / (weight_scale_px2 + miss * miss));
            xx.parts[part] += weight * by_pitch * by_pitch;
            xy.parts[part] += weight * by_pitch * x;
            yy.parts[part] += weight * x * x;
            rhs[0].parts[part] += weight * by_pitch * miss;
            rhs[1].parts[part] += weight * x * miss;
        }
    }
    evidence->row_information[0][0] = lane_sum_total(&xx);
    evidence->row_information[0][1] = evidence->row_information[1][0] = lane_sum_total(&xy);
    evidence->row_information[1][1] = lane_sum_total(&yy);
    for (int i = 0; i < 2; i++)
        evidence->row_rhs[i] = lane_sum_total(&rhs[i]);
}

const fit_loops CPU_VARIANT(fit_loops) = {samples_loop, disparity_sum_loop, weighted_squares_loop, shift_loop,
                                          row_loop};

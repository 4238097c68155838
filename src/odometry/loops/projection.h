/* The reprojection error of LANES observations, each under a motion of its own, and its Jacobian. */
#pragma once

#include "odometry/loops/lanes.h"

typedef struct motion_lanes {
    floats rotation[9], shift[3];
} motion_lanes;

LANES_FUNCTION motion_lanes motion_lanes_of(const projector *by) {
    motion_lanes motion;
    for (int i = 0; i < 9; i++)
        motion.rotation[i] = floats_all(by->rotation[i]);
    for (int i = 0; i < 3; i++)
        motion.shift[i] = floats_all(by->shift[i]);
    return motion;
}

typedef struct point_lanes {
    floats ray_x, ray_y, disparity, disparity_weight, x, y, seen_disparity, white_xx, white_yx, white_yy,
        white_d;
} point_lanes;

/* `read` turns an array and `where` into a vector. */
#define POINT_LANES(o, read, where)                                                                          \
    ((point_lanes){read((o)->ray_x, where), read((o)->ray_y, where), read((o)->disparity, where),            \
                   read((o)->disparity_weight, where), read((o)->x, where), read((o)->y, where),             \
                   read((o)->seen_disparity, where), read((o)->white_xx, where), read((o)->white_yx, where), \
                   read((o)->white_yy, where), read((o)->white_d, where)})

LANES_FUNCTION floats floats_from(const float *values, int first) {
    return floats_load(values + first);
}

/* The point in the current frame, times its inverse depth in the reference frame. */
LANES_FUNCTION void point_move(const motion_lanes *motion, const point_lanes *point, floats moved[3]) {
    const floats *r = motion->rotation;
    for (size_t i = 0; i < 3; i++)
        moved[i] = r[3 * i] * point->ray_x + r[3 * i + 1] * point->ray_y + r[3 * i + 2] +
                   motion->shift[i] * point->disparity;
}

typedef struct projection {
    floats x, y, disparity;   /* predicted; x and y over the focal length */
    floats error[3], by_d[3]; /* whitened, and their change with the anchor's disparity */
    floats nearer, disparity_by_d;
    floats d_variance, d_rhs; /* the best change of the anchor's disparity is their product */
    floats best_disparity;    /* as the current frame would see it */
    floats squared;
} projection;

LANES_FUNCTION void projection_eliminate(projection *p, const point_lanes *point) {
    p->d_variance = 1 / (p->by_d[0] * p->by_d[0] + p->by_d[1] * p->by_d[1] + p->by_d[2] * p->by_d[2] +
                         point->disparity_weight);
    p->d_rhs = p->by_d[0] * p->error[0] + p->by_d[1] * p->error[1] + p->by_d[2] * p->error[2];
}

LANES_FUNCTION projection project(const projector *by, const motion_lanes *motion, const point_lanes *point) {
    const floats *shift = motion->shift;
    floats moved[3];
    point_move(motion, point, moved);
    ints is_ahead = moved[2] > 0.05F;
    projection p;
    p.nearer = 1 / floats_select(is_ahead, moved[2], floats_all(1));
    p.x = moved[0] * p.nearer;
    p.y = moved[1] * p.nearer;
    p.disparity = point->disparity * p.nearer;
    floats off_x = point->x - by->fx * p.x, off_y = point->y - by->fy * p.y;
    floats x_by_d = by->fx * p.nearer * (shift[0] - p.x * shift[2]);
    floats y_by_d = by->fy * p.nearer * (shift[1] - p.y * shift[2]);
    p.disparity_by_d = p.nearer * (1 - p.disparity * shift[2]);
    p.error[0] = point->white_xx * off_x;
    p.error[1] = point->white_yx * off_x + point->white_yy * off_y;
    p.error[2] = point->white_d * (point->seen_disparity - p.disparity);
    p.by_d[0] = point->white_xx * x_by_d;
    p.by_d[1] = point->white_yx * x_by_d + point->white_yy * y_by_d;
    p.by_d[2] = point->white_d * p.disparity_by_d;
    projection_eliminate(&p, point);
    p.best_disparity = p.disparity + p.disparity_by_d * p.d_variance * p.d_rhs;
    floats squared = p.error[0] * p.error[0] + p.error[1] * p.error[1] + p.error[2] * p.error[2] -
                     p.d_variance * p.d_rhs * p.d_rhs;
    p.squared = floats_select(is_ahead & (squared < OUTLIER_SQUARED), floats_where(squared > 0, squared),
                              floats_all(OUTLIER_SQUARED));
    return p;
}

/* Allows for a bias of this variance that a point's disparity has in both frames. So much of the anchor's
 * error is then expected in the other disparity too. `squared` stays, and so does `best_disparity`: under
 * these weights it would share more noise with the errors. */
LANES_FUNCTION void projection_allow_bias(projection *p, point_lanes *point, float variance) {
    floats unshared = 1 / (1 + variance * point->disparity_weight);
    floats scale = 1 / floats_root(1 + variance * unshared * point->white_d * point->white_d);
    point->disparity_weight *= unshared;
    point->white_d *= scale;
    p->error[2] *= scale;
    p->by_d[2] = point->white_d * (p->disparity_by_d - (1 - unshared));
    projection_eliminate(p, point);
}

/* The Jacobian's three rows, and a fourth for the Schur complement of the point's disparity. The column after
 * the last holds the errors. */
typedef floats jacobian_rows[4][ALL_COLUMNS + 1];

LANES_FUNCTION void motion_columns_fill(const projector *by, const point_lanes *point, const projection *p,
                                        floats root_weight, jacobian_rows rows) {
    const floats zero = {0};
    /* At the point's best disparity. The measured one shares its noise with the error, which would bias the
     * motion. */
    floats x = p->x, y = p->y, w = p->best_disparity * by->per_disparity;
    const floats along_x[6] = {w, zero, -x * w, -x * y, 1 + x * x, -y};
    const floats along_y[6] = {zero, w, -y * w, -1 - y * y, x * y, x};
    const floats nearer[6] = {zero, zero, -w, -y, x, zero};
    floats xx = root_weight * by->fx * point->white_xx, yx = root_weight * by->fx * point->white_yx;
    floats yy = root_weight * by->fy * point->white_yy, dd = root_weight * p->disparity * point->white_d;
    for (int k = 0; k < 6; k++) {
        rows[0][k] = xx * along_x[k];
        rows[1][k] = yx * along_x[k] + yy * along_y[k];
        rows[2][k] = dd * nearer[k];
    }
}

typedef floats equation_sums[ALL_COLUMNS][ALL_COLUMNS + 1];

/* Adds to the upper triangle of `columns` normal equations, whose right-hand side is the next column.
 * `columns` is a constant at each call, so the loops unroll. `gradient` takes the motion's part of that side.
 */
LANES_FUNCTION void rows_add(jacobian_rows rows, int columns, const projection *p, floats root_weight,
                             equation_sums sums, floats gradient[6]) {
    for (int k = 0; k < columns; k++)
        rows[3][k] = p->by_d[0] * rows[0][k] + p->by_d[1] * rows[1][k] + p->by_d[2] * rows[2][k];
    for (int i = 0; i < 3; i++)
        rows[i][columns] = root_weight * p->error[i];
    rows[3][columns] = root_weight * p->d_rhs;
#pragma GCC unroll 12
    for (int a = 0; a < columns; a++) {
        floats taken = p->d_variance * rows[3][a], term = {0};
#pragma GCC unroll 12
        for (int b = a; b <= columns; b++) {
            term = (rows[0][a] * rows[0][b] + rows[1][a] * rows[1][b]) +
                   (rows[2][a] * rows[2][b] - taken * rows[3][b]);
            sums[a][b] += term;
        }
        if (a < 6)
            gradient[a] = term;
    }
}

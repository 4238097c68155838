/* What LANES observations add to the normal equations, each with its point's disparity eliminated.
 *
 * A twist (t, r) displaces a point p = (x, y, 1) of inverse depth w by w t + r x p. The sums are first made
 * for that displacement, which has three parts where the twist has six. */
#pragma once

#include "odometry/loops/projection.h"

/* How the three whitened errors shrink with one unknown, times the root of the weight; or those errors. */
typedef struct column {
    floats at[3];
} column;

typedef struct point_terms {
    floats x, y, w;
    floats xx, yx, yy; /* the first two errors by the displacement's x and y */
    column by_z;
    column by_d; /* not weighted */
    floats d_variance;
    floats along_d[3]; /* the displacement's columns, each times by_d */
} point_terms;

LANES_FUNCTION floats columns_dot(const column *a, const column *b) {
    return a->at[0] * b->at[0] + a->at[1] * b->at[1] + a->at[2] * b->at[2];
}

LANES_FUNCTION point_terms point_terms_make(const projector *by, const point_lanes *point,
                                            const projection *p, floats root_weight) {
    /* At the point's best disparity. The measured one shares its noise with the error, which would bias the
     * motion. */
    point_terms made = {p->x, p->y, p->best_disparity * by->per_disparity,
                        .by_d = {{p->by_d[0], p->by_d[1], p->by_d[2]}}, .d_variance = p->d_variance};
    floats across = root_weight * by->fx;
    made.xx = across * point->white_xx;
    made.yx = across * point->white_yx;
    made.yy = root_weight * by->fy * point->white_yy;
    made.by_z = (column){{-(made.xx * p->x), -(made.yx * p->x + made.yy * p->y),
                          -(root_weight * p->disparity * point->white_d)}};
    made.along_d[0] = p->by_d[0] * made.xx + p->by_d[1] * made.yx;
    made.along_d[1] = p->by_d[1] * made.yy;
    made.along_d[2] = columns_dot(&made.by_d, &made.by_z);
    return made;
}

/* The column of a twist. */
LANES_FUNCTION column column_of_twist(const point_terms *t, const floats twist[6]) {
    floats x = t->w * twist[0] + twist[4] - t->y * twist[5], y = t->w * twist[1] - twist[3] + t->x * twist[5],
           z = t->w * twist[2] + t->y * twist[3] - t->x * twist[4];
    return (column){
        {t->xx * x + t->by_z.at[0] * z, t->yx * x + t->yy * y + t->by_z.at[1] * z, t->by_z.at[2] * z}};
}

/* From products with the displacement's columns to those with the twist's. */
LANES_FUNCTION void products_lift(const point_terms *t, floats x, floats y, floats z, floats lifted[6]) {
    lifted[0] = t->w * x;
    lifted[1] = t->w * y;
    lifted[2] = t->w * z;
    lifted[3] = t->y * z - y;
    lifted[4] = x - t->x * z;
    lifted[5] = t->x * y - t->y * x;
}

typedef floats equation_sums[ALL_COLUMNS][ALL_COLUMNS + 1];

LANES_FUNCTION void twist_block_add(const point_terms *t, equation_sums sums) {
    const floats *along = t->along_d, *z = t->by_z.at;
    floats taken[3] = {t->d_variance * along[0], t->d_variance * along[1], t->d_variance * along[2]};
    floats xx = t->xx * t->xx + t->yx * t->yx - taken[0] * along[0], xy = t->yx * t->yy - taken[0] * along[1],
           xz = t->xx * z[0] + t->yx * z[1] - taken[0] * along[2], yy = t->yy * t->yy - taken[1] * along[1],
           yz = t->yy * z[1] - taken[1] * along[2],
           zz = columns_dot(&t->by_z, &t->by_z) - taken[2] * along[2];
    floats half[3][6];
    products_lift(t, xx, xy, xz, half[0]);
    products_lift(t, xy, yy, yz, half[1]);
    products_lift(t, xz, yz, zz, half[2]);
    UNROLL
    for (int b = 0; b < 6; b++) {
        floats lifted[6];
        products_lift(t, half[0][b], half[1][b], half[2][b], lifted);
        UNROLL
        for (int a = 0; a <= b; a++)
            sums[a][b] += lifted[a];
    }
}

/* Adds to the upper triangle of the first `rows` of `count` normal equations, whose right-hand side is the
 * next column. `columns` has those from 6 on, and gets the errors. Both numbers are constants at each call,
 * so the loops unroll. `gradient` takes the twist's part of the right-hand side. */
LANES_FUNCTION void equations_add(const point_terms *t, const projection *p, floats root_weight, int rows,
                                  int count, column columns[ALL_COLUMNS + 1], equation_sums sums,
                                  floats gradient[6]) {
    twist_block_add(t, sums);
    columns[count] =
        (column){{root_weight * p->error[0], root_weight * p->error[1], root_weight * p->error[2]}};
    floats along_d[ALL_COLUMNS + 1];
    UNROLL
    for (int b = 6; b <= count; b++) {
        const column *own = &columns[b];
        along_d[b] = b == count ? root_weight * p->d_rhs : columns_dot(&t->by_d, own);
        floats taken = t->d_variance * along_d[b];
        products_lift(t, t->xx * own->at[0] + t->yx * own->at[1] - taken * t->along_d[0],
                      t->yy * own->at[1] - taken * t->along_d[1],
                      columns_dot(&t->by_z, own) - taken * t->along_d[2], gradient);
        UNROLL
        for (int a = 0; a < 6; a++)
            sums[a][b] += gradient[a];
        UNROLL
        for (int a = 6; a < int_min(rows, b + 1); a++)
            sums[a][b] += columns_dot(&columns[a], own) - taken * along_d[a];
    }
}

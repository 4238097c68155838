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

LANES_FUNCTION floats disparity_by_yaw(const projector *by, const point_lanes *point) {
    floats x = (point->x - point->seen_disparity) * by->per_fx;
    return -1 - x * x;
}

/* The twist between the poses from which the two frames' rows saw a point, less that between their middle
 * rows'. */
LANES_FUNCTION void twist_of_rows(const row_twists *twists, floats y, floats reference_y, floats twist[6]) {
    for (int k = 0; k < 6; k++)
        twist[k] = y * twists->current[k] - reference_y * twists->reference[k];
}

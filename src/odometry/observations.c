#include "odometry/observations.h"

typedef int32_t int4 __attribute__((vector_size(16)));

/* A squared residual that is an outlier at any noise level, and small enough to square again. */
#define OUTLIER_SQUARED 1e12F

void observations_clear(observations *observations, const rig *rig, radial_map radial) {
    observations->rig = rig;
    observations->radial = radial;
    observations->count = 0;
}

void observations_add(observations *observations, int source, const anchor *anchor, const track_result *seen,
                      float floor_px) {
    const rig *rig = observations->rig;
    int lane = observations->count % 4;
    observation_group *group = &observations->groups[observations->count / 4];
    if (lane == 0)
        *group = (observation_group){.disparity_weight = {1, 1, 1, 1}};
    observations->source[observations->count++] = source;
    float fx = (float)rig->fx, fy = (float)rig->fy, cx = (float)rig->cx, cy = (float)rig->cy, per_fx = 1 / fx,
          per_fy = 1 / fy;
    stereo_ray from = radial_map_apply(
        observations->radial,
        (stereo_ray){(anchor->at.x - cx) * per_fx, (anchor->at.y - cy) * per_fy, anchor->disparity}, per_fx);
    stereo_ray to = radial_map_apply(
        observations->radial,
        (stereo_ray){(seen->at.x - cx) * per_fx, (seen->at.y - cy) * per_fy, seen->disparity}, per_fx);
    group->ray_x[lane] = from.x;
    group->ray_y[lane] = from.y;
    group->disparity[lane] = from.disparity;
    group->disparity_weight[lane] = 1 / anchor->variance;
    group->x[lane] = fx * to.x;
    group->y[lane] = fy * to.y;
    group->seen_disparity[lane] = to.disparity;
    /* The inverse of the covariance's Cholesky factor. */
    float floor = floor_px * floor_px, xx = seen->xx + floor, slant = seen->xy / xx;
    group->white_xx[lane] = 1 / sqrtf(xx);
    group->white_yy[lane] = 1 / sqrtf(seen->yy + floor - slant * seen->xy);
    group->white_yx[lane] = -slant * group->white_yy[lane];
    group->white_d[lane] = seen->disparity_variance > 0 ? 1 / sqrtf(seen->disparity_variance + floor) : 0;
    group->present[lane] = 1;
}

/* What a pixel of the rig's yaw adds to the disparity of a point whose column in the right image is `x`. */
static inline float4 disparity_by_yaw(float4 x, float per_fx) {
    return -1 - x * x * (per_fx * per_fx);
}

void observations_turn_rig(observations *observations, float yaw_px) {
    float per_fx = (float)(1 / observations->rig->fx);
    for (int i = 0; i < divide_up(observations->count, 4); i++) {
        observation_group *group = &observations->groups[i];
        group->seen_disparity -= yaw_px * disparity_by_yaw(group->x - group->seen_disparity, per_fx);
    }
}

void observations_copy(const observations *observations, int index, observation_group *group, int lane) {
    const float4 *from = (const float4 *)&observations->groups[index / 4];
    float4 *to = (float4 *)group;
    for (size_t field = 0; field < sizeof *group / sizeof(float4); field++)
        to[field][lane] = from[field][index % 4];
}

/* A motion and the rig, in floats. */
typedef struct projector {
    float rotation[9], shift[3]; /* the translation for each pixel of disparity */
    float fx, fy, per_disparity; /* inverse depth */
    radial_map unit_radial;      /* of one pixel */
} projector;

static projector projector_make(const rig *rig, const pose *motion) {
    double per_disparity = 1 / (rig->fx * rig->baseline_m);
    projector projector = {.fx = (float)rig->fx,
                           .fy = (float)rig->fy,
                           .per_disparity = (float)per_disparity,
                           .unit_radial = radial_map_make(rig, 1)};
    for (int i = 0; i < 9; i++)
        projector.rotation[i] = (float)motion->rotation[i];
    for (int i = 0; i < 3; i++)
        projector.shift[i] = (float)(motion->translation[i] * per_disparity);
    return projector;
}

typedef struct projection {
    float4 x, y, disparity;   /* predicted; x and y over the focal length */
    float4 error[3], by_d[3]; /* whitened, and their change with the anchor's disparity */
    float4 nearer, disparity_by_d;
    float4 d_variance, d_rhs; /* the best change of the anchor's disparity is their product */
    float4 squared;
} projection;

static inline float4 float4_select(int4 flags, float4 a, float4 b) {
    return (float4)((flags & (int4)a) | (~flags & (int4)b));
}

static inline __attribute__((always_inline)) projection project(const projector *by,
                                                                const observation_group *group) {
    const float *r = by->rotation;
    const float4 zero = {0};
    float4 moved[3];
    for (size_t i = 0; i < 3; i++)
        moved[i] = r[3 * i] * group->ray_x + r[3 * i + 1] * group->ray_y + r[3 * i + 2] +
                   by->shift[i] * group->disparity;
    int4 is_ahead = moved[2] > 0.05F;
    float4 nearer = 1 / float4_select(is_ahead, moved[2], zero + 1);
    projection p;
    p.nearer = nearer;
    p.x = moved[0] * nearer;
    p.y = moved[1] * nearer;
    p.disparity = group->disparity * nearer;
    float4 off_x = group->x - by->fx * p.x, off_y = group->y - by->fy * p.y;
    float4 x_by_d = by->fx * nearer * (by->shift[0] - p.x * by->shift[2]);
    float4 y_by_d = by->fy * nearer * (by->shift[1] - p.y * by->shift[2]);
    p.disparity_by_d = nearer * (1 - p.disparity * by->shift[2]);
    p.error[0] = group->white_xx * off_x;
    p.error[1] = group->white_yx * off_x + group->white_yy * off_y;
    p.error[2] = group->white_d * (group->seen_disparity - p.disparity);
    p.by_d[0] = group->white_xx * x_by_d;
    p.by_d[1] = group->white_yx * x_by_d + group->white_yy * y_by_d;
    p.by_d[2] = group->white_d * p.disparity_by_d;
    p.d_variance =
        1 / (p.by_d[0] * p.by_d[0] + p.by_d[1] * p.by_d[1] + p.by_d[2] * p.by_d[2] + group->disparity_weight);
    p.d_rhs = p.by_d[0] * p.error[0] + p.by_d[1] * p.error[1] + p.by_d[2] * p.error[2];
    float4 squared = p.error[0] * p.error[0] + p.error[1] * p.error[1] + p.error[2] * p.error[2] -
                     p.d_variance * p.d_rhs * p.d_rhs;
    squared = float4_select(squared < 0, zero, squared);
    p.squared = float4_select(is_ahead & (squared < OUTLIER_SQUARED), squared, zero + OUTLIER_SQUARED);
    return p;
}

void observations_residuals(const observations *observations, const pose *current_from_reference,
                            residuals *residuals) {
    projector projector = projector_make(observations->rig, current_from_reference);
    for (int i = 0; i < divide_up(observations->count, 4); i++) {
        projection p = project(&projector, &observations->groups[i]);
        const observation_group *group = &observations->groups[i];
        float4 white = group->white_d * disparity_by_yaw(group->x - group->seen_disparity, 1 / projector.fx);
        residuals->squared[i] = p.squared;
        residuals->yaw_rhs[i] = white * (p.error[2] - p.by_d[2] * p.d_variance * p.d_rhs);
        residuals->yaw_weight[i] = white * white * (1 - p.by_d[2] * p.by_d[2] * p.d_variance);
        residuals->disparity[i] = p.disparity + p.disparity_by_d * p.d_variance * p.d_rhs;
        residuals->disparity_variance[i] = p.disparity_by_d * p.disparity_by_d * p.d_variance;
    }
}

/* How the whitened errors shrink with each of the rig's terms. */
static inline __attribute__((always_inline)) void rig_columns_fill(const projector *by,
                                                                   const observation_group *group,
                                                                   const projection *p, float4 root_weight,
                                                                   float4 rows[4][ALL_COLUMNS + 1]) {
    const float4 zero = {0};
    const float *r = by->rotation, per_fx = 1 / by->fx;
    float4 white = root_weight * group->white_d;
    rows[0][COLUMN_YAW_CHANGE] = rows[1][COLUMN_YAW_CHANGE] = zero;
    rows[2][COLUMN_YAW_CHANGE] = white * disparity_by_yaw(group->x - group->seen_disparity, per_fx);

    /* What each adds to the disparity in the reference frame, and in the current one. */
    float4 x0 = group->ray_x - per_fx * group->disparity, x1 = p->x - per_fx * p->disparity;
    const float4 added[STEADY_TERMS][2] = {
        [STEADY_OFFSET] = {zero + 1, zero + 1},
        [STEADY_LENS + LENS_SLOPE] = {x0, x1},
        [STEADY_LENS + LENS_CURVE] = {x0 * x0 - MEAN_X_SQUARED, x1 * x1 - MEAN_X_SQUARED},
        [STEADY_LENS +
            LENS_RADIAL] = {-group->disparity * RADIAL_OF_DISPARITY(by->unit_radial,
                                                                    0.5F * (x0 + group->ray_x), group->ray_y),
                            -p->disparity * RADIAL_OF_DISPARITY(by->unit_radial, 0.5F * (x1 + p->x), p->y)},
    };
    for (int k = 0; k < STEADY_TERMS; k++) {
        for (int i = 0; i < 3; i++)
            rows[i][COLUMN_STEADY + k] = -root_weight * p->by_d[i] * added[k][0];
        rows[2][COLUMN_STEADY + k] += white * added[k][1];
    }

    /* The radial term also moves both rays. */
    enum { RADIAL = COLUMN_STEADY + STEADY_LENS + LENS_RADIAL };
    float4 from = p->nearer * RADIAL_OF_RAY(by->unit_radial, group->ray_x, group->ray_y),
           to = RADIAL_OF_RAY(by->unit_radial, p->x, p->y), moved[3];
    for (size_t i = 0; i < 3; i++)
        moved[i] = from * (r[3 * i] * group->ray_x + r[3 * i + 1] * group->ray_y);
    float4 x = root_weight * by->fx * (moved[0] - p->x * (moved[2] + to)),
           y = root_weight * by->fy * (moved[1] - p->y * (moved[2] + to));
    rows[0][RADIAL] += group->white_xx * x;
    rows[1][RADIAL] += group->white_yx * x + group->white_yy * y;
    rows[2][RADIAL] -= white * p->disparity * moved[2];
}

/* Adds one group to the upper triangle of `columns` normal equations, whose right-hand side is the next
 * column. `columns` is a constant at each call, so the loops unroll. */
static inline __attribute__((always_inline)) void
group_add(const projector *by, const observation_group *group, float squared_scale, int columns,
          float4 sums[ALL_COLUMNS][ALL_COLUMNS + 1], float4 gradient[6]) {
    const float4 zero = {0};
    projection p = project(by, group);
    float4 root_weight = group->present * squared_scale / (squared_scale + p.squared);
    /* At the point's best disparity. The measured one shares its noise with the error, which would bias the
     * motion. */
    float4 x = p.x, y = p.y,
           w = (p.disparity + p.disparity_by_d * p.d_variance * p.d_rhs) * by->per_disparity;
    const float4 along_x[6] = {w, zero, -x * w, -x * y, 1 + x * x, -y};
    const float4 along_y[6] = {zero, w, -y * w, -1 - y * y, x * y, x};
    const float4 nearer[6] = {zero, zero, -w, -y, x, zero};
    float4 xx = root_weight * by->fx * group->white_xx, yx = root_weight * by->fx * group->white_yx;
    float4 yy = root_weight * by->fy * group->white_yy, dd = root_weight * p.disparity * group->white_d;
    /* Three rows of the Jacobian, and a fourth for the Schur complement of the point's disparity. */
    float4 rows[4][ALL_COLUMNS + 1];
    for (int k = 0; k < 6; k++) {
        rows[0][k] = xx * along_x[k];
        rows[1][k] = yx * along_x[k] + yy * along_y[k];
        rows[2][k] = dd * nearer[k];
    }
    if (columns == ALL_COLUMNS)
        rig_columns_fill(by, group, &p, root_weight, rows);
    for (int k = 0; k < columns; k++)
        rows[3][k] = p.by_d[0] * rows[0][k] + p.by_d[1] * rows[1][k] + p.by_d[2] * rows[2][k];
    for (int i = 0; i < 3; i++)
        rows[i][columns] = root_weight * p.error[i];
    rows[3][columns] = root_weight * p.d_rhs;
#pragma GCC unroll 12
    for (int a = 0; a < columns; a++) {
        float4 taken = p.d_variance * rows[3][a], term = zero;
        for (int b = a; b <= columns; b++) {
            term = (rows[0][a] * rows[0][b] + rows[1][a] * rows[1][b]) +
                   (rows[2][a] * rows[2][b] - taken * rows[3][b]);
            sums[a][b] += term;
        }
        if (columns == ALL_COLUMNS && a < 6)
            gradient[a] = term;
    }
}

void observations_normal_equations(const rig *rig, const observation_group *groups, int group_count,
                                   const pose *current_from_reference, float squared_scale, matrix6 *normal,
                                   twist *rhs) {
    projector by = projector_make(rig, current_from_reference);
    float4 sums[ALL_COLUMNS][ALL_COLUMNS + 1];
    memset(sums, 0, 6 * sizeof sums[0]);
    for (const observation_group *group = groups; group < groups + group_count; group++)
        group_add(&by, group, squared_scale, 6, sums, NULL);
    for (int a = 0; a < 6; a++) {
        for (int b = a; b < 6; b++)
            normal->at[b][a] = float4_sum(sums[a][b]);
        rhs->at[a] = float4_sum(sums[a][6]);
    }
}

void observations_full_equations(const observations *observations, const pose *current_from_reference,
                                 float squared_scale, full_equations *equations, gradients *gradients) {
    projector by = projector_make(observations->rig, current_from_reference);
    float4 sums[ALL_COLUMNS][ALL_COLUMNS + 1] = {0};
    for (int i = 0; i < divide_up(observations->count, 4); i++)
        group_add(&by, &observations->groups[i], squared_scale, ALL_COLUMNS, sums, gradients->at[i]);
    for (int a = 0; a < ALL_COLUMNS; a++) {
        for (int b = 0; b <= ALL_COLUMNS; b++)
            equations->at[a][b] = float4_sum(b < a ? sums[b][a] : sums[a][b]);
    }
}

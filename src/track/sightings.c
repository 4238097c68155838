#include "track/sightings.h"

typedef int32_t four_flags __attribute__((vector_size(16)));

/* Far enough out that no scale admits it, and small enough to square. */
#define HOPELESS 1e12F

void sightings_clear(sightings *sightings, const rig *rig) {
    sightings->rig = rig;
    sightings->count = 0;
}

void sightings_add(sightings *sightings, int source, const anchor *anchor, const track_result *seen,
                   float floor_px) {
    const rig *rig = sightings->rig;
    int lane = sightings->count % 4;
    four_sightings *group = &sightings->groups[sightings->count / 4];
    if (lane == 0)
        *group = (four_sightings){.disparity_weight = {1, 1, 1, 1}};
    sightings->source[sightings->count++] = source;
    group->ray_x[lane] = (anchor->at.x - (float)rig->cx) / (float)rig->fx;
    group->ray_y[lane] = (anchor->at.y - (float)rig->cy) / (float)rig->fy;
    group->disparity[lane] = anchor->disparity;
    group->disparity_weight[lane] = 1 / anchor->variance;
    group->x[lane] = seen->at.x - (float)rig->cx;
    group->y[lane] = seen->at.y - (float)rig->cy;
    group->seen_disparity[lane] = seen->disparity;
    /* The inverse of the covariance's Cholesky factor. */
    float floor = floor_px * floor_px, xx = seen->xx + floor, slant = seen->xy / xx;
    group->white_xx[lane] = 1 / sqrtf(xx);
    group->white_yy[lane] = 1 / sqrtf(seen->yy + floor - slant * seen->xy);
    group->white_yx[lane] = -slant * group->white_yy[lane];
    group->white_d[lane] = seen->disparity_variance > 0 ? 1 / sqrtf(seen->disparity_variance + floor) : 0;
    group->present[lane] = 1;
}

void sightings_offset(sightings *sightings, float offset_px) {
    for (int i = 0; i < divide_up(sightings->count, 4); i++)
        sightings->groups[i].seen_disparity -= offset_px;
}

void sightings_copy(const sightings *sightings, int index, four_sightings *group, int lane) {
    const four *from = (const four *)&sightings->groups[index / 4];
    four *to = (four *)group;
    for (size_t field = 0; field < sizeof *group / sizeof(four); field++)
        to[field][lane] = from[field][index % 4];
}

/* A motion and the rig, in floats. */
typedef struct projector {
    float rotation[9], shift[3]; /* the translation for each pixel of disparity */
    float fx, fy, per_disparity; /* inverse depth */
} projector;

static projector projector_make(const rig *rig, const pose *motion) {
    double per_disparity = 1 / (rig->fx * rig->baseline_m);
    projector projector = {.fx = (float)rig->fx, .fy = (float)rig->fy, .per_disparity = (float)per_disparity};
    for (int i = 0; i < 9; i++)
        projector.rotation[i] = (float)motion->rotation[i];
    for (int i = 0; i < 3; i++)
        projector.shift[i] = (float)(motion->translation[i] * per_disparity);
    return projector;
}

typedef struct projection {
    four x, y, disparity;   /* predicted; x and y over the focal length */
    four error[3], by_d[3]; /* whitened, and their change with the keyframe disparity */
    four disparity_by_d;
    four d_variance, d_pull; /* the best change of the keyframe disparity is their product */
    four squared;
} projection;

static inline four four_choose(four_flags flags, four a, four b) {
    return (four)((flags & (four_flags)a) | (~flags & (four_flags)b));
}

static inline __attribute__((always_inline)) projection project(const projector *by,
                                                                const four_sightings *group) {
    const float *r = by->rotation;
    const four zero = {0};
    four moved[3];
    for (size_t i = 0; i < 3; i++)
        moved[i] = r[3 * i] * group->ray_x + r[3 * i + 1] * group->ray_y + r[3 * i + 2] +
                   by->shift[i] * group->disparity;
    four_flags is_ahead = moved[2] > 0.05F;
    four nearer = 1 / four_choose(is_ahead, moved[2], zero + 1);
    projection p;
    p.x = moved[0] * nearer;
    p.y = moved[1] * nearer;
    p.disparity = group->disparity * nearer;
    four off_x = group->x - by->fx * p.x, off_y = group->y - by->fy * p.y;
    four x_by_d = by->fx * nearer * (by->shift[0] - p.x * by->shift[2]);
    four y_by_d = by->fy * nearer * (by->shift[1] - p.y * by->shift[2]);
    p.disparity_by_d = nearer * (1 - p.disparity * by->shift[2]);
    p.error[0] = group->white_xx * off_x;
    p.error[1] = group->white_yx * off_x + group->white_yy * off_y;
    p.error[2] = group->white_d * (group->seen_disparity - p.disparity);
    p.by_d[0] = group->white_xx * x_by_d;
    p.by_d[1] = group->white_yx * x_by_d + group->white_yy * y_by_d;
    p.by_d[2] = group->white_d * p.disparity_by_d;
    p.d_variance =
        1 / (p.by_d[0] * p.by_d[0] + p.by_d[1] * p.by_d[1] + p.by_d[2] * p.by_d[2] + group->disparity_weight);
    p.d_pull = p.by_d[0] * p.error[0] + p.by_d[1] * p.error[1] + p.by_d[2] * p.error[2];
    four squared = p.error[0] * p.error[0] + p.error[1] * p.error[1] + p.error[2] * p.error[2] -
                   p.d_variance * p.d_pull * p.d_pull;
    squared = four_choose(squared < 0, zero, squared);
    p.squared = four_choose(is_ahead & (squared < HOPELESS), squared, zero + HOPELESS);
    return p;
}

void sightings_misfit(const sightings *sightings, const pose *current_from_keyframe, misfits *misfits) {
    projector projector = projector_make(sightings->rig, current_from_keyframe);
    for (int i = 0; i < divide_up(sightings->count, 4); i++) {
        projection p = project(&projector, &sightings->groups[i]);
        four white = sightings->groups[i].white_d;
        misfits->squared[i] = p.squared;
        misfits->offset_pull[i] = white * (p.error[2] - p.by_d[2] * p.d_variance * p.d_pull);
        misfits->offset_weight[i] = white * white * (1 - p.by_d[2] * p.by_d[2] * p.d_variance);
        misfits->disparity[i] = p.disparity + p.disparity_by_d * p.d_variance * p.d_pull;
        misfits->disparity_variance[i] = p.disparity_by_d * p.disparity_by_d * p.d_variance;
    }
}

void sightings_normal_equations(const rig *rig, const four_sightings *groups, int group_count,
                                const pose *current_from_keyframe, float squared_scale, matrix6 *normal,
                                twist *pull) {
    projector by = projector_make(rig, current_from_keyframe);
    const four zero = {0};
    four sums[6][7] = {0}; /* the last column is the pull */
    for (const four_sightings *group = groups; group < groups + group_count; group++) {
        projection p = project(&by, group);
        four root_weight = group->present * squared_scale / (squared_scale + p.squared);
        four x = p.x, y = p.y, w = p.disparity * by.per_disparity;
        const four along_x[6] = {w, zero, -x * w, -x * y, 1 + x * x, -y};
        const four along_y[6] = {zero, w, -y * w, -1 - y * y, x * y, x};
        const four nearer[6] = {zero, zero, -w, -y, x, zero};
        four xx = root_weight * by.fx * group->white_xx, yx = root_weight * by.fx * group->white_yx;
        four yy = root_weight * by.fy * group->white_yy, dd = root_weight * p.disparity * group->white_d;
        /* Three rows of the Jacobian, and what the point's own disparity takes back of them. */
        four rows[4][7];
        for (int k = 0; k < 6; k++) {
            rows[0][k] = xx * along_x[k];
            rows[1][k] = yx * along_x[k] + yy * along_y[k];
            rows[2][k] = dd * nearer[k];
            rows[3][k] = p.by_d[0] * rows[0][k] + p.by_d[1] * rows[1][k] + p.by_d[2] * rows[2][k];
        }
        for (int i = 0; i < 3; i++)
            rows[i][6] = root_weight * p.error[i];
        rows[3][6] = root_weight * p.d_pull;
#pragma GCC unroll 6
        for (int a = 0; a < 6; a++) {
            four taken = p.d_variance * rows[3][a];
            for (int b = a; b < 7; b++)
                sums[a][b] += (rows[0][a] * rows[0][b] + rows[1][a] * rows[1][b]) +
                              (rows[2][a] * rows[2][b] - taken * rows[3][b]);
        }
    }
    for (int a = 0; a < 6; a++) {
        for (int b = a; b < 6; b++)
            normal->at[b][a] = four_total(sums[a][b]);
        pull->at[a] = four_total(sums[a][6]);
    }
}

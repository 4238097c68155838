#include "odometry/observations.h"

#include "odometry/matrix.h"

static void observations_pad(observations *o) {
    for (int i = o->count; i % SUM_LANES != 0; i++) {
        o->ray_x[i] = o->ray_y[i] = o->disparity[i] = o->x[i] = o->y[i] = o->seen_disparity[i] = o->row[i] =
            0;
        o->white_xx[i] = o->white_yx[i] = o->white_yy[i] = o->white_d[i] = 0;
        o->disparity_weight[i] = 1;
    }
}

void observations_make(observations *observations, const rig *rig, int count,
                       const observation_input *input) {
    observations->rig = rig;
    observations->radial = radial_map_make(rig, input->error->lens[LENS_RADIAL]);
    observations->count = count;
    CPU_BEST(observation_loops)->observe(observations, input);
    observations_pad(observations);
}

void observations_copy(observations *to, const observations *from) {
    size_t padded = (size_t)divide_up(from->count, SUM_LANES) * SUM_LANES;
    to->rig = from->rig;
    to->radial = from->radial;
    to->count = from->count;
    memcpy(to->source, from->source, padded * sizeof *to->source);
    for (int field = 0; field < OBSERVATION_FIELDS; field++)
        memcpy(to->fields[field], from->fields[field], padded * sizeof(float));
}

void observations_select(const observations *all, const bool *is_taken, observations *some) {
    int indices[MAX_TRACKS], count = 0;
    for (int i = 0; i < all->count; i++) {
        indices[count] = i;
        some->source[count] = all->source[i];
        count += is_taken[i];
    }
    for (int field = 0; field < OBSERVATION_FIELDS; field++) {
        for (int i = 0; i < count; i++)
            some->fields[field][i] = all->fields[field][indices[i]];
    }
    some->rig = all->rig;
    some->radial = all->radial;
    some->count = count;
    observations_pad(some);
}

void observations_regions(const observations *observations, int places[MAX_TRACKS]) {
    const rig *rig = observations->rig;
    float cx = (float)rig->cx, across = REGIONS_ACROSS / (float)rig->width, cy = (float)rig->cy,
          down = REGIONS_DOWN / (float)rig->height;
    for (int i = 0, count = observations->count; i < count; i++)
        places[i] = (int)float_clamp((observations->y[i] + cy) * down, 0, REGIONS_DOWN - 1) * REGIONS_ACROSS +
                    (int)float_clamp((observations->x[i] + cx) * across, 0, REGIONS_ACROSS - 1);
}

void observations_turn_rig(observations *observations, float yaw_px) {
    float per_fx = (float)(1 / observations->rig->fx);
    for (int i = 0, count = observations->count; i < count; i++) {
        float x = (observations->x[i] - observations->seen_disparity[i]) * per_fx;
        observations->seen_disparity[i] += yaw_px * (1 + x * x);
    }
}

void observations_residuals(const observations *observations, const pose *current_from_reference,
                            float squared_scale, residuals *residuals) {
    projector by = projector_make(observations->rig, current_from_reference);
    CPU_BEST(observation_loops)->residuals(observations, &by, squared_scale, residuals);
}

int residuals_count_below(const residuals *residuals, int count, float squared) {
    return CPU_BEST(observation_loops)->count_below(residuals, count, squared);
}

void observations_normal_equations(const observations *observations, const pose *current_from_reference,
                                   float squared_scale, matrix6 *normal, twist *rhs) {
    projector by = projector_make(observations->rig, current_from_reference);
    CPU_BEST(equation_loops)->normal(observations, &by, squared_scale, normal, rhs);
}

void observations_full_equations(const observations *observations, const pose *current_from_reference,
                                 float squared_scale, full_equations *equations) {
    projector by = projector_make(observations->rig, current_from_reference);
    CPU_BEST(equation_loops)->full(observations, &by, squared_scale, equations);
}

void observations_biased_equations(const observations *observations, const pose *current_from_reference,
                                   float squared_scale, float bias_variance, full_equations *equations,
                                   gradients *gradients) {
    projector by = projector_make(observations->rig, current_from_reference);
    CPU_BEST(equation_loops)->biased(observations, &by, squared_scale, bias_variance, equations, gradients);
}

void observations_unskew(observations *observations, const row_twists *skews) {
    CPU_BEST(observation_loops)->unskew(observations, skews);
}

void observations_shutter_equations(const observations *observations, const pose *current_from_reference,
                                    float squared_scale, const row_twists *velocities,
                                    full_equations *equations) {
    projector by = projector_make(observations->rig, current_from_reference);
    CPU_BEST(equation_loops)->shutter(observations, &by, squared_scale, velocities, equations);
}

bool equations_solve(const full_equations *equations, int side, int column, int count, double *solved) {
    double normal[ALL_COLUMNS * ALL_COLUMNS];
    for (int row = 0; row < side; row++) {
        for (int i = 0; i < side; i++)
            normal[row * side + i] = equations->at[row][i];
        for (int i = 0; i < count; i++)
            solved[row * count + i] = equations->at[row][column + i];
    }
    return matrix_solve(normal, side, solved, count);
}

bool equations_eliminate(const full_equations *equations, int side, int rows, int columns, double *reduced) {
    double solved[ALL_COLUMNS * ALL_COLUMNS];
    if (!equations_solve(equations, side, side, columns, solved))
        return false;
    for (int i = 0; i < rows; i++, reduced += columns) {
        const double *row = equations->at[side + i];
        matrix_multiply(row, solved, 1, side, columns, reduced);
        for (int j = 0; j < columns; j++)
            reduced[j] = row[side + j] - reduced[j];
    }
    return true;
}

double equations_gain(const full_equations *equations, int side, int last) {
    double solved[ALL_COLUMNS], gain = 0;
    if (!equations_solve(equations, side, last, 1, solved))
        return 0;
    for (int i = 0; i < side; i++)
        gain += solved[i] * equations->at[i][last];
    return gain;
}

#include "odometry/health/rig_fit.h"

#include "odometry/matrix.h"

/* The lenses' errors are shared by neighbouring matches, so no more than this many count as independent. */
enum { INDEPENDENT_SAMPLES = 40 };

/* A residual's weight has halved here, in the last round. */
#define LAST_SCALE_PX 0.7F

void rig_samples_take(rig_samples *samples, const pose_tracker *tracker, bool uses_depths) {
    const pose_candidate *candidate = tracker->best;
    projector predictor = pose_tracker_projector(tracker, &candidate->fit.motion);
    samples->count = 0;
    for (int i = 0, stride = divide_up(candidate->observations.count, RIG_FIT_SAMPLES);
         i < candidate->observations.count; i += stride) {
        const track_result *seen = &candidate->seen[i];
        track_request expected = {.disparity = 0};
        if (seen->disparity_variance == 0)
            continue;
        bool has_depth =
            uses_depths && anchor_predict(&tracker->landmarks->at[candidate->observations.source[i]].anchor,
                                          &predictor, &expected);
        samples->at[samples->count++] =
            (rig_sample){{(seen->at.x - seen->disparity - predictor.cx) * predictor.per_fx,
                          (seen->at.y - predictor.cy) * predictor.per_fy},
                         seen->row,
                         has_depth,
                         seen->disparity - expected.disparity};
    }
}

typedef struct equations {
    double normal[RIG_TERMS][RIG_TERMS], rhs[RIG_TERMS];
    double squares, weight;
} equations;

typedef float rig_effect(const rig_error *error, float x, float y);

static inline void equations_add(equations *sums, rig_effect *effect, const rig_error *error, point2 ray,
                                 float measured, float scale_px) {
    float miss = measured - effect(error, ray.x, ray.y), slopes[RIG_TERMS];
    float root = scale_px * scale_px / (scale_px * scale_px + miss * miss), weight = root * root;
    for (int k = 0; k < RIG_TERMS; k++) {
        rig_error unit = {0};
        unit.terms[k] = 1;
        slopes[k] = effect(&unit, ray.x, ray.y);
        for (int j = 0; j <= k; j++)
            sums->normal[k][j] += weight * slopes[k] * slopes[j];
        sums->rhs[k] += weight * slopes[k] * miss;
    }
    sums->squares += weight * miss * miss;
    sums->weight += weight;
}

/* One round of reweighted least squares. */
static void rig_fit_improve(rig_fit *fit, const rig_samples *samples, unsigned free_terms, float scale_px) {
    equations sums = {.weight = 1e-3};
    for (const rig_sample *sample = samples->at; sample < samples->at + samples->count; sample++) {
        equations_add(&sums, rig_error_of_row, &fit->mean, sample->ray, sample->row, scale_px);
        if (sample->has_disparity)
            equations_add(&sums, rig_error_of_disparity, &fit->mean, sample->ray, sample->disparity_error,
                          scale_px);
    }
    double solved[RIG_TERMS][RIG_TERMS + 1] = {0};
    for (int k = 0; k < RIG_TERMS; k++) {
        sums.normal[k][k] += free_terms >> k & 1 ? 1e-4 : 1e12;
        solved[k][k] = 1;
        solved[k][RIG_TERMS] = sums.rhs[k];
    }
    if (!matrix_solve(sums.normal[0], RIG_TERMS, solved[0], RIG_TERMS + 1))
        return;
    /* The first term keeps a few matches that happen to fit from claiming to be exact. */
    double variance = (0.1 + sums.squares) / fmin(sums.weight, INDEPENDENT_SAMPLES);
    for (int k = 0; k < RIG_TERMS; k++) {
        fit->mean.terms[k] += free_terms >> k & 1 ? (float)solved[k][RIG_TERMS] : 0;
        fit->sigma.terms[k] = (float)sqrt(variance * solved[k][k]);
    }
}

rig_fit rig_fit_solve(const rig_samples *samples, const rig_error *start, unsigned free_terms,
                      float start_px) {
    rig_fit fit = {.mean = *start};
    for (int round = 0; round == 0 || start_px > LAST_SCALE_PX / 2; round++) {
        rig_fit_improve(&fit, samples, free_terms, fmaxf(start_px, LAST_SCALE_PX));
        start_px /= 2;
    }
    return fit;
}

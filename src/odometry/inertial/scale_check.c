#include "odometry/inertial/scale_check.h"

#include <math.h>

#include "base/maths.h"

/* The filter's time constants, that of the means, and how long they take to fill. */
#define SLOW_S 1.0
#define FAST_S 0.4
#define MEMORY_S 6.0
#define LEAST_DURATION_S 3.0

#define LONGEST_STEP_S 0.25

/* A scale is clearly wrong beyond this share, if the speed has varied this much and both saw the same motion.
 */
#define LARGEST_ERROR 0.1
#define LEAST_VARIATION_M_S 0.1
#define LEAST_CORRELATION 0.95

static void vector_turn(const pose *step, double vector[3]) {
    double before[3] = {vector[0], vector[1], vector[2]};
    rotation_apply(step->rotation, before, vector);
}

/* The last clear answer stands while there is no other. */
static void scale_evidence_conclude(scale_evidence *evidence) {
    const double *products = evidence->products;
    if (evidence->duration_s < LEAST_DURATION_S || products[0] < LEAST_VARIATION_M_S * LEAST_VARIATION_M_S ||
        !(products[1] > LEAST_CORRELATION * sqrt(products[0] * products[2])))
        return;
    double error = products[1] / products[0] - 1;
    evidence->error = fabs(error) > LARGEST_ERROR ? error : 0;
}

void scale_check_add(scale_check *check, double to_s, const pose *step, const preintegrated *delta) {
    double step_s = delta->duration_s, span_s = (step_s + check->last_step_s) / 2;
    if (step_s > LONGEST_STEP_S || fabs(to_s - step_s - check->last_s) > 1e-6)
        *check = (scale_check){.evidence = check->evidence};
    scale_evidence *evidence = &check->evidence;
    bool has_last = check->last_step_s > 0;
    check->duration_s += has_last ? span_s : 0;
    pose onward = pose_inverse(step);
    for (int i = 0; i < 3; i++) {
        double velocity = onward.translation[i] / step_s, to_mean = delta->position[i] / step_s;
        const double changes[2] = {check->last_gain[i] + to_mean, velocity - check->last_velocity[i]};
        for (int k = 0; has_last && k < 2; k++) {
            double *slow = &check->slow[k][i], *passed = &check->passed[k][i];
            *slow += (changes[k] - *slow * span_s) / fmin(check->duration_s, SLOW_S);
            *passed += changes[k] - *slow * span_s - *passed * span_s / FAST_S;
        }
        check->last_velocity[i] = velocity;
        check->last_gain[i] = delta->velocity[i] - to_mean;
    }
    evidence->duration_s += has_last ? span_s : 0;
    for (int k = 0; has_last && k < 3; k++) {
        double product = maths_dot(check->passed[k / 2], check->passed[(k + 1) / 2]);
        evidence->products[k] +=
            (product - evidence->products[k]) * span_s / fmin(evidence->duration_s, MEMORY_S);
    }
    double *vectors[] = {check->last_velocity, check->last_gain, check->slow[0],
                         check->slow[1],       check->passed[0], check->passed[1]};
    for (int i = 0; i < 6; i++)
        vector_turn(step, vectors[i]);
    check->last_s = to_s;
    check->last_step_s = step_s;
    scale_evidence_conclude(evidence);
}

double scale_check_ratio(const scale_check *check) {
    return 1 + check->evidence.error;
}

/* The fit on made-up points with known motions. */
#include "support/test.h"

#include "base/maths.h"
#include "odometry/fit_analysis.h"
#include "odometry/landmarks.h"
#include "odometry/matrix.h"

static const rig RIG = {1200, 400, 700, 710, 590, 205, .baseline_m = 0.5};
static const twist DRIVE = {{0.1, -0.05, -1.5, 0.01, -0.04, 0.02}};

typedef struct scene {
    float most_disparity, noise_px, knock_px, offset_px;
    int outlier_percent;
    float lens[LENS_TERMS];
    float bias_px; /* of each point's disparity, the same in both frames */
} scene;

static float gaussian(uint64_t *seed) {
    int sum = 0;
    for (int i = 0; i < 12; i++)
        sum += test_random(seed, -500, 500);
    return (float)sum / 1000;
}

static void observe(uint64_t *seed, scene scene, const pose *motion, float floor_px,
                    observations *observations) {
    projector predictor = projector_make(&RIG, motion);
    predictor.radial = radial_map_make(&RIG, scene.lens[LENS_RADIAL]);
    rig_error error = {.terms[RIG_OFFSET] = scene.offset_px};
    memcpy(error.lens, scene.lens, sizeof error.lens);
    enum { COUNT = 399 };
    static anchor anchors[COUNT];
    static track_result results[COUNT];
    for (int count = 0; count < COUNT;) {
        anchor point = {{(float)test_random(seed, 10, 1190), (float)test_random(seed, 10, 390)},
                        scene.most_disparity * (float)test_random(seed, 0, 1000) / 1000,
                        floor_px * floor_px};
        track_request truth;
        if (!anchor_predict(&point, &predictor, &truth))
            continue;
        float noise = test_random(seed, 0, 99) < scene.outlier_percent ? 20 : scene.noise_px;
        track_result seen = {.disparity_variance = 1e-6F};
        seen.at.x = truth.guess.x + noise * gaussian(seed);
        seen.at.y = truth.guess.y + noise * gaussian(seed);
        rig_error knock = {.terms[RIG_YAW] = scene.knock_px};
        seen.disparity = truth.disparity + rig_error_at(&knock, &RIG, truth.guess, truth.disparity).x +
                         rig_error_at(&error, &RIG, truth.guess, truth.disparity).x +
                         scene.noise_px * gaussian(seed);
        point.disparity +=
            rig_error_at(&error, &RIG, point.at, point.disparity).x + scene.noise_px * gaussian(seed);
        float bias = scene.bias_px > 0 ? scene.bias_px * gaussian(seed) : 0;
        seen.disparity += bias;
        point.disparity += bias;
        anchors[count] = point;
        results[count++] = seen;
    }
    observations_make(observations, &RIG, COUNT,
                      &(observation_input){anchors, results, &(rig_error){.lens = {0}}, floor_px, 0});
}

static twist error_of(const pose *found, const pose *truth) {
    pose back = pose_inverse(truth), difference = pose_multiply(found, &back);
    return pose_log(&difference);
}

static void consensus_finds_a_fast_start_among_many_outliers(void **state) {
    (void)state;
    static observations observations;
    pose truth = pose_exp(&DRIVE, 1);
    for (uint64_t trial = 0, seed = 1; trial < 20; trial++) {
        pose found = POSE_IDENTITY;
        observe(&seed, (scene){40, 0.3F, .outlier_percent = 50}, &truth, 0.7F, &observations);
        assert_in_range(fit_consensus(&observations, trial, &found), 160, 240);
        twist error = error_of(&found, &truth);
        for (int i = 0; i < 6; i++)
            assert_near(error.at[i], 0, i < 3 ? 0.02 : 0.001);
    }
}

static observations analysed;

static fit_analysis analyse(uint64_t *seed, scene scene, const pose *truth, float vibration_px, fit *fit) {
    observe(seed, scene, truth, 0.1F, &analysed);
    assert_true(fit_refine(&analysed, truth, vibration_px, fit));
    return fit_analyse(fit, &analysed);
}

/* The steady terms, as the fit that was last analysed measures them. */
static void steady_measure(const fit *fit, bool is_yaw_free, double terms[STEADY_TERMS]) {
    rig_evidence evidence = fit_rig_evidence(fit, &analysed, &(rig_error){0}, is_yaw_free);
    memcpy(terms, evidence.rhs, sizeof evidence.rhs);
    assert_true(matrix_solve(evidence.information[0], STEADY_TERMS, terms, 1));
}

static twist final_error_of(const fit_analysis *analysis, const fit *fit, const pose *truth) {
    uncertain_pose motion = fit_analysis_motion(analysis, fit, (double[STEADY_TERMS]){0});
    return error_of(&motion.mean, truth);
}

/* The squared error over the covariance averages 6, its degrees of freedom. */
static void the_covariance_matches_the_errors(void **state) {
    (void)state;
    static fit fit;
    pose truth = pose_exp(&DRIVE, 1);
    uint64_t seed = 2;
    for (int biased = 0; biased < 2; biased++) {
        scene scene = {40, 0.1F, .outlier_percent = 5, .bias_px = biased ? 0.4F : 0};
        double sum = 0;
        for (int trial = 0; trial < 100; trial++) {
            fit_analysis analysis = analyse(&seed, scene, &truth, 0, &fit);
            twist error = final_error_of(&analysis, &fit, &truth), weighed;
            assert_true(matrix6_solve(&analysis.covariance, &error, &weighed));
            sum += twist_dot(&error, &weighed);
        }
        assert_near(sum / 100, 6, 2);
    }
}

static void the_last_step_spares_the_rotation_the_disparities_biases(void **state) {
    (void)state;
    static fit fit;
    pose truth = pose_exp(&DRIVE, 1);
    uint64_t seed = 7;
    double before = 0, after = 0;
    for (int trial = 0; trial < 100; trial++) {
        fit_analysis analysis = analyse(&seed, (scene){40, 0.1F, .bias_px = 0.4F}, &truth, 0, &fit);
        twist errors[2] = {error_of(&fit.motion, &truth), final_error_of(&analysis, &fit, &truth)};
        before += maths_dot(errors[0].at + 3, errors[0].at + 3);
        after += maths_dot(errors[1].at + 3, errors[1].at + 3);
    }
    assert_true(after < 0.6 * before);
}

/* In the left image, both add a flow that grows with x squared. A point's disparity changes with the slope.
 */
static void with_a_steady_yaw_a_turn_tells_the_slope_from_the_radial_term(void **state) {
    (void)state;
    static fit fit;
    pose truth = pose_exp(&(twist){{0, 0, -0.4, 0, 0.04, 0}}, 1);
    uint64_t seed = 8;
    double squares[2] = {0}, terms[STEADY_TERMS];
    for (int trial = 0; trial < 50; trial++) {
        analyse(&seed, (scene){40, .noise_px = 0.1F}, &truth, 0, &fit);
        for (int is_yaw_free = 0; is_yaw_free < 2; is_yaw_free++) {
            steady_measure(&fit, is_yaw_free, terms);
            squares[is_yaw_free] += maths_square(terms[STEADY_LENS + LENS_SLOPE]);
        }
    }
    assert_true(squares[false] < 0.6 * squares[true]);
}

static void a_knock_is_followed_and_vibration_is_not(void **state) {
    (void)state;
    static fit fit;
    pose truth = pose_exp(&DRIVE, 1);
    uint64_t seed = 4;
    analyse(&seed, (scene){40, 0.1F, .knock_px = 1}, &truth, 0.08F, &fit);
    assert_near(fit.knock_px, 1, 0.05);
    assert_near(error_of(&fit.motion, &truth).at[2], 0, 0.001);
    analyse(&seed, (scene){40, 0.1F, .knock_px = 0.08F}, &truth, 0.08F, &fit);
    assert_near(fit.knock_px, 0, 0.01);
}

static void each_steady_term_is_measured_and_moves_the_motion_as_its_jacobian_says(void **state) {
    (void)state;
    static fit fit;
    pose truth = pose_exp(&DRIVE, 1);
    for (int term = 0; term < STEADY_TERMS; term++) {
        const float size_px = term == STEADY_LENS + LENS_RADIAL ? 0.5F : 0.05F;
        scene scene = {.most_disparity = 40};
        *(term == STEADY_OFFSET ? &scene.offset_px : &scene.lens[term - STEADY_LENS]) = size_px;
        fit_analysis analysis = analyse(&(uint64_t){5}, scene, &truth, 0, &fit);
        for (int is_yaw_free = 0; is_yaw_free < 2; is_yaw_free++) {
            double terms[STEADY_TERMS];
            steady_measure(&fit, is_yaw_free, terms);
            for (int i = 0; i < STEADY_TERMS; i++)
                assert_near(terms[i] / size_px, i == term, 0.06);
        }
        twist error = final_error_of(&analysis, &fit, &truth), left = {0};
        for (int i = 0; i < 6; i++)
            left.at[i] = error.at[i] + size_px * analysis.by_rig.at[i][term];
        assert_true(twist_dot(&left, &left) < 0.06 * 0.06 * twist_dot(&error, &error));
    }
}

static double cost_at(const observations *observations, const twist *change, double factor,
                      const pose *motion) {
    static residuals residuals;
    pose step = pose_exp(change, factor), moved = pose_multiply(&step, motion);
    observations_residuals(observations, &moved, 1, &residuals);
    double sum = 0;
    for (int i = 0; i < observations->count; i++)
        sum += residuals.squared[i] / 2;
    return sum;
}

static void the_normal_equations_are_the_costs_finite_differences(void **state) {
    (void)state;
    static observations observations;
    pose truth = pose_exp(&DRIVE, 1);
    observe(&(uint64_t){6}, (scene){.most_disparity = 40}, &truth, 0.1F, &observations);
    for (int i = 0; i < 6; i++) {
        twist axis = {0}, rhs;
        matrix6 normal;
        axis.at[i] = 1;
        double step = i < 3 ? 1e-3 : 1e-4;
        pose change = pose_exp(&axis, step), off = pose_multiply(&change, &truth);
        observations_normal_equations(&observations, &off, 1e9F, &normal, &rhs);
        double ahead = cost_at(&observations, &axis, step, &off),
               behind = cost_at(&observations, &axis, -step, &off);
        assert_near((behind - ahead) / (2 * step) / rhs.at[i], 1, 0.01);
        assert_near((ahead + behind - 2 * cost_at(&observations, &axis, 0, &off)) / (step * step) /
                        normal.at[i][i],
                    1, 0.01);
    }
}

/* Each column is the finite difference of taking its skew out, and the opposite skew is then measured. */
static void a_skew_is_measured_as_what_takes_it_out(void **state) {
    (void)state;
    static observations observations;
    const row_twists velocities = {{0.5F, -0.2F, -9, 0.3F, -0.5F, 0.2F},
                                   {0.1F, 0.3F, -8, -0.1F, -0.2F, 0.4F}};
    const float size = 0.002F;
    pose truth = pose_exp(&DRIVE, 1);
    for (int column = COLUMN_SKEW; column < SHUTTER_COLUMNS; column++) {
        uint64_t seed = 1;
        observe(&seed, (scene){.most_disparity = 40}, &truth, 0.2F, &observations);
        row_twists skews = {0};
        for (int k = 0; k < 6; k++) {
            skews.current[k] =
                -size * (column == COLUMN_READOUT ? velocities.current[k] : (float)(k == column - 3));
            skews.reference[k] = column == COLUMN_READOUT ? -size * velocities.reference[k] : 0;
        }
        observations_unskew(&observations, &skews);
        full_equations equations;
        observations_shutter_equations(&observations, &truth, 1e6F, &velocities, &equations);
        assert_near(equations.at[column][SHUTTER_COLUMNS] / equations.at[column][column], size, 0.02 * size);
    }
}

static void far_points_fix_the_rotation_and_say_little_of_the_translation(void **state) {
    (void)state;
    static fit fit;
    pose truth = pose_exp(&(twist){{0, 0, 0, 0.01, -0.04, 0.02}}, 1);
    fit_analysis analysis = analyse(&(uint64_t){3}, (scene){.noise_px = 0.1F}, &truth, 0, &fit);
    twist error = error_of(&fit.motion, &truth);
    for (int i = 0; i < 3; i++) {
        assert_near(error.at[3 + i], 0, 1e-4);
        assert_true(analysis.covariance.at[i][i] > 0.01 * 0.01);
    }
}

typedef struct loop_results {
    observations observations;
    fit fit;
    full_equations equations, biased, by_shutter;
    gradients gradients;
    matrix6 normal;
    twist rhs;
    sample_batch batch;
    rig_evidence evidence;
    track_request requests[MAX_TRACKS];
    int sources[MAX_TRACKS], in_view, inliers;
    double disparity_sum, shift_px, weighted_squares;
} loop_results;

static void loops_run(int variant, uint64_t seed, loop_results *made) {
    static landmarks points;
    static anchor anchors[MAX_TRACKS];
    static track_result seen[MAX_TRACKS];
    const observation_loops *loops = CPU_PICK(observation_loops, variant);
    const equation_loops *summing = CPU_PICK(equation_loops, variant);
    const fit_loops *fitting = CPU_PICK(fit_loops, variant);
    const rig_error error = {
        {0.5F, -0.3F, 1, 0.2F}, {0.3F, -1, 7}, {0.2F, 0.1F, -0.4F}, {0.01F, -0.02F, 0.05F}};
    pose motion = pose_exp(&DRIVE, 1);
    projector by = projector_make(&RIG, &motion), still = projector_make(&RIG, &POSE_IDENTITY);
    memset(made, 0, sizeof *made);
    points.count = test_random(&seed, 40, MAX_TRACKS);
    for (int i = 0; i < points.count; i++) {
        points.at[i].anchor = (anchor){
            {600 + 300 * gaussian(&seed), 200 + 90 * gaussian(&seed)}, 30 + 20 * gaussian(&seed), 0.02F};
        made->sources[i] = i;
    }
    int count = made->in_view = CPU_PICK(landmark_loops, variant)
                                    ->predict(&points, &by, &error, &(track_request){.top_level = 1},
                                              points.count, made->sources, made->requests);
    count -= count % SUM_LANES; /* so that none needs padding */
    for (int i = 0; i < count; i++) {
        const track_request *request = &made->requests[i];
        anchors[i] = points.at[made->sources[i]].anchor;
        seen[i] = (track_result){
            {request->guess.x + gaussian(&seed), request->guess.y + (i % 4 ? 0.1F : 9) * gaussian(&seed)},
            0.02F,
            0.01F,
            0.03F,
            request->disparity,
            gaussian(&seed),
            .disparity_variance = i % 3 ? 0.01F : 0};
    }
    observations *observations = &made->observations;
    *observations = (struct observations){&RIG, .count = count};
    loops->observe(observations, &(observation_input){anchors, seen, &error, 0.5F, 0.002F});
    const row_twists skews = {{0.01F, 0, -0.02F, 0.003F, 0.001F, -0.002F},
                              {0, 0.01F, -0.02F, 0.001F, 0.002F, 0}};
    loops->unskew(observations, &skews);
    summing->shutter(observations, &by, 40, &skews, &made->by_shutter);
    loops->residuals(observations, &by, 40, &made->fit.residuals);
    summing->normal(observations, &by, 40, &made->normal, &made->rhs);
    summing->full(observations, &by, 40, &made->equations);
    summing->biased(observations, &by, 40, 0.16F, &made->biased, &made->gradients);
    for (int i = 0; i < SUM_LANES * SAMPLE_SIZE; i++)
        made->batch.picks[i / SAMPLE_SIZE][i % SAMPLE_SIZE] = test_random(&seed, 0, count - 1);
    fitting->samples(observations, &still, 4, &made->batch);
    made->fit.inlier_squared = 9;
    made->inliers = loops->count_below(&made->fit.residuals, count, 9);
    made->disparity_sum = fitting->disparity_sum(&made->fit, observations);
    made->fit.noise = 1;
    made->weighted_squares = fitting->weighted_squares(&made->fit, observations);
    made->shift_px = fitting->shift_px(&made->fit, observations, &by, &still);
    fitting->row_equations(&made->fit, observations, &error, &made->evidence);
}

static void every_instruction_set_gives_the_same_bits(void **state) {
    (void)state;
    enum { PLAIN = 2 }; /* the last variant of any processor */
    static loop_results plain, other;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        loops_run(PLAIN, seed, &plain);
        assert_true(plain.inliers > 0 && plain.inliers < plain.in_view);
        for (int variant = cpu_best_variant(); variant < PLAIN; variant++) {
            loops_run(variant, seed, &other);
            assert_memory_equal(&plain, &other, sizeof plain);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(consensus_finds_a_fast_start_among_many_outliers),
        cmocka_unit_test(the_covariance_matches_the_errors),
        cmocka_unit_test(the_last_step_spares_the_rotation_the_disparities_biases),
        cmocka_unit_test(with_a_steady_yaw_a_turn_tells_the_slope_from_the_radial_term),
        cmocka_unit_test(a_knock_is_followed_and_vibration_is_not),
        cmocka_unit_test(each_steady_term_is_measured_and_moves_the_motion_as_its_jacobian_says),
        cmocka_unit_test(the_normal_equations_are_the_costs_finite_differences),
        cmocka_unit_test(a_skew_is_measured_as_what_takes_it_out),
        cmocka_unit_test(every_instruction_set_gives_the_same_bits),
        cmocka_unit_test(far_points_fix_the_rotation_and_say_little_of_the_translation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The calls of libslamd that a ROS node needs. tests/ros compares their results with those of files. */
#include "support/test.h"

#include "slamd/frontend.h"

enum { WIDTH = 96, HEIGHT = 64, MS = 1000000 };

#define SHIFTED(x) ((const double[]){1, 0, 0, x, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1})

static const uint16_t pixels[HEIGHT][WIDTH];
static const slamd_image grey = {.data = pixels, .width = WIDTH, .height = HEIGHT};

static slamd_camera_info info_with(double focal, double baseline_m) {
    return (slamd_camera_info){.width = WIDTH,
                               .height = HEIGHT,
                               .distortion_model = "plumb_bob",
                               .k = {focal, 0, 48, 0, focal, 32, 0, 0, 1},
                               .p = {focal, 0, 48, -focal * baseline_m, 0, focal, 32, 0, 0, 0, 1, 0}};
}

static slamd_frontend *open_awaiting(const char *config) {
    slamd_frontend *frontend;
    slamd_frontend_options options = {.topics = SLAMD_TOPIC_POSE | SLAMD_TOPIC_TRACKS,
                                      .awaits_description = true};
    assert_int_equal(slamd_frontend_open(config, &options, &frontend), SLAMD_OK);
    return frontend;
}

/* `words` are those of the refusal, or NULL if there must be none. */
static void describe(slamd_frontend *frontend, const slamd_description *description, const char *words) {
    slamd_status status = slamd_frontend_describe(frontend, description, (slamd_image[]){grey, grey}, 2);
    assert_int_equal(status, words ? SLAMD_BAD_INPUT : SLAMD_OK);
    if (words)
        assert_contains(slamd_frontend_explain(frontend), words);
}

static void a_description_gives_the_rig_and_shows_a_change(void **state) {
    (void)state;
    slamd_frontend *frontend = open_awaiting("device: cpu");
    assert_contains(slamd_frontend_config(frontend), "device: \"cpu\"");
    assert_int_equal(slamd_frontend_push(frontend, 0, (slamd_image[]){grey, grey}, 2), SLAMD_BAD_INPUT);
    slamd_camera_info left = info_with(80, 0), right = {0};
    slamd_description description = {.infos = {&left}, .body_from_left = SHIFTED(2)};
    describe(frontend, NULL, "give a description");
    describe(frontend, &description, "right/camera_info is silent");
    description.infos[1] = &right;
    describe(frontend, &description, "not calibrated");
    right = info_with(80, 0.1);
    describe(frontend, &description, NULL);
    const slamd_rig *rig = slamd_frontend_session(frontend)->rig;
    assert_near(rig->baseline, 0.1, 1e-12);
    assert_true(rig->body_from_left[3] == 2 && !rig->imu_from_left);

    describe(frontend, &(slamd_description){0}, NULL);
    describe(frontend, &(slamd_description){.body_from_left = SHIFTED(2.001)}, "to the body has changed");
    describe(frontend, &(slamd_description){.imu_from_left = SHIFTED(1)}, "to the IMU has come");
    left = info_with(81, 0);
    describe(frontend, &description, "left/camera_info has changed");
    slamd_frontend_close(frontend);
}

static void the_configs_cameras_and_imu_stand(void **state) {
    (void)state;
    slamd_frontend *frontend =
        open_awaiting("{device: cpu, camera: {fx: 70, fy: 70, cx: 48, cy: 32, baseline: 0.2}, "
                      "imu: {from_left: [1, 0, 0, 3, 0, 1, 0, 0, 0, 0, 1, 0]}}");
    slamd_camera_info info = info_with(80, 0);
    describe(frontend, &(slamd_description){.infos = {&info, &info}, .imu_from_left = SHIFTED(1)}, NULL);
    describe(frontend, &(slamd_description){.imu_from_left = SHIFTED(2)}, NULL);
    const slamd_rig *rig = slamd_frontend_session(frontend)->rig;
    assert_true(rig->fx == 70 && rig->imu_from_left[3] == 3);
    slamd_frontend_close(frontend);
}

static void depth_must_be_of_the_left_camera(void **state) {
    (void)state;
    slamd_frontend *frontend = open_awaiting("device: cpu");
    slamd_image images[] = {
        grey, {.data = pixels, .width = WIDTH, .height = HEIGHT, .encoding = "16UC1", .is_depth = true}};
    slamd_camera_info left = info_with(80, 0), depth = info_with(60, 0);
    slamd_description description = {.infos = {&left, &depth}};
    assert_int_equal(slamd_frontend_describe(frontend, &description, images, 2), SLAMD_BAD_INPUT);
    assert_contains(slamd_frontend_explain(frontend), "is not registered");
    depth = left;
    assert_int_equal(slamd_frontend_describe(frontend, &description, images, 2), SLAMD_OK);
    assert_int_equal(slamd_frontend_push(frontend, 0, (slamd_image[]){grey, grey}, 2), SLAMD_BAD_INPUT);
    assert_int_equal(slamd_frontend_push(frontend, 0, images, 2), SLAMD_OK);
    slamd_frontend_close(frontend);
}

static void a_selection_and_a_skip_apply_from_the_next_frame(void **state) {
    (void)state;
    slamd_frontend *frontend =
        open_awaiting("{device: cpu, camera: {fx: 70, fy: 70, cx: 48, cy: 32, baseline: 0.2}}");
    describe(frontend, &(slamd_description){0}, NULL);
    assert_int_equal(slamd_frontend_push(frontend, 0, (slamd_image[]){grey, grey}, 2), SLAMD_OK);
    assert_int_equal(slamd_frontend_select(frontend, SLAMD_TOPIC_IMAGES), SLAMD_BAD_INPUT);
    assert_int_equal(slamd_frontend_select(frontend, SLAMD_TOPIC_POSE), SLAMD_OK);
    assert_int_equal(slamd_frontend_skip(frontend, 3), SLAMD_OK);
    assert_int_equal(slamd_frontend_push(frontend, MS, (slamd_image[]){grey, grey}, 2), SLAMD_OK);
    const slamd_frame *frame;
    assert_int_equal(slamd_frontend_next(frontend, SLAMD_FOREVER, &frame), SLAMD_OK);
    assert_non_null(frame->tracks);
    assert_int_equal(slamd_frontend_next(frontend, SLAMD_FOREVER, &frame), SLAMD_OK);
    assert_true(frame->pose && !frame->tracks);
    assert_true(frame->index == 4 && frame->gap == 3 && frame->session->frames_skipped == 3);
    slamd_frontend_close(frontend);
}

static void one_depth_image_may_complete_every_waiting_pair(void **state) {
    (void)state;
    int64_t pairs_ns[SLAMD_MAX_WAITING][2];
    slamd_pairer *pairer = slamd_pairer_open(1000, true);
    assert_int_equal(slamd_pairer_add(pairer, 2, 0, pairs_ns), -1);
    assert_int_equal(slamd_pairer_add(pairer, 0, INT64_MIN, pairs_ns), -1);
    for (int64_t i = 0; i < 20; i++)
        assert_int_equal(slamd_pairer_add(pairer, 0, i * MS, pairs_ns), 0);
    assert_int_equal(slamd_pairer_add(pairer, 1, INT64_C(30) * MS, pairs_ns), SLAMD_MAX_WAITING);
    assert_true(pairs_ns[0][0] / MS == 4 && pairs_ns[15][0] / MS == 19 && pairs_ns[15][1] / MS == 30);
    slamd_pairer_close(pairer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_description_gives_the_rig_and_shows_a_change),
        cmocka_unit_test(the_configs_cameras_and_imu_stand),
        cmocka_unit_test(depth_must_be_of_the_left_camera),
        cmocka_unit_test(a_selection_and_a_skip_apply_from_the_next_frame),
        cmocka_unit_test(one_depth_image_may_complete_every_waiting_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

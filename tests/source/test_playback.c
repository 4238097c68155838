#include "support/test.h"

#include "base/clock.h"
#include "source/playback.h"

static const playback_settings FILES = {.rate_hz = 20, .first_index = 2, .end_index = 10, .can_seek = true};

/* A taker on a thread of its own, which makes one offer. */
typedef struct taker {
    playback_control *playback;
    bool is_at_end;
    uv_thread_t thread;
    playback_action action;
    int64_t seek_index;
} taker;

static void taker_run(void *argument) {
    taker *taker = argument;
    taker->action = taker->is_at_end ? playback_offer_end(taker->playback, &taker->seek_index)
                                     : playback_offer(taker->playback, 2, 0, &taker->seek_index);
}

/* The sleep lets it reach its wait, as a rule. */
static void taker_start(taker *taker) {
    assert_int_equal(uv_thread_create(&taker->thread, taker_run, taker), 0);
    uv_sleep(20);
}

static playback_action taker_join(taker *taker) {
    uv_thread_join(&taker->thread);
    return taker->action;
}

static void a_seek_comes_after_the_steps_before_it(void **state) {
    (void)state;
    playback_control *playback = playback_open(&FILES);
    error error;
    int64_t index = 0;
    assert_true(playback_step(playback, 2, &error) && playback_seek(playback, 7, &error) &&
                playback_step(playback, 1, &error));
    assert_true(playback_seek(playback, 3, &error));
    assert_int_equal(playback_offer(playback, 2, 0, &index), PLAYBACK_PLAY);
    assert_int_equal(playback_offer(playback, 3, 0, &index), PLAYBACK_PLAY);
    assert_int_equal(playback_offer(playback, 4, 0, &index), PLAYBACK_SEEK);
    assert_int_equal(index, 7);
    assert_int_equal(playback_offer(playback, 7, 0, &index), PLAYBACK_PLAY);
    assert_int_equal(playback_offer(playback, 8, 0, &index), PLAYBACK_SEEK);
    assert_int_equal(index, 3);
    playback_status status = playback_read_status(playback);
    assert_true(status.is_paused && status.steps_left == 0 && status.in_flight == 3);
    playback_close(playback);
}

static void a_pause_cancels_steps_but_not_the_last_seek_behind_them(void **state) {
    (void)state;
    playback_control *playback = playback_open(&FILES);
    error error;
    int64_t index = 0;
    for (int i = 1; i <= PLAYBACK_MAX_SEEKS; i++)
        assert_true(playback_step(playback, 5, &error) &&
                    playback_seek(playback, i < PLAYBACK_MAX_SEEKS ? 3 : 7, &error));
    assert_false(playback_step(playback, 5, &error) && playback_seek(playback, 4, &error));
    assert_contains(error.message, "wait until");
    assert_true(playback_pause(playback, &error));
    assert_int_equal(playback_offer(playback, 2, 0, &index), PLAYBACK_SEEK);
    assert_int_equal(index, 7);
    assert_int_equal(playback_read_status(playback).steps_left, 0);
    playback_close(playback);
}

static void a_seek_works_until_the_last_frame_is_delivered(void **state) {
    (void)state;
    taker taker = {.playback = playback_open(&FILES), .is_at_end = true};
    error error;
    playback_expect_deliveries(taker.playback);
    assert_int_equal(playback_offer(taker.playback, 9, 0, &taker.seek_index), PLAYBACK_PLAY);
    taker_start(&taker);
    assert_true(playback_seek(taker.playback, 4, &error));
    assert_int_equal(taker_join(&taker), PLAYBACK_SEEK);
    taker_start(&taker);
    playback_deliver(taker.playback, 9);
    assert_int_equal(taker_join(&taker), PLAYBACK_END);
    assert_false(playback_seek(taker.playback, 4, &error));
    assert_contains(error.message, "ending");
    playback_close(taker.playback);
}

static void a_pause_holds_frames_in_flight_and_a_seek_drops_those_that_are_no_steps(void **state) {
    (void)state;
    playback_control *playback = playback_open(&FILES);
    error error;
    int64_t index = 0;
    playback_expect_deliveries(playback);
    for (int64_t frame = 2; frame < 5; frame++)
        assert_int_equal(playback_offer(playback, frame, frame, &index), PLAYBACK_PLAY);
    assert_true(playback_pause(playback, &error));
    assert_int_equal(playback_admit(playback), PLAYBACK_HOLD);
    assert_int_equal(playback_read_status(playback).pending, 0);
    assert_true(playback_step(playback, 1, &error) && playback_seek(playback, 8, &error) &&
                playback_step(playback, 1, &error));
    playback_status status = playback_read_status(playback);
    assert_true(status.in_flight == 3 && status.pending == 1 && status.steps_left == 1);
    assert_int_equal(playback_offer(playback, 5, 5, &index), PLAYBACK_SEEK);
    assert_int_equal(playback_offer(playback, 8, 8, &index), PLAYBACK_PLAY);
    assert_int_equal(playback_admit(playback), PLAYBACK_SEND);
    playback_deliver(playback, 2);
    assert_int_equal(playback_admit(playback), PLAYBACK_DROP);
    assert_int_equal(playback_admit(playback), PLAYBACK_DROP);
    assert_int_equal(playback_admit(playback), PLAYBACK_SEND);
    playback_deliver(playback, 8);
    status = playback_read_status(playback);
    assert_true(status.in_flight == 0 && status.pending == 0 && status.delivered == 2);
    playback_close(playback);
}

static void a_command_s_status_counts_no_frame_that_follows_it(void **state) {
    (void)state;
    playback_control *playback = playback_open(&FILES);
    playback_expect_deliveries(playback);
    error error;
    int64_t index = 0;
    assert_int_equal(playback_offer(playback, 2, 0, &index), PLAYBACK_PLAY);
    assert_int_equal(playback_offer(playback, 3, 0, &index), PLAYBACK_PLAY);
    assert_int_equal(playback_admit(playback), PLAYBACK_SEND);

    assert_true(playback_seek(playback, 7, &error));
    assert_int_equal(playback_offer(playback, 4, 0, &index), PLAYBACK_SEEK);
    assert_int_equal(playback_offer(playback, 7, 0, &index), PLAYBACK_PLAY);
    assert_int_equal(playback_read_status(playback).pending, 2);
    assert_int_equal(playback_read_status_after_command(playback).pending, 1);

    assert_true(playback_reset(playback, &error));
    assert_int_equal(playback_offer(playback, 8, 0, &index), PLAYBACK_PLAY);
    playback_deliver(playback, 2);
    playback_status status = playback_read_status_after_command(playback);
    assert_true(status.delivered == 0 && status.pending == 2);
    playback_close(playback);
}

static void a_camera_is_not_paced_and_has_neither_seek_nor_speed(void **state) {
    (void)state;
    playback_control *playback =
        playback_open(&(playback_settings){.speed = 0.001, .rate_hz = 1, .is_camera = true});
    error error;
    int64_t index;
    assert_int_equal(playback_offer(playback, 0, 0, &index), PLAYBACK_PLAY);
    assert_int_equal(playback_offer(playback, 1, NS_PER_S, &index), PLAYBACK_PLAY);
    assert_false(playback_seek(playback, 0, &error));
    assert_contains(error.message, "camera");
    assert_false(playback_set_speed(playback, 2, &error));
    assert_contains(error.message, "its own pace");
    playback_close(playback);
}

static void a_camera_s_frame_that_waited_out_a_pause_is_stale(void **state) {
    (void)state;
    taker taker = {.playback = playback_open(&(playback_settings){.rate_hz = 20, .is_camera = true})};
    error error;
    /* A taker that was late for the pause has not waited. */
    for (int tries = 0; tries < 500 && taker.action != PLAYBACK_STALE; tries++) {
        assert_true(playback_pause(taker.playback, &error));
        taker_start(&taker);
        assert_true(playback_step(taker.playback, 1, &error));
        taker_join(&taker);
    }
    assert_int_equal(taker.action, PLAYBACK_STALE);
    assert_int_equal(playback_read_status(taker.playback).steps_left, 1);
    playback_close(taker.playback);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seek_comes_after_the_steps_before_it),
        cmocka_unit_test(a_pause_cancels_steps_but_not_the_last_seek_behind_them),
        cmocka_unit_test(a_seek_works_until_the_last_frame_is_delivered),
        cmocka_unit_test(a_pause_holds_frames_in_flight_and_a_seek_drops_those_that_are_no_steps),
        cmocka_unit_test(a_command_s_status_counts_no_frame_that_follows_it),
        cmocka_unit_test(a_camera_is_not_paced_and_has_neither_seek_nor_speed),
        cmocka_unit_test(a_camera_s_frame_that_waited_out_a_pause_is_stale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

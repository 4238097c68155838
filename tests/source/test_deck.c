#include "support/test.h"

#include "base/clock.h"
#include "source/deck.h"

static const deck_settings FILES = {.rate_hz = 20, .first_index = 2, .end_index = 10, .can_seek = true};

/* A taker on a thread of its own, which makes one offer. */
typedef struct taker {
    deck *deck;
    bool is_at_end;
    uv_thread_t thread;
    deck_cue cue;
    int64_t seek_index;
} taker;

static void taker_run(void *argument) {
    taker *taker = argument;
    taker->cue = taker->is_at_end ? deck_offer_end(taker->deck, &taker->seek_index)
                                  : deck_offer(taker->deck, 2, 0, &taker->seek_index);
}

/* The sleep lets it reach its wait, as a rule. */
static void taker_start(taker *taker) {
    assert_int_equal(uv_thread_create(&taker->thread, taker_run, taker), 0);
    uv_sleep(20);
}

static deck_cue taker_join(taker *taker) {
    uv_thread_join(&taker->thread);
    return taker->cue;
}

static void a_seek_comes_after_the_steps_before_it(void **state) {
    (void)state;
    deck *deck = deck_open(&FILES);
    error error;
    int64_t index = 0;
    assert_true(deck_step(deck, 2, &error) && deck_seek(deck, 7, &error) && deck_step(deck, 1, &error));
    assert_true(deck_seek(deck, 3, &error));
    assert_int_equal(deck_offer(deck, 2, 0, &index), DECK_PLAY);
    assert_int_equal(deck_offer(deck, 3, 0, &index), DECK_PLAY);
    assert_int_equal(deck_offer(deck, 4, 0, &index), DECK_SEEK);
    assert_int_equal(index, 7);
    assert_int_equal(deck_offer(deck, 7, 0, &index), DECK_PLAY);
    assert_int_equal(deck_offer(deck, 8, 0, &index), DECK_SEEK);
    assert_int_equal(index, 3);
    deck_status status = deck_read_status(deck);
    assert_true(status.is_paused && status.steps_left == 0 && status.in_flight == 3);
    deck_close(deck);
}

static void a_pause_cancels_steps_but_not_the_last_seek_behind_them(void **state) {
    (void)state;
    deck *deck = deck_open(&FILES);
    error error;
    int64_t index = 0;
    for (int i = 1; i <= DECK_MAX_SEEKS; i++)
        assert_true(deck_step(deck, 5, &error) && deck_seek(deck, i < DECK_MAX_SEEKS ? 3 : 7, &error));
    assert_false(deck_step(deck, 5, &error) && deck_seek(deck, 4, &error));
    assert_contains(error.message, "wait until");
    assert_true(deck_pause(deck, &error));
    assert_int_equal(deck_offer(deck, 2, 0, &index), DECK_SEEK);
    assert_int_equal(index, 7);
    assert_int_equal(deck_read_status(deck).steps_left, 0);
    deck_close(deck);
}

static void a_seek_works_until_the_last_frame_is_delivered(void **state) {
    (void)state;
    taker taker = {.deck = deck_open(&FILES), .is_at_end = true};
    error error;
    deck_expect_deliveries(taker.deck);
    assert_int_equal(deck_offer(taker.deck, 9, 0, &taker.seek_index), DECK_PLAY);
    taker_start(&taker);
    assert_true(deck_seek(taker.deck, 4, &error));
    assert_int_equal(taker_join(&taker), DECK_SEEK);
    taker_start(&taker);
    deck_deliver(taker.deck, 9);
    assert_int_equal(taker_join(&taker), DECK_END);
    assert_false(deck_seek(taker.deck, 4, &error));
    assert_contains(error.message, "ending");
    deck_close(taker.deck);
}

static void a_pause_holds_frames_in_flight_and_a_seek_drops_those_that_are_no_steps(void **state) {
    (void)state;
    deck *deck = deck_open(&FILES);
    error error;
    int64_t index = 0;
    deck_expect_deliveries(deck);
    for (int64_t frame = 2; frame < 5; frame++)
        assert_int_equal(deck_offer(deck, frame, frame, &index), DECK_PLAY);
    assert_true(deck_pause(deck, &error));
    assert_int_equal(deck_admit(deck), DECK_HOLD);
    assert_int_equal(deck_read_status(deck).pending, 0);
    assert_true(deck_step(deck, 1, &error) && deck_seek(deck, 8, &error) && deck_step(deck, 1, &error));
    deck_status status = deck_read_status(deck);
    assert_true(status.in_flight == 3 && status.pending == 1 && status.steps_left == 1);
    assert_int_equal(deck_offer(deck, 5, 5, &index), DECK_SEEK);
    assert_int_equal(deck_offer(deck, 8, 8, &index), DECK_PLAY);
    assert_int_equal(deck_admit(deck), DECK_SEND);
    deck_deliver(deck, 2);
    assert_int_equal(deck_admit(deck), DECK_DROP);
    assert_int_equal(deck_admit(deck), DECK_DROP);
    assert_int_equal(deck_admit(deck), DECK_SEND);
    deck_deliver(deck, 8);
    status = deck_read_status(deck);
    assert_true(status.in_flight == 0 && status.pending == 0 && status.delivered == 2);
    deck_close(deck);
}

static void a_camera_is_not_paced_and_has_neither_seek_nor_speed(void **state) {
    (void)state;
    deck *deck = deck_open(&(deck_settings){.speed = 0.001, .rate_hz = 1, .is_camera = true});
    error error;
    int64_t index;
    assert_int_equal(deck_offer(deck, 0, 0, &index), DECK_PLAY);
    assert_int_equal(deck_offer(deck, 1, NS_PER_S, &index), DECK_PLAY);
    assert_false(deck_seek(deck, 0, &error));
    assert_contains(error.message, "camera");
    assert_false(deck_set_speed(deck, 2, &error));
    assert_contains(error.message, "its own pace");
    deck_close(deck);
}

static void a_camera_s_frame_that_waited_out_a_pause_is_stale(void **state) {
    (void)state;
    taker taker = {.deck = deck_open(&(deck_settings){.rate_hz = 20, .is_camera = true})};
    error error;
    /* A taker that was late for the pause has not waited. */
    for (int tries = 0; tries < 500 && taker.cue != DECK_STALE; tries++) {
        assert_true(deck_pause(taker.deck, &error));
        taker_start(&taker);
        assert_true(deck_step(taker.deck, 1, &error));
        taker_join(&taker);
    }
    assert_int_equal(taker.cue, DECK_STALE);
    assert_int_equal(deck_read_status(taker.deck).steps_left, 1);
    deck_close(taker.deck);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seek_comes_after_the_steps_before_it),
        cmocka_unit_test(a_pause_cancels_steps_but_not_the_last_seek_behind_them),
        cmocka_unit_test(a_seek_works_until_the_last_frame_is_delivered),
        cmocka_unit_test(a_pause_holds_frames_in_flight_and_a_seek_drops_those_that_are_no_steps),
        cmocka_unit_test(a_camera_is_not_paced_and_has_neither_seek_nor_speed),
        cmocka_unit_test(a_camera_s_frame_that_waited_out_a_pause_is_stale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "playback.h"

#include "source/sample/sample.h"
#include "source/source_rig.h"

#define SMALL "camera.width=32;camera.height=24;"

static void a_path_that_holds_no_dataset_is_refused(void **state) {
    (void)state;
    assert_refused("source.path=set", ERROR_INPUT, "set does not exist");
    scratch_write_text("set/.hidden", "");
    assert_refused("source.path=set", ERROR_INPUT, "set is empty");
    scratch_write_text("set/notes.txt", "");
    assert_refused("source.path=set", ERROR_INPUT, "found no stereo images");
    assert_refused("source.path=set/notes.txt", ERROR_INPUT, "not a folder");
    assert_refused("source.path=set;source.layout=kitti", ERROR_INPUT, "the kitti layout needs");
}

static void an_unknown_layout_is_refused_with_the_known_ones(void **state) {
    (void)state;
    assert_refused(
        "source.layout=kiti", ERROR_CONFIG,
        "'kiti'; use one of auto, newcollege, kitti, kitti-360, kitti-raw, euroc, tum-rgbd, folders");
}

static void without_a_rig_the_missing_keys_are_named(void **state) {
    (void)state;
    write_pairs("set/left/", "set/right/", 0, 1);
    assert_refused("source.path=set;camera.fy=5", ERROR_CONFIG,
                   "set camera.fx, camera.cx, camera.cy, camera.baseline");
}

static void sizes_are_judged_before_the_first_frame_from_headers_alone(void **state) {
    (void)state;
    write_pairs("set/left/", "set/right/", 0, 2);
    assert_refused(RIG "source.path=set;camera.width=640;camera.height=480", ERROR_CONFIG,
                   "is 4x2, but the rig is for 640x480");
    scratch_write_text("set/right/000000.pgm", "P5 6 2 255\n");
    assert_refused(RIG "source.path=set", ERROR_INPUT, "000000.pgm is 6x2");
    scratch_write_text("set/right/000000.pgm", "P5 8193 2 255\n");
    assert_refused(RIG "source.path=set", ERROR_INPUT, "8192");
}

static void the_first_readable_pair_gives_the_size(void **state) {
    (void)state;
    write_pairs("set/left/", "set/right/", 0, 2);
    scratch_write_text("set/left/000000.pgm", "P5 9 9 255\n");
    scratch_write_text("set/right/000000.pgm", "P5 9 9 255\n");
    const playback *played = play(RIG "source.path=set");
    assert_frames(played, "1:1");
    assert_int_equal(played->info.rig.width, 4);
    assert_int_equal(played->info.rig.height, 2);
}

static void nothing_to_play_is_refused(void **state) {
    (void)state;
    write_pairs("set/left/", "set/right/", 0, 2);
    assert_refused(RIG "source.path=set;source.first=2", ERROR_INPUT, "use 0 to 1");
    scratch_write_text("set/left/000000.pgm", "");
    assert_refused(RIG "source.path=set;source.count=1", ERROR_INPUT, "no readable pair");
    scratch_write_text("set/right/000001.pgm", "P5 4 2 255\n");
    assert_refused(RIG "source.path=set;source.loop=true", ERROR_INPUT, "no readable pair");
}

static void an_unset_path_plays_the_named_dataset_or_else_the_sample(void **state) {
    (void)state;
    scratch_write_text("mine.yaml", "source: {count: 1}\n");
    const playback *played = play_config("mine.yaml", SMALL);
    assert_string_equal(played->info.layout, "sample");
    assert_contains(played->log, "rendered sample");
    assert_contains(played->log, "./datasets/mine");

    write_pairs("datasets/mine/left/", "datasets/mine/right/", 7, 1);
    played = play_config("mine.yaml", RIG);
    assert_frames(played, "0:7");
    assert_contains(played->log, "playing datasets/mine");
}

static void the_sample_loops_with_index_and_time_rising(void **state) {
    (void)state;
    char *settings =
        memory_print(SMALL "source.loop=true;source.count=3;source.first=%d", (int)sample_lap_frames() - 1);
    const playback *played = play(settings);
    free(settings);
    assert_int_equal(played->info.rig.width, 32);
    assert_int_equal(played->count, 3);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(played->frames[i].index, sample_lap_frames() - 1 + i);
        assert_int_equal(played->frames[i].time_ns, played->frames[i].index * NS_PER_S / SAMPLE_RATE_HZ);
    }
}

static rig sample_rig(const char *settings) {
    config *config = load_settings(NULL, settings);
    rig rig;
    error failure;
    assert_true(source_rig_for_sample(&config->camera, &rig, &failure));
    config_free(config);
    return rig;
}

static void the_sample_is_seen_by_the_configured_rig(void **state) {
    (void)state;
    rig usual = sample_default_rig(), rig = sample_rig("");
    assert_memory_equal(&rig, &usual, sizeof usual);

    rig = sample_rig("camera.fx=30;camera.cx=20;camera.cy=10;camera.baseline=0.5");
    assert_near(rig.fx, 30, 0);
    assert_near(rig.baseline_m, 0.5, 0);
    assert_int_equal(rig.width, 40);
    assert_int_equal(rig.height, 20);

    rig = sample_rig("camera.width=256;camera.height=192");
    assert_near(rig.fy, usual.fy / 2, 0);
    assert_near(rig.cx, usual.cx / 2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_path_that_holds_no_dataset_is_refused),
        scratch_test(an_unknown_layout_is_refused_with_the_known_ones),
        scratch_test(without_a_rig_the_missing_keys_are_named),
        scratch_test(sizes_are_judged_before_the_first_frame_from_headers_alone),
        scratch_test(the_first_readable_pair_gives_the_size),
        scratch_test(nothing_to_play_is_refused),
        scratch_test(an_unset_path_plays_the_named_dataset_or_else_the_sample),
        scratch_test(the_sample_loops_with_index_and_time_rising),
        scratch_test(the_sample_is_seen_by_the_configured_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "playback.h"

#include <inttypes.h>

static void the_usual_names_are_found_in_any_letter_case(void **state) {
    (void)state;
    static const char *const prefixes[][SIDES] = {
        {"set/left/", "set/right/"},
        {"set/Left/", "set/RIGHT/"},
        {"set/L/", "set/R/"},
        {"set/cam0/data/", "set/cam1/data/"},
        {"set/image_0/", "set/image_1/"},
        {"set/images_left/", "set/Images_Right/"},
        {"set/left_", "set/right_"},
        {"set/run-Left-", "set/run-Right-"},
        {"set/I1_", "set/I2_"},
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        scratch_remove("set");
        write_pairs(prefixes[i][LEFT], prefixes[i][RIGHT], 0, 2);
        const playback *played = play(RIG "source.path=set");
        assert_frames(played, "0:0 1:1");
        assert_string_equal(played->info.layout, "folders");
    }
}

static void counters_play_in_natural_order_among_other_files(void **state) {
    (void)state;
    for (int i = 8; i <= 11; i++) {
        write_image(i, "a [b]*?/left/%d.pgm", i);
        write_image(100 + i, "a [b]*?/right/%d.PGM", i);
    }
    scratch_write_text("a [b]*?/left/._8.pgm", "fork");
    scratch_write_text("a [b]*?/left/Thumbs.db", "thumbnails");
    scratch_write_text("a [b]*?/right/old.png/notes.txt", "a folder");
    const playback *played = play(RIG "source.path=a [b]*?;source.rate=30");
    assert_frames(played, "0:8 1:9 2:10 3:11");
    assert_int_equal(played->skipped, 0);
    assert_int_equal(played->frames[0].time_ns, 0);
    assert_int_equal(played->frames[3].time_ns, 100 * NS_PER_MS);
}

static void patterns_choose_files_and_folders(void **state) {
    (void)state;
    write_pairs("set/a_", "set/b_", 0, 2);
    write_pairs("set/x [1]/a_", "set/y/b_", 5, 2);
    write_pairs("set/left/c_", "set/right/c_", 8, 1);
    scratch_write_text("set/a_notes.txt", "text");
    assert_frames(play(RIG "source.path=set;source.left=a_*;source.right=B_*.pgm"), "0:0 1:1");
    assert_frames(play(RIG "source.path=set;source.left=x [1]/a_*.pgm;source.right=y"), "0:5 1:6");
    assert_frames(play(RIG "source.path=set;source.left=c_*;source.right=c_*"), "0:8");
    assert_frames(play(RIG "source.path=set;source.left=a_000000.pgm;source.right=b_000000.pgm"), "0:0");
}

static void faulty_patterns_are_explained(void **state) {
    (void)state;
    write_pairs("set/a_", "set/b_", 0, 2);
    assert_refused(RIG "source.path=set;source.left=a_*", ERROR_CONFIG, "source.right is not");
    assert_refused(RIG "source.path=set;source.left=a_*;source.right=%s*", ERROR_INPUT,
                   "source.right, '%s*'");
    assert_refused(RIG "source.path=set;source.left=a_*;source.right=*.pgm", ERROR_CONFIG,
                   "both a left and a right");
}

static void write_stamped(int64_t right_late_ns) {
    scratch_remove("set");
    for (int i = 0; i < 4; i++) {
        int64_t time_ns = INT64_C(1403636579763555584) + 50 * NS_PER_MS * i;
        write_image(i, "set/left/%" PRId64 ".pgm", time_ns);
        if (i != 1)
            write_image(100 + i, "set/right/%" PRId64 ".pgm", time_ns + right_late_ns);
    }
}

static void late_time_stamps_pair_within_the_tolerance(void **state) {
    (void)state;
    write_stamped(4 * NS_PER_MS);
    write_image(0, "set/left/mask.pgm");
    const playback *played = play(RIG "source.path=set");
    assert_frames(played, "0:0 2:2 3:3");
    assert_int_equal(played->frames[1].time_ns, 1403636579863555584);

    write_stamped(12 * NS_PER_MS);
    assert_refused(RIG "source.path=set", ERROR_INPUT, "12 ms later");
    assert_refused(RIG "source.path=set", ERROR_INPUT, "raise source.pair_tolerance_ms");
    assert_frames(play(RIG "source.path=set;source.pair_tolerance_ms=12"), "0:0 2:2 3:3");
}

static void a_missing_side_is_named(void **state) {
    (void)state;
    write_image(0, "set/left/0.pgm");
    assert_refused(RIG "source.path=set", ERROR_INPUT, "no right one");
    scratch_write_text("set/right/0.tiff", "");
    assert_refused(RIG "source.path=set", ERROR_INPUT, "set/right holds no images");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_usual_names_are_found_in_any_letter_case),
        scratch_test(counters_play_in_natural_order_among_other_files),
        scratch_test(patterns_choose_files_and_folders),
        scratch_test(faulty_patterns_are_explained),
        scratch_test(late_time_stamps_pair_within_the_tolerance),
        scratch_test(a_missing_side_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/test.h"

#include "base/memory.h"
#include "camera/calibration.h"
#include "support/scratch.h"

#define P0 "700 0 600 0 0 710 180 0 0 0 1 0"
#define P1 "700 0 600 -350 0 710 180 0 0 0 1 0"

static void files_as_users_save_them_give_one_rig(void **state) {
    (void)state;
    static const char *const texts[] = {
        "P0: " P0 "\nP1: " P1 "\n",
        "\xEF\xBB\xBFP0: " P0 "\r\nP1: " P1,
        "P0: " P0 "\rP1: " P1 "\r",
        "Projection matrices\n\n# grey\n  p1 :\t" P1 " # right\n\n  p0 :\t" P0 "  \nVelodyne: 1 2 3\n",
        "P0,700,0,600,0,0,710,180,0,0,0,1,0\nP1;7e2;0;6.0E+02;-350;0;710;180;0;0;0;1;0;\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        scratch_write_text("calib.txt", texts[i]);
        rig rig;
        error error;
        assert_true(
            calibration_read((const char *[]){"calib.txt"}, 1, &(calibration_options){0}, &rig, &error));
        assert_near(rig.fx, 700, 0);
        assert_near(rig.fy, 710, 0);
        assert_near(rig.cx, 600, 0);
        assert_near(rig.cy, 180, 0);
        assert_near(rig.baseline_m, 0.5, 0);
        assert_near(rig.rectified_from_left[8], 1, 0);
        assert_int_equal(rig.width, 1201); /* no size is given, so cx is the middle */
    }
}

static void faults_are_named_with_their_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"P0: " P0 "\r\n\r\nP1: 700 0 600 -350 0 710 180 0 0 0 1\r\n", "calib.txt:3: P1 has 11 numbers"},
        {"P0: " P0 " 5\nP1: " P1, "calib.txt:1: P0 has 13 numbers"},
        {"P0: " P0 "\nP1: 7OO 0", "calib.txt:2: '7OO'"},
        {"P0: " P0 "\nP1: nan 0", "calib.txt:2: 'nan'"},
        {"P0: " P0 "\n", "no line 'P1:'"},
        {"P0: " P0 "\nP1: " P1 "\nP0: " P0, "calib.txt:3: P0 was already given on line 1"},
        {"P0: " P1 "\nP1: " P0, "calib.txt:2: P1 gives a baseline of -0.5 m"},
        {"P0: " P0 "\nP1: " P0, "baseline of 0 m"},
        {"P0: 0 0 600 0 0 710 180 0 0 0 1 0\nP1: " P1, "calib.txt:1: P0 has the focal lengths 0"},
        {"", "not a calibration that slamd knows"},
        {"cam0=[700 0 600]\n", "KITTI's calib.txt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write_text("calib.txt", cases[i][0]);
        rig rig;
        error error;
        assert_false(
            calibration_read((const char *[]){"calib.txt"}, 1, &(calibration_options){0}, &rig, &error));
        assert_int_equal(error.code, ERROR_CONFIG);
        assert_contains(error.message, cases[i][1]);
    }
}

static void what_is_not_a_text_file_is_refused(void **state) {
    (void)state;
    rig rig;
    error error;
    scratch_write("folder/wide.txt", "\xFF\xFEP\0:\0", 6);
    assert_false(
        calibration_read((const char *[]){"folder/wide.txt"}, 1, &(calibration_options){0}, &rig, &error));
    assert_contains(error.message, "save it as UTF-8");
    assert_false(calibration_read((const char *[]){"folder"}, 1, &(calibration_options){0}, &rig, &error));
    assert_contains(error.message, "is a folder");
    assert_false(
        calibration_read((const char *[]){"absent.txt"}, 1, &(calibration_options){0}, &rig, &error));
    assert_contains(error.message, "absent.txt");
}

static void a_real_file_gives_the_grey_and_the_colour_rig(void **state) {
    (void)state;
    const char *path = test_data_path("kitti/sequences/06/calib.txt");
    rig rig;
    error error;
    assert_true(calibration_read((const char *[]){path}, 1, &(calibration_options){0}, &rig, &error));
    assert_near(rig.fx, 707.0912, 0);
    assert_near(rig.baseline_m, 0.53715, 1e-5);
    assert_true(calibration_read((const char *[]){path}, 1,
                                 &(calibration_options){.has_pair = true, .pair = {2, 3}}, &rig, &error));
    assert_near(rig.baseline_m, 0.53790, 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(files_as_users_save_them_give_one_rig),
        scratch_test(faults_are_named_with_their_line),
        scratch_test(what_is_not_a_text_file_is_refused),
        cmocka_unit_test(a_real_file_gives_the_grey_and_the_colour_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

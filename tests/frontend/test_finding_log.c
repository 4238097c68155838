#include "support/test.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "frontend/finding_log.h"

static char lines[8192];

static void line_keep(void *context, bool is_warning, const char *text) {
    (void)context;
    assert_true(is_warning == (strncmp(text, "finding", strlen("finding")) == 0));
    snprintf(lines + strlen(lines), sizeof lines - strlen(lines), "%s\n", text);
}

/* A letter a frame: i has finding `imu`, f has `frozen`, b has both, and L is LOST. */
static const char *logged(const char *frames) {
    lines[0] = '\0';
    log_sink *sink = log_sink_open(line_keep, NULL), *previous = log_use(sink);
    finding_log log = {0};
    for (uint64_t i = 0; frames[i]; i++) {
        pose_estimate pose = {.is_lost = frames[i] == 'L'};
        if (strchr("fb", frames[i]))
            pose.findings[pose.finding_count++] = (finding){"frozen", .text = "100%s still"};
        if (strchr("ib", frames[i]))
            pose.findings[pose.finding_count++] = (finding){"imu", .text = "a gap"};
        finding_log_add(&log, i, &pose);
    }
    finding_log_finish(&log);
    log_use(previous);
    log_sink_close(sink);
    return lines;
}

static void each_finding_has_a_start_and_an_end_unless_it_lasts(void **state) {
    (void)state;
    assert_string_equal(logged("..iibbff"),
                        "finding 'imu' at frame 2: a gap\n"
                        "finding 'frozen' at frame 4: 100%s still\n"
                        "finding 'imu' has ended; it was in 4 of the frames from 2 to 5\n");
}

static void one_that_flickers_is_logged_once(void **state) {
    (void)state;
    assert_string_equal(logged("i.i..i....................i"),
                        "finding 'imu' at frame 0: a gap\n"
                        "finding 'imu' has ended; it was in 3 of the frames from 0 to 5\n"
                        "finding 'imu' at frame 26: a gap\n");
}

static void a_lost_stretch_is_logged_likewise(void **state) {
    (void)state;
    assert_string_equal(logged(".LL.L."),
                        "the pose is LOST at frame 1, and only predicted until tracking resumes\n"
                        "tracking again; the pose was LOST in 3 of the frames from 1 to 4\n");
}

static int count_in(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void one_that_keeps_returning_is_logged_ever_less_and_hides_no_other(void **state) {
    (void)state;
    static char frames[20001];
    for (int period = 21; period < 1280; period += 97) {
        for (int i = 0; i < 20000; i++)
            frames[i] = i % period ? '.' : 'i';
        frames[19999] = 'f';
        const char *log = logged(frames);
        assert_in_range(count_in(log, "'imu' at frame"), 2, 7);
        assert_contains(log, "'frozen' at frame 19999");
    }
}

static void after_a_long_calm_it_ends_promptly_again(void **state) {
    (void)state;
    static char frames[2001];
    memset(frames, '.', 2000);
    frames[0] = frames[30] = frames[1900] = frames[1930] = 'i';
    assert_int_equal(count_in(logged(frames), "it was in 1 of"), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_finding_has_a_start_and_an_end_unless_it_lasts),
        cmocka_unit_test(one_that_flickers_is_logged_once),
        cmocka_unit_test(a_lost_stretch_is_logged_likewise),
        cmocka_unit_test(one_that_keeps_returning_is_logged_ever_less_and_hides_no_other),
        cmocka_unit_test(after_a_long_calm_it_ends_promptly_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

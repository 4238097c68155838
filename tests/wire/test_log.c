#include "support/test.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text_file.h"
#include "support/scratch.h"
#include "wire/security.h"

static int64_t now_ns = NS_PER_S;
static int real_stderr;

/* Takes the place of libuv's clock. */
uint64_t uv_hrtime(void) {
    return (uint64_t)now_ns;
}

static void capture_start(void) {
    real_stderr = dup(STDERR_FILENO);
    int fd = creat("log", 0600);
    dup2(fd, STDERR_FILENO);
    close(fd);
}

static text_file capture_end(void) {
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    text_file log;
    assert_true(text_file_read(&log, "log", 1 << 20, ERROR_INPUT, &(error){0}));
    return log;
}

static void a_repeating_line_is_held_back_and_counted(void **state) {
    (void)state;
    capture_start();
    for (int i = 0; i <= 1000; i++) {
        now_ns += i == 1000 ? 120 * NS_PER_S : 0;
        log_warning("the camera is gone");
    }
    text_file log = capture_end();
    assert_int_equal(log.line_count, 6);
    assert_string_equal(log.lines[4], "slamd: warning: the camera is gone");
    assert_string_equal(log.lines[5], "slamd: warning: the camera is gone (995 more like this held back)");
    text_file_free(&log);
}

static void a_listing_is_whole_and_the_error_after_a_flood_comes_last(void **state) {
    (void)state;
    capture_start();
    for (int i = 0; i < 1000; i++)
        log_info("item %d", i);
    log_info("another line");
    log_error(&(error){ERROR_INPUT, "the end"});
    text_file log = capture_end();
    assert_int_equal(log.line_count, 103);
    assert_string_equal(log.lines[99], "slamd: item 99");
    assert_string_equal(log.lines[100], "slamd: another line");
    assert_string_equal(log.lines[101], "slamd: item 999 (899 more like this held back)");
    assert_string_equal(log.lines[102], "slamd: the end");
    text_file_free(&log);
}

static void an_open_endpoint_without_keys_gets_a_warning(void **state) {
    (void)state;
    capture_start();
    security_warn_if_open(&(security_settings){0}, "tcp://127.0.0.1:5555");
    security_warn_if_open(&(security_settings){.key = "slamd.key_secret"}, "tcp://0.0.0.0:5556");
    security_warn_if_open(&(security_settings){0}, "tcp://0.0.0.0:5557");
    text_file log = capture_end();
    assert_int_equal(log.line_count, 1);
    assert_contains(log.lines[0], "warning: tcp://0.0.0.0:5557 is open to other machines");
    text_file_free(&log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_repeating_line_is_held_back_and_counted),
        scratch_test(a_listing_is_whole_and_the_error_after_a_flood_comes_last),
        scratch_test(an_open_endpoint_without_keys_gets_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

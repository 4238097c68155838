/* A pipeline whose producer stands in for a device that hangs. */
#include "support/test.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/meter.h"
#include "daemon/service.h"

#define WATCHDOG_MS 20

typedef struct bench {
    uv_loop_t loop;
    uv_sem_t device; /* the call returns when this is posted */
    meter call;
    service service;
    int manager_fd;
} bench;

static bool start_hanging(void *self, job *job, error *error) {
    (void)job, (void)error;
    bench *bench = self;
    meter_start(&bench->call, clock_now_ns());
    uv_sem_wait(&bench->device);
    meter_stop(&bench->call, clock_now_ns());
    return false;
}

static producer_status read_call(void *self) {
    bench *bench = self;
    return (producer_status){
        .frontend = {.busy_with = "the device", .busy_ns = meter_busy_ns(&bench->call, clock_now_ns())}};
}

static int manager_listen(void) {
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    /* Without a name, the kernel picks an abstract one. */
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(sa_family_t)), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    address.sun_path[0] = '@';
    setenv("NOTIFY_SOCKET", address.sun_path, 1);
    setenv("WATCHDOG_USEC", "20000", 1);
    unsetenv("WATCHDOG_PID");
    return fd;
}

/* Waits for the next timer, and returns how often the watchdog was fed. Messages are sent by another thread,
 * in order, so one more marks their end. */
static int bench_turn(bench *bench) {
    uv_run(&bench->loop, UV_RUN_ONCE);
    bench->service.is_stopping = false;
    service_tell_stopping(&bench->service);
    for (int feeds = 0;;) {
        char text[256] = "";
        assert_true(recv(bench->manager_fd, text, sizeof text - 1, 0) > 0);
        if (strcmp(text, "STOPPING=1") == 0)
            return feeds;
        feeds += strcmp(text, "WATCHDOG=1") == 0;
    }
}

static void handle_close(uv_handle_t *handle, void *unused) {
    (void)unused;
    uv_close(handle, NULL);
}

static void a_call_that_hangs_starves_the_watchdog_until_it_returns(void **state) {
    (void)state;
    error error;
    config *config = config_load(NULL, &(config_override){"publish.endpoint", "none", "--set"}, 1, &error);
    rig rig = {.width = 8, .height = 8};
    bench bench = {.manager_fd = manager_listen()};
    producer producer = {
        .self = &bench,
        .config = config,
        .publisher = publisher_open(&(run_report){.config = config, .rig = &rig, .device = "cpu"}, &error),
        .playback = playback_open(&(playback_settings){.rate_hz = 20}),
        .job_count = 1,
        .start = start_hanging,
        .read_status = read_call,
    };
    assert_non_null(producer.publisher);
    uv_async_t ended;
    uv_sem_init(&bench.device, 0);
    uv_loop_init(&bench.loop);
    uv_async_init(&bench.loop, &ended, NULL);
    pipeline *pipeline = pipeline_start(&producer, &ended, &error);
    service_open(&bench.service);
    service_start(&bench.service, &bench.loop, pipeline);

    while (pipeline_read_status(pipeline).busy_ns < WATCHDOG_MS * NS_PER_MS)
        bench_turn(&bench);
    for (int turn = 0; turn < 5; turn++)
        assert_int_equal(bench_turn(&bench), 0);
    uv_sem_post(&bench.device);
    assert_int_equal(pipeline_join(pipeline, &error), SESSION_FINISHED);
    int feeds = 0;
    for (int turn = 0; turn < 5; turn++)
        feeds += bench_turn(&bench);
    assert_true(feeds > 0);

    service_close(&bench.service);
    uv_walk(&bench.loop, handle_close, NULL);
    uv_run(&bench.loop, UV_RUN_DEFAULT);
    uv_loop_close(&bench.loop);
    pipeline_close(pipeline);
    playback_close(producer.playback);
    publisher_close(producer.publisher);
    config_free(config);
    close(bench.manager_fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_hangs_starves_the_watchdog_until_it_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

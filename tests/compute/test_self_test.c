/* The self-test must catch a device that computes wrongly or fails. Each case adds a stage of its own to the
 * plan. */
#include "conformance.h"

#include "compute/self_test.h"

/* The tested device's engine runs first. */
static int finish_count;

static void finish_one_bit_off(job *job) {
    const keypoint_set *set = &job->host->results.keypoints[RIGHT];
    uint8_t *last = keypoint_set_descriptor(set, set->count - 1);
    if (finish_count++ == 0)
        *last ^= 1;
}

static void finish_with_a_fault(job *job) {
    job->ok = error_set(job->error, ERROR_DEVICE, "it fell off the bus");
}

/* Empty if it passes. */
static const char *prove(bool is_binary, void (*finish)(job *job)) {
    static error error;
    config *config = default_config();
    config->binary.enabled |= is_binary;
    finish_count = 0;
    plan plan = self_test_plan(config);
    config_free(config);
    const stage last = {.name = "last", .finish = finish};
    plan.stages[plan.stage_count++] = &last;
    device_info device = device_or_skip("cpu")->info;
    return self_test_run(device_or_skip("cpu"), &plan, &device, &error) ? "" : error.message;
}

static void a_sound_device_passes(void **state) {
    (void)state;
    assert_string_equal(prove(false, NULL), "");
    assert_string_equal(prove(true, NULL), "");
}

static void one_wrong_bit_fails(void **state) {
    (void)state;
    assert_contains(prove(false, finish_one_bit_off), "other descriptors");
    assert_contains(prove(true, finish_one_bit_off), "other descriptors");
}

static void a_fault_is_the_reason(void **state) {
    (void)state;
    assert_contains(prove(false, finish_with_a_fault), "fell off the bus");
}

/* A GPU that runs nothing, and counts its launches. */
static profile launches;

static bool choose_as_opencl(device_context *context, const gpu_limits *limits, chosen_kernel *chosen,
                             error *error) {
    (void)context, (void)limits, (void)error;
    chosen->variant = chosen->kernel->opencl.name ? &chosen->kernel->opencl : NULL;
    chosen->threads = chosen->resident_blocks = 64;
    return true;
}

static command_queue *open_no_queue(device_context *context, const memory_block *blocks,
                                    queue_options options, error *error) {
    (void)blocks, (void)options, (void)error;
    return context;
}

static void close_no_queue(command_queue *queue) {
    (void)queue;
}

static bool count_launch(command_queue *queue, const command *command, command_mark *after, error *error) {
    (void)queue, (void)after, (void)error;
    profile_add(&launches, command->name, 1);
    return true;
}

static bool write_at_once(command_queue *queue, sequence_key key, sequence_writer *write, void *context,
                          error *error) {
    (void)queue, (void)key, (void)error;
    return write(context);
}

static bool wait_for_nothing(command_queue *queue, error *error) {
    (void)queue, (void)error;
    return true;
}

static double launches_of(const char *name) {
    for (int i = 0; i < launches.count; i++) {
        if (strcmp(launches.kernels[i].name, name) == 0)
            return launches.kernels[i].time_ms;
    }
    return 0;
}

/* A small GPU merges runs, and starts launches in mid-list, on every real frame. */
static void a_gpu_of_any_size_has_work_for_the_merge_and_for_later_launches(void **state) {
    (void)state;
    const queue_functions queues = {open_no_queue, close_no_queue, count_launch, write_at_once,
                                    .wait = wait_for_nothing};
    const device_family counting = {"counting",
                                    HOST_BY_COPY,
                                    .allocate = cpu_family.allocate,
                                    .release = cpu_family.release,
                                    .choose = choose_as_opencl,
                                    .queues = &queues};
    config *config = default_config();
    plan plan = self_test_plan(config);
    config_free(config);
    for (int multiprocessors = 1; multiprocessors <= 256 && SLAMD_SURF; multiprocessors *= 4) {
        device_context device = {{.family = &counting}, {.memory_bytes = 1 << 30}, multiprocessors};
        error error;
        engine *engine = engine_open(&device, &plan, 1, &error);
        assert_non_null(engine);
        launches.count = 0;
        assert_true(engine_start(engine, 0, engine_allocate_pair(engine, &error),
                                 plan.outputs & ~(unsigned)OUTPUT_TRACKING, &error));
        assert_true(launches_of("merge") > 0 && launches_of("detect") > 1);
        assert_true(launches_of("describe") > 1 && launches_of("stereo search") > 1);
        engine_close(engine);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_device_passes),
        cmocka_unit_test(one_wrong_bit_fails),
        cmocka_unit_test(a_fault_is_the_reason),
        cmocka_unit_test(a_gpu_of_any_size_has_work_for_the_merge_and_for_later_launches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

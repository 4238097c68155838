/* The self-test must catch a device that computes wrongly or fails. */
#include "conformance.h"

#include "compute/gpu.h"

static const pair_results *finish_one_bit_off(engine *engine, int lane, error *error) {
    const pair_results *results = cpu_backend.finish(engine, lane, error);
    const keypoint_set *set = &results->keypoints[RIGHT];
    float *value = set->count ? &set->descriptors[set->count * 64 - 1] : results->levels[RIGHT][2].dy;
    *value = nextafterf(*value, 2);
    return results;
}

static const pair_results *finish_with_a_fault(engine *engine, int lane, error *error) {
    (void)engine, (void)lane;
    error_format(error, ERROR_DEVICE, "it fell off the bus");
    return NULL;
}

static plan proved_plan;

static engine *open_and_note_the_plan(const device_info *device, const plan *plan, int lane_count,
                                      error *error) {
    proved_plan = *plan;
    return cpu_backend.open(device, plan, lane_count, error);
}

static device_info prove(const pair_results *(*finish)(engine *, int, error *)) {
    static backend faulty;
    config *config = default_config();
    plan plan = plan_for(config, 1, 1);
    device_info device = device_or_skip("cpu", &plan);
    faulty = cpu_backend;
    faulty.open = open_and_note_the_plan;
    faulty.finish = finish;
    device.backend = &faulty;
    assert_int_equal(device_prove(&device, config), finish == cpu_backend.finish);
    config_free(config);
    return device;
}

static void a_sound_device_passes(void **state) {
    (void)state;
    device_info device = prove(cpu_backend.finish);
    assert_string_equal(device.problem, "");
}

static void one_wrong_bit_fails(void **state) {
    (void)state;
    device_info device = prove(finish_one_bit_off);
    assert_contains(device.problem, SLAMD_SURF ? "other descriptors" : "other gradients");
}

static void a_fault_is_the_reason(void **state) {
    (void)state;
    device_info device = prove(finish_with_a_fault);
    assert_contains(device.problem, "fell off the bus");
}

/* A small GPU merges runs, and starts launches in mid-list, on every real frame. */
static void a_gpu_of_any_size_has_work_for_the_merge_and_for_later_launches(void **state) {
    (void)state;
    prove(cpu_backend.finish);
    octave_tiles tiles[SURF_MAX_OCTAVES];
    gpu_number_tiles(&proved_plan, tiles);
    for (int multiprocessors = 1; multiprocessors <= 256; multiprocessors *= 4) {
        gpu_slices slices = gpu_slices_make(&proved_plan, multiprocessors);
        assert_true(slices.merge_count > 0 && slices.run < proved_plan.surf.capacity);
        assert_true(slices.keypoints < proved_plan.surf.capacity && slices.tiles < tiles[0].end);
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

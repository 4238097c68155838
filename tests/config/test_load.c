#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/document.h"
#include "base/memory.h"
#include "config/config.h"
#include "config/keys.h"
#include "support/scratch.h"

static error failure;

static config *load_text(const char *text) {
    scratch_write_text("rig.yaml", text);
    return config_load("rig.yaml", NULL, 0, &failure);
}

static config *load_set(const char *key, const char *value) {
    return config_load(NULL, &(config_override){key, value, "--set"}, 1, &failure);
}

static config *loaded(config *config) {
    if (!config) {
        fail_msg("%s", failure.message);
        abort(); /* not reached, which the analyser cannot see */
    }
    return config;
}

static void assert_refused(const config *config, const char *where, const char *cause) {
    assert_null(config);
    assert_int_equal(failure.code, ERROR_CONFIG);
    assert_contains(failure.message, where);
    assert_contains(failure.message, cause);
}

/* Frees both. */
static void assert_same(config *a, config *b) {
    char *first = config_to_yaml(loaded(a)), *second = config_to_yaml(loaded(b));
    assert_string_equal(first, second);
    free(first);
    free(second);
    config_free(a);
    config_free(b);
}

static void assert_in_scratch(const char *path, const char *rest) {
    char *folder = getcwd(NULL, 0), *expected = memory_print("%s/%s", folder, rest);
    assert_string_equal(path, expected);
    free(expected);
    free(folder);
}

static void defaults_are_as_documented(void **state) {
    (void)state;
    config *config = loaded(config_load(NULL, NULL, 0, &failure));
    assert_true(!config->file && !config->name && !config->source.path);
    assert_string_equal(config->source.layout, "auto");
    assert_true(config->source.rate_hz == 20 && config->source.speed == 1 && config->source.count == -1);
    assert_true(isnan(config->source.pair_tolerance_ms) && config->source.bit_depth == 0 &&
                !config->source.loop);
    assert_true(isnan(config->camera.fx) && isnan(config->camera.baseline_m) && config->camera.width == 0);
    assert_string_equal(config->devices.items[0], "auto");
    assert_in_range(config->threads, 1, CONFIG_MAX_THREADS);
    assert_true(config->pyramid.levels == 3 && config->pyramid.gradients == GRADIENTS_CENTRAL);
    assert_int_equal(config->surf.enabled, SLAMD_SURF);
    assert_true(config->binary.enabled == !SLAMD_SURF && config->binary.max_features == 1000);
    assert_true(config->surf.threshold == 100 && config->surf.octaves == 4 && config->surf.layers == 2);
    assert_true(config->surf.max_features == 1000 && config->surf.length == 64 && !config->surf.upright);
    assert_string_equal(config->publish.endpoints.items[0], "tcp://127.0.0.1:5555");
    assert_true(config->publish.viewer_endpoints.count == 0 && config->publish.when_slow == WHEN_SLOW_AUTO);
    config_free(config);
}

static void every_kind_of_value_is_read_and_written_back(void **state) {
    (void)state;
    config *config =
        loaded(load_text("source: {layout: KITTI, speed: MAX, loop: Yes, first: 5000000000, count: 1e3}\n"
                         "camera: {fx: &f 0.30000000000000004, fy: *f, cx: -2, mask: [l.png, r.png]}\n"
                         "device:\n  - cuda:1\n  - cpu\n"
                         "pyramid: {gradients: Scharr}\n"
                         "surf: {length: 128, descriptors: INT8}\n"
                         "publish: {endpoint: None, when_slow: drop, viewer_endpoint: [a, b]}\n"));
    assert_string_equal(config->name, "rig");
    assert_string_equal(config->source.layout, "kitti");
    assert_true(config->source.speed == 0 && config->source.loop);
    assert_true(config->source.first == 5000000000 && config->source.count == 1000);
    assert_true(config->camera.fy == 0.30000000000000004 && config->camera.cx == -2);
    assert_in_scratch(config->camera.mask.items[1], "r.png");
    assert_string_equal(config->devices.items[0], "cuda:1");
    assert_true(config->pyramid.gradients == GRADIENTS_SCHARR && config->publish.when_slow == WHEN_SLOW_DROP);
    assert_true(config->surf.length == 128 && config->surf.descriptors == DESCRIPTORS_INT8);
    assert_true(config->publish.endpoints.count == 0 && config->publish.viewer_endpoints.count == 2);
    char *yaml = config_to_yaml(config);
    assert_contains(yaml, "fx: 0.30000000000000004");
    assert_same(config, load_text(yaml));
    free(yaml);
}

static void a_file_as_users_save_it_reads_like_a_clean_one(void **state) {
    (void)state;
    const char *forms[] = {
        "\xEF\xBB\xBFsurf:\r\n  layers: 3\r\n",
        "# title\n\n---\nsurf:\n\n    layers: 3 # why\n---\n",
        "Surf:\n  LAYERS: '3'",
        "surf.layers: 3.0\n",
        "{\"surf\": {\"layers\": 3}}",
        "camera:\nthreads:\ndevice: []\nsurf:\n  layers: +3\n  octaves: ~\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_same(load_text(forms[i]), load_set("surf.layers", "3"));
    assert_same(load_text("# nothing\n"), load_set("surf.layers", ""));
}

static void each_slip_is_named_with_its_line(void **state) {
    (void)state;
    const char *slips[][3] = {
        {"camera:\n  basline: 1\n", ":2:", "did you mean 'camera.baseline'?"},
        {"camrea:\n  fx: 1\n", ":1:", "did you mean 'camera'?"},
        {"source:\n  levels: 1\n", ":2:", "did you mean 'pyramid.levels'?"},
        {"surf:\nthreshold: 1\n", ":2:", "did you mean 'surf.threshold'?"},
        {"surf:\n  hessian_threshold: 1\n", ":2:", "did you mean 'surf.threshold'?"},
        {"zzzzzzzzzz: 1\n", ":1:", "nearest known key"},
        {"source:\n  camera:\n    fx: 1\n", ":2:", "remove its indentation"},
        {"surf:\n  layers: 1\n  layers: 2\n", ":3:", "repeated, first set at rig.yaml:2"},
        {"surf:\n  layers: 1\nsurf.layers: 2\n", ":3:", "repeated"},
        {"surf:\n  layers: 1\nsurf:\n  octaves: 2\n", ":3:", "merge"},
        {"surf: false\n", ":1:", "is a section"},
        {"surf:\n  layers:3\n", ":2:", "space after the colon"},
        {"surf:\n\tlayers: 3\n", ":2:", "tabs"},
        {"surf:\n  layers: 3\n\toctaves: 3\n", ":3:", "tabs"},
        {"surf:\n  upright: flase\n", ":2:", "true or false, not 'flase'"},
        {"source:\n  speed: 4x\n", ":2:", "no unit"},
        {"camera:\n  baseline: 0,12\n", ":2:", "with a point"},
        {"camera:\n  baseline: -0.12\n", ":2:", "swapped"},
        {"camera:\n  baseline: 0\n", ":2:", "positive distance"},
        {"camera:\n  cx: nan\n", ":2:", "must be a number"},
        {"camera:\n  cx: .inf\n", ":2:", "must be a number"},
        {"camera:\n  cx: 1e999\n", ":2:", "must be a number"},
        {"camera:\n  cx: [1, 2]\n", ":2:", "not a list"},
        {"camera:\n  mask: [a, b, c]\n", ":2:", "at most 2"},
        {"surf:\n  layers: 20\n", ":2:", "from 1 to 19"},
        {"surf:\n  layers: 2.5\n", ":2:", "whole number"},
        {"surf:\n  length: 96\n", ":2:", "64 or 128"},
        {"pyramid:\n  gradients: sobol\n", ":2:", "central, sobel, scharr or none"},
        {"publish:\n  endpoint: [none, a]\n", ":2:", "item 1"},
        {"source:\n  left: *.png\n", ":2:", "quotes"},
        {"source:\n  path: \"a\n  loop: no\n", ":2:", "Close each quote"},
        {"source:\r\n  left: x\r\n  path: \"é\\data\"\r\n", ":3:", "backslashes"},
        {"source:\n  path: \"C:\\Users\"\n", ":2:", "backslashes"},
        {"source:\n  left: *left\n", ":2:", "starts with '*'"},
        {"\xEF\xBB\xBF"
         "device: [cpu, cuda\nthreads: 1\n",
         ":1:", "Close each quote"},
        {"threads: 1\ndevice cpu\nsurf:\n", ":2:", "space after the colon"},
        {"source:\n  path: \"a\\0b\"\n", ":2:", "plain value"},
        {"threads: 1\n---\nthreads: 2\n", ":2:", "second YAML document"},
        {"threads = 1\n", ":1:", "key: value"},
        {"%YAML:1.0\nfx: 1\n", ":1:", "OpenCV"},
        {"\n# caf\xE9 au lait\n", ":2:", "UTF-8"},
        {"device: &a [*a, *a]\n", ":1:", "nothing nested"},
        {"```yaml\nthreads: 1\n```\n", ":1:", "Markdown"},
        {"surf:\n" NO_BREAK_SPACE "layers: 1\n", ":2:", "no-break space"},
        {"threads:" NO_BREAK_SPACE "1\ndevice: cpu\n", ":2:", "no-break space"},
        {"%s%n: 1\n", ":1:", "YAML"},
    };
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        assert_refused(load_text(slips[i][0]), slips[i][1], slips[i][2]);
        assert_contains(failure.message, "rig.yaml:");
    }
}

static void limits_are_kept(void **state) {
    (void)state;
    char *text = memory_zeroed(CONFIG_MAX_BYTES + 2, 1);
    memset(text, '#', CONFIG_MAX_BYTES);
    config_free(loaded(load_text(text)));
    memset(text, '[', CONFIG_MAX_BYTES);
    assert_refused(load_text(text), "rig.yaml:1", "nested too deeply");
    for (int i = 0; i < CONFIG_MAX_BYTES; i++)
        text[i] = "- &a 1\n"[i % 7];
    assert_refused(load_text(text), "rig.yaml", "too many entries");
    text[CONFIG_MAX_BYTES] = '\n';
    assert_refused(load_text(text), "rig.yaml", "1 MiB");
    free(text);
    assert_refused(config_load("../", NULL, 0, &failure), "../", "is a folder");
    assert_refused(config_load("no/such.yaml", NULL, 0, &failure), "no/such.yaml", "No such file");
}

static void paths_start_where_they_were_written(void **state) {
    (void)state;
    const char *text = "source: {path: ./data}\ncamera: {mask: ~/mask.png}\n";
    scratch_write_text("rigs/a.yaml", text);
    setenv("HOME", "/home/user", 1);
    config *config = loaded(config_load("rigs/a.yaml", NULL, 0, &failure));
    assert_in_scratch(config->source.path, "rigs/data");
    assert_string_equal(config->camera.mask.items[0], "/home/user/mask.png");
    config_free(config);
    config =
        loaded(config_load("rigs/a.yaml", &(config_override){"source.path", "[a] #1", "INPUT"}, 1, &failure));
    assert_in_scratch(config->source.path, "[a] #1");
    config_free(config);
}

static void flags_beat_the_environment_which_beats_the_file(void **state) {
    (void)state;
    setenv("SLAMD_DEVICE", "[cuda:1, 'cpu' ]", 1);
    config *middle = loaded(load_text("device: cuda\n"));
    config *last =
        loaded(config_load("rig.yaml", &(config_override){"device", "cpu:avx2", "--device"}, 1, &failure));
    unsetenv("SLAMD_DEVICE");
    assert_int_equal(middle->devices.count, 2);
    assert_string_equal(middle->devices.items[1], "cpu");
    assert_int_equal(last->devices.count, 1);
    assert_string_equal(last->devices.items[0], "cpu:avx2");
    config_free(middle);
    config_free(last);
    assert_refused(load_set("surf.treshold", "1"), "--set", "'surf.threshold'");
}

static void a_list_on_the_command_line_is_yaml(void **state) {
    (void)state;
    const char *list = "[tcp://*:1,ipc://b, 'tcp://[::1]:2', \"ipc://c, d\"]";
    config *config = loaded(load_set("publish.endpoint", list));
    const char *items[] = {"tcp://*:1", "ipc://b", "tcp://[::1]:2", "ipc://c, d"};
    assert_int_equal(config->publish.endpoints.count, COUNT_OF(items));
    for (size_t i = 0; i < COUNT_OF(items); i++)
        assert_string_equal(config->publish.endpoints.items[i], items[i]);
    config_free(config);
    assert_refused(load_set("publish.endpoint", "[tcp://[::1]:2, b]"), "--set", "quote an item");
}

static void a_bare_name_is_sought_here_and_then_among_the_shipped(void **state) {
    (void)state;
    config *config = loaded(config_load("newcollege.yaml", NULL, 0, &failure));
    assert_true(config->camera.baseline_m == 0.120005 && config->camera.width == 512 && !config->source.path);
    config_free(config);
    scratch_write_text("newcollege.yaml", "threads: 7");
    assert_same(config_load("newcollege.yaml", NULL, 0, &failure), load_set("threads", "7"));
    assert_same(config_load("kitti.yaml", NULL, 0, &failure), config_load(NULL, NULL, 0, &failure));
    assert_refused(config_load("kiti.yaml", NULL, 0, &failure), "kiti.yaml", "kitti.yaml");
}

static void any_text_survives_being_written_as_yaml(void **state) {
    (void)state;
    const char *pieces[] = {"null", "~", ": ", " #", "\n", "\"", "'",    "\\",
                            "%s",   "[", "]",  "*",  " ",  "é",  "\x01", "1"};
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        char text[64], *end = text;
        for (int count = test_random(&seed, 1, 6); count > 0; count--)
            end = stpcpy(end, pieces[test_random(&seed, 0, COUNT_OF(pieces) - 1)]);
        config *first = loaded(load_set("source.left", text));
        char *yaml = config_to_yaml(first);
        config *second = loaded(load_text(yaml));
        assert_string_equal(second->source.left, text);
        assert_same(first, second);
        free(yaml);
    }
}

static void every_default_in_the_table_is_a_valid_value(void **state) {
    (void)state;
    for (int i = 0; i < config_key_count; i++)
        if (config_keys[i].default_text)
            assert_same(load_set(config_keys[i].name, config_keys[i].default_text), load_text(""));
}

static void a_calibration_given_as_a_config_is_recognised(void **state) {
    (void)state;
    static const char *const starts[] = {"cam0:\n", "P0: 7 0 2 0\n", "calib_time: today\n",
                                         "%YAML 1.2\n---\nM1: 1\n"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        assert_refused(load_text(starts[i]), "rig.yaml:", "camera.calibration=FILE");
}

int main(void) {
    unsetenv("SLAMD_DEVICE");
    const struct CMUnitTest tests[] = {
        scratch_test(defaults_are_as_documented),
        scratch_test(every_kind_of_value_is_read_and_written_back),
        scratch_test(a_file_as_users_save_it_reads_like_a_clean_one),
        scratch_test(each_slip_is_named_with_its_line),
        scratch_test(limits_are_kept),
        scratch_test(paths_start_where_they_were_written),
        scratch_test(flags_beat_the_environment_which_beats_the_file),
        scratch_test(a_list_on_the_command_line_is_yaml),
        scratch_test(a_bare_name_is_sought_here_and_then_among_the_shipped),
        scratch_test(any_text_survives_being_written_as_yaml),
        scratch_test(every_default_in_the_table_is_a_valid_value),
        scratch_test(a_calibration_given_as_a_config_is_recognised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

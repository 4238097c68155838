/* slamd bench [CONFIG.yaml] [INPUT] [--json] */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "daemon/benchmark.h"

static double kernel_share(const profile *profile, int kernel) {
    double total_ms = 0;
    for (int i = 0; i < profile->count; i++)
        total_ms += profile->kernels[i].time_ms;
    return total_ms > 0 ? profile->kernels[kernel].time_ms / total_ms : 0;
}

static void latency_print(const char *label, const latency *latency) {
    if (latency->mean_ms > 0)
        printf("%-11s median %.3f ms, mean %.3f ms, p99 %.3f ms\n", label, latency->median_ms,
               latency->mean_ms, latency->p99_ms);
}

static json_t *latency_json(const latency *latency) {
    return json_pack("{s:f, s:f, s:f}", "median_ms", latency->median_ms, "mean_ms", latency->mean_ms,
                     "p99_ms", latency->p99_ms);
}

static json_t *latencies_json(const latencies *latencies) {
    json_t *made = latency_json(&latencies->results);
    if (latencies->pose.mean_ms > 0)
        json_object_set_new(made, "pose", latency_json(&latencies->pose));
    if (latencies->later_pose.mean_ms > 0)
        json_object_set_new(made, "later_pose", latency_json(&latencies->later_pose));
    return made;
}

static void report_print(const benchmark_report *report, int threads) {
    char *device = device_describe(&report->device);
    printf("device:     %s, %d host thread%s\n", device, threads, threads == 1 ? "" : "s");
    free(device);
    printf("input:      %dx%d, %d different pairs, %.0f keypoints an image\n", report->rig.width,
           report->rig.height, report->input_pairs, report->keypoints);
    printf(
        "a pair:     median %.3f ms, mean %.3f ms, p99 %.3f ms over %d pairs, host pixels to host results\n",
        report->unpaced.results.median_ms, report->unpaced.results.mean_ms, report->unpaced.results.p99_ms,
        report->unpaced.timed_pairs);
    latency_print("its pose:", &report->unpaced.pose);
    char paced[16];
    snprintf(paced, sizeof paced, "at %d Hz:", BENCHMARK_PACE_HZ);
    latency_print(paced, &report->paced.results);
    latency_print("its pose:", &report->paced.pose);
    latency_print("under way:", &report->paced.later_pose);
    printf("throughput: %.1f pairs a second\n", report->pairs_per_s);
    printf("kernels, each timed alone:\n");
    for (int i = 0; i < report->kernels.count; i++)
        printf("  %-17s %9.4f ms %5.1f%%\n", report->kernels.kernels[i].name,
               report->kernels.kernels[i].time_ms, 100 * kernel_share(&report->kernels, i));
}

static void report_print_json(const benchmark_report *report, int threads) {
    json_t *kernels = json_array();
    for (int i = 0; i < report->kernels.count; i++)
        json_array_append_new(kernels, json_pack("{s:s, s:f, s:f}", "name", report->kernels.kernels[i].name,
                                                 "median_ms", report->kernels.kernels[i].time_ms, "share",
                                                 kernel_share(&report->kernels, i)));
    json_t *paced = latencies_json(&report->paced);
    json_object_set_new(paced, "rate_hz", json_integer(BENCHMARK_PACE_HZ));
    json_t *root =
        json_pack("{s:s, s:s, s:i, s:i, s:i, s:i, s:i, s:f, s:f, s:o, s:o}", "device",
                  report->device.selector, "device_name", report->device.name, "threads", threads, "width",
                  report->rig.width, "height", report->rig.height, "input_pairs", report->input_pairs,
                  "timed_pairs", report->unpaced.timed_pairs, "keypoints", report->keypoints,
                  "pairs_per_second", report->pairs_per_s, "kernels", kernels, "paced", paced);
    json_object_update_new(root, latencies_json(&report->unpaced));
    json_dumpf(root, stdout, JSON_REAL_PRECISION(5));
    printf("\n");
    json_decref(root);
}

static bool seconds_parse(const char *text, double *seconds, error *error) {
    char *end;
    *seconds = strtod(text, &end);
    return (end != text && !*end && *seconds >= 0 && *seconds <= 3600) ||
           error_set(error, ERROR_CONFIG, "--seconds: '%s' is not a number from 0 to 3600", text);
}

int command_bench(int argc, char **argv) {
    const char *as_json = NULL, *pyramids = NULL, *duration = "3";
    const flag flags[] = {
        {"--json", NULL, "print the figures as a JSON object", &as_json},
        {"--pyramid", NULL, "also build and download the pyramids", &pyramids},
        {"--seconds", "S", "how long to measure (3)", &duration},
    };
    const syntax syntax = {
        .command = "slamd bench",
        .usage = "[CONFIG.yaml] [INPUT] [FLAG]...",
        .about =
            "Times the input's first pairs from host pixels to host results, without decoding or publishing.",
        .flags = flags,
        .flag_count = COUNT_OF(flags),
    };
    int exit_code = 0;
    config *config = arguments_load_config(&syntax, argc, argv, &exit_code);
    if (!config)
        return exit_code;
    benchmark_report report;
    double seconds;
    error error;
    if (!seconds_parse(duration, &seconds, &error) ||
        !benchmark_run(config, pyramids, seconds, &report, &error))
        exit_code = log_error(&error);
    else if (as_json)
        report_print_json(&report, config->threads);
    else
        report_print(&report, config->threads);
    config_free(config);
    return exit_code;
}

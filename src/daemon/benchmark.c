#include "daemon/benchmark.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/median.h"
#include "base/memory.h"
#include "daemon/input.h"
#include "frontend/frontend.h"
#include "source/reader.h"

enum { MAX_PAIRS = 32, MAX_INPUT_BYTES = 256 << 20, LEAST_RUNS = 5, MOST_RUNS = 100000, MOST_PROFILES = 501 };
enum { STARTING_PAIRS = 2 }; /* the first has no points, and the second no prediction */
enum { MAX_IN_FLIGHT = 16 }; /* more than any device has lanes */

typedef struct benchmark {
    frontend *frontend;
    uint32_t laps;
    unsigned outputs;
    int pair_count;
    frame_set pairs[MAX_PAIRS];
    frame_set in_flight[MAX_IN_FLIGHT]; /* a ring; each shares a pair's pixels */
    int lane_count;
    double keypoints, results;                              /* so far */
    int64_t budget_ns;                                      /* for each of the four measurements */
    double *times_ms, *pose_times_ms, *later_pose_times_ms; /* MOST_RUNS of each */
    int64_t pose_ns;                                        /* when the last one came */
} benchmark;

/* A loop would only repeat the pairs of its first lap. */
static bool benchmark_wants_more(const benchmark *bench, const source_info *source) {
    size_t pair_bytes = SIDES * image_bytes(bench->pairs->images);
    return bench->pair_count < MAX_PAIRS && (size_t)bench->pair_count * pair_bytes < MAX_INPUT_BYTES &&
           (source->selected_count == 0 || bench->pair_count < source->selected_count);
}

static bool benchmark_keep(benchmark *bench, const frame_set *pair, error *error) {
    frame_set *kept = &bench->pairs[bench->pair_count];
    if (!frontend_allocate_frame(bench->frontend, kept, error))
        return false;
    kept->index = (uint64_t)bench->pair_count++;
    kept->time_ns = pair->time_ns;
    for (int i = 0; i < kept->image_count; i++)
        memcpy(kept->images[i].pixels, pair->images[i].pixels, image_bytes(&pair->images[i]));
    kept->imu_count = pair->imu_count;
    kept->imu = memory_zeroed((size_t)pair->imu_count + 1, sizeof *kept->imu);
    for (int i = 0; i < pair->imu_count; i++)
        kept->imu[i] = pair->imu[i];
    return true;
}

/* A stream that stops is timed on what it has sent. */
static bool benchmark_read(benchmark *bench, source_reader *reader, const source *source, error *error) {
    while (benchmark_wants_more(bench, source_describe(source))) {
        bool is_late;
        frame_set *pair = source_reader_next_within(reader, READER_FIRST_FRAME_S * NS_PER_S, &is_late);
        if (!pair && source_reader_failed(reader, error))
            return false;
        if (!pair)
            break;
        if (!benchmark_keep(bench, pair, error))
            return false;
        source_reader_release(reader, pair);
    }
    if (bench->pair_count > 0)
        return true;
    if (source_stream(source))
        source_reader_report_silence(reader, error);
    else
        error_format(error, ERROR_INPUT, "no pair to time; check source.count");
    return false;
}

static bool benchmark_load(benchmark *bench, const config *config, const source *source, error *error) {
    frame_set decoded;
    source_reader *reader = frontend_allocate_frame(bench->frontend, &decoded, error)
                                ? source_reader_open(config, source, &decoded, 1, error)
                                : NULL;
    bool is_loaded = reader && benchmark_read(bench, reader, source, error);
    source_reader_close(reader);
    return is_loaded;
}

static double percentile(const double *sorted, int count, int percent) {
    return sorted[(count * percent + 99) / 100 - 1];
}

static latency latency_of(double *times_ms, int count) {
    doubles_sort(times_ms, (size_t)count);
    double total_ms = 0;
    for (int i = 0; i < count; i++)
        total_ms += times_ms[i];
    return (latency){percentile(times_ms, count, 50), total_ms / count, percentile(times_ms, count, 99)};
}

static bool goes_on(int done, int most, int64_t start_ns, int64_t budget_ns) {
    return done < LEAST_RUNS || (done < most && clock_now_ns() - start_ns < budget_ns);
}

/* Each lap of the pairs is a segment of its own. */
static frame_set *benchmark_frame(benchmark *bench, int run) {
    frame_set *frame = &bench->in_flight[run % MAX_IN_FLIGHT];
    *frame = bench->pairs[run % bench->pair_count];
    frame->segment = bench->laps += frame->index == 0;
    return frame;
}

static void benchmark_push(benchmark *bench, int run) {
    frontend_push(bench->frontend, benchmark_frame(bench, run), bench->outputs, NULL, PUSH_AND_HELP);
}

static void benchmark_take_pose(void *context, frontend_result *result) {
    (void)result;
    benchmark *bench = context;
    bench->pose_ns = clock_now_ns();
}

static void benchmark_take_result(void *context, frontend_result *result) {
    benchmark *bench = context;
    for (int side = 0; result->report.results && side < SIDES; side++)
        bench->keypoints += result->report.results->keypoints[side].count;
    /* The front end keeps a failure. */
    if (result->report.results)
        frame_report_make_depth(&result->report, &(error){0});
    bench->results++;
    frontend_release(bench->frontend);
}

/* With a period, each pair comes that long after the one before, so caches and clocks are as a camera leaves
 * them. */
static bool measure_latency(benchmark *bench, int64_t budget_ns, int64_t period_ns, latencies *report,
                            error *error) {
    int runs = 0, later_runs = 0;
    for (int64_t start_ns = clock_now_ns(); goes_on(runs, MOST_RUNS, start_ns, budget_ns); runs++) {
        int64_t before_ns = clock_now_ns();
        benchmark_push(bench, runs);
        frontend_help(bench->frontend);
        bench->times_ms[runs] = (double)(clock_now_ns() - before_ns) / NS_PER_MS;
        bench->pose_times_ms[runs] = bench->pose_ns ? (double)(bench->pose_ns - before_ns) / NS_PER_MS : 0;
        if (runs % bench->pair_count >= STARTING_PAIRS)
            bench->later_pose_times_ms[later_runs++] = bench->pose_times_ms[runs];
        if (frontend_failed(bench->frontend, error))
            return false;
        int64_t idle_ns = before_ns + period_ns - clock_now_ns();
        if (idle_ns > 0)
            nanosleep(&(struct timespec){.tv_nsec = idle_ns}, NULL);
    }
    *report = (latencies){runs, .results = latency_of(bench->times_ms, runs),
                          .pose = latency_of(bench->pose_times_ms, runs)};
    if (later_runs > 0)
        report->later_pose = latency_of(bench->later_pose_times_ms, later_runs);
    return true;
}

static bool measure_throughput(benchmark *bench, benchmark_report *report, error *error) {
    int started = 0, finished = 0;
    int64_t start_ns = clock_now_ns();
    for (;;) {
        if (started - finished < bench->lane_count && !frontend_failed(bench->frontend, NULL) &&
            goes_on(started, MOST_RUNS, start_ns, bench->budget_ns))
            benchmark_push(bench, started++);
        else if (frontend_help(bench->frontend))
            finished++;
        else
            break;
    }
    report->pairs_per_s = finished * (double)NS_PER_S / (double)(clock_now_ns() - start_ns);
    return !frontend_failed(bench->frontend, error);
}

static bool measure_kernels(benchmark *bench, profile *medians, error *error) {
    profile *profiles = memory_zeroed(MOST_PROFILES, sizeof *profiles);
    int runs = 0;
    bool ok = true;
    for (int64_t start_ns = clock_now_ns(); ok && goes_on(runs, MOST_PROFILES, start_ns, bench->budget_ns);
         runs++)
        ok = frontend_profile(bench->frontend, benchmark_frame(bench, runs), bench->outputs, &profiles[runs],
                              error);
    *medians = profiles[0];
    for (int kernel = 0; ok && kernel < medians->count; kernel++) {
        for (int run = 0; run < runs; run++)
            bench->times_ms[run] = profiles[run].kernels[kernel].time_ms;
        medians->kernels[kernel].time_ms = latency_of(bench->times_ms, runs).median_ms;
    }
    free(profiles);
    return ok;
}

bool benchmark_run(const config *config, bool with_pyramids, double seconds, benchmark_report *report,
                   error *error) {
    benchmark bench = {.budget_ns = (int64_t)(seconds * 0.23 * NS_PER_S)};
    source *source = input_open(config, error);
    frontend_options options = {.skips_screening = true,
                                .deliver = benchmark_take_result,
                                .deliver_pose = benchmark_take_pose,
                                .context = &bench};
    bench.frontend = source ? frontend_open(config, &source_describe(source)->rig, &options, error) : NULL;
    bench.times_ms = memory_zeroed(MOST_RUNS, sizeof *bench.times_ms);
    bench.pose_times_ms = memory_zeroed(MOST_RUNS, sizeof *bench.pose_times_ms);
    bench.later_pose_times_ms = memory_zeroed(MOST_RUNS, sizeof *bench.later_pose_times_ms);
    bool ok = bench.frontend && benchmark_load(&bench, config, source, error);
    if (ok) {
        const compute *compute = frontend_compute(bench.frontend);
        bench.lane_count = compute_lane_count(compute);
        bench.outputs = frontend_outputs(bench.frontend) & ~(unsigned)OUTPUT_IMAGES;
        if (!with_pyramids && bench.outputs != OUTPUT_PYRAMID)
            bench.outputs &= ~(unsigned)OUTPUT_PYRAMID;
        *report = (benchmark_report){
            .device = *compute_device(compute),
            .rig = source_describe(source)->rig,
            .input_pairs = bench.pair_count,
        };
        /* The first round is the warm-up. */
        ok = measure_latency(&bench, bench.budget_ns / 3, 0, &report->unpaced, error) &&
             measure_latency(&bench, bench.budget_ns, 0, &report->unpaced, error) &&
             measure_latency(&bench, bench.budget_ns, NS_PER_S / BENCHMARK_PACE_HZ, &report->paced, error) &&
             measure_throughput(&bench, report, error) && measure_kernels(&bench, &report->kernels, error);
        report->keypoints =
            bench.keypoints / ((SIDES - source_describe(source)->rig.has_depth) * bench.results);
    }
    free(bench.times_ms);
    free(bench.pose_times_ms);
    free(bench.later_pose_times_ms);
    frontend_close(bench.frontend);
    for (int i = 0; i < bench.pair_count; i++)
        free(bench.pairs[i].imu);
    source_close(source);
    return ok;
}

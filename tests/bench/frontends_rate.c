/* frontends_rate SEQUENCE DEVICE SECONDS COUNT...: how many poses a second COUNT front ends give in all, in
 * one process with a thread each. They loop over the first pairs of a KITTI odometry sequence, decoded
 * beforehand. */
#include <png.h>
#include <slamd/frontend.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "base/clock.h"
#include "base/memory.h"

enum { MOST_PAIRS = 32, PERIOD_NS = 100000000 };

typedef struct trial {
    char config[8192];
    slamd_image pairs[MOST_PAIRS][2];
    int pair_count;
    int64_t duration_ns;
    uv_barrier_t start;
} trial;

typedef struct runner {
    trial *trial;
    uv_thread_t thread;
    slamd_frontend *frontend;
    int64_t frames;
    double poses_per_s;
} runner;

static bool image_read(const char *sequence, int camera, int index, slamd_image *image) {
    char path[4096];
    snprintf(path, sizeof path, "%s/image_%d/%06d.png", sequence, camera, index);
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_file(&png, path))
        return false;
    png.format = PNG_FORMAT_GRAY;
    void *pixels = memory_zeroed(png.height, png.width);
    *image = (slamd_image){.data = pixels, .width = png.width, .height = png.height};
    return png_image_finish_read(&png, NULL, pixels, 0, NULL);
}

static void runner_check(const runner *runner, slamd_status status) {
    if (status != SLAMD_OK) {
        fprintf(stderr, "%s\n", slamd_frontend_explain(runner->frontend));
        _Exit(EXIT_FAILURE);
    }
}

/* A lap is a segment. Returns the number of frames that were tracked. */
static int runner_lap(runner *runner) {
    int poses = 0;
    runner_check(runner, slamd_frontend_new_segment(runner->frontend));
    for (int i = 0; i < runner->trial->pair_count; i++) {
        const slamd_frame *frame;
        runner_check(runner, slamd_frontend_track(runner->frontend, runner->frames++ * PERIOD_NS,
                                                  runner->trial->pairs[i], 2, SLAMD_FOREVER, &frame));
        poses += !frame->pose->is_lost;
    }
    return poses;
}

static void runner_run(void *context) {
    runner *runner = context;
    slamd_frontend_options options = {.topics = SLAMD_TOPIC_POSE};
    runner_check(runner, slamd_frontend_open(runner->trial->config, &options, &runner->frontend));
    runner_lap(runner);
    uv_barrier_wait(&runner->trial->start);
    int64_t start_ns = clock_now_ns(), poses = 0;
    while (clock_now_ns() - start_ns < runner->trial->duration_ns)
        poses += runner_lap(runner);
    runner->poses_per_s = (double)poses * NS_PER_S / (double)(clock_now_ns() - start_ns);
}

static double trial_run(trial *trial, unsigned count) {
    runner *runners = memory_zeroed(count, sizeof *runners);
    uv_barrier_init(&trial->start, count);
    for (unsigned i = 0; i < count; i++) {
        runners[i].trial = trial;
        if (uv_thread_create(&runners[i].thread, runner_run, &runners[i]))
            abort();
    }
    double poses_per_s = 0;
    for (unsigned i = 0; i < count; i++) {
        uv_thread_join(&runners[i].thread);
        poses_per_s += runners[i].poses_per_s;
    }
    for (unsigned i = 0; i < count; i++)
        slamd_frontend_close(runners[i].frontend);
    uv_barrier_destroy(&trial->start);
    free(runners);
    return poses_per_s;
}

int main(int argc, char **argv) {
    if (argc < 5) {
        fputs("usage: frontends_rate SEQUENCE DEVICE SECONDS COUNT...\n", stderr);
        return EXIT_FAILURE;
    }
    static trial trial;
    trial.duration_ns = (int64_t)(strtod(argv[3], NULL) * NS_PER_S);
    snprintf(trial.config, sizeof trial.config,
             "camera: {calibration: '%s/calib.txt'}\ndevice: '%s'\nsurf: {enabled: false}\n", argv[1],
             argv[2]);
    while (trial.pair_count < MOST_PAIRS &&
           image_read(argv[1], 0, trial.pair_count, &trial.pairs[trial.pair_count][0]) &&
           image_read(argv[1], 1, trial.pair_count, &trial.pairs[trial.pair_count][1]))
        trial.pair_count++;
    if (trial.pair_count < 2) {
        fprintf(stderr, "%s lacks two pairs in image_0 and image_1; name a KITTI sequence's folder\n",
                argv[1]);
        return EXIT_FAILURE;
    }
    for (int i = 4; i < argc; i++) {
        long count = strtol(argv[i], NULL, 10);
        if (count < 1) {
            fprintf(stderr, "%s is no count of front ends; give 1 or more\n", argv[i]);
            return EXIT_FAILURE;
        }
        printf("%ld front ends: %.0f poses a second in all\n", count, trial_run(&trial, (unsigned)count));
    }
    return EXIT_SUCCESS;
}

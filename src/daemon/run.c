#include "daemon/run.h"

#include <stdlib.h>

#include "base/memory.h"
#include "daemon/input.h"
#include "frontend/input_files.h"

static bool run_allocate_frames(run *run, error *error) {
    run->frame_count = source_reader_frames_needed(run->config, run->source) +
                       compute_lane_count(frontend_compute(run->frontend));
    run->frames = memory_zeroed(run->frame_count, sizeof *run->frames);
    for (int i = 0; i < run->frame_count; i++)
        if (!frontend_allocate_frame(run->frontend, &run->frames[i], error))
            return false;
    return true;
}

static bool run_start(run *run, const frontend_options *options, error *error) {
    if (!input_files_check_run(&(input_files){.config = run->config, .source = run->source}, error))
        return false;
    const source_info *source = source_describe(run->source);
    frontend_options own = *options;
    /* A camera, or a pipe that may be one, goes on: its fault can be mended while it runs. */
    own.stops_on_setup_fault &= source->pair_count > 0 && !source->is_camera;
    run->frontend = frontend_open(run->config, &source->rig, &own, error);
    return run->frontend && run_allocate_frames(run, error) &&
           run_outputs_open(&run->outputs, run->config, &source->rig, run->frontend, source->is_camera,
                            (uint64_t)source->first_index, error);
}

run *run_open(const config *config, const frontend_options *options, error *error) {
    source *source = input_open(config, error);
    return source ? run_open_with(config, source, options, error) : NULL;
}

run *run_open_with(const config *config, source *source, const frontend_options *options, error *error) {
    run *run = memory_zeroed(1, sizeof *run);
    run->config = config;
    run->source = source;
    if (run_start(run, options, error))
        return run;
    run_close(run);
    return NULL;
}

void run_close(run *run) {
    if (!run)
        return;
    run_outputs_close(&run->outputs);
    free(run->frames);
    frontend_close(run->frontend);
    source_close(run->source);
    free(run);
}

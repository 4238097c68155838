/* Every part of a run, opened and checked: all that can fail before the first frame. `slamd check` starts
 * from here too. The main thread opens and closes them; in between, each part's header says who calls it. */
#pragma once

#include "frontend/run_outputs.h"
#include "source/reader.h"

typedef struct run {
    const config *config;
    source *source;
    frontend *frontend;
    frame_set *frames; /* for the source's reader to fill; the pixels belong to the front end */
    int frame_count;
    run_outputs outputs;
} run;

/* Opens the input, the device, the trajectory and the endpoints, in that order. `config` must outlive the
 * result. On failure returns NULL and fills `error`. */
run *run_open(const config *config, const frontend_options *options, error *error);

/* The same with an input that is open already, which it takes over even if it fails. */
run *run_open_with(const config *config, source *source, const frontend_options *options, error *error);

void run_close(run *run); /* accepts NULL */

/* slamd check [CONFIG.yaml] [INPUT] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "daemon/stages.h"

static const syntax SYNTAX = {
    .command = "slamd check",
    .usage = "[CONFIG.yaml] [INPUT] [FLAG]...",
    .about =
        "Does everything short of running: reads the config, the input and its rig, proves the device and\n"
        "binds the endpoints. Prints what it understood, or fails as the run would.",
};

static void source_print(const source_info *source) {
    const rig *rig = &source->rig;
    if (source->path)
        printf("input:   %s (%s layout)\n", source->path, source->layout);
    else
        printf("input:   the rendered sample\n");
    printf("pairs:   %" PRId64 " of %" PRId64 ", %" PRId64 " without a partner, %.3g a second\n",
           source->selected_count, source->pair_count, source->unpaired_count, source->rate_hz);
    printf("rig:     %dx%d, fx %.9g, fy %.9g, cx %.9g, cy %.9g, baseline %.6g m\n", rig->width, rig->height,
           rig->fx, rig->fy, rig->cx, rig->cy, rig->baseline_m);
}

static void stages_print(const stages *stages) {
    char *publishing = publisher_describe(stages->publisher), *settings = config_to_yaml(stages->config);
    printf("config:  %s\n", stages->config->file ? stages->config->file : "none");
    source_print(source_describe(stages->source));
    printf("device:  %s\n", compute_selector(stages->compute));
    printf("publish: %s\n", publishing);
    printf("\nSettings in effect:\n%s", settings);
    free(settings);
    free(publishing);
}

int command_check(int argc, char **argv) {
    int exit_code;
    config *config = arguments_load_config(&SYNTAX, argc, argv, &exit_code);
    if (!config)
        return exit_code;
    error error;
    stages *stages = stages_open(config, &error);
    if (stages)
        stages_print(stages);
    else
        exit_code = log_error(&error);
    stages_close(stages);
    config_free(config);
    return exit_code;
}

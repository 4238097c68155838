/* slamd check [CONFIG.yaml] [INPUT] [--out PICTURE.png] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/pictures.h"
#include "daemon/diagnosis/stream_trial.h"
#include "daemon/stop.h"

static void source_print(const source_info *source) {
    const rig *rig = &source->rig;
    if (source->path)
        printf("input:   %s (%s layout)\n", source->path, source->layout);
    else
        printf("input:   the rendered sample\n");
    if (source->pair_count)
        printf("pairs:   %" PRId64 " of %" PRId64 ", %" PRId64 " without a partner, %.3g a second\n",
               source->selected_count, source->pair_count, source->unpaired_count, source->rate_hz);
    else
        printf("pairs:   as they come, %.3g a second\n", source->rate_hz);
    printf("rig:     %dx%d, fx %.9g, fy %.9g, cx %.9g, cy %.9g, baseline %.6g m; %s\n", rig->width,
           rig->height, rig->fx, rig->fy, rig->cx, rig->cy, rig->baseline_m,
           rig->is_raw ? "rectified by slamd" : "taken as already rectified");
}

static void depth_print(const findings *findings) {
    if (findings->keypoint_count == 0) {
        printf("depth:   not measured, since stereo.enabled is false\n");
        return;
    }
    printf("depth:   %.0f%% of left keypoints have a depth",
           100.0 * (double)findings->depth_count / (double)findings->keypoint_count);
    if (findings->depth_count > 0)
        printf(", median depth %.2f m", findings->median_depth_m);
    if (findings->verdict.is_all_far && findings->verdict.fault.code == ERROR_NONE)
        printf("; the scene is too far away to tell left from right");
    putchar('\n');
}

static void findings_print(const findings *findings) {
    if (findings->pair_count == 0) {
        printf("rows:    %s: %s\n",
               findings->verdict.fault.code == ERROR_NONE ? "could not judge the rig" : "not measured",
               findings->obstacle);
        return;
    }
    printf("rows:    row error %.2f px, the median of %d matches in %d pair%s from frame %" PRIu64 "\n",
           findings->verdict.row_error_px, findings->tie_count, findings->pair_count,
           findings->pair_count == 1 ? "" : "s", findings->first_index);
    depth_print(findings);
}

static void stages_print(const stages *stages, const findings *findings) {
    char *publishing = publisher_describe(stages->publisher), *settings = config_to_yaml(stages->config);
    printf("config:  %s\n", stages->config->file ? stages->config->file : "none");
    source_print(source_describe(stages->source));
    findings_print(findings);
    printf("device:  %s\n", compute_selector(stages->compute));
    printf("publish: %s\n", publishing);
    if (stages->trajectory)
        printf("poses:   %s\n", stages->config->trajectory.path);
    printf("\nSettings in effect:\n%s", settings);
    fflush(stdout); /* so that a fault comes last where both streams go to one place */
    free(settings);
    free(publishing);
}

/* Any of a dataset's files may be an input, so only what could be an earlier picture is replaced. That is
 * twice as wide as the camera's images. */
static bool picture_spares_dataset(const char *path, const rig *rig, error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    const char *suffix = strrchr(path, '.');
    image_decoder *decoder = image_decoder_open(0);
    int width, height;
    bool fits_camera = image_read_size(decoder, path, &width, &height, error) == DECODE_OK &&
                       width == rig->width && height == rig->height;
    image_decoder_close(decoder);
    if (!fits_camera && suffix && strcasecmp(suffix, ".png") == 0)
        return true;
    return error_set(error, ERROR_OUTPUT,
                     "--out %s would overwrite what may be an input, %s; choose another name", path,
                     fits_camera ? "an image of the camera's size" : "a file that is no PNG");
}

static int stages_check(const stages *stages, const char *picture) {
    error error;
    findings findings;
    exhibit exhibit;
    bool is_stream = source_stream(stages->source) != NULL;
    if ((picture && !picture_spares_dataset(picture, &source_describe(stages->source)->rig, &error)) ||
        !(is_stream ? stream_trial_run : trial_run)(stages, &findings, &exhibit, &error))
        return log_error(&error);
    if (stop_is_waiting()) {
        log_info("stopped by a signal, before a verdict");
        return 0;
    }
    stages_print(stages, &findings);
    verdict_warn_of_doubt(&findings.verdict);
    int exit_code = 0;
    if (picture && !((is_stream ? stream_trial_show : trial_show)(stages, &exhibit, &error) &&
                     picture_of_exhibit(picture, &exhibit, &error)))
        exit_code = log_error(&error);
    return findings.verdict.fault.code == ERROR_NONE ? exit_code : log_error(&findings.verdict.fault);
}

int command_check(int argc, char **argv) {
    const char *picture = NULL;
    const flag flags[] = {
        {"--out", "PICTURE.png", "draw the rectified pair with row lines and points coloured by depth",
         &picture},
    };
    const syntax syntax = {
        .command = "slamd check",
        .usage = "[CONFIG.yaml] [INPUT] [FLAG]...",
        .about =
            "Does everything short of running: reads the config, the input and its rig, proves the device,\n"
            "binds the endpoints and tries the first pairs that have texture. Prints what it understood.\n"
            "Fails as the run would, or with 2 if the images do not fit the rig.",
        .flags = flags,
        .flag_count = COUNT_OF(flags),
    };
    int exit_code;
    config *config = arguments_load_config(&syntax, argc, argv, &exit_code);
    if (!config)
        return exit_code;
    error error;
    stop_hold(true); /* so that no ipc socket is left behind */
    stages *stages = stages_open(config, &error);
    exit_code = stages ? stages_check(stages, picture) : log_error(&error);
    stages_close(stages);
    config_free(config);
    return exit_code;
}

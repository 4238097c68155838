/* slamd sample: writes the rendered sample as a dataset. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/printable.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "daemon/stop.h"
#include "source/sample/export.h"
#include "source/sample/sample.h"
#include "source/source_rig.h"
#include "source/times.h"

#define MAX_NOISE_GREYS 64
#define MAX_BLUR_MS (1000 / SAMPLE_RATE_HZ)

/* The flags' texts; NULL where one is absent. */
typedef struct choices {
    const char *layout, *frames, *noise, *blur, *exposure, *mover, *follow, *start, *body, *imu, *holes;
} choices;

static bool frames_parse(const char *text, int64_t *count, error *error) {
    char *end;
    *count = strtoll(text, &end, 10);
    if (*end || *count < 1 || *count > EXPORT_MAX_FRAMES)
        return error_set(error, ERROR_CONFIG,
                         "--frames takes a whole number from 1 to %d, not '%s'; a lap is %" PRId64,
                         EXPORT_MAX_FRAMES, text, sample_lap_frames());
    return true;
}

static bool noise_parse(const char *text, double *greys, error *error) {
    char *end;
    *greys = strtod(text, &end);
    return (end != text && !*end && *greys >= 0 && *greys <= MAX_NOISE_GREYS) ||
           error_set(error, ERROR_CONFIG,
                     "--noise takes grey levels from 0 to %d, such as 2 or 1.5, not '%s'", MAX_NOISE_GREYS,
                     text);
}

static bool blur_parse(const char *text, int64_t *shutter_ns, error *error) {
    return (time_parse(text, strlen(text), UNIT_MS, shutter_ns) && *shutter_ns >= 0 &&
            *shutter_ns <= MAX_BLUR_MS * INT64_C(1000000)) ||
           error_set(error, ERROR_CONFIG,
                     "--blur takes an exposure time in milliseconds from 0 to %d, such as 5, not '%s'",
                     MAX_BLUR_MS, text);
}

static bool holes_parse(const char *text, const export_plan *plan, int *percent, error *error) {
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0 || value > 100)
        return error_set(error, ERROR_CONFIG,
                         "--holes takes a whole percentage from 0 to 100, such as 10, not '%s'", text);
    *percent = (int)value;
    return export_has_depth(plan) ||
           error_set(error, ERROR_CONFIG,
                     "only TUM RGB-D's layout holds depth; use --layout tum-rgbd, or leave out --holes");
}

static bool start_parse(const char *text, int64_t *start_ns, error *error) {
    return (time_parse(text, strlen(text), UNIT_S, start_ns) && *start_ns >= 0) ||
           error_set(error, ERROR_CONFIG,
                     "--start takes the seconds after the first pose, such as 10 or 2.5, not '%s'", text);
}

static bool body_parse(const char *text, flight_body *body, error *error) {
    const char *names[] = {
        [FLIGHT_BODY_EUROC] = "euroc", [FLIGHT_BODY_CAMERA] = "camera", [FLIGHT_BODY_ROBOT] = "robot"};
    for (size_t i = FLIGHT_BODY_EUROC; i < COUNT_OF(names); i++) {
        *body = (flight_body)i;
        if (strcasecmp(text, names[i]) == 0)
            return true;
    }
    return error_set(error, ERROR_CONFIG, "--body takes euroc, camera or robot, not '%s'", text);
}

static void shell_word_print(const char *word) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    if (word[strspn(word, plain)] == '\0') {
        fputs(word, stdout);
        return;
    }
    char *masked = memory_print("%s", word);
    fputs(printable_mask(masked) ? "$'" : "'", stdout);
    bool has_escapes = strcmp(masked, word) != 0;
    for (size_t i = 0; word[i]; i++) {
        if (has_escapes && (masked[i] != word[i] || strchr("'\\", word[i])))
            printf("\\%03o", (unsigned char)word[i]);
        else if (word[i] == '\'')
            fputs("'\\''", stdout);
        else
            putchar(word[i]);
    }
    putchar('\'');
    free(masked);
}

/* With "./", no folder is taken for a flag, or for a command as `sample` would be. */
static void play_command_print(const export_plan *plan) {
    const char *folder = plan->folder;
    char *input = memory_print("%s%s%s", folder[0] == '/' || folder[0] == '.' ? "" : "./", folder,
                               export_has_config(plan) ? "/" EXPORT_CONFIG_NAME : "");
    fputs("slamd ", stdout);
    shell_word_print(input);
    putchar('\n');
    free(input);
}

static double either(double configured, double fallback) {
    return isnan(configured) ? fallback : configured;
}

/* A flight's default rig is like EuRoC's, without its distortion. Another size keeps the field of view. */
static camera_settings camera_for_flight(camera_settings camera) {
    if (camera.calibration.count)
        return camera;
    const int width = 752, height = 480;
    camera.width = camera.width || !isnan(camera.cx) ? camera.width : width;
    camera.height = camera.height || !isnan(camera.cy) ? camera.height : height;
    double scale = camera.width ? (double)camera.width / width : 2 * camera.cx / width;
    camera.fx = either(camera.fx, either(camera.fy, scale > 0 ? 458.654 * scale : NAN));
    camera.fy = either(camera.fy, camera.fx);
    camera.cx = either(camera.cx, 367.215 * scale);
    camera.cy = either(camera.cy, 248.375 * camera.height / height);
    camera.baseline_m = either(camera.baseline_m, 0.11);
    return camera;
}

static const char *imu_log_path(const char *imu) {
    return imu && strcasecmp(imu, "simulated") != 0 && strcasecmp(imu, "exact") != 0 ? imu : NULL;
}

static bool choices_agree(const choices *choices, const export_plan *plan, error *error) {
    if (!choices->follow && (choices->start || choices->body))
        return error_set(error, ERROR_CONFIG, "%s is for a given trajectory; name one with --follow",
                         choices->start ? "--start" : "--body");
    if (!choices->follow && imu_log_path(choices->imu))
        return error_set(error, ERROR_CONFIG,
                         "--imu takes simulated or exact, or with --follow a log of that flight, not '%s'",
                         choices->imu);
    if (choices->follow && choices->mover)
        return error_set(error, ERROR_CONFIG,
                         "the moving box is only on the built-in lap; leave out --mover or --follow");
    return !choices->imu || export_has_imu(plan) ||
           error_set(error, ERROR_CONFIG,
                     "only EuRoC's layout holds an IMU; use --layout euroc, or leave out --imu");
}

static bool plan_follow(export_plan *plan, const choices *choices, flight *flight, error *error) {
    flight_request request = {.path = choices->follow,
                              .imu_path = imu_log_path(choices->imu),
                              .ignores_log = choices->imu || !export_has_imu(plan),
                              .start_ns = -1,
                              .frame_count = choices->frames ? plan->frame_count : 0,
                              .most_frames = EXPORT_MAX_FRAMES};
    if ((choices->start && !start_parse(choices->start, &request.start_ns, error)) ||
        (choices->body && !body_parse(choices->body, &request.body, error)) ||
        !flight_open(flight, &request, error))
        return false;
    plan->flight = flight;
    plan->frame_count = flight->frame_count;
    return true;
}

static bool plan_complete(export_plan *plan, const config *config, const choices *choices, flight *flight,
                          error *error) {
    if (!plan->folder || !*plan->folder)
        return error_set(error, ERROR_CONFIG, "name the folder to write, as in `slamd sample courtyard`");
    if (config->source.path && !config->file)
        return error_set(error, ERROR_CONFIG,
                         "the sample takes no input such as '%s'; see `slamd sample --help`",
                         config->source.path);
    camera_settings camera = choices->follow ? camera_for_flight(config->camera) : config->camera;
    if (!source_rig_for_sample(&camera, &plan->rig, error))
        return false;
    const char *usual_layout = choices->follow || choices->imu ? "euroc" : "newcollege";
    plan->layout = export_layout_find(choices->layout ? choices->layout : usual_layout, error);
    plan->effects = (sample_effects){.sensor.changes_exposure = choices->exposure != NULL,
                                     .has_mover = choices->mover != NULL,
                                     .has_exact_imu = choices->imu && strcasecmp(choices->imu, "exact") == 0};
    return plan->layout && (!choices->frames || frames_parse(choices->frames, &plan->frame_count, error)) &&
           (!choices->noise || noise_parse(choices->noise, &plan->effects.sensor.noise_greys, error)) &&
           (!choices->blur || blur_parse(choices->blur, &plan->effects.shutter_ns, error)) &&
           (!choices->holes || holes_parse(choices->holes, plan, &plan->effects.hole_percent, error)) &&
           choices_agree(choices, plan, error) &&
           (!choices->follow || plan_follow(plan, choices, flight, error));
}

int command_sample(int argc, char **argv) {
    export_plan plan = {.frame_count = sample_lap_frames()};
    choices choices = {0};
    const flag flags[] = {
        {"--layout", "L",
         "newcollege (the default), kitti, folders, tum-rgbd or euroc (with --follow or --imu)",
         &choices.layout},
        {"--frames", "N", "stereo pairs to write; the default is one lap, or the whole trajectory",
         &choices.frames},
        {"--noise", "GREYS", "sensor noise, as its standard deviation at mid-grey; 2 is typical",
         &choices.noise},
        {"--blur", "MS", "motion blur, as the exposure time; 5 is typical indoors", &choices.blur},
        {"--exposure", NULL, "let each camera's exposure change", &choices.exposure},
        {"--mover", NULL, "add a moving box that covers about a quarter of the image", &choices.mover},
        {"--holes", "PERCENT", "leave this much of tum-rgbd's depth unknown", &choices.holes},
        {"--follow", "PATH", "fly a EuRoC sequence, truth file or TUM trajectory through a room",
         &choices.follow},
        {"--start", "SECONDS", "start this long after that trajectory's first pose", &choices.start},
        {"--body", "B", "whose poses those are: euroc, camera or robot", &choices.body},
        {"--imu", "IMU", "a real log, simulated or exact; by default the sequence's, else simulated",
         &choices.imu},
    };
    const syntax syntax = {
        .command = "slamd sample",
        .usage = "DIR [CONFIG.yaml] [--layout L] [--frames N] [FLAG]... [--set camera.KEY=VALUE]...",
        .about =
            "Writes the rendered sample, with its true poses, into a new or empty folder, and prints the\n"
            "command that plays it. Of the settings, only the camera's rig counts.",
        .flags = flags,
        .flag_count = COUNT_OF(flags),
        .operand = &plan.folder,
        .overwrites = &plan.overwrites,
    };
    int exit_code;
    config *config = arguments_load_config(&syntax, argc, argv, &exit_code);
    if (!config)
        return exit_code;
    error error;
    flight flight = {0};
    bool planned = plan_complete(&plan, config, &choices, &flight, &error);
    plan.config_file = config->file;
    stop_exits_at_once(plan.folder);
    bool written = planned && export_write(&plan, &error);
    stop_exits_at_once(NULL);
    flight_close(&flight);
    config_free(config);
    if (!written)
        return log_error(&error);
    log_info("wrote %" PRId64 " rendered %s of %dx%d, and poses.txt, into '%s'. To play the dataset:",
             plan.frame_count, plan.frame_count == 1 ? "pair" : "pairs", plan.rig.width, plan.rig.height,
             plan.folder);
    play_command_print(&plan);
    return 0;
}

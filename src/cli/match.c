/* slamd match [CONFIG.yaml] A B [--out PICTURE.png] [--json] */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/printable.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/picture_file.h"
#include "cli/pictures.h"
#include "daemon/matching.h"

typedef struct request {
    const char *paths[SIDES], *picture, *json, *ratio;
    bool overwrites;
    output_file picture_file;
} request;

static void matching_print_text(const matching *matching, const request *request) {
    for (int side = 0; side < SIDES; side++)
        printable_line(stdout, "%c: %" PRIu32 " keypoints in %s (%dx%d)", 'A' + side,
                       matching->keypoints[side].count, request->paths[side], matching->images[side].width,
                       matching->images[side].height);
    printf("%d match%s\n", matching->match_count, matching->match_count == 1 ? "" : "es");
}

static json_t *image_json(const matching *matching, int side) {
    return json_pack("{s:i, s:i, s:i}", "width", matching->images[side].width, "height",
                     matching->images[side].height, "keypoints", (int)matching->keypoints[side].count);
}

static void matching_print_json(const matching *matching) {
    json_t *matches = json_array();
    for (int i = 0; i < matching->match_count; i++) {
        const keypoint_match *match = &matching->matches[i];
        const float *a = &matching->keypoints[LEFT].xy[(size_t)2 * match->a];
        const float *b = &matching->keypoints[RIGHT].xy[(size_t)2 * match->b];
        json_array_append_new(matches, json_pack("{s:[f, f], s:[f, f], s:i, s:i, s:f}", "a", a[0], a[1], "b",
                                                 b[0], b[1], "a_index", (int)match->a, "b_index",
                                                 (int)match->b, "distance", match->distance));
    }
    json_t *root = json_pack("{s:o, s:o, s:o}", "a", image_json(matching, LEFT), "b",
                             image_json(matching, RIGHT), "matches", matches);
    json_dumpf(root, stdout, JSON_REAL_PRECISION(9)); /* every float survives nine digits */
    putchar('\n');
    json_decref(root);
}

static bool request_check(request *request, const config *config, float *ratio, error *error) {
    if (!request->paths[RIGHT])
        return error_set(error, ERROR_CONFIG, "two images are needed: slamd match A B [--out PICTURE.png]");
    char *end;
    *ratio = strtof(request->ratio, &end);
    if (*end || !(*ratio > 0 && *ratio <= 1))
        return error_set(error, ERROR_CONFIG, "--ratio: '%s' is not a number above 0 and up to 1",
                         request->ratio);
    input_files inputs = {.config = config, .paths = {request->paths[LEFT], request->paths[RIGHT]}};
    return !request->picture ||
           picture_file_open(&request->picture_file, request->picture, request->overwrites, &inputs, error);
}

static bool matching_report(const matching *matching, request *request, error *error) {
    if (request->json)
        matching_print_json(matching);
    else
        matching_print_text(matching, request);
    fflush(stdout);
    if (!request->picture)
        return true;
    canvas canvas = {0};
    bool is_written = picture_of_matches(&canvas, matching->images, matching->keypoints, matching->matches,
                                         matching->match_count, error) &&
                      picture_file_write(&request->picture_file, &canvas, error);
    canvas_close(&canvas);
    return is_written;
}

int command_match(int argc, char **argv) {
    request request = {.ratio = "0.8"};
    const flag flags[] = {
        {"--out", "PICTURE.png", "draw both images with their keypoints and matches", &request.picture},
        {"--json", NULL, "print the matches as JSON", &request.json},
        {"--ratio", "R", "keep a match nearer than R times the runner-up; 0.8 unless given", &request.ratio},
    };
    const syntax syntax = {
        .command = "slamd match",
        .usage = "[CONFIG.yaml] A B [--out PICTURE.png] [FLAG]...",
        .about = "Matches two images of any sizes by their features, with a ratio test and a cross-check.",
        .flags = flags,
        .flag_count = COUNT_OF(flags),
        .operand = &request.paths[LEFT],
        .second_operand = &request.paths[RIGHT],
        .overwrites = &request.overwrites,
        .plays_nothing = true,
    };
    int exit_code;
    config *config = arguments_load_config(&syntax, argc, argv, &exit_code);
    if (!config)
        return exit_code;
    error error;
    float ratio;
    matching *matching = request_check(&request, config, &ratio, &error)
                             ? matching_open(config, request.paths, ratio, &error)
                             : NULL;
    if (!matching || !matching_report(matching, &request, &error))
        exit_code = log_error(&error);
    output_file_close(&request.picture_file, exit_code != 0);
    matching_close(matching);
    config_free(config);
    return exit_code;
}

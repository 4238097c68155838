/* Writes small datasets whose images are each one grey level, and plays them through a source and a grabber.
 */
#pragma once

#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "source/grabber.h"
#include "support/scratch.h"

/* Settings are "KEY=VALUE" separated by ';'. */
#define RIG "camera.fx=10;camera.fy=11;camera.cx=2;camera.cy=1;camera.baseline=0.1;"

typedef struct player {
    config *config;
    source *source;
    grabber *grabber;
    frame_set *pairs;
    int pair_count;
} player;

typedef struct frame {
    int64_t index, time_ns;
    int levels[SIDES];
} frame;

typedef struct playback {
    source_info info; /* but for its path */
    int count, skipped;
    frame frames[256];
    char log[8192];
} playback;

static inline void write_sized(const char *path, int width, int height, int level) {
    size_t pixels = (size_t)width * (size_t)height;
    char *bytes = memory_zeroed(pixels + 32, 1);
    size_t header = (size_t)sprintf(bytes, "P5 %d %d 255\n", width, height);
    memset(bytes + header, level, pixels);
    scratch_write(path, bytes, header + pixels);
    free(bytes);
}

#define write_image(level, ...) write_owned_path(memory_print(__VA_ARGS__), level)
static inline void write_owned_path(char *path, int level) {
    write_sized(path, 4, 2, level);
    free(path);
}

/* Pair i has the levels i and 100 + i. */
static inline void write_pairs(const char *left, const char *right, int first, int count) {
    for (int i = first; i < first + count; i++) {
        write_image(i, "%s%06d.pgm", left, i);
        write_image(100 + i, "%s%06d.pgm", right, i);
    }
}

static inline config *load_settings(const char *file, const char *settings) {
    char *text = memory_print("source.speed=max;threads=3;%s", settings), *rest = text;
    config_override overrides[32];
    int count = 0;
    for (char *value; (value = strsep(&rest, ";")) && *value; count++) {
        const char *key = strsep(&value, "=");
        overrides[count] = (config_override){key, value, "--set"};
    }
    error error;
    config *config = config_load(file, overrides, count, &error);
    free(text);
    assert_string_equal(config ? "" : error.message, "");
    return config;
}

static inline void player_start(player *player) {
    const rig *rig = &source_describe(player->source)->rig;
    player->pair_count = source_reader_frames_needed(player->config, player->source) + 1;
    player->pairs = memory_zeroed((size_t)player->pair_count, sizeof(frame_set));
    for (int i = 0; i < player->pair_count; i++)
        for (int side = 0; side < SIDES; side++)
            player->pairs[i].images[side] = (image){
                rig->width, rig->height, .pixels = memory_zeroed((size_t)rig->width, (size_t)rig->height)};
    error error;
    player->grabber = grabber_open(player->config, player->source, player->pairs, player->pair_count, &error);
    assert_non_null(player->grabber);
}

/* Opens the source, and starts no grabber yet. */
static inline player player_open(const char *file, const char *settings) {
    player player = {.config = load_settings(file, settings)};
    error error;
    player.source = source_open(player.config, &error);
    assert_string_equal(player.source ? "" : error.message, "");
    return player;
}

static inline void player_close(player *player) {
    grabber_close(player->grabber);
    for (int i = 0; i < player->pair_count; i++)
        for (int side = 0; side < SIDES; side++)
            free(player->pairs[i].images[side].pixels);
    free(player->pairs);
    source_close(player->source);
    config_free(player->config);
}

static inline void log_append(void *context, bool is_warning, const char *text) {
    playback *result = context;
    size_t used = strlen(result->log);
    snprintf(result->log + used, sizeof result->log - used, "slamd: %s%s\n", is_warning ? "warning: " : "",
             text);
}

/* Plays to the end. The result is valid until the next call. */
static inline const playback *play_config(const char *file, const char *settings) {
    static playback result;
    memset(&result, 0, sizeof result);
    player player = {.config = load_settings(file, settings)};
    log_use(log_sink_open(log_append, &result));
    error error;
    player.source = source_open(player.config, &error);
    if (player.source) {
        player_start(&player);
        for (frame_set *pair;
             result.count < (int)COUNT_OF(result.frames) && (pair = grabber_take(player.grabber));) {
            result.frames[result.count++] =
                (frame){(int64_t)pair->index,
                        pair->time_ns,
                        {pair->images[LEFT].pixels[0], pair->images[RIGHT].pixels[0]}};
            source_reader_release(grabber_reader(player.grabber), pair);
        }
    }
    log_sink_close(log_use(NULL));
    assert_string_equal(
        player.source && !source_reader_failed(grabber_reader(player.grabber), &error) ? "" : error.message,
        "");
    result.info = *source_describe(player.source);
    result.skipped = (int)grabber_read_status(player.grabber).skipped;
    player_close(&player);
    return &result;
}

static inline const playback *play(const char *settings) {
    return play_config(NULL, settings);
}

/* `expected` lists "INDEX:LEVEL" for each frame. Every right image must be 100 above its left. */
static inline void assert_frames(const playback *playback, const char *expected) {
    char text[4096] = "";
    for (int i = 0; i < playback->count; i++) {
        const frame *frame = &playback->frames[i];
        assert_int_equal(frame->levels[RIGHT], frame->levels[LEFT] + 100);
        sprintf(text + strlen(text), "%s%d:%d", i ? " " : "", (int)frame->index, frame->levels[LEFT]);
    }
    assert_string_equal(text, expected);
}

static inline void assert_refused(const char *settings, error_code code, const char *part) {
    config *config = load_settings(NULL, settings);
    error error;
    assert_null(source_open(config, &error));
    config_free(config);
    assert_contains(error.message, part);
    assert_int_equal(error.code, code);
}

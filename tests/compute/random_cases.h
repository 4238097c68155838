/* Seeded settings and pictures for the conformance checks. For the tests in this folder. */
#pragma once

#include "conformance.h"

/* Rectangles of all sizes over noise. */
static inline image random_picture(uint64_t *seed, int width, int height) {
    image picture = {width, height, .pixels = memory_zeroed((size_t)width, (size_t)height)};
    for (int i = 0; i < 40 + width * height / 100; i++) {
        int reach = 1 << test_random(seed, 1, i < 40 ? 7 : 4), grey = test_random(seed, 0, 247);
        int x = test_random(seed, 0, width - 1), y = test_random(seed, 0, height - 1);
        int across = int_min(test_random(seed, 1, reach), width - x);
        for (int row = y; row < int_min(y + reach, height); row++)
            memset(&picture.pixels[row * width + x], grey, (size_t)across);
    }
    for (size_t i = 0; i < image_bytes(&picture); i++)
        picture.pixels[i] += test_random(seed, 0, 8);
    return picture;
}

/* All its keypoints have one of a few responses, so position alone decides which are kept. */
static inline image dotted_picture(int width, int height) {
    image picture = {width, height, .pixels = memory_zeroed((size_t)width, (size_t)height)};
    for (int i = 0; i < width * height; i++)
        picture.pixels[i] = i % width % 12 < 5 && i / width % 12 < 5 ? 255 : 0;
    return picture;
}

static inline config random_settings(const config *settings, uint64_t *seed) {
    static const int layers[] = {1, 2, 2, 3, 4, 19}, features[] = {1, 7, 50, 1000, 0};
    config config = *settings;
    config.threads = test_random(seed, 1, 5);
    config.pyramid.levels = test_random(seed, 1, 9);
    config.pyramid.gradients = (gradient_kind)test_random(seed, 0, 3);
    config.surf.threshold = test_random(seed, 0, 2) * 150;
    config.surf.octaves = test_random(seed, 1, 6);
    config.surf.layers = layers[test_random(seed, 0, 5)];
    config.surf.max_features = config.binary.max_features = features[test_random(seed, 0, 4)];
    config.surf.upright = test_random(seed, 0, 2) == 0;
    config.surf.length = test_random(seed, 0, 2) ? 64 : 128;
    config.surf.descriptors = (descriptor_kind)test_random(seed, 0, 1);
    return config;
}

/* The left picture moved by a few pixels, with a third of its own rows left over. */
static inline void make_stereo(uint64_t *seed, const image pair[SIDES]) {
    int width = pair[LEFT].width, disparity = test_random(seed, -1, 12);
    for (int i = 0; i < width * (pair[LEFT].height * 2 / 3); i++) {
        int from = i - i % width + int_clamp(i % width + disparity, 0, width - 1);
        pair[RIGHT].pixels[i] = (uint8_t)(pair[LEFT].pixels[from] * 3 / 4 + test_random(seed, 20, 24));
    }
}

static inline rectify_entry *random_map(uint64_t *seed, int width, int height) {
    rectify_entry *map = memory_zeroed((size_t)width * (size_t)height, sizeof *map);
    double shear = test_random(seed, -50, 50) / 1000.0;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++)
            map[y * width + x] = rectify_entry_make(1.03 * x + shear * y - 2, 1.04 * y - 1.5, width, height);
    }
    return map;
}

/* Random pictures, masks and maps. Returns the number of keypoints. */
static inline int check_random_pair(const char *selector, uint64_t *seed, plan plan) {
    int width = plan.width, height = plan.height;
    device_or_skip(selector);
    image pair[SIDES], masks[SIDES];
    bool masked = test_random(seed, 0, 2) == 0, raw = test_random(seed, 0, 1) && width > 1 && height > 1;
    for (int side = 0; side < SIDES; side++) {
        pair[side] = random_picture(seed, width, height);
        masks[side] = random_picture(seed, width, height);
        for (size_t i = 0; i < image_bytes(&masks[side]); i++)
            masks[side].pixels[i] = masks[side].pixels[i] > 70;
        plan.geometry.masks[side] = masked ? masks[side].pixels : NULL;
        plan.geometry.maps[side] = raw ? random_map(seed, width, height) : NULL;
    }
    make_stereo(seed, pair);
    int count = assert_same_as_plain(selector, &plan, pair);
    for (int side = 0; side < SIDES; side++) {
        free(pair[side].pixels);
        free(masks[side].pixels);
        free(plan.geometry.maps[side]);
    }
    return count;
}

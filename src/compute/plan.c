#include "compute/plan.h"

#include <string.h>

static size_t align_up(size_t bytes) {
    return (bytes + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
}

static surf_plan plan_surf(const surf_settings *settings, int width, int height) {
    surf_plan surf = {
        .threshold = (float)fmin(settings->threshold, 1e30),
        .capacity =
            settings->max_features ? int_min(settings->max_features, SURF_MAX_KEYPOINTS) : SURF_MAX_KEYPOINTS,
        .length = settings->length,
        .upright = settings->upright,
        .resampled = settings->length == SURF_MAX_LENGTH && !settings->upright,
        .quantised = settings->descriptors == DESCRIPTORS_INT8,
    };
    for (int octave = 0; octave < int_min(settings->octaves, SURF_MAX_OCTAVES); octave++) {
        int samples = int_min(width, height) >> octave;
        for (int layer = 1; layer <= settings->layers; layer++) {
            if (samples > 2 * surf_candidate_margin(layer) &&
                surf_filter_size(octave, layer + 1) <= SURF_MAX_FILTER) {
                surf.layers[octave] = layer;
                surf.octave_count = octave + 1;
            }
        }
    }
    return surf;
}

static unsigned plan_outputs(const config *config) {
    unsigned outputs = OUTPUT_PYRAMID | OUTPUT_IMAGES | (config->tracking.enabled ? OUTPUT_TRACKING : 0);
    if (SLAMD_SURF && config->surf.enabled)
        outputs |= OUTPUT_FEATURES | (config->stereo.enabled ? OUTPUT_STEREO : 0);
    return outputs;
}

/* Down to the last level that is some patches across. Corners are found on level 1. */
static int track_levels(int width, int height) {
    int levels = 2;
    while (levels < TRACK_MAX_LEVELS && int_min(width, height) >> levels >= 20)
        levels++;
    return levels;
}

plan plan_make(const config *config, const rig *rig) {
    int width = rig->width, height = rig->height;
    static const gradient_weights gradients[] = {
        [GRADIENTS_CENTRAL] = {0, 1},
        [GRADIENTS_SOBEL] = {1, 2},
        [GRADIENTS_SCHARR] = {3, 10},
        [GRADIENTS_NONE] = {0, 0},
    };
    return (plan){
        .width = width,
        .height = height,
        .threads = config->threads,
        .outputs = plan_outputs(config),
        .level_count = config->pyramid.levels,
        .track_levels = config->tracking.enabled ? track_levels(width, height) : 0,
        .has_gradients = config->pyramid.gradients != GRADIENTS_NONE,
        .gradient = gradients[config->pyramid.gradients],
        /* An odd number of 128-byte lines, so that the entries of a column fall into different cache sets. */
        .integral_stride = (divide_up(width + 1, 32) | 1) * 32,
        .surf = plan_surf(&config->surf, width, height),
        .rig = {(float)rig->fx, (float)rig->fy, (float)rig->cx, (float)rig->cy, (float)rig->baseline_m,
                .max_disparity = int_max(width / 4, 64)},
        .limits = config->limits,
    };
}

size_t plan_image_pitch(const plan *plan) {
    return align_up((size_t)plan->width * (size_t)plan->height);
}

size_t plan_integral_entries(const plan *plan) {
    return (size_t)plan->integral_stride * (size_t)(plan->height + 1 + INTEGRAL_SPARE_ROWS);
}

void *arena_take(arena *arena, size_t count, size_t size) {
    size_t bytes = count * size, taken = align_up(bytes + ARENA_LEAST_GAP);
    uint8_t *piece = arena->block ? arena->block + arena->used : NULL;
    arena->used += taken;
    if (piece && arena->watch_gap)
        arena->watch_gap(piece + bytes, taken - bytes);
    return piece;
}

void plan_place_keypoints(const plan *plan, arena *arena, keypoint_set keypoints[SIDES]) {
    size_t count = plan->outputs & OUTPUT_FEATURES ? (size_t)plan->surf.capacity : 0;
    size_t length = (size_t)plan->surf.length;
    for (int side = 0; side < SIDES; side++) {
        keypoint_set *set = &keypoints[side];
        *set = (keypoint_set){.descriptor_length = (uint32_t)length};
        set->xy = arena_take(arena, count, 2 * sizeof(float));
        set->size = arena_take(arena, count, sizeof(float));
        set->angle = arena_take(arena, count, sizeof(float));
        set->response = arena_take(arena, count, sizeof(float));
        set->octave = arena_take(arena, count, 1);
        set->laplacian = arena_take(arena, count, 1);
        if (plan->surf.quantised)
            set->descriptors_i8 = arena_take(arena, count, length);
        else
            set->descriptors = arena_take(arena, count, length * sizeof(float));
    }
}

void plan_place_stereo(const plan *plan, arena *arena, stereo_set *stereo) {
    size_t count = plan->outputs & OUTPUT_STEREO ? (size_t)plan->surf.capacity : 0;
    stereo->left_index = arena_take(arena, count, sizeof(uint32_t));
    stereo->uvu = arena_take(arena, count, 3 * sizeof(float));
    stereo->xyz = arena_take(arena, count, 3 * sizeof(float));
}

void plan_place_images(const plan *plan, uint8_t *pair, image images[SIDES]) {
    images[LEFT] = (image){plan->width, plan->height, pair};
    images[RIGHT] = (image){plan->width, plan->height, pair ? pair + plan_image_pitch(plan) : NULL};
}

int plan_levels_for(const plan *plan, unsigned outputs) {
    return int_max(outputs & OUTPUT_PYRAMID ? plan->level_count : 0,
                   outputs & OUTPUT_TRACKING ? plan->track_levels : 0);
}

static size_t level_pixels(const plan *plan, int index) {
    return (size_t)divide_up(plan->width, 1 << index) * (size_t)divide_up(plan->height, 1 << index);
}

void plan_place_pyramids(const plan *plan, arena *arena, pyramid_level levels[SIDES][PYRAMID_MAX_LEVELS]) {
    for (int side = 0; side < SIDES; side++) {
        for (int index = 0; index < plan_levels_for(plan, plan->outputs); index++) {
            levels[side][index] = (pyramid_level){
                .width = divide_up(plan->width, 1 << index),
                .height = divide_up(plan->height, 1 << index),
                .intensity = arena_take(arena, level_pixels(plan, index), sizeof(float)),
            };
        }
        for (int index = 0; index < plan->level_count && plan->has_gradients; index++) {
            levels[side][index].dx = arena_take(arena, level_pixels(plan, index), sizeof(float));
            levels[side][index].dy = arena_take(arena, level_pixels(plan, index), sizeof(float));
        }
    }
}

size_t plan_reference_bytes(const plan *plan) {
    size_t bytes = 0;
    for (int index = 0; index < plan->track_levels; index++)
        bytes = align_up(bytes ? bytes + ARENA_LEAST_GAP : 0) + level_pixels(plan, index) * sizeof(float);
    return bytes;
}

integral_image plan_integral(const plan *plan, const uint32_t *sums) {
    return (integral_image){sums, plan->width, plan->height, plan->integral_stride};
}

track_images plan_track_images(const plan *plan, const pyramid_level *left, const pyramid_level *right,
                               const float *reference, uint32_t *const mask_sums[SIDES]) {
    track_images images = {
        .masks = {plan_integral(plan, mask_sums[LEFT]), plan_integral(plan, mask_sums[RIGHT])}};
    for (int i = 0; i < plan->track_levels; i++) {
        int width = left[i].width, height = left[i].height;
        images.reference[i] = (plane){reference + (left[i].intensity - left[0].intensity), width, height};
        images.left[i] = (plane){left[i].intensity, width, height};
        images.right[i] = (plane){right[i].intensity, width, height};
    }
    return images;
}

void plan_integrate(const plan *plan, const uint8_t *pixels, uint32_t *sums) {
    memset(sums, 0, (size_t)(plan->width + 1) * sizeof *sums);
    for (int y = 0; y < plan->height; y++, pixels += plan->width, sums += plan->integral_stride) {
        uint32_t *row = sums + plan->integral_stride, running = 0;
        row[0] = 0;
        for (int x = 0; x < plan->width; x++) {
            running += pixels[x];
            row[x + 1] = sums[x + 1] + running;
        }
    }
}

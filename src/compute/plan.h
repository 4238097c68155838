/* The work to do on every pair, worked out once from the config and the image size. Back ends only read it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "camera/rig.h"
#include "compute/geometry.h"
#include "compute/maths/nearest.h"
#include "compute/maths/pyramid.h"
#include "compute/maths/stereo.h"
#include "compute/maths/surf_select.h"
#include "compute/maths/surf_window.h"
#include "compute/maths/track.h"
#include "compute/results.h"
#include "config/config.h"

typedef struct surf_plan {
    float threshold;
    int octave_count;             /* those in which a candidate fits */
    int layers[SURF_MAX_OCTAVES]; /* each octave has candidates in its layers 1 to this */
    int capacity;                 /* keypoints an image */
    int length;
    bool upright, quantised;
    bool resampled; /* the patch is made as surf_window.h says */
} surf_plan;

/* Told of the unused bytes after each buffer, where the kernel harness keeps its guards. */
typedef void gap_watcher(uint8_t *gap, size_t bytes);

typedef struct plan {
    int width, height;
    int threads;
    unsigned outputs; /* the OUTPUT_ flags that may be asked for */
    int level_count;  /* published */
    int track_levels; /* 0 with tracking off */
    bool has_gradients;
    gradient_weights gradient;
    int integral_stride;
    surf_plan surf;
    stereo_rig rig;
    geometry geometry; /* the caller's; it is read at open only */
    limit_settings limits;
    gap_watcher *watch_gap;  /* or NULL */
    bool has_short_launches; /* so that a small image takes a GPU down the paths of a large one */
    bool acts_weakest;       /* for the kernel harness: as a GPU with no trust in division or denormals */
} plan;

plan plan_make(const config *config, const rig *rig);

/* Points to follow from the reference image or, without `requests`, cells in which to start tracks. */
typedef struct track_task {
    const track_request *requests;
    const corner_cell *cells;
    int count;
    track_result *results;
} track_task;

/* Two sets of descriptors in fixed point, and room for each one's nearest in the other set. */
typedef struct nearest_task {
    int16_t *descriptors[SIDES];
    int counts[SIDES], length;
    nearest *found[SIDES];
} nearest_task;

/* The distance from a pair's left pixels to its right ones; a pair's buffer is twice this. */
size_t plan_image_pitch(const plan *plan);

enum { INTEGRAL_SPARE_ROWS = 12 };

/* Entries of one integral image, with spare rows that kernels may read but do not use. */
size_t plan_integral_entries(const plan *plan);

/* Hands out aligned pieces of one block. With no block it only counts, so one function both sizes and lays
 * out. */
typedef struct arena {
    uint8_t *block;
    size_t used;
    gap_watcher *watch_gap;
} arena;

enum { ARENA_ALIGNMENT = 256, ARENA_LEAST_GAP = 64 };

void *arena_take(arena *arena, size_t count, size_t size);

void plan_place_keypoints(const plan *plan, arena *arena, keypoint_set keypoints[SIDES]);
void plan_place_stereo(const plan *plan, arena *arena, stereo_set *stereo);
void plan_place_images(const plan *plan, uint8_t *pair, image images[SIDES]);
void plan_place_pyramids(const plan *plan, arena *arena, pyramid_level levels[SIDES][PYRAMID_MAX_LEVELS]);

/* How many levels must be built for `outputs`. */
int plan_levels_for(const plan *plan, unsigned outputs);

/* A side's intensities lie one level after the other. The reference is a copy of this much of the left
 * side's. */
size_t plan_reference_bytes(const plan *plan);

integral_image plan_integral(const plan *plan, const uint32_t *sums);
track_images plan_track_images(const plan *plan, const pyramid_level *left, const pyramid_level *right,
                               const float *reference, uint32_t *const mask_sums[SIDES]);

/* The plain C integral image, which back ends also use for the masks. */
void plan_integrate(const plan *plan, const uint8_t *pixels, uint32_t *sums);

void surf_tables_fill(surf_tables *tables);

/* The work to do on every pair, fixed at the start: the settings, the image size, and the stages that they
 * enable. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "camera/rig.h"
#include "config/config.h"
#include "stages/integral.h"
#include "stages/rectify/geometry.h"

typedef struct stage stage;

enum { MAX_STAGES = 24 };

/* Told of the unused bytes after each buffer, where the kernel harness keeps its guards. */
typedef void gap_watcher(uint8_t *gap, size_t bytes);

typedef struct plan {
    config config; /* a copy, whose strings are not to be read */
    rig rig;
    int width, height, integral_stride;
    unsigned outputs; /* the OUTPUT_ flags that may be asked for */
    int stage_count;
    const stage *stages[MAX_STAGES]; /* in the order in which they run */
    const stage *detector, *matcher; /* of the kind of features, if there are any */
    geometry geometry;               /* the caller's; it is read at open only */
    gap_watcher *watch_gap;          /* or NULL */
    bool has_short_launches;         /* so that a small image takes a GPU down the paths of a large one */
} plan;

/* The distance from a pair's left pixels to its right ones, raw or rectified; a pair's buffer is twice this,
 * or three times with depth. */
size_t plan_image_pitch(const plan *plan);
size_t plan_pair_bytes(const plan *plan);

enum { INTEGRAL_SPARE_ROWS = 36 }; /* a detector's last tile may start on the last row that it needs */

/* Entries of one integral image, with spare rows that kernels may read but do not use. */
size_t plan_integral_entries(const plan *plan);

/* Of one of its stages. */
int plan_index_of(const plan *plan, const stage *stage);

/* They have the input's sizes. */
void plan_place_images(const plan *plan, uint8_t *pair, image images[SIDES]);
integral_image plan_integral(const plan *plan, const uint32_t *sums);

/* The integral image, in plain C. */
void plan_integrate(const plan *plan, const uint8_t *pixels, uint32_t *sums);

/* The argument of every SURF kernel. A launch covers both images. */
#pragma once

#include "stages/keypoints/select.h"
#include "stages/surf/window.h"

enum { SURF_OCTAVE_SLOTS = 10 };

/* The settings, for one image size. */
typedef struct surf_plan {
    float threshold;
    int octave_count;              /* those in which a candidate fits */
    int layers[SURF_OCTAVE_SLOTS]; /* each octave has candidates in its layers 1 to this */
    int capacity;                  /* keypoints an image */
    int length, upright;
    int resampled; /* the patch is made as window.h says */
} surf_plan;

/* The detector's blocks each take a tile of samples, whose rim is there only to be compared with. */
enum { TILE_COLUMNS = 32, TILE_ROWS = 32, TILE_SAMPLES = TILE_COLUMNS * TILE_ROWS };
enum { WHOLE_TILE_OCTAVES = 2 }; /* coarser ones have tiles of fewer rows */

typedef struct octave_tiles {
    int end, across; /* the octaves' tiles are numbered from the coarsest on */
    int height;      /* of a tile, up to TILE_ROWS */
} octave_tiles;

typedef struct surf_side {
    ADDRESS(const uint8_t) pixels;
    ADDRESS(uint32_t) sums;
    ADDRESS(const uint32_t) mask_sums;
    keypoint_lists lists;
    published_keypoints published;
} surf_side;

typedef struct surf_arguments {
    int width, height, stride;
    surf_plan plan;
    octave_tiles tiles[SURF_OCTAVE_SLOTS];
    ADDRESS(surf_tables) tables;
    surf_side sides[2];
    item_range range; /* this launch's tiles or keypoints */
} surf_arguments;

/* The most threads that an OpenCL block has, and the columns that one adds up. */
enum { TILE_BLOCK = 128, DESCRIBE_BLOCK = 64, STRIP_COLUMNS = 16 };

#ifdef __OPENCL_VERSION__
#define SURF_ARRAY(type, member) ARRAY(type, lane, OWN_SIDE(arguments.sides, .member))
#define SURF_INTEGRAL(sums) ((integral_image){sums, arguments.width, arguments.height, arguments.stride})
#endif

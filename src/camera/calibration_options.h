/* What the readers of a calibration are given, besides its files. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "image/image.h"

#define CALIBRATION_MAX_BYTES (1 << 20)
#define CALIBRATION_MAX_FILES 2

/* What reading tells besides the rig, for camera/plausibility.h. It starts zeroed. */
typedef struct calibration_notes {
    bool lacks_size;     /* nothing states the size that the calibration was made for */
    bool adopts_size;    /* images of another size may fit too */
    bool has_one_camera; /* so it can only be an RGB-D camera's */
    error doubt;         /* a probable mistake; ERROR_NONE if there is none */
} calibration_notes;

/* What is known besides the files. All of it may be zero. */
typedef struct calibration_options {
    const char *played[2]; /* each side's topic, or the path of one of its images */
    int pair[2];           /* the numbers of camera.pair's cameras, which differ */
    bool has_pair;         /* camera.pair is set */
    bool has_depth;        /* an RGB-D camera plays, so only the left camera counts */
    bool plays_topics;
    bool checks_unit;  /* refuse a baseline that is probably not in metres */
    bool is_rectified; /* the images were already rectified with this calibration */
    /* With is_rectified: files that give only lenses and a pose describe the images as they are. */
    bool may_be_recalibrated;
    int width, height; /* replace the sizes that the files state */
    double baseline_m; /* camera.baseline, which mends projections that give none */
    /* Each side's size if nothing else gives one. Without it, the principal point is assumed to be the
     * middle. */
    image images[SIDES];
    /* If the cameras are usable but what the files say of the body and the IMU is not, gets the cause. */
    error *mounting_fault;
    calibration_notes *notes;
} calibration_options;

/* The size that is configured or else played on that side. Each of the two may be 0. */
static inline image calibration_wanted_size(const calibration_options *options, int side) {
    return (image){options->width ? options->width : options->images[side].width,
                   options->height ? options->height : options->images[side].height, .pixels = NULL};
}

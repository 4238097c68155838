/* Makes frames of images that the cameras deliver one by one, by their times. Each camera's images must come
 * in order, but one camera may be several images ahead. It starts zeroed, except for `tolerance_ms` and
 * `has_depth`. One thread at a time. */
#pragma once

#include "library/image_reader.h"

enum { SYNCHRONISER_DEPTH = 16 }; /* images of one camera that may wait for partners */
enum { SYNCHRONISER_STEPS = 8 };  /* between images, from which the period is taken */

typedef struct waiting_image {
    int64_t time_ns;
    image_copy copy;
} waiting_image;

typedef struct camera_queue {
    int count;
    /* Oldest first; those past `count` keep their buffers. With a spare, a copy that fails spoils none. */
    waiting_image images[SYNCHRONISER_DEPTH + 1];
    bool has_time;
    int64_t last_time_ns;
} camera_queue;

typedef struct synchroniser {
    double tolerance_ms; /* source.pair_tolerance_ms */
    bool has_depth;
    int64_t tolerance_ns; /* in effect, once a time has been noted */
    int64_t steps_ns[SYNCHRONISER_STEPS];
    size_t step_count; /* in all; the newest replace the oldest */
    camera_queue queues[FRAME_SET_MAX_IMAGES];
} synchroniser;

typedef struct image_match {
    int64_t time_ns; /* the first camera's */
    slamd_image images[FRAME_SET_MAX_IMAGES];
    int unpaired_counts[FRAME_SET_MAX_IMAGES]; /* of the waiting images that are older, and so get no partner
                                                */
    int unpaired_count; /* the largest of those, which is how many frames they stand for */
} image_match;

void synchroniser_free(synchroniser *synchroniser);

/* Learns the frame period, which an automatic tolerance follows. Safe to repeat. */
void synchroniser_note_time(synchroniser *synchroniser, int camera, int64_t time_ns);

/* Whether waiting images make a frame, now that the tolerance has grown. The match is valid until the next
 * change. */
bool synchroniser_find_waiting(const synchroniser *synchroniser, image_match *match);

/* Whether the image completes a frame. It changes nothing, and the match is valid until the next change. */
bool synchroniser_find(const synchroniser *synchroniser, int camera, int64_t time_ns,
                       const slamd_image *given, image_match *match);

/* Removes the match's images, and the unpaired ones. `camera` is that of synchroniser_find, or else -1. */
void synchroniser_remove(synchroniser *synchroniser, int camera, const image_match *match);

/* Copies an image that completes no frame. Returns how many older images it displaced, or -1 on failure. */
int synchroniser_add(synchroniser *synchroniser, int camera, int64_t time_ns, const slamd_image *given,
                     error *error);

/* Whether every camera has as many images waiting as it may. If so, sets how much later the last camera's
 * newest is than the first's. */
bool synchroniser_is_full(const synchroniser *synchroniser, double *offset_ms);

/* Removes all, and returns how many frames they stood for. */
int synchroniser_clear(synchroniser *synchroniser);

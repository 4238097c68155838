/* Checks a program's images, and turns them into a frame set's, as those of a bag would be. One thread at a
 * time. Failures are ERROR_INPUT, and change nothing that a later frame depends on. */
#pragma once

#include "camera/rig.h"
#include "config/config.h"
#include "image/frame_set.h"
#include "slamd/frontend.h"

typedef struct image_reader image_reader;

/* An image whose bytes and encoding are ours, and on the host. It starts zeroed, and keeps its buffer from
 * one image to the next. The owner frees `bytes`. */
typedef struct image_copy {
    slamd_image image;
    char encoding[64];
    uint8_t *bytes;
    size_t capacity;
} image_copy;

/* `settings` must outlive the result. */
image_reader *image_reader_open(const source_settings *settings);
void image_reader_close(image_reader *reader); /* accepts NULL */

/* Checks all but a file's contents after its header. If `size` has a width, the image must be of that size;
 * otherwise `size` gets the image's. With source.split, that is the size of each half. Its format says
 * whether the image is depth. */
bool image_reader_check(image_reader *reader, int camera, const slamd_image *given, image *size,
                        error *error);

/* The rest take images that have passed that check. */

/* Before the first frame is filled. `rig` must outlive the reader's use. */
void image_reader_set_rig(image_reader *reader, const rig *rig);

/* Fills the frame's images, from one alone with source.split. `restarts` says that it does not continue the
 * frame before. */
bool image_reader_fill(image_reader *reader, const slamd_image *images, bool restarts, frame_set *frame,
                       error *error);

bool image_copy_set(image_copy *copy, const slamd_image *given, error *error);

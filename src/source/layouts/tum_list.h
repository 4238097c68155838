/* TUM RGB-D's rgb.txt or depth.txt: on each row a time in seconds, and an image's path from the list's
 * folder. */
#pragma once

#include "source/inventory.h"

/* Fills an empty list with at least one image, in the order of the rows; none is opened. On failure fills
 * `error` with ERROR_INPUT, and the list is the caller's to free all the same. */
bool tum_list_read(const char *path, const folder *root, image_list *list, int *camera, error *error);

/* The number after "freiburg" or "fr" in a text, or 0. tum_list_read sets `camera` to that of a comment. */
int tum_camera_named_in(const char *text);

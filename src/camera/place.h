/* Where a value stands in a calibration file, for messages. Private to camera. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define PLACE_MAX_NUMBER 1e15 /* no product of a few such overflows */

typedef struct place {
    const char *path;
    int line; /* from 1; 0 in a message, which has no lines */
    char name[64];
} place;

/* As error_set, with ERROR_CONFIG and a message that starts "PATH:LINE: NAME ". */
#define place_refuse(place, error, ...)                                                                      \
    (error_format(error, ERROR_CONFIG, __VA_ARGS__), place_prefix(place, error), error_false())

void place_prefix(const place *place, error *error);

/* Reads `length` characters as a number below PLACE_MAX_NUMBER. */
bool place_parse_number(const place *place, const char *text, int length, double *value, error *error);

bool place_check_count(const place *place, int count, int expected, error *error);
bool place_check_focal_lengths(const place *place, double fx, double fy, error *error);
bool place_check_rotation(const place *place, const double matrix[9], error *error);

/* ROS's binning and region of interest change the images, but not K and P, so `value` may be at most `most`.
 */
bool place_check_whole_sensor(const place *place, double value, double most, error *error);

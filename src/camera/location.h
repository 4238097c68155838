/* Where a value is in a calibration file, for messages. Private to camera. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define LOCATION_MAX_NUMBER 1e15 /* so that products of a few numbers cannot overflow */

typedef struct location {
    const char *path;
    int line; /* from 1; 0 in a message, which has no lines */
    char name[64];
} location;

/* As error_set, with ERROR_CONFIG and a message that starts "PATH:LINE: NAME ". */
#define location_refuse(location, error, ...)                                                                \
    (error_format(error, ERROR_CONFIG, __VA_ARGS__), location_prefix(location, error), error_false())

void location_prefix(const location *location, error *error);

/* Reads `length` characters as a number below LOCATION_MAX_NUMBER. */
bool location_parse_number(const location *location, const char *text, int length, double *value,
                           error *error);

bool location_check_count(const location *location, int count, int expected, error *error);
bool location_check_focal_lengths(const location *location, double fx, double fy, error *error);
bool location_check_rotation(const location *location, const double matrix[9], error *error);

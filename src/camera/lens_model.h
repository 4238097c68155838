/* The words by which calibrations name a lens model. Private to camera. */
#pragma once

#include "camera/field.h"
#include "camera/lens.h"

#define LENS_RATIONAL_COUNTS (FIELD_COUNT(8) | FIELD_COUNT(12) | FIELD_COUNT(14))
#define LENS_ANY_COUNTS                                                                                      \
    (FIELD_COUNT(0) | FIELD_COUNT(4) | FIELD_COUNT(5) | LENS_RATIONAL_COUNTS | FIELD_ZEROS)

typedef struct distortion_model {
    const char *name; /* empty for coefficients that no word describes */
    lens_model model;
    int usual_count;
    unsigned other_counts;
} distortion_model;

/* NULL, with `error` filled, if there is none of that name. */
const distortion_model *distortion_model_find(const char *name, const location *location, error *error);

/* Whether the name is that of a projection, even of one that slamd lacks. */
bool distortion_model_is_known(const char *name);

/* From every key of `count` sections that names a model, such as camera_model and distortion_model. NULL,
 * with `error` filled, if one is not supported or two disagree. */
const distortion_model *distortion_model_read(const field *sections, int count, error *error);

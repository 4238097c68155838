/* Reads a lens in the forms that several calibration formats share. Private to camera. */
#pragma once

#include "camera/field.h"
#include "camera/lens.h"

#define LENS_RATIONAL_COUNTS (FIELD_COUNT(8) | FIELD_COUNT(12) | FIELD_COUNT(14))
#define LENS_ANY_COUNTS (FIELD_COUNT(0) | FIELD_COUNT(4) | FIELD_COUNT(5) | LENS_RATIONAL_COUNTS)

/* From a 3x3 camera matrix. */
bool lens_set_matrix(lens *lens, const double matrix[9], const place *place, error *error);
bool lens_read_matrix(lens *lens, field matrix, error *error);

/* Without a model's name, the coefficients are OpenCV's: 4, 5, 8, 12 or 14 of them. */
bool lens_read_distortion(lens *lens, const field *model, field coefficients, error *error);

/* The same from a model's name and a list that states its length, and is zero beyond that. */
bool lens_set_distortion(lens *lens, const char *model, const place *model_place,
                         const double values[FIELD_MAX_NUMBERS], int count, const place *place, error *error);

/* From a section with camera_model, intrinsics, distortion_model and coefficients, as Kalibr and EuRoC have.
 */
bool lens_read_section(lens *lens, const field *section, error *error);

/* Reads a lens in the forms that several calibration formats share. Private to camera. */
#pragma once

#include "camera/lens_model.h"

/* From a 3x3 camera matrix. */
bool lens_set_matrix(lens *lens, const double matrix[9], const location *location, error *error);
bool lens_read_matrix(lens *lens, field matrix, error *error);

/* Without a model's name, the coefficients are OpenCV's: 4, 5, 8, 12 or 14 of them. Set the matrix first. */
bool lens_read_distortion(lens *lens, const distortion_model *model, field coefficients, error *error);

/* The same from a model's name and a list that states its length, and is zero beyond that. */
bool lens_set_distortion(lens *lens, const char *model, const location *model_location,
                         const double values[FIELD_MAX_NUMBERS], int count, const location *location,
                         error *error);

/* Where a format has the numbers of one kind of lens. The keys are lists for field_scalars. */
typedef struct lens_layout {
    const char *name;
    lens_model model;
    const char *pinhole;           /* fx fy cx cy */
    const char *distortion;        /* in the order of lens.distortion */
    const char *xi, *alpha, *beta; /* each NULL unless the lens has it */
} lens_layout;

/* The layout that `name` names. NULL, with `error` filled, if there is none. */
const lens_layout *lens_layout_find(const lens_layout *layouts, size_t count, field name, error *error);

/* Each number is in one of `count` sections. */
bool lens_read_layout(lens *lens, const lens_layout *layout, const field *sections, int count, error *error);

/* Makes the lens a spherical one. */
bool lens_set_spherical(lens *lens, double xi, double alpha, double beta, const location *location,
                        error *error);

/* From a section with camera_model, intrinsics, distortion_model and coefficients, as Kalibr and EuRoC have.
 */
bool lens_read_section(lens *lens, const field *section, error *error);

#include "camera/lens_fields.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

typedef struct distortion_name {
    const char *name;
    lens_model model;
    int usual_count;
    unsigned other_counts;
} distortion_name;

/* The first is for coefficients without a name. ROS drivers leave the list empty for an ideal lens. */
static const distortion_name distortions[] = {
    {"", LENS_PINHOLE, 5, FIELD_COUNT(4) | LENS_RATIONAL_COUNTS},
    {"radtan", LENS_PINHOLE, 4, FIELD_COUNT(5) | LENS_RATIONAL_COUNTS},
    {"radial-tangential", LENS_PINHOLE, 4, FIELD_COUNT(5) | LENS_RATIONAL_COUNTS},
    {"plumb_bob", LENS_PINHOLE, 5, FIELD_COUNT(0) | LENS_RATIONAL_COUNTS},
    {"rational_polynomial", LENS_PINHOLE, 8, FIELD_COUNT(0) | LENS_RATIONAL_COUNTS},
    {"none", LENS_PINHOLE, 0, 0},
    {"equidistant", LENS_EQUIDISTANT, 4, 0},
    {"equi", LENS_EQUIDISTANT, 4, 0},
    {"fisheye", LENS_EQUIDISTANT, 4, 0},
};

static bool model_refuse(const place *place, const char *name, error *error) {
    return place_refuse(
        place, error,
        "is '%.40s'%s, which slamd does not support; calibrate as a pinhole with radial-tangential "
        "(radtan, plumb_bob), rational_polynomial or, for a fisheye, equidistant distortion",
        name, strcasecmp(name, "ds") == 0 ? " (double sphere)" : "");
}

bool lens_set_matrix(lens *lens, const double matrix[9], const place *place, error *error) {
    if (!place_check_focal_lengths(place, matrix[0], matrix[4], error))
        return false;
    if (fabs(matrix[3]) + fabs(matrix[6]) + fabs(matrix[7]) + fabs(matrix[8] - 1) > 1e-6)
        return place_refuse(
            place, error,
            "is not a camera matrix; write it row by row, as fx 0 cx 0 fy cy 0 0 1 (MATLAB's is "
            "transposed)");
    lens->fx = matrix[0];
    lens->skew = matrix[1];
    lens->cx = matrix[2];
    lens->fy = matrix[4];
    lens->cy = matrix[5];
    return true;
}

bool lens_read_matrix(lens *lens, field matrix, error *error) {
    double values[9];
    return field_numbers(&matrix, values, 9, error) && lens_set_matrix(lens, values, &matrix.place, error);
}

static bool count_is_allowed(const distortion_name *kind, bool count_is_stated, const double *values,
                             int count) {
    /* Where the count is stated, four are not five with one lost. */
    if (count == kind->usual_count || (count == 4 && kind->usual_count == 5 && count_is_stated) ||
        (count == 0 && !*kind->name))
        return true;
    int used = count;
    while (used > kind->usual_count && values[used - 1] == 0)
        used--;
    return (kind->other_counts & FIELD_COUNT(count)) || (used == kind->usual_count && count <= 5);
}

/* NULL, with `error` filled, if there is none of that name. */
static const distortion_name *find_distortion(const char *name, const place *place, error *error) {
    for (size_t i = 0; i < COUNT_OF(distortions); i++)
        if (strcasecmp(distortions[i].name, name) == 0)
            return &distortions[i];
    model_refuse(place, name, error);
    return NULL;
}

static bool set_coefficients(lens *lens, const distortion_name *kind, const double *values, int count,
                             bool count_is_stated, const place *place, error *error) {
    lens->model = kind->model;
    memcpy(lens->distortion, values, sizeof lens->distortion);
    if (count_is_allowed(kind, count_is_stated, values, count))
        return true;
    if (!*kind->name)
        return place_refuse(place, error,
                            "has %d numbers, but needs 4, 5, 8, 12 or 14; restore what is missing", count);
    return place_check_count(place, count, kind->usual_count, error);
}

bool lens_set_distortion(lens *lens, const char *model, const place *model_place,
                         const double values[FIELD_MAX_NUMBERS], int count, const place *place,
                         error *error) {
    const distortion_name *kind = find_distortion(model, model_place, error);
    return kind && set_coefficients(lens, kind, values, count, true, place, error);
}

bool lens_read_distortion(lens *lens, const field *model, field coefficients, error *error) {
    const distortion_name *kind = distortions;
    if (model && model->node) {
        const char *name;
        kind = field_text(model, &name, error) ? find_distortion(name, &model->place, error) : NULL;
    }
    if (!kind)
        return false;
    double values[FIELD_MAX_NUMBERS] = {0};
    int count = 0;
    if ((kind->usual_count > 0 || coefficients.node) && !field_list(&coefficients, values, &count, error))
        return false;
    return set_coefficients(lens, kind, values, count, field_child(&coefficients, "cols").node != NULL,
                            &coefficients.place, error);
}

bool lens_read_section(lens *lens, const field *section, error *error) {
    field camera = field_child(section, "camera_model"), intrinsics = field_child(section, "intrinsics");
    field model = field_child(section, "distortion_model");
    const char *name = "pinhole";
    if (camera.node && !field_text(&camera, &name, error))
        return false;
    if (strcasecmp(name, "pinhole") != 0)
        return model_refuse(&camera.place, name, error);
    double k[4];
    if (!field_numbers(&intrinsics, k, 4, error) || !field_require(&model, error))
        return false;
    return lens_set_matrix(lens, (double[]){k[0], 0, k[2], 0, k[1], k[3], 0, 0, 1}, &intrinsics.place,
                           error) &&
           lens_read_distortion(lens, &model,
                                field_child(section, "distortion_coeffs|distortion_coefficients"), error);
}

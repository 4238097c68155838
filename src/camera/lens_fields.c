#include "camera/lens_fields.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

bool lens_set_matrix(lens *lens, const double matrix[9], const location *location, error *error) {
    if (!location_check_focal_lengths(location, matrix[0], matrix[4], error))
        return false;
    if (fabs(matrix[3]) + fabs(matrix[6]) + fabs(matrix[7]) + fabs(matrix[8] - 1) > 1e-6)
        return location_refuse(
            location, error,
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
    return field_numbers(&matrix, values, 9, error) && lens_set_matrix(lens, values, &matrix.location, error);
}

static bool count_is_allowed(const distortion_model *kind, bool count_is_stated, const double *values,
                             int count) {
    /* Where the count is stated, four numbers cannot be five with one missing. */
    if (count == kind->usual_count || (count == 4 && kind->usual_count == 5 && count_is_stated))
        return true;
    int used = count;
    while (used > kind->usual_count && values[used - 1] == 0)
        used--;
    return (kind->other_counts & FIELD_COUNT(count)) || (used == kind->usual_count && count <= 5);
}

/* cv::fisheye writes four coefficients and no model's name, and so may a pinhole's calibration. But a
 * pinhole's last two are tangential and tiny, and one that sees over 90 degrees has strong barrel distortion.
 */
static bool may_be_fisheye(const lens *lens, bool is_column) {
    const double *d = lens->distortion;
    return is_column || fmax(fabs(d[2]), fabs(d[3])) > 0.01 || (lens->cx > lens->fx && d[0] > -0.1);
}

typedef enum list_shape { SHAPE_UNSTATED, SHAPE_ROW, SHAPE_COLUMN } list_shape;

static bool set_coefficients(lens *lens, const distortion_model *kind, const double *values, int count,
                             list_shape shape, const location *location, error *error) {
    lens->model = kind->model;
    memcpy(lens->distortion, values, sizeof lens->distortion);
    if (numbers_are_zero(values, count))
        return true;
    if (!*kind->name && count == 4 && may_be_fisheye(lens, shape == SHAPE_COLUMN))
        return location_refuse(
            location, error,
            "has four coefficients that look like a fisheye's (cv::fisheye), but no lens model "
            "is named; add the line 'distortion_model: equidistant' or, if they are a "
            "pinhole's k1 k2 p1 p2, 'distortion_model: radtan'");
    if (count_is_allowed(kind, shape != SHAPE_UNSTATED, values, count))
        return true;
    if (!*kind->name || kind->other_counts == LENS_ANY_COUNTS)
        return location_refuse(location, error,
                               "has %d numbers, but needs 4, 5, 8, 12 or 14; restore what is missing", count);
    return location_check_count(location, count, kind->usual_count, error);
}

bool lens_set_distortion(lens *lens, const char *model, const location *model_location,
                         const double values[FIELD_MAX_NUMBERS], int count, const location *location,
                         error *error) {
    /* Drivers have many words for a lens without distortion. */
    bool is_plain = numbers_are_zero(values, count) && !distortion_model_is_known(model);
    const distortion_model *kind = distortion_model_find(is_plain ? "" : model, model_location, error);
    return kind && set_coefficients(lens, kind, values, count, SHAPE_ROW, location, error);
}

static list_shape shape_of(const field *list) {
    const yaml_node_t *columns = field_child(list, "cols").node;
    const char *text = columns ? document_node_text(columns) : NULL;
    return !text ? SHAPE_UNSTATED : strcmp(text, "1") == 0 ? SHAPE_COLUMN : SHAPE_ROW;
}

bool lens_read_distortion(lens *lens, const distortion_model *model, field coefficients, error *error) {
    double values[FIELD_MAX_NUMBERS] = {0};
    int count = 0;
    if ((model->usual_count > 0 || coefficients.node) && !field_list(&coefficients, values, &count, error))
        return false;
    return set_coefficients(lens, model, values, count, shape_of(&coefficients), &coefficients.location,
                            error);
}

bool lens_set_spherical(lens *lens, double xi, double alpha, double beta, const location *location,
                        error *error) {
    lens->model = LENS_SPHERICAL;
    lens->xi = xi;
    lens->alpha = alpha;
    lens->beta = beta;
    return (xi > -1 && alpha >= 0 && alpha <= 1 && beta > 0) ||
           location_refuse(
               location, error,
               "gives xi %g, alpha %g and beta %g, but xi is above -1, alpha from 0 to 1, and beta above 0; "
               "check the order of the numbers",
               xi, alpha, beta);
}

const lens_layout *lens_layout_find(const lens_layout *layouts, size_t count, field name, error *error) {
    const char *text;
    if (!field_text(&name, &text, error))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(text, layouts[i].name) == 0)
            return &layouts[i];
    (void)location_refuse(&name.location, error,
                          "is '%.40s', which slamd does not support; calibrate as one of", text);
    for (size_t i = 0; i < count; i++)
        error_format(error, ERROR_CONFIG, "%s%s %s", error->message, i ? "," : "", layouts[i].name);
    return NULL;
}

bool lens_read_layout(lens *lens, const lens_layout *layout, const field *sections, int count, error *error) {
    double k[4], shape[3] = {0, 0, 1};
    const char *shape_keys[3] = {layout->xi, layout->alpha, layout->beta};
    for (int i = 0; i < 3; i++)
        if (shape_keys[i] && !field_scalars(sections, count, shape_keys[i], &shape[i], error))
            return false;
    lens->model = layout->model;
    return field_scalars(sections, count, layout->pinhole, k, error) &&
           lens_set_matrix(lens, (double[]){k[0], 0, k[2], 0, k[1], k[3], 0, 0, 1}, &sections->location,
                           error) &&
           field_scalars(sections, count, layout->distortion, lens->distortion, error) &&
           (layout->model != LENS_SPHERICAL ||
            lens_set_spherical(lens, shape[0], shape[1], shape[2], &sections->location, error));
}

/* Kalibr's spherical models have one or two numbers before the usual four. */
typedef struct spherical_list {
    const char *names;
    int count, places[2]; /* among xi, alpha and beta */
} spherical_list;

static const spherical_list *find_spherical(const field *section) {
    static const spherical_list lists[] = {
        {"omni|mei", 1, {0}}, {"eucm", 2, {1, 2}}, {"ds|double_sphere", 2, {0, 1}}};
    const yaml_node_t *node = field_child(section, "camera_model").node;
    const char *name = node ? document_node_text(node) : NULL;
    for (size_t i = 0; name && i < COUNT_OF(lists); i++)
        if (word_is_among(name, strlen(name), lists[i].names))
            return &lists[i];
    return NULL;
}

static const distortion_model *read_spherical_distortion(field name, error *error) {
    const char *text = "none";
    const distortion_model *model = !name.node || field_text(&name, &text, error)
                                        ? distortion_model_find(text, &name.location, error)
                                        : NULL;
    if (!model || model->model == LENS_PINHOLE)
        return model;
    (void)location_refuse(
        &name.location, error,
        "is '%.40s', which does not go with this camera_model; calibrate with radtan or none", text);
    return NULL;
}

bool lens_read_section(lens *lens, const field *section, error *error) {
    const spherical_list *spherical = find_spherical(section);
    field intrinsics = field_child(section, "intrinsics"), name = field_child(section, "distortion_model");
    const distortion_model *model =
        spherical ? read_spherical_distortion(name, error) : distortion_model_read(section, 1, error);
    int extra = spherical ? spherical->count : 0;
    double numbers[6], shape[3] = {0, 0, 1};
    if (!model || !field_numbers(&intrinsics, numbers, extra + 4, error) ||
        (!*model->name && !field_require(&name, error)))
        return false;
    for (int i = 0; i < extra; i++)
        shape[spherical->places[i]] = numbers[i];
    const double *k = numbers + extra;
    return lens_set_matrix(lens, (double[]){k[0], 0, k[2], 0, k[1], k[3], 0, 0, 1}, &intrinsics.location,
                           error) &&
           lens_read_distortion(lens, model,
                                field_child(section, "distortion_coeffs|distortion_coefficients"), error) &&
           (!spherical ||
            lens_set_spherical(lens, shape[0], shape[1], shape[2], &intrinsics.location, error));
}

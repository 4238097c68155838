#include "camera/place.h"

#include <math.h>
#include <stdlib.h>

#include "camera/rotation.h"

void place_prefix(const place *place, error *error) {
    if (place->line == 0)
        error_format(error, ERROR_CONFIG, "%s: %s %s", place->path, place->name, error->message);
    else
        error_format(error, ERROR_CONFIG, "%s:%d: %s %s", place->path, place->line, place->name,
                     error->message);
}

bool place_parse_number(const place *place, const char *text, int length, double *value, error *error) {
    char *end;
    *value = strtod(text, &end) + 0.0; /* the sum turns -0 into 0 */
    if (length > 0 && end == text + length && fabs(*value) < PLACE_MAX_NUMBER)
        return true;
    return error_set(error, ERROR_CONFIG,
                     "%s:%d: '%.*s' in %s is not a number of a usable size; correct it%s", place->path,
                     place->line, length < 40 ? length : 40, text, place->name,
                     *end == ','   ? ", with a decimal point"
                     : *end == ' ' ? "; is a comma missing?"
                                   : "");
}

bool place_check_count(const place *place, int count, int expected, error *error) {
    if (count == expected)
        return true;
    return place_refuse(place, error, "has %d number%s, but needs %d; %s", count, count == 1 ? "" : "s",
                        expected,
                        count < expected ? "restore what is missing"
                                         : "remove the extra ones, and use decimal points, not commas");
}

bool place_check_focal_lengths(const place *place, double fx, double fy, error *error) {
    return fmin(fx, fy) >= 0.001 ||
           place_refuse(
               place, error,
               "has the focal lengths %g and %g, but they are pixels and must be above 0; calibrate the "
               "camera again",
               fx, fy);
}

bool place_check_rotation(const place *place, const double matrix[9], error *error) {
    return rotation_is_valid(matrix) ||
           place_refuse(place, error, "is not a rotation; check its nine numbers and their signs");
}

bool place_check_whole_sensor(const place *place, double value, double most, error *error) {
    return value <= most ||
           place_refuse(place, error,
                        "is %g, so the matrices are not those of the images; calibrate in the mode that "
                        "you record in, or set it to 0 if the images are whole",
                        value);
}

#include "camera/location.h"

#include <math.h>
#include <stdlib.h>

#include "camera/rotation.h"

void location_prefix(const location *location, error *error) {
    if (location->line == 0)
        error_format(error, ERROR_CONFIG, "%s: %s %s", location->path, location->name, error->message);
    else
        error_format(error, ERROR_CONFIG, "%s:%d: %s %s", location->path, location->line, location->name,
                     error->message);
}

bool location_parse_number(const location *location, const char *text, int length, double *value,
                           error *error) {
    char *end;
    *value = strtod(text, &end) + 0.0; /* the sum turns -0 into 0 */
    if (length > 0 && end == text + length && fabs(*value) < LOCATION_MAX_NUMBER)
        return true;
    return error_set(error, ERROR_CONFIG,
                     "%s:%d: '%.*s' in %s is not a number of a usable size; correct it%s", location->path,
                     location->line, length < 40 ? length : 40, text, location->name,
                     *end == ','   ? ", with a decimal point"
                     : *end == ' ' ? "; is a comma missing?"
                                   : "");
}

bool location_check_count(const location *location, int count, int expected, error *error) {
    if (count == expected)
        return true;
    return location_refuse(location, error, "has %d number%s, but needs %d; %s", count, count == 1 ? "" : "s",
                           expected,
                           count < expected ? "restore what is missing"
                                            : "remove the extra ones, and use decimal points, not commas");
}

bool location_check_focal_lengths(const location *location, double fx, double fy, error *error) {
    return fmin(fx, fy) >= 0.001 ||
           location_refuse(
               location, error,
               "has the focal lengths %g and %g, but they are pixels and must be above 0; calibrate the "
               "camera again",
               fx, fy);
}

bool location_check_rotation(const location *location, const double matrix[9], error *error) {
    return rotation_is_valid(matrix) ||
           location_refuse(location, error, "is not a rotation; check its nine numbers and their signs");
}

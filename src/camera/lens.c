/* Each model first maps a direction to an ideal point, whose distance from the centre is the tangent of the
 * angle to the axis (pinhole), that angle itself (equidistant) or as lens.h says (spherical), and then
 * distorts that point. */
#include "camera/lens.h"

#include <math.h>

#include "base/maths.h"

enum { K1, K2, P1, P2, K3, K4, K5, K6, S1, S2, S3, S4, TILT_X, TILT_Y };

static double radial_factor(const lens *lens, double r2) {
    const double *d = lens->distortion;
    if (lens->model == LENS_EQUIDISTANT)
        return 1 + r2 * (d[0] + r2 * (d[1] + r2 * (d[2] + r2 * d[3])));
    return (1 + r2 * (d[K1] + r2 * (d[K2] + r2 * d[K3]))) / (1 + r2 * (d[K4] + r2 * (d[K5] + r2 * d[K6])));
}

/* Projects onto a sensor that is turned about x and then y, as in a Scheimpflug camera. */
static void tilt(double about_x_rad, double about_y_rad, double *x, double *y) {
    double sin_x = maths_sin(about_x_rad), cos_x = maths_cos(about_x_rad);
    double sin_y = maths_sin(about_y_rad), cos_y = maths_cos(about_y_rad);
    double depth = sin_y * *x - cos_y * sin_x * *y + cos_y * cos_x;
    *y = (cos_y * *y - sin_x * sin_y * *x) / depth;
    *x = cos_x * *x / depth;
}

static void ideal_to_pixel(const lens *lens, double x, double y, double pixel[2]) {
    const double *d = lens->distortion;
    double r2 = x * x + y * y, factor = radial_factor(lens, r2);
    double across = x * factor, down = y * factor;
    if (lens->model != LENS_EQUIDISTANT) {
        across += 2 * d[P1] * x * y + d[P2] * (r2 + 2 * x * x) + r2 * (d[S1] + r2 * d[S2]);
        down += 2 * d[P2] * x * y + d[P1] * (r2 + 2 * y * y) + r2 * (d[S3] + r2 * d[S4]);
        if (d[TILT_X] != 0 || d[TILT_Y] != 0)
            tilt(d[TILT_X], d[TILT_Y], &across, &down);
    }
    pixel[0] = lens->fx * across + lens->skew * down + lens->cx;
    pixel[1] = lens->fy * down + lens->cy;
}

static bool is_within_max_radius(const lens *lens, double x, double y) {
    return lens->max_radius == 0 || x * x + y * y <= lens->max_radius * lens->max_radius;
}

static double distorted_radius(const lens *lens, double radius) {
    return radius * radial_factor(lens, radius * radius);
}

static bool grows_between(const lens *lens, double inner, double outer) {
    return distorted_radius(lens, outer) > distorted_radius(lens, inner);
}

double lens_find_max_radius(const lens *lens) {
    const double step = 1.0 / 512, limit = lens->model == LENS_EQUIDISTANT ? MATHS_PI : 8;
    for (int i = 1; i * step < limit; i++) {
        double radius = i * step;
        /* A rational fit often has a pole and a zero that almost cancel, so one falling step is not enough.
         */
        if (!grows_between(lens, radius, radius + step) &&
            !grows_between(lens, radius - 16 * step, radius + 17 * step))
            return radius;
    }
    return limit;
}

/* What x and y are divided by. Not above 0 where each of the two steps would fold back. */
static double spherical_depth(const lens *lens, const double direction[3]) {
    double r2 = direction[0] * direction[0] + direction[1] * direction[1], z = direction[2];
    double length = sqrt(r2 + z * z), w = z + lens->xi * length, alpha = lens->alpha;
    double second_length = sqrt(lens->beta * r2 + w * w);
    if (length + lens->xi * z <= 0 || alpha * w + (1 - alpha) * second_length <= 0)
        return 0;
    return alpha * second_length + (1 - alpha) * w;
}

/* Undoes the two steps in turn. Each has a square root, which fails beyond the model's rim. */
static bool spherical_direction(const lens *lens, double x, double y, double direction[3]) {
    double r2 = x * x + y * y, alpha = lens->alpha, xi = lens->xi;
    double w = (1 - lens->beta * alpha * alpha * r2) /
               (alpha * sqrt(1 - (2 * alpha - 1) * lens->beta * r2) + 1 - alpha);
    double scale = (w * xi + sqrt(w * w + (1 - xi * xi) * r2)) / (w * w + r2);
    direction[0] = scale * x;
    direction[1] = scale * y;
    direction[2] = scale * w - xi;
    return isfinite(direction[2]);
}

bool lens_project(const lens *lens, const double direction[3], double pixel[2]) {
    double scale, depth = lens->model == LENS_SPHERICAL ? spherical_depth(lens, direction) : direction[2];
    if (lens->model == LENS_EQUIDISTANT && (direction[0] != 0 || direction[1] != 0)) {
        double off_axis = sqrt(direction[0] * direction[0] + direction[1] * direction[1]);
        scale = maths_atan2(off_axis, direction[2]) / off_axis;
    } else if (depth > 0) {
        scale = 1 / depth;
    } else {
        return false;
    }
    double x = direction[0] * scale, y = direction[1] * scale;
    ideal_to_pixel(lens, x, y, pixel);
    return is_within_max_radius(lens, x, y) && isfinite(pixel[0]) && isfinite(pixel[1]);
}

/* Newton's method from the centre, in steps short enough to stay where the polynomial still rises. */
static bool pixel_to_ideal(const lens *lens, const double pixel[2], double *x, double *y) {
    const double delta = 1e-7, max_step = 0.2;
    *x = *y = 0;
    for (int i = 0; i < 100; i++) {
        double here[2], right[2], below[2];
        ideal_to_pixel(lens, *x, *y, here);
        double residual_x = pixel[0] - here[0], residual_y = pixel[1] - here[1];
        if (fabs(residual_x) + fabs(residual_y) < 1e-7)
            return is_within_max_radius(lens, *x, *y);
        ideal_to_pixel(lens, *x + delta, *y, right);
        ideal_to_pixel(lens, *x, *y + delta, below);
        double a = right[0] - here[0], b = below[0] - here[0], c = right[1] - here[1], d = below[1] - here[1];
        double scale = delta / (a * d - b * c);
        *x += maths_clamp(scale * (d * residual_x - b * residual_y), -max_step, max_step);
        *y += maths_clamp(scale * (a * residual_y - c * residual_x), -max_step, max_step);
    }
    return false;
}

bool lens_unproject(const lens *lens, const double pixel[2], double direction[3]) {
    double x, y;
    if (!pixel_to_ideal(lens, pixel, &x, &y))
        return false;
    if (lens->model == LENS_SPHERICAL)
        return spherical_direction(lens, x, y, direction);
    double radius = sqrt(x * x + y * y);
    direction[0] = x;
    direction[1] = y;
    direction[2] =
        lens->model == LENS_EQUIDISTANT && radius > 0 ? radius * maths_cos(radius) / maths_sin(radius) : 1;
    return true;
}

double lens_focal_length(const lens *lens) {
    return (lens->fx + lens->fy) / 2 / (1 + lens->xi);
}

void lens_crop_and_scale(lens *lens, const double offset[2], const double scale[2]) {
    lens->fx *= scale[0];
    lens->skew *= scale[0];
    lens->fy *= scale[1];
    lens->cx = (lens->cx - offset[0]) * scale[0];
    lens->cy = (lens->cy - offset[1]) * scale[1];
}

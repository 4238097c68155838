#include "base/maths.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* The Taylor series of cos x (first_power 0) or of sin x / x (first_power 1), by Horner's rule. For |x| up to
 * pi / 4, the first term left out is under 1e-20. */
static double series_sum(double x, int first_power) {
    double sum = 1;
    for (int power = first_power + 18; power > first_power; power -= 2)
        sum = 1 - sum * (x * x) / (power * (power - 1));
    return sum;
}

/* sin(angle + quarter_turns pi / 2) */
static double sine_shifted(double angle_rad, int quarter_turns) {
    if (!(fabs(angle_rad) <= 1e9))
        return NAN;
    /* pi / 2 in two parts. The first has 33 bits, so that its multiples up to 2^20 are exact. */
    const double quarter_high = 0x1.921fb544p0, quarter_low = 0x1.0b4611a626331p-34;
    double quarters = floor(angle_rad * (2 / MATHS_PI) + 0.5);
    double rest = (angle_rad - quarters * quarter_high) - quarters * quarter_low;
    int64_t quadrant = ((int64_t)quarters + quarter_turns) & 3;
    double value = quadrant & 1 ? series_sum(rest, 0) : rest * series_sum(rest, 1);
    return quadrant & 2 ? -value : value;
}

double maths_sin(double angle_rad) {
    return sine_shifted(angle_rad, 0);
}

double maths_cos(double angle_rad) {
    return sine_shifted(angle_rad, 1);
}

double maths_atan2(double y, double x) {
    if (x == 0 && y == 0)
        return 0;
    bool is_steep = fabs(y) > fabs(x);
    double tangent = is_steep ? fabs(x / y) : fabs(y / x);
    /* Halving the angle twice brings its tangent under 0.2, where the first term left out is under 1e-19. */
    for (int i = 0; i < 2; i++)
        tangent /= 1 + sqrt(1 + tangent * tangent);
    double sum = 0;
    for (int power = 25; power > 0; power -= 2)
        sum = 1.0 / power - tangent * tangent * sum;
    double angle = 4 * tangent * sum;
    angle = is_steep ? MATHS_PI / 2 - angle : angle;
    angle = x < 0 ? MATHS_PI - angle : angle;
    return y < 0 ? -angle : angle;
}

/* Angles in degrees. Vendors' atan2f and sincosf differ in their last bits, so these are ours. */
#pragma once

#include "device/exact.h"

/* The minimax odd polynomial for atan(t) on [0, 1], where u is t squared. For scalars and vectors alike. */
#define ATAN_DEGREES(t, u)                                                                                   \
    ((t) * (57.2944743F +                                                                                    \
            (u) * (-19.0578841F +                                                                            \
                   (u) * (11.0890457F + (u) * (-6.67074323F + (u) * (3.01646777F + (u) * -0.671455667F))))))

/* The direction of (x, y), in [0, 360), within 0.0002 degrees; 0 for (0, 0). Free of branches, so it
 * vectorises. */
MATHS_FUNCTION float atan2_degrees(float y, float x) {
    float across = fabsf(x), up = fabsf(y);
    float small = across < up ? across : up, large = across < up ? up : across;
    float t = float_divide(small, large > 0.0F ? large : 1.0F);
    float u = t * t;
    float angle = ATAN_DEGREES(t, u);
    angle = across < up ? 90.0F - angle : angle;
    angle = x < 0.0F ? 180.0F - angle : angle;
    angle = y < 0.0F ? 360.0F - angle : angle;
    return angle < 360.0F ? angle : 0.0F;
}

/* For 0 to 360 degrees, within 4e-7, and exact at multiples of 90. */
MATHS_FUNCTION void sincos_degrees(float degrees, float *sine, float *cosine) {
    int quadrant = round_to_int(degrees * (1.0F / 90.0F));
    float x = (degrees - 90.0F * (float)quadrant) * 0.0174532925F;
    float u = x * x;
    float s = x * (1.0F + u * (-1.0F / 6 + u * (1.0F / 120 + u * (-1.0F / 5040 + u * (1.0F / 362880)))));
    float c = 1.0F + u * (-1.0F / 2 + u * (1.0F / 24 + u * (-1.0F / 720 + u * (1.0F / 40320))));
    float turned_s = quadrant & 1 ? c : s, turned_c = quadrant & 1 ? -s : c;
    *sine = quadrant & 2 ? -turned_s : turned_s;
    *cosine = quadrant & 2 ? -turned_c : turned_c;
}

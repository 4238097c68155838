/* How widely some observations are spread over the image. */
#pragma once

#include "odometry/fit.h"

typedef struct extent {
    double count;
    double scatter;    /* the sum of squared distances from their middle */
    double view_share; /* of the image, over which they are spread, however densely; 1 if evenly over all */
    double mean_disparity;
} extent;

extent extent_of_some(const observations *observations, const bool *is_taken);
extent extent_of_inliers(const fit *fit, const observations *observations);

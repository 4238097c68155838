#include "odometry/extent.h"

extent extent_of_some(const observations *observations, const bool *is_taken) {
    double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0, disparity = 0;
    for (int i = 0; i < observations->count; i++) {
        if (!is_taken[i])
            continue;
        double at_x = observations->x[i], at_y = observations->y[i];
        count++;
        x += at_x;
        y += at_y;
        xx += at_x * at_x;
        xy += at_x * at_y;
        yy += at_y * at_y;
        disparity += observations->disparity[i];
    }
    if (count == 0)
        return (extent){0};
    xx -= x * x / count;
    xy -= x * y / count;
    yy -= y * y / count;
    double whole = (double)observations->rig->width * observations->rig->height / 12;
    return (extent){count, xx + yy, sqrt(fmax(xx * yy - xy * xy, 0)) / (count * whole), disparity / count};
}

extent extent_of_inliers(const fit *fit, const observations *observations) {
    bool is_inlier[MAX_TRACKS] = {0};
    for (int i = 0; i < observations->count; i++)
        is_inlier[i] = fit_is_inlier(fit, i);
    return extent_of_some(observations, is_inlier);
}

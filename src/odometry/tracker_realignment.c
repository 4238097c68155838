/* rig_error_of_disparity and rig_error_of_row, without the lag, as the polynomials that the stages take. */
#include "odometry/tracker.h"
#include "odometry/tracker_state.h"

bool tracker_realignment(const tracker *tracker, realignment *realignment) {
    if (!tracker->health.is_rig_changed)
        return false;
    const rig *rig = &tracker->rig;
    const float *e = tracker->rig_filter.in_force.terms, *lens = tracker->rig_filter.in_force.lens;
    float yaw = e[RIG_YAW] + tracker->knock_px;
    *realignment = (struct realignment){
        {e[RIG_OFFSET] - yaw - MEAN_X_SQUARED * lens[LENS_CURVE], lens[LENS_SLOPE], e[RIG_ROLL],
         lens[LENS_CURVE] - yaw, e[RIG_PITCH], 0},
        {e[RIG_ROW_OFFSET] - e[RIG_PITCH], e[RIG_ROLL], 0, 0, yaw, -e[RIG_PITCH]},
        (float)rig->cx,
        (float)rig->cy,
        (float)(1 / rig->fx),
        (float)(1 / rig->fy),
    };
    return true;
}

#include "daemon/check/stereo_figures.h"

#include <math.h>

#include "odometry/rig_error.h"

float track_depth_m(const motion_results *motion, uint32_t track, const rig *rig) {
    const double *turn = motion->pose.right_rotation;
    const double *lens = motion->pose.lens_error;
    const rig_error error = {.terms = {[RIG_PITCH] = (float)(turn[0] * rig->fx),
                                       [RIG_YAW] = (float)(turn[1] * rig->fx),
                                       [RIG_ROLL] = (float)(turn[2] * rig->fx),
                                       [RIG_OFFSET] = (float)motion->pose.disparity_offset_px},
                             .lens = {[LENS_SLOPE] = (float)lens[1], [LENS_CURVE] = (float)lens[2]}};
    const float *uvu = motion->tracks.uvu[track];
    float disparity = uvu[0] - uvu[2] -
                      rig_error_of_disparity(&error, (float)((uvu[2] - rig->cx) / rig->fx),
                                             (float)((uvu[1] - rig->cy) / rig->fy));
    return disparity <= 0 ? INFINITY : (float)(rig->fx * rig->baseline_m / disparity);
}

void stereo_figures_add_tracks(stereo_figures *figures, uint64_t index, const motion_results *motion,
                               const rig *rig) {
    if (figures->track_count == 0)
        *figures = (stereo_figures){.first_index = index};
    if (figures->pair_count == FIGURE_PAIRS)
        return;
    const track_set *tracks = &motion->tracks;
    figures->pair_count++;
    figures->track_count += (int)tracks->count;
    for (uint32_t i = 0; i < tracks->count; i++) {
        float depth_m = track_depth_m(motion, i, rig);
        if (!isnan(depth_m))
            figures->row_errors_px[figures->match_count++] = fabsf(tracks->v_right[i] - tracks->uvu[i][1]);
        if (isfinite(depth_m))
            figures->depths_m[figures->depth_count++] = depth_m;
    }
}

void stereo_figures_set_survey(stereo_figures *figures, uint64_t index, const survey *survey) {
    *figures = (stereo_figures){.first_index = index, .pair_count = 1, .match_count = survey->count};
    for (int i = 0; i < survey->count; i++)
        figures->row_errors_px[i] = fabsf(match_row_offset(&survey->matches[i]));
}

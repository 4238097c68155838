#include "odometry/track_table.h"

static void tracks_add(track_set *tracks, const track_table *table, const landmark *point,
                       const track_result *seen, float noise) {
    const float floor = ALIGNMENT_FLOOR_PX * ALIGNMENT_FLOOR_PX;
    bool is_matched = seen->disparity_variance > 0;
    uint32_t index = tracks->count++;
    tracks->id[index] = point->id;
    tracks->age[index] = (uint32_t)(table->frame_count - point->first_frame);
    tracks->uvu[index][0] = seen->at.x;
    tracks->uvu[index][1] = seen->at.y;
    tracks->uvu[index][2] = is_matched ? seen->at.x - seen->disparity : float_nan();
    tracks->v_right[index] = is_matched ? seen->at.y + seen->row : float_nan();
    tracks->sigma[index][0] = noise * sqrtf(seen->xx + floor);
    tracks->sigma[index][1] = noise * sqrtf(seen->yy + floor);
    tracks->sigma[index][2] = is_matched ? noise * sqrtf(seen->disparity_variance + floor) : float_nan();
}

static void track_start_id(track_table *table, landmark *point) {
    point->id = table->next_id++;
    point->first_frame = table->frame_count;
    point->has_track_ended = false;
}

void track_table_accept(track_table *table, const pose_candidate *candidate, track_set *tracks) {
    landmarks *landmarks = &table->landmarks;
    for (int i = 0; i < landmarks->count; i++)
        landmarks->at[i].is_confirmed = false;
    for (int i = 0; i < candidate->observations.count; i++) {
        if (!fit_is_inlier(&candidate->fit, i))
            continue;
        landmark *point = &landmarks->at[candidate->observations.source[i]];
        if (point->has_track_ended)
            track_start_id(table, point);
        point->is_confirmed = true;
        tracks_add(tracks, table, point, &candidate->seen[i], candidate->fit.noise);
    }
    for (int i = 0; i < landmarks->count; i++)
        landmarks->at[i].has_track_ended = !landmarks->at[i].is_confirmed;
}

static float carried_disparity(const pose_candidate *candidate, int index) {
    const rig *rig = candidate->observations.rig;
    point2 at = candidate->seen[index].at;
    stereo_ray ray = {(float)((at.x - rig->cx) / rig->fx), (float)((at.y - rig->cy) / rig->fy),
                      candidate->fit.residuals.disparity[index]};
    return radial_map_undo(candidate->observations.radial, ray, (float)(1 / rig->fx)).disparity;
}

void track_table_renew(track_table *table, const pose_candidate *candidate, const bool *is_kept,
                       const rig_error *error) {
    table->renewed.count = 0;
    for (int i = 0; i < candidate->observations.count; i++) {
        if (!(is_kept ? is_kept[i] : fit_is_inlier(&candidate->fit, i)))
            continue;
        const track_result *seen = &candidate->seen[i];
        const residuals *residuals = &candidate->fit.residuals;
        landmark *point = &table->renewed.at[table->renewed.count++];
        *point = table->landmarks.at[candidate->observations.source[i]];
        /* A depth is this frame's own measurement, so that none is counted again and again. Only a point that
         * the right image lacks carries its depth over. */
        point->anchor =
            seen->disparity_variance > 0
                ? anchor_from_match(seen, error, table->rig)
                : (anchor){seen->at, carried_disparity(candidate, i),
                           residuals->disparity_variance[i] + 2 * ALIGNMENT_FLOOR_PX * ALIGNMENT_FLOOR_PX};
    }
}

void track_table_start(track_table *table, int count, const rig_error *error, track_set *tracks) {
    for (int i = 0; i < count; i++) {
        landmark *point = &table->renewed.at[table->renewed.count - count + i];
        point->anchor = anchor_from_match(&table->matches[i], error, table->rig);
        track_start_id(table, point);
        tracks_add(tracks, table, point, &table->matches[i], 1);
    }
}

void track_table_switch(track_table *table) {
    table->landmarks.count = table->renewed.count;
    memcpy(table->landmarks.at, table->renewed.at, (size_t)table->renewed.count * sizeof(landmark));
}

/* From landmarks to the device's requests. */
#include "odometry/landmarks.h"
#include "odometry/loops/anchor_block.h"

static int predict_loop(const landmarks *landmarks, const projector *given, const rig_error *given_error,
                        const track_request *pattern, int count, int *sources, track_request *requests) {
    const projector by = *given;
    const rig_error error = *given_error;
    int kept = 0;
    for (int first = 0; first < count; first += BLOCK) {
        anchor_block anchors;
        float x[BLOCK], y[BLOCK], warp[4][BLOCK], disparity[BLOCK], row[BLOCK];
        int is_in_view[BLOCK];
        for (int i = 0; i < BLOCK; i += 4) {
            const void *from[4];
            for (int k = 0; k < 4; k++)
                from[k] = &landmarks->at[sources[int_min(first + i + k, count - 1)]].anchor;
            anchor_block_set(&anchors, i, from);
        }
        for (int i = 0; i < BLOCK; i++) {
            anchor_prediction made =
                anchor_project((point2){anchors.x[i], anchors.y[i]}, anchors.disparity[i], &by);
            float right_x = (made.at.x - made.disparity - by.cx) * by.per_fx,
                  right_y = (made.at.y - by.cy) * by.per_fy;
            x[i] = made.at.x;
            y[i] = made.at.y;
            warp[0][i] = made.warp.xx;
            warp[1][i] = made.warp.xy;
            warp[2][i] = made.warp.yx;
            warp[3][i] = made.warp.yy;
            disparity[i] = made.disparity * rig_disparity_factor(&error, right_x) +
                           rig_error_of_disparity(&error, right_x, right_y);
            row[i] = rig_error_of_row(&error, right_x, right_y) +
                     made.disparity * rig_row_by_disparity(&error, right_y);
            is_in_view[i] = made.is_in_view;
        }
        for (int i = 0; i < int_min(BLOCK, count - first); i++) {
            track_request *request = &requests[kept];
            *request = *pattern;
            request->from = (point2){anchors.x[i], anchors.y[i]};
            request->guess = (point2){x[i], y[i]};
            request->warp = (warp2){warp[0][i], warp[1][i], warp[2][i], warp[3][i]};
            request->disparity = disparity[i];
            request->row = row[i];
            sources[kept] = sources[first + i];
            kept += is_in_view[i];
        }
    }
    return kept;
}

const landmark_loops CPU_VARIANT(landmark_loops) = {predict_loop};

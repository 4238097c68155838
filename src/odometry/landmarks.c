#include "odometry/landmarks.h"

double landmarks_strength(const landmarks *landmarks) {
    double sum = 0;
    for (int i = 0; i < landmarks->count; i++)
        sum += sqrtf(landmarks->at[i].strength);
    return sum;
}

int landmarks_count_confirmed(const landmarks *landmarks) {
    int count = 0;
    for (int i = 0; i < landmarks->count; i++)
        count += landmarks->at[i].is_confirmed;
    return count;
}

bool anchor_predict(const anchor *anchor, const projector *by, track_request *request) {
    anchor_prediction made = anchor_project(anchor->at, anchor->disparity, by);
    *request = (track_request){anchor->at, made.at, made.warp, .disparity = made.disparity};
    return made.is_in_view;
}

int landmarks_predict(const landmarks *landmarks, const projector *by, const rig_error *error,
                      const track_request *pattern, int count, int *sources, track_request *requests) {
    return CPU_BEST(landmark_loops)->predict(landmarks, by, error, pattern, count, sources, requests);
}

twist twist_in_pixels(const pose *motion, const rig *rig, double inverse_depth) {
    twist scaled = pose_log(motion);
    for (int i = 0; i < 6; i++)
        scaled.at[i] *= rig->fx * (i < 3 ? inverse_depth : 1);
    return scaled;
}

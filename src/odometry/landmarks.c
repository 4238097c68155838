#include "odometry/landmarks.h"

double landmarks_strength(const landmarks *landmarks) {
    double sum = 0;
    for (int i = 0; i < landmarks->count; i++)
        sum += sqrtf(landmarks->at[i].strength);
    return sum;
}

anchor_predictor anchor_predictor_make(const rig *rig, const pose *motion) {
    anchor_predictor made = {.fx = (float)rig->fx,
                             .fy = (float)rig->fy,
                             .cx = (float)rig->cx,
                             .cy = (float)rig->cy,
                             .per_fx = (float)(1 / rig->fx),
                             .per_fy = (float)(1 / rig->fy),
                             .image = {.width = rig->width, .height = rig->height}};
    for (int i = 0; i < 9; i++)
        made.rotation[i] = (float)motion->rotation[i];
    for (int i = 0; i < 3; i++)
        made.shift[i] = (float)(motion->translation[i] / (rig->fx * rig->baseline_m));
    return made;
}

bool anchor_predict(const anchor *anchor, const anchor_predictor *by, track_request *request) {
    const float *r = by->rotation;
    stereo_ray from = radial_map_apply(by->radial,
                                       (stereo_ray){(anchor->at.x - by->cx) * by->per_fx,
                                                    (anchor->at.y - by->cy) * by->per_fy, anchor->disparity},
                                       by->per_fx);
    float moved[3];
    for (size_t i = 0; i < 3; i++)
        moved[i] = r[3 * i] * from.x + r[3 * i + 1] * from.y + r[3 * i + 2] + by->shift[i] * from.disparity;
    if (!(moved[2] > 0.4F && moved[2] < 2.5F))
        return false;
    float nearer = 1 / moved[2], x = moved[0] * nearer, y = moved[1] * nearer;
    /* The Jacobian from the reference frame's pixels to the current ones, over `nearer`; the warp is its
     * inverse. */
    float xx = r[0] - x * r[6], xy = (r[1] - x * r[7]) * (by->fx * by->per_fy);
    float yx = (r[3] - y * r[6]) * (by->fy * by->per_fx), yy = r[4] - y * r[7];
    float area = xx * yy - xy * yx, inverse = moved[2] / area;
    stereo_ray to = radial_map_undo(by->radial, (stereo_ray){x, y, from.disparity * nearer}, by->per_fx);
    *request = (track_request){
        .from = anchor->at,
        .guess = {by->fx * to.x + by->cx, by->fy * to.y + by->cy},
        .warp = {yy * inverse, -xy * inverse, -yx * inverse, xx * inverse},
        .disparity = to.disparity,
    };
    /* Far outside the image, the radial map folds back into it. */
    return area * nearer * nearer > 0.1F && fabsf(RADIAL_OF_RAY(by->radial, x, y)) < 0.1F &&
           track_fits(&by->image, request->guess);
}

twist twist_in_pixels(const pose *motion, const rig *rig, double inverse_depth) {
    twist scaled = pose_log(motion);
    for (int i = 0; i < 6; i++)
        scaled.at[i] *= rig->fx * (i < 3 ? inverse_depth : 1);
    return scaled;
}

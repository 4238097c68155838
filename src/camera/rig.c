#include "camera/rig.h"

#include "camera/rotation.h"

image rig_input_size(const rig *rig, int side) {
    const struct rig_input *input = &rig->inputs[side];
    return (image){rig->is_raw ? input->width : rig->width, rig->is_raw ? input->height : rig->height,
                   .format = side == RIGHT && rig->has_depth ? IMAGE_DISPARITY16 : IMAGE_GREY8};
}

bool rig_raw_position(const rig *rig, int side, double x, double y, double raw[2]) {
    double rectified[3] = {(x - rig->cx) / rig->fx, (y - rig->cy) / rig->fy, 1}, direction[3];
    rotation_apply_inverse(rig->inputs[side].to_rectified, rectified, direction);
    return lens_project(&rig->inputs[side].lens, direction, raw);
}

#include "camera/rig.h"

#include "camera/rotation.h"

image rig_input_size(const rig *rig, int side) {
    const struct rig_input *input = &rig->inputs[side];
    return rig->is_raw ? (image){input->width, input->height, NULL} : (image){rig->width, rig->height, NULL};
}

bool rig_raw_position(const rig *rig, int side, double x, double y, double raw[2]) {
    double rectified[3] = {(x - rig->cx) / rig->fx, (y - rig->cy) / rig->fy, 1}, direction[3];
    rotation_apply_inverse(rig->inputs[side].to_rectified, rectified, direction);
    return lens_project(&rig->inputs[side].lens, direction, raw);
}

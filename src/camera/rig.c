#include "camera/rig.h"

#include "camera/rotation.h"

bool rig_raw_position(const rig *rig, int side, double x, double y, double raw[2]) {
    double rectified[3] = {(x - rig->cx) / rig->fx, (y - rig->cy) / rig->fy, 1}, direction[3];
    rotation_apply_inverse(side ? rig->rectified_from_right : rig->rectified_from_left, rectified, direction);
    return lens_project(&rig->lenses[side], direction, raw);
}

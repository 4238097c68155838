/* A motion, current_from_reference, and the rig, in floats. */
#pragma once

#include "odometry/lens_error.h"
#include "odometry/rigid.h"

typedef struct projector {
    float rotation[9], shift[3]; /* the translation for each pixel of disparity */
    float fx, fy, cx, cy, per_fx, per_fy, width, height;
    float per_disparity;    /* inverse depth */
    radial_map radial;      /* for anchors, which are in the image as it is; observations are free of it */
    radial_map unit_radial; /* of one pixel */
} projector;

/* For ideal lenses. */
static inline projector projector_make(const rig *rig, const pose *motion) {
    double per_disparity = 1 / (rig->fx * rig->baseline_m);
    projector made = {
        .fx = (float)rig->fx,
        .fy = (float)rig->fy,
        .cx = (float)rig->cx,
        .cy = (float)rig->cy,
        .per_fx = (float)(1 / rig->fx),
        .per_fy = (float)(1 / rig->fy),
        .width = (float)rig->width,
        .height = (float)rig->height,
        .per_disparity = (float)per_disparity,
        .unit_radial = radial_map_make(rig, 1),
    };
    for (int i = 0; i < 9; i++)
        made.rotation[i] = (float)motion->rotation[i];
    for (int i = 0; i < 3; i++)
        made.shift[i] = (float)(motion->translation[i] * per_disparity);
    return made;
}

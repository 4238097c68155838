#include "wire/rig_message.h"

#include <string.h>

#include "base/memory.h"
#include "image/image.h"

Slamd__V1__Rig rig_to_message(const rig *rig) {
    Slamd__V1__Rig message = SLAMD__V1__RIG__INIT;
    message.width = rig->width;
    message.height = rig->height;
    message.fx = rig->fx;
    message.fy = rig->fy;
    message.cx = rig->cx;
    message.cy = rig->cy;
    message.baseline = rig->baseline_m;
    message.n_rectified_from_left = COUNT_OF(rig->rectified_from_left);
    message.rectified_from_left = (double *)rig->rectified_from_left;
    return message;
}

bool rig_from_message(const Slamd__V1__Rig *message, rig *result) {
    if (!message || message->width > IMAGE_MAX_SIDE || message->height > IMAGE_MAX_SIDE ||
        message->n_rectified_from_left != COUNT_OF(result->rectified_from_left))
        return false;
    *result = (rig){.width = (int)message->width,
                    .height = (int)message->height,
                    .fx = message->fx,
                    .fy = message->fy,
                    .cx = message->cx,
                    .cy = message->cy,
                    .baseline_m = message->baseline};
    memcpy(result->rectified_from_left, message->rectified_from_left, sizeof result->rectified_from_left);
    return true;
}

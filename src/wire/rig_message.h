/* A rectified rig as slamd.proto's Rig, and back. Private to this folder. Any thread. */
#pragma once

#include <stdbool.h>

#include "camera/rig.h"
#include "slamd.pb-c.h"

/* The message points into `rig`. */
Slamd__V1__Rig rig_to_message(const rig *rig);

/* False if the message is NULL, its size is past the limit, or its rotation is not 3x3. The other numbers may
 * be anything. */
bool rig_from_message(const Slamd__V1__Rig *message, rig *result);

/* The one program that holds every kernel. */
#pragma once

#include "compute/opencl/device.h"

/* Whether a patch is aligned by a block of 32 threads, and not by one. A CPU's compiler takes a minute over
 * the barriers of the former, for code that is slower there. */
bool opencl_team_is_a_block(const opencl_device *device, const plan *plan);

/* Makes the device's context and its program for `plan` where they are not there yet, from the cache or from
 * the source. The device keeps them. NULL on failure. */
cl_program opencl_program(opencl_device *device, const plan *plan, error *error);

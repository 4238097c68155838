/* The one program that holds every kernel. */
#pragma once

#include "compute/opencl/device.h"

/* Makes the device's context and its program for `plan` where they are not there yet, from the cache or from
 * the source. The device keeps them. NULL on failure. */
cl_program opencl_program(opencl_device *device, const plan *plan, error *error);

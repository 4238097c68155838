/* The CPU as devices: one for each instruction set that both this build and this processor have. */
#pragma once

#include "compute/backend.h"
#include "compute/cpu/kernels.h"

void cpu_list(device_list *list);
void cpu_match(device_info *device, const plan *plan);
cpu_kernels cpu_kernels_of(const device_info *device);

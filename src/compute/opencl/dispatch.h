/* The kernels, and the block size that each of them gets on a device. */
#pragma once

#include "compute/opencl/device.h"

typedef enum kernel_id {
    KERNEL_RECTIFY,
    KERNEL_CONVERT,
    KERNEL_REDUCE,
    KERNEL_GRADIENTS,
    KERNEL_INTEGRAL_ROWS,
    KERNEL_INTEGRAL_COLUMNS,
    KERNEL_DETECT,
    KERNEL_SELECT,
    KERNEL_RANK,
    KERNEL_MERGE,
    KERNEL_DESCRIBE,
    KERNEL_STEREO_SEARCH,
    KERNEL_STEREO_PACK,
    KERNEL_NEAREST,
    KERNEL_FOLLOW,
    KERNEL_CORNERS,
    KERNEL_START,
    KERNEL_COUNT,
} kernel_id;

/* The caller releases it. NULL on failure. */
cl_kernel opencl_kernel_create(cl_program program, kernel_id id, error *error);

/* A kernel that the plan does not use gets no threads. */
bool opencl_choose_kernels(opencl_device *device, const plan *plan, kernel_choice choices[KERNEL_COUNT],
                           error *error);

void opencl_match(device_info *device, const plan *plan);

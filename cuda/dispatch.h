/* Finds the CUDA devices, and for each kernel the best variant and block size that a device can really run.
 */
#pragma once

#include "compute/backend.h"
#include "kernels.h"

typedef enum kernel_id {
    KERNEL_UPLOAD,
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
    KERNEL_COUNT,
} kernel_id;

typedef struct chosen_kernel {
    kernel_choice choice;
    const void *function; /* NULL if the plan does not use this kernel */
    int resident_blocks;  /* how many the whole device runs at once */
} chosen_kernel;

void cuda_list(device_list *list);
void cuda_match(device_info *device, const plan *plan);

/* Also makes the device the calling thread's, and fills `limits` with those that the choice was made under.
 */
bool cuda_choose_kernels(int device, const plan *plan, gpu_limits *limits,
                         chosen_kernel kernels[KERNEL_COUNT], error *error);

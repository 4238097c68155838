/* The CUDA back end of a build that has none: it only says so. */
#include "compute/backend.h"

static void no_cuda_list(device_list *list) {
    device_reject(
        device_list_add(list, &cuda_backend, 0),
        "this build has no CUDA code. For an NVIDIA GPU, install the CUDA Toolkit, put nvcc on PATH and "
        "configure again with -DSLAMD_CUDA=ON");
}

const backend cuda_backend = {.name = "cuda", .list = no_cuda_list};

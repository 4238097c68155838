/* Fetches the pair from pinned host memory. As a kernel it can take a new address at each launch of one
 * graph, and the next kernel does not wait for a copy engine. */
#include "kernels.h"

static __global__ void upload(upload_arguments arguments) {
    size_t start = blockIdx.z * arguments.image_pitch;
    const uint4 *from = reinterpret_cast<const uint4 *>(*arguments.source + start);
    uint4 *to = reinterpret_cast<uint4 *>(arguments.pair + start);
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < arguments.image_pitch / sizeof(uint4);
         i += gridDim.x * blockDim.x)
        to[i] = from[i];
}

const kernel_variant upload_variants[] = {{"mapped", (const void *)upload, 30, WARP, 256}, {}};

/* Resamples both raw images: a thread for four pixels. */
#include "kernels.h"

static __global__ void rectify(rectify_arguments arguments) {
    size_t side = blockIdx.z * arguments.image_pitch, first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (first >= arguments.image_pitch)
        return;
    const rectify_entry *entries = arguments.maps + side + first;
    uint32_t four = 0;
    for (int i = 0; i < 4; i++)
        four |= uint32_t{rectify_pixel(arguments.raw + side, arguments.width, entries[i])} << 8 * i;
    *reinterpret_cast<uint32_t *>(arguments.pair + side + first) = four;
}

const kernel_variant rectify_variants[] = {{"map", (const void *)rectify, 30, WARP, 256}, {}};

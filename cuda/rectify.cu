/* Uploads the pair, and resamples both raw images. */
#include "kernels.cuh"
#include "stages/rectify/maths.h"

/* Fetches the pair from pinned host memory, 16 bytes a thread. The next kernel then does not wait for a copy
 * engine. */
static __global__ void upload(upload_arguments arguments) {
    await_input();
    size_t start = blockIdx.z * arguments.image_pitch;
    blocks_copy(arguments.pair + start, arguments.source + start, arguments.image_pitch / sizeof(uint4),
                gridDim.x);
}

/* A thread for four pixels. */
static __global__ void rectify(rectify_arguments arguments) {
    await_input();
    size_t side = blockIdx.z * arguments.image_pitch, first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (first >= arguments.image_pitch)
        return;
    const rectify_entry *entries = arguments.maps + side + first;
    uint32_t word = 0;
    for (int i = 0; i < 4; i++)
        word |= uint32_t{rectify_pixel(arguments.raw + side, arguments.width, entries[i])} << 8 * i;
    *reinterpret_cast<uint32_t *>(arguments.pair + side + first) = word;
}

extern "C" const kernel_variant upload_variants[] = {
    AWAITING_VARIANT("mapped", upload, 256, looping(threads_per_item(1))), {}};
extern "C" const kernel_variant rectify_variants[] = {
    AWAITING_VARIANT("map", rectify, 256, threads_per_item(1)), {}};

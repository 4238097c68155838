/* Realigns the right image: a thread a pixel. The grid's y is the row. */
#include "kernels.cuh"
#include "stages/realign/maths.h"

static __global__ void realign(realign_arguments arguments) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, index = y * arguments.width + x;
    if (x >= arguments.width)
        return;
    realignment by = *arguments.by;
    arguments.realigned[index] = arguments.pair[index];
    arguments.realigned[arguments.image_pitch + index] =
        realign_pixel(arguments.pair + arguments.image_pitch, arguments.width, arguments.height, &by, x, y);
}

extern "C" const kernel_variant realign_variants[] = {
    PLAIN_VARIANT("rows", realign, 256, threads_per_item(1)), {}};

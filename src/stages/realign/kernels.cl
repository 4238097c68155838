/* Realigns the right image: a thread a pixel. The rows are the second dimension. */
#include "device/opencl/block.cl"
#include "stages/realign/maths.h"

__kernel void realign(KERNEL_ARGUMENTS(realign_arguments)) {
    int x = (int)get_global_id(0), y = (int)get_global_id(1), index = y * arguments.width + x;
    if (x >= arguments.width)
        return;
    realignment by = *ARRAY(realignment, lane, arguments.by);
    GLOBAL const uchar *left = ARRAY(uchar, lane, arguments.pair);
    GLOBAL uchar *realigned = ARRAY(uchar, lane, arguments.realigned);
    realigned[index] = left[index];
    realigned[arguments.image_pitch + index] =
        realign_pixel(left + arguments.image_pitch, arguments.width, arguments.height, &by, x, y);
}

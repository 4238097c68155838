/* What the SURF kernels share. */
#pragma once

#include "warp.cuh"

__device__ __forceinline__ integral_image integral_view(const surf_arguments &arguments,
                                                        const uint32_t *sums) {
    return {sums, arguments.width, arguments.height, arguments.stride};
}

/* Positive floats order as their bits do. No response reaches 2^18; the last bin takes all under about 2^-14.
 */
__device__ __forceinline__ int response_bin(float response) {
    constexpr int SHIFT = 23 - 6, TOP = (127 + 18) << 6;
    return int_clamp(TOP - (__float_as_int(response) >> SHIFT), 0, RESPONSE_BINS - 1);
}

/* Work among the threads of one warp. All 32 must call these. */
#pragma once

#include "kernels.h"

constexpr unsigned ALL_LANES = 0xFFFFFFFFU;

__device__ __forceinline__ int lane_index() {
    return threadIdx.x % WARP;
}

__device__ __forceinline__ int warp_index() {
    return threadIdx.x / WARP;
}

__device__ __forceinline__ int warp_count() {
    return blockDim.x / WARP;
}

/* The sum over this lane and those before it. */
__device__ __forceinline__ uint32_t warp_running_sum(uint32_t value) {
    for (int distance = 1; distance < WARP; distance *= 2) {
        uint32_t before = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane_index() >= distance ? before : 0;
    }
    return value;
}

/* The sum over each aligned group of `lanes`, in all of them. */
template <typename T> __device__ __forceinline__ T warp_sum(T value, int lanes = WARP) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

template <typename T> __device__ __forceinline__ T warp_max(T value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

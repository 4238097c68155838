/* What every stage's kernels share. A launch covers both images: the grid's z is the side. */
#pragma once

#include "device/kernel.h"
#include "device/portable.h"
#include "image/image.h"

constexpr int WARP = 32;

constexpr item_share threads_per_item(int threads) {
    return {threads, 0, false};
}

constexpr item_share items_per_block(int items) {
    return {0, items, false};
}

constexpr item_share looping(item_share share) {
    return {share.item_threads, share.block_items, true};
}

/* From sm_90 on, a kernel that begins with this can be launched while the one before it still runs. It waits
 * here for that kernel's end, and then lets the next be launched. */
__device__ __forceinline__ void await_input() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* By the grid's first `blocks` blocks, in units of 16 bytes. */
__device__ __forceinline__ void blocks_copy(void *__restrict__ to, const void *__restrict__ from,
                                            size_t units, unsigned blocks) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < units; i += blocks * blockDim.x)
        static_cast<uint4 *>(to)[i] = static_cast<const uint4 *>(from)[i];
}

/* One of a kernel's variants, whose blocks are whole warps, and which runs on every CUDA device. */
#define PLAIN_VARIANT(name, function, most_threads, share)                                                   \
    { name, (const void *)(function), most_threads, share, WARP, 30 }

/* The same for a kernel that begins with await_input. */
#define AWAITING_VARIANT(name, function, most_threads, share)                                                \
    { name, (const void *)(function), most_threads, share, WARP, 30, true }

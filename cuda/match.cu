/* Each descriptor's two nearest among the other side's: a warp a descriptor. */
#include "stages/match/maths.h"
#include "warp.cuh"

template <int LENGTH>
static __device__ nearest search(const nearest_arguments &arguments, int side, int index) {
    const int16_t *query = static_cast<const int16_t *>(arguments.descriptors[side]) + index * LENGTH;
    return nearest_search(
        static_cast<const int16_t *>(__builtin_assume_aligned(query, 16)),
        static_cast<const int16_t *>(__builtin_assume_aligned(arguments.descriptors[!side], 16)),
        arguments.counts[!side], LENGTH, lane_index(), WARP);
}

template <bool IS_BINARY> static __global__ void find_nearest(const nearest_arguments arguments) {
    int side = blockIdx.z, index = arguments.range.first + blockIdx.x * warp_count() + warp_index();
    if (index >= min(arguments.counts[side], arguments.range.end))
        return;
    nearest found;
    if (IS_BINARY)
        found = hamming_search(static_cast<const uint32_t *>(arguments.descriptors[side]) + index,
                               arguments.counts[side],
                               static_cast<const uint32_t *>(arguments.descriptors[!side]),
                               arguments.counts[!side], lane_index(), WARP);
    else
        found =
            arguments.length == 64 ? search<64>(arguments, side, index) : search<128>(arguments, side, index);
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        found = nearest_merge(found, warp_swap(found, distance));
    if (lane_index() == 0)
        arguments.found[side][index] = found;
}

extern "C" const kernel_variant nearest_variants[] = {
    PLAIN_VARIANT("warp a descriptor", find_nearest<false>, 256, threads_per_item(WARP)), {}};
extern "C" const kernel_variant nearest_bits_variants[] = {
    PLAIN_VARIANT("warp a descriptor", find_nearest<true>, 256, threads_per_item(WARP)), {}};

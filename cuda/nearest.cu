/* Each descriptor's two nearest among the other side's: a warp a descriptor. */
#include "warp.cuh"

template <int LENGTH>
static __device__ nearest search(const int16_t *query, const int16_t *targets, int count) {
    return nearest_search(static_cast<const int16_t *>(__builtin_assume_aligned(query, 16)),
                          static_cast<const int16_t *>(__builtin_assume_aligned(targets, 16)), count, LENGTH,
                          lane_index(), WARP);
}

static __global__ void find_nearest(const nearest_arguments arguments) {
    const nearest_task &task = arguments.task;
    int side = blockIdx.z, index = arguments.first + blockIdx.x * warp_count() + warp_index();
    if (index >= task.counts[side])
        return;
    const int16_t *query = task.descriptors[side] + index * task.length, *targets = task.descriptors[!side];
    nearest found = task.length == 64 ? search<64>(query, targets, task.counts[!side])
                                      : search<128>(query, targets, task.counts[!side]);
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        found = nearest_merge(found, warp_swap(found, distance));
    if (lane_index() == 0)
        task.found[side][index] = found;
}

const kernel_variant nearest_variants[] = {{"warp a descriptor", (const void *)find_nearest, 30, WARP, 256},
                                           {}};

/* The kernels of dense depth that CUDA shares with OpenCL. */
#include "kernels.cuh"
#include "stages/depth/pixel_kernels.h"

#define THREAD_AN_ITEM(function)                                                                             \
    {                                                                                                        \
        PLAIN_VARIANT("pixels", function, 256, threads_per_item(1)), {}                                      \
    }

extern "C" const kernel_variant depth_descriptors_variants[] = {
    PLAIN_VARIANT("pixels", depth_descriptors, 128, threads_per_item(1)), {}};
extern "C" const kernel_variant depth_left_right_variants[] = THREAD_AN_ITEM(depth_left_right);
extern "C" const kernel_variant depth_medians_variants[] = THREAD_AN_ITEM(depth_medians);
extern "C" const kernel_variant depth_means_and_trees_variants[] = {
    PLAIN_VARIANT("tiles", depth_means_and_trees, 512, items_per_block(SPECKLE_TILE)), {}};
extern "C" const kernel_variant depth_join_trees_variants[] = THREAD_AN_ITEM(depth_join_trees);
extern "C" const kernel_variant depth_count_regions_variants[] = THREAD_AN_ITEM(depth_count_regions);
extern "C" const kernel_variant depth_sweep_speckles_variants[] = THREAD_AN_ITEM(depth_sweep_speckles);

/* The kernels of binary features, which CUDA shares with OpenCL. */
#include "kernels.cuh"
#include "stages/binary/kernels.h"

static_assert(int{BLUR_WORDS} == STRIP_THREADS && int{RESPONSE_PITCH} == STRIP_THREADS,
              "a thread takes a column");
static_assert(BLUR_ROWS % STRIP_HEIGHT == 0 && (PEAKS_ROWS + 2) % STRIP_HEIGHT == 0,
              "a tile has whole strips");

#define BLOCK_AN_ITEM(name, function, threads)                                                               \
    {                                                                                                        \
        PLAIN_VARIANT(name, function, threads, items_per_block(1)), {}                                       \
    }

extern "C" const kernel_variant binary_fine_bases_variants[] = BLOCK_AN_ITEM("tiles", binary_fine_bases, 256);
extern "C" const kernel_variant binary_coarse_bases_variants[] =
    BLOCK_AN_ITEM("tiles", binary_coarse_bases, 512);
extern "C" const kernel_variant binary_layers_variants[] = BLOCK_AN_ITEM("tiles", binary_layers, 512);
extern "C" const kernel_variant binary_peaks_variants[] = BLOCK_AN_ITEM("tiles", binary_peaks, 256);
extern "C" const kernel_variant binary_describe_variants[] =
    BLOCK_AN_ITEM("block a keypoint", binary_describe, 64);

/* The reference pyramid kernels. */
#include "compute/cpu/kernels.h"

static void plain_convert(const uint8_t *pixels, float *intensity, size_t count) {
    for (size_t i = 0; i < count; i++)
        intensity[i] = pyramid_intensity(pixels[i]);
}

static void plain_reduce(const pyramid_level *finer, const pyramid_level *level, int y, float *scratch) {
    (void)scratch;
    for (int x = 0; x < level->width; x++)
        level->intensity[y * level->width + x] =
            pyramid_reduce_at(finer->intensity, finer->width, finer->height, x, y);
}

static void plain_gradients(const pyramid_level *level, int y, gradient_weights weights) {
    for (int x = 0; x < level->width; x++)
        pyramid_gradients_at(level->intensity, level->width, level->height, x, y, weights, level->dx,
                             level->dy);
}

void cpu_kernels_use_plain_pyramid(cpu_kernels *kernels) {
    kernels->convert = plain_convert;
    kernels->reduce = plain_reduce;
    kernels->gradients = plain_gradients;
}

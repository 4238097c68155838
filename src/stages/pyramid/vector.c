/* The pyramid kernels with the edges taken out of their loops, which the compiler then vectorises. */
#include "device/cpu/vector.h"
#include "stages/pyramid/stage.h"

static void vector_convert(const uint8_t *restrict pixels, float *restrict intensity, size_t count) {
    for (size_t i = 0; i < count; i++)
        intensity[i] = pyramid_intensity(pixels[i]);
}

static void vector_reduce(const pyramid_level *finer, const pyramid_level *level, int y,
                          float *restrict scratch) {
    int width = finer->width, half = level->width;
    const float *rows[5];
    for (int i = 0; i < 5; i++)
        rows[i] = finer->intensity + (ptrdiff_t)pyramid_mirror(2 * y + i - 2, finer->height) * width;
    float *columns = scratch + LANES;
    for (int x = 0; x < width; x++)
        columns[x] = pyramid_binomial(rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x]);
    for (int beyond = 1; beyond <= 2; beyond++) {
        columns[-beyond] = columns[pyramid_mirror(-beyond, width)];
        columns[width - 1 + beyond] = columns[pyramid_mirror(width - 1 + beyond, width)];
    }
    float *out = level->intensity + (ptrdiff_t)y * half;
    ptrdiff_t x = 0;
    for (; x + LANES < half; x += LANES) {
        floats taps[5];
        for (int i = 0; i < 5; i++) {
            const float *first = columns + 2 * x + i - 2;
            taps[i] = (floats)uints_evens(uints_load(first), uints_load(first + LANES));
        }
        uints_store(out + x, (uints)PYRAMID_BINOMIAL(taps[0], taps[1], taps[2], taps[3], taps[4]));
    }
    for (; x < half; x++) {
        const float *centre = columns + 2 * x;
        out[x] = pyramid_binomial(centre[-2], centre[-1], centre[0], centre[1], centre[2]);
    }
}

static void gradients_inside(const float *above, const float *row, const float *below, int width,
                             gradient_weights weights, float *restrict dx, float *restrict dy) {
    for (int x = 1; x < width - 1; x++)
        pyramid_gradients(above, row, below, x - 1, x, x + 1, weights, &dx[x], &dy[x]);
}

static void vector_gradients(const pyramid_level *level, int y, gradient_weights weights) {
    int width = level->width, height = level->height;
    ptrdiff_t start = (ptrdiff_t)y * width;
    const float *row = level->intensity + start;
    gradients_inside(y > 0 ? row - width : row, row, y < height - 1 ? row + width : row, width, weights,
                     level->dx + start, level->dy + start);
    pyramid_gradients_at(level->intensity, width, height, 0, y, weights, level->dx, level->dy);
    pyramid_gradients_at(level->intensity, width, height, width - 1, y, weights, level->dx, level->dy);
}

#ifdef VECTOR_NEON
VECTOR_FUNCTION void store_fractions(float *to, uint8x16_t low_halves, uint8x16_t high_halves) {
    uint16x8_t low = (uint16x8_t)low_halves, high = (uint16x8_t)high_halves;
    vst1q_f32(to, vcvtq_n_f32_u32((uints)vzip1q_u16(low, high), 32));
    vst1q_f32(to + LANES, vcvtq_n_f32_u32((uints)vzip2q_u16(low, high), 32));
}

/* Without a division, which is slow here. In base 256, grey / 255 is the digit `grey` repeated for ever. Four
 * digits, the last one raised to stand for the rest, round to the same float for each of the 256 greys. */
static void neon_convert(const uint8_t *pixels, float *intensity, size_t count) {
    size_t i = 0;
    for (; i + 16 <= count; i += 16) {
        uint8x16_t grey = vld1q_u8(pixels + i), last = vqaddq_u8(grey, vminq_u8(grey, vdupq_n_u8(1)));
        store_fractions(intensity + i, vzip1q_u8(last, grey), vzip1q_u8(grey, grey));
        store_fractions(intensity + i + 8, vzip2q_u8(last, grey), vzip2q_u8(grey, grey));
    }
    vector_convert(pixels + i, intensity + i, count - i);
}

const pyramid_loops CPU_VARIANT(pyramid_loops) = {neon_convert, vector_reduce, vector_gradients};
#else
const pyramid_loops CPU_VARIANT(pyramid_loops) = {vector_convert, vector_reduce, vector_gradients};
#endif

/* The pyramid kernels with the edges taken out of their loops, which the compiler then vectorises. */
#include "device/cpu/vector.h"
#include "stages/pyramid/stage.h"

static void vector_convert(const uint8_t *restrict pixels, float *restrict intensity, size_t count) {
    for (size_t i = 0; i < count; i++)
        intensity[i] = pyramid_intensity(pixels[i]);
}

VECTOR_FUNCTION floats columns_smooth(const float *const rows[5], ptrdiff_t x) {
    floats taps[5];
    for (int i = 0; i < 5; i++)
        taps[i] = floats_load(rows[i] + x);
    return PYRAMID_BINOMIAL(taps[0], taps[1], taps[2], taps[3], taps[4]);
}

/* The even and the odd columns are kept apart, so that the pass along the row has only plain loads. */
static void vector_reduce(const pyramid_level *finer, const pyramid_level *level, int y,
                          float *restrict scratch) {
    int width = finer->width, half = level->width;
    const float *rows[5];
    for (int i = 0; i < 5; i++)
        rows[i] = finer->intensity + (ptrdiff_t)pyramid_mirror(2 * y + i - 2, finer->height) * width;
    float *evens = scratch + LANES, *odds = evens + (ptrdiff_t)(half / LANES + 2) * LANES;
    int whole = width < 2 * LANES ? 0 : width / 2;
    for (int next = 0; next < whole; next += LANES) {
        ptrdiff_t x = int_min(next, whole - LANES); /* the last may overlap the one before it */
        uints low = (uints)columns_smooth(rows, 2 * x), high = (uints)columns_smooth(rows, 2 * x + LANES);
        uints_store(evens + x, uints_evens(low, high));
        uints_store(odds + x, uints_odds(low, high));
    }
    for (int x = -2; x <= 2 * half; x = x == -1 ? 2 * whole : x + 1) {
        int at = pyramid_mirror(x, width);
        (x & 1 ? odds : evens)[x >> 1] =
            pyramid_binomial(rows[0][at], rows[1][at], rows[2][at], rows[3][at], rows[4][at]);
    }
    float *restrict out = level->intensity + (ptrdiff_t)y * half;
    for (int x = 0; x < half; x++)
        out[x] = pyramid_binomial(evens[x - 1], odds[x - 1], evens[x], odds[x], evens[x + 1]);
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

/* Rectification in vectors of 16-bit lanes. Each 16 bytes of a vector hold one run of a block. */
#include "device/cpu/vector.h"
#include "stages/rectify/stage.h"

enum { VECTOR_PIXELS = 2 * LANES, BLOCKS_AHEAD = 16, ROWS_AHEAD = 4 };

typedef uint8_t pixel_bytes __attribute__((vector_size(VECTOR_PIXELS)));

/* Times RECTIFY_UNIT. */
VECTOR_FUNCTION ushorts bytes_mix(ushorts a, ushorts b, ushorts share) {
    return (a << 8) + (b - a) * share;
}

/* Each pixel's two neighbours, from the first row or from the second. */
VECTOR_FUNCTION ushorts rows_mix(uchars first, uchars second, uchars indices, ushorts right) {
    ushorts pairs = (ushorts)(uchars_look_up(first, indices) | uchars_look_up(second, indices ^ PLACE_BELOW));
    return bytes_mix(pairs & 255, pairs >> 8, right);
}

/* The block's pixels from `first` on. */
VECTOR_FUNCTION void runs_rectify(const uint8_t *raw, ptrdiff_t width, const rectify_block *block, int first,
                                  uint8_t *rectified) {
    pixel_bytes places;
    memcpy(&places, block->places + first, sizeof places);
    uchars indices = (uchars)(__builtin_convertvector(places, ushorts) * 0x0101 + 0x0100), rows[3];
    for (int y = 0; y < 3; y++)
        rows[y] = uchars_tables(raw + y * width, block->starts + first / RUN_PIXELS);
    ushorts fractions = (ushorts)uints_load(block->fractions + first), right = fractions & 255,
            down = fractions >> 8;
    ushorts upper = rows_mix(rows[0], rows[1], indices, right),
            lower = rows_mix(rows[1], rows[2], indices, right);
    /* The blend of the rows has 24 bits, so their high and low bytes are blended apart. */
    ushorts high = bytes_mix(upper >> 8, lower >> 8, down), low = bytes_mix(upper & 255, lower & 255, down);
    pixel_bytes greys = __builtin_convertvector((high + (low >> 8) + RECTIFY_UNIT / 2) >> 8, pixel_bytes);
    memcpy(rectified + first, &greys, sizeof greys);
}

static void vector_rectify(const uint8_t *raw, int width, const rectify_entry *map,
                           const rectify_block *block, uint8_t *restrict rectified, int count) {
    for (; count >= BLOCK_PIXELS;
         count -= BLOCK_PIXELS, block++, map += BLOCK_PIXELS, rectified += BLOCK_PIXELS) {
        const uint8_t *later = (const uint8_t *)(block + BLOCKS_AHEAD);
        __builtin_prefetch(later);
        __builtin_prefetch(later + sizeof *block / 2);
        __builtin_prefetch(raw + block->starts[0] + (ptrdiff_t)ROWS_AHEAD * width);
        /* If any run has a window, there is one at 0 for the others to read. */
        for (int first = 0; block->scattered != (1U << BLOCK_RUNS) - 1 && first < BLOCK_PIXELS;
             first += VECTOR_PIXELS)
            runs_rectify(raw, width, block, first, rectified);
        for (uint32_t runs = block->scattered; runs; runs &= runs - 1) {
            KEEP_LOOP
            for (int i = __builtin_ctz(runs) * RUN_PIXELS, end = i + RUN_PIXELS; i < end; i++)
                rectified[i] = rectify_pixel(raw, width, map[i]);
        }
    }
    for (int i = 0; i < count; i++)
        rectified[i] = rectify_pixel(raw, width, map[i]);
}

const rectify_loops CPU_VARIANT(rectify_loops) = {vector_rectify};

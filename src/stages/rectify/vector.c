/* Rectification in vectors. Neighbours mostly come from 16 raw pixels of three rows, so those are loaded
 * whole, and each lane looks its own up. */
#include "device/cpu/vector.h"
#include "stages/rectify/stage.h"

rectify_function rectify_in_vectors_avx2, CPU_VARIANT(rectify_in_vectors);

#ifdef VECTOR_AVX512

/* Sixteen neighbours would not fit. */
const rectify_loops rectify_loops_avx512 = {rectify_in_vectors_avx2};

#else

enum { TABLE_BYTES = 16, BATCH = 256 };

/* Each lane's two pixels of a row, mixed by its two weights. */
VECTOR_FUNCTION ints row_mix(const uint8_t *row, uints indices, uints weights) {
    dots sums = {0};
    dots_add(&sums, (uints)uchars_look_up(uchars_table(row), (uchars)indices) & 0x00FF00FF, weights);
    return dots_total(&sums);
}

/* False if the neighbours are too far apart, or too near the image's end. */
VECTOR_FUNCTION bool neighbours_rectify(const uint8_t *raw, int width, int last_start,
                                        const rectify_entry *map, uint32_t *greys) {
    int start = (int)map[0].offset - (map[LANES - 1].offset < map[0].offset ? width : 0);
    uints low = uints_load(map), high = uints_load(map + LANES / 2);
    ints column = (ints)uints_evens(low, high) - start, is_below = column >= width;
    column -= is_below & width;
    if (start < 0 || start > last_start ||
        uchars_at_most((uchars){0} + 1, (uchars)((column < 0) | (column > TABLE_BYTES - 2))))
        return false;
    typedef uint64_t entries __attribute__((vector_size(4 * LANES)));
    uints fractions = uints_evens((uints)((entries)low >> 32), (uints)((entries)high >> 32)),
          weights = (RECTIFY_UNIT - (fractions & 0xFFFF)) | fractions << 16,
          indices = (uints)(column | (column + 1) << 16);
    const uint8_t *row = raw + start;
    ints first = row_mix(row, indices, weights), second = row_mix(row + width, indices, weights),
         third = row_mix(row + (ptrdiff_t)2 * width, indices, weights);
    ints upper = (is_below & second) | (~is_below & first), lower = (is_below & third) | (~is_below & second);
    uints_store(greys, (uints)RECTIFY_BLEND_ROWS(upper, lower, (ints)(fractions >> 16)));
    return true;
}

void CPU_VARIANT(rectify_in_vectors)(const uint8_t *raw, image size, const rectify_entry *map,
                                     uint8_t *restrict rectified, int count) {
    int width = size.width, last_start = (size.height - 2) * width - TABLE_BYTES;
    for (; count >= BATCH; count -= BATCH, map += BATCH, rectified += BATCH) {
        uint32_t greys[BATCH];
        for (int first = 0; first < BATCH; first += LANES) {
            if (neighbours_rectify(raw, width, last_start, map + first, greys + first))
                continue;
            KEEP_LOOP
            for (int i = first; i < first + LANES; i++)
                greys[i] = rectify_pixel(raw, width, map[i]);
        }
        for (int i = 0; i < BATCH; i++)
            rectified[i] = (uint8_t)greys[i];
    }
    for (int i = 0; i < count; i++)
        rectified[i] = rectify_pixel(raw, width, map[i]);
}

const rectify_loops CPU_VARIANT(rectify_loops) = {CPU_VARIANT(rectify_in_vectors)};

#endif

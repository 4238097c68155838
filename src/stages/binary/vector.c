/* The loops for binary features. The compiler vectorises all but these. */
#include "device/cpu/vector.h"
#include "stages/binary/describe_loops.h"
#include "stages/binary/detect_loops.h"

MATHS_FUNCTION void row_blur(const uint16_t *from, uint16_t *to, ptrdiff_t count, ptrdiff_t spacing,
                             int layer) {
    for (ptrdiff_t x = 0; x < count; x += sizeof(uints) / sizeof *from) {
        const uint16_t *at = from + x;
        uints middle = uints_load(at);
        uints_store(to + x,
                    BLUR(uints_mean_of_halves, layer, uints_load(at - 2 * spacing), uints_load(at - spacing),
                         middle, uints_load(at + spacing), uints_load(at + 2 * spacing)));
    }
}

VECTOR_FUNCTION floats floats_largest_of_three(const float *middle) {
    return floats_max(floats_max(floats_load(middle - 1), floats_load(middle + 1)), floats_load(middle));
}

MATHS_FUNCTION uint32_t run_find_peaks(const float *responses, int pitch, float bar) {
    uint32_t bits = 0;
    for (int x = 0; x < RUN_SAMPLES; x += LANES) {
        const float *at = responses + x;
        floats own = floats_load(at);
        floats before = floats_max(floats_max(bar + (floats){0}, floats_load(at - 1)),
                                   floats_largest_of_three(at - pitch));
        floats after = floats_max(floats_load(at + 1), floats_largest_of_three(at + pitch));
        bits |= (floats_above(own, before) & ~floats_above(after, own)) << x;
    }
    return bits;
}

const binary_loops CPU_VARIANT(binary_loops) = {build_loop, search_loop, describe_loop};

/* The reference loops for binary features. */
#include "stages/binary/describe_loops.h"
#include "stages/binary/detect_loops.h"

MATHS_FUNCTION void row_blur(const uint16_t *restrict from, uint16_t *restrict to, ptrdiff_t count,
                             ptrdiff_t spacing, int layer) {
    for (ptrdiff_t x = 0; x < count; x++) {
        const uint16_t *at = from + x;
        to[x] = BLUR(sample_mean, layer, at[-2 * spacing], at[-spacing], at[0], at[spacing], at[2 * spacing]);
    }
}

MATHS_FUNCTION uint32_t run_find_peaks(const float *responses, int pitch, float bar) {
    uint32_t bits = 0;
    for (int x = 0; x < RUN_SAMPLES; x++)
        bits |= (uint32_t)(responses[x] > bar && beats_own_layer(responses + x, pitch, bar)) << x;
    return bits;
}

const binary_loops binary_loops_scalar = {build_loop, search_loop, describe_loop};

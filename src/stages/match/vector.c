/* The searches for one descriptor's nearest. */
#include "device/cpu/vector.h"
#include "stages/match/stage.h"

/* With the usual length as a constant, the compiler vectorises it. It only reads, and under ThreadSanitizer
 * its reads would be half of every short run. */
__attribute__((no_sanitize("thread"))) static nearest
vector_nearest(const int16_t *query, const int16_t *targets, int count, int length) {
    return length == 64 ? nearest_search(query, targets, count, 64, 0, 1)
                        : nearest_search(query, targets, count, length, 0, 1);
}

/* A target in each lane. A byte's count stays under 256 over all words. */
__attribute__((no_sanitize("thread"))) static nearest
vector_nearest_bits(const uint32_t *own, int own_count, const uint32_t *targets, int count) {
    static const uint8_t ones_in_nibble[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    uchars table = uchars_table(ones_in_nibble);
    ptrdiff_t pitch = hamming_pitch(count);
    uints query[HAMMING_WORDS];
    for (ptrdiff_t word = 0; word < HAMMING_WORDS; word++)
        query[word] = own[word * hamming_pitch(own_count)] + (uints){0};
    nearest found = nearest_none();
    for (int first = 0; first < count; first += LANES) {
        uchars bytes = {0};
        for (ptrdiff_t word = 0; word < HAMMING_WORDS; word++) {
            uints differing = query[word] ^ uints_load(targets + word * pitch + first);
            bytes += uchars_look_up(table, (uchars)differing & 15) +
                     uchars_look_up(table, (uchars)(differing >> 4) & 15);
        }
        uints halves = ((uints)bytes & 0xFF00FF) + ((uints)bytes >> 8 & 0xFF00FF);
        uints distances = (halves & 0xFFFF) + (halves >> 16);
        unsigned nearer = floats_above((float)found.second + (floats){0}, floats_from_signed(distances));
        for (; nearer && first + __builtin_ctz(nearer) < count; nearer &= nearer - 1) {
            int lane = __builtin_ctz(nearer);
            found = nearest_merge(found, (nearest){first + lane, (int32_t)distances[lane], INT32_MAX});
        }
    }
    return found;
}

const match_loops CPU_VARIANT(match_loops) = {vector_nearest, vector_nearest_bits};

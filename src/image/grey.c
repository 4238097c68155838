#include "image/grey.h"

#include <string.h>

void grey_scale_set(grey_scale *scale, int maximum) {
    if (scale->maximum == maximum)
        return;
    scale->maximum = maximum;
    memset(scale->table, 255, sizeof scale->table);
    for (int value = 0; value < maximum; value++)
        scale->table[value] = (uint8_t)((510 * value + maximum) / (2 * maximum));
}

/* BT.601's 0.299, 0.587 and 0.114, in 15 bits. */
static inline uint8_t luma(uint8_t red, uint8_t green, uint8_t blue) {
    return (uint8_t)((red * 9798 + green * 19235 + blue * 3735 + 16384) >> 15);
}

/* A loop for each stride, since the compiler vectorises only a constant one. */
static inline __attribute__((always_inline)) void mix_loops(const uint8_t *restrict samples, int channels,
                                                            uint8_t *restrict grey, size_t count) {
    if (channels == 3) {
        for (size_t i = 0; i < count; i++)
            grey[i] = luma(samples[3 * i], samples[3 * i + 1], samples[3 * i + 2]);
    } else {
        for (size_t i = 0; i < count; i++)
            grey[i] = luma(samples[4 * i], samples[4 * i + 1], samples[4 * i + 2]);
    }
}

#ifdef __x86_64__
/* Plain x86-64 has no byte shuffle to part the channels with. */
__attribute__((target("avx2"))) static void mix_avx2(const uint8_t *restrict samples, int channels,
                                                     uint8_t *restrict grey, size_t count) {
    mix_loops(samples, channels, grey, count);
}
#endif

static void mix(const uint8_t *samples, int channels, uint8_t *grey, size_t count) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        mix_avx2(samples, channels, grey, count);
        return;
    }
#endif
    mix_loops(samples, channels, grey, count);
}

static inline uint8_t sample_scaled(sample_format format, const uint8_t *samples, size_t index) {
    int value = format.sample_bytes == 2 ? samples[2 * index] << 8 | samples[2 * index + 1] : samples[index];
    return format.scale ? format.scale->table[value] : (uint8_t)value;
}

void grey_from_samples(const sample_format *format, const uint8_t *samples, uint8_t *grey, size_t count) {
    sample_format local = *format; /* or each store to `grey` would have it read again */
    size_t channels = (size_t)local.channels;
    if (channels < 3) {
        for (size_t i = 0; i < count; i++)
            grey[i] = sample_scaled(local, samples, i * channels);
    } else if (local.scale) {
        for (size_t i = 0; i < count; i++)
            grey[i] = luma(sample_scaled(local, samples, i * channels),
                           sample_scaled(local, samples, i * channels + 1),
                           sample_scaled(local, samples, i * channels + 2));
    } else {
        mix(samples, local.channels, grey, count);
    }
}

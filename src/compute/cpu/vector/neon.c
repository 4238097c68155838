/* The vector kernels for NEON, which every 64-bit Arm processor has. */
#include <arm_neon.h>

#define LANES 4
#include "compute/cpu/vector/vector.h"

VECTOR_FUNCTION uints uints_running_sum(const uint8_t *bytes) {
    uint32_t four;
    memcpy(&four, bytes, sizeof four);
    uint16x4_t zero = vdup_n_u16(0), sums = vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(four))));
    sums = vadd_u16(sums, vext_u16(zero, sums, 3));
    return vaddl_u16(sums, vext_u16(zero, sums, 2));
}

VECTOR_FUNCTION uints uints_spread_last(uints value) {
    return vdupq_laneq_u32(value, 3);
}

VECTOR_FUNCTION uints uints_evens(uints low, uints high) {
    return vuzp1q_u32(low, high);
}

VECTOR_FUNCTION void uints_gather_pairs(const uint32_t *base, const uint32_t *offsets, uints *first,
                                        uints *second) {
    uints low = vcombine_u32(vld1_u32(base + offsets[0]), vld1_u32(base + offsets[1]));
    uints high = vcombine_u32(vld1_u32(base + offsets[2]), vld1_u32(base + offsets[3]));
    *first = vuzp1q_u32(low, high);
    *second = vuzp2q_u32(low, high);
}

/* NEON multiplies and accumulates in one instruction, so a lane's two halves stay apart until the end. */
struct dots {
    int32x4_t low, high;
};

VECTOR_FUNCTION void dots_add(dots *sums, uints a, uints b) {
    sums->low = vmlal_s16(sums->low, vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    sums->high = vmlal_high_s16(sums->high, (int16x8_t)a, (int16x8_t)b);
}

VECTOR_FUNCTION ints dots_total(const dots *sums) {
    return vpaddq_s32(sums->low, sums->high);
}

VECTOR_FUNCTION ints ints_clamp(ints value, int low, int high) {
    return vminq_s32(vmaxq_s32(value, vdupq_n_s32(low)), vdupq_n_s32(high));
}

VECTOR_FUNCTION floats floats_max(floats a, floats b) {
    return vmaxq_f32(a, b);
}

VECTOR_FUNCTION unsigned floats_above(floats a, floats b) {
    return vaddvq_u32(vcgtq_f32(a, b) & (uint32x4_t){1, 2, 4, 8});
}

#include "compute/cpu/vector/kernels.h"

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

void cpu_kernels_use_neon(cpu_kernels *kernels) {
    cpu_kernels_use_vectors(kernels);
    kernels->convert = neon_convert;
}

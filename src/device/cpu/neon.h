/* vector.h's operations for NEON, which every 64-bit Arm processor has. */
#pragma once

#include <arm_neon.h>

VECTOR_FUNCTION uints uints_running_sum(const uint8_t *bytes) {
    uint32_t packed;
    memcpy(&packed, bytes, sizeof packed);
    uint16x4_t zero = vdup_n_u16(0), sums = vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(packed))));
    sums = vadd_u16(sums, vext_u16(zero, sums, 3));
    return vaddl_u16(sums, vext_u16(zero, sums, 2));
}

VECTOR_FUNCTION uints uints_from_byte_pairs(const uint8_t *low, const uint8_t *high) {
    uint32_t words[2];
    memcpy(&words[0], low, sizeof words[0]);
    memcpy(&words[1], high, sizeof words[1]);
    return (uints)vmovl_u8(vzip1_u8(vcreate_u8(words[0]), vcreate_u8(words[1])));
}

VECTOR_FUNCTION uints uints_spread_last(uints value) {
    return vdupq_laneq_u32(value, 3);
}

VECTOR_FUNCTION uints uints_evens(uints low, uints high) {
    return vuzp1q_u32(low, high);
}

VECTOR_FUNCTION uints uints_odds(uints low, uints high) {
    return vuzp2q_u32(low, high);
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

VECTOR_FUNCTION float floats_highest(floats value) {
    return vmaxvq_f32(value);
}

VECTOR_FUNCTION unsigned floats_above(floats a, floats b) {
    return vaddvq_u32(vcgtq_f32(a, b) & (uint32x4_t){1, 2, 4, 8});
}

VECTOR_FUNCTION uints uints_mean_of_halves(uints a, uints b) {
    return (uints)vrhaddq_u16((uint16x8_t)a, (uint16x8_t)b);
}

VECTOR_FUNCTION shorts shorts_from_low_halves(uints low, uints high) {
    return vuzp1q_s16((int16x8_t)low, (int16x8_t)high);
}

VECTOR_FUNCTION uints uints_from_shorts(shorts value, bool second) {
    return (uints)(second ? vmovl_high_s16(value) : vmovl_s16(vget_low_s16(value)));
}

VECTOR_FUNCTION shorts shorts_high_product(shorts a, shorts b) {
    return vuzp2q_s16((int16x8_t)vmull_s16(vget_low_s16(a), vget_low_s16(b)),
                      (int16x8_t)vmull_high_s16(a, b));
}

VECTOR_FUNCTION bool shorts_any_above(shorts a, shorts b) {
    return vmaxvq_u16(vcgtq_s16(a, b)) != 0;
}

VECTOR_FUNCTION uchars uchars_min(uchars a, uchars b) {
    return vminq_u8(a, b);
}

VECTOR_FUNCTION uchars uchars_spread_least(uchars value) {
    return vdupq_n_u8(vminvq_u8(value));
}

VECTOR_FUNCTION uchars uchars_from_before(uchars before, uchars value) {
    return vextq_u8(before, value, 15);
}

VECTOR_FUNCTION uchars uchars_from_after(uchars value, uchars after) {
    return vextq_u8(value, after, 1);
}

VECTOR_FUNCTION uchars uchars_table(const uint8_t *entries) {
    return vld1q_u8(entries);
}

VECTOR_FUNCTION uchars uchars_tables(const uint8_t *base, const uint32_t *offsets) {
    return vld1q_u8(base + offsets[0]);
}

VECTOR_FUNCTION uchars uchars_look_up(uchars table, uchars indices) {
    return vqtbl1q_u8(table, indices);
}

VECTOR_FUNCTION uint64_t uchars_at_most(uchars a, uchars b) {
    uint8x16_t bits = vcleq_u8(a, b) & (uint8x16_t){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}

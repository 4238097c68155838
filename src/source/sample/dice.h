/* Seeded random numbers for building the scene. C leaves the order of a call's arguments and of an
 * expression's operands open, so roll once a statement: every compiler must build the same scene. */
#pragma once

#include <stdint.h>

typedef struct dice {
    uint32_t count;
} dice;

/* A bijection in which each bit of the input reaches each bit of the output. */
static inline uint32_t dice_hash(uint32_t value) {
    value = (value ^ (value >> 16)) * 0x9e3779b1u;
    value = (value ^ (value >> 15)) * 0x85ebca6bu;
    return value ^ (value >> 16);
}

static inline uint32_t dice_bits(dice *dice) {
    return dice_hash(++dice->count);
}

static inline double dice_roll(dice *dice, double low, double high) {
    return low + (high - low) * (dice_bits(dice) * 0x1p-32);
}

/* Seeded random numbers that are the same on every machine: a 64-bit linear congruential generator. */
#pragma once

#include <stdint.h>

/* A whole number from 0 to count - 1. It comes from the state's high bits, as the low ones soon repeat. */
static inline int random_below(uint64_t *state, int count) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (uint64_t)count);
}

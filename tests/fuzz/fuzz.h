/* What the libFuzzer targets share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "source/inventory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert, it holds in a release build. */
#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* The path of a file in memory with these bytes, valid until the next call for that slot, 0 or 1. */
const char *fuzz_file(int slot, const uint8_t *data, size_t size);

void fuzz_require_refusal(const error *error, error_code code);
void fuzz_require_time(int64_t time_ns);

/* Pairs two lists of timed images, and requires that pairs are in order and within the tolerance. */
void fuzz_pair_by_time(inventory *inventory);

/* Undoes PNG's row filters, a band of rows at a time. Private to image. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNFILTER_BAND_ROWS 16

typedef struct filtered_band {
    const uint8_t *rows; /* each is a filter type and then `row_bytes` bytes */
    int row_count;       /* 1 to UNFILTER_BAND_ROWS */
    size_t row_bytes;
    int pixel_bytes;      /* 1 to 8 */
    const uint8_t *above; /* the finished row before the band; zeros for the first */
} filtered_band;

size_t unfilter_scratch_bytes(size_t row_bytes);

/* Writes the rows to `out`, `out_stride` apart; that may be where they are now. False on an unknown type. */
bool unfilter_band(const filtered_band *band, uint8_t *out, size_t out_stride, uint8_t *scratch);

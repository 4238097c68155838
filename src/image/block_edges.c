#include "image/block_edges.h"

#include <stdlib.h>

enum { BLOCK_PX = 8, FLAT_STEP = 2 }; /* the second in greys: compression leaves as much in a plain scene */

/* Damage nearly always shows between rows, and a pole can be sharp over the image's whole height. */
enum { ROW_RATIO = 2, COLUMN_RATIO = 3 };

/* The rows or the columns of an image. */
typedef struct lines {
    const uint8_t *pixels;
    int count, length;
    size_t across, along; /* from one line to the next, and within one */
} lines;

/* From the line before to this one, summed along it. */
static int lines_step(const lines *lines, int number) {
    const uint8_t *line = lines->pixels + (size_t)number * lines->across, *before = line - lines->across;
    int sum = FLAT_STEP * lines->length;
    for (size_t i = 0; i < (size_t)lines->length; i++)
        sum += abs(line[i * lines->along] - before[i * lines->along]);
    return sum;
}

static bool lines_show_step(const lines *lines, int ratio) {
    for (int number = BLOCK_PX; number + 1 < lines->count; number += BLOCK_PX) {
        int step = lines_step(lines, number);
        if (2 * number != lines->count && step > ratio * lines_step(lines, number - 1) &&
            step > ratio * lines_step(lines, number + 1))
            return true;
    }
    return false;
}

bool block_edges_show_step(const image *image) {
    size_t width = (size_t)image->width;
    return lines_show_step(&(lines){image->pixels, image->height, image->width, width, 1}, ROW_RATIO) ||
           lines_show_step(&(lines){image->pixels, image->width, image->height, 1, width}, COLUMN_RATIO);
}

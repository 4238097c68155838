/* A colour picture to draw on, with smooth edges. Pixel centres are at whole numbers, and whatever falls
 * outside is left out. */
#pragma once

#include <cairo.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "image/image.h"

typedef struct canvas {
    int width, height;
    cairo_t *cairo;
} canvas;

typedef struct colour {
    uint8_t red, green, blue, opacity;
} colour;

typedef struct point {
    float x, y;
} point;

/* Starts a picture with two images side by side, their tops level, and so many black rows below. On failure
 * fills `error`. */
bool canvas_open(canvas *canvas, const image images[SIDES], int rows_below, error *error);
void canvas_close(canvas *canvas); /* accepts a zeroed struct, and one that failed to open */

/* The caller frees the result. On failure returns NULL and fills `error`. */
void *canvas_encode_png(const canvas *canvas, size_t *size, error *error);

/* Marks grow with a large picture, so that they still show when it is fitted to a screen. */
float canvas_line_width(const canvas *canvas);

void canvas_fill_pixels(const canvas *canvas, int left, int top, int width, int height, colour colour);
void canvas_line(const canvas *canvas, point from, point to, float width,
                 colour colour); /* with round ends */
void canvas_ring(const canvas *canvas, point centre, float radius, float width, colour colour);
void canvas_dot(const canvas *canvas, point centre, float radius, colour colour);

/* `start` is the middle of the text's left edge, and `size` the font's, in pixels. */
void canvas_text(const canvas *canvas, point start, float size, const char *text, colour colour);
float canvas_text_width(const canvas *canvas, float size, const char *text);

/* From red at 0 through yellow, green and cyan to blue at 1. */
colour colour_of_spectrum(float position);

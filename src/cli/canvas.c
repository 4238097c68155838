#include "cli/canvas.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/maths.h"
#include "base/memory.h"

enum { CHANNELS = 3 };

static bool canvas_fail(const canvas *canvas, cairo_status_t status, error *error) {
    return error_set(error, ERROR_OUTPUT, "cannot draw a picture of %dx%d: %s; leave out --out",
                     canvas->width, canvas->height, cairo_status_to_string(status));
}

static void surface_paste(cairo_surface_t *surface, const image *image, int left) {
    const uint8_t *grey = image->pixels;
    size_t stride = (size_t)cairo_image_surface_get_stride(surface);
    for (int y = 0; y < image->height; y++) {
        uint32_t *row = (uint32_t *)(cairo_image_surface_get_data(surface) + (size_t)y * stride) + left;
        for (int x = 0; x < image->width; x++)
            row[x] = *grey++ * 0x010101U;
    }
    cairo_surface_mark_dirty(surface);
}

bool canvas_open(canvas *canvas, const image images[SIDES], int rows_below, error *error) {
    const image *left = &images[LEFT], *right = &images[RIGHT];
    canvas->width = left->width + right->width;
    canvas->height = (left->height > right->height ? left->height : right->height) + rows_below;
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, canvas->width, canvas->height);
    canvas->cairo = cairo_create(surface);
    cairo_status_t status = cairo_status(canvas->cairo);
    if (status == CAIRO_STATUS_SUCCESS) {
        surface_paste(surface, left, 0);
        surface_paste(surface, right, left->width);
    }
    cairo_surface_destroy(surface);
    cairo_translate(canvas->cairo, 0.5, 0.5); /* cairo has pixel corners at whole numbers */
    cairo_set_line_cap(canvas->cairo, CAIRO_LINE_CAP_ROUND);
    return status == CAIRO_STATUS_SUCCESS || canvas_fail(canvas, status, error);
}

void canvas_close(canvas *canvas) {
    cairo_destroy(canvas->cairo);
    canvas->cairo = NULL;
}

static cairo_status_t stream_write(void *stream, const unsigned char *bytes, unsigned size) {
    return fwrite(bytes, 1, size, stream) == size ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_NO_MEMORY;
}

void *canvas_encode_png(const canvas *canvas, size_t *size, error *error) {
    char *bytes = NULL;
    FILE *stream = open_memstream(&bytes, size);
    cairo_status_t status = stream ? cairo_status(canvas->cairo) : CAIRO_STATUS_NO_MEMORY;
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_write_to_png_stream(cairo_get_target(canvas->cairo), stream_write, stream);
    if (stream && fclose(stream) == 0 && status == CAIRO_STATUS_SUCCESS)
        return bytes;
    free(bytes);
    canvas_fail(canvas, status, error);
    return NULL;
}

static cairo_t *canvas_begin_shape(const canvas *canvas, colour colour) {
    cairo_new_path(canvas->cairo);
    cairo_set_source_rgba(canvas->cairo, colour.red / 255.0, colour.green / 255.0, colour.blue / 255.0,
                          colour.opacity / 255.0);
    return canvas->cairo;
}

float canvas_line_width(const canvas *canvas) {
    return fmaxf(1, fmaxf(canvas->width / 2400.0F, canvas->height / 1200.0F));
}

void canvas_fill_pixels(const canvas *canvas, int left, int top, int width, int height, colour colour) {
    cairo_t *cairo = canvas_begin_shape(canvas, colour);
    cairo_rectangle(cairo, left - 0.5, top - 0.5, width, height);
    cairo_fill(cairo);
}

void canvas_line(const canvas *canvas, point from, point to, float width, colour colour) {
    cairo_t *cairo = canvas_begin_shape(canvas, colour);
    cairo_move_to(cairo, from.x, from.y);
    cairo_line_to(cairo, to.x, to.y);
    cairo_set_line_width(cairo, width);
    cairo_stroke(cairo);
}

void canvas_ring(const canvas *canvas, point centre, float radius, float width, colour colour) {
    cairo_t *cairo = canvas_begin_shape(canvas, colour);
    cairo_arc(cairo, centre.x, centre.y, radius, 0, 2 * M_PI);
    cairo_set_line_width(cairo, width);
    cairo_stroke(cairo);
}

void canvas_dot(const canvas *canvas, point centre, float radius, colour colour) {
    canvas_line(canvas, centre, centre, 2 * radius, colour);
}

void canvas_text(const canvas *canvas, point start, float size, const char *text, colour colour) {
    cairo_t *cairo = canvas_begin_shape(canvas, colour);
    cairo_text_extents_t extents;
    cairo_set_font_size(cairo, size);
    cairo_text_extents(cairo, text, &extents);
    cairo_move_to(cairo, start.x, start.y - extents.y_bearing - extents.height / 2);
    cairo_show_text(cairo, text);
}

float canvas_text_width(const canvas *canvas, float size, const char *text) {
    cairo_text_extents_t extents;
    cairo_set_font_size(canvas->cairo, size);
    cairo_text_extents(canvas->cairo, text, &extents);
    return (float)extents.x_advance;
}

colour colour_of_spectrum(float position) {
    static const uint8_t STOPS[][CHANNELS] = {
        {255, 40, 30}, {255, 220, 0}, {40, 220, 60}, {0, 220, 255}, {60, 90, 255}};
    int last = COUNT_OF(STOPS) - 1;
    float place = maths_clamp(position, 0, 1) * last;
    int stop = place < last ? (int)place : last - 1;
    uint8_t mixed[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        mixed[i] = (uint8_t)lroundf(STOPS[stop][i] + (place - stop) * (STOPS[stop + 1][i] - STOPS[stop][i]));
    return (colour){mixed[0], mixed[1], mixed[2], 255};
}

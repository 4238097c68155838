/* libpng_rate THREADS SECONDS FILE...: how many PNG files a second libpng decodes, when the threads do
 * nothing else and reuse their buffers. libpng aborts on a bad file. */
#include <png.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "base/clock.h"
#include "base/memory.h"

typedef struct trial {
    char **paths;
    int path_count;
    int64_t end_ns;
    atomic_int count;
} trial;

typedef struct pixels {
    png_bytep bytes;
    size_t capacity;
} pixels;

static void file_decode(const char *path, pixels *pixels) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        abort();
    }
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_read_info(png, info);
    size_t row_bytes = png_get_rowbytes(png, info), height = png_get_image_height(png, info);
    if (pixels->capacity < row_bytes * height) {
        free(pixels->bytes);
        *pixels = (struct pixels){memory_zeroed(height, row_bytes), row_bytes * height};
    }
    for (int pass = png_set_interlace_handling(png); pass > 0; pass--)
        for (size_t y = 0; y < height; y++)
            png_read_row(png, pixels->bytes + y * row_bytes, NULL);
    png_destroy_read_struct(&png, &info, NULL);
    fclose(file);
}

static void work(void *argument) {
    trial *trial = argument;
    pixels pixels = {0};
    while (clock_now_ns() < trial->end_ns)
        file_decode(trial->paths[trial->count++ % trial->path_count], &pixels);
    free(pixels.bytes);
}

int main(int argc, char **argv) {
    long thread_count = argc > 3 ? strtol(argv[1], NULL, 10) : 0;
    if (thread_count < 1) {
        fprintf(stderr, "usage: libpng_rate THREADS SECONDS FILE...\n");
        return 2;
    }
    int64_t start_ns = clock_now_ns();
    trial trial = {argv + 3, argc - 3, start_ns + (int64_t)(strtod(argv[2], NULL) * NS_PER_S), 0};
    uv_thread_t *threads = memory_zeroed((size_t)thread_count, sizeof *threads);
    for (long i = 0; i < thread_count; i++)
        if (uv_thread_create(&threads[i], work, &trial) != 0)
            abort();
    for (long i = 0; i < thread_count; i++)
        uv_thread_join(&threads[i]);
    printf("{\"images_per_second\": %.1f}\n",
           trial.count * (double)NS_PER_S / (double)(clock_now_ns() - start_ns));
    free(threads);
    return 0;
}

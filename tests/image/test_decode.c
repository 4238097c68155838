#include "support/test.h"

#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <jpeglib.h> /* needs stdio.h first */

#include "base/memory.h"
#include "image/decode.h"
#include "image/encode.h"
#include "image/unfilter.h"
#include "support/scratch.h"

#define WIDTH 37
#define HEIGHT 35
#define PIXELS ((size_t)WIDTH * HEIGHT)
#define BYTES(literal) literal, sizeof(literal) - 1

static error failure;
static uint8_t noise[PIXELS * 8], grey[PIXELS], file[1 << 15];

static decode_status decode(const char *path, int width, int height, int bit_depth) {
    image_decoder *decoder = image_decoder_open(bit_depth);
    decode_status status = image_decode(decoder, path, &(image){width, height, .pixels = grey}, &failure);
    image_decoder_close(decoder);
    if (status != DECODE_OK) {
        assert_int_equal(failure.code, ERROR_INPUT);
        assert_contains(failure.message, path);
    }
    return status;
}

static size_t read_back(const char *path) {
    FILE *stream = fopen(path, "rb");
    assert_non_null(stream);
    size_t size = fread(file, 1, sizeof file, stream);
    fclose(stream);
    assert_in_range(size, 1, sizeof file - 1);
    return size;
}

static void write_png(const char *path, int channels, int depth, int interlace) {
    const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
    FILE *stream = fopen(path, "wb");
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    png_set_compression_buffer_size(png, 500); /* many IDAT chunks */
    png_set_IHDR(png, info, WIDTH, HEIGHT, depth, types[channels - 1], interlace, 0, 0);
    png_bytep rows[HEIGHT];
    for (size_t y = 0; y < HEIGHT; y++)
        rows[y] = noise + y * WIDTH * channels * depth / 8;
    png_set_rows(png, info, rows);
    png_write_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
    png_destroy_write_struct(&png, &info);
    fclose(stream);
}

static void write_jpeg(const char *path) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct state = {.err = jpeg_std_error(&errors)};
    FILE *stream = fopen(path, "wb");
    jpeg_create_compress(&state);
    jpeg_stdio_dest(&state, stream);
    state.image_width = WIDTH;
    state.image_height = HEIGHT;
    state.input_components = 1;
    state.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, 100, TRUE);
    jpeg_start_compress(&state, TRUE);
    jpeg_write_marker(&state, JPEG_COM, noise, 700); /* reaches past the first read */
    for (size_t y = 0; y < HEIGHT; y++)
        jpeg_write_scanlines(&state, &(JSAMPROW){noise + y * WIDTH}, 1);
    jpeg_finish_compress(&state);
    jpeg_destroy_compress(&state);
    fclose(stream);
}

static void assert_grey_of_noise(int channels, int depth, double maximum) {
    for (size_t i = 0; i < PIXELS; i++) {
        long value[3];
        for (size_t c = 0; c < 3; c++) {
            size_t at = i * channels + (channels < 3 ? 0 : c);
            value[c] = depth == 8
                           ? noise[at]
                           : lround(fmin(255, 255 * (noise[2 * at] * 256 + noise[2 * at + 1]) / maximum));
        }
        assert_near(grey[i], 0.299 * value[0] + 0.587 * value[1] + 0.114 * value[2], 0.51);
    }
}

/* As the PNG specification words it. */
static int predict(int type, int left, int up, int corner) {
    int guess = left + up - corner, a = abs(guess - left), b = abs(guess - up), c = abs(guess - corner);
    int predictions[] = {0, left, up, (left + up) / 2, a <= b && a <= c ? left : b <= c ? up : corner};
    return predictions[type];
}

static void unfiltering_undoes_any_mix_of_filters(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < 600; round++) {
        int step = round % 2 ? 1 : test_random(&seed, 1, 8), rows = test_random(&seed, 1, UNFILTER_BAND_ROWS);
        int last_type = test_random(&seed, 0, 4), top = round % 3 ? 255 : 5; /* small values make ties */
        size_t size = (size_t)step * test_random(&seed, 1, 50);
        uint8_t plain[UNFILTER_BAND_ROWS + 1][400] = {{0}}, *filtered = memory_zeroed(rows, size + 1),
                                           *next = filtered;
        for (int y = 0; y <= rows; y++)
            for (size_t x = 0; x < size; x++)
                plain[y][x] = (uint8_t)test_random(&seed, 0, top);
        for (int y = 1; y <= rows; y++) {
            int type = *next++ = (uint8_t)test_random(&seed, 0, last_type);
            for (int x = 0; x < (int)size; x++)
                *next++ = plain[y][x] - predict(type, x < step ? 0 : plain[y][x - step], plain[y - 1][x],
                                                x < step ? 0 : plain[y - 1][x - step]);
        }
        uint8_t *scratch = memory_zeroed(unfilter_scratch_bytes(size), 1);
        filtered_band band = {filtered, rows, size, step, plain[0]};
        assert_true(unfilter_band(&band, filtered + 1, size + 1, scratch));
        for (int y = 0; y < rows; y++)
            assert_memory_equal(filtered + y * (size + 1) + 1, plain[y + 1], size);
        filtered[0] = 5;
        assert_false(unfilter_band(&band, filtered + 1, size + 1, scratch));
        free(scratch);
        free(filtered);
    }
}

static void png_of_any_channels_and_depth_becomes_grey(void **state) {
    (void)state;
    for (int kind = 0; kind < 16; kind++) {
        int channels = kind % 4 + 1, depth = kind & 4 ? 16 : 8;
        write_png("a.png", channels, depth, kind / 8);
        assert_int_equal(decode("a.png", WIDTH, HEIGHT, 0), DECODE_OK);
        assert_grey_of_noise(channels, depth, 65535);
        assert_int_equal(decode("a.png", WIDTH, HEIGHT, 15), DECODE_OK);
        assert_grey_of_noise(channels, depth, 32767);
    }
}

static void what_we_write_reads_back(void **state) {
    (void)state;
    for (int channels = 1; channels <= 3; channels += 2) {
        assert_true(image_write_png("a.png", noise, WIDTH, HEIGHT, channels, &failure));
        assert_int_equal(decode("a.png", WIDTH, HEIGHT, 0), DECODE_OK);
        assert_grey_of_noise(channels, 8, 255);
        assert_true(image_write_pnm("a.pnm", noise, WIDTH, HEIGHT, channels, &failure));
        image loaded;
        assert_true(image_load("a.pnm", 0, &loaded, &failure));
        assert_true(loaded.width == WIDTH && loaded.height == HEIGHT);
        assert_memory_equal(loaded.pixels, grey, PIXELS);
        free(loaded.pixels);
    }
    assert_false(image_write_png("missing/a.png", noise, WIDTH, HEIGHT, 3, &failure));
    assert_int_equal(failure.code, ERROR_OUTPUT);
    assert_false(image_write_pnm("/dev/full", noise, 1, 1, 1, &failure));
    assert_contains(failure.message, "No space");
}

static void every_form_of_pnm_is_read(void **state) {
    (void)state;
    const struct {
        const char *bytes;
        size_t size;
        int bit_depth;
        uint8_t grey[2];
    } forms[] = {
        {BYTES("P1\n2 1\n10"), 0, {0, 255}},
        {BYTES("P2 # a comment\r\n2#another\n1 4\n1 4"), 0, {64, 255}},
        {BYTES("P3\n2 1\n1000\n1000 0 0\n0 0 1000\n"), 0, {76, 29}},
        {BYTES("P4\n2 1\n\x40"), 0, {255, 0}},
        {BYTES("P5\n2 1\n255\n\n#"), 0, {'\n', '#'}},
        {BYTES("P5\r\n2 1\r\n255\r\nab"), 0, {'a', 'b'}},
        {BYTES("P5\r2 1\r255\r\nb"), 0, {'\n', 'b'}},
        {BYTES("P5 2 1 100 \x32\x64"), 12, {128, 255}},
        {BYTES("P5 2 1 1023 \x01\x00\x03\xFF"), 0, {64, 255}},
        {BYTES("P5 2 1 65535 \x08\x00\x20\x00"), 12, {128, 255}},
        {BYTES("P6 2 1 255 \xFF\0\0\0\xFF\0"), 0, {76, 150}},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        scratch_write("a.pnm", forms[i].bytes, forms[i].size);
        assert_int_equal(decode("a.pnm", 2, 1, forms[i].bit_depth), DECODE_OK);
        assert_memory_equal(grey, forms[i].grey, 2);
    }
    const char *bad[] = {"P5 2 1 0 ab",  "P5 0 1 255 ab", "P5 -2 1 255 ab",
                         "P2 2 1 4 1 5", "P2 2 1 4 1",    "P1 2 1 02"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        scratch_write("a.pnm", bad[i], strlen(bad[i]));
        assert_int_equal(decode("a.pnm", 2, 1, 0), DECODE_UNREADABLE);
    }
}

static void jpeg_is_read_unless_damaged(void **state) {
    (void)state;
    write_jpeg("a.jpg");
    assert_int_equal(decode("a.jpg", WIDTH, HEIGHT, 0), DECODE_OK);
    for (size_t i = 0; i < PIXELS; i++)
        assert_near(grey[i], noise[i], 2);
    size_t size = read_back("a.jpg");
    memmove(file + size - 400, file + size - 200, 200);
    scratch_write("a.jpg", file, size - 200);
    assert_int_equal(decode("a.jpg", WIDTH, HEIGHT, 0), DECODE_UNREADABLE);
}

static void a_file_cut_or_changed_anywhere_is_unreadable(void **state) {
    (void)state;
    write_png("plain.png", 1, 8, PNG_INTERLACE_NONE);
    write_png("laced.png", 1, 8, PNG_INTERLACE_ADAM7);
    write_jpeg("a.jpg");
    assert_true(image_write_pnm("a.pnm", noise, WIDTH, HEIGHT, 3, &failure));
    const char *paths[] = {"plain.png", "laced.png", "a.jpg", "a.pnm"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        size_t size = read_back(paths[i]);
        for (size_t at = 0; at < size; at += at < 40 || at + 60 > size ? 1 : 41) {
            scratch_write("cut", file, at);
            assert_int_equal(decode("cut", WIDTH, HEIGHT, 0), DECODE_UNREADABLE);
            if (!strstr(paths[i], "png")) /* the others have no checksum */
                continue;
            file[at] ^= 4;
            scratch_write("changed", file, size);
            file[at] ^= 4;
            assert_int_equal(decode("changed", WIDTH, HEIGHT, 0), DECODE_UNREADABLE);
        }
        assert_int_equal(decode(paths[i], HEIGHT, WIDTH, 0), DECODE_WRONG_SIZE);
    }
}

static void the_header_alone_shows_a_file_too_large(void **state) {
    (void)state;
    scratch_write("a.pnm", BYTES("P5 1 99999999999999999999 255 "));
    assert_int_equal(decode("a.pnm", 1, 1, 0), DECODE_TOO_LARGE);
    assert_true(image_write_png("a.png", noise, IMAGE_MAX_SIDE + 1, 1, 1, &failure));
    assert_int_equal(truncate("a.png", 33), 0);
    assert_int_equal(decode("a.png", 1, 1, 0), DECODE_TOO_LARGE);
    assert_contains(failure.message, "8193x1");

    write_jpeg("a.jpg");
    size_t size = read_back("a.jpg");
    uint8_t *frame = memmem(file, size, BYTES("\xFF\xC0\0\x0B"));
    assert_non_null(frame);
    for (int high = 0x21; high <= 0xFF; high += 0xFF - 0x21) { /* past our limit, then past libjpeg's */
        memset(frame + 5, high, 2);
        scratch_write("a.jpg", file, size);
        assert_int_equal(decode("a.jpg", 1, 1, 0), DECODE_TOO_LARGE);
    }
}

static void what_is_no_image_is_unreadable_at_once(void **state) {
    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_int_equal(mkdir("folder", 0700), 0);
    scratch_write("text", BYTES("Pictures"));
    const char *cases[][2] = {{"fifo", "not a regular file"},
                              {"folder", "is a folder"},
                              {"text", "not a PNG"},
                              {"gone", "No such file"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(decode(cases[i][0], 1, 1, 0), DECODE_UNREADABLE);
        assert_contains(failure.message, cases[i][1]);
    }
}

int main(void) {
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)test_random(&seed, 0, 255);
    const struct CMUnitTest tests[] = {
        scratch_test(unfiltering_undoes_any_mix_of_filters),
        scratch_test(png_of_any_channels_and_depth_becomes_grey),
        scratch_test(what_we_write_reads_back),
        scratch_test(every_form_of_pnm_is_read),
        scratch_test(jpeg_is_read_unless_damaged),
        scratch_test(a_file_cut_or_changed_anywhere_is_unreadable),
        scratch_test(the_header_alone_shows_a_file_too_large),
        scratch_test(what_is_no_image_is_unreadable_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

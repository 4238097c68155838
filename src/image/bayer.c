#include "image/bayer.h"

#include <string.h>

/* The detector reads a grid of at most this many square tiles. */
enum { TILE = 16, TILE_COLUMNS = 8, TILE_ROWS = 6, MIN_TILES = 6 };

enum { WEIGHT_BITS = 12, RED = 1225, GREEN = 1202, BLUE = 467, EQUAL = 1024 };

/* Of the four pixels of a 2x2 cell. Each set sums to 1 << WEIGHT_BITS. */
static const uint32_t cell_weights[][2][2] = {
    [BAYER_RGGB] = {{RED, GREEN}, {GREEN, BLUE}},       [BAYER_GRBG] = {{GREEN, RED}, {BLUE, GREEN}},
    [BAYER_GBRG] = {{GREEN, BLUE}, {RED, GREEN}},       [BAYER_BGGR] = {{BLUE, GREEN}, {GREEN, RED}},
    [BAYER_UNKNOWN] = {{EQUAL, EQUAL}, {EQUAL, EQUAL}},
};

bayer_pattern bayer_pattern_parse(const char *text) {
    static const char *const names[] = {[BAYER_RGGB] = "bayer_rggb",
                                        [BAYER_GRBG] = "bayer_grbg",
                                        [BAYER_GBRG] = "bayer_gbrg",
                                        [BAYER_BGGR] = "bayer_bggr"};
    for (bayer_pattern pattern = BAYER_RGGB; pattern <= BAYER_BGGR; pattern++)
        if (strcasestr(text, names[pattern]))
            return pattern;
    return BAYER_NONE;
}

bayer_pattern bayer_pattern_at(bayer_pattern pattern, size_t x, size_t y) {
    if (pattern == BAYER_NONE || pattern == BAYER_UNKNOWN)
        return pattern;
    /* The four are in the order of their red pixel's place in the cell, row by row. */
    size_t red_place = (size_t)(pattern - BAYER_RGGB) ^ (x % 2 + y % 2 * 2);
    return (bayer_pattern)(BAYER_RGGB + red_place);
}

typedef struct tile {
    int pixels[TILE + 2][TILE + 2];
} tile;

/* Sums of absolute differences between pixels, each over TILE x TILE pairs of them. */
typedef struct tile_statistics {
    int across[2], down[2]; /* 1 and 2 pixels apart */
    int diagonal[2];        /* within a 2x2 cell: from its top left, and from its top right */
    int sum;
    bool is_binary;
} tile_statistics;

static void tile_read(tile *tile, const raw_image *raw, const image *grey, int left, int top) {
    for (int y = 0; y < TILE + 2; y++) {
        size_t start = (size_t)(top + y) * (size_t)grey->width + (size_t)left;
        for (int x = 0; x < TILE + 2; x++)
            tile->pixels[y][x] = raw->is_16_bit ? raw->samples[start + x] : grey->pixels[start + x];
    }
}

static tile_statistics tile_measure(const tile *tile) {
    const int(*pixels)[TILE + 2] = tile->pixels;
    tile_statistics found = {.is_binary = true};
    int first = pixels[0][0], second = first;
    for (int y = 0; y < TILE; y++) {
        for (int x = 0; x < TILE; x++) {
            int value = pixels[y][x], cell_x = x & ~1, cell_y = y & ~1;
            for (int i = 0; i < 2; i++) {
                found.across[i] += abs(value - pixels[y][x + 1 + i]);
                found.down[i] += abs(value - pixels[y + 1 + i][x]);
                found.diagonal[i] += abs(pixels[cell_y][cell_x + i] - pixels[cell_y + 1][cell_x + 1 - i]);
            }
            found.sum += value;
            second = second == first ? value : second;
            found.is_binary &= value == first || value == second;
        }
    }
    return found;
}

static bool is_much_less(int a, int b) {
    return 5 * a < 3 * b;
}

/* In a grey image, pixels differ more the further apart they are. In a mosaic, direct neighbours have
 * different colours, so they differ more than pixels that are 2 apart, and more than the two greens of a
 * cell. */
static bool tile_is_mosaic(const tile_statistics *tile, int green_diagonal) {
    int neighbours = tile->across[0] < tile->down[0] ? tile->across[0] : tile->down[0];
    /* Sensors have faint patterns of their own, and charts and dithered images have binary ones. */
    bool is_strong = neighbours >= 3 * TILE * TILE && neighbours >= tile->sum / 25;
    return is_strong && !tile->is_binary && is_much_less(tile->across[1], tile->across[0]) &&
           is_much_less(tile->down[1], tile->down[0]) &&
           is_much_less(tile->diagonal[green_diagonal], neighbours);
}

static int tile_count(int side, int most) {
    int count = (side - 2) / TILE;
    return count < most ? count : most;
}

/* Even, so that all tiles have the same pattern. */
static int tile_start(int number, int count, int side) {
    return ((2 * number + 1) * (side - 2) / (2 * count) - TILE / 2) & ~1;
}

bool bayer_detect(const raw_image *raw, const image *grey) {
    int columns = tile_count(grey->width, TILE_COLUMNS), rows = tile_count(grey->height, TILE_ROWS);
    int votes[2] = {0}, darkest = INT32_MAX, brightest = 0;
    for (int i = 0; i < columns * rows; i++) {
        tile tile;
        tile_read(&tile, raw, grey, tile_start(i % columns, columns, grey->width),
                  tile_start(i / columns, rows, grey->height));
        tile_statistics found = tile_measure(&tile);
        for (int diagonal = 0; diagonal < 2; diagonal++) {
            if (!tile_is_mosaic(&found, diagonal))
                continue;
            votes[diagonal]++;
            darkest = found.sum < darkest ? found.sum : darkest;
            brightest = found.sum > brightest ? found.sum : brightest;
        }
    }
    int most = votes[0] > votes[1] ? votes[0] : votes[1];
    /* A test pattern with a period of 2 has the same mean in every tile; a scene has not. */
    return most >= MIN_TILES && 5 * most >= columns * rows && brightest - darkest > brightest / 32;
}

/* Mirroring at the edges keeps the pattern. */
static int mirror(int position, int size) {
    return position < 0 ? 1 : position == size ? size - 2 : position;
}

static void row_filter(bayer_pattern pattern, const raw_image *raw, const image *grey, int y,
                       bayer_scratch *scratch) {
    size_t width = (size_t)grey->width, start = (size_t)y * width;
    uint32_t *restrict weighted = scratch->weighted + 1, *restrict row = scratch->rows[y % 3];
    uint32_t even = cell_weights[pattern][y % 2][0], odd = cell_weights[pattern][y % 2][1];
    if (raw->is_16_bit) {
        for (size_t x = 0; x < width; x++)
            weighted[x] = raw->samples[start + x];
    } else {
        for (size_t x = 0; x < width; x++)
            weighted[x] = grey->pixels[start + x];
    }
    for (size_t x = 0; x < width; x += 2) {
        weighted[x] *= even;
        weighted[x + 1] *= odd;
    }
    weighted[-1] = weighted[1];
    weighted[width] = weighted[width - 2];
    for (size_t x = 0; x < width; x++)
        row[x] = *(weighted + x - 1) + 2 * weighted[x] + weighted[x + 1];
}

static inline uint32_t column_filter(uint32_t above, uint32_t middle, uint32_t below) {
    return (above + 2 * middle + below + (2 << WEIGHT_BITS)) >> (WEIGHT_BITS + 2);
}

/* The kernel [1 2 1] x [1 2 1] gives each of a cell's four pixels the same total weight wherever it is
 * centred. So it leaves no trace of the pattern, and shifts nothing. */
void bayer_demosaic(bayer_pattern pattern, const raw_image *raw, const image *grey, bayer_scratch *scratch) {
    size_t width = (size_t)grey->width;
    int height = grey->height;
    if (width < 2 || height < 2)
        return;
    row_filter(pattern, raw, grey, 0, scratch);
    for (int y = 0; y < height; y++) {
        if (y + 1 < height)
            row_filter(pattern, raw, grey, y + 1, scratch);
        const uint32_t *above = scratch->rows[mirror(y - 1, height) % 3], *middle = scratch->rows[y % 3],
                       *below = scratch->rows[mirror(y + 1, height) % 3];
        if (raw->is_16_bit) {
            uint16_t *restrict samples = raw->samples + (size_t)y * width;
            for (size_t x = 0; x < width; x++)
                samples[x] = (uint16_t)column_filter(above[x], middle[x], below[x]);
        } else {
            uint8_t *restrict pixels = grey->pixels + (size_t)y * width;
            for (size_t x = 0; x < width; x++)
                pixels[x] = (uint8_t)column_filter(above[x], middle[x], below[x]);
        }
    }
}

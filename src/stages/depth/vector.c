/* Dense depth with a byte a disparity, so that a pixel's costs are a few vectors. The loops over pixels have
 * their edges taken out, and the compiler vectorises them. */
#include "device/cpu/vector.h"
#include "stages/depth/cpu.h"

enum {
    CELLS = sizeof(uchars),
    MOST_VECTORS = DEPTH_MOST_DISPARITIES / CELLS,
    WORD_VECTORS = RANGE_STEP / CELLS
};

/* Loops take whole blocks of pixels, the last of which overlaps the one before, so no pixel is left to scalar
 * code. */
enum { BLOCK_PIXELS = CELLS };

VECTOR_FUNCTION void describe_block(const uint8_t *const lines[WINDOW_ROWS], int first, uint32_t kept_bits,
                                    uint32_t *restrict descriptors) {
    KEEP_LOOP
    for (ptrdiff_t x = first; x < (ptrdiff_t)first + BLOCK_PIXELS; x++) {
        window_row rows[WINDOW_ROWS];
        UNROLL
        for (int i = 0; i < WINDOW_ROWS; i++) {
            UNROLL
            for (int k = 0; k < WINDOW_COLUMNS; k++)
                rows[i].greys[k] = lines[i][x - WINDOW_REACH + k];
        }
        descriptors[x] = depth_describe(rows) & kept_bits;
    }
}

static void vector_describe(const image *image, int y, uint32_t kept_bits, uint32_t *restrict descriptors) {
    const uint8_t *lines[WINDOW_ROWS];
    for (int i = 0; i < WINDOW_ROWS; i++)
        lines[i] =
            image->pixels + (ptrdiff_t)int_clamp(y - WINDOW_REACH + i, 0, image->height - 1) * image->width;
    int first = WINDOW_REACH, end = image->width - (WINDOW_COLUMNS - 1 - WINDOW_REACH);
    end = end - first < BLOCK_PIXELS ? first : end;
    for (int x = first; x < end; x += BLOCK_PIXELS)
        describe_block(lines, int_min(x, end - BLOCK_PIXELS), kept_bits, descriptors);
    for (int x = 0; x < image->width; x = x + 1 == first ? end : x + 1)
        descriptors[x] = depth_describe_at(image, x, y) & kept_bits;
}

VECTOR_FUNCTION uint16_t filter_apply(neighbours around, int spacing) {
    return spacing == MEDIAN_SPACING ? depth_median(around) : depth_mean(around);
}

VECTOR_FUNCTION void filter_row(const uint16_t *from, int width, int height, int y, int spacing,
                                uint16_t *restrict to) {
    const uint16_t *lines[3];
    for (int i = 0; i < 3; i++)
        lines[i] = from + (ptrdiff_t)int_clamp(y + (i - 1) * spacing, 0, height - 1) * width;
    to += (ptrdiff_t)y * width;
    int end = width - 2 * spacing < BLOCK_PIXELS ? spacing : width - spacing;
    for (int block = spacing; block < end; block += BLOCK_PIXELS) {
        ptrdiff_t first = int_min(block, end - BLOCK_PIXELS);
        KEEP_LOOP
        for (ptrdiff_t x = first; x < first + BLOCK_PIXELS; x++) {
            neighbours around;
            UNROLL
            for (int i = 0; i < 9; i++)
                around.values[i] = lines[i / 3][x + (ptrdiff_t)(i % 3 - 1) * spacing];
            to[x] = filter_apply(around, spacing);
        }
    }
    for (int x = 0; x < width; x = x + 1 == spacing ? end : x + 1)
        to[x] = filter_apply(neighbours_at(from, width, height, x, y, spacing), spacing);
}

static void vector_median(const uint16_t *from, int width, int height, int y, uint16_t *restrict to) {
    filter_row(from, width, height, y, MEDIAN_SPACING, to);
}

static void vector_mean(const uint16_t *from, int width, int height, int y, uint16_t *restrict to) {
    filter_row(from, width, height, y, MEAN_SPACING, to);
}

/* Each nibble of the right descriptors becomes a row of bytes, backwards, so that disparities count up. */
static void nibbles_split(const uint32_t *last, int count, uint8_t *restrict nibbles, ptrdiff_t pitch) {
    for (int block = 0; block < count; block += BLOCK_PIXELS) {
        ptrdiff_t first = int_min(block, count - BLOCK_PIXELS);
        uint32_t reversed[BLOCK_PIXELS];
        KEEP_LOOP
        for (ptrdiff_t i = 0; i < BLOCK_PIXELS; i++)
            reversed[i] = last[-first - i];
        UNROLL
        for (int byte = 0; byte < DESCRIPTOR_NIBBLES / 2; byte++) {
            uchars both;
            KEEP_LOOP
            for (int i = 0; i < BLOCK_PIXELS; i++)
                ((uint8_t *)&both)[i] = (uint8_t)(reversed[i] >> 8 * byte);
            uints_store(nibbles + pitch * 2 * byte + first, (uints)(both & 15));
            uints_store(nibbles + pitch * (2 * byte + 1) + first, (uints)(both >> 4));
        }
    }
}

#define DISTANCE(a, b)                                                                                       \
    ((((a) ^ (b)) & 1) + (((a) ^ (b)) >> 1 & 1) + (((a) ^ (b)) >> 2 & 1) + (((a) ^ (b)) >> 3))
#define FOUR_DISTANCES(a, b) DISTANCE(a, b), DISTANCE(a, (b) + 1), DISTANCE(a, (b) + 2), DISTANCE(a, (b) + 3)
#define DISTANCES(a)                                                                                         \
    { FOUR_DISTANCES(a, 0), FOUR_DISTANCES(a, 4), FOUR_DISTANCES(a, 8), FOUR_DISTANCES(a, 12) }
#define FOUR_ROWS(a) DISTANCES(a), DISTANCES((a) + 1), DISTANCES((a) + 2), DISTANCES((a) + 3)

/* The left nibble picks a table, so the distance to a vector of right ones is one look-up. */
static _Alignas(16) const uint8_t nibble_distances[16][16] = {FOUR_ROWS(0), FOUR_ROWS(4), FOUR_ROWS(8),
                                                              FOUR_ROWS(12)};

VECTOR_FUNCTION void pixel_costs(uint32_t left, const uint8_t *nibbles, ptrdiff_t pitch, int count,
                                 uchars *costs) {
    uchars tables[DESCRIPTOR_NIBBLES];
    UNROLL
    for (int k = 0; k < DESCRIPTOR_NIBBLES; k++)
        tables[k] = uchars_table(nibble_distances[left >> 4 * k & 15]);
    UNROLL
    for (int i = 0; i < count; i++, nibbles += CELLS) {
        costs[i] = (uchars){0};
        UNROLL
        for (int k = 0; k < DESCRIPTOR_NIBBLES; k++)
            costs[i] += uchars_look_up(tables[k], (uchars)uints_load(nibbles + k * pitch));
    }
}

VECTOR_FUNCTION uchars pixel_least(const uchars *values, int count) {
    uchars least = values[0];
    UNROLL
    for (int i = 1; i < count; i++)
        least = uchars_min(least, values[i]);
    return uchars_spread_least(least);
}

/* Small and large. They are loaded, as a branch on edges would often be mispredicted. */
static const uint32_t penalties[2][2] = {{SMALL_PENALTY * 0x01010101U, LARGE_PENALTY * 0x01010101U},
                                         {SMALL_AT_EDGE * 0x01010101U, LARGE_AT_EDGE * 0x01010101U}};

/* Replaces a path's costs with what it adds to the next pixel. The least cost takes longest, so it is needed
 * last. */
VECTOR_FUNCTION void path_advance(uchars *path, int count, bool is_edge) {
    uchars small = (uchars)((uints){0} + penalties[is_edge][0]),
           large = (uchars)((uints){0} + penalties[is_edge][1]);
    uchars least = pixel_least(path, count), none = ~(uchars){0}, before = none;
    UNROLL
    for (int i = 0; i < count; i++) {
        uchars own = path[i], after = i + 1 < count ? path[i + 1] : none;
        uchars beside = uchars_min(uchars_from_before(before, own), uchars_from_after(own, after)) + small;
        path[i] = uchars_min(uchars_min(own, beside) - least, large);
        before = own;
    }
}

/* Takes a path that starts as zeros through its lead-in, whose costs have been kept. */
VECTOR_FUNCTION void path_lead_in(const depth_row *row, row_path way, int count, uchars *path) {
    for (int i = 0, x = way.first; i < way.lead_in; i++, x += way.step) {
        path_advance(path, count, row->left[x + (way.step < 0)] & EDGE_ON_LEFT);
        UNROLL
        for (int k = 0; k < count; k++)
            path[k] += ((const uchars *)row->costs)[x * count + k];
    }
}

/* The costs, the downward paths and, within the stripe, the rightward one. */
VECTOR_FUNCTION void segment_sweep_right(const depth_row *row, int segment, int count, bool is_in_stripe) {
    ptrdiff_t pitch = descriptor_pitch(&row->shape), start = segment_start(&row->shape, segment);
    uchars *down = (uchars *)row->down + start * count, *kept_costs = (uchars *)row->costs + start * count;
    uchars *sums = (uchars *)row->sums + start * count;
    uchars rightward[MOST_VECTORS] = {0}, costs[MOST_VECTORS] = {0}, path[MOST_VECTORS] = {0};
    if (is_in_stripe)
        path_lead_in(row, row_path_of(&row->shape, segment, false), count, rightward);
    const uint8_t *nibbles = row->nibbles + row->shape.padded_width - start;
    const uint32_t *end = row->left + segment_start(&row->shape, segment + 1);
    for (const uint32_t *left = row->left + start; left < end; left++) {
        uint32_t descriptor = *left;
        pixel_costs(descriptor, --nibbles, pitch, count, costs);
        UNROLL
        for (int i = 0; i < count; i++)
            path[i] = down[i];
        path_advance(path, count, descriptor & EDGE_ABOVE);
        UNROLL
        for (int i = 0; i < count; i++)
            down[i] = path[i] += costs[i];
        down += count;
        if (!is_in_stripe)
            continue;
        path_advance(rightward, count, descriptor & EDGE_ON_LEFT);
        UNROLL
        for (int i = 0; i < count; i++) {
            *sums++ = path[i] + rightward[i];
            *kept_costs++ = costs[i];
            rightward[i] += costs[i];
        }
    }
}

/* A bit for each of RANGE_STEP sums that is at most the limit. */
VECTOR_FUNCTION uint64_t sums_at_most(const uchars *sums, uchars limit) {
    uint64_t bits = 0;
    UNROLL
    for (int i = 0; i < WORD_VECTORS; i++)
        bits |= uchars_at_most(sums[i], limit) << i * CELLS;
    return bits;
}

/* The winner is unique if it and its neighbours account for all sums within the margin. The least sum is at
 * most that where one path adds nothing, so the margin cannot overflow it. */
VECTOR_FUNCTION void winner_pick(const depth_row *row, int x, int count) {
    const uint8_t *cells = row->sums + (ptrdiff_t)x * count * CELLS;
    const uchars *sums = (const uchars *)cells;
    int sum = row->least_sums[x], limit = sum + UNIQUE_MARGIN - 1, winner = 0, near = 0;
    UNROLL
    for (int i = count - WORD_VECTORS; i >= 0; i -= WORD_VECTORS) {
        uint64_t best = sums_at_most(&sums[i], (uchars){0} + (uint8_t)sum);
        int first = i * CELLS + __builtin_ctzll(best | 1ULL << 63);
        winner ^= (winner ^ first) & -(best != 0);
        near += __builtin_popcountll(sums_at_most(&sums[i], (uchars){0} + (uint8_t)limit));
    }
    near -= (winner > 0) & (cells[winner - 1] <= limit);
    near -= (winner + 1 < count * CELLS) & (cells[winner + 1] <= limit);
    depth_row_note_winner(row, x, winner, sum, near == 1);
}

/* The leftward path, and the winners. Those trail it, so that their sums are ready when they start. */
VECTOR_FUNCTION void segment_sweep_left(const depth_row *row, int segment, int count) {
    enum { TRAIL = COLUMN_GROUP };
    uchars leftward[MOST_VECTORS] = {0}, totals[MOST_VECTORS] = {0};
    path_lead_in(row, row_path_of(&row->shape, segment, true), count, leftward);
    int start = segment_start(&row->shape, segment), end = segment_start(&row->shape, segment + 1);
    for (int x = end - 1; x >= start - TRAIL; x--) {
        if (x >= start) {
            const uchars *costs = (uchars *)row->costs + (ptrdiff_t)x * count;
            uchars *sums = (uchars *)row->sums + (ptrdiff_t)x * count;
            path_advance(leftward, count, row->left[x + 1] & EDGE_ON_LEFT);
            UNROLL
            for (int i = 0; i < count; i++) {
                sums[i] = totals[i] = sums[i] + leftward[i];
                leftward[i] += costs[i];
            }
            row->least_sums[x] = pixel_least(totals, count)[0];
        }
        if (x + TRAIL < int_min(end, row->shape.width))
            winner_pick(row, x + TRAIL, count);
    }
}

VECTOR_FUNCTION void row_match(const depth_row *row, int range) {
    for (int segment = 0; !row->disparity && segment < row->shape.segments; segment++)
        segment_sweep_right(row, segment, range / CELLS, false);
    for (int segment = 0; row->disparity && segment < row->shape.segments; segment++)
        segment_sweep_right(row, segment, range / CELLS, true);
    for (int segment = row->shape.segments - 1; row->disparity && segment >= 0; segment--)
        segment_sweep_left(row, segment, range / CELLS);
}

/* The usual ranges are constants, so that their paths stay in registers. The copy tells the compiler that no
 * store changes the row. */
static void vector_match(const depth_row *given) {
    const depth_row row = *given;
    int range = row.shape.range, width = row.shape.padded_width;
    nibbles_split(row.right + width - 1, width + range - 1, row.nibbles, descriptor_pitch(&row.shape));
    if (range == 64)
        row_match(&row, 64);
    else if (range == 128)
        row_match(&row, 128);
    else if (range == 256)
        row_match(&row, 256);
    else
        row_match(&row, int_clamp(range, RANGE_STEP, DEPTH_MOST_DISPARITIES));
    if (row.disparity)
        depth_row_check(&row);
}

const depth_loops CPU_VARIANT(depth_loops) = {vector_describe, vector_match, vector_median, vector_mean};

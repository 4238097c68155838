#include "odometry/health/pixel_check.h"

#include <stdlib.h>
#include <string.h>

#include "device/exact.h"

/* In greys. A run has texture from this range on. An image is blank up to this mean deviation, which is a
 * covered sensor's noise. */
enum { TEXTURE_RANGE = 8, BLANK_DEVIATION = 2 };

/* Mean changes in greys: what a video codec may add to a repeated frame, and what is more than that. */
#define CODEC_CHANGE 0.25
#define CLEAR_CHANGE 2

enum { SAMPLED_PIXELS = PIXEL_RUNS * RUN_PIXELS };
enum {
    LEAST_TEXTURED_RUNS = 4,
    LEAST_STALE_RUNS = 6,
    LINE_SAMPLES = 16,
    SEAM_SAMPLES = 64,
    INNER_LINES = 16,
    LEAST_FILL_PX = 4
};

/* What looks rolled or shifted for more frames in a row than this is the scene. */
enum { LONGEST_ROLL = 5 };

typedef struct run_counts {
    int textured, changed; /* the second are among the first */
    int total_change;
} run_counts;

/* The columns step by the golden ratio, which spreads evenly and resonates with no pattern. */
static const uint8_t *run_start(const image *image, int run) {
    uint64_t x =
        (uint64_t)(uint32_t)((uint32_t)run * 0x9E3779B9U) * (uint64_t)(image->width - RUN_PIXELS) >> 32;
    return image->pixels + (size_t)((2 * run + 1) * image->height / (2 * PIXEL_RUNS)) * (size_t)image->width +
           x;
}

static void history_read(pixel_history *history, const image *image, const pixel_history *before) {
    for (int run = 0; run < PIXEL_RUNS; run++)
        memcpy(history->runs[run], run_start(image, run), RUN_PIXELS);
    for (int run = 0; run < PIXEL_RUNS; run++) {
        int change = 0;
        for (int i = 0; i < RUN_PIXELS; i++)
            change += abs(history->runs[run][i] - before->runs[run][i]);
        history->changes[run] = (uint16_t)change;
    }
    const uint8_t *pixels = (const uint8_t *)history->runs;
    int sum = 0;
    for (int i = 0; i < SAMPLED_PIXELS; i++)
        sum += pixels[i];
    history->brightness = sum;
    history->brightening = sum - before->brightness;
}

static run_counts history_count(const pixel_history *history, int first, int end) {
    run_counts counts = {0};
    for (int run = first; run < end; run++) {
        uint8_t low = UINT8_MAX, high = 0;
        for (int i = 0; i < RUN_PIXELS; i++) {
            low = history->runs[run][i] < low ? history->runs[run][i] : low;
            high = history->runs[run][i] > high ? history->runs[run][i] : high;
        }
        bool is_textured = high - low >= TEXTURE_RANGE;
        counts.textured += is_textured;
        counts.changed += is_textured && history->changes[run] > 0;
        counts.total_change += history->changes[run];
    }
    return counts;
}

static bool history_is_blank(const pixel_history *history) {
    const uint8_t *pixels = (const uint8_t *)history->runs;
    uint8_t mean = (uint8_t)((history->brightness + SAMPLED_PIXELS / 2) / SAMPLED_PIXELS);
    int deviation = 0;
    for (int i = 0; i < SAMPLED_PIXELS; i++)
        deviation += abs(pixels[i] - mean);
    return deviation <= BLANK_DEVIATION * SAMPLED_PIXELS;
}

static bool has_moved(const pixel_history *history, int first, int end) {
    run_counts counts = history_count(history, first, end);
    return counts.textured >= LEAST_TEXTURED_RUNS && 4 * counts.changed >= 3 * counts.textured &&
           counts.total_change > CLEAR_CHANGE * RUN_PIXELS * counts.textured;
}

/* The top or the bottom, which changed in the frame before, is now exactly as it was, while the rest has
 * moved on. */
static bool history_is_torn(const pixel_history *history, const pixel_history *before) {
    int top = 0, bottom = PIXEL_RUNS;
    while (top < PIXEL_RUNS && history->changes[top] == 0)
        top++;
    while (bottom > top && history->changes[bottom - 1] == 0)
        bottom--;
    bool is_stale =
        (history_count(history, 0, top).textured >= LEAST_STALE_RUNS && has_moved(before, 0, top)) ||
        (history_count(history, bottom, PIXEL_RUNS).textured >= LEAST_STALE_RUNS &&
         has_moved(before, bottom, PIXEL_RUNS));
    return is_stale && has_moved(history, top, bottom);
}

/* The rows or the columns of an image. */
typedef struct lines {
    const uint8_t *pixels;
    int count, length;
    size_t across, along; /* steps from one line to the next, and within one */
} lines;

static lines image_lines(const image *image, bool are_rows) {
    size_t width = (size_t)image->width;
    return are_rows ? (lines){image->pixels, image->height, image->width, width, 1}
                    : (lines){image->pixels, image->width, image->height, 1, width};
}

static int lines_difference(const lines *lines, int a, int b, int samples) {
    int sum = 0;
    for (int i = 0; i < samples; i++) {
        const uint8_t *start =
            lines->pixels + (size_t)((2 * i + 1) * lines->length / (2 * samples)) * lines->along;
        sum += abs(start[(size_t)a * lines->across] - start[(size_t)b * lines->across]);
    }
    return sum;
}

/* Undistortion leaves black parts along opposite edges, which are alike but say nothing. The rest of those
 * edges must then be far more alike than lines that are further in. */
static bool lines_join_only_in_black(const lines *lines) {
    size_t last = (size_t)lines->count - 1, inner = (size_t)int_min(lines->count / 4, INNER_LINES);
    int black = 0, joint = 0, apart = 0;
    for (int i = 0; i < SEAM_SAMPLES; i++) {
        const uint8_t *start =
            lines->pixels + (size_t)((2 * i + 1) * lines->length / (2 * SEAM_SAMPLES)) * lines->along;
        bool is_black = start[0] <= BLANK_DEVIATION && start[last * lines->across] <= BLANK_DEVIATION;
        black += is_black;
        joint += is_black ? 0 : abs(start[0] - start[last * lines->across]);
        apart += is_black ? 0 : abs(start[inner * lines->across] - start[(last - inner) * lines->across]);
    }
    return 8 * black > SEAM_SAMPLES && (2 * black > SEAM_SAMPLES || 4 * joint >= apart);
}

/* If the last line runs on into the first: the line that does not run on into the next. Otherwise -1. The
 * first test is cheap, and few images pass it. */
static int lines_find_seam(const lines *lines) {
    int last = lines->count - 1, inner = int_min(last / 4, INNER_LINES);
    if (lines_difference(lines, last, 0, LINE_SAMPLES) >=
        3 * int_max(lines_difference(lines, 0, 1, LINE_SAMPLES),
                    lines_difference(lines, last - 1, last, LINE_SAMPLES)))
        return -1;
    int joint = lines_difference(lines, last, 0, SEAM_SAMPLES), largest = 0, second = 0, seam = -1;
    /* Nor do plain borders. */
    struct lines shifted = *lines;
    shifted.across = lines->along * (size_t)(lines->length / 8);
    shifted.length -= lines->length / 8;
    if (lines_join_only_in_black(lines) || 3 * joint >= 2 * lines_difference(&shifted, 0, 1, SEAM_SAMPLES) ||
        3 * joint >= 2 * lines_difference(lines, last - inner, inner, SEAM_SAMPLES))
        return -1;
    for (int line = 0; line < last; line++) {
        int difference = lines_difference(lines, line, line + 1, SEAM_SAMPLES);
        second = int_max(second, int_min(largest, difference));
        seam = difference > largest ? line : seam;
        largest = int_max(largest, difference);
    }
    return largest > 2 * joint && 4 * largest > 5 * second ? seam : -1;
}

/* How many lines from this edge on are just the same as the outermost. Overexposure also makes white ones so.
 */
static int lines_fill(const lines *lines, int edge, int inward) {
    int count = 0;
    if (lines->pixels[(size_t)edge * lines->across + (size_t)(lines->length / 2) * lines->along] == UINT8_MAX)
        return 0;
    while (2 * count < lines->count &&
           lines_difference(lines, edge, edge + (count + 1) * inward, LINE_SAMPLES) == 0)
        count++;
    return count;
}

static int history_new_fill_px(pixel_history *history, const image *image, bool is_first, bool is_blank) {
    /* A blank image has no border to compare the next with. */
    if (is_blank) {
        history->filled_count = LONGEST_ROLL;
        return 0;
    }
    const lines rows = image_lines(image, true), columns = image_lines(image, false);
    int fill_px = lines_fill(&rows, 0, 1) + lines_fill(&rows, rows.count - 1, -1) +
                  lines_fill(&columns, 0, 1) + lines_fill(&columns, columns.count - 1, -1);
    bool is_new =
        !is_first && fill_px >= history->border_px + LEAST_FILL_PX && history->filled_count < LONGEST_ROLL;
    history->filled_count = is_new ? history->filled_count + 1 : 0;
    history->border_px = is_new ? history->border_px : fill_px;
    return fill_px - history->border_px;
}

/* Where a seam is expected, less evidence is enough. */
static bool lines_part_at(const lines *lines, int seam) {
    int last = lines->count - 1;
    return seam >= 0 && seam < last &&
           lines_difference(lines, seam, seam + 1, SEAM_SAMPLES) >
               lines_difference(lines, last, 0, SEAM_SAMPLES);
}

/* A blank image shows neither this nor the opposite. */
static bool lines_join_at(const lines *lines, int seam) {
    return seam >= 0 && 2 * lines_difference(lines, seam, seam + 1, SEAM_SAMPLES) <
                            lines_difference(lines, lines->count - 1, 0, SEAM_SAMPLES);
}

/* A seam of a segment's first frame is the scene's for as long as it stays in place. Returns whether one has
 * gone. */
static bool pair_find_rolled(pixel_check *check, const image pair[SIDES], bool are_rows, bool is_first,
                             bool is_rolled[SIDES]) {
    const lines sides[SIDES] = {image_lines(&pair[LEFT], are_rows), image_lines(&pair[RIGHT], are_rows)};
    const int found[SIDES] = {lines_find_seam(&sides[LEFT]), lines_find_seam(&sides[RIGHT])};
    bool has_gone = false;
    for (int side = 0; side < SIDES; side++) {
        int *first = &check->sides[side].first_seams[are_rows];
        int seam = found[side] < 0 && lines_part_at(&sides[side], found[!side]) ? found[!side] : found[side];
        if (is_first) {
            *first = seam;
        } else if (lines_join_at(&sides[side], *first)) {
            *first = -1;
            has_gone = true;
        }
        is_rolled[side] |= seam >= 0 && seam != *first;
    }
    return has_gone;
}

pixel_report pixel_check_examine(pixel_check *check, const image pair[SIDES], bool is_first) {
    if (int_min(int_min(pair[LEFT].width, pair[LEFT].height),
                int_min(pair[RIGHT].width, pair[RIGHT].height)) < RUN_PIXELS)
        return (pixel_report){.is_blank = {true, true}};
    pixel_report report = {.is_blank = {false, false}};
    run_counts counts[SIDES];
    bool is_rolled[SIDES] = {false, false};
    for (int are_rows = 0; are_rows < 2; are_rows++)
        report.was_rolled |= pair_find_rolled(check, pair, are_rows, is_first, is_rolled);
    for (int side = 0; side < SIDES; side++) {
        pixel_history before = check->sides[side], *now = &check->sides[side];
        history_read(now, &pair[side], &before);
        if (is_first) {
            memset(now->changes, 0, sizeof now->changes);
            now->rolled_count = 0;
        }
        counts[side] = history_count(now, 0, PIXEL_RUNS);
        report.is_blank[side] = history_is_blank(now);
        report.is_torn[side] = history_is_torn(now, &before);
        now->rolled_count = is_rolled[side] ? int_min(now->rolled_count + 1, LONGEST_ROLL + 1) : 0;
        report.is_rolled[side] = now->rolled_count > 0 && now->rolled_count <= LONGEST_ROLL;
    }
    report.fill_px = history_new_fill_px(&check->sides[LEFT], &pair[LEFT], is_first, report.is_blank[LEFT]);
    report.is_unchanged = counts[LEFT].total_change + counts[RIGHT].total_change == 0;
    for (int side = 0; !is_first && side < SIDES; side++) {
        const run_counts *own = &counts[side], *other = &counts[!side];
        bool has_other_changed =
            2 * other->changed > other->textured && other->total_change > 16 * own->total_change;
        report.repeats[side] = own->textured >= LEAST_TEXTURED_RUNS && !report.is_blank[side] &&
                               own->total_change <= CODEC_CHANGE * SAMPLED_PIXELS &&
                               (has_other_changed || report.is_unchanged);
    }
    return report;
}

/* Between pixels that are so far apart, summed over the first `pairs` of each run. */
static int history_differences(const pixel_history *history, int apart, int pairs) {
    int sum = 0;
    for (int run = 0; run < PIXEL_RUNS; run++) {
        for (int i = 0; i < pairs; i++)
            sum += abs(history->runs[run][i + apart] - history->runs[run][i]);
    }
    return sum;
}

/* A scene differs about twice as much over four pixels as over one. Noise differs no more. */
bool pixel_check_is_grainy(const pixel_check *check) {
    enum { FAR = 4, PAIRS = RUN_PIXELS - FAR };
    const pixel_history *history = &check->sides[LEFT];
    return 3 * history_differences(history, FAR, PAIRS) < 4 * history_differences(history, 1, PAIRS);
}

bool pixel_check_shows_noise(const pixel_check *check, double shift_px) {
    if (shift_px > 0.5)
        return false;
    const pixel_history *history = &check->sides[LEFT];
    int slopes = history_differences(history, 1, RUN_PIXELS - 1);
    run_counts counts = history_count(history, 0, PIXEL_RUNS);
    return counts.textured >= LEAST_TEXTURED_RUNS && counts.changed == counts.textured &&
           counts.total_change - abs(history->brightening) >
               2 * CODEC_CHANGE * SAMPLED_PIXELS + 2 * shift_px * slopes;
}

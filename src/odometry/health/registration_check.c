#include "odometry/health/registration_check.h"

#include <stdlib.h>
#include <string.h>

#include "device/exact.h"

enum { MARGIN = 2 * REGISTRATION_REACH, LOOK_PERIOD = 3, IDLE_PERIOD = 15, LEAST_LOOKS = 4, MOST_LOOKS = 24 };
enum { LEAST_EDGES = 40, MOST_EDGES = 384, LEAST_EDGES_IN_ALL = 400, FADE_DIVISOR = 8 };

/* A depth camera's view may be a good deal wider or narrower than the colour camera's. */
enum { SCALE_STEP_PERCENT = 3, UNIT_SCALE = 10 };

/* A step of the depth is an edge from this part of the disparity on. One of the image counts up to these
 * greys. */
enum { EDGE_DIVISOR = 12, LARGEST_STEP = 24 };

/* Rounding and the sensor's window move registered edges by up to this many cells. The two images are also up
 * to half a period apart, and their stamps are not exact, which adds this share of a frame's flow. */
enum { TOLERANCE = 1 };
#define FLOW_SHARE 0.6

/* The best fit must have steps this far above the mean, in greys, and this many times as far as the present
 * one. */
#define LEAST_EXCESS 4.0
#define LEAST_ADVANTAGE 1.5

typedef struct grid {
    int cell_px, columns, rows;
} grid;

typedef struct edge {
    uint8_t column, row, axis;
} edge;

static int cell_disparity(const image *depth, const grid *grid, int column, int row) {
    int middle = grid->cell_px / 2;
    return image_disparities(
        depth)[(row * grid->cell_px + middle) * depth->width + column * grid->cell_px + middle];
}

/* Between the cells on either side. A slope goes on beyond them, and an edge does not. */
static bool is_edge(const image *depth, const grid *grid, edge place) {
    int values[4];
    for (int i = 0; i < 4; i++) {
        int way = i < 2 ? i - 2 : i - 1;
        values[i] =
            cell_disparity(depth, grid, place.column + !place.axis * way, place.row + place.axis * way);
        if (values[i] == DISPARITY_UNKNOWN)
            return false;
    }
    int step = abs(values[2] - values[1]);
    return step > int_max(values[1], values[2]) / EDGE_DIVISOR &&
           step > 3 * (abs(values[1] - values[0]) + abs(values[3] - values[2]));
}

/* Where there are too many, an even share of them. */
static int edges_find(const image *depth, const grid *grid, edge edges[MOST_EDGES]) {
    int count = 0, stride = 1, found = 0;
    for (int row = 2; row < grid->rows - 2; row++) {
        for (int i = 4; i < 2 * (grid->columns - 2); i++) {
            edge place = {(uint8_t)(i / 2), (uint8_t)row, (uint8_t)(i % 2)};
            if (!is_edge(depth, grid, place) || found++ % stride != 0)
                continue;
            if (count == MOST_EDGES) {
                for (count = 0; count < MOST_EDGES / 2; count++)
                    edges[count] = edges[2 * (size_t)count];
                stride *= 2;
            }
            edges[count++] = place;
        }
    }
    return count;
}

static void greys_fill(registration_check *check, const image *image, const grid *grid) {
    int side = grid->cell_px;
    for (int row = 0; row < grid->rows; row++) {
        for (int column = 0; column < grid->columns; column++) {
            const uint8_t *pixels = image->pixels + (size_t)(row * image->width + column) * (size_t)side;
            int sum = 0;
            for (int y = 0; y < side; y++, pixels += image->width) {
                for (int x = 0; x < side; x++)
                    sum += pixels[x];
            }
            check->greys[row][column] = (uint8_t)(sum / (side * side));
        }
    }
}

/* Outside the image a step is the mean, so that it favours no place. */
static void steps_fill(registration_check *check, const grid *grid, int axis) {
    int8_t(*steps)[REGISTRATION_SIDE] = check->steps[axis];
    memset(steps, 0, sizeof check->steps[axis]);
    int sum = 0, count = (grid->rows - 2) * (grid->columns - 2);
    for (int row = 1; row < grid->rows - 1; row++) {
        for (int column = 1; column < grid->columns - 1; column++) {
            int step = check->greys[row + axis][column + !axis] - check->greys[row - axis][column - !axis];
            sum += steps[MARGIN + row][MARGIN + column] = (int8_t)int_min(abs(step), LARGEST_STEP);
        }
    }
    int mean = (sum + count / 2) / int_max(count, 1);
    for (int row = 1; row < grid->rows - 1; row++) {
        for (int column = 1; column < grid->columns - 1; column++)
            steps[MARGIN + row][MARGIN + column] = (int8_t)(steps[MARGIN + row][MARGIN + column] - mean);
    }
}

static int scale_percent(int scale) {
    return 100 + (scale - UNIT_SCALE) * SCALE_STEP_PERCENT;
}

static int cell_scaled(int cell, int count, int scale) {
    int middle = count / 2;
    return middle + round_to_int((float)((cell - middle) * scale_percent(scale)) / 100);
}

static void scores_add(registration_check *check, const grid *grid, edge edge) {
    for (int scale = 0; scale < REGISTRATION_SCALES; scale++) {
        int left = MARGIN - REGISTRATION_REACH + cell_scaled(edge.column, grid->columns, scale),
            top = MARGIN - REGISTRATION_REACH + cell_scaled(edge.row, grid->rows, scale);
        if (int_min(left, top) < 0 || int_max(left, top) > REGISTRATION_SIDE - REGISTRATION_SHIFTS)
            continue;
        for (int y = 0; y < REGISTRATION_SHIFTS; y++) {
            int32_t *restrict scores = check->scores[scale][y];
            const int8_t *restrict steps = &check->steps[edge.axis][top + y][left];
            for (int x = 0; x < REGISTRATION_SHIFTS; x++)
                scores[x] += steps[x];
        }
    }
}

/* So that a fault ends once it has been mended. */
static void scores_fade(registration_check *check) {
    for (int scale = 0; scale < REGISTRATION_SCALES; scale++) {
        for (int y = 0; y < REGISTRATION_SHIFTS; y++) {
            for (int x = 0; x < REGISTRATION_SHIFTS; x++)
                check->scores[scale][y][x] -= check->scores[scale][y][x] / FADE_DIVISOR;
        }
    }
    check->flow_sum_px -= check->flow_sum_px / FADE_DIVISOR;
    check->edge_count -= check->edge_count / FADE_DIVISOR;
}

/* Fast motion and blur hide a fault without mending it, so one that has been found ends only when no other
 * place fits better. */
static registration_verdict scores_judge(const registration_check *check, const grid *grid) {
    registration_verdict verdict = {.fails = false};
    bool has_failed = check->verdict.fails;
    int tolerance =
        TOLERANCE + (int)(FLOW_SHARE * check->flow_sum_px / check->edge_count / grid->cell_px + 0.5);
    tolerance = has_failed ? int_min(tolerance, check->verdict.tolerance) : tolerance;
    int32_t best = INT32_MIN, present = 0;
    for (int i = 0; i < REGISTRATION_SCALES * REGISTRATION_SHIFTS * REGISTRATION_SHIFTS; i++) {
        int x = i % REGISTRATION_SHIFTS, y = i / REGISTRATION_SHIFTS % REGISTRATION_SHIFTS,
            scale = i / (REGISTRATION_SHIFTS * REGISTRATION_SHIFTS);
        int32_t score = check->scores[scale][y][x];
        x -= REGISTRATION_REACH;
        y -= REGISTRATION_REACH;
        if (scale == UNIT_SCALE && int_max(abs(x), abs(y)) <= tolerance)
            present = int_max(present, score);
        if (score > best)
            verdict = (registration_verdict){
                false, {x * grid->cell_px, y * grid->cell_px}, scale_percent(scale), tolerance};
        best = int_max(best, score);
    }
    verdict.fails = has_failed ? best > present
                               : best > LEAST_EXCESS * check->edge_count && best > LEAST_ADVANTAGE * present;
    return verdict;
}

void registration_check_add(registration_check *check, const image pair[SIDES], double flow_px) {
    bool is_late = check->look_count >= MOST_LOOKS;
    if ((is_late && !check->verdict.fails) || check->frames_to_wait-- > 0)
        return;
    int cell_px = divide_up(int_max(pair->width, pair->height), REGISTRATION_CELLS);
    grid grid = {cell_px, pair->width / cell_px, pair->height / cell_px};
    edge edges[MOST_EDGES];
    int count = edges_find(&pair[RIGHT], &grid, edges);
    check->frames_to_wait = (count < LEAST_EDGES || is_late ? IDLE_PERIOD : LOOK_PERIOD) - 1;
    if (count < LEAST_EDGES)
        return;
    if (is_late)
        scores_fade(check);
    greys_fill(check, &pair[LEFT], &grid);
    for (int axis = 0; axis < 2; axis++)
        steps_fill(check, &grid, axis);
    for (int i = 0; i < count; i++)
        scores_add(check, &grid, edges[i]);
    check->edge_count += count;
    check->flow_sum_px += count * flow_px;
    check->look_count += !is_late;
    if (check->look_count >= LEAST_LOOKS && check->edge_count >= LEAST_EDGES_IN_ALL)
        check->verdict = scores_judge(check, &grid);
}

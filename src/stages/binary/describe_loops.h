/* The CPU's descriptors. Every array ends in [DESCRIBE_BATCH], and every inner loop is over those keypoints,
 * so the same source is the reference and, compiled for a wider instruction set, its vector twin. */
#pragma once

#include "stages/binary/cpu.h"

#define EACH_KEYPOINT KEEP_LOOP for (int k = 0; k < DESCRIBE_BATCH; k++)

typedef struct grid_batch {
    int origin[DESCRIBE_BATCH], last_x[DESCRIBE_BATCH], last_y[DESCRIBE_BATCH], x[DESCRIBE_BATCH],
        y[DESCRIBE_BATCH], step_x[DESCRIBE_BATCH], step_y[DESCRIBE_BATCH];
} grid_batch;

MATHS_FUNCTION void grid_batch_set(grid_batch *grids, int k, sample_grid grid) {
    grids->origin[k] = grid.origin;
    grids->last_x[k] = grid.last_x;
    grids->last_y[k] = grid.last_y;
    grids->x[k] = grid.x;
    grids->y[k] = grid.y;
    grids->step_x[k] = grid.step_x;
    grids->step_y[k] = grid.step_y;
}

/* A row at a time, in three loops, because only the middle one cannot use vectors. */
static void grids_sample(const uint16_t *planes, int pitch, const grid_batch *grids, int samples,
                         int16_t *restrict values) {
    enum { MOST = DESCRIPTOR_GRID * DESCRIBE_BATCH };
    _Alignas(64) int offsets[MOST], rights[MOST], lowers[MOST];
    _Alignas(64) uint32_t upper_pairs[MOST], lower_pairs[MOST];
    int count = samples * DESCRIBE_BATCH;
    for (int row = 0; row < samples; row++, values += count) {
        for (int column = 0; column < samples; column++) {
            EACH_KEYPOINT {
                sample_grid grid = {grids->origin[k], grids->last_x[k], grids->last_y[k], grids->x[k],
                                    grids->y[k],      grids->step_x[k], grids->step_y[k]};
                grid_place place = grid_place_at(grid, pitch, column, row);
                offsets[column * DESCRIBE_BATCH + k] = place.offset;
                rights[column * DESCRIBE_BATCH + k] = place.right;
                lowers[column * DESCRIBE_BATCH + k] = place.lower;
            }
        }
        UNROLL
        for (int i = 0; i < count; i++) {
            memcpy(&upper_pairs[i], planes + offsets[i], sizeof *upper_pairs);
            memcpy(&lower_pairs[i], planes + pitch + offsets[i], sizeof *lower_pairs);
        }
        for (int i = 0; i < count; i++)
            values[i] =
                grid_value((int)(upper_pairs[i] & 0xFFFF), (int)(upper_pairs[i] >> 16),
                           (int)(lower_pairs[i] & 0xFFFF), (int)(lower_pairs[i] >> 16), rights[i], lowers[i]);
    }
}

static void batch_orient(const int16_t *restrict values, float *restrict x, float *restrict y) {
    _Alignas(64) int sums[DIRECTIONS][DESCRIBE_BATCH] = {0};
    for (int row = 0; row < DIRECTION_GRID - 1; row++) {
        EACH_KEYPOINT {
            UNROLL
            for (int direction = 0; direction < DIRECTIONS; direction++)
                sums[direction][k] += direction_row_sum(values + k, DESCRIBE_BATCH, row, direction);
        }
    }
    EACH_KEYPOINT {
        unit_vector along = histogram_direction((const int *)sums + k, DESCRIBE_BATCH);
        x[k] = along.x;
        y[k] = along.y;
    }
}

static void batch_describe(const int16_t *restrict values, uint16_t (*restrict words)[DESCRIBE_BATCH]) {
    _Alignas(64) uint16_t row_sums[ROW_SUMS * DESCRIBE_BATCH];
    _Alignas(64) int bins[DESCRIPTOR_WORDS][CELLS_ACROSS][DESCRIBE_BATCH], totals[DESCRIBE_BATCH] = {0};
    for (int row = 0; row < DESCRIPTOR_GRID - 1; row++) {
        EACH_KEYPOINT {
            UNROLL
            for (int direction = 0; direction < DIRECTIONS; direction++)
                descriptor_row_sums(values + k, row_sums + k, DESCRIBE_BATCH, row, direction);
        }
    }
    for (int word = 0; word < DESCRIPTOR_WORDS; word++) {
        EACH_KEYPOINT {
            UNROLL
            for (int cell = 0; cell < CELLS_ACROSS; cell++)
                totals[k] += bins[word][cell][k] = descriptor_bin(row_sums + k, DESCRIBE_BATCH, word, cell);
        }
    }
    for (int word = 0; word < DESCRIPTOR_WORDS; word++) {
        EACH_KEYPOINT {
            int bits = 0;
            UNROLL
            for (int cell = 0; cell < CELLS_ACROSS; cell++)
                bits |= descriptor_bits(bins[word][cell][k], totals[k]) << HISTOGRAM_LEVELS * cell;
            words[word][k] = (uint16_t)bits;
        }
    }
}

/* A batch that is not full repeats its last keypoint. */
static void describe_loop(const scale_space *space, const binary_side *side, const uint16_t *indices,
                          int count) {
    _Alignas(64) int16_t values[DESCRIPTOR_GRID * DESCRIPTOR_GRID * DESCRIBE_BATCH];
    _Alignas(64) uint16_t words[DESCRIPTOR_WORDS][DESCRIBE_BATCH];
    _Alignas(64) float x[DESCRIBE_BATCH], y[DESCRIBE_BATCH], angles[DESCRIBE_BATCH];
    _Alignas(64) grid_batch grids;
    keypoint points[DESCRIBE_BATCH];
    EACH_KEYPOINT {
        points[k] = side->lists.points[indices[int_min(k, count - 1)]];
        grid_batch_set(&grids, k, direction_grid(space, &points[k]));
    }
    grids_sample(side->planes, space->pitch, &grids, DIRECTION_GRID, values);
    batch_orient(values, x, y);
    EACH_KEYPOINT
    angles[k] = atan2_degrees(y[k], x[k]);
    EACH_KEYPOINT
    grid_batch_set(&grids, k, descriptor_grid(space, &points[k], (unit_vector){x[k], y[k]}));
    grids_sample(side->planes, space->pitch, &grids, DESCRIPTOR_GRID, values);
    batch_describe(values, words);
    for (int k = 0; k < count; k++) {
        uint16_t *descriptor =
            (uint16_t *)side->published.descriptors_binary + (size_t)indices[k] * DESCRIPTOR_WORDS;
        side->published.angle[indices[k]] = angles[k];
        for (int word = 0; word < DESCRIPTOR_WORDS; word++)
            descriptor[word] = words[word][k];
    }
}

/* Orients and describes the keypoints, a block each. */
#include "device/opencl/block.cl"
#include "stages/surf/arguments.h"

typedef struct strongest_window {
    float strength;
    int index;
} strongest_window;

typedef struct keypoint_memory {
    int windows[2][SURF_WINDOW_SLOTS]; /* x and y */
    strongest_window rivals[DESCRIBE_BLOCK];
    int cells[SURF_CELLS];
    int sums[SURF_MAX_LENGTH];
    long squares[DESCRIBE_BLOCK];
} keypoint_memory;

MATHS_FUNCTION strongest_window window_stronger(strongest_window a, strongest_window b) {
    return a.strength > b.strength || (a.strength == b.strength && a.index < b.index) ? a : b;
}

MATHS_FUNCTION int window_sum(SHARED const int *slots, int window) {
    int slot = window + SURF_WINDOW_BIAS;
    return slots[slot] + (slot >= SURF_WINDOWS ? slots[slot - SURF_WINDOWS] : 0) +
           (slot + SURF_WINDOWS < SURF_WINDOW_SLOTS ? slots[slot + SURF_WINDOWS] : 0);
}

/* Each wavelet adds itself at its first window and takes itself away after its last; a running sum then gives
 * every window. Without `wavelet_count` it only keeps to the barriers. */
MATHS_FUNCTION float orient(const integral_image *integral, GLOBAL const surf_tables *tables,
                            const keypoint *point, int wavelet_count, SHARED keypoint_memory *memory) {
    for (int i = thread_index(); i < SURF_WINDOW_SLOTS; i += thread_count())
        memory->windows[0][i] = memory->windows[1][i] = 0;
    block_wait();
    surf_wavelets wavelets = surf_wavelets_make(point);
    for (int i = thread_index(); i < wavelet_count; i += thread_count()) {
        int start = surf_wavelet_start(&wavelets, integral, tables->wavelet_i[i], tables->wavelet_j[i]);
        if (start < 0)
            continue;
        surf_vector haar = surf_haar(integral->sums + start, integral->stride, wavelets.half);
        int direction = surf_direction(haar.x, haar.y);
        for (int axis = 0; axis < 2; axis++) {
            int weighed = surf_weigh(axis ? haar.y : haar.x, tables->wavelet_weight[i], &wavelets);
            atomic_add(&memory->windows[axis][surf_first_window(direction)], weighed);
            atomic_sub(&memory->windows[axis][surf_last_window(direction) + 1], weighed);
        }
    }
    block_wait();
    if (thread_index() < 2) {
        uint running = 0;
        for (int i = 0; i < SURF_WINDOW_SLOTS; i++)
            memory->windows[thread_index()][i] = (int)(running += (uint)memory->windows[thread_index()][i]);
    }
    block_wait();
    strongest_window best = {-1.0F, 0};
    for (int i = thread_index(); i < SURF_WINDOWS; i += thread_count()) {
        strongest_window own = {
            surf_window_strength(window_sum(memory->windows[0], i), window_sum(memory->windows[1], i)), i};
        best = window_stronger(best, own);
    }
    BLOCK_MERGE(best, memory->rivals, window_stronger);
    return surf_window_angle(window_sum(memory->windows[0], best.index),
                             window_sum(memory->windows[1], best.index));
}

/* Four threads share a block of the descriptor. */
MATHS_FUNCTION void add_gradients(GLOBAL const surf_tables *tables, int length,
                                  SHARED keypoint_memory *memory) {
    for (int share = thread_index(); share < 64; share += thread_count()) {
        int block = share / 4, sums[8] = {0, 0, 0, 0, 0, 0, 0, 0};
        for (int i = share % 4; i < SURF_BLOCK * SURF_BLOCK; i += 4) {
            int row = block / 4 * SURF_BLOCK + i / SURF_BLOCK,
                column = block % 4 * SURF_BLOCK + i % SURF_BLOCK;
            surf_add_gradient(&memory->cells[row * SURF_PATCH + column], tables->gradient_weight[row][column],
                              length == SURF_MAX_LENGTH, sums);
        }
        for (int kind = 0; kind < 8; kind++) {
            if (kind < length / 16)
                atomic_add(&memory->sums[block * (length / 16) + kind], sums[kind]);
        }
    }
}

MATHS_FUNCTION long long_sum(long a, long b) {
    return a + b;
}

__kernel void describe(KERNEL_ARGUMENTS(surf_arguments)) {
    SHARED keypoint_memory memory;
    int rank = arguments.range.first + block_index(), length = arguments.plan.length;
    if (rank >= (int)SURF_ARRAY(keypoint_counts, lists.counts)->kept)
        return;
    GLOBAL const surf_tables *tables = ARRAY(const surf_tables, fixed, arguments.tables);
    integral_image integral = SURF_INTEGRAL(SURF_ARRAY(uint, sums));
    keypoint point = SURF_ARRAY(keypoint, lists.points)[rank];
    float angle = orient(&integral, tables, &point, arguments.plan.upright ? 0 : SURF_WAVELETS, &memory);
    angle = arguments.plan.upright ? SURF_UPRIGHT_DEGREES : angle;
    if (thread_index() == 0) {
        SURF_ARRAY(float2, published.xy)[rank] = (float2)(point.x, point.y);
        SURF_ARRAY(float, published.size)[rank] = point.size;
        SURF_ARRAY(float, published.angle)[rank] = angle;
        SURF_ARRAY(float, published.response)[rank] = point.response;
        SURF_ARRAY(uchar, published.octave)[rank] = point.octave;
        SURF_ARRAY(char, published.laplacian)[rank] = point.laplacian;
    }

    if (arguments.plan.resampled) {
        surf_window window =
            surf_window_make(SURF_ARRAY(uchar, pixels), arguments.width, arguments.height, &point, angle);
        for (int i = thread_index(); i < SURF_CELLS; i += thread_count())
            memory.cells[i] = surf_window_cell(&window, i / SURF_PATCH, i % SURF_PATCH);
    } else {
        surf_patch patch = surf_patch_make(&point, angle, arguments.plan.upright);
        for (int i = thread_index(); i < SURF_CELLS; i += thread_count())
            memory.cells[i] = surf_cell(&integral, &patch, i / SURF_PATCH, i % SURF_PATCH);
    }
    for (int i = thread_index(); i < length; i += thread_count())
        memory.sums[i] = 0;
    block_wait();
    add_gradients(tables, length, &memory);
    block_wait();

    long squares = 0;
    for (int i = thread_index(); i < length; i += thread_count())
        squares += surf_element_square(surf_element(memory.sums[i]));
    BLOCK_MERGE(squares, memory.squares, long_sum);
    float normaliser = surf_normaliser(squares);
    for (int i = thread_index(); i < length; i += thread_count()) {
        float value = (float)surf_element(memory.sums[i]) * normaliser;
        if (arguments.sides[0].published.descriptors_i8)
            SURF_ARRAY(char, published.descriptors_i8)[rank * length + i] = surf_quantise(value);
        else
            SURF_ARRAY(float, published.descriptors)[rank * length + i] = value;
    }
}

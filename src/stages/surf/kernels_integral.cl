/* The integral image, in two passes: along the rows, then down the columns. Row 0 stays zero from start-up.
 */
#include "device/opencl/block.cl"
#include "stages/surf/arguments.h"

/* A block a row; each thread makes eight entries at a time. */
__kernel void integral_rows(KERNEL_ARGUMENTS(surf_arguments)) {
    SHARED scan_memory memory;
    GLOBAL const uchar *pixels = SURF_ARRAY(uchar, pixels) + block_index() * arguments.width;
    GLOBAL uint8 *row = (GLOBAL uint8 *)(SURF_ARRAY(uint, sums) + (block_index() + 1) * arguments.stride);
    uint before = 0;
    for (int first = 0; first < arguments.stride; first += 8 * thread_count()) {
        int x = first + 8 * thread_index();
        uint own[8], running = 0, total;
        for (int i = 0; i < 8; i++) {
            own[i] = running;
            running += x + i < arguments.width ? pixels[x + i] : 0;
        }
        uint start = before + block_sum_before(running, &memory, &total);
        if (x < arguments.stride)
            row[x / 8] = vload8(0, own) + start;
        before += total;
    }
}

/* A block takes a strip of columns, and each of its threads a share of one column's rows. It also clears the
 * detector's counters. */
__kernel void integral_columns(KERNEL_ARGUMENTS(surf_arguments)) {
    enum { BATCH = 8 }; /* loads in flight */
    SHARED uint totals[WIDE_BLOCK];
    for (size_t i = get_global_id(0); i < sizeof(keypoint_counts) / sizeof(uint); i += get_global_size(0))
        SURF_ARRAY(uint, lists.counts)[i] = 0;

    int stride = arguments.stride, x = thread_index() % STRIP_COLUMNS;
    int share = divide_up(arguments.height, thread_count() / STRIP_COLUMNS);
    int first = thread_index() / STRIP_COLUMNS * share, count = int_min(share, arguments.height - first);
    GLOBAL uint *column = SURF_ARRAY(uint, sums) + (first + 1) * stride + block_index() * STRIP_COLUMNS + x;
    uint total = 0;
    for (int start = 0; start < count; start += BATCH) {
        for (int i = 0; i < BATCH; i++)
            total += start + i < count ? column[(start + i) * stride] : 0;
    }
    totals[thread_index()] = total;
    block_wait();
    uint running = 0;
    for (int above = x; above < thread_index(); above += STRIP_COLUMNS)
        running += totals[above];
    for (int start = 0; start < count; start += BATCH) {
        uint values[BATCH];
        for (int i = 0; i < BATCH; i++)
            values[i] = start + i < count ? column[(start + i) * stride] : 0;
        for (int i = 0; i < BATCH; i++) {
            if (start + i < count)
                column[(start + i) * stride] = running += values[i];
        }
    }
}

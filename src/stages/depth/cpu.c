#include "stages/depth/cpu.h"

#include "stages/depth/speckles.h"

typedef struct depth_work {
    const depth_buffers *buffers;
    const depth_shape *shape;
    const depth_loops *loops;
    const image *images;
    speckles speckles;
    void (*step)(const struct depth_work *work, int first_row, int end_row, int worker);
} depth_work;

static size_t aligned(size_t bytes) {
    return (bytes + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
}

static size_t nibbles_bytes(const depth_shape *shape) {
    return aligned(DESCRIPTOR_NIBBLES * (size_t)descriptor_pitch(shape));
}

size_t depth_scratch_bytes(const depth_shape *shape) {
    return 3 * added_row_bytes(shape) + nibbles_bytes(shape) + aligned((size_t)shape->padded_width) +
           aligned((size_t)shape->width * sizeof(uint32_t));
}

static depth_row depth_row_make(const depth_work *work, int worker) {
    const depth_shape *shape = work->shape;
    depth_row row = {*shape, .down = work->buffers->scratch + (size_t)worker * depth_scratch_bytes(shape)};
    row.costs = row.down + added_row_bytes(shape);
    row.sums = row.costs + added_row_bytes(shape);
    row.nibbles = row.sums + added_row_bytes(shape);
    row.least_sums = row.nibbles + nibbles_bytes(shape);
    row.votes = (uint32_t *)(row.least_sums + aligned((size_t)shape->padded_width));
    return row;
}

/* Most of an image is far from its mask, so whole blocks are tried first. */
static void row_apply_mask(const integral_image *mask, int y, uint32_t masked, uint32_t *descriptors) {
    enum { BLOCK_PIXELS = 32 };
    for (int first = 0; mask->sums && first < mask->width; first += BLOCK_PIXELS) {
        int last = int_min(first + BLOCK_PIXELS, mask->width) - 1;
        if (mask_allows_windows(mask, first, last, y))
            continue;
        for (int x = first; x <= last; x++)
            descriptors[x] = mask_allows_windows(mask, x, x, y) ? descriptors[x] : masked;
    }
}

static void row_describe(const depth_work *work, int side, int y, uint32_t *descriptors) {
    const depth_shape *shape = work->shape;
    work->loops->describe(&work->images[side], y, side == LEFT ? ~0U : DESCRIPTOR_BITS, descriptors);
    row_apply_mask(&work->buffers->arguments.masks[side], y, side == LEFT ? MASKED_LEFT : MASKED_RIGHT,
                   descriptors);
    for (int x = -shape->range; x < 0; x++)
        descriptors[x] = descriptors[0];
    for (int x = shape->width; x < shape->padded_width + COLUMN_GROUP; x++)
        descriptors[x] = descriptors[shape->width - 1];
}

/* A row's descriptors are used at once, so each worker keeps only one row a side. */
static void stripe_match(const depth_work *work, int first_row, int end_row, int worker) {
    const depth_shape *shape = work->shape;
    ptrdiff_t pitch = descriptor_pitch(shape);
    uint32_t *left = work->buffers->arguments.descriptors + pitch * SIDES * worker + shape->range;
    depth_row row = depth_row_make(work, worker);
    row.left = left;
    row.right = left + pitch;
    memset(row.down, 0, added_row_bytes(shape));
    for (int y = int_max(first_row - LEAD_IN_ROWS, 0); y < end_row; y++) {
        row_describe(work, LEFT, y, left);
        row_describe(work, RIGHT, y, left + pitch);
        memset(row.votes, 0xFF, (size_t)shape->width * sizeof *row.votes);
        row.disparity = y < first_row ? NULL : work->buffers->arguments.to + (ptrdiff_t)y * shape->width;
        work->loops->match(&row);
    }
}

static void stripe_filter(const depth_work *work, depth_filter *filter, const uint16_t *from, uint16_t *to,
                          int first_row, int end_row) {
    for (int y = first_row; y < end_row; y++)
        filter(from, work->shape->width, work->shape->height, y, to);
}

static void stripe_first_median(const depth_work *work, int first_row, int end_row, int worker) {
    (void)worker;
    const depth_arguments *planes = &work->buffers->arguments;
    stripe_filter(work, work->loops->median, planes->to, planes->from, first_row, end_row);
}

static void stripe_second_median(const depth_work *work, int first_row, int end_row, int worker) {
    (void)worker;
    const depth_arguments *planes = &work->buffers->arguments;
    stripe_filter(work, work->loops->median, planes->from, planes->to, first_row, end_row);
}

static void stripe_mean_and_label(const depth_work *work, int first_row, int end_row, int worker) {
    (void)worker;
    const depth_arguments *planes = &work->buffers->arguments;
    stripe_filter(work, work->loops->mean, planes->to, planes->disparity, first_row, end_row);
    speckles_label(&work->speckles, first_row, end_row);
}

static void stripe_remove_speckles(const depth_work *work, int first_row, int end_row, int worker) {
    (void)worker;
    speckles_remove(&work->speckles, first_row, end_row);
}

/* The workers' two sides are the image's two halves. */
static void stripe_task(void *context, int half, int task, int worker) {
    const depth_work *work = context;
    int stripe = half * divide_up(work->shape->stripes, SIDES) + task;
    if (stripe < work->shape->stripes)
        work->step(work, stripe_start(work->shape, stripe), stripe_start(work->shape, stripe + 1), worker);
}

static void stripes_run(job *job, const char *name, depth_work *work,
                        void (*step)(const depth_work *work, int first_row, int end_row, int worker)) {
    work->step = step;
    job_run(job, name, divide_up(work->shape->stripes, SIDES), stripe_task, work);
}

void depth_run(job *job) {
    const depth_buffers *own = job->host_buffers;
    const depth_arguments *planes = &own->arguments;
    depth_work work = {
        own, &planes->shape, CPU_PICK(depth_loops, job->cpu_variant), job->host->results.images,
        .speckles = {planes->shape.width, planes->disparity, planes->from, planes->parents, planes->sizes}};
    stripes_run(job, "depth paths", &work, stripe_match);
    stripes_run(job, "depth median", &work, stripe_first_median);
    stripes_run(job, "depth median", &work, stripe_second_median);
    stripes_run(job, "depth mean", &work, stripe_mean_and_label);
    for (int stripe = 1; stripe < work.shape->stripes; stripe++)
        speckles_join_rows(&work.speckles, stripe_start(work.shape, stripe));
    stripes_run(job, "depth speckles", &work, stripe_remove_speckles);
}

#include "stages/depth/cpu.h"

#include <stdatomic.h>

#include "stages/depth/speckles.h"
#include "stages/realign/stage.h"

/* How far the three filters together look up and down. */
enum { FILTER_REACH = 2 * MEDIAN_SPACING + MEAN_SPACING };

typedef struct depth_work {
    const depth_buffers *buffers;
    const depth_shape *shape;
    const depth_loops *loops;
    const image *images;
    speckles speckles;
    atomic_int matched_around[MOST_STRIPES]; /* how many of a stripe and its two neighbours are matched */
} depth_work;

/* A worker's. */
typedef struct depth_scratch {
    depth_row row;
    uint32_t *descriptors[SIDES]; /* of one row, since they are used at once */
    uint16_t *bands[2];           /* a stripe and the filters' reach */
} depth_scratch;

static depth_scratch scratch_take(region *region, const depth_shape *shape) {
    size_t pitch = (size_t)descriptor_pitch(shape), width = (size_t)shape->width;
    size_t band_rows = (size_t)divide_up(shape->height, shape->stripes) + 2 * (size_t)FILTER_REACH;
    depth_scratch scratch = {.row.shape = *shape};
    scratch.row.down = region_take(region, added_row_bytes(shape), 1);
    scratch.row.costs = region_take(region, added_row_bytes(shape), 1);
    scratch.row.sums = region_take(region, added_row_bytes(shape), 1);
    scratch.row.nibbles = region_take(region, DESCRIPTOR_NIBBLES, pitch);
    scratch.row.least_sums = region_take(region, (size_t)shape->padded_width, 1);
    scratch.row.votes = region_take(region, width, sizeof(uint32_t));
    for (int i = 0; i < 2; i++) {
        scratch.descriptors[i] = (uint32_t *)region_take(region, pitch, sizeof(uint32_t)) + shape->range;
        scratch.bands[i] = region_take(region, band_rows * width, sizeof(uint16_t));
    }
    scratch.row.left = scratch.descriptors[LEFT];
    scratch.row.right = scratch.descriptors[RIGHT];
    return scratch;
}

void depth_place_scratch(placement *placement, depth_buffers *buffers) {
    region *common = &placement->common;
    buffers->scratch = common->start + common->used;
    for (int worker = 0; worker < placement->plan->config.threads; worker++) {
        size_t before = common->used;
        scratch_take(common, &buffers->arguments.shape);
        buffers->scratch_pitch = common->used - before;
    }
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

static void stripe_match(const depth_work *work, int stripe, depth_scratch *scratch) {
    const depth_shape *shape = work->shape;
    int top = stripe_start(shape, stripe), bottom = stripe_start(shape, stripe + 1);
    depth_row *row = &scratch->row;
    memset(row->down, 0, added_row_bytes(shape));
    for (int y = int_max(top - LEAD_IN_ROWS, 0); y < bottom; y++) {
        for (int side = 0; side < SIDES; side++)
            row_describe(work, side, y, scratch->descriptors[side]);
        memset(row->votes, 0xFF, (size_t)shape->width * sizeof *row->votes);
        row->disparity = y < top ? NULL : work->buffers->arguments.to + (ptrdiff_t)y * shape->width;
        work->loops->match(row);
    }
}

/* The band around the stripe is filtered as an image of its own, whose false edges do not reach the stripe.
 */
static void stripe_filter(const depth_work *work, int stripe, const depth_scratch *scratch) {
    const depth_shape *shape = work->shape;
    const depth_arguments *planes = &work->buffers->arguments;
    int top = stripe_start(shape, stripe), bottom = stripe_start(shape, stripe + 1), width = shape->width;
    int first = int_max(top - FILTER_REACH, 0),
        height = int_min(bottom + FILTER_REACH, shape->height) - first;
    ptrdiff_t start = (ptrdiff_t)first * width;
    for (int y = 0; y < height; y++)
        work->loops->median(planes->to + start, width, height, y, scratch->bands[0]);
    for (int y = 0; y < height; y++)
        work->loops->median(scratch->bands[0], width, height, y, scratch->bands[1]);
    for (int y = top; y < bottom; y++)
        work->loops->mean(scratch->bands[1], width, height, y - first, planes->disparity + start);
    speckles_label(&work->speckles, top, bottom);
}

/* The workers' two sides are the image's two halves. Whoever matches the last stripe that another's filters
 * need runs them, so no worker waits for the others in between. */
static void stripe_task(void *context, int half, int task, int worker) {
    depth_work *work = context;
    int last = work->shape->stripes - 1, stripe = half * divide_up(last + 1, SIDES) + task;
    if (stripe > last)
        return;
    region own = {.start = work->buffers->scratch + (size_t)worker * work->buffers->scratch_pitch};
    depth_scratch scratch = scratch_take(&own, work->shape);
    stripe_match(work, stripe, &scratch);
    for (int other = int_max(stripe - 1, 0); other <= int_min(stripe + 1, last); other++) {
        if (++work->matched_around[other] == 1 + (other > 0) + (other < last))
            stripe_filter(work, other, &scratch);
    }
}

void depth_run(job *job) {
    const depth_buffers *own = job->host_buffers;
    const depth_arguments *planes = &own->arguments;
    const depth_shape *shape = &planes->shape;
    depth_work work = {
        own, shape, CPU_PICK(depth_loops, job->cpu_variant), realign_images(job),
        .speckles = {shape->width, planes->disparity, planes->from, planes->parents, planes->sizes}};
    job_run(job, "depth", divide_up(shape->stripes, SIDES), stripe_task, &work);
    for (int stripe = 1; stripe < shape->stripes; stripe++)
        speckles_join_rows(&work.speckles, stripe_start(shape, stripe));
    speckles_remove(&work.speckles, shape->height);
}

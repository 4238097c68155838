#include "stages/align/stage.h"

#include "stages/align/arguments.h"
#include "stages/align/loops.h"
#include "stages/engine.h"
#include "stages/pyramid/stage.h"
#include "stages/rectify/stage.h"
#include "stages/stereo/search.h"

/* Both calls use those of the first. */
typedef struct align_buffers {
    track_arguments arguments;
    float *reference; /* a copy of the left pyramid's intensities */
    size_t reference_bytes;
    worker_rows scratch;
} align_buffers;

static bool align_is_enabled(const config *config) {
    return config->tracking.enabled;
}

static void align_place(placement *placement, void *buffers) {
    align_buffers *own = buffers;
    int level_count = pyramid_track_levels(placement->plan);
    const pyramid_level *left = placement->results.levels[LEFT], *right = placement->results.levels[RIGHT],
                        *last = &left[level_count - 1];
    size_t bytes = bytes_between(left->intensity, last->intensity + (ptrdiff_t)last->width * last->height);
    own->reference_bytes = (bytes + COPY_UNIT - 1) / COPY_UNIT * COPY_UNIT;
    own->reference = region_take(&placement->common, own->reference_bytes, 1);
    own->scratch = worker_rows_take(placement, STEREO_SCRATCH_ROWS);
    own->arguments.items = region_take(&placement->exchange, TRACK_MAX_REQUESTS, sizeof(track_request));
    own->arguments.results = region_take(&placement->exchange, TRACK_MAX_REQUESTS, sizeof(track_result));
    own->arguments.search = stereo_images_of(placement);
    track_images *images = &own->arguments.images;
    for (int side = 0; side < SIDES; side++)
        images->masks[side] = rectify_mask(placement, side);
    /* No patch fits into a right image that is not there. */
    if (placement->plan->rig.has_depth)
        images->masks[RIGHT].width = 0;
    for (int i = 0; i < level_count; i++) {
        int width = left[i].width, height = left[i].height;
        images->reference[i] =
            (plane){own->reference + (left[i].intensity - left[0].intensity), width, height};
        images->left[i] = (plane){left[i].intensity, width, height};
        images->right[i] = (plane){right[i].intensity, width, height};
    }
}

static const align_buffers *buffers_in(const placement *placement) {
    return placement_buffers(placement, &follow_call);
}

extern const kernel_variant follow_variants[], corners_variants[];

static const kernel follow_kernels[] = {
    {"follow", sizeof(track_arguments), CUDA_VARIANTS(follow_variants),
     .opencl = {"block a point", "follow", 32, .share.block_items = 1}, .is_serial_on_cpu = true,
     .uses_common = true},
    {0},
};

/* CUDA's first kernel also does the work of the second. */
static const kernel corners_kernels[] = {
    {"corners", sizeof(track_arguments), CUDA_VARIANTS(corners_variants),
     .opencl = {"block a cell", "find_corners", SEARCH_BLOCK, .share.block_items = 1}},
    {"start tracks", sizeof(track_arguments),
     .opencl = {"block a corner", "start_tracks", 32, .share.block_items = 1}, .is_serial_on_cpu = true},
    {0},
};

/* A GPU gets whole batches, so that a few recorded sequences serve all calls. */
static int padded_count(const job *job) {
    enum { BATCH = 64 };
    _Static_assert(TRACK_MAX_REQUESTS % BATCH == 0, "there is room for the padding");
    return divide_up(((const track_task *)job->task)->count, BATCH) * BATCH;
}

static unsigned track_sequence_kind(const job *job) {
    const track_task *task = job->task;
    return 4 * (unsigned)padded_count(job) + 2 * task->keeps_reference + (task->image != NULL);
}

/* The last item is repeated as the padding. */
static void track_begin(job *job, size_t item_bytes) {
    const track_task *task = job->task;
    if (!job->queue || task->count == 0)
        return;
    uint8_t *items = buffers_in(job->host)->arguments.items;
    memcpy(items, task->items, (size_t)task->count * item_bytes);
    for (size_t i = (size_t)task->count, end = (size_t)padded_count(job); i < end; i++)
        memcpy(items + i * item_bytes, items + (i - 1) * item_bytes, item_bytes);
}

static void follow_begin(job *job) {
    track_begin(job, sizeof(track_request));
}

static void corners_begin(job *job) {
    track_begin(job, sizeof(corner_cell));
}

static void track_launch(job *job, const kernel *kernels, size_t item_bytes, track_arguments arguments) {
    int count = arguments.count = padded_count(job);
    job_upload(job, arguments.items, (size_t)count * item_bytes);
    for (const kernel *kernel = kernels; kernel->name; kernel++)
        job_launch(job, kernel, arguments.copy_blocks + count, 1, 1, &arguments);
    job_download(job, arguments.results, (size_t)count * sizeof(track_result));
}

static void follow_launch(job *job) {
    track_launch(job, follow_kernels, sizeof(track_request), buffers_in(job->device)->arguments);
}

/* With the copies that make the reference, if the task asks for that. */
static track_arguments corners_arguments(const job *job) {
    const align_buffers *own = buffers_in(job->device);
    const track_task *task = job->task;
    uint8_t *image = task->image;
    track_arguments arguments = own->arguments;
    if (!task->keeps_reference)
        return arguments;
    arguments.copies[0] =
        (copy_argument){image, rectify_input(job), image ? plan_image_pitch(job->plan) / COPY_UNIT : 0};
    arguments.copies[1] = (copy_argument){own->reference, job->device->results.levels[LEFT][0].intensity,
                                          own->reference_bytes / COPY_UNIT};
    return arguments;
}

static void reference_copy(job *job) {
    track_arguments arguments = corners_arguments(job);
    for (const copy_argument *copy = arguments.copies; copy < arguments.copies + 2; copy++) {
        if (copy->units)
            job_copy(job, copy->to, copy->from, copy->units * COPY_UNIT);
    }
}

/* Where kernels reach the host's memory, the copies run beside the search, and cost no launch or wait. */
static void corners_launch(job *job) {
    enum { COPY_BLOCKS = 128 };
    track_arguments arguments = corners_arguments(job);
    if (job->context->info.family->access == HOST_MAPPED)
        arguments.copy_blocks = ((const track_task *)job->task)->keeps_reference ? COPY_BLOCKS : 0;
    else
        reference_copy(job);
    track_launch(job, corners_kernels, sizeof(corner_cell), arguments);
}

static void track_finish(job *job) {
    const track_task *task = job->task;
    if (task->count > 0)
        memcpy(task->results, buffers_in(job->host)->arguments.results,
               (size_t)task->count * sizeof(track_result));
}

static void plain_follow(const track_images *images, const track_request *requests, int count,
                         track_result *results) {
    int16_t grid[GRID_SLOTS];
    for (int i = 0; i < count; i++)
        results[i] = track_follow(images, &requests[i], grid);
}

static corner plain_corner(const track_images *images, corner_cell cell) {
    plane level = images->left[1];
    corner best = corner_none();
    for (int y = cell.top; y < cell.bottom; y++) {
        for (int x = cell.left; x < cell.right; x++)
            best = corner_consider(images, best,
                                   corner_strength(&level.pixels[y * level.width + x], level.width), x, y);
    }
    return best;
}

const align_loops align_loops_scalar = {plain_follow, plain_corner, start_loop};

enum { ITEMS_A_TASK = FOLLOW_BATCH };

MATHS_FUNCTION void cell_prefetch(plane level, corner_cell cell) {
    for (ptrdiff_t y = cell.top - 2; y < cell.bottom + 2; y++) {
        __builtin_prefetch(level.pixels + y * level.width + cell.left - 2);
        __builtin_prefetch(level.pixels + y * level.width + cell.right + 2);
    }
}

/* The search along a row is most of the work, so a group's corners are tried from the strongest down. */
static void cells_track(const job *job, const corner_cell *cells, track_result *results, int worker) {
    const align_loops *loops = CPU_PICK(align_loops, job->cpu_variant);
    const align_buffers *own = buffers_in(job->host);
    const track_images *images = &own->arguments.images;
    int count = int_max(cells->group, 1), order[CORNER_GROUP];
    corner found[CORNER_GROUP];
    cell_prefetch(images->left[1], cells[0]);
    for (int i = 0; i < count; i++) {
        if (i + 1 < count)
            cell_prefetch(images->left[1], cells[i + 1]);
        found[i] = loops->corner(images, cells[i]);
        int place = i;
        for (; place > 0 && found[order[place - 1]].strength < found[i].strength; place--)
            order[place] = order[place - 1];
        order[place] = i;
    }
    for (int place = 0, wanted = cells->group ? cells->wanted : 1; place < count; place++) {
        int i = order[place], column = -1;
        if (wanted > 0 && corner_can_search(images, found[i], cells[i])) {
            stereo_images search = corner_search(stereo_images_of(job->host), cells[i]);
            stereo_patch patches[STEREO_PATCHES];
            patch_prefetch(images->left[0], (point2){(float)found[i].x, (float)found[i].y});
            column = stereo_column(CPU_PICK(stereo_loops, job->cpu_variant), &search, found[i].x, found[i].y,
                                   cells[i].shift, patches, worker_rows_of(own->scratch, worker));
        }
        results[i] = loops->start(images, found[i], column, cells[i].shift);
        wanted -= results[i].disparity_variance > 0;
    }
}

/* Both sides' workers share the items. */
static item_range task_items(const track_task *task, int side, int part) {
    int first = (SIDES * part + side) * ITEMS_A_TASK;
    return (item_range){first, int_min(first + ITEMS_A_TASK, task->count)};
}

static void follow_items(void *context, int side, int part, int worker) {
    (void)worker;
    const job *job = context;
    const track_task *task = job->task;
    const track_arguments *own = &buffers_in(job->host)->arguments;
    const align_loops *loops = CPU_PICK(align_loops, job->cpu_variant);
    const track_request *requests = task->items;
    item_range items = task_items(task, side, part);
    if (items.first < items.end)
        loops->follow(&own->images, requests + items.first, items.end - items.first,
                      own->results + items.first);
}

static void corners_items(void *context, int side, int part, int worker) {
    const job *job = context;
    const track_task *task = job->task;
    track_result *results = buffers_in(job->host)->arguments.results;
    for (item_range items = task_items(task, side, part); items.first < items.end; items.first++) {
        const corner_cell *cell = (const corner_cell *)task->items + items.first;
        if (cell->group >= 0)
            cells_track(job, cell, &results[items.first], worker);
    }
}

static void follow_run(job *job) {
    const track_task *task = job->task;
    const track_request *requests = task->items;
    for (int i = 0; i < task->count; i++) {
        if (requests[i].is_in_right || requests[i].bottom_level > 0)
            pyramid_complete(job);
    }
    job_run(job, "follow", divide_up(task->count, SIDES * ITEMS_A_TASK), follow_items, job);
}

static void corners_run(job *job) {
    job_run(job, "corners", divide_up(((const track_task *)job->task)->count, SIDES * ITEMS_A_TASK),
            corners_items, job);
    reference_copy(job);
}

/* For the kernels of both calls: starts tracks, and follows them into the same image from a wrong guess.
 */
static const char *align_compare(comparison *comparison) {
    enum { ACROSS = 6, DOWN = 4, COUNT = ACROSS * DOWN };
    const plan *plan = comparison->plan;
    int width = (plan->width / 2 - 2 * CORNER_MARGIN) / ACROSS,
        height = (plan->height / 2 - 2 * CORNER_MARGIN) / DOWN;
    corner_cell cells[COUNT];
    track_request requests[COUNT];
    track_result results[2][COUNT];
    if (width < 1 || height < 1)
        return NULL;
    for (int i = 0; i < COUNT; i++) {
        int left = CORNER_MARGIN + i % ACROSS * width, top = CORNER_MARGIN + i / ACROSS * height;
        cells[i] = (corner_cell){(int16_t)left,
                                 (int16_t)top,
                                 (int16_t)(left + width),
                                 (int16_t)(top + height),
                                 {(int16_t)(i % 3), (int16_t)(i % 4 == 0)},
                                 .reach = (int16_t)(i % 5 * 9)};
    }
    if (!comparison_call(comparison, &corners_call,
                         &(track_task){cells, COUNT, results[0], .keeps_reference = true},
                         &(track_task){cells, COUNT, results[1], .keeps_reference = true}))
        return NULL;
    if (bytes_differ(results[0], results[1], sizeof results[0]))
        return "corners";
    for (int i = 0; i < COUNT; i++) {
        const track_result *start = &results[0][i];
        requests[i] = (track_request){start->at,
                                      {start->at.x + 2.3F, start->at.y - 1.1F},
                                      {1.02F, 0.03F, -0.03F, 0.99F},
                                      start->disparity,
                                      .row = 0.2F,
                                      .top_level = i % pyramid_track_levels(plan),
                                      .is_rough = i % 5 == 0,
                                      .is_in_right = i % 6 == 1};
        requests[i].bottom_level = requests[i].top_level > 0 && i % 7 < 2;
    }
    track_task a = {requests, COUNT, .results = results[0]}, b = {requests, COUNT, .results = results[1]};
    return comparison_call(comparison, &follow_call, &a, &b) &&
                   bytes_differ(results[0], results[1], sizeof results[0])
               ? "tracks"
               : NULL;
}

const stage follow_call = {
    .name = "follow",
    .kind = STAGE_CALL,
    .output = OUTPUT_TRACKING,
    .is_enabled = align_is_enabled,
    .needed_for = OUTPUT_TRACKING,
    .buffers_bytes = sizeof(align_buffers),
    .place = align_place,
    .kernels = follow_kernels,
    .begin = follow_begin,
    .sequence_kind = track_sequence_kind,
    .launch = follow_launch,
    .run = follow_run,
    .finish = track_finish,
    .compare = align_compare,
};

const stage corners_call = {
    .name = "corners",
    .kind = STAGE_CALL,
    .needed_for = OUTPUT_TRACKING,
    .kernels = corners_kernels,
    .begin = corners_begin,
    .sequence_kind = track_sequence_kind,
    .launch = corners_launch,
    .run = corners_run,
    .finish = track_finish,
};

#include "stages/pyramid/stage.h"

#include "stages/rectify/stage.h"

typedef struct pyramid_buffers {
    size_t bytes; /* of both pyramids */
    worker_rows scratch;
    bool is_right_due; /* on a CPU: the right image has only level 0 so far */
} pyramid_buffers;

/* Down to the last level that is some patches across. Corners are found on level 1. */
int pyramid_track_levels(const plan *plan) {
    int levels = 2;
    while (levels < TRACK_MAX_LEVELS && int_min(plan->width, plan->height) >> levels >= 20)
        levels++;
    return plan->outputs & OUTPUT_TRACKING ? levels : 0;
}

static int levels_for(const plan *plan, unsigned outputs) {
    return int_max(outputs & OUTPUT_PYRAMID ? plan->config.pyramid.levels : 0,
                   outputs & OUTPUT_TRACKING ? pyramid_track_levels(plan) : 0);
}

static bool has_gradients(const plan *plan, unsigned outputs) {
    return outputs & OUTPUT_PYRAMID && plan->config.pyramid.gradients != GRADIENTS_NONE;
}

static gradient_weights weights_of(const plan *plan) {
    static const gradient_weights weights[] = {[GRADIENTS_CENTRAL] = {0, 1},
                                               [GRADIENTS_SOBEL] = {1, 2},
                                               [GRADIENTS_SCHARR] = {3, 10},
                                               [GRADIENTS_NONE] = {0, 0}};
    return weights[plan->config.pyramid.gradients];
}

static size_t plane_bytes(const pyramid_level *level) {
    return (size_t)level->width * (size_t)level->height * sizeof(float);
}

static void pyramid_place(placement *placement, void *buffers) {
    const plan *plan = placement->plan;
    region *mirrored = &placement->mirrored;
    size_t before = mirrored->used;
    placement->results.level_count = plan->config.pyramid.levels;
    for (int side = 0; side < SIDES; side++) {
        pyramid_level *levels = placement->results.levels[side];
        for (int i = 0; i < levels_for(plan, plan->outputs); i++) {
            levels[i].width = divide_up(plan->width, 1 << i);
            levels[i].height = divide_up(plan->height, 1 << i);
            levels[i].intensity = region_take(mirrored, plane_bytes(&levels[i]), 1);
        }
        for (int i = 0; i < plan->config.pyramid.levels && has_gradients(plan, plan->outputs); i++) {
            levels[i].dx = region_take(mirrored, plane_bytes(&levels[i]), 1);
            levels[i].dy = region_take(mirrored, plane_bytes(&levels[i]), 1);
        }
    }
    *(pyramid_buffers *)buffers =
        (pyramid_buffers){mirrored->used - before, worker_rows_take(placement, 1), false};
}

extern const kernel_variant first_levels_variants[], next_levels_variants[], gradients_variants[];

enum { FIRST_LEVELS, NEXT_LEVELS, CONVERT, REDUCE, GRADIENTS };

/* CUDA makes two levels in a launch, and OpenCL one. */
static const kernel kernels[] = {
    [FIRST_LEVELS] = {"first levels", sizeof(pyramid_arguments),
                      .cuda = CUDA_VARIANTS(first_levels_variants)},
    [NEXT_LEVELS] = {"next levels", sizeof(pyramid_arguments), .cuda = CUDA_VARIANTS(next_levels_variants)},
    [CONVERT] = {"convert", sizeof(pyramid_arguments),
                 .opencl = {"rows", "pyramid_convert", WIDE_BLOCK, .share.item_threads = 1}},
    [REDUCE] = {"reduce", sizeof(pyramid_arguments),
                .opencl = {"rows", "pyramid_reduce", WIDE_BLOCK / 2, .share.item_threads = 1}},
    [GRADIENTS] = {"gradients", sizeof(pyramid_arguments), CUDA_VARIANTS(gradients_variants),
                   .opencl = {"rows", "pyramid_differentiate", WIDE_BLOCK, .share.item_threads = 1}},
    {0},
};

static level_argument level_argument_of(const job *job, int index) {
    if (index < 0 || index >= levels_for(job->plan, job->outputs))
        return (level_argument){0};
    const pyramid_level *level = &job->device->results.levels[LEFT][index];
    return (level_argument){level->width, level->height, level->intensity, level->dx, level->dy};
}

static pyramid_arguments arguments_for(const job *job, int index) {
    const pyramid_buffers *own = placement_buffers(job->device, &pyramid_stage);
    return (pyramid_arguments){
        .pair = job->device->results.images[LEFT].pixels,
        .image_pitch = plan_image_pitch(job->plan),
        .side_pitch = own->bytes / SIDES / sizeof(float),
        .weights = weights_of(job->plan),
        .finer = level_argument_of(job, index - 1),
        .level = level_argument_of(job, index),
        .coarser = level_argument_of(job, index + 1),
    };
}

static void pyramid_launch(job *job) {
    int count = levels_for(job->plan, job->outputs);
    for (int i = 1; i == 1 || i < count; i += 2) {
        pyramid_arguments arguments = arguments_for(job, i);
        job_launch(job, &kernels[i == 1 ? FIRST_LEVELS : NEXT_LEVELS], arguments.finer.width,
                   divide_up(arguments.finer.height, REDUCED_ROWS), SIDES, &arguments);
    }
    for (int i = 0; i < count; i++) {
        pyramid_arguments arguments = arguments_for(job, i);
        job_launch(job, &kernels[i ? REDUCE : CONVERT], arguments.level.width, arguments.level.height, SIDES,
                   &arguments);
    }
}

static void gradients_launch(job *job) {
    for (int i = 0; i < job->plan->config.pyramid.levels && has_gradients(job->plan, job->outputs); i++) {
        pyramid_arguments arguments = arguments_for(job, i);
        job_launch(job, &kernels[GRADIENTS], arguments.level.width, arguments.level.height, SIDES,
                   &arguments);
    }
    const pyramid_buffers *own = placement_buffers(job->device, &pyramid_stage);
    job_download(job, job->device->results.levels[LEFT]->intensity, own->bytes);
}

static void plain_convert(const uint8_t *pixels, float *intensity, size_t count) {
    for (size_t i = 0; i < count; i++)
        intensity[i] = pyramid_intensity(pixels[i]);
}

static void plain_reduce(const pyramid_level *finer, const pyramid_level *level, int y, float *scratch) {
    (void)scratch;
    for (int x = 0; x < level->width; x++)
        level->intensity[y * level->width + x] =
            pyramid_reduce_at(finer->intensity, finer->width, finer->height, x, y);
}

static void plain_gradients(const pyramid_level *level, int y, gradient_weights weights) {
    for (int x = 0; x < level->width; x++)
        pyramid_gradients_at(level->intensity, level->width, level->height, x, y, weights, level->dx,
                             level->dy);
}

const pyramid_loops pyramid_loops_scalar = {plain_convert, plain_reduce, plain_gradients};

enum { BAND_ROWS = 64 };

typedef struct pyramid_work {
    const plan *plan;
    const pair_results *results;
    const pyramid_loops *loops;
    worker_rows scratch;
    int level, level_count;
    bool is_reduced[SIDES];
    bool is_converting; /* in the same run */
} pyramid_work;

/* Whether row y of level 1 is made from one band of level 0 alone. */
static bool is_inside_band(int y) {
    return 2 * y % BAND_ROWS >= 2 && 2 * y % BAND_ROWS + 2 < BAND_ROWS;
}

/* Also reduces what it can of the band, while those rows are in the L1 cache. */
static void convert_task(void *context, int side, int band, int worker) {
    const pyramid_work *work = context;
    const pyramid_level *level = work->results->levels[side];
    for (int y = band * BAND_ROWS; y < int_min((band + 1) * BAND_ROWS, level->height); y++) {
        size_t width = (size_t)level->width, start = (size_t)y * width;
        work->loops->convert(work->results->images[side].pixels + start, level->intensity + start, width);
        if (work->is_reduced[side] && work->level_count > 1 && y % 2 == 0 && is_inside_band(y / 2 - 1))
            work->loops->reduce(level, level + 1, y / 2 - 1, worker_rows_of(work->scratch, worker));
    }
}

static void reduce_task(void *context, int side, int band, int worker) {
    const pyramid_work *work = context;
    const pyramid_level *level = &work->results->levels[side][work->level], *finer = level - 1;
    if (!work->is_reduced[side])
        return;
    for (int y = band * BAND_ROWS; y < int_min((band + 1) * BAND_ROWS, level->height); y++) {
        bool is_made =
            work->is_converting && work->level == 1 && is_inside_band(y) && 2 * y + 2 < finer->height;
        if (!is_made)
            work->loops->reduce(finer, level, y, worker_rows_of(work->scratch, worker));
    }
}

/* The same share of every level's rows. */
static void gradients_task(void *context, int side, int band, int worker) {
    (void)worker;
    const pyramid_work *work = context;
    const plan *plan = work->plan;
    int bands = divide_up(plan->height, BAND_ROWS);
    for (int index = 0; index < work->results->level_count; index++) {
        const pyramid_level *level = &work->results->levels[side][index];
        for (int y = band * level->height / bands; y < (band + 1) * level->height / bands; y++)
            work->loops->gradients(level, y, weights_of(plan));
    }
}

static pyramid_work work_for(const job *job) {
    const pyramid_buffers *own = placement_buffers(job->host, &pyramid_stage);
    return (pyramid_work){job->plan, &job->host->results, CPU_PICK(pyramid_loops, job->cpu_variant),
                          own->scratch, .level_count = levels_for(job->plan, job->outputs)};
}

static void levels_run(job *job, int first_level, bool reduces_left, bool reduces_right) {
    pyramid_work work = work_for(job);
    work.is_reduced[LEFT] = reduces_left;
    work.is_reduced[RIGHT] = reduces_right;
    work.is_converting = first_level == 0;
    for (work.level = first_level; work.level < work.level_count; work.level++) {
        int bands = divide_up(work.results->levels[LEFT][work.level].height, BAND_ROWS);
        job_run(job, work.level ? "reduce" : "convert", bands, work.level ? reduce_task : convert_task,
                &work);
    }
}

static void pyramid_run(job *job) {
    pyramid_buffers *own = job->host_buffers;
    own->is_right_due = !(job->outputs & OUTPUT_PYRAMID) && !job->skips_right;
    levels_run(job, 0, true, !own->is_right_due);
}

void pyramid_complete(job *job) {
    pyramid_buffers *own = placement_buffers(job->host, &pyramid_stage);
    if (own->is_right_due)
        levels_run(job, 1, false, true);
    own->is_right_due = false;
}

static void gradients_run(job *job) {
    pyramid_work work = work_for(job);
    if (has_gradients(job->plan, job->outputs))
        job_run(job, "gradients", divide_up(job->plan->height, BAND_ROWS), gradients_task, &work);
}

static const char *pyramid_compare(comparison *comparison) {
    for (int i = 0; i < SIDES * comparison->plan->config.pyramid.levels; i++) {
        const pyramid_level *a = &comparison->results[0]->levels[i % SIDES][i / SIDES],
                            *b = &comparison->results[1]->levels[i % SIDES][i / SIDES];
        if (bytes_differ(a->intensity, b->intensity, plane_bytes(a)))
            return "pyramid";
        if (bytes_differ(a->dx, b->dx, plane_bytes(a)) || bytes_differ(a->dy, b->dy, plane_bytes(a)))
            return "gradients";
    }
    return NULL;
}

const stage pyramid_stage = {
    .name = "pyramid",
    .output = OUTPUT_PYRAMID,
    .needed_for = OUTPUT_PYRAMID | OUTPUT_TRACKING,
    .input = &rectify_stage,
    .buffers_bytes = sizeof(pyramid_buffers),
    .place = pyramid_place,
    .kernels = kernels,
    .launch = pyramid_launch,
    .run = pyramid_run,
    .compare = pyramid_compare,
};

const stage gradients_stage = {
    .name = "gradients",
    .needed_for = OUTPUT_PYRAMID,
    .input = &pyramid_stage,
    .launch = gradients_launch,
    .run = gradients_run,
};

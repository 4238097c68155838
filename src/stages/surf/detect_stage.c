/* Finds both images' keypoints. */
#include "stages/rectify/stage.h"
#include "stages/surf/loops.h"

_Static_assert(SURF_OCTAVE_SLOTS == SURF_MAX_OCTAVES, "OpenCL cannot read config.h");

surf_plan surf_plan_make(const plan *plan) {
    const surf_settings *settings = &plan->config.surf;
    surf_plan surf = {
        .threshold = (float)fmin(settings->threshold, 1e30),
        .capacity = keypoint_capacity(plan),
        .length = settings->length,
        .upright = settings->upright,
        .resampled = settings->length == SURF_MAX_LENGTH && !settings->upright,
    };
    for (int octave = 0; octave < int_min(settings->octaves, SURF_MAX_OCTAVES); octave++) {
        int samples = int_min(plan->width, plan->height) >> octave;
        for (int layer = 1; layer <= settings->layers; layer++) {
            if (samples > 2 * surf_candidate_margin(layer) &&
                surf_filter_size(octave, layer + 1) <= SURF_MAX_FILTER) {
                surf.layers[octave] = layer;
                surf.octave_count = octave + 1;
            }
        }
    }
    return surf;
}

static int candidate_span(int pixels, int octave) {
    return (pixels >> octave) - 2 * surf_candidate_margin(1);
}

/* A maximum beats all 26 neighbours, so each 2x2x2 samples hold at most one. */
static size_t most_candidates(const surf_arguments *surf) {
    size_t most = 0;
    for (int octave = 0; octave < surf->plan.octave_count; octave++)
        most += (size_t)divide_up(candidate_span(surf->width, octave), 2) *
                (size_t)divide_up(candidate_span(surf->height, octave), 2) *
                (size_t)divide_up(surf->plan.layers[octave], 2);
    return most;
}

/* The samples of a coarse octave lie in different cache lines, so a whole tile of them would keep its
 * multiprocessor busy after all others have finished. */
static int tile_height(int octave) {
    return octave < WHOLE_TILE_OCTAVES    ? TILE_ROWS
           : octave == WHOLE_TILE_OCTAVES ? TILE_ROWS / 2
                                          : TILE_ROWS / 4;
}

/* Octave 0's end where all do. */
static void number_tiles(surf_arguments *surf) {
    for (int octave = surf->plan.octave_count - 1, end = 0; octave >= 0; octave--) {
        int across = divide_up(candidate_span(surf->width, octave), TILE_COLUMNS - 2);
        int height = tile_height(octave);
        end += across * divide_up(candidate_span(surf->height, octave), height - 2);
        surf->tiles[octave] = (octave_tiles){end, across, height};
    }
}

static void detect_place(placement *placement, void *buffers) {
    const plan *plan = placement->plan;
    surf_buffers *own = buffers;
    surf_arguments *surf = &own->arguments;
    *surf = (surf_arguments){plan->width, plan->height, plan->integral_stride, .plan = surf_plan_make(plan)};
    number_tiles(surf);
    keypoints_place(placement, &own->keypoints, most_candidates(surf));
    for (int index = 0; index < SIDES; index++) {
        surf_side *side = &surf->sides[index];
        side->pixels = placement->results.images[index].pixels;
        side->sums = region_take(&placement->work, plan_integral_entries(plan), sizeof *side->sums);
        side->mask_sums = rectify_mask(placement, index).sums;
        side->lists = own->keypoints.sides[index];
    }
    own->weakest = region_take(&placement->work, placement->is_for_cpu ? SIDES : 0, sizeof *own->weakest);
    own->scratch =
        worker_rows_take(placement, divide_up(DETECT_SUM_WORDS, plan->integral_stride + SCRATCH_ROW_SLACK) +
                                        3 * (surf->plan.layers[0] + 2));
}

extern const kernel_variant integral_rows_variants[], integral_columns_variants[], detect_variants[];

enum { INTEGRAL_ROWS, INTEGRAL_COLUMNS, DETECT };

static const kernel kernels[] = {
    [INTEGRAL_ROWS] = {"integral rows", sizeof(surf_arguments), CUDA_VARIANTS(integral_rows_variants),
                       .opencl = {"block a row", "integral_rows", WIDE_BLOCK, .share.block_items = 1}},
    [INTEGRAL_COLUMNS] = {"integral columns", sizeof(surf_arguments),
                          CUDA_VARIANTS(integral_columns_variants),
                          .opencl = {"strips", "integral_columns", WIDE_BLOCK,
                                     .share.block_items = STRIP_COLUMNS}},
    [DETECT] = {"detect", sizeof(surf_arguments), CUDA_VARIANTS(detect_variants),
                .opencl = {"tiles", "detect", TILE_BLOCK, .share.block_items = 1}},
    {0},
};

static void detect_launch(job *job) {
    surf_arguments surf = ((const surf_buffers *)job->buffers)->arguments;
    job_launch(job, &kernels[INTEGRAL_ROWS], surf.height, 1, SIDES, &surf);
    job_launch(job, &kernels[INTEGRAL_COLUMNS], surf.width + 1, 1, SIDES, &surf);
    int tile_slice = job_slice(job, 4096.0 / int_max(surf.plan.layers[0], 1), 29);
    job_launch_slices(job, &kernels[DETECT], surf.tiles[0].end, tile_slice, SIDES, &surf, &surf.range);
}

typedef struct detect_work {
    const plan *plan;
    const image *images;
    const surf_buffers *buffers;
    const detect_loops *loops;
    selection selections[SIDES];
    bool is_done[SIDES];
} detect_work;

static void integrate_task(void *context, int side, int task, int worker) {
    (void)task, (void)worker;
    const detect_work *work = context;
    work->loops->integrate(work->plan, work->images[side].pixels, work->buffers->arguments.sides[side].sums);
}

/* Each band computes two rows of responses that its neighbours compute too, so bands are as tall as the
 * number of threads allows. */
static int octave_bands(const plan *plan, int octave) {
    return divide_up(candidate_span(plan->height, octave),
                     int_clamp(plan->height / plan->config.threads, 16, 64));
}

/* Coarse octaves come first. They are cheap and their keypoints are strong, which raises the selection's bar
 * before the many candidates of octave 0 are looked at. */
static void detect_task(void *context, int side, int task, int worker) {
    detect_work *work = context;
    const plan *plan = work->plan;
    const surf_arguments *surf = &work->buffers->arguments;
    if (work->is_done[side])
        return;
    int octave = surf->plan.octave_count - 1;
    while (task >= octave_bands(plan, octave))
        task -= octave_bands(plan, octave--);
    int rows = candidate_span(plan->height, octave), bands = octave_bands(plan, octave);
    detect_band band = {
        .integral = plan_integral(plan, surf->sides[side].sums),
        .mask = plan_integral(plan, surf->sides[side].mask_sums),
        .octave = octave,
        .layers = surf->plan.layers[octave],
        .first_row = surf_candidate_margin(1) + task * rows / bands,
        .end_row = surf_candidate_margin(1) + (task + 1) * rows / bands,
    };
    offers offers = {.selection = &work->selections[side]};
    work->loops->detect(&band, &offers, worker_rows_of(work->buffers->scratch, worker));
    offers_flush(&offers);
}

/* Most maxima lose their place to stronger ones, and a scene changes slowly. So the search starts from this
 * share of the weakest response that was last kept. If that fills the selection, nothing weaker could be in
 * it. If not, the image is searched again from the threshold. */
#define GUESS_SHARE 0.5F

static void detect_run(job *job) {
    const surf_buffers *own = job->host_buffers;
    detect_work work = {job->plan, job->host->results.images, own,
                        .loops = CPU_PICK(detect_loops, job->cpu_variant)};
    const surf_plan *surf = &own->arguments.plan;
    keypoints_start_selections(job, work.selections, surf->threshold);
    int bands = 0;
    for (int octave = 0; octave < surf->octave_count; octave++)
        bands += octave_bands(job->plan, octave);
    job_run(job, "integral", 1, integrate_task, &work);
    for (int side = 0; side < SIDES; side++)
        selection_restart(&work.selections[side], fmaxf(GUESS_SHARE * own->weakest[side], surf->threshold));
    job_run(job, "detect", bands, detect_task, &work);
    for (int side = 0; side < SIDES; side++) {
        selection *selection = &work.selections[side];
        work.is_done[side] =
            selection->count == selection->capacity || selection->threshold == surf->threshold;
        if (!work.is_done[side])
            selection_restart(selection, surf->threshold);
    }
    if (!work.is_done[LEFT] || !work.is_done[RIGHT])
        job_run(job, "detect", bands, detect_task, &work);
    for (int side = 0; side < SIDES; side++)
        own->weakest[side] = selection_weakest(&work.selections[side]);
    keypoints_finish_selections(job, work.selections);
}

const stage surf_detect_stage = {
    .name = "detect",
    .is_enabled = surf_is_enabled,
    .needed_for = OUTPUTS_OF_KEYPOINTS,
    .input = &rectify_stage,
    .buffers_bytes = sizeof(surf_buffers),
    .place = detect_place,
    .kernels = kernels,
    .launch = detect_launch,
    .run = detect_run,
};

#include "stages/binary/stage.h"

#include "stages/binary/cpu.h"
#include "stages/keypoints/stage.h"
#include "stages/rectify/stage.h"

_Static_assert(DESCRIPTOR_WORDS * sizeof(uint16_t) == BINARY_DESCRIPTOR_BYTES, "OpenCL cannot read config.h");

typedef struct binary_buffers {
    keypoint_buffers keypoints;
    binary_arguments arguments;
    worker_rows scratch;
} binary_buffers;

static scale_space scale_space_make(const plan *plan) {
    scale_space space = {.width = plan->width, .height = plan->height};
    /* A row has room for the CPU's whole runs. It is an odd number of 64-byte lines, so that the samples of a
     * column fall into different cache sets. */
    space.pitch = ((divide_up(octave_width(&space, 0), 32) + 1) | 1) * 32;
    space.plane = octave_rows_above(&space, SPACE_OCTAVES) * space.pitch;
    return space;
}

static int space_tiles_count(const scale_space *space, int columns, int rows) {
    int count = 0;
    for (int octave = 0; octave < SPACE_OCTAVES; octave++)
        count += octave_tiles_count(space, octave, columns, rows);
    return count;
}

static void detect_place(placement *placement, void *buffers) {
    binary_buffers *own = buffers;
    scale_space space = own->arguments.space = scale_space_make(placement->plan);
    /* A maximum beats its neighbours in both middle layers, so each 2x2 samples hold at most one. */
    keypoints_place(placement, &own->keypoints, (size_t)space_tiles_count(&space, 2, 2));
    for (int side = 0; side < SIDES; side++)
        own->arguments.sides[side] = (binary_side){
            .pixels = placement->results.images[side].pixels,
            .planes = region_take(&placement->work, SPACE_PLANES * (size_t)space.plane, sizeof(uint16_t)),
            .mask = rectify_mask(placement, side),
            .lists = own->keypoints.sides[side],
        };
    own->scratch = worker_rows_take(placement, BINARY_SCRATCH_ROWS);
}

extern const kernel_variant binary_fine_bases_variants[], binary_coarse_bases_variants[],
    binary_layers_variants[], binary_peaks_variants[], binary_describe_variants[];

enum { FINE_BASES, COARSE_BASES, LAYERS, PEAKS };

static const kernel detect_kernels[] = {
    [FINE_BASES] = {"fine bases", sizeof(binary_arguments), CUDA_VARIANTS(binary_fine_bases_variants),
                    .opencl = {"tiles", "binary_fine_bases", WIDE_BLOCK, .share.block_items = 1}},
    [COARSE_BASES] = {"coarse bases", sizeof(binary_arguments), CUDA_VARIANTS(binary_coarse_bases_variants),
                      .opencl = {"tiles", "binary_coarse_bases", WIDE_BLOCK, .share.block_items = 1}},
    [LAYERS] = {"layers", sizeof(binary_arguments), CUDA_VARIANTS(binary_layers_variants),
                .opencl = {"tiles", "binary_layers", WIDE_BLOCK, .share.block_items = 1}},
    [PEAKS] = {"peaks", sizeof(binary_arguments), CUDA_VARIANTS(binary_peaks_variants),
               .opencl = {"tiles", "binary_peaks", WIDE_BLOCK, .share.block_items = 1}},
    {0},
};

static void detect_launch(job *job) {
    const binary_arguments *own = &((const binary_buffers *)job->buffers)->arguments;
    const int tiles[] = {
        [FINE_BASES] = octave_tiles_count(&own->space, 1, BASES_COLUMNS, BASES_ROWS),
        [COARSE_BASES] = octave_tiles_count(&own->space, 3, BASES_COLUMNS, BASES_ROWS),
        [LAYERS] = space_tiles_count(&own->space, LAYERS_COLUMNS, LAYERS_ROWS),
        [PEAKS] = space_tiles_count(&own->space, PEAKS_COLUMNS, PEAKS_ROWS),
    };
    for (int i = FINE_BASES; i <= PEAKS; i++)
        job_launch(job, &detect_kernels[i], tiles[i], 1, SIDES, own);
}

typedef struct detect_work {
    binary_arguments arguments;
    worker_rows scratch;
    const binary_loops *loops;
    selection selections[SIDES];
} detect_work;

static void build_task(void *context, int side, int task, int worker) {
    (void)task;
    const detect_work *work = context;
    work->loops->build(&work->arguments.space, &work->arguments.sides[side],
                       worker_rows_of(work->scratch, worker));
}

static int octave_bands(const scale_space *space, int octave) {
    return divide_up(int_max(octave_height(space, octave) - 2 * PEAK_MARGIN, 0), BAND_ROWS);
}

/* Coarse octaves come first. They are cheap and their keypoints are strong, which raises the selection's bar.
 */
static void search_task(void *context, int side, int task, int worker) {
    detect_work *work = context;
    const scale_space *space = &work->arguments.space;
    int octave = SPACE_OCTAVES - 1;
    while (task >= octave_bands(space, octave))
        task -= octave_bands(space, octave--);
    int first = PEAK_MARGIN + task * BAND_ROWS;
    item_range rows = {first, int_min(first + BAND_ROWS, octave_height(space, octave) - PEAK_MARGIN)};
    offers offers = {.selection = &work->selections[side]};
    work->loops->search(space, &work->arguments.sides[side], octave, rows, &offers,
                        worker_rows_of(work->scratch, worker));
    offers_flush(&offers);
}

static void detect_run(job *job) {
    const binary_buffers *own = job->host_buffers;
    detect_work work = {own->arguments, own->scratch, .loops = CPU_PICK(binary_loops, job->cpu_variant)};
    int bands = 0;
    for (int octave = 0; octave < SPACE_OCTAVES; octave++)
        bands += octave_bands(&own->arguments.space, octave);
    /* A CPU reads the input's own pixels, which move from pair to pair. */
    for (int side = 0; side < SIDES; side++)
        work.arguments.sides[side].pixels = job->host->results.images[side].pixels;
    keypoints_start_selections(job, work.selections, LEAST_RESPONSE);
    job_run(job, "layers", 1, build_task, &work);
    job_run(job, "peaks", bands, search_task, &work);
    keypoints_finish_selections(job, work.selections);
}

const stage binary_detect_stage = {
    .name = "detect",
    .is_enabled = binary_is_enabled,
    .needed_for = OUTPUTS_OF_KEYPOINTS,
    .input = &rectify_stage,
    .buffers_bytes = sizeof(binary_buffers),
    .place = detect_place,
    .kernels = detect_kernels,
    .launch = detect_launch,
    .run = detect_run,
};

static void describe_place(placement *placement, void *buffers) {
    binary_arguments *own = buffers;
    *own = ((const binary_buffers *)placement_buffers(placement, &binary_detect_stage))->arguments;
    for (int side = 0; side < SIDES; side++)
        own->sides[side].published = keypoints_place_published(placement, side);
}

static const kernel describe_kernels[] = {
    {"describe", sizeof(binary_arguments), CUDA_VARIANTS(binary_describe_variants),
     .opencl = {"block a keypoint", "binary_describe", 64, .share.block_items = 1}},
    {0},
};

static void describe_launch(job *job) {
    binary_arguments own = *(const binary_arguments *)job->buffers;
    job_launch_slices(job, describe_kernels, keypoint_capacity(job->plan), keypoint_slice(job), SIDES, &own,
                      &own.range);
    keypoints_download(job);
}

enum { POINTS_A_TASK = 4 * DESCRIBE_BATCH };

static void describe_task(void *context, int side, int task, int worker) {
    (void)worker;
    const job *job = context;
    const binary_arguments *own = job->host_buffers;
    const uint16_t *by_row = keypoint_buffers_of(job->host)->by_row[side];
    int end = int_min((task + 1) * POINTS_A_TASK, (int)*own->sides[side].lists.published_count);
    if (task == 0)
        keypoints_publish(job, side, keypoint_diameter_px);
    for (int first = task * POINTS_A_TASK; first < end; first += DESCRIBE_BATCH)
        CPU_PICK(binary_loops, job->cpu_variant)
            ->describe(&own->space, &own->sides[side], by_row + first, int_min(end - first, DESCRIBE_BATCH));
}

static void describe_run(job *job) {
    job_run(job, "describe", divide_up(keypoints_most_kept(job), POINTS_A_TASK), describe_task, job);
}

const stage binary_describe_stage = {
    .name = "describe",
    .output = OUTPUT_FEATURES,
    .is_enabled = binary_is_enabled,
    .needed_for = OUTPUT_FEATURES,
    .input = &select_stage,
    .buffers_bytes = sizeof(binary_arguments),
    .place = describe_place,
    .kernels = describe_kernels,
    .launch = describe_launch,
    .run = describe_run,
    .finish = keypoints_download_rest,
    .compare = keypoints_compare,
};

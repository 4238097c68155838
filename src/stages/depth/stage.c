#include "stages/depth/stage.h"

#include "stages/depth/cpu.h"
#include "stages/engine.h"
#include "stages/realign/stage.h"
#include "stages/rectify/stage.h"

static bool depth_is_enabled(const config *config) {
    return config->depth.enabled;
}

/* A power of two of stripes shares out evenly among the usual numbers of threads. */
static depth_shape depth_shape_of(const plan *plan) {
    enum { LEAST_STRIPE_ROWS = 40, MOST_SEGMENT_COLUMNS = 640 };
    int max_disparity = plan->config.depth.max_disparity, stripes = 1;
    while (plan->height >= 2 * stripes * LEAST_STRIPE_ROWS && stripes < MOST_STRIPES)
        stripes *= 2;
    return (depth_shape){plan->width,
                         plan->height,
                         divide_up(plan->width, COLUMN_GROUP) * COLUMN_GROUP,
                         divide_up(max_disparity, RANGE_STEP) * RANGE_STEP,
                         max_disparity,
                         stripes,
                         divide_up(plan->width, MOST_SEGMENT_COLUMNS)};
}

/* One call runs at a time, so lanes share all but the result. */
static void depth_place(placement *placement, void *buffers) {
    const plan *plan = placement->plan;
    depth_buffers *own = buffers;
    depth_arguments *planes = &own->arguments;
    region *common = &placement->common;
    depth_shape shape = depth_shape_of(plan);
    size_t pixels = (size_t)shape.width * (size_t)shape.height;
    *planes = (depth_arguments){shape, .image_pitch = plan_image_pitch(plan),
                                .masks = {rectify_mask(placement, LEFT), rectify_mask(placement, RIGHT)}};
    if (placement->is_for_cpu) {
        depth_place_scratch(placement, own);
    } else {
        size_t descriptors = SIDES * (size_t)shape.height * (size_t)descriptor_pitch(&shape);
        planes->descriptors = region_take(common, descriptors + SPARE_DESCRIPTORS, sizeof(uint32_t));
        planes->added = region_take(common, 2 * (size_t)shape.height, added_row_bytes(&shape));
        planes->votes = region_take(common, pixels, sizeof(uint32_t));
    }
    planes->from = region_take(common, pixels, sizeof(uint16_t));
    planes->to = region_take(common, pixels, sizeof(uint16_t));
    planes->parents = region_take(common, pixels + 1, sizeof(uint32_t));
    planes->sizes = region_take(common, pixels + 1, sizeof(uint32_t));
    planes->disparity = region_take(&placement->mirrored, pixels + SWEPT_PIXELS - 1, sizeof(uint16_t));
}

extern const kernel_variant depth_descriptors_variants[], depth_rows_variants[], depth_columns_variants[],
    depth_left_right_variants[], depth_medians_variants[], depth_means_and_trees_variants[],
    depth_join_trees_variants[], depth_count_regions_variants[], depth_sweep_speckles_variants[];

enum { DESCRIPTORS, ROWS, COLUMNS, ROW_TEAMS, COLUMN_TEAMS, LEFT_RIGHT, MEDIANS, MEANS, JOIN, COUNT, SWEEP };

#define DEPTH_KERNEL(kernel_name)                                                                            \
    .name = (kernel_name), .argument_bytes = sizeof(depth_arguments), .uses_common = true
#define THREAD_AN_ITEM(function)                                                                             \
    { "pixels", function, WIDE_BLOCK, .share.item_threads = 1 }

/* The families share out the paths in different ways, so each has its own kernels for those. */
static const kernel kernels[] = {
    [DESCRIPTORS] = {DEPTH_KERNEL("depth census"), .cuda = CUDA_VARIANTS(depth_descriptors_variants),
                     .opencl = THREAD_AN_ITEM("depth_descriptors")},
    [ROWS] = {DEPTH_KERNEL("depth rows"), .cuda = CUDA_VARIANTS(depth_rows_variants)},
    [COLUMNS] = {DEPTH_KERNEL("depth columns"), .cuda = CUDA_VARIANTS(depth_columns_variants)},
    [ROW_TEAMS] = {DEPTH_KERNEL("depth rows"),
                   .opencl = {"team a path", "depth_row_teams", 64, .share.item_threads = 1}},
    [COLUMN_TEAMS] = {DEPTH_KERNEL("depth columns"),
                      .opencl = {"team a path", "depth_column_teams", 64, .share.item_threads = 1}},
    [LEFT_RIGHT] = {DEPTH_KERNEL("depth check"), .cuda = CUDA_VARIANTS(depth_left_right_variants),
                    .opencl = THREAD_AN_ITEM("depth_left_right")},
    [MEDIANS] = {DEPTH_KERNEL("depth median"), .cuda = CUDA_VARIANTS(depth_medians_variants),
                 .opencl = THREAD_AN_ITEM("depth_medians")},
    [MEANS] = {DEPTH_KERNEL("depth mean"), .cuda = CUDA_VARIANTS(depth_means_and_trees_variants),
               .opencl = {"tiles", "depth_means_and_trees", WIDE_BLOCK, .share.block_items = SPECKLE_TILE}},
    [JOIN] = {DEPTH_KERNEL("speckles join"), .cuda = CUDA_VARIANTS(depth_join_trees_variants),
              .opencl = THREAD_AN_ITEM("depth_join_trees")},
    [COUNT] = {DEPTH_KERNEL("speckles count"), .cuda = CUDA_VARIANTS(depth_count_regions_variants),
               .opencl = THREAD_AN_ITEM("depth_count_regions")},
    [SWEEP] = {DEPTH_KERNEL("speckles sweep"), .cuda = CUDA_VARIANTS(depth_sweep_speckles_variants),
               .opencl = THREAD_AN_ITEM("depth_sweep_speckles")},
    {0},
};

static void paths_launch(job *job, depth_arguments *arguments) {
    enum { CELLS_A_MULTIPROCESSOR = 50 << 20, DIRECTIONS = 2 };
    const depth_shape *shape = &arguments->shape;
    double stripe_cells = (double)added_row_bytes(shape) * shape->height / shape->stripes;
    int slice = job_slice(job, CELLS_A_MULTIPROCESSOR / stripe_cells, 1), team = depth_team_size(shape);
    for (item_range *stripes = &arguments->stripes; stripes->end < shape->stripes;) {
        *stripes = (item_range){stripes->end, int_min(stripes->end + slice, shape->stripes)};
        int rows = stripe_start(shape, stripes->end) - stripe_start(shape, stripes->first);
        int count = stripes->end - stripes->first;
        job_launch(job, &kernels[ROWS], DIRECTIONS * rows, shape->segments, 1, arguments);
        job_launch(job, &kernels[COLUMNS], shape->padded_width / COLUMN_GROUP, count, 1, arguments);
        job_launch(job, &kernels[ROW_TEAMS], rows * team, shape->segments, DIRECTIONS, arguments);
        job_launch(job, &kernels[COLUMN_TEAMS], shape->width * team, count, 1, arguments);
    }
}

/* The next kernel reads what the last has written. */
static depth_arguments *planes_swap(depth_arguments *arguments) {
    uint16_t *written = arguments->to;
    arguments->to = arguments->from;
    arguments->from = written;
    return arguments;
}

static void depth_launch(job *job) {
    depth_arguments arguments = ((const depth_buffers *)job->buffers)->arguments;
    arguments.pair = realign_images(job)[LEFT].pixels;
    int width = arguments.shape.width, height = arguments.shape.height;
    job_launch(job, &kernels[DESCRIPTORS], descriptor_pitch(&arguments.shape),
               divide_up(height, DESCRIBED_ROWS), SIDES, &arguments);
    paths_launch(job, &arguments);
    job_launch(job, &kernels[LEFT_RIGHT], width, height, 1, planes_swap(&arguments));
    job_launch(job, &kernels[MEDIANS], width, height, 1, planes_swap(&arguments));
    job_launch(job, &kernels[MEDIANS], width, height, 1, planes_swap(&arguments));
    job_launch(job, &kernels[MEANS], width, divide_up(height, SPECKLE_TILE), 1, planes_swap(&arguments));
    job_launch(job, &kernels[JOIN], width, height, 1, planes_swap(&arguments));
    job_launch(job, &kernels[COUNT], width * height, 1, 1, &arguments);
    job_launch(job, &kernels[SWEEP], divide_up(width * height, SWEPT_PIXELS), 1, 1, &arguments);
    job_download(job, arguments.disparity, disparity_map_bytes(&(disparity_map){width, height, NULL}));
}

static void depth_finish(job *job) {
    const depth_buffers *own = job->host_buffers;
    *(disparity_map *)job->task =
        (disparity_map){job->plan->width, job->plan->height, own->arguments.disparity};
}

static const char *depth_compare(comparison *comparison) {
    disparity_map a, b;
    bool differ = comparison_call(comparison, &depth_call, &a, &b) &&
                  bytes_differ(a.values, b.values, disparity_map_bytes(&a));
    return differ ? "disparities" : NULL;
}

const stage depth_call = {
    .name = "depth",
    .kind = STAGE_CALL,
    .output = OUTPUT_DEPTH,
    .is_enabled = depth_is_enabled,
    .needed_for = OUTPUT_DEPTH,
    .buffers_bytes = sizeof(depth_buffers),
    .place = depth_place,
    .begin = realign_begin,
    .kernels = kernels,
    .launch = depth_launch,
    .run = depth_run,
    .finish = depth_finish,
    .compare = depth_compare,
};

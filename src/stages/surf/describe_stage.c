/* Orients and describes the detector's keypoints, and publishes them. */
#include "stages/surf/loops.h"

static void describe_place(placement *placement, void *buffers) {
    surf_arguments *own = buffers;
    *own = ((const surf_buffers *)placement_buffers(placement, &surf_detect_stage))->arguments;
    own->tables = region_take(&placement->fixed, 1, sizeof *own->tables);
    for (int side = 0; side < SIDES; side++)
        own->sides[side].published = keypoints_place_published(placement, side);
}

/* exp(-r^2 / 2 sigma^2) by its series, because libm's last bit differs between systems. */
static double gaussian(double squared_radius, double sigma) {
    double x = squared_radius / (2 * sigma * sigma), term = 1, sum = 1;
    for (int n = 1; n < 50; n++) {
        term *= x / n;
        sum += term;
    }
    return 1 / sum;
}

static void tables_make(surf_tables *tables) {
    *tables = (surf_tables){0};
    int count = 0;
    for (int j = -6; j <= 6; j++) {
        for (int i = -6; i <= 6; i++) {
            if (i * i + j * j > 36)
                continue;
            tables->wavelet_i[count] = (float)i;
            tables->wavelet_j[count] = (float)j;
            tables->wavelet_weight[count++] = (float)gaussian(i * i + j * j, 2.5);
        }
    }
    for (int row = 0; row < SURF_GRADIENTS; row++) {
        for (int column = 0; column < SURF_GRADIENTS; column++) {
            double squared_radius = (row - 9.5) * (row - 9.5) + (column - 9.5) * (column - 9.5);
            tables->gradient_weight[row][column] = (int32_t)rint(4096 * gaussian(squared_radius, 3.3));
        }
    }
}

static void describe_fill(job *job) {
    const surf_arguments *own = job->buffers;
    surf_tables tables;
    tables_make(&tables);
    job_copy(job, own->tables, &tables, sizeof tables);
    job_wait(job);
}

extern const kernel_variant describe_variants[];

static const kernel kernels[] = {
    {"describe", sizeof(surf_arguments), CUDA_VARIANTS(describe_variants),
     .opencl = {"block a keypoint", "describe", DESCRIBE_BLOCK, .share.block_items = 1}},
    {0},
};

static void describe_launch(job *job) {
    surf_arguments surf = *(const surf_arguments *)job->buffers;
    job_launch_slices(job, kernels, surf.plan.capacity, keypoint_slice(job), SIDES, &surf, &surf.range);
    keypoints_download(job);
}

static float published_size(const keypoint *point) {
    return point->size;
}

enum { POINTS_A_TASK = 32 };

static void describe_task(void *context, int side, int task, int worker) {
    (void)worker;
    const job *job = context;
    const describe_loops *loops = CPU_PICK(describe_loops, job->cpu_variant);
    const surf_arguments *own = job->host_buffers;
    const uint16_t *by_row = keypoint_buffers_of(job->host)->by_row[side];
    const surf_plan *settings = &own->plan;
    const surf_side *surf = &own->sides[side];
    const published_keypoints *set = &surf->published;
    if (task == 0)
        keypoints_publish(job, side, published_size);
    integral_image integral = plan_integral(job->plan, surf->sums);
    _Alignas(64) int32_t cells[PATCH_SLOTS] = {0};
    float unquantised[SURF_MAX_LENGTH] = {0};
    for (int i = task * POINTS_A_TASK;
         i < int_min((task + 1) * POINTS_A_TASK, (int)*surf->lists.published_count); i++) {
        size_t index = by_row[i], start = index * (size_t)settings->length;
        const keypoint *point = &surf->lists.points[index];
        float angle = settings->upright ? SURF_UPRIGHT_DEGREES : loops->orient(&integral, own->tables, point);
        set->angle[index] = angle;
        if (settings->resampled) {
            surf_window window = surf_window_make(job->host->results.images[side].pixels, integral.width,
                                                  integral.height, point, angle);
            loops->resample(&window, cells);
        } else {
            surf_patch patch = surf_patch_make(point, angle, settings->upright);
            loops->sample(&integral, &patch, cells);
        }
        loops->describe(cells, own->tables, settings->length,
                        set->descriptors_i8 ? unquantised : set->descriptors + start);
        for (int k = 0; set->descriptors_i8 && k < settings->length; k++)
            set->descriptors_i8[start + (size_t)k] = surf_quantise(unquantised[k]);
    }
}

static void describe_run(job *job) {
    job_run(job, "describe", divide_up(keypoints_most_kept(job), POINTS_A_TASK), describe_task, job);
}

const stage surf_describe_stage = {
    .name = "describe",
    .output = OUTPUT_FEATURES,
    .is_enabled = surf_is_enabled,
    .needed_for = OUTPUT_FEATURES,
    .input = &select_stage,
    .buffers_bytes = sizeof(surf_arguments),
    .place = describe_place,
    .fill = describe_fill,
    .kernels = kernels,
    .launch = describe_launch,
    .run = describe_run,
    .finish = keypoints_download_rest,
    .compare = keypoints_compare,
};

#include "compute/gpu.h"

/* A multiprocessor's share of a launch: each is some tens of milliseconds at the worst. */
#define TILE_LAYERS_A_LAUNCH 4096.0
#define KEYPOINTS_A_LAUNCH 512.0
#define COMPARISONS_A_LAUNCH 2e8

static size_t lowered(size_t own, size_t ceiling) {
    return ceiling && ceiling < own ? ceiling : own;
}

gpu_limits gpu_limits_lower(gpu_limits own, const limit_settings *settings) {
    own.compute_capability =
        (int)lowered((size_t)own.compute_capability, (size_t)lround(10 * settings->compute_capability));
    own.block_threads = (int)lowered((size_t)own.block_threads, (size_t)settings->block_threads);
    own.shared_bytes = lowered(own.shared_bytes, (size_t)settings->shared_kib << 10);
    own.memory_bytes = lowered(own.memory_bytes, (size_t)settings->memory_mib << 20);
    return own;
}

void gpu_limits_show(const gpu_limits *limits, device_info *device) {
    device->limit_count = 0;
    if (limits->compute_capability)
        device_add_limit(device, "compute_capability", limits->compute_capability);
    device_add_limit(device, "compute_units", limits->compute_units);
    device_add_limit(device, "threads_per_block", limits->block_threads);
    device_add_limit(device, "shared_bytes_per_block", (int64_t)limits->shared_bytes);
    device_add_limit(device, "memory_mib", (int64_t)(limits->memory_bytes >> 20));
}

int gpu_block_threads(const gpu_limits *limits, int kernel_limit, int least, int most) {
    while (most > int_min(limits->block_threads, kernel_limit))
        most /= 2;
    return most >= least ? most : 0;
}

bool gpu_refuse_kernel(const char *name, error *error) {
    return error_set(
        error, ERROR_DEVICE,
        "the %s kernel does not fit its limits. slamd needs 64 threads and 16 KiB of shared memory a block "
        "and, on CUDA, compute capability 3.0; use another device, or raise what `limits` lowers",
        name);
}

bool gpu_check_memory(const plan *plan, size_t needed_bytes, size_t available_bytes, error *error) {
    return needed_bytes <= available_bytes ||
           error_set(
               error, ERROR_DEVICE,
               "%dx%d images need %zu MiB of its memory with these settings, and %zu MiB are to be had. "
               "%s, or lower surf.layers, surf.max_features or pyramid.levels",
               plan->width, plan->height, (needed_bytes >> 20) + 1, available_bytes >> 20,
               (size_t)plan->limits.memory_mib << 20 == available_bytes ? "Raise limits.memory_mib"
                                                                        : "Use another device");
}

static int slice(double wanted) {
    return (int)fmax(1, fmin(wanted, 1 << 29));
}

gpu_slices gpu_slices_make(const plan *plan, double multiprocessors) {
    size_t candidates = gpu_most_candidates(plan);
    gpu_slices slices = {
        .tiles = slice(multiprocessors * TILE_LAYERS_A_LAUNCH / int_max(plan->surf.layers[0], 1)),
        .keypoints = slice(multiprocessors * KEYPOINTS_A_LAUNCH),
        .run = slice(multiprocessors * COMPARISONS_A_LAUNCH / (double)(candidates + 1)),
    };
    if (plan->has_short_launches)
        slices = (gpu_slices){.tiles = 29, .keypoints = 37 + plan->surf.capacity / 8, .run = 23};
    while ((size_t)slices.run << slices.merge_count < candidates)
        slices.merge_count++;
    return slices;
}

static int candidate_span(int pixels, int octave) {
    return (pixels >> octave) - 2 * surf_candidate_margin(1);
}

/* A maximum beats all 26 neighbours, so each 2x2x2 samples hold at most one. */
size_t gpu_most_candidates(const plan *plan) {
    size_t most = 0;
    for (int octave = 0; octave < plan->surf.octave_count; octave++)
        most += (size_t)divide_up(candidate_span(plan->width, octave), 2) *
                (size_t)divide_up(candidate_span(plan->height, octave), 2) *
                (size_t)divide_up(plan->surf.layers[octave], 2);
    return most;
}

void gpu_number_tiles(const plan *plan, octave_tiles tiles[SURF_MAX_OCTAVES]) {
    for (int octave = plan->surf.octave_count - 1, end = 0; octave >= 0; octave--) {
        int across = divide_up(candidate_span(plan->width, octave), TILE_COLUMNS - 2);
        end += across * divide_up(candidate_span(plan->height, octave), TILE_ROWS - 2);
        tiles[octave] = (octave_tiles){end, across};
    }
}

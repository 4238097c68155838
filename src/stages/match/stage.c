#include "stages/match/stage.h"

#include <stdlib.h>

#include "base/memory.h"
#include "stages/engine.h"
#include "stages/keypoints/stage.h"

_Static_assert(HAMMING_WORDS * sizeof(uint32_t) == BINARY_DESCRIPTOR_BYTES, "OpenCL cannot read config.h");

static bool euclidean_is_enabled(const config *config) {
    return config_features(config) == FEATURES_SURF;
}

static bool hamming_is_enabled(const config *config) {
    return config_features(config) == FEATURES_BINARY;
}

static bool is_hamming(const plan *plan) {
    return hamming_is_enabled(&plan->config);
}

/* Of so many descriptors, as the search reads them. */
static size_t descriptors_bytes(const plan *plan, int count) {
    return is_hamming(plan) ? (size_t)hamming_pitch(count) * BINARY_DESCRIPTOR_BYTES
                            : (size_t)count * (size_t)plan->config.surf.length * sizeof(int16_t);
}

static void match_place(placement *placement, void *buffers) {
    nearest_arguments *own = buffers;
    int capacity = keypoint_capacity(placement->plan);
    own->length = placement->plan->config.surf.length;
    for (int side = 0; side < SIDES; side++) {
        own->descriptors[side] =
            region_take(&placement->mirrored, descriptors_bytes(placement->plan, capacity), 1);
        own->found[side] = region_take(&placement->exchange, (size_t)capacity, sizeof(nearest));
    }
}

static void descriptors_to_fixed_point(const keypoint_set *set, int16_t *fixed) {
    for (size_t i = 0; i < (size_t)set->count * set->descriptor_length; i++) {
        float value = set->descriptors ? set->descriptors[i] : (float)set->descriptors_i8[i] / 127;
        fixed[i] = (int16_t)round_to_int(value * NEAREST_UNIT);
    }
}

static void descriptors_to_rows(const keypoint_set *set, uint32_t *rows) {
    size_t pitch = (size_t)hamming_pitch((int)set->count);
    for (size_t i = 0; i < set->count; i++) {
        for (size_t word = 0; word < HAMMING_WORDS; word++)
            memcpy(&rows[word * pitch + i],
                   set->descriptors_binary + (i * HAMMING_WORDS + word) * sizeof *rows, sizeof *rows);
    }
}

static void match_begin(job *job) {
    const match_task *task = job->task;
    nearest_arguments *own = job->host_buffers;
    for (int side = 0; side < SIDES; side++) {
        own->counts[side] = (int)task->sets[side]->count;
        if (is_hamming(job->plan))
            descriptors_to_rows(task->sets[side], own->descriptors[side]);
        else
            descriptors_to_fixed_point(task->sets[side], own->descriptors[side]);
    }
}

extern const kernel_variant nearest_variants[], nearest_bits_variants[];

static const kernel euclidean_kernels[] = {
    {"nearest", sizeof(nearest_arguments), CUDA_VARIANTS(nearest_variants),
     .opencl = {"block a descriptor", "find_nearest", 64, .share.block_items = 1}},
    {0},
};

static const kernel hamming_kernels[] = {
    {"nearest", sizeof(nearest_arguments), CUDA_VARIANTS(nearest_bits_variants),
     .opencl = {"block a descriptor", "find_nearest_bits", 64, .share.block_items = 1}},
    {0},
};

static void match_launch(job *job) {
    const match_task *task = job->task;
    nearest_arguments arguments = *(const nearest_arguments *)job->buffers;
    for (int side = 0; side < SIDES; side++) {
        arguments.counts[side] = (int)task->sets[side]->count;
        job_upload(job, arguments.descriptors[side], descriptors_bytes(job->plan, arguments.counts[side]));
    }
    /* Searching 2048 descriptors costs about what describing a keypoint may. */
    int most = int_max(arguments.counts[LEFT], arguments.counts[RIGHT]);
    int slice = int_max(keypoint_slice(job) / (1 + most / 2048), 1);
    job_launch_slices(job, job->plan->matcher->kernels, most, slice, SIDES, &arguments, &arguments.range);
    for (int side = 0; side < SIDES; side++)
        job_download(job, arguments.found[side], (size_t)arguments.counts[side] * sizeof(nearest));
}

static nearest plain_nearest(const int16_t *query, const int16_t *targets, int count, int length) {
    return nearest_search(query, targets, count, length, 0, 1);
}

static nearest plain_nearest_bits(const uint32_t *own, int own_count, const uint32_t *targets, int count) {
    return hamming_search(own, own_count, targets, count, 0, 1);
}

const match_loops match_loops_scalar = {plain_nearest, plain_nearest_bits};

enum { QUERIES_A_TASK = 64 };

static void nearest_task(void *context, int side, int task, int worker) {
    (void)worker;
    const job *job = context;
    const nearest_arguments *own = job->host_buffers;
    const match_loops *loops = CPU_PICK(match_loops, job->cpu_variant);
    const void *queries = own->descriptors[side], *targets = own->descriptors[!side];
    for (int i = task * QUERIES_A_TASK; i < int_min((task + 1) * QUERIES_A_TASK, own->counts[side]); i++)
        own->found[side][i] = is_hamming(job->plan)
                                  ? loops->nearest_bits((const uint32_t *)queries + i, own->counts[side],
                                                        targets, own->counts[!side])
                                  : loops->nearest((const int16_t *)queries + (ptrdiff_t)i * own->length,
                                                   targets, own->counts[!side], own->length);
}

static void match_run(job *job) {
    const nearest_arguments *own = job->host_buffers;
    job_run(job, "nearest", divide_up(int_max(own->counts[LEFT], own->counts[RIGHT]), QUERIES_A_TASK),
            nearest_task, job);
}

static void match_finish(job *job) {
    match_task *task = job->task;
    const nearest_arguments *own = job->host_buffers;
    bool counts_bits = is_hamming(job->plan);
    double ratio = counts_bits ? task->ratio : (double)task->ratio * task->ratio;
    task->count = 0;
    for (int i = 0; i < own->counts[LEFT]; i++) {
        nearest found = own->found[LEFT][i];
        float distance = counts_bits ? (float)found.best : sqrtf((float)found.best) / NEAREST_UNIT;
        if (own->found[RIGHT][found.index].index == i && found.best < ratio * found.second)
            task->matches[task->count++] = (keypoint_match){(uint32_t)i, (uint32_t)found.index, distance};
    }
}

static const char *match_compare(comparison *comparison) {
    const keypoint_set *sets = comparison->results[1]->keypoints;
    if (sets[LEFT].count == 0 || sets[RIGHT].count == 0)
        return NULL;
    keypoint_match *matches = memory_zeroed(sets[LEFT].count, 2 * sizeof *matches);
    match_task a = {{&sets[LEFT], &sets[RIGHT]}, 0.95F, matches, 0}, b = a;
    b.matches += sets[LEFT].count;
    bool differ =
        comparison_call(comparison, comparison->plan->matcher, &a, &b) &&
        (a.count != b.count || bytes_differ(a.matches, b.matches, (size_t)a.count * sizeof *matches));
    free(matches);
    return differ ? "matches" : NULL;
}

const stage euclidean_call = {
    .name = "nearest",
    .kind = STAGE_OWN_LANE,
    .is_enabled = euclidean_is_enabled,
    .needed_for = OUTPUT_FEATURES,
    .buffers_bytes = sizeof(nearest_arguments),
    .place = match_place,
    .begin = match_begin,
    .kernels = euclidean_kernels,
    .launch = match_launch,
    .run = match_run,
    .finish = match_finish,
    .compare = match_compare,
};

const stage hamming_call = {
    .name = "nearest",
    .kind = STAGE_OWN_LANE,
    .is_enabled = hamming_is_enabled,
    .needed_for = OUTPUT_FEATURES,
    .buffers_bytes = sizeof(nearest_arguments),
    .place = match_place,
    .begin = match_begin,
    .kernels = hamming_kernels,
    .launch = match_launch,
    .run = match_run,
    .finish = match_finish,
    .compare = match_compare,
};

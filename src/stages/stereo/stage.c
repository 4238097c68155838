#include "stages/stereo/stage.h"

#include "stages/keypoints/stage.h"
#include "stages/realign/stage.h"
#include "stages/stereo/arguments.h"
#include "stages/stereo/search.h"

_Static_assert((int)STEREO_REACH <= KEYPOINT_MARGIN_PX, "a keypoint's patches must lie in the image");

typedef struct stereo_buffers {
    stereo_arguments arguments;
    worker_rows scratch;
} stereo_buffers;

static bool stereo_is_enabled(const config *config) {
    return config_features(config) != FEATURES_NONE && config->stereo.enabled;
}

static void stereo_place(placement *placement, void *buffers) {
    const rig *rig = &placement->plan->rig;
    const keypoint_lists *left = &keypoint_buffers_of(placement)->sides[LEFT];
    size_t capacity = (size_t)keypoint_capacity(placement->plan);
    stereo_set *set = &placement->results.stereo;
    stereo_arguments own = {
        .rig = {(float)rig->fx, (float)rig->fy, (float)rig->cx, (float)rig->cy, (float)rig->baseline_m},
        .images = stereo_images_of(placement),
        .counts = left->counts,
        .points = left->points,
        .right_positions = region_take(&placement->work, capacity, sizeof(float)),
    };
    own.published_count = region_take(&placement->exchange, 1, sizeof(uint32_t));
    own.left_index = set->left_index = region_take(&placement->exchange, capacity, sizeof(uint32_t));
    own.uvu = set->uvu = region_take(&placement->exchange, capacity, 3 * sizeof(float));
    own.xyz = set->xyz = region_take(&placement->exchange, capacity, 3 * sizeof(float));
    *(stereo_buffers *)buffers = (stereo_buffers){own, worker_rows_take(placement, STEREO_SCRATCH_ROWS)};
}

extern const kernel_variant stereo_search_variants[], stereo_pack_variants[];

enum { SEARCH, PACK };

static const kernel kernels[] = {
    [SEARCH] = {"stereo search", sizeof(stereo_arguments), CUDA_VARIANTS(stereo_search_variants),
                .opencl = {"block a keypoint", "stereo_search", SEARCH_BLOCK, .share.block_items = 1}},
    [PACK] = {"stereo pack", sizeof(stereo_arguments), CUDA_VARIANTS(stereo_pack_variants),
              .opencl = {"scan", "stereo_pack", WIDE_BLOCK, .share.item_threads = 1}},
    {0},
};

static stereo_images images_to_match(job *job) {
    stereo_images images = stereo_images_of(job->device);
    const image *pair = realign_images(job);
    for (int side = 0; side < SIDES; side++)
        images.pixels[side] = pair[side].pixels;
    return images;
}

static void stereo_launch(job *job) {
    stereo_arguments own = ((const stereo_buffers *)job->buffers)->arguments;
    int capacity = keypoint_capacity(job->plan);
    own.images = images_to_match(job);
    job_launch_slices(job, &kernels[SEARCH], capacity, keypoint_slice(job), 1, &own, &own.range);
    job_launch(job, &kernels[PACK], capacity, 1, 1, &own);
    job_download(job, own.published_count,
                 bytes_between(own.published_count, own.xyz + 3 * (size_t)capacity));
}

typedef struct stereo_work {
    const stereo_buffers *buffers;
    const stereo_loops *loops;
    stereo_images images;
    const uint16_t *by_row;
    int count;
} stereo_work;

static float stereo_match(const stereo_work *work, const keypoint *point, float *scratch) {
    int width = work->images.mask.width, y = round_to_int(point->y);
    stereo_patch patches[STEREO_PATCHES];
    int column = stereo_column(work->loops, &work->images, round_to_int(point->x), y, stereo_no_shift(),
                               patches, scratch);
    if (column < 0)
        return STEREO_NO_MATCH;
    const uint8_t *match = &work->images.pixels[RIGHT][y * width + column];
    stereo_alignment best = stereo_align(&patches[0], match, width, -STEREO_PLAY);
    for (int shift = 1 - STEREO_PLAY; shift < STEREO_PLAY; shift++)
        best = stereo_alignment_better(best, stereo_align(&patches[0], match, width, shift));
    return stereo_right_position(point->x, column, best);
}

enum { POINTS_A_TASK = 16 };

/* Both sides' workers share the left image's points. */
static void stereo_task(void *context, int side, int task, int worker) {
    const stereo_work *work = context;
    const stereo_arguments *own = &work->buffers->arguments;
    int first = (SIDES * task + side) * POINTS_A_TASK;
    for (int i = first; i < int_min(first + POINTS_A_TASK, work->count); i++) {
        int index = work->by_row[i];
        own->right_positions[index] =
            stereo_match(work, &own->points[index], worker_rows_of(work->buffers->scratch, worker));
    }
}

static void stereo_run(job *job) {
    const keypoint_buffers *keypoints = keypoint_buffers_of(job->host);
    stereo_work work = {job->host_buffers, CPU_PICK(stereo_loops, job->cpu_variant), images_to_match(job),
                        keypoints->by_row[LEFT], (int)*keypoints->sides[LEFT].published_count};
    job_run(job, "stereo", divide_up(work.count, SIDES * POINTS_A_TASK), stereo_task, &work);
    const stereo_arguments *own = &work.buffers->arguments;
    size_t count = 0;
    for (int i = 0; i < work.count; i++) {
        if (own->right_positions[i] == STEREO_NO_MATCH)
            continue;
        own->left_index[count] = (uint32_t)i;
        stereo_triangulate(&own->rig, own->points[i].x, own->points[i].y, own->right_positions[i],
                           &own->uvu[3 * count], &own->xyz[3 * count]);
        count++;
    }
    *own->published_count = (uint32_t)count;
}

static void stereo_finish(job *job) {
    const stereo_buffers *own = job->host_buffers;
    stereo_set *set = &job->host->results.stereo;
    set->count = job->outputs & OUTPUT_STEREO ? *own->arguments.published_count : 0;
    /* The columns go back into the real image. The positions in space stay free of the rig's error. */
    for (float *uvu = set->uvu; job->realignment && uvu < set->uvu + 3 * (size_t)set->count; uvu += 3)
        uvu[2] = realign_column(job->realignment, uvu[2], uvu[1]);
}

static const char *stereo_compare(comparison *comparison) {
    const stereo_set *a = &comparison->results[0]->stereo, *b = &comparison->results[1]->stereo;
    size_t words = a->count * sizeof(uint32_t);
    bool differ = a->count != b->count || bytes_differ(a->left_index, b->left_index, words) ||
                  bytes_differ(a->uvu, b->uvu, 3 * words) || bytes_differ(a->xyz, b->xyz, 3 * words);
    return differ ? "stereo points" : NULL;
}

const stage stereo_stage = {
    .name = "stereo search",
    .output = OUTPUT_STEREO,
    .is_enabled = stereo_is_enabled,
    .needed_for = OUTPUT_STEREO,
    .input = &select_stage,
    .buffers_bytes = sizeof(stereo_buffers),
    .place = stereo_place,
    .begin = realign_begin,
    .kernels = kernels,
    .launch = stereo_launch,
    .run = stereo_run,
    .finish = stereo_finish,
    .compare = stereo_compare,
};

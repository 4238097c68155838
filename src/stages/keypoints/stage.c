/* Keeps each image's strongest keypoints, in the published order. */
#include "stages/keypoints/stage.h"

void keypoints_place(placement *placement, keypoint_buffers *buffers, size_t most_candidates) {
    region *work = &placement->work;
    size_t candidates = placement->is_for_cpu ? 0 : most_candidates,
           capacity = (size_t)keypoint_capacity(placement->plan);
    uint32_t *counts = region_take(&placement->exchange, SIDES, sizeof *counts);
    buffers->most_candidates = most_candidates;
    for (int side = 0; side < SIDES; side++) {
        keypoint_lists *lists = &buffers->sides[side];
        lists->counts = region_take(work, 1, sizeof *lists->counts);
        lists->candidates = region_take(work, candidates, sizeof *lists->candidates);
        lists->place_in_bin = region_take(work, candidates, sizeof *lists->place_in_bin);
        lists->finalists = region_take(work, candidates, sizeof *lists->finalists);
        lists->rivals = region_take(work, candidates, sizeof *lists->rivals);
        lists->points = region_take(work, capacity, sizeof *lists->points);
        lists->published_count = &counts[side];
        buffers->by_row[side] = region_take(work, placement->is_for_cpu ? 2 * capacity : 0, sizeof(uint16_t));
    }
}

extern const kernel_variant select_variants[], rank_variants[], merge_variants[];

enum { SELECT, RANK, MERGE };

static const kernel kernels[] = {
    [SELECT] = {"select", sizeof(select_arguments), CUDA_VARIANTS(select_variants),
                .opencl = {"histogram", "select_finalists", WIDE_BLOCK, .share = {1, .loops = true}}},
    [RANK] = {"rank", sizeof(select_arguments), CUDA_VARIANTS(rank_variants),
              .opencl = {"thread a finalist", "rank_finalists", 64, .share = {8, .loops = true}}},
    [MERGE] = {"merge", sizeof(select_arguments), CUDA_VARIANTS(merge_variants),
               .opencl = {"binary search", "merge_runs", 64, .share = {8, .loops = true}}},
    {0},
};

/* The candidate buffer is free for reuse by now, so the runs pass between it and the finalists'. */
static void ranking_launch(job *job, select_arguments *arguments, size_t candidates) {
    int run = job_slice(job, 2e8 / (double)(candidates + 1), 23), merge_count = 0; /* comparisons, as a run */
    while ((size_t)run << merge_count < candidates)
        merge_count++;
    /* The last bin adds a few to the capacity, or very many where a large image repeats itself. */
    int finalists =
        int_max(int_max(arguments->capacity * 17 / 16, 1024), job->plan->width * job->plan->height / 512);
    for (int pass = 0; pass <= merge_count; pass++) {
        arguments->run = run << int_max(pass - 1, 0);
        for (int side = 0; side < SIDES; side++) {
            const keypoint_lists *lists = &arguments->sides[side];
            arguments->from[side] = arguments->to[side];
            arguments->to[side] = pass == merge_count ? lists->points
                                  : pass % 2          ? lists->finalists
                                                      : lists->candidates;
        }
        job_launch(job, &kernels[pass ? MERGE : RANK], finalists, 1, SIDES, arguments);
    }
}

static void select_launch(job *job) {
    const keypoint_buffers *buffers = keypoint_buffers_of(job->device);
    select_arguments arguments = {{buffers->sides[LEFT], buffers->sides[RIGHT]},
                                  .capacity = keypoint_capacity(job->plan)};
    int candidates = divide_up(job->plan->width * job->plan->height, 64); /* as in real images */
    job_launch(job, &kernels[SELECT], candidates, 1, SIDES, &arguments);
    ranking_launch(job, &arguments, buffers->most_candidates);
    job_download(job, buffers->sides[LEFT].published_count, SIDES * sizeof(uint32_t));
}

void keypoints_start_selections(const job *job, selection selections[SIDES], float threshold) {
    for (int side = 0; side < SIDES; side++)
        selection_init(&selections[side], keypoint_buffers_of(job->host)->sides[side].points,
                       keypoint_capacity(job->plan), threshold);
}

enum { GROUP_SHIFT = 6, GROUPS = (IMAGE_MAX_SIDE >> GROUP_SHIFT) + 1 };

static int group_of(const keypoint *point, bool is_by_row) {
    return (int)(is_by_row ? point->y : point->x) >> GROUP_SHIFT;
}

/* A stable counting sort of the indices in `from`, or of all if that is NULL. */
static void order_by_group(const keypoint *points, int count, bool is_by_row, const uint16_t *from,
                           uint16_t *to) {
    int starts[GROUPS + 1] = {0};
    for (int i = 0; i < count; i++)
        starts[group_of(&points[i], is_by_row) + 1]++;
    for (int group = 1; group < GROUPS; group++)
        starts[group] += starts[group - 1];
    for (int i = 0; i < count; i++) {
        uint16_t index = from ? from[i] : (uint16_t)i;
        to[starts[group_of(&points[index], is_by_row)]++] = index;
    }
}

/* Keypoints that are described one after the other then read the same cache lines. */
static void order_by_row(const keypoint *points, int count, uint16_t *order) {
    order_by_group(points, count, false, NULL, order + count);
    order_by_group(points, count, true, order + count, order);
}

typedef struct select_work {
    const keypoint_buffers *buffers;
    selection *selections;
} select_work;

static void select_task(void *context, int side, int task, int worker) {
    (void)task, (void)worker;
    const select_work *work = context;
    selection *selection = &work->selections[side];
    selection_sort(selection);
    *work->buffers->sides[side].published_count = (uint32_t)selection->count;
    order_by_row(selection->points, selection->count, work->buffers->by_row[side]);
}

void keypoints_finish_selections(job *job, selection selections[SIDES]) {
    job_run(job, "select", 1, select_task, &(select_work){keypoint_buffers_of(job->host), selections});
    for (int side = 0; side < SIDES; side++)
        selection_destroy(&selections[side]);
}

static void select_finish(job *job) {
    const keypoint_lists *sides = keypoint_buffers_of(job->host)->sides;
    for (int side = 0; side < SIDES; side++)
        job->host->results.keypoints[side].count =
            job->outputs & OUTPUTS_OF_KEYPOINTS ? *sides[side].published_count : 0;
}

static const char *select_compare(comparison *comparison) {
    const keypoint_set *a = comparison->results[0]->keypoints, *b = comparison->results[1]->keypoints;
    return a[LEFT].count != b[LEFT].count || a[RIGHT].count != b[RIGHT].count ? "keypoint count" : NULL;
}

const stage select_stage = {
    .name = "select",
    .needed_for = OUTPUTS_OF_KEYPOINTS,
    .kernels = kernels,
    .launch = select_launch,
    .finish = select_finish,
    .compare = select_compare,
};

/* Looks for the left keypoints in the right image, on the workers. */
#include "compute/cpu/engine.h"

enum { POINTS_A_TASK = 16 };

int cpu_stereo_column(const cpu_engine *engine, const image images[SIDES], int x, int y,
                      stereo_patch *patches, float *scratch) {
    int width = engine->plan.width, reach = engine->plan.rig.max_disparity;
    const uint8_t *left = images[LEFT].pixels + (ptrdiff_t)y * width,
                  *right = images[RIGHT].pixels + (ptrdiff_t)y * width;
    stereo_range range = stereo_range_make(x, reach, STEREO_BEYOND, width);
    engine->kernels.patches(left + x, width, patches);
    stereo_peaks peaks = engine->kernels.search(patches, right, width, range, scratch);
    integral_image mask = plan_integral(&engine->plan, engine->mask_sums[RIGHT]);
    if (!stereo_is_distinct(peaks, range) || !mask_allows_pixel(&mask, peaks.column, y))
        return -1;
    stereo_patch matched[STEREO_PATCHES];
    engine->kernels.patches(right + peaks.column, width, matched);
    range = stereo_range_make(peaks.column, STEREO_BEYOND, reach, width);
    return stereo_leads_back(engine->kernels.search(matched, left, width, range, scratch), x) ? peaks.column
                                                                                              : -1;
}

static float stereo_match(const cpu_job *job, const surf_point *point, float *scratch) {
    int width = job->engine->plan.width, y = round_to_int(point->y);
    stereo_patch patches[STEREO_PATCHES];
    int column =
        cpu_stereo_column(job->engine, job->results->images, round_to_int(point->x), y, patches, scratch);
    if (column < 0)
        return STEREO_NO_MATCH;
    const uint8_t *match = &job->pixels[RIGHT][y * width + column];
    stereo_alignment best = stereo_align(&patches[0], match, width, -STEREO_PLAY);
    for (int shift = 1 - STEREO_PLAY; shift < STEREO_PLAY; shift++)
        best = stereo_alignment_better(best, stereo_align(&patches[0], match, width, shift));
    return stereo_right_position(point->x, column, best);
}

/* Both sides' workers share the left image's points. */
static void stereo_task(void *context, int side, int task, int worker) {
    const cpu_job *job = context;
    cpu_engine *engine = job->engine;
    const cpu_surf_side *left = &engine->surf[LEFT];
    int first = (SIDES * task + side) * POINTS_A_TASK;
    for (int i = first; i < int_min(first + POINTS_A_TASK, left->selection.count); i++) {
        int index = left->by_row[i];
        engine->right_positions[index] = stereo_match(job, &left->points[index], cpu_scratch(engine, worker));
    }
}

void cpu_stereo_run(cpu_job *job) {
    const cpu_engine *engine = job->engine;
    const cpu_surf_side *left = &engine->surf[LEFT];
    cpu_job_run(job, "stereo", divide_up(left->selection.count, SIDES * POINTS_A_TASK), stereo_task);
    stereo_set *stereo = &job->results->stereo;
    size_t count = 0;
    for (int i = 0; i < left->selection.count; i++) {
        if (engine->right_positions[i] == STEREO_NO_MATCH)
            continue;
        stereo->left_index[count] = (uint32_t)i;
        stereo_triangulate(&engine->plan.rig, left->points[i].x, left->points[i].y,
                           engine->right_positions[i], &stereo->uvu[3 * count], &stereo->xyz[3 * count]);
        count++;
    }
    stereo->count = (uint32_t)count;
}

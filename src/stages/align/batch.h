/* track_follow for several points at once. Each step of an alignment waits for the one before it, and their
 * number cannot be foreseen. So the points take their steps in turns, which a processor overlaps. */
#pragma once

#include "stages/align/loops.h"

/* The arguments of `align`, and its result. */
typedef struct align_task {
    const plane *source, *searched;
    point2 centre, guess;
    warp2 warp;
    int top_level, bottom_level;
    int request;
    alignment found;
} align_task;

/* A task on one level. */
typedef struct align_turn {
    _Alignas(64) align_patch patch;
    align_state state;
    int32_t sums[5];
    plane image;
    bool is_last_level;
} align_turn;

static void turns_take(align_turn *turns, int count) {
    align_turn *moving[FOLLOW_BATCH];
    for (int i = 0; i < count; i++)
        moving[i] = &turns[i];
    for (int step = 1; count > 0; step++) {
        for (int i = 0; i < count; i++)
            align_step_sums(&moving[i]->patch, moving[i]->image, moving[i]->state.at, moving[i]->sums);
        int kept = 0;
        for (int i = 0; i < count; i++) {
            align_turn *turn = moving[kept] = moving[i];
            kept += !align_step(&turn->patch, turn->sums, step, turn->is_last_level, &turn->state);
        }
        count = kept;
    }
}

static void batch_align_level(align_task *const *tasks, int count, int level) {
    align_turn turns[FOLLOW_BATCH];
    int16_t grid[GRID_SLOTS];
    for (int i = 0; i < count; i++) {
        const align_task *task = tasks[i];
        align_turn *turn = &turns[i];
        turn->state = align_start(task->guess, level);
        turn->image = task->searched[level];
        turn->is_last_level = level == task->bottom_level;
        if (i + 1 < count)
            patch_prefetch(tasks[i + 1]->source[level], align_on_level(tasks[i + 1]->centre, level));
        patch_prefetch(turn->image, turn->state.at);
        align_patch_make(task->source[level], align_on_level(task->centre, level), task->warp, grid,
                         &turn->patch);
    }
    turns_take(turns, count);
    for (int i = 0; i < count; i++) {
        if (turns[i].is_last_level)
            tasks[i]->found = align_finish(&turns[i].patch, &turns[i].state, level);
        else
            tasks[i]->guess = align_next_guess(&turns[i].state, level, tasks[i]->guess);
    }
}

static void batch_align(align_task *tasks, int count) {
    int top_level = -1;
    for (int i = 0; i < count; i++)
        top_level = int_max(top_level, tasks[i].top_level);
    for (int level = top_level; level >= 0; level--) {
        align_task *here[FOLLOW_BATCH];
        int here_count = 0;
        for (int i = 0; i < count; i++) {
            here[here_count] = &tasks[i];
            here_count += (tasks[i].bottom_level <= level) & (level <= tasks[i].top_level);
        }
        batch_align_level(here, here_count, level);
    }
}

static void batch_follow(const track_images *images, const track_request *requests, int count,
                         track_result *results) {
    align_task forth[FOLLOW_BATCH], back[FOLLOW_BATCH], right[FOLLOW_BATCH];
    int back_count = 0, right_count = 0;
    for (int i = 0; i < count; i++) {
        const track_request *request = &requests[i];
        results[i] = track_nothing();
        forth[i] = (align_task){images->reference,     request->is_in_right ? images->right : images->left,
                                request->from,         request->guess,
                                request->warp,         request->top_level,
                                request->bottom_level, .request = i};
    }
    batch_align(forth, count);
    for (int i = 0; i < count; i++) {
        const align_task *task = &forth[i];
        if (!track_is_alike(&task->found) ||
            !track_fits(&images->masks[requests[i].is_in_right != 0], task->found.at))
            continue;
        if (requests[i].is_rough)
            track_take(&task->found, &results[i]);
        else
            back[back_count++] = (align_task){task->searched,
                                              task->source,
                                              task->found.at,
                                              task->centre,
                                              warp2_inverse(task->warp),
                                              task->bottom_level,
                                              task->bottom_level,
                                              .request = i};
    }
    batch_align(back, back_count);
    for (const align_task *task = back; task < back + back_count; task++) {
        int i = task->request, level = task->bottom_level;
        alignment *found = &forth[i].found;
        if (!track_take_back(requests[i].from, task->found.at, task->warp, level, found))
            continue;
        track_take(found, &results[i]);
        point2 guess = {found->at.x - requests[i].disparity, found->at.y + requests[i].row};
        if (!requests[i].is_in_right && track_fits(&images->masks[1], guess))
            right[right_count++] = (align_task){images->left, images->right, found->at, guess,
                                                {1, 0, 0, 1}, level,         level,     .request = i};
    }
    batch_align(right, right_count);
    for (const align_task *task = right; task < right + right_count; task++)
        track_take_right(images, &task->found, task->guess, task->bottom_level, &results[task->request]);
}

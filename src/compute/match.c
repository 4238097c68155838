#include "compute/match.h"

#include <stdlib.h>

#include "base/memory.h"

nearest_task match_task_make(size_t capacity, size_t length) {
    nearest_task task = {.length = (int)length};
    for (int side = 0; side < SIDES; side++) {
        task.descriptors[side] = memory_zeroed(capacity * length, sizeof(int16_t));
        task.found[side] = memory_zeroed(capacity, sizeof(nearest));
    }
    return task;
}

void match_task_free(nearest_task *task) {
    for (int side = 0; side < SIDES; side++) {
        free(task->descriptors[side]);
        free(task->found[side]);
    }
}

static void descriptors_fix(const keypoint_set *set, int16_t *fixed) {
    for (size_t i = 0; i < (size_t)set->count * set->descriptor_length; i++) {
        float value = set->descriptors ? set->descriptors[i] : (float)set->descriptors_i8[i] / 127;
        fixed[i] = (int16_t)round_to_int(value * NEAREST_UNIT);
    }
}

bool match_task_fill(nearest_task *task, const keypoint_set *a, const keypoint_set *b) {
    if (a->count == 0 || b->count == 0)
        return false;
    task->counts[0] = (int)a->count;
    task->counts[1] = (int)b->count;
    descriptors_fix(a, task->descriptors[0]);
    descriptors_fix(b, task->descriptors[1]);
    return true;
}

int match_task_read(const nearest_task *task, float ratio, keypoint_match *matches) {
    int count = 0;
    for (int i = 0; i < task->counts[0]; i++) {
        nearest found = task->found[0][i];
        if (task->found[1][found.index].index == i && found.best < (double)ratio * ratio * found.second)
            matches[count++] =
                (keypoint_match){(uint32_t)i, (uint32_t)found.index, sqrtf((float)found.best) / NEAREST_UNIT};
    }
    return count;
}

int match_keypoints(const backend *backend, engine *engine, const keypoint_set *a, const keypoint_set *b,
                    float ratio, keypoint_match *matches, error *error) {
    nearest_task task = match_task_make((size_t)int_max((int)a->count, (int)b->count), a->descriptor_length);
    int count = 0;
    if (match_task_fill(&task, a, b))
        count = backend->find_nearest(engine, &task, error) ? match_task_read(&task, ratio, matches) : -1;
    match_task_free(&task);
    return count;
}

#include "compute/match.h"

#include <stdlib.h>

#include "base/memory.h"

static int16_t *descriptors_fixed(const keypoint_set *set) {
    size_t count = (size_t)set->count * set->descriptor_length;
    int16_t *fixed = memory_zeroed(count, sizeof *fixed);
    for (size_t i = 0; i < count; i++) {
        float value = set->descriptors ? set->descriptors[i] : (float)set->descriptors_i8[i] / 127;
        fixed[i] = (int16_t)round_to_int(value * NEAREST_UNIT);
    }
    return fixed;
}

int match_keypoints(const backend *backend, engine *engine, const keypoint_set *a, const keypoint_set *b,
                    float ratio, keypoint_match *matches, error *error) {
    if (a->count == 0 || b->count == 0)
        return 0;
    int16_t *fixed_a = descriptors_fixed(a), *fixed_b = descriptors_fixed(b);
    nearest_task task = {
        .descriptors = {fixed_a, fixed_b},
        .counts = {(int)a->count, (int)b->count},
        .length = (int)a->descriptor_length,
        .found = {memory_zeroed(a->count, sizeof(nearest)), memory_zeroed(b->count, sizeof(nearest))},
    };
    int count = backend->find_nearest(engine, &task, error) ? 0 : -1;
    for (int i = 0; count >= 0 && i < task.counts[0]; i++) {
        nearest found = task.found[0][i];
        if (task.found[1][found.index].index == i && found.best < (double)ratio * ratio * found.second)
            matches[count++] =
                (keypoint_match){(uint32_t)i, (uint32_t)found.index, sqrtf((float)found.best) / NEAREST_UNIT};
    }
    free(task.found[0]);
    free(task.found[1]);
    free(fixed_a);
    free(fixed_b);
    return count;
}

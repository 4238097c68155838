#include "source/bag/clock_steps.h"

#include "base/clock.h"
#include "source/times.h"

#define LEAST_STEP_NS (NS_PER_S / 2)
#define MAX_STEPS 64
/* Times that fall more often than once in this many images are shuffled, not stepped. */
#define LEAST_IMAGES_A_FALL 8

typedef struct step_list {
    int count;
    size_t positions[MAX_STEPS]; /* of the first image after each */
} step_list;

/* One late or repeated message is no step: the next one is back with the others. */
static bool is_step(const image_file *at) {
    return at[-1].time_ns - at[0].time_ns > LEAST_STEP_NS && at[-2].time_ns - at[0].time_ns > 0 &&
           at[1].time_ns > at[0].time_ns && at[1].time_ns < at[-1].time_ns;
}

static step_list find_steps(const image_list *list) {
    step_list steps = {0};
    size_t falls = 0;
    for (size_t i = 1; i < list->count; i++) {
        falls += list->files[i].time_ns < list->files[i - 1].time_ns;
        if (i >= 2 && i + 1 < list->count && steps.count < MAX_STEPS && is_step(&list->files[i]))
            steps.positions[steps.count++] = i;
    }
    return falls <= 1 + list->count / LEAST_IMAGES_A_FALL ? steps : (step_list){0};
}

static int64_t latest_ns(const image_list lists[SIDES]) {
    int64_t latest = -TIME_MAX_NS;
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; i < lists[side].count; i++)
            latest = lists[side].files[i].time_ns > latest ? lists[side].files[i].time_ns : latest;
    return latest;
}

void clock_steps_straighten(image_list lists[SIDES]) {
    step_list steps[SIDES] = {find_steps(&lists[LEFT]), find_steps(&lists[RIGHT])};
    for (int i = 0; steps[LEFT].count == steps[RIGHT].count && i < steps[LEFT].count; i++) {
        const image_file *left = &lists[LEFT].files[steps[LEFT].positions[i]];
        int64_t rise_ns = left[-1].time_ns - left[0].time_ns + NS_PER_S;
        if (rise_ns > TIME_MAX_NS - latest_ns(lists))
            return;
        for (int side = 0; side < SIDES; side++)
            for (size_t j = steps[side].positions[i]; j < lists[side].count; j++)
                lists[side].files[j].time_ns += rise_ns;
    }
}

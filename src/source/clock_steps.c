#include "source/clock_steps.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "source/times.h"

/* Times that fall more often than once in this many images are shuffled, not stepped. */
#define LEAST_IMAGES_A_FALL 5
/* With fewer images after it, a step may be missing on the other side only because a frame was dropped. */
#define LEAST_LASTING_IMAGES 3
/* The two sides' views of one step differ by less than a second plus this many periods. */
#define SAME_STEP_PERIODS 10
/* A step of one period makes the time stand still, and jitter may leave it a little higher on one side. */
#define STALL_PERIODS 0.05

static int compare_time_then_position(const void *a, const void *b) {
    const image_file *first = *(image_file *const *)a, *second = *(image_file *const *)b;
    if (first->time_ns != second->time_ns)
        return first->time_ns < second->time_ns ? -1 : 1;
    return (first > second) - (first < second);
}

void clock_steps_drop_copies(image_list *list, image_equality *are_equal, const void *context) {
    image_file **sorted = memory_zeroed(list->count, sizeof(image_file *));
    for (size_t i = 0; i < list->count; i++)
        sorted[i] = &list->files[i];
    qsort(sorted, list->count, sizeof(image_file *), compare_time_then_position);
    bool has_warned = false;
    for (size_t first = 0, i = 1; i < list->count; i++) {
        if (sorted[i]->time_ns != sorted[first]->time_ns ||
            (are_equal && !are_equal(context, sorted[first], sorted[i]))) {
            first = i;
            continue;
        }
        if (!has_warned)
            log_warning("%s has the same time as %s; of such copies only the first plays", sorted[i]->path,
                        sorted[first]->path);
        has_warned = true;
        free(sorted[i]->path);
        sorted[i]->path = NULL;
    }
    free(sorted);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->files[i].path)
            list->files[kept++] = list->files[i];
    list->count = kept;
}

typedef struct step {
    size_t position; /* of the first image after it */
    int64_t from_ns, to_ns;
    bool is_lasting; /* the times go on from there, and do not jump forward again */
} step;

/* One side's times. */
typedef struct series {
    const image_list *list;
    int64_t *sorted_ns;
    double period_ns;
    size_t step_count;
    step *steps;
} series;

/* The lower quartile of the forward steps, since late and dropped images make longer ones. 0 if the times are
 * shuffled. */
static double find_period_ns(const image_list *list) {
    int64_t *rises_ns = memory_zeroed(list->count, sizeof *rises_ns);
    size_t rises = 0, falls = 0;
    for (size_t i = 1; i < list->count; i++) {
        int64_t rise_ns = list->files[i].time_ns - list->files[i - 1].time_ns;
        falls += rise_ns < 0;
        if (rise_ns > 0)
            rises_ns[rises++] = rise_ns;
    }
    times_sort(rises_ns, rises);
    bool may_step = rises && falls <= 1 + list->count / LEAST_IMAGES_A_FALL;
    int64_t period_ns = may_step ? rises_ns[(rises - 1) / 4] : 0;
    free(rises_ns);
    return (double)period_ns;
}

/* In periods, how far a time of the series lies from the nearest other one before or after it. */
static double room(const series *series, int64_t time_ns, int direction) {
    const int64_t *sorted = series->sorted_ns, *last = sorted + series->list->count - 1;
    const int64_t *at = times_find(sorted, series->list->count, time_ns);
    if (at == (direction < 0 ? sorted : last))
        return (double)TIME_MAX_NS;
    return (double)llabs(at[direction] - time_ns) / series->period_ns;
}

/* An image that arrived late fills a gap among the others. After a step, times land on or between them, or
 * far from them all. */
static bool fills_gap(const series *series, size_t first, size_t end) {
    const image_file *files = series->list->files;
    for (size_t i = first; i < end; i++) {
        double before = room(series, files[i].time_ns, -1), after = room(series, files[i].time_ns, 1);
        if (before < 0.6 || after < 0.6 || before + after < 1.5)
            return false;
    }
    return room(series, files[first].time_ns, -1) < 3 || room(series, files[end - 1].time_ns, 1) < 3;
}

static void find_steps(series *series) {
    const image_file *files = series->list->files;
    size_t count = series->list->count;
    int64_t earliest_ns = files->time_ns, latest_ns = earliest_ns; /* since the last step */
    for (size_t i = 1, end; i < count; i = end) {
        end = i + 1;
        if ((double)(files[i].time_ns - latest_ns) > STALL_PERIODS * series->period_ns) {
            latest_ns = files[i].time_ns;
            continue;
        }
        while (end < count && files[end].time_ns > files[end - 1].time_ns && files[end].time_ns <= latest_ns)
            end++;
        bool catches_up = end < count && files[end].time_ns > latest_ns;
        bool jumps =
            catches_up && (double)(files[end].time_ns - files[end - 1].time_ns) > 1.5 * series->period_ns;
        if ((catches_up ? jumps : files[i].time_ns > earliest_ns) && fills_gap(series, i, end))
            continue;
        series->steps[series->step_count++] =
            (step){i, latest_ns, files[i].time_ns, .is_lasting = !jumps && end - i >= LEAST_LASTING_IMAGES};
        earliest_ns = files[i].time_ns;
        latest_ns = files[end - 1].time_ns;
    }
}

static series series_make(const image_list *list) {
    series series = {.list = list, .period_ns = find_period_ns(list)};
    if (series.period_ns == 0)
        return series;
    series.sorted_ns = memory_zeroed(list->count, sizeof(int64_t));
    series.steps = memory_zeroed(list->count, sizeof(step));
    for (size_t i = 0; i < list->count; i++)
        series.sorted_ns[i] = list->files[i].time_ns;
    times_sort(series.sorted_ns, list->count);
    find_steps(&series);
    return series;
}

static double step_distance_ns(const step *a, const step *b) {
    return (double)llabs(a->from_ns - b->from_ns) + (double)llabs(a->to_ns - b->to_ns);
}

/* Whether the side's next step after `own` fits the other side's step better. */
static bool next_is_nearer(const series *series, const step *own, const step *other) {
    return own + 1 < series->steps + series->step_count &&
           step_distance_ns(own + 1, other) < step_distance_ns(own, other);
}

/* The side whose step has no counterpart, or -1 if they are one step. Either step may be NULL. */
static int find_unmatched(const series sides[SIDES], const step *const steps[SIDES]) {
    if (!steps[LEFT] || !steps[RIGHT])
        return steps[LEFT] ? LEFT : RIGHT;
    if (sides[LEFT].step_count == sides[RIGHT].step_count && steps[LEFT]->is_lasting &&
        steps[RIGHT]->is_lasting)
        return -1;
    for (int side = 0; side < SIDES; side++)
        if (next_is_nearer(&sides[side], steps[side], steps[!side]))
            return side;
    if (step_distance_ns(steps[LEFT], steps[RIGHT]) < NS_PER_S + SAME_STEP_PERIODS * sides[LEFT].period_ns)
        return -1;
    return steps[LEFT]->is_lasting ? RIGHT : LEFT;
}

/* Sets `epoch` to 1 on the first image after each step that both sides have. */
static bool match_steps(const series sides[SIDES], image_list lists[SIDES], error *error) {
    for (size_t next[SIDES] = {0};
         next[LEFT] < sides[LEFT].step_count || next[RIGHT] < sides[RIGHT].step_count;) {
        const step *steps[SIDES];
        for (int side = 0; side < SIDES; side++)
            steps[side] = next[side] < sides[side].step_count ? &sides[side].steps[next[side]] : NULL;
        int unmatched = find_unmatched(sides, steps);
        if (unmatched < 0) {
            for (int side = 0; side < SIDES; side++)
                lists[side].files[sides[side].steps[next[side]++].position].epoch = 1;
            continue;
        }
        const step *alone = &sides[unmatched].steps[next[unmatched]++];
        if (alone->is_lasting)
            return error_set(
                error, ERROR_INPUT,
                "the %s camera's clock steps back by %g s at %s, but the %s camera's does not, so "
                "the images from there on cannot be paired; correct their time stamps, or cut the "
                "recording there",
                image_list_name(&lists[unmatched], unmatched),
                (double)(alone->from_ns - alone->to_ns) / NS_PER_S,
                lists[unmatched].files[alone->position].path,
                image_list_name(&lists[!unmatched], !unmatched));
    }
    return true;
}

static bool always_rises(const image_list *list) {
    for (size_t i = 1; i < list->count; i++)
        if (list->files[i].time_ns <= list->files[i - 1].time_ns)
            return false;
    return true;
}

bool clock_steps_mark(image_list lists[SIDES], error *error) {
    if (always_rises(&lists[LEFT]) && always_rises(&lists[RIGHT]))
        return true;
    series sides[SIDES] = {series_make(&lists[LEFT]), series_make(&lists[RIGHT])};
    bool ok = match_steps(sides, lists, error);
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 1; i < lists[side].count; i++)
            lists[side].files[i].epoch += lists[side].files[i - 1].epoch;
        free(sides[side].sorted_ns);
        free(sides[side].steps);
    }
    return ok;
}

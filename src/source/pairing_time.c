#include "source/pairing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "source/clock_steps.h"
#include "source/times.h"

#define LEAST_AUTO_TOLERANCE_NS (5 * NS_PER_MS)

int64_t pairing_tolerance_ns(double tolerance_ms, int64_t period_ns) {
    if (isnan(tolerance_ms))
        return period_ns / 10 > LEAST_AUTO_TOLERANCE_NS ? period_ns / 10 : LEAST_AUTO_TOLERANCE_NS;
    return llround(fmin(tolerance_ms * NS_PER_MS, (double)TIME_MAX_NS));
}

int64_t pairing_depth_tolerance_ns(double tolerance_ms, int64_t period_ns) {
    return isnan(tolerance_ms) && period_ns ? period_ns / 2 : pairing_tolerance_ns(tolerance_ms, period_ns);
}

static int compare_moments(const image_file *a, const image_file *b) {
    if (a->epoch != b->epoch)
        return a->epoch < b->epoch ? -1 : 1;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static int compare_files(const void *a, const void *b) {
    const image_file *first = a, *second = b;
    int order = compare_moments(first, second);
    if (order)
        return order;
    if (first->message != second->message)
        return first->message < second->message ? -1 : 1;
    return strcmp(first->path, second->path);
}

/* Overlapping downloads, or copies in a second format, hold the same moment twice. */
static void sort_without_repeats(image_list *list, int side) {
    qsort(list->files, list->count, sizeof *list->files, compare_files);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        image_file file = list->files[i];
        if (compare_moments(&file, &list->files[kept - 1]) != 0) {
            list->files[kept++] = file;
            continue;
        }
        if (kept == i)
            log_warning("%s has the same time as %s; of such %s images only the first plays", file.path,
                        list->files[kept - 1].path, image_list_name(list, side));
        free(file.path);
    }
    list->count = kept;
}

static int64_t distance_ns(const image_file *a, const image_file *b) {
    return a->epoch == b->epoch ? llabs(a->time_ns - b->time_ns) : INT64_MAX;
}

int64_t pairing_period_ns(const inventory *inventory) {
    int64_t period_ns = 0;
    for (int side = 0; side < SIDES; side++) {
        const image_list *list = &inventory->images[side];
        int64_t step_ns = times_typical_step(&list->files->time_ns, list->count, sizeof *list->files);
        if (step_ns && (!period_ns || step_ns < period_ns))
            period_ns = step_ns;
    }
    return period_ns;
}

/* Images nearer than this belong to one frame, even if too far apart to be used. */
static int64_t same_frame_ns(const inventory *inventory) {
    return pairing_period_ns(inventory) / 2;
}

/* Returns how many pairs are whole. */
static size_t merge(inventory *inventory, int64_t tolerance_ns) {
    const image_file *next[SIDES], *end[SIDES];
    for (int side = 0; side < SIDES; side++) {
        next[side] = inventory->images[side].files;
        end[side] = next[side] + inventory->images[side].count;
    }
    int64_t frame_ns = same_frame_ns(inventory);
    size_t whole = 0;
    while (next[LEFT] < end[LEFT] || next[RIGHT] < end[RIGHT]) {
        bool left_first = next[RIGHT] == end[RIGHT] ||
                          (next[LEFT] < end[LEFT] && compare_moments(next[LEFT], next[RIGHT]) <= 0);
        int early = left_first ? LEFT : RIGHT, late = left_first ? RIGHT : LEFT;
        pair_entry *pair = &inventory->pairs[inventory->pair_count++];
        pair->files[early] = next[early]++;
        pair->time_ns = pair->files[early]->time_ns;
        if (next[late] == end[late])
            continue;
        int64_t apart_ns = distance_ns(pair->files[early], next[late]);
        bool next_is_nearer = next[early] < end[early] && distance_ns(next[early], next[late]) < apart_ns;
        if (next_is_nearer || (apart_ns > tolerance_ns && apart_ns >= frame_ns))
            continue;
        pair->files[late] = next[late]++;
        pair->time_ns = pair->files[LEFT]->time_ns;
        if (apart_ns <= tolerance_ns)
            whole++;
        else
            pair->files[RIGHT] = NULL;
    }
    return whole;
}

/* The median time from the nearest left image to each right one. */
static int64_t typical_offset_ns(const image_list *left, const image_list *right) {
    int64_t *offsets_ns = memory_zeroed(right->count, sizeof *offsets_ns);
    const image_file *nearest = left->files, *last = left->files + left->count - 1;
    for (size_t i = 0; i < right->count; i++) {
        const image_file *file = &right->files[i];
        while (nearest < last &&
               (nearest->epoch < file->epoch || distance_ns(nearest + 1, file) < distance_ns(nearest, file)))
            nearest++;
        offsets_ns[i] = file->time_ns - nearest->time_ns;
    }
    int64_t offset_ns = times_median(offsets_ns, right->count);
    free(offsets_ns);
    return offset_ns;
}

/* A camera that is late by over half a period lies nearest to the other's next frame. So where the nearest
 * images are not simultaneous, but the two sides start and end equally far apart, that is the likelier
 * offset. Otherwise 0. */
static int64_t lag_ns(const inventory *inventory, int64_t nearest_offset_ns) {
    const image_list *left = &inventory->images[LEFT], *right = &inventory->images[RIGHT];
    int64_t start_ns = right->files->time_ns - left->files->time_ns;
    int64_t end_ns = right->files[right->count - 1].time_ns - left->files[left->count - 1].time_ns;
    int64_t half_period_ns = same_frame_ns(inventory);
    bool is_lag = llabs(nearest_offset_ns) > half_period_ns / 5 && llabs(start_ns) >= half_period_ns &&
                  fabs((double)end_ns - (double)start_ns) < (double)half_period_ns;
    return is_lag ? start_ns : 0;
}

static double size_in_ms(int64_t offset_ns) {
    return round(fabs((double)offset_ns) / 1000) / 1000;
}

static const char *direction(int64_t offset_ns) {
    return offset_ns < 0 ? "earlier" : "later";
}

static bool refuse_offset(const inventory *inventory, size_t whole, size_t possible, int64_t tolerance_ns,
                          int64_t offset_ns, error *error) {
    return error_set(error, ERROR_INPUT,
                     "only %zu of %zu images have a partner within source.pair_tolerance_ms (%g): the %s "
                     "time stamps, from %s on, are typically %.15g ms %s than the left. If the cameras fired "
                     "together, raise source.pair_tolerance_ms above that",
                     whole, possible, size_in_ms(tolerance_ns),
                     image_list_name(&inventory->images[RIGHT], RIGHT), inventory->images[RIGHT].files->path,
                     size_in_ms(offset_ns), direction(offset_ns));
}

/* Whether the image lies between two depth images with none missing between them. It is then within half of
 * the period that the camera had at the time, however its stamps jitter. */
static bool is_between_neighbours(const image_file *file, const image_list *depths, const image_file *nearest,
                                  int64_t period_ns) {
    ptrdiff_t other = nearest - depths->files + (file->time_ns < nearest->time_ns ? -1 : 1);
    return other >= 0 && (size_t)other < depths->count && file->epoch == nearest->epoch &&
           distance_ns(nearest, &depths->files[other]) < period_ns + period_ns / 2;
}

static bool pair_with_depth(inventory *inventory, double tolerance_ms, error *error) {
    const image_list *left = &inventory->images[LEFT], *depths = &inventory->images[RIGHT];
    int64_t period_ns = pairing_period_ns(inventory),
            tolerance_ns = pairing_depth_tolerance_ns(tolerance_ms, period_ns);
    const image_file *nearest = depths->files, *last = depths->files + depths->count - 1;
    inventory->pairs = memory_zeroed(left->count, sizeof(pair_entry));
    inventory->has_times = true;
    size_t whole = 0, possible = left->count < depths->count ? left->count : depths->count;
    for (const image_file *file = left->files; file < left->files + left->count; file++) {
        while (nearest < last &&
               (nearest->epoch < file->epoch || distance_ns(nearest + 1, file) < distance_ns(nearest, file)))
            nearest++;
        bool is_near = distance_ns(nearest, file) <= tolerance_ns ||
                       (isnan(tolerance_ms) && is_between_neighbours(file, depths, nearest, period_ns));
        inventory->pairs[inventory->pair_count++] =
            (pair_entry){{file, is_near ? nearest : NULL}, .time_ns = file->time_ns};
        whole += is_near;
    }
    return 2 * whole >= possible ||
           refuse_offset(inventory, whole, possible, tolerance_ns, typical_offset_ns(left, depths), error);
}

bool pairing_by_time(inventory *inventory, double tolerance_ms, error *error) {
    image_list *left = &inventory->images[LEFT], *right = &inventory->images[RIGHT];
    sort_without_repeats(left, LEFT);
    sort_without_repeats(right, RIGHT);
    if (right->is_depth)
        return pair_with_depth(inventory, tolerance_ms, error);
    int64_t tolerance_ns = pairing_tolerance_ns(tolerance_ms, pairing_period_ns(inventory));
    int64_t offset_ns = typical_offset_ns(left, right);
    int64_t lag = lag_ns(inventory, offset_ns);
    if (lag && llabs(lag) <= tolerance_ns) {
        log_warning("the right time stamps start and end %.15g ms %s than the left, so that is taken off "
                    "them before pairing",
                    size_in_ms(lag), direction(lag));
        for (size_t i = 0; i < right->count; i++)
            right->files[i].time_ns -= lag;
    }
    inventory->pairs = memory_zeroed(left->count + right->count, sizeof(pair_entry));
    inventory->has_times = true;
    size_t whole = merge(inventory, tolerance_ns);
    size_t possible = left->count < right->count ? left->count : right->count;
    if (2 * whole >= possible)
        return true;
    refuse_offset(inventory, whole, possible, tolerance_ns, lag ? lag : offset_ns, error);
    if (llabs(lag) > llabs(offset_ns))
        error_format(error, ERROR_INPUT,
                     "%s; a tolerance between %.15g and that would pair each with the nearest instead",
                     error->message, size_in_ms(offset_ns));
    return false;
}

bool pairing_by_arrival(inventory *inventory, double tolerance_ms, error *error) {
    return clock_steps_mark(inventory->images, error) && pairing_by_time(inventory, tolerance_ms, error);
}

bool pairing_check_times(const inventory *inventory, double tolerance_ms, error *error) {
    int64_t *offsets_ns = memory_zeroed(inventory->pair_count, sizeof *offsets_ns);
    int64_t tolerance_ns = pairing_tolerance_ns(tolerance_ms, pairing_period_ns(inventory));
    size_t whole = 0, possible = 0;
    for (size_t i = 0; i < inventory->pair_count; i++) {
        const image_file *const *files = inventory->pairs[i].files;
        if (!files[LEFT] || !files[RIGHT])
            continue;
        offsets_ns[possible++] = files[RIGHT]->time_ns - files[LEFT]->time_ns;
        whole += distance_ns(files[LEFT], files[RIGHT]) <= tolerance_ns;
    }
    bool ok = 2 * whole >= possible || refuse_offset(inventory, whole, possible, tolerance_ns,
                                                     times_median(offsets_ns, possible), error);
    free(offsets_ns);
    return ok;
}

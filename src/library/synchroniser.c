#include "library/synchroniser.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "source/pairing.h"
#include "source/times.h"

void synchroniser_free(synchroniser *synchroniser) {
    for (int camera = 0; camera < FRAME_SET_MAX_IMAGES; camera++)
        for (int i = 0; i <= SYNCHRONISER_DEPTH; i++)
            free(synchroniser->queues[camera].images[i].copy.bytes);
}

void synchroniser_note_time(synchroniser *synchroniser, int camera, int64_t time_ns) {
    camera_queue *queue = &synchroniser->queues[camera];
    if (queue->has_time && time_ns > queue->last_time_ns)
        synchroniser->steps_ns[synchroniser->step_count++ % SYNCHRONISER_STEPS] =
            time_ns - queue->last_time_ns;
    queue->has_time = true;
    queue->last_time_ns = time_ns;

    int64_t steps_ns[SYNCHRONISER_STEPS];
    memcpy(steps_ns, synchroniser->steps_ns, sizeof steps_ns);
    size_t count =
        synchroniser->step_count < SYNCHRONISER_STEPS ? synchroniser->step_count : SYNCHRONISER_STEPS;
    times_sort(steps_ns, count);
    /* The lower median, since a pause makes a step too long, and nothing makes one too short. */
    synchroniser->tolerance_ns =
        (synchroniser->has_depth ? pairing_depth_tolerance_ns : pairing_tolerance_ns)(
            synchroniser->tolerance_ms, count ? steps_ns[(count - 1) / 2] : 0);
}

static uint64_t distance_ns(int64_t a, int64_t b) {
    return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

/* The position of the nearest image within the tolerance, or -1. */
static int queue_find(const camera_queue *queue, int64_t time_ns, int64_t tolerance_ns) {
    int nearest = -1;
    uint64_t limit_ns = (uint64_t)tolerance_ns + 1;
    for (int i = 0; i < queue->count; i++) {
        if (distance_ns(queue->images[i].time_ns, time_ns) < limit_ns) {
            limit_ns = distance_ns(queue->images[i].time_ns, time_ns);
            nearest = i;
        }
    }
    return nearest;
}

/* Their buffers go just past the last image, where they are used first. */
static void queue_remove_oldest(camera_queue *queue, int count) {
    for (; count > 0; count--) {
        waiting_image oldest = queue->images[0];
        memmove(queue->images, queue->images + 1, (size_t)--queue->count * sizeof oldest);
        queue->images[queue->count] = oldest;
    }
}

bool synchroniser_find_waiting(const synchroniser *synchroniser, image_match *match) {
    const camera_queue *first = synchroniser->queues;
    for (int i = 0; i < first->count; i++)
        if (synchroniser_find(synchroniser, -1, first->images[i].time_ns, NULL, match))
            return true;
    return false;
}

bool synchroniser_find(const synchroniser *synchroniser, int camera, int64_t time_ns,
                       const slamd_image *given, image_match *match) {
    *match = (image_match){.time_ns = time_ns};
    for (int other = 0; other < FRAME_SET_MAX_IMAGES; other++) {
        const camera_queue *queue = &synchroniser->queues[other];
        int position =
            other == camera ? queue->count : queue_find(queue, time_ns, synchroniser->tolerance_ns);
        if (position < 0)
            return false;
        match->unpaired_counts[other] = position;
        match->unpaired_count = position > match->unpaired_count ? position : match->unpaired_count;
        if (other == camera) {
            match->images[other] = *given;
            continue;
        }
        const waiting_image *partner = &queue->images[position];
        match->images[other] = partner->copy.image;
        match->images[other].encoding = partner->copy.encoding; /* the copy has moved since it was set */
        match->time_ns = other == 0 ? partner->time_ns : match->time_ns;
    }
    return true;
}

void synchroniser_remove(synchroniser *synchroniser, int camera, const image_match *match) {
    for (int other = 0; other < FRAME_SET_MAX_IMAGES; other++)
        queue_remove_oldest(&synchroniser->queues[other], match->unpaired_counts[other] + (other != camera));
}

int synchroniser_add(synchroniser *synchroniser, int camera, int64_t time_ns, const slamd_image *given,
                     error *error) {
    camera_queue *queue = &synchroniser->queues[camera];
    bool is_full = queue->count == SYNCHRONISER_DEPTH;
    waiting_image *place = &queue->images[queue->count];
    if (!image_copy_set(&place->copy, given, error))
        return -1;
    place->time_ns = time_ns;
    queue->count++;
    queue_remove_oldest(queue, is_full);
    return is_full;
}

bool synchroniser_is_full(const synchroniser *synchroniser, double *offset_ms) {
    const camera_queue *first = synchroniser->queues, *last = first + FRAME_SET_MAX_IMAGES - 1;
    for (const camera_queue *queue = first; queue <= last; queue++)
        if (queue->count < SYNCHRONISER_DEPTH)
            return false;
    *offset_ms = (double)(last->images[SYNCHRONISER_DEPTH - 1].time_ns -
                          first->images[SYNCHRONISER_DEPTH - 1].time_ns) /
                 NS_PER_MS;
    return true;
}

int synchroniser_clear(synchroniser *synchroniser) {
    int count = 0;
    for (int camera = 0; camera < FRAME_SET_MAX_IMAGES; camera++) {
        count = synchroniser->queues[camera].count > count ? synchroniser->queues[camera].count : count;
        synchroniser->queues[camera].count = 0;
    }
    return count;
}

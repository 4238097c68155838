#include "source/bag/stamps.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/times.h"

#define MIN_MESSAGES_PER_THREAD 8
#define SEQUENCE_BYTES 4

typedef struct stamp_scan {
    bag_reader *reader;
    stamp_parser *parse;
    const void *context;
    stamp_list *list;
    uv_mutex_t lock;
    size_t next; /* the first stamp that no thread has claimed */
} stamp_scan;

char *stamp_name(const bag_reader *reader, const bag_topic *topic, const stamp *stamp) {
    return memory_print("%s, %s message %zu", bag_reader_file(reader, stamp->location.file)->name,
                        topic->name, stamp->number);
}

int64_t stamp_arrival_ns(const stamp *stamp) {
    int64_t time_ns = stamp->location.arrival_ns;
    return time_ns >= 0 && time_ns <= TIME_MAX_NS ? time_ns : 0;
}

bool stamps_are_copies(bag_reader *reader, const stamp *a, const stamp *b) {
    error cause;
    message_buffer *first = bag_reader_acquire(reader, a->location, false, &cause);
    if (!first)
        return false;
    message_buffer *second = bag_reader_acquire(reader, b->location, false, &cause);
    size_t size = first->message.size;
    bool same = second && second->message.size == size && size >= SEQUENCE_BYTES &&
                memcmp(first->message.bytes + SEQUENCE_BYTES, second->message.bytes + SEQUENCE_BYTES,
                       size - SEQUENCE_BYTES) == 0;
    if (second)
        bag_reader_release(reader, second);
    bag_reader_release(reader, first);
    return same;
}

/* False only if the container fails; a message that does not parse just stays unread. */
static bool read_stamp(const stamp_scan *scan, stamp *stamp, error *cause) {
    message_buffer *buffer = bag_reader_acquire(scan->reader, stamp->location, true, cause);
    if (!buffer)
        return false;
    stamp->is_read = scan->parse(scan->context, buffer->message, stamp);
    bag_reader_release(scan->reader, buffer);
    return true;
}

/* The stamps of the next block. */
static size_t take_next_block(stamp_scan *scan, stamp **first) {
    uv_mutex_lock(&scan->lock);
    stamp *end = scan->list->stamps + scan->list->count, *next = scan->list->stamps + scan->next;
    for (*first = next; next < end && bag_location_shares_block(&next->location, &(*first)->location);)
        next++;
    scan->next = (size_t)(next - scan->list->stamps);
    uv_mutex_unlock(&scan->lock);
    return (size_t)(next - *first);
}

static void scan_blocks(void *argument) {
    stamp_scan *scan = argument;
    error cause;
    stamp *stamps;
    /* A damaged chunk is skipped at once, or it would be unpacked again for each of its messages. */
    for (size_t count; (count = take_next_block(scan, &stamps));)
        for (size_t i = 0; i < count && read_stamp(scan, &stamps[i], &cause);)
            i++;
}

static void run_threads(stamp_scan *scan) {
    uv_thread_t threads[BAG_READER_MAX_THREADS];
    int count = 0;
    uv_mutex_init(&scan->lock);
    while (count + 1 < bag_reader_threads(scan->reader) &&
           (size_t)count < scan->list->count / MIN_MESSAGES_PER_THREAD &&
           uv_thread_create(&threads[count], scan_blocks, scan) == 0)
        count++;
    scan_blocks(scan);
    while (count > 0)
        uv_thread_join(&threads[--count]);
    uv_mutex_destroy(&scan->lock);
}

static int compare_stamps(const void *a, const void *b) {
    return bag_location_compare(&((const stamp *)a)->location, &((const stamp *)b)->location);
}

static bool list_locations(const bag_topic *const *topics, int topic_count, stamp_list *list, error *error) {
    size_t count = topics[0]->count;
    for (int side = 1; side < topic_count; side++)
        count += topics[side]->count;
    *list = (stamp_list){.stamps = calloc(count, sizeof(stamp))};
    if (!list->stamps)
        return error_set(error, ERROR_INPUT, "no memory to list the bag's %zu images; split it", count);
    for (int side = 0; side < topic_count; side++)
        for (size_t i = 0; i < topics[side]->count; i++)
            list->stamps[list->count++] =
                (stamp){.location = topics[side]->locations[i], .side = side, .number = i + 1};
    qsort(list->stamps, list->count, sizeof(stamp), compare_stamps);
    return true;
}

static bool report_unread(const stamp_scan *scan, const bag_topic *topic, int side, error *error) {
    stamp first = {0};
    size_t count = 0;
    for (size_t i = 0; i < scan->list->count; i++) {
        const stamp *stamp = &scan->list->stamps[i];
        if (stamp->side == side && !stamp->is_read && count++ == 0)
            first = *stamp;
    }
    if (count == 0)
        return true;
    struct error cause;
    if (read_stamp(scan, &first, &cause))
        error_format(&cause, ERROR_INPUT, "its header is damaged");
    char *name = stamp_name(scan->reader, topic, &first);
    if (count < topic->count)
        log_warning("leaving out %zu unreadable of %zu messages; the first is %s: %s", count, topic->count,
                    name, cause.message);
    else
        error_format(error, ERROR_INPUT,
                     "no message of %s can be read; check the bag, or copy it again. %s: %s", topic->name,
                     name, cause.message);
    free(name);
    return count < topic->count;
}

bool stamps_read(bag_reader *reader, const bag_topic *const *topics, int topic_count, stamp_parser *parse,
                 const void *context, stamp_list *list, error *error) {
    if (!list_locations(topics, topic_count, list, error))
        return false;
    stamp_scan scan = {.reader = reader, .parse = parse, .context = context, .list = list};
    run_threads(&scan);
    for (int side = 0; side < topic_count; side++)
        if (!report_unread(&scan, topics[side], side, error))
            return false;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->stamps[i].is_read)
            list->stamps[kept++] = list->stamps[i];
    list->count = kept;
    return true;
}

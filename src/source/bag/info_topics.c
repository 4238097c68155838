#include "source/bag/info_topics.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "camera/camera_names.h"
#include "source/bag/realsense.h"
#include "source/bag/topics.h"

#define INFO_WORDS "camera_info"
#define MAX_MESSAGES_TRIED 32

/* What makes one topic fit better than another, the most important first. More is better. */
enum { FITS_SIZE, NO_OTHER_WORDS, IS_CALIBRATED, FITS_STAGE, SHARED_PREFIX, SHARED_WORDS, CRITERIA };

typedef struct candidate {
    const bag_topic *topic;
    camera_info info;
    int scores[CRITERIA];
} candidate;

typedef enum image_stage { STAGE_RAW = -1, STAGE_UNSTATED, STAGE_RECTIFIED } image_stage;

bool info_topic_read(const bag *bag, const bag_topic *topic, size_t position, bool is_quick,
                     camera_info *info, int64_t *time_ns) {
    message_buffer *buffer =
        bag_reader_acquire(bag->reader, topic->locations[position], is_quick, &(error){0});
    if (!buffer)
        return false;
    bool ok = message_read_camera_info(buffer->message, topic->serialisation, info);
    if (!message_read_stamp(buffer->message, topic->serialisation, time_ns))
        *time_ns = 0;
    bag_reader_release(bag->reader, buffer);
    info->origin = topic->name;
    if (ok)
        realsense_rename_lens(info);
    return ok;
}

static image_stage stage_of(const char *name) {
    if (name_is_rectified(name))
        return STAGE_RECTIFIED;
    return name_has(name, "raw") || name_has(name, "unrectified") ? STAGE_RAW : STAGE_UNSTATED;
}

static size_t shared_length(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* How much of the image's name the info's repeats, in whole words. 0 if it lies in a deeper namespace. */
static size_t shared_prefix(const char *info, const char *image) {
    size_t length = shared_length(info, image);
    while (length > 0 && !(strchr("/_-.", info[length]) && (info[length] == image[length] || !image[length])))
        length--;
    const char *rest = info + length;
    return !*rest || !strchr(rest + 1, '/') || strcmp(rest, REALSENSE_INFO_ENDING) == 0 ? length : 0;
}

/* For /left_gray/image with /left/camera_info, or /image_left with /camera_info_left. */
static bool names_same_camera(const char *info, const char *image) {
    const char *cut = strstr(info, INFO_WORDS);
    if (!cut)
        return false;
    char *rest = memory_print("%.*s%s", (int)(cut - info), info, cut + strlen(INFO_WORDS));
    bool is_same = names_are_one_camera(rest, image);
    free(rest);
    return is_same;
}

static void score_words(const char *info, const char *image, int scores[CRITERIA]) {
    scores[NO_OTHER_WORDS] = 1;
    for (size_t length; (length = name_next_word(&info)); info += length) {
        if (name_has_word(INFO_WORDS, info, length))
            continue;
        bool is_shared = name_has_word(image, info, length);
        scores[SHARED_WORDS] += is_shared ? 1 : -1;
        scores[NO_OTHER_WORDS] &= is_shared || name_is_variant_word(info, length);
    }
}

/* False if the topic is not of this side's camera, or cannot describe its images. */
static bool score(const bag *bag, int side, const image *size, candidate *candidate) {
    const char *name = candidate->topic->name, *image = bag->topics[side]->name;
    size_t prefix = shared_prefix(name, image);
    /* It must follow the image's name past the point where the other camera's differs. */
    bool is_beside = prefix > shared_length(image, bag->topics[!side]->name);
    /* An RGB-D camera may have one for both of its topics. */
    bool is_shared = side == LEFT && bag->inventory->images[RIGHT].is_depth;
    bool is_of_camera =
        bag->topics[LEFT] == bag->topics[RIGHT]
            ? topics_info_is_on_side(bag_reader_topic_index(bag->reader), candidate->topic, side)
            : is_beside || names_same_camera(name, image) || (is_shared && prefix > 0);
    image_stage wanted = bag->config->camera.is_rectified ? STAGE_RECTIFIED : stage_of(image);
    if (!is_of_camera || (name_has(name, "depth") && !name_has(image, "depth")) ||
        (wanted == STAGE_RAW && stage_of(name) == STAGE_RECTIFIED))
        return false;
    camera_info *info = &candidate->info;
    int *scores = candidate->scores;
    int64_t time_ns;
    for (size_t i = 0; i < candidate->topic->count && i < MAX_MESSAGES_TRIED && !scores[IS_CALIBRATED]; i++)
        scores[IS_CALIBRATED] = info_topic_read(bag, candidate->topic, i, false, info, &time_ns) &&
                                camera_info_is_calibrated(info);
    scores[FITS_SIZE] = camera_info_fits(info, size);
    scores[FITS_STAGE] = -abs(stage_of(name) - wanted);
    scores[SHARED_PREFIX] = is_beside ? (int)prefix : 0;
    score_words(name, image, scores);
    return true;
}

static int compare(const candidate *a, const candidate *b) {
    for (int i = 0; i < CRITERIA; i++)
        if (a->scores[i] != b->scores[i])
            return a->scores[i] - b->scores[i];
    return 0;
}

static bool find_best(const bag *bag, int side, const image *size, const bag_topic **found, error *error) {
    const topic_index *topic_index = bag_reader_topic_index(bag->reader);
    candidate best = {0};
    const bag_topic *tied = NULL;
    for (int i = 0; i < topic_index->count; i++) {
        candidate next = {.topic = topic_index->topics[i]};
        if (next.topic->kind != KIND_CAMERA_INFO || !score(bag, side, size, &next))
            continue;
        int order = best.topic ? compare(&next, &best) : 1;
        if (order > 0) {
            best = next;
            tied = NULL;
        } else if (order == 0 && best.scores[IS_CALIBRATED] &&
                   camera_info_has_changed(&best.info, &next.info, false, 1e-5, error)) {
            tied = next.topic;
        }
    }
    *found = best.topic;
    return !tied ||
           error_set(error, ERROR_CONFIG,
                     "%s: %s and %s differ, and fit %s equally well; choose one with source.%s_info",
                     bag->path, best.topic->name, tied->name, bag->topics[side]->name, side_name(side));
}

bool info_topics_choose(const bag *bag, const image sizes[SIDES], const bag_topic *infos[SIDES],
                        error *error) {
    static const char *const keys[SIDES] = {"source.left_info", "source.right_info"};
    const char *names[SIDES] = {bag->config->source.left_info, bag->config->source.right_info};
    for (int side = 0; side < SIDES; side++)
        if (names[side] ? !topics_find_info(bag_reader_topic_index(bag->reader), keys[side], names[side],
                                            bag->path, &infos[side], error)
                        : !find_best(bag, side, &sizes[side], &infos[side], error))
            return false;
    return true;
}

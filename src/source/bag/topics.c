#include "source/bag/topics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define MAX_LISTED 16
#define NOT_IN_WORDS "/_-."
#define INFO_WORDS "camera_info"

typedef struct stereo_topics {
    const bag_topic *sides[SIDES];
} stereo_topics;

/* What differs between the names of partners. Words come before numbers, and cam0 with cam1 before cam1 with
 * cam2: the first row that makes any pair is the only one to count. */
static const char *const marks[][SIDES] = {
    {"left", "right"},        {"infra1", "infra2"},   {"infrared_1", "infrared_2"},
    {"fisheye1", "fisheye2"}, {"cam0", "cam1"},       {"cam_0", "cam_1"},
    {"cam00", "cam01"},       {"camera0", "camera1"}, {"camera_0", "camera_1"},
    {"camera00", "camera01"}, {"image0", "image1"},   {"image_0", "image_1"},
    {"image_00", "image_01"}, {"_l", "_r"},           {"/l", "/r"},
    {"cam1", "cam2"},         {"cam_1", "cam_2"},     {"camera1", "camera2"},
    {"camera_1", "camera_2"},
};

/* Words that tell one camera's topics apart. */
static const char *const form_words[] = {"image", "raw",  "rect", "rectified", "color",
                                         "mono",  "gray", "grey", "compressed"};

/* Moves `text` to its next word, and returns the word's length. */
static size_t next_word(const char **text) {
    *text += strspn(*text, NOT_IN_WORDS);
    return strcspn(*text, NOT_IN_WORDS);
}

static bool word_is(const char *word, size_t length, const char *expected) {
    return strlen(expected) == length && strncasecmp(word, expected, length) == 0;
}

static bool has_word(const char *name, const char *word) {
    for (size_t length; (length = next_word(&name)); name += length)
        if (word_is(name, length, word))
            return true;
    return false;
}

bool topic_is_rectified(const bag_topic *topic) {
    return has_word(topic->name, "rect") || has_word(topic->name, "rectified");
}

static bool is_image(const bag_topic *topic) {
    return topic->kind == KIND_IMAGE || topic->kind == KIND_COMPRESSED_IMAGE;
}

static bool is_info(const bag_topic *topic) {
    return topic->kind == KIND_CAMERA_INFO;
}

/* A depth camera's namespace may well be called depth_camera, so only the end of the name counts.
 * RealSense's driver publishes depth as seen from each of the other cameras, too. */
static bool is_picture(const bag_topic *topic) {
    const char *last = strrchr(topic->name, '/');
    last = last ? last : topic->name;
    return is_image(topic) && !strcasestr(topic->name, "/depth/") &&
           !strcasestr(topic->name, "aligned_depth") && !strcasestr(last, "depth") &&
           !strcasestr(last, "disparity");
}

static bool are_partners(const char *left, const char *right, const char *const mark[SIDES]) {
    size_t left_length = strlen(mark[LEFT]), right_length = strlen(mark[RIGHT]);
    bool differ = false;
    while (*left || *right) {
        bool at_mark = strncasecmp(left, mark[LEFT], left_length) == 0 &&
                       strncasecmp(right, mark[RIGHT], right_length) == 0 &&
                       !isdigit((unsigned char)left[left_length]);
        if (!at_mark && *left != *right)
            return false;
        differ |= at_mark;
        left += at_mark ? left_length : 1;
        right += at_mark ? right_length : 1;
    }
    return differ;
}

static size_t next_camera_word(const char **name) {
    for (size_t length; (length = next_word(name)); *name += length) {
        size_t i = 0;
        while (i < COUNT_OF(form_words) && !word_is(*name, length, form_words[i]))
            i++;
        if (i == COUNT_OF(form_words))
            return length;
    }
    return 0;
}

static bool is_same_camera(const char *a, const char *b) {
    for (;;) {
        size_t length = next_camera_word(&a);
        if (length != next_camera_word(&b) || strncmp(a, b, length) != 0)
            return false;
        if (length == 0)
            return true;
        a += length;
        b += length;
    }
}

/* Of one camera's topics: lossless first, then rectified, then grey. */
static int merit(const bag_topic *topic) {
    return 4 * (topic->kind == KIND_IMAGE) + 2 * topic_is_rectified(topic) + !has_word(topic->name, "color");
}

typedef struct pair_search {
    stereo_topics given; /* NULL where the settings leave the choice */
    stereo_topics best;
    bool is_ambiguous;
} pair_search;

static bool may_be_side(const pair_search *search, const bag_topic *topic, int side) {
    return search->given.sides[side] ? topic == search->given.sides[side] : is_picture(topic);
}

static void search_offer(pair_search *search, stereo_topics pair) {
    const bag_topic *best = search->best.sides[LEFT], *left = pair.sides[LEFT];
    search->is_ambiguous |= best && !is_same_camera(best->name, left->name);
    if (!best || merit(left) > merit(best))
        search->best = pair;
}

static void search_run(pair_search *search, const catalogue *catalogue) {
    for (size_t mark = 0; mark < COUNT_OF(marks) && !search->best.sides[LEFT]; mark++) {
        for (int i = 0; i < catalogue->count; i++) {
            const bag_topic *left = catalogue->topics[i];
            if (!may_be_side(search, left, LEFT))
                continue;
            for (int j = 0; j < catalogue->count; j++) {
                const bag_topic *right = catalogue->topics[j];
                if (are_partners(left->name, right->name, marks[mark]) && may_be_side(search, right, RIGHT))
                    search_offer(search, (stereo_topics){{left, right}});
            }
        }
    }
}

/* Returns how many there are. */
static int list_topics(const catalogue *catalogue, bool (*fits)(const bag_topic *), error *error) {
    int count = 0;
    for (int i = 0; i < catalogue->count; i++) {
        const bag_topic *topic = catalogue->topics[i];
        if (fits(topic) && count++ < MAX_LISTED)
            error_format(error, error->code, "%s\n       %s (%zu message%s)", error->message, topic->name,
                         topic->count, topic->count == 1 ? "" : "s");
    }
    if (count > MAX_LISTED)
        error_format(error, error->code, "%s\n       and %d more", error->message, count - MAX_LISTED);
    if (count == 0)
        error_format(error, error->code, "%s it has none", error->message);
    return count;
}

void topics_list_infos(const catalogue *catalogue, error *error) {
    list_topics(catalogue, is_info, error);
}

/* Does nothing for a NULL `name`. The slash that starts a name may be left out. */
static bool find_named(const catalogue *catalogue, bool (*fits)(const bag_topic *), const char *key,
                       const char *name, const char *path, const bag_topic **found, error *error) {
    if (!name)
        return true;
    for (int i = 0; i < catalogue->count; i++) {
        *found = catalogue->topics[i];
        const char *own = (*found)->name;
        if (fits(*found) && strcmp(own + (*own == '/'), name + (*name == '/')) == 0)
            return true;
    }
    error_format(error, ERROR_INPUT,
                 "%s is '%s', but %s has no such messages on that topic; use one of its %s topics:", key,
                 name, path, fits == is_info ? "CameraInfo" : "image");
    list_topics(catalogue, fits, error);
    return false;
}

bool topics_choose_images(const catalogue *catalogue, const source_settings *settings, const char *path,
                          const bag_topic *images[SIDES], error *error) {
    if (!catalogue_find_kind(catalogue, KIND_IMAGE) && !catalogue_find_kind(catalogue, KIND_COMPRESSED_IMAGE))
        return error_set(
            error, ERROR_INPUT,
            "%s has no sensor_msgs Image or CompressedImage messages; record the topics of both cameras",
            path);
    pair_search search = {0};
    const bag_topic **given = search.given.sides;
    if (!find_named(catalogue, is_image, "source.left", settings->left, path, &given[LEFT], error) ||
        !find_named(catalogue, is_image, "source.right", settings->right, path, &given[RIGHT], error))
        return false;
    if (given[LEFT] && given[LEFT] == given[RIGHT])
        return error_set(error, ERROR_CONFIG,
                         "source.left and source.right are both %s; name one topic for each camera",
                         given[LEFT]->name);
    if (given[LEFT] && given[RIGHT])
        search.best = search.given;
    else
        search_run(&search, catalogue);
    memcpy(images, search.best.sides, sizeof search.best.sides);
    if (images[LEFT] && !search.is_ambiguous)
        return true;
    error_format(
        error, ERROR_INPUT, "%s has %s; set source.left and source.right to two of its image topics:", path,
        search.is_ambiguous ? "several stereo pairs" : "no two topics that are named like a stereo pair");
    list_topics(catalogue, is_image, error);
    return false;
}

static bool ends_word(char character) {
    return character == '\0' || strchr(NOT_IN_WORDS, character);
}

static size_t shared_length(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* The one whose name follows the image's furthest, at least past where the other camera's parts from it. */
static const bag_topic *find_info(const catalogue *catalogue, const char *image, const char *other_image) {
    const bag_topic *best = NULL;
    size_t best_length = shared_length(image, other_image);
    for (int i = 0; i < catalogue->count; i++) {
        const char *name = catalogue->topics[i]->name;
        size_t length = shared_length(name, image);
        while (length > 0 && !(ends_word(name[length]) && name[length] == image[length]) &&
               !(ends_word(name[length]) && !image[length]))
            length--;
        bool is_beside = !name[length] || !strchr(name + length + 1, '/');
        if (is_info(catalogue->topics[i]) && is_beside && length > best_length) {
            best = catalogue->topics[i];
            best_length = length;
        }
    }
    return best;
}

/* Whether the names agree but for the words that tell one camera's topics apart, and `camera_info`. */
static bool describes_camera(const char *info, const char *image) {
    const char *cut = strstr(info, INFO_WORDS);
    if (!cut)
        return false;
    char *rest = memory_print("%.*s%s", (int)(cut - info), info, cut + strlen(INFO_WORDS));
    bool is_same = is_same_camera(rest, image);
    free(rest);
    return is_same;
}

/* For /left_gray/image with /left/camera_info, or /image_left with /camera_info_left. NULL if several fit. */
static const bag_topic *find_distant_info(const catalogue *catalogue, const char *image) {
    const bag_topic *found = NULL;
    for (int i = 0; i < catalogue->count; i++) {
        const bag_topic *topic = catalogue->topics[i];
        if (!is_info(topic) || !describes_camera(topic->name, image))
            continue;
        if (found)
            return NULL;
        found = topic;
    }
    return found;
}

bool topics_choose_infos(const catalogue *catalogue, const source_settings *settings, const char *path,
                         const bag_topic *const images[SIDES], const bag_topic *infos[SIDES], error *error) {
    for (int side = 0; side < SIDES; side++) {
        infos[side] = find_info(catalogue, images[side]->name, images[!side]->name);
        if (!infos[side])
            infos[side] = find_distant_info(catalogue, images[side]->name);
    }
    return find_named(catalogue, is_info, "source.left_info", settings->left_info, path, &infos[LEFT],
                      error) &&
           find_named(catalogue, is_info, "source.right_info", settings->right_info, path, &infos[RIGHT],
                      error);
}

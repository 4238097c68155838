#include "source/bag/topics.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "camera/calibration.h"
#include "camera/camera_names.h"
#include "source/bag/depth_topics.h"
#include "source/source_rig.h"

#define MAX_LISTED 16

typedef struct stereo_topics {
    const bag_topic *sides[SIDES];
} stereo_topics;

/* What differs between the names of partners. Words come before numbers, and cam0 with cam1 before cam1 with
 * cam2: the first row that makes any pair is the only one to count. */
static const char *const side_markers[][SIDES] = {
    {"left", "right"},
    {"infra1", "infra2"},
    {"infrared_1", "infrared_2"},
    {"fisheye1", "fisheye2"},
    {"fisheye_1", "fisheye_2"},
    {"cam0", "cam1"},
    {"cam_0", "cam_1"},
    {"cam00", "cam01"},
    {"camera0", "camera1"},
    {"camera_0", "camera_1"},
    {"camera00", "camera01"},
    {"image0", "image1"},
    {"image_0", "image_1"},
    {"image_00", "image_01"},
    {"_l", "_r"},
    {"/l", "/r"},
    {"cam1", "cam2"},
    {"cam_1", "cam_2"},
    {"camera1", "camera2"},
    {"camera_1", "camera_2"},
};

static bool is_image(const bag_topic *topic) {
    return topic->kind == KIND_IMAGE || topic->kind == KIND_COMPRESSED_IMAGE;
}

static bool is_info(const bag_topic *topic) {
    return topic->kind == KIND_CAMERA_INFO;
}

static bool is_camera_image(const bag_topic *topic) {
    const char *last = strrchr(topic->name, '/');
    last = last ? last : topic->name;
    return is_image(topic) && !depth_topics_is_depth(topic) && !strcasestr(last, "disparity");
}

static bool are_partners(const char *left, const char *right, const char *const marker[SIDES]) {
    size_t left_length = strlen(marker[LEFT]), right_length = strlen(marker[RIGHT]);
    bool differ = false;
    while (*left || *right) {
        bool at_marker = strncasecmp(left, marker[LEFT], left_length) == 0 &&
                         strncasecmp(right, marker[RIGHT], right_length) == 0 &&
                         !isdigit((unsigned char)left[left_length]);
        if (!at_marker && *left != *right)
            return false;
        differ |= at_marker;
        left += at_marker ? left_length : 1;
        right += at_marker ? right_length : 1;
    }
    return differ;
}

bool topics_info_is_on_side(const topic_index *topic_index, const bag_topic *info, int side) {
    for (int i = 0; i < topic_index->count; i++) {
        const bag_topic *other = topic_index->topics[i];
        for (size_t marker = 0; is_info(other) && marker < COUNT_OF(side_markers); marker++)
            if (are_partners((side == LEFT ? info : other)->name, (side == LEFT ? other : info)->name,
                             side_markers[marker]))
                return true;
    }
    return false;
}

/* Of one camera's topics: Image first, then the usual transport, then rectified, then grey. */
static int preference(const bag_topic *topic) {
    return 8 * (topic->kind == KIND_IMAGE) + 4 * !name_has(topic->name, "zstd") +
           2 * name_is_rectified(topic->name) + !name_has(topic->name, "color");
}

typedef struct pair_search {
    stereo_topics given;      /* NULL where the settings leave the choice */
    const camera_list *chain; /* if not NULL, only its topics are candidates */
    stereo_topics best;
    bool is_ambiguous;
} pair_search;

static bool is_in_chain(const camera_list *chain, const bag_topic *topic) {
    for (int i = 0; i < chain->count; i++)
        if (names_are_one_topic(topic->name, chain->cameras[i].topic))
            return true;
    return false;
}

static bool may_be_side(const pair_search *search, const bag_topic *topic, int side) {
    if (search->given.sides[side])
        return topic == search->given.sides[side];
    return is_camera_image(topic) && (!search->chain || is_in_chain(search->chain, topic));
}

static void search_offer(pair_search *search, stereo_topics pair) {
    const bag_topic *best = search->best.sides[LEFT], *left = pair.sides[LEFT];
    search->is_ambiguous |= best && !names_are_one_camera(best->name, left->name);
    if (!best || preference(left) > preference(best))
        search->best = pair;
}

static bool search_by_marker(pair_search *search, const topic_index *topic_index,
                             const char *const marker[SIDES]) {
    for (int i = 0; i < topic_index->count; i++) {
        const bag_topic *left = topic_index->topics[i];
        if (!may_be_side(search, left, LEFT))
            continue;
        for (int j = 0; j < topic_index->count; j++) {
            const bag_topic *right = topic_index->topics[j];
            if (are_partners(left->name, right->name, marker) && may_be_side(search, right, RIGHT))
                search_offer(search, (stereo_topics){{left, right}});
        }
    }
    return search->best.sides[LEFT] != NULL;
}

static bool search_by_usual_markers(pair_search *search, const topic_index *topic_index) {
    for (size_t marker = 0; marker < COUNT_OF(side_markers); marker++)
        if (search_by_marker(search, topic_index, side_markers[marker]))
            return true;
    return false;
}

static bool search_by_numbers(pair_search *search, const topic_index *topic_index, const int numbers[SIDES]) {
    static const char *const stems[] = {"cam",     "cam_",    "cam0",   "camera",
                                        "camera_", "camera0", "image_", "image_0"};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        char names[SIDES][32];
        for (int side = 0; side < SIDES; side++)
            snprintf(names[side], sizeof names[side], "%s%d", stems[i], numbers[side]);
        if (search_by_marker(search, topic_index, (const char *[]){names[LEFT], names[RIGHT]}))
            return true;
    }
    return false;
}

/* Takes the topics that the chain gives these two cameras, if the bag has both. */
static bool search_by_chain(pair_search *search, const topic_index *topic_index, const camera_list *chain,
                            const int numbers[SIDES]) {
    stereo_topics pair = {{NULL}};
    for (int side = 0; side < SIDES; side++) {
        const listed_camera *camera = camera_list_find(chain, numbers[side]);
        for (int i = 0; camera && i < topic_index->count && !pair.sides[side]; i++)
            if (is_image(topic_index->topics[i]) &&
                names_are_one_topic(topic_index->topics[i]->name, camera->topic))
                pair.sides[side] = topic_index->topics[i];
        if (!pair.sides[side] || (search->given.sides[side] && search->given.sides[side] != pair.sides[side]))
            return false;
    }
    *search = (pair_search){.best = pair};
    return pair.sides[LEFT] != pair.sides[RIGHT];
}

/* A calibration fits only the topics that it was made from, so those come before any others. */
static pair_search search_pair(const topic_index *topic_index, const config *config, stereo_topics given) {
    camera_list chain = {0};
    if (config->camera.calibration.count)
        calibration_list_cameras(config->camera.calibration.items[0], &chain);
    camera_numbers pair = source_rig_pair(&config->camera);
    const int *named = pair.sides;
    pair_search search = {.given = given};
    if (pair.is_set && (search_by_chain(&search, topic_index, &chain, named) ||
                        search_by_numbers(&search, topic_index, named)))
        return search;
    search = (pair_search){.given = given, .chain = &chain};
    bool is_found = search_by_usual_markers(&search, topic_index) && !search.is_ambiguous;
    search.chain = NULL;
    if (is_found || search_by_chain(&search, topic_index, &chain, (const int[]){0, 1}))
        return search;
    search = (pair_search){.given = given};
    search_by_usual_markers(&search, topic_index);
    return search;
}

/* Returns how many there are. */
static int list_topics(const topic_index *topic_index, bool (*fits)(const bag_topic *), error *error) {
    int count = 0;
    for (int i = 0; i < topic_index->count; i++) {
        const bag_topic *topic = topic_index->topics[i];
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

void topics_list_infos(const topic_index *topic_index, error *error) {
    list_topics(topic_index, is_info, error);
}

/* Does nothing for a NULL `name`. The slash that starts a name may be left out. */
static bool find_named(const topic_index *topic_index, bool (*fits)(const bag_topic *), const char *key,
                       const char *name, const char *path, const bag_topic **found, error *error) {
    if (!name)
        return true;
    for (int i = 0; i < topic_index->count; i++) {
        *found = topic_index->topics[i];
        const char *own = (*found)->name;
        if (fits(*found) && strcmp(own + (*own == '/'), name + (*name == '/')) == 0)
            return true;
    }
    error_format(error, ERROR_INPUT,
                 "%s is '%s', but %s has no such messages on that topic; use one of its %s topics:", key,
                 name, path, fits == is_info ? "CameraInfo" : "image");
    list_topics(topic_index, fits, error);
    return false;
}

bool topics_find_info(const topic_index *topic_index, const char *key, const char *name, const char *path,
                      const bag_topic **found, error *error) {
    return find_named(topic_index, is_info, key, name, path, found, error);
}

static bool choose_split(const topic_index *topic_index, stereo_topics given, const char *path,
                         const bag_topic *images[SIDES], error *error) {
    if (given.sides[RIGHT] && given.sides[RIGHT] != given.sides[LEFT])
        return error_set(error, ERROR_CONFIG,
                         "with source.split, one topic holds both images; name it in source.left alone");
    pair_search search = {.given = given};
    for (int i = 0; i < topic_index->count; i++)
        if (may_be_side(&search, topic_index->topics[i], LEFT))
            search_offer(&search, (stereo_topics){{topic_index->topics[i], topic_index->topics[i]}});
    memcpy(images, search.best.sides, sizeof search.best.sides);
    if (images[LEFT] && !search.is_ambiguous)
        return true;
    error_format(error, ERROR_INPUT,
                 "source.split is set, but %s has %s; set source.left to the topic that holds both images:",
                 path, search.is_ambiguous ? "several cameras" : "only depth images");
    list_topics(topic_index, is_image, error);
    return false;
}

static bool may_be_depth(const stereo_topics *given, const bag_topic *topic) {
    return given->sides[RIGHT] ? topic == given->sides[RIGHT]
                               : is_image(topic) && depth_topics_is_depth(topic);
}

static int shared_start(const char *a, const char *b) {
    int length = 0;
    for (int i = 0; a[i] && a[i] == b[i]; i++)
        length = a[i] == '/' ? i : length;
    return length;
}

/* Partners are in one namespace. Two cameras that fit equally well make the search ambiguous. */
static pair_search search_rgbd(const topic_index *topic_index, stereo_topics given) {
    enum { PREFERENCES = 16, FITS = 32 };
    pair_search search = {.given = given};
    int best_fit = -1, best_score = -1;
    for (int i = 0; i < topic_index->count; i++) {
        const bag_topic *colour = topic_index->topics[i], *depth = NULL;
        if (!may_be_side(&search, colour, LEFT) || (!given.sides[LEFT] && strstr(colour->name, "_to_depth")))
            continue;
        int own_fit = -1;
        for (int j = 0; j < topic_index->count; j++) {
            const bag_topic *other = topic_index->topics[j];
            int fit = FITS * shared_start(colour->name, other->name) + depth_topics_fit(colour, other);
            if (other != colour && may_be_depth(&given, other) && fit > own_fit) {
                depth = other;
                own_fit = fit;
            }
        }
        if (!depth)
            continue;
        /* Of that fit, only the kinds of the two cameras tell one candidate from another. */
        int fit = (given.sides[RIGHT] ? own_fit : own_fit % FITS) / 8,
            score = PREFERENCES * (own_fit % 8) + preference(colour);
        if (fit > best_fit)
            search.is_ambiguous = false;
        else if (fit == best_fit && search.best.sides[LEFT] &&
                 !names_are_one_camera(search.best.sides[LEFT]->name, colour->name))
            search.is_ambiguous = true;
        if (fit > best_fit || (fit == best_fit && score > best_score)) {
            search.best = (stereo_topics){{colour, depth}};
            best_fit = fit;
            best_score = score;
        }
    }
    return search;
}

static bool choose_rgbd(const topic_index *topic_index, stereo_topics given, const char *path,
                        const bag_topic *images[SIDES], error *error) {
    pair_search search = search_rgbd(topic_index, given);
    memcpy(images, search.best.sides, sizeof search.best.sides);
    if (images[LEFT] && !search.is_ambiguous)
        return true;
    error_format(error, ERROR_INPUT,
                 "%s has %s; set source.left to the colour images, and source.depth to the depth that is "
                 "registered to them:",
                 path,
                 search.is_ambiguous ? "several cameras beside its depth"
                                     : "no camera's images beside its depth");
    list_topics(topic_index, is_image, error);
    return false;
}

bool topics_choose_images(const topic_index *topic_index, const config *config, const char *path,
                          const bag_topic *images[SIDES], bool *has_depth, error *error) {
    if (!topic_index_find_kind(topic_index, KIND_IMAGE) &&
        !topic_index_find_kind(topic_index, KIND_COMPRESSED_IMAGE))
        return error_set(
            error, ERROR_INPUT,
            "%s has no sensor_msgs Image or CompressedImage messages; record the topics of both cameras",
            path);
    const source_settings *settings = &config->source;
    pair_search search = {0};
    const bag_topic **given = search.given.sides;
    if (!find_named(topic_index, is_image, "source.left", settings->left, path, &given[LEFT], error) ||
        !find_named(topic_index, is_image, "source.right", settings->right, path, &given[RIGHT], error))
        return false;
    *has_depth = settings->depth != NULL;
    if (settings->depth)
        return find_named(topic_index, is_image, "source.depth", settings->depth, path, &given[RIGHT],
                          error) &&
               choose_rgbd(topic_index, search.given, path, images, error);
    if (settings->split != SPLIT_NONE)
        return choose_split(topic_index, search.given, path, images, error);
    if (given[LEFT] && given[LEFT] == given[RIGHT])
        return error_set(
            error, ERROR_CONFIG,
            "source.left and source.right are both %s; name one topic for each camera, or set source.split",
            given[LEFT]->name);
    if (given[LEFT] && given[RIGHT])
        search.best = search.given;
    else
        search = search_pair(topic_index, config, search.given);
    memcpy(images, search.best.sides, sizeof search.best.sides);
    if (images[LEFT] && !search.is_ambiguous)
        return true;
    *has_depth = !images[LEFT] && !settings->right && search_rgbd(topic_index, search.given).best.sides[LEFT];
    if (*has_depth)
        return choose_rgbd(topic_index, search.given, path, images, error);
    error_format(
        error, ERROR_INPUT, "%s has %s; set source.left and source.right to two of its image topics:", path,
        search.is_ambiguous ? "several stereo pairs" : "no two topics that are named like a stereo pair");
    list_topics(topic_index, is_image, error);
    if (!search.is_ambiguous)
        error_format(error, ERROR_INPUT,
                     "%s\n       If one topic holds both images, set source.split to side-by-side or "
                     "top-bottom; if one holds depth, name it in source.depth",
                     error->message);
    return false;
}

#include "camera/camera_pair.h"

#include <math.h>
#include <stdio.h>

#include "camera/camera_names.h"

void camera_list_add(camera_list *list, int number, const char *topic) {
    if (list->count == CALIBRATION_MAX_CAMERAS)
        return;
    listed_camera *camera = &list->cameras[list->count++];
    camera->number = number;
    snprintf(camera->topic, sizeof camera->topic, "%s", topic ? topic : "");
}

const listed_camera *camera_list_find(const camera_list *list, int number) {
    for (int i = 0; i < list->count; i++)
        if (list->cameras[i].number == number)
            return &list->cameras[i];
    return NULL;
}

void camera_list_note_order(camera_list *list, const pose *first_from_second) {
    const double *position = first_from_second->translation;
    list->is_right_first =
        list->count == 2 && !name_has(list->cameras[0].topic, "left") && position[0] < -fabs(position[1]);
}

/* Ends the message with the cameras to choose from, and returns false. */
static bool refuse_with_list(const camera_list *list, error *error) {
    for (int i = 0; i < list->count; i++) {
        const listed_camera *camera = &list->cameras[i];
        error_format(error, ERROR_CONFIG, *camera->topic ? "%s%s cam%d (%s)" : "%s%s cam%d%s", error->message,
                     i ? "," : "", camera->number, camera->topic);
    }
    return false;
}

static bool choose_named(const camera_list *list, const int pair[2], const char *path, int numbers[2],
                         error *error) {
    for (int side = 0; side < 2; side++) {
        numbers[side] = pair[side];
        if (!camera_list_find(list, numbers[side])) {
            error_format(error, ERROR_CONFIG,
                         "camera.pair names camera %d, which %s does not have; use two of", pair[side], path);
            return refuse_with_list(list, error);
        }
    }
    return true;
}

/* NULL unless exactly one matches. */
static const listed_camera *find_only(const camera_list *list, const char *played,
                                      bool (*matches)(const char *, const char *)) {
    const listed_camera *found = NULL;
    for (int i = 0; i < list->count; i++) {
        if (!*list->cameras[i].topic || !matches(played, list->cameras[i].topic))
            continue;
        if (found)
            return NULL;
        found = &list->cameras[i];
    }
    return found;
}

static const listed_camera *find_by_topic(const camera_list *list, const char *played) {
    const listed_camera *exact = find_only(list, played, names_are_one_topic);
    return exact ? exact : find_only(list, played, names_are_one_camera);
}

static bool refuse_unknown(const camera_list *list, const char *played, const char *path, error *error) {
    error_format(error, ERROR_CONFIG,
                 "%s has no camera for %s; play other images with source.left and source.right, or say which "
                 "cameras these are with camera.pair: [LEFT, RIGHT], from",
                 path, played);
    return refuse_with_list(list, error);
}

static bool choose_by_topic(const camera_list *list, const listed_camera *const found[2],
                            const char *const played[2], const char *path, int numbers[2], error *error) {
    for (int side = 0; side < 2; side++) {
        if (!found[side] || (side && found[0] == found[1]))
            return refuse_unknown(list, played[side], path, error);
        if (!list->is_kitti && name_is_rectified(played[side]) != name_is_rectified(found[side]->topic))
            return error_set(
                error, ERROR_CONFIG,
                "%s was made for %s, but %s is played, and only one of them is rectified; play the "
                "calibrated topics or, if the images are the same, name the cameras in camera.pair",
                path, found[side]->topic, played[side]);
        numbers[side] = found[side]->number;
    }
    return true;
}

bool camera_pair_choose(const camera_list *list, const calibration_options *options, const char *path,
                        int numbers[2], error *error) {
    if (options->has_pair)
        return choose_named(list, options->pair, path, numbers, error);
    const char *const *played = options->played;
    if (options->plays_topics) {
        const listed_camera *found[2] = {find_by_topic(list, played[0]), find_by_topic(list, played[1])};
        if (found[0] || found[1])
            return choose_by_topic(list, found, played, path, numbers, error);
    }
    if (names_find_camera_numbers(played, numbers)) {
        bool has_left = camera_list_find(list, numbers[0]), has_right = camera_list_find(list, numbers[1]);
        if (has_left && has_right)
            return true;
        /* A calibration of one pair counts from 0, whatever the cameras are called elsewhere. KITTI's cameras
         * 2 and 3 are never its 0 and 1. */
        if (list->count > 2 || (list->is_kitti && !has_left && !has_right))
            return refuse_unknown(list, played[has_left], path, error);
    }
    const listed_camera *first = camera_list_find(list, 0), *second = camera_list_find(list, 1);
    numbers[0] = first && second && name_has(first->topic, "right") && name_has(second->topic, "left");
    numbers[1] = !numbers[0];
    return true;
}

int camera_pair_choose_one(const camera_list *list, const calibration_options *options) {
    const listed_camera *played = options->plays_topics ? find_by_topic(list, options->played[LEFT]) : NULL;
    return options->has_pair ? options->pair[LEFT] : played ? played->number : 0;
}

bool camera_pair_check_unused(const calibration_options *options, const char *path, error *error) {
    if (!options->has_pair)
        return true;
    int left = options->pair[0], right = options->pair[1], played[2];
    bool is_played =
        names_find_camera_numbers(options->played, played) && played[0] == left && played[1] == right;
    return is_played || (left == 0 && right == 1) ||
           error_set(error, ERROR_CONFIG,
                     "camera.pair names cameras %d and %d, but %s describes only one pair of cameras; remove "
                     "camera.pair",
                     left, right, path);
}

/* Chooses the stereo pair among the numbered cameras of a calibration. */
#pragma once

#include "base/error.h"
#include "camera/calibration_options.h"
#include "camera/rotation.h"

#define CALIBRATION_MAX_CAMERAS 32

typedef struct listed_camera {
    int number;
    char topic[256]; /* empty if not stated */
} listed_camera;

/* The numbered cameras of a calibration. */
typedef struct camera_list {
    int count;
    listed_camera cameras[CALIBRATION_MAX_CAMERAS];
    bool is_right_first; /* of two cameras, the first stands to the right of the second */
    bool is_kitti;       /* its numbers are fixed, and it describes both raw and rectified images */
} camera_list;

/* NULL if there is none of that number. */
const listed_camera *camera_list_find(const camera_list *list, int number);

/* Does nothing if the list is full. */
void camera_list_add(camera_list *list, int number, const char *topic);

/* Sets is_right_first, unless the first camera's topic contradicts it. */
void camera_list_note_order(camera_list *list, const pose *first_from_second);

/* Sets the numbers of the left and the right camera: those of camera.pair, else those that are played, else 0
 * and 1, in the order that their topics' names give. */
bool camera_pair_choose(const camera_list *list, const calibration_options *options, const char *path,
                        int numbers[2], error *error);

/* For a calibration of one pair, in which camera.pair has nothing to choose. It may still choose the images.
 */
bool camera_pair_check_unused(const calibration_options *options, const char *path, error *error);

/* The number of an RGB-D camera: the first of camera.pair, else that of the topic that plays, else 0. */
int camera_pair_choose_one(const camera_list *list, const calibration_options *options);

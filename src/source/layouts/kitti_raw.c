/* A drive of KITTI's raw recordings: image_0N/data/NUMBER.png, image_0N/timestamps.txt with a line for each
 * number, and the day's calib_cam_to_cam.txt beside the drive. */
#include "source/layouts/kitti_raw.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "source/layouts/layout.h"
#include "source/layouts/nesting.h"
#include "source/pairing.h"

#define CALIBRATION_NAME "calib_cam_to_cam.txt"

#define CAMERA_STEM "image_0"

static const char *const camera_folders[KITTI_CAMERAS] = {"image_00", "image_01", "image_02", "image_03"};

typedef struct camera_times {
    char *path; /* NULL if the camera has no such file */
    time_list list;
    const int64_t *by_number_ns; /* for each number in the range; NULL if the list has only its images' */
} camera_times;

static bool is_drive(const folder *folder) {
    return folder_find_any(folder, camera_folders, KITTI_CAMERAS);
}

static bool child_is_drive(const folder *parent, const char *name) {
    return kitti_has_camera(parent, name, camera_folders);
}

static const nesting drives = {
    .layout = &layout_kitti_raw,
    .plural = "drives",
    .wrappers = (const char *const[]){"[0-9][0-9][0-9][0-9]_[0-9][0-9]_[0-9][0-9]*", NULL},
    .is_sequence = child_is_drive,
};

static bool recognise(const folder *root) {
    if (!is_drive(root))
        return nesting_has_sequence(&drives, root);
    char *calibration = folder_find_here_or_beside(root, ".", CALIBRATION_NAME);
    bool found = calibration != NULL;
    free(calibration);
    for (int camera = 0; !found && camera < KITTI_CAMERAS; camera++)
        found = folder_holds(root, "%s/" KITTI_RAW_TIMES_NAME, camera_folders[camera]);
    return found;
}

/* In the makers' _extract downloads each camera counts its own frames. */
static bool is_synced(const folder *drive) {
    char *path = realpath(drive->path, NULL);
    const char *suffix = path ? strrchr(path, '_') : NULL;
    bool synced = !suffix || strcmp(suffix, "_extract") != 0;
    free(path);
    return synced;
}

static bool list_camera(const folder *drive, const char *name, const char *images, image_list *list,
                        camera_times *times, error *error) {
    folder home;
    bool ok = folder_list_child(&home, drive, folder_spelling(drive, name), error) &&
              (folder_find(&home, images) ? kitti_list_images(&home, images, list, error)
                                          : kitti_list_images(drive, name, list, error));
    times->path = folder_find_path(&home, KITTI_RAW_TIMES_NAME);
    folder_free(&home);
    return ok;
}

/* Whoever deletes an image may delete its line too. */
static bool stamp_images(image_list *images, number_range range, const char *path, camera_times *times,
                         error *error) {
    if (!times_read_dates(path, &times->list, error))
        return false;
    bool by_position = times->list.count == images->count && images->count < range.count;
    if (!by_position) {
        times->by_number_ns = kitti_times_of(range, &times->list, path, error);
        if (!times->by_number_ns)
            return false;
    }
    for (size_t i = 0; i < images->count; i++)
        images->files[i].time_ns = by_position
                                       ? times->list.times_ns[i]
                                       : times->by_number_ns[kitti_number(&images->files[i]) - range.first];
    return true;
}

/* In a synced drive one trigger fired all cameras, so equal numbers are partners even where a stamp is off.
 */
static bool pair_images(inventory *inventory, camera_times times[SIDES], bool synced, double tolerance_ms,
                        error *error) {
    number_range range = kitti_range(inventory->images, SIDES);
    for (int side = 0; side < SIDES; side++) {
        image_list *images = &inventory->images[side];
        const char *path = times[side].path ? times[side].path : times[!side].path;
        if (!stamp_images(images, synced ? range : kitti_range(images, 1), path, &times[side], error))
            return false;
    }
    const int64_t *times_ns = times[LEFT].by_number_ns ? times[LEFT].by_number_ns : times[RIGHT].by_number_ns;
    if (!synced || !times_ns)
        return pairing_by_arrival(inventory, tolerance_ms, error);
    kitti_pair(inventory, range, times_ns);
    for (size_t i = 0; i < inventory->pair_count; i++)
        if (inventory->pairs[i].files[LEFT])
            inventory->pairs[i].time_ns = inventory->pairs[i].files[LEFT]->time_ns;
    return pairing_check_times(inventory, tolerance_ms, error);
}

bool kitti_raw_read_cameras(const folder *drive, const camera_folder_names *cameras, const char *images,
                            const source_settings *settings, inventory *inventory, error *error) {
    camera_times times[SIDES] = {{0}};
    bool ok = true;
    for (int side = 0; ok && side < SIDES; side++)
        ok = list_camera(drive, cameras->sides[side], images, &inventory->images[side], &times[side], error);
    if (ok && !times[LEFT].path && !times[RIGHT].path) {
        ok = pairing_by_name(inventory, error);
    } else if (ok) {
        ok = pair_images(inventory, times, is_synced(drive), settings->pair_tolerance_ms, error);
    }
    for (int side = 0; side < SIDES; side++) {
        free(times[side].path);
        free(times[side].list.times_ns);
    }
    return ok;
}

static bool read_drive(const folder *drive, const source_settings *settings, inventory *inventory,
                       error *error) {
    camera_folder_names cameras = kitti_choose_cameras(drive, settings, CAMERA_STEM, camera_folders);
    inventory->calibration_paths[LEFT] = folder_find_here_or_beside(drive, ".", CALIBRATION_NAME);
    if (!inventory->calibration_paths[LEFT])
        log_info("there is no " CALIBRATION_NAME " beside %s; it is in the day's calibration download",
                 drive->path);
    return kitti_raw_read_cameras(drive, &cameras, "data", settings, inventory, error);
}

static bool read_dataset(const folder *root, const source_settings *settings, inventory *inventory,
                         error *error) {
    if (is_drive(root))
        return read_drive(root, settings, inventory, error);
    folder drive;
    bool ok =
        nesting_list_only(&drives, root, &drive, error) && read_drive(&drive, settings, inventory, error);
    folder_free(&drive);
    return ok;
}

static bool takes_sides(const source_settings *settings) {
    return numbered_cameras_are_named(settings, CAMERA_STEM, &(camera_folder_names){0});
}

const layout layout_kitti_raw = {
    .name = "kitti-raw",
    .expects = "a drive's image_00 and image_01 (or image_02 and image_03), each with data/ "
               "and " KITTI_RAW_TIMES_NAME,
    .times_name = KITTI_RAW_TIMES_NAME,
    .recognise = recognise,
    .read = read_dataset,
    .takes_sides = takes_sides,
};

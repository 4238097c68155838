/* A drive of KITTI-360: image_00 and image_01 as in KITTI's raw recordings, but with the images in data_rect
 * or, if they are raw, data_rgb. calibration/perspective.txt is at the dataset's root. */
#include <libgen.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/layouts/kitti_raw.h"
#include "source/layouts/layout.h"
#include "source/layouts/nesting.h"

#define CALIBRATION_NAME "calibration/perspective.txt"

static bool child_is_drive(const folder *parent, const char *name) {
    return folder_holds(parent, "%s/image_00/data_rect", name) ||
           folder_holds(parent, "%s/image_01/data_rect", name) ||
           folder_holds(parent, "%s/image_00/data_rgb", name);
}

static const nesting drives = {
    .layout = &layout_kitti_360,
    .plural = "drives",
    .wrappers = (const char *const[]){"KITTI*360", "data_2d_raw", "data_2d_test*", "test_[0-9]*", NULL},
    .is_sequence = child_is_drive,
};

static bool recognise(const folder *root) {
    return child_is_drive(root, ".") || nesting_has_sequence(&drives, root);
}

/* The images are often linked in from another disk, so the path as it is written counts as well as the real
 * one. */
static char *find_calibration(const folder *drive) {
    static const char *const ups[] = {"", "../", "../../", "../../../"};
    char *copy = memory_print("%s", drive->path), *path = NULL;
    folder written = {.path = copy};
    for (size_t i = 0; !path && i < COUNT_OF(ups); i++, written.path = dirname(written.path)) {
        if (folder_holds(&written, CALIBRATION_NAME))
            path = folder_join(&written, CALIBRATION_NAME);
        else if (folder_holds(drive, "%s" CALIBRATION_NAME, ups[i]))
            path = memory_print("%s/%s" CALIBRATION_NAME, drive->path, ups[i]);
    }
    free(copy);
    return path;
}

/* Cameras 2 and 3 are fisheyes that look to opposite sides. */
static bool read_drive(const folder *drive, const source_settings *settings, inventory *inventory,
                       error *error) {
    inventory->calibration_paths[LEFT] = find_calibration(drive);
    if (!inventory->calibration_paths[LEFT])
        log_info("there is no " CALIBRATION_NAME " above %s; it is in the calibration download", drive->path);
    bool is_rectified =
        folder_holds(drive, "image_00/data_rect") || folder_holds(drive, "image_01/data_rect");
    return kitti_raw_read_cameras(drive, &(camera_folder_names){{"image_00", "image_01"}},
                                  is_rectified ? "data_rect" : "data_rgb", settings, inventory, error);
}

static bool read_dataset(const folder *root, const source_settings *settings, inventory *inventory,
                         error *error) {
    if (folder_find(root, "image_00") || folder_find(root, "image_01"))
        return read_drive(root, settings, inventory, error);
    folder drive;
    bool ok =
        nesting_list_only(&drives, root, &drive, error) && read_drive(&drive, settings, inventory, error);
    folder_free(&drive);
    return ok;
}

const layout layout_kitti_360 = {
    .name = "kitti-360",
    .expects = "a drive's image_00 and image_01, each with data_rect/ or data_rgb/",
    .times_name = KITTI_RAW_TIMES_NAME,
    .recognise = recognise,
    .read = read_dataset,
};

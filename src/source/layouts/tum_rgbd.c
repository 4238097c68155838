/* A sequence of TUM RGB-D: rgb/ and depth/, which rgb.txt and depth.txt list with their times. It holds no
 * calibration, but its name says which of the makers' three cameras took it. */
#include <stdlib.h>
#include <string.h>

#include "source/layouts/layout.h"
#include "source/layouts/nesting.h"
#include "source/layouts/tum_list.h"
#include "source/name_times.h"
#include "source/pairing.h"

/* The colour cameras of Freiburg 1 to 3, as the makers publish them. The third's images are undistorted. */
static const lens cameras[] = {
    {.fx = 517.3,
     .fy = 516.5,
     .cx = 318.6,
     .cy = 255.3,
     .distortion = {0.2624, -0.9531, -0.0054, 0.0026, 1.1633}},
    {.fx = 520.9,
     .fy = 521.0,
     .cx = 325.1,
     .cy = 249.7,
     .distortion = {0.2312, -0.7849, -0.0033, -0.0001, 0.9172}},
    {.fx = 535.4, .fy = 539.2, .cx = 320.1, .cy = 247.6},
};

static bool child_is_sequence(const folder *parent, const char *name) {
    return folder_holds(parent, "%s/rgb.txt", name) || folder_holds(parent, "%s/depth.txt", name) ||
           (folder_holds(parent, "%s/groundtruth.txt", name) && folder_holds(parent, "%s/rgb", name) &&
            folder_holds(parent, "%s/depth", name));
}

static const nesting sequences = {
    .layout = &layout_tum_rgbd,
    .plural = "sequences",
    .wrappers = (const char *const[]){NULL},
    .is_sequence = child_is_sequence,
};

static bool is_sequence(const folder *root) {
    return child_is_sequence(root, ".") || folder_find(root, "rgb.txt");
}

static bool recognise(const folder *root) {
    return is_sequence(root) || nesting_has_sequence(&sequences, root);
}

/* Without the lists, the images' names give the times. */
static bool add_folders(const folder *root, inventory *inventory, error *error) {
    static const char *const names[SIDES] = {"rgb", "depth"};
    bool ok = true, is_timed = false;
    for (int side = 0; ok && side < SIDES; side++) {
        folder images;
        ok = folder_list_child(&images, root, folder_spelling(root, names[side]), error) &&
             image_list_add_folder(&inventory->images[side], &images, error);
        folder_free(&images);
    }
    return ok && name_times_read(inventory, &is_timed, error) &&
           (is_timed ||
            error_set(error, ERROR_INPUT,
                      "%s lacks rgb.txt or depth.txt, and its images are not named by their times; "
                      "restore both lists, or set source.layout to folders",
                      root->path));
}

static bool add_images(const folder *root, inventory *inventory, int *camera, error *error) {
    char *paths[SIDES] = {folder_find_path(root, "rgb.txt"), folder_find_path(root, "depth.txt")};
    bool ok = paths[LEFT] && paths[RIGHT]
                  ? tum_list_read(paths[LEFT], root, &inventory->images[LEFT], camera, error) &&
                        tum_list_read(paths[RIGHT], root, &inventory->images[RIGHT], camera, error)
                  : add_folders(root, inventory, error);
    free(paths[LEFT]);
    free(paths[RIGHT]);
    return ok;
}

static int camera_of_folder(const folder *root) {
    char *path = realpath(root->path, NULL);
    int camera = path ? tum_camera_named_in(basename(path)) : 0;
    free(path);
    return camera;
}

static bool read_sequence(const folder *root, const source_settings *settings, inventory *inventory,
                          error *error) {
    int camera = 0;
    inventory->images[RIGHT].is_depth = true;
    if (!add_images(root, inventory, &camera, error))
        return false;
    inventory_find_calibration(inventory, root);
    inventory_find_imu(inventory, root);
    camera = camera ? camera : camera_of_folder(root);
    if (camera && !inventory->calibration_paths[LEFT]) {
        inventory->depth_camera = &cameras[camera - 1];
        inventory->depth_camera_size = (image){640, 480, .pixels = NULL};
    }
    return pairing_by_arrival(inventory, settings->pair_tolerance_ms, error);
}

static bool read_dataset(const folder *root, const source_settings *settings, inventory *inventory,
                         error *error) {
    if (is_sequence(root) || folder_find(root, "rgb"))
        return read_sequence(root, settings, inventory, error);
    folder sequence;
    bool ok = nesting_list_only(&sequences, root, &sequence, error) &&
              read_sequence(&sequence, settings, inventory, error);
    folder_free(&sequence);
    return ok;
}

const layout layout_tum_rgbd = {
    .name = "tum-rgbd",
    .expects = "a sequence's rgb/ and depth/, with rgb.txt and depth.txt",
    .depth_scale = 5000,
    .recognise = recognise,
    .read = read_dataset,
};

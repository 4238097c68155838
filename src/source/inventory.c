#include "source/inventory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void inventory_free(inventory *inventory) {
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < inventory->images[side].count; i++)
            free(inventory->images[side].files[i].path);
        free(inventory->images[side].files);
        free(inventory->calibration_paths[side]);
    }
    free(inventory->pairs);
    free(inventory->breaks);
    free(inventory->imu_path);
    free(inventory->imu_calibration_path);
}

/* NULL unless exactly one name fits. */
static char *find_only(const folder *folder, const char *pattern) {
    const char *found = NULL;
    int count = 0;
    for (size_t i = 0; i < folder->count; i++) {
        if (fnmatch(pattern, folder->entries[i].name, FNM_CASEFOLD) == 0) {
            found = folder->entries[i].name;
            count++;
        }
    }
    return count == 1 ? folder_join(folder, found) : NULL;
}

void inventory_find_calibration(inventory *inventory, const folder *folder) {
    /* As KITTI, Kalibr, ROS's calibrator and OpenCV's stereo_calib name them. */
    static const char *const usual[][SIDES] = {
        {"calib.txt"},
        {"calib_cam_to_cam.txt"},
        {"*camchain*.yaml"},
        {"left.yaml", "right.yaml"},
        {"intrinsics.yml", "extrinsics.yml"},
    };
    char **paths = inventory->calibration_paths;
    for (size_t i = 0; !paths[LEFT] && i < COUNT_OF(usual); i++) {
        paths[LEFT] = find_only(folder, usual[i][LEFT]);
        /* Even if it is missing: its reader then names it. */
        if (paths[LEFT] && usual[i][RIGHT])
            paths[RIGHT] = folder_join(folder, folder_spelling(folder, usual[i][RIGHT]));
    }
}

void inventory_find_imu(inventory *inventory, const folder *root) {
    /* As EuRoC, TUM-VI and Kalibr name them. */
    static const char *const tables[] = {"imu.txt", "imu.csv", "imu0.csv"};
    static const char *const calibrations[] = {"imu_config.yaml", "imu.yaml", "kalibr_imu_chain.yaml"};
    folder imu = {0};
    const char *name = folder_find(root, "imu0");
    if (name && folder_list_child(&imu, root, name, &(error){0})) {
        /* Even if it is missing: its reader then names it. */
        inventory->imu_path = folder_join(&imu, folder_spelling(&imu, "data.csv"));
        inventory->imu_calibration_path = folder_find_path(&imu, "sensor.yaml");
    }
    folder_free(&imu);
    for (size_t i = 0; !inventory->imu_path && i < COUNT_OF(tables); i++)
        inventory->imu_path = folder_find_path(root, tables[i]);
    for (size_t i = 0; !inventory->imu_calibration_path && i < COUNT_OF(calibrations); i++)
        inventory->imu_calibration_path = folder_find_path(root, calibrations[i]);
}

void image_list_append(image_list *list, image_file file) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->files = memory_resize(list->files, list->capacity, sizeof(image_file));
    }
    list->files[list->count++] = file;
}

void image_list_add(image_list *list, const folder *folder, const char *name, int64_t time_ns) {
    char *path = folder_join(folder, name);
    image_list_append(
        list, (image_file){.path = path, .name = path + strlen(path) - strlen(name), .time_ns = time_ns});
}

bool image_list_add_folder(image_list *list, const folder *folder, error *error) {
    size_t before = list->count;
    for (size_t i = 0; i < folder->count; i++)
        if (folder_entry_is_image(&folder->entries[i]))
            image_list_add(list, folder, folder->entries[i].name, 0);
    if (list->count == before)
        return error_set(error, ERROR_INPUT, "%s %s; put this camera's PNG, PNM or JPEG files there",
                         folder->path, folder->count ? "holds no images that slamd can read" : "is empty");
    return true;
}

const char *side_name(int side) {
    return side == LEFT ? "left" : "right";
}

const char *image_list_name(const image_list *list, int side) {
    return list->is_depth ? "depth" : side_name(side);
}

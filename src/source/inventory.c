#include "source/inventory.h"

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
}

void inventory_find_calibration(inventory *inventory, const folder *folder) {
    inventory->calibration_paths[LEFT] = folder_find_path(folder, "calib.txt");
}

void image_list_add(image_list *list, const folder *folder, const char *name, int64_t time_ns) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->files = memory_resize(list->files, list->capacity, sizeof(image_file));
    }
    char *path = folder_join(folder, name);
    list->files[list->count++] = (image_file){path, path + strlen(path) - strlen(name), time_ns};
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

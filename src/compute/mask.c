#include "compute/mask.h"

#include "base/log.h"
#include "image/decode.h"

static bool mask_load(const char *path, int width, int height, uint8_t **mask, bool *is_black, error *error) {
    image loaded;
    if (!image_load(path, 0, &loaded, error))
        return error_set(error, ERROR_CONFIG, "camera.mask: %s", error->message);
    *mask = loaded.pixels;
    if (loaded.width != width || loaded.height != height)
        return error_set(
            error, ERROR_CONFIG,
            "camera.mask: %s is %dx%d, but the camera's images are %dx%d; draw the mask at that size", path,
            loaded.width, loaded.height, width, height);
    *is_black = true;
    for (size_t i = 0; i < image_bytes(&loaded); i++) {
        loaded.pixels[i] = loaded.pixels[i] != 0;
        *is_black &= !loaded.pixels[i];
    }
    return true;
}

bool masks_load(const string_list *paths, int width, int height, uint8_t *masks[SIDES], error *error) {
    masks[LEFT] = masks[RIGHT] = NULL;
    for (int side = 0; side < SIDES && paths->count > 0; side++) {
        const char *path = paths->items[side % paths->count];
        bool is_black;
        if (!mask_load(path, width, height, &masks[side], &is_black, error))
            return false;
        if (is_black && side < paths->count)
            log_warning(
                "camera.mask: %s is all black, so it allows no features; make it white where they may be",
                path);
    }
    return true;
}

#include "stages/rectify/geometry.h"

#include <stdlib.h>
#include <string.h>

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

bool geometry_load_masks(const rig *rig, const string_list *paths, geometry *drawn, error *error) {
    *drawn = (geometry){0};
    for (int side = 0; side < SIDES - rig->has_depth && paths->count > 0; side++) {
        const char *path = paths->items[side % paths->count];
        bool is_black;
        image size = rig_input_size(rig, side);
        if (!mask_load(path, size.width, size.height, &drawn->masks[side], &is_black, error))
            return false;
        if (is_black && side < paths->count)
            log_warning(
                "camera.mask: %s is all black, so it allows no features; make it white where they may be",
                path);
    }
    return true;
}

rectify_entry rectify_entry_make(double x, double y, int width, int height) {
    int across = (int)rint(fmin(fmax(x, 0), width - 1) * RECTIFY_UNIT),
        down = (int)rint(fmin(fmax(y, 0), height - 1) * RECTIFY_UNIT);
    int left = int_min(across / RECTIFY_UNIT, width - 2), top = int_min(down / RECTIFY_UNIT, height - 2);
    return (rectify_entry){(uint32_t)(top * width + left), (uint16_t)(across - left * RECTIFY_UNIT),
                           (uint16_t)(down - top * RECTIFY_UNIT)};
}

/* Fills the map, and turns the mask of the raw image into that of the rectified one. Pixels that the raw
 * image does not hold repeat its edge, which draws no corners, and are masked. */
static bool side_rectify(const rig *rig, int side, rectify_entry *map, uint8_t **mask) {
    int width = rig->inputs[side].width, height = rig->inputs[side].height;
    uint8_t *allowed = malloc((size_t)rig->width * (size_t)rig->height);
    if (!allowed)
        return false;
    bool all_allowed = true;
    for (int i = 0; i < rig->width * rig->height; i++) {
        int row = i / rig->width;
        double raw[2];
        bool seen = rig_raw_position(rig, side, i % rig->width, row, raw);
        map[i] = seen ? rectify_entry_make(raw[0], raw[1], width, height) : (rectify_entry){0};
        seen = seen && raw[0] >= -0.5 && raw[0] <= width - 0.5 && raw[1] >= -0.5 && raw[1] <= height - 0.5;
        allowed[i] = seen && (!*mask || rectify_pixel(*mask, width, map[i]));
        all_allowed &= allowed[i];
    }
    free(*mask);
    *mask = all_allowed ? NULL : allowed;
    if (all_allowed)
        free(allowed);
    return true;
}

bool geometry_refuse(int width, int height, error *error) {
    return error_set(
        error, ERROR_DEVICE,
        "there is not enough memory for the maps and masks of %dx%d images; close other programs", width,
        height);
}

bool geometry_make(const rig *rig, const geometry *drawn, geometry *made, error *error) {
    *made = (geometry){0};
    size_t pixels = (size_t)rig->width * (size_t)rig->height;
    for (int side = 0; side < SIDES - rig->has_depth; side++) {
        image input = rig_input_size(rig, side);
        if (drawn->masks[side]) {
            made->masks[side] = malloc(image_bytes(&input));
            if (!made->masks[side])
                return geometry_refuse(rig->width, rig->height, error);
            memcpy(made->masks[side], drawn->masks[side], image_bytes(&input));
        }
        made->maps[side] = rig->is_raw ? calloc(pixels, sizeof(rectify_entry)) : NULL;
        if (rig->is_raw &&
            (!made->maps[side] || !side_rectify(rig, side, made->maps[side], &made->masks[side])))
            return geometry_refuse(rig->width, rig->height, error);
    }
    return true;
}

void geometry_free(geometry *geometry) {
    for (int side = 0; side < SIDES; side++) {
        free(geometry->maps[side]);
        free(geometry->masks[side]);
    }
    *geometry = (struct geometry){0};
}

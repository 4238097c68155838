#include "cli/check_picture.h"

#include <math.h>
#include <stdio.h>

#include "base/median.h"
#include "odometry/health/setup_check.h"
#include "stages/rectify/geometry.h"

static const colour WHITE = {255, 255, 255, 255}, SHADOW = {0, 0, 0, 170}, ROW = {255, 255, 255, 120},
                    FAULT = {255, 0, 255, 255}, MASK = {0, 90, 255, 120}, FIXED_PATTERN = {255, 130, 0, 120};

static void mask_draw(const canvas *canvas, const uint8_t *allowed, const rig *rig, int left) {
    for (int y = 0; allowed && y < rig->height; y++, allowed += rig->width) {
        for (int x = 0; x < rig->width; x++) {
            int start = x;
            while (x < rig->width && !allowed[x])
                x++;
            if (x > start)
                canvas_fill_pixels(canvas, left + start, y, x - start, 1, MASK);
        }
    }
}

static bool masks_draw(const canvas *canvas, const rig *rig, const string_list *paths, error *error) {
    geometry drawn, rectified = {0};
    bool ok = geometry_load_masks(rig, paths, &drawn, error) && geometry_make(rig, &drawn, &rectified, error);
    for (int side = 0; ok && side < SIDES; side++)
        mask_draw(canvas, rectified.masks[side], rig, side * rig->width);
    geometry_free(&rectified);
    geometry_free(&drawn);
    return ok;
}

/* Returns whether there is any. */
static bool fixed_pattern_draw(const canvas *canvas, const image_grid *grid) {
    bool has_any = false;
    for (int cell = 0; cell < grid->rows * grid->columns; cell++) {
        if (!grid->is_set[cell])
            continue;
        int row = cell / grid->columns, column = cell % grid->columns;
        int left = divide_up(column * grid->width, grid->columns),
            top = divide_up(row * grid->height, grid->rows);
        canvas_fill_pixels(canvas, left, top, divide_up((column + 1) * grid->width, grid->columns) - left,
                           divide_up((row + 1) * grid->height, grid->rows) - top, FIXED_PATTERN);
        has_any = true;
    }
    return has_any;
}

/* Labels go down from the top left corner, where there is room. */
static void label_draw(const canvas *canvas, int line, const char *text, colour swatch) {
    float height = 11 * canvas_line_width(canvas), font_size = 1.4F * height;
    float left = 1.5F * height, y = (1.5F + 2.3F * line) * height;
    float right = left + height + canvas_text_width(canvas, font_size, text);
    if (right > canvas->width / 2.0F || canvas->height < 10 * height)
        return;
    swatch.opacity = 255;
    canvas_line(canvas, (point){left, y}, (point){right, y}, 2 * height, SHADOW);
    canvas_dot(canvas, (point){left, y}, height / 2, swatch);
    canvas_text(canvas, (point){left + height, y}, font_size, text, WHITE);
}

typedef struct depth_scale {
    float near_m, far_m; /* 0 if no point has a depth */
} depth_scale;

/* From the 5th to the 95th percentile, so that a few stray points do not take up most of the colours. */
static depth_scale depth_scale_fit(const motion_results *motion, const rig *rig) {
    float depths_m[MAX_TRACKS] = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < motion->tracks.count; i++) {
        float depth_m = track_depth_m(motion, i, rig);
        if (isfinite(depth_m))
            depths_m[count++] = depth_m;
    }
    floats_sort(depths_m, count);
    depth_scale scale = {depths_m[count / 20], depths_m[count * 19 / 20]};
    scale.far_m = fmaxf(scale.far_m, 1.5F * scale.near_m);
    return scale;
}

static colour depth_colour(depth_scale scale, float depth_m) {
    return colour_of_spectrum(
        isfinite(depth_m) ? logf(depth_m / scale.near_m) / logf(scale.far_m / scale.near_m) : 1);
}

static void depth_scale_draw(const canvas *canvas, depth_scale scale) {
    enum { BAR_STEPS = 100 };
    char labels[2][64];
    snprintf(labels[0], sizeof labels[0], "%.*f m   ", scale.near_m < 1 ? 2 : scale.near_m < 10,
             scale.near_m);
    snprintf(labels[1], sizeof labels[1], "   %.*f m", scale.far_m < 1 ? 2 : scale.far_m < 10, scale.far_m);
    float stroke = canvas_line_width(canvas), height = 11 * stroke, y = canvas->height - 1.5F * height;
    float font_size = 1.4F * height;
    float left = 1.5F * height, bar = left + canvas_text_width(canvas, font_size, labels[0]),
          bar_end = bar + BAR_STEPS * stroke;
    float right = bar_end + canvas_text_width(canvas, font_size, labels[1]);
    if (right > canvas->width / 2.0F || canvas->height < 10 * height)
        return;
    canvas_line(canvas, (point){left, y}, (point){right, y}, 2 * height, SHADOW);
    canvas_text(canvas, (point){left, y}, font_size, labels[0], WHITE);
    canvas_text(canvas, (point){bar_end, y}, font_size, labels[1], WHITE);
    for (int i = 0; i <= BAR_STEPS; i++)
        canvas_dot(canvas, (point){bar + i * stroke, y}, height / 2,
                   colour_of_spectrum((float)i / BAR_STEPS));
}

/* Below the left image, as the camera sees it. Below the right one, from above, with the camera at the bottom
 * and the far end of the scale at the top. Without a scale the rig is at fault, and no depth can be right. */
static void dense_depth_draw(const canvas *canvas, const disparity_map *map, const rig *rig,
                             depth_scale scale) {
    for (int y = 0; scale.near_m > 0 && y < map->height; y++) {
        for (int x = 0; x < map->width; x++) {
            int disparity = map->values[y * map->width + x];
            if (disparity == DISPARITY_UNKNOWN)
                continue;
            float depth_m =
                disparity ? (float)(rig->fx * rig->baseline_m * DISPARITY_SCALE / disparity) : INFINITY;
            colour colour = depth_colour(scale, depth_m);
            canvas_fill_pixels(canvas, x, map->height + y, 1, 1, colour);
            colour.opacity = 110;
            if (rig->has_depth) /* over the image, where its edges show the registration */
                canvas_fill_pixels(canvas, map->width + x, y, 1, 1, colour);
            double ahead = map->height * depth_m / scale.far_m,
                   across = map->width / 2.0 + ahead * (x - rig->cx) / rig->fx;
            colour.opacity = 40;
            if (ahead < map->height && across >= 0 && across < map->width)
                canvas_fill_pixels(canvas, map->width + (int)across, canvas->height - 1 - (int)ahead, 1, 1,
                                   colour);
        }
    }
}

/* A track without a match is a white ring, in the left image alone. */
static void tracks_draw(const canvas *canvas, const motion_results *motion, const rig *rig,
                        depth_scale scale) {
    float stroke = canvas_line_width(canvas), radius = 2.5F * stroke;
    for (uint32_t i = 0; i < motion->tracks.count; i++) {
        const float *uvu = motion->tracks.uvu[i];
        point centres[SIDES] = {{uvu[0], uvu[1]}, {rig->width + uvu[2], motion->tracks.v_right[i]}};
        float depth_m = track_depth_m(motion, i, rig);
        if (isnan(depth_m)) {
            canvas_ring(canvas, centres[LEFT], radius, stroke, WHITE);
            continue;
        }
        for (int side = 0; side < (rig->has_depth ? 1 : SIDES); side++) {
            canvas_dot(canvas, centres[side], 1.4F * radius, SHADOW);
            canvas_dot(canvas, centres[side], radius, depth_colour(scale, depth_m));
        }
    }
    if (scale.near_m > 0)
        depth_scale_draw(canvas, scale);
}

/* A stroke leads from the point in the right image to the nearest place where the rig allows it to be. */
static void match_draw(const canvas *canvas, const stereo_match *match, int image_width) {
    bool is_wrong =
        fabsf(match_row_offset(match)) > ROW_TOLERANCE_PX || match_disparity(match) < -BEHIND_TOLERANCE_PX;
    float stroke = canvas_line_width(canvas);
    point found = {image_width + match->x[RIGHT], match->y[RIGHT]};
    point allowed = {image_width + fminf(match->x[LEFT], match->x[RIGHT]), match->y[LEFT]};
    canvas_dot(canvas, (point){match->x[LEFT], match->y[LEFT]}, 2.5F * stroke, is_wrong ? FAULT : WHITE);
    canvas_dot(canvas, found, 2.5F * stroke, is_wrong ? FAULT : WHITE);
    if (is_wrong)
        canvas_line(canvas, found, allowed, 1.5F * stroke, FAULT);
}

bool check_picture_draw(canvas *canvas, const example_pair *example, const rig *rig,
                        const string_list *mask_paths, error *error) {
    bool has_mask = mask_paths->count > 0;
    if (!canvas_open(canvas, example->images, example->disparity.height, error) ||
        (has_mask && !masks_draw(canvas, rig, mask_paths, error)))
        return false;
    bool has_pattern = fixed_pattern_draw(canvas, &example->fixed_pattern);
    int spacing = (int)(32 * canvas_line_width(canvas));
    for (int y = spacing / 2; y < rig->height; y += spacing)
        canvas_line(canvas, (point){0, y}, (point){canvas->width, y}, canvas_line_width(canvas), ROW);
    depth_scale scale = depth_scale_fit(&example->motion, rig);
    if (example->disparity.values)
        dense_depth_draw(canvas, &example->disparity, rig, scale);
    tracks_draw(canvas, &example->motion, rig, scale);
    for (int i = 0; i < example->survey.count; i++)
        match_draw(canvas, &example->survey.matches[i], rig->width);
    if (has_mask)
        label_draw(canvas, 0, "camera.mask", MASK);
    if (has_pattern)
        label_draw(canvas, has_mask, "moves with the camera", FIXED_PATTERN);
    return true;
}

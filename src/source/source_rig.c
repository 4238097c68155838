#include "source/source_rig.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "camera/calibration.h"
#include "source/sample/sample.h"

static double either(double configured, double fallback) {
    return isnan(configured) ? fallback : configured;
}

static void override(rig *rig, const camera_settings *camera) {
    rig->width = camera->width ? camera->width : rig->width;
    rig->height = camera->height ? camera->height : rig->height;
    rig->fx = either(camera->fx, rig->fx);
    rig->fy = either(camera->fy, rig->fy);
    rig->cx = either(camera->cx, rig->cx);
    rig->cy = either(camera->cy, rig->cy);
    rig->baseline_m = either(camera->baseline_m, rig->baseline_m);
}

static void list_unset_keys(const camera_settings *camera, char *text, size_t size) {
    const struct {
        const char *name;
        double value;
    } keys[] = {{"fx", camera->fx},
                {"fy", camera->fy},
                {"cx", camera->cx},
                {"cy", camera->cy},
                {"baseline", camera->baseline_m}};
    text[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t used = strlen(text);
        if (isnan(keys[i].value))
            snprintf(text + used, size - used, "%scamera.%s", used ? ", " : "", keys[i].name);
    }
}

bool source_rig_for_dataset(const camera_settings *camera, const inventory *inventory, const char *path,
                            rig *result, error *error) {
    char unset[80];
    list_unset_keys(camera, unset, sizeof unset);
    *result = inventory->fixed_rig ? inventory->fixed_rig()
                                   : (rig){.rectified_from_left = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    if (unset[0] && !inventory->fixed_rig) {
        if (!inventory->calibration_paths[LEFT])
            return error_set(error, ERROR_CONFIG,
                             "%s has no calibration (no calib.txt); set %s for the rectified images, in a "
                             "config or with --set. The baseline is in metres, the others in pixels",
                             path, unset);
        if (!calibration_read(inventory->calibration_paths[LEFT], inventory->left_camera, result, error))
            return false;
    }
    override(result, camera);
    return true;
}

bool source_rig_fit(rig *rig, int width, int height, const char *path, error *error) {
    rig->width = rig->width ? rig->width : width;
    rig->height = rig->height ? rig->height : height;
    if (rig->width != width || rig->height != height)
        return error_set(error, ERROR_CONFIG,
                         "%s is %dx%d, but the rig is for %dx%d; set camera.fx, fy, cx, cy, width and height "
                         "for these images. If only the rig's size is wrong, use --set camera.width=%d --set "
                         "camera.height=%d",
                         path, width, height, rig->width, rig->height, width, height);
    if (rig->cx < -1 || rig->cx > width || rig->cy < -1 || rig->cy > height)
        log_warning("the principal point (%g, %g) lies outside the %dx%d images; check that the calibration "
                    "was made for this size",
                    rig->cx, rig->cy, width, height);
    return true;
}

/* Without a configured size, one that leaves the principal point near the middle. */
static int sample_side(int configured, double centre, int usual) {
    if (configured)
        return configured;
    if (isnan(centre) || centre < 1 || fabs(centre - usual / 2.0) <= 0.1 * usual)
        return usual;
    return (int)fmin(round(2 * centre), IMAGE_MAX_SIDE);
}

rig source_rig_for_sample(const camera_settings *camera) {
    rig rig = sample_default_rig();
    int width = sample_side(camera->width, camera->cx, rig.width);
    int height = sample_side(camera->height, camera->cy, rig.height);
    /* What the config leaves out keeps the default's field of view. */
    double scale_x = (double)width / rig.width, scale_y = (double)height / rig.height;
    rig.fx *= scale_x;
    rig.fy *= scale_x;
    rig.cx *= scale_x;
    rig.cy *= scale_y;
    rig.width = width;
    rig.height = height;
    override(&rig, camera);
    return rig;
}

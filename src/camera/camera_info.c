#include "camera/camera_info.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "camera/description.h"
#include "camera/lens_fields.h"
#include "camera/rectify.h"

bool camera_info_is_calibrated(const camera_info *info) {
    return info->k[0] != 0 || info->p[0] != 0;
}

static place place_in(const camera_info *info, const char *name) {
    place place = {.path = info->origin};
    snprintf(place.name, sizeof place.name, "%s", name);
    return place;
}

/* Holds the numbers to what a file's may be, so that both give the same rig. */
static bool settle_numbers(const camera_info *info, const char *name, double *values, size_t count,
                           error *error) {
    place place = place_in(info, name);
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(values[i]) < PLACE_MAX_NUMBER))
            return place_refuse(&place, error, "holds %g, which is not a usable number", values[i]);
        values[i] += 0.0; /* turns -0 into 0 */
    }
    return true;
}

static bool check_camera(camera_info *info, description *description, error *error) {
    place size = place_in(info, "width"), binning = place_in(info, "binning"),
          roi = place_in(info, "roi's offset");
    return settle_numbers(info, "D", info->d, COUNT_OF(info->d), error) &&
           settle_numbers(info, "K", info->k, COUNT_OF(info->k), error) &&
           settle_numbers(info, "R", info->r, COUNT_OF(info->r), error) &&
           settle_numbers(info, "P", info->p, COUNT_OF(info->p), error) &&
           place_check_whole_sensor(&binning, fmax(info->binning[0], info->binning[1]), 1, error) &&
           place_check_whole_sensor(&roi, fmax(info->roi_offset[0], info->roi_offset[1]), 0, error) &&
           ((!info->width && !info->height) ||
            description_set_size(description, (double[]){info->width, info->height}, &size, error));
}

static bool read_lens(const camera_info *info, lens *lens, error *error) {
    place k = place_in(info, "K"), model = place_in(info, "distortion_model"), d = place_in(info, "D");
    return lens_set_matrix(lens, info->k, &k, error) &&
           lens_set_distortion(lens, info->distortion_model, &model, info->d, info->d_count, &d, error);
}

/* Simulators and drivers of rectified cameras often leave R at zero. */
static bool read_rotation(const camera_info *info, int side, description *description, error *error) {
    bool is_given = false;
    for (size_t i = 0; i < COUNT_OF(info->r); i++)
        is_given |= info->r[i] != 0;
    place place = place_in(info, "R");
    return !is_given || description_set_rotation(description, side, info->r, &place, error);
}

bool camera_info_make_rig(const camera_info given[2], double baseline_m, const calibration_options *options,
                          rig *rig, error *error) {
    camera_info infos[2] = {given[0], given[1]};
    description description = {0};
    /* Without K there is only P, which describes rectified images. */
    bool is_raw = !options->is_rectified && (infos[0].k[0] != 0 || infos[1].k[0] != 0);
    for (int side = 0; side < 2; side++)
        if (!check_camera(&infos[side], &description, error) ||
            (is_raw && !read_lens(&infos[side], &description.lenses[side], error)))
            return false;
    /* Some drivers leave P's 4th number at 0, and publish the baseline only as a transform. */
    if (!isnan(baseline_m) && infos[0].p[3] == 0 && infos[1].p[3] == 0)
        infos[1].p[3] = -infos[1].p[0] * baseline_m;
    place places[2] = {place_in(&infos[0], "P"), place_in(&infos[1], "P")};
    return description_set_projections(&description, infos[0].p, infos[1].p, places, error) &&
           read_rotation(&infos[0], 0, &description, error) &&
           read_rotation(&infos[1], 1, &description, error) &&
           rectify_description(&description, options, rig, error);
}

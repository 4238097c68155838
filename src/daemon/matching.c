#include "daemon/matching.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "image/decode.h"
#include "source/conversion.h"

static bool images_are_alike(const image *a, const image *b) {
    return a->width == b->width && a->height == b->height;
}

/* A device is set up for pairs of one size. So this describes the image on `side`, and the other if it has
 * the same size; a black image, which has no keypoints, replaces one that has not. */
static bool matching_describe(matching *matching, int side, error *error) {
    const image *images = matching->images;
    rig rig = {.width = images[side].width, .height = images[side].height, .fx = 1, .fy = 1, .baseline_m = 1};
    compute *compute = matching->computes[side] = compute_open(&matching->config, &rig, error);
    image pair[SIDES];
    if (!compute || !compute_allocate_pair(compute, pair, error))
        return false;
    for (int i = 0; i < SIDES; i++) {
        if (images_are_alike(&images[i], &pair[i]))
            memcpy(pair[i].pixels, images[i].pixels, image_bytes(&pair[i]));
        else
            memset(pair[i].pixels, 0, image_bytes(&pair[i]));
    }
    matching->selector = (char *)compute_selector(compute);
    matching->config.devices = (string_list){1, &matching->selector};
    const pair_results *results =
        compute_start(compute, 0, pair, OUTPUT_FEATURES, error) ? compute_finish(compute, 0, error) : NULL;
    for (int i = 0; results && i < SIDES; i++)
        if (images_are_alike(&images[i], &pair[i]))
            matching->keypoints[i] = results->keypoints[i];
    return results != NULL;
}

static bool matching_load(matching *matching, const char *const paths[SIDES], error *error) {
    image_decoder *decoder = image_decoder_open(matching->config.source.bit_depth);
    raw_image raws[SIDES] = {{0}};
    bool ok = true;
    for (int side = 0; ok && side < SIDES; side++) {
        image_decoder_set_raw(decoder, &raws[side]);
        ok = image_load_with(decoder, paths[side], &matching->images[side], error);
    }
    if (ok) {
        pair_converter *converter = conversion_open(&matching->config.source);
        conversion_apply(converter, raws, matching->images);
        free(converter);
    }
    raw_pair_free(raws);
    image_decoder_close(decoder);
    return ok;
}

static bool matching_run(matching *matching, const char *const paths[SIDES], float ratio, error *error) {
    if (config_features(&matching->config) == FEATURES_NONE)
        return error_set(error, ERROR_CONFIG,
                         "matching compares descriptors, but no features are enabled; add %s--set "
                         "binary.enabled=true",
                         SLAMD_SURF ? "--set surf.enabled=true or " : "");
    const image *images = matching->images;
    if (!matching_load(matching, paths, error) || !matching_describe(matching, LEFT, error) ||
        !(images_are_alike(&images[LEFT], &images[RIGHT]) || matching_describe(matching, RIGHT, error)))
        return false;
    matching->matches = memory_zeroed(matching->keypoints[LEFT].count + 1, sizeof *matching->matches);
    matching->match_count = compute_match(matching->computes[LEFT], &matching->keypoints[LEFT],
                                          &matching->keypoints[RIGHT], ratio, matching->matches, error);
    return matching->match_count >= 0;
}

matching *matching_open(const config *config, const char *const paths[SIDES], float ratio, error *error) {
    matching *matching = memory_zeroed(1, sizeof *matching);
    matching->config = *config;
    matching->config.camera.mask.count = 0;
    matching->config.stereo.enabled = false;
    if (matching_run(matching, paths, ratio, error))
        return matching;
    matching_close(matching);
    return NULL;
}

void matching_close(matching *matching) {
    if (!matching)
        return;
    for (int side = 0; side < SIDES; side++) {
        compute_close(matching->computes[side]);
        free(matching->images[side].pixels);
    }
    free(matching->matches);
    free(matching);
}

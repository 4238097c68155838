#include "source/layouts/layout.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/layouts/times_file.h"

/* `auto` takes the first that recognises the folder, so the most general comes last. */
static const layout *const layouts[] = {
    &layout_newcollege, &layout_kitti,    &layout_kitti_360, &layout_kitti_raw,
    &layout_euroc,      &layout_tum_rgbd, &layout_folders,
};

/* These are no folders of images, and have readers of their own. */
static const char *const other_names[] = {"bag", "video"};

static const layout *layout_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (strcmp(layouts[i]->name, name) == 0)
            return layouts[i];
    return NULL;
}

double layout_depth_scale(const char *name) {
    const layout *layout = layout_named(name);
    return layout ? layout->depth_scale : 0;
}

bool layout_check_name(const char *name, error *error) {
    if (strcmp(name, "auto") == 0 || layout_named(name))
        return true;
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        if (strcmp(name, other_names[i]) == 0)
            return true;
    error_format(error, ERROR_CONFIG, "unknown source.layout '%s'; use one of auto", name);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        error_format(error, ERROR_CONFIG, "%s, %s", error->message, layouts[i]->name);
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        error_format(error, ERROR_CONFIG, "%s, %s", error->message, other_names[i]);
    return false;
}

bool layout_mismatch(const layout *layout, const folder *root, error *error) {
    return error_set(error, ERROR_INPUT,
                     "found no images in %s: the %s layout needs %s. Check the path and source.layout",
                     root->path, layout->name, layout->expects);
}

static bool layout_suits_sides(const layout *layout, const source_settings *settings) {
    return (!settings->left && !settings->right && !settings->depth) || layout == &layout_folders ||
           (!settings->depth && layout->takes_sides && layout->takes_sides(settings));
}

static const layout *layout_choose(const folder *root, const source_settings *settings, error *error) {
    if (root->count == 0) {
        error_format(error, ERROR_INPUT, "the folder %s is empty; put a dataset there, or check the path",
                     root->path);
        return NULL;
    }
    const layout *named = layout_named(settings->layout);
    if (settings->split != SPLIT_NONE) {
        if (!named || named == &layout_folders)
            return &layout_folders;
        error_format(error, ERROR_CONFIG,
                     "the %s layout has a file for each side; leave out source.split or source.layout",
                     named->name);
        return NULL;
    }
    if (named && !layout_suits_sides(named, settings))
        log_warning("the %s layout ignores this source.left and source.%s; for them, set source.layout to "
                    "folders",
                    named->name, settings->depth ? "depth" : "right");
    if (named)
        return named;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layout_suits_sides(layouts[i], settings) && layouts[i]->recognise(root))
            return layouts[i];
    if (settings->left || settings->right || settings->depth)
        return &layout_folders;
    error_format(error, ERROR_INPUT,
                 "found no stereo images in %s; give a folder that holds one of these:", root->path);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        error_format(error, ERROR_INPUT, "%s\n       %s: %s", error->message, layouts[i]->name,
                     layouts[i]->expects);
    error_format(error, ERROR_INPUT,
                 "%s\n       bag: a ROS 2 bag's metadata.yaml; or name a .bag, .db3 or .mcap file\n"
                 "       If each file holds both images, set source.split to side-by-side or top-bottom",
                 error->message);
    return NULL;
}

static bool find_times(const layout *layout, const folder *root, double rate_hz, inventory *inventory,
                       error *error) {
    if (!inventory->has_times && !times_file_apply(root, rate_hz, inventory, error))
        return false;
    if (!inventory->has_times && layout->times_name)
        log_warning("%s has no %s, so source.rate gives the times", root->path, layout->times_name);
    return true;
}

const layout *layout_read(const char *path, const source_settings *settings, inventory *inventory,
                          error *error) {
    folder root;
    const layout *layout = folder_list(&root, path, error) ? layout_choose(&root, settings, error) : NULL;
    bool ok = layout && layout->read(&root, settings, inventory, error) &&
              find_times(layout, &root, settings->rate_hz, inventory, error);
    folder_free(&root);
    return ok ? layout : NULL;
}

bool layout_check_rig(const inventory *inventory, const camera_settings *camera, const rig *rig,
                      error *error) {
    if (!inventory->says_raw || rig->is_raw || camera->is_rectified ||
        fabs(rig->fx - inventory->fixed_rig().fx) > 0.01)
        return true;
    return error_set(
        error, ERROR_CONFIG,
        "%s and the images beside it are raw, but the rig is for their rectified copies, so depths "
        "and poses would be wrong. Use copies named rectified_StereoImage__*, or name the raw "
        "cameras' calibration in camera.calibration. If these images are in fact rectified, set "
        "camera.rectified to true",
        inventory->images[LEFT].files->path);
}

/* Any two sets of images: in two folders, or told apart by file patterns. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "source/layouts/layout.h"
#include "source/layouts/numbered_cameras.h"
#include "source/name_times.h"
#include "source/natural.h"
#include "source/pairing.h"

/* In order of preference. Any other two folders whose names differ by "left" and "right" come after them. */
static const char *const usual_folders[][SIDES] = {
    {"left", "right"},        {"l", "r"},
    {"cam0", "cam1"},         {"cam_0", "cam_1"},
    {"camera0", "camera1"},   {"camera_0", "camera_1"},
    {"image_0", "image_1"},   {"image_2", "image_3"},
    {"image_00", "image_01"}, {"image_02", "image_03"},
    {"image0", "image1"},     {"cam1", "cam2"},
    {"infra1", "infra2"},     {"cam2", "cam3"},
};

static const char *const usual_patterns[][SIDES] = {
    {"left*", "right*"},
    {"*[-_. ]left*", "*[-_. ]right*"},
    {"*left*", "*right*"},
    {"*[-_.0-9]l.*", "*[-_.0-9]r.*"},
    {"l[-_0-9]*", "r[-_0-9]*"},
    {"i1_*", "i2_*"},
    {"cam0*", "cam1*"},
    {"im0.*", "im1.*"},
    {"im2.*", "im6.*"},
    {"iml.*", "imr.*"},
    {"*[-_]l[-_]*", "*[-_]r[-_]*"},
};

/* An RGB-D camera's, in order of preference. */
static const char *const colour_folders[] = {"rgb",  "color", "colour", "image", "images",
                                             "grey", "gray",  "left",   "cam0"};
static const char *const depth_folders[] = {"aligned_depth_to_color", "depth_registered", "aligned_depth",
                                            "depth", "depths"};

static const char *find_child(const folder *root, const char *name) {
    const char *found = folder_find(root, name);
    return found && folder_has_child(root, found) ? found : NULL;
}

static const char *find_first_child(const folder *root, const char *const *names, size_t count) {
    const char *found = NULL;
    for (size_t i = 0; i < count && !found; i++)
        found = find_child(root, names[i]);
    return found;
}

static bool find_rgbd_folders(const folder *root, const char *names[SIDES]) {
    names[LEFT] = find_first_child(root, colour_folders, COUNT_OF(colour_folders));
    names[RIGHT] = find_first_child(root, depth_folders, COUNT_OF(depth_folders));
    return names[LEFT] && names[RIGHT];
}

/* Datasets keep their ground truth in left and right folders too, beside the cameras' images. */
static bool names_ground_truth(const char *name) {
    static const char *const words[] = {"depth", "disp", "flow", "mask", "seg_", "label"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

static const char *find_right_partner(const folder *root, const folder_entry *left) {
    const char *word = strcasestr(left->name, "left");
    if (!word || names_ground_truth(left->name) || !folder_entry_is_child(root, left))
        return NULL;
    char *name = memory_print("%.*sright%s", (int)(word - left->name), left->name, word + strlen("left"));
    const char *partner = find_child(root, name);
    free(name);
    return partner;
}

static bool find_side_folders(const folder *root, const char *names[SIDES]) {
    for (size_t i = 0; i < COUNT_OF(usual_folders); i++) {
        names[LEFT] = find_child(root, usual_folders[i][LEFT]);
        names[RIGHT] = find_child(root, usual_folders[i][RIGHT]);
        if (names[LEFT] && names[RIGHT])
            return true;
    }
    names[LEFT] = NULL;
    for (size_t i = 0; i < root->count; i++) {
        const folder_entry *entry = &root->entries[i];
        const char *partner = find_right_partner(root, entry);
        if (partner && (!names[LEFT] || natural_compare(entry->name, names[LEFT]) < 0)) {
            names[LEFT] = entry->name;
            names[RIGHT] = partner;
        }
    }
    return names[LEFT] != NULL;
}

/* A pattern that spells out its extension is trusted with any; files are recognised by content. */
static bool matches(const folder_entry *entry, const char *pattern, int flags) {
    bool open_ended = pattern[0] == '\0' || pattern[strlen(pattern) - 1] == '*';
    return (open_ended ? folder_entry_is_image(entry) : folder_entry_may_be_file(entry)) &&
           (strcmp(pattern, entry->name) == 0 || fnmatch(pattern, entry->name, flags) == 0);
}

static bool any_matches(const folder *folder, const char *pattern, int flags) {
    for (size_t i = 0; i < folder->count; i++)
        if (matches(&folder->entries[i], pattern, flags))
            return true;
    return false;
}

static void add_matches(image_list *list, const folder *folder, const char *pattern, int flags) {
    for (size_t i = 0; i < folder->count; i++)
        if (matches(&folder->entries[i], pattern, flags))
            image_list_add(list, folder, folder->entries[i].name, 0);
}

static const char *const *find_usual_patterns(const folder *root) {
    for (size_t i = 0; i < COUNT_OF(usual_patterns); i++)
        if (any_matches(root, usual_patterns[i][LEFT], FNM_CASEFOLD) &&
            any_matches(root, usual_patterns[i][RIGHT], FNM_CASEFOLD))
            return usual_patterns[i];
    return NULL;
}

static bool recognise(const folder *root) {
    const char *names[SIDES];
    return find_side_folders(root, names) || find_usual_patterns(root) || find_child(root, "left") ||
           find_child(root, "right") || find_rgbd_folders(root, names);
}

/* Recorders often keep a camera's images one level down, in data/. */
static bool add_side_folder(image_list *list, const folder *root, const char *name, error *error) {
    folder side, data = {0};
    bool ok = folder_list_child(&side, root, name, error);
    const char *nested = ok && !any_matches(&side, "*", 0) ? find_child(&side, "data") : NULL;
    ok = ok && (!nested || folder_list_child(&data, &side, nested, error)) &&
         image_list_add_folder(list, nested ? &data : &side, error);
    folder_free(&data);
    folder_free(&side);
    return ok;
}

static bool add_usual(const folder *root, const source_settings *settings, inventory *inventory,
                      error *error) {
    static const char *const stems[] = {"cam", "cam_", "camera", "camera_", "image_", "image_0"};
    camera_folder_names numbered;
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (numbered_cameras_choose(root, settings, stems[i], &numbered))
            return add_side_folder(&inventory->images[LEFT], root,
                                   folder_spelling(root, numbered.sides[LEFT]), error) &&
                   add_side_folder(&inventory->images[RIGHT], root,
                                   folder_spelling(root, numbered.sides[RIGHT]), error);
    const char *names[SIDES];
    if (!find_side_folders(root, names)) {
        const char *const *patterns = find_usual_patterns(root);
        if (patterns) {
            for (int side = 0; side < SIDES; side++)
                add_matches(&inventory->images[side], root, patterns[side], FNM_CASEFOLD);
            return true;
        }
        for (int side = 0; side < SIDES; side++)
            if (find_child(root, side_name(side)))
                return error_set(
                    error, ERROR_INPUT,
                    "%s has a %s folder but no %s one; add it, or set source.left and source.right",
                    root->path, side_name(side), side_name(!side));
        inventory->images[RIGHT].is_depth = find_rgbd_folders(root, names);
        if (!inventory->images[RIGHT].is_depth)
            return layout_mismatch(&layout_folders, root, error);
    }
    return add_side_folder(&inventory->images[LEFT], root, names[LEFT], error) &&
           add_side_folder(&inventory->images[RIGHT], root, names[RIGHT], error);
}

/* Only the last part of a pattern is matched, so folders may have any characters in their names. */
static bool add_pattern(image_list *list, const folder *root, const char *setting, int side, error *error) {
    if (folder_has_child(root, setting))
        return add_side_folder(list, root, setting, error);
    const char *slash = strrchr(setting, '/'), *pattern = slash ? slash + 1 : setting, *usual[SIDES];
    char *child_name = NULL;
    if (slash)
        child_name = memory_print("%.*s", (int)(pattern - setting), setting);
    else if (!any_matches(root, pattern, FNM_CASEFOLD) &&
             ((!list->is_depth && find_side_folders(root, usual)) || find_rgbd_folders(root, usual)))
        child_name = memory_print("%s", usual[side]);

    folder child = {0};
    const folder *home = child_name ? &child : root;
    bool ok = !child_name || folder_list_child(&child, root, child_name, error);
    if (ok)
        add_matches(list, home, pattern, any_matches(home, pattern, 0) ? 0 : FNM_CASEFOLD);
    if (ok && list->count == 0)
        ok = error_set(error, ERROR_INPUT,
                       "no image in %s matches source.%s, '%s'; give a folder, or a pattern such as I1_*.png",
                       home->path, image_list_name(list, side), setting);
    folder_free(&child);
    free(child_name);
    return ok;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const image_file *)a)->path, ((const image_file *)b)->path);
}

static bool check_sides_differ(inventory *inventory, error *error) {
    image_list *left = &inventory->images[LEFT], *right = &inventory->images[RIGHT];
    qsort(left->files, left->count, sizeof *left->files, compare_paths);
    for (size_t i = 0; i < right->count; i++)
        if (bsearch(&right->files[i], left->files, left->count, sizeof *left->files, compare_paths))
            return error_set(error, ERROR_CONFIG,
                             "%s would be both a left and a %s image; set source.left and source.%s to "
                             "patterns that tell the sides apart",
                             right->files[i].path, image_list_name(right, RIGHT),
                             image_list_name(right, RIGHT));
    return true;
}

/* Each file is listed for both sides, and so pairs with itself. */
static bool add_split(const folder *root, const source_settings *settings, inventory *inventory,
                      error *error) {
    if (settings->right && (!settings->left || strcmp(settings->left, settings->right) != 0))
        return error_set(error, ERROR_CONFIG,
                         "with source.split, each file holds both images; name them in source.left alone");
    for (int side = 0; side < SIDES; side++)
        if (!(settings->left ? add_pattern(&inventory->images[side], root, settings->left, LEFT, error)
                             : image_list_add_folder(&inventory->images[side], root, error)))
            return false;
    return true;
}

static bool add_rgbd(const folder *root, const source_settings *settings, inventory *inventory,
                     error *error) {
    const char *left =
        settings->left ? settings->left : find_first_child(root, colour_folders, COUNT_OF(colour_folders));
    if (!left)
        return error_set(
            error, ERROR_CONFIG,
            "source.depth is set, but %s has no rgb or color folder; name the colour images in source.left",
            root->path);
    inventory->images[RIGHT].is_depth = true;
    return add_pattern(&inventory->images[LEFT], root, left, LEFT, error) &&
           add_pattern(&inventory->images[RIGHT], root, settings->depth, RIGHT, error) &&
           check_sides_differ(inventory, error);
}

static bool add_sides(const folder *root, const source_settings *settings, inventory *inventory,
                      error *error) {
    if (settings->depth)
        return add_rgbd(root, settings, inventory, error);
    if (!settings->left != !settings->right)
        return error_set(error, ERROR_CONFIG, "source.%s is set but source.%s is not; set both, or neither",
                         side_name(!settings->left), side_name(!settings->right));
    bool listed = settings->left
                      ? add_pattern(&inventory->images[LEFT], root, settings->left, LEFT, error) &&
                            add_pattern(&inventory->images[RIGHT], root, settings->right, RIGHT, error)
                      : add_usual(root, settings, inventory, error);
    return listed && check_sides_differ(inventory, error);
}

static bool read_dataset(const folder *root, const source_settings *settings, inventory *inventory,
                         error *error) {
    if (!(settings->split == SPLIT_NONE ? add_sides : add_split)(root, settings, inventory, error))
        return false;
    inventory_find_calibration(inventory, root);
    inventory_find_imu(inventory, root);
    bool named_by_time;
    return name_times_read(inventory, &named_by_time, error) &&
           (named_by_time ? pairing_by_arrival(inventory, settings->pair_tolerance_ms, error)
                          : pairing_by_name(inventory, error));
}

const layout layout_folders = {
    .name = "folders",
    .expects = "left/ and right/ with PNG, PNM or JPEG files, rgb/ and depth/, or files that match "
               "source.left and source.right",
    .recognise = recognise,
    .read = read_dataset,
};

/* A KITTI odometry sequence: image_N/NUMBER.png, calib.txt, and times.txt with a line for each number. */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/layouts/layout.h"
#include "source/natural.h"
#include "source/pairing.h"
#include "source/times.h"

enum { GREY_LEFT = 0, COLOUR_LEFT = 2, CAMERAS = 4 };
#define MAX_NUMBER_DIGITS 18

static const char *const camera_folders[CAMERAS] = {"image_0", "image_1", "image_2", "image_3"};

static bool is_sequence(const folder *folder) {
    for (int camera = 0; camera < CAMERAS; camera++)
        if (folder_find(folder, camera_folders[camera]))
            return true;
    return false;
}

/* The download's own folders, which lie above the sequences. */
static const char *find_wrapper(const folder *folder) {
    const char *name = folder_find(folder, "sequences");
    if (!name && folder_has_child(folder, "dataset/sequences"))
        name = "dataset";
    return name;
}

/* The calibration download makes a folder for every sequence: only those with images count. */
static bool entry_is_sequence(const folder *parent, const folder_entry *entry) {
    if (!folder_entry_is_child(parent, entry))
        return false;
    bool found = false;
    for (int camera = 0; !found && camera < CAMERAS; camera++) {
        char *name = memory_print("%s/%s", entry->name, camera_folders[camera]);
        found = folder_has_child(parent, name);
        free(name);
    }
    return found;
}

static bool recognise(const folder *root) {
    if (is_sequence(root))
        return folder_find(root, "calib.txt") || folder_find(root, "times.txt");
    for (size_t i = 0; i < root->count; i++)
        if (entry_is_sequence(root, &root->entries[i]))
            return true;
    return find_wrapper(root) != NULL;
}

static int compare_names(const void *a, const void *b) {
    return natural_compare(*(const char *const *)a, *(const char *const *)b);
}

static const char *find_only_sequence(const folder *parent, error *error) {
    const char **names = memory_zeroed(parent->count, sizeof(char *));
    size_t count = 0;
    for (size_t i = 0; i < parent->count; i++)
        if (entry_is_sequence(parent, &parent->entries[i]))
            names[count++] = parent->entries[i].name;
    qsort(names, count, sizeof(char *), compare_names);
    if (count == 0)
        layout_mismatch(&layout_kitti, parent, error);
    if (count > 1) {
        char *example = folder_join(parent, names[0]);
        error_format(error, ERROR_INPUT, "%s holds %zu sequences; give the path of one, such as %s. They are",
                     parent->path, count, example);
        free(example);
        for (size_t i = 0; i < count; i++)
            error_format(error, ERROR_INPUT, "%s%s %s", error->message, i ? "," : "", names[i]);
    }
    const char *only = count == 1 ? names[0] : NULL;
    free(names);
    return only;
}

static bool has_cameras(const folder *sequence, int left_camera, int how_many) {
    return !!folder_find(sequence, camera_folders[left_camera]) +
               !!folder_find(sequence, camera_folders[left_camera + 1]) >=
           how_many;
}

static int choose_left_camera(const folder *sequence) {
    if (has_cameras(sequence, GREY_LEFT, SIDES))
        return GREY_LEFT;
    return has_cameras(sequence, COLOUR_LEFT, SIDES) || !has_cameras(sequence, GREY_LEFT, 1) ? COLOUR_LEFT
                                                                                             : GREY_LEFT;
}

/* -1 unless the name is a number and an extension. */
static int64_t number_of(const char *name) {
    size_t digits = strspn(name, DIGITS);
    return digits && digits <= MAX_NUMBER_DIGITS && name + digits == strrchr(name, '.')
               ? strtoll(name, NULL, 10)
               : -1;
}

static bool list_camera(const folder *sequence, int camera, image_list *list, error *error) {
    const char *name = folder_find(sequence, camera_folders[camera]);
    folder images;
    bool ok = folder_list_child(&images, sequence, name ? name : camera_folders[camera], error);
    for (size_t i = 0; ok && i < images.count; i++)
        if (folder_entry_is_image(&images.entries[i]) && number_of(images.entries[i].name) >= 0)
            image_list_add(list, &images, images.entries[i].name, 0);
    if (ok && list->count == 0)
        ok = error_set(error, ERROR_INPUT,
                       "%s holds no images named by number, such as 000000.png; put them there, or for other "
                       "names set source.layout to folders",
                       images.path);
    folder_free(&images);
    return ok;
}

static void find_number_range(const inventory *inventory, size_t *first, size_t *last) {
    *first = SIZE_MAX;
    *last = 0;
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < inventory->images[side].count; i++) {
            size_t number = (size_t)number_of(inventory->images[side].files[i].name);
            *first = number < *first ? number : *first;
            *last = number > *last ? number : *last;
        }
    }
}

/* Gives every number from the first image's to the last's a pair, so that Frame.index follows the lines of
 * times.txt and of the ground truth even where both images are missing. */
static bool pair_by_number(inventory *inventory, const char *path, const time_list *times, error *error) {
    size_t first, last;
    find_number_range(inventory, &first, &last);
    size_t count = last - first + 1;
    /* An excerpt may come with all of times.txt, or with just its own lines. */
    size_t first_line = times->count == count ? 0 : first;
    if (first_line + count > times->count)
        return error_set(
            error, ERROR_INPUT,
            "%s:%d: a time is missing: the file has %zu, but the images run to number %zu and need %zu; "
            "use the sequence's whole times.txt",
            path, times->gap_line, times->count, last, last + 1);
    pair_entry *pairs = memory_zeroed(count, sizeof *pairs);
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < inventory->images[side].count; i++) {
            const image_file *file = &inventory->images[side].files[i];
            const image_file **place = &pairs[(size_t)number_of(file->name) - first].files[side];
            /* Of copies in two formats, the same one wins in whatever order they were listed. */
            if (!*place || strcmp(file->name, (*place)->name) > 0)
                *place = file;
        }
    }
    for (size_t i = 0; i < count; i++)
        pairs[i].time_ns = times->times_ns[first_line + i];
    inventory->pairs = pairs;
    inventory->pair_count = count;
    inventory->has_times = true;
    return true;
}

static bool read_sequence(const folder *sequence, inventory *inventory, error *error) {
    inventory->left_camera = choose_left_camera(sequence);
    inventory_find_calibration(inventory, sequence);
    for (int side = 0; side < SIDES; side++)
        if (!list_camera(sequence, inventory->left_camera + side, &inventory->images[side], error))
            return false;
    const char *name = folder_find(sequence, "times.txt");
    if (!name) {
        log_warning("%s has no times.txt, so source.rate gives the times", sequence->path);
        return pairing_by_name(inventory, error);
    }
    char *path = folder_join(sequence, name);
    time_list times;
    bool ok = times_read(path, &times, error) && pair_by_number(inventory, path, &times, error);
    free(times.times_ns);
    free(path);
    return ok;
}

static bool read_dataset(const folder *root, const source_settings *settings, inventory *inventory,
                         error *error) {
    if (is_sequence(root))
        return read_sequence(root, inventory, error);
    const char *name = find_wrapper(root);
    if (!name)
        name = find_only_sequence(root, error);
    if (!name)
        return false;
    folder child;
    bool ok =
        folder_list_child(&child, root, name, error) && read_dataset(&child, settings, inventory, error);
    folder_free(&child);
    return ok;
}

const layout layout_kitti = {
    .name = "kitti",
    .expects = "an odometry sequence's image_0 and image_1 (or image_2 and image_3), calib.txt and times.txt",
    .recognise = recognise,
    .read = read_dataset,
};

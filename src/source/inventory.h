/* What a layout finds on disk: each side's image files, the pairs that they make, and perhaps a rig. It
 * starts zeroed and owns all that it points to. The thread that opens the source fills it; after that, any
 * thread may read it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "camera/rig.h"
#include "image/image.h"
#include "source/folder.h"

typedef struct image_file {
    char *path;
    const char *name; /* the end of `path` */
    int64_t time_ns;  /* where the layout pairs by time */
    size_t message;   /* in a bag, which of its messages this is; `path` then only names it */
    size_t epoch;     /* how often the clock had stepped back before it was captured */
} image_file;

typedef struct image_list {
    size_t count, capacity;
    image_file *files;
    bool is_depth; /* an RGB-D camera's, in the right side's place */
} image_list;

/* One value of Frame.index. */
typedef struct pair_entry {
    const image_file *files[SIDES]; /* NULL where the image is missing */
    int64_t time_ns;
    int64_t images_lost_after; /* by a damaged bag, between this pair and the next */
} pair_entry;

typedef struct inventory {
    image_list images[SIDES];
    int64_t first_index; /* the Frame.index of pairs[0]; 0 except in a recording */
    size_t pair_count;
    pair_entry *pairs;
    bool has_times;        /* else source.rate gives them */
    bool has_final_pixels; /* slamd has converted them before, as in a recording */
    int64_t images_lost_at_start;
    const char *loss_cause; /* of the first lost images, with its cure; a constant */
    const char *cut_file;   /* the bag's last file, if its end is missing; not owned */
    size_t break_count;
    int64_t *breaks; /* rising: each Frame.index that starts a new segment */

    /* The dataset's own rig is one of these, or none. */
    rig (*fixed_rig)(void);
    char *calibration_paths[SIDES]; /* the second is NULL unless there is a file a side */
    const lens *depth_camera;       /* an RGB-D camera's lens, for images of `depth_camera_size` */
    image depth_camera_size;
    const char *topics[SIDES]; /* of a bag's images, to find their cameras in a calibration; not owned */
    bool says_raw;             /* the images are not rectified, although fixed_rig is */
    bool says_rectified;       /* the input calls its images so, whichever calibration the config names */

    char *imu_path, *imu_calibration_path; /* the dataset's own, or NULL */
} inventory;

void inventory_free(inventory *inventory);

/* Notes the folder's calibration, if it has one under a usual name. */
void inventory_find_calibration(inventory *inventory, const folder *folder);

/* Likewise its IMU's samples and calibration. */
void inventory_find_imu(inventory *inventory, const folder *root);

void image_list_append(image_list *list, image_file file); /* takes over its path */
void image_list_add(image_list *list, const folder *folder, const char *name, int64_t time_ns);

/* Adds every image in the folder. It is an ERROR_INPUT if there is none. */
bool image_list_add_folder(image_list *list, const folder *folder, error *error);

const char *side_name(int side);

/* The same, or "depth". */
const char *image_list_name(const image_list *list, int side);

#include "source/sample/export.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "image/encode.h"
#include "source/sample/export_euroc.h"
#include "source/sample/export_tum.h"
#include "source/sample/path.h"
#include "source/sample/sample.h"

enum { NEWCOLLEGE, KITTI, FOLDERS, EUROC, TUM_RGBD };

struct export_layout {
    const char *name;
    const char *image_folders[SIDES];
    const export_text *texts; /* of its own, or NULL */
};

static const export_layout layouts[] = {
    [NEWCOLLEGE] = {"newcollege", {"StereoImages_rendered", "StereoImages_rendered"}, NULL},
    [KITTI] = {"kitti", {"image_0", "image_1"}, NULL},
    [FOLDERS] = {"folders", {"left", "right"}, NULL},
    [EUROC] = {"euroc", {"mav0/cam0/data", "mav0/cam1/data"}, export_euroc_texts},
    [TUM_RGBD] = {"tum-rgbd", .texts = export_tum_texts},
};

const export_layout *export_layout_find(const char *name, error *error) {
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (strcasecmp(name, layouts[i].name) == 0)
            return &layouts[i];
    error_format(error, ERROR_CONFIG,
                 "cannot write the layout '%s'; use newcollege, kitti, euroc, folders or tum-rgbd", name);
    return NULL;
}

bool export_has_config(const export_plan *plan) {
    if (plan->layout != &layouts[NEWCOLLEGE])
        return plan->layout == &layouts[FOLDERS] || export_has_depth(plan);
    rig ours = plan->rig, implied = sample_default_rig();
    return ours.width != implied.width || ours.height != implied.height || ours.fx != implied.fx ||
           ours.fy != implied.fy || ours.cx != implied.cx || ours.cy != implied.cy ||
           ours.baseline_m != implied.baseline_m;
}

bool export_has_imu(const export_plan *plan) {
    return plan->layout == &layouts[EUROC];
}

bool export_has_depth(const export_plan *plan) {
    return plan->layout == &layouts[TUM_RGBD];
}

/* Makes each folder that the joined path names before its last slash. */
static bool folders_make(const char *folder, const char *name, error *error) {
    char *path = memory_print("%s/%s", folder, name);
    bool made = true;
    for (char *slash = strchr(path + 1, '/'); made && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            made = error_set(error, ERROR_OUTPUT,
                             "cannot make the folder '%s': %s; choose a place you can write to", path,
                             strerror(errno));
        *slash = '/';
    }
    free(path);
    return made;
}

/* The caller frees it. */
static char *image_name(const export_plan *plan, int64_t index, int side) {
    if (export_has_depth(plan))
        return export_tum_name(plan, index, side);
    const char *folder = plan->layout->image_folders[side];
    if (plan->layout == &layouts[NEWCOLLEGE])
        return memory_print("%s/rectified_StereoImage__%017.6f-%s.pnm", folder,
                            (double)index / SAMPLE_RATE_HZ, side == LEFT ? "left" : "right");
    if (plan->layout == &layouts[EUROC])
        return memory_print("%s/%" PRId64 ".png", folder, export_euroc_time_ns(plan, index));
    return memory_print("%s/%06" PRId64 ".png", folder, index);
}

/* The index that an image with this file name would have. */
static double image_index(const export_plan *plan, const char *name) {
    if (plan->layout == &layouts[EUROC] || export_has_depth(plan))
        return round((strtod(name, NULL) * (export_has_depth(plan) ? 1e9 : 1) -
                      (double)export_euroc_time_ns(plan, 0)) /
                     PATH_FRAME_NS);
    double number = strtod(name + strcspn(name, "0123456789"), NULL);
    return round(plan->layout == &layouts[NEWCOLLEGE] ? number * SAMPLE_RATE_HZ : number);
}

/* `prefix` starts at the dataset's folder, and ends with a slash. */
static bool plan_writes_folder(const export_plan *plan, const char *prefix) {
    bool is_written = false;
    for (int side = 0; side < SIDES; side++) {
        char *image = image_name(plan, 0, side);
        is_written |= text_after(image, prefix) != NULL;
        free(image);
    }
    for (const export_text *text = plan->layout->texts; text && text->name; text++)
        is_written |= text_after(text->name, prefix) != NULL;
    return is_written;
}

/* `name` starts at the dataset's folder. */
static bool plan_writes_file(const export_plan *plan, const char *name) {
    bool is_written = false;
    for (const export_text *text = plan->layout->texts; text && text->name; text++)
        is_written |= strcmp(name, text->name) == 0;
    const char *slash = strrchr(name, '/');
    if (!slash)
        return is_written || strcmp(name, "README.txt") == 0 || strcmp(name, "poses.txt") == 0 ||
               (export_has_config(plan) && strcmp(name, EXPORT_CONFIG_NAME) == 0) ||
               (plan->layout == &layouts[KITTI] &&
                (strcmp(name, "calib.txt") == 0 || strcmp(name, "times.txt") == 0));
    double index = image_index(plan, slash + 1);
    for (int side = 0; side < SIDES && index >= 0 && index < (double)plan->frame_count; side++) {
        char *planned = image_name(plan, (int64_t)index, side);
        is_written |= strcmp(name, planned) == 0;
        free(planned);
    }
    return is_written;
}

static bool folder_clear(const export_plan *plan, const char *prefix, bool removes, error *error);

static bool entry_clear(const export_plan *plan, const char *name, bool removes, error *error) {
    char *path = memory_print("%s/%s", plan->folder, name), *prefix = memory_print("%s/", name);
    struct stat status = {0};
    lstat(path, &status);
    bool is_clear;
    if (S_ISDIR(status.st_mode) && plan_writes_folder(plan, prefix))
        is_clear = folder_clear(plan, prefix, removes, error);
    else if (!S_ISREG(status.st_mode) || !plan_writes_file(plan, name))
        is_clear = error_set(error, ERROR_OUTPUT,
                             "'%s' is not empty: it holds '%s', which is no part of the new dataset; name a "
                             "new or empty folder",
                             plan->folder, name);
    else if (path_leads_to(plan->config_file, &status))
        is_clear = error_set(error, ERROR_OUTPUT,
                             "the sample would overwrite its config '%s'; name another folder", path);
    else if (text_file_was_read(&status))
        is_clear = error_set(error, ERROR_OUTPUT,
                             "the sample would overwrite its input '%s'; name another folder", path);
    else
        is_clear = output_may_replace(
            &(output_request){.kind = "sample's file", .overwrites = plan->overwrites}, path, &status, error);
    if (is_clear && removes && S_ISREG(status.st_mode))
        unlink(path);
    free(prefix);
    free(path);
    return is_clear;
}

/* Checks that all in this part of the dataset may be replaced and, with `removes`, removes it. */
static bool folder_clear(const export_plan *plan, const char *prefix, bool removes, error *error) {
    char *path = memory_print("%s/%s", plan->folder, prefix);
    DIR *folder = opendir(path);
    bool is_clear =
        folder || error_set(error, ERROR_OUTPUT, "cannot write into '%s': %s; name a new or empty folder",
                            plan->folder, strerror(errno));
    for (const struct dirent *entry; folder && is_clear && (entry = readdir(folder));) {
        char *name = memory_print("%s%s", prefix, entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            is_clear = entry_clear(plan, name, removes, error);
        free(name);
    }
    if (folder)
        closedir(folder);
    free(path);
    return is_clear;
}

/* A dataset on its way to the disk. */
typedef struct writer {
    const export_plan *plan;
    sample *sample;
    image image;
} writer;

/* Twelve numbers on a line, with the digits that bring the same doubles back. */
static void matrix_print(FILE *file, const double matrix[12]) {
    for (int i = 0; i < 12; i++)
        fprintf(file, "%.16e%c", matrix[i], i < 11 ? ' ' : '\n');
}

static void note_print(FILE *file, const export_plan *plan, const sample *sample) {
    (void)sample;
    fprintf(file,
            "These images are rendered, by `slamd sample` " SLAMD_VERSION ". No camera took them.\n\n"
            "%s: %" PRId64 ", at %d Hz. ",
            export_has_depth(plan) ? "Images with exact depth" : "Rectified stereo pairs", plan->frame_count,
            SAMPLE_RATE_HZ);
    if (plan->flight)
        fprintf(file, "They follow a given trajectory from its time %" PRId64 " ns.\n\n",
                plan->flight->start_ns);
    else
        fprintf(file, "They start at time 0, and a lap of the loop takes %" PRId64 ".\n\n",
                sample_lap_frames());
    fputs(
        "poses.txt has the exact pose of the left camera, a line a pair, in KITTI's format: the 3x4 matrix\n"
        "[R | t], row by row, that takes points from that camera to the first. The axes are x right, y down\n"
        "and z forward, in metres.\n",
        file);
    const sample_effects *effects = &plan->effects;
    if (export_has_imu(plan))
        fprintf(file,
                "\nmav0/state_groundtruth_estimate0 has the exact state of the body, with z up.\nThe IMU is "
                "%s.\n",
                export_has_real_imu(plan) ? "a real log"
                : effects->has_exact_imu  ? "simulated, without errors"
                                          : "simulated, with noise and biases");
    fprintf(file,
            "\nSensor noise: %g grey levels. Motion blur: %g ms. Changing exposure: %s. Moving box: %s.\n",
            effects->sensor.noise_greys, (double)effects->shutter_ns / 1e6,
            effects->sensor.changes_exposure ? "yes" : "no", effects->has_mover ? "yes" : "no");
}

static void times_print(FILE *file, const export_plan *plan, const sample *sample) {
    (void)sample;
    for (int64_t index = 0; index < plan->frame_count; index++)
        fprintf(file, "%.6f\n", (double)index / SAMPLE_RATE_HZ);
}

/* KITTI's readers expect the colour pair's P2 and P3 as well. */
static void calibration_print(FILE *file, const export_plan *plan, const sample *sample) {
    (void)sample;
    const rig *rig = &plan->rig;
    for (int camera = 0; camera < 4; camera++) {
        double shift = camera % SIDES == RIGHT ? -rig->fx * rig->baseline_m : 0;
        fprintf(file, "P%d: ", camera);
        matrix_print(file, (double[12]){rig->fx, 0, rig->cx, shift, 0, rig->fy, rig->cy, 0, 0, 0, 1, 0});
    }
}

static void config_print(FILE *file, const export_plan *plan, const sample *sample) {
    (void)sample;
    const rig *rig = &plan->rig;
    fprintf(file,
            "# Plays the rendered images in this folder.\n"
            "source:\n  path: .\n  layout: %s\n  rate: %d\n"
            "camera:\n  width: %d\n  height: %d\n  fx: %.17g\n  fy: %.17g\n  cx: %.17g\n  cy: %.17g\n"
            "  baseline: %.17g\n",
            plan->layout->name, SAMPLE_RATE_HZ, rig->width, rig->height, rig->fx, rig->fy, rig->cx, rig->cy,
            rig->baseline_m);
}

static void poses_print(FILE *file, const export_plan *plan, const sample *sample) {
    for (int64_t index = 0; index < plan->frame_count; index++) {
        double pose[12];
        sample_pose(sample, index, pose);
        matrix_print(file, pose);
    }
}

static bool writer_write_text(const writer *writer, const char *name,
                              void print(FILE *, const export_plan *, const sample *), error *error) {
    if (!folders_make(writer->plan->folder, name, error))
        return false;
    char *path = memory_print("%s/%s", writer->plan->folder, name);
    FILE *file = fopen(path, "wx");
    bool written = file != NULL;
    if (file) {
        print(file, writer->plan, writer->sample);
        written = !ferror(file);
        written = fclose(file) == 0 && written;
    }
    if (!written)
        error_format(error, ERROR_OUTPUT,
                     "cannot write '%s': %s; choose a place with room that you can write to", path,
                     strerror(errno));
    free(path);
    return written;
}

static bool writer_write_texts(const writer *writer, error *error) {
    if (!writer_write_text(writer, "README.txt", note_print, error) ||
        !writer_write_text(writer, "poses.txt", poses_print, error))
        return false;
    for (const export_text *text = writer->plan->layout->texts; text && text->name; text++)
        if (!writer_write_text(writer, text->name, text->print, error))
            return false;
    if (writer->plan->layout == &layouts[KITTI])
        return writer_write_text(writer, "calib.txt", calibration_print, error) &&
               writer_write_text(writer, "times.txt", times_print, error);
    return !export_has_config(writer->plan) ||
           writer_write_text(writer, EXPORT_CONFIG_NAME, config_print, error);
}

static bool writer_write_image(const writer *writer, int64_t index, int side, error *error) {
    const image *image = &writer->image;
    char *name = image_name(writer->plan, index, side),
         *path = memory_print("%s/%s", writer->plan->folder, name);
    bool written = index > 0 || folders_make(writer->plan->folder, name, error);
    if (side == RIGHT && export_has_depth(writer->plan)) {
        written = written && export_tum_write_depth(writer->plan, writer->sample, index, path, error);
    } else {
        sample_render(writer->sample, index, side, image);
        written =
            written && (writer->plan->layout == &layouts[NEWCOLLEGE] ? image_write_pnm : image_write_png)(
                           path, image->pixels, image->width, image->height, 1, error);
    }
    free(name);
    free(path);
    return written;
}

static bool writer_write_images(const writer *writer, error *error) {
    const export_plan *plan = writer->plan;
    bool written = true;
    for (int64_t index = 0; written && index < plan->frame_count; index++) {
        log_progress("writing pair %" PRId64 " of %" PRId64, index + 1, plan->frame_count);
        for (int side = 0; written && side < SIDES; side++)
            written = writer_write_image(writer, index, side, error);
    }
    return written;
}

static bool writer_run(writer *writer, error *error) {
    const export_plan *plan = writer->plan;
    writer->image = (image){plan->rig.width, plan->rig.height, .pixels = NULL};
    writer->image.pixels = malloc(image_bytes(&writer->image));
    if (!writer->image.pixels)
        return error_set(error, ERROR_OUTPUT,
                         "out of memory for a %dx%d image; set a smaller camera.width and camera.height",
                         plan->rig.width, plan->rig.height);
    writer->sample = sample_open_flight(&plan->rig, plan->effects, plan->flight, error);
    if (!writer->sample)
        return false;
    return (writer_write_texts(writer, error) && writer_write_images(writer, error)) ||
           error_set(error, ERROR_OUTPUT, "%s. '%s' is incomplete: remove it before trying again",
                     error->message, plan->folder);
}

bool export_write(const export_plan *plan, error *error) {
    if (!folders_make(plan->folder, "", error) || !folder_clear(plan, "", false, error) ||
        !folder_clear(plan, "", true, error))
        return false;
    writer writer = {.plan = plan};
    bool written = writer_run(&writer, error);
    sample_close(writer.sample);
    free(writer.image.pixels);
    return written;
}

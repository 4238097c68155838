#include "camera/calibration.h"

#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/rectify.h"

/* The first format that recognises a file reads it, so those with common keys come last. */
static const calibration_format *const formats[] = {
    &calibration_basalt,    &calibration_depthai,    &calibration_opencv_xml, &calibration_zed,
    &calibration_ros_ost,   &calibration_kalibr,     &calibration_euroc,      &calibration_vins,
    &calibration_stella,    &calibration_orb_slam,   &calibration_opencv,     &calibration_ros,
    &calibration_scavislam, &calibration_middlebury, &calibration_kitti_raw,  &calibration_kitti,
};

static const calibration_format *recognise(const text_file *file, error *error) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->recognise(file))
            return formats[i];
    if (text_contains(file, "gyroscope_noise_density")) {
        error_format(error, ERROR_CONFIG,
                     "%s is a calibration of an IMU, without cameras; name it in imu.calibration instead",
                     file->path);
        return NULL;
    }
    error_format(error, ERROR_CONFIG,
                 "%s is not a calibration that slamd knows; for rectified images set camera.fx, fy, cx, cy "
                 "and baseline, or use",
                 file->path);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        error_format(error, ERROR_CONFIG, "%s%s %s", error->message, i ? "," : "", formats[i]->name);
    return NULL;
}

static bool check_files(const calibration_format *format, const text_file *files, int count, error *error) {
    if (count < format->min_files)
        return error_set(
            error, ERROR_CONFIG,
            "%s is %s, which describes one camera; list both, as in camera.calibration: [LEFT, RIGHT]",
            files->path, format->name);
    if (count > format->max_files)
        return error_set(error, ERROR_CONFIG,
                         "%s is %s, which describes the whole rig; remove %s from camera.calibration",
                         files->path, format->name, files[1].path);
    const calibration_format *second = count > 1 ? recognise(&files[1], error) : format;
    if (second && second != format)
        return error_set(error, ERROR_CONFIG, "%s is %s, but %s is %s; list two files of one calibration",
                         files->path, format->name, files[1].path, second->name);
    return second != NULL;
}

static void read_mounting(const calibration_format *format, const calibration_input *input, rig *result) {
    rig mounted = *result;
    error fault;
    if (format->read_mounting(input, &mounted, &fault))
        *result = mounted;
    else if (input->options->mounting_fault)
        *input->options->mounting_fault = fault;
}

bool calibration_parse(const text_file *files, int count, const calibration_options *options, rig *rig,
                       error *error) {
    const calibration_format *format = recognise(files, error);
    bool reads_one = format && format->read_one && options->has_depth && count == 1;
    if (!format || (!reads_one && !check_files(format, files, count, error)) ||
        (!format->has_numbered_cameras && !camera_pair_check_unused(options, files->path, error)))
        return false;
    calibration_input input = {.count = count, .files = files, .options = options};
    yaml_document_t documents[CALIBRATION_MAX_FILES];
    int loaded = 0, to_load = format->load ? count : 0;
    for (; loaded < to_load && format->load(&files[loaded], &documents[loaded], error); loaded++)
        input.roots[loaded] = field_root(&documents[loaded], files[loaded].path);
    stereo_model stereo = {.configured_baseline_m = options->baseline_m};
    bool ok = loaded == to_load && (reads_one ? format->read_one : format->read)(&input, &stereo, error) &&
              rectify_stereo_model(&stereo, options, rig, error);
    if (ok && format->read_mounting)
        read_mounting(format, &input, rig);
    while (loaded > 0)
        yaml_document_delete(&documents[--loaded]);
    return ok;
}

bool calibration_of_lens(const lens *lens, image size, const calibration_options *options, rig *rig,
                         error *error) {
    return rectify_stereo_model(&(stereo_model){.sizes = {size}, .lenses = {*lens}}, options, rig, error);
}

void calibration_list_cameras(const char *path, camera_list *list) {
    *list = (camera_list){0};
    error unused; /* calibration_read reports it */
    text_file file;
    if (!text_file_read(&file, path, CALIBRATION_MAX_BYTES, ERROR_CONFIG, &unused))
        return;
    yaml_document_t document;
    const calibration_format *format = recognise(&file, &unused);
    if (format && format->list_cameras && format->load(&file, &document, &unused)) {
        field root = field_root(&document, path);
        format->list_cameras(&root, list);
        yaml_document_delete(&document);
    }
    text_file_free(&file);
}

bool calibration_read(const char *const *paths, int count, const calibration_options *options, rig *rig,
                      error *error) {
    if (count < 1 || count > CALIBRATION_MAX_FILES)
        return error_set(error, ERROR_CONFIG, "a calibration is one file or two, not %d", count);
    text_file files[CALIBRATION_MAX_FILES];
    int read = 0;
    while (read < count &&
           text_file_read(&files[read], paths[read], CALIBRATION_MAX_BYTES, ERROR_CONFIG, error))
        read++;
    bool ok = read == count && calibration_parse(files, count, options, rig, error);
    while (read > 0)
        text_file_free(&files[--read]);
    return ok;
}

#include "camera/calibration.h"

#include "base/memory.h"
#include "camera/calibration_format.h"

static const calibration_format *const formats[] = {
    &calibration_kitti,
};

static bool read_by_content(const text_file *file, int left_camera, rig *rig, error *error) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->recognise(file))
            return formats[i]->read(file, left_camera, rig, error);
    error_format(error, ERROR_CONFIG,
                 "%s is not a calibration that slamd knows; set camera.fx, fy, cx, cy and baseline, or use",
                 file->path);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        error_format(error, ERROR_CONFIG, "%s%s %s", error->message, i ? "," : "", formats[i]->description);
    return false;
}

bool calibration_parse(const text_file *files, int count, const calibration_options *options, rig *rig,
                       error *error) {
    return count > 0 && read_by_content(files, options->left_camera, rig, error);
}

bool calibration_read(const char *const *paths, int count, const calibration_options *options, rig *rig,
                      error *error) {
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

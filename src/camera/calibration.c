#include "camera/calibration.h"

#include "base/memory.h"
#include "camera/calibration_format.h"

#define CALIBRATION_MAX_BYTES (1 << 20)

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

bool calibration_read(const char *path, int left_camera, rig *rig, error *error) {
    text_file file;
    if (!text_file_read(&file, path, CALIBRATION_MAX_BYTES, ERROR_CONFIG, error))
        return false;
    bool ok = read_by_content(&file, left_camera, rig, error);
    text_file_free(&file);
    return ok;
}

#include "source/stream/camera_devices.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/source_rig.h"
#include "source/stream/stream_kind.h"

#define SLOW_RATE_SHARE 0.95

/* By name too, so that a camera that is not plugged in is reported as one. */
static bool path_is_device(const char *path) {
    struct stat status;
    return path && (strncmp(path, "/dev/video", strlen("/dev/video")) == 0 ||
                    strncmp(path, "/dev/v4l/", strlen("/dev/v4l/")) == 0 ||
                    (stat(path, &status) == 0 && S_ISCHR(status.st_mode)));
}

bool camera_devices_probe(const source_settings *settings) {
    return path_is_device(settings->path) || path_is_device(settings->left) ||
           path_is_device(settings->right);
}

static bool name_devices(camera_devices *camera, const source_settings *settings, error *error) {
    if (path_is_device(settings->path)) {
        camera->devices[camera->count++] = (v4l2_device){.path = settings->path, .descriptor = -1};
        camera->name = memory_print("%s", settings->path);
        camera->split = split_of_stream(settings);
        return true;
    }
    if (!settings->left || !settings->right || strcmp(settings->left, settings->right) == 0 ||
        settings->split != SPLIT_NONE)
        return error_set(error, ERROR_CONFIG,
                         "source.left and source.right must name two cameras, without source.split; give one "
                         "that sends both sides in "
                         "a frame as the input, or in source.path");
    camera->devices[camera->count++] = (v4l2_device){.path = settings->left, .descriptor = -1};
    camera->devices[camera->count++] = (v4l2_device){.path = settings->right, .descriptor = -1};
    camera->name = memory_print("%s with %s", settings->left, settings->right);
    return true;
}

static int side_around(double centre) {
    return isnan(centre) ? 1 : (int)fmin(fmax(round(2 * centre), 1), IMAGE_MAX_SIDE);
}

/* One side's size. Where nothing states it, the principal point is assumed to be the centre. `right` gets the
 * right camera's size only if the calibration gives it another. */
static bool request_size(const camera_settings *camera, v4l2_request *request, image *right, error *error) {
    request->width = camera->width ? camera->width : side_around(camera->cx);
    request->height = camera->height ? camera->height : side_around(camera->cy);
    request->is_size_guessed = !camera->width && !camera->height;
    const char *const *paths = (const char *const *)camera->calibration.items;
    int count = camera->calibration.count;
    if (!count)
        return true;
    calibration_notes notes = {0};
    calibration_options options = source_rig_options(camera, &(inventory){0}, (image[SIDES]){{0}});
    options.notes = &notes;
    rig rig;
    if (!calibration_read(paths, count, &options, &rig, error))
        return false;
    image left = rig_input_size(&rig, LEFT);
    request->width = left.width;
    request->height = left.height;
    if (!source_rig_fits(&rig, RIGHT, &left))
        *right = rig_input_size(&rig, RIGHT);
    request->is_size_guessed &= notes.adopts_size;
    return true;
}

static bool device_choose_mode(const v4l2_device *device, const v4l2_request *request, v4l2_mode *mode,
                               error *error) {
    if (v4l2_modes_choose(device->descriptor, request, mode))
        return true;
    if (request->pixel_format == PIXELS_AUTO)
        error_format(error, ERROR_INPUT,
                     "%s has no pixel format that slamd reads; let ffmpeg convert it: `ffmpeg -f v4l2 -i %s "
                     "-vf fps=source_fps -pix_fmt gray -f yuv4mpegpipe - | slamd CONFIG.yaml -`",
                     device->path, device->path);
    else
        error_format(error, ERROR_CONFIG, "%s lacks the format in source.pixel_format; set that to auto",
                     device->path);
    v4l2_modes_append(device->descriptor, error);
    return false;
}

static bool resolve_rig(const camera_devices *camera, const config *config, const v4l2_mode *mode,
                        const image *right, source_info *info, error *error) {
    image side = {.width = mode->width, .height = mode->height};
    if (!split_halve(camera->split, camera->name, &side, error) || side.width < 1 || side.height < 1 ||
        side.width > IMAGE_MAX_SIDE || side.height > IMAGE_MAX_SIDE)
        error_format(error, ERROR_INPUT,
                     "%s gives %dx%d, which is past the limit of %d pixels a side or cannot be halved; set "
                     "camera.width and camera.height to one side's size",
                     camera->name, mode->width, mode->height, IMAGE_MAX_SIDE);
    else if (stream_kind_resolve_info(config,
                                      (image[]){side, camera->count == SIDES && right->width ? *right : side},
                                      info, error))
        return true;
    if (camera->count == 1)
        error_format(error, error->code, "%s. One device's frames hold both sides, so they are twice as %s",
                     error->message, camera->split == SPLIT_TOP_BOTTOM ? "high" : "wide");
    v4l2_modes_append(camera->devices->descriptor, error);
    return false;
}

static bool configure_right(camera_devices *camera, v4l2_request request, const rig *rig, error *error) {
    v4l2_device *right = &camera->devices[RIGHT];
    request.width = rig_input_size(rig, RIGHT).width;
    request.height = rig_input_size(rig, RIGHT).height;
    request.is_size_guessed = false;
    v4l2_mode mode;
    if (!v4l2_device_open(right, right->path, error) || !device_choose_mode(right, &request, &mode, error))
        return false;
    if (mode.width == request.width && mode.height == request.height)
        return v4l2_device_configure(right, &mode, error);
    error_format(error, ERROR_INPUT,
                 "%s has no %dx%d; both cameras' images must have one size, unless the calibration states "
                 "another for each",
                 right->path, request.width, request.height);
    v4l2_modes_append(right->descriptor, error);
    return false;
}

static void log_mode(const camera_devices *camera, const config *config, source_info *info) {
    const v4l2_device *first = camera->devices;
    double rate_hz = v4l2_rate_hz(first->mode.interval), wanted_hz = config->source.rate_hz;
    info->rate_hz = rate_hz > 0 ? rate_hz : wanted_hz;
    char format[V4L2_NAME_BYTES];
    log_info("playing %s (camera, %s): pairs of %dx%d at %.4g Hz in %s", camera->name, first->model,
             info->rig.width, info->rig.height, info->rate_hz,
             v4l2_format_name(first->mode.encoding->code, format));
    if (info->rate_hz < SLOW_RATE_SHARE * wanted_hz)
        log_warning("source.rate is %g, but %s reaches only %.4g Hz at this size%s", wanted_hz, first->path,
                    info->rate_hz,
                    config->source.pixel_format == PIXELS_AUTO ? "" : "; try source.pixel_format: auto");
}

bool camera_devices_open(camera_devices *camera, const config *config, source_info *info, error *error) {
    v4l2_device *first = camera->devices;
    v4l2_request request = {.rate_hz = config->source.rate_hz, .pixel_format = config->source.pixel_format};
    image right = {0};
    if (!name_devices(camera, &config->source, error) || !v4l2_device_open(first, first->path, error) ||
        !request_size(&config->camera, &request, &right, error))
        return false;
    image whole = split_whole_size(camera->split, &(image){.width = request.width, .height = request.height});
    request.width = whole.width;
    request.height = whole.height;
    *info = (source_info){.layout = "camera", .path = camera->name, .is_camera = true};
    v4l2_mode mode;
    if (!device_choose_mode(first, &request, &mode, error) ||
        !resolve_rig(camera, config, &mode, &right, info, error) ||
        !v4l2_device_configure(first, &mode, error) ||
        (camera->count == SIDES && !configure_right(camera, request, &info->rig, error)))
        return false;
    log_mode(camera, config, info);
    return true;
}

void camera_devices_release(camera_devices *camera) {
    for (int i = 0; i < camera->count; i++)
        v4l2_device_close(&camera->devices[i]);
}

void camera_devices_close(camera_devices *camera) {
    camera_devices_release(camera);
    free(camera->name);
}

/* Another camera may now have this device number, and the calibration would not fit it. */
static bool device_reopen(v4l2_device *device, error *error) {
    v4l2_device fresh;
    bool ok =
        v4l2_device_open(&fresh, device->path, error) &&
        (strcmp(fresh.model, device->model) == 0 ||
         error_set(error, ERROR_INPUT, "%s is now %s, not %s; name the camera by its link in /dev/v4l/by-id",
                   device->path, fresh.model, device->model)) &&
        v4l2_device_configure(&fresh, &device->mode, error);
    device->fault = fresh.fault;
    if (ok)
        *device = fresh;
    else
        v4l2_device_close(&fresh);
    return ok;
}

bool camera_devices_reopen(camera_devices *camera, error *error) {
    for (int i = 0; i < camera->count; i++)
        camera->devices[i].fault = 0;
    for (int i = 0; i < camera->count; i++)
        if (!device_reopen(&camera->devices[i], error))
            return false;
    return true;
}

bool camera_devices_start(camera_devices *camera, error *error) {
    for (int i = 0; i < camera->count; i++)
        if (!v4l2_device_start(&camera->devices[i], error))
            return false;
    return true;
}

bool camera_devices_are_absent(const camera_devices *camera) {
    for (int i = 0; i < camera->count; i++) {
        int fault = camera->devices[i].fault;
        if (fault == ENOENT || fault == ENODEV || fault == ENXIO)
            return true;
    }
    return false;
}

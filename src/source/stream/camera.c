/* A V4L2 stereo camera as a stream. Its thread never waits for the consumer, so the driver always has
 * buffers, and if slamd is too slow it loses the oldest frame, not the newest. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "image/decode.h"
#include "source/conversion.h"
#include "source/pairing.h"
#include "source/stream/camera_devices.h"
#include "source/stream/capture_clock.h"
#include "source/stream/frame_sync.h"
#include "source/stream/stream_kind.h"

/* A device counts as lost when both of these pass without a frame. The first frame may take longer. */
#define SILENCE_NS (2 * NS_PER_S)
#define SILENCE_PERIODS 5
#define STARTUP_NS (3 * NS_PER_S)

#define RETRY_MS 250
#define RETRIES_BEFORE_REASON 8 /* udev takes a moment to set a new node's permissions */

#define UNPAIRED_BEFORE_WARNING 20 /* fewer in a row are normal while the second camera starts */
#define NEAREST_PERIODS 0.55       /* at a larger distance, another frame is nearer */

#define MIN_DAMAGED_TO_FAIL 10 /* many cameras send a few bad frames as they start */

typedef struct camera {
    const config *config;
    camera_devices devices;
    frame_sync sync;
    capture_clock clock;
    int64_t silent_at_ns[SIDES]; /* when each device counts as lost */
    int64_t to_discard;          /* of source.first */
    luma_levels levels[SIDES];
    image_decoder *decoder;
    raw_image raws[SIDES];
    pair_converter *converter;
    image whole; /* a JPEG of both sides, before it is split */

    int64_t unpaired_in_a_row, unpaired_stamps_ns[SIDES];
    _Atomic int64_t tried_count, damaged_count; /* of the pairs that were to be decoded */
    int failed_retries;                         /* of a camera that is connected */
    bool is_lost, has_warned_of_unpaired;
} camera;

static void camera_close(void *state) {
    camera *camera = state;
    camera_devices_close(&camera->devices);
    image_decoder_close(camera->decoder);
    raw_pair_free(camera->raws);
    free(camera->converter);
    free(camera->whole.pixels);
    free(camera);
}

static bool camera_allocate(camera *camera, error *error) {
    const v4l2_mode *mode = &camera->devices.devices->mode;
    camera->converter = conversion_open(&camera->config->source);
    camera->decoder = image_decoder_open(0);
    image_decoder_allow_padding(camera->decoder);
    if (camera->devices.count == SIDES || mode->encoding->setting != PIXELS_MJPEG)
        return true;
    if (mode->width > IMAGE_MAX_SIDE || mode->height > IMAGE_MAX_SIDE)
        return error_set(error, ERROR_INPUT,
                         "%s gives JPEGs of %dx%d, past the limit of %d pixels a side; use a smaller size",
                         camera->devices.name, mode->width, mode->height, IMAGE_MAX_SIDE);
    camera->whole =
        (image){mode->width, mode->height, .pixels = malloc((size_t)mode->width * (size_t)mode->height)};
    return camera->whole.pixels ||
           error_set(error, ERROR_INPUT, "no memory for a %dx%d frame; use a smaller size", mode->width,
                     mode->height);
}

static void *camera_open(const config *config, source_info *info, error *error) {
    camera *camera = memory_zeroed(1, sizeof *camera);
    camera->config = config;
    camera->to_discard = config->source.first;
    if (!camera_devices_open(&camera->devices, config, info, error) || !camera_allocate(camera, error)) {
        camera_close(camera);
        return NULL;
    }
    camera->clock.period_ns = llround(fmax(NS_PER_S / info->rate_hz, 1));
    return camera;
}

static int64_t silence_limit_ns(const camera *camera) {
    int64_t periods_ns = SILENCE_PERIODS * camera->clock.period_ns;
    return periods_ns > SILENCE_NS ? periods_ns : SILENCE_NS;
}

static bool camera_start(camera *camera, error *error) {
    if (!camera_devices_start(&camera->devices, error))
        return false;
    int64_t period_ns = camera->clock.period_ns;
    double tolerance_ns =
        fmin((double)pairing_tolerance_ns(camera->config->source.pair_tolerance_ms, period_ns),
             NEAREST_PERIODS * (double)period_ns);
    camera->sync = (frame_sync){.device_count = camera->devices.count, .tolerance_ns = llround(tolerance_ns)};
    for (int i = 0; i < camera->devices.count; i++) {
        const v4l2_device *device = &camera->devices.devices[i];
        camera->sync.queues[i].max_waiting = device->buffer_count > 3 ? device->buffer_count - 2 : 1;
        camera->silent_at_ns[i] = clock_now_ns() + silence_limit_ns(camera) + STARTUP_NS;
        luma_levels_set(&camera->levels[i], device->mode.encoding->bit_depth,
                        camera->config->source.bit_depth, device->is_limited);
    }
    return true;
}

/* Fills both images from one device's frame, or one from each of two. */
static bool frame_decode(camera *camera, int device_index, const v4l2_frame *frame, const image *images,
                         error *error) {
    const v4l2_device *device = &camera->devices.devices[device_index];
    if (frame->is_damaged)
        return error_set(error, ERROR_INPUT,
                         "%s sent it damaged or incomplete; check the cable and the bus's load",
                         device->path);
    luma_plane plane = {frame->bytes,
                        device->stride,
                        device->mode.encoding->packing,
                        &camera->levels[device_index],
                        device->mode.encoding->pattern,
                        camera->devices.split};
    if (device->mode.encoding->setting == PIXELS_MJPEG) {
        const image *target = camera->whole.pixels ? &camera->whole : &images[device_index];
        if (image_decode_bytes(camera->decoder, device->path, frame->bytes, frame->size, target, error) !=
            DECODE_OK)
            return false;
        if (target != &camera->whole)
            return true;
        plane.bytes = target->pixels;
        plane.stride = (size_t)target->width;
    }
    return luma_split(&plane, &images[device_index], &camera->raws[device_index]) ||
           error_set(error, ERROR_INPUT, "no memory for the 16-bit frames of %s; use a smaller size",
                     device->path);
}

static pair_status group_fill(camera *camera, const frame_group *group, frame_set *pair) {
    error reason;
    camera->tried_count++;
    for (int i = 0; i < camera->devices.count; i++) {
        if (frame_decode(camera, i, &group->frames[i], pair->images, &reason))
            continue;
        if (camera->damaged_count++ == 0)
            log_warning("skipping a frame: %s. Any more like it are skipped and only counted",
                        reason.message);
        return PAIR_SKIPPED;
    }
    conversion_apply(camera->converter, camera->raws, pair->images);
    bool had_stepped_back = camera->clock.has_stepped_back;
    pair->time_ns = capture_clock_read(&camera->clock, group->frames[LEFT].stamp_ns, clock_now_ns());
    if (camera->clock.has_stepped_back && !had_stepped_back)
        log_warning("the clock of %s steps back; its times are shifted so that they keep rising",
                    camera->devices.name);
    return PAIR_READ;
}

static void note_unpaired(camera *camera, const frame_group *group) {
    int64_t *stamps_ns = camera->unpaired_stamps_ns;
    int side = group->has[LEFT] ? LEFT : RIGHT;
    stamps_ns[side] = group->frames[side].stamp_ns;
    int64_t apart_ns = llabs(stamps_ns[LEFT] - stamps_ns[RIGHT]), period_ns = camera->clock.period_ns;
    /* While one side sends nothing, the offset is unknown, and the timeout has its own warning. */
    camera->unpaired_in_a_row += stamps_ns[!side] != 0;
    stamps_ns[!side] = 0;
    if (camera->unpaired_in_a_row < UNPAIRED_BEFORE_WARNING || camera->has_warned_of_unpaired)
        return;
    camera->has_warned_of_unpaired = true;
    log_warning(
        "skipping the frames of %s: they are %.1f ms apart, and source.pair_tolerance_ms is %g. Trigger "
        "the cameras together or, for slow motion, raise that to %.0f",
        camera->devices.name, fabs(remainder((double)apart_ns, (double)period_ns)) / NS_PER_MS,
        (double)camera->sync.tolerance_ns / NS_PER_MS, ceil(NEAREST_PERIODS * (double)period_ns / NS_PER_MS));
}

static void group_deliver(camera *camera, const frame_group *group, frame_queue *queue) {
    if (group->is_whole)
        camera->unpaired_in_a_row = 0;
    else
        note_unpaired(camera, group);
    if (camera->is_lost && group->is_whole) {
        log_info("the camera %s is back", camera->devices.name);
        camera->is_lost = false;
    }
    if (camera->to_discard > 0) {
        camera->to_discard--;
        return;
    }
    frame_queue_skip(queue, group->missed, PAIR_DROPPED);
    /* A frame that newer ones would replace at once is not decoded. */
    frame_set *pair =
        group->is_whole && group->newer < FRAME_QUEUE_CAMERA_DEPTH ? frame_queue_claim(queue) : NULL;
    if (pair)
        frame_queue_submit(queue, pair, group_fill(camera, group, pair));
    else
        frame_queue_skip(queue, 1, group->is_whole ? PAIR_DROPPED : PAIR_SKIPPED);
}

static bool camera_deliver(camera *camera, frame_queue *queue, error *error) {
    for (frame_group group; frame_sync_next(&camera->sync, &group);) {
        group_deliver(camera, &group, queue);
        for (int i = 0; i < camera->devices.count; i++)
            if (group.has[i] && !v4l2_device_requeue(&camera->devices.devices[i], &group.frames[i], error))
                return false;
    }
    return true;
}

/* Dequeues all that is ready. False if the device is lost. */
static bool device_collect(camera *camera, int index, short events, error *error) {
    v4l2_device *device = &camera->devices.devices[index];
    device_queue *waiting = &camera->sync.queues[index];
    int64_t now_ns = clock_now_ns();
    while (waiting->count < device->buffer_count) {
        if (!v4l2_device_dequeue(device, &waiting->frames[waiting->count], error)) {
            if (device->fault != EAGAIN)
                return false;
            break;
        }
        waiting->count++;
        camera->silent_at_ns[index] = now_ns + silence_limit_ns(camera);
    }
    if ((events & (POLLERR | POLLHUP | POLLNVAL)) || now_ns >= camera->silent_at_ns[index])
        return error_set(error, ERROR_INPUT, "the camera %s sends no frames", device->path);
    return true;
}

/* True at the stop or the end, and false if a device is lost. */
static bool camera_capture(camera *camera, frame_queue *queue, error *error) {
    int count = camera->devices.count;
    while (!frame_queue_is_finished(queue)) {
        struct pollfd waits[SIDES + 1];
        int64_t silent_at_ns = NO_DEADLINE;
        for (int i = 0; i < count; i++) {
            waits[i] = (struct pollfd){camera->devices.devices[i].descriptor, POLLIN, 0};
            silent_at_ns = camera->silent_at_ns[i] < silent_at_ns ? camera->silent_at_ns[i] : silent_at_ns;
        }
        waits[count] = (struct pollfd){frame_queue_stop_descriptor(queue), POLLIN, 0};
        poll(waits, (nfds_t)count + 1, deadline_timeout_ms(silent_at_ns));
        for (int i = 0; i < count; i++)
            if (!device_collect(camera, i, waits[i].revents, error))
                return false;
        if (!camera_deliver(camera, queue, error))
            return false;
    }
    return true;
}

/* False if the stop comes first. It retries on a timer: a camera that hangs, or that another program holds,
 * gives no event when it works again. */
static bool camera_recover(camera *camera, frame_queue *queue, error *reason) {
    if (!camera->is_lost) {
        log_warning("%s. slamd will reopen it when it is back", reason->message);
        camera->failed_retries = 0;
    }
    camera->is_lost = true;
    for (;;) {
        camera_devices_release(&camera->devices);
        if (poll(&(struct pollfd){frame_queue_stop_descriptor(queue), POLLIN, 0}, 1, RETRY_MS) > 0)
            return false;
        if (camera_devices_reopen(&camera->devices, reason) && camera_start(camera, reason))
            return true;
        if (!camera_devices_are_absent(&camera->devices) && camera->failed_retries < RETRIES_BEFORE_REASON &&
            ++camera->failed_retries == RETRIES_BEFORE_REASON)
            log_warning("still waiting: %s", reason->message);
    }
}

static bool camera_run(void *state, frame_queue *queue, error *error) {
    camera *camera = state;
    if (!frame_queue_await_consumer(queue))
        return true;
    bool is_capturing = camera_start(camera, error);
    if (!is_capturing && !camera_devices_are_absent(&camera->devices))
        return false;
    while (!(is_capturing && camera_capture(camera, queue, error)) && camera_recover(camera, queue, error))
        is_capturing = true;
    return true;
}

static bool camera_check_loss(void *state, error *error) {
    camera *camera = state;
    int64_t damaged = camera->damaged_count, tried = camera->tried_count;
    return damaged < MIN_DAMAGED_TO_FAIL || 10 * damaged <= tried ||
           error_set(error, ERROR_INPUT,
                     "%" PRId64 " of the %" PRId64
                     " pairs of %s were unreadable, which is over a tenth, so the "
                     "results are incomplete; check the cable and the bus's load",
                     damaged, tried, camera->devices.name);
}

const stream_kind stream_kind_camera = {camera_devices_probe, camera_open, camera_run, camera_check_loss,
                                        camera_close};

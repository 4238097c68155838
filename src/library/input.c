#include "library/input.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/thread.h"
#include "library/imu_buffer.h"
#include "library/synchroniser.h"
#include "source/imu/imu_input.h"
#include "source/timeline.h"
#include "source/times.h"

/* The odometry takes a sample that is farther ahead of its frame for one with a stray stamp. */
#define FARTHEST_IMU_LEAD_S 1.0

struct frame_input {
    session_setup setup;
    library_session *_Atomic session;
    image sizes[SIDES]; /* zeros until the session is open */
    image_reader *reader;
    imu_buffer *imu;
    synchroniser synchroniser;
    topic_set topics; /* those of the setup that are selected */

    bool has_pushed, wants_segment, is_finished, has_warned_of_imu;
    atomic_bool is_stopped;
    uint64_t next_index, skipped_count;
    int64_t last_time_ns;
    uint32_t segment;
};

frame_input *frame_input_open(const session_setup *setup) {
    const source_settings *settings = &setup->config->source;
    frame_input *input = memory_zeroed(1, sizeof *input);
    input->setup = *setup;
    input->topics = setup->topics;
    input->reader = image_reader_open(settings);
    input->imu = imu_buffer_open(SESSION_MAX_IMU_SAMPLES);
    input->synchroniser.tolerance_ms = settings->pair_tolerance_ms;
    return input;
}

void frame_input_close(frame_input *input) {
    if (!input)
        return;
    session_close(input->session);
    synchroniser_free(&input->synchroniser);
    imu_buffer_close(input->imu);
    image_reader_close(input->reader);
    free(input);
}

library_session *frame_input_session(const frame_input *input) {
    return input->session;
}

/* The threads that devices and their drivers start inherit the blocked signals, so the program's handlers
 * never run on those. */
slamd_status frame_input_start(frame_input *input, const image sizes[SIDES], error *error) {
    library_session *session = input->session;
    slamd_status status = SLAMD_NO_RESOURCES;
    sigset_t signals;
    thread_block_signals(&signals);
    if (memory_hold_reserve(SESSION_RESERVE_BYTES))
        status = session ? session_reopen(session, sizes, error)
                         : session_open(&input->setup, sizes, &session, error);
    if (!memory_release_reserve()) {
        error_format(error, ERROR_DEVICE,
                     "there is too little memory for the buffers of %dx%d images; close other programs, "
                     "raise this process's memory limit, or use smaller images",
                     sizes[LEFT].width, sizes[LEFT].height);
        status = SLAMD_NO_RESOURCES;
    }
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    input->sizes[LEFT] = sizes[LEFT];
    input->sizes[RIGHT] = sizes[RIGHT];
    input->session = session;
    if (session)
        image_reader_set_rig(input->reader, session_rig(session));
    if (session && input->is_stopped)
        session_stop(session);
    if (status != SLAMD_OK)
        result_queue_end(input->setup.results, status, error);
    return status;
}

static bool time_check(int64_t time_ns, error *error) {
    return (time_ns >= -TIME_MAX_NS && time_ns <= TIME_MAX_NS) ||
           error_set(error, ERROR_INPUT,
                     "the time %" PRId64 " is out of range; give nanoseconds, within %" PRId64 " of 0",
                     time_ns, (int64_t)TIME_MAX_NS);
}

slamd_status frame_input_push_imu(frame_input *input, int64_t time_ns, const double gyro[3],
                                  const double accel[3], error *error) {
    return time_check(time_ns, error) && imu_buffer_add(input->imu, time_ns, gyro, accel, error)
               ? SLAMD_OK
               : SLAMD_BAD_INPUT;
}

static double tolerance_ms(const frame_input *input) {
    return (double)input->synchroniser.tolerance_ns / NS_PER_MS;
}

static bool is_split(const frame_input *input) {
    return input->setup.config->source.split != SPLIT_NONE;
}

void frame_input_count_skipped(frame_input *input, uint64_t count) {
    input->next_index += count;
    input->skipped_count += count;
}

static void frame_input_skip(frame_input *input, int count) {
    if (count > 0)
        log_warning("skipping frame %" PRIu64
                    ", since the other camera gave no image within source.pair_tolerance_ms (%g) of it; "
                    "check that both deliver, and share a clock",
                    input->next_index, tolerance_ms(input));
    frame_input_count_skipped(input, (uint64_t)count);
}

static bool frame_input_has_room(const frame_input *input, bool is_awaited, error *error) {
    int count = result_queue_count(input->setup.results).in_flight;
    if (is_awaited && count > 0)
        return error_set(error, ERROR_INPUT,
                         "a frame that was pushed earlier has not been taken; take it with `next` before you "
                         "call `track`");
    return count < input->setup.queue_length ||
           error_set(
               error, ERROR_INPUT,
               "the queue is full, with %d frame%s in flight; take one with `next`, and push this one again",
               count, count == 1 ? "" : "s");
}

/* The lesser of the last two samples' leads, so that one stray stamp makes none. */
static double imu_lead_s(const frame_set *frame, const imu_calibration *imu) {
    if (frame->imu_count < 2)
        return 0;
    const imu_sample *last = &frame->imu[frame->imu_count - 1];
    int64_t time_ns = last[-1].time_ns < last->time_ns ? last[-1].time_ns : last->time_ns;
    return (double)(time_ns - frame->time_ns) / NS_PER_S - imu->time_offset_s;
}

static void frame_input_take_imu(frame_input *input, frame_set *frame) {
    uint64_t dropped = imu_buffer_take(input->imu, frame);
    if (dropped > 0 && input->has_pushed)
        log_warning("dropped the oldest %" PRIu64 " IMU samples before frame %" PRIu64
                    ", since a frame can carry only %d",
                    dropped, frame->index, SESSION_MAX_IMU_SAMPLES);
    if (frame->imu_count == 0 || input->setup.config->imu.enabled == TOGGLE_OFF || input->has_warned_of_imu)
        return;
    const imu_calibration *imu = &session_rig(input->session)->imu;
    double lead_s = imu_lead_s(frame, imu);
    input->has_warned_of_imu = !imu->is_present || lead_s > FARTHEST_IMU_LEAD_S;
    if (!imu->is_present)
        log_warning("the IMU is not used: " IMU_TRANSFORM_MISSING);
    else if (input->has_warned_of_imu)
        log_warning("IMU samples were pushed %.1f s ahead of frame %" PRIu64
                    ", and those over %g s ahead are not used; push samples and frames in the order of their "
                    "times or, if the IMU has another clock, set imu.time_offset_ms",
                    lead_s, frame->index, FARTHEST_IMU_LEAD_S);
}

/* The images have been checked, and are of these sizes. `skipped_count` frames come just before them. */
static slamd_status frame_input_submit(frame_input *input, int64_t time_ns, const slamd_image *images,
                                       const image sizes[SIDES], int skipped_count, bool is_awaited,
                                       error *error) {
    bool is_open = input->session && sizes[RIGHT].format == input->sizes[RIGHT].format;
    if (!is_open && input->setup.description) {
        error_format(error, ERROR_INPUT,
                     "the front end awaits a description of these cameras; call `describe` first");
        return SLAMD_BAD_INPUT;
    }
    slamd_status status = is_open ? SLAMD_OK : frame_input_start(input, sizes, error);
    if (status != SLAMD_OK)
        return status;
    if (!frame_input_has_room(input, is_awaited, error))
        return SLAMD_BUSY;
    int64_t fall_ns = input->has_pushed ? input->last_time_ns - time_ns : 0;
    bool is_new_segment = input->has_pushed && (input->wants_segment || fall_ns > LARGEST_TRACKED_STEP_NS);
    frame_set *frame = session_next_frame(input->session);
    if (!image_reader_fill(input->reader, images, is_new_segment, frame, error))
        return SLAMD_BAD_INPUT;

    frame_input_skip(input, skipped_count);
    frame->index = input->next_index++;
    frame->time_ns = input->last_time_ns = time_ns;
    frame->segment = input->segment += is_new_segment;
    if (fall_ns > 0 && !input->wants_segment)
        log_warning("the clock steps back by %g s at frame %" PRIu64 "; %s", (double)fall_ns / NS_PER_S,
                    frame->index, is_new_segment ? "a new segment starts there" : "tracking goes on");
    frame_input_take_imu(input, frame);
    input->has_pushed = true;
    input->wants_segment = false;
    session_push(input->session, input->topics, input->skipped_count, is_awaited);
    return SLAMD_OK;
}

/* Sets the size that a camera's image must have, with a width of 0 if any will do. The session may have been
 * opened for the other kind of camera, since a config need not tell them apart. */
static bool frame_input_expect(const frame_input *input, int camera, const slamd_image *given, image *size,
                               error *error) {
    bool says_depth = given && given->is_depth;
    if (says_depth && (camera == LEFT || is_split(input)))
        return error_set(error, ERROR_INPUT,
                         "the left image is marked as depth; give the camera's image first, and its depth "
                         "second, without source.split");
    bool is_depth = camera == RIGHT && (says_depth || session_expects_depth(input->setup.config));
    *size = input->sizes[camera];
    if (!given || is_depth == (size->format == IMAGE_DISPARITY16))
        return true;
    if (input->has_pushed)
        return error_set(error, ERROR_INPUT,
                         "this frame has %s, but the first had %s; open a front end for each kind of camera",
                         is_depth ? "depth" : "a right image", is_depth ? "a right image" : "depth");
    *size = (image){.format = is_depth ? IMAGE_DISPARITY16 : IMAGE_GREY8};
    return true;
}

/* `sizes` are the session's, or get those of the images. Only a stereo calibration can describe two sizes. */
static bool frame_input_check(frame_input *input, const slamd_image *images, image sizes[SIDES],
                              error *error) {
    bool has_calibration = input->setup.config->camera.calibration.count > 0 || input->setup.description;
    for (int camera = 0; camera < FRAME_SET_MAX_IMAGES; camera++) {
        const slamd_image *given = images ? &images[is_split(input) ? 0 : camera] : NULL;
        image *size = &sizes[camera];
        if (!frame_input_expect(input, camera, given, size, error))
            return false;
        if (camera == RIGHT && (!has_calibration || size->format == IMAGE_DISPARITY16))
            *size = (image){sizes[LEFT].width, sizes[LEFT].height, .format = size->format};
        if (!image_reader_check(input->reader, camera, given, size, error))
            return false;
    }
    return true;
}

static bool frame_input_check_count(const frame_input *input, size_t image_count, error *error) {
    if (is_split(input))
        return image_count == 1 ||
               error_set(
                   error, ERROR_INPUT,
                   "the frame has %zu images, but with source.split one holds both sides; give that alone",
                   image_count);
    return image_count == FRAME_SET_MAX_IMAGES ||
           error_set(error, ERROR_INPUT,
                     "the frame has %zu image%s, but the rig has %d cameras; give one for each, left first, "
                     "or set source.split",
                     image_count, image_count == 1 ? "" : "s", FRAME_SET_MAX_IMAGES);
}

slamd_status frame_input_describe(frame_input *input, const slamd_description *description,
                                  const slamd_image *images, size_t image_count, error *error) {
    const session_setup *setup = &input->setup;
    if (!description || !setup->description) {
        error_format(error, ERROR_INPUT,
                     "give a description, and to a front end that was opened with awaits_description");
        return SLAMD_BAD_INPUT;
    }
    if (input->session)
        return description_still_holds(setup->description, description, error) ? SLAMD_OK : SLAMD_BAD_INPUT;
    image sizes[SIDES];
    if (!frame_input_check_count(input, image_count, error) ||
        !frame_input_check(input, images, sizes, error) ||
        !description_set(setup->description, setup->config, description,
                         sizes[RIGHT].format == IMAGE_DISPARITY16, error))
        return SLAMD_BAD_INPUT;
    return frame_input_start(input, sizes, error);
}

slamd_status frame_input_select(frame_input *input, topic_set topics, error *error) {
    char offered[TOPICS_TEXT_BYTES];
    if (!topics || topics & ~input->setup.topics) {
        error_format(error, ERROR_INPUT,
                     "select one or more of the topics that the front end was opened for: %s",
                     topics_format(input->setup.topics, offered));
        return SLAMD_BAD_INPUT;
    }
    input->topics = topics;
    return SLAMD_OK;
}

slamd_status frame_input_push(frame_input *input, int64_t time_ns, const slamd_image *images,
                              size_t image_count, bool is_awaited, error *error) {
    image sizes[SIDES];
    if (!frame_input_check_count(input, image_count, error) || !time_check(time_ns, error) ||
        !frame_input_check(input, images, sizes, error))
        return SLAMD_BAD_INPUT;
    return frame_input_submit(input, time_ns, images, sizes, 0, is_awaited, error);
}

/* A frame that cannot be decoded is skipped, since the image at fault may be one that has waited. */
static slamd_status frame_input_submit_match(frame_input *input, int camera, const image_match *match,
                                             error *error) {
    image sizes[SIDES];
    slamd_status status = frame_input_check(input, match->images, sizes, error)
                              ? frame_input_submit(input, match->time_ns, match->images, sizes,
                                                   match->unpaired_count, false, error)
                              : SLAMD_BAD_INPUT;
    if (status == SLAMD_BAD_INPUT) {
        frame_input_skip(input, match->unpaired_count);
        frame_input_count_skipped(input, 1);
    }
    if (status != SLAMD_BUSY)
        synchroniser_remove(&input->synchroniser, camera, match);
    return status;
}

slamd_status frame_input_push_image(frame_input *input, uint32_t camera, int64_t time_ns,
                                    const slamd_image *given, error *error) {
    if (is_split(input) && camera == 0)
        return frame_input_push(input, time_ns, given, 1, false, error);
    if (is_split(input)) {
        error_format(error, ERROR_INPUT,
                     "with source.split, one image holds both sides; push it as camera 0");
        return SLAMD_BAD_INPUT;
    }
    if (camera >= FRAME_SET_MAX_IMAGES) {
        error_format(error, ERROR_INPUT,
                     "the rig has no camera %" PRIu32
                     "; give 0 for the left one, or 1 for the right or the depth",
                     camera);
        return SLAMD_BAD_INPUT;
    }
    image size;
    if (!time_check(time_ns, error) || !frame_input_expect(input, (int)camera, given, &size, error) ||
        !image_reader_check(input->reader, (int)camera, given, &size, error))
        return SLAMD_BAD_INPUT;
    if (camera == RIGHT)
        input->synchroniser.has_depth = size.format == IMAGE_DISPARITY16;
    synchroniser_note_time(&input->synchroniser, (int)camera, time_ns);
    image_match match;
    while (synchroniser_find_waiting(&input->synchroniser, &match)) {
        slamd_status status = frame_input_submit_match(input, -1, &match, error);
        if (status != SLAMD_OK)
            return status;
    }
    if (synchroniser_find(&input->synchroniser, (int)camera, time_ns, given, &match))
        return frame_input_submit_match(input, (int)camera, &match, error);
    int displaced_count = synchroniser_add(&input->synchroniser, (int)camera, time_ns, given, error);
    if (displaced_count < 0)
        return SLAMD_BAD_INPUT;
    frame_input_skip(input, displaced_count);
    double offset_ms;
    if (input->has_pushed || !synchroniser_is_full(&input->synchroniser, &offset_ms))
        return SLAMD_OK;
    error_format(error, ERROR_INPUT,
                 "each camera has given %d images, and no two are within source.pair_tolerance_ms (%g); the "
                 "newest right one is %.3f ms after the newest left one. Give both cameras one clock or, if "
                 "they do fire together, raise that tolerance",
                 SYNCHRONISER_DEPTH, tolerance_ms(input), offset_ms);
    return SLAMD_BAD_INPUT;
}

void frame_input_new_segment(frame_input *input) {
    input->wants_segment = true;
}

/* This and frame_input_start each write their own atomic and then read the other's, so one sees both. */
void frame_input_stop(frame_input *input) {
    input->is_stopped = true;
    if (input->session)
        session_stop(input->session);
}

void frame_input_finish(frame_input *input) {
    if (input->is_finished)
        return;
    input->is_finished = true;
    frame_input_skip(input, synchroniser_clear(&input->synchroniser));
    if (input->session)
        session_flush(input->session);
    bool is_stopped = input->is_stopped;
    if (input->session)
        session_finish(input->session, is_stopped, input->skipped_count);
    error end;
    error_format(&end, ERROR_NONE, "the session %s: %" PRIu64 " pushed, %" PRIu64 " skipped",
                 is_stopped ? "was stopped" : "finished", input->next_index - input->skipped_count,
                 input->skipped_count);
    result_queue_end(input->setup.results, is_stopped ? SLAMD_STOPPED : SLAMD_FINISHED, &end);
}

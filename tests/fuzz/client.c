/* A publisher's messages through libslamd-client. The input is two bytes of wanted topics, and then for
 * each message a byte for its topic, two for its length, and its body. */
#include <string.h>

#include "feed.h"
#include "fuzz.h"

enum { OPTION_BYTES = 2, HEAD_BYTES = 3 };

static byte_view input;

/* Of the frame at hand. An array that is shorter than its count would make them more than were sent. */
static double array_bytes;

static slamd_status input_open(void *state, const char *source, const slamd_options *options, error *error) {
    (void)source, (void)options, (void)error;
    *(byte_view *)state = (byte_view){input.bytes + OPTION_BYTES, input.size - OPTION_BYTES};
    return SLAMD_OK;
}

static void input_close(void *state) {
    (void)state;
}

static slamd_status input_receive(void *state, int64_t deadline_ms, feed_message *message, error *error) {
    (void)deadline_ms;
    byte_view *rest = state;
    if (rest->size < HEAD_BYTES) {
        error_format(error, ERROR_INPUT, "no more input");
        return SLAMD_DISCONNECTED;
    }
    size_t stated = rest->bytes[1] | rest->bytes[2] << 8, left = rest->size - HEAD_BYTES;
    size_t size = stated < left ? stated : left;
    *message =
        (feed_message){.topic = rest->bytes[0] % TOPIC_COUNT, .body = {rest->bytes + HEAD_BYTES, size}};
    *rest = (byte_view){rest->bytes + HEAD_BYTES + size, left - size};
    return SLAMD_OK;
}

/* Each array must be aligned, and its bytes must stand in the input just so. */
static void array_require(const void *items, double bytes) {
    array_bytes += bytes;
    fuzz_require(array_bytes <= (double)input.size);
    fuzz_require((uintptr_t)items % SLAMD_ALIGNMENT == 0 && (items != NULL) == (bytes > 0));
    fuzz_require(!items || memmem(input.bytes, input.size, items, (size_t)bytes));
}

static void optional_array_require(const void *items, double bytes) {
    array_require(items, items ? bytes : 0);
}

static void keypoints_require(const slamd_keypoints *set) {
    double count = set->count, values = count * set->descriptor_length;
    array_require(set->xy, 8 * count);
    array_require(set->size, 4 * count);
    array_require(set->angle, 4 * count);
    array_require(set->response, 4 * count);
    array_require(set->octave, count);
    array_require(set->laplacian, count);
    array_require(set->descriptors, set->descriptors_i8 || set->descriptors_binary ? 0 : 4 * values);
    array_require(set->descriptors_i8, set->descriptors || set->descriptors_binary ? 0 : values);
    array_require(set->descriptors_binary, set->descriptors || set->descriptors_i8 ? 0 : values);
}

static void levels_require(const slamd_level *const *levels, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        double bytes = 4.0 * levels[i]->width * levels[i]->height;
        array_require(levels[i]->intensity, bytes);
        array_require(levels[i]->dx, levels[i]->dy ? bytes : 0);
        array_require(levels[i]->dy, levels[i]->dx ? bytes : 0);
    }
}

static void stereo_require(const slamd_stereo *stereo, const slamd_keypoints *left) {
    array_require(stereo->left_index, 4.0 * stereo->count);
    array_require(stereo->uvu, 12.0 * stereo->count);
    array_require(stereo->xyz, 12.0 * stereo->count);
    for (uint32_t i = 0; left && stereo->left_index && i < stereo->count; i++)
        fuzz_require(stereo->left_index[i] < left->count);
}

static void tracks_require(const slamd_tracks *tracks) {
    array_require(tracks->id, 8.0 * tracks->count);
    array_require(tracks->uvu, 12.0 * tracks->count);
    array_require(tracks->age, 4.0 * tracks->count);
    optional_array_require(tracks->sigma, 12.0 * tracks->count);
    optional_array_require(tracks->v_right, 4.0 * tracks->count);
}

static void images_require(const slamd_images *images) {
    double pixels = (double)images->width * images->height;
    array_require(images->left, pixels);
    optional_array_require(images->right, pixels); /* an RGB-D camera has none */
}

static void imu_require(const slamd_imu *imu) {
    array_require(imu->time_ns, 8.0 * imu->count);
    array_require(imu->gyro, 24.0 * imu->count);
    array_require(imu->accel, 24.0 * imu->count);
}

static void keyframe_require(const slamd_keyframe *keyframe) {
    fuzz_require(keyframe->pose);
    tracks_require(keyframe->tracks);
    if (keyframe->keypoints)
        keypoints_require(keyframe->keypoints);
    if (keyframe->stereo)
        stereo_require(keyframe->stereo, keyframe->keypoints);
}

static void frame_require(const slamd_frame *frame) {
    array_bytes = 0;
    fuzz_require(frame->topics && !(frame->topics & frame->missing) && !(frame->jumped && frame->gap));
    if (frame->features) {
        keypoints_require(frame->features->left);
        keypoints_require(frame->features->right);
    }
    if (frame->pyramid) {
        levels_require(frame->pyramid->left, frame->pyramid->left_count);
        levels_require(frame->pyramid->right, frame->pyramid->right_count);
    }
    if (frame->stereo)
        stereo_require(frame->stereo, frame->features ? frame->features->left : NULL);
    if (frame->tracks)
        tracks_require(frame->tracks);
    if (frame->keyframe)
        keyframe_require(frame->keyframe);
    if (frame->images)
        images_require(frame->images);
    if (frame->imu)
        imu_require(frame->imu);
    if (frame->depth)
        array_require(frame->depth->disparity, 2.0 * frame->depth->width * frame->depth->height);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const feed_kind INPUT_FEED = {.is_live = true,
                                         .state_bytes = sizeof(byte_view),
                                         .open = input_open,
                                         .close = input_close,
                                         .receive = input_receive};
    if (size < OPTION_BYTES)
        return 0;
    input = (byte_view){data, size};
    uint32_t bits = (data[0] | data[1] << 8) & ((1U << TOPIC_COUNT) - 1);
    slamd_options options = {.topics = bits & ~1U, .takes_partial_start = bits & 1};
    slamd_client *client;
    fuzz_require(client_open(&INPUT_FEED, "the input", &options, sizeof options, &client) == SLAMD_OK);
    const slamd_frame *frame;
    while (slamd_next(client, SLAMD_FOREVER, &frame) == SLAMD_OK)
        frame_require(frame);
    fuzz_require(*slamd_explain(client));
    slamd_close(client);
    return 0;
}

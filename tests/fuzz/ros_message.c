/* One message, parsed as each of the types that slamd reads. FUZZ_READER is its serialisation. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz.h"
#include "source/bag/message.h"

#define MOST_PIXELS (1 << 16)

typedef decode_status image_reader(byte_view message, serialisation serialisation, image_decoder *decoder,
                                   const char *name, image *target, error *error);

static void try_image(image_reader *read, byte_view message, image_decoder *decoder, image_format format) {
    error error = {0};
    image target = {.format = format};
    decode_status status = read(message, FUZZ_READER, decoder, "message", &target, &error);
    if (status == DECODE_OK && image_bytes(&target) <= MOST_PIXELS) {
        fuzz_require(target.width > 0 && target.height > 0);
        target.pixels = memory_zeroed(image_bytes(&target), 1);
        status = read(message, FUZZ_READER, decoder, "message", &target, &error);
        free(target.pixels);
    }
    if (status != DECODE_OK)
        fuzz_require_refusal(&error, ERROR_INPUT);
}

static void try_camera_info(byte_view message) {
    camera_info info;
    if (!message_read_camera_info(message, FUZZ_READER, &info))
        return;
    info.origin = "message";
    error error = {0};
    rig rig;
    if (camera_info_make_rig((camera_info[]){info, info}, 0.1, &(calibration_options){0}, &rig, &error))
        fuzz_require(rig.width > 0 && rig.fx > 0 && rig.baseline_m > 0 && isfinite(rig.cx + rig.cy));
    else
        fuzz_require_refusal(&error, ERROR_CONFIG);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static image_decoder *decoder;
    decoder = decoder ? decoder : image_decoder_open(0);
    byte_view message = {data, size};
    int64_t time_ns;
    if (message_read_stamp(message, FUZZ_READER, &time_ns))
        fuzz_require_time(time_ns);
    imu_sample sample;
    if (message_read_imu(message, FUZZ_READER, &sample, &(bool){false}))
        fuzz_require_time(sample.time_ns);
    pose transform;
    if (message_read_transform(message, FUZZ_READER, &transform))
        fuzz_require(rotation_is_valid(transform.rotation) && isfinite(transform.translation[0]));
    image_decoder_set_depth_units(decoder, (depth_units){1000, 1, 40});
    for (image_format format = IMAGE_GREY8; format <= IMAGE_DISPARITY16; format++) {
        try_image(message_read_image, message, decoder, format);
        try_image(message_read_compressed_image, message, decoder, format);
    }
    try_camera_info(message);
    return 0;
}

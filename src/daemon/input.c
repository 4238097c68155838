#include "daemon/input.h"

#include "wire/unpack.h"

static const recording_codec codec = {
    .read_rig = unpack_rig,
    .read_frame = unpack_frame,
    .read_image = unpack_image,
    .read_depth = unpack_depth,
    .read_segment = unpack_segment,
    .read_imu = unpack_imu,
};

source *input_open(const config *config, error *error) {
    return source_open_with(config, &codec, error);
}

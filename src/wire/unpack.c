/* protobuf-c allocates a copy of each `bytes` field and needs a whole message, so the per-frame ones are
 * walked here instead. A field is a varint of its number and type, then its value. */
#include "wire/unpack.h"

#include <math.h>
#include <string.h>

#include "camera/rotation.h"
#include "slamd.pb-c.h"
#include "wire/rig_message.h"

#define MAX_RIG_NUMBER 1e15

typedef struct span {
    const uint8_t *next, *end;
} span;

typedef struct field {
    uint64_t number;
    uint64_t value; /* of a varint */
    span bytes;     /* of any other */
} field;

static bool next_varint(span *span, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && span->next < span->end; shift += 7) {
        uint8_t byte = *span->next++;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool next_field(span *message, field *found) {
    uint64_t key, size = 0;
    if (!next_varint(message, &key))
        return false;
    *found = (field){.number = key >> 3};
    uint64_t type = key & 7;
    if (type == PROTOBUF_C_WIRE_TYPE_VARINT)
        return next_varint(message, &found->value);
    if (type == PROTOBUF_C_WIRE_TYPE_64BIT || type == PROTOBUF_C_WIRE_TYPE_32BIT)
        size = type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
    else if (type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || !next_varint(message, &size))
        return false;
    if (size > (uint64_t)(message->end - message->next))
        return false;
    found->bytes = (span){message->next, message->next + size};
    message->next += size;
    return true;
}

/* A field that is left out is zero. */
static bool find_field(span message, const ProtobufCMessageDescriptor *type, const char *name, field *found) {
    uint32_t number = protobuf_c_message_descriptor_get_field_by_name(type, name)->id;
    while (message.next < message.end) {
        if (!next_field(&message, found))
            return false;
        if (found->number == number)
            return true;
    }
    *found = (field){0};
    return true;
}

topic_order unpack_order(const uint8_t *bytes, size_t size) {
    uint32_t number =
        protobuf_c_message_descriptor_get_field_by_name(&slamd__v1__session__descriptor, "topics")->id;
    topic_order order = {{TOPIC_SESSION}};
    topic_set left = (1U << TOPIC_COUNT) - 1 - (1U << TOPIC_SESSION);
    span message = {bytes, bytes + size};
    for (int place = 1; place < TOPIC_COUNT; place++) {
        topic_id topic = TOPIC_COUNT;
        for (field name; !topic_in(left, topic) && next_field(&message, &name);)
            if (name.number == number && name.bytes.next)
                topic = topic_find_bytes(name.bytes.next, (size_t)(name.bytes.end - name.bytes.next));
        order.topics[place] = topic_in(left, topic) ? topic : topics_first(&SENDING_ORDER, left);
        left &= ~(1U << order.topics[place]);
    }
    return order;
}

bool unpack_frame(const uint8_t *bytes, size_t size, uint64_t *index, int64_t *time_ns) {
    field frame, number, time;
    if (!find_field((span){bytes, bytes + size}, &slamd__v1__images__descriptor, "frame", &frame) ||
        !frame.bytes.next || !find_field(frame.bytes, &slamd__v1__frame__descriptor, "index", &number) ||
        !find_field(frame.bytes, &slamd__v1__frame__descriptor, "time_ns", &time))
        return false;
    *index = number.value;
    *time_ns = (int64_t)time.value;
    return true;
}

bool unpack_segment(const uint8_t *bytes, size_t size, uint64_t *index, uint32_t *segment) {
    field found;
    if (!unpack_frame(bytes, size, index, &(int64_t){0}) ||
        !find_field((span){bytes, bytes + size}, &slamd__v1__pose__descriptor, "segment", &found))
        return false;
    *segment = (uint32_t)found.value;
    return true;
}

static bool find_array(span message, const char *name, size_t size, const uint8_t **bytes) {
    field found;
    if (!find_field(message, &slamd__v1__imu__descriptor, name, &found))
        return false;
    *bytes = found.bytes.next;
    return (*bytes ? (size_t)(found.bytes.end - *bytes) : 0) == size;
}

bool unpack_imu(const uint8_t *bytes, size_t size, imu_sample *samples, size_t *count) {
    span message = {bytes, bytes + size};
    field stated;
    if (!find_field(message, &slamd__v1__imu__descriptor, "count", &stated) || stated.value > size)
        return false;
    *count = (size_t)stated.value;
    const size_t vector_size = sizeof samples->gyro_rad_s;
    const uint8_t *times, *gyro, *accel;
    if (!find_array(message, "time_ns", *count * sizeof(int64_t), &times) ||
        !find_array(message, "gyro", *count * vector_size, &gyro) ||
        !find_array(message, "accel", *count * vector_size, &accel))
        return false;
    for (size_t i = 0; samples && i < *count; i++) {
        memcpy(&samples[i].time_ns, times + i * sizeof(int64_t), sizeof(int64_t));
        memcpy(samples[i].gyro_rad_s, gyro + i * vector_size, vector_size);
        memcpy(samples[i].accel_m_s2, accel + i * vector_size, vector_size);
    }
    return true;
}

static bool find_raster(span message, const ProtobufCMessageDescriptor *type, const char *name,
                        int sample_bytes, image_raster *raster) {
    field width, height, pixels;
    if (!find_field(message, type, "width", &width) || !find_field(message, type, "height", &height) ||
        !find_field(message, type, name, &pixels) || !pixels.bytes.next)
        return false;
    *raster = (image_raster){.width = (uint32_t)width.value,
                             .height = (uint32_t)height.value,
                             .row_bytes = (uint32_t)width.value * (uint32_t)sample_bytes,
                             .channels = 1,
                             .sample_bytes = sample_bytes,
                             .bytes = pixels.bytes.next,
                             .size = (size_t)(pixels.bytes.end - pixels.bytes.next)};
    return true;
}

bool unpack_image(const uint8_t *bytes, size_t size, int side, image_raster *raster) {
    return find_raster((span){bytes, bytes + size}, &slamd__v1__images__descriptor,
                       side == LEFT ? "left" : "right", 1, raster);
}

bool unpack_depth(const uint8_t *bytes, size_t size, image_raster *raster) {
    return find_raster((span){bytes, bytes + size}, &slamd__v1__depth__descriptor, "disparity", 2, raster);
}

static bool is_usable_length(double value) {
    return value > 0 && value < MAX_RIG_NUMBER;
}

static bool pose_is_usable(const pose *pose) {
    const double *t = pose->translation;
    return rotation_is_valid(pose->rotation) && fabs(t[0]) + fabs(t[1]) + fabs(t[2]) < MAX_RIG_NUMBER;
}

static bool imu_is_usable(const imu_calibration *imu) {
    const imu_noise *noise = &imu->noise;
    return pose_is_usable(&imu->from_left) && is_usable_length(noise->gyro_density) &&
           is_usable_length(noise->accel_density) && is_usable_length(noise->gyro_walk) &&
           is_usable_length(noise->accel_walk) && fabs(imu->time_offset_s) < MAX_RIG_NUMBER;
}

static bool rig_is_usable(const rig *rig) {
    return is_usable_length(rig->fx) && is_usable_length(rig->fy) && is_usable_length(rig->baseline_m) &&
           fabs(rig->cx) + fabs(rig->cy) < MAX_RIG_NUMBER && rotation_is_valid(rig->rectified_from_left) &&
           pose_is_usable(&rig->body_from_left) && (!rig->imu.is_present || imu_is_usable(&rig->imu));
}

bool unpack_rig(const uint8_t *bytes, size_t size, rig *rig) {
    Slamd__V1__Session *session = slamd__v1__session__unpack(NULL, size, bytes);
    bool ok = session && rig_from_message(session->rig, rig) && rig_is_usable(rig);
    slamd__v1__session__free_unpacked(session, NULL);
    return ok;
}

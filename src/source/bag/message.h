/* Parses the sensor_msgs that slamd reads, as ROS 1 and ROS 2 serialise them. Any thread may call these. */
#pragma once

#include "camera/camera_info.h"
#include "image/decode.h"
#include "image/frame_set.h"
#include "source/bag/bytes.h"

typedef enum serialisation { SERIALISATION_ROS1, SERIALISATION_CDR } serialisation;

/* The header's stamp, from the first 12 bytes of a message or more. False if there is none, or if it is past
 * TIME_MAX_NS. */
bool message_read_stamp(byte_view message, serialisation serialisation, int64_t *time_ns);

/* The header's frame_id, from the message's head. False if that is cut short. */
bool message_read_frame_id(byte_view message, serialisation serialisation, char *text, size_t size);

/* False if the message is damaged. */
bool message_read_camera_info(byte_view message, serialisation serialisation, camera_info *info);

/* Of a geometry_msgs/Transform. False if it is damaged, or is no rigid transform. */
bool message_read_transform(byte_view message, serialisation serialisation, pose *transform);

/* False if the message is damaged. `is_whole` is false if it says that it lacks either reading. */
bool message_read_imu(byte_view message, serialisation serialisation, imu_sample *sample, bool *is_whole);

/* These read an Image and a CompressedImage, which messages call `name`. If `target` has no pixels they only
 * set its size; otherwise they are like image_decode. */
decode_status message_read_image(byte_view message, serialisation serialisation, image_decoder *decoder,
                                 const char *name, image *target, error *error);
decode_status message_read_compressed_image(byte_view message, serialisation serialisation,
                                            image_decoder *decoder, const char *name, image *target,
                                            error *error);

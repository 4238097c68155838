"""Turns a message's bytes into the objects of messages.py, and checks each array's length against its count."""

from __future__ import annotations

import functools
import math
import struct
from typing import Any, Callable, NamedTuple, Union

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from slamd import schema
from slamd.errors import Malformed
from slamd.messages import (
    Body,
    Depth,
    Features,
    Finding,
    Images,
    Imu,
    Keyframe,
    Keypoints,
    Level,
    Part,
    Pose,
    PoseState,
    Pyramid,
    Rig,
    Session,
    SessionState,
    Stereo,
    Tracks,
)

Payload = Union[bytes, memoryview]

F32, F64, U8, I8, U32, U64, I64 = (np.dtype(code) for code in ("<f4", "<f8", "u1", "i1", "<u4", "<u8", "<i8"))
U16 = np.dtype("<u2")


class Decoded(NamedTuple):
    """One topic of one frame."""

    topic: str
    frame_index: int
    time_ns: int
    part: Part


def checked(data: bytes, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Read-only, since it lies in `bytes`. A view into the message itself would not be aligned."""
    size = math.prod(shape) * dtype.itemsize
    if len(data) != size:
        raise ValueError(f"{name} has {len(data)} bytes, but {dtype}{list(shape)} is {size}")
    return np.ndarray(shape, dtype, data)


@functools.cache
def doubles_packer(shape: tuple[int, ...]) -> Callable[..., bytes]:
    return struct.Struct(f"<{math.prod(shape)}d").pack


def doubles(values: Any, name: str, *shape: int) -> NDArray[np.float64]:
    try:
        return np.ndarray(shape, F64, doubles_packer(shape)(*values[:]))
    except struct.error:
        raise ValueError(f"{name} has {len(values)} values, not {math.prod(shape)}") from None


def optional(data: bytes, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any] | None:
    return checked(data, name, dtype, shape) if data or 0 in shape else None


def optional_doubles(values: Any, name: str, *shape: int) -> NDArray[np.float64] | None:
    return doubles(values, name, *shape) if values else None


def required(message: Any, name: str) -> Any:
    if not message.HasField(name):
        raise ValueError(f"{name} is absent")
    return getattr(message, name)


def rig_from(message: Any) -> Rig:
    return Rig(
        message.width,
        message.height,
        message.fx,
        message.fy,
        message.cx,
        message.cy,
        message.baseline,
        doubles(message.rectified_from_left, "rectified_from_left", 3, 3),
        optional_doubles(message.body_from_left, "body_from_left", 4, 4),
        optional_doubles(message.imu_from_left, "imu_from_left", 4, 4),
        optional_doubles(message.imu_noise, "imu_noise", 4),
        message.imu_time_offset,
        message.is_imu_time_offset_fixed,
    )


def session_from(message: Any) -> Session:
    return Session(
        SessionState(message.state),
        message.id,
        message.slamd_version,
        rig_from(required(message, "rig")),
        message.device,
        message.config_yaml,
        message.frames_published,
        message.frames_skipped,
        message.error,
        tuple(message.topics),
    )


def keypoints_from(message: Any) -> Keypoints:
    count, floats, integers = message.count, message.descriptors, message.descriptors_i8
    if floats and integers:
        raise ValueError("there are both descriptors and descriptors_i8")
    if (bits := message.descriptors_binary) and (floats or integers):
        raise ValueError("there are both descriptors_binary and SURF's descriptors")
    shape = (count, message.descriptor_length)
    if bits:
        descriptors = checked(bits, "descriptors_binary", U8, shape)
    elif integers:
        descriptors = checked(integers, "descriptors_i8", I8, shape)
    else:
        descriptors = checked(floats, "descriptors", F32, shape)
    return Keypoints(
        count,
        checked(message.xy, "xy", F32, (count, 2)),
        checked(message.size, "size", F32, (count,)),
        checked(message.angle, "angle", F32, (count,)),
        checked(message.response, "response", F32, (count,)),
        checked(message.octave, "octave", U8, (count,)),
        checked(message.laplacian, "laplacian", I8, (count,)),
        descriptors,
    )


def features_from(message: Any) -> Features:
    return Features(keypoints_from(message.left), keypoints_from(message.right))


def level_from(message: Any) -> Level:
    shape = (message.height, message.width)
    intensity = checked(message.intensity, "intensity", F32, shape)
    dx, dy = message.dx, message.dy
    if not (dx or dy):
        return Level(intensity, None, None)
    return Level(intensity, checked(dx, "dx", F32, shape), checked(dy, "dy", F32, shape))


def pyramid_from(message: Any) -> Pyramid:
    return Pyramid(tuple(map(level_from, message.left)), tuple(map(level_from, message.right)))


def stereo_from(message: Any) -> Stereo:
    count = message.count
    left_index = checked(message.left_index, "left_index", U32, (count,))
    return Stereo(
        count, left_index, checked(message.uvu, "uvu", F32, (count, 3)), checked(message.xyz, "xyz", F32, (count, 3))
    )


def tracks_from(message: Any) -> Tracks:
    count = message.count
    return Tracks(
        count,
        checked(message.id, "id", U64, (count,)),
        checked(message.uvu, "uvu", F32, (count, 3)),
        checked(message.age, "age", U32, (count,)),
        optional(message.sigma, "sigma", F32, (count, 3)),
        optional(message.v_right, "v_right", F32, (count,)),
    )


def body_from(message: Any) -> Body:
    return Body(
        doubles(message.position, "position", 3),
        doubles(message.orientation, "orientation", 4),
        doubles(message.velocity, "velocity", 3),
        doubles(message.angular_velocity, "angular_velocity", 3),
        doubles(message.velocity_covariance, "velocity_covariance", 6, 6),
        message.uses_imu,
        doubles(message.gyro_bias, "gyro_bias", 3) if message.uses_imu else None,
        doubles(message.accel_bias, "accel_bias", 3) if message.uses_imu else None,
        message.imu_time_offset,
    )


def pose_from(message: Any) -> Pose:
    return Pose(
        PoseState(message.state),
        doubles(message.position, "position", 3),
        doubles(message.orientation, "orientation", 4),
        doubles(message.covariance, "covariance", 6, 6),
        message.inliers,
        message.segment,
        message.is_keyframe,
        body_from(message.body) if message.HasField("body") else None,
        tuple(Finding(finding.code, finding.text) for finding in message.findings),
        optional_doubles(message.right_rotation, "right_rotation", 3),
        message.disparity_offset,
        optional_doubles(message.lens_error, "lens_error", 5),
    )


def keyframe_from(message: Any) -> Keyframe:
    keypoints = keypoints_from(message.keypoints) if message.HasField("keypoints") else None
    stereo = stereo_from(message.stereo) if message.HasField("stereo") else None
    if keypoints and stereo and stereo.count and stereo.left_index.max() >= keypoints.count:
        raise ValueError(f"left_index points past the {keypoints.count} keypoints")
    pose, tracks = pose_from(required(message, "pose")), tracks_from(message.tracks)
    return Keyframe(message.frame.index, message.frame.time_ns, message.number, pose, tracks, keypoints, stereo)


def images_from(message: Any) -> Images:
    shape = (message.height, message.width)
    right = message.right  # protobuf copies it each time
    return Images(checked(message.left, "left", U8, shape), checked(right, "right", U8, shape if right else (0, 0)))


def imu_from(message: Any) -> Imu:
    count = message.count
    time_ns = checked(message.time_ns, "time_ns", I64, (count,))
    return Imu(
        count, time_ns, checked(message.gyro, "gyro", F64, (count, 3)), checked(message.accel, "accel", F64, (count, 3))
    )


def depth_from(message: Any) -> Depth:
    return Depth(checked(message.disparity, "disparity", U16, (message.height, message.width)))


PART_READERS: dict[str, Callable[[Any], Part]] = {
    "features": features_from,
    "pyramid": pyramid_from,
    "stereo": stereo_from,
    "tracks": tracks_from,
    "pose": pose_from,
    "keyframe": keyframe_from,
    "images": images_from,
    "imu": imu_from,
    "depth": depth_from,
}


@functools.cache
def message_class(topic: str) -> Any:
    return schema.message_classes()[schema.type_name(topic)]


def decode(topic: str, body: Payload, origin: str) -> Session | Decoded:
    """`origin` is the endpoint or file, for the text of Malformed."""
    message = message_class(topic)()
    try:
        message.MergeFromString(body)
        if topic == "session":
            return session_from(message)
        frame = required(message, "frame")
        return Decoded(topic, frame.index, frame.time_ns, PART_READERS[topic](message))
    except (DecodeError, ValueError) as error:
        raise Malformed(
            f"a '{topic}' message from {origin} does not follow slamd.proto: {error}; check that slamd made it"
        ) from None

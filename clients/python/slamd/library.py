"""libslamd through ctypes: the structs and functions of slamd/frontend.h, and its frames as those of messages.py."""

from __future__ import annotations

import ctypes
import enum
import functools
import os
import struct
import threading
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slamd.errors import MissingExtra
from slamd.messages import (
    TOPICS,
    Body,
    Depth,
    Features,
    Finding,
    Frame,
    Images,
    Imu,
    Keyframe,
    Keypoints,
    Level,
    Pose,
    PoseState,
    Pyramid,
    Rig,
    Session,
    SessionState,
    Stereo,
    Tracks,
)

SONAME = "libslamd.so.0"  # it changes when the structs below do

TOPIC_BITS = {topic: 2 << position for position, topic in enumerate(TOPICS)}
SENDING_ORDER = tuple(dict.fromkeys(("pose", "tracks", *TOPICS)))

F32, F64, U8, I8, U32, U64, I64 = (np.dtype(code) for code in ("f4", "f8", "u1", "i1", "u4", "u8", "i8"))
U16 = np.dtype("u2")


class Status(enum.IntEnum):
    """The values of slamd_status that a front end returns."""

    OK = 0
    TIMEOUT = 1
    FINISHED = 2
    STOPPED = 3
    FAILED = 4
    NO_TOPICS = 10
    BAD_OPTIONS = 13
    NO_RESOURCES = 14
    BUSY = 15
    BAD_INPUT = 16
    BAD_CONFIG = 17
    NO_DEVICE = 18
    BAD_OUTPUT = 19


def structure(name: str, /, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


Bytes = POINTER(ctypes.c_char)  # a slice of it is a copy, as `bytes`
LogFunction = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)

COptions = structure(
    "slamd_frontend_options",
    log=LogFunction,
    log_context=c_void_p,
    topics=c_uint32,
    queue=c_int32,
    is_live=c_bool,
    awaits_description=c_bool,
)
# slamd_image, packed in one call: data, width, height, stride, encoding, size, is_big_endian, is_depth, is_on_gpu and
# cuda_stream.
IMAGE = struct.Struct("@PIInPN???P")
CRig = structure(
    "slamd_rig",
    width=c_uint32,
    height=c_uint32,
    **dict.fromkeys(("fx", "fy", "cx", "cy", "baseline"), c_double),
    rectified_from_left=c_double * 9,
    **dict.fromkeys(("body_from_left", "imu_from_left", "imu_noise"), Bytes),
    imu_time_offset=c_double,
    is_imu_time_offset_fixed=c_bool,
)
CSession = structure(
    "slamd_session",
    state=c_int,
    topics=c_uint32,
    rig=POINTER(CRig),
    **dict.fromkeys(("id", "slamd_version", "device", "config_yaml", "error"), c_char_p),
    frames_published=c_uint64,
    frames_skipped=c_uint64,
)
CKeypoints = structure(
    "slamd_keypoints",
    count=c_uint32,
    descriptor_length=c_uint32,
    **dict.fromkeys(("xy", "size", "angle", "response", "octave", "laplacian", "descriptors", "descriptors_i8"), Bytes),
    descriptors_binary=Bytes,
)
CFeatures = structure("slamd_features", left=POINTER(CKeypoints), right=POINTER(CKeypoints))
CLevel = structure("slamd_level", width=c_uint32, height=c_uint32, intensity=Bytes, dx=Bytes, dy=Bytes)
CPyramid = structure(
    "slamd_pyramid",
    left_count=c_uint32,
    right_count=c_uint32,
    left=POINTER(POINTER(CLevel)),
    right=POINTER(POINTER(CLevel)),
)
CStereo = structure("slamd_stereo", count=c_uint32, left_index=Bytes, uvu=Bytes, xyz=Bytes)
CTracks = structure("slamd_tracks", count=c_uint32, id=Bytes, uvu=Bytes, age=Bytes, sigma=Bytes, v_right=Bytes)
CBody = structure(
    "slamd_body",
    position=c_double * 3,
    orientation=c_double * 4,
    velocity=c_double * 3,
    angular_velocity=c_double * 3,
    velocity_covariance=c_double * 36,
    uses_imu=c_bool,
    gyro_bias=c_double * 3,
    accel_bias=c_double * 3,
    imu_time_offset=c_double,
)
CFinding = structure("slamd_finding", code=c_char_p, text=c_char_p)
CPose = structure(
    "slamd_pose",
    position=c_double * 3,
    orientation=c_double * 4,
    covariance=c_double * 36,
    inliers=c_uint32,
    segment=c_uint32,
    is_lost=c_bool,
    is_keyframe=c_bool,
    body=POINTER(CBody),
    finding_count=c_uint32,
    findings=POINTER(POINTER(CFinding)),
    right_rotation=Bytes,
    disparity_offset=c_double,
    lens_error=Bytes,
)
CKeyframe = structure(
    "slamd_keyframe",
    number=c_uint64,
    pose=POINTER(CPose),
    tracks=POINTER(CTracks),
    keypoints=POINTER(CKeypoints),
    stereo=POINTER(CStereo),
)
CImages = structure("slamd_images", width=c_uint32, height=c_uint32, left=Bytes, right=Bytes)
CImu = structure("slamd_imu", count=c_uint32, time_ns=Bytes, gyro=Bytes, accel=Bytes)
CDepth = structure("slamd_depth", width=c_uint32, height=c_uint32, disparity=Bytes)
CFrame = structure(
    "slamd_frame",
    index=c_uint64,
    time_ns=c_int64,
    session=POINTER(CSession),
    topics=c_uint32,
    missing=c_uint32,
    gap=c_uint64,
    jumped=c_bool,
    features=POINTER(CFeatures),
    pyramid=POINTER(CPyramid),
    stereo=POINTER(CStereo),
    tracks=POINTER(CTracks),
    pose=POINTER(CPose),
    keyframe=POINTER(CKeyframe),
    images=POINTER(CImages),
    imu=POINTER(CImu),
    depth=POINTER(CDepth),
)
Vector = c_double * 3

# The result, then the arguments, of each slamd_frontend_ function.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "open": (c_int, c_char_p, c_void_p, c_void_p),
    "describe": (c_int, c_void_p, c_void_p, c_void_p, c_size_t),
    "select": (c_int, c_void_p, c_uint32),
    "skip": (c_int, c_void_p, c_uint32),
    "push_imu": (c_int, c_void_p, c_int64, c_void_p, c_void_p),
    "push": (c_int, c_void_p, c_int64, c_void_p, c_size_t),
    "push_image": (c_int, c_void_p, c_uint32, c_int64, c_void_p),
    "next": (c_int, c_void_p, c_int, c_void_p),
    "track": (c_int, c_void_p, c_int64, c_void_p, c_size_t, c_int, c_void_p),
    "in_flight": (c_int, c_void_p),
    "flush": (c_int, c_void_p),
    "new_segment": (c_int, c_void_p),
    "finish": (c_int, c_void_p),
    "stop": (None, c_void_p),
    "is_usable": (c_bool, c_void_p),
    "explain": (c_char_p, c_void_p),
    "session": (POINTER(CSession), c_void_p),
    "config": (c_char_p, c_void_p),
    "close": (None, c_void_p),
}
PAIRER_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "open": (c_void_p, c_double, c_bool),
    "add": (c_int, c_void_p, c_uint32, c_int64, c_void_p),
    "close": (None, c_void_p),
}


def load() -> Any:
    return load_named(os.environ.get("SLAMD_LIBRARY") or SONAME)


@functools.cache
def load_named(name: str) -> Any:
    try:
        library = ctypes.CDLL(name)
        for prefix, prototypes in (("slamd_frontend_", PROTOTYPES), ("slamd_pairer_", PAIRER_PROTOTYPES)):
            for suffix, (result, *arguments) in prototypes.items():
                function = getattr(library, prefix + suffix)
                function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise MissingExtra(
            f"cannot load libslamd: {error}; install slamd, or set SLAMD_LIBRARY to the path of {SONAME}"
        ) from None
    return library


# Each array is a copy that lies in `bytes`, so it is read-only and outlives the library's frame.


def vector(items: Any, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    return np.ndarray(count, dtype, items[: count * dtype.itemsize])


def matrix(items: Any, dtype: np.dtype[Any], rows: int, columns: int) -> NDArray[Any]:
    return np.ndarray((rows, columns), dtype, items[: rows * columns * dtype.itemsize])


def rig_from(rig: Any) -> Rig:
    return Rig(
        rig.width,
        rig.height,
        rig.fx,
        rig.fy,
        rig.cx,
        rig.cy,
        rig.baseline,
        np.ndarray((3, 3), F64, bytes(rig.rectified_from_left)),
        matrix(rig.body_from_left, F64, 4, 4),
        matrix(rig.imu_from_left, F64, 4, 4) if rig.imu_from_left else None,
        vector(rig.imu_noise, F64, 4) if rig.imu_noise else None,
        rig.imu_time_offset,
        rig.is_imu_time_offset_fixed,
    )


def session_from(session: Any) -> Session:
    return Session(
        SessionState.RUNNING if session.state == Status.OK else SessionState[Status(session.state).name],
        session.id.decode(),
        session.slamd_version.decode(),
        rig_from(session.rig[0]),
        session.device.decode(),
        session.config_yaml.decode(errors="replace"),
        session.frames_published,
        session.frames_skipped,
        session.error.decode(errors="replace"),
        ("session", *(topic for topic in SENDING_ORDER if session.topics & TOPIC_BITS[topic])),
    )


def keypoints_from(points: Any) -> Keypoints:
    count, length = points.count, points.descriptor_length
    if points.descriptors_binary:
        descriptors = matrix(points.descriptors_binary, U8, count, length)
    elif points.descriptors_i8:
        descriptors = matrix(points.descriptors_i8, I8, count, length)
    else:
        descriptors = matrix(points.descriptors, F32, count, length)
    return Keypoints(
        count,
        matrix(points.xy, F32, count, 2),
        vector(points.size, F32, count),
        vector(points.angle, F32, count),
        vector(points.response, F32, count),
        vector(points.octave, U8, count),
        vector(points.laplacian, I8, count),
        descriptors,
    )


def level_from(level: Any) -> Level:
    planes = (level.intensity, level.dx, level.dy)
    intensity, dx, dy = (matrix(plane, F32, level.height, level.width) if plane else None for plane in planes)
    assert intensity is not None
    return Level(intensity, dx, dy)


def pyramid_from(pyramid: Any) -> Pyramid:
    sides = (pyramid.left[: pyramid.left_count], pyramid.right[: pyramid.right_count])
    return Pyramid(*(tuple(level_from(level[0]) for level in side) for side in sides))


def stereo_from(stereo: Any) -> Stereo:
    count = stereo.count
    left_index = vector(stereo.left_index, U32, count)
    return Stereo(count, left_index, matrix(stereo.uvu, F32, count, 3), matrix(stereo.xyz, F32, count, 3))


def tracks_from(tracks: Any) -> Tracks:
    count = tracks.count
    return Tracks(
        count,
        vector(tracks.id, U64, count),
        matrix(tracks.uvu, F32, count, 3),
        vector(tracks.age, U32, count),
        matrix(tracks.sigma, F32, count, 3),
        vector(tracks.v_right, F32, count),
    )


def body_from(body: Any) -> Body:
    data = bytes(body)
    return Body(
        np.ndarray(3, F64, data, CBody.position.offset),
        np.ndarray(4, F64, data, CBody.orientation.offset),
        np.ndarray(3, F64, data, CBody.velocity.offset),
        np.ndarray(3, F64, data, CBody.angular_velocity.offset),
        np.ndarray((6, 6), F64, data, CBody.velocity_covariance.offset),
        body.uses_imu,
        np.ndarray(3, F64, data, CBody.gyro_bias.offset) if body.uses_imu else None,
        np.ndarray(3, F64, data, CBody.accel_bias.offset) if body.uses_imu else None,
        body.imu_time_offset,
    )


def finding_from(finding: Any) -> Finding:
    return Finding(finding.code.decode(), finding.text.decode(errors="replace"))


def pose_from(pose: Any) -> Pose:
    data = bytes(pose)
    return Pose(
        PoseState.LOST if pose.is_lost else PoseState.TRACKING,
        np.ndarray(3, F64, data, CPose.position.offset),
        np.ndarray(4, F64, data, CPose.orientation.offset),
        np.ndarray((6, 6), F64, data, CPose.covariance.offset),
        pose.inliers,
        pose.segment,
        pose.is_keyframe,
        body_from(pose.body[0]),
        tuple(finding_from(pose.findings[i][0]) for i in range(pose.finding_count)),
        vector(pose.right_rotation, F64, 3),
        pose.disparity_offset,
        vector(pose.lens_error, F64, 5),
    )


def keyframe_from(frame: Any, stereo: Stereo | None, tracks: Tracks | None) -> Keyframe:
    """It shares those of the frame's parts that have been copied already."""
    keyframe = frame.keyframe[0]
    keypoints = keypoints_from(keyframe.keypoints[0]) if keyframe.keypoints else None
    stereo = stereo or (stereo_from(keyframe.stereo[0]) if keyframe.stereo else None)
    tracks = tracks or tracks_from(keyframe.tracks[0])
    return Keyframe(frame.index, frame.time_ns, keyframe.number, pose_from(keyframe.pose[0]), tracks, keypoints, stereo)


class BorrowedSides:
    """A frame's keypoints, still in the library's memory. Their half a megabyte takes a third as long to copy as a
    GPU takes to compute it, so it is copied only if it is read, or still held when that memory is needed again."""

    __slots__ = ("__weakref__", "_features", "_lock", "_sides")

    def __init__(self, features: Any) -> None:
        self._features = features
        self._lock = threading.Lock()
        self._sides: tuple[Keypoints, Keypoints] | None = None

    def copy(self) -> tuple[Keypoints, Keypoints]:
        with self._lock:
            self._sides = self._sides or sides_from(self._features)
            return self._sides


Loans = list["weakref.ref[BorrowedSides]"]  # oldest first


def end_loans(loans: Loans, kept_count: int = 0) -> None:
    """Copies what is still held of all but the newest."""
    while len(loans) > kept_count:
        if sides := loans.pop(0)():
            sides.copy()


def sides_from(features: Any) -> tuple[Keypoints, Keypoints]:
    return keypoints_from(features.left[0]), keypoints_from(features.right[0])


def features_from(features: Any, loans: Loans | None) -> Features:
    if loans is None:
        return Features(*sides_from(features))
    sides, borrowed = BorrowedSides(features), object.__new__(Features)
    vars(borrowed)["_sides"] = sides
    loans.append(weakref.ref(sides))
    return borrowed


def images_from(images: Any) -> Images:
    sides = images.left, images.right
    return Images(*(matrix(side, U8, images.height, images.width) if side else np.empty((0, 0), U8) for side in sides))


def imu_from(imu: Any) -> Imu:
    count = imu.count
    return Imu(
        count, vector(imu.time_ns, I64, count), matrix(imu.gyro, F64, count, 3), matrix(imu.accel, F64, count, 3)
    )


def depth_from(depth: Any) -> Depth:
    return Depth(matrix(depth.disparity, U16, depth.height, depth.width))


def frame_from(frame: Any, session: Session, loans: Loans | None) -> Frame:
    """With `loans`, the features are not copied yet, and are added to those."""
    topics = frame.topics
    features = features_from(frame.features[0], loans) if topics & TOPIC_BITS["features"] else None
    stereo = stereo_from(frame.stereo[0]) if topics & TOPIC_BITS["stereo"] else None
    tracks = tracks_from(frame.tracks[0]) if topics & TOPIC_BITS["tracks"] else None
    return Frame(
        frame.index,
        frame.time_ns,
        session,
        frame.gap,
        frame.jumped,
        features=features,
        pyramid=pyramid_from(frame.pyramid[0]) if topics & TOPIC_BITS["pyramid"] else None,
        stereo=stereo,
        tracks=tracks,
        pose=pose_from(frame.pose[0]) if topics & TOPIC_BITS["pose"] else None,
        keyframe=keyframe_from(frame, stereo, tracks) if topics & TOPIC_BITS["keyframe"] else None,
        images=images_from(frame.images[0]) if topics & TOPIC_BITS["images"] else None,
        imu=imu_from(frame.imu[0]) if topics & TOPIC_BITS["imu"] else None,
        depth=depth_from(frame.depth[0]) if topics & TOPIC_BITS["depth"] else None,
    )

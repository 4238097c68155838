"""The messages of slamd.proto as typed objects. Arrays are read-only, and stay valid for as long as they are held.

Pixel coordinates are those of the rectified image, with pixel centres at whole numbers. Camera axes: x right, y down,
z forward. Lengths are metres. A field is None if the release that made the session did not have it.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Union

import numpy as np
from numpy.typing import NDArray

from slamd import script

if TYPE_CHECKING:
    import cv2

TOPICS = ("features", "pyramid", "stereo", "tracks", "pose", "keyframe", "images", "imu", "depth")
"""The topics of a frame, in the order of their bits in slamd/client.h. Session.topics has the order sent."""

INT8_SCALE = 127
DISPARITY_SCALE = 64
DISPARITY_UNKNOWN = 65535


class SessionState(enum.Enum):
    RUNNING = 1
    FINISHED = 2  # the input ended
    STOPPED = 3  # by a signal or a command
    FAILED = 4


class PoseState(enum.Enum):
    TRACKING = 1
    LOST = 2  # the pose is a prediction


def rigid_matrix(position: NDArray[np.float64], orientation: NDArray[np.float64]) -> NDArray[np.float64]:
    x, y, z, w = orientation.tolist()
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], np.float64)
    result = np.eye(4)
    result[:3, :3] += 2 * w * cross + 2 * cross @ cross
    result[:3, 3] = position
    return result


@dataclass(frozen=True, eq=False)
class Rig:
    """The rectified stereo camera."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    baseline: float
    rectified_from_left: NDArray[np.float64]  # [3, 3], the rotation from the physical left camera
    body_from_left: NDArray[np.float64] | None = None  # [4, 4], from that camera to the frame of Pose.body
    imu_from_left: NDArray[np.float64] | None = None  # [4, 4]; None without an IMU
    imu_noise: NDArray[np.float64] | None = None  # gyro and accel noise density, then their random walks
    imu_time_offset: float = 0.0  # seconds, IMU time minus camera time, where its estimate starts
    is_imu_time_offset_fixed: bool = False

    def camera_matrix(self) -> NDArray[np.float64]:
        """The 3x3 intrinsic matrix, of either image."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    def triangulate(self, uvu: NDArray[np.float32]) -> NDArray[np.float64]:
        """[n, 3] points in the rectified left camera; NaN where u right is NaN or the disparity is not positive."""
        u, v, u_right = np.asarray(uvu, np.float64).T
        z = self.fx * self.baseline / np.where(u > u_right, u - u_right, np.nan)
        return np.stack([(u - self.cx) * z / self.fx, (v - self.cy) * z / self.fy, z], axis=-1)


@dataclass(frozen=True, eq=False)
class Session:
    state: SessionState
    id: str  # only a new id means a new run; failover and replay keep it
    slamd_version: str
    rig: Rig
    device: str
    config_yaml: str = field(repr=False)
    frames_published: int
    frames_skipped: int
    error: str
    topics: tuple[str, ...]  # those that the run offers, or the recording holds


@dataclass(frozen=True, eq=False)
class Keypoints:
    """SURF or binary keypoints, strongest first, in OpenCV's conventions."""

    count: int
    xy: NDArray[np.float32]  # [count, 2]
    size: NDArray[np.float32]  # diameter in pixels
    angle: NDArray[np.float32]  # degrees
    response: NDArray[np.float32]
    octave: NDArray[np.uint8]
    laplacian: NDArray[np.int8]  # sign of the trace
    raw_descriptors: NDArray[np.float32] | NDArray[np.int8] | NDArray[np.uint8]  # [count, 64 or 128], as sent

    @property
    def is_binary(self) -> bool:
        """Whether the descriptors are bits, for the Hamming distance. A set without keypoints does not tell."""
        return bool(self.raw_descriptors.dtype == np.uint8)

    @property
    def descriptors(self) -> NDArray[Any]:
        """As OpenCV's matchers take them: binary ones as uint8, and SURF's as float32 of unit length.

        From int8, each call makes a new array.
        """
        if self.is_binary:
            return self.raw_descriptors
        values: NDArray[np.float32] = self.raw_descriptors.astype(np.float32, copy=False)
        if self.raw_descriptors.dtype == np.int8:
            values /= INT8_SCALE
        return values

    def to_opencv(self) -> list[cv2.KeyPoint]:
        """As OpenCV's detectors give them, with the Laplacian's sign as class_id. Needs the extra `opencv`."""
        script.require("opencv")
        import cv2

        columns = (*self.xy.T, self.size, self.angle, self.response, self.octave, self.laplacian)
        return list(map(cv2.KeyPoint, *(column.tolist() for column in columns)))


@dataclass(frozen=True, eq=False)
class Features:
    left: Keypoints
    right: Keypoints

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Keypoints:
            """Those of Frontend.track have `_sides` in place of their fields, and are copied when first read."""
            if name not in ("left", "right"):
                raise AttributeError(f"'Features' object has no attribute '{name}'")
            return self._sides.copy()[name == "right"]

        def __reduce__(self) -> tuple[type, tuple[Keypoints, Keypoints]]:
            return Features, (self.left, self.right)


@dataclass(frozen=True, eq=False)
class Level:
    intensity: NDArray[np.float32]  # [height, width], 0..1
    dx: NDArray[np.float32] | None  # None when gradients are off
    dy: NDArray[np.float32] | None


@dataclass(frozen=True, eq=False)
class Pyramid:
    left: tuple[Level, ...]  # finest first
    right: tuple[Level, ...]


@dataclass(frozen=True, eq=False)
class Stereo:
    """Left keypoints that were found in the right image."""

    count: int
    left_index: NDArray[np.uint32]  # into Features.left
    uvu: NDArray[np.float32]  # [count, 3]: u left, v left, u right
    xyz: NDArray[np.float32]  # [count, 3], in the rectified left camera; NaN where disparity <= 0


@dataclass(frozen=True, eq=False)
class Tracks:
    """Points followed from frame to frame."""

    count: int
    id: NDArray[np.uint64]  # never reused within a session
    uvu: NDArray[np.float32]  # [count, 3]; u right is NaN where the right image has no match
    age: NDArray[np.uint32]  # frames since first seen
    sigma: NDArray[np.float32] | None = None  # [count, 3]: standard deviations of u, v and the disparity, in pixels
    v_right: NDArray[np.float32] | None = None  # the match's row in the right image; NaN where there is none


@dataclass(frozen=True, eq=False)
class Body:
    """The motion in a robot's terms. Its world starts at the segment's first body, and has z up if there is an IMU."""

    position: NDArray[np.float64]
    orientation: NDArray[np.float64]  # quaternion x y z w
    velocity: NDArray[np.float64]  # m/s, in the body's axes
    angular_velocity: NDArray[np.float64]  # rad/s, in the body's axes
    velocity_covariance: NDArray[np.float64]  # [6, 6] of those two, in that order
    uses_imu: bool  # false until the IMU is initialised, and while it is rejected
    gyro_bias: NDArray[np.float64] | None  # in the IMU's axes; None unless uses_imu
    accel_bias: NDArray[np.float64] | None
    imu_time_offset: float  # seconds, IMU time minus camera time

    def matrix(self) -> NDArray[np.float64]:
        """4x4 world_from_body."""
        return rigid_matrix(self.position, self.orientation)


@dataclass(frozen=True)
class Finding:
    code: str  # a fixed word for programs; later releases may add more
    text: str  # the cause and the remedy, for people


@dataclass(frozen=True, eq=False)
class Pose:
    """The physical left camera in the world, which is that camera at the segment's first frame."""

    state: PoseState
    position: NDArray[np.float64]  # x y z
    orientation: NDArray[np.float64]  # quaternion x y z w
    covariance: NDArray[np.float64]  # [6, 6] of the step from the frame, or keyframe, before: translation, rotation
    inliers: int
    segment: int  # poses of different segments are unrelated
    is_keyframe: bool
    body: Body | None = None
    findings: tuple[Finding, ...] = ()  # what is wrong at this frame
    # The estimated error of the rig that is still in this frame's right coordinates.
    right_rotation: NDArray[np.float64] | None = None  # rotation vector, true right camera from the nominal one
    disparity_offset: float = 0.0  # pixels, to subtract from every disparity
    lens_error: NDArray[np.float64] | None = None  # five coefficients, which `corrected_uvu` applies

    def matrix(self) -> NDArray[np.float64]:
        """4x4 world_from_left."""
        return rigid_matrix(self.position, self.orientation)

    def rectified_matrix(self, rig: Rig) -> NDArray[np.float64]:
        """4x4 world_from_rectified, which takes stereo points and triangulated tracks into the world."""
        result = self.matrix()
        result[:3, :3] = result[:3, :3] @ rig.rectified_from_left.T
        return result

    def corrected_uvu(
        self, rig: Rig, uvu: NDArray[np.float32], v_right: NDArray[np.float32] | None = None
    ) -> NDArray[np.float64]:
        """This frame's [n, 3] tracks or stereo points, with the rig's error taken off."""
        result = np.array(uvu, np.float64)
        lens = np.zeros(5) if self.lens_error is None else self.lens_error
        result[:, 2] += self.disparity_offset + np.polyval(lens[2::-1], (result[:, 2] - rig.cx) / rig.fx)
        if self.right_rotation is not None and (angle := np.linalg.norm(self.right_rotation)):
            quaternion = np.append(np.sin(angle / 2) / angle * self.right_rotation, np.cos(angle / 2))
            v = result[:, 1] if v_right is None else v_right
            rays = np.column_stack([(result[:, 2] - rig.cx) / rig.fx, (v - rig.cy) / rig.fy, np.ones(len(result))])
            x, _, z = (rays @ rigid_matrix(np.zeros(3), quaternion)[:3, :3]).T
            result[:, 2] = rig.fx * x / z + rig.cx
        offsets = result - (rig.cx, rig.cy, rig.cx)
        squares = (offsets[:, [0, 0, 2]] / rig.fx) ** 2 + (offsets[:, [1]] / rig.fy) ** 2
        result += offsets * (lens[3] + lens[4] * squares)
        return result


@dataclass(frozen=True, eq=False)
class Keyframe:
    index: int  # Frame.index
    time_ns: int
    number: int  # counts keyframes without gaps
    pose: Pose
    tracks: Tracks
    keypoints: Keypoints | None  # of the left image; None without surf.enabled or binary.enabled
    stereo: Stereo | None  # None without stereo.enabled, or without keypoints


@dataclass(frozen=True, eq=False)
class Images:
    """The rectified pair."""

    left: NDArray[np.uint8]  # [height, width], grey
    right: NDArray[np.uint8]  # empty for an RGB-D camera


@dataclass(frozen=True, eq=False)
class Imu:
    """The samples that came since the frame before, in that order, in the IMU's axes and by its clock."""

    count: int
    time_ns: NDArray[np.int64]
    gyro: NDArray[np.float64]  # [count, 3], rad/s
    accel: NDArray[np.float64]  # [count, 3], m/s^2, gravity included


@dataclass(frozen=True, eq=False)
class Depth:
    """Dense disparity of the rectified left image."""

    disparity: NDArray[np.uint16]  # [height, width], as sent: 64 to a pixel, and 65535 where unknown

    def pixels(self) -> NDArray[np.float32]:
        """[height, width] disparities in pixels; NaN where unknown."""
        result = self.disparity.astype(np.float32)
        result /= DISPARITY_SCALE
        result[self.disparity == DISPARITY_UNKNOWN] = np.nan
        return result

    def metres(self, rig: Rig) -> NDArray[np.float32]:
        """[height, width] depths along z; NaN where unknown, and infinite where the disparity is 0."""
        with np.errstate(divide="ignore"):
            return np.float32(rig.fx * rig.baseline) / self.pixels()

    def has_point(self) -> NDArray[np.bool_]:
        """[height, width]: where the depth is finite. Index the left image with it for the greys of `points`."""
        result: NDArray[np.bool_] = (self.disparity != 0) & (self.disparity != DISPARITY_UNKNOWN)
        return result

    def points(self, rig: Rig) -> NDArray[np.float32]:
        """[n, 3] in the rectified left camera, one for each pixel of `has_point`, row by row."""
        v, u = np.nonzero(self.has_point())
        z = rig.fx * rig.baseline * DISPARITY_SCALE / self.disparity[v, u]
        return np.stack([(u - rig.cx) * z / rig.fx, (v - rig.cy) * z / rig.fy, z], axis=-1).astype(np.float32)


Part = Union[Features, Pyramid, Stereo, Tracks, Pose, Keyframe, Images, Imu, Depth]


@dataclass(frozen=True, eq=False)
class Frame:
    """One stereo pair's results. A topic is None if it was not asked for, is not on offer, or is among `missing`."""

    index: int
    time_ns: int  # the input's own capture time
    session: Session = field(repr=False)
    gap: int = 0  # frames that lie between the one delivered before and this; keyframes, if that is the only topic
    jumped: bool = False  # it does not follow on from the one before: the index went back, or the segment is new
    missing: tuple[str, ...] = ()  # topics that were due, and were dropped on the way
    features: Features | None = None
    pyramid: Pyramid | None = None
    stereo: Stereo | None = None
    tracks: Tracks | None = None
    pose: Pose | None = None
    keyframe: Keyframe | None = None
    images: Images | None = None
    imu: Imu | None = None
    depth: Depth | None = None

    @property
    def rig(self) -> Rig:
        return self.session.rig

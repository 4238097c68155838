"""What a view needs beyond one frame: the tracks' trails, the camera's path and the points seen from keyframes."""

from __future__ import annotations

import dataclasses
from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from slamd.messages import Frame, Keypoints, Pose, PoseState, Rig, Stereo, Tracks

TRAIL_FRAMES = 5
MIN_DISPARITY_PX = 4.0  # further points are smeared along their rays, and blur the map
MAX_DEPTH_ERROR = 0.1  # one standard deviation, as a share of the depth

Colour = tuple[int, int, int]
Floats = NDArray[np.float32]

KEYPOINT: Colour = (70, 200, 255)
TRAIL: Colour = (255, 190, 50)
PATH: Colour = (255, 110, 90)
LOST: Colour = (190, 110, 255)
FINDING: Colour = (255, 245, 120)
MAP: Colour = (150, 160, 175)
POINT: Colour = (120, 230, 160)
AXES: list[Colour] = [(235, 80, 80), (90, 210, 90), (90, 140, 255)]


def filled_from_keyframe(frame: Frame) -> Frame:
    """A recording may have keyframes in the place of the other topics."""
    keyframe = frame.keyframe
    if keyframe is None:
        return frame
    pose, tracks, stereo = frame.pose or keyframe.pose, frame.tracks or keyframe.tracks, frame.stereo or keyframe.stereo
    return dataclasses.replace(frame, pose=pose, tracks=tracks, stereo=stereo)


def keypoint_pair(frame: Frame) -> tuple[Keypoints | None, Keypoints | None]:
    if frame.features:
        return frame.features.left, frame.features.right
    return frame.keyframe.keypoints if frame.keyframe else None, None


def image_of(frame: Frame, side: int) -> NDArray[np.uint8] | None:
    """The left (0) or right (1) one. An RGB-D camera has no right one."""
    if frame.images:
        image = (frame.images.left, frame.images.right)[side]
        return image if image.size else None
    levels = (frame.pyramid.left, frame.pyramid.right)[side] if frame.pyramid else ()
    return np.rint(255 * levels[0].intensity).astype(np.uint8) if levels else None


def near_points(source: Stereo | Tracks | None, rig: Rig) -> Floats:
    """[n, 3], in the rectified left camera."""
    if source is None:
        return np.empty((0, 3), np.float32)
    uvu = source.uvu
    disparities = uvu[:, 0] - uvu[:, 2]
    is_near = disparities >= MIN_DISPARITY_PX
    if isinstance(source, Tracks) and source.sigma is not None:
        is_near &= source.sigma[:, 2] <= MAX_DEPTH_ERROR * disparities
    return rig.triangulate(uvu[is_near]).astype(np.float32)


def places_in(tracks: Tracks, side: int) -> Floats:
    """[n, 2] in the left (0) or right (1) image. An earlier release's recording has no rows of the right one."""
    rows = tracks.v_right if side and tracks.v_right is not None else tracks.uvu[:, 1]
    return np.stack([tracks.uvu[:, 2 * side], rows], axis=1)


def is_upright(rig: Rig) -> bool:
    """Whether the world shown is that of Pose.body, which then has z up. Otherwise it is the camera's."""
    return rig.imu_from_left is not None


def world_from_rectified(frame: Frame) -> NDArray[np.float64]:
    pose, rig = frame.pose, frame.rig
    if pose is None:
        return np.eye(4)
    if not is_upright(rig) or pose.body is None or rig.body_from_left is None:
        return pose.rectified_matrix(rig)
    matrix = pose.body.matrix() @ rig.body_from_left
    matrix[:3, :3] = matrix[:3, :3] @ rig.rectified_from_left.T
    return matrix


def motion_facts(frame: Frame) -> list[str]:
    body = frame.pose.body if frame.pose else None
    if body is None:
        return []
    imu = ["IMU in use" if body.uses_imu else "IMU not in use"] if is_upright(frame.rig) else []
    return [f"{np.linalg.norm(body.velocity):.2f} m/s", *imu]


def world_points(frame: Frame) -> Floats:
    points = near_points(frame.stereo or frame.tracks, frame.rig)
    matrix = world_from_rectified(frame).astype(np.float32)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass
class PoseCounts:
    poses: int = 0
    lost: int = 0
    findings: Counter[str] = field(default_factory=Counter)

    def add(self, pose: Pose) -> None:
        self.poses += 1
        self.lost += pose.state is PoseState.LOST
        self.findings.update(list(dict.fromkeys(finding.code for finding in pose.findings)))

    def lines(self) -> list[tuple[str, Colour]]:
        """Each count that is not 0, with the colour of its marks on the path."""
        counts = [("LOST", self.lost, LOST), *((code, count, FINDING) for code, count in self.findings.items())]
        return [(f"{name} in {count} of {self.poses} poses", colour) for name, count, colour in counts if count]


@dataclass
class Segment:
    """Poses of different segments are unrelated, so each has a path and a map of its own."""

    number: int | None = None
    path: list[list[float]] = field(default_factory=list)
    clouds: list[Floats] = field(default_factory=list)  # in the world, one a keyframe
    lost: list[int] = field(default_factory=list)  # positions in the path, rising
    with_findings: list[int] = field(default_factory=list)  # likewise


class History:
    def __init__(self) -> None:
        self.segment = Segment()
        self.counts = PoseCounts()  # of all segments
        self._tracks: deque[Tracks] = deque(maxlen=TRAIL_FRAMES)

    def add(self, frame: Frame) -> None:
        if frame.jumped:
            self._tracks.clear()
        if frame.tracks:
            self._tracks.append(frame.tracks)
        if frame.pose is None:
            return
        if frame.jumped or frame.pose.segment != self.segment.number:
            self.segment = Segment(frame.pose.segment)
        self.counts.add(frame.pose)
        if frame.pose.state is PoseState.LOST:
            self.segment.lost.append(len(self.segment.path))
        if frame.pose.findings:
            self.segment.with_findings.append(len(self.segment.path))
        self.segment.path.append(world_from_rectified(frame)[:3, 3].tolist())
        if frame.pose.is_keyframe:
            self.segment.clouds.append(world_points(frame))

    def trails(self, side: int) -> Floats:
        """[tracks, frames, 2] in the left (0) or right (1) image, newest first. Short ones repeat their last."""
        if not self._tracks:
            return np.empty((0, 1, 2), np.float32)
        newest, *earlier = reversed(self._tracks)
        is_seen = np.isfinite(newest.uvu[:, 2 * side])
        ids, steps = newest.id[is_seen], [places_in(newest, side)[is_seen]]
        for tracks in earlier:
            _, here, there = np.intersect1d(ids, tracks.id, return_indices=True)
            places = steps[-1].copy()
            places[here] = places_in(tracks, side)[there]
            steps.append(np.where(np.isnan(places[:, :1]), steps[-1], places))
        return np.stack(steps, axis=1)

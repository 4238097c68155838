"""Turns slamd's frames into a trajectory and a map. Inside, every pose is of the rectified left camera."""

from __future__ import annotations

import bisect
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

import gtsam
import numpy as np
from numpy.typing import NDArray

import slamd
from slamd.backend import bundle, places
from slamd.backend.bundle import Floats, Step, View
from slamd.backend.graph import DRIFT_FRACTION, PoseGraph

WINDOW = 3  # keyframes adjusted together
PRIOR_INFLATION = 10  # the odometry was fitted to the same tracks, so it must not count as much again
# The odometry has seen those tracks in every frame. The adjustment's sigmas leave out the errors that tracks share, so
# they come out 1 to 3 times smaller for a step that is no better. It replaces the odometry's only well beyond that.
CLEARLY_SURER = 10
MIN_INLIERS_ACROSS_CHAINS = 2 * places.MIN_INLIERS  # for a loop to another chain, which the odometry cannot check
MIN_SHARED_TRACKS = 30  # to measure a step over frames and keyframes that did not come


class Loop(NamedTuple):
    old_index: int  # Frame.index
    new_index: int
    step: Step
    inliers: int


class Part(NamedTuple):
    """What is in one world."""

    trajectory: list[tuple[int, gtsam.Pose3]]  # each frame's time and physical left camera
    points: Floats
    keyframes: dict[int, gtsam.Pose3]  # by key, the rectified left camera


def shared_tracks(earlier: slamd.Keyframe, later: slamd.Keyframe) -> int:
    return len(np.intersect1d(earlier.tracks.id, later.tracks.id))


class Mapper:
    """A replay keeps its segments through a seek or a restart, so frames can come in any order, and more than once."""

    def __init__(self, rig: slamd.Rig, least_gap: int) -> None:
        self.graph = PoseGraph()
        self.loops: list[Loop] = []
        self._rig, self._least_gap = rig, least_gap
        self._previous: slamd.Keyframe | None = None
        self._previous_place: places.Place | None = None
        self._views: deque[View] = deque(maxlen=WINDOW)
        self._priors: deque[Step] = deque(maxlen=WINDOW - 1)
        self._index = places.Index()
        self._places: dict[int, tuple[int, places.Place]] = {}  # by key, with its Frame.index
        self._points: list[tuple[int, NDArray[np.uint64], Floats]] = []  # a key, and ids and positions in its frame
        # By segment and Frame.index, with the odometry's pose: a frame's time and left camera, and a keyframe's key.
        self._frames: dict[int, dict[int, tuple[int, gtsam.Pose3]]] = defaultdict(dict)
        self._keyframes: dict[int, dict[int, tuple[int, gtsam.Pose3]]] = defaultdict(dict)

    def add(self, frame: slamd.Frame) -> Loop | None:
        """Returns the loop that this frame closed, if any."""
        pose = frame.keyframe.pose if frame.keyframe else frame.pose
        if not pose:
            return None
        self._frames[pose.segment][frame.index] = frame.time_ns, gtsam.Pose3(pose.matrix())
        if not frame.keyframe or frame.index in self._keyframes[pose.segment]:
            return None
        return self._add_keyframe(frame.keyframe)

    def _odometry(self, pose: slamd.Pose) -> gtsam.Pose3:
        return gtsam.Pose3(pose.rectified_matrix(self._rig))

    def _add_keyframe(self, keyframe: slamd.Keyframe) -> Loop | None:
        key, step = len(self.graph.poses), self._adjust(keyframe)
        self._add_gravity(keyframe)
        self._previous = keyframe
        self._keyframes[keyframe.pose.segment][keyframe.index] = key, self._odometry(keyframe.pose)
        if not keyframe.keypoints or not keyframe.stereo:
            return None
        before, place = self._previous_place, places.Place.of(keyframe.keypoints, keyframe.stereo)
        place.uvu[:] = keyframe.pose.corrected_uvu(self._rig, place.uvu)
        self._previous_place = place
        if before and step and keyframe.pose.state is slamd.PoseState.TRACKING:
            place = places.without_moving_points(self._rig, before, place, step)
        return self._look_for_loop(key, keyframe.index, place)

    def _add_gravity(self, keyframe: slamd.Keyframe) -> None:
        body, body_from_left = keyframe.pose.body, self._rig.body_from_left
        if body and body.uses_imu and body_from_left is not None:
            up = self._rig.rectified_from_left @ (body.matrix() @ body_from_left)[2, :3]
            self.graph.add_gravity(up, keyframe.time_ns)

    def _follows(self, previous: slamd.Keyframe, keyframe: slamd.Keyframe) -> bool:
        """Whether the motion between them was seen. A seek forward in a replay looks like any other gap."""
        if previous.pose.segment != keyframe.pose.segment or keyframe.index < previous.index:
            return False
        frames = self._frames[keyframe.pose.segment]
        return (
            keyframe.number == previous.number + 1
            or shared_tracks(previous, keyframe) >= MIN_SHARED_TRACKS
            or all(index in frames for index in range(previous.index, keyframe.index))
        )

    def _start_chain(self, keyframe: slamd.Keyframe) -> None:
        pose, known = self._odometry(keyframe.pose), self._keyframes[keyframe.pose.segment]
        if known:
            anchor, anchor_pose = known[min(known, key=lambda index: abs(index - keyframe.index))]
            self.graph.resume(anchor, anchor_pose.between(pose))
        else:
            self.graph.start(pose)

    def _adjust(self, keyframe: slamd.Keyframe) -> Step | None:
        """Puts it in the graph, and returns the step to it unless it starts a chain."""
        view = View.of(self._rig, keyframe)
        if not self._previous or not self._follows(self._previous, keyframe):
            self._views, self._priors = deque([view], WINDOW), deque([], WINDOW - 1)
            # A camera that stands still makes no second keyframe, so its stereo alone is the map until then.
            is_near = view.uvu[:, 0] - view.uvu[:, 2] >= bundle.FAR_DISPARITY_PX
            xyz = bundle.triangulate(self._rig, view.uvu[is_near])
            self._points.append((len(self.graph.poses), view.id[is_near], xyz))
            self._start_chain(keyframe)
            return None
        if len(self._views) == 1:
            self._points.pop()
        self._views.append(view)
        step = self._odometry_step(self._previous, keyframe)
        self._priors.append(Step(step.pose, PRIOR_INFLATION * step.covariance))
        window = bundle.Bundle(self._rig, self._views, self._priors)
        self._points.append((len(self.graph.poses), *window.near_points()))
        if CLEARLY_SURER * window.step.typical_sigma() < step.typical_sigma():
            step = window.step
        self.graph.extend(step)
        return step

    def _odometry_step(self, previous: slamd.Keyframe, keyframe: slamd.Keyframe) -> Step:
        """slamd's covariance is of the physical camera, with translation first."""
        to_ours = np.kron([[0, 1], [1, 0]], self._rig.rectified_from_left)
        covariance = to_ours @ keyframe.pose.covariance @ to_ours.T + 1e-12 * np.eye(6)
        # Where keyframes were dropped on the way here, the covariance is of the last step alone. A track that
        # outlasts them shows that none was LOST, so that the other steps were much like it.
        count = max(keyframe.number - previous.number, 1)
        step = Step(self._odometry(previous.pose).between(self._odometry(keyframe.pose)), count * covariance)
        return step if count == 1 or shared_tracks(previous, keyframe) else step.inflated(DRIFT_FRACTION)

    def _look_for_loop(self, key: int, index: int, place: places.Place) -> Loop | None:
        self._places[key] = index, place
        candidates = {old: self._places[old][1] for old in self._index.add(place, key, key - self._least_gap)}
        for old in places.likeliest(candidates, place):
            old_index, old_place = self._places[old]
            min_inliers = places.MIN_INLIERS if self.graph.is_joined(old) else MIN_INLIERS_ACROSS_CHAINS
            found = places.verify(self._rig, old_place, place)
            if found and found[1] >= min_inliers and self.graph.allows(old, found[0]):
                self.graph.close(old, found[0])
                self.loops.append(Loop(old_index, index, *found))
                return self.loops[-1]
        return None

    def _poses(self, segment: int) -> Iterator[tuple[int, int, gtsam.Pose3]]:
        """Each frame's world, time and pose. It moves with the keyframe before it or, after a gap, the one after."""
        frames, keyframes = self._frames[segment], self._keyframes[segment]
        ranks, indices = {index: rank for rank, index in enumerate(sorted(frames))}, sorted(keyframes)
        for index, rank in ranks.items():
            time_ns, pose = frames[index]
            if not indices:
                yield len(self.graph.poses) + segment, time_ns, pose
                continue
            after = bisect.bisect(indices, index)
            near = indices[max(after - 1, 0) : after + 1]
            key, odometry = keyframes[next((each for each in near if ranks[each] - rank == each - index), near[0])]
            yield self.graph.roots[key], time_ns, self.graph.poses[key].compose(odometry.between(pose))

    def _map(self, world: int) -> Floats:
        """Each track's point, as last adjusted."""
        newest_first = [each for each in reversed(self._points) if self.graph.roots[each[0]] == world]
        if not newest_first:
            return np.zeros((0, 3))
        xyz = np.vstack([bundle.transform(self.graph.poses[key].matrix(), xyz) for key, _, xyz in newest_first])
        xyz = xyz[np.unique(np.concatenate([ids for _, ids, _ in newest_first]), return_index=True)[1]]
        return xyz[np.isfinite(xyz[:, 0])]

    def _keyframe_poses(self, world: int) -> dict[int, gtsam.Pose3]:
        return {key: pose for key, pose in enumerate(self.graph.poses) if self.graph.roots[key] == world}

    def parts(self) -> list[Part]:
        """One for each world. Segments that no loop joins are in different ones."""
        trajectories = defaultdict(list)
        for segment in sorted(self._frames):
            for world, time_ns, pose in self._poses(segment):
                trajectories[world].append((time_ns, pose))
        return [
            Part(trajectories[world], self._map(world), self._keyframe_poses(world)) for world in sorted(trajectories)
        ]

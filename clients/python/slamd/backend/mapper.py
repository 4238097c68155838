"""Turns slamd's frames into a trajectory and a map. Inside, every pose is of the rectified left camera."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import gtsam
import numpy as np
from numpy.typing import NDArray

import slamd
from slamd.backend import bundle, places
from slamd.backend.bundle import Floats, Step, View
from slamd.backend.graph import DRIFT_SHARE, PoseGraph

WINDOW = 3  # keyframes adjusted together
PRIOR_WEAKENING = 10  # the odometry was fitted to the same tracks, so it must not count as much again
JOINING_INLIERS = 2 * places.LEAST_INLIERS  # for a loop to another segment, which the odometry cannot check


class Loop(NamedTuple):
    old_index: int  # Frame.index
    new_index: int
    step: Step
    inliers: int


class Mapper:
    def __init__(self, rig: slamd.Rig, least_gap: int) -> None:
        self.graph = PoseGraph()
        self.loops: list[Loop] = []
        self._rig, self._least_gap = rig, least_gap
        self._previous: slamd.Keyframe | None = None
        self._previous_place: places.Place | None = None
        self._views: deque[View] = deque(maxlen=WINDOW)
        self._priors: deque[Step] = deque(maxlen=WINDOW - 1)
        self._index: places.Index | None = None
        self._places: dict[int, tuple[int, places.Place]] = {}  # by key, with its Frame.index
        self._points: list[tuple[int, NDArray[np.uint64], Floats]] = []  # a key, and ids and places in its frame
        self._frames: list[tuple[int, int | None, gtsam.Pose3]] = []  # a time, a key, and the left camera in its frame

    def add(self, frame: slamd.Frame) -> Loop | None:
        """Returns the loop that this frame closed, if any."""
        loop = self._add_keyframe(frame.keyframe) if frame.keyframe else None
        pose = frame.keyframe.pose if frame.keyframe else frame.pose
        if pose and self._previous and pose.segment == self._previous.pose.segment:
            carried = self._odometry(self._previous.pose).between(gtsam.Pose3(pose.matrix()))
            self._frames.append((frame.time_ns, len(self.graph.poses) - 1, carried))
        elif pose:  # its keyframe came before we joined, or was dropped
            self._frames.append((frame.time_ns, None, gtsam.Pose3(pose.matrix())))
        return loop

    def _odometry(self, pose: slamd.Pose) -> gtsam.Pose3:
        return gtsam.Pose3(pose.rectified_matrix(self._rig))

    def _add_keyframe(self, keyframe: slamd.Keyframe) -> Loop | None:
        key, step = len(self.graph.poses), self._adjust(keyframe)
        self._previous = keyframe
        if not keyframe.keypoints or not keyframe.stereo:
            return None
        before, place = self._previous_place, places.Place.of(keyframe.keypoints, keyframe.stereo)
        self._previous_place = place
        if before and step and keyframe.pose.state is slamd.PoseState.TRACKING:
            place = places.without_movers(self._rig, before, place, step)
        return self._look_for_loop(key, keyframe.index, place)

    def _adjust(self, keyframe: slamd.Keyframe) -> Step | None:
        """Puts it in the graph, and returns the step to it unless it starts a segment."""
        view = View(keyframe.tracks.id, keyframe.tracks.uvu.astype(float))
        if not self._previous or self._previous.pose.segment != keyframe.pose.segment:
            self._views, self._priors = deque([view], WINDOW), deque([], WINDOW - 1)
            # A camera that stands still makes no second keyframe, so its stereo alone is the map until then.
            is_near = view.uvu[:, 0] - view.uvu[:, 2] >= bundle.FAR_DISPARITY_PX
            xyz = bundle.triangulate(self._rig, view.uvu[is_near])
            self._points.append((len(self.graph.poses), view.id[is_near], xyz))
            self.graph.start(self._odometry(keyframe.pose))
            return None
        if len(self._views) == 1:
            self._points.pop()
        self._views.append(view)
        self._priors.append(self._prior(self._previous, keyframe))
        window = bundle.Bundle(self._rig, self._views, self._priors)
        self._points.append((len(self.graph.poses), *window.near_points()))
        self.graph.extend(window.step)
        return window.step

    def _prior(self, previous: slamd.Keyframe, keyframe: slamd.Keyframe) -> Step:
        """slamd's covariance is of the physical camera, with translation first."""
        to_ours = np.kron([[0, 1], [1, 0]], self._rig.rectified_from_left)
        covariance = PRIOR_WEAKENING * to_ours @ keyframe.pose.covariance @ to_ours.T + 1e-12 * np.eye(6)
        step = Step(self._odometry(previous.pose).between(self._odometry(keyframe.pose)), covariance)
        # Where keyframes were dropped on the way here, the covariance is of the last step alone.
        return step if keyframe.number == previous.number + 1 else step.loosened(DRIFT_SHARE)

    def _look_for_loop(self, key: int, index: int, place: places.Place) -> Loop | None:
        self._index = self._index or places.Index(place.descriptors.shape[1])
        self._places[key] = index, place
        for old in self._index.add(place, key, key - self._least_gap):
            old_index, old_place = self._places[old]
            least_inliers = places.LEAST_INLIERS if self.graph.roots[old] == self.graph.roots[key] else JOINING_INLIERS
            found = places.verify(self._rig, old_place, place)
            if found and found[1] >= least_inliers and self.graph.allows(old, found[0]):
                self.graph.close(old, found[0])
                self.loops.append(Loop(old_index, index, *found))
                return self.loops[-1]
        return None

    def trajectory(self) -> Iterator[tuple[int, gtsam.Pose3]]:
        """Each frame's time and physical left camera."""
        for time_ns, key, pose in self._frames:
            yield time_ns, pose if key is None else self.graph.poses[key].compose(pose)

    def map(self) -> Floats:
        """Each track's point, as last adjusted."""
        newest_first = self._points[::-1]
        if not newest_first:
            return np.zeros((0, 3))
        xyz = np.vstack([bundle.transform(self.graph.poses[key].matrix(), xyz) for key, _, xyz in newest_first])
        return xyz[np.unique(np.concatenate([ids for _, ids, _ in newest_first]), return_index=True)[1]]

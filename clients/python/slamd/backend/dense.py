"""Fuses the keyframes' depth into one cloud, with a point a voxel.

A loop moves keyframes after they have come, so each keeps its own cloud, and they are fused whenever a map is saved.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import slamd
from slamd.backend.bundle import Floats

PIXEL_STEP = 2  # neighbours' disparities have been smoothed together, so they add little
DISPARITY_SIGMA_PX = 0.25
MAX_SIGMA_VOXELS = 4  # points with a less certain depth are left out: they would thicken every wall
AGREEMENT_PX = 1.0
MIN_CONTRAST = 5  # greys, between a pixel and one of those PIXEL_STEP away
BASELINES_PER_VOXEL = 0.25
KEYFRAMES_AT_ONCE = 16  # bounds the memory that fusing takes beyond its result
CELL_BITS = 21  # an axis; so many voxels further on, the grid repeats


class Voxels(NamedTuple):
    xyz: NDArray[np.float32]  # the mean of each one's points
    grey: NDArray[np.float32]
    pixels: NDArray[np.float32]  # how many it has, which makes near views count the most

    @staticmethod
    def joined(parts: list[Voxels]) -> Voxels:
        return Voxels(*(np.concatenate(column) for column in zip(*parts)))

    def filtered(self, voxel_m: float) -> Voxels:
        cells = np.floor(self.xyz / voxel_m).astype(np.int64) & ((1 << CELL_BITS) - 1)
        keys = cells[:, 0] << 2 * CELL_BITS | cells[:, 1] << CELL_BITS | cells[:, 2]
        members = np.unique(keys, return_inverse=True)[1]
        pixels = np.bincount(members, self.pixels)
        x, y, z, grey = (np.bincount(members, self.pixels * values) / pixels for values in (*self.xyz.T, self.grey))
        columns = np.column_stack([x, y, z]), grey, pixels
        return Voxels(*(column.astype(np.float32) for column in columns))

    def where(self, is_kept: NDArray[np.bool_]) -> Voxels:
        return Voxels(*(column[is_kept] for column in self))

    def moved(self, matrix: Floats) -> Voxels:
        return self._replace(xyz=(self.xyz @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32))


NO_VOXELS = Voxels(np.zeros((0, 3), np.float32), *np.zeros((2, 0), np.float32))


def has_texture(greys: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Elsewhere stereo has only spread its neighbours' depth, as from a tree into the sky."""
    padded = np.pad(greys.astype(np.int16), 1, "edge")
    beside = np.array([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])
    result: NDArray[np.bool_] = abs(beside - greys).max(0) >= MIN_CONTRAST
    return result


class DepthView(NamedTuple):
    """A keyframe's depth."""

    key: int
    pose: slamd.Pose
    disparity: NDArray[np.float32]
    points: Voxels  # a pixel each


class DenseMap:
    """One thread may add while another fuses."""

    def __init__(self, rig: slamd.Rig, voxel_m: float | None, has_greys: bool) -> None:
        self.has_greys = has_greys
        self._rig, self._voxel_m = rig, voxel_m or BASELINES_PER_VOXEL * rig.baseline
        # The depth's sigma is fx * baseline * DISPARITY_SIGMA_PX / disparity^2.
        max_sigma_m = MAX_SIGMA_VOXELS * self._voxel_m
        self._min_disparity_px = math.sqrt(rig.fx * rig.baseline * DISPARITY_SIGMA_PX / max_sigma_m)
        self._clouds: dict[int, Voxels] = {}  # by key, in the keyframe's rectified camera
        self._previous: DepthView | None = None
        self._is_previous_checked = False

    def _points(self, pose: slamd.Pose, disparity: NDArray[np.float32], images: slamd.Images | None) -> Voxels:
        steps = np.s_[::PIXEL_STEP, ::PIXEL_STEP]
        is_used = disparity[steps] >= self._min_disparity_px
        if images and images.right.size:  # a depth sensor, which has no right image, needs no texture
            is_used &= has_texture(images.left[steps])
        v, u = PIXEL_STEP * np.array(np.nonzero(is_used))
        uvu = pose.corrected_uvu(self._rig, np.column_stack([u, v, u - disparity[v, u]]))
        xyz = self._rig.triangulate(uvu.astype(np.float32))
        grey = images.left[v, u] if images else np.zeros(len(u))
        return Voxels(*(each.astype(np.float32) for each in (xyz, grey, np.ones(len(u))))).where(xyz[:, 2] > 0)

    def _confirmed(self, view: DepthView, other: DepthView) -> Voxels:
        """Without the points that the other has in view and gives no such depth: false matches, and what moves."""
        rig = self._rig
        other_from_own = np.linalg.inv(other.pose.rectified_matrix(rig)) @ view.pose.rectified_matrix(rig)
        x, y, z = view.points.moved(other_from_own).xyz.T
        z = np.where(z > 0, z, np.nan)
        u, v = np.rint(rig.fx * x / z + rig.cx), np.rint(rig.fy * y / z + rig.cy)
        expected = rig.fx * rig.baseline / z
        is_in_view = (u >= expected) & (u < rig.width) & (v >= 0) & (v < rig.height)
        u, v, expected = u[is_in_view].astype(int), v[is_in_view].astype(int), expected[is_in_view]
        seen = other.pose.corrected_uvu(rig, np.column_stack([u, v, u - other.disparity[v, u]]))
        is_kept = ~is_in_view
        is_kept[is_in_view] = abs(seen[:, 0] - seen[:, 2] - expected) <= AGREEMENT_PX
        return view.points.where(is_kept)

    def add(self, key: int, frame: slamd.Frame) -> None:
        """Each keyframe is checked against the one before it, and the first of a stretch against the second. One whose
        depth or images were dropped on the way adds nothing, and neither does one whose pose is only a prediction."""
        if not frame.keyframe or not frame.depth or "images" in frame.missing:
            return
        pose, disparity, previous = frame.keyframe.pose, frame.depth.pixels(), self._previous
        if pose.state is slamd.PoseState.LOST:
            return
        view = DepthView(key, pose, disparity, self._points(pose, disparity, frame.images))
        previous = previous if previous and previous.pose.segment == pose.segment else None
        self._clouds[key] = (self._confirmed(view, previous) if previous else view.points).filtered(self._voxel_m)
        if previous and not self._is_previous_checked:
            self._clouds[previous.key] = self._confirmed(previous, view).filtered(self._voxel_m)
        self._previous, self._is_previous_checked = view, previous is not None

    def fuse(self, poses: Mapping[int, Floats]) -> Voxels:
        """Of the keyframes that have these keys and poses. A voxel with a single pixel is left out."""
        keys, fused = [key for key in poses if key in self._clouds], [NO_VOXELS]
        for start in range(0, len(keys), KEYFRAMES_AT_ONCE):
            clouds = [self._clouds[key].moved(poses[key]) for key in keys[start : start + KEYFRAMES_AT_ONCE]]
            fused.append(Voxels.joined(clouds).filtered(self._voxel_m))
        voxels = Voxels.joined(fused).filtered(self._voxel_m)
        return voxels.where(voxels.pixels > 1)

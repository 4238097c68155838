"""Stereo bundle adjustment of a few views. Poses are of the rectified left camera, as the measurements are."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import gtsam
import numpy as np
from gtsam import noiseModel
from numpy.typing import NDArray

import slamd
from slamd.backend.gtsam_versions import eliminate_by_qr

Floats = NDArray[np.float64]

MIN_DISPARITY_PX = 0.1  # a point with less, or a negative one, starts from this
FAR_DISPARITY_PX = 2.0  # with less, a point constrains the rotation, but its depth is unknown
MIN_SIGMA_PX = 0.01
SIGMAS_PER_MEDIAN = 1.48
SIGMA_STEP = 2**0.25  # sigmas are rounded to its powers, since a noise model is slow to make
CAUCHY_SIGMAS = 2.5
MAX_ITERATIONS, CONVERGED_SIGMAS = 3, 2.0  # from the odometry, two are usually enough
FIXED_POSE_NOISE = noiseModel.Isotropic.Sigma(6, 1e-6)
WEAK_COVARIANCE = np.eye(6)  # as a covariance: a radian and a metre


@dataclass
class View:
    id: NDArray[np.uint64]  # the same in each view of a point
    uvu: Floats  # u right may be NaN
    sigma: Floats  # of u, v and the disparity. Only their ratios count, since the residuals give each column's scale

    @classmethod
    def of(cls, rig: slamd.Rig, keyframe: slamd.Keyframe) -> View:
        tracks = keyframe.tracks
        sigma = np.ones((tracks.count, 3)) if tracks.sigma is None else tracks.sigma.astype(float)
        uvu = keyframe.pose.corrected_uvu(rig, tracks.uvu, tracks.v_right)
        return cls(tracks.id, uvu, np.fmax(sigma, MIN_SIGMA_PX))


@dataclass
class Step:
    """The pose of one keyframe in the frame of an earlier one."""

    pose: gtsam.Pose3
    covariance: Floats  # in GTSAM's order: rotation, then translation

    def factor(self, earlier: int, later: int) -> gtsam.NonlinearFactor:
        return gtsam.BetweenFactorPose3(earlier, later, self.pose, noiseModel.Gaussian.Covariance(self.covariance))

    def typical_sigma(self) -> float:
        """The geometric mean over the covariance's six axes. It mixes units, so only a ratio of two has a meaning."""
        return math.exp(np.linalg.slogdet(self.covariance)[1] / 12)

    def inflated(self, fraction: float) -> Step:
        """With a further error of this fraction of its angle and its length."""
        return Step(self.pose, self.covariance + np.diag(np.repeat(fraction * magnitude(self.pose), 3) ** 2))


def magnitude(pose: gtsam.Pose3) -> Floats:
    """Radians and metres."""
    return np.array([np.linalg.norm(gtsam.Rot3.Logmap(pose.rotation())), np.linalg.norm(pose.translation())])


def triangulate(rig: slamd.Rig, uvu: Floats) -> Floats:
    """Unlike Rig.triangulate, this puts a point at infinity far along its ray."""
    u, v, u_right = uvu.T
    return rig.triangulate(np.column_stack([u, v, np.minimum(u_right, u - MIN_DISPARITY_PX)]))


def project(rig: slamd.Rig, xyz: Floats) -> Floats:
    """[..., 3] u, v and disparity. A point behind the camera lands far outside the image."""
    z = np.maximum(xyz[..., 2], 1e-9)
    return np.stack(
        [rig.fx * xyz[..., 0] / z + rig.cx, rig.fy * xyz[..., 1] / z + rig.cy, rig.fx * rig.baseline / z], -1
    )


def with_disparity(uvu: Floats) -> Floats:
    return np.column_stack([uvu[:, :2], uvu[:, 0] - uvu[:, 2]])


def transform(matrix: Floats, xyz: Floats) -> Floats:
    """By a 4x4 pose, by a stack of them, or with xyz as [n, 1, 3] each point by its own."""
    return xyz @ matrix[..., :3, :3].swapaxes(-1, -2) + matrix[..., None, :3, 3]


def noise_scale(residuals: Floats) -> Floats:
    """Of u, v and the disparity, from the residuals between views of the same points, each over its stated sigma."""
    known = [column[np.isfinite(column)] for column in residuals.T]
    # What all the residuals have in common is an error of the first guess, not noise.
    medians = [np.median(abs(column - np.median(column))) if len(column) else 1 for column in known]
    return np.asarray(SIGMAS_PER_MEDIAN * np.array(medians), float)


@functools.lru_cache(maxsize=10_000)
def pixel_noise(powers: tuple[float, ...]) -> noiseModel.Base:
    """For (u, v) or (u, v, u right), from the sigmas of u, v and any disparity as powers of SIGMA_STEP.

    slamd finds u right by aligning the left patch, so it shares the error of u, and the disparity is the better known.
    """
    covariance = np.diag(SIGMA_STEP ** (2 * np.array(powers)))
    covariance[2:, ::2] += covariance[0, 0]
    covariance[0, 2:] = covariance[0, 0]
    loss = noiseModel.mEstimator.Cauchy.Create(CAUCHY_SIGMAS)
    return noiseModel.Robust.Create(loss, noiseModel.Gaussian.Covariance(covariance))


class Bundle:
    """Adjusts views, given a rough step from each to the next, which also serves as a prior.

    The keys of the poses count from 0, and those of the points follow. The world is the last view but one.
    """

    def __init__(self, rig: slamd.Rig, views: Sequence[View], priors: Sequence[Step]) -> None:
        self.step = priors[-1]
        """From the last view but one to the last."""
        self._rig, self._last = rig, len(priors)
        self._graph, self._values = gtsam.NonlinearFactorGraph(), gtsam.Values()
        self._graph.add(gtsam.PriorFactorPose3(self._last - 1, gtsam.Pose3(), FIXED_POSE_NOISE))
        poses = [gtsam.Pose3()]
        for earlier, prior in enumerate(priors):
            self._graph.add(prior.factor(earlier, earlier + 1))
            poses.append(poses[-1].compose(prior.pose))
        poses = [poses[-2].between(pose) for pose in poses]
        for key, pose in enumerate(poses):
            self._values.insert(key, pose)
        self._ids, self._is_near, self._first_view = self._add_points(views, np.array([p.matrix() for p in poses]))
        self._optimise()

    def near_points(self) -> tuple[NDArray[np.uint64], Floats]:
        """The ids of those that were measured as near, and their positions in the last view's frame.

        One is NaN if the adjustment put it beyond that limit or behind the camera, as it does with a wrong match.
        """
        keys = self._last + 1 + np.flatnonzero(self._is_near)
        xyz = np.reshape([self._values.atPoint3(key) for key in keys.tolist()], (-1, 3))
        view_from_world = np.array([self._values.atPose3(key).inverse().matrix() for key in range(self._last + 1)])
        depth_m = transform(view_from_world[self._first_view[self._is_near]], xyz[:, None])[:, 0, 2]
        xyz[(depth_m <= 0) | (depth_m > self._rig.fx * self._rig.baseline / FAR_DISPARITY_PX)] = np.nan
        return self._ids[self._is_near], transform(self.step.pose.inverse().matrix(), xyz)

    def _add_points(
        self, views: Sequence[View], poses: Floats
    ) -> tuple[NDArray[np.uint64], NDArray[np.bool_], NDArray[np.intp]]:
        """Those seen twice, and once at least in stereo. Each starts from its first such view."""
        pose = np.repeat(np.arange(len(views)), [len(view.id) for view in views])
        id, uvu = np.concatenate([view.id for view in views]), np.concatenate([view.uvu for view in views])
        _, each, observations = np.unique(id, return_inverse=True, return_counts=True)
        usable = np.flatnonzero((observations[each] > 1) & np.isfinite(uvu[:, 2]))
        ids, first = np.unique(id[usable], return_index=True)
        start, rows = usable[first], np.flatnonzero(np.isin(id, ids))
        is_near = uvu[start, 0] - uvu[start, 2] >= FAR_DISPARITY_PX
        xyz = transform(poses[pose[start]], triangulate(self._rig, uvu[start])[:, None])[:, 0]
        for key, (position, near) in enumerate(zip(xyz, is_near), self._last + 1):
            self._values.insert(key, position)
            if not near:  # it may overshoot to behind the cameras; a stronger prior would bias the rotation
                weak = noiseModel.Isotropic.Sigma(3, 100 * np.linalg.norm(position))
                self._graph.add(gtsam.PriorFactorPoint3(key, position, weak))
        if len(rows):
            point = np.searchsorted(ids, id[rows])
            camera_from_world = np.linalg.inv(poses).astype(float)[pose[rows]]
            expected = project(self._rig, transform(camera_from_world, xyz[point, None])[:, 0])
            sigma = np.concatenate([view.sigma for view in views])
            residuals = (expected - with_disparity(uvu[rows])) / np.hypot(sigma[rows], sigma[start[point]])
            sigma = np.maximum(noise_scale(residuals[rows != start[point]]) * sigma[rows], MIN_SIGMA_PX)
            self._add_observations(pose[rows].tolist(), (self._last + 1 + point).tolist(), uvu[rows], sigma)
        return ids, is_near, pose[start]

    def _add_observations(self, poses: list[int], points: list[int], uvu: Floats, sigma: Floats) -> None:
        rig, powers = self._rig, map(tuple, np.rint(np.log(sigma) / math.log(SIGMA_STEP)).tolist())
        stereo = gtsam.Cal3_S2Stereo(rig.fx, rig.fy, 0, rig.cx, rig.cy, rig.baseline)
        mono = gtsam.Cal3_S2(rig.fx, rig.fy, 0, rig.cx, rig.cy)
        for pose, point, (u, v, u_right), power in zip(poses, points, uvu.tolist(), powers):
            if math.isnan(u_right):
                noise = pixel_noise(power[:2])
                self._graph.add(gtsam.GenericProjectionFactorCal3_S2(np.array([u, v]), noise, pose, point, mono))
            else:
                seen = gtsam.StereoPoint2(u, u_right, v)
                self._graph.add(gtsam.GenericStereoFactor3D(seen, pixel_noise(power), pose, point, stereo))

    def _optimise(self) -> None:
        """Gauss-Newton, points first and the last pose last, so that its covariance comes at no cost."""
        order = [*range(self._last + 1, self._values.size()), *range(self._last + 1)]
        for _ in range(MAX_ITERATIONS):
            try:  # by QR, since GTSAM's Cholesky takes a far point, whose depth is so uncertain, for singular
                solved = eliminate_by_qr(self._graph.linearize(self._values), order)
                change = solved.optimize()
            except RuntimeError:  # a near point has gone behind every camera, so keep the last estimate
                return
            self._values, information = self._values.retract(change), solved.back().information()
            self.step = Step(self._values.atPose3(self._last), np.linalg.inv(information))
            if change.at(self._last) @ information @ change.at(self._last) < CONVERGED_SIGMAS**2:
                return

"""Finds earlier keyframes that look like a new one, and checks by geometry that they are."""

from __future__ import annotations

from dataclasses import dataclass

import gtsam
import numpy as np
from numpy.typing import NDArray

import slamd
from slamd.backend import bundle
from slamd.backend.bundle import WEAK_COVARIANCE, Floats, Step, View

TABLES, WORD_BITS, BUCKET_SIZE = 8, 16, 16  # 32 MB, however long the run
UNSURE_BITS = 2  # those of a word that are nearest their planes are looked up both ways
MIN_VOTES = 5
MOST_CANDIDATES, CANDIDATES_VERIFIED = 6, 2
LOWE_RATIO = 0.8
RANSAC_TRIALS = 100
ROUGH_PX, INLIER_PX = 8.0, 2.0
MIN_INLIERS = 30
GRID, MIN_CELLS = 4, 6  # a poster that hangs in two places fills few cells
# Seen from elsewhere, a blob has another centre, and that error does not average out. So a loop's covariance is this
# many times what the residuals suggest, with a further error of this fraction of the step.
VIEWPOINT_INFLATION, VIEWPOINT_FRACTION = 10, 0.005
# The ones in each half of a byte, less about their mean.
LEVELS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)).reshape(256, 2, 4).sum(2, np.float32) - np.float32(1.5)


@dataclass
class Place:
    """A keyframe's keypoints that have a stereo match, copied so that its message can be freed."""

    uvu: NDArray[np.float32]
    descriptors: NDArray[np.float16] | NDArray[np.uint8]  # SURF's, or binary ones

    @classmethod
    def of(cls, keypoints: slamd.Keypoints, stereo: slamd.Stereo) -> Place:
        descriptors = keypoints.descriptors[stereo.left_index]
        return cls(stereo.uvu.copy(), descriptors if keypoints.is_binary else descriptors.astype(np.float16))

    def vectors(self) -> NDArray[np.float32]:
        """The descriptors at unit length. Each four bits of a binary one are a bin's level, and hash better as one."""
        if self.descriptors.dtype != np.uint8:
            return self.descriptors.astype(np.float32)
        levels = LEVELS_OF_BYTE[self.descriptors.view(np.uint8)].reshape(-1, 2 * self.descriptors.shape[1])
        return np.asarray(levels / np.linalg.norm(levels, axis=1, keepdims=True))


class Index:
    """Votes by hashing. A word is the side of some random planes that a descriptor is on, so nothing is trained."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._planes: NDArray[np.float32] | None = None  # until the descriptors' length is known
        self._buckets = np.full((TABLES << WORD_BITS, BUCKET_SIZE), -1, np.int32)
        self._uses = np.zeros(TABLES << WORD_BITS, np.int32)

    def add(self, place: Place, key: int, last_candidate: int) -> list[int]:
        """Returns the keys up to `last_candidate` that share the most words with this place, or nearly as many."""
        if len(place.uvu) < MIN_INLIERS:
            return []
        descriptors = place.vectors()
        if self._planes is None:
            self._planes = self._random.standard_normal((descriptors.shape[1], TABLES * WORD_BITS), np.float32)
        offsets = ((descriptors - descriptors.mean(0)) @ self._planes).reshape(-1, TABLES, WORD_BITS)
        words = (offsets > 0) @ (1 << np.arange(WORD_BITS)) + (np.arange(TABLES) << WORD_BITS)
        probes = words[None]
        for bits in np.moveaxis(np.argsort(abs(offsets))[..., :UNSURE_BITS], 2, 0):
            probes = np.concatenate([probes, probes ^ (1 << bits)])
        candidates = self._vote(np.unique(probes), last_candidate)
        self._insert(np.unique(words), key)
        return candidates

    def _vote(self, words: NDArray[np.intp], last_candidate: int) -> list[int]:
        """A word that many places have says little about any of them, so it counts less in the ranking."""
        found = self._buckets[words]
        rows, slots = np.nonzero((found >= 0) & (found <= last_candidate))
        keys, voters, votes = np.unique(found[rows, slots], return_inverse=True, return_counts=True)
        ranked = np.argsort(-np.bincount(voters, 1 / self._uses[words[rows]]), kind="stable")
        least = max(MIN_VOTES, votes.max(initial=0) / 2)
        return [int(key) for key in keys[ranked[votes[ranked] >= least][:MOST_CANDIDATES]]]

    def _insert(self, words: NDArray[np.intp], key: int) -> None:
        """A full bucket keeps a fair sample of its keyframes, so old places are forgotten no faster than new ones."""
        self._uses[words] += 1
        uses = self._uses[words]
        slots = np.where(uses <= BUCKET_SIZE, uses - 1, self._random.integers(uses))
        self._buckets[words[slots < BUCKET_SIZE], slots[slots < BUCKET_SIZE]] = key


def match(old: Place, new: Place) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows in each of the keypoints that are each other's nearest, and clearly so."""
    similarity = new.vectors() @ old.vectors().T
    rows, nearest = np.arange(len(similarity)), similarity.argmax(1)
    best = similarity[rows, nearest]
    is_mutual = best == similarity.max(0)[nearest]
    similarity[rows, nearest] = -1
    is_kept = is_mutual & (
        1 - best < LOWE_RATIO**2 * (1 - similarity.max(1))
    )  # 1 - similarity is half a distance squared
    return nearest[is_kept], rows[is_kept]


def likeliest(candidates: dict[int, Place], new: Place) -> list[int]:
    """The keys of those with the most matches. Votes tell a place, but hardly which view of it is the nearest."""
    return sorted(candidates, key=lambda key: -len(match(candidates[key], new)[0]))[:CANDIDATES_VERIFIED]


def residuals_px(rig: slamd.Rig, old: Floats, new: Floats, old_from_new: Floats) -> Floats:
    """How far each new uvu lands from the old, for one pose or a stack of them."""
    expected = bundle.project(rig, bundle.transform(old_from_new, bundle.triangulate(rig, new)))
    return np.asarray(np.linalg.norm(expected - bundle.with_disparity(old), axis=-1))


def without_moving_points(rig: slamd.Rig, before: Place, place: Place, step: Step) -> Place:
    """Drops what has moved since the keyframe before: a vehicle that is met again is not where it was."""
    if min(len(before.uvu), len(place.uvu)) == 0:
        return place
    old, new = match(before, place)
    residuals = residuals_px(rig, before.uvu[old].astype(float), place.uvu[new].astype(float), step.pose.matrix())
    moved = new[residuals > 2 * INLIER_PX]
    return Place(np.delete(place.uvu, moved, 0), np.delete(place.descriptors, moved, 0))


def rigid_fits(old: Floats, new: Floats) -> Floats:
    """[n, 4, 4] old_from_new for [n, k, 3] points, by Kabsch's method. None is a reflection."""
    old_centre, new_centre = old.mean(1, keepdims=True), new.mean(1, keepdims=True)
    left, _, right = np.linalg.svd((old - old_centre).swapaxes(1, 2) @ (new - new_centre))
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    fits = np.tile(np.eye(4), (len(old), 1, 1))
    fits[:, :3, :3] = left @ right
    fits[:, :3, 3] = (old_centre - bundle.transform(fits, new_centre))[:, 0]
    return fits


def verify(rig: slamd.Rig, old_place: Place, new_place: Place) -> tuple[Step, int] | None:
    """The step from the old to the new and its inliers, if one rigid motion explains most of their matches."""
    old_rows, new_rows = match(old_place, new_place)
    old, new = old_place.uvu[old_rows].astype(float), new_place.uvu[new_rows].astype(float)
    if len(old) < MIN_INLIERS:
        return None
    old_xyz, new_xyz = bundle.triangulate(rig, old), bundle.triangulate(rig, new)

    def adjust(pose: gtsam.Pose3, chosen: NDArray[np.intp]) -> Step:
        views = [View(chosen.astype(np.uint64), uvu[chosen], np.ones((len(chosen), 3))) for uvu in (old, new)]
        return bundle.Bundle(rig, views, [Step(pose, WEAK_COVARIANCE)]).step

    # Three points fix a pose only if they are near, and then roughly. A small adjustment finds the true inliers.
    near = np.argsort(new_xyz[:, 2])[: len(new) // 2]
    samples = near[np.random.default_rng(0).integers(len(near), size=(RANSAC_TRIALS, 3))]
    fits = rigid_fits(old_xyz[samples], new_xyz[samples])
    agrees = residuals_px(rig, old, new, fits) < ROUGH_PX
    best = agrees.sum(1).argmax()
    if agrees[best].sum() < MIN_INLIERS / 2:
        return None
    rough = adjust(gtsam.Pose3(fits[best]), np.flatnonzero(agrees[best])[: 2 * MIN_INLIERS])
    inliers = np.flatnonzero(residuals_px(rig, old, new, rough.pose.matrix()) < INLIER_PX)
    cells = np.unique(new[inliers, :2] * GRID // (rig.width, rig.height), axis=0)
    if len(inliers) < max(MIN_INLIERS, len(old) / 2) or len(cells) < MIN_CELLS:
        return None
    step = adjust(rough.pose, inliers)
    if step.covariance is WEAK_COVARIANCE:
        return None
    return Step(step.pose, VIEWPOINT_INFLATION * step.covariance).inflated(VIEWPOINT_FRACTION), len(inliers)

"""The pose graph: the keyframes, held by their steps, loops and gravity. A keyframe's key is its index in `poses`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import gtsam
import numpy as np

from slamd.backend.bundle import FIXED_POSE_NOISE, WEAK_COVARIANCE, Floats, Step, magnitude
from slamd.backend.gtsam_versions import AttitudeFactor

# What the odometry may drift by. Its covariance leaves out errors of calibration, which on a real rig are the larger.
DRIFT_FRACTION = 0.05  # of the distance travelled, and of the angle turned
DRIFT_RAD_PER_STEP = 0.001
# A bias that is too small to show in one step adds up round a loop. Without room for it in every direction, the graph
# would put all the drift where the covariance happens to be widest.
BIAS_FRACTION = 0.001
MAX_DEFERRED_ERROR = 50  # a loop that the poses already fit to 10 sigmas can wait for the next optimisation
DRIFT_CHI_SQUARED = 22.5  # a loop's own error passes this once in a thousand times

# slamd's "up" has much the same error for a while, so all the keyframes of that time count as one measurement.
GRAVITY_SIGMA_RAD, GRAVITY_CORRELATION_NS = 0.02, 20 * 10**9
LOOSE_ROOT_NOISE = gtsam.noiseModel.Diagonal.Sigmas(np.repeat([1, 1e-6], 3))


def drift_bound(step: Step) -> Floats:
    """The radians and metres that a step may be off by; then its length, and the radians due to noise alone."""
    size, noise = magnitude(step.pose), 3 * np.sqrt(step.covariance.diagonal().reshape(2, 3).sum(1))
    return np.array([*(DRIFT_FRACTION * size + noise + (DRIFT_RAD_PER_STEP, 0)), size[1], noise[0]])


class PoseGraph:
    def __init__(self) -> None:
        self.poses: list[gtsam.Pose3] = []
        self.roots: list[int] = []  # for each keyframe, the first that it is connected to, which stays fixed
        self._chains: list[int] = []  # for each keyframe, the first that measured steps alone connect it to
        self._steps = gtsam.NonlinearFactorGraph()
        self._reckoned: list[gtsam.Pose3] = []  # by the steps alone, from the start of each keyframe's chain
        self._groups: dict[int, int] = {}  # for each chain, the first that loops connect it to
        self._loops: list[gtsam.BetweenFactorPose3] = []
        self._ups: list[tuple[int, Floats, float]] = []  # a key, the direction against gravity there, and its weight
        self._last_up_ns: int | None = None
        self._summed_drift = np.zeros((0, 4))  # over all steps up to each keyframe
        self._drift = np.zeros((0, 4))  # from each keyframe to the newest, taking loops as short cuts

    def start(self, pose: gtsam.Pose3) -> None:
        """Adds a keyframe that nothing joins to those before."""
        self._add(pose, len(self.poses), len(self.poses), np.zeros(4))
        self._drift[:-1] = np.inf

    def resume(self, anchor: int, guess: gtsam.Pose3) -> None:
        """Starts a chain in the anchor's world. The guess places it until a loop does, and then bends neither chain."""
        self._steps.add(Step(guess, WEAK_COVARIANCE).factor(anchor, len(self.poses)))
        self._add(self.poses[anchor].compose(guess), self.roots[anchor], len(self.poses), np.zeros(4))
        self._drift[:-1] = np.inf

    def extend(self, step: Step) -> None:
        self._steps.add(step.inflated(BIAS_FRACTION).factor(len(self.poses) - 1, len(self.poses)))
        self._add(self.poses[-1].compose(step.pose), self.roots[-1], self._chains[-1], drift_bound(step))
        self._reckoned[-1] = self._reckoned[-2].compose(step.pose)

    def _add(self, pose: gtsam.Pose3, root: int, chain: int, drift: Floats) -> None:
        self.poses.append(pose)
        self._reckoned.append(gtsam.Pose3())
        self.roots.append(root)
        self._chains.append(chain)
        self._groups.setdefault(chain, chain)
        self._summed_drift = np.vstack([self._summed_drift, self._summed_drift[-1:].sum(0) + drift])
        self._drift = np.vstack([self._drift + drift, np.zeros(4)])

    def add_gravity(self, up: Floats, time_ns: int) -> None:
        """`up` is a unit vector in the newest keyframe."""
        if self._last_up_ns is not None and time_ns != self._last_up_ns:
            weight = min(abs(time_ns - self._last_up_ns) / GRAVITY_CORRELATION_NS, 1)
            self._ups.append((len(self.poses) - 1, up, weight))
        self._last_up_ns = time_ns

    def is_joined(self, old: int) -> bool:
        """Whether measured steps and loops connect it to the newest keyframe."""
        return self._groups[self._chains[old]] == self._groups[self._chains[-1]]

    def allows(self, old: int, loop: Step) -> bool:
        """Whether drift can explain how this step from `old` to the newest keyframe differs from the poses.

        Two places can look the same and have the same shape, and then only this tells them apart.
        """
        bound_rad, bound_m, length_m, noise_rad = self._drift[old] + drift_bound(loop)
        error_rad, error_m = magnitude(loop.pose.between(self.poses[old].between(self.poses[-1])))
        return bool(
            error_rad <= bound_rad and error_m <= bound_m + noise_rad * length_m
        )  # an angle's error moves all later poses

    def close(self, old: int, loop: Step) -> None:
        new = len(self.poses) - 1
        kept, merged = sorted(self._groups[self._chains[key]] for key in (old, new))
        self._groups = {chain: kept if group == merged else group for chain, group in self._groups.items()}
        if self.roots[old] != self.roots[new]:
            self._join(old, new, loop.pose)
        along = np.flatnonzero(np.equal(self._chains, self._chains[old]))
        by_loop = abs(self._summed_drift[along] - self._summed_drift[old]) + drift_bound(loop)
        self._drift[along] = np.minimum(self._drift[along], by_loop)
        if self._chains[old] != self._chains[new] or self._shows_drift(old, loop):
            self._loops.append(loop.factor(old, new))
            if self._loops[-1].error(self._values((old, new))) > MAX_DEFERRED_ERROR:
                self.optimise()

    def _shows_drift(self, old: int, loop: Step) -> bool:
        """Whether it differs from the steps by more than its own error.

        If not, the steps are likely the better of the two. Loops past one place err alike, so weighing them in would
        bend a good path.
        """
        miss = loop.pose.localCoordinates(self._reckoned[old].between(self._reckoned[-1]))
        return bool(miss @ np.linalg.solve(loop.covariance, miss) > DRIFT_CHI_SQUARED)

    def _join(self, old: int, new: int, step: gtsam.Pose3) -> None:
        """Moves the keyframes that have the later root, as one, into the world of the earlier."""
        move = self.poses[old].compose(step).compose(self.poses[new].inverse())
        move = move if self.roots[old] < self.roots[new] else move.inverse()
        kept, moved = sorted((self.roots[old], self.roots[new]))
        for key, root in enumerate(self.roots):
            if root == moved:
                self.poses[key], self.roots[key] = move.compose(self.poses[key]), kept

    def optimise(self) -> None:
        """Loops count in full at first, or a robust loss would take a long drift for an outlier and leave it open."""
        if not self._loops and not self._ups:
            return
        values = self._solve(self._loops, self._values(range(len(self.poses))))
        if self._loops:
            values = self._solve(self._robust_loops(values), values)
        moves = {root: self.poses[root].compose(values.atPose3(root).inverse()) for root in set(self.roots)}
        self.poses = [moves[root].compose(values.atPose3(key)) for key, root in enumerate(self.roots)]

    def _robust_loops(self, values: gtsam.Values) -> list[gtsam.BetweenFactorPose3]:
        typical_sigmas = np.quantile([np.sqrt(2 * loop.error(values)) for loop in self._loops], 0.25)
        loss = gtsam.noiseModel.mEstimator.Cauchy.Create(3 * max(typical_sigmas, 1))
        return [
            gtsam.BetweenFactorPose3(
                *loop.keys(), loop.measured(), gtsam.noiseModel.Robust.Create(loss, loop.noiseModel())
            )
            for loop in self._loops
        ]

    def _anchors(self, root: int, values: gtsam.Values) -> Iterator[gtsam.NonlinearFactor]:
        """What holds one world in place. Its true "up" is not known, so it may turn as a whole to meet a guess."""
        ups = [each for each in self._ups if self.roots[each[0]] == root]
        yield gtsam.PriorFactorPose3(root, values.atPose3(root), LOOSE_ROOT_NOISE if ups else FIXED_POSE_NOISE)
        guess = sum(weight * values.atPose3(key).rotation().rotate(up) for key, up, weight in ups)
        for key, up, weight in ups:
            noise = gtsam.noiseModel.Isotropic.Sigma(2, GRAVITY_SIGMA_RAD / np.sqrt(weight))
            yield AttitudeFactor(key, gtsam.Unit3(guess), noise, gtsam.Unit3(up))

    def _solve(self, loops: list[gtsam.BetweenFactorPose3], values: gtsam.Values) -> gtsam.Values:
        graph = gtsam.NonlinearFactorGraph(self._steps)
        for factor in (*loops, *(each for root in set(self.roots) for each in self._anchors(root, values))):
            graph.add(factor)
        return gtsam.LevenbergMarquardtOptimizer(graph, values).optimize()

    def _values(self, keys: Iterable[int]) -> gtsam.Values:
        values = gtsam.Values()
        for key in keys:
            values.insert(key, self.poses[key])
        return values

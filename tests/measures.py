"""The measures of odometry that docs/odometry.md defines. Poses are arrays of 4x4 world_from_camera."""

import dataclasses
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Optional

import numpy as np
from evo.core import metrics
from evo.core.trajectory import PosePath3D
from mcap.reader import make_reader
from scipy.spatial.transform import Rotation

import harness
from sequences import Stereo, body_from_left, transforms

CHI_SQUARED_6_AT_99_PERCENT = 16.81
STRETCH_FRAMES = 51


def poses_of(messages: list[Any]) -> np.ndarray:
    rotations = Rotation.from_quat([message.orientation for message in messages])
    return transforms(rotations, np.array([message.position for message in messages]))


@dataclasses.dataclass
class Estimate:
    messages: list[Any]  # each frame's Pose
    log: str

    @property
    def poses(self) -> np.ndarray:
        return poses_of(self.messages)

    @property
    def body_poses(self) -> np.ndarray:
        return poses_of([pose.body for pose in self.messages])

    @property
    def covariances(self) -> np.ndarray:
        """Of the steps."""
        return np.reshape([pose.covariance for pose in self.messages[1:]], (-1, 6, 6))

    @property
    def is_lost(self) -> np.ndarray:
        return np.array([pose.state == pose.LOST for pose in self.messages])


def estimate_from(arguments: list[object], program: Optional[Path] = None) -> Estimate:
    """There is no time limit, since a whole drive can take long."""
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "poses.mcap"
        flags = ["--endpoint=none", "--speed=max", f"--record={recording}", "--set=record.topics=[pose]"]
        words = [str(word) for word in (program or harness.SLAMD, *arguments, *flags)]
        result = subprocess.run(words, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        with recording.open("rb") as file:
            bodies = [message.data for _, _, message in make_reader(file).iter_messages("pose")]
    return Estimate([harness.schema().Pose.FromString(body) for body in bodies], result.stderr)


def estimate(sequence: Stereo, *flags: object, with_imu: bool = False, program: Optional[Path] = None) -> Estimate:
    with tempfile.TemporaryDirectory() as folder:
        result = estimate_from([*sequence.write(Path(folder), with_imu), *flags], program)
    assert len(result.messages) == len(sequence.pairs), result.log
    return result


def aligned(truth: np.ndarray, poses: np.ndarray, fits_scale: bool = False) -> PosePath3D:
    path = PosePath3D(poses_se3=list(poses))
    path.align(PosePath3D(poses_se3=list(truth)), correct_scale=fits_scale)
    return path


def ate_m(truth: np.ndarray, poses: np.ndarray, fits_scale: bool = False) -> float:
    metric = metrics.APE(metrics.PoseRelation.translation_part)
    metric.process_data((PosePath3D(poses_se3=list(truth)), aligned(truth, poses, fits_scale)))
    return float(metric.get_statistic(metrics.StatisticsType.rmse))


def up_error_deg(sequence: Stereo, run: Estimate) -> float:
    """Of the last pose's body."""
    assert sequence.mav0
    true_up = (sequence.truth[-1] @ np.linalg.inv(body_from_left(sequence.mav0)))[2, :3]
    return float(np.degrees(np.arccos(min(true_up @ run.body_poses[-1, 2, :3], 1))))


def steps(poses: np.ndarray) -> np.ndarray:
    return np.linalg.inv(poses[:-1]) @ poses[1:]


def twists(motions: np.ndarray) -> np.ndarray:
    """Of small motions: the translation, then the rotation vector."""
    return np.c_[motions[:, :3, 3], Rotation.from_matrix(motions[:, :3, :3]).as_rotvec()]


def distances_m(poses: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1))]


def drift(truth: np.ndarray, poses: np.ndarray) -> Optional[tuple[float, float]]:
    """KITTI's: a share of the length, and degrees a 100 m, over all stretches of 100 to 800 m, if there is any."""
    along, errors = distances_m(truth), []
    for length_m in range(100, 801, 100):
        for first, last in enumerate(np.searchsorted(along, along + length_m)):
            if last < len(along):
                (miss,) = twists(np.linalg.inv(steps(poses[[first, last]])) @ steps(truth[[first, last]]))
                errors.append(np.linalg.norm(miss.reshape(2, 3), axis=1) / length_m)
    return (np.mean(errors, 0)[0], 100 * np.degrees(np.mean(errors, 0)[1])) if errors else None


def halves(sequence: Stereo, first: int, count: int = STRETCH_FRAMES) -> tuple[Stereo, Stereo]:
    """A stretch's even frames and its odd ones, between the same first and last."""
    last = first + count - 1
    return sequence.part(range(first, last + 1, 2)), sequence.part([first, *range(first + 1, last, 2), last])


def repeatability(even: np.ndarray, odd: np.ndarray) -> float:
    """The gap between the ends of those two runs, over the distance from start to end."""
    return float(np.linalg.norm(even[-1, :3, 3] - odd[-1, :3, 3]) / np.linalg.norm(even[-1, :3, 3]))


def weighed(errors: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    return np.einsum("ni,nij,nj->n", errors, np.linalg.inv(covariances), errors)


def nees(truth: np.ndarray, run: Estimate) -> np.ndarray:
    """Of each step. With true covariances they are chi-squared with 6 degrees, whose median is 5.3."""
    return weighed(twists(np.linalg.inv(steps(run.poses)) @ steps(truth)), run.covariances)


def carried(motions: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Each covariance of a twist, in the frame that its motion leads to."""
    adjoints = np.zeros((len(motions), 6, 6))
    adjoints[:, :3, :3] = adjoints[:, 3:, 3:] = motions[:, :3, :3]
    adjoints[:, :3, 3:] = np.cross(motions[:, :3, 3, None], motions[:, :3, :3], axis=1)
    return adjoints @ covariances @ adjoints.transpose(0, 2, 1)


def stretch_nees(truth: np.ndarray, run: Estimate, count: int) -> np.ndarray:
    """Of each stretch of so many steps, over which the truth's own noise counts for less."""
    poses, covariances = run.poses, run.covariances
    ends = np.linalg.inv(poses[count:])
    sums = sum(carried(ends @ poses[n + 1 :][: len(ends)], covariances[n:][: len(ends)]) for n in range(count))
    return weighed(twists(ends @ poses[:-count] @ np.linalg.inv(truth[:-count]) @ truth[count:]), sums)


def forward_backward_nees(forward: Estimate, backward: Estimate) -> np.ndarray:
    """Each step's difference between the two directions, weighed by both covariances. It needs no truth."""
    back = steps(backward.poses)[::-1]
    covariances = forward.covariances + carried(back, backward.covariances[::-1])
    return weighed(twists(back @ steps(forward.poses)), covariances)

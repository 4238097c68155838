"""The body's pose in the odom frame, with the covariance that nav_msgs/Odometry asks for."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from slamd.messages import Pose, Rig

Matrix = NDArray[np.float64]

# For recordings of a release that had no body: x forward and z up, at the left camera.
BODY_AT_CAMERA = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], np.float64)


def body_from_left(rig: Rig) -> Matrix:
    return BODY_AT_CAMERA if rig.body_from_left is None else rig.body_from_left


def left_from_rectified(rig: Rig) -> Matrix:
    result = np.eye(4)
    result[:3, :3] = rig.rectified_from_left.T
    return result


def inverse(transform: Matrix) -> Matrix:
    result = np.eye(4)
    result[:3, :3] = transform[:3, :3].T
    result[:3, 3] = -transform[:3, 3] @ transform[:3, :3]
    return result


def quaternion(transform: Matrix) -> list[float]:
    """x y z w, with w >= 0. Each row below is a multiple of it, and the one with the largest factor is the surest."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = transform[:3, :3].tolist()
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    row = rows[max(range(4), key=lambda i: rows[i][i])]
    scale = (-1 if row[3] < 0 else 1) / sum(value * value for value in row) ** 0.5
    return [scale * value for value in row]


def cross_matrix(vector: Matrix) -> Matrix:
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], np.float64)


def heading_only(transform: Matrix) -> Matrix:
    """The same position, and the turn about z that is nearest to the rotation."""
    yaw = np.arctan2(transform[1, 0] - transform[0, 1], transform[0, 0] + transform[1, 1])
    result = transform.copy()
    result[:3, :3] = [[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]
    return result


class BodyPath:
    """Takes each Pose in turn. A new segment starts at the origin.

    `covariance` is of the whole path since then, as ROS defines it: the error of the position along odom's axes, then
    that of the orientation about those same, fixed axes. Pose.covariance is of one step, in the camera's axes.
    """

    def __init__(self) -> None:
        self.odom_from_body = np.eye(4)
        self.covariance = np.zeros((6, 6))
        self._odom_from_world = np.eye(4)
        self._segment: int | None = None
        self._goes_on = False

    def go_on_in_next_session(self) -> None:
        """REP 105 allows odom no jump, so the next session's world is joined to the last pose."""
        self._goes_on = self._segment is not None

    def restart(self) -> None:
        self._segment, self._goes_on = None, False

    def add(self, pose: Pose, rig: Rig) -> None:
        mount = body_from_left(rig)
        world_from_body = pose.body.matrix() if pose.body else mount @ pose.matrix() @ inverse(mount)
        before = self.odom_from_body
        if self._goes_on:
            join = before @ inverse(world_from_body)
            self._odom_from_world = join if rig.imu_from_left is None else heading_only(join)
        elif pose.segment != self._segment:
            self._odom_from_world, self.covariance = np.eye(4), np.zeros((6, 6))
        self.odom_from_body = self._odom_from_world @ world_from_body
        if pose.segment == self._segment and not self._goes_on:
            self._add_step(pose.covariance, mount, self.odom_from_body[:3, 3] - before[:3, 3])
        self._segment, self._goes_on = pose.segment, False

    def _add_step(self, step_covariance: Matrix, mount: Matrix, travel: Matrix) -> None:
        # An earlier error of the orientation swings this step.
        carry = np.eye(6)
        carry[:3, 3:] = -cross_matrix(travel)
        # The camera's own error, in odom's axes. Its turn moves the body by the lever between them.
        odom_from_left = self.odom_from_body[:3, :3] @ mount[:3, :3]
        spread = np.zeros((6, 6))
        spread[:3, :3] = spread[3:, 3:] = odom_from_left
        spread[:3, 3:] = cross_matrix(self.odom_from_body[:3, :3] @ mount[:3, 3]) @ odom_from_left
        total = carry @ self.covariance @ carry.T + spread @ step_covariance @ spread.T
        self.covariance = (total + total.T) / 2

"""The covariance that ROS gets, and the rules of tf, against values that are worked out another way."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import ros_network as ros
import slamd
from slamd.ros.frames import FrameTree
from slamd.ros.path import BodyPath, quaternion

FORWARD_CAMERA = ros.rigid([0, 0, 0], Rotation.from_euler("xyz", [-90, 0, -90], degrees=True))
MOUNT = ros.rigid([0.8, -0.3, 0.5], Rotation.from_euler("ZY", [70, 20], degrees=True)) @ FORWARD_CAMERA


def rig_with(mount, imu_from_left=None):
    return slamd.Rig(64, 48, 50, 50, 32, 24, 0.1, np.eye(3), mount, imu_from_left)


def pose_of(world_from_left, covariance, segment=0, world_from_body=None):
    def parts(matrix):
        return matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3]).as_quat()

    still = np.zeros(3), np.zeros(3), np.eye(6), False, None, None, 0
    body = None if world_from_body is None else slamd.Body(*parts(world_from_body), *still)
    return slamd.Pose(slamd.PoseState.TRACKING, *parts(world_from_left), covariance, 100, segment, False, body)


def test_the_covariance_is_that_of_many_noisy_paths():
    random, count = np.random.default_rng(1), 40_000
    path, rig, world_from_left = BodyPath(), rig_with(MOUNT), np.eye(4)
    path.add(pose_of(world_from_left, np.eye(6)), rig)
    noisy = np.tile(np.eye(4), (count, 1, 1))
    for _ in range(5):
        step = ros.rigid(random.normal(size=3), Rotation.from_rotvec(random.normal(0, 0.6, 3)))
        root = random.normal(0, 1e-4, (6, 6)) * [[1], [2], [5], [4], [1], [2]]
        world_from_left = world_from_left @ step
        path.add(pose_of(world_from_left, root @ root.T), rig)
        # As slamd.proto has it: on the right, translation first.
        errors, nudges = random.normal(size=(count, 6)) @ root.T, np.tile(np.eye(4), (count, 1, 1))
        nudges[:, :3, :3], nudges[:, :3, 3] = Rotation.from_rotvec(errors[:, 3:]).as_matrix(), errors[:, :3]
        noisy = noisy @ step @ nudges

    truth, bodies = (MOUNT @ each @ np.linalg.inv(MOUNT) for each in (world_from_left, noisy))
    assert np.allclose(path.odom_from_body, truth)
    # As geometry_msgs/PoseWithCovariance has it: x, y, z, and turns about the fixed axes X, Y and Z.
    turns = Rotation.from_matrix(bodies[:, :3, :3] @ truth[:3, :3].T).as_euler("xyz")
    expected = np.cov(np.hstack([bodies[:, :3, 3] - truth[:3, 3], turns]).T)
    sigmas = np.sqrt(np.diag(expected))
    assert abs((path.covariance - expected) / np.outer(sigmas, sigmas)).max() < 0.03


def test_the_cameras_axes_become_forward_left_and_up():
    path, rig = BodyPath(), rig_with(None)
    for depth in range(2):
        path.add(pose_of(ros.rigid([0, 0, depth], Rotation.identity()), np.diag([1.0, 2, 3, 4, 5, 6])), rig)
    assert path.odom_from_body[:3, 3].tolist() == [1, 0, 0]
    assert np.array_equal(path.covariance, np.diag([3, 1, 2, 6, 4, 5]))
    path.add(pose_of(np.eye(4), np.eye(6), segment=1), rig)
    assert np.array_equal(path.odom_from_body, np.eye(4)) and not path.covariance.any()


def test_a_new_session_with_an_imu_keeps_the_place_and_the_heading_and_takes_its_own_level():
    def pitched(position, yaw, pitch):
        return ros.rigid(position, Rotation.from_euler("ZY", [yaw, pitch], degrees=True))

    path, rig = BodyPath(), rig_with(MOUNT, np.eye(4))
    path.add(pose_of(np.eye(4), np.eye(6), world_from_body=pitched([1, 2, 3], 90, 12)), rig)
    path.go_on_in_next_session()
    for forward in range(2):
        path.add(pose_of(np.eye(4), np.eye(6), world_from_body=pitched([forward, 0, 0], 0, 10)), rig)
        assert np.allclose(path.odom_from_body, pitched([1, 2 + forward, 3], 90, 10))


def test_quaternions_are_scipys():
    half_turns = Rotation.from_rotvec(np.pi * np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.6, -0.8, 0]]))
    for rotation in [*Rotation.random(50, 1), *half_turns]:
        assert abs(np.dot(quaternion(ros.rigid([0, 0, 0], rotation)), rotation.as_quat())) == pytest.approx(1)


def transforms(*edges):
    def objects(value):
        return (
            SimpleNamespace(**{key: objects(item) for key, item in value.items()}) if isinstance(value, dict) else value
        )

    return [objects(each) for each in ros.tf(*((*edge, np.eye(4))[:3] for edge in edges))["transforms"]]


def test_a_transform_is_found_across_branches():
    a, b, c = (ros.rigid([i, 1, -i], Rotation.random(random_state=i)) for i in range(3))
    tree = FrameTree()
    tree.add_static(transforms(("base", "mast", a), ("mast", "camera", b)))
    assert tree.lookup("imu", "camera") is None
    tree.add_static(transforms(("/base", "/imu", c)))
    assert np.allclose(tree.lookup("imu", "camera"), np.linalg.inv(c) @ a @ b)


@pytest.mark.parametrize(
    ("static", "moving", "obstacle"),
    [
        ([("base", "camera")], [("map", "odom"), ("base", "wheel")], None),
        ([("footprint", "base"), ("map", "odom")], [], None),
        ([], [("odom", "base")], "another node publishes odom -> base on /tf"),
        (
            [("footprint", "base")],
            [("/wheel_odom", "/footprint")],
            "another node publishes wheel_odom -> footprint on /tf",
        ),
        ([("odom", "base")], [], "/tf_static joins base to odom"),
        ([("map", "odom"), ("odom", "base")], [], "/tf_static joins base to odom"),
        ([("world", "base")], [], "/tf_static joins base to world"),
        ([], [("base", "odom")], "odom lies below base"),
        ([("a", "base"), ("base", "a")], [], "/tf_static has a loop at a"),
    ],
)
def test_no_frame_gets_a_second_parent(static, moving, obstacle):
    tree = FrameTree()
    tree.add_static(transforms(*static))
    tree.add_moving(transforms(*moving))
    assert tree.obstacle("odom", "base") == obstacle


def test_the_nodes_own_transform_is_no_obstacle():
    tree = FrameTree()
    tree.note_sent(*transforms(("odom", "base", MOUNT)))
    tree.add_moving(transforms(("odom", "base", MOUNT)))
    assert tree.obstacle("odom", "base") is None
    tree.add_moving(transforms(("odom", "base")))
    assert tree.obstacle("odom", "base")

"""Bags as RealSense Viewer records them: CameraInfo without R and P, and a Transform for each stream."""

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

import bags

FRAMES = range(3)
BASELINE_M = bags.RIG["camera.baseline"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return bags.write_folder(tmp_path_factory.mktemp("folder"), FRAMES)


@pytest.fixture(scope="module")
def expected(folder):
    return bags.play(folder, bags.RIG)


def viewer_bag(path, stream="Infrared", poses=(), distortion_model="Brown Conrady", **changes):
    """`poses` are each camera's from the reference, as a rotation and a translation."""
    streams = [f"/device_0/sensor_0/{stream}_{number}" for number in (1, 2)]
    blank = {"r": np.zeros(9), "p": np.zeros(12), "distortion_model": distortion_model, **changes}
    entries = bags.infos([f"{name}/info/camera_info" for name in streams], **blank)
    entries += [bags.transform(f"{name}/tf/0", *pose) for name, pose in zip(streams, poses)]
    for other in ("sensor_0/Depth_0", "sensor_1/Color_0"):
        entries += bags.infos([f"/device_0/{other}/info/camera_info"], **blank)
        entries += bags.pairs(FRAMES, [f"/device_0/{other}/image/data"])
    entries += [bags.imu(f"/device_0/sensor_2/{name}_0/imu/data", bags.START_NS, [0] * 6) for name in ("Accel", "Gyro")]
    return bags.write(path, "ros1-lz4", entries + bags.pairs(FRAMES, [f"{name}/image/data" for name in streams]))


def test_the_baseline_is_that_of_the_transforms(tmp_path, expected):
    poses = [(Rotation.identity(), [x, 0, 0]) for x in (0, -BASELINE_M)]
    path = viewer_bag(tmp_path / "bag", poses=poses)
    bags.assert_same(bags.play(path), expected)
    assert bags.play(path, {"camera.baseline": 0.2}).on("session")[0].rig.baseline == 0.2


@pytest.mark.parametrize("model", ["Brown Conrady", "Inverse Brown Conrady", "None"])
def test_without_transforms_the_config_gives_it(tmp_path, expected, model):
    path = viewer_bag(tmp_path / "bag", distortion_model=model)
    bags.assert_same(bags.play(path, {"camera.baseline": BASELINE_M}), expected)
    assert "camera.baseline" in bags.refusal(path, 2)


def test_fisheyes_that_are_turned_against_each_other(tmp_path, folder):
    coefficients, turn = [0.01, -0.02, 0.003, 0.001], Rotation.from_rotvec([0.004, -0.01, 0.002])
    left = Rotation.from_rotvec([3, 0.2, 0.1]), np.array([0.03, 0.01, 0])
    shift = np.array([-BASELINE_M, 0.001, 0.002])
    poses = [left, (turn * left[0], turn.apply(left[1]) + shift)]
    path = viewer_bag(tmp_path / "bag", "Fisheye", poses, "Kannala Brandt4", d=[*coefficients, 0])
    lens = {"camera_model": "pinhole", "intrinsics": [80, 80, 47.5, 31.5], "resolution": [bags.WIDTH, bags.HEIGHT]}
    lens |= {"distortion_model": "equidistant", "distortion_coeffs": coefficients}
    right_from_left = np.r_[np.c_[turn.as_matrix(), shift], [[0, 0, 0, 1]]].tolist()
    (chain := tmp_path / "chain.yaml").write_text(
        yaml.safe_dump({"cam0": lens, "cam1": {**lens, "T_cn_cnm1": right_from_left}})
    )
    settings = {"tracking.enabled": "false"}
    rig, right = (
        run.on("session")[0].rig
        for run in (bags.play(path, settings), bags.play(folder, {**settings, "camera.calibration": chain}))
    )
    for name in ("fx", "fy", "cx", "cy", "baseline", "rectified_from_left"):
        assert np.allclose(getattr(rig, name), getattr(right, name), rtol=0, atol=1e-9), name


def test_a_lens_of_another_formula_is_refused(tmp_path):
    path = viewer_bag(tmp_path / "bag", distortion_model="Inverse Brown Conrady", d=[0.1, 0, 0, 0, 0])
    assert "'Inverse Brown Conrady'" in bags.refusal(path, 2, {"camera.baseline": BASELINE_M})

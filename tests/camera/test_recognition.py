"""Which format and which lens model a calibration is taken for."""

import numpy as np
import pytest

import harness
import rigs
from rigs import Camera, Rig

FISHEYE = Camera(distortions=2 * [(0.01, -0.02, 0.003, 0.001)], is_fisheye=True)


def refusal(paths, size=(320, 240)):
    result = rigs.probe(paths, size)
    assert result.returncode == 2, result.stdout + result.stderr
    return result.stderr


def renamed(writer, line):
    """FISHEYE, with `line` in place of the one that names its model."""
    return [text.replace("distortion_model: equidistant\n", line) for text in rigs.WRITERS[writer](FISHEYE)]


@pytest.mark.parametrize("writer", ["ros", "opencv"])
@pytest.mark.parametrize(
    "line",
    [
        "camera_model: fisheye\n",
        "camera_model: pinhole\ndistortion_type: equi\n",
        "model_type: KANNALA_BRANDT\n",
        "model: Fisheye\n",
        "fisheye_model: 1\n",
    ],
)
def test_any_key_may_name_a_fisheye(tmp_path, writer, line):
    rig, point = Rig(rigs.save(tmp_path, renamed(writer, line))), np.array([[0.9, -0.4, 1]])
    assert rig.answers("p", 1, point) == pytest.approx(FISHEYE.project(1, point))


@pytest.mark.parametrize("writer", ["ros", "opencv", "orb-slam2", "orb-slam3"])
@pytest.mark.parametrize("line", ["camera_model: omni", "model_type: MEI", "model: double_sphere"])
def test_other_models_are_refused_under_any_key(tmp_path, writer, line):
    texts = [f"{text}{line}\n" for text in rigs.WRITERS[writer](Camera())[:2]]
    key, word = line.split(": ")
    assert f"{key} is '{word}', which slamd does not support" in refusal(rigs.save(tmp_path, texts))


def test_two_keys_that_disagree(tmp_path):
    message = refusal(rigs.save(tmp_path, renamed("ros", "distortion_model: plumb_bob\ncamera_model: fisheye\n")))
    assert "camera_model says 'fisheye', but distortion_model says plumb_bob" in message


def test_a_fourth_radial_coefficient_is_not_dropped(tmp_path):
    (text,) = rigs.orb_slam3(Camera())
    assert "KannalaBrandt8" in refusal(rigs.save(tmp_path, [text + "Camera2.k4: 0.01\n"]))


@pytest.mark.parametrize(
    ("changes", "shape"),
    [
        ({"distortions": 2 * [(-0.04, 0.05, -0.03, 0.008)]}, "rows: 1\n  cols: 4"),
        ({"matrices": 2 * [rigs.matrix(120, 120, 160, 120)]}, "rows: 1\n  cols: 4"),
        ({}, "rows: 4\n  cols: 1"),
    ],
)
def test_a_fisheye_without_a_name_is_not_read_as_a_pinhole(tmp_path, changes, shape):
    texts = rigs.opencv(Camera(**{**vars(FISHEYE), **changes}))
    texts[0] = texts[0].replace("distortion_model: equidistant\n", "").replace("rows: 1\n  cols: 4", shape)
    assert "add the line 'distortion_model: equidistant'" in refusal(rigs.save(tmp_path, texts))
    assert Rig(rigs.save(tmp_path, [texts[0] + "distortion_model: radtan\n", texts[1]])).is_raw


@pytest.mark.parametrize("writer", ["ros", "opencv", "orb-slam3", "kalibr"])
def test_stray_keys_of_other_formats_change_nothing(tmp_path, writer):
    texts = rigs.WRITERS[writer](Camera())
    clean = Rig(rigs.save(tmp_path, texts)).numbers
    stray = "sensor_type: stereo\nmodel: ZED 2\nnotes:\n  cam0: [1, 2]\n  T_BS: [1]\n  M1: [3]\n  p1: 0.1\n"
    assert np.array_equal(Rig(rigs.save(tmp_path, [text + stray for text in texts])).numbers, clean)


@pytest.mark.parametrize("text", ["fx: 250\nk1: 0.1\np1: 0.0\np2: 0.0\n", "p1=0,001\n", "d1: 0.1\ncam0: /dev/video0\n"])
def test_a_lone_key_makes_no_format(tmp_path, text):
    assert "is not a calibration that slamd knows" in refusal(rigs.save(tmp_path, [text]))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("kalibr-four-cameras/kalibr_imu_chain.yaml", "an IMU, without cameras"),
        ("opencv-fisheye/mystereocalib.yml", "look like a fisheye's"),
        ("ros-ost/ost.txt", "left and right are swapped"),
        ("vins/left.yaml", "VINS-Fusion camera file"),
        ("vins/right_mei.yaml", "VINS-Fusion camera file"),
    ],
)
def test_real_files_that_cannot_be_read_get_their_true_cause(name, cause):
    assert cause in refusal([harness.data_path(f"calibration/{name}")])

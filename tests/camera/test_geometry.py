"""Lenses and rectification, against OpenCV and against made-up cameras whose truth is known."""

import re

import cv2
import numpy as np
import pytest

import harness
import rigs
import sequences
from rigs import Camera, Rig, assert_rows_and_depths_hold, points_ahead

RATIONAL = (0.4, -0.1, 0.001, -0.002, 0.01, 0.65, -0.03, 0.02)
FISHEYE = {"distortions": ((0.02, -0.01, 0.003, -0.0005), (0.01, 0.005, -0.002, 0.0002)), "is_fisheye": True}
LENSES = {
    "radtan-4": Camera(),
    "radtan-5": Camera(distortions=2 * [(-0.3, 0.12, 0.002, 0.001, -0.015)]),
    "pincushion": Camera(distortions=2 * [(0.15, 0.02, 0, 0)]),
    "rational": Camera(distortions=2 * [RATIONAL]),
    "prism": Camera(distortions=2 * [(*RATIONAL, 0.004, -0.001, -0.003, 0.002)]),
    "tilted": Camera(distortions=2 * [(*RATIONAL, 0.004, -0.001, -0.003, 0.002, 0.03, -0.05)]),
    "equidistant": Camera(**FISHEYE),
    "fisheye": Camera(matrices=(rigs.matrix(110, 111, 158, 121), rigs.matrix(112, 112, 163, 117)), **FISHEYE),
}


@pytest.fixture(params=LENSES)
def read(request, tmp_path):
    camera = LENSES[request.param]
    return camera, Rig(rigs.save(tmp_path, rigs.opencv(camera)))


def test_projection_is_opencvs(read):
    camera, rig = read
    points = points_ahead(5 if camera.is_fisheye else 0.7)
    for side in 0, 1:
        assert np.abs(rig.answers("p", side, points) - camera.project(side, points)).max() < 1e-6


def test_undistortion_is_opencvs(read):
    camera, rig = read
    pixels = camera.project(0, points_ahead(2 if camera.is_fisheye else 0.55))
    lens = camera.matrices[0], np.array(camera.distortions[0])
    undistort = cv2.fisheye.undistortPoints if camera.is_fisheye else getattr(cv2, "undistortPointsIter", None)
    criteria = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 200, 1e-12
    theirs = (undistort or cv2.undistortPoints)(pixels[:, None], *lens, R=np.eye(3), P=lens[0], criteria=criteria)
    ours = rig.answers("u", 0, pixels) @ lens[0].T
    assert np.abs(ours[:, :2] / ours[:, 2:] - theirs[:, 0]).max() < 0.01


def test_the_maps_are_opencvs(read):
    camera, rig = read
    pixels = rig.grid(7)
    for side in 0, 1:
        lens = camera.matrices[side], np.array(camera.distortions[side])
        make_maps = (cv2.fisheye if camera.is_fisheye else cv2).initUndistortRectifyMap
        maps = make_maps(*lens, rig.rotations[side], rig.matrix, camera.size, cv2.CV_32FC1)
        theirs = np.dstack(maps)[pixels[:, 1].astype(int), pixels[:, 0].astype(int)]
        assert np.abs(rig.answers("r", side, pixels) - theirs).max() < 0.01


def margin_px(rig):
    """How far the rectified border stays inside both raw images."""
    raw = np.concatenate([rig.answers("r", side, rig.border()) for side in (0, 1)])
    return np.minimum(raw, [rig.width - 1, rig.height - 1] - raw).min()


def test_the_view_has_no_border_and_wastes_nothing(read):
    camera, rig = read
    assert rig.is_raw and (rig.width, rig.height) == camera.size and rig.matrix[0, 0] == rig.matrix[1, 1]
    degrees = 2 * np.degrees(np.arctan(rig.width / 2 / rig.matrix[0, 0]))
    if camera is LENSES["fisheye"]:
        assert margin_px(rig) > 0 and 105 < degrees < 115
    else:
        assert 0 < margin_px(rig) < 0.5
    if not camera.is_fisheye:
        assert rig.matrix[0, 0] < 1.01 * camera.rectification()[1][0][0, 0]


def test_a_distortion_that_turns_back_is_not_followed(tmp_path):
    camera = Camera(distortions=2 * [(-0.4, 0, 0, 0)])  # r - 0.4 r^3 peaks at r = 0.913
    rig = Rig(rigs.save(tmp_path, rigs.kalibr(camera)))
    seen, unseen, behind = rig.answers("p", 0, np.array([[0.9, 0, 1], [1.4, 0, 1], [0, 0, -1]]))
    assert np.isfinite(seen).all() and np.isnan(unseen).all() and np.isnan(behind).all()
    assert margin_px(rig) > 0


def test_a_pole_that_a_zero_cancels_does_not_end_the_lens(tmp_path):
    camera = Camera(distortions=2 * [(-10.01, 0, 0, 0, 0, -10, 0, 0)])  # both near r = 0.316
    rig = Rig(rigs.save(tmp_path, rigs.opencv(camera)))
    point = np.array([[0.5, 0.2, 1]])
    assert rig.answers("p", 0, point) == pytest.approx(camera.project(0, point))


@pytest.mark.parametrize("writer", rigs.WRITERS)
def test_each_format_puts_points_on_one_row_at_their_disparity(tmp_path, writer):
    assert_rows_and_depths_hold(Rig(rigs.save(tmp_path, rigs.WRITERS[writer](Camera()))), Camera())


@pytest.mark.parametrize(
    ("writer", "lens"),
    [(writer, "fisheye") for writer in ("euroc", "kalibr", "orb-slam3", "orb-slam3-tlr")]
    + [("ros", "equidistant"), ("ros", "rational"), ("ros2-echo", "rational"), ("orb-slam3", "radtan-5")],
)
def test_each_format_names_its_lens(tmp_path, writer, lens):
    assert_rows_and_depths_hold(Rig(rigs.save(tmp_path, rigs.WRITERS[writer](LENSES[lens]))), LENSES[lens])


@pytest.mark.parametrize("writer", ["kalibr", "opencv", "ros", "orb-slam2", "kitti-extract"])
@pytest.mark.parametrize("down", [0.12, -0.12])
def test_one_camera_above_the_other(tmp_path, writer, down):
    camera = Camera(left_from_right=rigs.transform([0.02, -0.03, 0.01], [0.003, down, -0.004]))
    texts, baseline = rigs.WRITERS[writer](camera), np.linalg.norm(camera.left_from_right[:3, 3])
    bf = baseline * camera.rectification()[1][0][0, 0]
    rig = Rig(rigs.save(tmp_path, [text.replace("Camera.bf: -0.0\n", f"Camera.bf: {bf}\n") for text in texts]))
    assert (rig.width, rig.height) == (240, 320)
    assert_rows_and_depths_hold(rig, camera)


def test_a_centred_fisheye_gets_a_centred_view(tmp_path):
    lenses = {"matrices": 2 * [rigs.matrix(560, 560, 639.5, 399.5)], "distortions": 2 * [4 * [0.0]], "is_fisheye": True}
    camera = Camera((1280, 800), left_from_right=rigs.transform([0.002, 0.004, 0], [0.075, 0, 0]), **lenses)
    rig = Rig(rigs.save(tmp_path, rigs.kalibr(camera)))
    assert rig.matrix[:2, 2] == pytest.approx([639.5, 399.5], abs=10) and 0 < margin_px(rig) < 0.5


@pytest.mark.parametrize("writer", ["kalibr", "euroc", "ros", "opencv"])
@pytest.mark.parametrize("count", [0, 1, 3, 7, 16, 20])
def test_any_number_of_zeros_is_no_distortion(tmp_path, writer, count):
    camera = Camera(distortions=2 * [4 * [0.0]])
    zeros = r"(  rows: 1\n  cols: \d\n(  dt: d\n)?  data: )?\[0.0, 0.0, 0.0, 0.0(, 0.0)?\]"
    texts = [re.sub(zeros, f" {count * [0]}", text) for text in rigs.WRITERS[writer](camera)]
    assert texts != rigs.WRITERS[writer](camera)
    assert_rows_and_depths_hold(Rig(rigs.save(tmp_path, texts)), camera)


@pytest.mark.parametrize("writer", ["kalibr", "ros"])
@pytest.mark.parametrize("distortion", [(0, 0, 0, 0), (-0.05, 0.02, 0.015, 0)])
def test_a_distortion_model_called_pinhole(tmp_path, writer, distortion):
    camera = Camera(distortions=2 * [distortion])
    texts = [re.sub("radtan|plumb_bob", "pinhole", text) for text in rigs.WRITERS[writer](camera)]
    texts = [text.replace("  distortion_coeffs: [0, 0, 0, 0]\n", "") for text in texts]
    assert_rows_and_depths_hold(Rig(rigs.save(tmp_path, texts)), camera)


@pytest.mark.parametrize("writer", ["ros", "orb-slam2"])
def test_a_files_own_projection_is_kept(tmp_path, writer):
    rig = Rig(rigs.save(tmp_path, rigs.WRITERS[writer](Camera())))
    rotations, projections = Camera().rectification()
    assert np.array_equal(rig.matrix, projections[0][:, :3]) and np.array_equal(rig.rotations, rotations)


@pytest.mark.parametrize("writer", ["euroc", "kalibr", "opencv", "orb-slam3"])
def test_ideal_parallel_cameras_are_not_resampled(tmp_path, writer):
    ideal = rigs.matrix(250, 251, 160, 119)
    camera = Camera(
        matrices=2 * [ideal], distortions=2 * [4 * [0.0]], left_from_right=rigs.transform(3 * [0], [0.1, 0, 0])
    )
    rig = Rig(rigs.save(tmp_path, rigs.WRITERS[writer](camera)))
    assert not rig.is_raw and np.array_equal(rig.matrix, ideal) and rig.baseline == pytest.approx(0.1)


def real(*names, size=(0, 0)):
    return Rig([harness.data_path(name) for name in names], size)


def test_eurocs_files_and_orb_slam2s_describe_one_rig():
    own = real(*(f"euroc/V1_01_easy/mav0/cam{side}/sensor.yaml" for side in (0, 1)))
    theirs = real("calibration/orb-slam2/EuRoC.yaml")
    assert own.baseline == pytest.approx(theirs.baseline, abs=1e-6)
    assert np.abs(own.rotations - theirs.rotations).max() < 1e-4
    rays = np.c_[own.grid(40), np.ones(len(own.grid(40)))] @ np.linalg.inv(own.matrix).T
    for side in 0, 1:
        same = theirs.answers("r", side, (rays @ theirs.matrix.T)[:, :2])
        assert np.abs(own.answers("r", side, own.grid(40)) - same).max() < 0.05
    assert 0 < margin_px(own) < 0.5


def test_kalibrs_and_orb_slam3s_tum_vi_are_one_rig():
    kalibr = real("calibration/kalibr-equidistant/camchain-imucam-imucalib.yaml")
    assert kalibr.numbers == pytest.approx(real("calibration/orb-slam3/TUM-VI.yaml").numbers, abs=1e-6)
    assert margin_px(kalibr) > 0


def test_kittis_raw_cameras_turn_as_its_makers_turned_them():
    sync, extract = (real("kitti-raw/2011_09_26/calib_cam_to_cam.txt", size=size) for size in [(0, 0), (1392, 512)])
    assert extract.is_raw and not sync.is_raw
    lines = sequences.labelled(harness.data_path("kitti-raw/2011_09_26/calib_cam_to_cam.txt"))
    theirs = np.reshape([lines["R_rect_00"], lines["R_rect_01"]], (2, 3, 3))
    assert np.abs(extract.rotations - theirs).max() < 1e-4 and np.array_equal(sync.rotations[0], theirs[0])


@pytest.mark.parametrize(
    ("names", "size", "baseline", "is_raw"),
    [
        (["kalibr-radtan/kalibr_imucam_chain.yaml"], (640, 480), 0.04996, True),
        (["ros/left.yaml", "ros/right.yaml"], (1920, 1080), 0.24211, True),
        (["opencv/extrinsics.yml", "opencv/intrinsics.yml"], (1280, 720), 4.72456, True),
        (["orb-slam2/KITTI04-12.yaml"], (1241, 376), 0.53715, False),
        (["scavislam/newcollege.cfg"], (512, 384), 0.120005, False),
    ],
)
def test_real_files(names, size, baseline, is_raw):
    rig = real(*(f"calibration/{name}" for name in names), size=(1280, 720))
    assert ((rig.width, rig.height), rig.baseline, rig.is_raw) == (size, pytest.approx(baseline, abs=1e-5), is_raw)
    assert 0.4 < rig.matrix[0, 0] / rig.width < 0.8

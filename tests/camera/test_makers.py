"""The formats of Basalt, VINS-Fusion, stella_vslam, ZED, DepthAI, ost.txt, Middlebury and OpenCV's XML."""

import dataclasses
import json
import re

import numpy as np
import pytest
import yaml

import harness
import makers
import rigs
from rigs import Camera, Rig

VGA = Camera((672, 376), (rigs.matrix(350, 351, 338, 190), rigs.matrix(349, 349.5, 331, 185)))
FISHEYE = dataclasses.replace(VGA, distortions=2 * [(0.02, -0.01, 0.003, -0.0005)], is_fisheye=True)
WRITERS = {
    "basalt": makers.basalt,
    "vins": makers.vins,
    "stella": makers.stella,
    "openvslam": lambda camera: [flattened(makers.stella(camera)[0])],
    "zed": makers.zed,
    "depthai": makers.depthai,
    "xml": makers.opencv_storage,
    "opencv-json": lambda camera: makers.opencv_storage(camera, ".json"),
    "opencv-sided": lambda camera: makers.opencv_storage(camera, ".yml", "K_left D_left K_right D_right"),
    "opencv-suffixed": lambda camera: makers.opencv_storage(
        camera, ".xml", "cameraMatrix_left dist_l mtx2 distortion_2"
    ),
    "ost": lambda camera: ["".join(makers.ost_parts(camera))],
    "ost-right-first": lambda camera: ["".join(makers.ost_parts(camera)[::-1])],
    "ost-two-files": makers.ost_parts,
}


def flattened(text):
    sections = re.findall(r"(\w+):\n((?:   .*\n)+)", text)
    return "".join(body.replace("   ", f"{name}.") for name, body in sections)


def save(folder, texts):
    return rigs.save(folder, texts)[: 1 if len(texts) == 3 else 2]


def read(folder, texts, size=VGA.size):
    return Rig(save(folder, texts), size)


def refusal(folder, texts, size=VGA.size):
    result = rigs.probe(save(folder, texts), size)
    assert result.returncode == 2, result.stdout + result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("name", "camera"), [(name, VGA) for name in WRITERS] + [(name, FISHEYE) for name in WRITERS if "ost" not in name]
)
def test_points_lie_on_one_row_at_their_disparity(tmp_path, name, camera):
    rigs.assert_rows_and_depths_hold(read(tmp_path, WRITERS[name](camera)), camera)


@pytest.mark.parametrize("name", ["basalt", "vins", "stella", "zed", "depthai", "xml", "ost", "middlebury"])
def test_the_way_a_file_was_saved_changes_nothing(tmp_path, name):
    texts = [makers.MIDDLEBURY] if name == "middlebury" else WRITERS[name](VGA)
    clean = read(tmp_path, texts).numbers
    changes = [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: "\n" + text.replace("\n", " \n\n"),
        lambda text: re.sub(r"(?m)^(\w+)=", r"\t\1 = ", text),
    ]
    if texts[0].startswith("{"):
        changes += [lambda text: json.dumps(json.loads(text), separators=",:"), lambda text: text.replace("    ", "\t")]
    for change in changes:
        assert np.array_equal(read(tmp_path, [change(text) for text in texts]).numbers, clean)


@pytest.mark.parametrize("name", ["basalt", "depthai", "opencv-json", "ros"])
def test_json_on_one_line_with_escapes_and_long_tables(tmp_path, name):
    texts = {**WRITERS, "ros": rigs.ros}[name](VGA)
    more = {"note": 'a "b" \\ \t \u00e9 \U0001f4f7', "table": 3000 * [[1, 2]]}
    saved = [json.dumps(more | yaml.safe_load(text)) for text in texts]
    clean = read(tmp_path, texts).numbers
    for comment in "", "// as OpenCV writes one: here\n":
        assert np.array_equal(read(tmp_path, [comment + text for text in saved]).numbers, clean)


@pytest.mark.parametrize("name", ["basalt", "vins", "depthai"])
def test_the_imu(tmp_path, name):
    pose, offset_s, noise = read(tmp_path, WRITERS[name](VGA)).imu()
    assert pose == pytest.approx(rigs.BODY_FROM_LEFT, abs=1e-12)
    expected = [0] * 5 if name == "depthai" else [makers.TIME_OFFSET_S, *makers.NOISE]
    assert [offset_s, *noise] == pytest.approx(expected)


def test_files_that_have_no_imu(tmp_path):
    config, *cameras = makers.vins(VGA)
    for old, new in ("imu: 1", "imu: 0"), ("extrinsic: 0", "extrinsic: 2"):
        assert read(tmp_path, [config.replace(old, new), *cameras]).imu() is None
    unlinked = makers.depthai_rig(VGA) | {"imuExtrinsics": makers.depthai_link(np.eye(4), -1)}
    assert read(tmp_path, [json.dumps(unlinked)]).imu() is None
    poses = [makers.named("px py pz qx qy qz qw", [x, 0, 0, 0, 0, 0, 1]) for x in (0, 0.1)]
    assert read(tmp_path, [json.dumps({"value0": makers.basalt_rig(VGA) | {"T_imu_cam": poses}})]).imu() is None


def test_a_zeds_mode_follows_the_images(tmp_path):
    texts = makers.zed(VGA)
    for size in (0, 0), (1280, 720):
        assert read(tmp_path, texts, size).answers("p", 0, np.array([[0, 0, 1]])).tolist() == [[640, 360]]
    assert re.search("no mode with images of 640x480.*1280x720 672x376", refusal(tmp_path, texts, (640, 480)))


def test_a_zeds_finer_distortion_comes_first(tmp_path):
    finer = (0.4, -0.1, 0.001, -0.002, 0.01, 0.65, -0.03, 0.02)
    sections = {f"{side}_DISTO": makers.named("k1 k2 p1 p2 k3 k4 k5 k6", finer) for side in ("LEFT", "RIGHT")}
    rig = read(tmp_path, [makers.ini(makers.zed_sections(VGA) | sections)])
    rigs.assert_rows_and_depths_hold(rig, dataclasses.replace(VGA, distortions=2 * [finer]))


@pytest.mark.parametrize(
    ("size", "centre"), [((1280, 800), [650, 390]), ((640, 400), [325, 195]), ((1280, 720), [650, 350])]
)
def test_an_oaks_other_modes(tmp_path, size, centre):
    rig = read(tmp_path, makers.depthai(Camera((1280, 800), 2 * [rigs.matrix(800, 800, 650, 390)])), size)
    near_centre = rig.answers("p", 1, np.array([[0, 0, 1], [1e-4, 0, 1]]))
    assert (rig.width, rig.height) == size and near_centre[0].tolist() == centre
    assert near_centre[1, 0] - centre[0] == pytest.approx(0.08 * size[0] / 1280, rel=1e-4)


def test_middleburys_offset_is_taken_out_of_the_disparity(tmp_path):
    rig = read(tmp_path, [makers.MIDDLEBURY])
    assert rig.numbers[:7].tolist() == pytest.approx([320, 240, 250.5, 250.5, 140, 120, 0.193001])
    pixels = rig.grid(50)
    assert rig.answers("r", 0, pixels) == pytest.approx(pixels)
    assert rig.answers("r", 1, pixels) == pytest.approx(pixels + np.array([31.25, 0]))
    assert "doffs is 3, but" in refusal(tmp_path, [makers.MIDDLEBURY.replace("=31.25", "=3")])


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("basalt", "pinhole-radtan8", "fov", r"file0:\d+: intrinsics\[0\].camera_type is 'fov'.*kb4"),
        ("basalt", '"k2"', '"kk"', "k2 is missing"),
        ("basalt", '"qw": 0', '"qw": 1', "quaternion of length"),
        ("vins", "file2", "absent", r"file0:\d+: cam1_calib .*cannot read .*absent"),
        ("vins", "num_of_cam: 2", "num_of_cam: 1", "not the monocular one"),
        ("stella", '"stereo"', "RGBD", "file0:2: Camera.setup is 'RGBD'"),
        ("stella", '"perspective"', "fisheye", "Camera.model is 'fisheye'"),
        ("zed", "fy=351.0", "fy=351,0", "file0:11: '351,0' in LEFT_CAM_VGA.fy"),
        ("zed", "fy=351.0", "fy 351.0", "file0:11: not valid INI"),
        ("zed", "RX_VGA", "RX", "STEREO.RX_VGA is missing"),
        ("depthai", '"toCameraSocket": 0', '"toCameraSocket": 1', "in a circle"),
        ("depthai", '"rightCameraSocket": 2', '"rightCameraSocket": 5', "socket 5, which cameraData lacks"),
        ("depthai", '"cameraType": 0', '"cameraType": 3', "cameraType is 3"),
        ("xml", "</M1>", "</M2>", r"file0:\d+: mismatched tag"),
        ("xml", "351.", "35x", "file0:8: '35x' in M1"),
        ("xml", "<opencv_storage>", "<opencv_storage>" + 20 * "<a>", "nested too deeply"),
        ("ost", "0.001 -0.002 0.0", "0.001 -0.002", "distortion has 4 numbers"),
        ("ost", "351.0 190.0", "351.0", "camera matrix has 8 numbers"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named(tmp_path, name, old, new, words):
    first, *others = WRITERS[name](VGA)
    assert old in first
    assert re.search(words, refusal(tmp_path, [first.replace(old, new), *others]))


def test_text_in_other_elements_changes_nothing(tmp_path):
    (text,) = makers.opencv_storage(VGA)
    noted = text.replace("<M1", "<note>20\u00b0, voil\u00e0 &amp; <!-- more --></note><M1", 1)
    assert np.array_equal(read(tmp_path, [noted]).numbers, read(tmp_path, [text]).numbers)


def test_files_of_one_camera(tmp_path):
    assert "gives 1 camera, but slamd needs two" in refusal(tmp_path, makers.ost_parts(VGA)[:1])
    assert "name the stereo config" in refusal(tmp_path, makers.vins(VGA)[1:])


@pytest.mark.parametrize(
    ("name", "size", "baseline", "has_imu"),
    [
        ("basalt/tumvi_512_ds_calib.json", (512, 512), 0.10100, True),
        ("depthai/depthai_calib.json", (1280, 720), 0.07379, False),
        ("stella/KITTI_stereo_04-12.yaml", (1226, 370), 0.53715, False),
        ("stella/TUM_VI_stereo.yaml", (512, 512), 0.10109, False),
        ("vins/mynteye_stereo_imu_config.yaml", (752, 480), 0.11659, True),
        ("vins/realsense_stereo_imu_config.yaml", (640, 480), 0.06086, True),
        ("zed/zed-cam-sn-1010.conf", (1280, 720), 0.12, False),
    ],
)
def test_real_files(name, size, baseline, has_imu):
    rig = Rig([harness.data_path(f"calibration/{name}")], (0, 0))
    assert ((rig.width, rig.height), rig.baseline) == (size, pytest.approx(baseline, abs=1e-5))
    assert (rig.imu() is not None) == has_imu

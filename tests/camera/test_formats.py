"""Calibration files as users save, edit and damage them."""

import re

import numpy as np
import pytest

import rigs
from rigs import Camera, Rig

RECTIFIED = {
    "kitti": "P0: 250 0 160 0 0 250 120 0 0 0 1 0\nP1: 250 0 160 -30 0 250 120 0 0 0 1 0\n",
    "scavislam": "cam.width = 320;\ncam.height = 240;//QVGA\ncam.f = 250;\ncam.px =\t160 ;\ncam.py = 120;\n"
    "cam.baseline = 0.12;\nframepipe.path_str = ../data;\n",
    "orb-slam2-rectified": "%YAML:1.0\n"
    + rigs.orb_keys(
        "Camera", "fx fy cx cy k1 k2 p1 p2 width height bf", [250, 250, 160, 120, 0, 0, 0, 0, 320, 240, 30]
    ),
    "orb-slam3-rectified": '%YAML:1.0\nCamera.type: "Rectified"\nStereo.b: 0.12\n'
    + rigs.orb_keys("Camera1", "fx fy cx cy", [250, 250, 160, 120]),
}
TEXTS = {name: write(Camera()) for name, write in rigs.WRITERS.items()} | {
    name: [text] for name, text in RECTIFIED.items()
}


def refusal(folder, texts, size=(320, 240)):
    result = rigs.probe(rigs.save(folder, texts), size)
    assert result.returncode == 2, result.stdout + result.stderr
    return result.stderr


def edited(name, old, new):
    """Changes the last place in the last file."""
    before, found, after = TEXTS[name][-1].rpartition(old)
    assert found
    return [*TEXTS[name][:-1], before + new + after]


@pytest.mark.parametrize("name", RECTIFIED)
def test_rectified_rigs_are_taken_as_they_are(tmp_path, name):
    rig = Rig(rigs.save(tmp_path, TEXTS[name]))
    assert rig.numbers[:17].tolist() == [320, 240, 250, 250, 160, 120, 0.12, 0, *np.eye(3).flat]


@pytest.mark.parametrize("name", TEXTS)
def test_the_way_a_file_was_saved_changes_nothing(tmp_path, name):
    clean = Rig(rigs.save(tmp_path, TEXTS[name])).numbers
    changes = {
        "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        "CR": lambda text: text.replace("\n", "\r"),
        "no final newline": str.rstrip,
        "blank and comment lines": lambda text: "# Kamera f\u00fcr links\n\n" + text.replace("\n", "\n\t\n\t# a: 1\n"),
        "trailing blanks": lambda text: text.replace("\n", " \t\n"),
        "OpenCV's first line": lambda text: "%YAML:1.0\n" + text.replace("%YAML:1.0\n", ""),
        "plain YAML": lambda text: text.replace("%YAML:1.0\n", "").replace(" !!opencv-matrix", ""),
        "no-break spaces": lambda text: text.replace(": ", ":\u00a0").replace("= ", "=\u00a0"),
        "capitals": lambda text: text.upper().replace("!!OPENCV-MATRIX", "!!opencv-matrix"),
    }
    for label, change in changes.items():
        assert np.array_equal(Rig(rigs.save(tmp_path, [change(text) for text in TEXTS[name]])).numbers, clean), label


NUMBER = r"(?<![\w.])-?\d[\d.e-]*"
UNREAD = r"%YAML|Viewer|calib_time|cam.height.*QVGA"


@pytest.mark.parametrize(
    "name", [name for name in TEXTS if name not in ("ros2-echo", "opencv-reversed", "opencv-one-file")]
)
def test_a_number_missing_from_any_line_is_found_there(tmp_path, name):
    tried = 0
    for index, text in enumerate(TEXTS[name]):
        lines = text.splitlines()
        for number, line in enumerate(lines):
            shorter = re.sub(rf"(, )?{NUMBER}(?=[]; ]*$)", "", line)
            if shorter == line or re.match(UNREAD, line):
                continue
            texts = list(TEXTS[name])
            texts[index] = "\n".join([*lines[:number], shorter, *lines[number + 1 :]])
            assert f"file{index}:{number + 1}: " in refusal(tmp_path, texts), line
            tried += 1
    assert tried >= 2


def labelled(label, count):
    return f"{label}: {'1 ' * (count - 1)}7\n"


def matrix(key, rows, columns):
    return rigs.opencv_block(key, np.full((rows, columns), 7))


KALIBR_ROWS = "  - [1, 0, 0, 7]\n" + 3 * "  - [0, 0, 0, 1]\n"
UNUSED = [
    *(("kitti", labelled(label, 12)) for label in ("P2", "P3", "Tr", "Tr_velo_to_cam")),
    ("kitti", labelled("R0_rect", 9)),
    *(("kitti-extract", labelled(*line)) for line in [("K_02", 9), ("D_03", 5), ("P_rect_03", 12), ("corner_dist", 1)]),
    ("kalibr", "  T_cam_imu:\n" + KALIBR_ROWS),
    ("kalibr", "  timeshift_cam_imu: 7\n"),
    ("kalibr", "cam2:\n  T_cn_cnm1:\n" + KALIBR_ROWS),
    ("kalibr", "cam2:\n  intrinsics: [1, 1, 1, 7]\n"),
    ("opencv", matrix("Q", 4, 4)),
    ("opencv", matrix("E", 3, 3) + "f: 250\nQ: {rows: 0, cols: 0, data: []}\n"),
    ("orb-slam3", matrix("IMU.T_b_c1", 4, 4)),
    ("orb-slam3", "Camera.bf: 7\n"),
    ("orb-slam2", matrix("Tbc", 4, 4)),
]


@pytest.mark.parametrize(("name", "extra"), UNUSED, ids=lambda value: value[:16])
def test_unused_lines_change_nothing_unless_damaged(tmp_path, name, extra):
    *others, text = TEXTS[name]
    clean = Rig(rigs.save(tmp_path, TEXTS[name])).numbers
    assert np.array_equal(Rig(rigs.save(tmp_path, [*others, text + extra])).numbers, clean)
    line = (text + extra[: extra.index("7")]).count("\n") + 1
    for damaged in re.sub(",? 7", "", extra, count=1), extra.replace("7", "7x", 1):
        assert f"file{len(others)}:{line}: " in refusal(tmp_path, [*others, text + damaged])


@pytest.mark.parametrize("label", ["S_00", "K_00", "D_01", "R_01", "T_01"])
def test_damage_to_the_raw_lines_of_a_synced_drive(tmp_path, label):
    (text,) = TEXTS["kitti-extract"]
    assert not Rig(rigs.save(tmp_path, [text]), (300, 200)).is_raw
    result = rigs.probe(rigs.save(tmp_path, [re.sub(rf"{label}: \S+", f"{label}:", text)]), (300, 200))
    assert result.returncode == 2 and re.search(rf"file0:\d+: {label} has", result.stderr)


@pytest.mark.parametrize("writer", rigs.WRITERS)
def test_a_right_camera_that_is_not_to_the_right(tmp_path, writer):
    texts = rigs.WRITERS[writer](Camera(left_from_right=rigs.transform([0, 0, 0], [-0.12, 0, 0])))
    message = refusal(tmp_path, texts)
    assert re.search(r"file\d:\d+: .*baseline of -0\.1.*swapped", message)


@pytest.mark.parametrize("name", ["euroc", "ros", "ros2-echo"])
def test_sided_files_in_the_wrong_order_twice_or_alone(tmp_path, name):
    left, right = TEXTS[name]
    assert re.search(r"baseline of -0\.1\d* m.*swapped", refusal(tmp_path, [right, left]))
    assert "the same camera" in refusal(tmp_path, [left, left])
    assert "[LEFT, RIGHT]" in refusal(tmp_path, [left])


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("scavislam", "0.12", "0", ":6: cam.baseline gives a baseline of 0 m"),
        ("scavislam", "0.12", "0,12", "decimal points"),
        ("orb-slam2-rectified", "bf: 30", "bf: -30", ":12: Camera.bf gives a baseline of -0.12 m"),
        ("orb-slam2-rectified", "Camera.bf: 30", "", "not the monocular ones"),
        ("orb-slam2-rectified", "k1: 0", "k1: -0.2", "nothing says how to rectify"),
        ("orb-slam2-rectified", "fy: 250", "fy: 250,5", "'250,5' in Camera.fy"),
        ("orb-slam2-rectified", "fy: 250", "fy: .nan", "'.nan' in Camera.fy"),
        ("orb-slam2-rectified", "fy: 250", "fy: 0", ":3: Camera.fy has the focal lengths 250 and 0"),
        ("orb-slam2-rectified", "cx: 160", "cx: 160\nCamera.cx: 5", ":5: Camera.cx was already given on line 4"),
        ("orb-slam2-rectified", "320", "9000", "from 1 to 8192"),
        ("orb-slam3-rectified", "0.12", "-0.12", "Stereo.b gives a baseline of -0.12 m"),
        ("orb-slam3", "PinHole", "Mei", "'Mei', which slamd does not support"),
        ("orb-slam3", "Camera2.k2", "Camera2.kk", "Camera2.k2 is missing"),
        ("kalibr", "pinhole", "omni", "cam1.intrinsics has 4 numbers, but needs 5"),
        ("kalibr", "pinhole", "ocam", "cam1.camera_model is 'ocam', which slamd does not support"),
        ("kalibr", "radtan", "fov", "'fov', which slamd does not support"),
        ("kalibr", "cam1", "cam2", "a chain of two cameras"),
        ("kalibr", "253.0, 252.5", "253.0 252.5", "comma missing"),
        ("kalibr", "[0.0, 0.0, 0.0, 1.0]", "[0.1, 0.0, 0.0, 1.0]", "not a rigid transform"),
        ("kalibr", "intrinsics: [", "intrinsics: &a [*a, ", "something other than numbers"),
        ("kalibr", "intrinsics: ", "intrinsics: " + 5000 * "[", "nested too deeply"),
        ("euroc", "]\nresolution", "\nresolution", "file1:5: not valid YAML"),
        ("ros", "plumb_bob", "rational_polynomial", "has 5 numbers, but needs 8"),
        ("ros", "[253.0, 0.0, 156.75, 0.0, 252.5, 122.5, 0.0, 0.0,", "[253, 0, 0, 0, 252, 0, 156, 122,", "transposed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(tmp_path, name, old, new, words):
    assert words in refusal(tmp_path, edited(name, old, new))


def test_faults_in_a_printed_message(tmp_path):
    left, right = TEXTS["ros2-echo"]
    assert "no part of the 320x240" in refusal(tmp_path, [left, right.replace("x_offset: 0", "x_offset: 400")], (0, 0))
    assert "d has 4 numbers, but needs 5" in refusal(tmp_path, [left, right.replace("- 0.06\n", "")])


def test_files_that_do_not_belong_together(tmp_path):
    assert "[intrinsics.yml, extrinsics.yml]" in refusal(tmp_path, TEXTS["opencv"][:1])
    assert "[intrinsics.yml, extrinsics.yml]" in refusal(tmp_path, TEXTS["opencv"][1:])
    assert "two files of one calibration" in refusal(tmp_path, [TEXTS["ros"][0], TEXTS["euroc"][1]])
    assert "describes the whole rig" in refusal(tmp_path, 2 * TEXTS["kalibr"])


def test_cameras_that_look_apart(tmp_path):
    camera = Camera(left_from_right=rigs.transform([0, 2, 0], [0.1, 0, 0]))
    assert "no view in common" in refusal(tmp_path, rigs.kalibr(camera))


@pytest.mark.parametrize("name", TEXTS)
def test_wild_numbers_give_a_sound_rig_or_a_refusal(tmp_path, name):
    random = np.random.default_rng(3)
    for _ in range(8):
        texts = list(TEXTS[name])
        index = random.integers(len(texts))
        start, end = random.choice([match.span() for match in re.finditer(NUMBER, texts[index])])
        wild = random.choice(["0", "-1", "1e14", "-1e14", "1e-300", "1e999", "nan"])
        texts[index] = texts[index][:start] + wild + texts[index][end:]
        result = rigs.probe(rigs.save(tmp_path, texts))
        assert result.returncode in (0, 2), result.stderr
        if result.returncode == 0:
            numbers = np.array(result.stdout.split(), float)
            assert np.isfinite(numbers).all() and (numbers[[0, 1, 2, 3, 6]] > 0).all()

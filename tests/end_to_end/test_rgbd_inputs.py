"""Each input of an RGB-D camera gives the same frames, and says what is wrong with one that cannot."""

import shutil
import struct

import cv2
import numpy as np
import pytest

import bags
import harness
import rgbd

COUNT = 4
TOPICS = ("features", "pyramid", "stereo", "tracks", "pose", "keyframe", "images", "depth")


def play(path, settings=None, *arguments):
    run = harness.play(path, "--device=cpu", *harness.settings(settings or {}), *arguments, topics=TOPICS)
    assert run.exit_code == 0, run.stderr
    return run


def assert_same(run, expected):
    for topic in TOPICS:
        is_same = run.bodies(topic) == expected.bodies(topic)
        assert is_same, f"{topic} differs: {run.stderr}"


def metres(run, number=0):
    rig, depth = run.on("session")[0].rig, run.on("depth")[number]
    values = np.frombuffer(depth.disparity, "<u2").reshape(depth.height, depth.width)
    return np.where(values == 65535, 0, 64 * rig.fx * rig.baseline / values)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return play(rgbd.write_folder(tmp_path_factory.mktemp("folders"), rgbd.frames(COUNT)), rgbd.KEYS)


def test_depth_becomes_the_disparity_of_a_virtual_camera(expected):
    assert expected.on("session")[0].rig.baseline == 0.08 and "warning" not in expected.stderr
    for number, (image, depth) in enumerate(rgbd.frames(COUNT)):
        np.testing.assert_allclose(metres(expected, number), depth / 1000, rtol=0.01)
        images, features, pyramid = (expected.on(topic)[number] for topic in ("images", "features", "pyramid"))
        assert images.left == image.tobytes() and not images.right
        assert features.left.count > 50 and features.right.count == 0
        assert len(pyramid.left) == 3 and not pyramid.right
        for topic in ("stereo", "tracks"):
            u, v, u_right = np.frombuffer(expected.on(topic)[number].uvu, "<f4").reshape(-1, 3).T
            known = ~np.isnan(u_right)
            truth_m = depth[np.rint(v[known]).astype(int), np.rint(u[known]).astype(int)] / 1000
            assert known.sum() > 30
            np.testing.assert_allclose(195 * 0.08 / (u - u_right)[known], truth_m, rtol=0.04)


def test_points_at_an_edge_have_no_depth(tmp_path):
    stripes = np.where(np.arange(rgbd.WIDTH) // 32 % 2, 1000, 2000).astype(np.uint16)
    frames = [(rgbd.frames()[0][0], np.tile(stripes, (rgbd.HEIGHT, 1)))]
    run = play(rgbd.write_folder(tmp_path, frames), rgbd.KEYS)
    for topic in ("stereo", "tracks"):
        columns = np.frombuffer(run.on(topic)[0].uvu, "<f4").reshape(-1, 3)[:, 0]
        assert len(columns) > 30 and np.abs((columns + 16.5) % 32 - 16).min() > 2.5


def compressed_depth(time_ns, depth):
    data = struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", depth)[1].tobytes()
    return bags.compressed(rgbd.DEPTH + "/compressedDepth", time_ns, data, "16UC1; compressedDepth png")


def floats(depth, dtype="<f4"):
    """Millimetres, which floats hold exactly. Each kind of unknown value is among them."""
    unknown = np.resize([np.nan, 0, np.inf, -np.inf], depth.shape)
    return np.where(depth > 0, depth, unknown).astype(dtype)


def bag_of(path, kind, depth_entry, more=()):
    entries = [rgbd.info(rgbd.COLOUR), *more]
    for number, (image, depth) in enumerate(rgbd.frames(COUNT)):
        time_ns = bags.time_ns(number)
        entries += [bags.image(rgbd.COLOUR, time_ns, image), depth_entry(time_ns + 20_000_000, depth)]
    return bags.write(path, kind, entries)


def plain_depth(time_ns, depth):
    return bags.image(rgbd.DEPTH, time_ns, depth, "16UC1", padding=3)


@pytest.mark.parametrize(
    ("kind", "depth_entry", "settings"),
    [
        ("ros1", plain_depth, {}),
        ("mcap", compressed_depth, {}),
        ("sqlite3", lambda t, depth: bags.image(rgbd.DEPTH, t, floats(depth), "32FC1"), {"source.depth_scale": 1000}),
        (
            "mcap",
            lambda t, depth: bags.image("/range", t, floats(depth, ">f4"), "32FC1"),
            {"source.depth_scale": 1000, "source.depth": "/range"},
        ),
    ],
)
def test_a_bag_gives_what_folders_give(tmp_path, expected, kind, depth_entry, settings):
    unregistered = bags.image("/camera/depth/image_rect_raw", bags.START_NS, np.ones((8, 8), "u2"), "16UC1")
    assert_same(play(bag_of(tmp_path / "bag", kind, depth_entry, [unregistered]), settings), expected)


def inverse_depth(time_ns, depth):
    numerator, offset = 10100, -200
    inverse = np.where(depth > 0, numerator / (np.maximum(depth, 200) / 1000) + offset, 0).astype(np.uint16)
    data = struct.pack("<iff", 0, numerator, offset) + cv2.imencode(".png", inverse)[1].tobytes()
    return bags.compressed(rgbd.DEPTH + "/compressedDepth", time_ns, data, "32FC1; compressedDepth")


@pytest.mark.parametrize(
    "depth_entry", [inverse_depth, lambda t, depth: bags.image(rgbd.DEPTH, t, floats(depth) / 1000, "32FC1")]
)
def test_floats_are_metres(tmp_path, expected, depth_entry):
    np.testing.assert_allclose(metres(play(bag_of(tmp_path / "bag", "mcap", depth_entry))), metres(expected), rtol=0.01)


def test_depth_of_another_camera_is_refused(tmp_path):
    bag = bag_of(tmp_path / "bag", "mcap", plain_depth, [rgbd.info(rgbd.DEPTH, focal=140)])
    message = bags.refusal(bag, 3)
    assert "not registered" in message and "align_depth.enable" in message
    play(bag, {"source.right_info": "/camera/color/camera_info", "source.count": 1})


@pytest.mark.parametrize(
    ("change", "settings", "exit_code", "words"),
    [
        (lambda depth: depth[::2, ::2], {}, 3, ["not registered", "depth_registration"]),
        (lambda depth: (depth // 64).astype(np.uint8), {}, 3, ["8 bits", "no depth image"]),
        (lambda depth: depth, {"source.depth_scale": 1}, 2, ["unlikely scale", "source.depth_scale", "Depth Units"]),
        (lambda depth: depth // 500, {}, 2, ["unlikely scale", "source.depth_scale"]),
        (lambda depth: depth * 4, {}, 0, ["another scale", "source.depth_scale"]),
    ],
)
def test_unusable_depth_names_its_cause(tmp_path, change, settings, exit_code, words):
    folder = rgbd.write_folder(tmp_path, [(image, change(depth)) for image, depth in rgbd.frames(2)])
    message = bags.refusal(folder, exit_code, rgbd.KEYS | settings)
    assert all(word in message for word in words), message


def test_an_image_takes_the_nearest_depth_within_half_a_period(tmp_path, expected):
    frames = [(image, None if number == 2 else depth) for number, (image, depth) in enumerate(rgbd.frames(5))]
    folder = rgbd.write_folder(tmp_path, frames, lag_ns=-22_000_000, names=("a", "b"))
    run = play(folder, {**rgbd.KEYS, "source.left": "a", "source.depth": "b/*.png"})
    assert harness.indices(run.messages, "pose") == [0, 1, 3, 4] and "no depth partner" in run.stderr
    assert run.bodies("depth")[2] == expected.bodies("depth")[3]


def test_both_images_are_undistorted_and_a_recording_runs_again(tmp_path):
    k, lens = np.reshape(rgbd.info(rgbd.COLOUR).fields["k"], (3, 3)), np.array([-0.2, 0.05, 0, 0])
    (tmp_path / "camera.yaml").write_text(
        f"camera_matrix: {k.ravel().tolist()}\ndistortion_coefficients: {lens.tolist()}"
    )
    folder, recording = rgbd.write_folder(tmp_path / "in", rgbd.frames(COUNT)), tmp_path / "run.mcap"
    settings = {"camera.calibration": tmp_path / "camera.yaml", "record.topics": "[images]"}
    run = play(folder, settings, "--record", recording)
    rig, (image, depth) = run.on("session")[0].rig, rgbd.frames()[0]
    view = np.array([[rig.fx, 0, rig.cx], [0, rig.fy, rig.cy], [0, 0, 1]])
    maps = cv2.initUndistortRectifyMap(k, lens, None, view, (rig.width, rig.height), cv2.CV_32FC1)
    left = np.frombuffer(run.on("images")[0].left, "u1").reshape(image.shape)
    assert np.abs(left.astype(int) - cv2.remap(image, *maps, cv2.INTER_LINEAR)).mean() < 1
    assert np.isclose(metres(run), cv2.remap(depth, *maps, cv2.INTER_NEAREST) / 1000, rtol=0.04).mean() > 0.99
    assert_same(play(recording), run)
    wider = play(recording, {"camera.baseline": 0.16, "source.count": 1})
    np.testing.assert_allclose(metres(wider), metres(run))


def test_tum_s_lists_may_have_been_edited(tmp_path):
    folder = rgbd.render(tmp_path / "tum", 3)
    plain = play(folder, rgbd.KEYS)
    for name, separator in (("rgb.txt", ","), ("depth.txt", "\t")):
        rows = [row.replace(" ", separator).replace("/", "\\") for row in (folder / name).read_text().splitlines()[2:]]
        (folder / name).write_bytes("\r\n".join(["\ufefftime,file", "", *rows]).encode())
    assert_same(play(folder, rgbd.KEYS), plain)
    assert "camera.fx, camera.fy, camera.cx, camera.cy for" in bags.refusal(folder, 2)
    (folder / "rgb.txt").write_text("0.0 rgb/0.000000000.png\nrgb/0.050000000.png\n")
    assert "rgb.txt:2: the row has no time" in bags.refusal(folder, 3, rgbd.KEYS)


def test_a_real_tum_sequence_brings_its_camera_and_scale(tmp_path):
    (sequence,) = harness.data_path("tum-rgbd").iterdir()
    run = play("tum-rgbd.yaml", {"source.count": 2}, sequence.parent)
    assert 0.8 < np.median(metres(run)[metres(run) > 0]) < 1.5 and "warning" not in run.stderr
    shutil.copytree(sequence, tmp_path / "renamed", copy_function=shutil.copyfile)
    assert_same(play(tmp_path / "renamed", {"source.count": 2}), run)

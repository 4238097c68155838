"""Which of a bag's topics play, and with which rig."""

import copy

import cv2
import numpy as np
import pytest
import yaml

import bags

LENSES = {
    "plumb_bob": [-0.2, 0.05, 0.001, -0.002, 0.01],
    "rational_polynomial": [0.1, 0.02, 0.001, -0.002, 0.003, 0.3, 0.01, 0.002],
    "equidistant": [0.01, -0.02, 0.003, 0.001],
}
TURN = cv2.Rodrigues(np.array([0.01, -0.02, 0.005]))[0]


def bag_of(tmp_path, topics, more=()):
    entries = [bags.image(topic, bags.START_NS, bags.picture(0, 0)) for topic in topics]
    return bags.write(tmp_path / "bag", "sqlite3", [*more, *entries])


def chosen(left, right):
    return f"the left images are {left}, and the right ones {right}\n"


@pytest.mark.parametrize(
    "topics",
    [
        ["/cam0/image_raw", "/cam1/image_raw", "/cam2/image_raw"],
        ["/camera/infra1/image_rect_raw", "/camera/infra2/image_rect_raw", "/camera/color/image_raw"],
        ["/zed/left/left_rect", "/zed/right/right_rect", "/zed/left/depth", "/zed/right/depth"],
        [f"/camera/{name}{side}/image_raw" for name in ("infra", "aligned_depth_to_infra") for side in (1, 2)],
        ["/device_0/sensor_0/Infrared_1/image/data", "/device_0/sensor_0/Infrared_2/image/data"],
        ["Left", "Right"],
        ["/s/left/image_rect", "/s/right/image_rect", "/s/left/image_raw", "/s/right/image_raw"],
        [
            "/k/camera_gray_left/image",
            "/k/camera_gray_right/image",
            "/k/camera_color_left/image",
            "/k/camera_color_right/image",
        ],
    ],
)
def test_the_pair_is_found(tmp_path, topics):
    assert chosen(*topics[:2]) in bags.play(bag_of(tmp_path, topics[::-1]), bags.RIG).stderr


def test_several_pairs_are_listed_and_either_key_chooses(tmp_path):
    topics = [f"/{rig}/{side}/image" for rig in ("front", "rear") for side in ("left", "right")]
    path = bag_of(tmp_path, topics)
    message = bags.refusal(path, 3, bags.RIG)
    assert all(word in message for word in [*topics, "several stereo pairs", "source.left", "source.right"])
    for settings in [{"source.left": topics[2]}, {"source.right": topics[3][1:]}]:
        assert chosen(*topics[2:]) in bags.play(path, {**bags.RIG, **settings}).stderr
    assert topics[0] in bags.refusal(path, 3, {"source.left": "/side/left/image"})
    assert "both" in bags.refusal(path, 2, {"source.left": topics[0], "source.right": topics[0]})


def test_names_without_a_side_need_the_keys(tmp_path):
    path = bag_of(tmp_path, ["/port", "/starboard"], bags.infos(["/a", "/b"]))
    assert "/starboard (1 message)" in bags.refusal(path, 3)
    settings = {"source.left": "/port", "source.right": "/starboard"}
    message = bags.refusal(path, 2, settings)
    assert all(word in message for word in ["camera.calibration", "camera.fx", "source.left_info", "/a (1 message)"])
    run = bags.play(path, {**settings, "source.left_info": "/a", "source.right_info": "/b"})
    assert run.on("session")[0].rig.baseline == 0.125


def test_a_bag_without_images(tmp_path):
    assert "no sensor_msgs Image or CompressedImage" in bags.refusal(bag_of(tmp_path, [], bags.infos()), 3)


@pytest.mark.parametrize(
    ("images", "infos"),
    [
        ("/{}/image_raw/compressed", "/{}/camera_info"),
        ("/stereo/{}", "/stereo/{}/camera_info"),
        ("/stereo/{}_image", "/stereo/{}_camera_info"),
        ("/stereo/{}_gray/image_rect_gray", "/stereo/{}/camera_info"),
        ("/stereo/image_{}", "/stereo/camera_info_{}"),
    ],
)
def test_camera_info_is_found_beside_the_images(tmp_path, images, infos):
    sides = ("left", "right")
    decoys = bags.infos(["/stereo/camera_info", "/stereo/rgb/camera_info"], width=5)
    path = bag_of(tmp_path, map(images.format, sides), decoys + bags.infos(map(infos.format, sides)))
    assert bags.play(path).on("session")[0].rig.baseline == 0.125


@pytest.mark.parametrize(
    ("kind", "model", "last_name"),
    [
        ("ros1", "plumb_bob", "image_raw"),
        ("mcap", "rational_polynomial", "image_raw"),
        ("sqlite3", "equidistant", "image_unrectified"),
        ("ros1", "plumb_bob", "image_rect"),
    ],
)
def test_camera_info_gives_what_its_file_does(tmp_path, kind, model, last_name):
    infos = bags.infos(distortion_model=model, d=LENSES[model], r=TURN, k=[84, 0, 46, 0, 83, 33, 0, 0, 1])
    topics = [topic.replace("image_raw", last_name) for topic in bags.TOPICS]
    path = bags.write(tmp_path / "bag", kind, bags.infos(k=[0] * 9, p=[0] * 12) + infos + bags.pairs(range(2), topics))
    folder, files = bags.write_folder(tmp_path / "folder", range(2)), bags.info_files(tmp_path, infos)
    raw, rectified = (
        bags.play(folder, {"camera.calibration": files, "camera.rectified": word}) for word in ("false", "true")
    )
    assert raw.bodies("pyramid") != rectified.bodies("pyramid")
    bags.assert_same(bags.play(path), rectified if last_name == "image_rect" else raw)
    bags.assert_same(bags.play(path, {"camera.calibration": files}), rectified if last_name == "image_rect" else raw)
    bags.assert_same(bags.play(path, {"camera.rectified": "true"}), rectified)


def test_camera_info_with_only_p_is_of_rectified_images(tmp_path):
    path = bag_of(tmp_path, bags.TOPICS, bags.infos(k=[0] * 9, r=[0] * 9, d=[], distortion_model=""))
    bags.assert_same(bags.play(path), bags.play(path, bags.RIG))


def test_kalibr_describes_a_topic_that_is_called_rectified(tmp_path):
    camera = {
        "camera_model": "pinhole",
        "intrinsics": [81, 82, 46, 33],
        "distortion_model": "radtan",
        "distortion_coeffs": [0.01, -0.005, 0.001, 0.002],
        "resolution": [bags.WIDTH, bags.HEIGHT],
    }
    pose = [[1, 0, 0, -0.05], [0, 1, 0, 0.001], [0, 0, 1, 0], [0, 0, 0, 1]]
    chain = yaml.safe_dump({"cam0": camera, "cam1": {**copy.deepcopy(camera), "T_cn_cnm1": pose}})
    (tmp_path / "chain.yaml").write_text(chain)
    settings = {"camera.calibration": tmp_path / "chain.yaml"}
    topics = [f"/camera/infra{side}/image_rect_raw" for side in (1, 2)]
    path = bags.write(tmp_path / "bag", "ros1", bags.pairs(range(2), topics))
    bags.assert_same(bags.play(path, settings), bags.play(bags.write_folder(tmp_path / "folder", range(2)), settings))
    assert "holds only the raw cameras" in bags.refusal(path, 2, {**settings, "camera.rectified": "true"})


def test_the_configs_keys_override_camera_info(tmp_path):
    without_baseline = bags.infos(p=[80, 0, 47.5, 0, 0, 80, 31.5, 0, 0, 0, 1, 0], r=[0] * 9, d=[])
    path = bag_of(tmp_path, bags.TOPICS, without_baseline)
    assert f"{bags.INFO_TOPICS[1]}: P gives a baseline of 0 m" in bags.refusal(path, 2)
    rig = bags.play(path, {"camera.baseline": 0.3, "camera.cx": 40}).on("session")[0].rig
    assert (rig.fx, rig.cx, rig.cy, rig.baseline) == (80, 40, 31.5, 0.3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": [0] * 9, "p": [0] * 12}, "was not calibrated"),
        ({"distortion_model": "double_sphere"}, "distortion_model is 'double_sphere'"),
        ({"d": [0.1, 0.2]}, "D has 2 numbers"),
        ({"d": [np.nan] * 5}, "D holds nan"),
        ({"width": 640}, "the rig is for 640x64"),
    ],
)
def test_unusable_camera_info_is_explained_and_can_be_replaced(tmp_path, changes, cause):
    path = bag_of(tmp_path, bags.TOPICS, bags.infos(**changes))
    assert cause in bags.refusal(path, 2)
    assert len(bags.play(path, bags.RIG).on("pose")) == 1

"""With source.split, one file, message or frame that holds both images gives what two would."""

import cv2
import numpy as np
import pytest

import bags

FRAMES = range(3)
JOIN = {"side-by-side": np.hstack, "top-bottom": np.vstack}
TOPIC = "/stereo/image_raw"
splits = pytest.mark.parametrize("split", JOIN)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return bags.play(bags.write_folder(tmp_path_factory.mktemp("folder"), FRAMES), bags.RIG)


def whole(frame, split="side-by-side"):
    return JOIN[split]([bags.picture(frame, side) for side in (0, 1)])


def write_files(folder, images):
    folder.mkdir(parents=True)
    for frame, pixels in enumerate(images):
        assert cv2.imwrite(str(folder / f"{bags.time_ns(frame)}.png"), pixels)
    return folder


def messages(topic=TOPIC, split="side-by-side"):
    return [bags.image(topic, bags.time_ns(frame), whole(frame, split)) for frame in FRAMES]


@splits
def test_a_folder(tmp_path, expected, split):
    folder = write_files(tmp_path / "images", [whole(frame, split) for frame in FRAMES])
    settings = {**bags.RIG, "source.split": split, "threads": 3}
    bags.assert_same(bags.play(folder, settings), expected)
    bags.assert_same(bags.play(tmp_path, {**settings, "source.left": "images/*.png"}), expected)


@splits
def test_a_bag_with_each_sides_camera_info(tmp_path, expected, split):
    of_both = bags.camera_info("/stereo/camera_info", 0, width=2 * bags.WIDTH)
    path = bags.write(tmp_path / "bag", "mcap", [of_both, *bags.infos(), *messages(split=split)])
    bags.assert_same(bags.play(path, {"source.split": split}), expected)


@splits
def test_a_video(tmp_path, expected, split):
    height, width = whole(0, split).shape
    frames = [b"FRAME\n" + whole(frame, split).tobytes() for frame in (0, 1, 1, 2)]
    (tmp_path / "a.y4m").write_bytes(f"YUV4MPEG2 W{width} H{height} F20:1 Cmono\n".encode() + b"".join(frames))
    run = bags.play(tmp_path / "a.y4m", {**bags.RIG, "source.split": split})
    assert [(it.left, it.right) for it in run.on("pyramid")] == [(it.left, it.right) for it in expected.on("pyramid")]


@pytest.mark.parametrize(("split", "right"), [("side-by-side", "bayer_grbg16"), ("top-bottom", "bayer_gbrg16")])
def test_a_deep_mosaic_whose_second_half_starts_at_an_odd_pixel(tmp_path, split, right):
    sides = [bags.picture(0, side)[1:, 1:].astype("<u2") * 4 + 7000 for side in (0, 1)]
    apart = [bags.image(*each) for each in zip(bags.TOPICS, [bags.START_NS] * 2, sides, ["bayer_rggb16", right])]
    joined = [bags.image(TOPIC, bags.START_NS, JOIN[split](sides), "bayer_rggb16")]
    run = bags.play(bags.write(tmp_path / "joined", "ros1", joined), {**bags.RIG, "source.split": split})
    bags.assert_same(run, bags.play(bags.write(tmp_path / "apart", "ros1", apart), bags.RIG))


def test_a_damaged_file_costs_its_pair(tmp_path):
    folder = write_files(tmp_path / "images", [whole(0), whole(1)[:, 2:], whole(2)])
    run = bags.play(folder, {**bags.RIG, "source.split": "side-by-side"}, exit_code=3)
    assert [pose.frame.index for pose in run.on("pose")] == [0, 2]


@splits
def test_a_cut_the_wrong_way(tmp_path, split):
    (wrong,) = JOIN.keys() - {split}
    path = bags.write(tmp_path / "bag", "ros1", [*bags.infos(), *messages(split=split)])
    assert f"set source.split to {split}" in bags.refusal(path, 2, {"source.split": wrong})


def test_refusals_name_the_cure(tmp_path, expected):
    split = {**bags.RIG, "source.split": "side-by-side"}
    folder = write_files(tmp_path / "images", [whole(0)[:, 1:]])
    assert "set source.split" in bags.refusal(folder, 3, bags.RIG)
    assert "191 pixels wide, which is odd" in bags.refusal(folder, 3, split)
    assert "source.left alone" in bags.refusal(folder, 2, {**split, "source.left": "1*", "source.right": "2*"})
    assert "leave out source.split" in bags.refusal(folder, 2, {**split, "source.layout": "kitti"})
    path = bags.write(tmp_path / "bag", "ros1", messages() + messages("/rear/image_raw"))
    assert "set source.split" in bags.refusal(path, 3, bags.RIG)
    assert "several cameras" in bags.refusal(path, 3, split)
    bags.assert_same(bags.play(path, {**split, "source.left": TOPIC}), expected)

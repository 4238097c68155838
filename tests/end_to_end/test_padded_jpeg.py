"""USB cameras pad their JPEG frames, and damage can leave extra bytes in the same places."""

import re

import cv2
import numpy as np
import pytest

import bags


def encoded(side, restarts=0):
    return cv2.imencode(".jpg", bags.picture(0, side), [cv2.IMWRITE_JPEG_RST_INTERVAL, restarts])[1].tobytes()


def folder_of(folder, change, restarts=0):
    for side, name in enumerate(("left", "right")):
        (folder / name).mkdir(parents=True)
        (folder / name / "0.jpg").write_bytes(change(encoded(side, restarts)))
    return folder


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return bags.play(folder_of(tmp_path_factory.mktemp("plain"), bytes), bags.RIG)


@pytest.mark.parametrize("padding", [bytes(40), bytes(9), b"\x55" * 300, b"\xff" * 40, bytes(70000)], ids=len)
def test_padding_before_and_after_the_last_marker(tmp_path, expected, padding):
    folder = folder_of(tmp_path, lambda data: data[:-2] + padding + data[-2:] + padding)
    bags.assert_same(bags.play(folder, bags.RIG), expected)


@pytest.mark.parametrize("size", [12, 100, 4000])
@pytest.mark.parametrize("kind", ["stale", "random"])
def test_varied_padding_before_the_last_marker(tmp_path, expected, kind, size):
    padding = (2 * encoded(0)[700:-2] if kind == "stale" else np.random.default_rng(2).bytes(size))[:size]
    folder = folder_of(tmp_path, lambda data: data[:-2] + padding + data[-2:])
    bags.assert_same(bags.play(folder, bags.RIG), expected)


@pytest.mark.parametrize(("split", "join"), [("side-by-side", np.hstack), ("top-bottom", np.vstack)])
def test_the_joint_of_two_images_is_no_damage(tmp_path, expected, split, join):
    data = cv2.imencode(".jpg", join([bags.picture(0, side) for side in (0, 1)]))[1].tobytes()
    (tmp_path / "0.jpg").write_bytes(data[:-2] + bytes(range(99)) + data[-2:])
    bags.assert_same(bags.play(tmp_path, {**bags.RIG, "source.split": split}), expected)


@pytest.mark.parametrize("padding", [b"\x12\x34\x56", bytes(40)], ids=len)
def test_padding_before_restart_markers(tmp_path, expected, padding):
    folder = folder_of(tmp_path, lambda data: re.sub(b"(?=\xff[\xd0-\xd7\xd9])", padding, data), 12)
    bags.assert_same(bags.play(folder, bags.RIG), expected)


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-600] + data[-900:], lambda data: data[:-500] + bytes(5000) + data[-2:]],
    ids=["a repeated piece", "an end of zeros"],
)
def test_damage_that_leaves_extra_bytes_is_no_padding(tmp_path, damage):
    assert "extraneous bytes" in bags.refusal(folder_of(tmp_path, damage), 3, bags.RIG)

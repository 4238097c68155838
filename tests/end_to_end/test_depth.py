"""Dense depth: its accuracy and what it leaves unknown, and its way to subscribers, recordings and programs."""

import cv2
import numpy as np
import pytest

import controlling
import harness
import recordings
import scenes
import slamd
import stereo_truth
from stereo_truth import slamd_disparity

ENABLED = harness.settings({"depth.enabled": "true", "depth.max_disparity": 32})
WALL = scenes.texture(1, 256, 120)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return [*controlling.dataset(tmp_path_factory.mktemp("wall"), count=4), *ENABLED]


def test_subscribers_recordings_and_replays_have_the_same_depth_last_in_each_frame(dataset, tmp_path):
    run = harness.play(*dataset, "--record", tmp_path / "run.mcap", topics=["pose", "depth"])
    assert run.exit_code == 0 and run.on("session")[0].topics[-1] == "depth", run.stderr
    assert [message.topic for message in recordings.per_frame(run.messages)] == ["pose", "depth"] * 4
    assert recordings.replay(tmp_path / "run.mcap").bodies("depth") == run.bodies("depth")
    for frame in slamd.read(tmp_path / "run.mcap"):
        assert frame.depth.disparity.tobytes() == run.on("depth")[frame.index].disparity
        assert np.mean(abs(frame.depth.pixels()[:, 12:] - 8) < 0.5) > 0.98


def test_it_is_off_by_default_and_changes_no_pose(dataset):
    without = harness.play(*dataset[: -len(ENABLED)], topics=["pose", "depth"])
    assert "depth" not in without.on("session")[0].topics and not without.on("depth")
    assert harness.play(*dataset, topics=["pose", "depth"]).bodies("pose") == without.bodies("pose")


@pytest.mark.parametrize("records", [False, True])
@pytest.mark.usefixtures("built_library")
def test_the_library_gives_it_with_and_without_outputs(tmp_path, records):
    right = scenes.warped(WALL, 9)
    config = stereo_truth.config_for(WALL, 64) | ({"record": {"path": str(tmp_path / "run.mcap")}} if records else {})
    with slamd.Frontend(config) as frontend:
        first = frontend.track(0, WALL, right)
        frontend.push(1, WALL, WALL)
        frontend.push(2, WALL, right)
        frames = [first, frontend.next(), frontend.next()]
    assert [np.nanmedian(frame.depth.pixels()) for frame in frames] == pytest.approx([9, 0, 9], abs=0.1)
    assert np.array_equal(frames[2].depth.disparity, first.depth.disparity)
    if records:
        assert [np.nanmedian(frame.depth.pixels()) for frame in slamd.read(tmp_path / "run.mcap")] == pytest.approx(
            [9, 0, 9], abs=0.1
        )


@pytest.mark.parametrize(("name", "margin"), [("KITTI 2015", 1), ("Middlebury", 2)])
@pytest.mark.usefixtures("built_library")
def test_more_pixels_are_right_than_with_opencv_and_no_speckle_is_left(name, margin):
    read, folder = stereo_truth.SETS[name]
    found = list(read(harness.data_path(folder.name)))
    assert len(found) >= 2
    for scene in found:
        pair = (scene.left, scene.right, scene.max_disparity)
        ours = slamd_disparity(*pair)
        assert scene.right_percent(ours) > scene.right_percent(stereo_truth.opencv_disparity(*pair)) + margin
        units = np.nan_to_num(64 * ours, nan=-1).astype(np.int16)
        assert np.array_equal(cv2.filterSpeckles(units.copy(), -1, 199, 128)[0], units)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.5, 0), (1.3, -30)])
@pytest.mark.parametrize("truth", [20.25, 41.5, 50.75])
@pytest.mark.usefixtures("built_library")
def test_fractions_are_right_up_to_the_left_border_at_any_gain(truth, gain, offset):
    right = (scenes.warped(WALL, truth) * float(gain) + offset).clip(0, 255).round().astype(np.uint8)
    disparity = slamd_disparity(WALL, right, 128)
    errors = disparity[:, int(truth) + 4 :] - truth
    assert np.mean(abs(errors) < 0.5) > 0.99 and np.mean(abs(errors[:, :20]) < 0.5) > 0.98
    assert abs(np.nanmean(errors)) < 0.08 and np.nanmean(abs(errors)) < 0.12
    assert np.mean(np.isnan(disparity[:, : int(truth) - 4])) > 0.95


@pytest.mark.usefixtures("built_library")
def test_what_only_the_left_camera_sees_is_unknown():
    left, right, box = WALL.copy(), scenes.warped(WALL, 5), scenes.texture(2, 60, 80)
    left[20:100, 140:200] = right[20:100, 110:170] = box
    disparity = slamd_disparity(left, right, 64)[25:95]
    assert np.mean(abs(disparity[:, 145:195] - 30) < 0.5) > 0.98 and np.mean(abs(disparity[:, 20:110] - 5) < 0.5) > 0.98
    assert np.mean(np.isnan(disparity[:, 119:136])) > 0.9


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (WALL, scenes.warped(WALL, 45)),
        (WALL, scenes.texture(2, 256, 120)),
        (np.tile(WALL[:, :1], 256),) * 2,
    ],
    ids=["too near", "unrelated", "level stripes"],
)
@pytest.mark.usefixtures("built_library")
def test_what_has_no_one_match_is_mostly_unknown(left, right):
    assert np.mean(np.isnan(slamd_disparity(left, right, 40))) > 0.75


@pytest.mark.usefixtures("built_library")
def test_masked_pixels_are_unknown_and_change_no_other(tmp_path):
    masks = np.full((2, *WALL.shape), 255, np.uint8)
    masks[0, 30:60, 60:100] = masks[1, 70:100, 150:190] = 0
    paths = [str(tmp_path / name) for name in ("left.png", "right.png")]
    assert all(map(cv2.imwrite, paths, masks))
    pair = np.array([WALL, scenes.warped(WALL, 12)])
    disparity = slamd_disparity(*pair, 64, mask=paths)
    assert np.isnan(disparity[30:60, 60:100]).all() and np.mean(np.isnan(disparity[70:100, 162:202])) > 0.95
    assert np.mean(abs(disparity[:, 16:] - 12) < 0.5) > 0.85
    assert np.array_equal(slamd_disparity(*(pair & masks), 64, mask=paths), disparity, equal_nan=True)


def test_the_check_draws_it_below_the_pair(dataset, tmp_path):
    result = harness.command("check", *dataset, "--endpoint=none", "--out", tmp_path / "check.png")
    assert result.returncode == 0, result.stderr
    picture = cv2.imread(str(tmp_path / "check.png"))
    assert picture.shape == (256, 384, 3)
    blue, _, red = np.median(picture[128:, 16:192], axis=(0, 1))
    assert red == 255 and blue < 50 and picture[128:, 192:].any()

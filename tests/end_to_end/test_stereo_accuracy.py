"""The disparities on the `stereo` topic against measured and exact truths."""

import cv2
import numpy as np
import pytest

import harness
from scenes import texture, warped, write_pairs


def disparities(folder, images):
    """The left keypoints, and each one's disparity or NaN."""
    run = harness.play(*write_pairs(folder, [images]), topics=["features", "stereo"])
    assert run.exit_code == 0, run.stderr
    (features,), (stereo,) = run.on("features"), run.on("stereo")
    xy = np.frombuffer(features.left.xy, "<f4").reshape(-1, 2)
    uvu = np.frombuffer(stereo.uvu, "<f4").reshape(-1, 3)
    found = np.full(len(xy), np.nan)
    found[np.frombuffer(stereo.left_index, "<u4")] = uvu[:, 0] - uvu[:, 2]
    return xy, found


@pytest.mark.parametrize("scene", ["teddy", "cones"])
def test_middlebury(tmp_path, scene):
    left, right, truth, visible = (
        cv2.cvtColor(cv2.imread(str(harness.data_path(f"middlebury/{scene}/{name}.png"))), cv2.COLOR_BGR2GRAY)
        for name in ("imL", "imR", "groundtruth", "nonocc")
    )
    xy, found = disparities(tmp_path, (left, right))
    x, y = np.rint(xy).astype(int).T
    seen, hidden = (visible[y, x] > 0) & (truth[y, x] > 0), (visible[y, x] == 0) & (truth[y, x] > 0)
    errors = np.abs(found - truth[y, x] / 4)[seen & ~np.isnan(found)]
    share, right_share, median = len(errors) / seen.sum(), (errors <= 1).mean(), np.median(errors)
    print(f"{scene}: {share:.1%} get a disparity, {right_share:.1%} of them within 1 px, median {median:.3f} px")
    assert share >= 0.80 and right_share >= 0.96 and median <= 0.15
    assert np.isnan(found[hidden]).mean() > 0.75


@pytest.mark.parametrize("disparity", [0, 0.3, 7.25, 20.5, 55.8])
def test_a_fraction_of_a_pixel_is_found_whatever_the_gain_and_offset(tmp_path, disparity):
    right = (0.6 * warped(texture(1), disparity) + 50).astype(np.uint8)
    xy, found = disparities(tmp_path, (texture(1), right))
    found = found[xy[:, 0] > disparity + 10]
    assert np.isnan(found).mean() < 0.1
    assert np.nanmedian(np.abs(found - disparity)) < 0.06


def test_a_repeating_pattern_is_left_out(tmp_path):
    tiles = np.tile(texture(2)[:, :16], (1, 20))
    xy, found = disparities(tmp_path, (tiles, np.roll(tiles, -5, axis=1)))
    assert (xy[:, 0] > 40).sum() > 100
    assert np.isnan(found[xy[:, 0] > 40]).all()

"""The poses of an RGB-D camera, and what its faults do to them. Those that do not say real are rendered."""

import dataclasses

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import harness
import measures
import rgbd
import sequences


def codes(run):
    return [{finding.code for finding in pose.findings} for pose in run.messages]


def ate_share(run):
    truth = rgbd.rendered()[1]
    return measures.ate_m(truth, run.poses) / measures.distances_m(truth)[-1]


def test_a_rendered_run_is_followed_without_findings(tmp_path):
    run = rgbd.estimate(tmp_path, rgbd.frames())
    assert not run.is_lost.any() and not any(codes(run))
    assert ate_share(run) < 0.003
    assert 1.5 < np.median(measures.nees(rgbd.rendered()[1], run)) < 8


def test_a_real_run_is_followed_without_findings():
    (sequence,) = sequences.find(harness.data_path("tum-rgbd"))
    run = measures.estimate(sequence, "--device=cpu")
    assert not run.is_lost.any() and not any(codes(run))
    assert measures.ate_m(sequence.truth, run.poses) < 0.01
    backward = measures.estimate(sequence.backward(), "--device=cpu")
    assert 0.5 < np.median(measures.forward_backward_nees(run, backward)) < 5.3
    assert np.median(measures.stretch_nees(sequence.truth, run, 10)) < measures.CHI_SQUARED_6_AT_99_PERCENT


def real_run(folder, side, change):
    """The sequence with its images or its depths changed, and the unchanged run as its truth."""
    (sequence,) = sequences.find(harness.data_path("tum-rgbd"))
    for own, name in enumerate(("rgb", "depth")):
        (folder / name).mkdir()
        (folder / f"{name}.txt").write_text((sequence.tum / f"{name}.txt").read_text())
        for path in (pair[own] for pair in sequence.pairs):
            image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
            cv2.imwrite(str(folder / name / path.name), change(image) if own == side else image)
    return measures.estimate(sequence).poses, measures.estimate(dataclasses.replace(sequence, tum=folder))


@pytest.mark.parametrize("gain", [2, 3])
def test_a_real_overexposed_edge_is_no_shifted_image(tmp_path, gain):
    _, run = real_run(tmp_path, 0, lambda image: cv2.convertScaleAbs(image, alpha=gain))
    assert not run.is_lost.any() and not any(codes(run))


@pytest.mark.parametrize("side_px", [100, 160])
def test_real_depth_in_a_small_part_of_the_view_widens_the_covariance(tmp_path, side_px):
    is_known = np.zeros((480, 640), bool)
    is_known[300:, 100:][:side_px, :side_px] = True
    truth, run = real_run(tmp_path, 1, lambda depth: depth * is_known)
    assert not run.is_lost.any() and measures.nees(truth, run).max() < measures.CHI_SQUARED_6_AT_99_PERCENT


@pytest.mark.parametrize(("code", "is_frozen"), [("frozen", True), ("poor_image", False)])
def test_depth_that_freezes_or_goes_is_not_used(tmp_path, code, is_frozen):
    frames = list(rgbd.frames())
    frames[10:16] = [(image, frames[9][1] * is_frozen) for image, _ in frames[10:16]]
    run = rgbd.estimate(tmp_path, frames)
    assert codes(run)[11:17] == 5 * [{code}] + [set()] and "depth" in run.messages[12].findings[0].text
    assert not run.is_lost.any() and ate_share(run) < 0.005


def test_a_frozen_image_is_lost(tmp_path):
    frames = rgbd.frames(14)
    run = rgbd.estimate(tmp_path, frames[:10] + [(frames[9][0], depth) for _, depth in frames[10:]])
    assert run.is_lost[10:].all() and codes(run)[10:] == 4 * [{"frozen"}]


def test_exact_depth_at_rest_is_not_frozen(tmp_path):
    image, depth = rgbd.frames()[0]
    noise = np.random.default_rng(1).integers(-2, 3, (12, *image.shape))
    run = rgbd.estimate(tmp_path, [((image + own).clip(0, 255).astype(np.uint8), depth) for own in noise])
    assert not run.is_lost.any() and not any(codes(run))


@pytest.mark.parametrize(("shift_px", "scale"), [(12, 1), (0, 0.82), (-8, 1.25)])
def test_depth_that_is_not_registered_is_found_and_misleads_no_more(tmp_path, shift_px, scale):
    warp = cv2.getRotationMatrix2D((rgbd.WIDTH / 2, rgbd.HEIGHT / 2), 0, scale) + [[0, 0, shift_px], [0, 0, 0]]
    size = (rgbd.WIDTH, rgbd.HEIGHT)
    frames = [(image, cv2.warpAffine(depth, warp, size, flags=cv2.INTER_NEAREST)) for image, depth in rgbd.frames()]
    run = rgbd.estimate(tmp_path, frames)
    texts = [finding.text for finding in run.messages[-1].findings]
    assert any("not registered" in text and text.endswith("depth_to_rgb") for text in texts), texts
    assert measures.nees(rgbd.rendered()[1], run)[10:].max() < measures.CHI_SQUARED_6_AT_99_PERCENT


@pytest.mark.parametrize("is_mended", [False, True])
def test_that_finding_outlasts_fast_motion_and_ends_with_its_cause(tmp_path, is_mended):
    """The camera rests, and then swings to and fro by more than the depth is shifted."""
    image, depth = rgbd.frames()[0]
    turns = np.r_[np.zeros(12), 0.25 * np.sin(0.5 * np.arange(60))]
    k = np.reshape(rgbd.info(rgbd.COLOUR).fields["k"], (3, 3))
    noise, size, frames = np.random.default_rng(1), (rgbd.WIDTH, rgbd.HEIGHT), []
    for number, turn in enumerate(turns):
        warp = k @ Rotation.from_rotvec([0, turn, 0]).as_matrix() @ np.linalg.inv(k)
        seen = cv2.warpPerspective(depth, warp, size, flags=cv2.INTER_NEAREST) + number % 2 * np.uint16(8)
        grey = cv2.warpPerspective(image, warp, size, borderMode=cv2.BORDER_REFLECT) + noise.normal(0, 1, image.shape)
        shift_px = 0 if is_mended and number >= 12 else 7
        frames.append((grey.clip(0, 255).astype(np.uint8), np.roll(np.where(seen > 8, seen, 0), shift_px, axis=1)))
    is_found = ["calibration" in own for own in codes(rgbd.estimate(tmp_path, frames))]
    assert is_found[11] and (not is_found[-1] if is_mended else all(is_found[11:]))


def test_a_rolling_shutter_makes_no_translation(tmp_path):
    """The camera only turns, back and forth, and reads its rows in 30 ms."""
    image, depth = rgbd.frames()[0]
    rows, columns = np.indices(image.shape)
    rays = np.dstack([(columns - 127.5) / 195, (rows - 95.5) / 195, np.ones_like(rows)])
    frames = []
    for number in range(20):
        times_s = 0.05 * number + 0.03 * (np.arange(rgbd.HEIGHT) / rgbd.HEIGHT - 0.5)
        turns = Rotation.from_rotvec(np.outer(1 - np.cos(9 * times_s), [0.06, 0.06, 0])).as_matrix()
        x, y, z = np.einsum("rij,rcj->irc", turns, rays)
        maps = [(195 * x / z + 127.5).astype("f4"), (195 * y / z + 95.5).astype("f4")]
        seen = cv2.remap(depth, *maps, cv2.INTER_NEAREST) / z
        frames.append((cv2.remap(image, *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT), seen.astype(np.uint16)))
    run = rgbd.estimate(tmp_path, frames)
    assert not run.is_lost.any(), run.log
    assert np.abs(run.poses[:, :3, 3]).max() < 0.003


def test_check_draws_the_depth(tmp_path):
    folder, picture = rgbd.write_folder(tmp_path / "in", rgbd.frames(4)), tmp_path / "check.png"
    result = harness.command(
        "check", folder, "--endpoint=none", "--device=cpu", "--out", picture, *harness.settings(rgbd.KEYS)
    )
    assert result.returncode == 0 and "RGB-D" in result.stdout and "rows:" not in result.stdout, result.stderr
    below = cv2.imread(str(picture))[rgbd.HEIGHT :, : rgbd.WIDTH]
    assert (below.any(axis=2) == (rgbd.frames()[3][1] > 0)).mean() > 0.8

"""What the poses say when the images fail, stand still, have gaps or start again."""

import cv2
import numpy as np
import pytest

import accuracy
import harness
import motion
import scenes

SURF = pytest.mark.parametrize("settings", [{}, motion.NO_SURF], ids=["surf", "no surf"])
SPOILERS = {
    "black": np.zeros_like,
    "white": lambda image: np.full_like(image, 255),
    "blank": lambda image: np.random.default_rng(int(image.sum())).normal(128, 2, image.shape).round().astype("u1"),
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 12),
}


def spoiled(pairs, frames, kind):
    return [[SPOILERS[kind](image) for image in pair] if n in frames else pair for n, pair in enumerate(pairs)]


@pytest.mark.parametrize("kind", SPOILERS)
def test_useless_frames_are_lost_with_a_prediction_and_a_covariance_to_match(tmp_path, kind):
    pairs, truth = motion.clip()
    run = motion.play(motion.write(tmp_path, spoiled(pairs[:12], [6, 7], kind)))
    poses = run.on("pose")
    assert motion.lost(run) in ([6, 7], [6, 7, 8])
    assert not any(pose.is_keyframe for pose in poses[6:8])
    step_m = np.linalg.norm(truth[6][:3, 3] - truth[5][:3, 3])
    assert motion.misses_m(poses[6:8], truth).max() < step_m / 4
    for pose in poses[6:8]:
        assert (np.diag(motion.covariance(pose)) > 10 * np.diag(motion.covariance(poses[5]))).all()
    assert motion.normalised_errors_squared(poses[5:10], truth).max() < 22.46  # chi-squared's 99.9%


@SURF
def test_it_tracks_again_within_two_frames_of_five_black_ones(tmp_path, settings):
    pairs, truth = motion.clip()
    run = motion.play(motion.write(tmp_path, spoiled(pairs[:18], range(6, 11), "black")), settings)
    assert motion.lost(run) in (list(range(6, 11)), list(range(6, 12)))
    assert {pose.segment for pose in run.on("pose")} == {0}
    assert motion.misses_m(run.on("pose")[12:], truth).max() < 0.05


@SURF
def test_a_car_tracks_again_within_two_frames_of_five_black_ones(tmp_path, settings):
    sequence = harness.data_path("kitti/sequences/06")
    folder = accuracy.sequence_of(sequence, list(range(14)), tmp_path)
    for file in (file for file in folder.glob("image_*/*") if 4 <= int(file.stem) < 9):
        black = np.zeros_like(cv2.imread(str(file), 0))
        file.unlink()
        assert cv2.imwrite(str(file), black)
    run = motion.play([folder], settings)
    assert motion.lost(run) in (list(range(4, 9)), list(range(4, 10)))
    assert motion.misses_m(run.on("pose"), accuracy.kitti_truth(sequence).poses_se3)[-1] < 0.5


@pytest.mark.parametrize("settings", [{}, {"binary.enabled": "true"}], ids=["surf", "binary"])
def test_features_find_the_camera_where_no_prediction_would(tmp_path, settings):
    pairs, truth = motion.clip()
    order = [*range(10, 18), *[0] * 5, 6, 5, 4]  # in the dark it turns back
    run = motion.play(motion.write(tmp_path, spoiled([pairs[n] for n in order], range(8, 13), "black")), settings)
    assert motion.lost(run) in (list(range(8, 13)), list(range(8, 14)))
    assert motion.misses_m(run.on("pose")[14:], np.linalg.inv(truth[10]) @ truth[order]).max() < 0.02


@SURF
def test_a_run_that_starts_in_the_dark_tracks_once_there_is_light(tmp_path, settings):
    pairs, truth = motion.clip()
    run = motion.play(motion.write(tmp_path, spoiled(pairs[:8], range(3), "black")), settings)
    assert motion.lost(run) in ([0, 1, 2], [0, 1, 2, 3])
    assert motion.misses_m(run.on("pose")[3:], np.linalg.inv(truth[3]) @ truth).max() < 0.01


@pytest.mark.parametrize("size", [(1, 1), (7, 9), (40, 33), (3, 200), (120, 160)])
def test_no_pose_is_nan_whatever_the_images(tmp_path, size):
    random = np.random.default_rng(1)
    static = [random.integers(0, 256, (2, *size), "u1") for _ in range(4)]
    stripes = np.indices(size)[1] // 4 % 2 * np.uint8(255)
    twins, black = [static[0][0]] * 2, np.zeros(size, "u1")
    pairs = [*static, twins, twins, [static[0][0], black], *[[stripes.astype("u1")] * 2] * 2, [black] * 2, static[0]]
    run = motion.play(scenes.write_pairs(tmp_path, pairs))
    assert len(run.on("pose")) == len(pairs)
    assert {1, 2, 3, 9} <= set(motion.lost(run))


def test_standing_still_makes_no_keyframes_and_no_drift(tmp_path):
    pairs, _ = motion.clip()
    random = np.random.default_rng(2)
    still = [(pairs[5] + random.normal(0, 2, np.shape(pairs[5]))).round().clip(0, 255).astype("u1") for _ in range(50)]
    run = motion.play(motion.write(tmp_path, [*pairs[:6], *still]), motion.NO_SURF)
    assert not motion.lost(run)
    poses = run.on("pose")[7:]
    assert not any(pose.is_keyframe for pose in poses)
    positions = np.array([pose.position for pose in poses])
    assert np.linalg.norm(positions - positions[0], axis=1).max() < 0.002
    assert np.linalg.norm(positions[-15:].mean(0) - positions[:15].mean(0)) < 0.0005


@SURF
def test_skipped_frames_are_bridged(tmp_path, settings):
    pairs, truth = motion.clip()
    arguments, skipped = motion.write(tmp_path, pairs[:20]), [1, 5, 6, 7, 8, 12, 14, 15]
    for frame in skipped:
        (tmp_path / f"right/{frame}.pgm").unlink()
    run = motion.play(arguments, settings)
    assert [pose.frame.index for pose in run.on("pose")] == [n for n in range(20) if n not in skipped]
    assert not motion.lost(run)
    assert motion.misses_m(run.on("pose"), truth).max() < 0.01


def test_a_wrap_starts_a_new_segment_and_is_no_motion(tmp_path):
    pairs, truth = motion.clip()
    settings = {"source.loop": "true", "source.first": 3, "source.count": 15}
    run = motion.play(motion.write(tmp_path, pairs[:6]), settings)
    poses = run.on("pose")
    assert [pose.segment for pose in poses] == [0] * 3 + [1] * 6 + [2] * 6
    assert not motion.lost(run)
    for start in (poses[0], poses[3], poses[9]):
        assert start.is_keyframe and np.abs(motion.matrix(start) - np.eye(4)).max() < 1e-12
    assert motion.misses_m(poses[3:], np.tile(truth[:6], (3, 1, 1))).max() < 0.005
    assert [keyframe.number for keyframe in run.on("keyframe")] == list(range(len(run.on("keyframe"))))
    ids = [set(motion.arrays(tracks)[0]) for tracks in run.on("tracks")]
    assert not set().union(*ids[:3]) & set().union(*ids[3:]) and not set().union(*ids[:9]) & set().union(*ids[9:])

"""How near the poses are to the truth, on real and rendered data, all with the default settings."""

import dataclasses
import re

import cv2
import numpy as np
import pytest
from evo.tools import file_interface

import accuracy
import harness
import measures
import motion
import sequences


def test_kitti_starts_at_full_speed_and_ends_near_the_truth(tmp_path):
    sequence = harness.data_path("kitti/sequences/06")
    run = motion.play([sequence, "--trajectory", tmp_path / "poses", "--set=trajectory.format=kitti"])
    truth = accuracy.kitti_truth(sequence)
    assert not motion.lost(run)
    assert truth.distances[1] > 1 and motion.misses_m(run.on("pose"), truth.poses_se3)[1] < 0.05
    assert accuracy.end_error(truth, file_interface.read_kitti_poses_file(tmp_path / "poses")) <= 0.012


@pytest.fixture(scope="module")
def kitti():
    return sequences.kitti(harness.data_path("kitti/sequences/06"))


def test_kittis_even_and_odd_frames_end_in_the_same_place(kitti):
    even, odd = (measures.estimate(half).poses for half in measures.halves(kitti, 0, 29))
    assert measures.repeatability(even, odd) <= 0.001


def test_kittis_shape_is_right_and_its_covariance_holds_in_both_directions(kitti):
    forward, backward = measures.estimate(kitti), measures.estimate(kitti.backward())
    assert measures.ate_m(kitti.truth, forward.poses) <= 0.048
    assert measures.ate_m(kitti.truth, forward.poses, fits_scale=True) <= 0.035
    squares = measures.forward_backward_nees(forward, backward)
    assert 1 <= np.median(squares) <= 10 and np.mean(squares > measures.CHI_SQUARED_6_AT_99_PERCENT) <= 0.1


@pytest.mark.parametrize("corner_share", [-0.012, 0.012])
def test_a_small_lens_error_is_learnt(kitti, corner_share, tmp_path):
    height, width = cv2.imread(str(kitti.pairs[0][0]), cv2.IMREAD_GRAYSCALE).shape
    intrinsics = np.array([[707.0912, 0, 601.8873], [0, 707.0912, 183.1104], [0, 0, 1]])
    k1 = corner_share * 4 * intrinsics[0, 0] ** 2 / (width**2 + height**2)
    maps = cv2.initUndistortRectifyMap(intrinsics, (k1, 0, 0, 0), None, intrinsics, (width, height), cv2.CV_32FC1)
    pairs = [tuple(tmp_path / f"{number}_{side}.pgm" for side in "lr") for number in range(len(kitti.pairs))]
    for source, bent in zip(sum(kitti.pairs, ()), sum(pairs, ())):
        cv2.imwrite(str(bent), cv2.remap(cv2.imread(str(source), cv2.IMREAD_GRAYSCALE), *maps, cv2.INTER_CUBIC))
    plain, bent = measures.estimate(kitti), measures.estimate(dataclasses.replace(kitti, pairs=pairs))
    assert not bent.is_lost.any()
    # The filter is slow to believe it, and a straight drive of 30 frames shows little.
    assert 0.5 < (bent.messages[-1].lens_error[4] - plain.messages[-1].lens_error[4]) / k1 < 1.1


def test_fast_motion_by_hand_is_followed_on_every_fourth_frame():
    by_hand = sequences.euroc(harness.data_path("euroc/MH_01_easy")).part(range(0, 40, 2))
    run = measures.estimate(by_hand)
    assert not run.is_lost.any() and measures.ate_m(by_hand.truth, run.poses) <= 0.005


def play_euroc(name, tmp_path):
    dataset = harness.data_path(f"euroc/{name}")
    run = motion.play([dataset, "--trajectory", tmp_path / "poses"])
    errors_m = accuracy.euroc_errors_m(dataset, file_interface.read_tum_trajectory_file(tmp_path / "poses"))
    assert len(errors_m) == len(run.on("pose")) == len(list(dataset.glob("mav0/cam0/data/*")))
    assert not motion.lost(run)
    return run, errors_m


def ate_m(name, run):
    return measures.ate_m(sequences.euroc(harness.data_path(f"euroc/{name}")).truth, measures.poses_of(run.on("pose")))


def test_euroc_at_rest_stays_put_and_makes_one_keyframe(tmp_path):
    run, errors_m = play_euroc("V1_01_easy", tmp_path)
    assert errors_m.max() <= 0.005 and ate_m("V1_01_easy", run) <= 0.0012
    assert len(run.on("keyframe")) == 1


def test_euroc_in_flight_is_followed_across_long_gaps(tmp_path):
    run, errors_m = play_euroc("V1_01_easy_moving", tmp_path)
    assert accuracy.root_mean_square(errors_m) <= 0.012 and ate_m("V1_01_easy_moving", run) <= 0.0048


def play_lap(folder, *flags):
    cache = harness.SLAMD.parent / "CMakeCache.txt"
    if cache.exists() and re.search(r"^SLAMD_SANITIZE:\w+=.", cache.read_text(), re.MULTILINE):
        pytest.skip("a whole lap takes minutes under a sanitizer; shorter clips run the same code")
    accuracy.render(folder, *accuracy.HARD_LAP, *flags)
    run = motion.play([folder, "--trajectory", folder / "estimate", "--set=trajectory.format=kitti"])
    return run, accuracy.kitti_truth(folder), file_interface.read_kitti_poses_file(folder / "estimate")


@pytest.fixture(scope="module")
def noisy_lap(tmp_path_factory):
    return play_lap(tmp_path_factory.mktemp("lap"))


def test_the_rendered_loop_closes_despite_noise_and_exposure(noisy_lap):
    run, truth, estimate = noisy_lap
    assert not motion.lost(run)
    assert measures.ate_m(truth.poses_se3, estimate.poses_se3) <= 0.0038


def test_the_rendered_loop_closes_despite_a_moving_object(tmp_path):
    run, truth, estimate = play_lap(tmp_path, "--mover")
    assert not motion.lost(run)
    assert measures.ate_m(truth.poses_se3, estimate.poses_se3) <= 0.0038


@pytest.mark.parametrize("topic", ["pose", "keyframe"])
def test_the_covariance_is_consistent_with_the_errors(noisy_lap, topic):
    run, truth, _ = noisy_lap
    poses = run.on("pose") if topic == "pose" else [keyframe.pose for keyframe in run.on("keyframe")]
    squares = motion.normalised_errors_squared(poses, truth.poses_se3)
    assert 2 <= np.median(squares) <= 10
    assert np.mean(squares <= measures.CHI_SQUARED_6_AT_99_PERCENT) >= 0.9

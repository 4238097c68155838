"""Real sequences with gaps, little light, or a fault at their start. The yardstick is the undamaged run."""

import dataclasses
import functools

import cv2
import numpy as np
import pytest

import clips
import faults
import harness
import measures
import sequences


@functools.cache
def hand_held():
    """It is swung up and down by about 50 px a frame, between the floor and a far hall."""
    sequence = sequences.euroc(harness.data_path("euroc/MH_01_easy"))
    return dataclasses.replace(sequence, truth=measures.estimate(sequence).poses)


def changed(sequence, folder, change):
    pairs = [tuple(folder / f"{n}_{side}.pgm" for side in (0, 1)) for n in range(len(sequence.pairs))]
    for n, (old, new) in enumerate(zip(sequence.pairs, pairs)):
        for side in (0, 1):
            cv2.imwrite(str(new[side]), change(n, side, cv2.imread(str(old[side]), cv2.IMREAD_GRAYSCALE)))
    return dataclasses.replace(sequence, pairs=pairs)


def dimmed(gain, noise_greys, seed=0):
    random = np.random.default_rng(seed)
    return lambda n, _side, image: (
        (gain(n) * image + random.normal(0, noise_greys, image.shape)).clip(0, 255).round().astype("u1")
    )


def end_error_m(sequence, run):
    ours, true = (measures.steps(poses[[0, -1]])[0, :3, 3] for poses in (run.poses, sequence.truth))
    return np.linalg.norm(ours - true)


@pytest.mark.parametrize(("first", "count"), [(25, 1), (26, 1), (27, 2), (27, 3), (7, 3), (15, 5)])
def test_black_frames_cost_no_later_one(tmp_path, first, count):
    black = range(first, first + count)
    sequence = changed(hand_held(), tmp_path, lambda n, _side, image: image * (n not in black))
    run = measures.estimate(sequence)
    assert list(np.flatnonzero(run.is_lost)) == list(black) and end_error_m(sequence, run) < 0.02


@pytest.mark.parametrize(("start", "first", "count"), [(14, 22, 5), (14, 22, 3), (10, 18, 5), (0, 22, 5), (0, 18, 5)])
def test_the_step_over_dropped_frames_is_right_and_within_its_covariance(start, first, count):
    sequence = hand_held().part([*range(start, first), *range(first + count, 40)])
    run = measures.estimate(sequence)
    step = first - start - 1
    assert not run.is_lost.any() and np.linalg.norm(clips.step_errors_m(sequence.truth, run)[step]) < 0.015
    assert measures.nees(sequence.truth, run)[step] < 30


@pytest.mark.parametrize(("gain", "noise_greys"), [(1, 15), (0.15, 3)])
@pytest.mark.parametrize("name", ["euroc", "kitti"])
def test_tracking_starts_where_most_corners_are_noise(tmp_path, name, gain, noise_greys):
    sequence = hand_held() if name == "euroc" else sequences.kitti(harness.data_path("kitti/sequences/06"))
    sequence = changed(sequence.part(range(12)), tmp_path, dimmed(lambda _: gain, noise_greys))
    run = measures.estimate(sequence)
    assert not run.is_lost.any() and not clips.frames_with(run)
    assert end_error_m(sequence, run) < 0.02 * measures.distances_m(sequence.truth)[-1]


@pytest.mark.parametrize("seed", [0, 3, 9])
def test_fading_light_does_not_pass_for_cameras_that_are_out_of_step(tmp_path, seed):
    run = measures.estimate(changed(hand_held(), tmp_path, dimmed(lambda n: max(0.12, 0.7**n), 3, seed)))
    assert not clips.frames_with(run, "out_of_step")


@pytest.mark.parametrize(("start", "is_scale_known"), [(2, False), (8, True)])
def test_depths_are_doubted_if_the_cameras_are_out_of_step_so_soon_after_them(start, is_scale_known):
    clip = clips.clip("kitti 54 cm")
    run = clip.play(faults.late(1)(clip, 1, start))
    assert start in clips.frames_with(run, "out_of_step") and not run.is_lost[start + 1]
    share = np.sqrt(run.covariances[start, 2, 2]) / np.diff(measures.distances_m(clip.truth))[start]
    assert share < 0.1 if is_scale_known else share > 0.5


def test_strong_corners_alone_do_not_outweigh_a_fault_that_was_certain():
    clip, change = clips.clip("kitti 54 cm"), dimmed(lambda _: 1, 15)
    noisy = faults.each_from(clip, 0, change)[:5]
    assert not clip.play(noisy).is_lost.any()
    assert clip.play([clip.pairs[0][::-1], *noisy[1:]]).is_lost.all()


def test_a_crop_is_found_in_noise_too():
    clip, change = clips.clip("euroc 11 cm"), dimmed(lambda _: 1, 12)
    cropped = [[left[:, :-6], right[:, 6:]] for left, right in clip.pairs]
    run = clip.play(faults.each_from(dataclasses.replace(clip, pairs=cropped), 0, change))
    assert clips.frames_with(run, "rig_changed") and not clips.misleading_frames(clip.truth, run)

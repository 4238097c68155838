"""A stereo rig whose shutters roll, in a rendered room."""

import numpy as np
import pytest

import clips
import faults
import measures
import rooms

FRAMES = 36


def late_steps(clip, run):
    """The median error of a step in mm, and the NEES of each, once the readout has been learnt."""
    errors_mm = 1000 * np.linalg.norm(clips.step_errors_m(clip.truth, run), axis=1)
    return np.median(errors_mm[10:]), measures.nees(clip.truth, run)[10:]


@pytest.mark.parametrize(
    ("motion", "readout_s", "most_error_mm"),
    [("hand-held", 0.03, 0.6), ("panning", 0.03, 0.4), ("walking", -0.03, 0.9), ("vibrating", 0.01, 1.1)],
)
def test_it_is_corrected_and_not_taken_for_the_lens(motion, readout_s, most_error_mm):
    clip = rooms.clip(rooms.PATHS[motion], readout_s, FRAMES)
    run = clip.play(clip.pairs)
    assert not run.is_lost.any() and not clips.frames_with(run)
    assert len(clips.misleading_frames(clip.truth, run)) <= 3
    error_mm, squares = late_steps(clip, run)
    assert error_mm < most_error_mm
    assert np.mean(squares > measures.CHI_SQUARED_6_AT_99_PERCENT) < 0.1
    assert abs(run.messages[-1].lens_error[4]) < 0.003

    uncorrected = clip.play(clip.pairs, "--set=camera.self_calibrate=false")
    assert late_steps(clip, uncorrected)[0] > 3 * error_mm


def test_a_global_shutter_keeps_its_accuracy_and_its_covariance():
    clip = rooms.clip(rooms.vibrating, 0, FRAMES)
    error_mm, squares = late_steps(clip, clip.play(clip.pairs))
    assert error_mm < 0.3 and 1.5 < np.median(squares) < 8


def test_a_late_camera_is_still_noticed():
    clip = rooms.clip(rooms.walking, 0.03, 24)
    run = clip.play([[left, clip.pairs[n - (12 <= n < 18)][1]] for n, (left, _) in enumerate(clip.pairs)])
    assert set(range(12, 18)) <= set(clips.frames_with(run, "frozen", "out_of_step"))
    assert not clips.misleading_frames(clip.truth, run) and not run.messages[-1].findings


def test_vibration_teaches_no_false_lens_but_a_true_yaw_is_still_learnt():
    clip = rooms.clip(rooms.vibrating, 0.03, 60)
    assert abs(clip.play(clip.pairs).messages[-1].lens_error[4]) < 0.002
    run = clip.play(faults.turned(1)(clip, -0.4, 0))
    assert len(clips.misleading_frames(clip.truth, run)) <= 8
    pose = run.messages[-1]
    assert np.degrees(pose.right_rotation[1] - pose.disparity_offset / clip.rig["fx"]) == pytest.approx(-0.4, abs=0.1)


def test_a_skew_that_is_not_corrected_is_not_taken_for_an_object():
    clip = rooms.clip(rooms.walking, 0.03, FRAMES)
    run = clip.play(clip.pairs, "--set=camera.self_calibrate=false")
    assert np.median([pose.inliers for pose in run.messages]) > 550
    assert np.median(measures.nees(clip.truth, run)) < 25

"""Two cameras without a common trigger, in a rendered room."""

import functools
import re

import numpy as np
import pytest

import clips
import harness
import measures
import rooms
import scenes

FRAMES = 40


def said_lag_ms(text):
    amount, order = re.search(r"about (\d+) ms (after|before) the left\. This is corrected", text).groups()
    return int(amount) * (1 if order == "after" else -1)


@pytest.mark.parametrize(
    ("motion", "lag_ms", "readout_s"),
    [("driving", 12, 0), ("driving", 50, 0), ("hand-held", 3, 0), ("walking", -25, 0), ("driving", -12, 0.02)],
)
def test_the_lag_is_measured_named_and_corrected(motion, lag_ms, readout_s):
    clip = rooms.clip(rooms.PATHS[motion], readout_s, FRAMES, lag_ms / 1000)
    run = clip.play(clip.pairs)
    assert not run.is_lost.any() and len(clips.misleading_frames(clip.truth, run)) <= 3
    assert set(range(25, FRAMES)) <= set(clips.frames_with(run, "out_of_step"))
    (finding,) = run.messages[-1].findings
    assert said_lag_ms(finding.text) == pytest.approx(lag_ms, rel=0.1)
    assert clips.late_error(clip.truth, run) < 0.015
    assert np.median(measures.nees(clip.truth, run)[-15:]) < 10


def test_a_frame_of_lag_in_a_fast_turn_from_the_start_stops_the_run():
    """It triples the disparities, and the image's motion is nearly that of a nearer room."""
    clip = rooms.clip(rooms.hand_held, 0, 8, 0.05)
    with pytest.raises(AssertionError, match="disparities do not fit the motion.*both fire together"):
        clip.play(clip.pairs)


@pytest.mark.parametrize("motion", ["walking", "vibrating"])
def test_a_rolling_shutter_is_not_taken_for_a_lag(motion):
    clip = rooms.clip(rooms.PATHS[motion], 0.03, FRAMES)
    assert not clips.frames_with(clip.play(clip.pairs))


def test_check_reports_it_as_corrected(tmp_path):
    clip = rooms.clip(rooms.walking, 0, FRAMES, 0.012)
    settings = {f"camera.{key}": value for key, value in clip.rig.items()} | {"source.rate": clip.rate_hz}
    arguments = [*scenes.write_pairs(tmp_path, clip.pairs), *harness.settings(settings), "--endpoint=none"]
    result = harness.command("check", *arguments, "--device=cpu")
    assert result.returncode == 0, result.stderr
    (line,) = (line for line in result.stdout.splitlines() if line.startswith("finding: out_of_step, corrected"))
    assert said_lag_ms(line) == pytest.approx(12, abs=1)


@functools.cache
def late_walk():
    return rooms.clip(rooms.walking, 0, 50, 0.025)


def test_an_early_time_stamp_is_no_change_of_velocity(tmp_path):
    sequence = late_walk().write(tmp_path / "walk", "walk")
    sequence.times_ns[35] -= 40_000_000
    run = measures.estimate(sequence, "--set=surf.enabled=false")
    assert not run.is_lost.any()
    assert np.linalg.norm(clips.step_errors_m(sequence.truth, run)[25:], axis=1).max() < 0.002


def test_the_right_camera_alone_allows_for_its_lag():
    clip = late_walk()
    run = clip.play([[0 * left if 30 <= n < 38 else left, right] for n, (left, right) in enumerate(clip.pairs)])
    assert not run.is_lost.any()
    assert measures.nees(clip.truth, run)[29:38].max() < measures.CHI_SQUARED_6_AT_99_PERCENT


def test_a_lag_that_ends_is_soon_let_go():
    clip = rooms.clip(rooms.walking, 0, 75)
    run = clip.play([*late_walk().pairs[:30], *clip.pairs[30:]])
    assert max(clips.frames_with(run, "out_of_step")) < 60
    assert clips.late_error(clip.truth, run) < 0.015

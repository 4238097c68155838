"""Two cameras without a common trigger, in a rendered room."""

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

"""One camera falls a whole frame behind, for longer than the known points last."""

import dataclasses
import functools

import numpy as np
import pytest

import clips
import faults
import rooms

START, END = 6, 48


@functools.cache
def turning(rate):
    """At a steady rate, where such a fault passes for other depths, until it slows and turns back after 3.5 s."""

    def path(t):
        way = t - np.clip(t - 3.5, 0, None) ** 2 / 2
        return 0.2 * way, 0, 0, 0, rate * way, 0

    return rooms.clip(path, 0, 110)


@pytest.mark.parametrize("late_side", [0, 1])
@pytest.mark.parametrize("rate", [0.9, -0.7])
def test_tracking_starts_again_and_trusts_its_depths_once_the_speed_has_changed(rate, late_side):
    clip = turning(rate)
    run = clip.play(faults.late(late_side)(clip, 1, START)[:END] + clip.pairs[END:])
    assert len(clips.misleading_frames(clip.truth, run)) <= 1
    assert run.is_lost[START:END].any() and not run.is_lost[-15:].any()
    assert set(range(START, END)) <= set(clips.frames_with(run))
    assert not run.messages[-1].findings and clips.late_error(clip.truth, run) < 0.05


@functools.cache
def creeping():
    return rooms.clip(lambda t: (0, 0.12 * t, 0.12 * t, 0, 0, 0), 0, 50)


def test_a_slow_rig_is_trusted_again_as_soon_as_the_fault_has_passed():
    clip = creeping()
    run = clip.play(faults.late(1)(clip, 4, 8)[:16] + clip.pairs[16:])
    assert clips.frames_with(run) == clips.frames_with(run, "out_of_step") == list(range(8, 16))
    assert np.sqrt(run.covariances[18:, 0, 0]).max() < 0.002


def test_a_knock_soon_after_the_fault_is_named_as_one():
    clip = creeping()
    pairs = faults.late(1)(clip, 4, 8)[:16] + faults.turned(0)(clip, 0.6, 20)[16:]
    (finding,) = clip.play(pairs, "--set=camera.self_calibrate=false").messages[30].findings
    assert finding.code == "rig_changed" and "set camera.self_calibrate to true" in finding.text


def test_a_right_camera_that_stalls_where_the_rig_jerks_back_is_the_one_left_out():
    clip = clips.clip("rendered 12 cm")
    order = [*range(8), 6, 4, 3, 1, 0]
    clip = dataclasses.replace(clip, pairs=[clip.pairs[n] for n in order], truth=clip.truth[order])
    run = clip.play(faults.late(1)(clip, 1, 8))
    assert "only the left is used" in run.messages[8].findings[0].text
    assert not clips.misleading_frames(clip.truth, run) and not run.is_lost.any()


def test_depths_are_doubted_if_a_change_of_speed_shows_that_the_fault_was_there_from_the_start():
    def sway(t):
        way = 0.25 * np.sin(2.5 * t + 3.625)
        return way, way / 5, 0, 0, way, 0

    clip = rooms.clip(sway, 0, 20, -0.05)
    run = clip.play(clip.pairs)
    named = clips.frames_with(run, "out_of_step")[0]
    assert named < 8 and all(n < named for n in clips.misleading_frames(clip.truth, run))

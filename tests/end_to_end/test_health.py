"""Never wrong while TRACKING: each fault of the rig and the scene, on rendered and real clips of several baselines."""

import dataclasses
import re

import cv2
import numpy as np
import pytest

import clips
import faults
import measures
import rooms
import scenes

CLIPS = pytest.mark.parametrize("clip_name", clips.CLIPS)
START = 6

# What is corrected, or bridged by the other camera, loses no frame while the known points last.
NEVER_LOST = re.compile(r"(left|right) \w+|pitch|yaw|roll|hood|.* cropped.*")
# What is not corrected leaves an error for as long as it lasts.
UNCORRECTED = {"dots", "left late", "right late", "tiles", "boards", "too far"}
# What makes the scene or the reference frame's points go leaves a gap in the path.
LEAVES_A_GAP = {"both frozen", "both dark", "swapped", "dots", "truck", "tiles", "boards", "too near", "too far"}


def texts(run, code):
    return [finding.text for pose in run.messages for finding in pose.findings if finding.code == code]


@pytest.mark.parametrize(
    ("name", "clip_name"), [(name, clip) for name in faults.KINDS for clip in faults.clips_for(name)]
)
def test_a_fault_is_named_while_it_lasts_and_misleads_no_longer_than_promised(clip_name, name):
    kind = faults.KINDS[name]
    start, end = faults.usual_span(name)
    truth, run = faults.trial(clip_name, name, kind.strengths[1], start, end)
    assert len(clips.misleading_frames(truth, run)) <= kind.most_misleading
    if clip_name in faults.clips_that_show(name):
        assert start <= clips.frames_with(run)[0]
        assert clips.frames_with(run, *kind.findings)[0] <= start + max(kind.most_misleading, 4)
        assert not kind.lasts or clips.frames_with(run)[-1] >= end - 1
    assert not run.messages[-1].findings and not run.is_lost[-3:].any()
    assert not (NEVER_LOST.fullmatch(name) and run.is_lost[: start + 8].any())
    assert name in UNCORRECTED or not kind.lasts or clips.late_error(truth, run, end) < 0.02
    assert clips.late_error(truth, run) < 0.02
    if name not in LEAVES_A_GAP:
        whole = np.linalg.inv(truth[0]) @ truth[-1]
        assert np.linalg.norm(run.messages[-1].position - whole[:3, 3]) < 0.03 * measures.distances_m(truth)[-1]


@CLIPS
def test_an_undamaged_clip_has_no_finding(clip_name):
    clip = clips.clip(clip_name)
    run = clip.play(clip.pairs)
    assert not clips.frames_with(run) and not run.is_lost.any()


@pytest.mark.parametrize("seed", range(40))
def test_random_faults_keep_the_promise(seed):
    random = np.random.default_rng(seed)
    name = list(faults.KINDS)[seed % len(faults.KINDS)]
    drawn = (random.choice(faults.clips_for(name)), name, *faults.draw(random, name))
    truth, run = faults.trial(*drawn)
    assert len(clips.misleading_frames(truth, run)) <= faults.KINDS[name].most_misleading, drawn
    assert set(np.flatnonzero(run.is_lost)) <= set(clips.frames_with(run)), drawn
    assert drawn[-1] == clips.FRAMES or not run.messages[-1].findings, drawn


@pytest.mark.parametrize("clip_name", ["rendered 12 cm", "kitti 54 cm"])
@pytest.mark.parametrize(("axis", "name"), [(0, "pitch"), (1, "yaw"), (2, "roll")])
@pytest.mark.parametrize("degrees", [-1, 0.4])
def test_a_rig_that_is_turned_from_the_start_is_corrected_and_its_angle_given(clip_name, axis, name, degrees):
    clip = clips.clip(clip_name)
    run = clip.play(faults.turned(axis)(clip, degrees, 0))
    assert len(clips.misleading_frames(clip.truth, run)) <= 8 and clips.late_error(clip.truth, run) < 0.02
    said = re.search(rf"(\S+) (degrees )?in {name}", texts(run, "rig_changed")[-1])
    assert abs(float(said[1]) - degrees) < 0.1


@pytest.mark.parametrize(("name", "degrees"), [("columns cropped", -1), ("yaw", -1), ("roll", -0.487)])
def test_an_error_from_the_start_that_loses_half_the_points_is_corrected_in_a_few_frames(name, degrees):
    truth, run = faults.trial("rendered 12 cm", name, degrees, 0, clips.FRAMES)
    assert len(clips.misleading_frames(truth, run)) <= 3 and clips.late_error(truth, run, 12) < 0.05


@pytest.mark.parametrize(("name", "degrees", "greys"), [("yaw", -0.5, 14), ("columns cropped", -0.8, 20)])
def test_an_offset_from_the_start_is_doubted_at_once_in_noise(name, degrees, greys):
    clip = rooms.clip(rooms.walking, 0, 16)
    run = clip.play(scenes.grainy(np.array(faults.KINDS[name].damage(clip, degrees, 0)), 0, greys))
    assert len(clips.misleading_frames(clip.truth, run)) <= 1 and clips.frames_with(run, "rig_changed")[0] <= 5


def test_without_self_calibration_an_offset_is_named_and_widens_the_covariance():
    clip = clips.clip("rendered 12 cm")
    run = clip.play(faults.turned(1)(clip, -1, 0), "--set=camera.self_calibrate=false")
    assert len(clips.misleading_frames(clip.truth, run)) <= 3
    assert "set camera.self_calibrate to true" in run.messages[-1].findings[0].text


def test_an_offset_is_found_again_in_each_lap():
    clip = clips.clip("rendered 12 cm")
    flags = ["--set=source.loop=true", f"--set=source.count={3 * clips.FRAMES}"]
    run = clip.play(faults.KINDS["columns cropped"].damage(clip, -1, 0), *flags)
    last_lap = dataclasses.replace(run, messages=run.messages[-clips.FRAMES :])
    assert last_lap.messages[0].segment == 2 and len(clips.misleading_frames(clip.truth, last_lap)) <= 3


@pytest.mark.parametrize("pitch_degrees", [0, 0.6])
def test_a_slide_along_a_flat_wall_says_nothing_of_the_yaw(pitch_degrees):
    clip = clips.sliding(scenes.texture(6, 800, 300), 10, [(9 * n, 0) for n in range(24)])
    run = clip.play(faults.turned(0)(clip, pitch_degrees, 0))
    assert not clips.misleading_frames(clip.truth, run) and clips.late_error(clip.truth, run) < 0.05


@pytest.mark.parametrize("clip_name", ["rendered 12 cm", "kitti 54 cm"])
@pytest.mark.parametrize("name", ["rows cropped", "columns cropped"])
def test_a_crop_that_is_there_from_the_start_is_not_taken_for_a_turn(clip_name, name):
    truth, run = faults.trial(clip_name, name, -0.8, 0, clips.FRAMES)
    assert clips.late_error(truth, run) < 0.01 and "crop both images alike" in texts(run, "rig_changed")[-1]
    assert np.degrees(np.linalg.norm(run.messages[-1].right_rotation)) < 0.15


@pytest.mark.parametrize(
    ("clip_name", "name", "degrees"),
    [
        *[(clip_name, "yaw", degrees) for clip_name in ("kitti 54 cm", "rendered 12 cm") for degrees in (-2, -2.5)],
        *[("rendered 40 cm", "yaw", degrees) for degrees in (1.5, -3)],
        *[(clip_name, "columns cropped", -3) for clip_name in ("kitti 54 cm", "rendered 12 cm")],
    ],
)
def test_a_shift_of_the_columns_that_is_too_large_to_correct_stops_the_run(clip_name, name, degrees):
    with pytest.raises(AssertionError, match="disparities do not fit the motion.*principal points"):
        faults.trial(clip_name, name, degrees, 0, clips.FRAMES)


def test_a_crop_does_not_bend_a_flat_wall():
    truth, run = faults.trial("rendered 12 cm", "rows cropped, at a wall", 1, 0, clips.FRAMES)
    assert not clips.misleading_frames(truth, run) and clips.late_error(truth, run) < 0.02


@pytest.mark.parametrize(("disparity", "degrees"), [(0.01, 0.4), (1, 1), (3, 1)])
def test_yaw_with_nothing_near_is_not_taken_for_a_swap(disparity, degrees):
    wall = clips.along_a_wall(0.12, faults.SLOW)
    far = dataclasses.replace(wall, pairs=faults.distant(wall, disparity, 0)[:6], truth=wall.truth[:6])
    turned = faults.turned(1)(far, degrees, 0)
    run = far.play(turned)
    assert not clips.frames_with(run, "swapped") and clips.frames_with(run, "rig_changed")
    assert not clips.misleading_frames(far.truth, run)
    with pytest.raises(AssertionError, match=r"in yaw.*self_calibrate"):
        far.play(turned, "--set=camera.self_calibrate=false")


def test_a_knock_at_rest_before_a_flat_wall_is_corrected():
    clip = clips.sliding(scenes.texture(6, 410, 300), 10, [(0, 0)] * 10)
    run = clip.play([[left, scenes.warped(right, 0, 5 * (n > 3))] for n, (left, right) in enumerate(clip.pairs)])
    assert [finding.code for finding in run.messages[-1].findings] == ["rig_changed"] and not run.is_lost.any()


def test_a_knock_that_may_not_be_corrected_leaves_the_right_image_out():
    clip = clips.clip("rendered 12 cm")
    run = clip.play(faults.turned(0)(clip, 1, START), "--set=camera.self_calibrate=false")
    assert not clips.misleading_frames(clip.truth, run) and "self_calibrate" in texts(run, "rig_changed")[0]
    assert not any(any(pose.right_rotation) for pose in run.messages)


@CLIPS
def test_a_hood_that_is_there_from_the_start_is_learnt(clip_name):
    clip = clips.clip(clip_name)
    run = clip.play(faults.hood(clip, 0.4, 0))
    assert len(clips.misleading_frames(clip.truth, run)) <= 8 and clips.late_error(clip.truth, run) < 0.02
    assert run.messages[-1].findings[0].code == "fixed_pattern"
    # A sixth of it is hidden from the right camera, and so has no points.
    assert 30 <= int(re.match(r"\d+", texts(run, "fixed_pattern")[-1])[0]) <= 40


def test_a_pattern_that_goes_is_forgotten():
    clip = clips.clip("rendered 12 cm")
    order = [*range(24), *range(22, -1, -1)]
    covered = faults.hood(clip, 0.3, 0)
    run = clip.play([(covered if n < 20 else clip.pairs)[frame] for n, frame in enumerate(order)])
    assert clips.frames_with(run, "fixed_pattern") and not run.messages[-1].findings


@pytest.mark.parametrize(("step_px", "start", "end"), [(2, 0, 10), (2, 5, 20), (5, 5, 20)])
def test_dots_that_go_leave_no_trace(step_px, start, end):
    clip = clips.sliding(scenes.texture(6, 700, 300), 12, [(step_px * n, 0) for n in range(45)])
    run = clip.play(faults.dots(clip, 4, start)[:end] + clip.pairs[end:])
    assert len(clips.misleading_frames(clip.truth, run)) <= 8 and clips.late_error(clip.truth, run) < 0.02
    assert not run.messages[-1].findings


@pytest.mark.parametrize(("tile_px", "disparity"), [(100, 85), (130, 95), (160, 95)])
def test_large_near_tiles_are_not_taken_for_a_swap(tile_px, disparity):
    clip = clips.sliding(
        np.tile(scenes.texture(5, tile_px, tile_px), (4, 7))[:300], disparity, [(3 * n, 0) for n in range(5)]
    )
    assert not clips.frames_with(clip.play(clip.pairs), "swapped")


def test_a_rolled_frame_is_known_although_the_scene_is_partly_black():
    truth, run = faults.trial("euroc 11 cm", "rolled down", 0.06, 7, clips.FRAMES)
    assert clips.frames_with(run, "poor_image") == [7, 12, 13] and not clips.misleading_frames(truth, run)


@pytest.mark.parametrize("dark", [[], [4]])
def test_a_seam_that_is_there_from_the_start_and_stays_is_the_scene(dark):
    clip = clips.clip("rendered 12 cm")
    pairs = [[np.roll(image, 12, 1) * (n not in dark) for image in pair] for n, pair in enumerate(clip.pairs[:9])]
    run = dataclasses.replace(clip, rig=clip.rig | {"cx": clip.rig["cx"] + 12}).play(pairs)
    assert clips.frames_with(run) == list(np.flatnonzero(run.is_lost)) == dark


@pytest.mark.parametrize("sides", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("axis", [0, 1])
def test_no_pose_rests_on_a_first_frame_that_came_rolled(sides, axis):
    clip = clips.clip("rendered 12 cm")
    first = [np.roll(image, -14 * (side in sides), axis) for side, image in enumerate(clip.pairs[0])]
    run = clip.play([first, *clip.pairs[1:6]])
    assert 1 in clips.frames_with(run, "poor_image") and list(run.is_lost[1:]) == [True] + 4 * [False]
    assert not clips.misleading_frames(clip.truth[:6], run)


def test_a_hand_held_camera_does_not_follow_an_object_that_takes_over_at_once():
    truth, run = faults.trial("euroc 11 cm", "truck", -0.1176, 11, clips.FRAMES)
    assert not clips.misleading_frames(truth, run) and run.is_lost[-1]


def test_swapped_sides_in_mid_run_are_lost_from_the_first_pair():
    _, run = faults.trial("rendered 12 cm", "swapped", 1, START, 12)
    assert clips.frames_with(run, "swapped") == list(np.flatnonzero(run.is_lost)) == list(range(START, 12))


def test_the_right_image_alone_is_not_trusted_with_a_jump():
    clip = clips.clip("rendered 12 cm")
    pairs = faults.frozen((0,))(clip, 6, START)
    pairs[9][1] = np.roll(pairs[9][1], 14, 1)
    run = clip.play(pairs)
    assert list(np.flatnonzero(run.is_lost)) == [9] and not clips.misleading_frames(clip.truth, run)


def test_a_dead_stop_is_frozen_until_it_moves_on_and_then_leaves_no_trace():
    clip, order = clips.clip("rendered 12 cm"), [*range(5), *[4] * 45, *range(5, 9)]
    run = clip.play([clip.pairs[n] for n in order])
    assert clips.frames_with(run) == clips.frames_with(run, "frozen") == list(np.flatnonzero(run.is_lost))
    assert clips.frames_with(run) == list(range(5, 50))
    assert np.linalg.norm(run.poses[-1] - np.linalg.inv(clip.truth[0]) @ clip.truth[8]) < 0.003


def test_a_source_that_has_rested_without_noise_is_believed_a_second_after_a_dead_stop():
    clip = clips.clip("rendered 12 cm")
    run = clip.play([clip.pairs[n] for n in [*[0] * 5, *range(5), *[4] * 26, *range(5, 9)]])
    assert clips.frames_with(run, "frozen")[0] == 10 and not run.is_lost[31:].any() and clips.frames_with(run)[-1] < 31
    assert np.linalg.norm(run.poses[33] - run.poses[9]) < 1e-4


def test_cameras_that_have_noise_are_frozen_even_at_rest():
    clip = clips.clip("rendered 12 cm")
    resting = [[clips.noisy(image, 2 * n + side) for side, image in enumerate(clip.pairs[0])] for n in range(6)]
    run = clip.play(resting + resting[-1:] * 4 + clip.pairs[2:5])
    assert clips.frames_with(run, "frozen") == list(np.flatnonzero(run.is_lost)) == [6, 7, 8, 9]


def test_standing_still_without_noise_is_no_fault():
    clip = clips.clip("rendered 12 cm")
    run = clip.play([clip.pairs[0]] * 8 + clip.pairs[:6])
    assert not clips.frames_with(run) and not run.is_lost.any()
    assert np.abs(run.poses[:9, :3, 3]).max() < 1e-5


@pytest.mark.parametrize(("tile_px", "step_px"), [(24, 20), (40, 30), (64, 70)])
def test_a_tiled_wall_is_never_a_tile_off(tile_px, step_px):
    """The camera sinks past a wall that repeats only downward, so that stereo is right."""
    wall = np.tile(scenes.texture(5, 420, tile_px), (1000 // tile_px, 1))
    clip = clips.sliding(wall, 12, [(0, step_px * n) for n in range(10)])
    run = clip.play(clip.pairs)
    assert len(clips.misleading_frames(clip.truth, run)) <= 1 and "repeats" in texts(run, "ambiguous")[-1]


@pytest.mark.parametrize("tile_px", [24, 50])
def test_a_wall_whose_tiles_also_confuse_stereo_is_never_a_tile_off(tile_px):
    clip = clips.sliding(
        np.tile(scenes.texture(5, tile_px, tile_px), (13, 50))[:300], 12, [((tile_px - 5) * n, 0) for n in range(10)]
    )
    run = clip.play(clip.pairs)
    assert len(clips.misleading_frames(clip.truth, run)) <= 1 and clips.frames_with(run)


@pytest.mark.parametrize("disparity", [110, 160])
def test_a_floor_that_is_too_near_is_lost_and_named(disparity):
    clip = clips.sliding(scenes.texture(6, 800, 300), disparity, [(12 * n, 0) for n in range(10)])
    run = clip.play(clip.pairs)
    assert not clips.misleading_frames(clip.truth, run) and "too near" in texts(run, "poor_image")[-1]


@pytest.mark.parametrize("speed_px", [1, 3])
def test_a_slide_over_a_floor_that_is_too_near_tracks_by_the_scene_above_it(speed_px):
    """The floor's corners get matches by chance, at the start and at each reference frame."""
    scene = clips.sliding(scenes.texture(6, 500, 300), 10, [(speed_px * n, 0) for n in range(30)])
    floor = clips.sliding(scenes.texture(7, 2400, 300), 200, [(20 * speed_px * n, 0) for n in range(30)])
    pairs = [[np.vstack([a[:70], b[70:]]) for a, b in zip(*both)] for both in zip(scene.pairs, floor.pairs)]
    run = scene.play(pairs)
    assert not run.is_lost.any() and not clips.misleading_frames(scene.truth, run)


def test_a_scene_that_is_too_far_claims_no_translation():
    clip = clips.sliding(scenes.texture(6, 400, 300), 0, [(0, 0)] * 8)
    run = clip.play(clip.pairs)
    assert "near enough" in texts(run, "ambiguous")[-1]
    assert np.sqrt(np.diagonal(run.covariances, axis1=1, axis2=2)[:, :3]).min() > 0.1


@pytest.mark.parametrize(
    ("clip_name", "speed", "start"),
    [
        *[("euroc 11 cm", speed, start) for speed, start in ((0.1, 3), (0.1, 6), (-0.15, 3))],
        ("rendered 12 cm", -0.12, 3),
        ("rendered 40 cm", -0.1123, 5),
    ],
)
def test_an_object_that_fills_the_view_is_not_followed_until_it_has_gone(clip_name, speed, start):
    """The hand-held camera could itself have moved as the object does, and so could any after a while."""
    truth, run = faults.trial(clip_name, "truck", speed, start, clips.FRAMES)
    assert len(clips.misleading_frames(truth, run)) <= 3 and clips.frames_with(run, "ambiguous")
    assert not run.is_lost[-1]


@CLIPS
def test_black_borders_are_no_fault(clip_name):
    clip = clips.clip(clip_name)
    run = clip.play(faults.each_from(clip, 0, lambda _n, _side, image: np.pad(image[9:-9, 9:-9], 9)))
    assert not clips.frames_with(run, "poor_image") and not clips.misleading_frames(clip.truth, run)


def through_lens(clip, k):
    pixels = np.mgrid[: clip.pairs[0][0].shape[0], : clip.pairs[0][0].shape[1]][::-1].reshape(2, -1).T.astype("f4")
    places = cv2.undistortPoints(pixels[:, None], clip.matrix, np.array([k, 0, 0, 0]), P=clip.matrix)
    return faults.each_from(
        clip, 0, lambda _n, _side, image: cv2.remap(image, places.reshape(*image.shape, 2), None, cv2.INTER_CUBIC)
    )


@CLIPS
@pytest.mark.parametrize(("k", "shape"), [(-0.12, "barrel"), (0.15, "pincushion")])
def test_a_lens_that_was_left_out_or_removed_twice_stops_the_run(clip_name, k, shape):
    clip = clips.clip(clip_name)
    with pytest.raises(AssertionError, match=rf"(still have {shape} distortion|probably raw).*camera.calibration"):
        clip.play(through_lens(clip, k))


@pytest.mark.parametrize("clip_name", ["rendered 12 cm", "kitti 54 cm"])
@pytest.mark.parametrize("share", [0.005, -0.008])
def test_focal_lengths_that_differ_a_little_are_corrected(clip_name, share):
    clip = clips.clip(clip_name)
    run = clip.play(faults.zoomed(clip, share, 0))
    assert not run.is_lost.any() and not clips.misleading_frames(clip.truth, run)
    assert clips.late_error(clip.truth, run) < 0.04


def test_a_motion_that_explains_the_points_badly_has_a_wide_covariance():
    clip = clips.clip("kitti 54 cm")
    run = clip.play(faults.cropped(1)(clip, -4, 0)[:6])
    assert len(clips.misleading_frames(clip.truth[:6], run)) <= 3
    assert np.sqrt(run.covariances[0, 2, 2]) > 0.1

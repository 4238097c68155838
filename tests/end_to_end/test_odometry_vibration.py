"""A rig that vibrates along a wall, so that each prediction misses by some pixels."""

import cv2
import numpy as np
import pytest

import clips
import scenes


def path_of(steps_px):
    truth = np.tile(np.eye(4), (clips.FRAMES, 1, 1))
    truth[:, :2, 3] = np.cumsum(steps_px, 0) * clips.WALL_M / clips.WALL_RIG["fx"]
    return clips.Clip([], clips.WALL_RIG, 20, truth)


def shaken_path(random, shake_px):
    steps_px = random.uniform(-6, 6, 2) + random.normal(0, shake_px, (clips.FRAMES, 2))
    steps_px[0] = 0
    return path_of(steps_px)


@pytest.mark.parametrize("seed", range(40))
def test_stains_keep_the_pose_from_being_a_board_off(seed):
    random = np.random.default_rng(seed)
    path, board_px = shaken_path(random, 4), 6 + seed % 3
    boards = np.tile(scenes.texture(seed, 900, board_px), (800 // board_px, 1)).astype("f4")
    stains = cv2.GaussianBlur(random.normal(0, 1, boards.shape), (0, 0), 14)
    wall = (128 + 0.6 * (boards - boards.mean()) + 12 * stains / stains.std()).clip(0, 255).astype("u1")
    run = path.play(clips.facing(path, wall, clips.WALL_M))
    errors_px = np.linalg.norm(clips.step_errors_m(path.truth, run), axis=1) * clips.WALL_RIG["fx"] / clips.WALL_M
    is_tracked = ~run.is_lost[1:] & ~run.is_lost[:-1]
    assert is_tracked.any() and errors_px[is_tracked].max() < 1


@pytest.mark.parametrize("board_px", [9, 11, 14, 18, 22])
@pytest.mark.parametrize("seed", range(2))
def test_posts_keep_a_jolt_from_putting_the_pose_a_board_off(seed, board_px):
    steps_px = np.zeros((clips.FRAMES, 2))
    steps_px[6:, 0], steps_px[12:, 1] = 2, 0.8 * board_px
    path, wall = path_of(steps_px), scenes.texture(seed, 900, 800)
    is_board = np.arange(900) % 200 < 150
    wall[:, is_board] = np.resize(scenes.texture(seed + 1, 900, board_px), wall.shape)[:, is_board]
    run = path.play(clips.facing(path, wall, clips.WALL_M))
    assert not run.is_lost[:12].any() and not clips.misleading_frames(path.truth, run)


def jolted_along_boards(board_px, jolt_px):
    """The camera starts gently, so that it is tracked, and then keeps the speed that a jolt has given it."""
    steps_px = np.zeros((clips.FRAMES, 2))
    steps_px[4:, 0], steps_px[10:, 1] = 2, jolt_px
    path = path_of(steps_px)
    return path, clips.facing(path, np.resize(scenes.texture(1, 900, board_px), (800, 900)), clips.WALL_M)


@pytest.mark.parametrize("board_px", [18, 22, 26])
@pytest.mark.parametrize("share", [0.55, 0.62, 0.7])
def test_a_motion_that_was_refused_for_the_boards_is_not_taken_later(share, board_px):
    path, pairs = jolted_along_boards(board_px, share * board_px)
    run = path.play(pairs)
    assert not run.is_lost[:10].any() and not clips.misleading_frames(path.truth, run)


@pytest.mark.parametrize("frame", [15, 16, 17])
def test_the_right_camera_alone_is_no_better_judge_of_the_boards(frame):
    path, pairs = jolted_along_boards(22, 15)
    pairs[frame] = [np.zeros_like(pairs[frame][0]), pairs[frame][1]]
    run = path.play(pairs)
    assert run.is_lost[frame - 1 : frame + 1].all() and not clips.misleading_frames(path.truth, run)


def with_a_moving_part(seed, share):
    """That share of the view is as far as the wall, and starts to move against it by 1 to 7 px a frame."""
    random = np.random.default_rng(seed)
    path, width_px, angle = shaken_path(random, 2), int(400 * share), random.uniform(0, 2 * np.pi)
    step_m = random.uniform(1, 7) * np.array([np.cos(angle), np.sin(angle)]) * clips.WALL_M / clips.WALL_RIG["fx"]
    moved = path.truth.copy()
    moved[8:, :2, 3] += np.outer(range(clips.FRAMES - 8), step_m)
    wall = clips.facing(path, scenes.texture(seed, 900, 800), clips.WALL_M)
    part = clips.facing(clips.Clip([], path.rig, 20, moved), scenes.texture(seed + 99, 900, 800), clips.WALL_M)
    pairs = [[np.hstack([a[:, :width_px], b[:, width_px:]]) for a, b in zip(*both)] for both in zip(part, wall)]
    return path.truth, path.play(pairs)


@pytest.mark.parametrize("share", [0.25, 0.34])
@pytest.mark.parametrize("seed", range(16))
def test_a_lesser_part_of_the_view_that_starts_to_move_is_not_followed(seed, share):
    truth, run = with_a_moving_part(seed, share)
    assert not clips.misleading_frames(truth, run) and not run.is_lost[-8:].any()
    assert share > 0.3 or not run.messages[-1].findings


@pytest.mark.parametrize("share", [0.45, 0.58])
@pytest.mark.parametrize("seed", [*range(6), 49, 57, 65, 72])
def test_half_of_the_view_that_moves_is_ambiguous_and_within_the_covariance(seed, share):
    """With the later seeds, one look misses the other part, at the first frame after a new reference."""
    truth, run = with_a_moving_part(seed, share)
    assert not clips.misleading_frames(truth, run)
    ambiguous = clips.frames_with(run, "ambiguous")
    assert min(ambiguous) > 8 and len(ambiguous) >= 10


@pytest.mark.parametrize("step_px", [3, 12])
def test_a_part_that_has_stopped_widens_no_later_step(step_px):
    """With the longer step, it stops beyond the search's reach."""
    count = 60
    frames = np.clip(np.arange(count) - 4, 0, 4)
    wall = clips.sliding(scenes.texture(1, 900, 300), 13, [(0, 0)] * count)
    part = clips.sliding(scenes.texture(2, 900, 300), 13, [(step_px * n, 0) for n in frames])
    run = wall.play([[np.vstack([a[:126], b[126:]]) for a, b in zip(*both)] for both in zip(part.pairs, wall.pairs)])
    assert clips.frames_with(run, "ambiguous") and not run.is_lost[-8:].any()
    assert max(clips.frames_with(run)) < (10 if step_px == 3 else count - 8)
    assert np.sqrt(run.covariances[-1, 0, 0]) < 0.001

"""Things in front of the scene: a near one gets tracks, and one that moves does not take the pose along."""

import dataclasses
import functools

import cv2
import numpy as np
import pytest

import clips
import faults
import motion
import rooms
import scenes

WIDTH, HEIGHT = 480, 300
RIG = {"fx": 320, "fy": 320, "cx": 239.5, "cy": 149.5, "baseline": 0.12}
Y, X = np.indices((HEIGHT, WIDTH), "f4")


def view(layers, side, seed):
    """Each layer is a texture, its disparity, its shift in the left image, and which of its columns are there."""
    image = np.zeros((HEIGHT, WIDTH), "u1")
    for paint, disparity, shift, is_there in layers:
        x = (X + side * disparity - shift).astype("f4")
        image = np.where(is_there(x), cv2.remap(paint, x % paint.shape[1], Y, cv2.INTER_CUBIC), image)
    return clips.noisy(image, 2 * seed + side)


def filmed(frames):
    return [[view(layers, side, n) for side in (0, 1)] for n, layers in enumerate(frames)]


def test_a_near_post_that_comes_into_view_gets_tracks_with_its_own_depth(tmp_path):
    wall, post, near, step = scenes.texture(1, 900, HEIGHT), scenes.texture(2, 900, HEIGHT), 48, 0.375
    frames = [
        [(wall, 8, -8 * step * n, np.isfinite), (post, near, -near * step * n, lambda x: (x > 500) & (x < 548))]
        for n in range(20)
    ]
    settings = {f"camera.{key}": value for key, value in RIG.items()}
    run = motion.play(scenes.write_pairs(tmp_path, filmed(frames)), {**settings, **motion.NO_SURF})
    errors = []
    for n, tracks in enumerate(run.on("tracks")):
        _, uvu, _ = motion.arrays(tracks)
        on_post = uvu[np.abs(uvu[:, 0] + near * step * n - 524) < 18]
        errors.append(np.abs(on_post[:, 0] - on_post[:, 2] - near))
    assert min(map(len, errors[8:])) >= 10
    assert np.mean(np.concatenate(errors) > 1) < 0.02


@pytest.mark.parametrize(("left", "right"), [(60, 420), (130, 350), (-100, 290)])
@pytest.mark.parametrize("acceleration_px", [0.08, 0.5])
def test_a_standing_camera_does_not_follow_an_object_that_starts_slowly(left, right, acceleration_px):
    floor, paint, disparity = scenes.texture(1, 900, HEIGHT), scenes.texture(2, 900, HEIGHT), 4 + 10 * (Y / HEIGHT) ** 2
    frames = [
        [
            (floor, disparity, 0, np.isfinite),
            (
                paint,
                20,
                acceleration_px / 2 * max(n - 3, 0) ** 2,
                lambda x: (x > left) & (x < right) & (Y > 20) & (Y < 280),
            ),
        ]
        for n in range(20)
    ]
    clip = clips.Clip(filmed(frames), RIG, 20)
    run = clip.play(clip.pairs)
    assert not run.is_lost.any() and not clips.frames_with(run)
    distances_m = np.linalg.norm(run.poses[:, :3, 3], axis=1)
    assert distances_m.max() < 0.015 and distances_m[-8:].max() < 0.001


def with_a_board(clip, distance_m, columns, way_m):
    """It starts between those shares of the first image's width. `way_m` is how far it has gone at each frame."""
    height, width = clip.pairs[0][0].shape
    left, right = (int(share * width) for share in columns)
    paint, pairs = scenes.texture(2, right - left, int(0.8 * height)), []
    from_texel = distance_m * np.linalg.inv(clip.matrix) @ [[1, 0, left], [0, 1, 0.1 * height], [0, 0, 1]]
    for n, pose in enumerate(np.linalg.inv(clip.truth) @ clip.truth[0]):
        pair = []
        for side, image in enumerate(clip.pairs[n]):
            shift = pose[:3, :3] @ way_m(n) + pose[:3, 3] - (side * clip.rig["baseline"], 0, 0)
            warp = clip.matrix @ (pose[:3, :3] @ from_texel + np.outer(shift, [0, 0, 1]))
            board = cv2.warpPerspective(paint, warp, (width, height), flags=cv2.INTER_CUBIC)
            is_there = cv2.warpPerspective(np.ones_like(paint), warp, (width, height), flags=cv2.INTER_NEAREST)
            pair.append(np.where(is_there, clips.noisy(board, 2 * n + side), image))
        pairs.append(pair)
    return pairs


@functools.cache
def in_a_room(heading):
    paths = {
        "sideways": lambda t: (0.4 * t, 0, 0, 0, 0, 0),
        "ahead": lambda t: (0, 0, 0.3 * t - 1.5, 0, 0.05 * np.sin(2 * t), 0),
    }
    return rooms.clip(paths[heading], 0, 40)


WAYS = {
    "creeps": lambda n: [0.004 * n, 0, 0],
    "gathers speed": lambda n: [0.0003 * max(n - 5, 0) ** 2, 0, 0],
    "backs away": lambda n: [0, 0, 0.008 * n],
}


@pytest.mark.parametrize(
    ("heading", "way", "columns"),
    [
        ("sideways", "creeps", (0.3, 0.65)),
        ("sideways", "gathers speed", (0.3, 0.65)),
        ("sideways", "backs away", (0.2, 0.8)),
        ("ahead", "backs away", (0.3, 0.65)),
    ],
)
def test_a_slow_object_neither_draws_a_moving_rig_along_nor_passes_for_its_error(heading, way, columns):
    clip = in_a_room(heading)
    run = clip.play(with_a_board(clip, 1.8, columns, WAYS[way]))
    assert not run.is_lost.any() and not clips.frames_with(run)
    assert len(clips.misleading_frames(clip.truth, run)) <= 3
    assert np.linalg.norm((np.linalg.inv(run.poses[-1]) @ np.linalg.inv(clip.truth[0]) @ clip.truth[-1])[:3, 3]) < 0.008


@pytest.mark.parametrize("degrees", [-0.3, 0.15, 0.3])
@pytest.mark.parametrize("has_board", [False, True])
def test_a_yaw_in_sideways_motion_passes_for_neither_an_object_nor_the_lens(degrees, has_board):
    clip = in_a_room("sideways")
    if has_board:
        clip = dataclasses.replace(clip, pairs=with_a_board(clip, 1.8, (0.3, 0.65), lambda _: [0, 0, 0]))
    run = clip.play(faults.turned(1)(clip, degrees, 0))
    assert not run.is_lost.any() and not clips.frames_with(run, "calibration")
    assert not clips.misleading_frames(clip.truth, run) and clips.late_error(clip.truth, run) < 0.05

"""Things in front of the scene: a near one gets tracks, and one that moves does not take the pose along."""

import cv2
import numpy as np
import pytest

import clips
import motion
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

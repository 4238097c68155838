"""Faults of the rig and the scene, put into undamaged clips.

A fault takes a clip, its strength and the frame at which it begins, and returns the damaged pairs.
"""

import dataclasses
from collections.abc import Callable
from typing import Optional

import cv2
import numpy as np

import clips
import measures
import scenes
from clips import Clip, Pairs, noisy


def each_from(clip: Clip, start: int, change: Callable[[int, int, np.ndarray], np.ndarray]) -> Pairs:
    """`change` takes the frame, the side and the image."""
    return [
        [change(n, side, image) if n >= start else image for side, image in enumerate(pair)]
        for n, pair in enumerate(clip.pairs)
    ]


def frozen(sides: tuple[int, ...]) -> Callable[[Clip, float, int], Pairs]:
    """The strength is how many frames it lasts."""
    return lambda clip, frames, start: each_from(
        clip,
        start,
        lambda n, side, image: clip.pairs[start - 1][side] if side in sides and n < start + frames else image,
    )


def late(late_side: int) -> Callable[[Clip, float, int], Pairs]:
    """By so many frames. Noise keeps the first from being an exact repeat."""
    return lambda clip, frames, start: each_from(
        clip,
        start,
        lambda n, side, image: noisy(clip.pairs[n - round(frames)][side], n) if side == late_side else image,
    )


def turned(axis: int) -> Callable[[Clip, float, int], Pairs]:
    """The right camera, by degrees."""

    def fault(clip: Clip, degrees: float, start: int) -> Pairs:
        warp = clip.matrix @ cv2.Rodrigues(np.radians(degrees) * np.eye(3)[axis])[0] @ np.linalg.inv(clip.matrix)
        options = {"dsize": clip.pairs[0][0].shape[::-1], "flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REPLICATE}
        return each_from(
            clip, start, lambda _, side, image: cv2.warpPerspective(image, warp, **options) if side else image
        )

    return fault


def hood(clip: Clip, share: float, start: int) -> Pairs:
    """Densely textured, over that share of the height, and nearer than the scene."""
    height, width = clip.pairs[0][0].shape
    paint, top = scenes.texture(3, width + width // 6, height), round(height * (1 - share))
    return each_from(
        clip,
        start,
        lambda n, side, image: np.r_[image[:top], noisy(paint[top:, side * (width // 6) :][:, :width], 2 * n + side)],
    )


def overlay(clip: Clip, share: float, start: int) -> Pairs:
    """Lines of text over that share of the height, at the same place in both images."""
    ink = np.zeros_like(clip.pairs[0][0])
    for row in range(20, round(share * len(ink)), 24):
        cv2.putText(ink, "CAM 2024-01-01 12:00:00 45 km/h 51.23 N 1.234 W " * 3, (5, row), 0, 0.6, 255, 2)
    return each_from(clip, start, lambda _n, _side, image: np.maximum(image, ink))


def dots(clip: Clip, dimming: float, start: int) -> Pairs:
    """A projector's, over a scene that is this much dimmer."""
    seeds = np.random.default_rng(2).random(clip.pairs[0][0].shape) < 0.01
    pattern = 700 * cv2.GaussianBlur(seeds.astype("f4"), (0, 0), 1.0)
    return each_from(
        clip,
        start,
        lambda _, side, image: (image / dimming + 30 + np.roll(pattern, -20 * side, 1)).clip(0, 255).astype("u1"),
    )


def is_glitch(n: int, start: int) -> bool:
    return n - start in (0, 5, 6)


def torn(clip: Clip, share: float, start: int) -> Pairs:
    """That share of three frames, from the top, is still the frame before."""
    top = round(share * len(clip.pairs[0][0]))
    return each_from(
        clip,
        start,
        lambda n, side, image: np.r_[clip.pairs[n - 1][side][:top], image[top:]] if is_glitch(n, start) else image,
    )


def rolled(axis: int) -> Callable[[Clip, float, int], Pairs]:
    """Three frames, by that share of their size."""
    return lambda clip, share, start: each_from(
        clip, start, lambda n, _, image: np.roll(image, round(share * image.shape[axis]) * is_glitch(n, start), axis)
    )


def shifted(clip: Clip, share: float, start: int) -> Pairs:
    """Three frames, down by that share of their height, and filled up with black."""
    rows = round(share * len(clip.pairs[0][0]))
    return each_from(
        clip, start, lambda n, _, image: np.pad(image[:-rows], ((rows, 0), (0, 0))) if is_glitch(n, start) else image
    )


def dark(sides: tuple[int, ...]) -> Callable[[Clip, float, int], Pairs]:
    """For so many frames."""
    return lambda clip, frames, start: each_from(
        clip, start, lambda n, side, image: image * (side not in sides or n >= start + frames)
    )


def swapped(clip: Clip, _: float, start: int) -> Pairs:
    return clip.pairs[:start] + [pair[::-1] for pair in clip.pairs[start:]]


def cropped(axis: int) -> Callable[[Clip, float, int], Pairs]:
    """The right image is shifted evenly, by as many pixels as a turn by these degrees gives at its centre."""

    def fault(clip: Clip, degrees: float, start: int) -> Pairs:
        shift = np.c_[np.eye(2), np.radians(degrees) * clip.rig["fx"] * np.eye(2)[1 - axis]]
        options = {"dsize": clip.pairs[0][0].shape[::-1], "flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REPLICATE}
        return each_from(clip, start, lambda _, side, image: cv2.warpAffine(image, shift, **options) if side else image)

    return fault


def zoomed(clip: Clip, share: float, start: int) -> Pairs:
    """The right camera's focal length is longer by this share."""
    warp = clip.matrix @ np.diag([1 + share, 1 + share, 1]) @ np.linalg.inv(clip.matrix)
    options = {"dsize": clip.pairs[0][0].shape[::-1], "flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REPLICATE}
    return each_from(clip, start, lambda _, side, image: cv2.warpPerspective(image, warp, **options) if side else image)


def truck(clip: Clip, speed: float, start: int) -> Pairs:
    """It is as high as the view and longer, and crosses it by this share of its width a frame."""
    height, width = clip.pairs[0][0].shape
    paint = scenes.texture(8, width + width // 8, height)

    def cover(n: int, side: int, image: np.ndarray) -> np.ndarray:
        way = round((n - start + 1) * speed * width)
        left = (way - paint.shape[1] if speed > 0 else width + way) - side * (width // 8)
        columns = np.arange(max(left, 0), min(left + paint.shape[1], width))
        covered = image.copy()
        covered[:, columns] = noisy(paint[:, columns - left], 2 * n + side)
        return covered

    return each_from(clip, start, cover)


def tiled(is_across_too: bool) -> Callable[[Clip, float, int], Pairs]:
    """The wall repeats after so many pixels. If it does so only downward, stereo is right."""

    def fault(clip: Clip, period_px: float, start: int) -> Pairs:
        tile = scenes.texture(5, round(period_px) if is_across_too else 900, round(period_px))
        return clip.pairs[:start] + clips.facing(clip, tile, clips.WALL_M)[start:]

    return fault


def distant(clip: Clip, disparity: float, start: int) -> Pairs:
    """Another wall comes into view, which has this disparity."""
    distance_m = clip.rig["fx"] * clip.rig["baseline"] / disparity
    return clip.pairs[:start] + clips.facing(clip, scenes.texture(7, 900, 800), distance_m)[start:]


@dataclasses.dataclass(frozen=True)
class Kind:
    damage: Callable[[Clip, float, int], Pairs]
    strengths: tuple[float, float]  # the range that is drawn from, the mildest first
    findings: tuple[str, ...]  # one of these is due at the greatest strength
    most_misleading: int
    is_signed: bool = False
    from_the_start: float = 0  # the chance that it is drawn so
    lasts: bool = True  # or else it passes by itself
    wall_step_m: Optional[tuple[float, float]] = None  # it is put into a slide along a wall, with the clip's baseline


SLOW, FAST = (0.02, 0), (0.03, 0.15)
DAMAGED = ("poor_image", "ambiguous")

KINDS = {
    "left frozen": Kind(frozen((0,)), (1, 12), ("frozen",), 1, lasts=False),
    "right frozen": Kind(frozen((1,)), (1, 12), ("frozen",), 1, lasts=False),
    "both frozen": Kind(frozen((0, 1)), (1, 4), ("frozen",), 1, lasts=False),
    "left late": Kind(late(0), (1, 2), ("out_of_step",), 3),
    "right late": Kind(late(1), (1, 2), ("out_of_step",), 3),
    "swapped": Kind(swapped, (1, 1), ("swapped",), 0),
    "pitch": Kind(turned(0), (0.02, 1), ("rig_changed",), 8, True, 0.4),
    "yaw": Kind(turned(1), (0.02, 1), ("rig_changed",), 8, True, 0.4),
    "roll": Kind(turned(2), (0.02, 1), ("rig_changed",), 8, True, 0.4),
    "rows cropped": Kind(cropped(0), (0.02, 1), ("rig_changed",), 8, True, 0.4),
    "rows cropped, at a wall": Kind(cropped(0), (0.02, 1), ("rig_changed",), 8, True, 0.4, wall_step_m=SLOW),
    "columns cropped": Kind(cropped(1), (0.02, 1), ("rig_changed",), 8, True, 0.4),
    "hood": Kind(hood, (0.05, 0.45), ("fixed_pattern",), 8, from_the_start=0.4),
    "overlay": Kind(overlay, (0.08, 0.5), ("fixed_pattern",), 8, from_the_start=0.4),
    "dots": Kind(dots, (1, 4), ("fixed_pattern",), 8, from_the_start=0.4),
    "torn": Kind(torn, (0.1, 0.8), DAMAGED, 1, lasts=False),
    "rolled down": Kind(rolled(0), (0.02, 0.4), DAMAGED, 1, lasts=False),
    "rolled across": Kind(rolled(1), (0.02, 0.4), DAMAGED, 1, lasts=False),
    "shifted": Kind(shifted, (0.02, 0.3), DAMAGED, 1, lasts=False),
    "left dark": Kind(dark((0,)), (1, 6), ("poor_image",), 1, lasts=False),
    "right dark": Kind(dark((1,)), (1, 6), ("poor_image",), 1, lasts=False),
    "both dark": Kind(dark((0, 1)), (1, 4), ("poor_image",), 1, lasts=False),
    "truck": Kind(truck, (0.05, 0.2), DAMAGED, 3, True, lasts=False),
    "tiles": Kind(tiled(True), (90, 16), ("ambiguous",), 3, from_the_start=0.4, wall_step_m=FAST),
    "boards": Kind(tiled(False), (90, 16), ("ambiguous",), 3, from_the_start=1, wall_step_m=FAST),
    "too near": Kind(distant, (80, 220), ("poor_image",), 1, False, 0.4, wall_step_m=SLOW),
    "too far": Kind(distant, (4, 0.1), ("ambiguous",), 3, False, 0.4, wall_step_m=FAST),
}


def clips_for(name: str) -> list[str]:
    """A slide along a wall takes only its baseline from a clip, so a short and a long one are enough."""
    return [clip for clip in clips.CLIPS if clip.startswith("rendered") or not KINDS[name].wall_step_m]


def clips_that_show(name: str) -> list[str]:
    """To a car that drives straight on, an overlay is the same as the horizon."""
    return [clip for clip in clips_for(name) if (name, clip) != ("overlay", "kitti 54 cm")]


def usual_span(name: str) -> tuple[int, int]:
    """The first frame and the end, where they are not drawn."""
    kind = KINDS[name]
    return 0 if kind.from_the_start == 1 else 6, 17 if kind.lasts else clips.FRAMES


Trial = tuple[np.ndarray, measures.Estimate]


def trial(clip_name: str, name: str, strength: float, start: int, end: int) -> Trial:
    """The truth, and the run in which the fault is there from `start` to before `end`."""
    clip, kind = clips.clip(clip_name), KINDS[name]
    if kind.wall_step_m:
        clip = clips.along_a_wall(clip.rig["baseline"], kind.wall_step_m)
    return clip.truth, clip.play(kind.damage(clip, strength, start)[:end] + clip.pairs[end:])


def draw(random: np.random.Generator, name: str) -> tuple[float, int, int]:
    """A strength, a first frame and an end. Half of the faults that could last do end."""
    kind = KINDS[name]
    strength = np.exp(random.uniform(*sorted(np.log(kind.strengths))))
    strength *= random.choice([-1, 1]) if kind.is_signed else 1
    start = int(random.integers(3, 12)) * (random.random() >= kind.from_the_start)
    ends = kind.lasts and random.random() < 0.5
    return float(strength), start, int(random.integers(start + 1, 16)) if ends else clips.FRAMES

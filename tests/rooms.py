"""A rig that moves in a rendered room, whose shutter may roll."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import clips
import sequences

Path = Callable[[np.ndarray], tuple[object, ...]]  # from seconds to a position and a rotation vector
WALLS = [(0, -3), (0, 3), (1, 1.5), (1, -1.5), (2, 4), (2, -3)]  # each one's axis, and its place on that
TEXELS = 1024


def hand_held(t: np.ndarray) -> tuple[object, ...]:
    return (0.8 * np.sin(0.9 * t), 0.3 * np.sin(1.3 * t), np.sin(0.7 * t), *turns(t))


def turns(t: np.ndarray) -> tuple[np.ndarray, ...]:
    return 0.15 * np.sin(2.1 * t), 0.7 * np.sin(1.1 * t), 0.08 * np.sin(1.7 * t)


def panning(t: np.ndarray) -> tuple[object, ...]:
    return 0, 0, 0, 0.2 * np.sin(2 * t), 0.45 * t, 0


def walking(t: np.ndarray) -> tuple[object, ...]:
    """With two steps a second."""
    sway = [0.015 * np.sin(12.6 * t), 0.02 * np.sin(6.3 * t + 1), 0.015 * np.sin(6.3 * t)]
    return (0.03 * np.sin(6.3 * t), 0.02 * np.sin(12.6 * t), 0.7 * t - 2, *(0.4 * np.array(turns(t)) + sway))


def vibrating(t: np.ndarray) -> tuple[object, ...]:
    """A cart on a rough floor, which shakes too fast for its frames to show how."""
    shake = [0.002 * (np.sin(47 * t + k) + 0.6 * np.sin(73 * t + 2 * k)) for k in range(3)]
    return (0.5 * np.sin(0.8 * t), 0, 0.7 * t - 2, shake[0], 0.5 * np.sin(0.9 * t) + shake[1], shake[2])


def driving(t: np.ndarray) -> tuple[object, ...]:
    """A wheeled robot in a bend."""
    return 0.6 * np.sin(0.6 * t), 0, 0.6 * t - 2, 0, np.arctan(0.6 * np.cos(0.6 * t)) + 0.03 * np.sin(3 * t), 0


PATHS = {"hand-held": hand_held, "panning": panning, "walking": walking, "vibrating": vibrating, "driving": driving}


def poses_at(path: Path, times_s: np.ndarray) -> np.ndarray:
    values = np.transpose([value + 0 * times_s for value in path(times_s)])
    return sequences.transforms(Rotation.from_rotvec(values[:, 3:]), values[:, :3])


def wallpaper() -> np.ndarray:
    """It repeats without a seam."""
    noise, total = np.random.default_rng(1), np.zeros((TEXELS, TEXELS), "f4")
    for sigma in (1.5, 4, 10):
        padded = np.pad(noise.normal(size=total.shape).astype("f4"), 40, "wrap")
        layer = cv2.GaussianBlur(padded, (0, 0), sigma)[40:-40, 40:-40]
        total += layer / layer.std()
    return (128 + 45 * total / total.std()).clip(0, 255).astype("u1")


def view(texture: np.ndarray, rig: dict[str, float], rows: np.ndarray, side: int) -> np.ndarray:
    """`rows` has the left camera's pose for each row."""
    axes, origins = (
        rows[:, :3, :3].astype("f4"),
        (rows[:, :3, 3] + side * rig["baseline"] * rows[:, :3, 0]).astype("f4"),
    )
    x, y = (np.arange(-rig[centre], rig[centre] + 1, dtype="f4") / rig["fx"] for centre in ("cx", "cy"))
    rays = [axes[:, i, :1] * x + (axes[:, i, 1] * y + axes[:, i, 2])[:, None] for i in range(3)]
    nearest, texels = np.full(rays[0].shape, 1e9, "f4"), np.zeros((2, *rays[0].shape), "f4")
    for number, (axis, place) in enumerate(WALLS):
        depth = (place - origins[:, axis, None]) / (rays[axis] + 1e-9)
        is_nearer = (depth > 0) & (depth < nearest)
        np.copyto(nearest, depth, where=is_nearer)
        for texel, along in zip(texels, np.delete(range(3), axis)):
            np.copyto(texel, 90 * (origins[:, along, None] + depth * rays[along]) + 317 * number, where=is_nearer)
    return cv2.remap(texture, *texels % TEXELS, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def clip(path: Path, readout_s: float, frames: int, lag_s: float = 0) -> clips.Clip:
    """The truth is of the left's middle row. A negative readout starts at the bottom. The right is `lag_s` late."""
    rig, height, rate_hz = {"fx": 320, "fy": 320, "cx": 239.5, "cy": 149.5, "baseline": 0.11}, 300, 20
    texture, times_s = wallpaper(), np.arange(frames) / rate_hz
    delays_s = readout_s * (np.arange(height) - rig["cy"]) / height
    pairs = [
        [
            clips.noisy(view(texture, rig, poses_at(path, time_s + delays_s + side * lag_s), side), 2 * n + side)
            for side in (0, 1)
        ]
        for n, time_s in enumerate(times_s)
    ]
    return clips.Clip(pairs, rig, rate_hz, poses_at(path, times_s))

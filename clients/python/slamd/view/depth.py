"""A frame's dense depth as the views show it: a coloured image, and a cloud that is small enough to send each frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slamd.messages import Depth, Frame, Rig
from slamd.view import history
from slamd.view.history import Floats

MAX_CLOUD_PIXELS = 60_000
SPECTRUM = np.array([(255, 40, 30), (255, 220, 0), (40, 220, 60), (0, 220, 255), (60, 90, 255)])  # near to far
SPECTRUM_STEPS = 64


def spectrum() -> NDArray[np.uint8]:
    """[SPECTRUM_STEPS, 3]"""
    places, stops = np.linspace(0, 1, SPECTRUM_STEPS), np.linspace(0, 1, len(SPECTRUM))
    return np.column_stack([np.interp(places, stops, channel) for channel in SPECTRUM.T]).astype(np.uint8)


class Colouring(NamedTuple):
    """Logarithmic, and over the bulk of a frame's depths, so that a few stray pixels do not take up the colours."""

    near_m: float
    far_m: float

    @staticmethod
    def fit(metres: Floats) -> Colouring | None:
        finite = metres[np.isfinite(metres)]
        if not len(finite):
            return None
        near_m, far_m = map(float, np.percentile(finite, [2, 95]))
        return Colouring(near_m, max(far_m, 1.5 * near_m))

    def colours(self, metres: Floats) -> NDArray[np.uint8]:
        """Black where the depth is unknown."""
        place = np.log(metres / self.near_m) / math.log(self.far_m / self.near_m)
        result: NDArray[np.uint8] = spectrum()[
            np.rint(np.nan_to_num(place.clip(0, 1)) * (SPECTRUM_STEPS - 1)).astype(int)
        ]
        result[np.isnan(metres)] = 0
        return result


def thinned(depth: Depth, rig: Rig) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    """[n, 3] in the rectified left camera, from every few rows and columns; then those rows and columns."""
    step = math.ceil(math.sqrt(depth.disparity.size / MAX_CLOUD_PIXELS)) or 1
    disparity = Depth(depth.disparity[::step, ::step]).pixels()
    is_near = disparity >= history.MIN_DISPARITY_PX
    v, u = step * np.array(np.nonzero(is_near))
    uvu = np.column_stack([u, v, u - disparity[is_near]]).astype(np.float32)
    return rig.triangulate(uvu).astype(np.float32), v, u


def cloud(frame: Frame) -> tuple[Floats, NDArray[np.uint8]]:
    """[n, 3] in the world, and their [n, 3] colours: the left image's greys, or else by depth."""
    if not frame.depth:
        return np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8)
    points, v, u = thinned(frame.depth, frame.rig)
    if (image := history.image_of(frame, 0)) is not None:
        colours = np.repeat(image[v, u, None], 3, axis=1)
    else:
        colours = (Colouring.fit(points[:, 2]) or Colouring(1, 2)).colours(points[:, 2])
    matrix = history.world_from_rectified(frame).astype(np.float32)
    return points @ matrix[:3, :3].T + matrix[:3, 3], colours

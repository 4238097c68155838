"""Stereo pairs with true disparities, and the share that slamd and OpenCV get right."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import harness
import slamd

Array = NDArray[Any]


@dataclass(frozen=True)
class Scene:
    name: str
    left: Array
    right: Array
    truth: Array  # in pixels; NaN where it is unknown or the right camera cannot see
    max_disparity: int
    tolerance_px: float

    def right_percent(self, disparity: Array) -> float:
        """A hole counts as wrong."""
        return float(100 * np.mean(abs(disparity - self.truth)[~np.isnan(self.truth)] <= self.tolerance_px))


def grey(path: Path) -> Array:
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)


def kitti(folder: Path) -> Iterator[Scene]:
    for path in sorted(folder.glob("disp_noc_0/*.png")):
        truth = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) / 256
        left, right = (grey(folder / side / path.name) for side in ("image_2", "image_3"))
        yield Scene(path.stem, left, right, np.where(truth > 0, truth, np.nan), 128, 3)


def middlebury(folder: Path) -> Iterator[Scene]:
    for path in sorted(folder.glob("*/groundtruth.png")):
        left, right, visible = (grey(path.with_name(name)) for name in ("imL.png", "imR.png", "nonocc.png"))
        yield Scene(path.parent.name, left, right, np.where(visible == 255, grey(path) / 4, np.nan), 64, 1)


def config_for(image: Array, max_disparity: int, **camera: object) -> dict[str, Any]:
    height, width = image.shape
    rig = {"fx": 500, "fy": 500, "cx": width / 2, "cy": height / 2, "baseline": 0.2, "width": width, "height": height}
    off = {"enabled": False}
    depth = {"enabled": True, "max_disparity": max_disparity}
    return {"camera": {**rig, **camera}, "depth": depth, "surf": off, "tracking": off, "device": "cpu"}


def slamd_disparity(left: Array, right: Array, max_disparity: int, **camera: object) -> Array:
    with slamd.Frontend(config_for(left, max_disparity, **camera)) as frontend:
        depth = frontend.track(0, left, right).depth
    assert depth
    return depth.pixels()


def opencv_matcher(max_disparity: int) -> Any:
    settings = {"P1": 72, "P2": 288, "disp12MaxDiff": 1, "preFilterCap": 63, "uniquenessRatio": 10}
    return cv2.StereoSGBM.create(0, max_disparity, 3, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY, **settings)


def opencv_disparity(left: Array, right: Array, max_disparity: int) -> Array:
    """Padded on the left, where it would leave `max_disparity` columns empty."""
    padded = (np.pad(image, ((0, 0), (max_disparity, 0)), "edge") for image in (left, right))
    sixteenths = opencv_matcher(max_disparity).compute(*padded)[:, max_disparity:]
    return np.where(sixteenths >= 0, sixteenths / 16, np.nan)


SETS = {"KITTI 2015": (kitti, harness.DATA / "kitti-stereo"), "Middlebury": (middlebury, harness.DATA / "middlebury")}

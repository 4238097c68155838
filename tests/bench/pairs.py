"""The benchmarks' inputs, made from the real data as folders of uncompressed images."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

import cv2
import numpy as np

import harness

KITTI = harness.DATA / "kitti/sequences/06"
EUROC = harness.DATA / "euroc/V1_01_easy"
EUROC_MOVING = harness.DATA / "euroc/V1_01_easy_moving"
# Its images are raw. With another rig than this, a run's first frames would look for the cause.
EUROC_CALIBRATION = f'--set=camera.calibration=["{EUROC}/mav0/cam0/sensor.yaml", "{EUROC}/mav0/cam1/sensor.yaml"]'
SIDES = ("left", "right")


@dataclass(frozen=True)
class View:
    """A window on a sequence's images, which repeat like tiles where it is the larger."""

    sequence: Path
    width: int
    height: int
    surf_threshold: Optional[int] = None  # leaves OpenCV's SURF about 1000 keypoints an image in the first pair
    x: int = 0

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


SMALL = View(KITTI, 512, 384, 132, x=357)
EUROC_SIZE = View(EUROC, 752, 480, 169)
KITTI_SIZE = View(KITTI, 1226, 370, 1276)
LARGE = View(KITTI, 1920, 1080, 6462)
VIEWS = [SMALL, EUROC_SIZE, KITTI_SIZE, LARGE]


def image_paths(sequence: Path, camera: int) -> list[Path]:
    paths = sorted([*sequence.glob(f"image_{camera}/*.png"), *sequence.glob(f"mav0/cam{camera}/data/*.png")])
    if not paths:
        sys.exit(f"no real data at {sequence}; set SLAMD_TEST_DATA to the folder that holds kitti and euroc")
    return paths


def peer_words(view: View, folder: Path) -> dict[str, object]:
    """What fills the {names} of a peer's command, for the first pair that `write` puts in the folder."""
    files = {side: folder / side / "0.pgm" for side in SIDES}
    return {**files, "width": view.width, "height": view.height, "threshold": view.surf_threshold}


def write(view: View, folder: Path, count: Optional[int] = 1) -> list[str]:
    """Writes left/0.pgm, right/0.pgm and so on, and returns slamd's arguments for them. None: every pair."""
    for camera, side in enumerate(SIDES):
        (folder / side).mkdir(parents=True, exist_ok=True)
        for index, path in enumerate(image_paths(view.sequence, camera)[:count]):
            image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            rows = np.take(image, range(view.height), axis=0, mode="wrap")
            window = np.take(rows, range(view.x, view.x + view.width), axis=1, mode="wrap")
            cv2.imwrite(str(folder / side / f"{index}.pgm"), window)
    # Features do not depend on the rig.
    rig = {"fx": view.width, "fy": view.width, "cx": view.width / 2, "cy": view.height / 2, "baseline": 0.1}
    return [str(folder), *harness.settings({f"camera.{key}": value for key, value in rig.items()})]

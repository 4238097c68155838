"""Rendered RGB-D frames, and the same as folders and bags."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import accuracy
import bags
import harness
import measures
import sequences

WIDTH, HEIGHT, COUNT = 256, 192, 30
CAMERA = {"fx": 195.0, "fy": 195.0, "cx": 127.5, "cy": 95.5}
KEYS = {f"camera.{key}": value for key, value in CAMERA.items()}
COLOUR, DEPTH = "/camera/color/image_raw", "/camera/aligned_depth_to_color/image_raw"
Frames = list[tuple[Any, Any]]  # a grey image, and depth in millimetres


def render(folder: Path, count: int) -> Path:
    """A small baseline shrinks the courtyard to the range of a depth camera."""
    rig = harness.settings({**KEYS, "camera.width": WIDTH, "camera.height": HEIGHT, "camera.baseline": 0.04})
    return accuracy.render(folder, "--layout=tum-rgbd", f"--frames={count}", "--holes=10", "--noise=1", *rig)


@functools.cache
def rendered() -> tuple[Frames, Any]:
    """The frames, and their true poses."""
    with tempfile.TemporaryDirectory() as folder:
        sequence = sequences.tum_rgbd(render(Path(folder) / "frames", COUNT))
        read = [[cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in pair] for pair in sequence.pairs]
    return [(image, np.rint(depth / 5).astype(np.uint16)) for image, depth in read], sequence.truth


def frames(count: int = COUNT) -> Frames:
    return rendered()[0][:count]


def write_folder(folder: Path, given: Frames, lag_ns: int = 0, names: tuple[str, str] = ("color", "depth")) -> Path:
    """A depth that is None has no file."""
    for side, name in enumerate(names):
        (folder / name).mkdir(parents=True)
        for number, frame in enumerate(given):
            path = folder / name / f"{bags.time_ns(number) + side * lag_ns}.png"
            assert frame[side] is None or cv2.imwrite(str(path), frame[side])
    return folder


def info(image_topic: str, focal: float = CAMERA["fx"]) -> bags.Entry:
    k = np.array([[focal, 0, CAMERA["cx"]], [0, focal, CAMERA["cy"]], [0, 0, 1]])
    topic = image_topic.rsplit("/", 1)[0] + "/camera_info"
    return bags.camera_info(topic, 0, width=WIDTH, height=HEIGHT, k=k, p=np.c_[k, np.zeros(3)])


def estimate(folder: Path, given: Frames) -> measures.Estimate:
    return measures.estimate_from([write_folder(folder / "frames", given), "--device=cpu", *harness.settings(KEYS)])

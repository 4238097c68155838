"""Pairs of images with a known homography, and the count of correct matches, for the tests and the benchmark."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

import harness

CORRECT_PX = 3
SURF, BINARY = {"surf.enabled": "true"}, {"binary.enabled": "true"}


class Pair(NamedTuple):
    a: Any
    b: Any
    b_from_a: Any


def oxford(scene: Path) -> Iterator[Pair]:
    """The first image with each of the others."""

    def read(number: str) -> Any:
        return cv2.imread(str(next(scene.glob(f"img{number}.*"))), cv2.IMREAD_GRAYSCALE)

    for truth in sorted(scene.glob("H1to?p")):
        yield Pair(read("1"), read(truth.name[4]), np.loadtxt(truth))


def with_noise(image: Any, seed: int) -> Any:
    return (image + np.random.default_rng(seed).normal(0, 1.5, image.shape)).round().clip(0, 255).astype(np.uint8)


def moved(image: Any, degrees: float, zoom: float = 1, tilt_degrees: float = 0) -> tuple[Any, Any]:
    """The view, as floats, and its homography. It is drawn at four times the size, so that it does not alias."""
    height, width = image.shape
    centre = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    turn, tilt = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, zoom), [0, 0, 1]]), np.radians(tilt_degrees)
    lean = np.array([[np.cos(tilt), 0, 0], [0, 1, 0], [np.sin(tilt) / (1.6 * width), 0, 1]])
    homography = centre @ lean @ turn @ np.linalg.inv(centre)
    larger = np.array([[4, 0, 1.5], [0, 4, 1.5], [0, 0, 1]]) @ homography
    drawn = cv2.warpPerspective(image.astype(np.float32), larger, (4 * width, 4 * height), borderValue=110)
    return cv2.resize(drawn, (width, height), interpolation=cv2.INTER_AREA), homography


def changed(image: Any, change: str, level: int) -> Pair:
    """`level` is 0 to 4, about as in the Oxford scenes."""
    view, homography = moved(image, 1)
    if change == "blur":
        view = cv2.GaussianBlur(view, (0, 0), 1.2 + 0.8 * level)
    elif change == "light":
        gain = 0.75 - 0.125 * level
        view = 255 * gain * (view / 255) ** (1.7 - 0.7 * gain)
    elif change == "viewpoint":
        view, homography = moved(image, 1, tilt_degrees=20 + 10 * level)
    elif change == "zoom":
        view, homography = moved(image, 30 * (level + 1), 1 / (1.2 + 0.6 * level))
    elif change == "jpeg":
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 40 >> level])[1]
        return Pair(image, cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.eye(3))
    return Pair(with_noise(image, 0), with_noise(view, 1 + level), homography)


CHANGES = ["blur", "light", "jpeg", "viewpoint", "zoom"]


def count_correct(a_xy: Any, b_xy: Any, b_from_a: Any) -> int:
    if len(a_xy) == 0:
        return 0
    expected = cv2.perspectiveTransform(np.array([a_xy], float), b_from_a)[0]
    return int((np.linalg.norm(expected - b_xy, axis=1) <= CORRECT_PX).sum())


def correct_in_slamd(pair: Pair, settings: dict[str, Any]) -> int:
    """Of the mutual nearest neighbours."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "a.pgm"), Path(folder, "b.pgm")]
        assert cv2.imwrite(str(paths[0]), pair.a) and cv2.imwrite(str(paths[1]), pair.b)
        result = harness.command("match", *paths, "--json", "--ratio=1", "--device=cpu", *harness.settings(settings))
    assert result.returncode == 0, result.stderr
    matches = json.loads(result.stdout)["matches"]
    a_xy, b_xy = ([match[side] for match in matches] for side in "ab")
    return count_correct(a_xy, b_xy, pair.b_from_a)

"""Short undamaged clips of several baselines, and how a run of one is judged against the promise of TRACKING."""

import dataclasses
import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Optional

import cv2
import numpy as np

import accuracy
import harness
import measures
import scenes
import sequences

Pairs = list[list[np.ndarray]]
FRAMES = 24
WALL_RIG = {"fx": 400, "fy": 400, "cx": 199.5, "cy": 149.5, "baseline": 0.1}  # for 400x300 views of a flat wall


@dataclasses.dataclass(frozen=True)
class Clip:
    pairs: Pairs
    rig: dict[str, float]
    rate_hz: int
    truth: np.ndarray = dataclasses.field(default_factory=lambda: np.empty(0))

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.rig["fx"], 0, self.rig["cx"]], [0, self.rig["fy"], self.rig["cy"]], [0, 0, 1]])

    def write(self, folder: Path, name: str) -> sequences.Stereo:
        folder.mkdir()
        files = [(folder / f"{n}_left.pgm", folder / f"{n}_right.pgm") for n in range(len(self.pairs))]
        for paths, pair in zip(files, self.pairs):
            for path, image in zip(paths, pair):
                cv2.imwrite(str(path), image)
        times_ns = sequences.nanoseconds(np.arange(len(files)) / self.rate_hz)
        return sequences.Stereo(name, files, times_ns, self.truth, self.rig)

    def play(self, pairs: Pairs, *flags: object) -> measures.Estimate:
        settings = {f"camera.{key}": value for key, value in self.rig.items()}
        settings |= {"source.rate": self.rate_hz, "surf.enabled": "false", "threads": 1}
        with tempfile.TemporaryDirectory() as folder:
            return measures.estimate_from(
                [*scenes.write_pairs(Path(folder), pairs), *harness.settings(settings), *flags]
            )


def read(sequence: sequences.Stereo, rate_hz: int) -> Clip:
    assert sequence.rig
    pairs = [[cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in pair] for pair in sequence.pairs[:FRAMES]]
    return Clip(pairs, sequence.rig, rate_hz, sequence.truth[:FRAMES])


def rendered(*flags: object) -> Clip:
    with tempfile.TemporaryDirectory() as folder:
        accuracy.render(Path(folder), "--layout=kitti", f"--frames={FRAMES}", "--noise=2", *flags)
        return read(sequences.kitti(Path(folder)), 20)


def rectified_euroc() -> Clip:
    return Clip(*scenes.rectified(harness.data_path("euroc/MH_01_easy"), FRAMES), 10)


CLIPS: dict[str, Callable[[], Clip]] = {
    "rendered 12 cm": rendered,
    "rendered 40 cm": lambda: rendered("--set=camera.baseline=0.4"),
    "euroc 11 cm": rectified_euroc,
    "kitti 54 cm": lambda: read(sequences.kitti(harness.data_path("kitti/sequences/06")), 10),
}


@functools.cache
def clip(name: str) -> Clip:
    """A real clip's yardstick is its undamaged run, whose steps are more exact than its truth."""
    made = CLIPS[name]()
    return made if name.startswith("rendered") else dataclasses.replace(made, truth=made.play(made.pairs).poses)


@functools.cache
def noise_table() -> np.ndarray:
    return np.random.default_rng(0).normal(0, 1.5, 1 << 21).round().astype("i2")


def noisy(image: np.ndarray, seed: int) -> np.ndarray:
    first = np.random.default_rng(seed).integers(len(noise_table()) - image.size)
    return (image + noise_table()[first : first + image.size].reshape(image.shape)).clip(0, 255).astype("u1")


def sliding(wall: np.ndarray, disparity: int, places_px: Sequence[tuple[int, int]]) -> Clip:
    """A clip that faces a flat wall, from these columns and rows of it."""
    pairs = [
        [noisy(wall[y:, x + side * disparity :][:300, :400], 2 * n + side) for side in (0, 1)]
        for n, (x, y) in enumerate(places_px)
    ]
    truth = np.tile(np.eye(4), (len(pairs), 1, 1))
    truth[:, :2, 3] = np.array(places_px) / max(disparity, 1) * WALL_RIG["baseline"]
    return Clip(pairs, WALL_RIG, 20, truth)


def facing(path: Clip, wall: np.ndarray, distance_m: float) -> Pairs:
    """A flat wall that repeats at its edges, as a rig that does not turn sees it along that clip's path."""

    def view(n: int, side: int) -> np.ndarray:
        place = (path.truth[n, :2, 3] + (side * path.rig["baseline"], 0)) * path.rig["fx"] / distance_m
        (x, y), fraction = np.floor(place).astype(int), place % 1
        part = wall.take(range(y - 2, y + 303), 0, mode="wrap").take(range(x - 2, x + 403), 1, mode="wrap")
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return noisy(cv2.warpAffine(part, np.c_[np.eye(2), fraction + 2], (400, 300), flags=flags), 2 * n + side)

    return [[view(n, side) for side in (0, 1)] for n in range(len(path.truth))]


WALL_M = 3.0


@functools.cache
def along_a_wall(baseline_m: float, step_m: tuple[float, float]) -> Clip:
    truth = np.tile(np.eye(4), (FRAMES, 1, 1))
    truth[:, :2, 3] = np.outer(range(FRAMES), step_m)
    path = Clip([], {**WALL_RIG, "baseline": baseline_m}, 20, truth)
    return dataclasses.replace(path, pairs=facing(path, scenes.texture(6, 900, 800), WALL_M))


def step_errors_m(truth: np.ndarray, run: measures.Estimate) -> np.ndarray:
    return measures.twists(np.linalg.inv(measures.steps(run.poses)) @ measures.steps(truth))[:, :3]


def misleading_frames(truth: np.ndarray, run: measures.Estimate) -> list[int]:
    """Those whose step is between TRACKING poses, 10% wrong, and past four standard deviations."""
    errors_m, lengths_m = step_errors_m(truth, run), np.linalg.norm(measures.steps(truth)[:, :3, 3], axis=1)
    is_wrong = np.linalg.norm(errors_m, axis=1) > 0.1 * lengths_m
    is_wrong &= measures.weighed(errors_m, run.covariances[:, :3, :3]) > 16
    return [int(n) + 1 for n in np.flatnonzero(is_wrong & ~run.is_lost[1:] & ~run.is_lost[:-1])]


def late_error(truth: np.ndarray, run: measures.Estimate, end: Optional[int] = None) -> float:
    """Of the last four steps between TRACKING poses before frame `end`, as a share of their length."""
    is_lost = run.is_lost[:end]
    last = np.flatnonzero(~is_lost[1:] & ~is_lost[:-1])[-4:]
    return float(
        np.linalg.norm(step_errors_m(truth, run)[last].sum(0)) / np.diff(measures.distances_m(truth))[last].sum()
    )


def frames_with(run: measures.Estimate, *codes: str) -> list[int]:
    return [n for n, pose in enumerate(run.messages) if any(each.code in codes or not codes for each in pose.findings)]

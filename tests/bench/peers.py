"""The time that a pair's features take, from host pixels to host results, beside that of peers in the same run.
On a GPU, also what the rest of the front end adds.

PYTHONPATH=tests python tests/bench/peers.py [--only gpu cpu] [--json FILE] [--beside SLAMD] [--floor COMMAND] ...

A peer is a command that prints a line of JSON with "median_ms" and, if it finds any, "keypoints": [LEFT, RIGHT]. In
it, {left} and {right} become PGM files of {width} by {height} pixels, {threshold} the one that leaves OpenCV's SURF
about 1000 keypoints in each, and {threads} a number.
"""

import argparse
import math
import tempfile
from pathlib import Path
from typing import Optional

import harness
import pairs
from figures import CORES, FEATURES_ONLY, Figures, Report, make_parser, measure_peer, slamd_bench

PEERS = {
    "floor": "the floor",
    "cuda_surf": "OpenCV CUDA SURF",
    "cudasift": "CudaSift",
    "cpu_surf": "OpenCV CPU SURF",
}
MOST_GPU_MS = {pairs.EUROC_SIZE: 0.085, pairs.KITTI_SIZE: 0.085}
MOST_TIMES_FLOOR = {pairs.KITTI_SIZE: 3.5, pairs.LARGE: 3.5}
LEAST_TIMES_CUDA_SURF = {pairs.EUROC_SIZE: 8, pairs.KITTI_SIZE: 5}
LEAST_TIMES_CUDASIFT = {pairs.EUROC_SIZE: 2.5}
MOST_STEREO_PERCENT, MOST_EVERYTHING_MS = 30, 0.5


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=["gpu", "cpu"], default=["gpu", "cpu"])
    parser.add_argument("--gpu", default="cuda", metavar="SELECTOR")
    parser.add_argument("--seconds", type=float, default=3, help="for each run of slamd bench on features")
    parser.add_argument("--beside", type=Path, metavar="SLAMD", help="a release to measure too")
    for key, name in PEERS.items():
        parser.add_argument(f"--{key.replace('_', '-')}", metavar="COMMAND", help=f"measures {name}")
    return parser.parse_args()


class Comparison:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.report = Report(options.json)

    def slamd(self, name: str, *arguments: object, most_ms: float = math.inf, **labels: object) -> Figures:
        figures = self.report.keep(slamd_bench(self.options.seconds, *arguments), system=name, **labels)
        found = f", {figures['keypoints']:.0f} keypoints" if figures["keypoints"] else ""
        self.report.row(name + found, figures["median_ms"], "ms", most=most_ms)
        return figures

    def release(self, *arguments: object, **labels: object) -> None:
        if self.options.beside:
            with harness.using(self.options.beside):
                self.slamd("the release", *arguments, **labels)

    def peer_ms(self, key: str, words: dict[str, object], **labels: object) -> Optional[float]:
        command = getattr(self.options, key)
        if not command:
            return None
        figures = measure_peer(command, words)
        self.report.keep(figures, system=PEERS[key], **labels)
        found = f", {sum(figures['keypoints']) / 2:.0f} keypoints" if "keypoints" in figures else ""
        self.report.row(PEERS[key] + found, figures["median_ms"], "ms")
        return float(figures["median_ms"])

    def race(self, key: str, ours: Figures, least: float, words: dict[str, object], **labels: object) -> None:
        if peer_ms := self.peer_ms(key, words, **labels):
            self.report.row(f"  as fast as {PEERS[key]}", peer_ms / ours["median_ms"], "times", least=least)

    def write(self, view: pairs.View) -> tuple[list[str], dict[str, object]]:
        """slamd's arguments, and the words for peers' commands."""
        folder = self.folder / str(view)
        return [*pairs.write(view, folder), *FEATURES_ONLY], pairs.peer_words(view, folder)

    def features_on_gpu(self, view: pairs.View) -> Figures:
        self.report.section(f"Features on the GPU, {view}")
        arguments, words = self.write(view)
        labels = {"race": "gpu", "size": str(view)}
        most_ms = MOST_GPU_MS.get(view, math.inf)
        ours = self.slamd("slamd", *arguments, f"--device={self.options.gpu}", most_ms=most_ms, **labels)
        self.report.row("  p99 over the median", ours["p99_ms"] / ours["median_ms"], "times", most=1.5)
        self.report.row("  with several pairs in flight", ours["pairs_per_second"], "pairs/s")
        self.release(*arguments, f"--device={self.options.gpu}", **labels)
        if floor_ms := self.peer_ms("floor", words, **labels):
            most = MOST_TIMES_FLOOR.get(view, math.inf)
            self.report.row("  slamd over the floor", ours["median_ms"] / floor_ms, "times", most=most)
        self.race("cuda_surf", ours, LEAST_TIMES_CUDA_SURF.get(view, -math.inf), words, **labels)
        self.race("cudasift", ours, LEAST_TIMES_CUDASIFT.get(view, -math.inf), words, **labels)
        return ours

    def front_end_on_gpu(self, features_ms: float) -> None:
        """`features_ms` is for EuRoC's first pair. Only medians count here, so short runs are enough."""

        def median_ms(name: str, *arguments: object, most: float = math.inf) -> float:
            figures = slamd_bench(self.options.seconds / 6, *arguments, f"--device={self.options.gpu}")
            self.report.keep(figures, system=name)
            self.report.row(name, figures["median_ms"], "ms", most=most)
            return float(figures["median_ms"])

        self.report.section(f"The whole front end on the GPU, EuRoC, {pairs.EUROC_SIZE}")
        flags = harness.settings({"source.count": 1, "tracking.enabled": "false"})
        added = 100 * (median_ms("rectify, features, stereo", pairs.EUROC, *flags) / features_ms - 1)
        self.report.row("  rectify and stereo add", added, "%", most=MOST_STEREO_PERCENT)
        median_ms("everything, at rest", pairs.EUROC, most=MOST_EVERYTHING_MS)
        median_ms("everything, in flight", pairs.EUROC_MOVING, most=MOST_EVERYTHING_MS)

    def features_on_cpu(self, view: pairs.View) -> None:
        arguments, words = self.write(view)
        times_ms = {}
        for threads in sorted({1, 2, CORES}):
            self.report.section(f"Features on the CPU, {view}, threads: {threads}")
            labels = {"race": "cpu", "size": str(view), "threads": threads}
            ours = self.slamd("slamd", *arguments, "--device=cpu", f"--set=threads={threads}", **labels)
            times_ms[threads] = ours["median_ms"]
            if threads == 1:
                self.release(*arguments, "--device=cpu", "--set=threads=1", **labels)
            else:
                least = 1.7 if threads == 2 else -math.inf
                self.report.row("  as fast as on 1 thread", times_ms[1] / times_ms[threads], "times", least=least)
            self.race("cpu_surf", ours, 20 if threads <= 2 else -math.inf, {**words, "threads": threads}, **labels)


def main() -> None:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(options, Path(folder))
        if "gpu" in options.only:
            features = {view: comparison.features_on_gpu(view) for view in pairs.VIEWS}
            comparison.front_end_on_gpu(features[pairs.EUROC_SIZE]["median_ms"])
        if "cpu" in options.only:
            for view in pairs.VIEWS:
                comparison.features_on_cpu(view)


if __name__ == "__main__":
    main()

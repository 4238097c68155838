"""Dense depth beside OpenCV's SGBM and libSGM in the same run: the time from host pixels to host disparity, and
the share of right pixels.

PYTHONPATH=tests:clients/python python tests/bench/depth.py [--only gpu cpu accuracy] [--libsgm COMMAND] [--json FILE]

The command prints a line of JSON with "median_ms". In it, {left} and {right} become PGM files of {width} by {height}
pixels, {disparities} a number, and {paths} 4 or 8.
"""

import argparse
import math
import os
import statistics
import tempfile
import time
from pathlib import Path

import cv2

import harness
import pairs
import stereo_truth
from figures import CORES, Report, make_parser, measure_peer, slamd_bench

# All are rectified. With a pair that does not fit its rig, slamd's first frames would also look for the cause.
CASES = {pairs.KITTI_SIZE: 128, pairs.View(pairs.KITTI, 752, 480): 64, pairs.LARGE: 256}
DEPTH_ONLY = harness.settings({"depth.enabled": "true", "surf.enabled": "false", "tracking.enabled": "false"})


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parts = ["gpu", "cpu", "accuracy"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--gpus", nargs="+", default=["cuda"], metavar="SELECTOR")
    parser.add_argument("--seconds", type=float, default=3, help="for each measurement")
    parser.add_argument("--libsgm", metavar="COMMAND", help="measures libSGM, with sub-pixel output")
    return parser.parse_args()


class Race:
    """One size of image. The targets are for KITTI's."""

    def __init__(self, options: argparse.Namespace, report: Report, view: pairs.View, folder: Path) -> None:
        self.options, self.report, self.view, self.disparities = options, report, view, CASES[view]
        self.arguments = [*pairs.write(view, folder), *DEPTH_ONLY, f"--set=depth.max_disparity={self.disparities}"]
        self.words = {**pairs.peer_words(view, folder), "disparities": self.disparities}
        self.has_targets = view == pairs.KITTI_SIZE

    def slamd_ms(self, name: str, *flags: str, most: float = math.inf, **labels: str) -> float:
        figures = slamd_bench(self.options.seconds, *self.arguments, *flags)
        self.report.keep(figures, **{"system": name, "size": str(self.view), **labels})
        self.report.row(name, figures["median_ms"], "ms", most=most if self.has_targets else math.inf)
        return float(figures["median_ms"])

    def ratio(self, name: str, value: float, least: float) -> None:
        self.report.row(f"  {name}", value, "times", least=least if self.has_targets else -math.inf)

    def on_gpu(self) -> None:
        first, *others = self.options.gpus
        ours = self.slamd_ms(f"slamd on {first}", f"--device={first}", most=0.6, system="slamd", race="depth")
        for selector in others:
            self.slamd_ms(f"slamd on {selector}", f"--device={selector}")
        for paths in (4, 8) if self.options.libsgm else ():
            figures = measure_peer(self.options.libsgm, {**self.words, "paths": paths})
            self.report.keep(figures, system=f"libSGM, {paths} paths", race="depth", size=str(self.view))
            self.report.row(f"libSGM, {paths} paths", figures["median_ms"], "ms")
            self.ratio(f"slamd on {first} is as fast", figures["median_ms"] / ours, 2.5)

    def opencv_ms(self) -> float:
        cv2.setNumThreads(1)
        matcher = stereo_truth.opencv_matcher(self.disparities)
        left, right = (stereo_truth.grey(self.words[side]) for side in pairs.SIDES)
        result = matcher.compute(left, right)
        times_s: list[float] = []
        while len(times_s) < 3 or sum(times_s) < self.options.seconds / 2:
            start = time.perf_counter()
            matcher.compute(left, right, result)
            times_s.append(time.perf_counter() - start)
        return 1000 * statistics.median(times_s)

    def on_cpu(self) -> None:
        theirs = self.opencv_ms()
        self.report.row(f"OpenCV {cv2.__version__} SGBM 3WAY, 1 thread", theirs, "ms")
        one = self.slamd_ms("slamd, 1 thread", "--device=cpu", "--set=threads=1")
        self.ratio("as fast as OpenCV", theirs / one, 3)
        for threads in sorted({2, min(CORES, 8)} - {1}):
            many = self.slamd_ms(f"slamd, {threads} threads", "--device=cpu", f"--set=threads={threads}")
            self.ratio("as fast as on 1 thread", one / many, 1.7 if threads == 2 else -math.inf)


def report_accuracy(report: Report) -> None:
    os.environ.setdefault("SLAMD_LIBRARY", str(harness.SLAMD.with_name("libslamd.so")))
    for name, (read, folder) in stereo_truth.SETS.items():
        report.section(f"Right pixels on {name}, with holes as wrong")
        for scene in read(folder):
            pair = (scene.left, scene.right, scene.max_disparity)
            theirs = scene.right_percent(stereo_truth.opencv_disparity(*pair))
            ours = scene.right_percent(stereo_truth.slamd_disparity(*pair))
            report.row(f"{scene.name}, within {scene.tolerance_px} px: OpenCV", theirs, "%")
            report.row("  slamd", ours, "%", least=round(theirs, 2))


def main() -> None:
    options = parse_arguments()
    report = Report(options.json)
    for view, disparities in CASES.items() if {"gpu", "cpu"} & set(options.only) else ():
        report.section(f"{view}, {disparities} disparities")
        with tempfile.TemporaryDirectory() as folder:
            race = Race(options, report, view, Path(folder))
            if "gpu" in options.only:
                race.on_gpu()
            if "cpu" in options.only:
                race.on_cpu()
    if "accuracy" in options.only:
        report_accuracy(report)


if __name__ == "__main__":
    main()

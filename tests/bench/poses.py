"""The time from host pixels to the pose on a GPU, beside cuVSLAM and a release in the same run.

PYTHONPATH=tests python tests/bench/poses.py [--euroc FOLDER] [--beside SLAMD] [--cuvslam COMMAND] [--json FILE]

The command tracks at 500 frames a second, and prints a line of JSON with "mean_ms", "p99_ms" and "lost", a count of
frames. In it, {folder} holds rectified pairs as left/0.pgm, right/0.pgm and so on, whose rig is {fx}, {fy}, {cx},
{cy} and {baseline}.
"""

import argparse
import math
import statistics
import tempfile
from pathlib import Path
from typing import Any

import harness
import pairs
import scenes
from figures import Figures, Report, make_parser, measure_peer, slamd_bench

BENCH_PAIRS = 32  # as many as slamd bench takes
POSE_ONLY = "--set=surf.enabled=false"
MOST_POSE_MS, MOST_KITTI_P99_MS, MOST_TOGETHER_MS = 0.13, 0.3, 0.2


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("--euroc", type=Path, default=harness.DATA / "euroc/MH_01_easy", metavar="FOLDER")
    parser.add_argument("--beside", type=Path, metavar="SLAMD", help="a release to measure too")
    parser.add_argument("--cuvslam", metavar="COMMAND")
    parser.add_argument("--seconds", type=float, default=3, help="for each run of slamd bench")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of so many")
    return parser.parse_args()


def medians(runs: list[Any]) -> Any:
    """Of each number in figures that are laid out alike."""
    if isinstance(runs[0], dict):
        return {key: medians([run[key] for run in runs]) for key in runs[0]}
    return statistics.median(runs) if isinstance(runs[0], (int, float)) else runs[0]


def write_rectified(sequence: Path, folder: Path) -> dict[str, object]:
    """The pairs as slamd rectifies them. Returns the words for a peer's command."""
    images, rig = scenes.rectified(sequence, BENCH_PAIRS)
    scenes.write_pairs(folder, images)
    return {"folder": folder, **rig}


class Comparison:
    """slamd chooses its own device, so that the times include what failover costs."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.report = options, Report(options.json)

    def bench(self, *arguments: object) -> Figures:
        figures: Figures = medians([slamd_bench(self.options.seconds, *arguments) for _ in range(self.options.runs)])
        return figures

    def slamd(self, *arguments: object, most_pose_ms: float, most_p99_ms: float, most_ms: float) -> Figures:
        ours = self.bench(*arguments)
        paced, row = ours["paced"], self.report.row
        row(f"to the pose at 500 a second, on {ours['device']}", paced["pose"]["mean_ms"], "ms", most=most_pose_ms)
        row("  median", paced["pose"]["median_ms"], "ms")
        row("  p99", paced["pose"]["p99_ms"], "ms", most=most_p99_ms)
        row("  without each lap's first two", paced["later_pose"]["mean_ms"], "ms")
        row("  their p99", paced["later_pose"]["p99_ms"], "ms")
        row("  back to back", ours["pose"]["mean_ms"], "ms")
        row("to the whole result at 500 a second", paced["mean_ms"], "ms")
        row("  back to back", ours["mean_ms"], "ms", most=most_ms)
        row("with several pairs in flight", ours["pairs_per_second"], "pairs/s")
        if self.options.beside:
            with harness.using(self.options.beside):
                release = self.bench(*arguments)
            row("the release: to the whole result, back to back", release["mean_ms"], "ms")
            row("  with several pairs in flight", release["pairs_per_second"], "pairs/s")
        return ours

    def pose(self, title: str, sequence: Path, most_p99_ms: float = math.inf) -> None:
        self.report.section(title)
        ours = self.slamd(sequence, POSE_ONLY, most_pose_ms=MOST_POSE_MS, most_p99_ms=most_p99_ms, most_ms=math.inf)
        labels = {"race": "pose", "size": f"{ours['width']}x{ours['height']}"}
        pose = self.report.keep(ours["paced"]["pose"], system="slamd", device_name=ours["device_name"], **labels)
        if not self.options.cuvslam:
            return
        with tempfile.TemporaryDirectory() as folder:
            words = write_rectified(sequence, Path(folder))
            peer = medians([measure_peer(self.options.cuvslam, words) for _ in range(self.options.runs)])
        self.report.keep(peer, system="cuVSLAM", **labels)
        self.report.row(f"cuVSLAM without an IMU, {peer['lost']} frames lost", peer["mean_ms"], "ms")
        self.report.row("  p99", peer["p99_ms"], "ms")
        self.report.row("  slamd is as fast", peer["mean_ms"] / pose["mean_ms"], "times")

    def together(self, title: str, sequence: Path) -> None:
        self.report.section(title)
        self.slamd(sequence, most_pose_ms=math.inf, most_p99_ms=math.inf, most_ms=MOST_TOGETHER_MS)


def main() -> None:
    options = parse_arguments()
    comparison = Comparison(options)
    comparison.pose("KITTI, SURF off", pairs.KITTI, MOST_KITTI_P99_MS)
    comparison.pose("EuRoC with its IMU, SURF off", options.euroc)
    comparison.together("KITTI with SURF and stereo", pairs.KITTI)
    comparison.together("EuRoC with its IMU, SURF and stereo", options.euroc)


if __name__ == "__main__":
    main()

"""A whole run with all its threads on one core, reading included, beside a release and peers in the same run.

PYTHONPATH=tests python tests/bench/one_core.py [--euroc FOLDER] [--beside SLAMD] [--cpu-surf COMMAND] [--viso2 COMMAND]

The first command is as for peers.py. In the second, {sequence} becomes a KITTI sequence's folder.
"""

import argparse
import math
import os
import statistics
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import harness
import pairs
from figures import FEATURES_ONLY, PROGRAMS, Report, make_parser, measure, measure_peer, pair_times_ms, slamd_bench
from playing import looping

ONE_THREAD = ["--device=cpu", "--set=threads=1", "--speed=max"]
BENCH_SECONDS = 1.5


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("--euroc", type=Path, default=harness.DATA / "euroc/MH_01_easy", metavar="FOLDER")
    parser.add_argument("--beside", type=Path, metavar="SLAMD", help="a release to measure too")
    parser.add_argument("--cpu-surf", metavar="COMMAND", help="measures OpenCV's SURF")
    parser.add_argument("--viso2", metavar="COMMAND", help="measures libviso2")
    parser.add_argument("--frames", type=int, default=120, help="for each run")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of so many")
    return parser.parse_args()


def pose_ms(arguments: Sequence[object], frames: int) -> float:
    flags = [*ONE_THREAD, "--set=surf.enabled=false", "--set=source.loop=true", "--endpoint=none"]
    return pair_times_ms([*arguments, *flags, f"--trajectory={os.devnull}"], frames)[0]


def features_ms(arguments: Sequence[object], frames: int) -> float:
    with looping([*arguments, *FEATURES_ONLY, *ONE_THREAD, f"--set=source.count={frames}"]) as (slamd, endpoint):
        got = measure(PROGRAMS / "subscriber_rate", endpoint, frames)
        assert slamd.wait() == 0 and got["frames"] == frames, slamd.stderr
    return float(1000 * got["seconds"] / (frames - 1))


def compare(report: Report, options: argparse.Namespace, run_ms: Callable[[], float], most_percent: float) -> float:
    """The builds take turns, so that a change of the machine's speed reaches both."""
    ours, theirs = [], []
    for _ in range(options.runs):
        ours.append(run_ms())
        if options.beside:
            with harness.using(options.beside):
                theirs.append(run_ms())
    ours_ms = statistics.median(ours)
    report.row("slamd", ours_ms, "ms")
    if theirs:
        report.row("the release", statistics.median(theirs), "ms")
        report.row("  slamd over the release", 100 * ours_ms / statistics.median(theirs), "%", most=most_percent)
    return ours_ms


def report_poses(report: Report, options: argparse.Namespace, folder: Path) -> None:
    pairs.write(pairs.KITTI_SIZE, folder, count=None)
    inputs: dict[str, list[object]] = {
        "KITTI from PGM files": [folder, f"--set=camera.calibration={pairs.KITTI / 'calib.txt'}"],
        "EuRoC from PNG files, with its IMU": [options.euroc],
        "KITTI from PNG files": [pairs.KITTI],
    }
    for name, arguments in inputs.items():
        report.section(f"Poses, {name}")
        compare(report, options, partial(pose_ms, arguments, options.frames), 66.7)


def report_viso2(report: Report, command: str) -> None:
    report.section("Poses, KITTI, without reading")
    ours = slamd_bench(BENCH_SECONDS, pairs.KITTI, *ONE_THREAD, "--set=surf.enabled=false")
    peer = measure_peer(command, {"sequence": pairs.KITTI})
    report.row("slamd, to the whole result", ours["median_ms"], "ms")
    report.row("libviso2", peer["median_ms"], "ms")
    report.row("  slamd is as fast", peer["median_ms"] / ours["median_ms"], "times", least=5)


def report_features(report: Report, options: argparse.Namespace, view: pairs.View, folder: Path) -> None:
    report.section(f"SURF from PGM files of {view}, with a subscriber on that core")
    arguments = pairs.write(view, folder)
    if view == pairs.EUROC_SIZE:
        arguments = [str(folder), pairs.EUROC_CALIBRATION]
    most_percent = 80 if view in (pairs.EUROC_SIZE, pairs.KITTI_SIZE) else math.inf
    ours_ms = compare(report, options, partial(features_ms, arguments, options.frames // 2), most_percent)
    if options.cpu_surf:
        peer = measure_peer(options.cpu_surf, {**pairs.peer_words(view, folder), "threads": 1})
        report.row("OpenCV, without reading", peer["median_ms"], "ms")
        report.row("  slamd is as fast", peer["median_ms"] / ours_ms, "times", least=25)


def main() -> None:
    options = parse_arguments()
    report = Report(options.json)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        report_poses(report, options, Path(folder) / "drive")
        if options.viso2:
            report_viso2(report, options.viso2)
        for view in pairs.VIEWS:
            report_features(report, options, view, Path(folder) / str(view))


if __name__ == "__main__":
    main()

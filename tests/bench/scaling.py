"""How time and memory grow with ten times the pixels, and with ten times the keypoints.

PYTHONPATH=tests python tests/bench/scaling.py [--devices cuda cpu] [--json FILE]

Memory is the daemon's while it plays to a subscriber, less what it takes for tiny images: its libraries, and a GPU's
context, would otherwise hide the growth. A GPU's is read with nvidia-smi, so nothing else may be using one.
"""

import argparse
import math
import subprocess
import tempfile
from pathlib import Path

import harness
import pairs
from figures import FEATURES_ONLY, Report, make_parser, slamd_bench
from memory import memory_mb
from playing import looping

FRAMES = 60
MOST_GROWTH = 11
TINY = pairs.View(pairs.EUROC, 16, 16)
TENFOLD = pairs.View(pairs.EUROC, *(round(side * math.sqrt(10)) for side in (752, 480)))

# The smaller and the larger case, each as its images and its surf.max_features.
CASES = {
    "pixels": [(pairs.EUROC_SIZE, 1000), (TENFOLD, 1000)],
    "keypoints": [(pairs.LARGE, 1000), (pairs.LARGE, 10000)],
}


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("--devices", nargs="+", default=["cuda", "cpu"], metavar="SELECTOR")
    parser.add_argument("--seconds", type=float, default=3, help="for each run of slamd bench")
    return parser.parse_args()


def gpu_memory_mb() -> float:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query).split())) * 2**20 / 1e6


def memories_mb(arguments: list[str], device: str) -> dict[str, float]:
    with looping([*arguments, "--speed=max"]) as (slamd, endpoint):
        with harness.Subscriber(endpoint, ["features"], rcvhwm=8) as subscriber:
            for _ in range(FRAMES):
                subscriber.receive()
            host = {"host memory": memory_mb(slamd, "VmHWM")}
            return {**host, "GPU memory": gpu_memory_mb()} if device.startswith("cuda") else host


def report_device(report: Report, device: str, folder: Path, seconds: float) -> None:
    def arguments(view: pairs.View, max_features: int) -> list[str]:
        flags = [f"--device={device}", f"--set=surf.max_features={max_features}", *FEATURES_ONLY]
        return [*pairs.write(view, folder / str(view)), *flags]

    report.section(f"On {device}, with images of {TINY}")
    fixed_mb = memories_mb(arguments(TINY, 1), device)
    for kind, size_mb in fixed_mb.items():
        report.row(kind, size_mb, "MB")
    for what, cases in CASES.items():
        report.section(f"On {device}, ten times the {what}")
        costs = []
        for case in cases:
            figures = report.keep(slamd_bench(seconds, *arguments(*case)))
            report.row(f"{case[0]}, {figures['keypoints']:.0f} keypoints", figures["median_ms"], "ms")
            costs.append({"time": figures["median_ms"]})
            for kind, size_mb in memories_mb(arguments(*case), device).items():
                costs[-1][kind] = size_mb - fixed_mb[kind]
                report.row(f"  more {kind}", costs[-1][kind], "MB")
        for kind, smaller in costs[0].items():
            report.row(f"growth of {kind}", costs[1][kind] / smaller, "times", most=MOST_GROWTH)


def main() -> None:
    options = parse_arguments()
    report = Report(options.json)
    with tempfile.TemporaryDirectory() as folder:
        for device in options.devices:
            report_device(report, device, Path(folder), options.seconds)


if __name__ == "__main__":
    main()

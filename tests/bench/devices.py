"""OpenCL, and CUDA under a small GPU's limits, beside CUDA at its best on the same GPU.

PYTHONPATH=tests python tests/bench/devices.py [--opencl SELECTOR] [--json FILE]
"""

import math

import pairs
from figures import FEATURES_ONLY, Report, make_parser, slamd_bench

WORK = {
    "KITTI, features": [pairs.KITTI, *FEATURES_ONLY],
    "KITTI, everything": [pairs.KITTI],
    "EuRoC in flight, everything": [pairs.EUROC_MOVING],
}


def small(threads: int) -> list[str]:
    return [f"--set=limits.block_threads={threads}", "--set=limits.shared_kib=16"]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--opencl", default="opencl::gpu", metavar="SELECTOR")
    parser.add_argument("--seconds", type=float, default=2, help="for each run of slamd bench")
    options = parser.parse_args()
    rivals = [
        ("CUDA, 256 threads and 16 KiB", ["--device=cuda", *small(256)], 2),
        ("CUDA, 64 threads and 16 KiB", ["--device=cuda", *small(64)], math.inf),
        ("OpenCL", [f"--device={options.opencl}"], 3),
    ]
    report = Report(options.json)
    for title, arguments in WORK.items():
        report.section(title)
        best_ms = slamd_bench(options.seconds, *arguments, "--device=cuda")["median_ms"]
        report.row("CUDA", best_ms, "ms")
        for name, flags, most in rivals:
            time_ms = slamd_bench(options.seconds, *arguments, *flags)["median_ms"]
            report.row(name, time_ms, "ms")
            report.row("  over CUDA's best", time_ms / best_ms, "times", most=most)


if __name__ == "__main__":
    main()

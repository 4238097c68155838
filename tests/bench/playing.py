"""The whole daemon, from files to one subscriber of `features`: its rate, and its use of the CPU at 20 Hz.

PYTHONPATH=tests python tests/bench/playing.py [--device cuda] [--only uncompressed png paced] [--json FILE]
"""

import argparse
import contextlib
import ctypes
import math
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import harness
import pairs
from figures import CORES, FEATURES_ONLY, PROGRAMS, WARM_UP_FRAMES, Report, make_parser, measure

PARTS = ["uncompressed", "png", "paced"]
SUBSCRIBERS = {
    "C": [PROGRAMS / "subscriber_rate"],
    "pyzmq": [Path(sys.executable), Path(__file__).with_name("subscriber_rate.py")],
    "slamd.subscribe": [Path(sys.executable), Path(__file__).with_name("client_rate.py")],
}
LEAST_HZ = {"slamd.subscribe": 2000}
PACE_HZ = 20


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("--device", default="cuda", metavar="SELECTOR")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--frames", type=int, default=20000, help="for each of the highest rates")
    parser.add_argument("--seconds", type=float, default=5, help="for each reading of CPU use, and for libpng")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to slamd")
    return parser.parse_args()


@contextlib.contextmanager
def looping(arguments: Sequence[object], transport: str = "ipc") -> Iterator[tuple[harness.Process, str]]:
    """slamd, about to play its input over and over, and the endpoint where it waits for one subscriber."""
    with tempfile.TemporaryDirectory() as folder:
        endpoint = f"ipc://{folder}/slamd" if transport == "ipc" else harness.free_endpoint()
        with harness.Process(*arguments, "--set=source.loop=true", "--wait-for=1", f"--endpoint={endpoint}") as slamd:
            slamd.wait_for_log("waiting for 1 subscriber")
            yield slamd, endpoint


def report_rate(
    report: Report, arguments: Sequence[object], frames: int, transport: str, language: str, least: float = -math.inf
) -> float:
    with looping([*arguments, "--speed=max", f"--set=source.count={frames}"], transport) as (slamd, endpoint):
        got = report.keep(measure(*SUBSCRIBERS[language], endpoint, frames), transport=transport, subscriber=language)
        assert slamd.wait() == 0, slamd.stderr
    rate_hz = float((got["frames"] - 1) / got["seconds"])
    name = f"{transport}, to {language}, {got['bytes'] / got['frames'] / 1000:.0f} kB a message"
    report.row(name, rate_hz, "pairs/s", least=least)
    report.row(f"  lost, of {frames}", frames - got["frames"], "frames", most=0)
    return rate_hz


def report_png(report: Report, flags: list[str], options: argparse.Namespace) -> None:
    report.section(f"From KITTI's PNG files, on {CORES} cores")
    paths = [*pairs.image_paths(pairs.KITTI, 0), *pairs.image_paths(pairs.KITTI, 1)]
    libpng_hz = measure(PROGRAMS / "libpng_rate", CORES, options.seconds, *paths)["images_per_second"] / 2
    report.row("libpng, decoding and nothing else", libpng_hz, "pairs/s")
    rate_hz = report_rate(report, [pairs.KITTI, *flags, *FEATURES_ONLY], options.frames // 2, "ipc", "C")
    report.row("  as fast as libpng", rate_hz / libpng_hz, "times", least=2)


def cpu_time_s(process: harness.Process) -> float:
    """By the process's own clock: /proc counts in steps of 10 ms, ten frames' worth."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(process.popen.pid, ctypes.byref(clock)) == 0, process.stderr
    return time.clock_gettime(clock.value)


def cpu_percent(arguments: Sequence[object], seconds: float) -> float:
    """Of one core, over all threads."""
    readings = []
    with looping(arguments) as (slamd, endpoint), harness.Subscriber(endpoint, ["features"]) as subscriber:
        for frames in (WARM_UP_FRAMES, round(seconds * PACE_HZ)):
            for _ in range(frames):
                subscriber.receive()
            readings.append((cpu_time_s(slamd), time.monotonic()))
    (first_cpu_s, first_s), (last_cpu_s, last_s) = readings
    return 100 * (last_cpu_s - first_cpu_s) / (last_s - first_s)


def report_paced(report: Report, uncompressed: list[str], flags: list[str], seconds: float) -> None:
    report.section(f"CPU use at {PACE_HZ} Hz, of one core")
    inputs: dict[str, tuple[Sequence[object], float]] = {
        f"uncompressed {pairs.EUROC_SIZE}, features": ([*uncompressed, *FEATURES_ONLY], 5),
        "EuRoC's PNG files, rectified, features": ([pairs.EUROC, *FEATURES_ONLY], 5),
        "EuRoC's PNG files, everything on": ([pairs.EUROC], 5),
        "KITTI's PNG files, features": ([pairs.KITTI, "--speed=2", *FEATURES_ONLY], math.inf),  # recorded at 10 Hz
    }
    for name, (arguments, most) in inputs.items():
        report.row(name, cpu_percent([*arguments, *flags], seconds), "%", most=most)


def main() -> None:
    options = parse_arguments()
    report = Report(options.json)
    flags = [f"--device={options.device}", *(f"--set={text}" for text in options.set)]
    with tempfile.TemporaryDirectory() as folder:
        uncompressed = pairs.write(pairs.EUROC_SIZE, Path(folder), count=None)
        if "uncompressed" in options.only:
            report.section(f"From uncompressed {pairs.EUROC_SIZE} files")
            arguments = [*uncompressed, *FEATURES_ONLY, *flags]
            for language in SUBSCRIBERS:
                for transport in ("ipc", "tcp"):
                    report_rate(report, arguments, options.frames, transport, language, LEAST_HZ.get(language, 5000))
            report.section("From EuRoC's own files, with everything on")
            report_rate(report, [pairs.EUROC, *flags], options.frames // 4, "ipc", "C")
        if "png" in options.only:
            report_png(report, flags, options)
        if "paced" in options.only:
            report_paced(report, uncompressed, flags, options.seconds)


if __name__ == "__main__":
    main()

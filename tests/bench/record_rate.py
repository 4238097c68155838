"""Pairs a second with and without --record, the file's size, and how fast it is read again, in C and in Python.

PYTHONPATH=tests:clients/python python tests/bench/record_rate.py [--device cuda] [--frames 2000] [--folder DIR]
"""

import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import pairs
import slamd
from figures import WARM_UP_FRAMES, Report, make_parser, pair_times_ms, timed

# The topics, and the targets in pairs a second for recording on a GPU and for reading.
CASES = {
    "the default topics": ("[features, stereo, tracks, pose, keyframe]", 4000, 2000),
    "and images": ("[features, stereo, tracks, pose, keyframe, images]", -math.inf, -math.inf),
}
SINK = """
import sys, zmq
socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
for topic in ("features", "stereo", "tracks", "pose", "keyframe"):
    socket.subscribe(topic)
while True:
    socket.recv(copy=False)
"""


def report_run(report: Report, name: str, arguments: Sequence[object], frames: int, least: float = -math.inf) -> None:
    wall_ms, cpu_ms = pair_times_ms(arguments, frames)
    report.row(name, 1000 / wall_ms, "pairs/s", least=least)
    report.row("  CPU time a pair", cpu_ms, "ms")


def report_reading(report: Report, path: Path, least: float) -> None:
    """The median of three, from the page cache, with a look at every frame's descriptors."""
    times = []
    for _ in range(3):
        started, started_cpu = time.monotonic(), time.process_time()
        count = sum(bool(frame.features and frame.features.left.descriptors[-1].any()) for frame in slamd.read(path))
        times.append(((time.monotonic() - started) / count, (time.process_time() - started_cpu) / count))
    wall_s, cpu_s = sorted(times)[1]
    report.row("  read by slamd.read", 1 / wall_s, "pairs/s", least=least)
    report.row("    CPU time a pair", 1000 * cpu_s, "ms")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--device", default="cuda", metavar="SELECTOR")
    parser.add_argument("--frames", type=int, default=2000)
    parser.add_argument("--folder", type=Path, metavar="DIR", help="on the disk to record to")
    options = parser.parse_args()
    report = Report(options.json)
    report.section(f"From uncompressed {pairs.EUROC_SIZE} files, on {options.device}")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        path = Path(folder) / "run.mcap"
        arguments = pairs.write(pairs.EUROC_SIZE, Path(folder) / "pairs", count=None)[:1]
        arguments += [pairs.EUROC_CALIBRATION, f"--device={options.device}"]
        arguments += ["--speed=max", "--set=source.loop=true"]
        # What nobody takes is not computed, so the run without a recording needs a subscriber.
        endpoint = f"ipc://{folder}/slamd"
        subscriber = [sys.executable, "-c", SINK, endpoint]
        with subprocess.Popen(subscriber) as sink:
            try:
                report_run(
                    report, "to a subscriber", [*arguments, f"--endpoint={endpoint}", "--wait-for=1"], options.frames
                )
            finally:
                sink.kill()
        for name, (topics, least_written, least_read) in CASES.items():
            path.unlink(missing_ok=True)  # or the short run would pay for emptying it
            flags = ["--endpoint=none", f"--record={path}", "--overwrite", f"--set=record.topics={topics}"]
            report_run(report, f"recording {name}", [*arguments, *flags], options.frames, least_written)
            report.row("  in the file, a pair", path.stat().st_size / (WARM_UP_FRAMES + options.frames) / 1000, "kB")
            report.row("  read and checked by slamd info", path.stat().st_size / 1e6 / timed("info", path)[1], "MB/s")
            report_reading(report, path, least_read)


if __name__ == "__main__":
    main()

"""The reference back end against the truth: its error beside the odometry's, its loops, and its time.

PYTHONPATH=tests python tests/bench/backend.py FOLDER [DATA]... [--only PART...] [--case NAME]... [--picture FILE.png]

Recordings are made in FOLDER once, and reused. Rendering needs up to 2.4 GB there for a while.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from evo.tools import file_interface

import accuracy
import flights
import harness
import loops
import sequences
from sequences import Stereo

FRAMES, RATE_HZ = 1000, 20  # two laps
LEAST_REAL_FRAMES, MOST_REAL_FRAMES = 30, 300
KINDS = ["surf", "binary"]  # of features; the laps are run with each
PARTS = ["laps", "flight", "real", "live"]
SMALL = {"camera.width": 320, "camera.height": 240}
WIDE = {"camera.width": 752, "camera.height": 480, "camera.baseline": 0.3}

# The flags of `slamd sample`, the first frame played, and slamd's settings. Each frame has its own draw of the noise.
CASES: dict[str, tuple[list[str], int, dict[str, object]]] = {
    "noise2": (["--noise=2", "--exposure"], 0, {}),
    "noise8": (["--noise=8", "--exposure"], 0, {}),
    "noise2-later": (["--noise=2", "--exposure"], 1000, {}),
    "noise1": (["--noise=1"], 130, {}),
    "noise4-int8": (["--noise=4"], 270, {"surf.descriptors": "int8", "surf.length": 128}),
    "noise4-mover": (["--noise=4", "--exposure", "--mover"], 0, {}),
    "noise16": (["--noise=16", "--exposure"], 60, {}),
    "noise3-small": (["--noise=3", *harness.settings(SMALL)], 380, {}),
    "noise3-wide": (["--noise=3", "--exposure", *harness.settings(WIDE)], 0, {}),
}


def recorded(folder: Path, name: str, kind: str = "surf") -> tuple[Path, list[Any]]:
    truth = folder / f"{name}.txt"
    recordings = {each: folder / f"{name}-{each}.mcap" for each in KINDS}
    if not truth.exists():
        flags, first, settings = CASES[name]
        with tempfile.TemporaryDirectory(dir=folder) as images:
            accuracy.render(Path(images), f"--frames={first + FRAMES}", *flags)
            rig = Path(images, "rig.yaml")
            for each, recording in recordings.items():
                recording.unlink(missing_ok=True)
                values = {"source.first": first, f"{each}.enabled": "true", **settings}
                loops.record(recording, rig if rig.exists() else images, *harness.settings(values))
            shutil.copy(Path(images, "poses.txt"), truth)
    return recordings[kind], file_interface.read_kitti_poses_file(truth).poses_se3


def describe_errors(result: loops.Result, truth: list[Any], fitted: bool) -> str:
    played = [truth[index] for index in result.indices]
    before, after = (1000 * loops.error_m(played, path, fitted) for path in (result.odometry, result.adjusted))
    return f"odometry {before:.2f} mm, back end {after:.2f} mm, ratio {after / before:.2f}"


def describe_loops(result: loops.Result, truth: list[Any]) -> str:
    misses = loops.loop_misses(result.mapper, truth)
    worst_m, worst_degrees = misses.max(0, initial=0)
    return f"{len(misses)} loops, off by at most {1000 * worst_m:.0f} mm and {worst_degrees:.2f} degrees"


def describe_time(result: loops.Result) -> str:
    mean_ms, worst_ms = 1000 * result.keyframe_times_s.mean(0), 1000 * result.keyframe_times_s.max(0)
    return (
        f"{len(result.keyframe_times_s)} keyframes; CPU {mean_ms[0]:.0f} ms each, {worst_ms[0]:.0f} at worst, "
        f"{1000 * result.cpu_s / len(result.indices):.1f} a frame; wall {mean_ms[1]:.0f} and {worst_ms[1]:.0f}"
    )


def report_laps(folder: Path, name: str, kind: str) -> None:
    recording, truth = recorded(folder, name, kind)
    result = loops.run(recording)
    print(f"{name}, {kind}")
    for fitted in (True, False):
        print(f"  {'fitted' if fitted else 'from the origin'}: {describe_errors(result, truth, fitted)}")
    print(f"  {describe_loops(result, truth)}\n  {describe_time(result)}", flush=True)


def report_sequence(folder: Path, sequence: Stereo) -> None:
    recording = folder / f"{sequence.name}-{len(sequence.pairs)}.mcap"
    result = loops.run(recording if recording.exists() else loops.record_sequence(recording, sequence))
    truth = list(sequence.truth)
    print(f"{sequence.name}, {len(truth)} frames\n  fitted: {describe_errors(result, truth, fitted=True)}")
    print(f"  {len(result.mapper.loops)} loops\n  {describe_time(result)}", flush=True)


def report_flight(folder: Path, flight: Path) -> None:
    images = folder / "flight"
    lit = sequences.euroc(images if images.exists() else flights.render(images, flight))
    dark = flights.darkened(lit, flights.one_second_in_five(len(lit.pairs)), folder)
    dark.name += "-dark"
    for sequence in (lit, dark):
        report_sequence(folder, sequence)


def report_live(recording: Path) -> None:
    """A replay at 20 Hz waits for a slow subscriber, so its duration shows whether it was held back."""
    endpoint = harness.free_endpoint()
    code = "import sys; from slamd.backend.cli import main; sys.exit(main())"
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-c", code, endpoint]
        with subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE, text=True) as backend:
            replay = harness.command("replay", recording, "--endpoint", endpoint, "--wait-for=1")
            ended_s, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
            log = backend.communicate()[1]
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert replay.returncode == backend.returncode == 0, replay.stderr + log
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"live, {FRAMES / RATE_HZ:.0f} s of input\n  {replay.stderr.splitlines()[-1]}\n  {log.splitlines()[-1]}")
    print(f"  it ended {time.monotonic() - ended_s:.1f} s after slamd, and took {cpu_s:.1f} s of CPU time")


def draw(recording: Path, truth: list[Any], path: Path) -> None:
    from matplotlib.figure import Figure

    result = loops.run(recording)
    played = np.linalg.inv(truth[result.indices[0]]) @ np.array([truth[index] for index in result.indices])
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    above, errors = figure.subplots(1, 2)
    points, places = result.mapper.parts()[0].points, np.array(result.adjusted)[:, :3, 3]
    above.scatter(points[:, 0], points[:, 2], s=0.4, c="0.35", linewidths=0)
    above.plot(places[:, 0], places[:, 2], "C0")
    reach = np.ptp(places, axis=0).max() * 1.3 * np.array([-1, 1])
    above.set(xlim=places[:, 0].mean() + reach, ylim=places[:, 2].mean() + reach, aspect="equal")
    above.set(title="Map and path from above (rendered data)", xlabel="x, m", ylabel="z, m")
    for name, poses, colour in (("odometry", result.odometry, "C1"), ("back end", result.adjusted, "C0")):
        misses_mm = 1000 * np.linalg.norm((poses - played)[:, :3, 3], axis=1)
        errors.plot(result.indices, misses_mm, colour, label=name, linewidth=1)
    closed = [loop.new_index for loop in result.mapper.loops]
    errors.plot(closed, np.zeros(len(closed)), "k|", label="loop closed")
    errors.set(title="Distance from the truth", xlabel="frame", ylabel="mm")
    errors.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", nargs="*", type=Path, help="searched as well as the tests' real data")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--case", action="append", choices=CASES, help="the first also serves live and the picture")
    parser.add_argument("--picture", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    names, flight = options.case or list(CASES), harness.DATA / "euroc/V1_02_medium"
    for name in names if "laps" in options.only else ():
        for kind in KINDS:
            report_laps(options.folder, name, kind)
    if "flight" in options.only and flight.exists():
        report_flight(options.folder, flight)
    elif "flight" in options.only:
        print(f"flight skipped: no data at {flight}")
    for data in (harness.DATA, *options.data) if "real" in options.only else ():
        for sequence in sequences.find(data):
            if len(sequence.pairs) >= LEAST_REAL_FRAMES:
                report_sequence(options.folder, sequence.part(range(min(len(sequence.pairs), MOST_REAL_FRAMES))))
    if "live" in options.only:
        report_live(recorded(options.folder, names[0])[0])
    if options.picture:
        draw(*recorded(options.folder, names[0]), options.picture)


if __name__ == "__main__":
    main()

"""The accuracy of the odometry on every sequence with a truth in these folders, beside another slamd's.

PYTHONPATH=tests python tests/bench/odometry.py [FOLDER]... [--beside SLAMD] [--plots FOLDER]

docs/odometry.md defines the figures.
"""

import argparse
import dataclasses
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gmean

import accuracy
import flights
import harness
import measures
import rooms
import sequences
from sequences import Stereo

LEAST_DRIVE_SPEED_M_S = 2
COLUMNS = ["", "ATE, mm", "Scaled", "Drift, %, °/100 m", "Repeatability, %", "NEES, over 16.8", "LOST", "Up, °"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, help="searched as well as the tests' real data")
    parser.add_argument("--beside", type=Path, metavar="SLAMD", help="another build, such as the last release")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="gets a picture of each path")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the sequences whose names hold this")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to slamd")
    return parser.parse_args()


def real_cases(folders: list[Path]) -> Iterator[tuple[Stereo, bool]]:
    """Each sequence, and whether its IMU is played."""
    for sequence in (found for folder in folders for found in sequences.find(folder) if len(found.pairs) > 3):
        sequence.name += f" ({len(sequence.pairs)} pairs)"
        parts = [sequence]
        if sequence.mav0 and len(sequence.pairs) >= 500:
            parts += [sequence.part(range(0, len(sequence.pairs), n), f", every {n}th") for n in (4, 10)]
        if sequence.tum:
            parts += [sequence.part(range(0, len(sequence.pairs), 2), ", every second")]
            parts += [dataclasses.replace(sequence.backward(), name=f"{sequence.name}, backward")]
        yield from ((part, with_imu) for part in parts for with_imu in ([False, True] if sequence.mav0 else [False]))


def rendered_cases(folders: list[Path], scratch: Path, only: str) -> Iterator[tuple[Stereo, bool]]:
    """The lap, a room, and each flight that has a log and a truth but no images: 25 s in stereo, and 15 s in RGB-D."""
    for name, flags in (("rendered lap", []), ("rendered lap with a mover", ["--mover"])):
        if only in name:
            yield sequences.kitti(accuracy.render(scratch / name, *accuracy.HARD_LAP, *flags), name), False
    for motion in ("hand-held", "walking", "driving", "vibrating"):
        for fault, readout_s, lag_s in (("rolling shutter", 0.03, 0.0), ("the right 12 ms late", 0.0, 0.012)):
            if only in (name := f"rendered room, {motion}, {fault}"):
                yield rooms.clip(rooms.PATHS[motion], readout_s, 120, lag_s).write(scratch / name, name), False
    for flight in (log.parents[2] for folder in folders for log in sorted(folder.rglob(flights.IMU))):
        name = f"rendered {flight.name}"
        if not (flight / flights.TRUTH).exists() or (flight / "mav0/cam0").exists():
            continue
        if only in (rgbd := f"{name}, RGB-D"):
            written = flights.render(scratch / rgbd, flight, "--layout=tum-rgbd", "--holes=10", frames=300)
            yield sequences.tum_rgbd(written, rgbd), False
        if only in name:
            lit = sequences.euroc(flights.render(scratch / name, flight), name)
            dark = flights.darkened(lit, flights.one_second_in_five(len(lit.pairs)), scratch / name)
            dark.name += ", dark 1 s in 5"
            yield from ((sequence, with_imu) for sequence in (lit, dark) for with_imu in (False, True))


def describe_nees(squares: np.ndarray) -> str:
    return f"{np.median(squares):.1f}, {np.mean(squares > measures.CHI_SQUARED_6_AT_99_PERCENT):.0%}"


def measure(
    sequence: Stereo, with_imu: bool, program: Path, flags: list[str]
) -> tuple[np.ndarray, list[str], list[float]]:
    """The poses, the table's cells, and each stretch's repeatability."""

    def play(played: Stereo) -> measures.Estimate:
        return measures.estimate(played, "--set=threads=1", *flags, with_imu=with_imu, program=program)

    run, truth, gaps, nees = play(sequence), sequence.truth, [], ""
    duration_s = (sequence.times_ns[-1] - sequence.times_ns[0]) / 1e9
    if sequence.name.startswith("rendered"):
        squares, is_lost = measures.nees(truth, run), run.is_lost[1:]
        nees = describe_nees(squares[~is_lost]) + (f"; LOST {describe_nees(squares[is_lost])}" if is_lost.any() else "")
    elif sequence.tum:
        nees = describe_nees(measures.forward_backward_nees(run, play(sequence.backward())))
        if duration_s > 2:
            nees += f"; 1 s {describe_nees(measures.stretch_nees(truth, run, round(len(truth) / duration_s)))}"
    elif measures.distances_m(truth)[-1] > LEAST_DRIVE_SPEED_M_S * duration_s:
        nees = describe_nees(measures.forward_backward_nees(run, play(sequence.backward())))
        for first in range(0, len(truth) - measures.STRETCH_FRAMES + 1, measures.STRETCH_FRAMES - 1):
            gaps.append(measures.repeatability(*(play(half).poses for half in measures.halves(sequence, first))))
    drift = measures.drift(truth, run.poses) if sequence.has_true_axes else None
    cells = [f"{1000 * measures.ate_m(truth, run.poses, fits_scale):.1f}" for fits_scale in (False, True)]
    cells += [f"{100 * drift[0]:.2f}, {drift[1]:.2f}" if drift else "", f"{100 * gmean(gaps):.3f}" if gaps else ""]
    cells += [nees, str(run.is_lost.sum()), f"{measures.up_error_deg(sequence, run):.2f}" if with_imu else ""]
    return run.poses, cells, gaps


def plot(title: str, truth: np.ndarray, paths: dict[str, np.ndarray], file: Path) -> None:
    """The paths across the truth's two widest axes, and their errors."""
    figure = Figure(figsize=(11, 5), layout="constrained")
    above, errors = figure.subplots(1, 2)
    positions = truth[:, :3, 3]
    axes = np.sort(np.argsort(positions.std(0))[1:])
    above.plot(*positions[:, axes].T, "k", linewidth=3, alpha=0.3, label="truth")
    for name, poses in paths.items():
        fitted = measures.aligned(truth, poses).positions_xyz
        above.plot(*fitted[:, axes].T, linewidth=1, label=name)
        errors.plot(np.linalg.norm(fitted - positions, axis=1))
    above.set(title=title, xlabel="m", ylabel="m", aspect="equal", adjustable="datalim")
    above.legend()
    errors.set(xlabel="frame", ylabel="error after a rigid fit, m", ylim=(0, None))
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file)


def main() -> None:
    options = parse_arguments()
    folders, flags = [harness.DATA, *options.folders], [f"--set={text}" for text in options.set]
    programs = {"slamd": harness.SLAMD, **({"beside": options.beside} if options.beside else {})}
    all_gaps = defaultdict(list)
    print(f"|{' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = []
        for cases in (real_cases(folders), rendered_cases(folders, Path(scratch), options.only)):
            for sequence, with_imu in (case for case in cases if options.only in case[0].name):
                # The other build may not know of an IMU, or of depth.
                names = ["slamd"] if with_imu or sequence.tum else programs
                runs = {name: pool.submit(measure, sequence, with_imu, programs[name], flags) for name in names}
                jobs.append((sequence.name + ", IMU" * with_imu, sequence.truth, runs))
        for title, truth, runs in jobs:
            for name, run in runs.items():
                _, cells, gaps = run.result()
                all_gaps[name] += gaps
                print(f"| {title if name == 'slamd' else '  beside'} | {' | '.join(cells)} |", flush=True)
            if options.plots:
                plot(
                    title, truth, {name: run.result()[0] for name, run in runs.items()}, options.plots / f"{title}.png"
                )
    for name, gaps in all_gaps.items():
        if gaps:
            print(f"\nRepeatability of {name}: {gmean(gaps):.3%} over {len(gaps)} stretches")


if __name__ == "__main__":
    main()

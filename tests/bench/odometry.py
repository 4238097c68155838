"""The accuracy of slamd's odometry, measured with evo, beside that of any peers.

PYTHONPATH=tests python tests/bench/odometry.py [SEQUENCE]... [--peer COMMAND]... [--only kitti euroc rendered]

A peer is a command that is given a KITTI sequence's folder, in place of the word {} or else last, and prints a pose
a pair in KITTI's format.
"""

import argparse
import functools
import io
import shlex
import tempfile
from pathlib import Path

from evo.core.trajectory import PosePath3D
from evo.tools import file_interface

import accuracy
import harness

PARTS = ["kitti", "euroc", "rendered"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "sequences",
        nargs="*",
        type=Path,
        default=[harness.DATA / "kitti/sequences/06"],
        help="KITTI sequences, each with its truth in poses.txt or ../../poses/NAME.txt",
    )
    parser.add_argument("--peer", action="append", default=[], metavar="COMMAND")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to slamd")
    return parser.parse_args()


def peer_path(command: str, sequence: Path) -> PosePath3D:
    words = shlex.split(command)
    words = words if "{}" in words else [*words, "{}"]
    printed = accuracy.run_to_end(sequence if word == "{}" else word for word in words)
    return file_interface.read_kitti_poses_file(io.StringIO(printed))


def is_there(path: Path) -> bool:
    if not path.exists():
        print(f"\nskipped: no data at {path}")
    return path.exists()


def report_sequence(title: str, sequence: Path, systems: dict[str, accuracy.Odometry]) -> None:
    truth = accuracy.kitti_truth(sequence)
    print(f"\n{title}: {truth.num_poses} pairs, {truth.path_length:.1f} m\n  end error  repeatability")
    for name, odometry in systems.items():
        end_error = accuracy.end_error(truth, odometry(sequence))
        print(f"  {end_error:9.3%}  {accuracy.repeatability(odometry, sequence, truth):13.3%}  {name}", flush=True)


def report_euroc(dataset: Path, flags: list[str]) -> None:
    errors_m = accuracy.euroc_errors_m(dataset, accuracy.slamd_path(dataset, *flags, format_name="tum"))
    print(f"\n{dataset}: {len(errors_m)} pairs with truth")
    print(f"  {1000 * accuracy.root_mean_square(errors_m):.1f} mm RMS, {1000 * errors_m.max():.1f} mm at most  slamd")


def main() -> None:
    options = parse_arguments()
    flags = [f"--set={text}" for text in options.set]
    systems: dict[str, accuracy.Odometry] = {"slamd": lambda sequence: accuracy.slamd_path(sequence, *flags)}
    systems.update({command: functools.partial(peer_path, command) for command in options.peer})
    if "kitti" in options.only:
        for sequence in filter(is_there, options.sequences):
            report_sequence(str(sequence), sequence, systems)
    if "euroc" in options.only:
        for dataset in filter(
            is_there, [harness.DATA / "euroc" / name for name in ("V1_01_easy", "V1_01_easy_moving")]
        ):
            report_euroc(dataset, flags)
    if "rendered" in options.only:
        for effects in (accuracy.HARD_LAP, [*accuracy.HARD_LAP, "--mover"]):
            with tempfile.TemporaryDirectory() as folder:
                report_sequence(f"rendered, {' '.join(effects)}", accuracy.render(Path(folder), *effects), systems)


if __name__ == "__main__":
    main()

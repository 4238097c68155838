"""What the speed benchmarks share: running the programs that measure, and a report of figures against targets."""

import argparse
import json
import math
import os
import resource
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Optional

import harness

PROGRAMS = harness.SLAMD.parent / "tests/bench"
CORES = len(os.sched_getaffinity(0))
FEATURES_ONLY = ["--set=stereo.enabled=false", "--set=tracking.enabled=false"]
WARM_UP_FRAMES = 30  # the diagnosis looks at the first pairs

Figures = dict[str, Any]


def make_parser(description: Optional[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    return parser


def measure(*words: object) -> Figures:
    """Runs a command, and reads the last line of its output or its log that is a JSON object."""
    command = [str(word) for word in words]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    lines = [line for line in f"{ended.stderr}\n{ended.stdout}".splitlines() if line.startswith("{")]
    if ended.returncode != 0 or not lines:
        sys.exit(f"{' '.join(command)}: exit code {ended.returncode}, {len(lines)} lines of JSON\n{ended.stderr}")
    figures: Figures = json.loads(lines[-1])
    return figures


def measure_peer(command: str, words: dict[str, object]) -> Figures:
    """`words` fill the command's {names}."""
    return measure(*(word.format(**words) for word in shlex.split(command)))


def timed(*arguments: object) -> tuple[float, float]:
    """A run of slamd, in seconds by the clock and of CPU."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    result = harness.command(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert result.returncode == 0, result.stderr
    return time.monotonic() - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def pair_times_ms(arguments: Sequence[object], frames: int) -> tuple[float, float]:
    """By the clock and of CPU. Less a short run, so that starting up does not count."""
    short, long = (timed(*arguments, f"--set=source.count={WARM_UP_FRAMES + count}") for count in (0, frames))
    return 1000 * (long[0] - short[0]) / frames, 1000 * (long[1] - short[1]) / frames


def slamd_bench(seconds: float, *arguments: object) -> Figures:
    return measure(harness.SLAMD, "bench", "--json", f"--seconds={seconds}", *arguments)


class Report:
    """Prints each row as it comes, and keeps the file up to date, so that a run cut short leaves its figures."""

    def __init__(self, path: Optional[Path]) -> None:
        self.path = path
        self.rows: list[Figures] = []
        self.runs: list[Figures] = []
        self.title = ""

    def section(self, title: str) -> None:
        self.title = title
        print(f"\n{title}", flush=True)

    def row(self, name: str, value: float, unit: str, *, least: float = -math.inf, most: float = math.inf) -> None:
        row: Figures = {"section": self.title, "name": name, "value": value, "unit": unit}
        verdict = ""
        if math.isfinite(least) or math.isfinite(most):
            target = f"at least {least:g}" if math.isfinite(least) else f"at most {most:g}"
            row.update(target=target, met=least <= value <= most)
            verdict = f"{'met' if row['met'] else 'MISSED'}: {target}"
        number = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
        print(f"  {name:52} {number:>7} {unit:8} {verdict}".rstrip(), flush=True)
        self.rows.append(row)
        if self.path:
            self.path.write_text(json.dumps({"rows": self.rows, "runs": self.runs}, indent=1) + "\n")

    def keep(self, figures: Figures, **labels: object) -> Figures:
        """Keeps all that a program printed, for the file."""
        self.runs.append({**figures, **labels})
        return figures

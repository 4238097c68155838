"""Measures how fast bags open and play, and in how much memory, for each storage and compression.

SLAMD_BUILD_DIR=build python tests/bench/bag_speed.py [--pairs N] [KIND]...

Each bag has 752x480 mono8 images of a noisy texture, and is deleted after its turn. Opening is a run of one pair.
Without a subscriber or tracking almost nothing is computed, so playing is reading alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import numpy as np

import bags
import harness
import scenes

WIDTH, HEIGHT = 752, 480
SETTINGS = {**bags.RIG, "camera.cx": 376, "camera.cy": 240, "tracking.enabled": "false"}


def entries(count: int) -> Iterator[bags.Entry]:
    random, texture = np.random.default_rng(0), scenes.texture(0, WIDTH, HEIGHT) & 0xFC
    for frame in range(count):
        for topic in bags.TOPICS:
            yield bags.image(topic, bags.time_ns(frame), texture + random.integers(0, 4, texture.shape, "u1"))


def measure(path: Path, count: object) -> tuple[float, float, float]:
    """Wall seconds, processor seconds, and peak MiB as /proc last showed it."""
    settings = harness.settings({**SETTINGS, "source.count": count})
    words = [str(harness.SLAMD), str(path), "--device", "cpu", "--endpoint", "none", "--speed", "max", *settings]
    started, peak_kib = time.monotonic(), 0
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak_kib = next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), peak_kib)
            time.sleep(0.005)
    if ended[1]:
        sys.exit(f"failed: {' '.join(words)}")
    return time.monotonic() - started, ended[2].ru_utime + ended[2].ru_stime, peak_kib / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", type=int, default=700)
    parser.add_argument("kinds", nargs="*", default=bags.KINDS, metavar="KIND", help=", ".join(bags.KINDS))
    options = parser.parse_args()
    print(f"{'kind':16} open s  (processor)  play s  (processor)  peak MiB")
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as folder:
            path = bags.write(Path(folder) / "bag", kind, entries(options.pairs), chunk_bytes=768 << 10)
            opened, played = min(measure(path, 1) for _ in range(2)), measure(path, "all")
        print(
            f"{kind:16} {opened[0]:6.2f} {opened[1]:12.2f} {played[0]:7.2f} {played[1]:12.2f} {played[2]:9.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()

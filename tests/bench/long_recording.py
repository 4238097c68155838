"""A long run of tiny looped frames into a recording with both limits.

PYTHONPATH=tests:clients/python python tests/bench/long_recording.py [--frames 100000]

It fails if disk use passes the limit, if memory or descriptors grow, or if a frame is missing between two files.
"""

import argparse
import contextlib
import os
import statistics
import struct
import tempfile
import time
from pathlib import Path

from mcap.reader import make_reader

import harness
import noise
import slamd
from memory import memory_mb

SPLIT_MIB, KEEP_MIB = 2, 40
GROWTH_ALLOWED_MB, QUEUE_MB = 0.5, 16
STRETCHES = 10
POLL_S = 0.1


class Parts:
    """Reads each part's list of frames once it is finished, and before it is deleted."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.count = self.frame_count = self.most_bytes = 0

    def path(self, number: int) -> Path:
        return self.folder / f"run_part_{number:06}.mcap"

    def check(self, has_ended: bool) -> None:
        sizes = []
        for path in sorted(self.folder.iterdir(), reverse=True):  # so that no byte counts both before and after
            with contextlib.suppress(FileNotFoundError):
                sizes.append(path.stat().st_size)
        assert max(sizes, default=0) <= SPLIT_MIB << 20
        self.most_bytes = max(self.most_bytes, sum(sizes))
        while self.path(self.count + (0 if has_ended else 2)).exists():
            with self.path(self.count).open("rb") as file:
                (stamps,) = make_reader(file).iter_attachments()
            indices = [index for index, _ in struct.iter_unpack("<Qq", stamps.data)]
            assert indices == list(range(self.frame_count, self.frame_count + len(indices))), self.path(self.count)
            self.count, self.frame_count = self.count + 1, self.frame_count + len(indices)


def run(frames: int, folder: Path) -> None:
    parts = Parts(folder / "parts")
    parts.folder.mkdir()
    settings = {"source.loop": True, "source.count": frames, "surf.enabled": False, "record.topics": "[pose, images]"}
    settings |= {"record.split_mib": SPLIT_MIB, "record.keep_mib": KEEP_MIB}
    arguments = [*noise.dataset(folder / "frames", 50, 64, 48), "--device=cpu", "--speed=max", "--endpoint=none"]
    readings = []
    with harness.Process(*arguments, *harness.settings(settings), "--record", parts.folder / "run.mcap") as daemon:
        daemon.wait_for_log("; recording")
        while daemon.popen.poll() is None:
            with contextlib.suppress(IndexError):  # it has just exited
                readings.append((memory_mb(daemon, "VmRSS"), len(os.listdir(f"/proc/{daemon.popen.pid}/fd"))))
            parts.check(has_ended=False)
            time.sleep(POLL_S)
        assert daemon.wait() == 0, daemon.stderr
    parts.check(has_ended=True)
    size = len(readings) // STRETCHES
    assert size > 0, "the run was too short to measure; give more --frames"
    stretches = [readings[number * size :][:size] for number in range(1, STRETCHES)]
    memory, descriptors = (
        [statistics.median(each[column] for each in stretch) for stretch in stretches] for column in (0, 1)
    )
    # A leak shows in every stretch. A wait for the disk, which fills the queue further than before, is one step.
    steady_mb = STRETCHES * statistics.median(later - earlier for earlier, later in zip(memory, memory[1:]))
    kept = [frame.index for frame in slamd.read(parts.folder, "pose")]
    print(f"{parts.frame_count} frames in {parts.count} parts, none missing; the last {len(kept)} are kept")
    print(f"disk: at most {parts.most_bytes / (1 << 20):.1f} MiB, of {KEEP_MIB}")
    print(f"memory: from {memory[0]:.1f} to {memory[-1]:.1f} MB, of which {steady_mb:.1f} is steady growth")
    print(f"descriptors: from {descriptors[0]:g} to {descriptors[-1]:g}")
    assert parts.frame_count == frames and kept == list(range(frames - len(kept), frames))
    assert parts.most_bytes <= KEEP_MIB << 20
    assert steady_mb < GROWTH_ALLOWED_MB and memory[-1] - memory[0] < QUEUE_MB and descriptors[-1] <= descriptors[0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Records for long, with record.split_mib and record.keep_mib.")
    parser.add_argument("--frames", type=int, default=100_000)
    with tempfile.TemporaryDirectory(prefix="slamd-") as folder:
        run(parser.parse_args().frames, Path(folder))


if __name__ == "__main__":
    main()

"""The output folder, which one batch holds at a time. Only the batch's own process uses this.

Each recording has a receipt in STATE. The Session ids there tell that the file is ours, and the stamps that it is
whole and up to date.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import slamd
from slamd.batch import table, truth
from slamd.batch.plan import Job
from slamd.batch.table import Result

STATE = ".slamd-batch"
RIGS_BESIDE = ("calib_cam_to_cam.txt", "camchain.yaml", "dso/camchain.yaml")


def stamp(path: str | Path) -> list[int] | None:
    """The change time also shows a file that was swapped for one of the same size and date."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def digest(data: object) -> str:
    return hashlib.sha256(data if isinstance(data, bytes) else json.dumps(data).encode()).hexdigest()


def session_id(recording: Path) -> str | None:
    with contextlib.suppress(slamd.Error), slamd.read(recording) as stream:
        return stream.session.id
    return None


class Store:
    def __init__(self, folder: Path, program: str, table_file: Path) -> None:
        self.folder, self._state = folder, folder / STATE
        self.partials = folder  # set by open()
        self._own = {os.path.realpath(folder), os.path.realpath(table_file)}
        self._program = digest(Path(program).read_bytes())
        self._start_ns = time.time_ns()
        self._inputs: dict[Path, str] = {}
        self._versions: dict[str, str] = {}

    @contextlib.contextmanager
    def open(self) -> Iterator[Store]:
        self._state.mkdir(parents=True, exist_ok=True)
        with open(self._state / "lock", "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise slamd.OutputError(f"another batch is writing to '{self.folder}'; wait, or change --out") from None
            self._sweep()
            # A new name each time, so that the workers of an earlier batch have nowhere to write.
            self.partials = self._state / f"partial-{os.urandom(8).hex()}"
            self.partials.mkdir()
            try:
                yield self
            finally:
                self._sweep()

    def _sweep(self) -> None:
        for folder in self._state.glob("partial-*"):
            shutil.rmtree(folder, ignore_errors=True)

    def log(self, job: Job) -> Path:
        return self._state / f"{job.name}.log"

    def _recording(self, job: Job) -> Path:
        return self.folder / f"{job.name}.mcap"

    def _receipt(self, job: Job) -> Any:
        try:
            return json.loads((self._state / f"{job.name}.json").read_bytes())
        except (OSError, ValueError):
            return {"sessions": []}

    def _files(self, path: Path, seen: set[str]) -> Iterator[Path]:
        """Those that slamd could read, so no hidden ones."""
        if not path.is_dir():
            yield path
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            with contextlib.suppress(OSError):
                for name in sorted(os.listdir(path)):
                    if not name.startswith(".") and os.path.join(real, name) not in self._own:
                        yield from self._files(path / name, seen)

    def _version(self, job: Job) -> str:
        if job.input not in self._inputs:
            beside = [folder / name for folder in (job.input.parent, job.input / "..") for name in RIGS_BESIDE]
            files = [*self._files(job.input, set()), *beside, *(truth.find(job.input) or ())[:1]]
            self._inputs[job.input] = digest([(str(file), stamp(file)) for file in files])
        return digest([self._program, self._inputs[job.input], digest(job.config.read_bytes() if job.config else b"")])

    def _owner(self, job: Job) -> str | None:
        """The Session id of the file that has the job's name, which must be ours."""
        path = self._recording(job)
        if not os.path.lexists(path):
            return None
        found = session_id(path) if path.is_file() and not path.is_symlink() else None
        if found not in self._receipt(job)["sessions"]:
            raise FileExistsError(f"'{path}' exists and was not made by this batch; move it, or change --out")
        return found

    def settled(self, job: Job) -> Result | None:
        """The job's result if there is no need or no way to run it. Call it before the job runs."""
        try:
            if job.input.exists() and not (job.input.is_file() or job.input.is_dir()):
                return Result("failed", message="it is a camera, pipe or other device; record it to a file first")
            self._versions[job.name] = self._version(job)
            receipt = self._receipt(job)
            if (
                self._owner(job)
                and receipt["version"] == self._versions[job.name]
                and receipt["stamp"] == (stamp(self._recording(job)) or [])[:2]
                and all(before and stamp(file) == before for file, before in receipt["files"].items())
            ):
                return self._located(job, Result(**{**receipt["result"], "status": "skipped"}))
            self.log(job).write_bytes(b"")
        except OSError as error:
            return Result("failed", message=str(error))
        return None

    def _located(self, job: Job, result: Result) -> Result:
        return dataclasses.replace(result, recording=str(self._recording(job)), log=str(self.log(job)))

    def commit(self, job: Job, result: Result, files: list[str]) -> Result:
        """Gives result.recording its final name. `files` are those that the settings named."""
        partial = Path(result.recording)
        stamps = {file: stamp(file) for file in files}
        try:
            # The receipt goes first and names both sessions, so whichever file a crash leaves is known as ours.
            receipt = {
                "sessions": list(filter(None, [session_id(partial), self._owner(job)])),
                "version": self._versions[job.name],
                "stamp": (stamp(partial) or [])[:2],
                "files": {file: now if now and now[2] < self._start_ns else None for file, now in stamps.items()},
                "result": dataclasses.asdict(result),
            }
            table.write_whole(self._state / f"{job.name}.json", json.dumps(receipt))
            partial.replace(self._recording(job))
        except OSError as error:
            return Result("failed", message=str(error), log=str(self.log(job)))
        return self._located(job, result)

    def discard(self, attempt: str) -> None:
        for partial in self.partials.glob(f"{attempt}.*"):
            partial.unlink(missing_ok=True)

"""The rule for the files that the package's commands write, which is slamd's own.

A regular file that holds anything is replaced only with --overwrite, and an input or a file that slamd has open never.
A pipe, a device or an open descriptor such as /dev/stdout is appended to. A name may hold the start time, in strftime's
codes.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import fcntl
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from slamd.errors import OutputError

if TYPE_CHECKING:
    from slamd.keys import AnyPath

MAX_LINKS = 40  # as in Linux


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace output files that exist, but never an input")


def with_time(name: str, start: time.struct_time) -> Path:
    """The same codes as slamd takes. Any other % is text, and so is all of the folder's path."""
    path = Path(name)
    return path.parent / re.sub(r"%[YymdjFHMST%]", lambda code: time.strftime(code[0], start), path.name)


def file_id(path: AnyPath) -> tuple[int, int] | None:
    """The same for every name and link of a regular file. None for anything else."""
    with contextlib.suppress(OSError, ValueError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            return status.st_dev, status.st_ino
    return None


def has_content(path: Path) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def is_in_use(path: Path) -> bool:
    """slamd locks the files that it writes, and the recordings that it reads. Some file systems have no locks."""
    if not os.path.isfile(path):
        return False
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def descriptor_of(path: Path) -> int | None:
    """1 for /dev/stdout, /dev/fd/1 or a link to either."""
    for _ in range(MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not os.path.islink(path):
            break
        path = path.parent / os.readlink(path)
    return None


def write_whole(path: Path, content: bytes) -> None:
    """At any moment, even after a power cut, the file has either its old content or the new."""
    draft = path.with_name(f".slamd-{os.urandom(8).hex()}.partial")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(OSError):
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Policy:
    """What one run of a command may replace."""

    def __init__(self, command: str, overwrite: bool, inputs: Iterable[AnyPath]) -> None:
        self.command, self.overwrite = command, overwrite
        self._inputs = {file_id(path) for path in inputs} - {None}

    def check_not_input(self, path: Path) -> None:
        if file_id(path) in self._inputs:
            raise OutputError(f"'{path}' is an input, which is never replaced; choose another name")

    def check(self, path: Path) -> None:
        self.check_not_input(path)
        if is_in_use(path):
            raise OutputError(f"'{path}' is in use by another run; choose another name")
        if has_content(path) and not self.overwrite:
            raise OutputError(f"'{path}' exists; choose another name, or give --overwrite")


class Output:
    """Made before the work, so that a long run does not end in finding that it cannot be saved. It changes no file.

    `is_ours` is for a caller that has proof that it wrote the file as it is now.
    """

    def __init__(self, path: Path, policy: Policy, is_ours: bool = False) -> None:
        self.name, self._policy = path, policy
        self._descriptor = descriptor_of(path)
        self.is_stream = self._descriptor is not None or (os.path.exists(path) and not os.path.isfile(path))
        """Such an output cannot take back what was written, so write it once."""
        self._path = path if self.is_stream else Path(os.path.realpath(path))
        self._written = self._stamp() if is_ours else None
        self._is_diverted = False
        policy.check_not_input(path)
        if not (self.is_stream or is_ours):
            policy.check(path)
        with self._reporting():
            if path.is_dir() or (path.is_socket() and self._descriptor is None) or path.is_block_device():
                raise OutputError(f"cannot write '{path}': it is not a plain file or a pipe; give a file's name")
            if self._descriptor is not None:
                os.write(self._descriptor, b"")
            elif os.path.lexists(self._path) and not os.access(self._path, os.W_OK):
                raise OutputError(f"cannot write '{path}': it is read-only; choose another name")
            if not self.is_stream:
                tempfile.TemporaryFile(dir=self._path.parent).close()

    def beside(self, name: str) -> Output:
        """An output whose need shows only during the run. If the name is taken, write() finds that."""
        other = copy.copy(self)
        other.name = self.name.with_name(name)
        other._path, other._written, other._is_diverted = other.name, None, False
        return other

    def is_same_file(self, other: Output) -> bool:
        return not (self.is_stream and other.is_stream) and os.path.realpath(self.name) == os.path.realpath(other.name)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(f"cannot write '{self.name}': {error.strerror}; choose another place") from None

    def _stamp(self) -> tuple[int, int, int] | None:
        with contextlib.suppress(OSError):
            status = self._path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    def _divert_if_taken(self) -> None:
        try:
            if self._stamp() != self._written:
                self._policy.check(self._path)
        except OutputError:
            self._path = self._path.with_name(f"{self._policy.command}-{os.urandom(4).hex()}{self._path.suffix}")
            self._is_diverted = True

    def _check_not_diverted(self) -> None:
        if self._is_diverted:
            raise OutputError(f"another file has the name '{self.name}' now, so the result is in '{self._path}'")

    def write(self, content: bytes) -> None:
        """If another file has taken the name, both are kept, and the error says where this one is."""
        with self._reporting():
            if self.is_stream:
                with open(self._path if self._descriptor is None else os.dup(self._descriptor), "ab") as file:
                    file.write(content)
                return
            self._divert_if_taken()
            write_whole(self._path, content)
            self._written = self._stamp()
        self._check_not_diverted()

    def remove(self) -> None:
        """Only what write() left there."""
        if self._written and self._stamp() == self._written:
            with self._reporting():
                self._path.unlink()

    @contextlib.contextmanager
    def path_to_write(self) -> Iterator[Path]:
        """For a library that takes a path and truncates it."""
        if self.is_stream:
            with tempfile.NamedTemporaryFile() as file:
                yield Path(file.name)
                self.write(file.read())
            return
        self._divert_if_taken()
        yield self._path
        start = b""
        with contextlib.suppress(OSError), self._path.open("rb") as written:
            start = written.read(8)
        if not start.strip(b"\0"):  # writing on after a truncation leaves zeros
            raise OutputError(f"'{self.name}' was removed or emptied during the run; run it again")
        self._check_not_diverted()

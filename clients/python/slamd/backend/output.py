"""The trajectory and the map as files. Each appears whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

import gtsam

import slamd
from slamd.backend.bundle import Floats


def tum(trajectory: Iterable[tuple[int, gtsam.Pose3]]) -> bytes:
    lines = []
    for time_ns, pose in trajectory:
        turn = pose.rotation().toQuaternion()
        numbers = (Decimal(time_ns).scaleb(-9), *pose.translation(), turn.x(), turn.y(), turn.z(), turn.w())
        lines.append(" ".join(f"{number:.9f}" for number in numbers) + "\n")  # as a float, the time would lose digits
    return "".join(lines).encode()


def ply(xyz: Floats) -> bytes:
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(xyz)}"]
    header += [*(f"property float {axis}" for axis in "xyz"), "end_header", ""]
    return "\n".join(header).encode() + xyz.astype("<f4").tobytes()


class Output:
    """Checked when it is made, so that a long run does not end in finding that it cannot be saved."""

    def __init__(self, name: str, overwrite: bool) -> None:
        self.path, self._overwrite = Path(os.path.realpath(name)), overwrite
        try:
            if self.path.exists() and not self.path.is_file():
                raise slamd.OutputError(f"'{name}' is not a plain file; give a file's name")
            if self.path.exists() and not overwrite:
                raise slamd.OutputError(f"'{name}' exists; choose another name, or give --overwrite")
            tempfile.TemporaryFile(dir=self.path.parent).close()
        except OSError as error:
            raise slamd.OutputError(f"cannot write '{name}': {error.strerror}; choose another place") from None

    def write(self, content: bytes) -> None:
        draft = self.path.with_name(f"slamd-backend-{os.getpid()}-{id(self):x}{self.path.suffix}")
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if self.path.exists() and not self._overwrite:
                raise slamd.OutputError(f"'{self.path}' has appeared during the run, so the result is in '{draft}'")
            draft.replace(self.path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise slamd.OutputError(f"cannot write '{self.path}': {error.strerror}") from None


def write_each(files: Iterable[Output], contents: Iterable[bytes]) -> None:
    """One that fails does not cost the others."""
    faults = []
    for file, content in zip(files, contents):
        try:
            file.write(content)
        except slamd.OutputError as error:
            faults.append(str(error))
    if faults:
        raise slamd.OutputError("; ".join(faults))

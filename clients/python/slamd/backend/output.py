"""The trajectory and the map in their file formats."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal

import gtsam
import numpy as np
from numpy.typing import NDArray

from slamd.backend.bundle import Floats


def tum(trajectory: Iterable[tuple[int, gtsam.Pose3]]) -> bytes:
    lines = []
    for time_ns, pose in trajectory:
        rotation = pose.rotation().toQuaternion()
        numbers = (
            Decimal(time_ns).scaleb(-9),
            *pose.translation(),
            rotation.x(),
            rotation.y(),
            rotation.z(),
            rotation.w(),
        )
        lines.append(" ".join(f"{number:.9f}" for number in numbers) + "\n")  # as a float, the time would lose digits
    return "".join(lines).encode()


def ply(xyz: Floats | NDArray[np.float32], grey: NDArray[np.float32] | None = None) -> bytes:
    """A grey is written as three equal colours, which every viewer shows."""
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(xyz)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    rows = np.ascontiguousarray(xyz, "<f4").view(np.uint8)
    if grey is not None:
        header += [f"property uchar {colour}" for colour in ("red", "green", "blue")]
        rows = np.column_stack([rows, *[np.rint(grey).astype(np.uint8)] * 3])
    return "\n".join([*header, "end_header", ""]).encode() + rows.tobytes()

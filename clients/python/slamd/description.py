"""What a program knows of its sensors, for Frontend.describe."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slamd.errors import UsageError

CAMERA_INFO = struct.Struct("@IIPPN9d9d12d6I0P")  # slamd_camera_info
DESCRIPTION = struct.Struct("@8P")  # slamd_description


@dataclass(frozen=True)
class Description:
    """Each sequence has the left camera first. Any item may be None."""

    infos: Sequence[Any] = (None, None)  # ROS 2's sensor_msgs/CameraInfo, or anything with its fields
    info_topics: Sequence[str | None] = (None, None)  # for messages
    image_topics: Sequence[str | None] = (None, None)  # as in a bag, the word `rect` marks rectified images
    body_from_left: ArrayLike | None = None  # [4, 4]; it replaces the config's
    imu_from_left: ArrayLike | None = None  # [4, 4]; used if neither the config nor its calibration has one


def pack(description: Description) -> tuple[bytes, object]:
    """A slamd_description, and what must stay alive while it is used."""
    owners = []

    def address(data: bytes) -> int:
        owners.append(ctypes.create_string_buffer(data))
        return ctypes.addressof(owners[-1])

    def info_address(info: Any) -> int:
        d, roi = np.asarray(info.d, np.float64), info.roi
        lens = address(info.distortion_model.encode()), address(d.tobytes()), d.size
        matrices = np.concatenate([info.k, info.r, info.p], axis=None).tolist()
        window = info.binning_x, info.binning_y, roi.x_offset, roi.y_offset, roi.width, roi.height
        return address(CAMERA_INFO.pack(info.width, info.height, *lens, *matrices, *window))

    try:
        infos = (0 if info is None else info_address(info) for info in description.infos)
        names = (
            address(name.encode()) if name else 0 for name in (*description.info_topics, *description.image_topics)
        )
        transforms = (
            0 if matrix is None else address(np.asarray(matrix, np.float64).reshape(4, 4).tobytes())
            for matrix in (description.body_from_left, description.imu_from_left)
        )
        return DESCRIPTION.pack(*infos, *names, *transforms), owners
    except (AttributeError, TypeError, ValueError, struct.error) as error:
        raise UsageError(
            f"cannot use this description: {error}; give two of ROS 2's CameraInfo, and 4x4 transforms"
        ) from None

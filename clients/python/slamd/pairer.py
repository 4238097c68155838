"""The library's pairing by time, for a program that keeps the images itself."""

from __future__ import annotations

import ctypes
import weakref

from slamd import library
from slamd.arguments import integer, nanoseconds
from slamd.errors import DeviceError, UsageError

MAX_WAITING = 16  # SLAMD_MAX_WAITING


class Pairer:
    """Pairs as Frontend.push_image does. One thread at a time.

    tolerance_ms  as source.pair_tolerance_ms; None is `auto`
    is_depth      camera 1 gives depth. As in a file, each left image gets the nearest, which may serve two
    """

    def __init__(self, tolerance_ms: float | None = None, is_depth: bool = False) -> None:
        if tolerance_ms is not None and not tolerance_ms >= 0:
            raise UsageError(f"the tolerance is {tolerance_ms}; give 0 or more milliseconds, or None")
        self.is_depth = is_depth
        self._library = library.load()
        self._handle = self._library.slamd_pairer_open(-1 if tolerance_ms is None else tolerance_ms, is_depth)
        if not self._handle:
            raise DeviceError("out of memory; close other programs, or raise this process's memory limit")
        weakref.finalize(self, self._library.slamd_pairer_close, self._handle)
        self._times_ns = (ctypes.c_int64 * 2 * MAX_WAITING)()

    def add(self, camera: int, time_ns: int) -> list[tuple[int, int]]:
        """Notes an image of camera 0 or 1. Returns both times of each pair that is now complete, oldest first.

        Images that came before one of a pair will get no partner, and nor will any but a camera's newest MAX_WAITING.
        """
        camera = integer(camera, "the camera", 0, 1)
        count = self._library.slamd_pairer_add(self._handle, camera, nanoseconds(time_ns), self._times_ns)
        if count < 0:
            raise UsageError(f"the time {time_ns} is out of range; give nanoseconds")
        return [(times_ns[0], times_ns[1]) for times_ns in self._times_ns[:count]]

"""The viewer's plot of times. Messages hold no latency, so each kind of source has its own measure, and its title."""

from __future__ import annotations

import math
import time
from typing import Protocol

from slamd.control import Control
from slamd.errors import Error
from slamd.messages import Frame

NS_PER_MS = 1e6
STATUS_PERIOD_S = 0.2


class Timing(Protocol):
    title: str

    def measure(self, frame: Frame, arrival_ns: int) -> dict[str, float]:
        """Milliseconds, by the name of their curve. `arrival_ns` is of time.monotonic_ns()."""


class ReportedLatency:
    title = "Latency in slamd, ms (mean of about 16 frames)"

    def __init__(self, control: Control) -> None:
        self._control = control
        self._due = 0.0

    def measure(self, frame: Frame, arrival_ns: int) -> dict[str, float]:
        if time.monotonic() < self._due:
            return {}
        try:
            stages = self._control.status()["latency_ms"]
        except Error:  # slamd ends before its last frames are drawn
            stages = {}
        self._due = time.monotonic() + STATUS_PERIOD_S
        return {stage: value for stage, value in stages.items() if value is not None}


class ArrivalLag:
    """The two clocks have no common zero, so only what is added to the quickest frame's latency can be told."""

    title = "Arrival after capture, ms above the least so far"

    def __init__(self) -> None:
        self._least_ns = math.inf

    def measure(self, frame: Frame, arrival_ns: int) -> dict[str, float]:
        lag_ns = arrival_ns - frame.time_ns
        self._least_ns = lag_ns if frame.jumped else min(self._least_ns, lag_ns)
        return {"lag": (lag_ns - self._least_ns) / NS_PER_MS}


class CaptureInterval:
    title = "Between captures, ms (a recording holds no latency)"

    def __init__(self) -> None:
        self._last_ns: int | None = None

    def measure(self, frame: Frame, arrival_ns: int) -> dict[str, float]:
        last_ns, self._last_ns = self._last_ns, frame.time_ns
        return {} if last_ns is None or frame.jumped else {"interval": (frame.time_ns - last_ns) / NS_PER_MS}

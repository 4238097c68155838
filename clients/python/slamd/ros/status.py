"""What the node tells its user: warnings that do not flood the log, and the status on /diagnostics."""

from __future__ import annotations

import logging
import math
import threading
import time
from typing import Callable

from slamd.messages import Frame, PoseState
from slamd.ros.inbox import Inbox
from slamd.ros.messages import ERROR, WARN, pose_health

LOGGER = logging.getLogger("slamd")

SILENCE_S = 5.0
REPEAT_S = 30.0
START_UP_S = 3.0  # pairs that queued while the device opened are dropped by then, which is no sign of a slow machine


class Status:
    """Any thread may call it. `explain_silence` says why no pairs come."""

    def __init__(self, inbox: Inbox, explain_silence: Callable[[], str]) -> None:
        self._inbox, self._explain_silence = inbox, explain_silence
        self._lock = threading.Lock()
        self._warned_s: dict[str, float] = {}
        self._last_frame_s = time.monotonic()
        self._first_frame_s = math.inf
        self._frame: Frame | None = None
        self.frame_count = self._refused_count = self._reported_drops = self._reported_unpaired = 0
        self._refusal = ""
        # Since the last report, so that a fault of one frame is not missed.
        self._findings: dict[str, str] = {}
        self._lost: Frame | None = None

    def warn(self, kind: str, text: str, repeat_s: float = REPEAT_S) -> None:
        now_s = time.monotonic()
        if kind not in self._warned_s or now_s > self._warned_s[kind] + repeat_s:
            self._warned_s[kind] = now_s
            LOGGER.warning("%s", text)

    def note_frame(self, frame: Frame) -> None:
        assert frame.pose
        with self._lock:
            self._frame, self._last_frame_s, self._refusal = frame, time.monotonic(), ""
            self._first_frame_s = min(self._first_frame_s, self._last_frame_s)
            self.frame_count += 1
            self._findings.update((finding.code, finding.text) for finding in frame.pose.findings)
            if frame.pose.state is PoseState.LOST:
                self._lost = frame

    def note_refusal(self, text: str) -> None:
        """Before the first frame it is usual, while topics are found, and so it waits for the report of silence."""
        with self._lock:
            self._refusal = text
            self._refused_count += self._frame is not None
        if self._frame:
            self.warn("refusal", f"skipping a pair: {text}", SILENCE_S)

    def report(self) -> tuple[tuple[int, str], dict[str, object]]:
        """A level with its text, and the values."""
        with self._lock:
            frame, lost, findings, refusal = self._frame, self._lost, self._findings, self._refusal
            self._lost, self._findings = None, {}
        dropped, unpaired = self._inbox.dropped_count, self._inbox.unpaired_count
        values: dict[str, object] = {
            "frames": self.frame_count,
            "dropped_pairs": dropped,
            "unpaired_images": unpaired,
            "refused_pairs": self._refused_count,
        }
        health = WARN, "waiting for the first pair"
        if frame and frame.pose:
            findings.update((finding.code, finding.text) for finding in frame.pose.findings)
            health = pose_health(lost.pose if lost and lost.pose else frame.pose, findings)
            uses_imu = str(bool(frame.pose.body and frame.pose.body.uses_imu)).lower()
            values.update(session=frame.session.id, device=frame.session.device, segment=frame.pose.segment)
            values.update(inliers=frame.pose.inliers, uses_imu=uses_imu, **findings)
        losses = {}
        if dropped > self._reported_drops and time.monotonic() > self._first_frame_s + START_UP_S:
            losses["drops"] = f"falling behind, with {dropped} pairs dropped; lower the camera's rate or resolution"
        if unpaired > self._reported_unpaired:
            losses["unpaired"] = (
                f"images without a partner: {unpaired}; if the driver sends both sides, DDS loses them, "
                "so have the driver publish as reliable"
            )
        self._reported_drops, self._reported_unpaired = dropped, unpaired
        for kind, text in losses.items():
            self.warn(kind, text)
            health = max(health[0], WARN), f"{health[1]}; {text}"
        if time.monotonic() > self._last_frame_s + SILENCE_S:
            health = ERROR, self._report_silence(refusal)
        return health, values

    def _report_silence(self, refusal: str) -> str:
        last_pair_s = self._inbox.last_pair_s
        if last_pair_s is None or time.monotonic() > last_pair_s + SILENCE_S / 2:
            cause = f"no pair: {self._explain_silence()}"
        else:
            cause = f"no pair can be used: {refusal}" if refusal else "the front end is opening, or waits for an output"
        text = f"for {time.monotonic() - self._last_frame_s:.0f} s, {cause}"
        self.warn("silence " + "".join(filter(str.isalpha, cause)), text)
        return text

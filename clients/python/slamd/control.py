"""Steers a running slamd or replay through its control socket."""

from __future__ import annotations

import contextlib
import json
import operator
import os
import socket
import stat
import time
from pathlib import Path
from typing import Literal, TypedDict, cast

import zmq

from slamd.channel import Channel
from slamd.errors import Error, Refused, Timeout, Unreachable, UsageError
from slamd.keys import AnyPath, read_keys

DEFAULT_TIMEOUT_S = 3.0
LISTING_TIMEOUT_S = 1.0


class PoseStatus(TypedDict):
    state: Literal["TRACKING", "LOST"]
    findings: list[str]  # their codes


class Status(TypedDict):
    """The reply to every command, as `slamd ctl` prints it."""

    state: Literal["playing", "paused", "waiting", "ending"]
    pid: int
    session: str
    device: str | None
    input: str
    index: int | None
    speed: float | Literal["max"]
    frames_read: int
    frames_published: int
    frames_pending: int
    frames_skipped: int
    frames_dropped: int
    frames_lost: int | None
    finding_counts: dict[str, int]
    pose: PoseStatus | None
    subscribers: int
    viewers: int
    queues: dict[str, int]
    latency_ms: dict[str, float | None]


def default_folder() -> Path:
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    return Path(runtime, "slamd") if runtime.startswith("/") else Path(f"/tmp/slamd-{os.geteuid()}")


def connection_error(path: AnyPath) -> OSError | None:
    """Why nobody listens on this Unix socket. ZeroMQ would try again in silence."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(os.fspath(path))
        except OSError as error:
            return None if isinstance(error, BlockingIOError) else error  # a full backlog has a listener
    return None


def default_endpoints() -> list[str]:
    """Of this user's slamds that have no control.endpoint."""
    folder = default_folder()
    if not folder.exists():
        return []
    status = folder.lstat()
    # Anyone can make a name in /tmp first.
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise Unreachable(f"'{folder}' must be your own folder with mode 700, and no link")
    paths = sorted(path for path in folder.glob("*.sock") if path.stem.isdigit())
    return [f"ipc://{path}" for path in paths if connection_error(path) is None]


def status_if_any(endpoint: str) -> Status | None:
    with contextlib.suppress(Error):
        return Control(endpoint, timeout=LISTING_TIMEOUT_S).status()
    return None


def describe(endpoint: str) -> str:
    status = status_if_any(endpoint)
    return f"pid {status['pid']}  {status['input']}  {endpoint}" if status else f"no answer yet  {endpoint}"


def find_endpoint(session: str | None) -> str:
    endpoints = default_endpoints()
    if session is not None:
        endpoints = [each for each in endpoints if (status := status_if_any(each)) and status["session"] == session]
    if not endpoints:
        which = "" if session is None else f" session {session}"
        raise Unreachable(
            f"no slamd of yours is running{which} with a socket in '{default_folder()}'. If it has a control.endpoint, "
            "or another XDG_RUNTIME_DIR, give its endpoint"
        )
    if len(endpoints) > 1:
        listing = "".join(f"\n  {describe(endpoint)}" for endpoint in endpoints)
        raise UsageError(f"{len(endpoints)} slamds are running; give the endpoint of one:{listing}")
    return endpoints[0]


class Control:
    """Without an endpoint: the one slamd that this user runs on this machine, or the one with that Session.id.

    Each command returns the status after it, or raises Refused. It has a connection to itself, so there is nothing to
    close, any thread may call, and a command that timed out is not sent later.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        session: str | None = None,
        timeout: float = DEFAULT_TIMEOUT_S,
        key: AnyPath | None = None,
        server_key: AnyPath | None = None,
    ) -> None:
        self._keys = read_keys(key, server_key)
        self.timeout = timeout
        self.endpoint = find_endpoint(session) if endpoint is None else endpoint

    def status(self) -> Status:
        return self._ask("status")

    def pause(self) -> Status:
        """The `frames_pending` of the reply still follow."""
        return self._ask("pause")

    def play(self) -> Status:
        return self._ask("play")

    def step(self, count: int = 1) -> Status:
        """Pauses, and publishes exactly this many more frames."""
        return self._ask("step", count=operator.index(count))

    def seek(self, index: int) -> Status:
        """Goes on from this Frame.index, in a new segment."""
        return self._ask("seek", index=operator.index(index))

    def reset(self) -> Status:
        """Starts a new segment at the next frame that is not in flight yet."""
        return self._ask("reset")

    def speed(self, speed: float | Literal["max"]) -> Status:
        """Times the recorded rate."""
        return self._ask("speed", speed=speed if isinstance(speed, str) else float(speed))

    def stop(self) -> Status:
        return self._ask("stop")

    def _ask(self, command: str, **values: object) -> Status:
        text = self._exchange(json.dumps({"command": command, **values}).encode())
        try:
            reply = json.loads(text)
            is_taken, refusal = reply.pop("ok"), reply.get("error")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unreachable(f"the answer from {self.endpoint} is not slamd's; give its control.endpoint") from None
        if not is_taken:
            raise Refused(refusal)
        return cast(Status, reply)

    def _exchange(self, request: bytes) -> bytes:
        endpoint = self.endpoint
        if endpoint.startswith("ipc://") and not endpoint.startswith("ipc://@"):
            if error := connection_error(endpoint.removeprefix("ipc://")):
                raise Unreachable(
                    f"no slamd of yours listens on {endpoint}: {error.strerror or error}; check that it runs, with "
                    "this control.endpoint"
                )
        with contextlib.closing(Channel(zmq.REQ, endpoint, self._keys)) as channel:
            channel.connect()
            # A handshake that has failed already leaves nowhere to send to, and the wait then says why.
            with contextlib.suppress(zmq.Again):
                channel.socket.send(request, zmq.DONTWAIT)
            if channel.wait(time.monotonic() + self.timeout):
                return channel.socket.recv()
            if channel.is_lost:
                raise Unreachable(f"slamd at {endpoint} went away without an answer; see its log")
        raise Timeout(
            f"no answer from {endpoint} within {self.timeout:g} s; check that slamd runs, and that this is its "
            "control.endpoint. One that is starting or ending may still carry out the command"
        )

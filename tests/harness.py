"""Drives the real slamd binary over real sockets, with stock pyzmq subscribers.

run = harness.play(harness.data_path("kitti"), "--set", "source.count=2", topics=["features"])
assert run.exit_code == 0, run.stderr
xy = np.frombuffer(run.on("features")[0].left.xy, "<f4")
"""

import contextlib
import functools
import importlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Optional
from unittest import mock

import pytest
import zmq

ROOT = Path(__file__).resolve().parent.parent
SLAMD = Path(os.environ.get("SLAMD_BUILD_DIR", ROOT / "build")).resolve() / "slamd"
DATA = Path(os.environ.get("SLAMD_TEST_DATA", ROOT.parent / "shared" / "data"))
TIMEOUT_S = 120  # only a hang should reach it, even under a sanitizer on a loaded machine


def data_path(name: str) -> Path:
    """Real data; skips the test, saying why, if it is not there."""
    path = DATA / name
    if not path.exists():
        pytest.skip(f"no real data at {path}")
    return path


@functools.cache
def schema() -> ModuleType:
    """slamd_pb2, generated as a subscriber's author would."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", f"-I{ROOT}/src/wire", f"--python_out={folder}", "slamd.proto"], check=True)
        sys.path.insert(0, folder)
        try:
            return importlib.import_module("slamd_pb2")
        finally:
            sys.path.remove(folder)


def free_endpoint() -> str:
    """Below the ports that Linux hands out, so that no other socket is given it before the test binds it."""
    while True:
        port = 10000 + secrets.randbelow(20000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return f"tcp://127.0.0.1:{port}"


def settings(values: dict[str, object]) -> list[str]:
    """The --set flags for these keys and values."""
    return [word for key, value in values.items() for word in ("--set", f"{key}={value}")]


@contextlib.contextmanager
def using(program: Path) -> Iterator[None]:
    """Another build of slamd, such as a release's or slamd_faulty."""
    with mock.patch.object(sys.modules[__name__], "SLAMD", program):
        yield


def command(*arguments: object, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Runs slamd to its end. The options are subprocess.run's."""
    words = [str(word) for word in (SLAMD, *arguments)]
    return subprocess.run(
        words, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S, check=False, **options
    )


@dataclass
class Message:
    topic: str
    body: bytes

    @functools.cached_property
    def value(self) -> Any:
        return getattr(schema(), self.topic.capitalize()).FromString(self.body)

    @property
    def ends_session(self) -> bool:
        return self.topic == "session" and self.value.state != schema().Session.RUNNING


class Process:
    """slamd in the background, killed at the end of a `with` block if it still runs."""

    def __init__(self, *arguments: object, **options: Any) -> None:
        words = [str(word) for word in (SLAMD, *arguments)]
        self.popen = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, errors="replace", **options)
        self.stderr = ""
        self._stderr_ended = False
        self._changed = threading.Condition()
        self._reader = threading.Thread(target=self._read_stderr)
        self._reader.start()

    def _read_stderr(self) -> None:
        for line in self.popen.stderr or ():
            with self._changed:
                self.stderr += line
                self._changed.notify_all()
        with self._changed:
            self._stderr_ended = True
            self._changed.notify_all()

    def wait_for_log(self, text: str) -> None:
        with self._changed:
            self._changed.wait_for(lambda: text in self.stderr or self._stderr_ended, TIMEOUT_S)
            assert text in self.stderr, self.stderr

    def wait(self) -> int:
        exit_code = self.popen.wait(TIMEOUT_S)
        self._reader.join()
        return exit_code

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.popen.kill()
        self.wait()
        self.popen.__exit__(None, None, None)


class Subscriber:
    """A stock SUB socket. The options are pyzmq's socket attributes, such as rcvhwm=1."""

    def __init__(self, endpoint: str, topics: Iterable[str] = ("features", "session"), **options: int) -> None:
        self.context = zmq.Context()
        self.socket = self.context.socket(zmq.SUB)
        for name, value in {"rcvtimeo": TIMEOUT_S * 1000, "linger": 0, **options}.items():
            setattr(self.socket, name, value)
        for topic in topics:
            self.socket.subscribe(topic)
        self.socket.connect(endpoint)  # last, so that no stall of this process comes between two topics

    def receive(self) -> Message:
        topic, body = self.socket.recv_multipart()
        return Message(topic.decode(), body)

    def receive_all(self, publisher: Optional[Process] = None, sleep_s: float = 0) -> list[Message]:
        """Up to the last Session or, given the publisher, until it has exited and nothing more comes."""
        messages: list[Message] = []
        deadline = time.monotonic() + TIMEOUT_S
        while not (messages and messages[-1].ends_session):
            exited = publisher is not None and publisher.popen.poll() is not None
            if self.socket.poll(500 if exited else 50):
                messages.append(self.receive())
                time.sleep(sleep_s)
                deadline = time.monotonic() + TIMEOUT_S
            elif exited:
                break
            assert time.monotonic() < deadline, "the publisher has gone quiet"
        return messages

    def close(self) -> None:
        self.context.destroy()

    def __enter__(self) -> "Subscriber":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def values(messages: Iterable[Message], topic: str) -> list[Any]:
    return [message.value for message in messages if message.topic == topic]


@dataclass
class Run:
    exit_code: int
    stderr: str
    messages: list[Message]

    def on(self, topic: str) -> list[Any]:
        """The topic's messages, parsed."""
        return values(self.messages, topic)

    def bodies(self, topic: str) -> list[bytes]:
        return [message.body for message in self.messages if message.topic == topic]


def play(
    *arguments: object,
    topics: Iterable[str] = ("features",),
    endpoint: Optional[str] = None,
    sleep_s: float = 0,
    **options: Any,
) -> Run:
    """Runs slamd, at full speed unless the arguments say otherwise, for one subscriber to `session` and the topics."""
    endpoint = endpoint or free_endpoint()
    with Process("--endpoint", endpoint, "--wait-for", 1, "--speed", "max", *arguments, **options) as slamd:
        with Subscriber(endpoint, [*topics, "session"]) as subscriber:
            messages = subscriber.receive_all(slamd, sleep_s)
        return Run(slamd.wait(), slamd.stderr, messages)


def indices(messages: Iterable[Message], topic: str) -> list[int]:
    return [value.frame.index for value in values(messages, topic)]

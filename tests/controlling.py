"""Runs slamd under control, through a stock REQ socket.

with controlling.run(folder, *controlling.dataset(tmp_path), "--paused") as run:
    run.do("step", count=2)
    assert run.indices(2) == [0, 1]
"""

import contextlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import zmq

import harness
import noise

Reply = dict[str, Any]


def dataset(folder: Path, count: int = 12, width: int = 192, height: int = 128) -> list[str]:
    """A wall of noise that slides past, so that there are tracks and keyframes. Returns the arguments that play it."""
    wall = noise.image(1, width + 2 * count + 8, height)
    for index in range(count):
        for name, start in (("left", 2 * index), ("right", 2 * index + 8)):
            noise.write_pgm(folder / name / f"{index}.pgm", wall[:, start : start + width])
    return [str(folder), *noise.rig(width, height), "--device", "cpu"]


class Remote:
    """The options are pyzmq's socket attributes."""

    def __init__(self, endpoint: str, **options: object) -> None:
        self.context = zmq.Context()
        self.socket = self.context.socket(zmq.REQ)
        for name, value in {"rcvtimeo": harness.TIMEOUT_S * 1000, "linger": 0, **options}.items():
            setattr(self.socket, name, value)
        self.socket.connect(endpoint)

    def send(self, *parts: bytes) -> Reply:
        self.socket.send_multipart(parts)
        reply: Reply = json.loads(self.socket.recv())
        return reply

    def ask(self, command: str, **values: object) -> Reply:
        return self.send(json.dumps({"command": command, **values}).encode())

    def do(self, command: str, **values: object) -> Reply:
        reply = self.ask(command, **values)
        assert reply["ok"], reply
        return reply

    def until(self, holds: Callable[[Reply], object]) -> Reply:
        deadline = time.monotonic() + harness.TIMEOUT_S
        while not holds(status := self.do("status")):
            assert time.monotonic() < deadline, status
            time.sleep(0.01)
        return status

    def settle(self) -> Reply:
        return self.until(lambda status: status["frames_pending"] == 0)

    def until_held(self) -> Reply:
        """Until a subscriber that does not read has filled every queue."""
        while True:
            before = self.until(lambda status: status["frames_published"] and status["queues"]["in_flight"])
            time.sleep(0.3)
            if (after := self.do("status"))["frames_published"] == before["frames_published"]:
                return after

    def close(self) -> None:
        self.context.destroy()


@dataclass
class Controlled:
    slamd: harness.Process
    remote: Remote
    subscriber: harness.Subscriber
    endpoint: str  # of the control socket
    messages: list[harness.Message] = field(default_factory=list)  # all that were received

    def do(self, command: str, **values: object) -> Reply:
        return self.remote.do(command, **values)

    def poses(self, count: int) -> list[Any]:
        """The next so many."""
        poses: list[Any] = []
        while len(poses) < count:
            self.messages.append(self.subscriber.receive())
            assert not self.messages[-1].ends_session, self.slamd.stderr
            poses += harness.values(self.messages[-1:], "pose")
        return poses

    def indices(self, count: int) -> list[int]:
        return [pose.frame.index for pose in self.poses(count)]

    def finish(self, state: str) -> list[int]:
        """Requires a clean end in this state, and returns the indices of the poses that were still to come."""
        rest = self.subscriber.receive_all(self.slamd)
        self.messages += rest
        self.subscriber.close()
        assert self.slamd.wait() == 0, self.slamd.stderr
        assert rest[-1].value.state == getattr(harness.schema().Session, state)
        return harness.indices(rest, "pose")


@contextlib.contextmanager
def run(
    socket_path: Path, *arguments: object, topics: Iterable[str] = ("pose",), rcvhwm: int = 1000, **options: Any
) -> Iterator[Controlled]:
    """slamd with one subscriber, which it waits for. The options are subprocess.Popen's."""
    control, publish = f"ipc://{socket_path}", f"ipc://{socket_path}-publish"
    flags = ["--endpoint", publish, "--wait-for", 1, "--set", f"control.endpoint={control}"]
    with harness.Process(*arguments, *flags, **options) as slamd:
        slamd.wait_for_log("waiting for 1 subscriber")
        with (
            harness.Subscriber(publish, [*topics, "session"], rcvhwm=rcvhwm) as subscriber,
            contextlib.closing(Remote(control)) as remote,
        ):
            yield Controlled(slamd, remote, subscriber, control)

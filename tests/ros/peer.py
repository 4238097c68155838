"""The other side of slamd-ros2: a camera's driver and a subscriber, in real rclpy. It also starts the node.

ros_network.py runs it in ROS's Python, in a network namespace of its own, and calls Peer's methods through a pipe.
Messages cross that as dicts of plain values.
"""

from __future__ import annotations

import array
import fcntl
import importlib
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_srvs.srv import Trigger

TIMEOUT_S = 60  # only a hang should reach it
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
# A module whose entry is None cannot be imported.
NODE = "import sys; sys.modules.update(dict.fromkeys({})); from slamd.ros.cli import main; sys.exit(main())"


def start_loopback() -> None:
    """ROS announces itself on every interface, so it must never run where there is another."""
    names = [name for _, name in socket.if_nameindex()]
    if names != ["lo"]:
        sys.exit(f"this network namespace has {', '.join(names)}, and not only loopback")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))


def message_class(name: str) -> Any:
    package, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def filled(message: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        if isinstance(value, dict):
            filled(getattr(message, name), value)
        elif name == "transforms":
            message.transforms = [filled(message_class("geometry_msgs/TransformStamped")(), each) for each in value]
        else:
            setattr(message, name, array.array("B", value) if name == "data" else value)
    return message


def plain(value: Any) -> Any:
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, (array.array, np.ndarray)):
        return value.tobytes() if value.itemsize == 1 else value.tolist()
    return [plain(item) for item in value] if isinstance(value, list) else value


def qos(topic: str, is_reliable: bool) -> QoSProfile:
    if topic == "/tf_static" or topic.startswith("/latched/"):
        return QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    reliability = ReliabilityPolicy.RELIABLE if is_reliable or topic == "/tf" else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=400, reliability=reliability)


class Peer:
    def __init__(self) -> None:
        start_loopback()
        rclpy.init()
        self.node = rclpy.create_node("peer")
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.publishers: dict[str, Any] = {}
        self.subscriptions: dict[str, Any] = {}
        self.messages: dict[str, list[Any]] = {}
        self.process: Any = None

    def clear(self) -> None:
        """For the next test. A node that is killed would stay in the graph for a while."""
        if self.process:
            self.finish()
        deadline = time.monotonic() + TIMEOUT_S
        while self.node.count_publishers("/odometry") and time.monotonic() < deadline:
            time.sleep(0.01)
        for publisher in self.publishers.values():
            self.node.destroy_publisher(publisher)
        for subscription in self.subscriptions.values():
            self.node.destroy_subscription(subscription)
        self.publishers, self.subscriptions, self.messages, self.process = {}, {}, {}, None

    def start(self, folder: str, arguments: list[str], hidden_modules: list[str], code: str = NODE) -> None:
        self.log_path = Path(folder, "node.log")
        with self.log_path.open("w") as log:
            command = [sys.executable, "-c", code.format(hidden_modules), *arguments]
            self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def until(self, is_done: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not is_done():
            assert self.process.poll() is None and time.monotonic() < deadline, f"no {what}; the log:\n{self.log()}"
            self.executor.spin_once(0.01)

    def call(self, service: str = "/slamd/reset", kind: Any = Trigger) -> Any:
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready, service)
        answer = client.call_async(kind.Request())
        self.until(answer.done, f"answer of {service}")
        self.node.destroy_client(client)
        return plain(answer.result())

    def advertise(self, published: dict[str, str], is_reliable: bool = False) -> None:
        for topic, kind in published.items():
            self.publishers[topic] = self.node.create_publisher(message_class(kind), topic, qos(topic, is_reliable))

    def connect(self, published: dict[str, str], subscribed: dict[str, str], is_reliable: bool = False) -> None:
        """By topic, the kinds of message. Returns once both sides know of all: discovery keeps its order."""
        self.advertise(published, is_reliable)
        for topic, kind in subscribed.items():
            add = self.messages.setdefault(topic, []).append
            self.subscriptions[topic] = self.node.create_subscription(message_class(kind), topic, add, qos(topic, True))
        self.call("/slamd/list_parameters", ListParameters)

    def publish(self, messages: list[tuple[str, dict[str, Any]]]) -> None:
        for topic, fields in messages:
            publisher = self.publishers[topic]
            publisher.publish(filled(publisher.msg_type(), fields))

    def play(self, messages: list[tuple[int, str, dict[str, Any]]]) -> None:
        """Publishes each at its time in nanoseconds, counted from the first's."""
        ready = [filled(self.publishers[topic].msg_type(), fields) for _, topic, fields in messages]
        offset_ns = time.monotonic_ns() - messages[0][0]
        for (time_ns, topic, _), message in zip(messages, ready):
            time.sleep(max(time_ns + offset_ns - time.monotonic_ns(), 0) / 1e9)
            self.publishers[topic].publish(message)

    def received(self, topic: str, count: int, first: int = 0) -> list[Any]:
        """Waits until so many have come in all."""
        self.until(lambda: len(self.messages[topic]) >= count, f"message {count} on {topic}")
        return plain(self.messages[topic][first:])

    def count_endpoints(self, topic: str) -> int:
        """By topic, since the name of a node that has ended may stay in the graph."""
        return int(self.node.count_publishers(topic) + self.node.count_subscribers(topic))

    def await_reliability(self, topic: str, name: str) -> None:
        """Of the node's subscription."""
        found = self.node.get_subscriptions_info_by_topic
        self.until(lambda: [each.qos_profile.reliability.name for each in found(topic)] == [name], f"{name} on {topic}")

    def log(self) -> str:
        return self.log_path.read_text()

    def await_log(self, text: str) -> str:
        self.until(lambda: text in self.log(), f"'{text}' in the log")
        return self.log()

    def finish(self, number: int | None = signal.SIGINT) -> tuple[int, str]:
        """The node's exit code and log, after that signal."""
        if number:
            self.process.send_signal(number)
        return self.process.wait(TIMEOUT_S), self.log()


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # DDS logs to stdout
    peer = Peer()
    while sys.stdin.buffer.peek():
        name, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = getattr(peer, name)(*arguments), None
        except Exception:
            answer = None, traceback.format_exc()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()

"""Publishes the node's results."""

from __future__ import annotations

import array
import functools
import importlib
import math
import time
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile

from slamd.messages import Frame
from slamd.ros.frames import FrameTree
from slamd.ros.messages import Messages, track_points
from slamd.ros.path import BodyPath, left_from_rectified
from slamd.ros.status import Status

LISTEN_S = 1.0  # on /tf, for another node that gives the base a parent
TF_DEPTH = 100  # as tf2_ros has it


@functools.cache
def message_class(name: str) -> Any:
    package, _, kind = name.rpartition("/")
    return getattr(importlib.import_module(package.replace("/", ".")), kind)


# rclpy checks each element of any other kind of sequence.
MAKE = Messages(
    message_class, lambda values: array.array(values.dtype.char, values.tobytes()), lambda level: bytes([level])
)


def latched(depth: int) -> Any:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Outlet:
    """Its publishers are reliable, which suits every subscriber. Without a tree, it needs no tf package."""

    def __init__(
        self, node: Any, status: Status, tree: FrameTree | None, frames: tuple[str, str], publishes_tf: bool
    ) -> None:
        def advertise(kind: str, topic: str, qos: Any) -> Any:
            return node.create_publisher(message_class(kind), topic, qos)

        self._node, self._status, self._tree = node, status, tree
        self._odom, self._base = frames
        self._odometry = advertise("nav_msgs/msg/Odometry", "odometry", 50)
        self._points = advertise("sensor_msgs/msg/PointCloud2", "points", 5)
        self._depth = advertise("sensor_msgs/msg/Image", "depth", 2)
        self._depth_info = advertise("sensor_msgs/msg/CameraInfo", "depth_info", 5)
        self._diagnostics = advertise("diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", 10)
        self._tf = advertise("tf2_msgs/msg/TFMessage", "/tf", TF_DEPTH) if tree and publishes_tf else None
        self._tf_static = advertise("tf2_msgs/msg/TFMessage", "/tf_static", latched(1)) if tree else None
        self._tf_from_s = time.monotonic() + LISTEN_S
        self._rectified: tuple[str, str] | None = None  # the session and the camera that /tf_static has been told of

    def wanted_topics(self) -> list[str]:
        """The library's, for the next frame."""
        optional = {"tracks": self._points, "depth": self._depth}
        return ["pose", *(topic for topic, publisher in optional.items() if publisher.get_subscription_count())]

    def publish(self, frame: Frame, path: BodyPath, camera: str) -> None:
        assert frame.pose
        header = MAKE.header(frame.time_ns, self._odom)
        self._odometry.publish(MAKE.odometry(header, self._base, path, frame.pose.body))
        self._publish_tf(header, path)
        if frame.tracks:
            xyz = track_points(frame.tracks, frame.pose, frame.rig) @ frame.rig.rectified_from_left
            self._points.publish(MAKE.points(MAKE.header(frame.time_ns, camera), xyz))
        if frame.depth:
            header = MAKE.header(frame.time_ns, self._rectified_frame(frame, camera))
            self._depth.publish(MAKE.image(header, frame.depth.metres(frame.rig).astype(np.float32)))
            self._depth_info.publish(MAKE.camera_info(header, frame.rig))
        elif "depth" not in frame.session.topics and self._depth.get_subscription_count():
            text = f"{self._depth.topic_name} has a subscriber, but no depth is made; set depth.enabled in the config"
            self._status.warn("depth", text, math.inf)

    def _publish_tf(self, header: Any, path: BodyPath) -> None:
        """If the base has a static parent, such as base_footprint, odom becomes the parent of the topmost one."""
        if not self._tf or not self._tree:
            return
        if (wait_s := self._tf_from_s - time.monotonic()) > 0:
            time.sleep(wait_s)
        if obstacle := self._tree.obstacle(self._odom, self._base):
            cure = "turn that off and restart this node, or set publish_tf:=false"
            text = f"not publishing {self._odom} on /tf, since {obstacle}, and a frame has one parent; {cure}"
            self._status.warn("tf", text, math.inf)
            return
        root = self._tree.root(self._base)
        base_from_root = self._tree.lookup(self._base, root)
        if base_from_root is not None:
            stamped = MAKE.transform(header, root, path.odom_from_body @ base_from_root)
            self._tree.note_sent(stamped)
            self._tf.publish(MAKE.tf(stamped))

    def _rectified_frame(self, frame: Frame, camera: str) -> str:
        """Rectifying turns the camera, so its images then need a frame of their own."""
        turn = left_from_rectified(frame.rig)
        if np.allclose(turn, np.eye(4), rtol=0, atol=1e-9):
            return camera
        name = f"{camera}_slamd_rectified"
        if self._tf_static and self._rectified != (frame.session.id, camera):
            self._rectified = frame.session.id, camera
            self._tf_static.publish(MAKE.tf(MAKE.transform(MAKE.header(frame.time_ns, camera), name, turn)))
        return name

    def publish_diagnostics(self) -> None:
        now_ns, name = self._node.get_clock().now().nanoseconds, f"{self._node.get_name()}: odometry"
        self._diagnostics.publish(MAKE.diagnostics(now_ns, name, *self._status.report()))

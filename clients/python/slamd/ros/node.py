"""The node: its parameters, and its two threads. One serves ROS's callbacks, and the main one tracks and publishes."""

from __future__ import annotations

import concurrent.futures
import logging
import math
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy

import slamd
from slamd import script
from slamd.ros.frames import FrameTree, frame_name
from slamd.ros.inbox import Inbox, Pair
from slamd.ros.inputs import Inputs
from slamd.ros.outlet import TF_DEPTH, Outlet, latched, message_class
from slamd.ros.status import Status
from slamd.ros.tracker import NotTracked, Tracker

LOGGER = logging.getLogger("slamd")

PARAMETERS = {
    "base_frame": ("base_link", "the frame whose motion is published"),
    "odom_frame": ("odom", "the frame that it is published in"),
    "use_tf": (True, "take the transforms from /tf_static; false takes them from the config, and uses no tf"),
    "publish_tf": (True, "publish odom to the base on /tf"),
    "hold_ms": (50, "how long a pair may wait for its IMU samples and its camera_info"),
    "reliable": (False, "subscribe as reliable to reliable publishers from the start, not after the first lost image"),
}
STEP_S = 0.2


class RosLog(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        text = script.printable(record.getMessage())
        if record.levelno >= logging.WARNING:
            self._logger.warning(text)
        else:
            self._logger.info(text)


class Node:
    def __init__(self, frontend: slamd.Frontend, settings: dict[str, Any], node: Any) -> None:
        self._node, self._settings = node, settings
        self._parameters = {name: self._parameter(name) for name in PARAMETERS}
        frames = frame_name(self._parameters["odom_frame"]), frame_name(self._parameters["base_frame"])
        if not all(frames) or frames[0] == frames[1]:
            raise slamd.UsageError("odom_frame and base_frame must be two different names")
        self._base = frames[1]
        self._is_stopped, self._is_first_pair = False, True
        self._tree = self._listen_to_tf() if self._parameters["use_tf"] else None
        self._inbox = Inbox(self._parameters["hold_ms"] / 1000)
        self._status = Status(self._inbox, lambda: self._inputs.explain_silence())
        self._tracker = Tracker(frontend, settings, self._inbox, self._tree, self._base)
        self._outlet = Outlet(node, self._status, self._tree, frames, self._parameters["publish_tf"])
        self._inputs: Inputs = Inputs(node, settings, self._inbox, self._status, self._parameters["reliable"])
        node.create_service(message_class("std_srvs/srv/Trigger"), "~/reset", self._reset)
        # A simulation's clock may stand still, which is when the report is needed.
        node.create_timer(1.0, self._each_second, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _parameter(self, name: str) -> Any:
        default, meaning = PARAMETERS[name]
        descriptor = ParameterDescriptor(description=meaning, read_only=True, dynamic_typing=True)
        value = self._node.declare_parameter(name, default, descriptor).value
        if name == "hold_ms":
            if type(value) not in (int, float) or not 0 <= value <= 60_000:
                raise slamd.UsageError(f"the parameter hold_ms is {value!r}; give 0 to 60000 milliseconds")
        elif type(value) is not type(default):
            raise slamd.UsageError(f"the parameter {name} is {value!r}; give a value such as {str(default).lower()}")
        return value

    def _listen_to_tf(self) -> FrameTree:
        try:
            kind = message_class("tf2_msgs/msg/TFMessage")
        except ImportError:
            raise slamd.MissingExtra(
                "ROS's package tf2_msgs is not installed; install it, or run with: --ros-args -p use_tf:=false"
            ) from None
        if self._settings["camera"]["body_from_left"]:
            LOGGER.warning("/tf_static replaces camera.body_from_left; to use the config's, set use_tf:=false")
        tree, subscribe = FrameTree(), self._node.create_subscription
        subscribe(kind, "/tf_static", lambda message: tree.add_static(message.transforms), latched(TF_DEPTH))
        if self._parameters["publish_tf"]:
            qos = QoSProfile(depth=TF_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
            subscribe(kind, "/tf", lambda message: tree.add_moving(message.transforms), qos)
        return tree

    def _each_second(self) -> None:
        self._inputs.adapt()
        self._outlet.publish_diagnostics()

    def _reset(self, _request: Any, response: Any) -> Any:
        self._tracker.reset()
        response.success, response.message = True, "the next pose is the origin of a new segment"
        return response

    def _check_frames(self, frame: slamd.Frame, camera: str) -> None:
        """Mistakes in /tf_static that leave a pose to publish, but not the one that the user expects."""
        rig, sample = frame.rig, self._inbox.last_sample
        if sample and rig.imu_from_left is None and frame.index > 0:
            text = f"/tf_static does not join the IMU's frame '{sample.message.header.frame_id}' to {camera}"
            self._status.warn("imu", f"{text}; publish that transform, or set imu.from_left", math.inf)
        if frame.index == 0 and rig.body_from_left is not None and np.trace(rig.body_from_left[:3, :3]) > 2.9:
            LOGGER.warning(
                "/tf_static has the camera looking along the z of %s. If it looks forward, its frame %s is not an "
                "optical one; give the images a frame with x right, y down and z forward",
                self._base,
                camera,
            )

    def _track(self, pair: Pair) -> None:
        assert self._inputs.cameras
        if self._is_first_pair:
            self._is_first_pair = False
            self._inputs.await_rig(pair)
        try:
            frame = self._tracker.track(pair, self._inputs.cameras, self._outlet.wanted_topics())
        except NotTracked as refusal:
            self._status.note_refusal(str(refusal))
            return
        camera = frame_name(pair.images[0].message.header.frame_id)
        self._outlet.publish(frame, self._tracker.path, camera)
        self._status.note_frame(frame)
        if self._tree:
            self._check_frames(frame, camera)

    def stop(self, *_: object) -> None:
        self._is_stopped = True
        self._tracker.stop()

    def run(self) -> None:
        """Until stop(), or an error of either thread."""
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)

        def serve() -> None:
            while not self._is_stopped:
                executor.spin_once(STEP_S)

        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            serving = pool.submit(serve)
            try:
                while not self._is_stopped and not serving.done():
                    if pair := self._inbox.take_pair(STEP_S):
                        self._track(pair)
            finally:
                self.stop()
                self._tracker.close()
            serving.result()
        LOGGER.info("stopped: %d frames tracked, %d pairs dropped", self._status.frame_count, self._inbox.dropped_count)

"""The sensors' topics: their names, which of them pairs with the left camera, and why no pairs come."""

from __future__ import annotations

import functools
import logging
import math
import time
from typing import Any

import slamd
from slamd.ros.inbox import Inbox, Pair
from slamd.ros.outlet import message_class
from slamd.ros.status import SILENCE_S, Status
from slamd.ros.subscriptions import Subscriptions
from slamd.ros.tracker import Cameras, components

LOGGER = logging.getLogger("slamd")

# Each input, and the key of the config that names it unless it is remapped.
KEYS = {
    "left/image": ("source", "left"),
    "left/camera_info": ("source", "left_info"),
    "right/image": ("source", "right"),
    "right/camera_info": ("source", "right_info"),
    "depth/image": ("source", "depth"),
    "depth/camera_info": ("source", "right_info"),
    "imu": ("imu", "source"),
}
IMAGE, INFO, IMU = (f"sensor_msgs/msg/{name}" for name in ("Image", "CameraInfo", "Imu"))
IMAGE_DEPTH, IMU_DEPTH = 16, 400  # what DDS keeps while this process gets no CPU
FIRST_SAMPLE_S = 1.0


class Inputs:
    """Fills the inbox, on ROS's thread."""

    def __init__(self, node: Any, settings: dict[str, Any], inbox: Inbox, status: Status, is_reliable: bool) -> None:
        self._node, self._settings, self._inbox, self._status = node, settings, inbox, status
        self._names = {name: self._name_to_ask(name) for name in KEYS}
        self._topics: dict[str, str] = {name: node.resolve_topic_name(asked) for name, asked in self._names.items()}
        self._uses_imu = settings["imu"]["enabled"] is not False
        self._early_infos: dict[str, Any] = {}
        self.cameras: Cameras | None = None
        """Set by the first image that can be the left camera's partner."""
        named = [side for side in ("right", "depth") if self._is_named(f"{side}/image")]
        self._partners = named or ["right", "depth"]

        self._subscriptions = Subscriptions(node, is_reliable)
        self._subscriptions.may_be_latched = {asked for name, asked in self._names.items() if "camera_info" in name}
        self._subscriptions.must_lose_none = {self._names["imu"]}
        for side in ("left", *self._partners):
            self._subscribe(IMAGE, f"{side}/image", functools.partial(self._on_image, side), IMAGE_DEPTH)
            self._subscribe(INFO, f"{side}/camera_info", functools.partial(self._on_info, side), IMAGE_DEPTH)
        if self._uses_imu:
            self._subscribe(IMU, "imu", self._on_sample, IMU_DEPTH)
        partners = " or ".join(self._topics[f"{side}/image"] for side in self._partners)
        LOGGER.info("waiting for %s and %s", self._topics["left/image"], partners)

    def _is_remapped(self, name: str) -> bool:
        return bool(self._node.resolve_topic_name(name) != self._node.resolve_topic_name(name, only_expand=True))

    def _is_named(self, name: str) -> bool:
        return self._names[name] != name or self._is_remapped(name)

    def _name_to_ask(self, name: str) -> str:
        section, key = KEYS[name]
        configured = self._settings[section][key]
        if not configured or self._is_remapped(name):
            return name
        try:
            self._node.resolve_topic_name(configured)
        except (RuntimeError, ValueError):
            raise slamd.UsageError(
                f"{section}.{key} is '{configured}', which is no topic's name; give the topic, or leave the key out"
            ) from None
        return str(configured)

    def _subscribe(self, kind: str, name: str, callback: Any, depth: int) -> None:
        self._subscriptions.add(message_class(kind), self._names[name], callback, depth)

    def _publisher_count(self, name: str) -> int:
        return int(self._node.count_publishers(self._topics[name]))

    def _candidates(self) -> list[str]:
        """A stereo camera may publish its depth too, and then its right image is the better partner."""
        return ["right"] if len(self._partners) > 1 and self._publisher_count("right/image") else self._partners

    def _choose_partner(self, side: str) -> None:
        needed = self._names[f"{side}/image"], self._names[f"{side}/camera_info"]
        for other in self._partners:
            for name in {self._names[f"{other}/image"], self._names[f"{other}/camera_info"]}.difference(needed):
                self._subscriptions.remove(name)
        self._partners, has_depth = [side], side == "depth"
        images = self._topics["left/image"], self._topics[f"{side}/image"]
        infos = self._topics["left/camera_info"], self._topics[f"{side}/camera_info"]
        self.cameras = Cameras(images, infos, has_depth)
        tolerance_ms = self._settings["source"]["pair_tolerance_ms"]
        self._inbox.start_pairing(slamd.Pairer(None if tolerance_ms == "auto" else float(tolerance_ms), has_depth))
        if early := self._early_infos.get(infos[1]):
            self._inbox.add_info(1, early)

    def _on_image(self, side: str, message: Any) -> None:
        if not self.cameras and side in self._candidates():
            self._choose_partner(side)
        if side == "left" or (self.cameras and side in self._partners):
            self._inbox.add_image(int(side != "left"), message)

    def _on_info(self, side: str, message: Any) -> None:
        topic = self._topics[f"{side}/camera_info"]
        if side != "left" and not self.cameras:
            self._early_infos[topic] = message
        elif side == "left" or (self.cameras and topic == self.cameras.infos[1]):
            self._inbox.add_info(int(side != "left"), message)

    def _on_sample(self, message: Any) -> None:
        readings = *components(message.angular_velocity), *components(message.linear_acceleration)
        if -1 in (message.angular_velocity_covariance[0], message.linear_acceleration_covariance[0]):
            cause = "lack a reading; use a topic that has both, as RealSense's unite_imu_method makes"
        elif not math.isfinite(sum(readings)):
            cause = "are not finite; check the driver"
        else:
            self._inbox.add_sample(message)
            return
        self._status.warn("sample", f"leaving out samples of {self._topics['imu']} that {cause}")

    def adapt(self) -> None:
        self._subscriptions.prefers_reliable |= self._inbox.unpaired_count > 0
        self._subscriptions.adapt()

    def await_rig(self, first_pair: Pair) -> None:
        """For the tracking thread. The rig is made of the CameraInfo, and of the IMU's frame, which a sample names."""
        for camera, side in enumerate(("left", *self._partners)):
            if self._publisher_count(f"{side}/camera_info"):
                self._inbox.await_first_info(first_pair, camera)
        if self._uses_imu and self._publisher_count("imu"):
            self._inbox.await_first_sample(FIRST_SAMPLE_S)

    def explain_silence(self) -> str:
        since_s = time.monotonic() - SILENCE_S / 2
        names = ["left/image"], [f"{side}/image" for side in self._candidates()]
        silent = [camera for camera in range(2) if (self._inbox.last_image_s(camera) or since_s) <= since_s]
        if self.cameras and not silent:
            left, other = self.cameras.images
            return (
                f"the stamps of {other} are {self._inbox.stamp_offset_ns() / 1e6:+.1f} ms from those of {left}; give "
                "both cameras one clock or, if they do fire together, raise source.pair_tolerance_ms"
            )
        kinds_by_topic = dict(self._node.get_topic_names_and_types())
        for topic in (self._topics[name] for camera in silent for name in names[camera]):
            if wrong := sorted(set(kinds_by_topic.get(topic, ())) - {IMAGE}):
                return (
                    f"{topic} carries {wrong[0]}, not {IMAGE}; remap to the raw images, or decode compressed ones "
                    "with image_transport's republish"
                )
        states = [
            f"{self._topics[name]} is silent, and has {'a' if self._publisher_count(name) else 'no'} publisher"
            for camera in silent
            for name in names[camera]
        ]
        own = {*self._topics.values(), self._node.resolve_topic_name("depth")}
        others = sorted(name for name, kinds in kinds_by_topic.items() if IMAGE in kinds and name not in own)
        found = f". Other image topics: {', '.join(others)}" if others else ""
        return f"{'; '.join(states)}. Start the camera's driver, or remap: --ros-args -r left/image:=TOPIC{found}"

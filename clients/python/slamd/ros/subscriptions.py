"""The sensors' subscriptions, which match any publisher."""

from __future__ import annotations

from collections import deque
from typing import Any, Callable

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from slamd.ros.messages import stamp_ns

Callback = Callable[[Any], None]


class Overlap:
    """Two subscriptions to one topic. The old one's messages go on until the new one's take over, so that none is lost,
    repeated or out of order."""

    def __init__(self, old: Any, depth: int) -> None:
        self.old, self.callback, old.callback = old, old.callback, self._on_old
        self._held: deque[Any] = deque(maxlen=depth)
        self._last_ns: int | None = None  # the old one's

    def _on_old(self, message: Any) -> None:
        self._last_ns = stamp_ns(message)
        self.callback(message)

    def on_new(self, message: Any) -> None:
        if self.old:
            self._held.append(message)
        elif self._last_ns is None or stamp_ns(message) > self._last_ns:
            self._last_ns = None
            self.callback(message)

    def is_ready(self) -> bool:
        return bool(self._held) or self._last_ns is None

    def hand_over(self) -> None:
        self.old = None
        while self._held:
            self.on_new(self._held.popleft())


class Subscriptions:
    """Best-effort matches every driver, but DDS then loses a large message whenever its buffers are full. So with
    `prefers_reliable`, a topic is reliable for as long as all its publishers are.

    Topics are named as before remapping, which must be done only once. For ROS's thread.
    """

    def __init__(self, node: Any, prefers_reliable: bool) -> None:
        self._node, self.prefers_reliable = node, prefers_reliable
        self._by_topic: dict[str, Any] = {}
        self._callbacks: dict[str, Callback] = {}
        self._overlaps: dict[str, Overlap] = {}
        self.may_be_latched: set[str] = set()
        """Topics whose one message may have been published before the node started."""
        self.must_lose_none: set[str] = set()

    def _qos(self, topic: str, depth: int) -> Any:
        offered = [each.qos_profile for each in self._node.get_publishers_info_by_topic(topic)]
        is_reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offered)
        is_latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offered)
        if topic in self.may_be_latched and offered and is_reliable and is_latched:
            return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        if self.prefers_reliable and is_reliable:
            return QoSProfile(depth=depth)
        return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)

    def add(self, kind: Any, topic: str, callback: Callback, depth: int) -> None:
        self.remove(topic)
        self._callbacks[topic] = callback
        self._by_topic[topic] = self._node.create_subscription(kind, topic, callback, self._qos(topic, depth))

    def remove(self, topic: str) -> None:
        if topic in self._overlaps:
            self._end_overlap(topic)
        if topic in self._by_topic:
            self._node.destroy_subscription(self._by_topic.pop(topic))

    def _end_overlap(self, topic: str) -> None:
        overlap = self._overlaps.pop(topic)
        self._node.destroy_subscription(overlap.old)
        overlap.hand_over()

    def adapt(self) -> None:
        for topic, old in list(self._by_topic.items()):
            if topic in self._overlaps and self._overlaps[topic].is_ready():
                self._end_overlap(topic)
            had = old.qos_profile
            qos = self._qos(topic, had.depth)
            if (had.reliability, had.durability) == (qos.reliability, qos.durability):
                continue
            if topic in self.must_lose_none and qos.reliability == ReliabilityPolicy.RELIABLE:
                overlap = self._overlaps[topic] = Overlap(old, had.depth)
                self._by_topic[topic] = self._node.create_subscription(old.msg_type, topic, overlap.on_new, qos)
            else:
                self.add(old.msg_type, topic, self._callbacks[topic], had.depth)

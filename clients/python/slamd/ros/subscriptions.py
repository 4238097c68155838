"""The sensors' subscriptions, which match any publisher."""

from __future__ import annotations

from typing import Any, Callable

from rclpy.qos import QoSProfile, ReliabilityPolicy


class Subscriptions:
    """Best-effort matches every driver, but DDS then loses a large message whenever its buffers are full. So with
    `prefers_reliable`, a topic is reliable for as long as all its publishers are.

    Topics are named as before remapping, which must be done only once. For ROS's thread.
    """

    def __init__(self, node: Any, prefers_reliable: bool) -> None:
        self._node, self.prefers_reliable = node, prefers_reliable
        self._by_topic: dict[str, Any] = {}

    def _reliability(self, topic: str) -> Any:
        publishers = self._node.get_publishers_info_by_topic(topic) if self.prefers_reliable else None
        if publishers is None or any(each.qos_profile.reliability != ReliabilityPolicy.RELIABLE for each in publishers):
            return ReliabilityPolicy.BEST_EFFORT
        return ReliabilityPolicy.RELIABLE

    def add(self, kind: Any, topic: str, callback: Callable[[Any], None], depth: int) -> None:
        self.remove(topic)
        qos = QoSProfile(depth=depth, reliability=self._reliability(topic))
        self._by_topic[topic] = self._node.create_subscription(kind, topic, callback, qos)

    def remove(self, topic: str) -> None:
        if topic in self._by_topic:
            self._node.destroy_subscription(self._by_topic.pop(topic))

    def adapt(self) -> None:
        for topic, old in list(self._by_topic.items()):
            if old.qos_profile.reliability != self._reliability(topic):
                self.add(old.msg_type, topic, old.callback, old.qos_profile.depth)

"""What the node has heard of the tf tree, and where odom may join it."""

from __future__ import annotations

import collections
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from slamd.messages import rigid_matrix
from slamd.ros.messages import stamp_ns
from slamd.ros.path import Matrix, inverse

WORLD_FRAMES = ("map", "earth", "world")  # REP 105 puts these above odom
SENT_MEMORY = 1024


def frame_name(text: str) -> str:
    """tf2 ignores a leading slash."""
    return text.removeprefix("/")


def ancestry(frame: str, parents: Mapping[str, str]) -> list[str]:
    """From the frame up to its root. A loop is cut where it closes."""
    chain = [frame]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain


def fingerprint(stamped: Any) -> tuple[object, ...]:
    t, q = stamped.transform.translation, stamped.transform.rotation
    return stamp_ns(stamped), stamped.header.frame_id, stamped.child_frame_id, t.x, t.y, t.z, q.x, q.y, q.z, q.w


class FrameTree:
    """Any thread may call it. Transforms are geometry_msgs/TransformStamped."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._static_parents: dict[str, str] = {}
        self._parent_from_child: dict[str, Matrix] = {}
        self._moving_parents: dict[str, str] = {}  # as other nodes give them on /tf
        self._sent: collections.deque[tuple[object, ...]] = collections.deque(maxlen=SENT_MEMORY)
        self._found: dict[tuple[str, str], Matrix | None] = {}

    def add_static(self, transforms: Iterable[Any]) -> None:
        """Leaves out those that tf2 would refuse."""
        with self._lock:
            self._found.clear()
            for stamped in transforms:
                t, q = stamped.transform.translation, stamped.transform.rotation
                position, orientation = np.array([t.x, t.y, t.z]), np.array([q.x, q.y, q.z, q.w])
                length = np.linalg.norm(orientation)
                child, parent = frame_name(stamped.child_frame_id), frame_name(stamped.header.frame_id)
                if child and parent and np.isfinite(position).all() and abs(length - 1) < 0.01:
                    self._static_parents[child] = parent
                    self._parent_from_child[child] = rigid_matrix(position, orientation / length)

    def note_sent(self, stamped: Any) -> None:
        """Before it is published, so that its echo is not taken for another node's."""
        with self._lock:
            self._sent.appendleft(fingerprint(stamped))

    def add_moving(self, transforms: Iterable[Any]) -> None:
        with self._lock:
            for stamped in transforms:
                child = frame_name(stamped.child_frame_id)
                if child in self._moving_parents or fingerprint(stamped) not in self._sent:
                    self._moving_parents[child] = frame_name(stamped.header.frame_id)

    def root(self, frame: str) -> str:
        with self._lock:
            return ancestry(frame, self._static_parents)[-1]

    def lookup(self, target: str, source: str) -> Matrix | None:
        """target_from_source, if static transforms join them."""
        with self._lock:
            if (target, source) not in self._found:
                (root, from_target), (other_root, from_source) = self._to_root(target), self._to_root(source)
                self._found[target, source] = inverse(from_target) @ from_source if root == other_root else None
            return self._found[target, source]

    def _to_root(self, frame: str) -> tuple[str, Matrix]:
        *children, root = ancestry(frame, self._static_parents)
        result = np.eye(4)
        for child in children:
            result = self._parent_from_child[child] @ result
        return root, result

    def obstacle(self, odom: str, base: str) -> str | None:
        """Why odom cannot become the parent of the base's static root, if it cannot."""
        with self._lock:
            chain = ancestry(base, self._static_parents)
            above_odom = ancestry(odom, {**self._moving_parents, **self._static_parents})
            for frame in chain:
                if frame in self._moving_parents:
                    return f"another node publishes {self._moving_parents[frame]} -> {frame} on /tf"
            if odom in chain or (chain[-1] in WORLD_FRAMES and len(chain) > 1):
                return f"/tf_static joins {base} to {odom if odom in chain else chain[-1]}"
            if chain[-1] in above_odom:
                return f"{odom} lies below {chain[-1]}"
            if chain[-1] in self._static_parents:
                return f"/tf_static has a loop at {chain[-1]}"
            return None

"""Gathers the topics of each frame, and lets the frame go as soon as no more of them can come."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from slamd.errors import UsageError
from slamd.messages import TOPICS, Frame, Session

if TYPE_CHECKING:
    from slamd.decode import Decoded

# In a Decoded, the topic of slamd's answer to a request for the last keyframe. The request's name starts like this.
LAST_KEYFRAME = "last_keyframe"

# Frames that were being computed when a subscriber joined lack some of its topics. No run has this many in flight, so
# any beyond are a slow subscriber's losses, and are delivered as such.
JOINING_FRAMES = 32


def chosen_topics(topics: str | Iterable[str]) -> frozenset[str]:
    """Checks a user's choice. `session` is always taken, so naming it changes nothing."""
    chosen = frozenset([topics] if isinstance(topics, str) else topics) - {"session"}
    unknown = sorted(map(repr, chosen.difference(TOPICS)))
    if unknown or not chosen:
        fault = f"there is no topic {unknown[0]}" if unknown else "no topic of a frame is named"
        raise UsageError(f"{fault}; choose from {', '.join(TOPICS)}")
    return chosen


def needed_topics(wanted: frozenset[str]) -> frozenset[str]:
    """Only a pose tells whether a keyframe is still to come, so a frame of several topics may need it unasked."""
    return wanted | {"pose"} if "keyframe" in wanted and len(wanted) > 1 else wanted


class Gatherer:
    """Takes a session's decoded messages in the order sent, and appends its frames to `ready`."""

    def __init__(self, session: Session, wanted: frozenset[str], joins_midway: bool, is_restart: bool = False) -> None:
        self.session = session
        self.ready: deque[Frame] = deque()
        # Releases differ in the order of a frame's topics.
        self._ranks = {topic: rank for rank, topic in enumerate(dict.fromkeys(session.topics))}
        self.expected = tuple(topic for topic in self._ranks if topic in wanted)
        self._later = {
            topic: tuple(other for other in self.expected if self._ranks[other] > rank)
            for topic, rank in self._ranks.items()
        }
        self._wanted = wanted
        self._may_pass_over = JOINING_FRAMES if joins_midway else 0
        self._parts: dict[str, Any] = {}  # of the frame under way
        self._newest: Decoded | None = None  # of those
        self._last_count: int | None = None  # the index, or keyframe number, of the frame delivered before
        self._last_index = -1
        self._last_segment: int | None = None
        self._is_restart = is_restart  # frames of an earlier session came before
        self._has_shown_keyframe = False

    @property
    def has_begun(self) -> bool:
        """Whether there was a frame, of this session or an earlier one."""
        return self._is_restart or self._last_count is not None

    def add_last_keyframe(self, decoded: Decoded) -> None:
        """It is sent between two frames, and makes one of its own unless a keyframe has been delivered."""
        self.release()
        if not self._has_shown_keyframe:
            may_pass_over, self._may_pass_over = self._may_pass_over, 0
            self.add(decoded._replace(topic="keyframe"))
            self.release()
            self._may_pass_over = may_pass_over

    def add(self, decoded: Decoded) -> None:
        newest, ranks = self._newest, self._ranks
        if (rank := ranks.get(decoded.topic)) is None:
            return
        # After a seek the same index can come twice in a row, which only the order of the topics shows.
        if newest and (decoded.frame_index != newest.frame_index or rank <= ranks[newest.topic]):
            self.release()
        self._newest = decoded
        self._parts[decoded.topic] = decoded.part
        later = self._later[decoded.topic]
        if not later or (later == ("keyframe",) and not self._may_have_keyframe()):
            self.release()

    def _may_have_keyframe(self) -> bool:
        return "pose" not in self._parts or self._parts["pose"].is_keyframe

    def _is_due(self, topic: str) -> bool:
        return topic != "keyframe" or ("pose" in self._parts and self._parts["pose"].is_keyframe)

    def release(self) -> None:
        """Lets the frame under way go as it is, if there is one."""
        newest, parts = self._newest, self._parts
        shown = {topic: part for topic, part in parts.items() if topic in self._wanted}
        missing = tuple(topic for topic in self.expected if topic not in parts and self._is_due(topic))
        self._newest, self._parts = None, {}
        if not newest or not shown:
            return
        if missing and self._may_pass_over:
            self._may_pass_over -= 1
            return
        self._may_pass_over = 0
        self._has_shown_keyframe |= "keyframe" in shown
        gap, jumped = self._advance(newest.frame_index, parts)
        self.ready.append(Frame(newest.frame_index, newest.time_ns, self.session, gap, jumped, missing, **shown))

    def _advance(self, index: int, parts: dict[str, Any]) -> tuple[int, bool]:
        """Frame.gap and Frame.jumped."""
        keyframe = parts.get("keyframe")
        pose = keyframe.pose if keyframe else parts.get("pose")
        count = keyframe.number if keyframe and self.expected == ("keyframe",) else index
        jumped = index <= self._last_index or (pose is not None and self._last_segment not in (None, pose.segment))
        jumped |= self._is_restart and self._last_count is None
        gap = 0 if jumped or self._last_count is None else max(count - self._last_count - 1, 0)
        if pose or jumped:
            self._last_segment = pose.segment if pose else None
        self._last_count, self._last_index = count, index
        return gap, jumped

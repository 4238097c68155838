"""The frames of a session, whether they come from a socket or a file."""

from __future__ import annotations

import time
import weakref
from typing import Callable, Protocol, Union

from slamd.decode import Decoded
from slamd.errors import Disconnected, Error, InputError, SessionFailed, Timeout, UsageError
from slamd.gather import LAST_KEYFRAME, Gatherer
from slamd.messages import Frame, Rig, Session, SessionState

Message = Union[Session, Decoded, Disconnected]  # the last marks where a connection was lost, and more may follow


class Feed(Protocol):
    """A source of messages in the order sent."""

    origin: str  # the endpoint or path
    is_live: bool

    def receive(self, deadline: float | None) -> Message | None:
        """None once time.monotonic() has passed the deadline. Raises an Error when no more can come."""

    def close(self) -> None: ...


class Stream:
    """An iterator of frames and a context manager, from subscribe() or read(). One thread at a time may use it.

    Iteration ends quietly when the session has FINISHED or was STOPPED, and `session` then says which. Any other end
    raises an Error, after all the frames that came before it. The socket or file is closed as soon as the end is
    known, by close(), or when the stream is collected. A stream that follows restarts outlasts its sessions.
    """

    def __init__(self, feed: Feed, topics: frozenset[str], timeout: float | None = None, follows: bool = False) -> None:
        self.timeout = timeout
        """Seconds that the wait for each frame, or for the first Session, may take. None is no limit."""
        self._feed = feed
        self._topics = topics
        self._follows = follows
        self._gatherer: Gatherer | None = None
        self._awaits_session = True  # also once one has ended or slamd has gone: messages are then of none
        self._last_keyframe: Decoded | None = None  # until its Session has come
        self._failure: Error | None = None
        self._finalizer = weakref.finalize(self, feed.close)

    @property
    def session(self) -> Session:
        """The newest Session, which is waited for if none has come yet."""
        self._receive_until(lambda: self._gatherer is not None, "Session")
        if self._gatherer is None:
            raise self._failure or UsageError(f"{self._feed.origin} was closed before its Session was read")
        return self._gatherer.session

    @property
    def rig(self) -> Rig:
        return self.session.rig

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Frame:
        self._receive_until(lambda: bool(self._gatherer and self._gatherer.ready), "frame")
        if self._gatherer and self._gatherer.ready:
            return self._gatherer.ready.popleft()
        raise self._failure or StopIteration

    def close(self) -> None:
        self._finalizer()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _receive_until(self, has_come: Callable[[], bool], awaited: str) -> None:
        deadline = None if self.timeout is None else time.monotonic() + self.timeout
        while self._finalizer.alive and not has_come():
            try:
                message = self._feed.receive(deadline)
                if message:
                    self._take(message)
            except Error as error:
                self._end(error)
                return
            if message is None:
                raise Timeout(f"no {awaited} from {self._feed.origin} within {self.timeout:g} s; {self._hint()}")

    def _hint(self) -> str:
        if self._awaits_session:
            return "check that slamd publishes there"
        at_rest = "a camera at rest makes no keyframes, or " if self._topics == {"keyframe"} else ""
        return f"{at_rest}slamd may be paused or waiting"

    def _take(self, message: Message) -> None:
        if isinstance(message, Session):
            self._take_session(message)
        elif isinstance(message, Disconnected):
            if not self._follows:
                raise message
            self._leave_session()
        elif message.topic == LAST_KEYFRAME:
            self._last_keyframe = message
        elif self._gatherer and not self._awaits_session:
            self._gatherer.add(message)
        if self._last_keyframe and self._gatherer and not self._awaits_session:
            self._gatherer.add_last_keyframe(self._last_keyframe)
            self._last_keyframe = None

    def _leave_session(self) -> None:
        if self._gatherer:
            self._gatherer.release()
        self._awaits_session, self._last_keyframe = True, None

    def _take_session(self, session: Session) -> None:
        origin, earlier = self._feed.origin, self._gatherer
        is_running = session.state is SessionState.RUNNING
        if earlier is None:
            self._gatherer = Gatherer(session, self._topics, self._feed.is_live)
        # A replay keeps its id when it is started again.
        elif session.id != earlier.session.id or (is_running and earlier.session.state is not SessionState.RUNNING):
            if not self._follows:
                raise Disconnected(f"a new session began at {origin} before the last had ended; subscribe again for it")
            earlier.release()
            self._gatherer = Gatherer(session, self._topics, self._feed.is_live, earlier.has_begun)
            self._gatherer.ready.extend(earlier.ready)
        assert self._gatherer
        self._gatherer.session, self._awaits_session = session, False
        if self._follows and not is_running:
            self._leave_session()
            return
        if session.state is SessionState.FAILED:
            raise SessionFailed(f"the session of {origin} failed: {session.error}")
        if not self._gatherer.expected:
            offered = ", ".join(topic for topic in session.topics if topic != "session") or "no topic of a frame"
            raise InputError(
                f"{origin} has no {' or '.join(sorted(self._topics))}, only {offered}; "
                "choose among those, or check the run's `enabled` settings and record.topics"
            )
        if not is_running:
            self._end(None)

    def _end(self, failure: Error | None) -> None:
        if self._gatherer:
            self._gatherer.release()
        self._failure = failure
        self.close()

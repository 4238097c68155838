"""A feed that keeps only the newest frame."""

from __future__ import annotations

import threading
import time
from collections import deque

from slamd.decode import Decoded
from slamd.messages import Session, SessionState
from slamd.stream import Feed, Message

READ_SLICE_S = 0.05  # a close waits this long at most


class LatestFeed:
    """A thread reads the socket all the time, since a full ZeroMQ queue drops the newest messages, not the oldest."""

    is_live = True

    def __init__(self, socket: Feed, follows: bool) -> None:
        self.origin = socket.origin
        self._socket = socket
        self._follows = follows
        self._is_closing = False
        self._changed = threading.Condition()  # guards the next three
        self._held: deque[tuple[int, Message]] = deque()  # each with its frame's count; 0 if it is of none
        self._taken_frame = 0
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="slamd-latest", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        try:
            self._read()
        except Exception as error:
            with self._changed:
                self._failure = error
                self._changed.notify()
        finally:
            self._socket.close()

    def _read(self) -> None:
        frame, index = 0, -1
        topics: set[str] = set()
        while not self._is_closing:
            message = self._socket.receive(time.monotonic() + READ_SLICE_S)
            if isinstance(message, Decoded):
                # After a seek the same index can come twice in a row, which only a repeated topic shows.
                if message.frame_index != index or message.topic in topics:
                    frame, index, topics = frame + 1, message.frame_index, set()
                topics.add(message.topic)
                self._add(frame, message)
            elif message is not None:
                self._add(0, message)
                if not (self._follows or (isinstance(message, Session) and message.state is SessionState.RUNNING)):
                    return

    def _add(self, frame: int, message: Message) -> None:
        """A frame that the stream has begun to take stays whole."""
        with self._changed:
            self._held = deque(held for held in self._held if not self._taken_frame < held[0] < frame)
            self._held.append((frame, message))
            self._changed.notify()

    def receive(self, deadline: float | None) -> Message | None:
        timeout = None if deadline is None else min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
        with self._changed:
            self._changed.wait_for(lambda: self._held or self._failure, timeout)
            if self._held:
                frame, message = self._held.popleft()
                self._taken_frame = frame or self._taken_frame
                return message
            if self._failure:
                raise self._failure
        return None

    def close(self) -> None:
        self._is_closing = True
        if self._thread is not threading.current_thread():  # the garbage collector may run on any thread
            self._thread.join()

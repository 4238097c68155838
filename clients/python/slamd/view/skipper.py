"""Draws a live run on a thread of its own, which takes only the newest frame, so that the socket is always read."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Protocol

from slamd.messages import Frame

BACKLOG_FRAMES = 2000  # bounds the memory while a window is frozen; the path cuts across any older ones


class Canvas(Protocol):
    def skip(self, frame: Frame) -> None: ...
    def draw(self, frame: Frame, arrival_ns: int) -> None: ...
    def flush(self) -> None: ...
    def close(self) -> None: ...


class Skipper:
    """The drawing thread opens the canvas too, since a window takes seconds. Errors come out of draw() and close()."""

    def __init__(self, open_canvas: Callable[[], Canvas]) -> None:
        self._changed = threading.Condition()  # guards the next three
        self._skipped: deque[Frame] = deque(maxlen=BACKLOG_FRAMES)
        self._newest: tuple[Frame, int] | None = None
        self._is_closing = False
        self._executor = ThreadPoolExecutor(1)
        self._drawing = self._executor.submit(self._run, open_canvas)

    def draw(self, frame: Frame, arrival_ns: int) -> None:
        if self._drawing.done():
            self._drawing.result()
        with self._changed:
            if self._newest:
                light = dataclasses.replace(
                    self._newest[0], features=None, pyramid=None, keyframe=None, images=None, depth=None
                )
                self._skipped.append(light)
            self._newest = (frame, arrival_ns)
            self._changed.notify()

    def close(self) -> None:
        """The newest frame is still drawn."""
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._executor.shutdown()
        self._drawing.result()

    def _run(self, open_canvas: Callable[[], Canvas]) -> None:
        with contextlib.closing(open_canvas()) as canvas:
            self._draw_until_closed(canvas)

    def _draw_until_closed(self, canvas: Canvas) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._newest or self._is_closing)
                skipped, newest, self._newest = list(self._skipped), self._newest, None
                self._skipped.clear()
            if newest is None:
                return
            for frame in skipped:
                canvas.skip(frame)
            canvas.draw(*newest)
            canvas.flush()  # or frames would queue up inside Rerun instead of being skipped

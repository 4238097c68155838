"""Progress on stderr: a line for each event, and a status line that a terminal redraws and a log gets now and then."""

from __future__ import annotations

import contextlib
import os
import sys
import time

from slamd.script import printable

LOG_PERIOD_S = 10
ERASE_LINE = "\r\033[K"


class Progress:
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._due_s = time.monotonic() + LOG_PERIOD_S

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):  # the batch outlives whoever reads its log
            print(ERASE_LINE * self._is_terminal + text, end="", file=sys.stderr, flush=True)

    def say(self, text: str) -> None:
        self._write(f"slamd-batch: {printable(text)}\n")

    def show(self, status: str) -> None:
        if self._is_terminal:
            with contextlib.suppress(OSError):  # a line that wraps could not be erased
                self._write(printable(status)[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1])
        elif time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + LOG_PERIOD_S
            self.say(status)

"""What the package's commands share: the check for an extra, signals, and errors as one line with slamd's exit codes.

@script.entry("slamd-view")
def main() -> int:
    arguments = parse()       # --help needs no extra
    script.require("view")
    from slamd.view import scene  # whatever imports the extra's modules comes after
"""

import argparse
import contextlib
import functools
import importlib.util
import signal
import sys
from typing import Any, Callable, NoReturn

from slamd.errors import Error, MissingExtra

EXTRA_MODULES = {
    "backend": ("gtsam",),
    "batch": ("dask", "distributed", "evo", "yaml"),
    "export": ("rosbags",),
    "opencv": ("cv2",),
    "view": ("rerun", "PIL"),
}
EXIT_INTERRUPTED = 130


def require(extra: str) -> None:
    """Raises MissingExtra unless the extra is installed. It imports nothing."""
    for module in EXTRA_MODULES[extra]:
        if not sys.modules.get(module) and importlib.util.find_spec(module) is None:
            raise MissingExtra(f"the module {module} is not installed; run: pip install 'slamd[{extra}]'")


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def say(name: str, text: str) -> None:
    with contextlib.suppress(OSError):  # there is still a result to save when the terminal has closed
        print(f"{name}: {printable(text)}", file=sys.stderr)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def stop_on_signals(stop: Callable[[int, Any], object]) -> None:
    """As slamd does: on SIGINT even in a script's background job, which starts with it ignored, but not under nohup."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def entry(name: str) -> Callable[[Callable[[], int]], Callable[[], int]]:
    """Decorates a command's main(), so that a slamd.Error or Ctrl-C ends it without a traceback."""

    def decorate(main: Callable[[], int]) -> Callable[[], int]:
        @functools.wraps(main)
        def run() -> int:
            try:
                return main()
            except Error as error:
                say(name, str(error))
                return error.exit_code
            except KeyboardInterrupt:
                return EXIT_INTERRUPTED

        return run

    return decorate

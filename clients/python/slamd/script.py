"""What the package's commands share: the check for an extra, and errors as one line with slamd's exit codes.

@script.entry("slamd-view")
def main() -> int:
    arguments = parse()       # --help needs no extra
    script.require("view")
    from slamd.view import scene  # whatever imports the extra's modules comes after
"""

import functools
import importlib.util
import sys
from typing import Callable

from slamd.errors import Error, MissingExtra

EXTRA_MODULES = {
    "backend": ("gtsam",),
    "batch": ("dask", "distributed"),
    "opencv": ("cv2",),
    "view": ("rerun", "PIL"),
}
EXIT_INTERRUPTED = 130


def require(extra: str) -> None:
    """Raises MissingExtra unless the extra is installed. It imports nothing."""
    for module in EXTRA_MODULES[extra]:
        if not sys.modules.get(module) and importlib.util.find_spec(module) is None:
            raise MissingExtra(f"the module {module} is not installed; run: pip install 'slamd[{extra}]'")


def entry(name: str) -> Callable[[Callable[[], int]], Callable[[], int]]:
    """Decorates a command's main(), so that a slamd.Error or Ctrl-C ends it without a traceback."""

    def decorate(main: Callable[[], int]) -> Callable[[], int]:
        @functools.wraps(main)
        def run() -> int:
            try:
                return main()
            except Error as error:
                print(f"{name}: {error}", file=sys.stderr)
                return error.exit_code
            except KeyboardInterrupt:
                return EXIT_INTERRUPTED

        return run

    return decorate

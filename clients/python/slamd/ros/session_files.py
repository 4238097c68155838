"""The names of the files that the node's later sessions write."""

from __future__ import annotations

import copy
import os
import time
from pathlib import Path
from typing import Any

from slamd import outputs, parts


def is_plain_file(path: Path) -> bool:
    """Or will be one. A pipe or a descriptor serves every session."""
    return outputs.descriptor_of(path) is None and (os.path.isfile(path) or not os.path.exists(path))


def numbered(path: Path, number: int) -> str:
    return str(path.with_name(f"{path.stem}-session{number}{path.suffix}"))


def is_taken(name: str) -> bool:
    path = str(outputs.with_time(name, time.localtime()))
    return os.path.lexists(path) or parts.find(path) != [path]


def settings_of_session(settings: dict[str, Any], number: int) -> dict[str, Any]:
    """Its files get that number or the next free one, since an earlier run's must neither stop a robot nor be lost."""
    paths = {section: Path(name) for section in ("record", "trajectory") if (name := settings[section]["path"])}
    paths = {section: path for section, path in paths.items() if is_plain_file(path)}
    while any(is_taken(numbered(path, number)) for path in paths.values()):
        number += 1
    result = copy.deepcopy(settings)
    for section, path in paths.items():
        result[section]["path"] = numbered(path, number)
    return result

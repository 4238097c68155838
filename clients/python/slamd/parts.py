"""The files of a split recording: NAME.mcap is written as NAME_part_000000.mcap and so on."""

from __future__ import annotations

import os
import re

from slamd.errors import InputError

PART = re.compile(r"(.*)_part_([0-9]{6,18})\.(?i:mcap)", re.DOTALL)


def number(path: str) -> int:
    """-1 if it is not named as a part."""
    return int(match[2]) if (match := PART.fullmatch(path)) else -1


def stem(path: str) -> str | None:
    return match[1] if (match := PART.fullmatch(path)) else None


def mcap_names(folder: str) -> list[str]:
    return sorted(sorted(name for name in os.listdir(folder or ".") if name.lower().endswith(".mcap")), key=number)


def find(path: str) -> list[str]:
    """The files that a reader means by `path`: itself, or those of a folder, or its parts if it does not exist."""
    folder, name = os.path.split(path)
    try:
        if os.path.isdir(path):
            return in_folder(path)
        if not os.path.exists(path) and name.lower().endswith(".mcap"):
            whole = name[: -len(".mcap")]
            return [os.path.join(folder, each) for each in mcap_names(folder) if stem(each) == whole] or [path]
    except OSError as error:
        raise InputError(f"cannot read '{path}': {error.strerror}; give a recording's path") from None
    return [path]


def in_folder(folder: str) -> list[str]:
    names = [name for name in mcap_names(folder) if not name.startswith(".")]
    if not names:
        raise InputError(f"'{folder}' is a folder without a recording; give an MCAP file, or a folder of its parts")
    for name in names[1:]:
        if stem(name) is None or stem(name) != stem(names[0]):
            raise InputError(
                f"'{folder}' holds several recordings, such as {names[0]} and {name}; "
                "give one file, or NAME.mcap for all of NAME_part_*.mcap"
            )
    return [os.path.join(folder, name) for name in names]

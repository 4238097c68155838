"""The SOURCE of a command that follows a run: an endpoint or a recording, and the flags that go with it."""

from __future__ import annotations

import argparse
import glob
import os
import re
from collections.abc import Iterable

from slamd import live, recording, script
from slamd.errors import UsageError
from slamd.stream import Stream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", default=live.DEFAULT_ENDPOINT, help="an endpoint or a recording; by default %(default)s")
    add("--timeout", type=float, metavar="SECONDS", help="give up when no frame comes for this long")
    add("--key", metavar="FILE", help="this client's NAME.key_secret")
    add("--server-key", metavar="FILE", help="slamd's NAME.key")


def files(arguments: argparse.Namespace) -> list[str]:
    """The inputs that these flags may name."""
    return list(filter(None, [arguments.source, arguments.key, arguments.server_key]))


def is_live(source: str) -> bool:
    return "://" in source


def open_stream(
    name: str,
    arguments: argparse.Namespace,
    topics: Iterable[str],
    queue: int = live.DEFAULT_QUEUE,
    *,
    last_keyframe: bool = False,
    follow: bool = False,
) -> Stream:
    """`name` is the command's, for the line that says what it waits for. The rest is as for subscribe()."""
    source = arguments.source
    if is_live(source):
        keys = {"key": arguments.key, "server_key": arguments.server_key}
        stream = live.subscribe(
            source, topics, timeout=arguments.timeout, queue=queue, last_keyframe=last_keyframe, follow=follow, **keys
        )
        script.say(name, f"waiting for slamd at {source}")
        return stream
    if re.fullmatch(r"([\w.-]+|\[[\w:.%]+\]):\d+", source) and not os.path.exists(source):
        raise UsageError(f"'{source}' is no file; for an endpoint, write tcp://{source}")
    if os.path.isdir(source) and not glob.glob(os.path.join(glob.escape(source), "*.[mM][cC][aA][pP]")):
        raise UsageError(f"'{source}' is a folder; play it with `slamd FOLDER --record run.mcap`, and give that file")
    return recording.read(source, topics)

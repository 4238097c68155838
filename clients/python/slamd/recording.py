"""Frames from an MCAP file that slamd recorded. It is read from the front, so a file that was cut short works too."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Iterator
from typing import IO

from mcap.reader import SeekingReader
from mcap.records import Channel, McapRecord, Message, Metadata, Schema
from mcap.stream_reader import StreamReader

from slamd import schema
from slamd.decode import Piece, decode
from slamd.errors import Damaged, InputError
from slamd.gather import chosen_topics, needed_topics
from slamd.keys import AnyPath
from slamd.messages import TOPICS, Session
from slamd.stream import Stream

FORMAT_VERSION = "1"
MAGIC = b"\x89MCAP0\r\n"
ALL_TOPICS = ("session", *TOPICS)


def summary_records(file: IO[bytes]) -> list[McapRecord]:
    """slamd declares all channels before its first message, but a tool that rewrites a file may do so only here."""
    with contextlib.suppress(Exception):  # a file that was cut short has any bytes in the place of its footer
        summary = SeekingReader(file).get_summary()
        return [*summary.schemas.values(), *summary.channels.values()] if summary else []
    return []


class FileFeed:
    is_live = False

    def __init__(self, path: AnyPath, topics: frozenset[str]) -> None:
        self.origin = f"'{os.fspath(path)}'"
        self._wanted = topics | {"session"}
        self._schema_names: dict[int, str] = {}
        self._topics: dict[int, str] = {}  # by channel
        self._has_session = False
        try:
            self._file = open(path, "rb")
        except OSError as error:
            raise InputError(f"cannot read {self.origin}: {error.strerror}; give a recording's path") from None
        self._records = self._read_records()

    def _read_records(self) -> Iterator[McapRecord]:
        if self._file.seekable():
            if self._file.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{self.origin} is not an MCAP file; give one that `slamd --record` wrote")
            self._file.seek(0)
            yield from summary_records(self._file)
            self._file.seek(0)
        try:
            yield from StreamReader(self._file, validate_crcs=True).records
        except Exception as error:  # mcap passes on whatever struct, zstandard and lz4 raise
            is_cut = not self._file.read(1)
            cause = "is cut short, as when slamd is killed or still records" if is_cut else f"is damaged ({error})"
            raise Damaged(f"{self.origin} {cause}; only the frames before that place can be read") from error

    def receive(self, deadline: float | None) -> Session | Piece:
        for record in self._records:
            if not isinstance(record, Message):
                self._note(record)
            elif (topic := self._topics.get(record.channel_id, "")) in self._wanted:
                message = decode(topic, record.data, self.origin)
                if not isinstance(message, Session):
                    return message
                self._has_session = True
                held = tuple(topic for topic in ALL_TOPICS if topic in self._topics.values())
                return dataclasses.replace(message, topics=held)
        if self._has_session:
            raise Damaged(f"{self.origin} ends before its session does; only the frames up to there can be read")
        raise InputError(
            f"{self.origin} holds no session of slamd; if it is a bag, run `slamd` on it with --record, and read that"
        )

    def _note(self, record: McapRecord) -> None:
        if isinstance(record, Schema):
            self._schema_names[record.id] = record.name
        elif isinstance(record, Channel) and record.topic in ALL_TOPICS:
            if self._schema_names.get(record.schema_id) == schema.type_name(record.topic):
                self._topics[record.id] = record.topic
        elif isinstance(record, Metadata) and record.name == "slamd":
            version = record.metadata.get("format_version", FORMAT_VERSION)
            if version != FORMAT_VERSION:
                raise InputError(
                    f"{self.origin} is a recording in format version {version}, but this package reads only version "
                    f"{FORMAT_VERSION}; install a later one"
                )

    def close(self) -> None:
        self._file.close()


def read(path: AnyPath, topics: str | Iterable[str] = TOPICS) -> Stream:
    """The frames of a recording, in the order recorded, with those of the topics that it holds."""
    wanted = chosen_topics(topics)
    stream = Stream(FileFeed(path, needed_topics(wanted)), wanted)
    _ = stream.session  # so that a file which is no recording is refused here
    return stream

"""Frames from an MCAP file that slamd recorded. It is read from the front, so a file that was cut short works too."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Generator, Iterable, Iterator

from mcap.records import Channel, McapRecord, Metadata, Schema

from slamd import parts, schema
from slamd.decode import Decoded, decode
from slamd.errors import Damaged, InputError, Malformed
from slamd.gather import chosen_topics, needed_topics
from slamd.keys import AnyPath
from slamd.mcap_chunk import Message
from slamd.mcap_file import MAGIC, McapFile
from slamd.messages import TOPICS, Session, SessionState
from slamd.stream import Stream

FORMAT_VERSION = "1"
ALL_TOPICS = ("session", *TOPICS)


class FileFeed:
    is_live = False

    def __init__(self, path: AnyPath, topics: frozenset[str]) -> None:
        self.origin = f"'{os.fspath(path)}'"
        self._wanted = topics | {"session"}
        self._schema_names: dict[int, str] = {}
        self._topics: dict[int, str] = {}  # by channel
        try:
            self._file = open(path, "rb")
        except OSError as error:
            raise InputError(f"cannot read {self.origin}: {error.strerror}; give a recording's path") from None
        self._mcap = McapFile(self._file)
        self._messages = self._read_messages()

    def receive(self, deadline: float | None) -> Session | Decoded:
        return next(self._messages)

    def _read_messages(self) -> Iterator[Session | Decoded]:
        """Ends by raising an Error, which a stream never sees if the last Session has ended it."""
        if not self._mcap.has_magic():
            raise InputError(f"{self.origin} is not an MCAP file; give one that `slamd --record` wrote")
        for record in self._mcap.summary_records():
            self._note(record)
        has_session = False
        for topic, data in self._read_topics(self._mcap):
            if not has_session and topic != "session" and self._mcap.damage:
                if not (restored := self._restore_first_session()):
                    break
                has_session = True
                yield restored
            message = self._decode(topic, data)
            if isinstance(message, Session):
                if message.state is not SessionState.RUNNING and self._mcap.has_lost_messages:
                    break
                has_session = True
            yield message
        if self._mcap.damage:
            raise Damaged(f"{self.origin} is damaged {self._mcap.damage}; only its whole frames were delivered")
        if self._mcap.is_cut_short:
            raise Damaged(
                f"{self.origin} is cut short, as when slamd is killed or still records; "
                "only the frames before that place can be read"
            )
        if has_session:
            raise Damaged(f"{self.origin} ends before its session does; only the frames up to there can be read")
        raise InputError(
            f"{self.origin} holds no session of slamd; if it is a bag, run `slamd` on it with --record, and read that"
        )

    def _read_topics(self, mcap: McapFile) -> Iterator[tuple[str, memoryview]]:
        for record in mcap.records():
            if not isinstance(record, Message):
                self._note(record)
            elif (topic := self._topics.get(record.channel_id, "")) in self._wanted:
                yield topic, record.data

    def _decode(self, topic: str, data: memoryview) -> Session | Decoded:
        message = decode(topic, data, self.origin)
        if not isinstance(message, Session):
            return message
        in_order = dict.fromkeys(("session", *message.topics, *ALL_TOPICS))
        return dataclasses.replace(message, topics=tuple(name for name in in_order if name in self._topics.values()))

    def _restore_first_session(self) -> Session | None:
        """One that was lost to damage is made from a later one, which has the same id, rig and config."""
        offset = self._file.tell()
        self._file.seek(len(MAGIC))
        data = next((data for topic, data in self._read_topics(McapFile(self._file)) if topic == "session"), None)
        self._file.seek(offset)
        later = None if data is None else self._decode("session", data)
        if not isinstance(later, Session):
            return None
        return dataclasses.replace(later, state=SessionState.RUNNING, frames_published=0, frames_skipped=0, error="")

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
        self._mcap.close()
        self._file.close()


class PartsFeed:
    """Each part ends with a Session of its own, so that it opens alone. All but the last of those are left out."""

    is_live = False

    def __init__(self, origin: str, paths: list[str], topics: frozenset[str]) -> None:
        self.origin = f"'{origin}'"
        self._topics = topics
        self._id: str | None = None
        self._damage: InputError | None = None  # the first
        self._messages = self._read_parts(paths)

    def receive(self, deadline: float | None) -> Session | Decoded:
        return next(self._messages)

    def _read_parts(self, paths: list[str]) -> Generator[Session | Decoded, None, None]:
        for place, path in enumerate(paths):
            if place and parts.number(path) != parts.number(paths[place - 1]) + 1:
                self._damage = self._damage or Damaged(f"the part before '{path}' is missing")
            for message in self._read_part(path):
                if isinstance(message, Session):
                    if self._id not in (None, message.id):
                        raise InputError(f"'{path}' is of another run than the parts before it; move it away")
                    self._id = message.id
                    if message.state is not SessionState.RUNNING and (self._damage or path != paths[-1]):
                        break
                yield message
        assert self._damage, "the last Session of a whole recording ends its stream"
        raise self._damage if self._id is None else Damaged(str(self._damage))

    def _read_part(self, path: str) -> Iterator[Session | Decoded]:
        try:
            with contextlib.closing(FileFeed(path, self._topics)) as feed:
                while True:
                    yield feed.receive(None)
        except Malformed:
            raise
        except InputError as error:
            self._damage = self._damage or error

    def close(self) -> None:
        self._messages.close()


def read(path: AnyPath, topics: str | Iterable[str] = TOPICS) -> Stream:
    """The frames of a recording, in the order recorded, with those of the topics that it holds.

    For a split recording, give its folder or the run's record.path.
    """
    wanted, paths = chosen_topics(topics), parts.find(os.fsdecode(path))
    needed = needed_topics(wanted)
    feed = PartsFeed(os.fsdecode(path), paths, needed) if len(paths) > 1 else FileFeed(paths[0], needed)
    stream = Stream(feed, wanted)
    _ = stream.session  # so that a file which is no recording is refused here
    return stream

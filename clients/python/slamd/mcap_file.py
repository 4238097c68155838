"""Reads an MCAP file's records from the front, and goes on at the next whole chunk after damage."""

from __future__ import annotations

import contextlib
import io
import re
import struct
from collections.abc import Iterator
from typing import IO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import McapRecord, Metadata

from slamd.mcap_chunk import (
    DEFINITIONS,
    HEAD,
    MAX_SPARE_BYTES,
    Message,
    ReadAhead,
    check_length,
    chunk_records,
    message_from,
    unpack_chunk,
)

MAGIC = b"\x89MCAP0\r\n"
CHUNK_START = re.compile(rb"\x06(?=.{36}(\x00{4}|\x03\x00{3}lz4|\x04\x00{3}zstd).{8})", re.DOTALL)
CHUNK_HEAD_MAX_BYTES = 53
STEP_BYTES = 16 << 20

# Real chunks do not overlap, so those that fail cannot add up to this many times the file.
FAILED_FILE_SIZES = 4


def chunk_length(data: bytes, start: int) -> int | None:
    """The length of the chunk record that starts there, if the two lengths that it states agree."""
    if not (match := CHUNK_START.match(data, start)):
        return None
    length, (stored,) = HEAD.unpack_from(data, start)[1], struct.unpack_from("<Q", data, match.end(1))
    return length if 0 <= length - (36 + len(match[1]) + stored) <= MAX_SPARE_BYTES else None


class McapFile:
    """The caller owns the file. One that cannot seek, such as a pipe, ends at the first damage."""

    def __init__(self, file: IO[bytes]) -> None:
        self.damage: str | None = None
        """The first so far, with its offset."""
        self.is_cut_short = False
        self._file = file
        self._offset = 0  # of the record that is being read
        self._search_offset = len(MAGIC)  # no chunk from here on has been tried
        self._message_count = 0
        self._stated_message_count = 0
        self._ahead = ReadAhead()

    def close(self) -> None:
        self._ahead.close()

    @property
    def has_lost_messages(self) -> bool:
        """Whether the damage so far has cost a message, or may have. Exact once all have been read."""
        return self.damage is not None and self._message_count != self._stated_message_count

    def has_magic(self) -> bool:
        return self._file.read(len(MAGIC)) == MAGIC

    def summary_records(self) -> list[McapRecord]:
        """slamd declares all channels in its first chunk, but that may be damaged, or a tool may have moved them."""
        records: list[McapRecord] = []
        if self._file.seekable():
            with contextlib.suppress(Exception):  # a file that was cut short has any bytes in the place of its footer
                self._file.seek(0)
                if summary := SeekingReader(self._file).get_summary():
                    records = [*summary.schemas.values(), *summary.channels.values()]
                    self._stated_message_count = summary.statistics.message_count if summary.statistics else 0
                    self._ahead.plan(self._file.fileno(), summary.chunk_indexes)
            self._file.seek(len(MAGIC))
        return records

    def records(self) -> Iterator[McapRecord | Message]:
        """The schemas, channels, metadata and messages. The file must be just past its magic."""
        self._offset, failed_bytes = len(MAGIC), 0
        while True:
            try:
                for record in self._walk():
                    self._message_count += isinstance(record, Message)
                    yield record
                return
            except Exception as error:  # mcap passes on whatever struct, zstandard and lz4 raise
                fault = error
            found = None
            if self._file.seekable():
                failed_bytes += self._file.tell() - self._offset if not isinstance(fault, EOFError) else 0
                if failed_bytes <= FAILED_FILE_SIZES * self._file.seek(0, io.SEEK_END):
                    found = self._find_chunk()
            if found is None and isinstance(fault, EOFError) and not self._has_footer():
                self.is_cut_short = True
            elif self.damage is None:
                self.damage = f"at byte {self._offset}: {fault}"
            if found is None:
                return
            self._offset, self._search_offset = self._file.seek(found), found + 1

    def _read(self, size: int) -> bytes:
        """In steps, so that memory follows the file, and not what a length claims."""
        if size > STEP_BYTES and self._file.seekable():
            here = self._file.tell()
            if self._file.seek(0, io.SEEK_END) - here < size:
                raise EOFError("a record is longer than the file")
            self._file.seek(here)
        parts = [self._file.read(min(size, STEP_BYTES))]
        if not (size := size - len(parts[0])):
            return parts[0]
        while size > 0:
            parts.append(self._file.read(min(size, STEP_BYTES)))
            if not parts[-1]:
                raise EOFError("a record is longer than the file")
            size -= len(parts[-1])
        return b"".join(parts)

    def _walk(self) -> Iterator[McapRecord | Message]:
        previous = 0
        while True:
            opcode, length = HEAD.unpack(self._read(HEAD.size))
            if opcode == 0:
                raise EOFError("there is a zero where a record should start")
            unpacked = self._ahead.take(self._offset, length) if opcode == Opcode.CHUNK else None
            if unpacked:
                self._file.seek(length, io.SEEK_CUR)
            content = b"" if unpacked else self._read(length)
            if opcode == Opcode.CHUNK:
                chunk = unpacked or unpack_chunk(memoryview(content))
                records = chunk_records(chunk)
                self._search_offset = self._offset + HEAD.size + chunk.used
                yield from records
            elif opcode == Opcode.MESSAGE_INDEX:
                if previous not in (Opcode.CHUNK, Opcode.MESSAGE_INDEX):  # its chunk's opcode is damaged
                    raise ValueError("a message index has no chunk before it")
                check_length(length, 6 + struct.unpack_from("<HI", content)[1])
            elif opcode == Opcode.MESSAGE:
                yield message_from(memoryview(content))
            elif opcode in DEFINITIONS:
                yield DEFINITIONS[opcode].read(ReadDataStream(io.BytesIO(content)))
            elif opcode == Opcode.METADATA:
                yield Metadata.read(ReadDataStream(io.BytesIO(content)))
            elif opcode == Opcode.FOOTER and self._read(len(MAGIC)) == MAGIC:
                return
            previous = opcode
            self._offset += HEAD.size + length

    def _find_chunk(self) -> int | None:
        """The search starts before the fault, since a wrong length may have led there."""
        size = self._file.seek(0, io.SEEK_END)
        for start in range(self._search_offset, size, STEP_BYTES):
            self._file.seek(start)
            data = self._file.read(STEP_BYTES + CHUNK_HEAD_MAX_BYTES)
            for match in CHUNK_START.finditer(data):
                offset, length = start + match.start(), chunk_length(data, match.start())
                if length and offset != self._offset and offset + HEAD.size + length <= size:
                    return offset
        return None

    def _has_footer(self) -> bool:
        if not self._file.seekable():
            return False
        self._file.seek(-len(MAGIC), io.SEEK_END)
        return self.has_magic()

"""Unpacks and checks an MCAP file's chunks, on other threads where the file's index tells where they are."""

from __future__ import annotations

import io
import os
import struct
import zlib
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, ChunkIndex, McapRecord, Schema
from mcap.stream_reader import get_chunk_data_stream

HEAD = struct.Struct("<BQ")  # a record's opcode and length
MESSAGE_HEAD = struct.Struct("<HIQQ")  # channel, sequence, log time and publish time
CHUNK_HEAD = struct.Struct("<QQQII")  # two times, the records' size and CRC, and the length of the compression's name
DEFINITIONS: dict[int, type[Schema | Channel]] = {Opcode.SCHEMA: Schema, Opcode.CHANNEL: Channel}

# A later version of MCAP may add fields to a record. More spare bytes than this could hide a message.
MAX_SPARE_BYTES = 30

# A thread needs the interpreter's lock between its steps, and gets it only now and then, so several must be under way.
CHUNKS_AHEAD = 4
AHEAD_BYTES = range(256 << 10, 16 << 20)  # of a chunk: a smaller one gains nothing, and larger ones would cost memory


class Message(NamedTuple):
    """mcap's own would copy the data three times on its way out of a chunk."""

    channel_id: int
    data: memoryview


def check_length(length: int, used: int) -> None:
    if not 0 <= length - used <= MAX_SPARE_BYTES:
        raise ValueError("a record has a wrong length")


def message_from(content: memoryview) -> Message:
    return Message(MESSAGE_HEAD.unpack_from(content)[0], content[MESSAGE_HEAD.size :])


def unpack_chunk(content: memoryview) -> tuple[memoryview, int]:
    """Its records' bytes, checked against their CRC, and how many bytes of the content its fields take."""
    start_ns, end_ns, size, crc, name_length = CHUNK_HEAD.unpack_from(content)
    name_end = CHUNK_HEAD.size + name_length
    (stored,) = struct.unpack_from("<Q", content, name_end)
    check_length(len(content), used := name_end + 8 + stored)
    data = content[name_end + 8 : used]
    if name_length:
        compression = str(content[CHUNK_HEAD.size : name_end], "utf-8")
        stream, length = get_chunk_data_stream(Chunk(compression, data.tobytes(), end_ns, start_ns, crc, size))
        data = memoryview(stream.read(length))
    if crc and zlib.crc32(data) != crc:
        raise ValueError("a chunk does not match its CRC")
    return data, used


def chunk_records(data: memoryview) -> list[McapRecord | Message]:
    records: list[McapRecord | Message] = []
    end = 0
    while end < len(data):
        opcode, length = HEAD.unpack_from(data, end)
        start, end = end + HEAD.size, end + HEAD.size + length
        if end > len(data):
            raise ValueError("a record is longer than its chunk")
        if opcode == Opcode.MESSAGE:
            records.append(message_from(data[start:end]))
        elif opcode in DEFINITIONS:
            records.append(DEFINITIONS[opcode].read(ReadDataStream(io.BytesIO(data[start:end]))))
    return records


class Unpacked(NamedTuple):
    records: memoryview
    used: int  # as from unpack_chunk
    memory: bytearray  # that the chunk was read into


def read_chunk(descriptor: int, offset: int, length: int, memory: bytearray) -> Unpacked:
    if len(memory) < length:
        memory = bytearray(length + length // 2)
    content = memoryview(memory)[:length]
    if os.preadv(descriptor, [content], offset + HEAD.size) != length:
        raise EOFError("a record is longer than the file")
    return Unpacked(*unpack_chunk(content), memory)


class ReadAhead:
    """Reading, zstd and the CRC are half of a frame's time, and need no interpreter. It only saves time: a chunk that
    it does not give, such as a damaged one, is read in the usual way."""

    def __init__(self) -> None:
        self._planned: deque[tuple[int, int]] = deque()  # each chunk's offset, and the length of its content
        self._started: deque[tuple[int, int, Future[Unpacked]]] = deque()
        self._executor = ThreadPoolExecutor(CHUNKS_AHEAD, "slamd-read")
        self._spare = bytearray()  # of the chunk given last; new pages would cost more than reading into them does
        self._descriptor, self._pid = -1, os.getpid()

    def plan(self, descriptor: int, indexes: Iterable[ChunkIndex]) -> None:
        self._descriptor = descriptor
        self._planned.extend(
            (index.chunk_start_offset, index.chunk_length - HEAD.size)
            for index in indexes
            if index.chunk_length in AHEAD_BYTES
        )

    def take(self, offset: int, length: int) -> tuple[memoryview, int] | None:
        """As unpack_chunk, for the chunk record that starts there. Valid until the next call."""
        if os.getpid() != self._pid:  # a fork leaves the threads behind
            return None
        while self._started and self._started[0][0] < offset:
            self._started.popleft()
        found = self._started.popleft()[2] if self._started and self._started[0][:2] == (offset, length) else None
        while self._planned and len(self._started) < CHUNKS_AHEAD:
            if (place := self._planned.popleft())[0] > offset:
                memory, self._spare = self._spare, bytearray()
                try:
                    self._started.append((*place, self._executor.submit(read_chunk, self._descriptor, *place, memory)))
                except RuntimeError:  # no thread can be started, or the interpreter is exiting
                    self._planned.clear()
        if not found or found.exception():
            return None
        records, used, self._spare = found.result()
        return records, used

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

"""Unpacks and checks an MCAP file's chunks. Other threads read ahead where the file's index tells where they are."""

from __future__ import annotations

import io
import os
import struct
import zlib
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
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

BATCHES_AHEAD = 2  # a thread each; more only contend with the reader for the interpreter
BATCH_BYTES = 4 << 20  # or one chunk: each hand-over between threads has a cost
AHEAD_BYTES = range(256 << 10, 16 << 20)  # of a chunk: a smaller one gains nothing, and larger ones would cost memory


class Message(NamedTuple):
    """mcap's own would copy the data three times on its way out of a chunk."""

    channel_id: int
    data: memoryview


class Unpacked(NamedTuple):
    records: memoryview  # checked against the CRC
    used: int  # how many bytes of the chunk record's content its fields take


def check_length(length: int, used: int) -> None:
    if not 0 <= length - used <= MAX_SPARE_BYTES:
        raise ValueError("a record has a wrong length")


def message_from(content: memoryview) -> Message:
    return Message(MESSAGE_HEAD.unpack_from(content)[0], content[MESSAGE_HEAD.size :])


def unpack_chunk(content: memoryview) -> Unpacked:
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
    return Unpacked(data, used)


def chunk_records(chunk: Unpacked) -> list[McapRecord | Message]:
    data = chunk.records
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


Place = tuple[int, int]  # a chunk record's offset, and the length of its content
Batch = dict[Place, Unpacked]
NO_MEMORY = memoryview(b"")


def read_batch(descriptor: int, places: list[Place], memory: memoryview) -> tuple[Batch, memoryview]:
    """The chunks, which are in the order of the file, and the memory that they were read into."""
    first, size = places[0][0], sum(places[-1]) - places[0][0]
    if len(memory) < size:
        memory = np.empty(max(size + size // 4, BATCH_BYTES), np.uint8).data  # a bytearray would be zeroed first
    data = memory[:size]
    if os.preadv(descriptor, [data], first + HEAD.size) != size:
        raise EOFError("a record is longer than the file")
    return {(offset, length): unpack_chunk(data[offset - first :][:length]) for offset, length in places}, memory


class Started(NamedTuple):
    first_offset: int
    last_offset: int
    future: Future[tuple[Batch, memoryview]]


class ReadAhead:
    """Reading, zstd and the CRC need no interpreter. It only saves time: a chunk that it does not give, such as one
    whose batch cannot be unpacked, is read in the usual way."""

    def __init__(self) -> None:
        self._planned: deque[list[Place]] = deque()
        self._started: deque[Started] = deque()
        self._executor = ThreadPoolExecutor(BATCHES_AHEAD, "slamd-read")
        self._batch: Batch = {}  # what is left of the one that is being taken
        self._memory = NO_MEMORY  # of that batch, for a later one: new pages would cost more than reading does
        self._descriptor, self._pid = -1, os.getpid()

    def plan(self, descriptor: int, indexes: Iterable[ChunkIndex]) -> None:
        self._descriptor = descriptor
        batch: list[Place] = []
        batch_bytes = 0  # unpacked
        for index in indexes:
            if index.chunk_length not in AHEAD_BYTES:
                continue
            place = index.chunk_start_offset, index.chunk_length - HEAD.size
            batch_bytes += index.uncompressed_size
            if not batch or place[0] < sum(batch[-1]) or max(sum(place) - batch[0][0], batch_bytes) > BATCH_BYTES:
                batch, batch_bytes = [], index.uncompressed_size
                self._planned.append(batch)
            batch.append(place)

    def take(self, offset: int, length: int) -> Unpacked | None:
        """As unpack_chunk, for the chunk record that starts there. Valid until the next call."""
        is_past = not self._batch or offset > max(self._batch)[0]
        if is_past and os.getpid() == self._pid:  # a fork leaves the threads behind
            self._advance(offset)
        return self._batch.pop((offset, length), None)

    def _advance(self, offset: int) -> None:
        """To the batch that holds the offset, if one has been started."""
        while self._started and self._started[0].last_offset < offset:
            self._started.popleft()
        found = self._started.popleft().future if self._started and self._started[0].first_offset <= offset else None
        self._batch = {}
        while self._planned and len(self._started) < BATCHES_AHEAD:
            places = self._planned.popleft()
            if places[-1][0] > offset:
                memory, self._memory = self._memory, NO_MEMORY
                try:
                    future = self._executor.submit(read_batch, self._descriptor, places, memory)
                    self._started.append(Started(places[0][0], places[-1][0], future))
                except RuntimeError:  # no thread can be started, or the interpreter is exiting
                    self._planned.clear()
        if found and not found.exception():
            self._batch, self._memory = found.result()

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

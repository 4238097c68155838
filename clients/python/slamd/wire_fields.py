"""Finds fields in a protobuf message's bytes, so that a large one can be taken without protobuf's own copies of it."""

from __future__ import annotations

VARINT, LENGTH_DELIMITED = 0, 2  # a tag's lowest three bits

Field = tuple[int, int, int, int]  # its number, and the offsets of its tag, its value and its end


def sized_fields(data: memoryview, most: int) -> list[Field]:
    """Those with a length, in their order. Empty if the message has over `most` fields, or is cut short, or has
    anything but varints and those, with numbers up to 15."""
    fields: list[Field] = []
    end, size = 0, len(data)
    try:
        for _ in range(most):
            start, tag, byte = end, data[end], data[end + 1]
            value, shift, end = byte & 127, 7, end + 2
            while byte > 127 and shift < 35:
                byte = data[end]
                value, shift, end = value | (byte & 127) << shift, shift + 7, end + 1
            if byte > 127 or tag & 0x87 not in (VARINT, LENGTH_DELIMITED):
                break
            if tag & 7:
                fields.append((tag >> 3, start, end, end := end + value))
            if end == size:
                return fields
    except IndexError:
        pass
    return []

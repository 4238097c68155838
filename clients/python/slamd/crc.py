"""CRC-32 by libdeflate where the system has it, as it does wherever slamd runs. zlib's takes three times as long."""

from __future__ import annotations

import ctypes
import functools
import zlib
from typing import Any

import numpy as np

LEAST_BYTES = 32 << 10  # below this, the call through ctypes costs more than it saves


@functools.cache
def libdeflate_crc32() -> Any:
    """None if it cannot be loaded."""
    try:
        function = ctypes.CDLL("libdeflate.so.0").libdeflate_crc32
    except (OSError, AttributeError):
        return None
    function.restype, function.argtypes = ctypes.c_uint32, (ctypes.c_uint32, ctypes.c_void_p, ctypes.c_size_t)
    return function


def crc32(data: memoryview) -> int:
    """Other threads run meanwhile."""
    function = libdeflate_crc32() if len(data) >= LEAST_BYTES else None
    if not function:
        return zlib.crc32(data)
    array = np.frombuffer(data, np.uint8)
    return int(function(0, array.ctypes.data, array.size))

"""Checks a program's images and numbers, and puts them in the form that libslamd takes."""

from __future__ import annotations

import ctypes
import operator
from dataclasses import dataclass
from typing import Any, Union

import numpy as np
from numpy.typing import NDArray

from slamd import library
from slamd.errors import UsageError

MAX_SIDE = 2**31 - 1  # that fits the struct; the library has a lower limit

ENCODING_NAMES = {
    name: ctypes.create_string_buffer(name.encode()) for name in ("mono8", "mono16", "bgr8", "bgra8", "32FC1")
}

# By an array's type, and its shape after the height and the width: the address of the encoding's name, and whether
# the samples are big-endian.
ARRAY_ENCODINGS = {
    (np.dtype(code), channels): (ctypes.addressof(ENCODING_NAMES[name]), code[0] == ">")
    for name, codes, shapes in (
        ("mono8", ["u1"], [(), (1,)]),
        ("mono16", ["<u2", ">u2"], [(), (1,)]),
        ("bgr8", ["u1"], [(3,)]),
        ("bgra8", ["u1"], [(4,)]),
        ("32FC1", ["<f4", ">f4"], [(), (1,)]),
    )
    for code in codes
    for channels in shapes
}


@dataclass(frozen=True)
class EncodedImage:
    """The fields of a ROS Image or, with `data` and `encoding` alone, a PNG or JPEG file."""

    data: Any  # bytes, or any other contiguous buffer
    encoding: str  # such as "rgb8", "bayer_rggb8", "mono16", "png" or "jpeg"; for depth, "16UC1" or "32FC1"
    width: int = 0
    height: int = 0
    step: int = 0  # bytes from row to row; 0 if rows have no padding
    is_big_endian: bool = False


AnyImage = Union[NDArray[Any], EncodedImage]
Described = tuple[bytes, object]  # a slamd_image, and what must stay alive while it is used


def integer(value: Any, name: str, low: int, high: int) -> int:
    """ctypes would silently cut off the high bits."""
    try:
        number = operator.index(value)
    except TypeError:
        raise UsageError(f"{name} is {value!r}; give a whole number") from None
    if not low <= number <= high:
        raise UsageError(f"{name} is {number}; give a number from {low} to {high}")
    return number


def nanoseconds(time_ns: Any) -> int:
    return integer(time_ns, "the time in nanoseconds", -(2**63), 2**63 - 1)


def describe_encoded(image: EncodedImage, is_depth: bool) -> Described:
    try:
        data = np.frombuffer(image.data, np.uint8)
        name = ctypes.create_string_buffer(image.encoding.encode())
    except (TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"cannot read this EncodedImage: {error}; give contiguous bytes and a name") from None
    if not data.size:
        raise UsageError("the EncodedImage has no bytes; check the camera's driver")
    sizes = (integer(getattr(image, key), f"the image's {key}", 0, MAX_SIDE) for key in ("width", "height", "step"))
    fields = data.ctypes.data, *sizes, ctypes.addressof(name), data.size, image.is_big_endian, is_depth
    return library.IMAGE.pack(*fields), (data, name)


def describe(image: AnyImage, is_depth: bool = False) -> Described:
    if isinstance(image, EncodedImage):
        return describe_encoded(image, is_depth)
    array = np.asarray(image)
    is_float = array.dtype.kind == "f"
    if is_depth and is_float and array.itemsize != 4:
        array = array.astype(np.float32)
    shape = array.shape
    encoding = ARRAY_ENCODINGS.get((array.dtype, shape[2:]))
    if not encoding or (is_float and not is_depth) or len(shape) < 2 or max(shape) > MAX_SIDE:
        given = f"{array.dtype}{list(shape)}" if shape else type(image).__name__
        raise UsageError(
            f"the depth is {given}; give uint16 or floats [height, width]"
            if is_depth
            else f"the image is {given}; give uint8 or uint16 [height, width], or uint8 [height, width, 3 or 4] as BGR"
        )
    stride = 0
    if not array.flags.c_contiguous:
        if array[0].flags.c_contiguous and abs(array.strides[0]) >= array[0].nbytes:
            stride = array.strides[0]
        else:
            array = np.ascontiguousarray(array)
    fields = array.ctypes.data, shape[1], shape[0], stride, encoding[0], 0, encoding[1], is_depth
    return library.IMAGE.pack(*fields), array


def describe_frame(left: AnyImage, right: AnyImage | None, depth: AnyImage | None) -> tuple[bytes, int, object]:
    """The array of slamd_image, its length, and what must be held while it is used."""
    first = describe(left)
    other = right if depth is None else depth
    if other is None:
        return first[0], 1, first
    if right is not None and depth is not None:
        raise UsageError("the frame has both a right image and a depth; give one of them")
    second = describe(other, depth is not None)
    return first[0] + second[0], 2, (first, second)

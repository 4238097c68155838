"""Checks a program's images and numbers, and puts them in the form that libslamd takes."""

from __future__ import annotations

import ctypes
import math
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Union

import numpy as np
from numpy.typing import NDArray

from slamd import library
from slamd.errors import UsageError

MAX_SIDE = 2**31 - 1  # that fits the struct; the library has a lower limit
MAX_ADDRESS = 2 ** (8 * ctypes.sizeof(ctypes.c_void_p)) - 1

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

    data: Any  # bytes, any other contiguous buffer, or a contiguous array of pixels on a GPU
    encoding: str  # such as "rgb8", "bayer_rggb8", "mono16", "png" or "jpeg"; for depth, "16UC1" or "32FC1"
    width: int = 0
    height: int = 0
    step: int = 0  # bytes from row to row; 0 if rows have no padding
    is_big_endian: bool = False


class CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...


class GpuLayout(NamedTuple):
    """What the CUDA Array Interface says of an array."""

    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # None if it is contiguous
    stream: int  # the interface's 1 and 2 are CUDA's own handles of the default streams

    def is_contiguous_from(self, first_axis: int) -> bool:
        return self.strides is None or all(
            self.shape[axis] == 1 or self.strides[axis] == math.prod(self.shape[axis + 1 :]) * self.dtype.itemsize
            for axis in range(first_axis, len(self.shape))
        )


AnyImage = Union[NDArray[Any], CudaArray, EncodedImage]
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


def gpu_layout(array: Any) -> GpuLayout | None:
    """None for anything but an array on a GPU.

    Without a stream the library takes the legacy default one, on which PyTorch, which names none, works by default.
    """
    try:
        if (interface := getattr(array, "__cuda_array_interface__", None)) is None:
            return None
        shape, strides = tuple(map(operator.index, interface["shape"])), interface.get("strides")
        if strides is not None:
            strides = tuple(operator.index(strides[axis]) for axis in range(len(shape)))
        address, stream, dtype = interface["data"][0], interface.get("stream") or 0, np.dtype(interface["typestr"])
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"cannot read the image's __cuda_array_interface__: {error!r}; give a plain array") from None
    if interface.get("mask") is not None:
        raise UsageError("the image on the GPU has a mask; fill the masked pixels, and give a plain array")
    if min(shape, default=0) < 0:
        raise UsageError(f"the image on the GPU has the shape {list(shape)}; give a plain array")
    address = integer(address, "the image's address", 0, MAX_ADDRESS)
    return GpuLayout(address, dtype, shape, strides, integer(stream, "the image's stream", 0, MAX_ADDRESS))


def describe_encoded(image: EncodedImage, is_depth: bool) -> Described:
    gpu = gpu_layout(image.data)
    if gpu and not gpu.is_contiguous_from(0):
        raise UsageError("the EncodedImage's data on the GPU is not contiguous; give all its bytes, and set `step`")
    try:
        data = image.data if gpu else np.frombuffer(image.data, np.uint8)
        name = ctypes.create_string_buffer(image.encoding.encode())
    except (TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"cannot read this EncodedImage: {error}; give contiguous bytes and a name") from None
    address, size = (gpu.address, math.prod(gpu.shape) * gpu.dtype.itemsize) if gpu else (data.ctypes.data, data.size)
    if not size:
        raise UsageError("the EncodedImage has no bytes; check the camera's driver")
    sizes = (integer(getattr(image, key), f"the image's {key}", 0, MAX_SIDE) for key in ("width", "height", "step"))
    fields = address, *sizes, ctypes.addressof(name), size, image.is_big_endian, is_depth
    return library.IMAGE.pack(*fields, bool(gpu), gpu.stream if gpu else 0), (data, name)


def array_encoding(image: object, dtype: np.dtype[Any], shape: tuple[int, ...], is_depth: bool) -> tuple[int, bool]:
    """Its entry in ARRAY_ENCODINGS."""
    encoding = ARRAY_ENCODINGS.get((dtype, shape[2:]))
    if not encoding or (dtype.kind == "f" and not is_depth) or len(shape) < 2 or max(shape) > MAX_SIDE:
        given = f"{dtype}{list(shape)}" if shape else type(image).__name__
        raise UsageError(
            f"the depth is {given}; give uint16 or floats [height, width], which on a GPU must be float32"
            if is_depth
            else f"the image is {given}; give uint8 or uint16 [height, width], or uint8 [height, width, 3 or 4] as BGR"
        )
    return encoding


def describe_on_gpu(image: object, gpu: GpuLayout, is_depth: bool) -> Described:
    name, is_big_endian = array_encoding(image, gpu.dtype, gpu.shape, is_depth)
    row_bytes = math.prod(gpu.shape[1:]) * gpu.dtype.itemsize
    stride = gpu.strides[0] if gpu.strides and gpu.shape[0] > 1 else row_bytes
    if not gpu.is_contiguous_from(1) or not row_bytes <= abs(stride) <= MAX_SIDE:
        raise UsageError(
            f"the image on the GPU has the strides {gpu.strides}, but only its rows may have gaps between them; "
            "make it contiguous first"
        )
    fields = gpu.address, gpu.shape[1], gpu.shape[0], stride, name, 0, is_big_endian, is_depth
    return library.IMAGE.pack(*fields, True, gpu.stream), image


def describe(image: AnyImage, is_depth: bool = False) -> Described:
    if isinstance(image, EncodedImage):
        return describe_encoded(image, is_depth)
    if not isinstance(image, np.ndarray) and (gpu := gpu_layout(image)):
        return describe_on_gpu(image, gpu, is_depth)
    array = np.asarray(image)
    if is_depth and array.dtype.kind == "f" and array.itemsize != 4:
        array = array.astype(np.float32)
    shape = array.shape
    encoding = array_encoding(image, array.dtype, shape, is_depth)
    stride = 0
    if not array.flags.c_contiguous:
        if array[0].flags.c_contiguous and abs(array.strides[0]) >= array[0].nbytes:
            stride = array.strides[0]
        else:
            array = np.ascontiguousarray(array)
    fields = array.ctypes.data, shape[1], shape[0], stride, encoding[0], 0, encoding[1], is_depth
    return library.IMAGE.pack(*fields, False, 0), array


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

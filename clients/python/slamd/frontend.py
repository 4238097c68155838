"""slamd's front end in this process, on the program's own images."""

from __future__ import annotations

import ctypes
import json
import logging
import operator
import os
import threading
import time
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slamd import library
from slamd.errors import Busy, DeviceError, Error, OutputError, Timeout, UsageError
from slamd.gather import chosen_topics
from slamd.library import Status
from slamd.messages import Frame, Rig, Session

LOGGER = logging.getLogger("slamd")

WAIT_STEP_MS = 200  # Python handles Ctrl-C only between calls

MAX_SIDE = 2**31 - 1  # that fits the struct; the library has a lower limit

ERRORS: dict[int, type[Error]] = {
    Status.TIMEOUT: Timeout,
    Status.BUSY: Busy,
    Status.NO_RESOURCES: DeviceError,
    Status.NO_DEVICE: DeviceError,
    Status.BAD_OUTPUT: OutputError,
}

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


def plain_value(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else os.fsdecode(value)


def config_bytes(config: Mapping[str, Any] | str | os.PathLike[str]) -> bytes:
    """JSON is YAML."""
    try:
        if isinstance(config, Mapping):
            text = json.dumps(config, default=plain_value, ensure_ascii=False).encode()
        else:
            text = os.fsencode(config)
    except (TypeError, ValueError) as error:
        raise UsageError(f"cannot use this config: {error}; give a dict of plain values, YAML text or a path") from None
    if b"\0" in text:
        raise UsageError("the config holds a zero byte; give YAML text or a path")
    return text


def close_handle(functions: Any, handle: ctypes.c_void_p, loans: library.Loans, _options: Any) -> None:
    """The options hold the log function, which must outlive the front end."""
    library.end_loans(loans)
    functions.slamd_frontend_close(handle)
    handle.value = None


class Frontend:
    """Computes the frames that slamd.subscribe would give, from images that the program holds. A context manager.

    config   the daemon's settings: a dict, YAML text or a config's path
    topics   those to compute; by default all but "pyramid" and "images"
    queue    frames that may be in flight: pushed, and not yet taken by next()
    is_live  the images come from a camera, so `publish.when_slow: auto` drops frames for a slow subscriber
    logger   gets slamd's log

    An image is a numpy array, grey or in OpenCV's BGR order, or an EncodedImage. It is copied during the call.
    With source.split, `left` holds both sides, and there is no `right`. An RGB-D camera gives `depth` in place of
    `right`: uint16 millimetres or float metres unless source.depth_scale is set, with 0 or NaN where it is unknown.
    Any thread may push, one at a time may take frames, and none may be in a call during close(). UsageError, Busy
    and Timeout from a push, track() or next() leave the front end usable.
    """

    def __init__(
        self,
        config: Mapping[str, Any] | str | os.PathLike[str],
        topics: str | Iterable[str] | None = None,
        *,
        queue: int = 4,
        is_live: bool = False,
        logger: logging.Logger = LOGGER,
    ) -> None:
        def log(_context: object, level: int, message: bytes) -> None:
            logger.log(logging.WARNING if level else logging.INFO, "%s", message.decode(errors="replace"))

        bits = 0 if topics is None else sum(library.TOPIC_BITS[topic] for topic in chosen_topics(topics))
        options = library.COptions(library.LogFunction(log), None, bits, integer(queue, "the queue", 1, 64), is_live)
        self._library = library.load()
        self._handle = ctypes.c_void_p()
        self._frame = ctypes.POINTER(library.CFrame)()
        self._frame_address = ctypes.addressof(self._frame)
        self._session: Session | None = None  # that of the frames, which is renewed when the device changes
        self._device = b""
        self._loans: library.Loans = []
        self._last_pusher: int | None = None
        status = self._library.slamd_frontend_open(
            config_bytes(config), ctypes.byref(options), ctypes.byref(self._handle)
        )
        self._finalizer = weakref.finalize(self, close_handle, self._library, self._handle, self._loans, options)
        if status:
            error = self._error(status)
            self._finalizer()
            raise error

    def track(
        self, time_ns: int, left: AnyImage, right: AnyImage | None = None, *, depth: AnyImage | None = None
    ) -> Frame:
        """One frame's results, which this thread computes. No frame may be in flight."""
        images, count, _owners = describe_frame(left, right, depth)
        library.end_loans(self._loans, kept_count=1)
        try:
            status = self._library.slamd_frontend_track(
                self._handle, nanoseconds(time_ns), images, count, WAIT_STEP_MS, self._frame_address
            )
            while status == Status.TIMEOUT:
                status = self._library.slamd_frontend_next(self._handle, WAIT_STEP_MS, self._frame_address)
            return self._read_frame(status, self._loans)
        except BaseException:
            library.end_loans(self._loans)  # the newest may now be two frames old
            raise

    def push(
        self, time_ns: int, left: AnyImage, right: AnyImage | None = None, *, depth: AnyImage | None = None
    ) -> None:
        """Starts a frame, whose results next() gives. With the queue full, it takes nothing and raises Busy."""
        images, count, _owners = describe_frame(left, right, depth)
        library.end_loans(self._loans)
        self._check(self._library.slamd_frontend_push(self._handle, nanoseconds(time_ns), images, count))
        self._last_pusher = threading.get_ident()

    def push_image(self, camera: int, time_ns: int, image: AnyImage, *, is_depth: bool = False) -> None:
        """As push(), for camera 0 (left) or 1 (right, or depth) alone. Images are paired by their times."""
        described = describe(image, is_depth)
        camera = integer(camera, "the camera", 0, 2**32 - 1)
        library.end_loans(self._loans)
        self._check(self._library.slamd_frontend_push_image(self._handle, camera, nanoseconds(time_ns), described[0]))
        self._last_pusher = threading.get_ident()

    def push_imu(self, time_ns: int, gyro: ArrayLike, accel: ArrayLike) -> None:
        """In rad/s and m/s², before the frames that follow it in time, but at most a second before."""
        try:
            vectors = [library.Vector(*np.asarray(values, np.float64).reshape(3).tolist()) for values in (gyro, accel)]
        except (TypeError, ValueError):
            raise UsageError(f"the IMU sample is {gyro!r} and {accel!r}; give three numbers for each") from None
        self._check(self._library.slamd_frontend_push_imu(self._handle, nanoseconds(time_ns), *vectors))

    def next(self, timeout: float | None = None) -> Frame | None:
        """The oldest frame in flight, or None after finish() once all are taken. The time-out is in seconds.

        With no time-out and no frame in flight, it waits for another thread's push, unless this thread made the last.
        """
        if timeout is not None and not timeout >= 0:
            raise UsageError(f"the time-out is {timeout}; give 0 or more seconds, or None for no limit")
        if timeout is None and not self.in_flight and self._last_pusher == threading.get_ident():
            timeout = 0
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            left_ms = max(deadline - time.monotonic(), 0) * 1000
            status = self._library.slamd_frontend_next(
                self._handle, round(min(left_ms, WAIT_STEP_MS)), self._frame_address
            )
            if status in (Status.FINISHED, Status.STOPPED):
                return None
            if status != Status.TIMEOUT or left_ms <= WAIT_STEP_MS:
                return self._read_frame(status)

    def flush(self) -> None:
        """Waits until each frame in flight is finished, and has gone to the config's outputs."""
        self._wait_in(self._library.slamd_frontend_flush)

    def new_segment(self) -> None:
        """The next frame's pose is the origin of a new segment."""
        self._check(self._library.slamd_frontend_new_segment(self._handle))

    def finish(self) -> None:
        """Ends the session and completes the output files. Frames in flight can still be taken."""
        self._wait_in(self._library.slamd_frontend_finish)

    def stop(self) -> None:
        """From now on nothing waits for a subscriber or a pipe, and the session will end as STOPPED."""
        self._library.slamd_frontend_stop(self._handle)

    @property
    def in_flight(self) -> int:
        """Frames that are pushed, and not yet taken."""
        return int(self._library.slamd_frontend_in_flight(self._handle))

    @property
    def is_usable(self) -> bool:
        return bool(self._library.slamd_frontend_is_usable(self._handle))

    @property
    def session(self) -> Session:
        session = self._library.slamd_frontend_session(self._handle)
        if not session:
            raise UsageError(
                "the session begins with the first frame, which gives the images' size; or set camera.width and height"
                if self._handle
                else "the front end is closed"
            )
        return library.session_from(session[0])

    @property
    def rig(self) -> Rig:
        return self.session.rig

    def close(self) -> None:
        """Finishes first, and raises if an output file could not be completed."""
        try:
            if self.is_usable:
                self.finish()
        finally:
            self._finalizer()

    def __enter__(self) -> Frontend:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self.close()
        else:
            self.stop()
            self._finalizer()

    def _error(self, status: int) -> Error:
        if not self._handle and status == Status.BAD_INPUT:
            return UsageError("the front end is closed; open a new one")
        return ERRORS.get(status, UsageError)(
            self._library.slamd_frontend_explain(self._handle).decode(errors="replace")
        )

    def _check(self, status: int) -> None:
        if status:
            raise self._error(status)

    def _wait_in(self, function: Any) -> None:
        """The call may wait for a subscriber, so it runs on another thread, and Ctrl-C stops the session."""
        errors: list[Error] = []

        def call() -> None:
            if status := function(self._handle):
                errors.append(self._error(status))

        worker = threading.Thread(target=call)
        worker.start()
        try:
            worker.join()
        except BaseException:
            self.stop()
            worker.join()
            raise
        if errors:
            raise errors[0]

    def _read_frame(self, status: int, loans: library.Loans | None = None) -> Frame:
        if status:
            raise self._error(status)
        frame = self._frame[0]
        session = frame.session[0]
        if self._session is None or session.device != self._device:
            self._session, self._device = library.session_from(session), session.device
        return library.frame_from(frame, self._session, loans)

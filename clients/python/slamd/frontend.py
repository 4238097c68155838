"""slamd's front end in this process, on the program's own images."""

from __future__ import annotations

import ctypes
import json
import logging
import os
import threading
import time
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slamd import library
from slamd.arguments import AnyImage, describe, describe_frame, integer, nanoseconds
from slamd.description import Description, pack
from slamd.errors import Busy, DeviceError, Error, OutputError, RigChanged, Timeout, UsageError
from slamd.gather import chosen_topics
from slamd.library import Status
from slamd.messages import Frame, Rig, Session

LOGGER = logging.getLogger("slamd")

WAIT_STEP_MS = 200  # Python handles Ctrl-C only between calls

ERRORS: dict[int, type[Error]] = {
    Status.TIMEOUT: Timeout,
    Status.BUSY: Busy,
    Status.NO_RESOURCES: DeviceError,
    Status.NO_DEVICE: DeviceError,
    Status.BAD_OUTPUT: OutputError,
}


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


def topic_bits(topics: str | Iterable[str]) -> int:
    return sum(library.TOPIC_BITS[topic] for topic in chosen_topics(topics))


def close_handle(functions: Any, handle: ctypes.c_void_p, loans: library.Loans, _options: Any) -> None:
    """The options hold the log function, which must outlive the front end."""
    library.end_loans(loans)
    # Cleared first: a signal handler that calls stop() would run as soon as the call returns.
    address, handle.value = handle.value, None
    functions.slamd_frontend_close(address)


class Frontend:
    """Computes the frames that slamd.subscribe would give, from images that the program holds. A context manager.

    config   the daemon's settings: a dict, YAML text or a config's path
    topics   those to compute; by default all but "pyramid" and "images"
    queue    frames that may be in flight: pushed, and not yet taken by next()
    is_live  the images come from a camera, so `publish.when_slow: auto` drops frames for a slow subscriber
    logger   gets slamd's log
    awaits_description  the config need not give the rig: describe() will

    An image is a numpy array, grey or in OpenCV's BGR order, or an EncodedImage. It is copied during the call.
    An array on a GPU, such as CuPy's or PyTorch's, may take a numpy array's place, or be an EncodedImage's `data`.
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
        awaits_description: bool = False,
    ) -> None:
        def log(_context: object, level: int, message: bytes) -> None:
            logger.log(logging.WARNING if level else logging.INFO, "%s", message.decode(errors="replace"))

        bits = 0 if topics is None else topic_bits(topics)
        options = library.COptions(
            library.LogFunction(log), None, bits, integer(queue, "the queue", 1, 64), is_live, awaits_description
        )
        self._library = library.load()
        self._handle = ctypes.c_void_p()
        self._frame = ctypes.POINTER(library.CFrame)()
        self._frame_address = ctypes.addressof(self._frame)
        self._session: Session | None = None  # that of the frames, which is renewed when the device changes
        self._device = b""
        self._loans: library.Loans = []
        self._last_pusher: int | None = None
        self._is_described = False
        status = self._library.slamd_frontend_open(
            config_bytes(config), ctypes.byref(options), ctypes.byref(self._handle)
        )
        self._finalizer = weakref.finalize(self, close_handle, self._library, self._handle, self._loans, options)
        if status:
            error = self._error(status)
            self._finalizer()
            raise error

    def describe(
        self, description: Description, left: AnyImage, right: AnyImage | None = None, *, depth: AnyImage | None = None
    ) -> None:
        """Gives the rig, and opens the session for images like these. It raises UsageError while a part is missing.

        From then on it only compares, and raises RigChanged if the rig would be another.
        """
        (packed, _owners), (images, count, _image_owners) = pack(description), describe_frame(left, right, depth)
        status = self._library.slamd_frontend_describe(self._handle, packed, images, count)
        if status == Status.BAD_INPUT and self._is_described:
            raise RigChanged(str(self._error(status)))
        self._check(status)
        self._is_described = True

    def select(self, topics: str | Iterable[str]) -> None:
        """Computes only these of the topics that it was opened for, from the next frame on."""
        self._check(self._library.slamd_frontend_select(self._handle, topic_bits(topics)))

    def skip(self, count: int) -> None:
        """Counts frames that the program has left out, so that they show in Frame.index and Frame.gap."""
        self._check(self._library.slamd_frontend_skip(self._handle, integer(count, "the count", 0, 2**32 - 1)))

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

    @property
    def config_yaml(self) -> str:
        """Every setting in effect."""
        text = self._library.slamd_frontend_config(self._handle)
        if text is None:
            raise self._error(Status.BAD_INPUT)
        return str(text.decode())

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

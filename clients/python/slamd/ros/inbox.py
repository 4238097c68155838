"""The messages that have come, and are not yet tracked. ROS's thread adds them, and the tracking thread takes them."""

from __future__ import annotations

import itertools
import statistics
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple

from slamd.pairer import MAX_WAITING, Pairer
from slamd.ros.messages import NS_PER_S, stamp_ns

MAX_PAIRS = 32
CATCH_UP_S = 0.5  # a backlog that is gone by then came of a hiccup, and costs no pair
BEHIND_S = 2.0  # for this long after a drop, a backlog gets no such time

IMU_ALIVE_S = 1.0  # an IMU that has been silent for longer is not waited for
IMU_PATIENCE_S = 2.0  # a sample that no frame was due for by then goes with the next, and the library judges it
MAX_SAMPLES = 65536  # only a node that tracks nothing gathers so many
# These two are as for a file's samples, so that both give the same poses.
SEGMENT_LEAD_NS = NS_PER_S // 2
STRAY_RUN = 16

LARGEST_TRACKED_STEP_NS = NS_PER_S  # back in time, as in the library


class Arrival(NamedTuple):
    time_ns: int
    clock_s: float
    message: Any


@dataclass
class Pair:
    images: tuple[Arrival, Arrival]  # the left one, and the right one or its depth
    skipped: int  # frames just before it that had no partner, or were dropped

    @property
    def time_ns(self) -> int:
        return self.images[0].time_ns

    @property
    def clock_s(self) -> float:
        return max(image.clock_s for image in self.images)


class Inbox:
    """Camera 0 is the left, and 1 its partner. A pair waits up to `hold_s` for its CameraInfo and IMU samples."""

    def __init__(self, hold_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._hold_s, self._clock = hold_s, clock
        self._changed = threading.Condition()
        self._awaited: Callable[[], object] | None = None
        self._pairer: Pairer | None = None
        self._images: list[deque[Arrival]] = [deque(), deque()]
        self._displaced = [0, 0]
        self._stamps: list[deque[Arrival]] = [deque(maxlen=MAX_WAITING), deque(maxlen=MAX_WAITING)]
        self._infos: list[deque[Arrival]] = [deque(maxlen=2 * MAX_PAIRS), deque(maxlen=2 * MAX_PAIRS)]
        self._has_info_per_image = [False, False]
        self._pairs: deque[Pair] = deque()
        self._samples: deque[Arrival] = deque(maxlen=MAX_SAMPLES)
        self._until_ns: int | None = None  # samples up to this stamp have been taken
        self._lap_from_ns = -float("inf")  # a sample with an earlier stamp is of a loop's next lap, or a stray
        self._backlog_since_s: float | None = None
        self._behind_until_s = -float("inf")
        self.last_sample: Arrival | None = None
        self.last_pair_s: float | None = None
        self.dropped_count = self.unpaired_count = 0

    def start_pairing(self, pairer: Pairer) -> None:
        """Before the first image of camera 1, whose kind decides the tolerance."""
        with self._changed:
            self._pairer = pairer
            for image in self._images[0]:
                pairer.add(0, image.time_ns)

    def add_image(self, camera: int, message: Any) -> None:
        with self._changed:
            image = Arrival(stamp_ns(message), self._clock(), message)
            self._stamps[camera].append(image._replace(message=None))
            self._images[camera].append(image)
            if len(self._images[camera]) > MAX_WAITING:
                self._images[camera].popleft()
                self._displaced[camera] += 1
            if self._pairer:
                for times_ns in self._pairer.add(camera, image.time_ns):
                    self._add_pair(times_ns, self._pairer.is_depth)
            self._wake()

    def _add_pair(self, times_ns: tuple[int, int], is_depth: bool) -> None:
        for camera, images in enumerate(self._images):
            while images[0].time_ns != times_ns[camera]:
                images.popleft()
                self._displaced[camera] += 1
        # One camera's topic is always found before the other's, which is no fault.
        unpaired = 0 if self.last_pair_s is None else self._displaced[0] if is_depth else max(self._displaced)
        self.unpaired_count += unpaired
        self._displaced = [0, 0]
        partner = self._images[1][0] if is_depth else self._images[1].popleft()  # depth may serve the next too
        self._pairs.append(Pair((self._images[0].popleft(), partner), unpaired))
        self.last_pair_s = self._clock()
        if len(self._pairs) > MAX_PAIRS:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        oldest = self._pairs.popleft()
        self._pairs[0].skipped += oldest.skipped + 1
        self.dropped_count += 1
        self._behind_until_s = self._clock() + BEHIND_S

    def add_info(self, camera: int, message: Any) -> None:
        with self._changed:
            info = Arrival(stamp_ns(message), self._clock(), message)
            self._has_info_per_image[camera] |= any(image.time_ns == info.time_ns for image in self._stamps[camera])
            self._infos[camera].appendleft(info)
            self._wake()

    def add_sample(self, message: Any) -> None:
        with self._changed:
            self.last_sample = Arrival(stamp_ns(message), self._clock(), message)
            self._samples.append(self.last_sample)
            self._wake()

    def _wake(self) -> None:
        """Not for every message: the two threads would take turns at the interpreter's lock for nothing."""
        if self._awaited and self._awaited():
            self._changed.notify()

    def _wait(self, is_ready: Callable[[], object], until_s: float) -> bool:
        self._awaited = is_ready
        try:
            return bool(self._changed.wait_for(is_ready, max(until_s - self._clock(), 0)))
        finally:
            self._awaited = None

    def take_pair(self, timeout_s: float) -> Pair | None:
        """The oldest, unless the node is behind."""
        with self._changed:
            if not self._wait(lambda: self._pairs, self._clock() + timeout_s):
                return None
            now_s = self._clock()

            def is_overtaken() -> bool:
                return len(self._pairs) > 1 and self._pairs[1].clock_s + self._hold_s < now_s

            if not is_overtaken():
                self._backlog_since_s = None
            elif self._backlog_since_s is None:
                self._backlog_since_s = now_s
            if self._backlog_since_s is not None and (
                now_s > self._backlog_since_s + CATCH_UP_S or now_s < self._behind_until_s
            ):
                while is_overtaken():
                    self._drop_oldest()
            return self._pairs.popleft()

    def await_first_info(self, pair: Pair, camera: int) -> None:
        with self._changed:
            self._wait(lambda: self._infos[camera], pair.clock_s + self._hold_s)

    def info_of(self, pair: Pair, camera: int) -> Any:
        """The CameraInfo with the image's stamp, or else the newest, or None."""
        infos, time_ns = self._infos[camera], pair.images[camera].time_ns

        def own() -> Arrival | None:
            return next((info for info in infos if info.time_ns == time_ns), None)

        with self._changed:
            # Most drivers send one just after each image. Any other is not waited for.
            until_s = pair.clock_s + (self._hold_s if self._has_info_per_image[camera] else 0)
            self._has_info_per_image[camera] = self._wait(own, until_s)
            found = own() or next(iter(infos), None)
            return found.message if found else None

    def await_first_sample(self, timeout_s: float) -> None:
        with self._changed:
            self._wait(lambda: self.last_sample, self._clock() + timeout_s)

    def take_samples(self, pair: Pair, until_ns: int, starts: bool, waits: bool) -> list[Any]:
        """Those that precede the pair, whose time by the IMU's clock is `until_ns`. Dropped pairs' are among them.

        `starts` says that the pair does not follow on from the last one taken.
        """
        samples = self._samples
        with self._changed:
            if starts and self._until_ns is not None and until_ns < self._until_ns:
                while samples and samples[0].time_ns > self._until_ns:  # the end of a loop's last lap
                    samples.popleft()
            if starts:
                self._lap_from_ns = -float("inf")
            self._until_ns = until_ns
            if waits and self.last_sample and self.last_sample.clock_s > pair.clock_s - IMU_ALIVE_S:
                self._wait(lambda: samples and samples[-1].time_ns >= until_ns, pair.clock_s + self._hold_s)
            taken = [samples.popleft() for _ in range(self._count_due(pair, until_ns))]
            if taken:
                self._lap_from_ns = min(taken[-1].time_ns, until_ns) - LARGEST_TRACKED_STEP_NS
        if starts:
            taken = list(itertools.dropwhile(lambda each: not 0 <= until_ns - each.time_ns <= SEGMENT_LEAD_NS, taken))
        return [sample.message for sample in taken]

    def _count_due(self, pair: Pair, until_ns: int) -> int:
        """A few samples whose stamps stray go with their neighbours."""
        count, latest_ns = 0, -float("inf")
        for position, sample in enumerate(self._samples):
            if position >= count + STRAY_RUN:
                break
            from_ns = max(self._lap_from_ns, latest_ns - LARGEST_TRACKED_STEP_NS)
            if from_ns <= sample.time_ns <= until_ns and (position == count or sample.time_ns >= latest_ns):
                count, latest_ns = position + 1, max(latest_ns, sample.time_ns)
            elif sample.clock_s < pair.clock_s - IMU_PATIENCE_S:
                count, latest_ns = position + 1, -float("inf")
        return count

    def last_image_s(self, camera: int) -> float | None:
        with self._changed:
            return self._stamps[camera][-1].clock_s if self._stamps[camera] else None

    def stamp_offset_ns(self) -> int:
        """Camera 1's stamps minus camera 0's, of images that arrived together. Both must have given some."""
        with self._changed:
            lefts, others = map(list, self._stamps)

        def offset_ns(left: Arrival) -> int:
            return min(others, key=lambda other: abs(other.clock_s - left.clock_s)).time_ns - left.time_ns

        return statistics.median_low(map(offset_ns, lefts))

"""Takes the inbox's pairs through one front end after another: a changed rig ends a session, and starts the next."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any

import slamd
from slamd.ros.frames import FrameTree, frame_name
from slamd.ros.inbox import LARGEST_TRACKED_STEP_NS, Inbox, Pair
from slamd.ros.messages import NS_PER_S, stamp_ns
from slamd.ros.path import BodyPath, Matrix
from slamd.ros.session_files import settings_of_session

LOGGER = logging.getLogger("slamd")

TOPICS = ("pose", "tracks", "depth")
LARGEST_ESTIMATED_OFFSET_S = 0.05  # of the IMU's clock. A larger one moves the choice of samples, as for a file
RETRY_S = 1.0


class NotTracked(Exception):
    """Why a pair was left out, with the cure."""


@dataclass(frozen=True)
class Cameras:
    """The topics of the left camera and its partner, after remapping."""

    images: tuple[str, str]
    infos: tuple[str, str]
    has_depth: bool


def encoded(image: Any) -> slamd.EncodedImage:
    return slamd.EncodedImage(
        image.data, image.encoding, image.width, image.height, image.step, bool(image.is_bigendian)
    )


def components(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def open_frontend(config: Any) -> slamd.Frontend:
    return slamd.Frontend(config, TOPICS, is_live=True, awaits_description=True)


class Tracker:
    """For one thread, but for reset() and stop(). Without a tree, the config gives the transforms."""

    def __init__(
        self, frontend: slamd.Frontend, settings: dict[str, Any], inbox: Inbox, tree: FrameTree | None, base_frame: str
    ) -> None:
        self._frontend, self._settings, self._inbox = frontend, settings, inbox
        self._tree, self._base_frame = tree, base_frame
        self.path = BodyPath()
        self.session_number = 1
        self._rig: slamd.Rig | None = None  # once the session is open
        self._first_ns = 0  # of the segment
        self._last_ns: int | None = None
        self._is_first = True  # of the session
        self._skipped = 0
        self._wants_reset = False
        self._failure: tuple[float, str] | None = None

    def reset(self) -> None:
        self._wants_reset = True

    def stop(self) -> None:
        self._frontend.stop()

    def close(self) -> None:
        self._frontend.close()

    def track(self, pair: Pair, cameras: Cameras, topics: list[str]) -> slamd.Frame:
        """Raises NotTracked if the next pair may fare better."""
        self._skipped += pair.skipped + 1
        if pair.time_ns == self._last_ns:
            raise NotTracked(
                f"{cameras.images[0]} repeats the stamp {pair.time_ns / NS_PER_S:.9f}; "
                "have one driver publish it, with each image's time in header.stamp"
            )
        try:
            left, other = (encoded(image.message) for image in pair.images)
            images = {"left": left, "depth" if cameras.has_depth else "right": other}
            rig = self._describe(pair, cameras, images)
            self._push_samples(pair, rig, self._start_segment_if_due(pair) or self._is_first)
            self._frontend.select(topics)
            self._frontend.skip(0 if self._is_first else self._skipped - 1)
            self._skipped = 1
            frame = self._frontend.track(pair.time_ns, **images)
        except slamd.UsageError as error:
            if not self._frontend.is_usable:
                raise
            raise NotTracked(str(error)) from None
        self._skipped, self._is_first = 0, False
        assert frame.pose
        self.path.add(frame.pose, frame.rig)
        return frame

    def _mounts(self, pair: Pair, cameras: Cameras) -> tuple[Matrix | None, Matrix | None]:
        """body_from_left and imu_from_left."""
        if not self._tree:
            return None, None
        camera = frame_name(pair.images[0].message.header.frame_id)
        if not camera:
            raise NotTracked(f"{cameras.images[0]} has no header.frame_id; give it one, or set use_tf:=false")
        body_from_left = self._tree.lookup(self._base_frame, camera)
        if body_from_left is None:
            root = self._tree.root(camera)
            other_base = f", set base_frame:={root}, which is joined to it" if root != camera else ""
            raise NotTracked(
                f"/tf_static does not join the camera's frame {camera} to {self._base_frame}; "
                f"publish that transform{other_base}, or set use_tf:=false"
            )
        sample = self._inbox.last_sample
        return body_from_left, self._tree.lookup(frame_name(sample.message.header.frame_id), camera) if sample else None

    def _describe(self, pair: Pair, cameras: Cameras, images: dict[str, slamd.EncodedImage]) -> slamd.Rig:
        infos = self._inbox.info_of(pair, 0), self._inbox.info_of(pair, 1)
        description = slamd.Description(infos, cameras.infos, cameras.images, *self._mounts(pair, cameras))
        if self._rig:
            try:
                self._frontend.describe(description, **images)
                return self._rig
            except slamd.RigChanged as change:
                LOGGER.warning("%s, so a new session starts", change)
                self.session_number += 1
                self._reopen()
                self.path.go_on_in_next_session()
        if self._failure and pair.clock_s < self._failure[0] + RETRY_S:
            raise NotTracked(self._failure[1])
        try:
            self._frontend.describe(description, **images)
        except slamd.UsageError as error:
            # At the start, that is the user's mistake. Later, it may be a driver between two modes.
            if self._frontend.is_usable or self._last_ns is None:
                raise
            self._failure = pair.clock_s, str(error)
            self._reopen()
            raise NotTracked(str(error)) from None
        self._rig, self._failure = self._frontend.rig, None
        return self._rig

    def _reopen(self) -> None:
        self._frontend.close()
        self._rig, self._is_first = None, True
        self._frontend = open_frontend(settings_of_session(self._settings, self.session_number))

    def _start_segment_if_due(self, pair: Pair) -> bool:
        """Returns whether the stamps have gone back. A bag of under a second shows its loop by its first stamp."""
        last_ns, self._last_ns = self._last_ns, pair.time_ns
        has_looped = last_ns is not None and pair.time_ns <= max(self._first_ns, last_ns - LARGEST_TRACKED_STEP_NS - 1)
        if last_ns is not None and has_looped:
            fall_s = (last_ns - pair.time_ns) / NS_PER_S
            LOGGER.warning("the stamps go back by %g s, as when a bag loops, so a new segment starts", fall_s)
        if last_ns is None or has_looped:
            self._first_ns = pair.time_ns
        if has_looped or self._wants_reset:
            self._wants_reset = False
            self._frontend.new_segment()
            self.path.restart()
        return has_looped

    def _push_samples(self, pair: Pair, rig: slamd.Rig, starts: bool) -> None:
        offset_s = rig.imu_time_offset if abs(rig.imu_time_offset) > LARGEST_ESTIMATED_OFFSET_S else 0
        until_ns = pair.time_ns + round(offset_s * NS_PER_S)
        for sample in self._inbox.take_samples(pair, until_ns, starts, waits=rig.imu_from_left is not None):
            gyro, accel = components(sample.angular_velocity), components(sample.linear_acceleration)
            self._frontend.push_imu(stamp_ns(sample), gyro, accel)

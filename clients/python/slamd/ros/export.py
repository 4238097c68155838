"""slamd-export RUN.mcap OUT.mcap: a recording as standard ROS 2 messages."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from mcap.writer import Writer

import slamd
from slamd import outputs, parts, script
from slamd.ros.messages import NS_PER_S, Messages, pose_health, track_points
from slamd.ros.path import BodyPath, body_from_left, inverse, left_from_rectified

NAME = "slamd-export"
TOPICS = ("stereo", "tracks", "pose", "keyframe", "images", "imu", "depth")
ODOM, BASE, CAMERA, IMU = "odom", "base_link", "camera_rectified", "imu"
END_OF_TIME_NS = 2**31 * NS_PER_S  # a stamp's seconds are an int32
FIRST_STEP_NS = NS_PER_S // 20

# Reliable and transient local, without which RViz takes nothing from /tf_static. Humble reads only the numbers of
# these policies, and later releases read both numbers and names.
NO_LIMIT = {"sec": 0, "nsec": 0}
LATCHED = {"history": 1, "depth": 1, "reliability": 1, "durability": 1, "liveliness": 1}
LATCHED_QOS = json.dumps(
    [
        {
            **LATCHED,
            **dict.fromkeys(("deadline", "lifespan", "liveliness_lease_duration"), NO_LIMIT),
            "avoid_ros_namespace_conventions": False,
        }
    ]
)

Entry = tuple[str, int, Any]  # a topic, a log time and a message


class Bag:
    """A ROS 2 bag in one MCAP file. rosbags' own writer makes a folder, so it only serialises here."""

    def __init__(self, file: IO[bytes]) -> None:
        from rosbags.typesys import Stores, get_typestore

        self._store = get_typestore(Stores.ROS2_HUMBLE)
        self.messages = Messages(self._store.types.__getitem__, lambda values: values, int)
        self._writer = Writer(file)
        self._writer.start(profile="ros2", library=NAME)
        self._schemas: dict[str, int] = {}
        self.channels: dict[str, int] = {}

    def add(self, topic: str, time_ns: int, message: Any) -> None:
        kind = message.__msgtype__
        if kind not in self._schemas:
            definition, _ = self._store.generate_msgdef(kind, ros_version=2)
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition.encode())
        if topic not in self.channels:
            metadata = {"offered_qos_profiles": LATCHED_QOS if topic == "/tf_static" else ""}
            self.channels[topic] = self._writer.register_channel(topic, "cdr", self._schemas[kind], metadata)
        data = bytes(self._store.serialize_cdr(message, kind))
        self._writer.add_message(self.channels[topic], time_ns, data, time_ns)

    def finish(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]


class Converter:
    """Takes a recording's frames in order."""

    def __init__(self, messages: Messages) -> None:
        self._make = messages
        self._path = BodyPath()
        self._last_ns: int | None = None
        self._offset_ns, self._step_ns = 0, FIRST_STEP_NS

    def _stamp_ns(self, time_ns: int) -> int:
        """The input's time. Where that is no ROS time or does not rise, it is shifted, since tf refuses old stamps."""
        stamp_ns = time_ns + self._offset_ns
        if self._last_ns is None:
            stamp_ns = stamp_ns if 0 <= stamp_ns < END_OF_TIME_NS else 0
        elif self._last_ns < stamp_ns < END_OF_TIME_NS:
            self._step_ns = min(stamp_ns - self._last_ns, NS_PER_S)
        else:
            stamp_ns = self._last_ns + self._step_ns
        self._offset_ns = stamp_ns - time_ns
        return stamp_ns

    def convert(self, frame: slamd.Frame) -> Iterator[Entry]:
        before_ns, time_ns = self._last_ns, self._stamp_ns(frame.time_ns)
        self._last_ns = time_ns
        if before_ns is None:
            yield "/tf_static", time_ns, self._mounts(frame.rig, time_ns)
        if frame.imu:
            yield from self._samples(frame.imu, time_ns if before_ns is None else before_ns, time_ns)
        for topic, message in self._results(frame, time_ns):
            yield topic, time_ns, message

    def _mounts(self, rig: slamd.Rig, time_ns: int) -> Any:
        header, mount = self._make.header(time_ns, BASE), body_from_left(rig)
        transforms = [self._make.transform(header, CAMERA, mount @ left_from_rectified(rig))]
        if rig.imu_from_left is not None:
            transforms.append(self._make.transform(header, IMU, mount @ inverse(rig.imu_from_left)))
        return self._make.tf(*transforms)

    def _samples(self, imu: slamd.Imu, from_ns: int, until_ns: int) -> Iterator[Entry]:
        """They keep their stamps, and are logged in their order between the two frames."""
        for own_ns, gyro, accel in zip(imu.time_ns.tolist(), imu.gyro, imu.accel):
            stamp_ns = own_ns + self._offset_ns
            if 0 <= stamp_ns < END_OF_TIME_NS:
                from_ns = min(max(stamp_ns, from_ns), until_ns)
                yield "/imu", from_ns, self._make.imu(self._make.header(stamp_ns, IMU), gyro, accel)

    def _results(self, frame: slamd.Frame, time_ns: int) -> Iterator[tuple[str, Any]]:
        make, rig, keyframe = self._make, frame.rig, frame.keyframe
        pose = frame.pose or (keyframe.pose if keyframe and "pose" not in frame.session.topics else None)
        if pose:
            self._path.add(pose, rig)
            header = make.header(time_ns, ODOM)
            yield "/tf", make.tf(make.transform(header, BASE, self._path.odom_from_body))
            yield "/odometry", make.odometry(header, BASE, self._path, pose.body)
            findings = {finding.code: finding.text for finding in pose.findings}
            values = {"segment": pose.segment, "inliers": pose.inliers, **findings}
            yield "/diagnostics", make.diagnostics(time_ns, "slamd: odometry", pose_health(pose, findings), values)
        header = make.header(time_ns, CAMERA)
        if tracks := frame.tracks or (keyframe.tracks if keyframe else None):
            yield "/points", make.points(header, track_points(tracks, pose, rig))
        if frame.stereo:
            yield "/stereo_points", make.points(header, frame.stereo.xyz)
        if frame.images:
            for side, pixels in (("left", frame.images.left), ("right", frame.images.right)):
                if pixels.size:  # an RGB-D camera has no right image
                    yield f"/{side}/image_rect", make.image(header, pixels)
                    yield f"/{side}/camera_info", make.camera_info(header, rig, side == "right")
        if frame.depth:
            yield "/depth/image", make.image(header, frame.depth.metres(rig).astype(np.float32))
            yield "/depth/camera_info", make.camera_info(header, rig)


def parse_arguments() -> argparse.Namespace:
    parser = script.Parser(NAME, description="Writes a recording as a ROS 2 bag, for Foxglove, RViz and `ros2 bag`.")
    parser.add_argument("recording", metavar="RUN.mcap", help="what `slamd --record` wrote, or the folder of its parts")
    parser.add_argument("output", metavar="OUT.mcap", help="the bag to write")
    outputs.add_argument(parser)
    return parser.parse_args()


def export(stream: slamd.Stream, file: IO[bytes]) -> slamd.Error | None:
    """Returns any error that ended the recording, since the frames before it are still written."""
    bag, count, failure = Bag(file), 0, None
    converter = Converter(bag.messages)
    try:
        for frame in stream:
            for entry in converter.convert(frame):
                bag.add(*entry)
            count += 1
    except slamd.InputError as error:
        failure = error
    finally:
        bag.finish()
    script.say(NAME, f"wrote {count} frames, on {', '.join(sorted(bag.channels)) or 'no topic'}")
    return failure


def check_beside_parts(output: Path, files: list[str]) -> None:
    """Readers would take such a file for the whole recording, or for one of its parts."""
    name = str(output.parent.resolve() / output.name)
    stems = {parts.stem(str(Path(file).parent.resolve() / Path(file).name)) for file in files} - {None}
    if name.lower().endswith(".mcap") and (parts.stem(name) or name[: -len(".mcap")]) in stems:
        raise slamd.OutputError(f"'{output}' is named as the input's parts are; choose another name")


@script.entry(NAME)
def main() -> int:
    arguments = parse_arguments()
    script.require("export")
    files = parts.find(arguments.recording)
    policy = outputs.Policy(NAME, arguments.overwrite, files)
    output = outputs.Output(outputs.with_time(arguments.output, time.localtime()), policy)
    check_beside_parts(output.name, files)
    with slamd.read(arguments.recording, TOPICS) as stream:
        try:
            with output.path_to_write() as path, path.open("wb") as file:
                failure = export(stream, file)
        except OSError as error:
            raise slamd.OutputError(f"cannot write '{output.name}': {error.strerror}; choose another place") from None
    if failure:
        raise failure
    return 0

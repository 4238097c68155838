"""Writes ROS bags with the `rosbags` package, and the same images as a folder to compare them with."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

import harness
import scenes

WIDTH, HEIGHT = 96, 64
START_NS = 1403715274312143104
PERIOD_NS = 50_000_000
TOPICS = ("/stereo/left/image_raw", "/stereo/right/image_raw")
INFO_TOPICS = ("/stereo/left/camera_info", "/stereo/right/camera_info")
RIG = {"camera.fx": 80, "camera.fy": 80, "camera.cx": 47.5, "camera.cy": 31.5, "camera.baseline": 0.125}
WHOLE_SENSOR = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ROS1_KINDS = ["ros1", "ros1-bz2", "ros1-lz4"]
KINDS = [*ROS1_KINDS, "sqlite3", "sqlite3-file", "sqlite3-message", "mcap", "mcap-storage", "mcap-file", "mcap-message"]


@dataclass
class Entry:
    """One message, for either version of ROS."""

    topic: str
    type: str
    stamp_ns: int
    fields: dict[str, Any] = field(default_factory=dict)

    @property
    def type_name(self) -> str:
        return f"{'geometry' if self.type == 'Transform' else 'sensor'}_msgs/msg/{self.type}"

    def serialise(self, is_ros1: bool, **options: bool) -> bytes:
        store = ROS1 if is_ros1 else ROS2
        stamp = store.types["builtin_interfaces/msg/Time"](*divmod(self.stamp_ns, 10**9))
        header = store.types["std_msgs/msg/Header"](stamp=stamp, frame_id="eye", **({"seq": 7} if is_ros1 else {}))
        fields = {name.upper() if is_ros1 and len(name) == 1 else name: value for name, value in self.fields.items()}
        if self.type == "CameraInfo":
            fields["roi"] = store.types["sensor_msgs/msg/RegionOfInterest"](**WHOLE_SENSOR | fields.get("roi", {}))
        if self.type == "Imu":
            fields["orientation"] = store.types["geometry_msgs/msg/Quaternion"](0, 0, 0, 1)
            for name in "angular_velocity", "linear_acceleration":
                fields[name] = store.types["geometry_msgs/msg/Vector3"](*fields[name])
        if self.type == "Transform":
            fields["translation"] = store.types["geometry_msgs/msg/Vector3"](*fields["translation"])
            fields["rotation"] = store.types["geometry_msgs/msg/Quaternion"](*fields["rotation"])
        else:
            fields["header"] = header
        message = store.types[self.type_name](**fields)
        serialise = store.serialize_ros1 if is_ros1 else store.serialize_cdr
        return bytes(serialise(message, self.type_name, **options))


def image(topic: str, stamp_ns: int, pixels: Any, encoding: str = "mono8", padding: int = 0) -> Entry:
    """`pixels` are in the encoding's order of channels, and their dtype gives the byte order."""
    height, width = pixels.shape[:2]
    rows = np.pad(np.frombuffer(pixels.tobytes(), "u1").reshape(height, -1), ((0, 0), (0, padding)), constant_values=99)
    fields = {"height": height, "width": width, "encoding": encoding, "step": rows.shape[1], "data": rows.ravel()}
    return Entry(topic, "Image", stamp_ns, {**fields, "is_bigendian": int(pixels.dtype.byteorder == ">")})


def compressed(topic: str, stamp_ns: int, data: bytes, format_name: str) -> Entry:
    return Entry(topic, "CompressedImage", stamp_ns, {"format": format_name, "data": np.frombuffer(data, "u1")})


def imu(topic: str, stamp_ns: int, readings: list[float], has_accel: bool = True) -> Entry:
    fields = {
        "orientation_covariance": np.full(9, -1.0),
        "angular_velocity": readings[:3],
        "angular_velocity_covariance": np.zeros(9),
        "linear_acceleration": readings[3:],
        "linear_acceleration_covariance": np.array([0.0 if has_accel else -1.0] + 8 * [0.0]),
    }
    return Entry(topic, "Imu", stamp_ns, fields)


def transform(topic: str, rotation: Any, translation: Any) -> Entry:
    """`rotation` is SciPy's."""
    return Entry(topic, "Transform", 0, {"translation": translation, "rotation": rotation.as_quat()})


def camera_info(topic: str, side: int, **changes: Any) -> Entry:
    """Of RIG, unless changed."""
    fields = {
        "height": HEIGHT,
        "width": WIDTH,
        "distortion_model": "plumb_bob",
        "d": [0] * 5,
        "k": [80, 0, 47.5, 0, 80, 31.5, 0, 0, 1],
        "r": np.eye(3),
        "p": [80, 0, 47.5, -10 * side, 0, 80, 31.5, 0, 0, 0, 1, 0],
        "binning_x": 0,
        "binning_y": 0,
        **changes,
    }
    fields.update({name: np.array(fields[name], float).ravel() for name in "dkrp"})
    return Entry(topic, "CameraInfo", START_NS, fields)


def infos(topics: Iterable[str] = INFO_TOPICS, **changes: Any) -> list[Entry]:
    return [camera_info(topic, side, **changes) for side, topic in enumerate(topics)]


def info_files(folder: Path, entries: list[Entry]) -> str:
    """Writes the messages as `ros2 topic echo` prints them, and returns the value for camera.calibration."""
    paths = [folder / f"info{side}.yaml" for side in (0, 1)]
    for path, entry in zip(paths, entries):
        path.write_text(yaml.safe_dump({name: np.asarray(value).tolist() for name, value in entry.fields.items()}))
    return f"[{paths[0]}, {paths[1]}]"


def time_ns(frame: int) -> int:
    return START_NS + frame * PERIOD_NS


def picture(frame: int, side: int) -> Any:
    """A textured wall that slides past."""
    left = 2 * frame + 5 * side
    return scenes.texture(1, 256, HEIGHT)[:, left : left + WIDTH]


def pairs(frames: Iterable[int], topics: Iterable[str] = TOPICS) -> list[Entry]:
    return [image(topic, time_ns(n), picture(n, side)) for n in frames for side, topic in enumerate(topics)]


def open_writer(path: Path, kind: str, chunk_bytes: int) -> Any:
    storage, _, compression = kind.upper().partition("-")
    if storage == "ROS1":
        old = rosbag1.Writer(path)
        old.chunk_threshold = chunk_bytes
        if compression:
            old.set_compression(rosbag1.Writer.CompressionFormat[compression])
        return old
    new = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    new.set_compression(rosbag2.CompressionMode[compression or "NONE"], rosbag2.CompressionFormat.ZSTD)
    return new


def write(
    path: Path, kind: str, entries: Iterable[Entry], chunk_bytes: int = 16000, arrivals_ns: Any = None, **options: bool
) -> Path:
    """By default, times of arrival have nothing to do with the stamps. Another topic lies between the messages."""
    is_ros1 = kind in ROS1_KINDS
    path = path.with_suffix(".bag") if is_ros1 else path
    store = ROS1 if is_ros1 else ROS2
    with open_writer(path, kind, chunk_bytes) as writer:
        other = writer.add_connection("/status", "std_msgs/msg/Int32", typestore=store)
        connections = {}
        for number, entry in enumerate(entries):
            if entry.topic not in connections:
                connections[entry.topic] = writer.add_connection(entry.topic, entry.type_name, typestore=store)
            arrival_ns = arrivals_ns[number] if arrivals_ns else 10**9 + 1000 * number + 1
            writer.write(other, arrival_ns - 1, b"\0\1\0\0" * (1 if is_ros1 else 2))
            writer.write(connections[entry.topic], arrival_ns, entry.serialise(is_ros1, **options))
    return path


def write_file(folder: Path, side: int, stamp_ns: int, pixels: Any) -> None:
    """In OpenCV's order of channels."""
    path = folder / ("left", "right")[side] / f"{stamp_ns}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), pixels)


def write_folder(folder: Path, frames: Iterable[int]) -> Path:
    for frame in frames:
        for side in (0, 1):
            write_file(folder, side, time_ns(frame), picture(frame, side))
    return folder


# The pyramid's finest level shows every pixel.
COMPARED = ("features", "pyramid", "stereo", "tracks", "pose")


def play(path: Path, settings: Any = None, *arguments: object, exit_code: int = 0) -> harness.Run:
    run = harness.play(path, "--device", "cpu", *harness.settings(settings or {}), *arguments, topics=COMPARED)
    assert run.exit_code == exit_code, run.stderr
    return run


def assert_same(run: harness.Run, expected: harness.Run) -> None:
    assert run.on("session")[0].rig == expected.on("session")[0].rig
    for topic in COMPARED:
        assert expected.bodies(topic), topic
        same = run.bodies(topic) == expected.bodies(topic)
        assert same, f"{topic} differs: {run.stderr}"


def refusal(path: Path, exit_code: int, settings: Any = None, **options: Any) -> str:
    arguments = ["--device", "cpu", "--endpoint", "none", "--speed", "max", *harness.settings(settings or {})]
    result = harness.command(path, *arguments, **options)
    assert result.returncode == exit_code, result.stderr
    return result.stderr

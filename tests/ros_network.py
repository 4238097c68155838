"""Runs ROS 2 where it can reach nothing else, and makes its messages as the dicts that tests/ros/peer.py takes."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import harness

PYTHON = Path(os.environ.get("SLAMD_ROS_PYTHON", harness.ROOT / "build/ros-venv/bin/python"))
# A network with only loopback, and shared memory of its own, which DDS also talks through. When unshare ends, so does
# every process inside.
UNSHARE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--kill-child"]
ISOLATED = [*UNSHARE, "sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"]

IMAGE, INFO, IMU = "sensor_msgs/Image", "sensor_msgs/CameraInfo", "sensor_msgs/Imu"
TF, ODOMETRY, DIAGNOSTICS = "tf2_msgs/TFMessage", "nav_msgs/Odometry", "diagnostic_msgs/DiagnosticArray"

Fields = dict[str, Any]


@functools.cache
def obstacle() -> str | None:
    if not PYTHON.exists():
        return f"no ROS at {PYTHON}; run tests/ros/install, or set SLAMD_ROS_PYTHON"
    try:
        trial = subprocess.run([*ISOLATED, "cat", "/proc/net/dev"], capture_output=True, text=True, check=False)
    except OSError as error:
        return f"no network namespace can be made here: {error}"
    interfaces = [line.split(":")[0].strip() for line in trial.stdout.splitlines()[2:]]
    if interfaces != ["lo"]:
        return f"no network namespace with only loopback can be made here: {trial.stderr.strip() or interfaces}"
    return None


def environment(folder: Path) -> dict[str, str]:
    path = [str(harness.ROOT / "clients/python"), os.environ.get("PYTHONPATH", "")]
    own = {"PYTHONPATH": os.pathsep.join(filter(None, path)), "ROS_HOME": str(folder), "OPENBLAS_NUM_THREADS": "1"}
    own["ROS_PYTHON_CHECK_FIELDS"] = "1"  # Humble always checks the types of a message's fields
    return {**os.environ, **own, "SLAMD_LIBRARY": str(harness.SLAMD.with_name("libslamd.so")), "SLAMD_DEVICE": "cpu"}


class Remote:
    """Has the methods of peer.Peer."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            assert self._process.stdin and self._process.stdout
            pickle.dump((name, arguments), self._process.stdin)
            self._process.stdin.flush()
            result, failure = pickle.load(self._process.stdout)
            assert not failure, failure
            return result

        return call


@contextlib.contextmanager
def network(folder: Path) -> Iterator[Remote]:
    if reason := obstacle():
        pytest.skip(reason)
    command = [*ISOLATED, str(PYTHON), str(harness.ROOT / "tests/ros/peer.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment(folder)) as process:
        try:
            yield Remote(process)
        finally:
            process.kill()


def header(time_ns: int, frame: str) -> Fields:
    return {"stamp": {"sec": time_ns // 10**9, "nanosec": time_ns % 10**9}, "frame_id": frame}


def time_of(message: Fields) -> int:
    return message["header"]["stamp"]["sec"] * 10**9 + message["header"]["stamp"]["nanosec"]


def image(time_ns: int, frame: str, pixels: np.ndarray, encoding: str = "mono8") -> Fields:
    sizes = {"height": pixels.shape[0], "width": pixels.shape[1], "step": pixels[0].nbytes}
    return {"header": header(time_ns, frame), **sizes, "encoding": encoding, "data": pixels.tobytes()}


def info(time_ns: int, frame: str, rig: Fields, is_right: bool = False) -> Fields:
    """Of a rectified camera with those keys of the config."""
    k = np.array([[rig["fx"], 0, rig["cx"]], [0, rig["fy"], rig["cy"]], [0, 0, 1.0]])
    p = np.hstack([k, [[-rig["fx"] * rig["baseline"] if is_right else 0], [0], [0]]])
    matrices = {"k": k.ravel().tolist(), "r": np.eye(3).ravel().tolist(), "p": p.ravel().tolist(), "d": [0.0] * 5}
    sizes = {"width": rig["width"], "height": rig["height"]}
    return {"header": header(time_ns, frame), **sizes, "distortion_model": "plumb_bob", **matrices}


def sample(time_ns: int, frame: str, readings: list[float]) -> Fields:
    gyro, accel = dict(zip("xyz", readings[:3])), dict(zip("xyz", readings[3:]))
    return {"header": header(time_ns, frame), "angular_velocity": gyro, "linear_acceleration": accel}


def tf(*edges: tuple[str, str, np.ndarray]) -> Fields:
    """Each is a parent, a child, and parent_from_child."""

    def stamped(parent: str, child: str, matrix: np.ndarray) -> Fields:
        rotation = dict(zip("xyzw", Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()))
        transform = {"translation": dict(zip("xyz", matrix[:3, 3].tolist())), "rotation": rotation}
        return {"header": header(0, parent), "child_frame_id": child, "transform": transform}

    return {"transforms": [stamped(*edge) for edge in edges]}


def rigid(position: Any, rotation: Rotation) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), position
    return matrix


def matrix_of(fields: Fields) -> np.ndarray:
    """Of a geometry_msgs/Pose or Transform."""
    position, quaternion = fields.values()
    return rigid([position[axis] for axis in "xyz"], Rotation.from_quat([quaternion[axis] for axis in "xyzw"]))


def euroc_frames(folder: Path) -> Iterator[tuple[int, list[Path], list[tuple[int, list[float]]]]]:
    """Each pair's time and files, with the IMU's samples up to the first that is not before it."""

    def rows(sensor: str) -> list[list[str]]:
        lines = (folder / "mav0" / sensor / "data.csv").read_text().splitlines()
        return [line.split(",") for line in lines if line[:1].isdigit()]

    samples = [(int(row[0]), [float(cell) for cell in row[1:7]]) for row in rows("imu0")]
    times_ns, start = [time_ns for time_ns, _ in samples], None
    for time_text, name in rows("cam0"):
        time_ns = int(time_text)
        start = int(np.searchsorted(times_ns, time_ns - 600_000_000)) if start is None else start
        end = int(np.searchsorted(times_ns, time_ns)) + 1
        yield time_ns, [folder / "mav0" / side / "data" / name for side in ("cam0", "cam1")], samples[start:end]
        start = end

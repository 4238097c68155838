"""The client of slamd, a stereo SLAM front end.

for frame in slamd.subscribe("tcp://127.0.0.1:5555", topics=["features", "pose"]):
    print(frame.index, frame.features.left.xy.shape, frame.pose.position)

slamd.read("run.mcap") gives the same frames from a recording, and slamd.Control() steers a run. slamd.Frontend
computes them in this process, from the program's own images.
"""

import importlib
from typing import TYPE_CHECKING

from slamd.arguments import EncodedImage
from slamd.description import Description
from slamd.errors import (
    Busy,
    Damaged,
    DeviceError,
    Disconnected,
    Error,
    InputError,
    Malformed,
    MissingExtra,
    OutputError,
    Refused,
    RigChanged,
    SessionFailed,
    Timeout,
    Unreachable,
    UsageError,
)
from slamd.frontend import Frontend
from slamd.messages import (
    TOPICS,
    Body,
    Depth,
    Features,
    Finding,
    Frame,
    Images,
    Imu,
    Keyframe,
    Keypoints,
    Level,
    Pose,
    PoseState,
    Pyramid,
    Rig,
    Session,
    SessionState,
    Stereo,
    Tracks,
)
from slamd.pairer import Pairer

if TYPE_CHECKING:
    from slamd.control import Control, Status
    from slamd.live import DEFAULT_ENDPOINT, subscribe
    from slamd.recording import read
    from slamd.stream import Stream
else:
    # These need pyzmq or protobuf, which a program that uses only Frontend need not load.
    _MODULES = {
        "Control": "control",
        "Status": "control",
        "DEFAULT_ENDPOINT": "live",
        "subscribe": "live",
        "read": "recording",
        "Stream": "stream",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'slamd' has no attribute '{name}'")
        return getattr(importlib.import_module(f"slamd.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})


__all__ = [
    "DEFAULT_ENDPOINT",
    "TOPICS",
    "Body",
    "Busy",
    "Control",
    "Damaged",
    "Depth",
    "Description",
    "DeviceError",
    "Disconnected",
    "EncodedImage",
    "Error",
    "Features",
    "Finding",
    "Frame",
    "Frontend",
    "Images",
    "Imu",
    "InputError",
    "Keyframe",
    "Keypoints",
    "Level",
    "Malformed",
    "MissingExtra",
    "OutputError",
    "Pairer",
    "Pose",
    "PoseState",
    "Pyramid",
    "Refused",
    "Rig",
    "RigChanged",
    "Session",
    "SessionFailed",
    "SessionState",
    "Status",
    "Stereo",
    "Stream",
    "Timeout",
    "Tracks",
    "Unreachable",
    "UsageError",
    "read",
    "subscribe",
]

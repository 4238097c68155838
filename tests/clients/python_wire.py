"""A stand-in for slamd that sends exactly the messages a test lists, made with protoc's own classes."""

import contextlib
from collections.abc import Iterator
from typing import Any

import zmq

import harness
import slamd

Message = tuple[bytes, bytes]

# As slamd sends them. Release 439394f has the order of slamd.TOPICS.
POSE_FIRST = ["pose", "tracks", "features", "pyramid", "stereo", "keyframe", "images"]

BODY = {"position": [1, 2, 3], "orientation": [0, 0, 0.6, 0.8], "velocity": [0, 3, 4], "angular_velocity": [7, 8, 9]}
BODY |= {"uses_imu": True, "gyro_bias": [0.1, 0.2, 0.3], "accel_bias": [0.4, 0.5, 0.6], "imu_time_offset": 0.007}
BODY |= {"velocity_covariance": list(range(36))}


def packed(topic: str, **fields: Any) -> Message:
    return topic.encode(), getattr(harness.schema(), topic.capitalize())(**fields).SerializeToString()


def session(state: str = "RUNNING", topics: Any = slamd.TOPICS, **fields: Any) -> Message:
    rig = {"width": 8, "height": 6, "fx": 5, "fy": 5, "baseline": 1, "rectified_from_left": [1, 0, 0, 0, 1, 0, 0, 0, 1]}
    return packed("session", **{"state": state, "id": "a", "rig": rig, "topics": ["session", *topics], **fields})


def pose_fields(**fields: Any) -> dict[str, Any]:
    return {"state": "TRACKING", "position": [0] * 3, "orientation": [0, 0, 0, 1], "covariance": [0] * 36, **fields}


def part(topic: str, index: int, **fields: Any) -> Message:
    usual = pose_fields() if topic == "pose" else {"pose": pose_fields()} if topic == "keyframe" else {}
    return packed(topic, **{"frame": {"index": index, "time_ns": 50_000_000 * index}, **usual, **fields})


class Publisher:
    def __init__(self, socket: "zmq.Socket[bytes]", stream: slamd.Stream) -> None:
        self.socket, self.stream = socket, stream

    def send(self, *messages: Any) -> None:
        for message in messages:
            self.socket.send_multipart(message)


@contextlib.contextmanager
def publishing(*topics: str) -> Iterator[Publisher]:
    """With a stream that has subscribed to these topics."""
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.linger, socket.rcvtimeo = 0, 1000 * harness.TIMEOUT_S
        socket.bind("tcp://127.0.0.1:*")
        with slamd.subscribe(socket.last_endpoint.decode(), topics, timeout=harness.TIMEOUT_S) as stream:
            for _ in range(1 + len(slamd.gather.needed_topics(frozenset(topics))) + (topics == ("keyframe",))):
                socket.recv()
            yield Publisher(socket, stream)

"""Frames from a running slamd."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import cast

import zmq

from slamd import schema
from slamd.channel import Channel
from slamd.decode import Decoded, decode
from slamd.errors import Disconnected, Malformed, UsageError
from slamd.gather import LAST_KEYFRAME, chosen_topics, needed_topics
from slamd.keys import AnyPath, Keys, read_keys
from slamd.latest import LatestFeed
from slamd.stream import Message, Stream

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"
DEFAULT_TOPICS = ("features", "stereo", "tracks", "pose", "keyframe", "imu")
DEFAULT_QUEUE = 4  # stays in the processor's cache; ZeroMQ's 1000 messages would be gigabytes of pyramids
MAX_QUEUE = 10**8


class SocketFeed:
    is_live = True

    def __init__(
        self, endpoint: str, topics: frozenset[str], keys: Keys | None, queue: int, last_keyframe: bool
    ) -> None:
        self.origin = endpoint
        self._topics = {topic.encode(): topic for topic in ("session", *topics)}
        if last_keyframe and "keyframe" in topics:  # after it, so that no keyframe falls between the two
            self._topics[f"{LAST_KEYFRAME}/{os.urandom(8).hex()}".encode()] = LAST_KEYFRAME
        self._channel = Channel(zmq.SUB, endpoint, keys, queue * len(topics))
        for name in self._topics:
            self._channel.socket.subscribe(name)
        self._channel.connect()

    def receive(self, deadline: float | None) -> Message | None:
        while parts := self._channel.receive(deadline):
            topic = self._topics.get(parts[0].bytes)  # ZeroMQ also passes names that merely start like ours
            if topic and len(parts) != 2:
                raise Malformed(f"a '{topic}' message from {self.origin} is not in two parts; check that it is slamd's")
            if topic == LAST_KEYFRAME:
                return cast(Decoded, decode("keyframe", parts[1].buffer, self.origin))._replace(topic=topic)
            if topic:
                return decode(topic, parts[1].buffer, self.origin)
        if self._channel.is_lost:
            self._channel.await_next_peer()
            return Disconnected(
                f"slamd at {self.origin} went away before its session ended, or dropped the last message; see its log"
            )
        return None

    def close(self) -> None:
        self._channel.close()


def subscribe(
    endpoint: str = DEFAULT_ENDPOINT,
    topics: str | Iterable[str] = DEFAULT_TOPICS,
    *,
    timeout: float | None = None,
    key: AnyPath | None = None,
    server_key: AnyPath | None = None,
    queue: int = DEFAULT_QUEUE,
    latest: bool = False,
    last_keyframe: bool = False,
    follow: bool = False,
) -> Stream:
    """The frames of the session at this endpoint. It returns at once, and slamd may start later.

    topics      slamd computes only what is subscribed to, so name what you read
    timeout     seconds to wait for each frame before Timeout is raised
    key         this client's NAME.key_secret
    server_key  slamd's NAME.key
    queue       frames that may wait here, before slamd waits or drops
    latest      a newer frame replaces one that has not been taken, so slamd never waits for this client
    last_keyframe  in mid-run, start with a frame that has only the last keyframe; implied if that is the only topic
    follow      go on with the next session when one ends or slamd goes away
    """
    wanted = chosen_topics(topics)
    if timeout is not None and not timeout >= 0:
        raise UsageError(f"the time-out is {timeout}; give 0 or more seconds, or None for no limit")
    if not 1 <= queue <= MAX_QUEUE:
        raise UsageError(f"the queue is {queue}; give a number of frames from 1 to {MAX_QUEUE}")
    schema.message_classes()  # now, rather than while the first frame waits
    last_keyframe = last_keyframe or wanted == {"keyframe"}
    feed = SocketFeed(endpoint, needed_topics(wanted), read_keys(key, server_key), queue, last_keyframe)
    return Stream(LatestFeed(feed, follow) if latest else feed, wanted, timeout, follow)

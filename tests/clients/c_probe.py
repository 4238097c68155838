"""Drives probe.c, which prints what libslamd-client hands out, and says what it should print for given messages."""

import contextlib
import json
import re
import subprocess
import zlib

import zmq

import harness

BUILD = harness.SLAMD.parent
PROBE = BUILD / "tests/clients/client_probe"
HEADER = harness.ROOT / "clients/c/include/slamd/client.h"
STATUSES = {int(number): name for name, number in re.findall(r"SLAMD_(\w+) = (\d+)(?! <<)\b", HEADER.read_text())}
BITS = {name.lower(): 1 << int(bit) for name, bit in re.findall(r"SLAMD_TOPIC_(\w+) = 1 << (\d)", HEADER.read_text())}


def mask(topics):
    return sum(BITS[topic] for topic in topics)


class Probe:
    def __init__(self, source, topics=(), timeout_ms=-1, keys=(), **options):
        words = [str(word) for word in (PROBE, source, mask(topics), timeout_ms, *keys)]
        limit = ["timeout", str(harness.TIMEOUT_S)]
        self.popen = subprocess.Popen([*limit, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    def line(self):
        return json.loads(self.popen.stdout.readline())

    def finish(self):
        """The remaining frames, and the end with its status by name."""
        *lines, end = map(json.loads, self.popen.stdout)
        assert (self.popen.stderr.read(), self.popen.wait()) == (b"", 0)
        return [line for line in lines if "timeout" not in line], {**end, "status": STATUSES[end["status"]]}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.terminate()
        self.popen.__exit__(None, None, None)


def read(source, topics=(), **options):
    with Probe(source, topics, **options) as probe:
        return probe.finish()


@contextlib.contextmanager
def mocked(topics, **options):
    """A probe that has subscribed, and the socket that stands in for slamd."""
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.linger, socket.rcvtimeo = 0, 1000 * harness.TIMEOUT_S
        socket.bind("tcp://127.0.0.1:*")
        with Probe(socket.last_endpoint.decode(), topics, **options) as probe:
            needed = {"session", *topics, *(["pose"] if "keyframe" in topics and len(topics) > 1 else [])}
            needed |= {"last_keyframe"} if list(topics) == ["keyframe"] else set()
            assert {socket.recv()[1:].decode().split("/")[0] for _ in needed} == needed
            yield probe, socket


def send(socket, *messages):
    for message in messages:
        socket.send_multipart(message)


def receive(topics, *messages):
    with mocked(topics) as (probe, socket):
        send(socket, *messages)
        return probe.finish()


def described(message):
    """All fields but `frame`, in the schema's order."""
    found = []
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.name == "frame":
            continue
        if field.name == "state":
            found.append(value == message.LOST)
        elif isinstance(value, bytes):
            found.append(zlib.crc32(value) if value else None)
        elif hasattr(value, "DESCRIPTOR"):
            is_optional = field.name in ("keypoints", "stereo", "body")
            found.append(None if is_optional and not message.HasField(field.name) else described(value))
        elif isinstance(value, (int, float, str)):
            found.append(value)
        else:
            found.append([described(item) if field.message_type else item for item in value])
    return found


def parts_by_index(messages):
    frames = {}
    for message in messages:
        if message.topic != "session":
            frames.setdefault(message.value.frame.index, {})[message.topic] = described(message.value)
    return frames

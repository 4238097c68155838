"""Makes recordings with slamd, and reads them with the makers' `mcap` package."""

import json
import random
import struct
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mcap.reader import NonSeekingReader, SeekingReader

import harness

ALL_TOPICS = ["features", "pyramid", "stereo", "tracks", "pose", "keyframe", "images"]
DEFAULT_TOPICS = ["pose", "tracks", "features", "stereo", "keyframe"]
QUIET = ["--device", "cpu", "--endpoint", "none", "--speed", "max"]
VERSION_1 = harness.ROOT / "tests" / "wire" / "rendered_sample_v1.mcap"
CHUNK = 0x06


def topics(names: Sequence[str]) -> list[str]:
    return ["--set", f"record.topics=[{', '.join(names)}]"]


def record(path: Path, *arguments: object, **options: Any) -> Any:
    """Runs slamd to its end, with no subscriber."""
    return harness.command(*QUIET, "--record", path, *arguments, **options)


def read(path: Path) -> list[harness.Message]:
    """In log time order. The indexed reader and the streaming one must agree, with every CRC checked."""
    found = []
    for kind in (SeekingReader, NonSeekingReader):
        with path.open("rb") as file:
            reader = kind(file, validate_crcs=True)
            found.append([harness.Message(channel.topic, each.data) for _, channel, each in reader.iter_messages()])
    assert found[0] == found[1]
    return found[0]


def per_frame(messages: Sequence[harness.Message]) -> list[harness.Message]:
    return [message for message in messages if message.topic != "session"]


def info(path: Path, exit_code: int = 0) -> Any:
    result = harness.command("info", path, "--json")
    assert result.returncode == exit_code, result.stderr
    return json.loads(result.stdout)


def replay(path: Path, *arguments: object) -> harness.Run:
    endpoint = harness.free_endpoint()
    with harness.Process(
        "replay", path, "--endpoint", endpoint, "--wait-for", 1, "--speed", "max", *arguments
    ) as slamd:
        with harness.Subscriber(endpoint, [""]) as subscriber:
            messages = subscriber.receive_all(slamd)
        return harness.Run(slamd.wait(), slamd.stderr, messages)


def records(data: bytes) -> Iterator[tuple[int, int]]:
    """The opcode and the offset of each record outside the chunks."""
    offset = 8
    while offset + 9 <= len(data):
        opcode, length = struct.unpack_from("<BQ", data, offset)
        yield opcode, offset
        offset += 9 + length


def kill_and_replay(path: Path, arguments: Sequence[object], rng: random.Random) -> tuple[int, float]:
    """Kills a run at a random moment, and checks that its file replays as the start of what was published, in
    whole frames. Returns how many, and how long before the kill the first lost message had arrived."""
    endpoint = harness.free_endpoint()
    live: list[tuple[float, harness.Message]] = []
    flags = ["--device=cpu", f"--endpoint={endpoint}", "--wait-for=1", "--set=source.loop=true", f"--record={path}"]
    with harness.Process(*arguments, *flags, *topics(ALL_TOPICS)) as slamd:
        with harness.Subscriber(endpoint, ALL_TOPICS) as subscriber:
            first = subscriber.receive()
            live.append((time.monotonic(), first))
            due_s = time.monotonic() + rng.uniform(0, 2)
            while (left_s := due_s - time.monotonic()) > 0:
                if subscriber.socket.poll(1000 * left_s):
                    live.append((time.monotonic(), subscriber.receive()))
            assert slamd.popen.poll() is None, slamd.stderr
            killed_s = time.monotonic()
            slamd.popen.kill()
    count = info(path, exit_code=3)["frames"]
    replayed = per_frame(replay(path).messages) if count else []
    assert replayed[: len(live)] == [message for _, message in live[: len(replayed)]]
    assert harness.indices(replayed, "features") == harness.indices(replayed, "images") == list(range(count))
    return count, killed_s - live[len(replayed)][0] if len(replayed) < len(live) else 0

"""How many frames of features the Python client takes a second, and the processor time that each costs it.

PYTHONPATH=tests python tests/bench/python_client.py [--frames N] [--repeats N]
SLAMD_BUILD_DIR names the build folder. The frames are the rendered sample's: 1000 keypoints an image, float32.
"""

from __future__ import annotations

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import zmq
from mcap.writer import CompressionType
from mcap_protobuf.writer import Writer

import harness
import recordings
import slamd

RECORDED_FRAMES = 20
KEYPOINTS = 1000


def take(stream: slamd.Stream, frames: int) -> tuple[float, float]:
    """Seconds a frame, on the clock and of processor time with ZeroMQ's thread, reading every frame's descriptors."""
    with stream:
        next(stream)
        start, start_cpu = time.perf_counter(), time.process_time()
        for count, frame in enumerate(stream, 1):
            assert frame.features and not frame.gap
            for side in (frame.features.left, frame.features.right):
                assert side.descriptors.shape == (KEYPOINTS, 64) and side.descriptors[-1].any()
            if count == frames - 1:
                return (time.perf_counter() - start) / count, (time.process_time() - start_cpu) / count
    raise RuntimeError("the session ended early")


def publish(endpoint: str, bodies: list[bytes], session: bytes, frames: int) -> None:
    """Sends recorded messages round and round, from memory and without loss, so that the client is the limit."""
    socket = zmq.Context().socket(zmq.XPUB)
    socket.xpub_nodrop, socket.sndhwm = 1, 16
    socket.bind(endpoint)
    socket.recv(), socket.recv()
    socket.send_multipart([b"session", session])
    for index in range(frames):
        socket.send_multipart([b"features", bodies[index % len(bodies)]], copy=False)
    socket.recv()  # the client has left


def from_memory(endpoint: str, messages: list[harness.Message], frames: int) -> tuple[float, float]:
    bodies = [message.body for message in messages if message.topic == "features"]
    publisher = multiprocessing.Process(target=publish, args=(endpoint, bodies, messages[0].body, frames), daemon=True)
    publisher.start()
    result = take(slamd.subscribe(endpoint, "features", timeout=harness.TIMEOUT_S), frames)
    publisher.join()
    return result


def from_replay(endpoint: str, path: Path, frames: int) -> tuple[float, float]:
    flags = ["--endpoint", endpoint, "--wait-for", 1, "--speed", "max", "--set", "control.endpoint=none"]
    with harness.Process("replay", path, *flags):
        return take(slamd.subscribe(endpoint, "features", timeout=harness.TIMEOUT_S), frames)


def lengthen(path: Path, messages: list[harness.Message], frames: int) -> None:
    """Repeats the frames with rising indices, uncompressed: a replay of zstd would measure zstd."""
    features = harness.values(messages, "features")
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE)
        writer.write_message("session", messages[0].value, 0, 0)
        for index in range(frames):
            message = features[index % len(features)]
            message.frame.index, message.frame.time_ns = index, 50_000_000 * index
            writer.write_message("features", message, message.frame.time_ns, message.frame.time_ns)
        writer.write_message("session", messages[-1].value, 50_000_000 * frames, 0)
        writer.finish()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1000, help="a run; each takes 0.56 MB of the temporary folder")
    parser.add_argument("--repeats", type=int, default=7, help="runs of each case")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        short, long, frames = Path(folder, "short.mcap"), Path(folder, "long.mcap"), arguments.frames
        flags = harness.settings({"source.count": RECORDED_FRAMES, "control.endpoint": "none"})
        recordings.record(short, *flags, *recordings.topics(["features"])).check_returncode()
        messages = recordings.read(short)
        lengthen(long, messages, frames)
        cases: dict[str, Callable[[], tuple[float, float]]] = {
            "from memory, tcp": lambda: from_memory(harness.free_endpoint(), messages, frames),
            "from memory, ipc": lambda: from_memory(f"ipc://{folder}/socket", messages, frames),
            "slamd replay, tcp": lambda: from_replay(harness.free_endpoint(), long, frames),
            "slamd.read, uncompressed": lambda: take(slamd.read(long), frames),
            "slamd.read, as recorded": lambda: take(slamd.read(short), RECORDED_FRAMES),
        }
        for name, run in cases.items():
            wall_s, cpu_s = zip(*(run() for _ in range(arguments.repeats)))
            print(
                f"{name:26} frames a second: best {1 / min(wall_s):5.0f}, median {1 / statistics.median(wall_s):5.0f};"
                f" processor time a frame: median {1000 * statistics.median(cpu_s):.2f} ms"
            )


if __name__ == "__main__":
    main()

"""How long a control request takes, from a REQ socket's send to its reply, in each state of a run.

PYTHONPATH=tests python tests/bench/control_latency.py
"""

import contextlib
import statistics
import tempfile
import time
from pathlib import Path

import controlling
import harness

REQUESTS = 300


def measure(state: str, remote: controlling.Remote, *commands: str) -> None:
    times_ms = []
    for number in range(REQUESTS):
        time.sleep(0.002)
        start = time.perf_counter()
        remote.do(commands[number % len(commands)])
        times_ms.append(1000 * (time.perf_counter() - start))
    print(f"{state:28} median {statistics.median(times_ms):6.2f} ms, slowest {max(times_ms):6.2f} ms")


def measure_states(folder: Path) -> None:
    dataset = [*controlling.dataset(folder / "wall"), "--speed", "max"]
    socket_path = folder / "control"
    flags = ["--endpoint", f"ipc://{folder}/out", "--wait-for", 1, "--set", f"control.endpoint=ipc://{socket_path}"]
    with harness.Process(*dataset, *flags) as slamd:
        slamd.wait_for_log("waiting for 1 subscriber")
        with contextlib.closing(controlling.Remote(f"ipc://{socket_path}")) as remote:
            measure("waiting for subscribers", remote, "status", "pause", "play")
    with controlling.run(socket_path, *dataset, "--set", "source.loop=true", topics=[]) as run:
        run.remote.until(lambda status: status["frames_published"])
        measure("playing at full speed", run.remote, "status")
    with controlling.run(socket_path, *dataset, "--set", "source.loop=true", topics=["pyramid"], rcvhwm=1) as run:
        run.remote.until_held()
        measure("held back by a subscriber", run.remote, "status", "pause", "step", "play")
    with controlling.run(socket_path, *dataset, "--set", "source.count=2", topics=["pyramid"], rcvhwm=1) as run:
        run.remote.until(lambda status: status["state"] == "ending")
        measure("ending", run.remote, "status")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure_states(Path(scratch))

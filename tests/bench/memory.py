"""Resident memory of slamd on the CPU, over many looped frames with a subscriber.

PYTHONPATH=tests python tests/bench/memory.py [INPUT] [--frames 5000] [--topics features pyramid]
"""

import argparse
import contextlib
import re
import signal
from pathlib import Path

import harness

READINGS = 10


def memory_mb(process: harness.Process, field: str) -> float:
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024 / 1e6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measures slamd's resident memory over looped frames.")
    parser.add_argument("input", nargs="?", default=harness.DATA / "kitti", help="a dataset; by default KITTI")
    parser.add_argument("--frames", type=int, default=5000)
    parser.add_argument("--topics", nargs="+", default=["features"], help="what the subscriber takes")
    parser.add_argument("--stalled-viewer", action="store_true", help="add a viewer of pyramids that never reads")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to slamd")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    endpoint, viewers = harness.free_endpoint(), harness.free_endpoint()
    arguments = [options.input, "--device=cpu", "--speed=max", "--wait-for=1", f"--endpoint={endpoint}"]
    arguments += [f"--set={text}" for text in ["source.loop=true", f"publish.viewer_endpoint={viewers}", *options.set]]
    with contextlib.ExitStack() as stack:
        slamd = stack.enter_context(harness.Process(*arguments))
        slamd.wait_for_log("waiting for 1 subscriber")
        if options.stalled_viewer:
            stack.enter_context(harness.Subscriber(viewers, ["pyramid"], rcvhwm=1))
        subscriber = stack.enter_context(harness.Subscriber(endpoint, options.topics, rcvhwm=8))
        print("frames  resident MB")
        frame_count = 0
        readings = []
        for reading in range(1, READINGS + 1):
            while frame_count < options.frames * reading // READINGS:
                frame_count += subscriber.receive().topic == options.topics[0]
            readings.append(memory_mb(slamd, "VmRSS"))
            print(f"{frame_count:6}  {readings[-1]:11.1f}", flush=True)
        print(f"peak {memory_mb(slamd, 'VmHWM'):.1f} MB, growth {readings[-1] - readings[0]:+.1f} MB")
        slamd.popen.send_signal(signal.SIGTERM)
        assert slamd.wait() == 0, slamd.stderr


if __name__ == "__main__":
    main()

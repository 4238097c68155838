"""Plays a EuRoC sequence to slamd-ros2 at its own pace, and measures what the node drops and the time that it adds.

The added time runs from the arrival of a frame's last message until its odometry and tf are published, less the
time in Frontend.track. The publisher sends each pair after the IMU sample that has its time.
"""

import json
import re
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import yaml

import figures
import harness
import ros_network as ros

# The node, with a clock on its calls: the time, and the CPU time of the calling thread.
TIMED_NODE = """
import json, sys, time
import numpy, slamd
from slamd.ros import cli, inbox, messages, outlet
arrivals, library, ends = {{}}, {{}}, {{}}

def timed(owner, name, note):
    function = getattr(owner, name)
    def call(*arguments, **options):
        start = numpy.array([time.monotonic(), time.thread_time()])
        result = function(*arguments, **options)
        note(arguments, start, numpy.array([time.monotonic(), time.thread_time()]))
        return result
    setattr(owner, name, call)

for name in ("add_image", "add_info", "add_sample"):
    timed(inbox.Inbox, name, lambda given, start, _: arrivals.update({{messages.stamp_ns(given[-1]): start[0]}}))
timed(slamd.Frontend, "track", lambda given, start, end: library.update({{given[1]: end - start}}))
timed(outlet.Outlet, "publish", lambda given, _, end: ends.update({{given[1].time_ns: end}}))
code = cli.main()
print(json.dumps([[arrivals[time_ns], *library[time_ns], *end] for time_ns, end in ends.items()]))
sys.exit(code)
"""
WARM_UP = 20  # frames that may queue while the device opens


def schedule(folder: Path, count: int) -> list[tuple[int, str, ros.Fields]]:
    messages = []
    for _, (time_ns, files, samples) in zip(range(count), ros.euroc_frames(folder)):
        messages += [(stamp_ns, "/imu", ros.sample(stamp_ns, "imu", readings)) for stamp_ns, readings in samples]
        for side, path in zip(("left", "right"), files):
            messages.append((time_ns, f"/{side}/image", ros.image(time_ns, "left", cv2.imread(str(path), 0))))
            # The config has the calibration, but these cost the node as much as a driver's.
            messages.append((time_ns, f"/{side}/camera_info", {"header": ros.header(time_ns, "left")}))
    return messages


def measure(folder: Path, count: int, scratch: Path, is_reliable: bool, report: figures.Report) -> None:
    sensors = [folder.resolve() / f"mav0/cam{side}/sensor.yaml" for side in range(2)]
    body_from_left = np.reshape(yaml.safe_load(sensors[0].read_text())["T_BS"]["data"], (4, 4))
    config = json.dumps({"camera": {"calibration": list(map(str, sensors))}})
    messages = schedule(folder, count)
    inputs = {
        topic: ros.IMU if topic == "/imu" else ros.IMAGE if "image" in topic else ros.INFO for _, topic, _ in messages
    }
    with ros.network(scratch) as peer:
        peer.start(str(scratch), [config, "--ros-args", "-p", f"reliable:={is_reliable}"], [], TIMED_NODE)
        peer.connect(
            {**inputs, "/tf_static": ros.TF}, {"/odometry": ros.ODOMETRY, "/diagnostics": ros.DIAGNOSTICS}, is_reliable
        )
        peer.publish([("/tf_static", ros.tf(("base_link", "left", body_from_left)))])
        peer.received("/diagnostics", 1)
        peer.play(messages)
        time.sleep(1)  # for the last frames
        log = peer.finish()[1]
    arrival_ms, library_ms, library_cpu_ms, end_ms, end_cpu_ms = 1000 * np.array(json.loads(log.splitlines()[-1])).T
    added_ms, added_cpu_ms = end_ms - arrival_ms - library_ms, np.diff(end_cpu_ms) - library_cpu_ms[1:]
    dropped = int(re.findall(r"(\d+) pairs dropped", log)[-1])
    sent = sum(topic == "/left/image" for _, topic, _ in messages)
    report.section(f"{sent} pairs, {'reliable' if is_reliable else 'best-effort'} on both sides")
    report.row("pairs that the node dropped", dropped, "", most=0)
    report.row("pairs that DDS lost", sent - dropped - len(added_ms), "", most=0)
    report.row("the library's time, median", float(np.median(library_ms[WARM_UP:])), "ms")
    report.row("added time, median", float(np.median(added_ms[WARM_UP:])), "ms", most=3)
    report.row("added time, 95th percentile", float(np.percentile(added_ms[WARM_UP:], 95)), "ms")
    report.row("added CPU time of the tracking thread, median", float(np.median(added_cpu_ms[WARM_UP:])), "ms")


def main() -> None:
    parser = figures.make_parser(__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="by default, a rendered flight of 752x480 at 20 Hz")
    parser.add_argument("--frames", type=int, default=300)
    arguments = parser.parse_args()
    if reason := ros.obstacle():
        parser.error(reason)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch, "flight")
        if not arguments.folder:
            size = harness.settings({"camera.width": 752, "camera.height": 480})
            harness.command(
                "sample", folder, "--layout=euroc", f"--frames={arguments.frames}", *size
            ).check_returncode()
        report = figures.Report(arguments.json)
        for is_reliable in (True, False):
            measure(folder, arguments.frames, Path(scratch), is_reliable, report)


if __name__ == "__main__":
    main()

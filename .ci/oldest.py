"""Uses each part of the package that needs no extra but `opencv`, and leaves run.mcap. Usage: oldest.py DATASET"""

import subprocess
import sys

import numpy as np

import slamd

ENDPOINT = "ipc://publish.sock"


def main() -> None:
    flags = ["--speed=max", "--paused", "--wait-for=1", f"--endpoint={ENDPOINT}", "--record=run.mcap"]
    command = ["slamd", sys.argv[1], *flags, "--set=record.topics=[features, tracks, pose, keyframe, images]"]
    with subprocess.Popen(command) as daemon:
        try:
            with slamd.subscribe(ENDPOINT, timeout=120) as stream:
                slamd.Control(session=stream.session.id).play()
                live = list(stream)
            assert daemon.wait(120) == 0
        finally:
            daemon.kill()
    recorded = list(slamd.read("run.mcap"))
    assert [frame.index for frame in live] == [frame.index for frame in recorded] != []

    last = recorded[-1]
    assert last.pose and live[-1].pose and np.array_equal(last.pose.matrix(), live[-1].pose.matrix())
    assert last.features and len(last.features.left.to_opencv()) == last.features.left.count > 0

    camera = {name: getattr(last.rig, name) for name in ("fx", "fy", "cx", "cy", "baseline")}
    with slamd.Frontend({"camera": camera}) as frontend:
        assert last.images
        again = frontend.track(last.time_ns, last.images.left, last.images.right)
        assert again.features and again.features.left.count > 0


main()

"""Every command takes a signal as a request to stop, and says what it leaves."""

import os
import signal
import time

import numpy as np
import pytest

import harness
import noise
from harness import Process
from scenes import write_pairs

SIGNALS = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])


def hang_up(action):
    """As options of a Process, so that it does not matter how the tests themselves were started."""
    return {"preexec_fn": lambda: signal.signal(signal.SIGHUP, action)}


def wait_for_path(path):
    deadline = time.monotonic() + harness.TIMEOUT_S
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def assert_stops(slamd, number, words="stopped by a signal"):
    slamd.popen.send_signal(number)
    assert slamd.wait() == 0 and words in slamd.stderr, slamd.stderr


@SIGNALS
def test_bench(tmp_path, number):
    with Process("bench", *noise.dataset(tmp_path), "--seconds=3600", **hang_up(signal.SIG_DFL)) as slamd:
        slamd.wait_for_log("playing")
        assert_stops(slamd, number)


@SIGNALS
def test_sample_says_that_its_folder_is_incomplete(tmp_path, number):
    folder = tmp_path / "100%s"
    with Process("sample", folder, "--frames=5000", **hang_up(signal.SIG_DFL)) as slamd:
        wait_for_path(folder / "poses.txt")
        assert_stops(slamd, number, f"'{folder}' is incomplete")


def test_match(tmp_path):
    os.mkfifo(tmp_path / "slow.yaml")
    with Process("match", tmp_path / "slow.yaml", "a.png", "b.png") as slamd, open(tmp_path / "slow.yaml", "w"):
        assert_stops(slamd, signal.SIGINT)


@SIGNALS
def test_check_removes_its_socket(tmp_path, socket_path, number):
    grain = np.random.default_rng(1).integers(0, 256, (2, 480, 640), np.uint8)  # so that the search is long
    arguments = write_pairs(tmp_path, [grain])
    for side in "left", "right":
        for index in range(1, 2000):
            (tmp_path / side / f"{index}.pgm").symlink_to("0.pgm")
    with Process("check", *arguments, f"--endpoint=ipc://{socket_path}", **hang_up(signal.SIG_DFL)) as slamd:
        wait_for_path(socket_path)
        assert_stops(slamd, number, "before a verdict")
    assert not socket_path.exists()


def test_a_hang_up_stops_a_run(tmp_path, socket_path):
    endpoint, poses = f"ipc://{socket_path}", tmp_path / "poses.txt"
    arguments = [*noise.dataset(tmp_path / "data"), "--set=source.loop=true", "--trajectory", poses]
    with Process(*arguments, "--endpoint", endpoint, "--wait-for=1", **hang_up(signal.SIG_DFL)) as slamd:
        with harness.Subscriber(endpoint, ["pose", "session"]) as subscriber:
            messages = [subscriber.receive() for _ in range(4)]
            slamd.popen.send_signal(signal.SIGHUP)
            messages += subscriber.receive_all(slamd)
        assert slamd.wait() == 0
    assert messages[-1].value.state == harness.schema().Session.STOPPED and not socket_path.exists()
    assert len(np.loadtxt(poses, ndmin=2)) == len(harness.values(messages, "pose"))


def test_a_run_under_nohup_goes_on(tmp_path, socket_path):
    endpoint = f"ipc://{socket_path}"
    with Process(*noise.dataset(tmp_path), "--endpoint", endpoint, "--wait-for=1", **hang_up(signal.SIG_IGN)) as slamd:
        slamd.wait_for_log("waiting for 1 subscriber")
        slamd.popen.send_signal(signal.SIGHUP)
        with harness.Subscriber(endpoint) as subscriber:
            assert harness.indices(subscriber.receive_all(slamd), "features") == list(range(5))
        assert slamd.wait() == 0

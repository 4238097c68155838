"""Layouts, pace, loops, signals and what a run prints."""

import os
import pty
import signal
import subprocess
import time

import numpy as np
import pytest

import harness
import noise
from harness import Process, Subscriber, indices


def seeds_match(pyramid, width, height):
    """Whether a frame holds the two images that were written for its index."""
    return all(
        np.array_equal(
            np.rint(np.frombuffer(levels[0].intensity, "<f4") * 255),
            noise.image(2 * pyramid.frame.index + side, width, height).flat,
        )
        for side, levels in enumerate((pyramid.left, pyramid.right))
    )


def test_newcollege_plays_across_folders_with_its_own_rig_and_times(tmp_path):
    for index in range(4):
        for side, name in enumerate(("left", "right")):
            path = tmp_path / f"StereoImages_{index // 2}/rectified_StereoImage__122571988{index}.662058-{name}.pnm"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(b"P6 512 384 255\n" + noise.image(2 * index + side, 512, 384).repeat(3, 1).tobytes())
    run = harness.play("newcollege.yaml", tmp_path, topics=["pyramid"])
    assert run.on("session")[0].rig.fx == 389.956085
    pyramids = run.on("pyramid")
    assert [value.frame.time_ns for value in pyramids] == [1225719880662058000 + n * 10**9 for n in range(4)]
    assert all(seeds_match(value, 512, 384) for value in pyramids)


def test_kitti_plays_with_its_own_rig_and_times():
    folder = harness.data_path("kitti")
    run = harness.play(folder)
    assert run.exit_code == 0, run.stderr
    rig = run.on("session")[0].rig
    assert (rig.width, rig.height, rig.fx, round(rig.baseline, 4)) == (1226, 370, 707.0912, 0.5372)
    times_ns = [round(float(line) * 1e9) for line in (folder / "sequences/06/times.txt").read_text().split()]
    features = run.on("features")
    assert [(value.frame.index, value.frame.time_ns) for value in features] == list(enumerate(times_ns))
    assert all(value.left.count == value.right.count == 1000 for value in features)


def test_folders_play_in_natural_order_from_first_for_count(tmp_path):
    settings = harness.settings({"source.first": 7, "source.count": 5, "source.rate": 10})
    pyramids = harness.play(*noise.dataset(tmp_path, 14), *settings, topics=["pyramid"]).on("pyramid")
    assert [(value.frame.index, value.frame.time_ns) for value in pyramids] == [(n, n * 10**8) for n in range(7, 12)]
    assert all(seeds_match(value, 96, 64) for value in pyramids)


def test_newcollege_without_the_dataset_plays_the_rendered_sample(tmp_path):
    run = harness.play("newcollege.yaml", "--set", "source.count=2", cwd=tmp_path)
    assert run.exit_code == 0 and "rendered sample" in run.stderr
    assert [value.left.count for value in run.on("features")] == [1000, 1000]


@pytest.mark.parametrize("speed", [1, 0.5])
def test_no_frame_leaves_before_its_time(tmp_path, speed):
    endpoint = harness.free_endpoint()
    with Process(*noise.dataset(tmp_path, 10), "--endpoint", endpoint, "--wait-for", 1, "--speed", speed) as slamd:
        slamd.wait_for_log("waiting for 1 subscriber")
        time.sleep(0.5)  # time spent waiting must not count towards the pace
        start = time.monotonic()
        with Subscriber(endpoint, ["features"]) as subscriber:
            for index in range(10):
                assert subscriber.receive().value.frame.index == index
                assert time.monotonic() - start >= index / 20 / speed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_loop_rises_until_a_signal_stops_it_cleanly(tmp_path, any_endpoint, number):
    arguments = [*noise.dataset(tmp_path, 3), "--set", "source.loop=true", "--speed", 10, "--wait-for", 1]
    with Process(*arguments, "--endpoint", any_endpoint) as slamd, Subscriber(any_endpoint) as subscriber:
        messages = [subscriber.receive() for _ in range(12)]
        slamd.popen.send_signal(number)
        slamd.popen.send_signal(number)
        messages += subscriber.receive_all(slamd)
        assert slamd.wait() == 0
    last, features = messages[-1].value, harness.values(messages, "features")
    assert last.state == last.STOPPED and f"stopped: {last.frames_published} frames published" in slamd.stderr
    assert indices(messages, "features") == list(range(last.frames_published))
    assert [value.frame.time_ns for value in features] == [n * 50_000_000 for n in range(len(features))]
    assert all(value.left == features[value.frame.index % 3].left for value in features)


def test_a_signal_ends_the_wait_for_subscribers(tmp_path, socket_path):
    endpoint = f"ipc://{socket_path}"
    with Process(*noise.dataset(tmp_path), "--endpoint", endpoint, "--wait-for", 2) as slamd:
        with Subscriber(endpoint) as subscriber:
            subscriber.receive()
            slamd.popen.send_signal(signal.SIGINT)
            (last,) = [message.value for message in subscriber.receive_all(slamd)]
        assert slamd.wait() == 0
    assert (last.state, last.frames_published) == (last.STOPPED, 0)
    assert not socket_path.exists()


def test_the_bytes_depend_on_neither_threads_nor_other_topics(tmp_path):
    arguments = noise.dataset(tmp_path, 6, 321, 203)
    runs = [harness.play(*arguments, "--set", f"threads={count}", topics=[""]) for count in (1, 2, 7)]
    assert len(runs[0].bodies("features")) == 6 and runs[0].on("features")[0].left.count > 100
    for topic in "features", "pyramid":
        alone = harness.play(*arguments, topics=[topic])
        assert all(run.bodies(topic) == alone.bodies(topic) for run in runs)


def test_the_progress_line_appears_only_on_a_terminal(tmp_path):
    arguments = [*noise.dataset(tmp_path, 10), "--endpoint", "none"]
    result = harness.command(*arguments)
    assert "\033" not in result.stderr and not result.stdout
    assert "finished: 10 frames published, 0 skipped" in result.stderr.splitlines()[-1]
    terminal, inside = pty.openpty()
    with subprocess.Popen([harness.SLAMD, *arguments, "--speed", "0.01"], stderr=inside) as slamd:
        os.close(inside)
        shown = b""
        while b"\033[Kframe 1 of 10" not in shown:
            shown += os.read(terminal, 4096)
        slamd.terminate()
        while b"\033[Kslamd: stopped" not in shown:
            shown += os.read(terminal, 4096)
    os.close(terminal)
    assert slamd.returncode == 0

"""Sessions, topics and wait_for, as stock subscribers see them."""

import os
import signal
import socket
import time

import pytest

import harness
import noise
from harness import Process, Subscriber, indices, values


def start(tmp_path, endpoint, *arguments, count=5):
    return Process(*noise.dataset(tmp_path, count), "--endpoint", endpoint, "--speed", "max", *arguments)


def assert_still_waiting(subscriber):
    """Only Sessions arrive, for well past the time that topics take to settle."""
    while subscriber.socket.poll(600):
        message = subscriber.receive()
        assert message.topic == "session" and not message.ends_session


def test_session_is_first_and_last_and_topics_keep_their_order(tmp_path, any_endpoint):
    run = harness.play(*noise.dataset(tmp_path, 3), topics=["pyramid", "features"], endpoint=any_endpoint)
    assert run.exit_code == 0, run.stderr
    assert [message.topic for message in run.messages] == ["session", *["features", "pyramid"] * 3, "session"]
    first, last = run.on("session")
    assert (first.state, first.frames_published) == (first.RUNNING, 0)
    assert (last.state, last.frames_published, last.frames_skipped, last.error) == (last.FINISHED, 3, 0, "")
    assert first.id and first.id == last.id
    assert first.topics == ["session", "pose", "tracks", "features", "pyramid", "stereo", "keyframe", "images"]
    assert f"slamd {first.slamd_version}\n" == harness.command("--version").stdout
    rig = first.rig
    assert (rig.width, rig.height, rig.fx, rig.fy, rig.cx, rig.cy, rig.baseline) == (96, 64, 100, 100, 47.5, 31.5, 0.1)
    assert rig.rectified_from_left == [1, 0, 0, 0, 1, 0, 0, 0, 1]


def test_a_sessions_config_and_device_repeat_the_run_under_a_new_id(tmp_path):
    run = harness.play(*noise.dataset(tmp_path), "--set", "surf.descriptors=int8", "--set", "surf.length=128")
    session = run.on("session")[0]
    (tmp_path / "again.yaml").write_text(session.config_yaml)
    again = harness.play(tmp_path / "again.yaml", "--device", session.device)
    assert again.bodies("features") == run.bodies("features")
    assert again.on("session")[0].id != session.id
    left = run.on("features")[0].left
    assert left.count > 0 and len(left.descriptors_i8) == left.count * 128 and not left.descriptors


def test_features_are_not_offered_without_surf(tmp_path):
    run = harness.play(*noise.dataset(tmp_path, 2), "--set", "surf.enabled=false", topics=[""])
    assert run.on("session")[0].topics == ["session", "pose", "tracks", "pyramid", "keyframe", "images"]
    assert (indices(run.messages, "features"), indices(run.messages, "pyramid")) == ([], [0, 1])


@pytest.mark.parametrize("name", [b"caf\xe9", b"\xed\xa0\x80\xf4\x90\x80\x80\xc0\x80\xe2\x82", "é€😀".encode()])
def test_a_failed_session_parses_whatever_the_paths_bytes(tmp_path, name):
    folder = tmp_path / os.fsdecode(name)
    endpoint = harness.free_endpoint()
    with start(folder, endpoint, "--wait-for", 1, "--set", "source.loop=true") as slamd:
        with Subscriber(endpoint, ["session"]) as subscriber:
            assert subscriber.receive().value.state == harness.schema().Session.RUNNING
            for path in list(folder.glob("*/*.pgm")):
                path.unlink()
            last = subscriber.receive_all(slamd)[-1].value
        assert slamd.wait() == 3
    assert last.state == last.FAILED and "readable" in last.error
    assert name.decode(errors="ignore") in last.error


@pytest.mark.parametrize("topics", [["features"], [""], ["f", "s"], ["session", "stereo", "features", "features"]])
def test_any_way_of_subscribing_counts_and_misses_nothing(tmp_path, any_endpoint, topics):
    with start(tmp_path, any_endpoint, "--wait-for", 1) as slamd, Subscriber(any_endpoint, topics) as subscriber:
        assert indices(subscriber.receive_all(slamd), "features") == list(range(5))
        assert slamd.wait() == 0


def test_wait_for_counts_subscribers_not_topics_connections_or_viewers(tmp_path):
    endpoint, viewers = harness.free_endpoint(), harness.free_endpoint()
    with start(tmp_path, endpoint, "--wait-for", 2, "--set", f"publish.viewer_endpoint={viewers}") as slamd:
        with Subscriber(endpoint, ["session", "features", "pyramid"]) as first, Subscriber(viewers) as viewer:
            first.receive()
            viewer.receive()
            first.socket.subscribe("features")
            with Subscriber(endpoint, []), socket.create_connection(("127.0.0.1", int(endpoint.split(":")[2]))):
                assert_still_waiting(first)
            with Subscriber(endpoint) as second:
                for subscriber in first, second, viewer:
                    assert indices(subscriber.receive_all(slamd), "features") == list(range(5))
        assert slamd.wait() == 0


def test_subscribers_who_left_do_not_count(tmp_path, any_endpoint):
    with start(tmp_path, any_endpoint, "--wait-for", 2) as slamd:
        for _ in range(3):
            with Subscriber(any_endpoint, ["session", "session", "features"]) as visitor:
                visitor.receive()
        with Subscriber(any_endpoint) as first:
            assert_still_waiting(first)
            with Subscriber(any_endpoint) as second:
                for subscriber in first, second:
                    assert indices(subscriber.receive_all(slamd), "features") == list(range(5))
        assert slamd.wait() == 0


def test_the_first_frame_waits_for_topics_to_settle(tmp_path):
    endpoint = harness.free_endpoint()
    with start(tmp_path, endpoint, "--wait-for", 1) as slamd:
        slamd.wait_for_log("waiting for 1 subscriber")
        before = time.monotonic()
        with Subscriber(endpoint, ["features"]) as subscriber:
            assert subscriber.receive().value.frame.index == 0
            assert time.monotonic() - before >= 0.2


def test_session_is_repeated_to_all_when_someone_joins_between_frames(tmp_path, any_endpoint):
    with start(tmp_path, any_endpoint, "--wait-for", 1, "--speed", 0.001, "--set", "source.rate=1") as slamd:
        with Subscriber(any_endpoint) as first:
            assert [first.receive().topic for _ in range(2)] == ["session", "features"]
            with Subscriber(any_endpoint) as second:
                for subscriber in first, second:
                    session = subscriber.receive().value
                    assert (session.state, session.frames_published) == (session.RUNNING, 1)
        slamd.popen.send_signal(signal.SIGTERM)
        assert slamd.wait() == 0


def test_a_topic_can_be_taken_up_in_mid_run(tmp_path):
    endpoint = harness.free_endpoint()
    with start(tmp_path, endpoint, "--speed", 10, "--set", "source.loop=true"), Subscriber(endpoint) as subscriber:
        while subscriber.receive().topic != "features":
            pass
        subscriber.socket.subscribe("pyramid")
        while (first := subscriber.receive()).topic != "pyramid":
            pass
        messages = [subscriber.receive() for _ in range(10)]
    expected = [first.value.frame.index + step for step in range(1, 6)]
    assert indices(messages, "features") == indices(messages, "pyramid") == expected
    assert all(len(pyramid.left[0].intensity) == 96 * 64 * 4 for pyramid in values(messages, "pyramid"))

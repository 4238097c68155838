"""slamd listen, against the real publisher and against one that sends what the real one never would."""

import json
import signal
import subprocess

import pytest
import zmq

import harness
import noise
from harness import Process


def listen(*arguments):
    return Process("listen", *arguments, stdout=subprocess.PIPE)


def test_it_waits_prints_a_line_a_frame_and_ends_with_the_session(tmp_path, any_endpoint):
    arguments = noise.dataset(tmp_path)
    with listen(any_endpoint) as text, listen("--json", "--endpoint", any_endpoint) as objects:
        text.wait_for_log(f"waiting for a session on {any_endpoint}")
        assert harness.command(*arguments, "--endpoint", any_endpoint, "--wait-for", 2).returncode == 0
        assert (text.wait(), objects.wait()) == (0, 0)
        lines, parsed = text.popen.stdout.readlines(), [json.loads(line) for line in objects.popen.stdout]
    expected = harness.play(*arguments).on("features")
    assert len(lines) == len(parsed) == len(expected) == 5
    for line, fields, value in zip(lines, parsed, expected):
        frame, counts = value.frame, {"left": value.left.count, "right": value.right.count}
        assert line.startswith(f"frame {frame.index} ") and "{left} left, {right} right".format(**counts) in line
        assert fields == {"topic": "features", "index": frame.index, "time_ns": frame.time_ns, "keypoints": counts}


def test_it_takes_pyramids_from_a_run_without_features(tmp_path):
    endpoint = harness.free_endpoint()
    arguments = [*noise.dataset(tmp_path), "--endpoint", endpoint, "--wait-for=2", "--set=surf.enabled=false"]
    with Process(*arguments), listen(endpoint, "--json") as listener:
        listener.wait_for_log("listening to session")
        with harness.Subscriber(endpoint):
            assert listener.wait() == 0
        parsed = [json.loads(line) for line in listener.popen.stdout]
    assert [(fields["index"], fields["levels"]["left"]) for fields in parsed] == [(n, 3) for n in range(5)]


@pytest.mark.parametrize(
    "victim, number, exit_code",
    [("publisher", signal.SIGTERM, 0), ("publisher", signal.SIGKILL, 5), ("listener", signal.SIGINT, 0)],
)
def test_lines_are_flushed_and_either_end_may_stop(tmp_path, victim, number, exit_code):
    endpoint = harness.free_endpoint()
    arguments = [*noise.dataset(tmp_path), "--endpoint", endpoint, "--wait-for", 1, "--speed", 0.001]
    with Process(*arguments) as slamd, listen(endpoint) as listener:
        assert listener.popen.stdout.readline().startswith("frame 0 ")
        (slamd if victim == "publisher" else listener).popen.send_signal(number)
        assert listener.wait() == exit_code
    assert ("went away" in listener.stderr) == (exit_code == 5)


def test_a_malformed_endpoint_is_refused():
    result = harness.command("listen", "5555")
    assert result.returncode == 5 and "looks like tcp://" in result.stderr


def messages():
    schema = harness.schema()
    short = schema.Features(frame={"index": 1}, left={"count": 2, "xy": bytes(8)}, right={})
    failed = schema.Session(state="FAILED", rig={}, error="the disk is gone", topics=["features"])
    return {
        "short array": [b"features", short.SerializeToString()],
        "no frame": [b"features", b""],
        "not protobuf": [b"session", b"\xff\xff"],
        "one part": [b"features"],
        "failed": [b"session", failed.SerializeToString()],
    }


@pytest.mark.parametrize("name", ["short array", "no frame", "not protobuf", "one part", "failed"])
def test_a_failed_session_or_a_malformed_message_ends_it_with_an_error(socket_path, name):
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher, listen(f"ipc://{socket_path}") as listener:
        publisher.rcvtimeo = harness.TIMEOUT_S * 1000
        publisher.bind(f"ipc://{socket_path}")
        assert {publisher.recv(), publisher.recv()} == {b"\x01session", b"\x01features"}
        publisher.send_multipart(messages()[name])
        assert listener.wait() == 3 and not listener.popen.stdout.read()
        assert publisher.recv()[0] == 0  # a cancellation, so it never asked for pyramids
    assert ("the disk is gone" if name == "failed" else "does not follow slamd.proto") in listener.stderr

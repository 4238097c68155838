"""slamd listen, against the real publisher and against one that sends what the real one never would."""

import json
import signal
import subprocess

import pytest
import zmq

import harness
import motion
import noise
import scenes
from harness import Process


def listen(*arguments):
    return Process("listen", *arguments, stdout=subprocess.PIPE)


def await_listener(publisher, endpoint):
    publisher.rcvtimeo = harness.TIMEOUT_S * 1000
    publisher.bind(endpoint)
    assert {publisher.recv() for _ in range(5)} == {
        b"\x01" + name for name in b"session features stereo tracks pose".split()
    }


def test_it_waits_prints_a_line_a_frame_and_ends_with_the_session(tmp_path, any_endpoint):
    arguments = scenes.write_pairs(tmp_path, [scenes.wall(seed) for seed in range(5)])
    arguments.append("--set=tracking.enabled=false")
    with listen(any_endpoint) as text, listen("--json", "--endpoint", any_endpoint) as objects:
        text.wait_for_log(f"waiting for a session on {any_endpoint}")
        assert harness.command(*arguments, "--endpoint", any_endpoint, "--wait-for", 2).returncode == 0
        assert (text.wait(), objects.wait()) == (0, 0)
        lines, parsed = text.popen.stdout.readlines(), [json.loads(line) for line in objects.popen.stdout]
    run = harness.play(*arguments, topics=["features", "stereo"])
    assert len(lines) == len(parsed) == len(run.on("stereo")) == 5
    for line, fields, value, stereo in zip(lines, parsed, run.on("features"), run.on("stereo")):
        frame, counts = value.frame, {"left": value.left.count, "right": value.right.count}
        assert line.startswith(f"frame {frame.index} ") and "{left} left, {right} right".format(**counts) in line
        assert line.endswith(f"  stereo: {stereo.count}\n") and fields.pop("stereo") == stereo.count > 0
        assert fields == {"topic": "features", "index": frame.index, "time_ns": frame.time_ns, "keypoints": counts}


@pytest.mark.parametrize("has_surf", [True, False])
def test_it_shows_tracks_inliers_and_position(tmp_path, has_surf):
    pairs, endpoint = motion.clip()[0], harness.free_endpoint()
    arguments = motion.write(tmp_path, [*pairs[:3], [0 * image for image in pairs[3]]])
    arguments += harness.settings({"surf.enabled": has_surf, "source.loop": True, "source.count": 6})
    with listen(endpoint) as text, listen(endpoint, "--json") as objects:
        run = motion.play([*arguments, "--wait-for=3"], endpoint=endpoint)
        assert (text.wait(), objects.wait()) == (0, 0)
        lines, parsed = text.popen.stdout.readlines(), [json.loads(line) for line in objects.popen.stdout]
    assert len(lines) == len(parsed) == 6 and motion.lost(run) == [3]
    for line, fields, tracks, pose in zip(lines, parsed, run.on("tracks"), run.on("pose")):
        position = " ".join(f"{value:.3f}" for value in pose.position)
        notes = "  segment 1" * pose.segment + "  LOST" * (pose.state == pose.LOST) + "  keyframe" * pose.is_keyframe
        assert line.endswith(f"  tracks: {tracks.count}  inliers: {pose.inliers}  position: {position} m{notes}\n")
        assert ("keypoints" in line) == ("keypoints" in fields) == has_surf and "levels" not in line
        expected = {"index": pose.frame.index, "tracks": tracks.count, "inliers": pose.inliers}
        expected.update(position=list(pose.position), state=pose.State.Name(pose.state))
        expected.update(segment=pose.segment, is_keyframe=pose.is_keyframe)
        assert {key: fields[key] for key in expected} == expected


@pytest.mark.parametrize("offered", [["features"], ["features", "stereo"]])
def test_a_frame_that_lacks_a_message_still_has_its_line(socket_path, offered):
    schema, endpoint = harness.schema(), f"ipc://{socket_path}"
    features = [schema.Features(frame={"index": index}, left={}, right={}) for index in range(5)]
    stereo = [schema.Stereo(frame={"index": index}) for index in range(5)]
    first, last = (schema.Session(state=state, rig={}, topics=offered) for state in ("RUNNING", "FINISHED"))
    sent = [first, features[0], features[1], stereo[1], features[2], stereo[3], features[4], last]
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher, listen(endpoint, "--json") as listener:
        await_listener(publisher, endpoint)
        for message in sent:
            publisher.send_multipart([message.DESCRIPTOR.name.lower().encode(), message.SerializeToString()])
        assert listener.wait() == 0
        parsed = [json.loads(line) for line in listener.popen.stdout]
    parts = [(fields["index"], "keypoints" in fields, "stereo" in fields) for fields in parsed]
    if "stereo" in offered:
        assert parts == [(0, True, False), (1, True, True), (2, True, False), (3, False, True), (4, True, False)]
    else:
        assert parts == [(index, True, False) for index in (0, 1, 2, 4)]


def test_it_takes_pyramids_from_a_run_that_has_nothing_else(tmp_path):
    endpoint = harness.free_endpoint()
    arguments = [*noise.dataset(tmp_path), "--endpoint", endpoint, "--wait-for=2", "--set=surf.enabled=false"]
    with Process(*arguments, "--set=tracking.enabled=false"), listen(endpoint, "--json") as listener:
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
        "short stereo": [b"stereo", schema.Stereo(frame={"index": 1}, count=1).SerializeToString()],
        "short tracks": [b"tracks", schema.Tracks(frame={"index": 1}, count=1).SerializeToString()],
        "short pose": [b"pose", schema.Pose(frame={"index": 1}, position=[0, 0]).SerializeToString()],
        "no frame": [b"features", b""],
        "not protobuf": [b"session", b"\xff\xff"],
        "one part": [b"features"],
        "failed": [b"session", failed.SerializeToString()],
    }


@pytest.mark.parametrize(
    "name",
    ["short array", "short stereo", "short tracks", "short pose", "no frame", "not protobuf", "one part", "failed"],
)
def test_a_failed_session_or_a_malformed_message_ends_it_with_an_error(socket_path, name):
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher, listen(f"ipc://{socket_path}") as listener:
        await_listener(publisher, f"ipc://{socket_path}")
        publisher.send_multipart(messages()[name])
        assert listener.wait() == 3 and not listener.popen.stdout.read()
        assert publisher.recv()[0] == 0  # a cancellation, so it never asked for pyramids
    assert ("the disk is gone" if name == "failed" else "does not follow slamd.proto") in listener.stderr

"""What each command does to the frames that a subscriber sees."""

import json
import os
import random

import pytest

import controlling
import harness
import noise
import recordings
import slamd

COUNT = 12


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return controlling.dataset(tmp_path_factory.mktemp("wall"), COUNT)


def test_a_paused_run_publishes_exactly_the_steps_and_reports_them(dataset, socket_path):
    with controlling.run(socket_path, *dataset, "--paused", "--speed", 0.001) as run:
        status = run.remote.until(lambda status: status["subscribers"] == 1 and status["queues"]["decoded"])
        assert (status["state"], status["index"], status["frames_published"]) == ("paused", None, 0)
        run.do("step")
        reply = run.do("step", count=3)
        assert reply["frames_published"] + reply["frames_pending"] == 4
        assert run.indices(4) == [0, 1, 2, 3]
        status = run.remote.settle()
        session = harness.values(run.messages, "session")[0]
        expected = {"state": "paused", "index": 3, "frames_published": 4, "frames_skipped": 0, "frames_dropped": 0}
        expected |= {"session": session.id, "device": session.device, "input": dataset[0], "speed": 0.001}
        assert expected.items() <= status.items()
        assert status["pid"] == run.slamd.popen.pid and status["frames_read"] >= 4
        assert set(status["latency_ms"]) == {"read", "compute", "track", "publish", "total"}
        assert all(value > 0 for value in status["latency_ms"].values())
        assert run.do("stop")["state"] == "ending"
        assert run.finish("STOPPED") == []


def test_a_seek_starts_a_segment_as_a_new_run_would(dataset, socket_path, tmp_path):
    trajectory = tmp_path / "poses.txt"
    arguments = [*dataset, "--paused", "--trajectory", trajectory]
    with controlling.run(socket_path, *arguments, topics=["tracks", "pose", "keyframe"]) as run:
        run.do("step", count=4)
        run.do("seek", index=9)
        run.do("seek", index=2)
        assert run.remote.settle()["frames_published"] == 4
        run.do("step", count=3)
        poses = run.poses(7)
        run.remote.settle()
        run.do("stop")
        assert run.finish("STOPPED") == []
    assert [pose.frame.index for pose in poses] == [0, 1, 2, 3, 2, 3, 4]
    assert [pose.segment for pose in poses] == [0] * 4 + [1] * 3
    fresh = harness.play(*dataset, "--set", "source.first=2", "--set", "source.count=3", topics=["pose"]).on("pose")
    assert [pose.position for pose in poses[4:]] == [pose.position for pose in fresh]
    assert any(poses[-1].position)
    ids = [set(memoryview(tracks.id).cast("Q")) for tracks in harness.values(run.messages, "tracks")]
    assert min(set().union(*ids[4:])) > max(set().union(*ids[:4]))
    numbers = [keyframe.number for keyframe in harness.values(run.messages, "keyframe")]
    assert len(numbers) >= 2 and numbers == list(range(len(numbers)))
    times = [float(line.split()[0]) for line in trajectory.read_text().splitlines()]
    assert times == [pose.frame.time_ns / 1e9 for pose in poses]
    assert "line 5 of" in run.slamd.stderr and "steps back" not in run.slamd.stderr


def test_a_paused_run_stays_at_the_end_until_it_is_played_or_stepped_past_it(dataset, socket_path):
    with controlling.run(socket_path, *dataset, "--paused", "--set", "source.first=3") as run:
        for index in (2, COUNT, -1):
            assert "frames 3 to 11" in run.remote.ask("seek", index=index)["error"]
        for _ in range(2):
            run.do("seek", index=COUNT - 1)
            run.do("step")
            assert run.indices(1) == [COUNT - 1]
            assert run.remote.settle()["state"] == "paused"
        run.do("seek", index=COUNT - 2)
        run.do("step", count=5)
        assert run.finish("FINISHED") == [COUNT - 2, COUNT - 1]


def test_random_commands_at_full_speed_lose_and_repeat_nothing(dataset, socket_path):
    rng = random.Random(7)
    jumps = {}  # by the number of frames before them
    with controlling.run(socket_path, *dataset, "--speed", "max", "--set", "source.loop=true") as run:
        for _ in range(25):
            frames = run.do("play")["frames_published"] + rng.randrange(3)
            run.remote.until(lambda status, frames=frames: status["frames_published"] >= frames)
            if rng.random() < 0.5:
                run.do("step", count=rng.randint(1, 3))
            index = rng.randrange(3 * COUNT)
            reply = run.do("seek", index=index)
            jumps[reply["frames_published"] + reply["frames_pending"]] = index
            if reply["state"] == "paused":
                run.remote.settle()
        reply = run.do("pause")
        total = reply["frames_published"] + reply["frames_pending"]
        poses = run.poses(total)
        assert run.remote.settle()["frames_published"] == total
        run.do("stop")
        assert run.finish("STOPPED") == []
    index, segment = -1, 0
    for position, pose in enumerate(poses):
        index = jumps.get(position, index + 1)
        segment += position > 0 and (position in jumps or index % COUNT == 0)
        assert (pose.frame.index, pose.segment) == (index, segment), position


def hold(run):
    """Pauses with frames in flight, for want of room at the subscriber, which then takes all that was published."""
    run.remote.until_held()
    run.do("pause")
    reply = run.remote.settle()  # which would never return if a frame that waits for room were pending
    run.poses(reply["frames_published"])
    assert run.subscriber.receive().topic == "pyramid"
    assert not run.subscriber.socket.poll(300)
    assert run.do("status")["frames_published"] == reply["frames_published"]
    return reply["frames_published"]


def test_nothing_follows_a_pause_and_a_seek_drops_what_it_held(socket_path, tmp_path):
    """Each frame is a lap, so those that are dropped had taken a segment and a keyframe's number."""
    path = tmp_path / "run.mcap"
    arguments = [*controlling.dataset(tmp_path / "wall", 1), "--speed=max", "--set=source.loop=true", "--record", path]
    with controlling.run(socket_path, *arguments, topics=["pyramid", "pose"], rcvhwm=1) as run:
        count = hold(run)
        assert run.do("seek", index=1000)["frames_pending"] == 0
        run.do("step", count=2)
        assert run.indices(2) == [1000, 1001]
        run.remote.settle()
        run.do("play")
        hold_count = run.remote.until_held()["frames_published"]
        run.do("pause")
        run.do("stop")
        assert run.slamd.wait() == 0
    recorded = recordings.read(path)
    total = recorded[-1].value.frames_published
    assert total >= hold_count >= count + 2
    assert [pose.segment for pose in harness.values(recorded, "pose")] == list(range(total))
    keyframes = harness.values(recorded, "keyframe")
    assert [(each.number, each.pose.segment) for each in keyframes] == [(n, n) for n in range(total)]


def test_one_who_joins_during_a_pause_gets_the_frames_that_it_held(dataset, socket_path):
    arguments = [*dataset, "--speed=max", "--set=source.loop=true"]
    with controlling.run(socket_path, *arguments, topics=["pyramid", "pose"], rcvhwm=1) as run:
        count = hold(run)
        with harness.Subscriber(f"ipc://{socket_path}-publish", []) as late:
            late.socket.subscribe("features")
            run.remote.until(lambda status: status["subscribers"] == 2)
            run.do("step", count=4)
            poses = run.poses(4)
            features = [late.receive() for _ in range(4)]
    expected = harness.play(*dataset)
    for index, pose, message in zip(range(count, count + 4), poses, features):
        assert pose.frame.index == message.value.frame.index == index
        assert message.value.left == expected.on("features")[index % COUNT].left


def test_a_reset_starts_a_segment_after_the_steps_before_it(dataset, socket_path, tmp_path):
    with controlling.run(socket_path, *dataset, "--paused", "--record", tmp_path / "run.mcap") as run:
        control = slamd.Control(run.endpoint, timeout=harness.TIMEOUT_S)
        for command in ("reset", "step", "step", "step", "reset", "reset", "step", "step"):
            getattr(control, command)()
        poses = run.poses(5)
        run.do("stop")
        run.finish("STOPPED")
    assert [(pose.frame.index, pose.segment) for pose in poses] == [(0, 0), (1, 0), (2, 0), (3, 1), (4, 1)]
    assert poses[2].position != poses[3].position == poses[0].position and poses[3].is_keyframe
    with controlling.run(socket_path, "replay", tmp_path / "run.mcap", "--paused") as run:
        assert "no odometry" in run.remote.ask("reset")["error"]


def test_a_new_speed_ends_a_long_wait(dataset, socket_path):
    with controlling.run(socket_path, *dataset, "--speed", 0.001, "--set", "source.rate=0.5") as run:
        assert run.indices(1) == [0]
        assert run.do("status")["state"] == "playing"
        assert run.do("speed", speed="max")["speed"] == "max"
        assert run.finish("FINISHED") == list(range(1, COUNT))


def test_commands_are_answered_while_a_subscriber_holds_the_stream_back(dataset, socket_path):
    arguments = [*dataset, "--speed", "max", "--set", "source.loop=true"]
    with controlling.run(socket_path, *arguments, topics=["pyramid", "pose"], rcvhwm=1) as run:
        run.remote.until_held()
        reply = run.do("pause")
        total = reply["frames_published"] + reply["frames_pending"]
        run.do("seek", index=1)
        run.do("step")
        assert run.indices(total + 1) == [*range(total), 1]
        run.do("play")
        run.remote.until_held()
        run.do("stop")
        assert run.slamd.wait() == 0


def test_an_ending_run_takes_only_status_and_stop(dataset, socket_path):
    arguments = [*dataset, "--speed", "max", "--set", "source.count=2"]
    with controlling.run(socket_path, *arguments, topics=["pyramid"], rcvhwm=1) as run:
        assert run.remote.until(lambda status: status["state"] == "ending")["frames_published"] == 2
        assert "ending" in run.remote.ask("seek", index=0)["error"]
        run.do("stop")
        assert run.slamd.wait() == 0


def test_a_pipe_can_be_stepped_but_not_sought(socket_path):
    frame = b"FRAME\n" + noise.image(0, 128, 48).tobytes()
    arguments = ["-", *noise.rig(64, 48), "--device", "cpu", "--paused", "--speed", "max"]
    source, sink = os.pipe()
    os.write(sink, b"YUV4MPEG2 W128 H48 F20:1 Cmono\n" + frame * 3)
    os.close(sink)
    with open(source) as stdin, controlling.run(socket_path, *arguments, stdin=stdin) as run:
        assert "cannot seek" in run.remote.ask("seek", index=1)["error"]
        run.do("step", count=2)
        assert run.indices(2) == [0, 1]
        run.do("play")
        assert run.finish("FINISHED") == [2]


MALFORMED = [
    ([b""], "not JSON"),
    ([b"status"], "not JSON"),
    ([b'{"command": "\xff"}'], "not JSON"),
    ([b'{"command": "play\\u0000"}'], "not JSON"),
    ([b'{"command": "status", "command": "stop"}'], "duplicate"),
    ([b"[" * 4000], "not JSON"),
    ([b'["stop"]'], "JSON object"),
    ([b'{"command": 7}'], "JSON object"),
    ([b'{"command": "jump"}'], "unknown command 'jump'"),
    ([json.dumps({"command": "x" + "é" * 99}).encode()], "unknown command"),
    ([b'{"command": "stop", "now": true}'], "unknown key 'now'"),
    ([b'{"command": "step", "index": 2}'], "takes count"),
    *(
        ([b'{"command": "step", "count": %s}' % n], "from 1 to")
        for n in (b"0", b"-1", b"1.5", b'"2"', b"null", b"1e300")
    ),
    ([b'{"command": "step", "count": 99999999999999999999}'], "too big"),
    ([b'{"command": "seek"}'], "whole number"),
    *(
        ([b'{"command": "speed", "speed": %s}' % x], "max or a number")
        for x in (b"0", b"-1", b"1e7", b'"fast"', b"true")
    ),
    ([b'{"command": "stop"}', b""], "several message parts"),
    ([b'{"command": "stop"}' + b" " * 500_000], "at most 4096"),
]


def test_malformed_requests_get_an_error_and_change_nothing(dataset, socket_path):
    with controlling.run(socket_path, *dataset, "--paused") as run:
        for parts, cause in MALFORMED:
            reply = run.remote.send(*parts)
            assert reply["ok"] is False and cause in reply["error"], parts
        status = run.do("status")
        assert (status["state"], status["speed"], status["frames_published"]) == ("paused", 1, 0)
        run.do("step", count=2.0)
        assert run.indices(2) == [0, 1]


def test_a_clock_that_steps_back_is_reported_once_and_every_frame_plays(tmp_path):
    times = [1000, 1000.01, 3, 3.01, 1000.02, 991, 1000.03, 1000.04]
    for index in range(len(times)):
        for side in range(2):
            noise.write_pgm(tmp_path / f"image_{side}" / f"{index:06}.pgm", noise.image(index, 96, 64))
    (tmp_path / "times.txt").write_text("".join(f"{time}\n" for time in times))
    run = harness.play(tmp_path, *noise.rig(96, 64), "--speed", 1, topics=["pose"])
    assert run.exit_code == 0, run.stderr
    assert [pose.frame.time_ns for pose in run.on("pose")] == [round(time * 1e9) for time in times]
    assert run.stderr.count("steps back") == 1 and "long pause" not in run.stderr

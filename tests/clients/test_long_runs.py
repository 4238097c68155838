"""Joining a camera at rest, and following slamd across its restarts, with both clients."""

import os
import subprocess

import pytest
from c_probe import BITS, Probe, described

import controlling
import harness
import noise
import slamd

MOVING, COUNT = 12, 20
WAIT = {"timeout": harness.TIMEOUT_S}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """The camera moves, and then rests."""
    folder = tmp_path_factory.mktemp("wall")
    wall = noise.image(1, 192 + 6 * MOVING + 8, 128)
    for index in range(COUNT):
        for name, start in (("left", 6 * min(index, MOVING)), ("right", 6 * min(index, MOVING) + 8)):
            grain = noise.image(2 * index + len(name), 192, 128) // 64
            noise.write_pgm(folder / name / f"{index}.pgm", wall[:, start : start + 192] // 2 + grain)
    return [folder, *noise.rig(192, 128), "--device=cpu", "--speed=max"]


@pytest.fixture(scope="module")
def unbroken(dataset):
    run = harness.play(*dataset, topics=["pose", "keyframe", "features"])
    assert 0 < run.on("keyframe")[-1].frame.index < COUNT - 3
    return run


@pytest.mark.parametrize("topics", [["pose"], ["pose", "keyframe"]], ids=["computed on request", "kept"])
def test_one_who_joins_gets_the_last_keyframe_and_nobody_else_does(dataset, unbroken, socket_path, topics):
    last, endpoint = unbroken.on("keyframe")[-1], f"ipc://{socket_path}-publish"
    with controlling.run(socket_path, *dataset, "--paused", topics=topics) as run:
        run.do("step", count=COUNT - 2)
        run.remote.settle()
        with (
            harness.Subscriber(endpoint, ["last_keyframe/mine"]) as raw,
            slamd.subscribe(endpoint, "keyframe", **WAIT) as alone,
            slamd.subscribe(endpoint, ["pose", "keyframe"], last_keyframe=True, **WAIT) as asking,
            Probe(endpoint, ["keyframe"]) as probe,
        ):
            assert raw.receive() == harness.Message("last_keyframe/mine", unbroken.bodies("keyframe")[-1])
            frame = next(alone)
            assert (frame.index, frame.keyframe.number) == (last.frame.index, last.number)
            assert frame.keyframe.keypoints.xy.tobytes() == last.keypoints.xy
            assert next(asking).missing == ("pose",) and probe.line()["parts"] == {"keyframe": described(last)}
            run.do("play")
            assert (list(alone), probe.finish()[0]) == ([], [])
            assert [frame.index for frame in asking] == [COUNT - 2, COUNT - 1]
            assert not raw.socket.poll(0)
        run.finish("FINISHED")
    for topic in topics:
        assert [message.body for message in run.messages if message.topic == topic] == unbroken.bodies(topic)


def test_the_frames_in_flight_are_unharmed_by_a_request(dataset, unbroken, socket_path):
    endpoint = f"ipc://{socket_path}-publish"
    looping = [*dataset, "--set=source.loop=true"]
    with controlling.run(socket_path, *looping, topics=["features", "pyramid"], rcvhwm=1) as run:
        count = run.remote.until_held()["frames_published"]
        with harness.Subscriber(endpoint, ["last_keyframe"]) as raw:
            keyframe = harness.Message("keyframe", raw.receive().body).value
        assert keyframe.keypoints == unbroken.on("features")[keyframe.frame.index % COUNT].left
        features = harness.values([run.subscriber.receive() for _ in range(2 * count + 10)], "features")
    assert [each.left for each in features] == [unbroken.on("features")[n % COUNT].left for n in range(len(features))]


@pytest.mark.parametrize("latest", [False, True])
def test_both_clients_follow_restarts_and_tell_the_runs_apart(dataset, socket_path, latest):
    endpoint, control = f"ipc://{socket_path}-publish", f"ipc://{socket_path}"
    flags = ["--endpoint", endpoint, "--wait-for=2", "--paused", f"--set=control.endpoint={control}"]
    environment = {**os.environ, "PROBE_FOLLOW": "1", **({"PROBE_LATEST": "1"} if latest else {})}
    with (
        slamd.subscribe(endpoint, ["pose", "tracks"], follow=True, latest=latest, **WAIT) as stream,
        Probe(endpoint, ["pose", "tracks"], env=environment, stdin=subprocess.DEVNULL) as probe,
    ):
        for number, end in enumerate(["kill", "terminate", "kill"]):
            with harness.Process(*dataset, *flags) as daemon:
                daemon.wait_for_log("waiting for 2")
                for index in range(2):
                    session = slamd.Control(control, timeout=harness.TIMEOUT_S).step()["session"]
                    frame, line, is_restart = next(stream), probe.line(), number > 0 and index == 0
                    assert (frame.session.id, frame.index, frame.jumped, frame.gap) == (session, index, is_restart, 0)
                    assert (line["session"], line["index"], line["jumped"]) == (session, index, is_restart)
                    assert (frame.missing, line["topics"]) == ((), BITS["pose"] | BITS["tracks"])
                getattr(daemon.popen, end)()
                daemon.wait()
            if number == 0:  # longer than a lost slamd is waited for
                stream.timeout = 1
                with pytest.raises(slamd.Timeout, match="check that slamd publishes"):
                    next(stream)
                stream.timeout = harness.TIMEOUT_S

"""A pose is sent while the rest of its frame is held back in slamd_faulty, and what may happen between the two."""

import contextlib
import os
import subprocess

import pytest

import controlling
import harness
import recordings
import slamd

FAULTY = harness.SLAMD.parent / "tests" / "faulty" / "slamd_faulty"
TOPICS = ["pose", "tracks", "features", "keyframe"]
HELD = 2


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return [*controlling.dataset(tmp_path_factory.mktemp("wall"), count=6), "--speed=max"]


@pytest.fixture(scope="module")
def unbroken(dataset):
    return recordings.per_frame(harness.play(*dataset, topics=TOPICS).messages)


@contextlib.contextmanager
def held(socket_path, *arguments):
    """A run whose subscriber has just received the held frame's pose."""
    options = {"stdin": subprocess.PIPE, "env": {**os.environ, "SLAMD_HELD_FRAME": str(HELD)}}
    with harness.using(FAULTY):
        with controlling.run(socket_path, *arguments, topics=TOPICS, **options) as run:
            assert run.indices(HELD + 1) == list(range(HELD + 1))
            yield run


def let_go(run, word="."):
    run.slamd.popen.stdin.write(word)
    run.slamd.popen.stdin.close()


def up_to(messages, index):
    return [message for message in messages if message.value.frame.index <= index]


def test_the_pose_does_not_wait_and_a_client_that_joins_after_it_gets_whole_frames(socket_path, dataset, unbroken):
    with held(socket_path, *dataset) as run:
        assert run.do("status")["frames_published"] == HELD
        with slamd.subscribe(f"{run.endpoint}-publish", ["pose", "features"], timeout=harness.TIMEOUT_S) as late:
            assert late.session.topics[:3] == ("session", "pose", "tracks")
            let_go(run)
            assert [(frame.index, frame.missing) for frame in late] == [(3, ()), (4, ()), (5, ())]
        run.finish("FINISHED")
    assert recordings.per_frame(run.messages) == unbroken


def test_a_pause_and_a_seek_let_the_frame_finish(socket_path, dataset, unbroken):
    with held(socket_path, *dataset) as run:
        assert run.do("pause")["frames_pending"] == 1
        run.do("seek", index=5)
        let_go(run)
        assert run.remote.settle()["frames_published"] == HELD + 1
        run.do("play")
        assert run.finish("FINISHED") == [5]
    assert up_to(recordings.per_frame(run.messages), HELD) == up_to(unbroken, HELD)


def test_a_stop_lets_the_frame_finish(socket_path, dataset, unbroken):
    with held(socket_path, *dataset) as run:
        run.do("stop")
        let_go(run)
        run.finish("STOPPED")
    assert up_to(recordings.per_frame(run.messages), HELD) == up_to(unbroken, HELD)


def test_a_failure_after_the_pose_leaves_whole_frames_in_the_recording(socket_path, dataset, unbroken, tmp_path):
    with held(socket_path, *dataset, "--record", tmp_path / "run.mcap", *recordings.topics(TOPICS)) as run:
        let_go(run, "f")
        (last,) = run.subscriber.receive_all(run.slamd)
        run.subscriber.close()
        assert run.slamd.wait() == 4
    assert (last.value.frames_published, last.value.error) == (HELD, "injected fault after the pose")
    assert recordings.per_frame(recordings.read(tmp_path / "run.mcap")) == up_to(unbroken, HELD - 1)

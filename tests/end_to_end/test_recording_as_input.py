"""A recording with `images` is the input of a new run, which gives the same bytes."""

import cv2
import numpy as np
import pytest

import bags
import controlling
import harness


def record(folder, path, settings):
    return bags.play(folder, {"record.topics": "[images, features]", **settings}, "--record", path)


@pytest.fixture
def raw_input(tmp_path):
    """A folder with frame 4 and 5 incomplete, and the settings that rectify it."""
    folder = bags.write_folder(tmp_path / "folder", range(9))
    for frame in (4, 5):
        (folder / "right" / f"{bags.time_ns(frame)}.png").unlink()
    infos = bags.infos(d=[-0.2, 0.05, 0, 0, 0], r=cv2.Rodrigues(np.array([0.01, -0.02, 0.005]))[0])
    return folder, {"camera.calibration": bags.info_files(tmp_path, infos)}


def test_a_new_run_gives_the_same_bytes_and_keeps_the_gaps(tmp_path, raw_input):
    folder, settings = raw_input
    live = record(folder, tmp_path / "run.mcap", settings)
    assert harness.indices(live.messages, "pose") == [0, 1, 2, 3, 6, 7, 8]
    again = bags.play(tmp_path / "run.mcap")
    bags.assert_same(again, live)
    assert again.on("session")[-1].frames_skipped == 2
    bags.assert_same(bags.play(tmp_path / "run.mcap", settings), live)  # not rectified twice


def test_a_recording_that_starts_late_keeps_its_indices(tmp_path, raw_input):
    folder, settings = raw_input
    live = record(folder, tmp_path / "run.mcap", {**settings, "source.first": 2})
    again = bags.play(tmp_path / "run.mcap")
    bags.assert_same(again, live)
    assert again.on("session")[-1].frames_skipped == live.on("session")[-1].frames_skipped == 2
    for selection, indices in [({"source.count": 2}, [2, 3]), ({"source.first": 7}, [7, 8])]:
        assert harness.indices(bags.play(tmp_path / "run.mcap", selection).messages, "pose") == indices


def test_a_run_that_looped_keeps_its_segments(tmp_path):
    looping = {**bags.RIG, "source.loop": "true", "source.count": 8, "record.topics": "[images, pose]"}
    live = record(bags.write_folder(tmp_path / "folder", range(3)), tmp_path / "run.mcap", looping)
    bags.assert_same(bags.play(tmp_path / "run.mcap"), live)
    twice = bags.play(tmp_path / "run.mcap", {"source.loop": "true", "source.first": 4, "source.count": 8})
    assert [pose.segment for pose in twice.on("pose")] == [0, 0, 1, 1, 2, 2, 2, 3]


def test_a_seek_forwards_starts_a_segment_and_one_back_repeats_nothing(tmp_path, socket_path):
    flags = ["--paused", "--record", tmp_path / "run.mcap", "--set", "record.topics=[images, pose]"]
    with controlling.run(socket_path, *controlling.dataset(tmp_path / "folder"), *flags) as run:
        for index in (0, 6, 7):
            run.do("seek", index=index)
            run.do("step", count=2)
        poses = run.poses(6)
        run.do("stop")
        run.finish("STOPPED")
    again = bags.play(tmp_path / "run.mcap").on("pose")
    assert again[:4] == poses[:4]
    assert [(pose.frame.index, pose.segment) for pose in again] == [(0, 0), (1, 0), (6, 1), (7, 1), (8, 1)]


def test_a_recording_without_images_says_how_to_make_one(tmp_path):
    record(
        bags.write_folder(tmp_path / "folder", range(1)),
        tmp_path / "run.mcap",
        {**bags.RIG, "record.topics": "[features]"},
    )
    message = bags.refusal(tmp_path / "run.mcap", 3)
    assert "record.topics=[images" in message and "slamd replay" in message

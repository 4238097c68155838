"""What --record writes, as the makers' `mcap` package reads it, and the `images` topic."""

import random
import signal
import struct
import time

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory

import harness
import noise
import recordings
import slamd
from recordings import ALL_TOPICS, DEFAULT_TOPICS

Session = harness.schema().Session
SAMPLE = harness.settings({"camera.width": 128, "camera.height": 96, "source.count": 12})  # noise has no keyframes


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


@pytest.fixture
def dataset(tmp_path):
    return noise.dataset(tmp_path / "noise", count=12)


def test_the_file_and_its_replay_hold_the_bytes_that_were_published(path):
    live = harness.play(*SAMPLE, "--device=cpu", "--record", path, *recordings.topics(ALL_TOPICS), topics=[""])
    assert live.exit_code == 0, live.stderr
    frames = recordings.per_frame(live.messages)
    assert {message.topic for message in frames} == set(ALL_TOPICS)
    assert recordings.read(path) == [live.messages[0], *frames, live.messages[-1]]

    replayed = recordings.replay(path)
    assert replayed.exit_code == 0, replayed.stderr
    assert recordings.per_frame(replayed.messages) == frames
    assert (replayed.messages[0], replayed.messages[-1]) == (live.messages[0], live.messages[-1])


def test_the_file_has_schemas_indexes_checksums_and_a_version(path, dataset):
    assert recordings.record(path, *dataset).returncode == 0
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        summary = reader.get_summary()
        decoded = list(reader.iter_decoded_messages())
        assert [(each.name, each.metadata) for each in reader.iter_metadata()] == [("slamd", {"format_version": "1"})]
        (stamps,) = reader.iter_attachments()
    assert [channel.topic for channel in summary.channels.values()] == ["session", *DEFAULT_TOPICS]
    assert all(each.decoded_message.DESCRIPTOR.name == each.channel.topic.capitalize() for each in decoded)
    poses = [each for each in decoded if each.channel.topic == "pose"]
    assert [each.decoded_message.frame.index for each in poses] == list(range(12))
    assert all(each.message.log_time == each.decoded_message.frame.time_ns for each in poses)
    frames = [each.decoded_message.frame for each in poses]
    assert (stamps.name, stamps.data) == (
        "slamd.frames",
        b"".join(struct.pack("<Qq", f.index, f.time_ns) for f in frames),
    )
    statistics = summary.statistics
    assert statistics.message_count == sum(statistics.channel_message_counts.values()) == len(decoded)
    assert statistics.message_start_time == poses[0].message.log_time
    assert statistics.message_end_time == poses[-1].message.log_time
    assert statistics.chunk_count == len(summary.chunk_indexes) > 0
    data = path.read_bytes()
    for index in summary.chunk_indexes:
        assert index.compression in ("zstd", "")
        assert data[index.chunk_start_offset + 33 :][:4] != bytes(4)  # its CRC
        assert {data[offset] for offset in index.message_index_offsets.values()} == {0x07}


def test_large_chunks_are_compressed_only_where_that_pays(path, tmp_path):
    """Noise does not shrink, and a blank image does. recordings.read checks the CRCs of chunks and of the whole."""
    arguments = [*noise.dataset(tmp_path / "pairs", 6, 640, 480), *recordings.topics(["images"])]
    arguments += harness.settings({"tracking.enabled": False, "surf.enabled": False})
    rng = np.random.default_rng(0)
    for spread, expected in ((256, {""}), (1, {"zstd"})):
        for image in (tmp_path / "pairs").glob("*/*.pgm"):
            noise.write_pgm(image, rng.integers(0, spread, (480, 640), np.uint8))
        assert recordings.record(path, *arguments, "--overwrite").returncode == 0
        with path.open("rb") as file:
            chunks = make_reader(file).get_summary().chunk_indexes
        assert chunks[0].compression == "zstd" and {chunk.compression for chunk in chunks[1:-1]} == expected
        sent = [images.left for images in harness.values(recordings.read(path), "images")]
        assert [frame.images.left.tobytes() for frame in slamd.read(path)] == sent and len(sent) == 6
        assert recordings.info(path)["frames"] == 6


def test_log_times_rise_when_the_clock_steps_back(path, tmp_path):
    folder = tmp_path / "kitti"
    for index in range(6):
        for side in (0, 1):
            noise.write_pgm(folder / f"image_{side}" / f"{index:06}.pgm", noise.image(2 * index + side, 96, 64))
    (folder / "times.txt").write_text("5.0\n5.1\n5.2\n1.0\n1.0\n1.1\n")
    result = recordings.record(path, folder, *noise.rig(96, 64))
    assert result.returncode == 0, result.stderr
    assert harness.indices(recordings.read(path), "pose") == list(range(6))
    with path.open("rb") as file:
        poses = [message for _, _, message in make_reader(file).iter_messages("pose")]
    assert [each.log_time // 10**8 for each in poses] == [50, 51, 52, 53, 54, 55]
    assert [each.publish_time // 10**8 for each in poses] == [50, 51, 52, 10, 10, 11]
    assert recordings.info(path)["duration_ns"] == 5 * 10**8


def test_images_are_the_pixels_of_each_pair(dataset):
    run = harness.play(*dataset, "--device=cpu", topics=["images"])
    assert [images.frame.index for images in run.on("images")] == list(range(12))
    for index, images in enumerate(run.on("images")):
        assert (images.width, images.height) == (96, 64)
        assert images.left == noise.image(2 * index, 96, 64).tobytes()
        assert images.right == noise.image(2 * index + 1, 96, 64).tobytes()


def test_images_of_a_raw_rig_are_rectified():
    euroc = harness.data_path("euroc/V1_01_easy")
    run = harness.play(euroc, "--device=cpu", "--set=source.count=1", topics=["images", "pyramid"])
    (images,), (pyramid,) = run.on("images"), run.on("pyramid")
    for pixels, levels in ((images.left, pyramid.left), (images.right, pyramid.right)):
        assert np.array_equal(np.frombuffer(pixels, "u1"), np.rint(255 * np.frombuffer(levels[0].intensity, "<f4")))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (recordings.topics(["Images", "POSE", "session", "pose"]), ["pose", "images"]),
        (recordings.topics(["keyframe"]), ["keyframe"]),
        (["--set=tracking.enabled=false"], ["features", "stereo"]),
    ],
    ids=["any letter case", "not every frame", "turned off"],
)
def test_only_the_chosen_topics_are_recorded_and_replayed(path, flags, expected):
    assert recordings.record(path, *SAMPLE, *flags).returncode == 0
    messages = recordings.read(path)
    assert {message.topic for message in messages} == {"session", *expected}
    replayed = recordings.replay(path)
    assert recordings.per_frame(replayed.messages) == recordings.per_frame(messages)
    assert replayed.on("session")[-1].topics == ["session", *expected]


def test_an_unknown_topic_is_refused_with_the_known_ones(path, dataset):
    result = recordings.record(path, *dataset, *recordings.topics(["poses"]))
    assert result.returncode == 2
    assert "'poses'" in result.stderr and ", ".join(ALL_TOPICS) in result.stderr
    assert not path.exists()


def test_a_large_recording_is_whole_and_opens_by_its_index(path, tmp_path):
    """Frames of 3 MB come faster than they can be compressed, so the recorder holds the run back."""
    for seed, side in enumerate(("left", "right")):
        noise.write_pgm(tmp_path / side / "0.pgm", np.random.default_rng(seed).integers(0, 256, (1200, 1280), "u1"))
    flags = {"surf.enabled": "false", "tracking.enabled": "false", "source.loop": "true", "source.count": 12}
    result = recordings.record(
        path, tmp_path, *noise.rig(1280, 1200), *harness.settings(flags), *recordings.topics(["images"])
    )
    assert result.returncode == 0, result.stderr
    frames = recordings.per_frame(recordings.read(path))
    assert harness.indices(frames, "images") == list(range(12))
    assert recordings.per_frame(recordings.replay(path, "--set=source.first=9").messages) == frames[9:]

    data = bytearray(path.read_bytes())
    offset = [offset for opcode, offset in recordings.records(data) if opcode == recordings.CHUNK][6]
    data[offset + 1000] ^= 1
    path.write_bytes(data)
    replayed = recordings.replay(path, "--set=source.first=4")
    assert recordings.per_frame(replayed.messages) == frames[4:6] + frames[7:]
    assert replayed.exit_code == 3
    assert f"damaged at byte {offset}" in replayed.on("session")[-1].error
    assert recordings.info(path, exit_code=3)["frames"] == 11


def test_a_stopped_run_leaves_a_whole_file_that_replays_to_the_same_end(path, dataset):
    endpoint = harness.free_endpoint()
    flags = ["--device=cpu", f"--endpoint={endpoint}", "--wait-for=1", "--set=source.loop=true", f"--record={path}"]
    with harness.Process(*dataset, *flags, *recordings.topics(ALL_TOPICS)) as slamd:
        with harness.Subscriber(endpoint, [""]) as subscriber:
            live = [subscriber.receive() for _ in range(20)]
            slamd.popen.send_signal(signal.SIGINT)
            live += subscriber.receive_all(slamd)
        assert slamd.wait() == 0
    assert live[-1].value.state == Session.STOPPED
    assert recordings.per_frame(recordings.read(path)) == recordings.per_frame(live)
    assert recordings.replay(path).messages[-1] == live[-1]


def test_a_frame_reaches_the_file_though_no_other_follows(path, dataset):
    with harness.Process(*dataset, *recordings.QUIET, "--speed=0.001", "--record", path) as slamd:
        slamd.wait_for_log("; recording")
        deadline = time.monotonic() + harness.TIMEOUT_S
        while recordings.info(path, exit_code=3)["frames"] == 0:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert harness.indices(recordings.replay(path).messages, "pose") == [0]


@pytest.mark.parametrize(("seed", "speed"), [(0, "1"), (2, "5"), (5, "max")])
def test_a_killed_run_replays_in_whole_frames(path, dataset, seed, speed):
    recordings.kill_and_replay(path, [*dataset, "--speed", speed], random.Random(seed))

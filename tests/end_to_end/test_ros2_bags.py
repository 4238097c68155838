"""Bags as `ros2 bag record` leaves them: every transport, many parts, and drivers that set no stamps."""

import contextlib
import gzip
import os
import resource
import sqlite3
import struct

import cv2
import pytest
import yaml
import zstandard
from mcap.writer import Writer

import bags
import harness

FRAMES = range(4)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return bags.play(bags.write_folder(tmp_path_factory.mktemp("folder"), FRAMES), bags.RIG)


def as_zstd(entry, pack=zstandard.compress):
    fields = entry.fields
    head = struct.pack("<IIBII5s", fields["height"], fields["width"], 0, fields["step"], 5, b"mono8")
    return bags.compressed(f"{entry.topic}/zstd", entry.stamp_ns, head + pack(fields["data"].tobytes()), "zstd")


def as_png(entry):
    data = cv2.imencode(".png", entry.fields["data"].reshape(bags.HEIGHT, -1))[1].tobytes()
    return bags.compressed(f"{entry.topic}/compressed", entry.stamp_ns, data, "mono8; png compressed ")


def write_part(path, entries, arrivals_ns=None):
    path.parent.mkdir(exist_ok=True)
    with open(path, "wb") as file:
        writer, channels = Writer(file), {}
        writer.start()
        for entry, time_ns in zip(entries, arrivals_ns or [entry.stamp_ns for entry in entries]):
            if entry.topic not in channels:
                schema = writer.register_schema(entry.type_name, "", b"")
                channels[entry.topic] = writer.register_channel(entry.topic, "cdr", schema)
            writer.add_message(channels[entry.topic], time_ns, entry.serialise(False), time_ns)
        writer.finish()
    return path


def write_metadata(folder, names, **more):
    text = yaml.safe_dump({"rosbag2_bagfile_information": {**more, "relative_file_paths": names}})
    (folder / "metadata.yaml").write_text(text)


@pytest.mark.parametrize("pack", [zstandard.compress, gzip.compress])
def test_the_zstd_transport(tmp_path, expected, pack):
    entries = [as_zstd(entry, pack) for entry in bags.pairs(FRAMES)]
    bags.assert_same(bags.play(write_part(tmp_path / "a.mcap", bags.infos() + entries)), expected)
    entries[2].fields["data"] = entries[2].fields["data"][:-9]
    run = bags.play(write_part(tmp_path / "b.mcap", bags.infos() + entries), exit_code=3)
    assert harness.indices(run.messages, "pose") == [0, 2, 3]


@pytest.mark.parametrize("has_raw", [True, False])
def test_all_transports_of_a_camera_are_one_rig(tmp_path, expected, has_raw):
    raw = bags.pairs(FRAMES)
    depth = [bags.compressed(f"{topic}/compressedDepth", 1, b"", "16UC1; compressedDepth") for topic in bags.TOPICS]
    entries = [*bags.infos(), *raw * has_raw, *map(as_zstd, raw), *map(as_png, raw), *depth]
    run = bags.play(write_part(tmp_path / "a.mcap", entries))
    bags.assert_same(run, expected)
    assert f"are {bags.TOPICS[0]}{'' if has_raw else '/compressed'}, and" in run.stderr


def test_parts_that_are_numbered_at_their_start(tmp_path, expected):
    for frame in FRAMES:
        write_part(tmp_path / f"{frame + 8}_run_2026_01_0{frame}-10_00_{50 - 7 * frame}.mcap", bags.pairs([frame]))
    bags.assert_same(bags.play(tmp_path, bags.RIG), expected)
    next(tmp_path.glob("10_*")).unlink()
    assert "several bags" in bags.refusal(tmp_path, 3, bags.RIG)


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("unfinished", [".mcap", ".zstd"])
def test_a_part_beside_its_packed_twin_plays_once(tmp_path, expected, is_listed, unfinished):
    for frame in FRAMES:
        plain = write_part(tmp_path / f"run_{frame}.mcap", bags.pairs([frame]))
        (packed := tmp_path / f"{plain.name}.zstd").write_bytes(zstandard.compress(plain.read_bytes()))
        original, copy = (packed, plain) if unfinished == ".mcap" else (plain, packed)
        os.truncate(copy, 100)
        os.utime(original, (1e9, 1e9))
        if frame != 1:
            copy.unlink()
    if is_listed:
        write_metadata(tmp_path, [f"run_{frame}{''.join(original.suffixes)}" for frame in FRAMES])
    bags.assert_same(bags.play(tmp_path, bags.RIG), expected)


def test_the_metadata_of_a_large_robot(tmp_path, expected):
    names = [write_part(tmp_path / f"{name}.mcap", bags.pairs([n])).name for n, name in enumerate("dcba")]
    topics = [{"name": f"/t{n}", "qos": [{f"k{k}": {"sec": k} for k in range(9)} for _ in range(5)]} for n in range(99)]
    write_metadata(tmp_path, names, topics_with_message_count=topics)
    bags.assert_same(run := bags.play(tmp_path, bags.RIG), expected)
    assert "metadata" not in run.stderr.replace(str(tmp_path), "")


@pytest.mark.parametrize("suffix", [".mcap", ".db3", ".mcap.zstd", ".db3.zstd"])
def test_more_parts_than_descriptors(tmp_path, suffix):
    count, folder = 140, tmp_path / "run"
    folder.mkdir()
    for frame in range(count):
        path, entries = folder / f"run_{frame}{suffix}", bags.pairs([frame % 8])
        for entry in entries:
            entry.stamp_ns = bags.time_ns(frame)
        if ".mcap" in suffix:
            write_part(path, entries)
        else:
            with contextlib.closing(sqlite3.connect(path)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("CREATE TABLE topics (id, name, type, serialization_format)")
                database.execute("CREATE TABLE messages (topic_id, timestamp, data)")
                for side, entry in enumerate(entries):
                    database.execute("INSERT INTO topics VALUES (?, ?, ?, 'cdr')", (side, entry.topic, entry.type_name))
                    database.execute("INSERT INTO messages VALUES (?, 0, ?)", (side, entry.serialise(False)))
        if "zstd" in suffix:
            path.write_bytes(zstandard.compress(path.read_bytes()))
    settings = {**bags.RIG, "threads": 4, "surf.enabled": "false", "tracking.enabled": "false"}
    log = bags.refusal(folder, 0, settings, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert f"{count} frames published, 0 skipped" in log


@pytest.mark.parametrize("kind", ["ros1", "ros1-lz4", "sqlite3", "mcap"])
def test_zero_stamps_give_way_to_the_times_of_arrival(tmp_path, expected, kind):
    entries = bags.pairs(FRAMES)
    arrivals_ns = [entry.stamp_ns + 12_000_000 * (entry.topic == bags.TOPICS[1]) for entry in entries]
    for entry in entries:
        entry.stamp_ns = 0
    run = bags.play(bags.write(tmp_path / "bag", kind, entries, arrivals_ns=arrivals_ns), bags.RIG)
    bags.assert_same(run, expected)
    assert "all zero" in run.stderr and "times of arrival" in run.stderr


def test_an_imus_zero_stamps_do_too(tmp_path):
    times_ns = [bags.START_NS + step * 5_000_000 for step in range(30)]
    entries = [*bags.pairs(FRAMES), *(bags.imu("/imu", 0, [0, 0, 0, 0, 0, 9.8]) for _ in times_ns)]
    path = write_part(tmp_path / "a.mcap", entries, [entry.stamp_ns for entry in entries[:8]] + times_ns)
    settings = {**bags.RIG, "imu.from_left": "[1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1]"}
    run = harness.play(path, "--device=cpu", *harness.settings(settings), topics=["imu"])
    assert b"".join(samples.time_ns for samples in run.on("imu")) == struct.pack("<30q", *times_ns)

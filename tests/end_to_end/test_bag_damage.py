"""Bags that are cut short, damaged, or hold what slamd does not read."""

import struct

import numpy as np
import pytest

import bags
import harness

FRAMES = range(12)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return bags.play(bags.write_folder(tmp_path_factory.mktemp("folder"), FRAMES), bags.RIG).bodies("features")


def overwrite(data, offset, value):
    data[offset : offset + len(value)] = value


def after(data, text, start=0):
    return data.index(text, start) + len(text)


def index_offset(data):
    return struct.unpack_from("<Q", data, after(data, b"index_pos="))[0]


@pytest.mark.parametrize("kind", bags.ROS1_KINDS)
def test_a_ros1_bag_without_its_index_plays_whole(tmp_path, expected, kind):
    data = bytearray(bags.write(tmp_path / "bag", kind, bags.infos() + bags.pairs(FRAMES)).read_bytes())
    del data[index_offset(data) :]
    overwrite(data, after(data, b"index_pos="), bytes(8))
    (tmp_path / "run.bag.active").write_bytes(data)
    run = bags.play(tmp_path / "run.bag.active")
    assert run.bodies("features") == expected
    assert run.stderr.count("warning") == 1 and "without its index" in run.stderr


def test_the_open_chunk_of_a_killed_recorder_plays(tmp_path, expected):
    path = bags.write(tmp_path / "bag", "ros1", bags.infos() + bags.pairs(FRAMES), chunk_bytes=1 << 20)
    data = bytearray(path.read_bytes())
    overwrite(data, after(data, b"index_pos="), bytes(8))
    overwrite(data, after(data, b"size="), bytes(8))  # the last field, then the data's length
    path.write_bytes(data[: data.rindex(b"mono8") + 100])
    assert bags.play(path, exit_code=3).bodies("features") == expected[:-1]


@pytest.mark.parametrize("kind", [*bags.ROS1_KINDS, "sqlite3", "mcap", "mcap-file"])
def test_a_bag_that_is_cut_short_plays_its_start_and_fails(tmp_path, expected, kind):
    ballast = np.random.default_rng(0).integers(0, 256, (2, 1100, 1000), "u1")  # each fills a chunk of MCAP
    entries = (
        bags.infos()
        + bags.pairs(FRAMES[:6])
        + [bags.image("/other", 1, pixels) for pixels in ballast]
        + bags.pairs(FRAMES[6:])
    )
    path = bags.write(tmp_path / "bag", kind, entries)
    (file,) = [path] if path.is_file() else path.glob("bag.*")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    run = bags.play(path, exit_code=3)
    assert run.bodies("features") == expected[:6]
    assert "is cut short" in run.on("session")[-1].error and "source.count to 6" in run.stderr
    assert bags.play(path, {"source.count": 6}).bodies("features") == expected[:6]
    assert "playing what can be read" in run.stderr or "leaving out" in run.stderr


@pytest.mark.parametrize("kind", ["ros1-bz2", "ros1-lz4"])
def test_a_corrupt_chunk_costs_only_its_own_images(tmp_path, kind):
    path = bags.write(tmp_path / "bag", kind, bags.pairs(range(40)), chunk_bytes=20000)
    data = bytearray(path.read_bytes())
    overwrite(data, after(data, b"size=", len(data) // 2) + 8, b"rubbish")
    path.write_bytes(data)
    run = bags.play(path, bags.RIG)
    times = [pose.frame.time_ns for pose in run.on("pose")]
    assert 37 <= len(times) < 40 and times[-1] == bags.time_ns(39)
    assert "unreadable" in run.stderr and "corrupt" in run.stderr


def test_an_image_that_is_damaged_or_of_another_size_is_skipped(tmp_path):
    entries = bags.pairs(range(5))
    entries[2].fields["data"] = entries[2].fields["data"][:-1]
    entries[5] = bags.image(bags.TOPICS[1], bags.time_ns(2), np.zeros((9, 9), "u1"))
    entries[6].fields["step"] = 5
    run = bags.play(bags.write(tmp_path / "bag", "mcap", entries), bags.RIG, exit_code=3)
    assert harness.indices(run.messages, "pose") == [0, 4]
    assert run.on("session")[-1].frames_skipped == 3
    assert f"{bags.TOPICS[0]} message 2" in run.stderr


@pytest.mark.parametrize("name", ["32FC1", "8UC2"])
def test_other_encodings_are_refused_by_name(tmp_path, name):
    entries = [bags.image(topic, bags.START_NS, bags.picture(0, 0), name) for topic in bags.TOPICS]
    message = bags.refusal(bags.write(tmp_path / "raw", "ros1", entries), 3, bags.RIG)
    assert f"'{name}'" in message and "mono8" in message
    entries = [bags.compressed(topic, bags.START_NS, b"II*\0", f"{name}; tiff") for topic in bags.TOPICS]
    assert f"'{name}; tiff'" in bags.refusal(bags.write(tmp_path / "packed", "ros1", entries), 3, bags.RIG)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.bag", b"", "empty"),
        ("a.mcap", b"some notes", "not a ROS 1 bag"),
        ("a.bag", b"#ROSRECORD V1.2\n", "not 2.0"),
        ("a.db3", b"SQLite format 3\0" + bytes(200), "not a database"),
        ("a.db3.zstd", b"\x28\xb5\x2f\xfd" + b"\xff" * 20, "zstd data is corrupt"),
        ("a.bag", None, "No such file"),
    ],
)
def test_files_that_are_no_bags(tmp_path, name, data, cause):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    assert cause in bags.refusal(tmp_path / name, 3)


@pytest.mark.parametrize("kind", ["ros1", "mcap"])
def test_a_bag_that_is_cut_in_its_index_has_lost_nothing(tmp_path, expected, kind):
    path = bags.write(tmp_path / "bag", kind, bags.infos() + bags.pairs(FRAMES))
    (file,) = [path] if path.is_file() else path.glob("bag.*")
    file.write_bytes(file.read_bytes()[:-50])
    assert bags.play(path).bodies("features") == expected


@pytest.mark.parametrize("size", [0, 5, 200])
@pytest.mark.parametrize("kind", ["sqlite3", "mcap"])
def test_a_last_part_that_is_cut_to_nothing_fails_after_the_others(tmp_path, expected, kind, size):
    folder = bags.write(tmp_path / "bag", kind, bags.infos() + bags.pairs(FRAMES))
    (file,) = folder.glob("bag.*")
    (folder / f"last{file.suffix}").write_bytes(file.read_bytes()[:size])
    names = f"[{file.name}, last{file.suffix}]"
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}")
    run = bags.play(folder, exit_code=3)
    assert run.bodies("features") == expected and "is cut short" in run.on("session")[-1].error


def test_an_empty_last_file_costs_no_other(tmp_path):
    bags.write(tmp_path / "run_0", "ros1", bags.pairs(range(2)))
    (tmp_path / "run_1.bag.active").touch()
    run = bags.play(tmp_path, bags.RIG)
    assert len(run.on("pose")) == 2
    assert "run_1.bag.active is empty" in run.stderr


def test_a_folder_of_unrelated_bags_is_not_merged(tmp_path):
    for name in ("monday", "tuesday"):
        bags.write(tmp_path / name, "ros1", bags.pairs(range(1)))
    assert "several bags, such as monday.bag and tuesday.bag" in bags.refusal(tmp_path, 3)


LIES = {
    "bag's header": ("ros1", lambda data: 13),
    "bag's header field": ("ros1", lambda data: 17),
    "chunk": ("ros1-lz4", lambda data: after(data, b"size=") + 4),
    "unpacked lz4": ("ros1-lz4", lambda data: after(data, b"size=")),
    "unpacked bz2": ("ros1-bz2", lambda data: after(data, b"size=")),
    "message": ("ros1", lambda data: data.index(b"eye") - 20),
    "frame_id": ("ros1", lambda data: data.index(b"eye") - 4),
    "height": ("ros1", lambda data: data.index(b"mono8") - 12),
    "step": ("ros1", lambda data: after(data, b"mono8") + 1),
    "pixels": ("ros1", lambda data: after(data, b"mono8") + 5),
    "encoding in CDR": ("sqlite3", lambda data: data.index(b"mono8\0") - 4),
    "pixels in CDR": ("mcap", lambda data: after(data, b"mono8\0") + 6),
}


@pytest.mark.parametrize("claim", [0x1F000000, 0xFFFFFFF0])
@pytest.mark.parametrize("field", LIES)
def test_a_length_that_lies_is_refused_under_a_memory_cap(tmp_path, memory_cap, field, claim):
    kind, find = LIES[field]
    path = bags.write(tmp_path / "bag", kind, bags.pairs(range(1)))
    (file,) = [path] if path.is_file() else path.glob("bag.*")
    data = bytearray(file.read_bytes())
    overwrite(data, find(data), struct.pack("<I", claim))
    file.write_bytes(data)
    message = bags.refusal(path, 3, bags.RIG, **memory_cap)
    assert file.name in message and "memory" not in message.replace(str(tmp_path), "")


@pytest.mark.parametrize("header", [b"P5 8192 8192 65535\n", b"P6 4000000000 4000000000 255\n", b"P2 8192 8192 255\n"])
def test_a_pnm_that_lies_is_refused_under_a_memory_cap(tmp_path, memory_cap, header):
    for side in ("left", "right"):
        (tmp_path / f"{side}.pnm").write_bytes(header + b"1 2 3")
    message = bags.refusal(tmp_path, 3, bags.RIG, **memory_cap)
    assert "cut short" in message or "past the limit" in message

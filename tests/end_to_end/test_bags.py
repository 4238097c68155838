"""A run from a bag gives the same bytes as the same images from a folder."""

import contextlib
import shutil
import sqlite3

import cv2
import numpy as np
import pytest
import yaml
import zstandard
from mcap.writer import CompressionType, Writer

import bags
import harness

FRAMES = range(8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return bags.write_folder(tmp_path_factory.mktemp("folder"), FRAMES)


@pytest.fixture(scope="module")
def expected(folder):
    run = bags.play(folder, bags.RIG)
    assert all(message.left.count > 5 for message in run.on("features"))
    return run


@pytest.mark.parametrize("kind", bags.KINDS)
def test_every_storage_and_compression(tmp_path, expected, kind):
    path = bags.write(tmp_path / "bag", kind, bags.infos() + bags.pairs(FRAMES))
    run = bags.play(path, {"threads": 4})
    bags.assert_same(run, expected)
    assert "warning" not in run.stderr


@pytest.mark.parametrize("kind", ["sqlite3", "sqlite3-message", "sqlite3-file", "mcap"])
def test_a_file_without_its_folder_and_with_an_odd_name(tmp_path, expected, kind):
    (file,) = bags.write(tmp_path / "bag", kind, bags.infos() + bags.pairs(FRAMES)).glob("bag.*")
    path = file.rename(tmp_path / f"100% a?b#c{''.join(file.suffixes)}")
    bags.assert_same(bags.play(path), expected)


def test_big_endian_cdr(tmp_path, expected):
    path = bags.write(tmp_path / "bag", "sqlite3", bags.infos() + bags.pairs(FRAMES), little_endian=False)
    bags.assert_same(bags.play(path), expected)


@pytest.mark.parametrize(
    ("encoding", "options"),
    [
        ("ros1", {"compression": CompressionType.LZ4}),
        ("cdr", {"compression": CompressionType.ZSTD}),
        ("cdr", {"compression": CompressionType.NONE}),
        ("cdr", {"use_chunking": False}),
    ],
)
def test_mcap_from_its_makers_writer(tmp_path, expected, encoding, options):
    with open(tmp_path / "bag.mcap", "wb") as file:
        writer, channels = Writer(file, chunk_size=16000, **options), {}
        writer.start()
        for entry in bags.infos() + bags.pairs(FRAMES):
            if entry.topic not in channels:
                name = entry.type_name.replace("/msg", "") if encoding == "ros1" else entry.type_name
                channels[entry.topic] = writer.register_channel(
                    entry.topic, encoding, writer.register_schema(name, "", b"")
                )
            writer.add_message(channels[entry.topic], 5, entry.serialise(encoding == "ros1"), 5)
        writer.finish()
    bags.assert_same(bags.play(tmp_path / "bag.mcap"), expected)


@pytest.mark.parametrize(
    ("kind", "has_metadata"), [("sqlite3", True), ("mcap-file", True), ("mcap", False), ("ros1", False)]
)
def test_a_split_bag_with_a_pair_across_two_files(tmp_path, expected, kind, has_metadata):
    entries, names = bags.infos() + bags.pairs(FRAMES), []
    (tmp_path / "split").mkdir()
    for number, part in enumerate([entries[:5], entries[5:12], entries[12:]], 8):
        path = bags.write(tmp_path / f"run_{number}", kind, part)
        (file,) = [path] if path.is_file() else path.glob("run*")
        names.append(f"old_name/{file.name}")
        shutil.move(file, tmp_path / "split")
    if has_metadata:
        metadata = {"rosbag2_bagfile_information": {"version": 3, "relative_file_paths": names}}
        (tmp_path / "split" / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    bags.assert_same(bags.play(tmp_path / "split"), expected)


def test_metadata_stands_for_its_folder_and_is_no_config(tmp_path, expected):
    path = bags.write(tmp_path / "bag", "mcap", bags.infos() + bags.pairs(FRAMES))
    bags.assert_same(bags.play(path / "metadata.yaml"), expected)
    (tmp_path / "metadata.yaml").write_text("device: cpu\nsource: {count: 2}\n")
    result = harness.command("metadata.yaml", tmp_path / "metadata.yaml", "--endpoint", "none", cwd=path)
    assert "finished: 2 frames published" in result.stderr


def test_a_write_ahead_log_is_read_and_none_is_left(tmp_path, expected):
    entries = bags.infos() + bags.pairs(FRAMES)
    path = bags.write(tmp_path / "bag", "sqlite3", entries[:-2])
    database = sqlite3.connect(path / "bag.db3", isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    for entry in entries[-2:]:
        insert = "INSERT INTO messages (topic_id, timestamp, data) SELECT id, 0, ? FROM topics WHERE name = ?"
        database.execute(insert, (entry.serialise(False), entry.topic))
    bags.assert_same(bags.play(path), expected)
    database.close()
    bags.assert_same(bags.play(path), expected)
    assert sorted(file.name for file in path.iterdir()) == ["bag.db3", "metadata.yaml"]


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_large_database_is_unpacked_and_no_copy_is_left(tmp_path, monkeypatch, journal):
    ballast = bags.image("/other", 1, np.zeros((1000, 1000), "u1"))
    file = bags.write(tmp_path / "bag", "sqlite3", [ballast, *bags.infos(), *bags.pairs(range(2))]) / "bag.db3"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute(f"PRAGMA journal_mode = {journal}")
    path = tmp_path / "bag.db3.zstd"
    path.write_bytes(zstandard.compress(file.read_bytes()))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "spare"))
    assert "TMPDIR" in bags.refusal(path, 3)
    (tmp_path / "spare").mkdir()
    assert len(bags.play(path).on("pose")) == 2
    assert not list((tmp_path / "spare").iterdir())


@pytest.mark.parametrize(
    ("encoding", "dtype", "order", "bits"),
    [
        ("mono8", "u1", None, 8),
        ("8UC1", "u1", None, 8),
        ("mono16", "<u2", None, 16),
        ("mono16", ">u2", None, 16),
        ("16UC1", "<u2", None, 12),
        ("rgb8", "u1", [2, 1, 0], 8),
        ("bgr8", "u1", [0, 1, 2], 8),
        ("8UC3", "u1", [0, 1, 2], 8),
        ("rgba8", "u1", [2, 1, 0, 1], 8),
        ("bgra8", "u1", [0, 1, 2, 1], 8),
        ("8UC4", "u1", [0, 1, 2, 1], 8),
        ("rgb16", "<u2", [2, 1, 0], 16),
        ("bgr16", ">u2", [0, 1, 2], 16),
        ("rgba16", ">u2", [2, 1, 0, 1], 16),
        ("bgra16", "<u2", [0, 1, 2, 1], 12),
        ("16UC3", "<u2", [0, 1, 2], 16),
    ],
)
@pytest.mark.parametrize(("kind", "padding"), [("ros1", 0), ("mcap", 3)])
def test_encodings_and_row_padding(tmp_path, kind, padding, encoding, dtype, order, bits):
    random, entries = np.random.default_rng(3), []
    for side, topic in enumerate(bags.TOPICS):
        shape = (bags.HEIGHT, bags.WIDTH, 3) if order else (bags.HEIGHT, bags.WIDTH)
        pixels = random.integers(0, 1 << bits, shape).astype(dtype[-2:])
        bags.write_file(tmp_path / "folder", side, bags.START_NS, pixels)
        entries.append(
            bags.image(topic, bags.START_NS, (pixels[..., order] if order else pixels).astype(dtype), encoding, padding)
        )
    settings = {**bags.RIG, "source.bit_depth": 12 if bits == 12 else "auto"}
    run = bags.play(bags.write(tmp_path / "bag", kind, entries), settings)
    assert run.on("pyramid")[0].left == (expected := bags.play(tmp_path / "folder", settings).on("pyramid")[0]).left
    assert run.on("pyramid")[0].right == expected.right


@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "YUYV", "nv12", "nv21", "nv24"])
def test_yuv_gives_its_luma(tmp_path, expected, encoding):
    entries = bags.pairs(FRAMES)
    for entry in entries:
        luma = entry.fields["data"]
        if encoding.startswith("nv"):
            data = np.r_[luma, ~luma, ~luma][: len(luma) * (6 if encoding == "nv24" else 3) // 2]
        else:
            data = np.c_[(~luma, luma) if encoding in ("yuv422", "uyvy") else (luma, ~luma)].ravel()
        step = bags.WIDTH if encoding in ("nv12", "nv24") else len(data) // bags.HEIGHT
        entry.fields.update(encoding=encoding, data=data, step=step)
    bags.assert_same(bags.play(bags.write(tmp_path / "bag", "mcap", entries), bags.RIG), expected)


@pytest.mark.parametrize(
    ("period_ms", "apart_ms", "setting", "count"),
    [(100, 7, "auto", 5), (100, 11, "auto", 4), (100, 7, 5, 4), (20, 4, "auto", 5)],
)
def test_the_tolerance_follows_the_period(tmp_path, period_ms, apart_ms, setting, count):
    entries = bags.pairs(range(5))
    for number, entry in enumerate(entries):
        entry.stamp_ns = bags.START_NS + (number // 2 * period_ms + (number == 5) * apart_ms) * 10**6
    run = bags.play(bags.write(tmp_path / "bag", "ros1", entries), {**bags.RIG, "source.pair_tolerance_ms": setting})
    assert len(run.on("pose")) == count


@pytest.mark.parametrize(
    ("kind", "suffix", "format_name"), [("ros1", ".png", "png"), ("sqlite3", ".jpg", "bgr8; jpeg compressed bgr8")]
)
def test_compressed_images(tmp_path, kind, suffix, format_name):
    entries = bags.infos()
    for frame in range(3):
        for side, name in enumerate(("left", "right")):
            grey = bags.picture(frame, side)
            data = cv2.imencode(suffix, np.dstack([grey // 2, grey, 255 - grey // 3]))[1].tobytes()
            (tmp_path / "folder" / name).mkdir(parents=True, exist_ok=True)
            (tmp_path / "folder" / name / f"{bags.time_ns(frame)}{suffix}").write_bytes(data)
            entries.append(bags.compressed(f"{bags.TOPICS[side]}/compressed", bags.time_ns(frame), data, format_name))
    bags.assert_same(bags.play(bags.write(tmp_path / "bag", kind, entries)), bags.play(tmp_path / "folder", bags.RIG))


def test_first_count_and_loop(tmp_path, folder):
    settings = {**bags.RIG, "source.first": 5, "source.count": 12, "source.loop": "true"}
    run = bags.play(bags.write(tmp_path / "bag", "ros1-lz4", bags.pairs(FRAMES)), settings)
    assert harness.indices(run.messages, "pose") == list(range(5, 17))
    bags.assert_same(run, bags.play(folder, settings))


@pytest.mark.parametrize("seed", range(3))
def test_messages_that_are_shuffled_dropped_and_repeated(tmp_path, seed):
    random, entries = np.random.default_rng(seed), bags.pairs(range(24))
    for index in sorted(random.choice(len(entries), 4, replace=False), reverse=True):
        del entries[index]
    for entry in entries:
        side = bags.TOPICS.index(entry.topic)
        entry.stamp_ns += side * 1_000_000
        bags.write_file(tmp_path / "folder", side, entry.stamp_ns, entry.fields["data"].reshape(bags.HEIGHT, -1))
    entries += entries[10:13]
    random.shuffle(entries)
    run = bags.play(bags.write(tmp_path / "bag", "ros1-lz4", entries), bags.RIG)
    bags.assert_same(run, expected := bags.play(tmp_path / "folder", bags.RIG))
    assert run.on("session")[-1].frames_skipped == expected.on("session")[-1].frames_skipped > 0


@pytest.mark.parametrize("step_ns", [3600 * 10**9, 625_000_000, 13 * bags.PERIOD_NS])
def test_a_clock_that_steps_back_keeps_the_order_of_recording(tmp_path, step_ns):
    entries = bags.pairs(range(24))
    for entry in entries[32:]:
        entry.stamp_ns -= step_ns
    run = bags.play(bags.write(tmp_path / "bag", "mcap", entries), bags.RIG)
    assert [pose.frame.time_ns for pose in run.on("pose")] == [entry.stamp_ns for entry in entries[::2]]
    assert run.stderr.count("steps back") == 1


def test_zero_stamps(tmp_path):
    entries = bags.pairs(range(4))
    entries[0].stamp_ns = entries[1].stamp_ns = 0
    run = bags.play(bags.write(tmp_path / "first", "ros1", entries), bags.RIG, exit_code=3)
    assert [pose.frame.time_ns for pose in run.on("pose")] == [bags.time_ns(frame) for frame in (1, 2, 3)]
    assert "stamps are zero" in run.stderr
    for number, entry in enumerate(entries):
        entry.stamp_ns = number // 2 * bags.PERIOD_NS
    assert bags.play(bags.write(tmp_path / "counted", "ros1", entries), bags.RIG).on("pose")[0].frame.time_ns == 0
    for entry in entries:
        entry.stamp_ns = 0
    message = bags.refusal(bags.write(tmp_path / "all", "ros1", entries, arrivals_ns=[5] * len(entries)), 3, bags.RIG)
    assert f"header stamps of {bags.TOPICS[0]} are all zero" in message


def test_real_kitti_images(tmp_path):
    sequence = harness.data_path("kitti/sequences/06")
    expected = bags.play(sequence, {"source.count": 3})
    projections = [np.array(line.split()[1:], float) for line in (sequence / "calib.txt").read_text().splitlines()[:2]]
    entries = [
        bags.camera_info(bags.INFO_TOPICS[side], side, p=p, k=p.reshape(3, 4)[:, :3], width=1226, height=370)
        for side, p in enumerate(projections)
    ]
    for frame, pose in enumerate(expected.on("pose")):
        for side, topic in enumerate(bags.TOPICS):
            pixels = cv2.imread(str(sequence / f"image_{side}" / f"{frame:06}.png"), cv2.IMREAD_UNCHANGED)
            entries.append(bags.image(topic, pose.frame.time_ns, pixels, padding=6))
    bags.assert_same(bags.play(bags.write(tmp_path / "bag", "mcap-storage", entries)), expected)


def test_real_euroc_images_with_the_datasets_calibration(tmp_path):
    cameras = [harness.data_path(f"euroc/V1_01_easy/mav0/cam{side}") for side in (0, 1)]
    entries = [
        bags.image(f"/{camera.name}/image_raw", int(file.stem), cv2.imread(str(file), cv2.IMREAD_UNCHANGED))
        for camera in cameras
        for file in sorted(camera.glob("data/*.png"))[:3]
    ]
    settings = {"camera.calibration": f"[{cameras[0]}/sensor.yaml, {cameras[1]}/sensor.yaml]"}
    run = bags.play(bags.write(tmp_path / "bag", "ros1-lz4", entries), settings)
    bags.assert_same(run, bags.play(cameras[0].parent, {"source.count": 3, "imu.enabled": "false"}))

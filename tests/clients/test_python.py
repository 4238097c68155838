"""The Python client against the real slamd: frames, recordings, control, keys, and the manual's examples."""

import contextlib
import dataclasses
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
from mcap.reader import NonSeekingReader
from mcap.writer import CompressionType, Writer
from scipy.spatial.transform import Rotation

import controlling
import harness
import recordings
import slamd

WAIT = {"timeout": harness.TIMEOUT_S}


@pytest.fixture(autouse=True)
def own_control_folder(monkeypatch, socket_path):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(socket_path.parent))


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return controlling.dataset(tmp_path_factory.mktemp("wall"))


@contextlib.contextmanager
def running(endpoint, *arguments):
    with harness.Process(*arguments, "--endpoint", endpoint, "--wait-for", 1, "--speed", "max") as process:
        process.wait_for_log("waiting for 1 subscriber")
        yield process


def plain(value):
    """Comparable with ==."""
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray):
        assert not value.flags.writeable and value.flags.aligned
        return value.dtype, value.shape, value.tobytes()
    return [plain(item) for item in value] if isinstance(value, tuple) else value


def test_live_and_recorded_frames_are_the_same_and_hold_what_was_sent(dataset, any_endpoint, tmp_path):
    path = tmp_path / "run.mcap"
    with running(any_endpoint, *dataset, "--record", path, *recordings.topics(slamd.TOPICS)) as process:
        stream = slamd.subscribe(any_endpoint, slamd.TOPICS, **WAIT)
        frames = list(stream)
        assert process.wait() == 0
    assert (stream.session.state, stream.session.frames_published) == (slamd.SessionState.FINISHED, 12)
    assert [(frame.index, frame.gap, frame.jumped, frame.missing) for frame in frames] == [
        (index, 0, False, ()) for index in range(12)
    ]
    assert [plain(frame) for frame in slamd.read(path)] == [plain(frame) for frame in frames]
    assert all(bool(frame.keyframe) == frame.pose.is_keyframe for frame in frames)

    sent = {topic: harness.values(recordings.read(path), topic)[0] for topic in recordings.ALL_TOPICS}
    first = frames[0]
    pairs = [(getattr(first, topic), sent[topic]) for topic in ("stereo", "tracks", "images")]
    pairs += [(first.features.left, sent["features"].left), (first.features.right, sent["features"].right)]
    pairs += [(first.pyramid.right[1], sent["pyramid"].right[1]), (first.keyframe.stereo, sent["keyframe"].stereo)]
    for ours, theirs in pairs:
        arrays = [(field.name, value) for field, value in theirs.ListFields() if isinstance(value, bytes)]
        assert arrays and all(getattr(ours, name).tobytes() == value for name, value in arrays)
    assert first.images.left.shape == first.pyramid.left[0].dx.shape == (first.rig.height, first.rig.width)
    assert np.array_equal(first.features.left.xy[first.stereo.left_index], first.stereo.uvu[:, :2])
    np.testing.assert_allclose(first.rig.triangulate(first.stereo.uvu), first.stereo.xyz, rtol=1e-4, atol=1e-5)


def test_int8_descriptors_and_opencv_keypoints(dataset, tmp_path):
    sets = []
    for kind in ("float32", "int8"):
        flags = harness.settings({"source.count": 1, "surf.descriptors": kind})
        assert recordings.record(tmp_path / f"{kind}.mcap", *dataset, *flags).returncode == 0
        sets.append(next(slamd.read(tmp_path / f"{kind}.mcap", "features")).features.left)
    floats, integers = sets
    assert floats.descriptors is floats.raw_descriptors
    assert (integers.raw_descriptors.dtype, integers.descriptors.dtype) == (np.int8, np.float32)
    np.testing.assert_allclose(integers.descriptors, floats.descriptors, atol=0.51 / 127)
    points = floats.to_opencv()
    assert len(points) == floats.count > 20
    assert np.array_equal(cv2.KeyPoint.convert(points), floats.xy)
    for ours, theirs in [(name, name) for name in ("size", "angle", "response", "octave")] + [
        ("laplacian", "class_id")
    ]:
        assert getattr(floats, ours).tolist() == [getattr(point, theirs) for point in points]


def test_poses_as_matrices():
    turn, tilt = Rotation.from_rotvec([0.3, -1.2, 2.0]), Rotation.from_rotvec([0.1, 0.2, -0.05])
    pose = slamd.Pose(slamd.PoseState.TRACKING, np.array([1.0, 2, 3]), turn.as_quat(), np.eye(6), 0, 0, False)
    rig = slamd.Rig(8, 6, 5, 7, 4, 3, 0.1, tilt.as_matrix())
    in_left = np.array([0.5, -1, 4])
    in_world = [*(turn.apply(in_left) + pose.position), 1]
    np.testing.assert_allclose(pose.matrix() @ [*in_left, 1], in_world)
    np.testing.assert_allclose(pose.rectified_matrix(rig) @ [*tilt.apply(in_left), 1], in_world)
    points = rig.triangulate(np.array([[6, 1, 5], [6, 1, 6], [6, 1, np.nan]], np.float32))
    np.testing.assert_allclose(rig.camera_matrix() @ points[0] / points[0, 2], [6, 1, 1])
    assert np.isnan(points[1:]).all()


def test_control_steers_a_run_that_it_finds(dataset, socket_path):
    endpoint = f"ipc://{socket_path}"
    with pytest.raises(slamd.Unreachable, match="no slamd of yours is running"):
        slamd.Control()
    with running(endpoint, *dataset, "--paused") as process, slamd.subscribe(endpoint, **WAIT) as stream:
        control = slamd.Control(**WAIT)
        status = control.status()
        assert (status["pid"], status["session"]) == (process.popen.pid, stream.session.id)
        assert set(status) == set(slamd.Status.__annotations__)
        control.step(2)
        assert [next(stream).index for _ in range(2)] == [0, 1]  # while paused, so neither waited for a third
        control.seek(np.uint64(7))
        control.step()
        frame = next(stream)
        assert (frame.index, frame.jumped, frame.pose.segment) == (7, True, 1)
        with pytest.raises(slamd.Refused, match="99"):
            control.seek(99)
        assert [control.speed(speed)["speed"] for speed in ("max", 0.001)] == ["max", 0.001]
        assert [control.play()["state"], control.pause()["state"]] == ["playing", "paused"]
        control.stop()
        list(stream)
        assert stream.session.state is slamd.SessionState.STOPPED
        assert process.wait() == 0
    with pytest.raises(slamd.Unreachable, match="no slamd of yours listens"):
        control.status()


def test_control_among_several_runs(dataset, socket_path):
    with (
        running(f"ipc://{socket_path}1", *dataset) as one,
        running(f"ipc://{socket_path}2", *dataset, "--paused") as two,
    ):
        with pytest.raises(slamd.UsageError, match="2 slamds are running"):
            slamd.Control()
        with slamd.subscribe(f"ipc://{socket_path}2", **WAIT) as stream:
            assert slamd.Control(session=stream.session.id, **WAIT).status()["pid"] == two.popen.pid
        one.popen.kill()
        one.wait()
        assert slamd.Control(**WAIT).status()["pid"] == two.popen.pid
        (socket_path.parent / "slamd").chmod(0o755)
        with pytest.raises(slamd.Unreachable, match="mode 700"):
            slamd.Control()


def test_control_without_an_answer():
    with pytest.raises(slamd.Timeout, match="no answer from tcp://.* within 0.1 s"):
        slamd.Control(harness.free_endpoint(), timeout=0.1).status()


def test_a_killed_slamd_is_noticed_and_its_successor_can_be_followed(dataset, any_endpoint):
    ids = set()
    for _ in range(2):
        with running(any_endpoint, *dataset, "--paused") as process, slamd.subscribe(any_endpoint, **WAIT) as stream:
            ids.add(stream.session.id)
            slamd.Control(**WAIT).step(2)
            assert [next(stream).index for _ in range(2)] == [0, 1]
            process.popen.kill()
            with pytest.raises(slamd.Disconnected, match="went away"):
                next(stream)
    assert len(ids) == 2


def test_a_slow_reader_loses_nothing_after_slamd_has_gone(dataset, any_endpoint):
    with running(any_endpoint, *dataset) as process, slamd.subscribe(any_endpoint, "pose", queue=99, **WAIT) as stream:
        assert process.wait() == 0
        assert [frame.index for frame in stream] == list(range(12))


@pytest.fixture
def keys(tmp_path):
    for name in ("robot", "laptop", "stranger"):
        assert harness.command("keygen", name, cwd=tmp_path).returncode == 0
    return lambda key, server_key: {"key": key and tmp_path / key, "server_key": server_key and tmp_path / server_key}


def test_keys_admit_and_refusals_say_why(dataset, keys, tmp_path):
    endpoint, control = harness.free_endpoint(), harness.free_endpoint()
    security = {"security.key": tmp_path / "robot.key_secret", "security.clients": tmp_path / "laptop.key"}
    with running(endpoint, *dataset, "--paused", *harness.settings({**security, "control.endpoint": control})):
        for wrong, words in [
            (keys(None, None), "clients with keys|needs keys"),
            (keys("stranger.key_secret", "robot.key"), "does not admit this client"),
            (keys("laptop.key_secret", "stranger.key"), "the server key is its own"),
        ]:
            with pytest.raises(slamd.Unreachable, match=words):
                next(slamd.subscribe(endpoint, **wrong, **WAIT))
            with pytest.raises(slamd.Unreachable, match=words):
                slamd.Control(control, **wrong, **WAIT).status()
        right = keys("laptop.key_secret", "robot.key")
        stream = slamd.subscribe(endpoint, **right, **WAIT)
        slamd.Control(control, **right, **WAIT).play()
        assert len(list(stream)) == 12


def test_wrong_key_files(keys, tmp_path, socket_path):
    (tmp_path / "stranger.key_secret").chmod(0o644)
    (tmp_path / "notes").write_text("public-key\n")
    for key, server_key, words in [
        ("laptop.key_secret", None, "go together"),
        ("laptop.key", "robot.key", "a public key only"),
        ("laptop.key_secret", "robot.key_secret", "holds a secret key"),
        ("stranger.key_secret", "robot.key", "chmod 600"),
        ("absent", "robot.key", "absent is no file"),
        ("laptop.key_secret", "notes", "holds no CURVE key"),
    ]:
        with pytest.raises(slamd.UsageError, match=words):
            slamd.subscribe(f"ipc://{socket_path}", **keys(key, server_key))
    with pytest.raises(slamd.UsageError, match="what was given is no file"):
        slamd.subscribe(f"ipc://{socket_path}", key="k" * 40, server_key="s" * 40)


def rewritten(path, topics, version="1", declares_late=True, **options):
    """The sample recording as another tool would write it, which may declare each channel when it is first used."""
    with recordings.VERSION_1.open("rb") as source, path.open("wb") as file:
        writer, channels = Writer(file, **options), {}
        writer.start()
        writer.add_metadata("slamd", {"format_version": version})
        messages = list(NonSeekingReader(source).iter_messages(topics, log_time_order=False))
        for each in messages:
            for schema, channel, _ in [each] if declares_late else messages:
                if channel.topic not in channels:
                    schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
                    channels[channel.topic] = writer.register_channel(channel.topic, "protobuf", schema_id)
            _, channel, message = each
            writer.add_message(channels[channel.topic], message.log_time, message.data, message.publish_time)
        writer.finish()
    return path


def test_a_recording_offers_what_it_holds(tmp_path):
    path = rewritten(tmp_path / "run.mcap", ["session", "tracks", "keyframe"], compression=CompressionType.LZ4)
    with slamd.read(path) as stream:
        assert stream.session.topics == ("session", "tracks", "keyframe")
        assert [(bool(each.tracks), bool(each.keyframe), each.pose, each.missing) for each in stream] == [
            (True, index == 0, None, ()) for index in range(3)
        ]
    with pytest.raises(slamd.InputError, match="has no images, only tracks, keyframe"):
        next(slamd.read(path, "images"))


def test_a_recording_cut_anywhere_gives_its_frames_and_then_says_so(tmp_path):
    whole = rewritten(tmp_path / "whole.mcap", ["session", "pose"], declares_late=False, chunk_size=1).read_bytes()
    path, counts = tmp_path / "cut.mcap", []
    with pytest.raises(slamd.Damaged, match="cut short"):
        path.write_bytes(whole[:100])
        slamd.read(path)
    for size in range(8, len(whole), 23):
        path.write_bytes(whole[:size])
        frames = []
        with contextlib.suppress(slamd.InputError):
            frames.extend(stream := slamd.read(path))
            assert stream.session.state is slamd.SessionState.FINISHED
        assert [frame.index for frame in frames] == list(range(len(frames)))
        counts.append(len(frames))
    assert counts == sorted(counts) and {0, 2, 3} <= set(counts)


def test_a_recording_of_a_killed_slamd(dataset, socket_path, tmp_path):
    path, endpoint = tmp_path / "run.mcap", f"ipc://{socket_path}"
    with running(endpoint, *dataset, "--set", "source.loop=true", "--record", path):
        for _ in slamd.subscribe(endpoint, "pose", **WAIT):
            if path.stat().st_size > 100_000 and recordings.info(path, 3)["frames"]:
                break
    frames = []
    with pytest.raises(slamd.Damaged, match="is cut short"):
        frames.extend(slamd.read(path))
    assert len(frames) == recordings.info(path, 3)["frames"] > 0
    assert not any(frame.missing or frame.gap for frame in frames)


def test_files_that_are_no_sound_recording(tmp_path):
    flipped = bytearray(recordings.VERSION_1.read_bytes())
    flipped[len(flipped) // 2] ^= 1
    (tmp_path / "flipped").write_bytes(flipped)
    (tmp_path / "empty").touch()
    for path, words in [
        (tmp_path / "absent", "No such file"),
        (tmp_path, "a folder without a recording"),
        (tmp_path / "empty", "not an MCAP file"),
        (tmp_path / "flipped", "is damaged"),
        (rewritten(tmp_path / "bag", ["pose"]), "holds no session of slamd"),
        (rewritten(tmp_path / "later", None, version="2"), "format version 2"),
    ]:
        with pytest.raises(slamd.InputError, match=words):
            list(slamd.read(path))


def test_the_manuals_examples(dataset, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (harness.ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(examples) == 4
    outputs = []
    for code in examples:
        endpoint, record = harness.free_endpoint(), [] if outputs else ["--record", tmp_path / "run.mcap"]
        with running(endpoint, *dataset, *record, *["--paused"] * ("Control" in code)) as process:
            command = [sys.executable, "-W", "error", "-c", code.replace(slamd.DEFAULT_ENDPOINT, endpoint)]
            outputs.append(subprocess.check_output(command, cwd=tmp_path, text=True, **WAIT).splitlines())
            assert "subscribe" not in code or process.wait() == 0
    assert [line.split()[0] for line in outputs[0]] == [str(index) for index in range(12)]
    assert len(outputs[1]) == 11 and all(int(line.split()[1]) > 10 for line in outputs[1])
    assert outputs[2] == ["FINISHED 12"]
    assert outputs[3] == ["[5, 6, 7]"]

"""slamd.Frontend and libslamd behind it, against the daemon on the same rendered images."""

import dataclasses
import json
import logging
import pickle
import shutil
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest

import harness
import slamd

WIDTH, HEIGHT, COUNT, PERIOD_NS = 160, 120, 8, 50_000_000
RIG = {"fx": 120.0, "fy": 120.0, "cx": 79.5, "cy": 59.5, "baseline": 0.12, "width": WIDTH, "height": HEIGHT}
CONFIG = {"camera": RIG, "device": "cpu"}
FLAGS = ["--device=cpu", *harness.settings({f"camera.{key}": value for key, value in RIG.items()})]

pytestmark = pytest.mark.usefixtures("built_library")


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "pairs"
    result = harness.command("sample", folder, "--layout=folders", f"--frames={COUNT}", *FLAGS)
    assert result.returncode == 0, result.stderr
    sides = ([cv2.imread(str(path), 0) for path in sorted((folder / side).iterdir())] for side in ("left", "right"))
    return list(zip(*sides))


def daemon_frames(folder, pairs, *flags):
    """A side that is None has no file."""
    for index, pair in enumerate(pairs):
        for side, image in zip(("left", "right"), pair):
            (folder / "in" / side).mkdir(parents=True, exist_ok=True)
            assert image is None or cv2.imwrite(str(folder / "in" / side / f"{index:06}.png"), image)
    topics = f"--set=record.topics=[{', '.join(slamd.TOPICS)}]"
    outputs = ["--endpoint=none", "--record", folder / "run.mcap", "--trajectory", folder / "poses.txt", topics]
    result = harness.command(folder / "in", "--speed=max", *FLAGS, *outputs, *flags)
    assert result.returncode == 0, result.stderr
    return list(slamd.read(folder / "run.mcap", slamd.TOPICS))


@pytest.fixture(scope="module")
def daemon_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("daemon")


@pytest.fixture(scope="module")
def expected(daemon_folder, pairs):
    frames = daemon_frames(daemon_folder, pairs)
    assert frames[-1].pose.state is slamd.PoseState.TRACKING and np.linalg.norm(frames[-1].pose.position) > 0.05
    return frames


def contents(value):
    """All of a frame but its session, with each array as its type, its shape and its bytes."""
    if isinstance(value, np.ndarray):
        assert not value.flags.writeable
        return value.dtype, value.shape, value.tobytes()
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.name != "session"]
        return type(value), {name: contents(getattr(value, name)) for name in names}
    return [contents(item) for item in value] if isinstance(value, (list, tuple)) else value


def track_all(pairs, config=CONFIG, topics=slamd.TOPICS, **options):
    with slamd.Frontend(config, topics, **options) as frontend:
        return [frontend.track(index * PERIOD_NS, *pair) for index, pair in enumerate(pairs)]


def take_rest(frontend):
    frontend.finish()
    return list(iter(frontend.next, None))


def test_track_gives_the_daemons_frames_byte_for_byte(pairs, expected):
    frames = track_all(pairs)
    assert contents(frames) == contents(expected)
    ours, theirs = frames[0].session, expected[0].session
    assert (contents(ours.rig), ours.topics, ours.device) == (contents(theirs.rig), theirs.topics, theirs.device)


def test_it_gives_the_daemons_binary_features(pairs, tmp_path):
    frames = track_all(pairs[:2], {**CONFIG, "binary": {"enabled": True}})
    assert frames[0].features.right.is_binary and frames[0].keyframe.keypoints.is_binary
    assert contents(frames) == contents(daemon_frames(tmp_path, pairs[:2], "--set=binary.enabled=true"))


def test_with_an_imu_it_gives_the_daemons_rig_samples_and_poses(pairs, tmp_path):
    imu, log = {"from_left": np.eye(4).ravel().tolist(), "time_offset_ms": 2}, tmp_path / "imu.csv"
    times_ns = range(0, COUNT * PERIOD_NS, PERIOD_NS // 10)
    log.write_text("".join(f"{10**18 + time_ns},0,{time_ns * 1e-10},0,0,-9.8,0.1\n" for time_ns in times_ns))
    (tmp_path / "in").mkdir()
    (tmp_path / "in/times.txt").write_text("".join(f"{10**9}.{time_ns:09}\n" for time_ns in times_ns[::10]))
    flags = harness.settings({f"imu.{key}": value for key, value in {**imu, "source": log}.items()})
    expected, frames = daemon_frames(tmp_path, pairs, *flags), []
    assert [frame.imu.count for frame in expected] == [1] + [10] * (COUNT - 1)
    with slamd.Frontend(CONFIG | {"imu": imu}, slamd.TOPICS) as frontend:
        for frame, pair in zip(expected, pairs):
            for sample in zip(frame.imu.time_ns.tolist(), frame.imu.gyro, frame.imu.accel):
                frontend.push_imu(*sample)
            frames.append(frontend.track(frame.time_ns, *pair))
    assert contents(frames) == contents(expected) and contents(frames[0].rig) == contents(expected[0].rig)


@pytest.mark.parametrize("topics", [None, ["pose"], ["keyframe"], ["stereo", "tracks"], ["features"]])
def test_only_the_topics_asked_for_come(pairs, expected, topics):
    unwanted = dict.fromkeys(set(slamd.TOPICS) - set(topics) if topics else ["pyramid", "images"])
    assert contents(track_all(pairs[:3], topics=topics)) == contents(
        [dataclasses.replace(frame, **unwanted) for frame in expected[:3]]
    )


@pytest.mark.parametrize("queue", [1, 5])
def test_a_full_queue_is_busy_and_loses_nothing(pairs, expected, queue):
    frames, refusals = [], 0
    with slamd.Frontend(CONFIG, slamd.TOPICS, queue=queue) as frontend:
        for index, pair in enumerate(pairs):
            frontend.push_imu(index * PERIOD_NS, [0, 0, 0], np.array([0, 0, 9.8], np.float32))
            left, right = (image.copy() for image in pair)
            if index >= queue:
                with pytest.raises(slamd.Busy, match="queue is full"):
                    frontend.push(index * PERIOD_NS, left, right)
                refusals += frontend.is_usable
                frames.append(frontend.next())
            frontend.push(index * PERIOD_NS, left, right)
            left[:] = right[:] = 0
        with pytest.raises(slamd.Busy, match="has not been taken"):
            frontend.track(0, *pairs[0])
        frontend.flush()
        frames += [frontend.next(timeout=0) for _ in range(frontend.in_flight)]
        with pytest.raises(slamd.Timeout, match="no frame is in flight"):
            frontend.next()
    assert refusals == COUNT - queue and contents(frames) == contents(expected)


@pytest.mark.parametrize("imu", [{}, {"from_left": np.eye(4).tolist()}])
def test_pushed_samples_are_used_if_the_config_places_the_imu(pairs, caplog, imu):
    with slamd.Frontend({**CONFIG, "imu": imu}, slamd.TOPICS if imu else None) as frontend:
        for index, pair in enumerate(pairs[:2]):
            frontend.push_imu(index * PERIOD_NS, [0, 0, index], [0, -9.8, 0])
            frame = frontend.track(index * PERIOD_NS, *pair)
    assert caplog.text.count("set imu.from_left") == (0 if imu else 1)
    assert (frame.imu and frame.imu.gyro.tolist()) == ([[0, 0, 1]] if imu else None)


@pytest.mark.parametrize(
    ("leads_s", "offset_ms", "warning_count"),
    [([0.8, 0.9], 0, 0), ([0, 60], 0, 0), ([4.9, 5], 5000, 0), ([2, 2.1], 0, 1)],
)
def test_samples_pushed_too_far_ahead_are_warned_of_once(pairs, caplog, leads_s, offset_ms, warning_count):
    imu = {"from_left": np.eye(4).tolist(), "time_offset_ms": offset_ms}
    with slamd.Frontend({**CONFIG, "imu": imu}, ["pose"]) as frontend:
        for index, pair in enumerate(pairs[:2]):
            for lead_s in leads_s:
                frontend.push_imu(index * PERIOD_NS + round(lead_s * 1e9), [0, 0, 0], [0, -9.8, 0])
            frontend.track(index * PERIOD_NS, *pair)
    assert caplog.text.count("s ahead of frame") == caplog.text.count("pushed 2.0 s ahead of frame 0") == warning_count


def test_one_thread_pushes_while_another_takes(pairs, expected):
    frames = []
    with slamd.Frontend(CONFIG, slamd.TOPICS, queue=COUNT) as frontend:
        taker = threading.Thread(target=lambda: frames.extend(iter(frontend.next, None)))
        taker.start()
        for index, pair in enumerate(pairs):
            frontend.push(index * PERIOD_NS, *pair)
        frontend.finish()
        taker.join()
        assert (frontend.session.state, frontend.session.frames_published) == (slamd.SessionState.FINISHED, COUNT)
    assert contents(frames) == contents(expected)


FORMS = {
    "padded": lambda grey: np.pad(grey, ((0, 0), (3, 8)))[:, 3:-8],
    "bottom up": lambda grey: grey[::-1].copy()[::-1],
    "by columns": np.asfortranarray,
    "one channel": lambda grey: grey[:, :, None],
    "colour": lambda grey: np.dstack([grey] * 3),
    "16 bits": lambda grey: grey * np.uint16(257),
    "big-endian": lambda grey: (grey * np.uint16(257)).astype(">u2"),
    "png": lambda grey: slamd.EncodedImage(cv2.imencode(".png", grey)[1], "png"),
    "message": lambda grey: slamd.EncodedImage(np.dstack([grey] * 4).tobytes(), "rgba8", WIDTH, HEIGHT, 4 * WIDTH),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_an_image_gives_the_same(pairs, expected, form):
    assert contents(track_all([map(FORMS[form], pair) for pair in pairs[:2]])) == contents(expected[:2])


def colour_filtered(grey):
    return (grey * np.tile([[1.0, 0.6], [0.6, 0.3]], (HEIGHT // 2, WIDTH // 2))).astype(np.uint8)


@pytest.mark.parametrize(
    "change",
    [lambda grey: grey * np.uint16(3) + 7000, colour_filtered, lambda grey: np.dstack([grey, grey // 2, 255 - grey])],
    ids=["narrow 16 bits", "mosaic", "colours"],
)
def test_pixels_are_converted_as_a_datasets_are(pairs, tmp_path, change):
    changed = [tuple(map(change, pair)) for pair in pairs[:3]]
    assert contents(track_all(changed)) == contents(daemon_frames(tmp_path, changed))


def test_images_are_paired_by_time_and_a_lone_one_is_skipped(pairs, tmp_path, caplog):
    pairs = [*pairs[:2], (pairs[2][0], None), *pairs[3:5], (None, pairs[5][1]), *pairs[6:]]
    arrivals = [(0, index) for index in range(4)] + [(1, index) for index in range(COUNT)] + [(0, 4), (0, 6), (0, 7)]
    with slamd.Frontend(CONFIG, slamd.TOPICS, queue=COUNT) as frontend:
        for camera, index in arrivals:
            if pairs[index][camera] is not None:
                image = FORMS[("png", "bottom up")[index % 2]](pairs[index][camera])
                frontend.push_image(camera, index * PERIOD_NS + camera * 3_000_000, image)
        frames = take_rest(frontend)
        assert frontend.session.frames_skipped == 2
    assert [frame.gap for frame in frames] == [0, 0, 1, 0, 1, 0] and "skipping frame 2" in caplog.text
    assert contents(frames) == contents(daemon_frames(tmp_path, pairs))


def test_cameras_on_different_clocks_are_refused(pairs):
    with slamd.Frontend(CONFIG) as frontend:
        with pytest.raises(slamd.UsageError, match="pair_tolerance_ms .* 20.000 ms after"):
            for index in range(16):
                for camera in (0, 1):
                    frontend.push_image(camera, index * PERIOD_NS + camera * 20_000_000, pairs[0][camera])
        assert take_rest(frontend) == []


@pytest.mark.parametrize("queue", [1, 4])
def test_features_are_right_whenever_they_are_first_read(pairs, expected, queue):
    frontend = slamd.Frontend(CONFIG, slamd.TOPICS, queue=queue)
    frames = [frontend.track(index * PERIOD_NS, *pairs[index]) for index in range(4)]
    assert np.array_equal(pickle.loads(pickle.dumps(frames[2].features)).right.xy, expected[2].features.right.xy)
    frontend.push(4 * PERIOD_NS, *pairs[4])
    frames += [frontend.next(), *(frontend.track(index * PERIOD_NS, *pairs[index]) for index in range(5, COUNT))]
    del frontend
    assert contents(frames) == contents(expected)


def test_a_segment_starts_on_request_and_where_the_clock_steps_far_back(pairs, expected):
    with slamd.Frontend(CONFIG, "pose") as frontend:
        frontend.new_segment()
        frames = [frontend.track(10**10, *pairs[5]), frontend.track(10**10 - 1, *pairs[6])]
        frames += [frontend.track(0, *pairs[0]), frontend.track(PERIOD_NS, *pairs[1])]
        frontend.new_segment()
        frames.append(frontend.track(2 * PERIOD_NS, *pairs[2]))
    assert [(frame.pose.segment, frame.jumped) for frame in frames] == [(0, 0), (0, 0), (1, 1), (1, 0), (2, 1)]
    assert not frames[2].pose.position.any() and not frames[4].pose.position.any()
    assert frames[3].pose.position == pytest.approx(expected[1].pose.position, abs=1e-3)


def test_bad_input_is_refused_and_changes_nothing(pairs, expected):
    left, right = pairs[1]
    cut_png = slamd.EncodedImage(cv2.imencode(".png", right)[1].tobytes()[:200], "png")
    with slamd.Frontend(CONFIG, slamd.TOPICS) as frontend:
        frames = [frontend.track(0, *pairs[0])]
        for words, call, *arguments in [
            ("right image is 160x119, but the rig's images are 160x120", frontend.track, 0, left, right[1:]),
            ("is float32", frontend.track, 0, left.astype(np.float32), right),
            ("is NoneType", frontend.push, 0, None, right),
            ("has 1 image", frontend.push, 0, left, None),
            ("is 0x120", frontend.push, 0, left[:, :0], right),
            ("whole number", frontend.track, 0.5, left, right),
            ("out of range", frontend.track, 2**62, left, right),
            ("give a number from", frontend.track, 2**64, left, right),
            ("cut short", frontend.track, 0, left, cut_png),
            ("'32FC1', .* mono8", frontend.push_image, 0, 0, slamd.EncodedImage(left, "32FC1", WIDTH, HEIGHT)),
            ("its rows need", frontend.push_image, 0, 0, slamd.EncodedImage(left, "bgr8", WIDTH, HEIGHT)),
            ("no camera 2", frontend.push_image, 2, 0, left),
            ("not finite", frontend.push_imu, 0, [0, np.nan, 0], [0, 0, 0]),
            ("three numbers", frontend.push_imu, 0, [0, 0], [0, 0, 0]),
        ]:
            with pytest.raises(slamd.UsageError, match=words):
                call(*arguments)
        frames.append(frontend.track(PERIOD_NS, left, right))
    assert contents(frames) == contents(expected[:2])
    with pytest.raises(slamd.UsageError, match="is closed"):
        frontend.track(0, left, right)


@pytest.mark.parametrize(
    ("config", "kind", "words"),
    [
        ({}, slamd.UsageError, "no calibration"),
        ("camera:\n  basline: 1", slamd.UsageError, "config text:2: .*'camera.baseline'"),
        ("absent.yaml", slamd.UsageError, "absent.yaml"),
        ({"camera": {"calibration": "absent.yaml"}}, slamd.UsageError, "absent.yaml"),
        ({**CONFIG, "tracking": {"enabled": False}}, slamd.UsageError, "gives none of pose"),
        ({**CONFIG, "device": "cuda:99"}, slamd.DeviceError, "cuda"),
        ({**CONFIG, "record": {"path": "/absent/run.mcap"}}, slamd.OutputError, "/absent/run.mcap"),
    ],
)
def test_a_bad_config_is_explained(config, kind, words):
    with pytest.raises(kind, match=words):
        slamd.Frontend(config, "pose")


def test_a_calibration_without_a_size_takes_the_first_frames(pairs, expected, tmp_path):
    rows = (f"P{side}: 120 0 79.5 {-14.4 * side} 0 120 59.5 0 0 0 1 0\n" for side in (0, 1))
    (tmp_path / "calib.txt").write_text("".join(rows))
    (tmp_path / "a: b.yaml").write_text("camera: {calibration: calib.txt, baseline: 0.12}\ndevice: cpu\n")
    assert contents(track_all(pairs[:2], tmp_path / "a: b.yaml")) == contents(expected[:2])


def test_it_writes_and_publishes_what_the_config_asks_for(pairs, expected, daemon_folder, tmp_path, socket_path):
    outputs = {
        "publish": {"endpoint": f"ipc://{socket_path}", "wait_for": 1},
        "record": {"path": tmp_path / "run.mcap", "topics": ["pose", "images"]},
        "trajectory": {"path": tmp_path / "poses.txt"},
    }
    published = []
    with slamd.Frontend(CONFIG | outputs, "tracks") as frontend:
        frontend.push(0, *pairs[0])
        with pytest.raises(slamd.Timeout):
            frontend.next(timeout=0.05)
        stream = slamd.subscribe(f"ipc://{socket_path}", slamd.TOPICS, timeout=harness.TIMEOUT_S)
        subscriber = threading.Thread(target=published.extend, args=[stream])
        subscriber.start()
        frames = [frontend.next(), *(frontend.track(n * PERIOD_NS, *pairs[n]) for n in range(1, COUNT))]
    subscriber.join()
    assert (stream.session.state, stream.session.id) == (slamd.SessionState.FINISHED, frames[0].session.id)
    assert contents(published) == contents(expected)
    for ours, topic in ((frames, "tracks"), (list(slamd.read(tmp_path / "run.mcap")), "pose")):
        assert [contents(getattr(f, topic)) for f in ours] == [contents(getattr(f, topic)) for f in expected]
    assert (tmp_path / "poses.txt").read_text() == (daemon_folder / "poses.txt").read_text()
    with pytest.raises(slamd.OutputError, match="run.mcap"):
        slamd.Frontend(CONFIG | outputs)


def test_an_output_that_fails_is_final(pairs, tmp_path):
    with slamd.Frontend(CONFIG | {"trajectory": {"path": tmp_path / "poses.txt"}}) as frontend:
        frontend.track(0, *pairs[0])
        (tmp_path / "poses.txt").unlink()
        for _ in range(2):
            with pytest.raises(slamd.OutputError, match="poses.txt"):
                frontend.finish()
        assert not frontend.is_usable and frontend.session.state is slamd.SessionState.FAILED


def with_faults(monkeypatch, tmp_path, expected, fault):
    """Returns the selector of the device that will fail. Each copy of the library counts its own calls."""
    device = expected[0].session.device
    faulty = harness.SLAMD.parent / "tests/faulty/libfaulty_frontend.so"
    monkeypatch.setenv("SLAMD_LIBRARY", shutil.copy(faulty, tmp_path))
    monkeypatch.setenv("SLAMD_FAULTS", f"{device} {fault}")
    return device


@pytest.mark.parametrize("fault", ["start 4", "finish 4", "track 4 gpu"])
@pytest.mark.parametrize("records", [False, True])
def test_the_last_devices_failure_comes_after_the_frames_before_it(
    monkeypatch, pairs, expected, tmp_path, fault, records
):
    config = CONFIG | {"device": with_faults(monkeypatch, tmp_path, expected, fault)}
    config |= {"record": {"path": tmp_path / "run.mcap"}} if records else {}
    frames = []
    with slamd.Frontend(config, slamd.TOPICS, queue=COUNT) as frontend:
        with pytest.raises(slamd.DeviceError, match="injected fault"):
            for index, pair in enumerate(pairs):
                frontend.push(index * PERIOD_NS, *pair)
            frontend.flush()
        assert not frontend.is_usable
        with pytest.raises(slamd.DeviceError, match="injected fault"):
            frames.extend(iter(frontend.next, None))
    assert 0 < len(frames) < COUNT and contents(frames) == contents(expected[: len(frames)])
    if records:
        with pytest.raises(slamd.SessionFailed, match="injected fault"):
            list(slamd.read(tmp_path / "run.mcap"))


def test_another_device_takes_over_with_the_same_bytes(monkeypatch, tmp_path, pairs, expected):
    device = with_faults(monkeypatch, tmp_path, expected, "finish 5")
    frames = track_all(pairs, CONFIG | {"device": [device, "cpu:scalar"]})
    assert (frames[0].session.device, frames[-1].session.device) == (device, "cpu:scalar")
    assert contents(frames) == contents(expected)


def test_two_front_ends_keep_their_results_and_logs_apart(pairs, expected, caplog):
    caplog.set_level(logging.INFO)
    with (
        slamd.Frontend(CONFIG, slamd.TOPICS, queue=COUNT, logger=logging.getLogger("sound")) as sound,
        slamd.Frontend(CONFIG, queue=COUNT, logger=logging.getLogger("swapped")) as swapped,
    ):
        for index, (left, right) in enumerate(pairs):
            sound.push(index * PERIOD_NS, left, right)
            swapped.push(index * PERIOD_NS, right, left)
        assert contents(take_rest(sound)) == contents(expected)
    assert {record.name for record in caplog.records if "using cpu" in record.message} == {"sound", "swapped"}
    (warning,) = (record for record in caplog.records if record.levelno == logging.WARNING)
    assert warning.name == "swapped" and "left and right are swapped" in warning.message


def run_python(code, *arguments, **options):
    words = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(words, capture_output=True, text=True, timeout=harness.TIMEOUT_S, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_by_default_it_opens_no_socket_writes_no_file_and_leaves_signals_alone(tmp_path):
    code = """
import json, os, signal, sys, numpy, slamd
def sockets(): return [fd for fd in os.scandir("/proc/self/fd") if os.readlink(fd.path).startswith("socket")]
def signals(): return [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]
__import__("threading").Thread(target=int).start()  # the C library sets up a signal of its own for the first thread
before = len(sockets()), signals()
with slamd.Frontend(json.loads(sys.argv[1])) as frontend:
    wall = numpy.random.default_rng(1).integers(0, 256, (30, 44), "u1").repeat(4, 0).repeat(4, 1)
    frontend.track(0, wall[:, :160], wall[:, 8:168])
    print((len(sockets()), signals()) == before, os.listdir(), "zmq" in sys.modules, "google.protobuf" in sys.modules)
"""
    assert run_python(code, json.dumps(CONFIG), cwd=tmp_path) == "True [] False False\n"


def test_a_lack_of_memory_is_an_error_at_any_limit():
    code = """
import json, resource, sys, slamd
slamd.library.load()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for mib in range(1, 1000, 7):
    resource.setrlimit(resource.RLIMIT_AS, (used + (mib << 20), -1))
    try:
        frontend = slamd.Frontend(json.loads(sys.argv[1]))
        break
    except slamd.DeviceError as error:
        print(error)
print(frontend.is_usable)
"""
    config = {"camera": RIG | {"width": 1200, "height": 900}, "device": "cpu", "threads": 1}
    *errors, last = run_python(code, json.dumps(config)).splitlines()
    assert last == "True" and len(errors) > 5 and all("memory" in line or "thread" in line for line in errors), errors


def test_a_missing_library_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("SLAMD_LIBRARY", str(tmp_path / "absent.so"))
    with pytest.raises(slamd.MissingExtra, match="absent.so.*SLAMD_LIBRARY"):
        slamd.Frontend(CONFIG)


@pytest.mark.parametrize(("split", "join"), [("side-by-side", np.hstack), ("top-bottom", np.vstack)])
def test_one_image_that_holds_both_sides(pairs, expected, split, join):
    with slamd.Frontend({**CONFIG, "source": {"split": split}}, topics=slamd.TOPICS) as frontend:
        with pytest.raises(slamd.UsageError, match="give that alone"):
            frontend.track(0, *pairs[0])
        with pytest.raises(slamd.UsageError, match="each half of the image is"):
            frontend.track(0, pairs[0][0])
        frames = [frontend.track(0, join(pairs[0]))]
        frontend.push(PERIOD_NS, join(pairs[1]))
        frontend.push_image(0, 2 * PERIOD_NS, join(pairs[2]))
        frames += take_rest(frontend)
    assert contents(frames) == contents(expected[:3])


def test_the_tolerance_follows_the_period_from_the_first_pair(pairs):
    with slamd.Frontend(CONFIG) as frontend:
        for index, apart_ms in enumerate([7, 7, 11, 9]):
            for camera in (0, 1):
                frontend.push_image(camera, (100 * index + apart_ms * camera) * 10**6, pairs[index][camera])
        assert [frame.index for frame in take_rest(frontend)] == [0, 1, 3]

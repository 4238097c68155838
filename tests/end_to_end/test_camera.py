"""V4L2 cameras: the real slamd against the mock driver."""

import contextlib
import errno
import json
import os
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

import bags
import harness
import mock_camera
import noise
import rigs
import scenes
from mock_camera import PERIOD_NS, START_NS

WIDTH, HEIGHT = 96, 64
RIG = noise.rig(WIDTH, HEIGHT)
WIDE = {"GREY": {(2 * WIDTH, HEIGHT): [20]}}
NARROW = {"GREY": {(WIDTH, HEIGHT): [20]}}
TWO = harness.settings({"source.left": "/dev/video0", "source.right": "/dev/v4l/by-id/video2"})
USB = {
    "MJPG": {(384, 128): [60, 30], (192, 64): [60, 30, 15]},
    "YUYV": {(384, 128): [5], (192, 64): [30, 15, 10]},
    "H264": {(192, 64): [120]},
}


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "v4l2_shim.so"
    source = harness.ROOT / "tests/camera/v4l2_shim.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library, source, "-ldl"], check=True)
    return library


class Bench:
    """Cameras, and slamd with the shim that reaches them."""

    def __init__(self, folder, shim):
        self.folder, self.cameras = folder, []
        self.env = {
            **os.environ,
            "LD_PRELOAD": str(shim),
            "MOCK_CAMERAS": str(folder),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def plug(self, modes, name="video0", **options):
        self.cameras.append(mock_camera.Camera(self.folder / name, modes, **options))
        return self.cameras[-1]

    def command(self, *arguments):
        return harness.command(*arguments, "--device", "cpu", "--endpoint", "none", env=self.env)

    @contextlib.contextmanager
    def play(self, *arguments, rig=RIG, topics=("features",)):
        endpoint = harness.free_endpoint()
        flags = ["--device", "cpu", "--endpoint", endpoint, "--wait-for", 1, *rig]
        with (
            harness.Process(*flags, *arguments, env=self.env) as slamd,
            harness.Subscriber(endpoint, [*topics, "session"]) as subscriber,
        ):
            slamd.wait_for_log("publishing")
            yield Live(slamd, subscriber)


class Live:
    def __init__(self, slamd, subscriber):
        self.slamd, self.subscriber, self.messages = slamd, subscriber, []

    def next(self, topic="features"):
        while True:
            self.messages.append(self.subscriber.receive())
            assert not self.messages[-1].ends_session, self.slamd.stderr
            if self.messages[-1].topic == topic:
                return self.messages[-1].value

    def end(self, stop=True):
        if stop:
            self.slamd.popen.send_signal(signal.SIGINT)
        self.messages += self.subscriber.receive_all(self.slamd)
        assert self.slamd.wait() == 0, self.slamd.stderr
        return harness.Run(0, self.slamd.stderr, self.messages)


@pytest.fixture
def bench(shim):
    with tempfile.TemporaryDirectory(prefix="slamd-") as folder:
        bench = Bench(Path(folder), shim)
        yield bench
        for camera in bench.cameras:
            if camera.thread.is_alive():
                camera.unplug()
        assert [camera.breaches for camera in bench.cameras] == [[]] * len(bench.cameras)


def sides(number):
    return [noise.image(2 * number + side, WIDTH, HEIGHT) for side in (0, 1)]


def wide(number):
    return np.hstack(sides(number))


def stamp(number):
    return START_NS + number * PERIOD_NS


def frames(run):
    return [(features.frame.index, features.frame.time_ns) for features in run.on("features")]


def keypoints(run):
    assert all(features.left.count and features.right.count for features in run.on("features"))
    return [(features.left, features.right) for features in run.on("features")]


def keypoints_from_folder(folder, pairs):
    return keypoints(harness.play(*scenes.write_pairs(folder, pairs), *RIG, "--device", "cpu"))


def as_sent(image, name):
    return cv2.imdecode(np.frombuffer(mock_camera.jpeg_of(image), np.uint8), 0) if name == "MJPG" else image


@contextlib.contextmanager
def filming(camera, image):
    """Sends frames for as long as slamd has the camera open."""

    def film():
        camera.wait_until(lambda: camera.start_count)
        for number in range(10**6):
            with camera.changed:
                camera.wait_until(lambda: not camera.session or len(camera.session.queued) == camera.session.count)
                if not camera.session:
                    return
                with contextlib.suppress(OSError):
                    camera.send(image, stamp(number))

    thread = threading.Thread(target=film, daemon=True)
    thread.start()
    yield
    thread.join(harness.TIMEOUT_S)


@pytest.mark.parametrize("name", ["GREY", "YUYV", "UYVY", "NV12", "YU12", "MJPG"])
def test_a_side_by_side_camera_gives_what_a_folder_does(bench, tmp_path, name):
    camera = bench.plug({name: WIDE["GREY"]}, padding=24)
    with bench.play("/dev/video0", "--set", "source.count=8") as live:
        for number in range(8):
            camera.send(wide(number), stamp(number))
            live.next()
        run = live.end(stop=False)
    assert frames(run) == [(number, stamp(number)) for number in range(8)]
    assert keypoints(run) == keypoints_from_folder(tmp_path, [np.hsplit(as_sent(wide(n), name), 2) for n in range(8)])


@pytest.mark.parametrize("name", ["YUYV", "MJPG"])
def test_a_camera_with_one_side_above_the_other(bench, tmp_path, name):
    camera = bench.plug({name: {(2 * WIDTH, HEIGHT): [20], (WIDTH, 2 * HEIGHT): [20]}}, padding=24)
    with bench.play("/dev/video0", "--set=source.count=1", "--set=source.split=top-bottom") as live:
        camera.send(np.vstack(sides(0)), stamp(0))
        run = live.end(stop=False)
    assert keypoints(run) == keypoints_from_folder(tmp_path, [np.vsplit(as_sent(np.vstack(sides(0)), name), 2)])


@pytest.mark.parametrize(
    ("name", "quantization", "colorspace", "is_limited"),
    [
        ("YUYV", mock_camera.LIMITED_RANGE, mock_camera.COLORSPACE_JPEG, True),
        ("YUYV", mock_camera.DEFAULT_RANGE, mock_camera.COLORSPACE_SRGB, True),
        ("NV12", mock_camera.DEFAULT_RANGE, mock_camera.COLORSPACE_JPEG, False),
        ("GREY", mock_camera.DEFAULT_RANGE, mock_camera.COLORSPACE_SRGB, False),
    ],
)
def test_limited_range_is_stretched(bench, tmp_path, name, quantization, colorspace, is_limited):
    camera = bench.plug({name: WIDE["GREY"]}, quantization=quantization, colorspace=colorspace)
    with bench.play("/dev/video0") as live:
        camera.send(wide(0), stamp(0))
        live.next()
        run = live.end()
    stretched = np.floor((wide(0) - 16.0) * 255 / 219 + 0.5).clip(0, 255).astype(np.uint8)
    assert keypoints(run) == keypoints_from_folder(tmp_path, [np.hsplit(stretched if is_limited else wide(0), 2)])


@pytest.mark.parametrize(
    ("name", "encoding", "gain", "offset"),
    [("Y16 ", "mono16", 2, 7800), ("BA81", "bayer_bggr8", 1, 0), ("GR16", "bayer_grbg16", 257, 0)],
)
def test_16_bit_and_bayer_frames_give_the_same_as_in_a_bag(bench, tmp_path, name, encoding, gain, offset):
    frame = wide(0).astype("u1" if gain == 1 else "u2") * gain + offset
    camera = bench.plug({name: WIDE["GREY"]})
    with bench.play("/dev/video0") as live:
        camera.send(frame, stamp(0))
        live.next()
        run = live.end()
    entries = [bags.image(topic, stamp(0), half, encoding) for topic, half in zip(bags.TOPICS, np.hsplit(frame, 2))]
    assert keypoints(run) == keypoints(harness.play(bags.write(tmp_path / "bag", "ros1", entries), *RIG))


@pytest.mark.parametrize("names", [("GREY", "YUYV"), ("MJPG", "MJPG")])
def test_two_cameras_are_paired_by_their_stamps(bench, tmp_path, names):
    left, right = bench.plug({names[0]: NARROW["GREY"]}), bench.plug({names[1]: NARROW["GREY"]}, "video2")
    paired = [1, 2, 4, 6, 9]
    with bench.play(*TWO) as live:
        for number in (0, 1, 2, 3, 4, 5, 6, 9):
            if number != 3:
                left.send(sides(number)[0], stamp(number), missed={4: 1, 9: 2}.get(number, 0))
            if number not in (0, 5):
                right.send(sides(number)[1], stamp(number) + 4_000_000, missed={6: 1, 9: 2}.get(number, 0))
            if number in paired:
                live.next()
        run = live.end()
    assert frames(run) == [(number, stamp(number)) for number in paired]
    assert run.on("session")[-1].frames_skipped == 3
    expected = [[as_sent(image, name) for image, name in zip(sides(number), names)] for number in paired]
    assert keypoints(run) == keypoints_from_folder(tmp_path, expected)


def test_two_cameras_have_the_sizes_that_their_calibration_states(bench, tmp_path):
    lenses = rigs.matrix(80, 80, 47, 31), rigs.matrix(80, 80, 41, 28)
    camera = rigs.Camera((WIDTH, HEIGHT), lenses, 2 * [4 * [0.0]], False, rigs.transform([0, 0, 0], [0.1, 0, 0]))
    first, second = rigs.euroc(camera)
    paths = rigs.save(tmp_path, [first, second.replace("[96, 64]", "[90, 61]")])
    left, right = bench.plug(NARROW), bench.plug({"GREY": {(WIDTH, HEIGHT): [20], (90, 61): [20]}}, "video2")
    with bench.play(*TWO, rig=["--set", f"camera.calibration=[{paths[0]}, {paths[1]}]"], topics=["images"]) as live:
        left.send(sides(0)[0], stamp(0))
        right.send(sides(0)[1][3:, 6:], stamp(0))
        images = live.next("images")
        assert [images.left, images.right] == [image[3:, 6:].tobytes() for image in sides(0)]


def test_cameras_that_run_apart_are_reported_once_and_the_cure_works(bench):
    left, right = bench.plug(NARROW), bench.plug(NARROW, "video2")
    with bench.play(*TWO) as live:
        for number in range(50):
            left.send(sides(0)[0], stamp(number))
            right.send(sides(0)[1], stamp(number) + 30_000_000)
        run = live.end()
    assert not frames(run)
    assert run.stderr.count("they are 20.0 ms apart") == 1 and "raise that to 28" in run.stderr

    for camera in (left, right):
        camera.wait_until(lambda camera=camera: not camera.session)
    with bench.play(*TWO, "--set", "source.pair_tolerance_ms=1000") as live:
        left.send(sides(0)[0], stamp(0))
        right.send(sides(0)[1], stamp(0) + 30_000_000)
        left.send(sides(0)[0], stamp(1))
        assert live.next().frame.time_ns == stamp(1)  # the nearer of the two


@pytest.mark.parametrize(
    ("settings", "chosen"),
    [
        ({}, ("YUYV", (192, 64), 30)),
        ({"source.rate": 15}, ("YUYV", (192, 64), 15)),
        ({"source.rate": 50}, ("MJPG", (192, 64), 60)),
        ({"source.rate": 90}, ("MJPG", (192, 64), 60)),
        ({"source.pixel_format": "mjpeg"}, ("MJPG", (192, 64), 30)),
        ({"camera.width": 192, "camera.height": 128}, ("MJPG", (384, 128), 30)),
        ({"camera.cx": 101, "camera.cy": 60}, ("MJPG", (384, 128), 30)),
    ],
)
def test_the_cheapest_mode_that_reaches_the_rate_is_chosen(bench, settings, chosen):
    camera = bench.plug(USB)
    with bench.play("/dev/video0", *harness.settings(settings)) as live:
        camera.wait_until(lambda: camera.start_count)
        assert (camera.format, camera.size, camera.rate) == chosen
        assert ("reaches only 60 Hz" in live.end().stderr) == (settings.get("source.rate") == 90)


@pytest.mark.parametrize(("stated", "size"), [("", (400, 300)), ("image_width: 96\nimage_height: 64\n", (192, 64))])
def test_a_camera_that_scales_takes_the_size_that_the_calibration_states(bench, tmp_path, stated, size):
    def matrix(name, rows, *values):
        return f"{name}: !!opencv-matrix\n  rows: {rows}\n  cols: {len(values) // rows}\n  dt: d\n  data: {[*values]}\n"

    lenses = [matrix(f"M{n}", 3, 90, 0, 50, 0, 90, 30, 0, 0, 1) + matrix(f"D{n}", 1, 0, 0, 0, 0, 0) for n in (1, 2)]
    pose = matrix("R", 3, 1, 0, 0, 0, 1, 0, 0, 0, 1) + matrix("T", 3, -0.1, 0, 0)
    (tmp_path / "rig.yml").write_text(f"%YAML:1.0\n{stated}{''.join(lenses)}{pose}")
    camera = bench.plug({"YUYV": {(400, 300): [60]}}, scales=True)
    with bench.play("/dev/video0", rig=["--set", f"camera.calibration={tmp_path}/rig.yml"]):
        camera.wait_until(lambda: camera.start_count)
        assert (camera.size, camera.rate) == (size, 20)


def test_a_camera_with_a_fixed_rate_and_two_buffers_plays(bench):
    camera = bench.plug({"GREY": {(192, 64): [25]}}, sets_rate=False, most_buffers=2)
    with bench.play("/dev/video0", *harness.settings({"source.first": 3, "source.count": 2})) as live:
        for number in range(5):
            camera.send(wide(number), stamp(number))
        run = live.end(stop=False)
    assert frames(run) == [(3, stamp(3)), (4, stamp(4))]
    assert "at 25 Hz" in run.stderr


@pytest.mark.parametrize(
    ("options", "settings", "exit_code", "words"),
    [
        (None, {}, 3, ["No such file", "v4l2-ctl --list-devices"]),
        ({"faults": {"open": errno.EACCES}}, {}, 3, ["`video` group"]),
        ({"faults": {"s_fmt": errno.EBUSY}}, {}, 3, ["another program", "fuser"]),
        ({"faults": {"reqbufs": errno.EBUSY}}, {}, 3, ["another program"]),
        ({"faults": {"streamon": errno.ENOSPC}}, {}, 3, ["bandwidth", "mjpeg"]),
        ({"faults": {"querycap": errno.ENOTTY}}, {}, 3, ["not a V4L2 camera"]),
        ({"abilities": mock_camera.CAP_META | mock_camera.CAP_STREAMING}, {}, 3, ["metadata node", "index0"]),
        ({"abilities": mock_camera.CAP_MPLANE | mock_camera.CAP_STREAMING}, {}, 3, ["single-planar", "Y4M"]),
        ({"most_buffers": 1}, {}, 3, ["no memory for 2 frames"]),
        ({"modes": {"H264": USB["H264"]}}, {}, 3, ["ffmpeg -f v4l2 -i /dev/video0", "not read by slamd: H264"]),
        ({"modes": {"GREY": {(191, 64): [20]}}}, {}, 3, ["cannot be halved"]),
        ({}, {"source.pixel_format": "grey"}, 2, ["source.pixel_format", "YUYV 384x128 to 5 Hz, 192x64 to 30 Hz"]),
        ({}, {"camera.width": 100, "camera.height": 64}, 2, ["100x64", "twice as wide", "MJPG 384x128 to 60 Hz"]),
    ],
)
def test_a_camera_that_cannot_be_used_is_refused_with_the_cure(bench, options, settings, exit_code, words):
    if options is not None:
        bench.plug(**{"modes": USB, **options})
    result = bench.command("/dev/video0", *RIG, *harness.settings(settings))
    assert result.returncode == exit_code, result.stderr
    assert all(word in result.stderr for word in words), result.stderr


def test_a_set_up_that_lacks_something_is_told_what(bench):
    bench.plug(NARROW)
    bench.plug({"GREY": {(48, 32): [20]}}, "video2")
    for arguments, exit_code, words in [
        (["/dev/video0"], 2, "camera.calibration"),
        ([*RIG, "--set", "source.left=/dev/video0"], 2, "must name two cameras"),
        ([*RIG, *TWO], 3, "must have one size"),
    ]:
        result = bench.command(*arguments)
        assert (result.returncode, words in result.stderr) == (exit_code, True), result.stderr


@pytest.mark.parametrize("name", ["YUYV", "MJPG"])
def test_damaged_frames_are_skipped_and_those_the_driver_lost_keep_their_index(bench, name):
    camera = bench.plug({name: WIDE["GREY"]})
    with bench.play("/dev/video0") as live:
        for number, damage in [(0, {}), (1, {"flags": mock_camera.FLAG_ERROR}), (2, {"cut": 500}), (3, {})]:
            camera.send(wide(number), stamp(number), **damage)
            camera.wait_until_drained()
        live.next(), live.next()
        camera.send(wide(7), stamp(7), missed=3)
        live.next()
        run = live.end()
    assert frames(run) == [(number, stamp(number)) for number in (0, 3, 7)]
    assert run.on("session")[-1].frames_skipped == 2
    assert run.stderr.count("skipping a frame") == 1


def test_the_oldest_frames_are_dropped_and_counted_while_paused(bench):
    camera = bench.plug(WIDE)
    control = f"ipc://{bench.folder}/control"

    def ctl(*words):
        result = harness.command("ctl", *words, "--endpoint", control)
        assert result.returncode == 0, result.stderr
        return result.stdout

    with bench.play("/dev/video0", "--set", f"control.endpoint={control}") as live:
        camera.send(wide(0), stamp(0))
        live.next()
        ctl("pause")
        for number in range(1, 40):
            camera.send(wide(number), stamp(number))
        camera.wait_until_drained()
        ctl("play")
        while live.next().frame.index != 39:
            pass
        status = json.loads(ctl("status"))
        run = live.end()
    assert frames(run) == [(number, stamp(number)) for number in (0, 38, 39)]
    assert status["frames_dropped"] == 37


def test_a_clock_that_steps_back_is_reported_once_and_times_keep_rising(bench):
    camera = bench.plug(WIDE)
    stamps = [stamp(number) for number in (0, 1, -9000, 3, 4, -5000, -4999, -4998, -8000, -7999)]
    with bench.play("/dev/video0", "--speed", 0.001) as live:
        for number, stamp_ns in enumerate(stamps):
            camera.send(wide(number), stamp_ns)
            live.next()
        run = live.end()
    indices, times = zip(*frames(run))
    assert indices == tuple(range(10))
    assert min(np.diff(times)) > 0
    assert times[7] - times[6] == times[9] - times[8] == PERIOD_NS
    assert run.stderr.count("steps back") == 1


def test_two_cameras_pair_again_after_their_clock_steps_back_between_them(bench):
    left, right = bench.plug(NARROW), bench.plug(NARROW, "video2")
    with bench.play(*TWO) as live:
        for number in range(12):
            left.send(sides(0)[0], stamp(number if number < 2 else number - 1000))
            right.send(sides(0)[1], stamp(number if number < 1 else number - 1000))
            if number == 0:
                live.next()
        assert live.next().frame.time_ns > stamp(0)
        assert live.end().stderr.count("steps back") == 1


@pytest.mark.parametrize("loss", ["unplugged", "silent", "failing"])
def test_a_lost_camera_is_reopened(bench, loss):
    camera = bench.plug(USB)
    with bench.play("/dev/video0", "--set", "source.rate=15") as live:
        camera.send(wide(0), stamp(0))
        live.next()
        if loss == "unplugged":
            camera.unplug()
        elif loss == "failing":
            camera.faults["dqbuf"] = errno.EIO
            camera.send(wide(1), stamp(1))
        live.slamd.wait_for_log("will reopen")
        camera.faults.clear()
        if loss == "unplugged":
            camera.plug()
        camera.wait_until(lambda: camera.start_count >= 2)
        assert (camera.format, camera.size, camera.rate) == ("YUYV", (192, 64), 15)
        camera.send(wide(1), stamp(100))
        live.next()
        run = live.end()
    assert frames(run) == [(0, stamp(0)), (1, stamp(100))]
    assert run.stderr.count("will reopen") == run.stderr.count("/dev/video0 is back") == 1


def test_another_camera_under_the_same_name_is_not_taken_and_ctrl_c_ends_the_wait(bench):
    camera = bench.plug(WIDE)
    with bench.play("/dev/video0") as live:
        camera.send(wide(0), stamp(0))
        live.next()
        camera.unplug()
        other = bench.plug(WIDE, model="Webcam")
        live.slamd.wait_for_log("is now Webcam, not Mock Stereo")
        live.end()
    assert other.start_count == 0


def test_one_of_two_cameras_may_be_unplugged(bench):
    left, right = bench.plug(NARROW), bench.plug(NARROW, "video2")
    with bench.play(*TWO) as live:
        for number in (0, 50):
            left.send(sides(0)[0], stamp(number))
            right.send(sides(0)[1], stamp(number))
            assert live.next().frame.time_ns == stamp(number)
            if number == 0:
                right.unplug()
                left.wait_until(lambda: left.open_count >= 2)
                right.plug()
                right.wait_until(lambda: right.start_count >= 2)
        assert live.end().stderr.count("will reopen") == 1


def test_check_and_bench_sample_a_camera(bench, tmp_path):
    camera = bench.plug({"GREY": {(640, 240): [20]}})
    with filming(camera, np.hstack(scenes.wall(1))):
        result = bench.command("check", "/dev/video0", *noise.rig(320, 240), "--out", tmp_path / "rows.png")
    assert result.returncode == 0, result.stderr
    assert "as they come, 20 a second" in result.stdout and "median depth 1.25 m" in result.stdout
    assert cv2.imread(str(tmp_path / "rows.png")).shape[1] == 640

    camera = bench.plug(WIDE, "video2")
    with filming(camera, wide(0)):
        result = bench.command("bench", "/dev/video2", *RIG, "--seconds", 0, "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["input_pairs"] == 32


def test_a_camera_with_swapped_sides_stays_lost_until_it_is_mended(bench):
    modes, rig = {"GREY": {(640, 240): [20]}}, noise.rig(320, 240)
    swapped, mended = np.hstack(scenes.wall(1)[::-1]), np.hstack(scenes.wall(2))
    camera = bench.plug(modes)
    with bench.play("/dev/video0", rig=rig, topics=["pose"]) as live:
        for number, image in enumerate([swapped] * 8 + [mended] * 4):
            camera.send(image, stamp(number))
            live.next("pose")
        poses = live.end().on("pose")
    states = [(pose.state, [finding.code for finding in pose.findings]) for pose in poses]
    assert states[:8] == [(poses[0].LOST, ["swapped"])] * 8 and states[9:] == [(poses[0].TRACKING, [])] * 3

    with filming(bench.plug(modes, "video2"), swapped):
        result = bench.command("check", "/dev/video2", *rig)
    assert result.returncode == 2 and "left and right are swapped" in result.stderr


def test_check_gives_up_on_a_camera_that_sends_nothing(bench):
    bench.plug(WIDE)
    result = bench.command("check", "/dev/video0", *RIG)
    assert result.returncode == 3
    assert "no pair has come from /dev/video0" in result.stderr

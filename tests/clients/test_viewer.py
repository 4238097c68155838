"""slamd-view: what its .rrd files and pictures hold, and how it keeps up."""

import contextlib
import dataclasses
import importlib
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import types
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import SeekingReader
from PIL import Image

import controlling
import forked
import harness
import recordings
import slamd
from slamd.view import history, picture, timing
from slamd.view.skipper import Skipper

VIEW = [sys.executable, "-c", "import sys; from slamd.view.cli import main; sys.exit(main())"]


@pytest.fixture(autouse=True)
def no_display_and_own_folders(monkeypatch, socket_path, tmp_path):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(socket_path.parent))
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return controlling.dataset(tmp_path_factory.mktemp("wall"))


@pytest.fixture(scope="module")
def recording(dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "run.mcap"
    flags = [*recordings.topics([*recordings.DEFAULT_TOPICS, "images"]), "--set", "control.endpoint=none"]
    assert recordings.record(path, *dataset, *flags).returncode == 0
    return path


def view(*arguments, exit_code=0):
    result = forked.run("view", *arguments)
    assert result.returncode == exit_code and "Traceback" not in result.stderr and "Warning" not in result.stderr, (
        result
    )
    return result.stderr


@contextlib.contextmanager
def viewing(endpoint):
    signals = ["env", "--default-signal=HUP", "--ignore-signal=INT"]  # as in a script's background, without nohup
    with subprocess.Popen([*signals, *VIEW, endpoint, "--save", "run.rrd", "--picture", "run.png"]) as viewer:
        try:
            yield viewer
        finally:
            viewer.kill()


def read_rrd(path):
    """Each entity's values by component and frame, and the names of the layout's views."""
    chunks = pytest.importorskip("rerun.chunk", reason="this rerun-sdk is too old to read an .rrd back")
    reader, rows = chunks.RrdReader(path), defaultdict(dict)
    for chunk in reader.stream():
        batch = chunk.to_record_batch()
        frames = batch["frame"].to_pylist() if "frame" in batch.schema.names else []
        for component in batch.schema.names:
            for frame, cell in zip(frames, batch[component]):
                if cell.is_valid:  # as Python's integers, pixels would take seconds
                    value = [cell[0].values.to_numpy()] if component == "Image:buffer" else cell.as_py()
                    rows[chunk.entity_path, component][frame] = value
    (layout,) = reader.blueprints()
    tables = [chunk.to_record_batch().to_pydict() for chunk in reader.stream(store=layout)]
    return rows, [name for table in tables for (name,) in table.get("ViewBlueprint:display_name", [])]


def pixels_of(path, colour):
    """The rows and columns where a picture has this colour."""
    return np.nonzero((np.asarray(Image.open(path).convert("RGB")) == colour).all(axis=2))


def test_a_saved_recording_holds_every_frame(recording):
    view(recording, "--save", "run.rrd")
    rows, views = read_rrd("run.rrd")
    frames = list(slamd.read(recording))
    last = frames[-1]
    assert rows["/counts/inliers", "Scalars:scalars"] == {frame.index: [frame.pose.inliers] for frame in frames}
    assert rows["/timing/interval", "Scalars:scalars"] == {index: [50] for index in range(1, 12)}
    for side in ("left", "right"):
        assert bytes(rows[f"/{side}/image", "Image:buffer"][11][0]) == getattr(last.images, side).tobytes()
        xy = rows[f"/{side}/keypoints", "Points2D:positions"][11]
        assert np.array_equal(xy, getattr(last.features, side).xy + 0.5)
        # The wall slides left by 2 pixels a frame.
        trails = np.array(rows[f"/{side}/trails", "LineStrips2D:strips"][11])
        np.testing.assert_allclose(np.median(trails[:, -1] - trails[:, 0], axis=0), [8, 0], atol=0.1)
    path = rows["/world/path/0", "LineStrips3D:strips"][11][0]
    np.testing.assert_allclose(path, [frame.pose.position for frame in frames], atol=1e-6)
    np.testing.assert_allclose(rows["/world/camera", "Transform3D:translation"][11][0], last.pose.position, atol=1e-6)
    for entity in ("/world/points", "/world/map/0"):
        depths = [point[2] for points in rows[entity, "Points3D:positions"].values() for point in points]
        assert np.median(depths) == pytest.approx(100 * 0.1 / 8, rel=0.02)
    plots = {"Inliers and tracks", timing.CaptureInterval.title, "Body's velocity, m/s"}
    assert {"Left", "Right", "World", "Status", *plots} == set(views)


def test_binary_keypoints_are_drawn(dataset):
    assert recordings.record("run.mcap", *dataset, "--set=binary.enabled=true").returncode == 0
    view("run.mcap", "--save", "run.rrd")
    left = list(slamd.read("run.mcap"))[-1].features.left
    drawn = read_rrd("run.rrd")[0]["/left/keypoints", "Points2D:positions"][11]
    assert left.is_binary and np.array_equal(drawn, left.xy + 0.5)


@pytest.mark.parametrize("topics", [["keyframe"], ["features"], ["pose", "pyramid"]])
def test_a_recording_with_few_topics(dataset, topics):
    assert recordings.record("run.mcap", *dataset, *recordings.topics(topics)).returncode == 0
    view("run.mcap", "--save", "run.rrd", "--picture", "run.png")
    rows, _ = read_rrd("run.rrd")
    assert bool(rows["/left/image", "Image:buffer"]) == ("pyramid" in topics)
    assert any(rows["/left/keypoints", "Points2D:positions"].values()) == ("pose" not in topics)
    assert bool(rows["/world/path/0", "LineStrips3D:strips"]) == ("features" not in topics)
    assert (len(pixels_of("run.png", history.KEYPOINT)[0]) > 100) == ("pose" not in topics)


def test_live_with_a_seek_and_slamds_own_latency(dataset, socket_path):
    endpoint = f"ipc://{socket_path}"
    with harness.Process(*dataset, "--endpoint", endpoint, "--wait-for", 1, "--set", "source.loop=true") as process:
        with viewing(endpoint) as viewer:
            process.wait_for_log("waiting for 1 subscriber")
            remote = controlling.Remote(slamd.Control().endpoint)
            remote.until(lambda status: status["frames_published"] > 30)
            remote.do("seek", index=0)
            count = remote.do("status")["frames_published"]
            remote.until(lambda status: status["frames_published"] > count + 10)
            remote.do("pause")
            count = remote.settle()["frames_published"]
            remote.until(lambda _: os.path.exists("run.rrd") and os.path.getsize("run.rrd") > 100_000)
            remote.do("stop")
            remote.close()
            assert viewer.wait(harness.TIMEOUT_S) == 0
    rows, views = read_rrd("run.rrd")
    assert max(rows["/counts/inliers", "Scalars:scalars"]) == count - 1
    assert rows["/world/path", "Clear:is_recursive"] and os.path.exists("run.png")
    assert timing.ReportedLatency.title in views
    assert min(rows["/timing/total", "Scalars:scalars"].values())[0] > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_finishes_the_files_and_lag_stands_in_without_control(dataset, socket_path, number):
    endpoint, flags = f"ipc://{socket_path}", harness.settings({"source.loop": "true", "control.endpoint": "none"})
    with harness.Process(*dataset, "--endpoint", endpoint, "--wait-for", 1, *flags):
        with viewing(endpoint) as viewer:
            for _ in slamd.subscribe(endpoint, "pose", timeout=harness.TIMEOUT_S):
                if viewer.poll() is not None or (os.path.exists("run.rrd") and os.path.getsize("run.rrd") > 200_000):
                    break
            viewer.send_signal(number)
            assert viewer.wait(harness.TIMEOUT_S) == 0
        view(endpoint, "--picture", "soon.png", "--frame", 0)
    rows, views = read_rrd("run.rrd")
    assert timing.ArrivalLag.title in views and min(rows["/timing/lag", "Scalars:scalars"].values()) == [0]
    assert Image.open("run.png").size == Image.open("soon.png").size


def test_a_slow_window_skips_to_the_newest_frame(recording):
    class Canvas:
        def __init__(self):
            self.drawn, self.passed, self.is_drawing, self.may_go_on = [], [], threading.Event(), threading.Event()
            self.skip, self.close = self.passed.append, lambda: None

        def draw(self, frame, _):
            self.drawn.append(frame.index)

        def flush(self):
            self.is_drawing.set()
            assert self.may_go_on.wait(harness.TIMEOUT_S)

    canvas = Canvas()
    skipper = Skipper(lambda: canvas)
    for frame in slamd.read(recording):
        skipper.draw(frame, 0)
        assert canvas.is_drawing.wait(harness.TIMEOUT_S)
    canvas.may_go_on.set()
    skipper.close()
    assert canvas.drawn == [0, 11]
    assert [(frame.index, bool(frame.pose), frame.images) for frame in canvas.passed] == [
        (index, True, None) for index in range(1, 11)
    ]


def test_the_window_sends_no_usage_statistics(monkeypatch, tmp_path):
    """Another of Rerun's commands stands in for the window. In a new home it would send nothing in any case."""

    def spawn(executable_path, **_):
        command = [executable_path, "rrd", "verify", "absent.rrd"]
        logs.append(subprocess.run(command, env=os.environ, capture_output=True, text=True, check=False).stderr)

    logs = []
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "RUST_LOG": "re_analytics=debug"})
    monkeypatch.setattr("rerun.spawn", spawn)
    importlib.import_module("slamd.view.scene").open_recording(None, None)
    assert "Analytics disabled" in logs[0] and not list(tmp_path.rglob("analytics*"))


def test_the_plan_is_to_scale_with_forward_up(recording):
    frame = next(slamd.read(recording, "pose"))
    segment = history.Segment(0, [[0, 0, 0], [0, 5, 40], [20, 0, 40]])
    picture.path_panel(frame, segment, (460, 460)).image.reduce(picture.SUPERSAMPLING).save("plan.png")
    rows, columns = pixels_of("plan.png", history.PATH)
    assert np.ptp(columns[rows < rows.min() + 2]) == pytest.approx(200, abs=3)  # 10 pixels a metre, along the top
    assert np.ptp(rows) == pytest.approx(400, abs=8)
    rows, columns = pixels_of("plan.png", picture.TEXT)
    assert np.ptp(columns[rows >= 460 - picture.MARGIN - 1]) == pytest.approx(100, abs=3)  # the scale of 10 m


def with_imu(frame):
    """As if the body were 5 m up, had turned left by a right angle, and had the camera 1 m ahead of it."""
    body_from_left = np.array([[0, 0, 1, 1], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
    rig = dataclasses.replace(frame.rig, body_from_left=body_from_left, imu_from_left=np.eye(4))
    vectors = [np.array(each, float) for each in ([0, 0, 5], [0, 0, 0.5**0.5, 0.5**0.5], [0, 3, 4], [0, 0, 0])]
    body = slamd.Body(*vectors, np.eye(6), True, np.array([1.0, 2, 3]), np.array([4.0, 5, 6]), 0)
    pose = dataclasses.replace(frame.pose, body=body, findings=(slamd.Finding("imu", "it has a *gap*"),))
    return dataclasses.replace(frame, pose=pose, session=dataclasses.replace(frame.session, rig=rig))


def test_with_an_imu_the_world_is_upright_and_the_body_is_shown(recording, tmp_path):
    from slamd.view.scene import Scene

    frame = with_imu(next(slamd.read(recording)))
    with contextlib.closing(Scene(frame.session, timing.CaptureInterval(), tmp_path / "run.rrd", None)) as scene:
        scene.draw(frame, 0)
    rows, views = read_rrd("run.rrd")
    assert {"Gyro bias, rad/s", "Accelerometer bias, m/s²"} < set(views)
    np.testing.assert_allclose(rows["/world/camera", "Transform3D:translation"][0], [[0, 1, 5]], atol=1e-6)
    assert np.median(rows["/world/points", "Points3D:positions"][0], axis=0)[1] == pytest.approx(2.25, rel=0.02)
    assert rows["/world/camera/body/velocity", "Arrows3D:vectors"] == {0: [[0, 3, 4]]}
    assert [rows[f"/{name}_bias", "Scalars:scalars"][0] for name in ("gyro", "accel")] == [[1, 2, 3], [4, 5, 6]]
    status = "TRACKING, 5.00 m/s, IMU in use\n\nimu: it has a *gap*\n\nSo far, imu in 1 of 1 poses"
    assert rows["/status", "TextDocument:text"] == {0: [status]}


def test_an_upright_plan_has_the_first_heading_up_and_names_findings(recording):
    segment = history.Segment(0, [[0, 0, 0], [40, 0, 5], [40, -20, 0]])
    panel = picture.path_panel(with_imu(next(slamd.read(recording, "pose"))), segment, (460, 460))
    panel.image.save("plan.png")
    rows, columns = np.divide(pixels_of("plan.png", history.PATH), picture.SUPERSAMPLING)
    assert np.ptp(columns[rows < rows.min() + 2]) == pytest.approx(200, abs=3)
    assert columns[rows.argmax()] < 230 and len(pixels_of("plan.png", history.TRAIL)[0]) > 100


def faulty_walk(recording):
    """A metre forward at each of 120 frames. 20 to 29 have a finding, and 98 to 102 are LOST."""
    frame = next(slamd.read(recording, "pose"))
    for index in range(120):
        state = slamd.PoseState.LOST if 98 <= index <= 102 else slamd.PoseState.TRACKING
        findings = (slamd.Finding("later", "a text"),) * (20 <= index < 30)
        pose = dataclasses.replace(frame.pose, position=np.array([0.0, 0, index]), state=state, findings=findings)
        yield dataclasses.replace(frame, index=index, pose=pose)


def test_the_window_marks_and_counts_lost_poses_and_findings(recording, tmp_path):
    from slamd.view.scene import Scene

    *skipped, last = faulty_walk(recording)
    with contextlib.closing(Scene(last.session, timing.CaptureInterval(), tmp_path / "run.rrd", None)) as scene:
        for frame in skipped:
            scene.skip(frame)
        scene.draw(last, 0)
    rows, _ = read_rrd("run.rrd")
    for entity, indices in {"lost/0": [98, 99], "lost/100": [100, 101, 102], "findings/0": range(20, 30)}.items():
        assert rows[f"/world/{entity}", "Points3D:positions"][119] == [[0, 0, index] for index in indices]
    (status,) = rows["/status", "TextDocument:text"][119]
    assert "LOST in 5 of 120 poses" in status and "later in 10 of 120 poses" in status


def test_the_picture_marks_them_on_the_path_and_has_their_key(recording):
    chosen, kept = picture.Picture(None, False), history.History()
    for frame in faulty_walk(recording):
        chosen.add(frame)
        kept.add(frame)
    picture.path_panel(frame, kept.segment, (460, 460)).image.reduce(picture.SUPERSAMPLING).save("plan.png")
    Path("run.png").write_bytes(chosen.png("run"))
    for colour, first, last in (history.FINDING, 19, 29), (history.LOST, 97, 102):
        rows, _ = pixels_of("plan.png", colour)
        metres = (430 - np.array([rows.max(), rows.min()])) * 119 / 400
        assert metres == pytest.approx([first, last], abs=1.6)
        assert np.ptp(pixels_of("run.png", colour)[1]) > 100  # from the path to the key in the corner


def test_a_recording_cut_short_still_gives_its_picture(recording, tmp_path):
    with recording.open("rb") as file:
        last_chunk = SeekingReader(file).get_summary().chunk_indexes[-1]
    (tmp_path / "cut.mcap").write_bytes(recording.read_bytes()[: last_chunk.chunk_start_offset + 20])
    assert "is cut short" in view("cut.mcap", "--picture", "cut.png", "--title", "run", exit_code=3)
    view(recording, "--picture", "whole.png", "--title", "run")
    assert (tmp_path / "cut.png").read_bytes() == (tmp_path / "whole.png").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "exit_code", "words"),
    [
        ([], 2, "there is no display"),
        (["--frame", 3], 2, "give --picture"),
        (["--picture", "run.mcap"], 2, "does not end in .png"),
        (["--save", "absent/run.rrd"], 5, "cannot write 'absent/run.rrd'"),
        (["--save", "k\udcf6ln.rrd"], 5, "only names in UTF-8"),
        (["--picture", "run.png", "--frame", 12], 3, "no frame 12"),
    ],
)
def test_wrong_arguments(recording, arguments, exit_code, words):
    assert words in view(recording, *arguments, exit_code=exit_code)
    assert not os.listdir()


@pytest.mark.parametrize(("flag", "name"), [("--save", "link.rrd"), ("--picture", "link.png")])
def test_the_recording_is_never_an_output(recording, tmp_path, flag, name):
    (tmp_path / "run.mcap").write_bytes(recording.read_bytes())
    os.link("run.mcap", name)
    assert "is an input" in view("run.mcap", flag, name, "--overwrite", exit_code=5)
    assert (tmp_path / "run.mcap").read_bytes() == recording.read_bytes()


def test_files_are_replaced_only_when_asked(recording, tmp_path):
    for flag, name in (("--save", "run.rrd"), ("--picture", "run.png")):
        (tmp_path / name).write_text("mine")
        assert "give --overwrite" in view(recording, flag, name, exit_code=5)
        assert (tmp_path / name).read_text() == "mine"
    view(recording, "--save", "run.rrd", "--picture", "run.png", "--overwrite")
    assert Image.open("run.png").format == "PNG" and read_rrd("run.rrd")[0]


def test_an_odd_name_is_a_title_on_one_line(recording, tmp_path):
    os.symlink(recording, "two\nlines")
    view("two\nlines", "--picture", "named.png")
    view(recording, "--picture", "titled.png", "--title", r"two\nlines")
    assert (tmp_path / "named.png").read_bytes() == (tmp_path / "titled.png").read_bytes()


def test_a_source_that_is_not_there(socket_path):
    assert "write tcp://localhost:5555" in view("localhost:5555", "--picture", "run.png", exit_code=2)
    assert "--record" in view(".", "--picture", "run.png", exit_code=2)
    assert "cannot read 'absent.mcap'" in view("absent.mcap", "--picture", "run.png", exit_code=3)
    assert "within 0.1 s" in view(f"ipc://{socket_path}", "--picture", "run.png", "--timeout", 0.1, exit_code=5)
    assert not os.listdir()


def test_the_manuals_commands():
    (block,) = re.findall(r"```sh\n(.*?)```", (harness.ROOT / "docs/viewer.md").read_text(), re.DOTALL)
    record, *views = (shlex.split(line)[1:] for line in block.splitlines())
    # Rendering is costly, so only the frames up to the picture's are played.
    part = harness.settings({"source.first": 128, "source.count": 3})
    assert harness.command(*record, "--device", "cpu", *part).returncode == 0
    for arguments in views:
        view(*arguments)
    assert Image.open("view.png").size == Image.open(harness.ROOT / "docs/view.png").size
    for colour in (history.KEYPOINT, history.TRAIL, history.POINT):
        assert len(pixels_of("view.png", colour)[0]) > 200
    assert sorted(read_rrd("run.rrd")[0]["/left/image", "Image:buffer"]) == [128, 129, 130]


def test_right_trails_have_their_own_rows_and_uncertain_depths_are_left_out():
    uvu, sigma = np.float32([[50, 20, 40], [60, 30, 50]]), np.float32([[0.1, 0.1, 0.1], [0.1, 0.1, 2]])
    tracks = slamd.Tracks(2, np.uint64([1, 2]), uvu, np.uint32([0, 0]), sigma, np.float32([23, 33]))
    assert history.places_in(tracks, 1).tolist() == [[40, 23], [50, 33]]
    rig = types.SimpleNamespace(triangulate=lambda rows: rows)
    assert history.near_points(tracks, rig).tolist() == [[50, 20, 40]]

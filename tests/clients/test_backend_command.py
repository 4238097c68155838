"""slamd-backend as a user runs it."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import controlling
import forked
import harness

pytest.importorskip("gtsam")

import loops  # noqa: E402

COMMAND = [sys.executable, "-c", "import sys; from slamd.backend.cli import main; sys.exit(main())"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(harness.ROOT / "clients/python")}
FILES = ["map.ply", "trajectory.tum"]


@contextlib.contextmanager
def started(folder, *arguments):
    words = ["env", "--default-signal=HUP", *COMMAND, *map(str, arguments)]
    with subprocess.Popen(words, cwd=folder, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    log = process.communicate(timeout=harness.TIMEOUT_S)[1]
    assert "Traceback" not in log, log
    return process.returncode, log


def backend(folder, *arguments):
    result = forked.run("backend", *arguments, cwd=folder)
    assert "Traceback" not in result.stderr, result.stderr
    return result.returncode, result.stderr


def read_until(process, text):
    assert any(text in line for line in process.stderr)


def check_files(folder):
    assert sorted(os.listdir(folder)) == FILES
    header, body = (folder / "map.ply").read_bytes().split(b"end_header\n", 1)
    points = np.frombuffer(body, "<f4").reshape(-1, 3)
    assert f"element vertex {len(points)}\n".encode() in header and len(points) > 50 and np.isfinite(points).all()
    poses = np.loadtxt(folder / "trajectory.tum")
    assert poses.shape[1] == 8 and np.allclose(np.linalg.norm(poses[:, 4:], axis=1), 1)
    return poses


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return controlling.dataset(tmp_path_factory.mktemp("wall"))


@pytest.fixture(scope="module")
def recording(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    return loops.record(folder / "run.mcap", *clip, f"--trajectory={folder}/odometry.tum")


def test_a_live_run_and_its_recording_give_the_same_files_with_slamds_times(clip, recording, tmp_path):
    live, endpoint = tmp_path / "live", harness.free_endpoint()
    live.mkdir()
    with started(live, endpoint) as process:
        assert harness.command(*clip, "--speed=max", "--wait-for=1", "--endpoint", endpoint).returncode == 0
        assert finish(process)[0] == 0
    assert backend(tmp_path, recording)[0] == 0
    assert all((live / name).read_bytes() == (tmp_path / name).read_bytes() for name in FILES)
    odometry = recording.with_name("odometry.tum")
    assert np.abs(check_files(live) - np.loadtxt(odometry)).max() < 0.02
    assert np.array_equal(*(np.loadtxt(file, str)[:, 0] for file in (odometry, live / "trajectory.tum")))


def paused(endpoint, socket_path):
    return ["--paused", "--wait-for=1", "--endpoint", endpoint, f"--set=control.endpoint=ipc://{socket_path}"]


def control(socket_path, command, value):
    with contextlib.closing(controlling.Remote(f"ipc://{socket_path}")) as remote:
        remote.do(command, **{"count" if command == "step" else "index": value})


def wait_for_lines(file, count):
    deadline = time.monotonic() + harness.TIMEOUT_S
    while not (file.exists() and file.read_text().count("\n") == count):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_kill_leaves_what_came_and_a_seek_in_a_replay_adds_no_motion(recording, tmp_path, socket_path):
    endpoint, file = harness.free_endpoint(), tmp_path / "trajectory.tum"
    with started(tmp_path, endpoint), harness.Process("replay", recording, *paused(endpoint, socket_path)):
        for command, value in (("step", 3), ("seek", 9), ("step", 2), ("seek", 0), ("step", 5)):
            control(socket_path, command, value)
        wait_for_lines(file, 7)
    odometry = np.loadtxt(recording.with_name("odometry.tum"))
    assert np.abs(np.loadtxt(file) - odometry[[0, 1, 2, 3, 4, 9, 10]]).max() < 0.002
    assert (tmp_path / "map.ply").stat().st_size > 50 * 12


def test_segments_that_no_loop_joins_have_files_of_their_own(clip, tmp_path, socket_path):
    endpoint = harness.free_endpoint()
    with started(tmp_path, endpoint) as process, harness.Process(*clip, *paused(endpoint, socket_path)):
        for command, value in (("step", 3), ("seek", 8), ("step", 5)):
            control(socket_path, command, value)
        assert finish(process)[0] == 0
    assert sorted(os.listdir(tmp_path)) == ["map-part2.ply", "map.ply", "trajectory-part2.tum", "trajectory.tum"]
    assert [len(np.loadtxt(tmp_path / name)) for name in ("trajectory.tum", "trajectory-part2.tum")] == [3, 4]


@pytest.mark.parametrize("end", ["SIGINT", "SIGTERM", "SIGHUP", "slamd vanishes"])
def test_a_run_that_is_cut_short_is_saved(clip, tmp_path, socket_path, end):
    endpoint = harness.free_endpoint()
    with started(tmp_path, endpoint, "--least-gap=1") as process:
        with harness.Process(*clip, *paused(endpoint, socket_path)) as slamd:
            control(socket_path, "step", 11)
            read_until(process, "loop from frame")
            process.send_signal(getattr(signal, end)) if end.startswith("SIG") else slamd.popen.kill()
            code, log = finish(process)
    assert (code, "went away" in log) == ((0, False) if end.startswith("SIG") else (5, True)), log
    assert len(check_files(tmp_path)) > 1


def test_a_recording_that_is_cut_short_is_used_and_reported(recording, tmp_path_factory, tmp_path):
    cut = tmp_path_factory.mktemp("cut") / "cut.mcap"
    content = recording.read_bytes()
    cut.write_bytes(content[: content.rindex(b"zstd", 0, content.index(b"slamd.frames"))])
    code, log = backend(tmp_path, cut)
    assert code == 3 and "cut short" in log
    check_files(tmp_path)


def test_files_that_appear_during_the_run_cost_neither_result(clip, tmp_path):
    endpoint = harness.free_endpoint()
    with started(tmp_path, endpoint) as process:
        read_until(process, "waiting for slamd")
        (tmp_path / "trajectory.tum").write_text("mine")
        assert harness.command(*clip, "--speed=max", "--wait-for=1", "--endpoint", endpoint).returncode == 0
        code, log = finish(process)
    (draft,) = tmp_path.glob("slamd-backend-*.tum")
    assert code == 5 and str(draft) in log and (tmp_path / "trajectory.tum").read_text() == "mine"
    draft.replace(tmp_path / "trajectory.tum")
    check_files(tmp_path)


def test_files_are_replaced_only_when_asked(recording, tmp_path):
    (tmp_path / "map.ply").write_text("mine")
    code, log = backend(tmp_path, recording)
    assert code == 5 and "--overwrite" in log
    assert os.listdir(tmp_path) == ["map.ply"] and (tmp_path / "map.ply").read_text() == "mine"
    assert backend(tmp_path, recording, "--overwrite")[0] == 0
    check_files(tmp_path)
    code, log = backend(tmp_path, recording, "--overwrite", "--map", recording)
    assert code == 5 and "is an input" in log


def test_standard_output_is_appended_to_and_a_name_takes_the_time(recording, tmp_path):
    (tmp_path / "all.txt").write_text("# mine\n")
    with open(tmp_path / "all.txt", "a") as file:
        words = [*COMMAND, recording, "--trajectory=/dev/stdout", "--map=map-%Y.ply"]
        subprocess.run(words, cwd=tmp_path, env=ENVIRONMENT, stdout=file, check=True)
    lines = (tmp_path / "all.txt").read_text().splitlines()
    assert lines[0] == "# mine" and len(lines) == 13 and len(list(tmp_path.glob("map-2???.ply"))) == 1


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["--map=nowhere/map.ply"], 5, "cannot write 'nowhere/map.ply'"),
        (["--trajectory=.", "--overwrite"], 5, "not a plain file"),
        (["--map=./trajectory.tum"], 2, "different files"),
        (["--timeout=0.1"], 5, "within 0.1 s"),
        (["--key=none.key_secret", "--server-key=none.key"], 2, "none.key"),
    ],
)
def test_mistakes_are_found_before_the_run(tmp_path, arguments, code, text):
    result = backend(tmp_path, harness.free_endpoint(), *arguments)
    assert result[0] == code and text in result[1]
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(("key", "code"), [("surf.enabled", 0), ("stereo.enabled", 0), ("tracking.enabled", 3)])
def test_a_stage_that_is_off_is_named(clip, tmp_path, key, code):
    endpoint = harness.free_endpoint()
    with harness.Process(*clip, f"--set={key}=false", "--speed=max", "--wait-for=1", "--endpoint", endpoint):
        result = backend(tmp_path, endpoint)
    assert result[0] == code and result[1].count(key) == 1
    assert sorted(os.listdir(tmp_path)) == ([] if code else FILES)


def test_with_follow_each_run_of_slamd_gets_files_of_its_own(clip, tmp_path):
    endpoint = harness.free_endpoint()
    with started(tmp_path, endpoint, "--follow") as process:
        for count in (5, 7):
            flags = ["--endpoint", endpoint, "--wait-for=1", "--speed=max", f"--set=source.count={count}"]
            assert harness.command(*clip, *flags).returncode == 0
        while not any(len(path.read_text().splitlines()) == 7 for path in tmp_path.glob("trajectory-run2-*.tum")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert finish(process)[0] == 0
    assert len(np.loadtxt(tmp_path / "trajectory.tum")) == 5 and len(list(tmp_path.glob("map*.ply"))) == 2

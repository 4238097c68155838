"""`slamd sample`, and the rendered sample as it plays."""

import resource
import shlex
import signal

import numpy as np
import pytest

import harness

SMALL_RIG = harness.settings(
    {"camera.width": 97, "camera.height": 61, "camera.fx": 80.1, "camera.fy": 79.3, "camera.baseline": 0.31}
)
PIXELS_ONLY = harness.settings({"surf.enabled": "false", "pyramid.levels": 1, "pyramid.gradients": "none"})


def play_pixels(*arguments, **options):
    run = harness.play(*arguments, *PIXELS_ONLY, topics=["pyramid"], **options)
    assert run.exit_code == 0, run.stderr
    return run


@pytest.mark.parametrize(
    ("layout", "rig"), [("newcollege", []), ("newcollege", SMALL_RIG), ("KITTI", SMALL_RIG), ("folders", SMALL_RIG)]
)
def test_the_printed_command_plays_the_same_pixels_times_and_rig(tmp_path, layout, rig):
    written = harness.command("sample", "it's new/$set", "--layout", layout, "--frames", 3, *rig, cwd=tmp_path)
    assert written.returncode == 0, written.stderr
    program, *arguments = shlex.split(written.stdout)
    assert program == "slamd"

    from_disk = play_pixels(*arguments, cwd=tmp_path)
    live = play_pixels(*rig, "--set", "source.count=3")
    assert "warning" not in from_disk.stderr
    assert [pyramid.frame.time_ns for pyramid in from_disk.on("pyramid")] == [0, 50_000_000, 100_000_000]
    assert from_disk.bodies("pyramid") == live.bodies("pyramid")
    for key in ("width", "height", "fx", "fy", "cx", "cy", "baseline"):
        expected = getattr(live.on("session")[0].rig, key)
        assert getattr(from_disk.on("session")[0].rig, key) == pytest.approx(expected, rel=1e-15)


def test_the_default_is_new_colleges_grey_pnm_without_a_config(tmp_path):
    written = harness.command("sample", "sample", "--frames", 1, cwd=tmp_path)
    assert written.stdout == "slamd ./sample\n"
    images = sorted((tmp_path / "sample").glob("StereoImages*/*"))
    assert [image.name for image in images] == [
        f"rectified_StereoImage__0000000000.000000-{side}.pnm" for side in ("left", "right")
    ]
    assert images[0].read_bytes().split()[:4] == [b"P5", b"512", b"384", b"255"]
    assert "rendered" in (tmp_path / "sample/README.txt").read_text()


def test_the_default_is_one_lap_of_rigid_poses_that_closes(tmp_path):
    written = harness.command("sample", tmp_path, *harness.settings({"camera.width": 1, "camera.height": 1}))
    assert written.returncode == 0, written.stderr
    poses = np.loadtxt(tmp_path / "poses.txt").reshape(-1, 3, 4)
    assert len(poses) == len(list(tmp_path.glob("*/*-left.pnm"))) == 500
    rotations, positions = poses[:, :, :3], poses[:, :, 3]
    assert np.abs(poses[0] - np.eye(3, 4)).max() < 1e-15
    assert np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max() < 1e-14
    assert np.allclose(np.linalg.det(rotations), 1)
    steps = np.linalg.norm(positions - np.roll(positions, 1, axis=0), axis=1)
    assert 0.05 < steps.min() < steps.max() < 0.08


def test_each_effect_changes_the_pixels_repeatably_and_none_changes_the_poses(tmp_path):
    def written(name, *flags):
        result = harness.command("sample", tmp_path / name, "--layout=kitti", "--frames=2", *SMALL_RIG, *flags)
        assert result.returncode == 0, result.stderr
        return [(tmp_path / name / file).read_bytes() for file in ("image_1/000001.png", "poses.txt", "README.txt")]

    effects = ["--noise=1.5", "--exposure", "--mover", "--blur=50"]
    images, poses, notes = zip(written("plain"), *(written(flag[2:], flag) for flag in effects))
    assert (len(set(images)), len(set(poses)), len(set(notes))) == (5, 1, 5)
    assert written("all", *effects) == written("again", *effects)


def test_frames_all_round_the_lap_have_1000_keypoints():
    for first in (0, 170, 340):
        run = harness.play(*harness.settings({"source.first": first, "source.count": 1}))
        assert run.exit_code == 0, run.stderr
        assert [(frame.left.count, frame.right.count) for frame in run.on("features")] == [(1000, 1000)]


@pytest.mark.parametrize("target", [".", "notes.txt", "notes.txt/below"])
def test_nothing_is_overwritten(tmp_path, target):
    (tmp_path / "notes.txt").write_text("mine")
    refused = harness.command("sample", target, cwd=tmp_path)
    assert refused.returncode == 5
    assert f"'{target}'" in refused.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]


@pytest.mark.parametrize(("limit_bytes", "name"), [(10, "README.txt"), (2000, "000000.png")])
def test_a_failed_write_is_reported(tmp_path, limit_bytes, name):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

    failed = harness.command("sample", tmp_path, "--layout", "kitti", "--frames", 1, preexec_fn=limit_file_size)
    assert failed.returncode == 5
    assert name in failed.stderr
    assert "incomplete" in failed.stderr
    assert failed.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        *((["out", f"--frames={frames}"], "from 1 to 1000000") for frames in (0, -3, "", "2x", 1.5, 10**30)),
        *((["out", f"--noise={greys}"], "from 0 to 64") for greys in (-1, 65, "", "nan", "1,5")),
        *((["out", f"--blur={time_ms}"], "from 0 to 50") for time_ms in (-1, 51, "", "5ms")),
        *((["out", flag], "--follow") for flag in ("--start=1", "--body=robot", "--imu=log.csv")),
        (["out", "--layout", "tum"], "newcollege, kitti, euroc, folders or tum-rgbd"),
        (["out", "kitti"], "--help"),
        (["out", "--set", "camera.width=8193"], "8192"),
        ([], "name the folder"),
        ([""], "name the folder"),
    ],
)
def test_bad_usage_writes_nothing(tmp_path, arguments, cure):
    refused = harness.command("sample", *arguments, cwd=tmp_path)
    assert refused.returncode == 2
    assert cure in refused.stderr
    assert not list(tmp_path.iterdir())

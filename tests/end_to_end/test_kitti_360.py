"""KITTI-360's layout and calibration, as its documentation gives them."""

import re

import pytest

import harness
import layouts
import rigs

SIZE = layouts.WIDTH, layouts.HEIGHT
CAMERA = rigs.Camera(SIZE, 2 * [rigs.matrix(80, 80, SIZE[0] / 2, SIZE[1] / 2)])
DRIVE = "data_2d_raw/2013_05_28_drive_0002_sync"


def dataset(root, kind="data_rect"):
    """The images start at 2, and the times at 0."""
    layouts.write_kitti_raw(root, layouts.captures(5))
    (root / DRIVE).parent.mkdir()
    (root / layouts.DRIVE).rename(root / DRIVE)
    for camera in (root / DRIVE).iterdir():
        for path in sorted((camera / "data").rename(camera / kind).iterdir())[:2]:
            path.unlink()
    text = re.sub(r"(?m)^(K_0.*) 1.0$", r"\1 0.000000", rigs.kitti_raw(CAMERA)[0])
    if kind == "data_rect":
        text = text.replace("300 200", "{} {}".format(*SIZE))
    layouts.write_lines(root / "calibration/perspective.txt", text.splitlines())


@pytest.mark.parametrize(
    ("below", "layout"), [("", "auto"), ("data_2d_raw", "auto"), (DRIVE, "auto"), ("", "kitti-360")]
)
def test_a_drive_plays_with_its_times(tmp_path, below, layout):
    dataset(tmp_path)
    played = layouts.play(tmp_path / below, "--set", f"source.layout={layout}", "--set", "camera.rectified=true")
    assert (
        "(kitti-360)" in played.stderr and played.frames == [2, 3, 4] and played.times_ns == layouts.times_ns([2, 3, 4])
    )


@pytest.mark.parametrize("kind", ["data_rect", "data_rgb"])
def test_the_rig_is_that_of_the_images(tmp_path, kind):
    root = tmp_path / "KITTI-360"
    dataset(root, kind)
    (root / "data_2d_raw").rename(tmp_path / "other_disk")
    (root / "data_2d_raw").symlink_to(tmp_path / "other_disk")
    run = harness.play(root / DRIVE, "--device", "cpu", "--set", "source.count=1")
    assert run.exit_code == 0, run.stderr
    raw = rigs.Rig(rigs.save(tmp_path, rigs.kalibr(CAMERA)))
    rig = run.on("session")[0].rig
    fx = CAMERA.rectification()[1][0][0, 0] if kind == "data_rect" else raw.matrix[0, 0]
    assert (rig.fx, rig.baseline) == pytest.approx((fx, raw.baseline))

"""The pinned results: for each case, a digest of every topic's messages, which every device must give.

A change that is meant to alter results writes digests.json again, and says why in its commit:

    PYTHONPATH=tests build/venv/bin/python tests/pins/pins.py
"""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import harness
import noise

DIGESTS = Path(__file__).with_name("digests.json")
TOPICS = ["features", "pyramid", "stereo", "tracks", "pose", "keyframe", "images"]
SMALL = {"camera.width": 250, "camera.height": 187}
CAMERA = """
  camera_model: pinhole
  intrinsics: [190, 191, 124.5, 98.25]
  resolution: [250, 187]
  distortion_model: {}
  distortion_coeffs: {}
"""
BESIDE = "  T_cn_cnm1: [[1, 0, 0, -0.12], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]\n"


def written_sample(folder, frames, *flags):
    """The renderer gives the same pixels on every machine, which a library's filters need not."""
    words = ["sample", folder / "pairs", "--layout", "folders", "--frames", frames, *harness.settings(SMALL), *flags]
    result = harness.command(*words)
    assert result.returncode == 0, result.stderr
    return folder / "pairs"


def through_lenses(folder, model, coefficients):
    camera = CAMERA.format(model, coefficients)
    (folder / "chain.yaml").write_text(f"cam0:{camera}cam1:{camera}{BESIDE}")
    return [written_sample(folder, 6), "--set", f"camera.calibration={folder / 'chain.yaml'}"]


def rendered(_):
    return ["newcollege.yaml", "--set", "source.count=8"]


def rendered_across_a_wrap(_):
    surf = {"surf.upright": "true", "surf.descriptors": "int8", "surf.max_features": 60, "pyramid.gradients": "sobel"}
    return harness.settings({**SMALL, **surf, "source.loop": "true", "source.first": 495, "source.count": 10})


def rendered_without_surf(_):
    return harness.settings({**SMALL, "surf.enabled": "false", "pyramid.gradients": "none", "source.count": 30})


def rendered_traffic_and_darkness(folder):
    pairs = written_sample(folder, 20, "--noise", 2, "--exposure", "--mover")
    for path in [*pairs.glob("*/00000[89].png"), *pairs.glob("*/00001[012].png")]:
        noise.write_pgm(path, np.zeros((187, 250), np.uint8))
    return [pairs / "rig.yaml", pairs]


def rendered_radtan_and_mask(folder):
    rows, columns = np.indices((187, 250))
    noise.write_pgm(folder / "mask.pgm", 255 * (rows + columns // 2 < 240).astype(np.uint8))
    values = {"camera.mask": folder / "mask.pgm", "pyramid.gradients": "scharr", "surf.length": 128, "surf.layers": 4}
    return [*through_lenses(folder, "radtan", [-0.05, 0.01, 0.001, 0]), *harness.settings(values)]


def rendered_binary(folder):
    """With a mask, and darkness to recover from."""
    rows, columns = np.indices((187, 250))
    noise.write_pgm(folder / "mask.pgm", 255 * (rows + columns // 2 < 240).astype(np.uint8))
    values = {"camera.mask": folder / "mask.pgm", "binary.enabled": "true"}
    return [*rendered_traffic_and_darkness(folder), *harness.settings(values)]


def rendered_fisheye(folder):
    return through_lenses(folder, "equidistant", [0.3, 0.1, 0, 0])


def rendered_with_imu(_):
    return harness.settings({**SMALL, "imu.enabled": "true", "source.count": 30})


def rendered_with_depth(_):
    """Wide enough for two segments, and high enough for two stripes."""
    size = {"camera.width": 650, "camera.height": 91}
    return harness.settings({**size, "depth.enabled": "true", "surf.enabled": "false", "source.count": 2})


def rendered_rgbd(folder):
    """Through a lens, so that both images are undistorted."""
    words = ["sample", folder / "frames", "--layout", "tum-rgbd", "--frames", 12, "--holes", 10, "--noise", 2]
    result = harness.command(*words, *harness.settings(SMALL))
    assert result.returncode == 0, result.stderr
    (folder / "chain.yaml").write_text("cam0:" + CAMERA.format("radtan", [-0.05, 0.01, 0.001, 0]))
    return [folder / "frames", "--set", f"camera.calibration={folder / 'chain.yaml'}"]


def newcollege(folder):
    """The copy's frames have lost their times, so they get the dataset's names again."""
    for path in harness.data_path("newcollege").glob("*.pnm"):
        _, number, side = path.stem.split("-")
        name = f"rectified_StereoImage__1225720041.{50_000 * int(number):06}-{'left' if side == 'L' else 'right'}.pnm"
        shutil.copyfile(path, folder / name)
    return ["newcollege.yaml", folder]


def real(name, count):
    return lambda _: [harness.data_path(name), "--set", f"source.count={count}"]


CASES = {
    **{case.__name__: case for case in (rendered, rendered_across_a_wrap, rendered_without_surf, rendered_with_imu)},
    **{case.__name__: case for case in (rendered_traffic_and_darkness, rendered_radtan_and_mask, rendered_fisheye)},
    "rendered_with_depth": rendered_with_depth,
    "rendered_binary": rendered_binary,
    "rendered_rgbd": rendered_rgbd,
    "newcollege": newcollege,
    "kitti": real("kitti", 8),
    "kitti_binary": lambda folder: [*real("kitti", 2)(folder), "--set", "binary.enabled=true"],
    "kitti_raw": real("kitti-raw", 3),
    "euroc_at_rest": real("euroc/V1_01_easy", 3),
    "euroc_in_flight": real("euroc/V1_01_easy_moving", 8),
    "euroc_by_hand": real("euroc/MH_01_easy", 6),
}


def digest(bodies):
    """The count of messages, and 64 bits of the SHA-256 of them all."""
    hashed = hashlib.sha256()
    for body in bodies:
        hashed.update(len(body).to_bytes(8, "little"))
        hashed.update(body)
    return f"{len(bodies)} {hashed.hexdigest()[:16]}"


def digests(case, selector, folder):
    run = harness.play(*CASES[case](folder), "--device", selector, topics=[*TOPICS, "depth"], cwd=folder)
    assert run.exit_code == 0, run.stderr
    session = run.on("session")[-1]
    assert session.device.startswith(selector)
    topics = [*TOPICS, "depth"] if "depth" in session.topics else TOPICS
    return {"rig": digest([session.rig.SerializeToString()]), **{topic: digest(run.bodies(topic)) for topic in topics}}


if __name__ == "__main__":
    found = {}
    for name in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            found[name] = digests(name, "cpu:scalar", Path(scratch))
    DIGESTS.write_text(json.dumps(found, indent=2) + "\n")

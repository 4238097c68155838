"""Stereo points and dense depth go on working after the cameras have turned against each other."""

import numpy as np
import pytest

import clips
import faults
import harness
import scenes
import slamd

FRAMES, KNOCK = 9, 3


def last_frame(folder, clip, pairs, *flags):
    folder.mkdir(exist_ok=True)
    settings = {f"camera.{key}": value for key, value in clip.rig.items()}
    settings |= {"depth.enabled": "true", "depth.max_disparity": 64, "record.topics": "[pose, stereo, depth]"}
    flags = ["--endpoint=none", "--speed=max", f"--record={folder / 'run.mcap'}", *flags]
    result = harness.command(*scenes.write_pairs(folder, pairs[:FRAMES]), *flags, *harness.settings(settings))
    assert result.returncode == 0, result.stderr
    with slamd.read(folder / "run.mcap") as stream:
        return stream.rig, list(stream)[-1]


@pytest.fixture(scope="module")
def clip():
    return clips.clip("rendered 40 cm")


@pytest.fixture(scope="module")
def sound(clip, tmp_path_factory):
    return last_frame(tmp_path_factory.mktemp("sound"), clip, clip.pairs)[1]


@pytest.mark.parametrize("axis", [0, 1, 2], ids=["pitch", "yaw", "roll"])
def test_points_and_depth_are_those_of_the_sound_rig(clip, sound, axis, tmp_path):
    rig, turned = last_frame(tmp_path, clip, faults.turned(axis)(clip, 0.8, KNOCK))
    _, own, others = np.intersect1d(turned.stereo.left_index, sound.stereo.left_index, return_indices=True)
    assert len(own) > 0.85 * sound.stereo.count
    assert np.nanmedian(abs(turned.stereo.xyz[own, 2] / sound.stereo.xyz[others, 2] - 1)) < 0.02
    corrected = turned.pose.corrected_uvu(rig, turned.stereo.uvu)
    assert np.median(abs(corrected[own] - sound.stereo.uvu[others])[:, 2]) < 0.4
    is_known = np.isfinite(sound.depth.metres(rig))
    assert np.mean(abs(turned.depth.metres(rig)[is_known] / sound.depth.metres(rig)[is_known] - 1) < 0.05) > 0.85


def test_every_device_realigns_alike(clip, tmp_path):
    pairs = faults.turned(0)(clip, 0.8, KNOCK)
    (_, best), (_, plain) = (last_frame(tmp_path / d, clip, pairs, f"--device={d}") for d in ("auto", "cpu:scalar"))
    assert best.stereo.uvu.tobytes() == plain.stereo.uvu.tobytes()
    assert best.depth.disparity.tobytes() == plain.depth.disparity.tobytes()

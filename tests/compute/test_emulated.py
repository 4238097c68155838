"""slamd on processors that qemu emulates must publish the native build's bytes.

SLAMD_ON_ARM and SLAMD_ON_OLD_X86 each name a program that runs slamd there; the stages of .ci/run make them.
Between them, the cases put the output of every kernel into a message.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import harness
import noise
import rigs
import scenes

TOPICS = ["features", "pyramid", "stereo", "tracks", "pose", "keyframe", "images"]
SHORT = ("--endpoint", "none", "--speed", "max", "--set", "source.count=1")
MACHINES = [("arm", "cpu:neon"), ("old_x86", "cpu:scalar")]


@pytest.fixture
def move_to(monkeypatch):
    """A function that makes the harness run slamd on that machine from then on."""
    return lambda machine: monkeypatch.setattr(harness, "SLAMD", program_for(machine))


def program_for(machine):
    variable = f"SLAMD_ON_{machine.upper()}"
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set; `.ci/run {machine}` runs this under qemu")
    return Path(os.environ[variable])


def passing_wall():
    """Three pairs from a camera that moves sideways."""
    return [[scenes.warped(image, 1.7 * step) for image in scenes.wall(1)] for step in range(3)]


def rendered(_):
    return harness.settings({"camera.width": 250, "camera.height": 187, "source.count": 5})


def raw_and_masked(folder):
    scenes.write_pairs(folder / "pairs", passing_wall())
    noise.write_pgm(folder / "mask.pgm", (scenes.texture(2) > 80).astype(np.uint8) * 255)
    # Two like lenses side by side, so that the wall's rows still agree once they are rectified.
    lens, beside = rigs.matrix(250, 251, 161.5, 118.25), rigs.transform([0, 0.001, 0], [0.12, 0, 0])
    camera = rigs.Camera(matrices=(lens, lens), distortions=2 * [(-0.1, 0.02, 0.001, 0)], left_from_right=beside)
    (calibration,) = rigs.save(folder, rigs.kalibr(camera))
    values = {"camera.calibration": calibration, "camera.mask": folder / "mask.pgm", "pyramid.gradients": "scharr"}
    surf = {"surf.length": 128, "surf.layers": 4, "surf.max_features": 200}
    return [folder / "pairs", *harness.settings({**values, **surf})]


def upright_and_small(folder):
    values = {"surf.upright": "true", "surf.descriptors": "int8", "surf.max_features": 60}
    return [*scenes.write_pairs(folder, passing_wall()), *harness.settings({**values, "pyramid.gradients": "sobel"})]


def binary(folder):
    return [*raw_and_masked(folder), *harness.settings({"binary.enabled": "true", "binary.max_features": 200})]


def kitti(_):
    return [harness.data_path("kitti"), "--set", "source.count=2"]


def euroc(_):
    return [harness.data_path("euroc/V1_01_easy_moving"), "--set", "source.count=2"]


def published(arguments, selector):
    run = harness.play(*arguments, "--device", selector, topics=TOPICS)
    assert run.exit_code == 0, run.stderr
    return run


@pytest.mark.parametrize("case", [rendered, raw_and_masked, upright_and_small, binary, kitti, euroc])
@pytest.mark.parametrize("machine, selector", MACHINES)
def test_every_topic_has_the_native_bytes(tmp_path, move_to, machine, selector, case):
    program_for(machine)
    arguments = case(tmp_path)
    native = published(arguments, "cpu")
    assert native.on("features")[0].left.count > 50
    move_to(machine)
    emulated = published(arguments, selector)
    assert emulated.on("session")[0].device == selector
    for topic in TOPICS:
        same = emulated.bodies(topic) == native.bodies(topic)
        assert native.bodies(topic) and same, topic


@pytest.mark.parametrize("setting", ["surf.length=64", "surf.length=128", "binary.enabled=true"])
@pytest.mark.parametrize("machine, selector", MACHINES)
def test_matches_are_the_native_ones(tmp_path, move_to, machine, selector, setting):
    program_for(machine)
    scenes.write_pairs(tmp_path, [scenes.wall(3, 5.5, 2.25)])
    arguments = ["match", tmp_path / "left/0.pgm", tmp_path / "right/0.pgm", "--json", "--set", setting]
    native = harness.command(*arguments, "--device", "cpu").stdout
    assert len(json.loads(native)["matches"]) > 100
    move_to(machine)
    same = harness.command(*arguments, "--device", selector).stdout == native
    assert same


def test_arm_takes_neon_for_every_kernel(move_to):
    move_to("arm")
    (chosen,) = [device for device in json.loads(harness.command("devices", "--json").stdout) if device["default"]]
    assert chosen["selector"] == "cpu:neon" and chosen["name"] not in ("", "unknown")
    assert chosen["kernels"] and "scalar" not in json.dumps(chosen["kernels"])


def test_without_avx2_auto_takes_plain_c_and_says_why(tmp_path, move_to):
    move_to("old_x86")
    result = harness.command(*noise.dataset(tmp_path), *SHORT, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert result.returncode == 0, result.stderr
    assert "passing over cpu:avx2" in result.stderr and "this processor has no AVX2" in result.stderr
    assert "using cpu:scalar" in result.stderr


def test_without_avx2_asking_for_it_is_refused(tmp_path, move_to):
    move_to("old_x86")
    result = harness.command(*noise.dataset(tmp_path), *SHORT, "--device", "cpu:avx2")
    assert result.returncode == 4
    assert "this processor has no AVX2" in result.stderr and "cpu:scalar" in result.stderr

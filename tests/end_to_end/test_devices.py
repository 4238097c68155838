"""Listing and choosing devices, and the same bytes from each."""

import functools
import json
import os

import pytest

import harness

SHORT = ("--endpoint", "none", "--speed", "max", "--set", "source.count=1")
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": "/no/such/folder", "OCL_ICD_FILENAMES": ""}
TOPICS = ["features", "pyramid", "stereo", "tracks", "pose", "keyframe"]


@functools.cache
def devices():
    result = harness.command("devices", "--json")
    assert result.returncode == 0, result.stderr
    return {device["selector"]: device for device in json.loads(result.stdout)}


def require(selector):
    """The first device whose selector starts like this."""
    found = (device for name, device in devices().items() if name.startswith(selector))
    device = next(found, devices().get(selector.split(":")[0]))
    if not device or not device["usable"]:
        pytest.skip(f"{selector}: {device['reason'] if device else 'not on this machine'}")
    return device


def test_each_device_has_its_kernels_or_a_reason():
    text = harness.command("devices").stdout
    assert devices()["cpu:scalar"]["usable"]
    assert [device["default"] for device in devices().values() if device["usable"]][0]
    assert sum(device["default"] for device in devices().values()) == 1
    for selector, device in devices().items():
        assert selector in text
        assert bool(device["kernels"]) == device["usable"] == (device["reason"] is None)
        assert "self-test" not in (device["reason"] or "")


def test_auto_says_why_it_passes_over_the_gpu():
    result = harness.command(*SHORT, env=NO_GPU)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("passing over cuda") == 1 and "using cpu:" in result.stderr
    assert "opencl" not in result.stderr.lower()


def test_opencl_on_a_cpu_comes_after_our_own_code():
    order = [(name.startswith("opencl"), device["type"]) for name, device in devices().items()]
    on_the_cpu = [is_opencl for is_opencl, kind in order if kind == "cpu"]
    assert on_the_cpu == sorted(on_the_cpu) and order[-1][1] == "cpu"


def test_an_opencl_device_is_shown_in_full_and_answers_to_its_parts():
    device, text = require("opencl"), harness.command("devices").stdout
    assert all(device[key] and device[key] in text for key in ("platform", "type", "version", "architecture"))
    assert device["limits"]["compute_units"] > 0 and device["limits"]["memory_mib"] > 0
    selector = f"OpenCL:{device['platform'][1:6].swapcase()}:accelerator|{device['type']}:{device['name'][1:6]}"
    result = harness.command(*SHORT, "--device", selector)
    assert result.returncode == 0 and f"using {device['selector']} " in result.stderr


def test_no_opencl_match_says_what_was_asked_for_and_what_there_is():
    device, result = require("opencl"), harness.command(*SHORT, "--device", "opencl:acme:gpu:")
    assert result.returncode == 4
    assert all(part in result.stderr for part in ("opencl:acme:gpu:", device["selector"], device["platform"]))


def test_opencl_is_not_started_when_a_device_before_it_works():
    """The dynamic loader tells of each library that is looked for."""
    require("opencl")
    for device, is_started in (("[cpu, opencl]", False), ("[opencl:acme, cpu]", True)):
        result = harness.command(*SHORT, "--device", device, env={**os.environ, "LD_DEBUG": "files"})
        assert result.returncode == 0 and ("libOpenCL" in result.stderr) == is_started


@pytest.mark.parametrize("selector, cure", [("opencl::gpus", "accelerator"), ("[cpu, cuda:0:1]", "cuda:INDEX")])
def test_a_malformed_selector_is_a_usage_error_wherever_it_stands(selector, cure):
    result = harness.command(*SHORT, "--device", selector)
    assert result.returncode == 2 and cure in result.stderr


@pytest.mark.parametrize("command", [(), ("check",), ("bench",)])
def test_a_named_device_does_not_fall_back(command):
    result = harness.command(*command, *SHORT, "--device", "cuda", env=NO_GPU)
    assert result.returncode == 4
    assert "cannot use cuda" in result.stderr and "using" not in result.stderr


def test_a_list_is_tried_in_order():
    result = harness.command(*SHORT, "--device", "[cuda, cpu:z80, CPU:Scalar, cpu]", env=NO_GPU)
    assert result.returncode == 0, result.stderr
    said = [line.split()[1:4] for line in result.stderr.splitlines() if "passing" in line or "using" in line]
    assert [said[0][2], said[1][2], said[2][1]] == ["cuda:", "cpu:z80:", "cpu:scalar"]


def test_no_match_lists_what_there_is():
    result = harness.command(*SHORT, "--device", "cpu:z80")
    assert result.returncode == 4
    assert "cpu:z80" in result.stderr and "cpu:scalar" in result.stderr


def test_a_word_that_is_no_selector_is_a_usage_error():
    result = harness.command(*SHORT, "--device", "gpu")
    assert result.returncode == 2
    assert "'gpu'" in result.stderr and "slamd devices" in result.stderr


@functools.cache
def published(selector, name):
    source = [harness.data_path(name)] if name else []
    run = harness.play(*source, "--device", selector, "--set", "source.count=3", topics=TOPICS)
    assert run.exit_code == 0, run.stderr
    assert run.on("session")[0].device == selector
    return {topic: run.bodies(topic) for topic in TOPICS}


@pytest.mark.parametrize("name", ["", "kitti", "euroc/V1_01_easy_moving"])
@pytest.mark.parametrize("selector", ["cpu:avx2", "cpu:avx512", "cpu:neon", "cuda:0", "opencl"])
def test_every_topic_has_the_bytes_of_plain_c(selector, name):
    selector = require(selector)["selector"]
    for topic, expected in published("cpu:scalar", name).items():
        same = published(selector, name)[topic] == expected
        assert expected and same, topic

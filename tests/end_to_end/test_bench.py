"""What `slamd bench` reports. No test here judges a time."""

import json

import pytest

import harness
import scenes

QUICK = ("bench", "--seconds", 0, "--set", "source.count=2")
LEVEL_KERNELS = {"convert", "reduce"}
CUDA_LEVEL_KERNELS = {"first levels", "next levels"}  # each makes two levels


def bench(*arguments):
    result = harness.command(*QUICK, "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def kernels(report):
    return {kernel["name"] for kernel in report["kernels"]}


def test_the_figures_fit_together():
    report = bench()
    assert (report["width"], report["height"], report["input_pairs"], report["keypoints"]) == (512, 384, 2, 1000)
    assert 0 < report["median_ms"] <= report["p99_ms"] and report["pairs_per_second"] > 0
    for latency in (report, report["paced"]):
        assert 0 < latency["pose"]["median_ms"] <= latency["median_ms"]
    assert sum(kernel["share"] for kernel in report["kernels"]) == pytest.approx(1, abs=1e-3)
    assert {"detect", "describe", "tracks and pose"} <= kernels(report)


def test_poses_are_also_timed_without_the_pairs_that_start_a_segment():
    assert "later_pose" not in bench()
    later = bench("--set=source.count=3")["paced"]["later_pose"]
    assert 0 < later["median_ms"] <= later["p99_ms"]


def test_only_what_is_asked_for_is_timed():
    plain = harness.settings({"stereo.enabled": "false", "tracking.enabled": "false", "pyramid.levels": 4})
    unasked = {*LEVEL_KERNELS, *CUDA_LEVEL_KERNELS, "gradients", "stereo", "stereo search", "tracks and pose"}
    assert not unasked & kernels(bench(*plain))
    report = bench(*plain, "--pyramid")
    levels = CUDA_LEVEL_KERNELS if report["device"].startswith("cuda") else LEVEL_KERNELS
    assert {*levels, "gradients"} <= kernels(report)
    assert "detect" not in kernels(bench("--set", "surf.enabled=false"))


def test_the_text_names_the_device_and_each_kernel():
    text = harness.command(*QUICK, "--device", "cpu:scalar").stdout
    assert all(word in text for word in ("cpu:scalar", "median", "p99", "pairs a second", "describe"))


@pytest.mark.parametrize("seconds", ["soon", "-1", "nan", "2s"])
def test_a_bad_duration_is_a_usage_error(seconds):
    result = harness.command("bench", "--seconds", seconds)
    assert result.returncode == 2 and f"'{seconds}'" in result.stderr


def test_features_are_timed_without_the_checks_of_a_runs_first_pairs(tmp_path):
    wall = scenes.texture(1, 340, 240)
    swapped = scenes.write_pairs(tmp_path, [[wall[:, 10:330], wall[:, :320]]] * 2)
    rig = {"camera.fx": 300, "camera.fy": 300, "camera.cx": 160, "camera.cy": 120, "camera.baseline": 0.1}
    flags = [*swapped, *harness.settings(rig), "--set=tracking.enabled=false"]
    assert "swapped" in harness.command(*flags, "--endpoint=none", "--speed=max").stderr
    result = harness.command(*QUICK, *flags)
    assert result.returncode == 0 and "swapped" not in result.stderr

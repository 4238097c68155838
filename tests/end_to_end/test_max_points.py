"""tracking.max_points, over its whole range."""

import numpy as np
import pytest

import harness

SAMPLE = ["newcollege.yaml", "--device=cpu", *harness.settings({"source.count": 8, "surf.enabled": False})]


@pytest.fixture(scope="module")
def usual():
    return harness.play(*SAMPLE, topics=["pose"]).on("pose")


@pytest.mark.parametrize("points", [2000, 100, 300])
def test_it_sets_the_number_of_tracks_and_the_path_stays(usual, points):
    run = harness.play(*SAMPLE, f"--set=tracking.max_points={points}", topics=["pose", "tracks"])
    assert run.exit_code == 0, run.stderr
    counts = [tracks.count for tracks in run.on("tracks")]
    assert 0.7 * points <= np.median(counts) and max(counts) <= 1.2 * points, counts
    assert all(pose.state == pose.TRACKING and not pose.findings for pose in run.on("pose"))
    end, usual_end = np.array(run.on("pose")[-1].position), np.array(usual[-1].position)
    assert np.linalg.norm(end - usual_end) < 0.02 * np.linalg.norm(usual_end)


@pytest.mark.parametrize("points", [99, 2001])
def test_a_number_out_of_range_is_refused(points):
    result = harness.command(*SAMPLE, f"--set=tracking.max_points={points}")
    assert result.returncode == 2 and "100" in result.stderr and "2000" in result.stderr

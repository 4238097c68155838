"""The shipped configs run from any folder, and what is said of a config reaches the user."""

import pytest

import harness


@pytest.mark.parametrize("name", sorted(path.name for path in (harness.ROOT / "config").glob("*.yaml")))
def test_a_shipped_config_plays_the_rendered_sample(tmp_path, name):
    run = harness.play(name, "--set", "source.count=2", cwd=tmp_path)
    assert run.exit_code == 0, run.stderr
    assert "rendered sample" in run.stderr
    assert len(run.on("features")) == 2


def test_a_baseline_in_millimetres_is_warned_of():
    result = harness.command("check", "newcollege.yaml", "--endpoint", "none", "--set", "camera.baseline=120")
    assert "is in metres" in result.stderr and "write 0.12" in result.stderr

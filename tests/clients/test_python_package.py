"""The Python package as users install it, away from the checkout and without protoc."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

import harness
import recordings

PROBE = """
import sys, slamd
heavy = {"cv2", "rerun", "PIL", "gtsam", "dask"} & set(sys.modules)
print(slamd.__file__, sum(frame.features.left.count > 0 for frame in slamd.read(sys.argv[1])), len(heavy))
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, which must therefore hold all that is needed."""
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, harness.ROOT / "clients/python"]
    subprocess.run(build, env={"PATH": ""}, check=True, capture_output=True)
    (path,) = folder.glob("*.whl")
    return path


def test_the_wheel_has_cmakes_version_and_its_types(wheel):
    version = re.search(r"project\(slamd VERSION (\S+)", (harness.ROOT / "CMakeLists.txt").read_text())[1]
    assert wheel.name == f"slamd-{version}-py3-none-any.whl"
    assert {"slamd/py.typed", "slamd/view/cli.py"} <= set(zipfile.ZipFile(wheel).namelist())


@pytest.mark.parametrize("runtime", ["upb", "python"])
def test_the_wheel_reads_a_recording_and_imports_nothing_heavy(wheel, tmp_path, runtime):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    environment = (
        {"PATH": "", "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": runtime} if runtime == "python" else {"PATH": ""}
    )
    command = [sys.executable, "-c", PROBE, recordings.VERSION_1]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.split() == [str(tmp_path / "slamd/__init__.py"), "3", "0"]


def test_a_missing_extra_names_its_cure(tmp_path):
    # A module whose entry is None cannot be imported.
    code = "import sys; sys.modules['rerun'] = None; from slamd.view.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, recordings.VERSION_1, "--save", "run.rrd"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 2 and not os.listdir(tmp_path)
    assert result.stderr == "slamd-view: the module rerun is not installed; run: pip install 'slamd[view]'\n"

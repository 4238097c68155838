"""The README's examples work as printed, and the manual's links lead somewhere."""

import os
import re
import subprocess
import sys

import pytest

import harness


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", (harness.ROOT / "README.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("number", range(len(examples("python"))))
def test_each_subscriber_prints_every_frame(tmp_path, number):
    endpoint = harness.free_endpoint()
    (tmp_path / "subscriber.py").write_text(examples("python")[number].replace("tcp://127.0.0.1:5555", endpoint))
    subprocess.run(["protoc", f"-I{harness.ROOT}/src/wire", f"--python_out={tmp_path}", "slamd.proto"], check=True)
    arguments = ["newcollege.yaml", "--wait-for", 1, "--endpoint", endpoint, "--set", "source.count=3"]
    with harness.Process(*arguments, cwd=tmp_path) as slamd:
        printed = subprocess.check_output([sys.executable, "subscriber.py"], cwd=tmp_path, timeout=harness.TIMEOUT_S)
        assert slamd.wait() == 0
    assert printed.decode().splitlines() == [f"{index} 1000 keypoints" for index in range(3)]


def test_a_recording_is_drawn_and_mapped(tmp_path):
    (commands,) = [example for example in examples("sh") if "--record" in example]
    commands = commands.replace("--record", "--endpoint none --set source.count=12 --record")
    path = os.pathsep.join([str(harness.SLAMD.parent), os.path.dirname(sys.executable), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}, "timeout": harness.TIMEOUT_S}
    subprocess.run(["bash", "-ec", commands], check=True, **options)
    assert {file.suffix for file in tmp_path.iterdir() if file.stat().st_size} >= {".mcap", ".png", ".ply"}


def test_links_lead_to_files_and_headings():
    for page in [harness.ROOT / "README.md", harness.ROOT / "datasets/README.md", *harness.ROOT.glob("docs/*.md")]:
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
                assert heading in slugs, f"{page.name}: {path}#{heading}"

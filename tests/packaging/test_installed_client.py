"""libslamd-client as it is installed: its symbols, and the manual's examples built against a prefix that has moved."""

import os
import re
import shlex
import subprocess

import pytest

import harness
import recordings

MANUAL = (harness.ROOT / "docs/c-client.md").read_text()
HEADER = (harness.ROOT / "clients/c/include/slamd/client.h").read_text()


def run(*words, **options):
    result = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, timeout=harness.TIMEOUT_S, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def block(language):
    (code,) = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    return code


@pytest.fixture(scope="module")
def library(tmp_path_factory, sanitizers):
    if sanitizers:
        pytest.skip("a library with a sanitizer is not one that users link")
    folder = tmp_path_factory.mktemp("client")
    run("cmake", "--install", harness.SLAMD.parent / "clients/c", "--prefix", folder / "first")
    (path,) = (folder / "first").rename(folder / "moved").rglob("libslamd-client.so")
    return path


def environment(library):
    paths = {"PKG_CONFIG_PATH": library.parent / "pkgconfig", "LD_LIBRARY_PATH": library.parent}
    return os.environ | {name: str(path) for name, path in paths.items()}


def flags(library):
    return shlex.split(run("pkg-config", "--cflags", "--libs", "slamd-client", env=environment(library)))


def test_it_exports_its_header_and_nothing_else(library):
    exported = set(re.findall(r" [B-Z] (\w+)", run("nm", "-D", "--defined-only", library)))
    assert exported == set(re.findall(r"^SLAMD_API .*?(slamd_\w+)\(", HEADER, re.MULTILINE)) != set()
    assert "soname: [libslamd-client.so.0]" in run("readelf", "-d", library, env=os.environ | {"LC_ALL": "C"})


def test_it_cannot_print_exit_or_touch_signals(library):
    imported = re.findall(r" U (\w+)", run("nm", "-D", library))
    forbidden = (
        r"_*(v?[fd]?printf|f?puts|f?write|perror|std(out|err)|[eE]xit|abort|assert.*|.*sig.*|raise|uv_.*)(_chk)?"
    )
    # These two only keep the program's signals off the thread of `takes_latest`, as ZeroMQ does for its own.
    found = {name for name in imported if re.fullmatch(forbidden, name)} - {"sigfillset", "pthread_sigmask"}
    assert "zmq_poll" in imported and not found


def test_the_manual_has_the_example_and_every_status_and_option():
    assert block("c") == (harness.ROOT / "clients/c/example/follow.c").read_text()
    options = re.search(r"struct slamd_options {(.*?)}", HEADER, re.DOTALL)[1]
    names = re.findall(r"(SLAMD_\w+) = \d+\b(?! <<)", HEADER) + re.findall(r"^    \w[\w *]*?(\w+);", options, re.M)
    assert {"SLAMD_NO_RESOURCES", "queue"} <= set(names) <= set(re.findall(r"`(\w+)`", MANUAL))


@pytest.mark.parametrize("way", ["sh", "cmake"])
def test_the_manuals_builds_read_a_recording(library, tmp_path, way):
    (tmp_path / "follow.c").write_text(block("c"))
    if way == "sh":
        run("sh", "-ec", block("sh"), cwd=tmp_path, env=environment(library))
    else:
        (tmp_path / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.18)\nproject(f C)\n" + block(way))
        run("cmake", ".", f"-DCMAKE_PREFIX_PATH={library.parent / 'cmake'}", cwd=tmp_path)
        run("cmake", "--build", tmp_path)
    lines = run(tmp_path / "follow", recordings.VERSION_1, env=environment(library)).splitlines()
    assert [line.split(",")[0] for line in lines] == [f"frame {index}: 8 keypoints" for index in range(3)]


def test_the_manuals_back_end_in_cxx(library, tmp_path):
    (tmp_path / "main.cpp").write_text(block("cpp"))
    run("c++", "-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "main.cpp", *flags(library), cwd=tmp_path)
    endpoint = harness.free_endpoint()
    arguments = ["newcollege.yaml", "--device=cpu", "--wait-for=1", "--endpoint", endpoint, "--set=source.count=2"]
    with harness.Process(*arguments, cwd=tmp_path):
        printed = run(tmp_path / "a.out", endpoint, env=environment(library))
    assert re.match(r"keyframe 0: [1-9]\d+ tracks, fx 389.956\n", printed)


def test_a_programs_own_code_for_another_schema_does_not_reach_it(library, tmp_path):
    schema = (harness.ROOT / "src/wire/slamd.proto").read_text()
    (tmp_path / "slamd.proto").write_text(schema.replace("uint32 count = 1;", "uint32 count = 99;"))
    (tmp_path / "follow.c").write_text('#include "slamd.pb-c.h"\n' + block("c"))
    run("protoc", "--c_out=.", "slamd.proto", cwd=tmp_path)
    run("cc", "-rdynamic", "follow.c", "slamd.pb-c.c", *flags(library), "-lprotobuf-c", cwd=tmp_path)
    assert run(tmp_path / "a.out", recordings.VERSION_1, env=environment(library)).count(": 8 keypoints") == 3


def test_the_manuals_build_of_the_library_alone(library, tmp_path):
    manual = (harness.ROOT / "docs/install.md").read_text()
    (commands,) = re.findall(r"```sh\n(cmake -B build-client.*?)```", manual, re.DOTALL)
    for name in ("CMakeLists.txt", "cmake", "clients", "src"):
        (tmp_path / name).symlink_to(harness.ROOT / name)
    run("sh", "-ec", commands, cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)})
    assert list((tmp_path / ".local").rglob(library.name)) and not (tmp_path / ".local/bin").exists()
    asked = re.findall(r"^(\w+)_FOUND:", (tmp_path / "build-client/CMakeCache.txt").read_text(), re.MULTILINE)
    assert asked == ["CLIENT"]

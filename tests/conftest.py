"""Fixtures for every Python test."""

import os
import re
import resource
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

import harness


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--first-per-file", action="store_true", help="run only the first test of each file")
    parser.addoption("--whole", action="append", default=[], metavar="GLOB", help="but all whose id matches GLOB")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """A file tests one feature, and starts with its main case. That sample is what a slow build has time for."""
    if config.getoption("first_per_file"):
        first = {item.path: item for item in reversed(items)}
        globs = config.getoption("whole")
        items[:] = [item for item in items if item is first[item.path] or any(fnmatch(item.nodeid, g) for g in globs)]


@pytest.fixture(autouse=True)
def default_device(monkeypatch: pytest.MonkeyPatch) -> None:
    """A developer's own choice of device must not change what the tests see."""
    monkeypatch.delenv("SLAMD_DEVICE", raising=False)


@pytest.fixture(scope="session")
def sanitizers() -> list[str]:
    """Those that slamd was built with, such as ["address", "undefined"]."""
    cache = harness.SLAMD.parent / "CMakeCache.txt"
    found = cache.exists() and re.search(r"^SLAMD_SANITIZE:\w+=(.+)", cache.read_text(), re.MULTILINE)
    return found[1].split(",") if found else []


@pytest.fixture
def memory_cap(sanitizers: list[str]) -> dict[str, Any]:
    """subprocess's options for 1 GiB. A sanitizer needs more addresses, so there it is the cap on one allocation."""
    if sanitizers:
        options = os.environ.get("ASAN_OPTIONS", "") + ":max_allocation_size_mb=1024"
        return {"env": {**os.environ, "ASAN_OPTIONS": options}}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))}


@pytest.fixture
def socket_path() -> Iterator[Path]:
    """A free path for ipc://; pytest's tmp_path can be longer than a socket's address."""
    with tempfile.TemporaryDirectory(prefix="slamd-") as folder:
        yield Path(folder) / "socket"


@pytest.fixture(params=["tcp", "ipc"])
def any_endpoint(request: pytest.FixtureRequest, socket_path: Path) -> str:
    """Runs the test once for each transport."""
    return harness.free_endpoint() if request.param == "tcp" else f"ipc://{socket_path}"


@pytest.fixture
def built_library(monkeypatch: pytest.MonkeyPatch, sanitizers: list[str]) -> None:
    """Makes the Python package load this build's libslamd."""
    if sanitizers:
        pytest.skip("a library with a sanitizer is not one that users link")
    monkeypatch.setenv("SLAMD_LIBRARY", str(harness.SLAMD.with_name("libslamd.so")))

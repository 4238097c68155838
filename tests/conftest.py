"""Fixtures for every Python test."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

import harness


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
def socket_path() -> Iterator[Path]:
    """A free path for ipc://; pytest's tmp_path can be longer than a socket's address."""
    with tempfile.TemporaryDirectory(prefix="slamd-") as folder:
        yield Path(folder) / "socket"


@pytest.fixture(params=["tcp", "ipc"])
def any_endpoint(request: pytest.FixtureRequest, socket_path: Path) -> str:
    """Runs the test once for each transport."""
    return harness.free_endpoint() if request.param == "tcp" else f"ipc://{socket_path}"

"""Fixtures for every Python test. This file also puts tests/ on the path, so that each can `import harness`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture(autouse=True)
def default_device(monkeypatch: pytest.MonkeyPatch) -> None:
    """A developer's own choice of device must not change what the tests see."""
    monkeypatch.delenv("SLAMD_DEVICE", raising=False)


@pytest.fixture
def socket_path() -> Iterator[Path]:
    """A free path for ipc://; pytest's tmp_path can be longer than a socket's address."""
    with tempfile.TemporaryDirectory(prefix="slamd-") as folder:
        yield Path(folder) / "socket"

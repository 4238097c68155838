"""`slamd ctl`, and who can reach the control socket."""

import contextlib
import json
import os
import socket
import stat

import pytest

import controlling
import harness
import noise


@pytest.fixture(autouse=True)
def folder(socket_path, monkeypatch):
    """Of the default sockets: the test's own, so that no other slamd is found."""
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(socket_path.parent))
    return socket_path.parent / "slamd"


@pytest.fixture
def dataset(tmp_path):
    return [*noise.dataset(tmp_path / "set", 3), "--device", "cpu", "--endpoint", "none"]


@contextlib.contextmanager
def paused(*arguments, **options):
    with harness.Process(*arguments, "--paused", **options) as slamd:
        slamd.wait_for_log("paused until")
        yield slamd


def ctl(*words, exit_code=0):
    result = harness.command("ctl", *words)
    assert result.returncode == exit_code, result.stderr
    return json.loads(result.stdout) if result.stdout else result.stderr


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def test_ctl_finds_the_only_run_whose_socket_is_private_and_goes_with_it(dataset, folder):
    assert "no slamd of yours is running" in ctl("status", exit_code=5)
    with paused(*dataset, umask=0) as slamd:
        assert (mode(folder), mode(folder / f"{slamd.popen.pid}.sock")) == (0o700, 0o600)
        assert ctl("speed", ".5")["speed"] == 0.5
        assert ctl("speed", "max")["speed"] == "max"
        assert "frames 0 to 2" in ctl("seek", 3, exit_code=2)["error"]
        reply = ctl("step", 2)
        assert reply["frames_published"] + reply["frames_pending"] == 2
        assert ctl("stop")["ok"]
        assert slamd.wait() == 0 and "stopped" in slamd.stderr
    assert not list(folder.iterdir())


def test_several_runs_are_listed_and_killed_ones_are_forgotten(dataset, folder):
    with paused(*dataset) as first:
        with paused(*dataset) as second:
            listing = ctl("stop", exit_code=2)
            for pid in (first.popen.pid, second.popen.pid):
                assert f"pid {pid}  {dataset[0]}  --endpoint ipc://{folder}/{pid}.sock" in listing
        assert len(list(folder.iterdir())) == 2
        status = ctl("status")
        assert (status["pid"], status["state"]) == (first.popen.pid, "paused")
        assert len(list(folder.iterdir())) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["jump"], "unknown command"),
        (["seek"], "needs an index"),
        (["step", "two"], "whole number"),
        (["speed", "nan"], "max or a number"),
        (["stop", "now"], "takes no value"),
    ],
)
def test_a_bad_command_is_refused_without_a_run(words, cause):
    assert cause in ctl(*words, exit_code=2)["error"]


def test_an_endpoint_that_is_absent_or_silent_is_exit_5(socket_path):
    assert "no slamd listens" in ctl("status", "--endpoint", f"ipc://{socket_path}", exit_code=5)
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(socket_path))
        silent.listen()
        assert "no answer" in ctl("status", "--endpoint", f"ipc://{socket_path}", exit_code=5)


@pytest.mark.parametrize("fault", ["is a link", "is open to other users", "belongs to another user"])
def test_a_folder_that_is_not_private_is_not_used(dataset, folder, tmp_path, fault):
    if "link" in fault:
        folder.symlink_to(tmp_path)
    else:
        folder.mkdir(0o700)
        if "open" in fault:
            folder.chmod(0o750)
        elif os.geteuid() == 0:
            os.chown(folder, 65534, -1)
        else:
            pytest.skip("only root can give a folder away")
    result = harness.command(*dataset, "--speed", "max")
    assert result.returncode == 0 and fault in result.stderr and "3 frames published" in result.stderr
    assert harness.command(*dataset, "--paused").returncode == 5
    assert fault in ctl("status", exit_code=5)


def test_a_named_socket_is_private_and_is_not_taken_over(dataset, socket_path, folder):
    named = ["--set", f"control.endpoint=ipc://{socket_path}"]
    with paused(*dataset, *named, umask=0) as slamd:
        assert mode(socket_path) == 0o600 and not folder.exists()
        for command in ([], ["check"]):
            result = harness.command(*command, *dataset, *named)
            assert result.returncode == 5 and "in use" in result.stderr and "control.endpoint" in result.stderr
        ctl("play", "--endpoint", f"ipc://{socket_path}")
        assert slamd.wait() == 0
    assert not socket_path.exists()


def test_none_turns_control_off(dataset, folder):
    assert harness.command(*dataset, "--set", "control.endpoint=None").returncode == 0
    assert not folder.exists()
    result = harness.command(*dataset, "--set", "control.endpoint=none", "--paused")
    assert result.returncode == 2 and "nothing could end the pause" in result.stderr


def test_an_endpoint_without_an_owner_needs_keys(dataset):
    for endpoint in (harness.free_endpoint(), f"ipc://@slamd-test-{os.getpid()}"):
        result = harness.command(*dataset, "--set", f"control.endpoint={endpoint}")
        assert result.returncode == 2 and "security.key" in result.stderr


def test_keys_guard_a_named_socket_but_not_the_default_one(dataset, tmp_path):
    for name in ("server", "friend", "stranger"):
        assert harness.command("keygen", tmp_path / name).returncode == 0
    keys = harness.settings(
        {"security.key": tmp_path / "server.key_secret", "security.clients": tmp_path / "friend.key"}
    )
    endpoint = harness.free_endpoint()
    with paused(*dataset, *keys, "--set", f"control.endpoint={endpoint}"):
        flags = ["--endpoint", endpoint, "--server-key", tmp_path / "server.key", "--key"]
        assert "--key" in ctl("stop", "--endpoint", endpoint, exit_code=5)
        assert "does not admit" in ctl("stop", *flags, tmp_path / "stranger.key_secret", exit_code=5)
        assert ctl("status", *flags, tmp_path / "friend.key_secret")["state"] == "paused"
    with paused(*dataset, *keys):
        assert ctl("status")["state"] == "paused"


def test_a_client_that_oversteps_the_cap_or_leaves_costs_the_next_nothing(dataset, socket_path):
    endpoint = f"ipc://{socket_path}"
    with paused(*dataset, "--set", f"control.endpoint={endpoint}"):
        for request in (b" " * (2 << 20) + b'{"command": "stop"}', b'{"command": "status"}'):
            with contextlib.closing(controlling.Remote(endpoint, linger=1000)) as remote:
                remote.socket.send(request)
        assert ctl("status", "--endpoint", endpoint)["state"] == "paused"


def test_an_input_whose_name_is_no_utf8_still_gets_a_status(tmp_path):
    dataset = noise.dataset(tmp_path / os.fsdecode(b'a"\xff'), 1)
    with paused(*dataset, "--device", "cpu", "--endpoint", "none"):
        assert ctl("status")["input"].endswith('a"?')

"""What a service manager is told, heard on a datagram socket of the test's own."""

import os
import signal
import socket

import pytest

import controlling
import harness
import noise

WATCHDOG_US = 200_000


class Manager:
    def __init__(self, name):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(name.replace("@", "\0"))
        self.socket.settimeout(harness.TIMEOUT_S)
        self.env = {**os.environ, "NOTIFY_SOCKET": name, "WATCHDOG_USEC": str(WATCHDOG_US)}
        self.env.pop("WATCHDOG_PID", None)

    def until(self, start):
        heard = [self.socket.recv(4096).decode()]
        while not heard[-1].startswith(start):
            heard.append(self.socket.recv(4096).decode())
        return heard

    def await_feeds(self):
        """New ones, over several of the watchdog's periods."""
        self.socket.settimeout(0)
        with pytest.raises(BlockingIOError):
            self.until("never")
        self.socket.settimeout(harness.TIMEOUT_S)
        for _ in range(6):
            self.until("WATCHDOG=1")


@pytest.fixture
def manager(request, socket_path):
    manager = Manager(f"{getattr(request, 'param', '')}{socket_path}-notify")
    with manager.socket:
        yield manager


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return controlling.dataset(tmp_path_factory.mktemp("wall"), 4)


@pytest.mark.parametrize("manager", ["", "@"], indirect=True)
def test_a_run_is_ready_once_bound_and_feeds_the_watchdog_while_it_waits(manager, dataset, socket_path):
    with harness.Process(*dataset, "--endpoint", f"ipc://{socket_path}", "--wait-for", 1, env=manager.env) as slamd:
        assert manager.until("READY=1") == ["READY=1"]
        assert socket_path.is_socket()
        assert manager.until("STATUS=")[-1].startswith("STATUS=waiting; frames: 0 published")
        manager.await_feeds()
        slamd.popen.send_signal(signal.SIGTERM)
        manager.until("STOPPING=1")
        assert slamd.wait() == 0


def test_the_watchdog_is_fed_while_paused_or_held_by_a_subscriber(manager, dataset, socket_path):
    arguments = [*dataset, "--paused", "--speed", "max", "--set", "source.loop=true"]
    with controlling.run(socket_path, *arguments, topics=["pyramid"], rcvhwm=1, env=manager.env) as run:
        manager.await_feeds()
        run.do("play")
        run.remote.until_held()
        manager.await_feeds()


def test_another_process_s_watchdog_is_left_alone(manager, dataset):
    result = harness.command(*dataset, "--endpoint", "none", env={**manager.env, "WATCHDOG_PID": "1"})
    assert result.returncode == 0
    heard = manager.until("STOPPING=1")
    assert heard[0] == "READY=1" and "WATCHDOG=1" not in heard


def test_a_run_that_cannot_start_is_never_ready(manager, tmp_path):
    assert harness.command(tmp_path / "absent", env=manager.env).returncode == 3
    manager.socket.settimeout(0)
    with pytest.raises(BlockingIOError):
        manager.until("")


def test_an_input_that_is_slow_to_open_does_not_hold_up_the_start(manager, tmp_path):
    os.mkfifo(fifo := tmp_path / "video")
    with harness.Process(fifo, *noise.rig(96, 64), "--device=cpu", "--endpoint=none", env=manager.env) as slamd:
        assert manager.until("STATUS=") == ["READY=1", "STATUS=opening the input"]
        manager.await_feeds()
        fifo.write_bytes(b"YUV4MPEG2 W192 H64 F20:1 Cmono\nFRAME\n" + noise.image(0, 192, 64).tobytes())
        manager.until("STOPPING=1")
        assert slamd.wait() == 0, slamd.stderr


def test_a_manager_that_is_gone_costs_one_warning(dataset, socket_path):
    env = {**os.environ, "NOTIFY_SOCKET": str(socket_path), "WATCHDOG_USEC": "2000"}
    result = harness.command(*dataset, "--endpoint", "none", env=env)
    assert result.returncode == 0 and result.stderr.count("cannot notify") == 1


def test_a_manager_that_does_not_read_holds_up_nothing(manager, dataset):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, pytest.raises(BlockingIOError):
        sender.setblocking(False)
        while True:
            sender.sendto(b"x", manager.env["NOTIFY_SOCKET"])
    assert harness.command(*dataset, "--endpoint", "none", env=manager.env).returncode == 0

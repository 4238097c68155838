"""More connections than the descriptor limit allows, against a slamd whose limit is lowered."""

import contextlib
import resource
import signal
import socket
import time

import pytest
import zmq
import zmq.auth

import controlling
import harness
import noise
import recordings
from harness import Process, Subscriber, indices

LIMIT = 128
LIMITED = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (LIMIT, LIMIT))}
FRAMES = 40  # more than are read ahead, so that files are opened while the connections are held


def connect(endpoint):
    kind, address = endpoint.split("://")
    connection = socket.socket(socket.AF_UNIX if kind == "ipc" else socket.AF_INET)
    connection.connect(address if kind == "ipc" else ("127.0.0.1", int(address.split(":")[1])))
    connection.settimeout(harness.TIMEOUT_S)
    return connection


def start(folder, *arguments):
    dataset = noise.dataset(folder / "pairs", FRAMES, 32, 32)
    return Process(*dataset, "--device=cpu", "--speed=max", "--paused", *arguments, **LIMITED)


@pytest.mark.parametrize("crowded", ["publish.endpoint", "publish.viewer_endpoint", "control.endpoint"])
def test_idle_connections_cost_nothing(tmp_path, any_endpoint, crowded):
    assert harness.command("keygen", tmp_path / "pair").returncode == 0
    public, secret = zmq.auth.load_certificate(tmp_path / "pair.key_secret")
    keys = {"curve_serverkey": public, "curve_publickey": public, "curve_secretkey": secret}
    values = {"security.key": tmp_path / "pair.key_secret", "security.clients": tmp_path / "pair.key"}
    values |= {"publish.endpoint": harness.free_endpoint(), "control.endpoint": harness.free_endpoint()}
    values[crowded] = any_endpoint
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        slamd = enter(start(tmp_path, *harness.settings(values), "--record", tmp_path / "run.mcap"))
        early = enter(Subscriber(values["publish.endpoint"], **keys))
        early.receive()
        for _ in range(3 * LIMIT):
            enter(connect(any_endpoint))
        late = enter(Subscriber(values["publish.endpoint"], **keys))
        remote = enter(contextlib.closing(controlling.Remote(values["control.endpoint"], **keys)))
        late.receive()
        remote.do("play")
        assert indices(early.receive_all(slamd), "features") == list(range(FRAMES))
        assert indices(late.receive_all(slamd), "features") == list(range(FRAMES))
        assert slamd.wait() == 0, slamd.stderr
    assert recordings.info(tmp_path / "run.mcap")["frames"] == FRAMES
    assert "ulimit -n" in slamd.stderr


def test_too_many_subscribers_leave_room_for_files_and_commands(tmp_path, any_endpoint, socket_path):
    control = f"ipc://{socket_path}.control"
    with start(tmp_path, "--endpoint", any_endpoint, f"--set=control.endpoint={control}") as slamd:
        with Subscriber(any_endpoint) as first:
            first.receive()
            others = [first.context.socket(zmq.SUB) for _ in range(LIMIT)]
            for other in others:
                other.linger, other.reconnect_ivl = 0, 2000
                other.subscribe("pose")
                other.connect(any_endpoint)
            slamd.wait_for_log("ulimit -n")
            with contextlib.closing(controlling.Remote(control)) as remote:
                remote.do("play")
            assert indices(first.receive_all(slamd), "features") == list(range(FRAMES))
            assert slamd.wait() == 0, slamd.stderr


def test_a_burst_of_connections_does_not_end_one_that_has_just_come(tmp_path, socket_path):
    endpoint = f"ipc://{socket_path}"
    with start(tmp_path, "--endpoint", endpoint) as slamd, contextlib.ExitStack() as stack:
        slamd.wait_for_log("paused until")
        started = time.monotonic()
        first = stack.enter_context(connect(endpoint))
        for _ in range(LIMIT):
            stack.enter_context(connect(endpoint))
        while first.recv(64):
            pass
        assert time.monotonic() - started >= 1


def test_a_handshake_that_does_not_finish_is_ended(tmp_path, socket_path):
    endpoints = [harness.free_endpoint(), f"ipc://{socket_path}"]
    with start(tmp_path, "--endpoint", endpoints[0], f"--set=control.endpoint={endpoints[1]}") as slamd:
        slamd.wait_for_log("paused until")
        with connect(endpoints[0]) as first, connect(endpoints[1]) as second:
            for connection in (first, second):
                assert len(b"".join(iter(lambda connection=connection: connection.recv(64), b""))) == 10  # a greeting
        slamd.popen.send_signal(signal.SIGTERM)
        assert slamd.wait() == 0

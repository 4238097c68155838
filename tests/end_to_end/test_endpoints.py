"""What can be published on, and what is refused without harm."""

import re
import signal
import socket

import pytest

import harness
import noise
from harness import Process, Subscriber, indices


@pytest.fixture
def frames(tmp_path):
    return [*noise.dataset(tmp_path / "data", 2), "--speed", "max"]


@pytest.fixture(params=["run", "check"])
def refusal(request, frames):
    """Returns the message with which an endpoint is refused."""

    def refuse(endpoint, key="publish.endpoint"):
        words = [*frames, "--endpoint", "none", "--set", f"{key}={endpoint}"]
        result = harness.command(*(["check"] if request.param == "check" else []), *words)
        assert result.returncode == 5, result.stderr
        assert key in result.stderr and "published" not in result.stderr
        return result.stderr.splitlines()[-1]

    return refuse


@pytest.mark.parametrize("key", ["publish.endpoint", "publish.viewer_endpoint"])
def test_a_port_in_use(refusal, key):
    with socket.create_server(("127.0.0.1", 0)) as server:
        endpoint = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        message = refusal(endpoint, key)
    assert endpoint in message and "in use" in message


@pytest.mark.parametrize(
    "endpoint, cause",
    [
        ("127.0.0.1:5555", "looks like tcp://"),
        ("tcp://127.0.0.1", "looks like tcp://"),
        ("inproc://name", "looks like tcp://"),
        ("ipc://", "looks like tcp://"),
        ("%s%n", "'%s%n'"),
        ("tcp://127.0.0.1:99999", "up to 65535"),
        ("tcp://127.0.0.1:5555x", "up to 65535"),
        ("tcp://no-interface:5555", "of this machine"),
    ],
)
def test_a_malformed_endpoint(refusal, endpoint, cause):
    assert cause in refusal(endpoint)


def test_a_missing_folder(refusal, socket_path):
    assert "folder does not exist" in refusal(f"ipc://{socket_path}/socket")


@pytest.mark.parametrize("length, cause", [(60, "not a socket"), (108, "at most 107")])
def test_a_file_at_the_path_is_kept(refusal, socket_path, length, cause):
    path = socket_path.with_name("x" * (length - len(str(socket_path.parent)) - 1))
    path.write_text("precious")
    assert cause in refusal(f"ipc://{path}")
    assert path.read_text() == "precious"


def test_a_running_daemons_socket_is_kept_and_the_probe_is_no_subscriber(refusal, frames, socket_path):
    endpoint = f"ipc://{socket_path}"
    with Process(*frames, "--endpoint", endpoint, "--wait-for", 1) as slamd:
        slamd.wait_for_log("waiting for 1 subscriber")
        assert "in use" in refusal(endpoint)
        with Subscriber(endpoint) as subscriber:
            assert indices(subscriber.receive_all(slamd), "features") == [0, 1]


def test_an_earlier_socket_is_removed_when_a_later_endpoint_fails(refusal, socket_path):
    refusal(f"[ipc://{socket_path}, nonsense]")
    assert not socket_path.exists()


def test_a_stale_socket_of_the_longest_path_is_reused_and_then_removed(frames, socket_path):
    path = socket_path.with_name("x" * (107 - len(str(socket_path.parent)) - 1))
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    run = harness.play(*frames, endpoint=f"ipc://{path}")
    assert indices(run.messages, "features") == [0, 1], run.stderr
    assert not path.exists()


def test_a_file_that_replaced_our_socket_is_not_removed(frames, socket_path):
    with Process(*frames, "--endpoint", f"ipc://{socket_path}", "--wait-for", 1) as slamd:
        slamd.wait_for_log("waiting for 1 subscriber")
        socket_path.unlink()
        socket_path.write_text("precious")
        slamd.popen.send_signal(signal.SIGTERM)
        assert slamd.wait() == 0
    assert socket_path.read_text() == "precious"


def test_several_endpoints_and_a_port_chosen_by_the_system(frames, socket_path):
    with Process(*frames, "--endpoint", f"[tcp://localhost:*, ipc://{socket_path}]", "--wait-for", 2) as slamd:
        slamd.wait_for_log("waiting for 2 subscribers")
        chosen = re.search(r"tcp://127.0.0.1:\d+", slamd.stderr)[0]
        with Subscriber(chosen) as over_tcp, Subscriber(f"ipc://{socket_path}") as over_ipc:
            for subscriber in over_tcp, over_ipc:
                assert indices(subscriber.receive_all(slamd), "features") == [0, 1]


def test_none_plays_without_publishing_but_cannot_wait(frames):
    result = harness.command(*frames, "--endpoint", "none")
    assert result.returncode == 0 and "publishing nothing" in result.stderr and "finished: 2 frames" in result.stderr
    result = harness.command(*frames, "--endpoint", "none", "--wait-for", 1)
    assert result.returncode == 2 and "no subscriber can come" in result.stderr

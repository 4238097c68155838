"""What both clients do alike to reach slamd: the latest frame, IPv6, and a socket that is closed to them."""

import os
import socket
import subprocess

import pytest
from c_probe import Probe, read

import harness
import noise
import slamd

COUNT = 60
TOPICS = ["tracks", "pose", "images"]
NOBODY = 65534


def start(folder, endpoint, count=COUNT):
    flags = ["--device=cpu", "--speed=max", "--wait-for=1", "--set=surf.enabled=false", "--endpoint", endpoint]
    settings = {"source.loop": "true", "source.count": count, "tracking.max_points": 100}
    return harness.Process(*noise.dataset(folder, 2, 320, 240), *flags, *harness.settings(settings))


def assert_latest(indices):
    """The last messages may still have been on their way when the client looked."""
    assert indices[-1] == COUNT - 1 and indices[0] >= COUNT - 10, indices


def test_a_busy_c_client_gets_the_latest_frame_whole_and_holds_up_nothing(tmp_path, any_endpoint):
    with Probe(any_endpoint, TOPICS, env={**os.environ, "PROBE_LATEST": "1"}, stdin=subprocess.PIPE) as probe:
        with start(tmp_path, any_endpoint) as daemon:
            assert daemon.wait() == 0, daemon.stderr
        probe.popen.stdin.close()
        frames, end = probe.finish()
    assert_latest([frame["index"] for frame in frames])
    assert all(set(frame["parts"]) == set(TOPICS) for frame in frames) and end["status"] == "FINISHED"


def test_a_busy_python_client_does_too(tmp_path, any_endpoint):
    with slamd.subscribe(any_endpoint, TOPICS, timeout=harness.TIMEOUT_S, latest=True) as stream:
        with start(tmp_path, any_endpoint) as daemon:
            assert daemon.wait() == 0, daemon.stderr
        frames = list(stream)
        assert stream.session.state is slamd.SessionState.FINISHED
    assert_latest([frame.index for frame in frames])
    assert all(frame.tracks and frame.pose and frame.images for frame in frames)


def test_a_client_of_the_latest_frame_times_out_and_learns_of_a_lost_slamd(tmp_path, any_endpoint):
    with slamd.subscribe(any_endpoint, TOPICS, timeout=0, latest=True) as stream:
        with pytest.raises(slamd.Timeout):
            next(stream)
        stream.timeout = harness.TIMEOUT_S
        with start(tmp_path, any_endpoint, "all"):
            assert next(stream).missing == ()
        with pytest.raises(slamd.Disconnected):
            list(stream)


@pytest.mark.parametrize("client", ["c", "python"])
def test_ipv6(tmp_path, client):
    try:
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind(("::1", 0))
            endpoint = f"tcp://[::1]:{probe.getsockname()[1]}"
    except OSError:
        pytest.skip("this machine has no IPv6")
    with start(tmp_path, endpoint, 2):
        if client == "c":
            assert len(read(endpoint, ["pose"])[0]) == 2
        else:
            assert len(list(slamd.subscribe(endpoint, "pose", timeout=harness.TIMEOUT_S))) == 2


@pytest.mark.parametrize("closed", ["socket", "folder"])
def test_a_socket_that_is_closed_to_this_user_is_named(socket_path, closed):
    """Root may connect to anything, so its clients run as another user."""
    endpoint, user = f"ipc://{socket_path}", os.geteuid()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(socket_path))
        server.listen()
        socket_path.chmod(0o555 if closed == "socket" else 0o777)
        socket_path.parent.chmod(0o755 if closed == "socket" else 0o600)
        try:
            with slamd.subscribe(endpoint + "-absent", timeout=0):  # loads all that the next needs
                pass
            os.seteuid(user or NOBODY)
            with pytest.raises(slamd.Unreachable, match="may not connect .* group"):
                next(slamd.subscribe(endpoint, timeout=harness.TIMEOUT_S))
            os.seteuid(user)
            drop_rights = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if user == 0 else []
            command = [*drop_rights, harness.SLAMD, "listen", endpoint]
            result = subprocess.run(command, capture_output=True, text=True, timeout=harness.TIMEOUT_S, check=False)
        finally:
            os.seteuid(user)
            socket_path.parent.chmod(0o700)
    assert result.returncode == 5 and "may not connect" in result.stderr, result.stderr

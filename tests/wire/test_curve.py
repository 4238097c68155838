"""Who is admitted to a slamd that has keys, and what the others get."""

import contextlib
import signal
import socket
import subprocess

import pytest
import zmq
import zmq.auth

import harness
import noise
from harness import Process, Subscriber, indices


class Keys:
    """Pairs for slamd, for a friend who is among its clients, and for a stranger."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name in ("slamd", "friend", "stranger"):
            assert harness.command("keygen", folder / name).returncode == 0
        values = {"security.key": folder / "slamd.key_secret", "security.clients": folder / "friend.key"}
        self.settings = harness.settings(values)

    def pair(self, name):
        return zmq.auth.load_certificate(self.folder / f"{name}.key_secret")

    def options(self, name="friend", server="slamd"):
        public, secret = self.pair(name)
        return {"curve_serverkey": self.pair(server)[0], "curve_publickey": public, "curve_secretkey": secret}

    def flags(self, name="friend", server="slamd"):
        return ["--key", self.folder / f"{name}.key_secret", "--server-key", self.folder / f"{server}.key"]


@pytest.fixture
def keys(tmp_path):
    return Keys(tmp_path / "keys")


def start(tmp_path, endpoint, *arguments, shape=(5, 96, 64)):
    dataset = noise.dataset(tmp_path / "frames", *shape)
    return Process(*dataset, "--device=cpu", "--speed=max", "--wait-for=1", "--endpoint", endpoint, *arguments)


def test_only_listed_clients_receive_or_count(tmp_path, keys, any_endpoint):
    viewers = harness.free_endpoint()
    borrowed = {**keys.options("stranger"), "curve_publickey": keys.pair("friend")[0]}
    wrong = [{}, keys.options("stranger"), keys.options(server="stranger"), borrowed]
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        slamd = enter(start(tmp_path, any_endpoint, *keys.settings, f"--set=publish.viewer_endpoint={viewers}"))
        refused = [enter(Subscriber(at, [""], **options)) for at in (any_endpoint, viewers) for options in wrong]
        for words in ("it has no key", keys.pair("stranger")[0].decode(), "its server key is not"):
            slamd.wait_for_log(words)
        viewer = enter(Subscriber(viewers, **keys.options()))
        assert viewer.receive().value.frames_published == 0
        while viewer.socket.poll(500):
            assert viewer.receive().topic == "session"
        messages = enter(Subscriber(any_endpoint, **keys.options())).receive_all(slamd)
        assert slamd.wait() == 0
        assert indices(messages, "features") == indices(viewer.receive_all(slamd), "features") == list(range(5))
        assert not any(client.socket.poll(0) for client in refused)
    said = slamd.stderr.encode() + b"".join(message.body for message in messages)
    assert b"slamd.key_secret" in said and keys.pair("slamd")[1] not in said
    assert "slow subscriber" not in slamd.stderr


def test_a_recording_holds_no_secret(tmp_path, keys):
    reader = pytest.importorskip("mcap.reader")
    path = tmp_path / "run.mcap"
    with start(tmp_path, "none", *keys.settings, "--wait-for=0", "--record", path) as slamd:
        assert slamd.wait() == 0, slamd.stderr
    with path.open("rb") as file:
        held = b"".join(message.data for _, _, message in reader.make_reader(file).iter_messages())
    assert b"slamd.key_secret" in held and keys.pair("slamd")[1] not in held + path.read_bytes()


def test_a_client_that_keeps_trying_floods_no_log(tmp_path, keys, any_endpoint):
    with start(tmp_path, any_endpoint, *keys.settings) as slamd:
        slamd.wait_for_log("waiting for 1 subscriber")
        with Subscriber(any_endpoint, **keys.options(server="stranger"), reconnect_ivl=1) as client:
            with client.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
                monitor.rcvtimeo = harness.TIMEOUT_S * 1000
                for _ in range(50):
                    monitor.recv_multipart()
                client.socket.disable_monitor()
        slamd.popen.send_signal(signal.SIGTERM)
        assert slamd.wait() == 0
    assert slamd.stderr.count("refused a client") <= 7 and "more like this held back" in slamd.stderr


def test_a_connection_that_never_greets_does_not_delay_the_exit(tmp_path, keys, socket_path):
    with start(tmp_path, f"ipc://{socket_path}", *keys.settings) as slamd, socket.socket(socket.AF_UNIX) as silent:
        slamd.wait_for_log("waiting for 1 subscriber")
        silent.connect(str(socket_path))
        with Subscriber(f"ipc://{socket_path}", **keys.options()):
            assert slamd.wait() == 0
    assert "slow subscriber" not in slamd.stderr


@pytest.mark.parametrize("is_encrypted", [True, False])
def test_a_large_last_frame_reaches_one_who_takes_no_session(tmp_path, keys, any_endpoint, is_encrypted):
    settings, options = (keys.settings, keys.options()) if is_encrypted else ([], {})
    settings += harness.settings({"surf.enabled": False, "tracking.enabled": False})
    with start(tmp_path, any_endpoint, *settings, shape=(4, 640, 480)) as slamd:
        with Subscriber(any_endpoint, ["pyramid"], rcvhwm=1, **options) as subscriber:
            messages = subscriber.receive_all(slamd, sleep_s=0.05)
        assert slamd.wait() == 0
    assert [message.topic for message in messages] == ["pyramid"] * 4
    assert indices(messages, "pyramid") == list(range(4))


def test_listen_says_why_it_is_refused_and_works_with_its_key(tmp_path, keys, any_endpoint):
    with start(tmp_path, any_endpoint, *keys.settings) as slamd:
        for flags, words in [
            ([], "give --key and --server-key"),
            (keys.flags("stranger"), "add the public half of --key to its security.clients"),
            (keys.flags(server="stranger"), "check that --server-key is the public half"),
        ]:
            result = harness.command("listen", any_endpoint, *flags)
            assert (result.returncode, result.stdout) == (5, "") and words in result.stderr
        result = harness.command("listen", any_endpoint, *keys.flags()[:2])
        assert result.returncode == 2 and "go together" in result.stderr
        with Process("listen", any_endpoint, *keys.flags(), stdout=subprocess.PIPE) as listen:
            assert listen.wait() == 0 and len(listen.popen.stdout.readlines()) == 5
        assert slamd.wait() == 0


def test_listen_with_keys_says_that_slamd_has_none(tmp_path, keys, any_endpoint):
    with start(tmp_path, any_endpoint) as slamd:
        result = harness.command("listen", any_endpoint, *keys.flags())
        assert result.returncode == 5 and "uses no keys" in result.stderr
        assert "open to other machines" not in slamd.stderr

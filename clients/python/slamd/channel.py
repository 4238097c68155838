"""A ZeroMQ socket that is watched, so that a refusal or a lost peer is an error rather than silence."""

from __future__ import annotations

import math
import os
import time

import zmq
from zmq.utils.monitor import parse_monitor_message

from slamd.errors import Unreachable, UsageError
from slamd.keys import Keys

EVENTS = (
    zmq.EVENT_DISCONNECTED
    | zmq.EVENT_HANDSHAKE_SUCCEEDED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)

# A server that cannot read a client's greeting just hangs up, but so does one that is stopping.
HANG_UPS_TO_BE_SURE = 5

# ZeroMQ reports a disconnection just before it hands over the connection's last messages.
LAST_MESSAGES_S = 0.5

# As in slamd: a host that has lost power or its link is given up after 15 s.
KEEPALIVE = {zmq.TCP_KEEPALIVE: 1, zmq.TCP_KEEPALIVE_IDLE: 3, zmq.TCP_KEEPALIVE_INTVL: 3, zmq.TCP_KEEPALIVE_CNT: 4}

LONGEST_POLL_S = 3600.0  # milliseconds must fit an int

# A socket file may appear at any time, and no event tells if it is closed to us.
PERMISSION_CHECK_S = 0.25


def is_forbidden(endpoint: str) -> bool:
    """Whether it is a socket file that this user may not connect to, which ZeroMQ would try in silence for ever."""
    path = endpoint.removeprefix("ipc://")
    if path == endpoint or path.startswith("@"):
        return False
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return not os.access(path, os.W_OK, effective_ids=True) and os.path.exists(path)


class Channel:
    """Has a context of its own, so that it works in a forked process and leaves no thread behind."""

    def __init__(self, kind: int, endpoint: str, keys: Keys | None, queue: int = 1) -> None:
        self.endpoint = endpoint
        self._has_keys = keys is not None
        self._hang_ups = 0
        self._has_connected = False
        self._lost_at: float | None = None
        self._context = zmq.Context()
        self.socket: zmq.Socket[bytes] = self._context.socket(kind)
        for option, value in {zmq.LINGER: 0, zmq.RCVHWM: queue, **KEEPALIVE}.items():
            self.socket.set(option, value)
        # With the option, a name such as localhost would stand for its IPv6 address alone.
        self.socket.set(zmq.IPV6, endpoint.startswith("tcp://["))
        if keys:
            self.socket.curve_publickey, self.socket.curve_secretkey, self.socket.curve_serverkey = keys
        self.socket.monitor("inproc://monitor", EVENTS)
        self._monitor = self._context.socket(zmq.PAIR)
        self._monitor.set(zmq.RCVHWM, 0)  # a full queue would block ZeroMQ's thread
        self._monitor.connect("inproc://monitor")
        self._poller = zmq.Poller()
        self._poller.register(self.socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)

    def connect(self) -> None:
        try:
            self.socket.connect(self.endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise UsageError(
                f"cannot connect to '{self.endpoint}': {zmq.strerror(error.errno or 0)}; "
                "write it as tcp://127.0.0.1:5555 or ipc:///tmp/slamd"
            ) from None

    def close(self) -> None:
        if not self.socket.closed:
            self.socket.disable_monitor()
            self.socket.close()
            self._monitor.close(linger=0)
            self._context.term()

    @property
    def is_lost(self) -> bool:
        """Whether the peer has gone, and has left no more messages."""
        return self._lost_at is not None and time.monotonic() >= self._lost_at

    def await_next_peer(self) -> None:
        """After a loss. ZeroMQ connects again by itself."""
        self._has_connected, self._lost_at, self._hang_ups = False, None, 0

    def receive(self, deadline: float | None) -> list[zmq.Frame] | None:
        """A message's parts. None once time.monotonic() has passed the deadline, or the peer is lost."""
        try:
            parts = [self.socket.recv(zmq.DONTWAIT, copy=False)]  # much cheaper than a poll, for one who is behind
        except zmq.Again:
            if not self.wait(deadline):
                return None
            parts = [self.socket.recv(copy=False)]
        while parts[-1].more:
            parts.append(self.socket.recv(copy=False))
        return parts

    def wait(self, deadline: float | None) -> bool:
        """Whether there is a message to receive."""
        while True:
            end = min((end for end in (deadline, self._lost_at) if end is not None), default=math.inf)
            wait_s = max(end - time.monotonic(), 0)
            longest_s = LONGEST_POLL_S if self._has_connected else PERMISSION_CHECK_S
            ready = dict(self._poller.poll(math.ceil(1000 * min(wait_s, longest_s))))
            if not ready and not self._has_connected and is_forbidden(self.endpoint):
                raise Unreachable(
                    f"this user may not connect to {self.endpoint}, which takes permission to write the socket and to "
                    "enter its folder; join the socket's group (slamd, for the service), or use tcp://"
                )
            if self._monitor in ready:
                event = parse_monitor_message(self._monitor.recv_multipart())
                self._note(event["event"], event["value"])
            if self.socket in ready or (not ready and wait_s == 0):
                return bool(ready)

    def _note(self, event: int, value: int) -> None:
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self._has_connected, self._lost_at = True, None
        elif self._has_connected:
            self._lost_at = self._lost_at or time.monotonic() + LAST_MESSAGES_S
        elif event != zmq.EVENT_DISCONNECTED and (refusal := self._refusal(event, value)):
            raise Unreachable(f"the server at {self.endpoint} {refusal}")

    def _refusal(self, event: int, value: int) -> str | None:
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return "does not admit this client; add the key's public half to its security.clients, and restart it"
        if event == zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL:
            self._hang_ups += 1
            if self._hang_ups < HANG_UPS_TO_BE_SURE:
                return None
            cure = "that the server key is its own, and that it has keys" if self._has_keys else "whether it needs keys"
            return f"hangs up during the handshake; check the endpoint, and {cure}"
        if value != zmq.PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH:
            return "does not answer as slamd does; check the endpoint"
        if self._has_keys:
            return "uses no keys; leave out the key and the server key"
        return "admits only clients with keys; give a key and the server key"

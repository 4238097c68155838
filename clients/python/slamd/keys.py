"""Reads the CURVE key files that `slamd keygen` and pyzmq write. No message quotes a key."""

from __future__ import annotations

import os
import re
from typing import NamedTuple, Union

import zmq
from zmq.auth.certs import load_certificate

from slamd.errors import UsageError

AnyPath = Union[str, "os.PathLike[str]"]

Z85_KEY = re.compile(rb"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")


class Keys(NamedTuple):
    public: bytes
    secret: bytes
    server: bytes


def certificate(path: AnyPath, role: str) -> tuple[bytes, bytes | None]:
    cure = "give the path of a file that `slamd keygen` wrote"
    try:
        public, secret = load_certificate(os.fspath(path))
    except OSError:
        name = "what was given" if Z85_KEY.fullmatch(os.fsencode(path)) else path
        raise UsageError(f"the {role}: {name} is no file that can be read; {cure}") from None
    except (ValueError, IndexError):
        public, secret = b"", None
    if not Z85_KEY.fullmatch(public) or not (secret is None or Z85_KEY.fullmatch(secret)):
        raise UsageError(f"the {role}: {path} holds no CURVE key; {cure}")
    return public, secret


def read_keys(key: AnyPath | None, server_key: AnyPath | None) -> Keys | None:
    """`key` is this client's NAME.key_secret, and `server_key` is slamd's NAME.key."""
    if key is None and server_key is None:
        return None
    if key is None or server_key is None:
        raise UsageError("the key and the server key go together: this client's NAME.key_secret and slamd's NAME.key")
    public, secret = certificate(key, "key")
    if secret is None:
        raise UsageError(f"{key} holds a public key only; give the file that ends in .key_secret")
    if os.stat(key).st_mode & 0o077:
        raise UsageError(f"other users have access to the secret key; run `chmod 600 {key}`")
    if zmq.curve_public(secret) != public:
        raise UsageError(f"the two keys in {key} are not a pair; copy it again, or make a pair with `slamd keygen`")
    server, server_secret = certificate(server_key, "server key")
    if server_secret is not None:
        raise UsageError(f"{server_key} holds a secret key, which should stay with slamd; give its .key file")
    return Keys(public, secret, server)

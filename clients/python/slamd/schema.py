"""The protobuf classes of slamd.proto.

They are made from the compiled schema rather than from generated code, which would tie the package to the runtimes of
one protoc. Their pool is private, so a program may import a slamd_pb2 of its own too.
"""

import functools
import subprocess
from importlib import resources
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from slamd.errors import UsageError

PACKAGE = "slamd.v1"


def compiled_schema() -> bytes:
    """A wheel carries it. A checkout has only the source, which is compiled now so that it is never stale."""
    packaged = resources.files("slamd") / "schema.binpb"
    if packaged.is_file():
        return packaged.read_bytes()
    folder = Path(__file__).resolve().parents[3] / "src" / "wire"
    try:
        protoc = ["protoc", "--descriptor_set_out=/dev/stdout", "slamd.proto"]
        return subprocess.run(protoc, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise UsageError(
            f"cannot compile {folder}/slamd.proto: {error}; install protoc, or install this package without -e"
        ) from None


@functools.cache
def message_classes() -> dict[str, Any]:
    return dict(message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(compiled_schema()).file))


def type_name(topic: str) -> str:
    return f"{PACKAGE}.{topic.capitalize()}"

"""Compiles the daemon's slamd.proto into the wheel or source archive, with the protoc that grpcio-tools carries."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COMPILED = "slamd/schema.binpb"


class SchemaHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        root = Path(self.root)
        # An editable install compiles the schema at each import, and a source archive has it already.
        if version == "editable" or (root / COMPILED).exists():
            return
        output = Path(self.scratch.name, "schema.binpb")
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"--descriptor_set_out={output}", "slamd.proto"]
        subprocess.run(protoc, cwd=root.parent.parent / "src" / "wire", check=True)
        build_data["force_include"][str(output)] = COMPILED

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

"""Keeps the files on disk up to date while the mapper works, so that even SIGKILL loses only the last moments."""

from __future__ import annotations

import threading
import time
from typing import Callable

import slamd
from slamd import outputs
from slamd.backend import output
from slamd.backend.dense import DenseMap
from slamd.backend.mapper import Loop, Mapper, Part

MIN_PAUSE_S = 1
PAUSE_PER_SAVE_TIME = 19  # saving takes a twentieth of the time at most, however large the files grow


class PartFiles:
    """NAME.EXT for the first part, and NAME-part2.EXT and so on for the others. A stream takes them all in rotation."""

    def __init__(self, first: outputs.Output) -> None:
        self.is_stream = first.is_stream
        self._files = [first]

    def write(self, contents: list[bytes]) -> list[slamd.OutputError]:
        """One that fails does not cost the others."""
        name, errors = self._files[0].name, []
        for number, content in enumerate([b"".join(contents)] if self.is_stream else contents):
            try:
                if number == len(self._files):
                    self._files.append(self._files[0].beside(f"{name.stem}-part{number + 1}{name.suffix}"))
                self._files[number].write(content)
            except slamd.OutputError as error:
                errors.append(error)
        while len(self._files) > len(contents) and not errors:  # a loop has joined two parts
            self._files.pop().remove()
        return errors


class Saver:
    """Saves on a thread of its own, so the last frames before a pause are saved too. Give it the frames through add().

    Only finish() optimises, so the result does not depend on when the thread ran.
    """

    def __init__(
        self,
        mapper: Mapper,
        trajectory: outputs.Output,
        points: outputs.Output,
        say: Callable[[str], None],
        dense: DenseMap | None,
    ) -> None:
        self._mapper, self._say, self._lock = mapper, say, threading.Lock()
        self._dense = dense
        self.point_count = 0  # in the maps as last written
        self._trajectory, self._points = PartFiles(trajectory), PartFiles(points)
        self._has_changed, self._is_closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, frame: slamd.Frame) -> Loop | None:
        with self._lock:
            key = len(self._mapper.graph.poses)
            loop = self._mapper.add(frame)
            if self._dense and len(self._mapper.graph.poses) > key:
                self._dense.add(key, frame)
        if self._mapper.graph.poses:
            self._has_changed.set()
        return loop

    def close(self) -> None:
        self._is_closed.set()
        self._has_changed.set()
        self._thread.join()

    def finish(self) -> list[Part]:
        """After close()."""
        self._mapper.graph.optimise()
        parts = self._mapper.parts()
        if errors := self._write(parts, is_final=True):
            raise slamd.OutputError("; ".join(map(str, errors)))
        return parts

    def _write(self, parts: list[Part], is_final: bool) -> list[slamd.OutputError]:
        errors = []
        if is_final or not self._trajectory.is_stream:
            errors += self._trajectory.write([output.tum(part.trajectory) for part in parts])
        if is_final or not self._points.is_stream:
            errors += self._points.write(self._maps(parts))
        return errors

    def _maps(self, parts: list[Part]) -> list[bytes]:
        if not self._dense:
            self.point_count = sum(len(part.points) for part in parts)
            return [output.ply(part.points) for part in parts]
        clouds = [self._dense.fuse({key: pose.matrix() for key, pose in part.keyframes.items()}) for part in parts]
        self.point_count = sum(len(cloud.xyz) for cloud in clouds)
        return [output.ply(cloud.xyz, cloud.grey if self._dense.has_greys else None) for cloud in clouds]

    def _run(self) -> None:
        has_warned = False
        while self._has_changed.wait() and not self._is_closed.is_set():
            with self._lock:
                start_s = time.monotonic()
                self._has_changed.clear()
                parts = self._mapper.parts()
            if (errors := self._write(parts, is_final=False)) and not has_warned:
                self._say(f"warning: {errors[0]}")
                has_warned = True
            if self._is_closed.wait(max(MIN_PAUSE_S, PAUSE_PER_SAVE_TIME * (time.monotonic() - start_s))):
                return

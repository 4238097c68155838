"""slamd-backend [SOURCE] [FLAG]..."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import itertools
import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import slamd
from slamd import outputs, script, source

if TYPE_CHECKING:
    from slamd.backend.saver import Saver

NAME = "slamd-backend"
TOPICS = ("pose", "keyframe")
LEAST_GAP = 20
MIN_VOXEL_M = 0.0001
QUEUE = 600  # frames, or half a minute at 20 Hz: slamd need not wait while a loop is closed
DENSE_TOPICS = (*TOPICS, "images", "depth")
DENSE_QUEUE = 60  # those frames are megabytes


def parse_arguments() -> argparse.Namespace:
    parser = script.Parser(NAME, description="Adjusts slamd's keyframes, closes loops, and saves the result.")
    source.add_arguments(parser)
    add = parser.add_argument
    add("--trajectory", default="trajectory.tum", metavar="FILE", help="in TUM's format; by default %(default)s")
    add("--map", default="map.ply", metavar="FILE", help="the points, as PLY; by default %(default)s")
    add("--dense", action="store_true", help="make the map of the keyframes' dense depth, with grey values")
    add("--voxel", type=float, metavar="METRES", help="that map's cell; by default a quarter of the baseline")
    add("--follow", action="store_true", help="go on when slamd starts again, with new files for each run")
    outputs.add_argument(parser)
    add("--least-gap", type=int, default=LEAST_GAP, metavar="N", help="keyframes in a loop; by default %(default)s")
    arguments = parser.parse_args()
    if arguments.least_gap < 1:
        parser.error("--least-gap must be 1 or more")
    if arguments.voxel is not None and not arguments.dense:
        parser.error("--voxel is the dense map's; give --dense too")
    if arguments.voxel is not None and not MIN_VOXEL_M <= arguments.voxel < math.inf:
        parser.error(f"--voxel is a length in metres, {MIN_VOXEL_M} or more")
    if arguments.follow and not source.is_live(arguments.source):
        parser.error("--follow is for an endpoint; a recording is one run")
    return arguments


def say(text: str) -> None:
    script.say(NAME, text)


def check_outputs(arguments: argparse.Namespace) -> tuple[outputs.Output, outputs.Output]:
    policy, start = outputs.Policy(NAME, arguments.overwrite, source.files(arguments)), time.localtime()
    trajectory = outputs.Output(outputs.with_time(arguments.trajectory, start), policy)
    points = outputs.Output(outputs.with_time(arguments.map, start), policy)
    if trajectory.is_same_file(points):
        raise slamd.UsageError("--trajectory and --map must be different files")
    return trajectory, points


def check_topics(session: slamd.Session, arguments: argparse.Namespace) -> None:
    if session.state is slamd.SessionState.FAILED:
        return
    if "keyframe" not in session.topics:
        cure = "run slamd with tracking.enabled and, to record, with `keyframe` among record.topics"
        raise slamd.InputError(f"{arguments.source} has no keyframes; {cure}")
    if arguments.dense and "depth" not in session.topics:
        cure = "run slamd with depth.enabled and, to record, with `depth` and `images` among record.topics"
        raise slamd.InputError(f"{arguments.source} has no depth for --dense; {cure}")
    if arguments.dense and "images" not in session.topics:
        say(f"warning: the map gets no grey values, since {arguments.source} has no images; add them to record.topics")


class Receiver:
    """Gives frames until the stream ends or a signal comes."""

    def __init__(self, stream: slamd.Stream) -> None:
        self.failure: slamd.Error | None = None
        """Any error that ended it, since the rest is still saved."""
        self._stream, self._is_waiting, self._is_stopped = stream, False, False
        script.stop_on_signals(self._stop)

    def _stop(self, *_: object) -> None:
        self._is_stopped, was_waiting, self._is_waiting = True, self._is_waiting, False
        if was_waiting:  # anywhere else, an exception could leave the graph or a file half made
            raise KeyboardInterrupt

    def __iter__(self) -> Iterator[slamd.Frame]:
        try:
            while True:
                self._is_waiting = True
                frame = None if self._is_stopped else next(self._stream, None)
                self._is_waiting = False
                if frame is None:
                    break
                yield frame
        except KeyboardInterrupt:
            pass
        except slamd.Error as error:
            self._is_waiting, self.failure = False, error
        self._stream.close()


def add_frames(frames: Iterator[slamd.Frame], saver: Saver) -> None:
    has_warned = False
    for frame in frames:
        if frame.keyframe and not frame.keyframe.stereo and not has_warned:
            key = "stereo.enabled" if frame.keyframe.keypoints else "surf.enabled or binary.enabled"
            say(f"warning: no loop can be closed, since slamd runs without {key}; set it to true")
            has_warned = True
        if loop := saver.add(frame):
            say(f"loop from frame {loop.new_index} to frame {loop.old_index}, on {loop.inliers} points")


def map_run(
    frames: Iterator[slamd.Frame], session: slamd.Session, files: list[outputs.Output], arguments: argparse.Namespace
) -> bool:
    """False if no keyframe came."""
    from slamd.backend.dense import DenseMap
    from slamd.backend.mapper import Mapper
    from slamd.backend.saver import Saver

    dense = DenseMap(session.rig, arguments.voxel, "images" in session.topics) if arguments.dense else None
    mapper = Mapper(session.rig, arguments.least_gap)
    with contextlib.closing(Saver(mapper, files[0], files[1], say, dense)) as saver:
        add_frames(frames, saver)
    if not mapper.graph.poses:
        return False
    parts = saver.finish()
    if len(parts) > 1:
        say(f"no loop joins the {len(parts)} parts of the run, so each has an origin and files of its own: NAME-partN")
    counts = f"{sum(len(part.trajectory) for part in parts)} poses and {saver.point_count} points"
    say(f"saved {counts}, from {len(mapper.graph.poses)} keyframes and {len(mapper.loops)} loops")
    return True


def output_of_run(first: outputs.Output, number: int, session: slamd.Session) -> outputs.Output:
    """With the id in it, the name is free even if an earlier back end has followed runs here."""
    if number == 1 or first.is_stream:
        return first
    return first.beside(
        f"{first.name.stem}-run{number}-{''.join(filter(str.isalnum, session.id))[:8]}{first.name.suffix}"
    )


@script.entry(NAME)
def main() -> int:
    arguments = parse_arguments()
    script.require("backend")
    first_files = check_outputs(arguments)
    # GTSAM is slow to load, which must be over before slamd has a subscriber.
    importlib.import_module("slamd.backend.saver")

    topics, queue = (DENSE_TOPICS, DENSE_QUEUE) if arguments.dense else (TOPICS, QUEUE)
    saved_count = 0
    with source.open_stream(NAME, arguments, topics, queue, last_keyframe=True, follow=arguments.follow) as stream:
        first_session = stream.session
        check_topics(first_session, arguments)
        receiver = Receiver(stream)
        for _, group in itertools.groupby(receiver, lambda frame: frame.session.id):
            frames = iter(group)
            first = next(frames)
            if first.session.id != first_session.id:
                check_topics(first.session, arguments)
            files = [output_of_run(each, saved_count + 1, first.session) for each in first_files]
            if arguments.follow:
                say(f"session {first.session.id} goes to {files[0].name} and {files[1].name}")
            saved_count += map_run(itertools.chain([first], frames), first.session, files, arguments)
    if receiver.failure:
        raise receiver.failure
    if not saved_count:
        raise slamd.InputError("no keyframe came, so nothing is saved; start this first, or use --wait-for 1")
    return 0

"""slamd-backend [SOURCE] [FLAG]..."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING

import slamd
from slamd import script, source

if TYPE_CHECKING:
    from slamd.backend.mapper import Mapper

NAME = "slamd-backend"
TOPICS = ("pose", "keyframe")
LEAST_GAP = 20
QUEUE = 600  # frames, or half a minute at 20 Hz: slamd need not wait while a loop is closed


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(NAME, description="Adjusts slamd's keyframes, closes loops, and saves the result.")
    source.add_arguments(parser)
    add = parser.add_argument
    add("--trajectory", default="trajectory.tum", metavar="FILE", help="in TUM's format; by default %(default)s")
    add("--map", default="map.ply", metavar="FILE", help="the points, as PLY; by default %(default)s")
    add("--overwrite", action="store_true", help="replace those files if they exist")
    add("--least-gap", type=int, default=LEAST_GAP, metavar="N", help="keyframes in a loop; by default %(default)s")
    arguments = parser.parse_args()
    if arguments.least_gap < 1:
        parser.error("--least-gap must be 1 or more")
    if len({os.path.realpath(name) for name in (arguments.source, arguments.trajectory, arguments.map)}) < 3:
        parser.error("the source, --trajectory and --map must be different files")
    return arguments


def say(text: str) -> None:
    script.say(NAME, text)


def follow(stream: slamd.Stream, mapper: Mapper) -> slamd.Error | None:
    """Until the session ends or a signal comes. Returns what cut it short, since the rest is still worth saving."""
    is_waiting, is_stopped, has_warned = False, False, False

    def stop(*_: object) -> None:
        nonlocal is_waiting, is_stopped
        is_stopped, was_waiting, is_waiting = True, is_waiting, False
        if was_waiting:  # anywhere else, an exception could leave the graph or a file half made
            raise KeyboardInterrupt

    script.stop_on_signals(stop)
    try:
        while True:
            is_waiting = True
            frame = None if is_stopped else next(stream, None)
            is_waiting = False
            if frame is None:
                return None
            if frame.keyframe and not frame.keyframe.stereo and not has_warned:
                key = "stereo.enabled" if frame.keyframe.keypoints else "surf.enabled"
                say(f"warning: no loop can be closed, since slamd runs without {key}; set it to true")
                has_warned = True
            if loop := mapper.add(frame):
                say(f"loop from frame {loop.new_index} to frame {loop.old_index}, on {loop.inliers} points")
    except KeyboardInterrupt:
        return None
    except slamd.Error as error:
        is_waiting = False
        return error


@script.entry(NAME)
def main() -> int:
    arguments = parse_arguments()
    script.require("backend")
    from slamd.backend import output  # GTSAM is slow to load, which must be over before slamd has a subscriber
    from slamd.backend.mapper import Mapper

    files = [output.Output(name, arguments.overwrite) for name in (arguments.trajectory, arguments.map)]
    with source.open_stream(NAME, arguments, TOPICS, QUEUE) as stream:
        if "keyframe" not in stream.session.topics and stream.session.state is not slamd.SessionState.FAILED:
            cure = "run slamd with tracking.enabled and, to record, with `keyframe` among record.topics"
            raise slamd.InputError(f"{arguments.source} has no keyframes; {cure}")
        mapper = Mapper(stream.rig, arguments.least_gap)
        failure = follow(stream, mapper)
    if not mapper.graph.poses:
        raise failure or slamd.InputError(
            "no keyframe came, so nothing is saved; start this first, or use --wait-for 1"
        )
    mapper.graph.optimise()
    trajectory, points = list(mapper.trajectory()), mapper.map()
    output.write_each(files, [output.tum(trajectory), output.ply(points)])
    if (worlds := len(set(mapper.graph.roots))) > 1:
        say(f"warning: the result is in {worlds} parts that no loop joins, each with an origin of its own")
    counts = f"{len(trajectory)} poses and {len(points)} points"
    say(f"saved {counts}, from {len(mapper.graph.poses)} keyframes and {len(mapper.loops)} loops")
    if failure:
        raise failure
    return 0

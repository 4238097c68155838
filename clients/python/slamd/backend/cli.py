"""slamd-backend [SOURCE] [FLAG]..."""

from __future__ import annotations

import argparse
import contextlib
import math
import time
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
    outputs.add_argument(parser)
    add("--least-gap", type=int, default=LEAST_GAP, metavar="N", help="keyframes in a loop; by default %(default)s")
    arguments = parser.parse_args()
    if arguments.least_gap < 1:
        parser.error("--least-gap must be 1 or more")
    if arguments.voxel is not None and not arguments.dense:
        parser.error("--voxel is the dense map's; give --dense too")
    if arguments.voxel is not None and not MIN_VOXEL_M <= arguments.voxel < math.inf:
        parser.error(f"--voxel is a length in metres, {MIN_VOXEL_M} or more")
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


def follow(stream: slamd.Stream, saver: Saver) -> slamd.Error | None:
    """Until the session ends or a signal comes. Returns any error that ended it, since the rest is still saved."""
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
                key = "stereo.enabled" if frame.keyframe.keypoints else "surf.enabled or binary.enabled"
                say(f"warning: no loop can be closed, since slamd runs without {key}; set it to true")
                has_warned = True
            if loop := saver.add(frame):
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
    files = check_outputs(arguments)
    # GTSAM is slow to load, which must be over before slamd has a subscriber.
    from slamd.backend.dense import DenseMap
    from slamd.backend.mapper import Mapper
    from slamd.backend.saver import Saver

    topics, queue = (DENSE_TOPICS, DENSE_QUEUE) if arguments.dense else (TOPICS, QUEUE)
    with source.open_stream(NAME, arguments, topics, queue) as stream:
        check_topics(stream.session, arguments)
        dense = DenseMap(stream.rig, arguments.voxel, "images" in stream.session.topics) if arguments.dense else None
        mapper = Mapper(stream.rig, arguments.least_gap)
        with contextlib.closing(Saver(mapper, *files, say, dense)) as saver:
            failure = follow(stream, saver)
    if not mapper.graph.poses:
        raise failure or slamd.InputError(
            "no keyframe came, so nothing is saved; start this first, or use --wait-for 1"
        )
    parts = saver.finish()
    if len(parts) > 1:
        say(f"no loop joins the {len(parts)} parts of the run, so each has an origin and files of its own: NAME-partN")
    counts = f"{sum(len(part.trajectory) for part in parts)} poses and {saver.point_count} points"
    say(f"saved {counts}, from {len(mapper.graph.poses)} keyframes and {len(mapper.loops)} loops")
    if failure:
        raise failure
    return 0

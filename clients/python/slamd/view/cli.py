"""slamd-view [SOURCE] [FLAG]..."""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib
import os
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import slamd
from slamd import outputs, script, source
from slamd.outputs import Output
from slamd.view.history import filled_from_keyframe
from slamd.view.skipper import Skipper
from slamd.view.timing import ArrivalLag, CaptureInterval, ReportedLatency, Timing

if TYPE_CHECKING:
    from slamd.view.picture import Picture
    from slamd.view.scene import Scene

NAME = "slamd-view"
LIVE_TOPICS = ("features", "stereo", "tracks", "pose", "keyframe", "images", "depth")


def parse_arguments() -> argparse.Namespace:
    parser = script.Parser(
        NAME, description="Shows a running slamd or a recording in Rerun, or draws one frame and the path as a PNG."
    )
    source.add_arguments(parser)
    add = parser.add_argument
    sink = parser.add_mutually_exclusive_group()
    sink.add_argument("--save", metavar="FILE.rrd", help="write this for `rerun`, and open no window")
    sink.add_argument("--connect", metavar="URL", help="draw in the Rerun viewer that listens there")
    add("--picture", metavar="FILE.png", help="write one frame and the path from above, and open no window")
    outputs.add_argument(parser)
    add("--frame", type=int, metavar="N", help="the picture's Frame.index; by default the last")
    add("--title", metavar="TEXT", help="the picture's title; by default the source's name")
    add("--control", metavar="ENDPOINT", help="slamd's control.endpoint, for the latency; not needed if that is unset")
    arguments = parser.parse_args()
    arguments.is_live = source.is_live(arguments.source)
    arguments.uses_rerun = bool(arguments.save or arguments.connect or not arguments.picture)
    if not arguments.picture and (arguments.frame is not None or arguments.title):
        parser.error("--frame and --title are the picture's; give --picture FILE.png too")
    if arguments.frame is not None and arguments.frame < 0:
        parser.error("--frame is a Frame.index, 0 or more")
    return arguments


def check_output(name: str | None, suffix: str, policy: outputs.Policy, start: time.struct_time) -> Output | None:
    if not name:
        return None
    file = Output(outputs.with_time(name, start), policy)
    if not file.is_stream and file.name.suffix.lower() != suffix:
        raise slamd.UsageError(f"'{name}' does not end in {suffix}; give a name that does")
    return file


def check_display() -> None:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise slamd.UsageError(
            "there is no display for a window; give --save FILE.rrd, --picture FILE.png or --connect"
        )


def choose_timing(arguments: argparse.Namespace, session: slamd.Session) -> Timing:
    if not arguments.is_live:
        return CaptureInterval()
    if arguments.control:
        control = slamd.Control(arguments.control, key=arguments.key, server_key=arguments.server_key)
        control.status()
        return ReportedLatency(control)
    try:
        return ReportedLatency(slamd.Control(session=session.id))
    except slamd.Error:
        script.say(NAME, "found no control socket to ask for slamd's latency; --control names one")
        return ArrivalLag()


@contextlib.contextmanager
def open_scene(arguments: argparse.Namespace, session: slamd.Session, save: Output | None) -> Iterator[Scene | Skipper]:
    from slamd.view.scene import Scene

    with save.path_to_write() if save else contextlib.nullcontext() as path:
        make = functools.partial(Scene, session, choose_timing(arguments, session), path, arguments.connect)
        scene = Skipper(make) if arguments.is_live else make()
        try:
            yield scene
        finally:
            scene.close()


def show(
    arguments: argparse.Namespace, stream: slamd.Stream, save: Output | None, picture: Picture | None
) -> slamd.Error | None:
    """Returns the error that ended the stream early, if any, since the frames before it are still drawn."""
    with open_scene(arguments, stream.session, save) if arguments.uses_rerun else contextlib.nullcontext() as scene:
        try:
            for frame in map(filled_from_keyframe, stream):
                if scene:
                    scene.draw(frame, time.monotonic_ns())
                if picture:
                    picture.add(frame)
                if picture and picture.has_chosen and arguments.is_live and not scene:
                    break
        except slamd.Error as error:
            return error
        except KeyboardInterrupt:
            pass
        finally:
            stream.close()  # slamd must not wait while the drawing is finished
    return None


@script.entry(NAME)
def main() -> int:
    arguments = parse_arguments()
    script.require("view")
    policy, start = outputs.Policy(NAME, arguments.overwrite, source.files(arguments)), time.localtime()
    rrd = check_output(arguments.save, ".rrd", policy, start)
    png = check_output(arguments.picture, ".png", policy, start)
    if rrd and png and rrd.is_same_file(png):
        raise slamd.UsageError("--save and --picture must be different files")
    if not (arguments.save or arguments.connect or arguments.picture):
        check_display()
    # Loading these takes a second, which must pass before slamd has a subscriber to wait for.
    from slamd.view.picture import Picture

    if arguments.uses_rerun:
        importlib.import_module("slamd.view.scene")

    script.stop_on_signals(signal.default_int_handler)
    picture = Picture(arguments.frame, or_later=arguments.is_live) if arguments.picture else None
    with source.open_stream(NAME, arguments, LIVE_TOPICS if arguments.is_live else slamd.TOPICS) as stream:
        try:
            failure = show(arguments, stream, rrd, picture)
        except slamd.OutputError as error:
            failure = error
    if png and picture and picture.frame:
        name = arguments.source if arguments.is_live else Path(arguments.source).name
        png.write(picture.png(script.printable(arguments.title or name)))
    elif picture and not failure:
        which = "no frame" if arguments.frame is None else f"no frame {arguments.frame}"
        cure = "start the viewer first" if arguments.is_live else "`slamd info` tells which it holds"
        raise slamd.InputError(f"{arguments.source} gave {which} to draw; {cure}")
    if failure:
        raise failure
    return 0

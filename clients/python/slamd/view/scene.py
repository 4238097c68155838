"""Draws frames into a Rerun recording, which goes to a window or a file. One thread at a time uses a Scene."""

from __future__ import annotations

import bisect
import os
import shutil
import sysconfig
from pathlib import Path

import numpy as np
import rerun as rr
import rerun.blueprint as rrb

from slamd.errors import OutputError
from slamd.messages import Body, Frame, Pose, Session
from slamd.view import depth, history
from slamd.view.history import History, PoseCounts
from slamd.view.timing import Timing

SIDES = ("left", "right")
BACKGROUND = (18, 20, 26)
AXIS_BASELINES = 3  # the length of the body's axes
PIXEL_CENTRE = 0.5  # Rerun has a pixel's corner at whole numbers, and slamd its centre

# The path and the map are sent in chunks: as one they would be sent whole at each frame, and an entity for each frame
# would slow the window.
PATH_CHUNK_POSES = 100
MAP_CHUNK_KEYFRAMES = 8


def layout(session: Session, timing_title: str) -> rrb.Blueprint:
    rig = session.rig
    bounds = rrb.VisualBounds2D(x_range=[0, rig.width], y_range=[0, rig.height])
    images = [
        rrb.Spatial2DView(origin=side, name=side.capitalize(), visual_bounds=bounds, background=BACKGROUND)
        for side in (*SIDES, *(["depth"] if "depth" in session.topics else []))
    ]
    world = rrb.Spatial3DView(origin="world", name="World", background=BACKGROUND, line_grid=False)
    legend = rrb.PlotLegend(corner=rrb.Corner2D.LeftBottom)
    titles = {"counts": "Inliers and tracks", "timing": timing_title}
    if rig.body_from_left is not None:
        titles["velocity"] = "Body's velocity, m/s"
    if history.is_upright(rig):
        titles |= {"gyro_bias": "Gyro bias, rad/s", "accel_bias": "Accelerometer bias, m/s²"}
    plots = rrb.Horizontal(
        *(rrb.TimeSeriesView(origin=origin, name=title, plot_legend=legend) for origin, title in titles.items()),
        rrb.TextDocumentView(origin="status", name="Status"),
    )
    shares = [3, 2] if rig.width > 2 * rig.height else [1, 2]
    top = rrb.Horizontal(rrb.Vertical(*images), world, column_shares=shares)
    return rrb.Blueprint(
        rrb.Vertical(top, plots, row_shares=[3, 1]),
        rrb.BlueprintPanel(state="collapsed"),
        rrb.SelectionPanel(state="collapsed"),
        rrb.TimePanel(state="collapsed", timeline="frame"),
    )


def status_text(frame: Frame, pose: Pose, counts: PoseCounts) -> str:
    state = ", ".join([pose.state.name, *history.motion_facts(frame)])
    findings = [f"{finding.code}: {finding.text}" for finding in pose.findings]
    return "\n\n".join([state, *findings, *(f"So far, {words}" for words, _ in counts.lines())])


def open_recording(save: Path | None, url: str | None) -> rr.RecordingStream:
    recording = rr.RecordingStream("slamd")
    try:
        if save:
            recording.save(save)
        elif url:
            recording.connect_grpc(url)
        else:
            # The window inherits this. Under CI it sends no usage statistics, and Rerun has no other switch that
            # leaves the user's own settings alone.
            os.environ.setdefault("CI", "1")
            # Rerun looks on PATH, which lacks the scripts of a virtual environment that is not activated.
            folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
            rr.spawn(recording=recording, hide_welcome_screen=True, executable_path=shutil.which("rerun", path=folders))
    except UnicodeEncodeError:
        raise OutputError(f"Rerun takes only names in UTF-8, which '{save or url}' is not; give another") from None
    except RuntimeError as error:
        raise OutputError(f"Rerun cannot open {save or url or 'its window'}: {error}") from None
    return recording


class Scene:
    """Goes to the file, or else to the Rerun viewer at the URL, or else to a new window."""

    def __init__(self, session: Session, timing: Timing, save: Path | None, url: str | None) -> None:
        self._destination = save or url or "Rerun's window"
        self._timing = timing
        self._history = History()
        self._segment = self._history.segment  # the one that is drawn
        self._poses_drawn = self._clouds_drawn = 0
        self._last_index, self._index_offset = -1, 0
        self._out = open_recording(save, url)
        self._out.send_blueprint(layout(session, timing.title))
        self._describe(session)

    def _describe(self, session: Session) -> None:
        rig = session.rig
        self._out.log(
            "world", rr.ViewCoordinates.FLU if history.is_upright(rig) else rr.ViewCoordinates.RDF, static=True
        )
        pinhole = rr.Pinhole(
            focal_length=[rig.fx, rig.fy],
            principal_point=[rig.cx + PIXEL_CENTRE, rig.cy + PIXEL_CENTRE],
            resolution=[rig.width, rig.height],
            image_plane_distance=4 * rig.baseline,
        )
        self._out.log("world/camera/lens", pinhole, static=True)
        for name, colour in (("inliers", history.POINT), ("tracks", history.TRAIL)):
            self._out.log(f"counts/{name}", rr.SeriesLines(colors=colour, names=name), static=True)
        for plot in ("velocity", "gyro_bias", "accel_bias"):
            self._out.log(plot, rr.SeriesLines(colors=history.AXES, names=list("xyz")), static=True)
        if rig.body_from_left is not None:
            rotation = rig.rectified_from_left @ rig.body_from_left[:3, :3].T
            translation = -rotation @ rig.body_from_left[:3, 3]
            axes = rr.Arrows3D(vectors=AXIS_BASELINES * rig.baseline * np.eye(3), colors=history.AXES)
            self._out.log("world/camera/body", rr.Transform3D(translation=translation, mat3x3=rotation), static=True)
            self._out.log("world/camera/body/axes", axes, static=True)

    def skip(self, frame: Frame) -> None:
        """Keeps a frame's part of the trails, the path and the map, for the next that is drawn."""
        # Rerun's timeline cannot go back, so after such a seek it counts on from where it was.
        self._index_offset += max(self._last_index + 1 - frame.index, 0)
        self._last_index = frame.index
        self._history.add(frame)

    def draw(self, frame: Frame, arrival_ns: int) -> None:
        self.skip(frame)
        self._out.set_time("frame", sequence=frame.index + self._index_offset)
        self._out.set_time("capture", duration=np.timedelta64(frame.time_ns, "ns"))
        self._draw_images(frame)
        if "depth" in frame.session.topics:
            self._draw_depth(frame)
        self._draw_segment()
        points = rr.Points3D(history.world_points(frame), colors=history.POINT, radii=rr.Radius.ui_points(1.5))
        self._out.log("world/points", points)
        if frame.pose:
            matrix = history.world_from_rectified(frame)
            self._out.log("world/camera", rr.Transform3D(translation=matrix[:3, 3], mat3x3=matrix[:3, :3]))
            self._out.log("counts/inliers", rr.Scalars(frame.pose.inliers))
            self._out.log("status", rr.TextDocument(status_text(frame, frame.pose, self._history.counts)))
            if frame.pose.body:
                self._draw_body(frame.pose.body)
        if frame.tracks:
            self._out.log("counts/tracks", rr.Scalars(frame.tracks.count))
        for name, milliseconds in self._timing.measure(frame, arrival_ns).items():
            self._out.log(["timing", name], rr.Scalars(milliseconds))

    def _draw_body(self, body: Body) -> None:
        self._out.log("world/camera/body/velocity", rr.Arrows3D(vectors=[body.velocity], colors=history.TRAIL))
        for plot in ("velocity", "gyro_bias", "accel_bias"):
            if (values := getattr(body, plot)) is not None:
                self._out.log(plot, rr.Scalars(values))

    def _draw_images(self, frame: Frame) -> None:
        for side, (name, keypoints) in enumerate(zip(SIDES, history.keypoint_pair(frame))):
            # Log an empty one too, or an older frame's would stay on show where this one's was dropped.
            image = history.image_of(frame, side)
            self._out.log(f"{name}/image", rr.Clear(recursive=False) if image is None else rr.Image(image))
            xy = keypoints.xy + PIXEL_CENTRE if keypoints else np.empty((0, 2), np.float32)
            self._out.log(f"{name}/keypoints", rr.Points2D(xy, colors=history.KEYPOINT, radii=rr.Radius.ui_points(1.2)))
            trails = self._history.trails(side)[: None if frame.tracks else 0] + PIXEL_CENTRE
            self._out.log(
                f"{name}/trails", rr.LineStrips2D(trails, colors=history.TRAIL, radii=rr.Radius.ui_points(0.5))
            )

    def _draw_depth(self, frame: Frame) -> None:
        metres = frame.depth.metres(frame.rig) if frame.depth else None
        if metres is not None and (colouring := depth.Colouring.fit(metres[::4, ::4])):
            known = np.nan_to_num(metres, nan=0, posinf=0)
            self._out.log("depth/image", rr.DepthImage(known, meter=1, depth_range=[0, colouring.far_m]))
        else:
            self._out.log("depth/image", rr.Clear(recursive=False))
        points, colours = depth.cloud(frame)
        self._out.log("world/cloud", rr.Points3D(points, colors=colours, radii=rr.Radius.ui_points(1)))

    def _draw_segment(self) -> None:
        segment = self._history.segment
        if segment is not self._segment:
            for entity in ("world/path", "world/lost", "world/findings", "world/map"):
                self._out.log(entity, rr.Clear(recursive=True))
            self._segment, self._poses_drawn, self._clouds_drawn = segment, 0, 0
        for start in chunk_starts(self._poses_drawn, len(segment.path), PATH_CHUNK_POSES):
            strip = np.array([segment.path[max(start - 1, 0) : start + PATH_CHUNK_POSES]], np.float32)
            line = rr.LineStrips3D(strip, colors=history.PATH, radii=rr.Radius.ui_points(1.5))
            self._out.log(f"world/path/{start}", line)
            self._draw_marks("world/findings", segment.with_findings, start, history.FINDING, 3)
            self._draw_marks("world/lost", segment.lost, start, history.LOST, 5)
        for start in chunk_starts(self._clouds_drawn, len(segment.clouds), MAP_CHUNK_KEYFRAMES):
            cloud = np.concatenate(segment.clouds[start : start + MAP_CHUNK_KEYFRAMES])
            self._out.log(f"world/map/{start}", rr.Points3D(cloud, colors=history.MAP, radii=rr.Radius.ui_points(0.6)))
            if start + MAP_CHUNK_KEYFRAMES <= len(segment.clouds):  # never sent again, and a run may have no end
                segment.clouds[start : start + MAP_CHUNK_KEYFRAMES] = [cloud[:0].copy()] * MAP_CHUNK_KEYFRAMES
        self._poses_drawn, self._clouds_drawn = len(segment.path), len(segment.clouds)

    def _draw_marks(self, entity: str, marked: list[int], start: int, colour: history.Colour, radius: float) -> None:
        """Those in the path's chunk that begins at `start`."""
        first, end = (bisect.bisect_left(marked, position) for position in (start, start + PATH_CHUNK_POSES))
        if points := [self._segment.path[position] for position in marked[first:end]]:
            self._out.log(f"{entity}/{start}", rr.Points3D(points, colors=colour, radii=rr.Radius.ui_points(radius)))

    def flush(self) -> None:
        """Waits until the file or window has taken all that was drawn."""
        try:
            self._out.flush()
        except RuntimeError as error:
            raise OutputError(f"{self._destination} accepts no more data: {error}") from None

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._out.disconnect()


def chunk_starts(drawn: int, count: int, size: int) -> range:
    """Of the chunks that have grown."""
    return range(drawn - drawn % size, count if count > drawn else 0, size)

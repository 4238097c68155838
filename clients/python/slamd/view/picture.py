"""One frame, and the path from above, as a PNG. It needs no display."""

from __future__ import annotations

import io
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from slamd import script
from slamd.messages import Depth, Frame, PoseState, Rig
from slamd.view import depth, history
from slamd.view.history import Colour, Floats, History, PoseCounts, Segment

# Pillow does not smooth lines, so all is drawn this many times too large. Sizes below are the picture's pixels.
SUPERSAMPLING = 3
MARGIN, CAPTION, FOOTER, LINE = 12, 26, 30, 18
SIDE_BY_SIDE_BOX = (512, 512)
STACKED_BOX = (900, 450)  # for images that are more than twice as wide as high
MIN_TOP_VIEW = 320
MIN_COLUMN = 400  # for the captions
MIN_SPAN_BASELINES = 40  # so that a camera which stands still is shown among what it sees

BACKGROUND: Colour = (18, 20, 26)
PANEL: Colour = (30, 33, 42)
GRID: Colour = (44, 48, 60)
TEXT: Colour = (225, 228, 235)
IMAGE_BRIGHTNESS = 0.8  # lets the marks stand out


class Drawing:
    """An image that is drawn on in the picture's pixels."""

    def __init__(self, size: tuple[int, int], colour: Colour) -> None:
        self.size = size
        self.image = Image.new("RGB", (SUPERSAMPLING * size[0], SUPERSAMPLING * size[1]), colour)
        self._pen = ImageDraw.Draw(self.image)
        self._font = ImageFont.load_default(14 * SUPERSAMPLING)

    def line(self, points: object, colour: Colour, width: float) -> None:
        flat = (SUPERSAMPLING * np.asarray(points, np.float64)).ravel().tolist()
        self._pen.line(flat, colour, round(SUPERSAMPLING * width))

    def dots(self, points: object, colour: Colour, radius: float, is_ring: bool = False) -> None:
        centres = SUPERSAMPLING * np.asarray(points, np.float64).reshape(-1, 2)
        for box in np.hstack([centres - SUPERSAMPLING * radius, centres + SUPERSAMPLING * radius]).tolist():
            self._pen.ellipse(box, None if is_ring else colour, colour, SUPERSAMPLING if is_ring else 1)

    def text(self, x: float, y: float, words: str, colour: Colour = TEXT, anchor: str = "lm") -> float:
        """Returns its width."""
        self._pen.text((SUPERSAMPLING * x, SUPERSAMPLING * y), words, colour, self._font, anchor)
        return self._pen.textlength(words, self._font) / SUPERSAMPLING

    def add(self, panel: Drawing, x: int, y: int, caption: str) -> None:
        self.text(x, y + CAPTION / 2 - 2, caption)
        self.image.paste(panel.image, (SUPERSAMPLING * x, SUPERSAMPLING * (y + CAPTION)))


def image_panel(frame: Frame, side: int, trails: Floats, size: tuple[int, int]) -> Drawing:
    drawing = Drawing(size, PANEL)
    if (image := history.image_of(frame, side)) is not None:
        grey = Image.fromarray((image * IMAGE_BRIGHTNESS).astype(np.uint8))
        drawing.image.paste(grey.resize(drawing.image.size, Image.Resampling.BICUBIC))
    scale = size[0] / frame.rig.width
    if keypoints := history.keypoint_pair(frame)[side]:
        drawing.dots((keypoints.xy + 0.5) * scale, history.KEYPOINT, 1.1)
    for trail in (trails + 0.5) * scale:
        drawing.line(trail, history.TRAIL, 0.7)
    drawing.dots((trails[:, 0] + 0.5) * scale, history.TRAIL, 1.2)
    return drawing


def depth_panel(dense: Depth, rig: Rig, size: tuple[int, int]) -> tuple[Drawing, str]:
    """With its caption."""
    drawing, metres = Drawing(size, PANEL), dense.metres(rig)
    colouring = depth.Colouring.fit(metres)
    if not colouring:
        return drawing, "Depth: none is known"
    drawing.image.paste(Image.fromarray(colouring.colours(metres)).resize(drawing.image.size, Image.Resampling.NEAREST))
    known = f"{np.mean(~np.isnan(metres)):.0%} known"
    return drawing, f"Depth: red {colouring.near_m:.2g} m to blue {colouring.far_m:.3g} m, {known}"


def round_length(at_most: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(at_most))
    return power * max((step for step in (2, 5) if step * power <= at_most), default=1)


class TopView:
    """Looks down on the world, with its forward axis up the page: x if it is upright, and otherwise z."""

    def __init__(self, shown: NDArray[np.float64], is_upright: bool, min_span_m: float, size: tuple[int, int]) -> None:
        self._right_and_forward = np.array([[0, -1, 0], [1, 0, 0]] if is_upright else [[1, 0, 0], [0, 0, 1]]).T
        flat = shown @ self._right_and_forward
        low, high = flat.min(0), flat.max(0)
        self._centre_m, self._size = (low + high) / 2, np.array(size)
        self.pixels_per_m = float((self._size / np.maximum(1.15 * (high - low), min_span_m)).min())

    def place(self, points: object) -> NDArray[np.float64]:
        flat = np.asarray(points, np.float64).reshape(-1, 3) @ self._right_and_forward
        offsets = (flat - self._centre_m) * self.pixels_per_m
        return np.asarray(self._size / 2 + offsets * [1, -1])


def draw_scale(drawing: Drawing, top_view: TopView, length_m: float) -> None:
    x, y, length = MARGIN, drawing.size[1] - MARGIN, length_m * top_view.pixels_per_m
    drawing.line([(x, y - 4), (x, y), (x + length, y), (x + length, y - 4)], TEXT, 1.5)
    drawing.text(x + length / 2, y - 4, f"{length_m:g} m", anchor="md")


def draw_grid(drawing: Drawing, top_view: TopView, length_m: float) -> None:
    (width, height), step = drawing.size, length_m * top_view.pixels_per_m
    for x in np.arange(MARGIN, width, step):
        drawing.line([(x, 0), (x, height)], GRID, 1)
    for y in np.arange(height - MARGIN, 0, -step):
        drawing.line([(0, y), (width, y)], GRID, 1)


def draw_camera(drawing: Drawing, top_view: TopView, frame: Frame) -> None:
    """With the edges of its field of view."""
    rig, matrix = frame.rig, history.world_from_rectified(frame)
    edges = np.array([[-rig.cx / rig.fx, 0, 1], [0, 0, 0], [(rig.width - rig.cx) / rig.fx, 0, 1]])
    corners = top_view.place(22 / top_view.pixels_per_m * edges @ matrix[:3, :3].T + matrix[:3, 3])
    drawing.line([*corners, corners[0]], TEXT, 1.5)
    drawing.dots(corners[1], TEXT, 3)


def draw_stretches(
    drawing: Drawing, path: NDArray[np.float64], marked: list[int], colour: Colour, width: float
) -> None:
    """The step to each marked pose. Its dot shows it where the camera stood still."""
    for position in marked:
        drawing.line(path[[max(position - 1, 0), position]], colour, width)
    drawing.dots(path[marked], colour, width / 2)


def draw_counts(drawing: Drawing, counts: PoseCounts) -> None:
    for row, (words, colour) in enumerate(reversed(counts.lines())):
        x, y = drawing.size[0] - MARGIN - 4, drawing.size[1] - MARGIN - 4 - row * LINE
        drawing.dots([x, y], colour, 4)
        drawing.text(x - 9, y, script.printable(words), anchor="rm")


def path_panel(frame: Frame, segment: Segment, size: tuple[int, int]) -> Drawing:
    drawing = Drawing(size, PANEL)
    path, points = np.array(segment.path or [[0.0, 0.0, 0.0]]), history.world_points(frame)
    cloud = np.concatenate([*segment.clouds, points, depth.cloud(frame)[0]])
    bulk = np.percentile(cloud, [3, 97], axis=0) if len(cloud) else path
    is_upright = frame.pose is not None and history.is_upright(frame.rig)
    top_view = TopView(np.vstack([path, bulk]), is_upright, MIN_SPAN_BASELINES * frame.rig.baseline, size)
    length_m = round_length(size[0] / 4 / top_view.pixels_per_m)
    draw_grid(drawing, top_view, length_m)

    # Walls are many points on one spot, and the ground a few on each, so brightness by density brings out the walls.
    x, y = top_view.place(cloud).T
    counts = np.histogram2d(x, y, size, [(0, size[0]), (0, size[1])])[0].T
    dense = max(float(np.percentile(counts[counts > 0], 97)), 2) if counts.any() else 1
    mask = Image.fromarray((255 * np.minimum(counts / dense, 1) ** 0.7).astype(np.uint8))
    drawing.image.paste(history.MAP, mask=mask.resize(drawing.image.size, Image.Resampling.NEAREST))

    drawing.dots(top_view.place(points), history.POINT, 0.8)
    if segment.path:
        placed = top_view.place(path)
        draw_stretches(drawing, placed, segment.with_findings, history.FINDING, 9)
        drawing.line(placed, history.PATH, 2)
        draw_stretches(drawing, placed, segment.lost, history.LOST, 5)
        drawing.dots(placed[0], history.PATH, 5, is_ring=True)
    draw_camera(drawing, top_view, frame)
    draw_scale(drawing, top_view, length_m)
    drawing.text(MARGIN, CAPTION / 2, ", ".join(history.motion_facts(frame)))
    if frame.pose and frame.pose.findings:
        codes = ", ".join(finding.code for finding in frame.pose.findings)
        drawing.text(MARGIN, CAPTION / 2 + LINE, f"Findings: {script.printable(codes)}", history.TRAIL)
    return drawing


def image_caption(frame: Frame, side: int, trails: Floats) -> str:
    keypoints = history.keypoint_pair(frame)[side]
    facts = [f"{keypoints.count} keypoints"] if keypoints else []
    facts += [f"{len(trails)} tracks"] if frame.tracks else []
    facts += [] if frame.images or frame.pyramid else ["no image in this source"]
    return f"{('Left', 'Right')[side]}: {', '.join(facts)}".removesuffix(": ")


def path_caption(segment: Segment) -> str:
    if not segment.path:
        return "From above: no poses in this source"
    length_m = np.linalg.norm(np.diff(segment.path, axis=0), axis=1).sum()
    return f"From above: a path of {length_m:.1f} m" + (f" in segment {segment.number}" if segment.number else "")


def draw_footer(drawing: Drawing, frame: Frame, title: str) -> None:
    y = drawing.size[1] - FOOTER / 2 - 2
    state = f", {frame.pose.inliers} inliers" if frame.pose else ""
    state += ", LOST" if frame.pose and frame.pose.state is PoseState.LOST else ""
    drawing.text(MARGIN, y, f"{title}, frame {frame.index}{state}")
    x = float(drawing.size[0] - MARGIN)
    key = {
        "keypoints": history.KEYPOINT,
        "tracks": history.TRAIL,
        "this frame's points": history.POINT,
        "keyframes' points": history.MAP,
        "path": history.PATH,
    }
    for name, colour in reversed(key.items()):
        x -= drawing.text(x, y, name, anchor="rm") + 9
        drawing.dots([x, y], colour, 4)
        x -= 20


def compose(frame: Frame, trails: list[Floats], segment: Segment, counts: PoseCounts, title: str) -> Image.Image:
    rig = frame.rig
    is_stacked = rig.width > 2 * rig.height
    box = STACKED_BOX if is_stacked else SIDE_BY_SIDE_BOX
    scale = min(box[0] / rig.width, box[1] / rig.height)
    width, height = max(round(scale * rig.width), 1), max(round(scale * rig.height), 1)
    slot = max(width, MIN_COLUMN) + MARGIN
    right_x, right_y = (0, height + CAPTION) if is_stacked else (slot, 0)
    top_size = max(right_y + height, MIN_TOP_VIEW)
    drawing = Drawing((right_x + slot + top_size + 2 * MARGIN, MARGIN // 2 + CAPTION + top_size + FOOTER), BACKGROUND)
    for side, (x, y) in enumerate([(0, 0), (right_x, right_y)]):
        if side and frame.depth:
            panel, caption = depth_panel(frame.depth, rig, (width, height))
        else:
            panel = image_panel(frame, side, trails[side], (width, height))
            caption = image_caption(frame, side, trails[side])
        drawing.add(panel, MARGIN + x, MARGIN // 2 + y, caption)
    top_view = path_panel(frame, segment, (top_size, top_size))
    draw_counts(top_view, counts)
    drawing.add(top_view, MARGIN + right_x + slot, MARGIN // 2, path_caption(segment))
    draw_footer(drawing, frame, title)
    return drawing.image.reduce(SUPERSAMPLING)


def palette(has_depth: bool) -> Image.Image:
    """Greys, and each mark's blends with what it lies on. It halves the file; a fitted one would tint the greys."""
    greys = [(grey, grey, grey) for grey in range(0, 208, 6)]
    pairs = [(TEXT, BACKGROUND, 6), (history.MAP, PANEL, 6), (history.PATH, PANEL, 4), (history.POINT, PANEL, 4)]
    pairs += [(history.LOST, PANEL, 4), (history.FINDING, PANEL, 4)]
    pairs += [(mark, grey, 4) for mark in (history.KEYPOINT, history.TRAIL) for grey in greys[4::8]]
    blends = [np.linspace(mark, ground, steps, endpoint=False) for mark, ground, steps in pairs]
    blends += [depth.spectrum().astype(np.float64)] if has_depth else []
    result = Image.new("P", (1, 1))
    result.putpalette(np.vstack([BACKGROUND, PANEL, GRID, greys, *blends]).astype(np.uint8).tobytes())
    return result


class Picture:
    """Keeps the first frame whose index is `index` or, if None, the last. With `or_later`, a later one counts."""

    def __init__(self, index: int | None, or_later: bool) -> None:
        self.frame: Frame | None = None
        self._index, self._or_later = index, or_later
        self._history = History()
        self._segment = self._history.segment
        self._trails: list[Floats] | None = None

    @property
    def has_chosen(self) -> bool:
        return self._trails is not None

    def add(self, frame: Frame) -> None:
        self._history.add(frame)
        if self._index is None:
            self.frame, self._segment = frame, self._history.segment
        elif not self.has_chosen and (frame.index == self._index or (self._or_later and frame.index > self._index)):
            self.frame, self._segment, self._trails = frame, self._history.segment, self._trails_of(frame)

    def _trails_of(self, frame: Frame) -> list[Floats]:
        return [self._history.trails(side)[: None if frame.tracks else 0] for side in (0, 1)]

    def png(self, title: str) -> bytes:
        assert self.frame is not None
        trails = self._trails or self._trails_of(self.frame)
        image = compose(self.frame, trails, self._segment, self._history.counts, title)
        file = io.BytesIO()
        image.quantize(palette=palette(self.frame.depth is not None), dither=Image.Dither.NONE).save(
            file, "PNG", optimize=True
        )
        return file.getvalue()

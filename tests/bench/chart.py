"""Draws slamd beside its peers and the floor, from the figures that poses.py, peers.py and depth.py wrote.

python tests/bench/chart.py FIGURES.json... --out CHART.svg
"""

import argparse
import html
import json
import sys
from pathlib import Path
from typing import Any

Run = dict[str, Any]

WIDTH, MARGIN = 760, 16
NAME_WIDTH, VALUE_WIDTH = 200, 130
ROW_HEIGHT, BAR_HEIGHT, GROUP_GAP, TITLE_HEIGHT = 19, 13, 11, 34
INK, FAINT_INK = "#1f2328", "#59636e"
COLOURS = {"slamd": "#0b6bcb", "the release": "#9cc7f0", "the floor": "#d1d9e0"}
PEER_COLOUR = "#818b98"
SIZES = ("1226x370", "752x480")
PANELS = {
    "pose": "Pixels to pose, mean at 500 frames a second",
    "gpu": "A pair's features, median",
    "depth": "Dense depth, median",
    "cpu": "A pair's features on one CPU thread, median",
}


def text(x: float, y: float, words: str, *, anchor: str = "start", bold: bool = False, fill: str = INK) -> str:
    """`y` is the top of its row."""
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y + 11}" text-anchor="{anchor}" fill="{fill}"{weight}>{html.escape(words)}</text>'


def time_of(run: Run) -> float:
    return float(run["mean_ms" if run["race"] == "pose" else "median_ms"])


def value_label(run: Run, our_ms: float) -> str:
    time_ms = time_of(run)
    label = f"{time_ms:.0f} ms" if time_ms >= 100 else f"{time_ms:#.3g} ms"
    return label if run["system"] in COLOURS else f"{label}, {time_ms / our_ms:.1f}× slamd's"


class Chart:
    def __init__(self) -> None:
        self.elements: list[str] = []
        self.y = MARGIN

    def add_group(self, size: str, runs: list[Run], pixels_per_ms: float) -> None:
        our_ms = next(time_of(run) for run in runs if run["system"] == "slamd")
        self.elements.append(text(MARGIN, self.y, size.replace("x", "×"), fill=FAINT_INK))
        for run in sorted(runs, key=time_of):
            x, length = MARGIN + NAME_WIDTH, time_of(run) * pixels_per_ms
            colour, is_ours = COLOURS.get(run["system"], PEER_COLOUR), run["system"] == "slamd"
            self.elements += [
                text(x - 8, self.y, run["system"], anchor="end", bold=is_ours),
                f'<rect x="{x}" y="{self.y}" width="{length:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>',
                text(x + length + 6, self.y, value_label(run, our_ms), bold=is_ours),
            ]
            self.y += ROW_HEIGHT
        self.y += GROUP_GAP

    def add_panel(self, what: str, runs: list[Run]) -> None:
        """Its bars share one linear scale."""
        if not runs:
            return
        device = next(run["device_name"] for run in runs if run["system"] == "slamd")
        self.elements.append(text(MARGIN, self.y + 4, f"{what}: {device}", bold=True))
        self.y += TITLE_HEIGHT
        room = WIDTH - 2 * MARGIN - NAME_WIDTH - VALUE_WIDTH - 20
        pixels_per_ms = room / max(time_of(run) for run in runs)
        for size in dict.fromkeys(run["size"] for run in runs):
            self.add_group(size, [run for run in runs if run["size"] == size], pixels_per_ms)

    def svg(self) -> str:
        head = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{self.y}" viewBox="0 0 {WIDTH} {self.y}"'
            ' font-family="Helvetica, Arial, sans-serif" font-size="12" role="img">',
            "<title>slamd beside its peers; shorter is faster</title>",
            f'<rect width="{WIDTH}" height="{self.y}" fill="#fff"/>',  # readable on a dark page too
        ]
        return "\n".join([*head, *self.elements, "</svg>", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figures", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    runs = [run for path in options.figures for run in json.loads(path.read_text())["runs"]]
    chart = Chart()
    for race, what in PANELS.items():
        chart.add_panel(
            what,
            [
                run
                for run in runs
                if run.get("race") == race and run.get("size") in SIZES and (race != "cpu" or run["threads"] == 1)
            ],
        )
    if not chart.elements:
        sys.exit("there is nothing to draw; give the files that the benchmarks wrote with --json")
    options.out.write_text(chart.svg(), encoding="utf-8")


if __name__ == "__main__":
    main()

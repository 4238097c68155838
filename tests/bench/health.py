"""For each kind of fault: the mildest that is noticed, and what the strongest does.

PYTHONPATH=tests python tests/bench/health.py

Each figure is the worst of the clips in tests/clips.py.
"""

import bisect
import functools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import clips
import faults

SIZES = 12


def measure(name: str) -> str:
    kind = faults.KINDS[name]
    start, end = faults.usual_span(name)
    sizes = list(dict.fromkeys(np.round(np.geomspace(*kind.strengths, SIZES), 0 if min(kind.strengths) >= 1 else 2)))

    @functools.cache
    def trials(size: float) -> list[faults.Trial]:
        return [faults.trial(clip, name, size, start, end) for clip in faults.clips_that_show(name)]

    def is_noticed(size: float) -> bool:
        # Where one wall takes the place of another, a frame is lost whatever they are like.
        cuts = {start, end} if kind.wall_step_m else set()
        return all(set(clips.frames_with(run, *kind.findings)) - cuts for _, run in trials(size))

    assert is_noticed(sizes[-1]), name
    mildest = sizes[bisect.bisect_left(sizes, True, hi=len(sizes) - 1, key=is_noticed)]
    noticed = [clips.frames_with(run, *kind.findings) for _, run in trials(sizes[-1])]
    errors = [clips.late_error(truth, run, end) for truth, run in trials(sizes[-1]) if not run.is_lost[end - 1]]
    cells = [
        name,
        f"{mildest:g}",
        f"{sizes[-1]:g}",
        str(max(frames[0] for frames in noticed) - start),
        str(max(frames[-1] for frames in noticed) + 1 - end) if kind.lasts else "",
        str(max(len(clips.misleading_frames(truth, run)) for truth, run in trials(sizes[-1]))),
        f"{max(errors):.1%}" if errors else "`LOST`",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    for clip in clips.CLIPS:
        clips.clip(clip)
    print("| Fault | Mildest noticed | Strongest tried | Frames to notice | To end | Misleading steps | Error left |")
    print("|---" * 7 + "|")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        print("\n".join(pool.map(measure, faults.KINDS)))


if __name__ == "__main__":
    main()

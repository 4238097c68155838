"""Binary features beside SURF and OpenCV's ORB and AKAZE: correct matches, and the time that a KITTI pair takes.

PYTHONPATH=tests python tests/bench/binary.py [--only matches cpu gpu] [--oxford FOLDER] [--json FILE]

AKAZE needs OpenCV 4, such as PyPI's 'opencv-python-headless<5'. backend.py counts the loops.
"""

import argparse
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2

import harness
import homographies
import pairs
import scenes
from figures import FEATURES_ONLY, Report, make_parser, slamd_bench
from homographies import BINARY, SURF, Pair

PARTS = ["matches", "cpu", "gpu"]
KEYPOINTS = 1000
KNOWN_SCENES, OTHER_SCENES = ["graf", "boat"], ["bark", "bikes", "leuven", "trees", "ubc", "wall"]
CHANGED_IMAGES = [scenes.SCENES["kitti"][0], scenes.SCENES["euroc"][0], "kitti-stereo/image_2/000008_10.png"]
LEAST_TIMES = {"ORB": 1, "AKAZE": 5}


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--oxford", type=Path, default=harness.DATA / "oxford", help="holds a folder for each scene")
    parser.add_argument("--gpu", default="cuda", metavar="SELECTOR")
    parser.add_argument("--seconds", type=float, default=3, help="for each timing")
    return parser.parse_args()


def opencv_detectors(akaze_threshold: float) -> dict[str, Any]:
    if not hasattr(cv2, "AKAZE_create"):
        sys.exit(f"OpenCV {cv2.__version__} has no AKAZE; install 'opencv-python-headless<5'")
    return {"ORB": cv2.ORB_create(KEYPOINTS), "AKAZE": cv2.AKAZE_create(threshold=akaze_threshold)}


def strongest(detector: Any, image: Any) -> tuple[list[Any], Any]:
    points, descriptors = detector.detectAndCompute(image, None)
    order = sorted(range(len(points)), key=lambda index: -points[index].response)[:KEYPOINTS]
    return [points[index].pt for index in order], descriptors[order] if order else None


def correct_in_opencv(detector: Any, pair: Pair) -> int:
    (a_xy, a), (b_xy, b) = strongest(detector, pair.a), strongest(detector, pair.b)
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(a, b) if a_xy and b_xy else []
    return homographies.count_correct(
        [a_xy[match.queryIdx] for match in matches], [b_xy[match.trainIdx] for match in matches], pair.b_from_a
    )


def report_matches(report: Report, title: str, group: list[Pair], least: float = -math.inf) -> None:
    report.section(f"Correct matches, {title}, {len(group)} pairs")
    counters: dict[str, Callable[[Pair], int]] = {
        "binary": partial(homographies.correct_in_slamd, settings=BINARY),
        "SURF": partial(homographies.correct_in_slamd, settings=SURF),
        **{name: partial(correct_in_opencv, detector) for name, detector in opencv_detectors(1e-4).items()},
    }
    for name, counter in counters.items():
        report.row(name, sum(map(counter, group)), "", least=least if name == "binary" else -math.inf)


def report_all_matches(report: Report, oxford: Path) -> None:
    for names, count, least in (KNOWN_SCENES, 2, 1550), (OTHER_SCENES, 5, 12_000):
        if all((oxford / name).is_dir() for name in names):
            group = [pair for name in names for pair in list(homographies.oxford(oxford / name))[:count]]
            report_matches(report, ", ".join(names), group, least)
        else:
            print(f"\nskipped: {oxford} does not hold all of {', '.join(names)}")
    images = [cv2.imread(str(harness.DATA / name), cv2.IMREAD_GRAYSCALE) for name in CHANGED_IMAGES]
    for change in homographies.CHANGES:
        group = [homographies.changed(image, change, level) for image in images for level in range(5)]
        report_matches(report, change, group)


def opencv_ms(detector: Any, images: list[Any], seconds: float) -> float:
    times_s: list[float] = []
    while len(times_s) < 5 or sum(times_s) < seconds:
        start_s = time.perf_counter()
        for image in images:
            detector.detectAndCompute(image, None)
        times_s.append(time.perf_counter() - start_s)
    return 1000 * statistics.median(times_s)


def slamd_ms(report: Report, seconds: float, flags: list[str], most_ms: float = math.inf) -> float:
    """Reports both kinds, and returns the binary one's."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = [*pairs.write(pairs.KITTI_SIZE, Path(folder)), *FEATURES_ONLY, *flags]
        binary, surf = (slamd_bench(seconds, *arguments, *harness.settings(kind)) for kind in (BINARY, SURF))
    report.row("binary", report.keep(binary, system="binary")["median_ms"], "ms", most=most_ms)
    report.row("SURF", report.keep(surf, system="SURF")["median_ms"], "ms")
    return float(binary["median_ms"])


def report_cpu(report: Report, seconds: float) -> None:
    report.section("A KITTI pair on one CPU thread")
    ours_ms, images = slamd_ms(report, seconds, ["--device=cpu", "--set=threads=1"]), scenes.grey_pair("kitti")
    # AKAZE has no limit on its count, so it gets the threshold that leaves it as many keypoints.
    responses = sorted(point.response for point in opencv_detectors(1e-4)["AKAZE"].detect(images[0]))
    for name, detector in opencv_detectors(responses[-KEYPOINTS]).items():
        peer_ms = opencv_ms(detector, images, seconds)
        report.row(f"OpenCV {cv2.__version__} {name}, {len(detector.detect(images[0]))} keypoints", peer_ms, "ms")
        report.row(f"  as fast as {name}", peer_ms / ours_ms, "times", least=LEAST_TIMES[name])


def main() -> None:
    options = parse_arguments()
    report = Report(options.json)
    cv2.setNumThreads(1)
    if "matches" in options.only:
        report_all_matches(report, options.oxford)
    if "cpu" in options.only:
        report_cpu(report, options.seconds)
    if "gpu" in options.only:
        report.section("A KITTI pair on the GPU")
        slamd_ms(report, options.seconds, [f"--device={options.gpu}"], most_ms=0.15)


if __name__ == "__main__":
    main()

"""OpenCV's SURF of some grey images, for a JSON request on stdin.

This runs in the interpreter that SLAMD_ORACLE_PYTHON names, which may be as old as Python 3.6. The request holds
`settings` (slamd's surf.* keys), `describe`, and `images`: a list of {image, mask, result} paths.
"""

import json
import sys
from typing import Any

import cv2
import numpy as np


def features_of(image: Any, mask: Any, settings: Any, describe: bool) -> Any:
    contrib: Any = cv2
    surf = contrib.xfeatures2d.SURF_create(
        settings["threshold"], settings["octaves"], settings["layers"], settings["length"] == 128, settings["upright"]
    )
    points = surf.detect(image, mask)
    if mask is not None:
        # OpenCV 4 also wants the keypoint's own pixel unmasked; 3.2 tests the filter's square alone.
        points = [point for point in points if mask[round(point.pt[1]), round(point.pt[0])]]
    points = points[: settings["max_features"] or None]
    features = {}
    if describe:
        points, features["descriptors"] = surf.compute(image, points)
    features["xy"] = np.array([point.pt for point in points])
    features["laplacian"] = np.array([point.class_id for point in points])
    for name in ("size", "angle", "response", "octave"):
        features[name] = np.array([getattr(point, name) for point in points])
    return features


def main() -> None:
    request = json.load(sys.stdin)
    for paths in request["images"]:
        image = cv2.imread(paths["image"], cv2.IMREAD_GRAYSCALE)
        mask = cv2.imread(paths["mask"], cv2.IMREAD_GRAYSCALE) if paths["mask"] else None
        np.savez(paths["result"], **features_of(image, mask, request["settings"], request["describe"]))


if __name__ == "__main__":
    main()

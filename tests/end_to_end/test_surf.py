"""The published SURF features are interchangeable with OpenCV's. Run with -s to see the figures.

PyPI's OpenCV leaves SURF out, so SLAMD_ORACLE_PYTHON names a Python whose cv2 has it.
"""

import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

import harness
from scenes import SCENES, grey_pair, play_pair

ORACLE_PYTHON = os.environ.get("SLAMD_ORACLE_PYTHON")
needs_oracle = pytest.mark.skipif(not ORACLE_PYTHON, reason="SLAMD_ORACLE_PYTHON names no Python with OpenCV's SURF")

SIDES = ("left", "right")
MAX_KEYPOINTS = 65536
DEFAULTS = {"threshold": 100, "octaves": 4, "layers": 2, "max_features": 1000, "upright": False, "length": 64}
CHANGES = [
    {"layers": 1},
    {"layers": 4},
    {"layers": 19},
    {"octaves": 1},
    {"octaves": 6},
    {"threshold": 0},
    {"threshold": 2000},
    {"upright": True},
    {"descriptors": "int8"},
    {"max_features": 200},
    {"max_features": 0},
    {"upright": True, "length": 128, "layers": 3},
]


def unpack(keypoints):
    """A Keypoints message as arrays by name, each with a row a keypoint."""
    types = {"size": "<f4", "angle": "<f4", "response": "<f4", "octave": "u1", "laplacian": "i1"}
    count = keypoints.count
    arrays = {name: np.frombuffer(getattr(keypoints, name), kind).reshape(count) for name, kind in types.items()}
    arrays["xy"] = np.frombuffer(keypoints.xy, "<f4").reshape(count, 2)
    assert not (keypoints.descriptors and keypoints.descriptors_i8)
    values = np.frombuffer(keypoints.descriptors or keypoints.descriptors_i8, "<f4" if keypoints.descriptors else "i1")
    arrays["descriptors"] = values.reshape(count, keypoints.descriptor_length)
    return arrays


def rows(features, which):
    return {name: array[which] for name, array in features.items()}


def check_order(features):
    """Response, then size, octave and y, each descending, then x ascending."""
    x, y = features["xy"].T
    order = np.lexsort((x, -y, -features["octave"].astype(int), -features["size"], -features["response"]))
    np.testing.assert_array_equal(order, np.arange(len(x)))


def slamd_surf(folder, images, changes, masks=()):
    settings = {f"surf.{key}": str(value).lower() for key, value in changes.items()}
    if masks:
        settings["camera.mask"] = masks[0] if len(masks) == 1 else f"[{masks[0]}, {masks[1]}]"
    message = play_pair(folder, images, "features", settings)
    sides = [unpack(message.left), unpack(message.right)]
    for features in sides:
        check_order(features)
        assert np.all((features["angle"] >= 0) & (features["angle"] <= 360))
    return sides


def opencv_surf(folder, changes, masks=(None, None), describe=True):
    """Of the very files that slamd_surf left in the folder."""
    images = [
        {"image": folder / side / "0.pgm", "mask": mask, "result": folder / f"{side}.npz"}
        for side, mask in zip(SIDES, masks)
    ]
    request = json.dumps({"settings": {**DEFAULTS, **changes}, "describe": describe, "images": images}, default=str)
    script = Path(__file__).with_name("surf_oracle.py")
    subprocess.run([ORACLE_PYTHON, "-E", script], input=request, text=True, check=True, timeout=harness.TIMEOUT_S)
    results = []
    for image in images:
        with np.load(image["result"]) as arrays:
            results.append(dict(arrays))
    return results


def counterparts(theirs, ours):
    """For each of OpenCV's keypoints, the index of the nearest of ours that counts as the same, or -1."""
    by_x = np.argsort(ours["xy"][:, 0])
    first, end = (np.searchsorted(ours["xy"][by_x, 0], theirs["xy"][:, 0] + reach) for reach in (-0.11, 0.11))
    found = np.full(len(first), -1)
    best_px = np.full(len(first), 0.1)
    for offset in range((end - first).max()):
        index = by_x[np.minimum(first + offset, len(by_x) - 1)]
        distance_px = np.linalg.norm(ours["xy"][index] - theirs["xy"], axis=1)
        same = distance_px <= best_px
        same &= np.abs(ours["response"][index] - theirs["response"]) <= 0.001 * theirs["response"]
        for name in ("size", "octave", "laplacian"):
            same &= ours[name][index] == theirs[name]
        found[same] = index[same]
        best_px[same] = distance_px[same]
    return found


def nearest_descriptors(queries, candidates):
    """The index of each query's nearest descriptor, and whether it passes a 0.8 ratio test."""
    matches = cv2.BFMatcher(cv2.NORM_L2).knnMatch(queries, candidates, 2)
    distinct = [best.distance < 0.8 * second.distance for best, second in matches]
    return np.array([best.trainIdx for best, _ in matches]), np.array(distinct)


def check_interchangeable(label, theirs, ours, at_defaults=False):
    assert len(theirs["xy"]) >= 50, "too few keypoints for shares to mean anything"
    assert len(ours["xy"]) == pytest.approx(len(theirs["xy"]), rel=0.01)
    theirs = rows(theirs, slice(1000))
    descriptors = ours["descriptors"]
    if descriptors.dtype == np.int8:
        descriptors = descriptors / np.float32(127)
    else:
        np.testing.assert_allclose(np.linalg.norm(descriptors, axis=1), 1, atol=1e-5)

    index = counterparts(theirs, ours)
    found = index >= 0
    turn_degrees = np.abs((ours["angle"][index] - theirs["angle"] + 180) % 360 - 180)[found]
    distance = np.linalg.norm(descriptors[index] - theirs["descriptors"], axis=1)[found]
    own_is_nearest = nearest_descriptors(theirs["descriptors"], descriptors)[0] == index
    figures = (
        f"{label}: of {len(found)}, found {found.mean():.1%}, angle within 2 degrees {np.mean(turn_degrees <= 2):.1%}, "
        f"median descriptor distance {np.median(distance):.4f}, own is nearest {own_is_nearest.mean():.1%}"
    )
    print(f"\n{figures}", end="")
    assert found.mean() >= 0.99, figures
    assert np.mean(turn_degrees <= 2) >= 0.97, figures
    assert np.median(distance) <= 0.06, figures
    if at_defaults:
        assert own_is_nearest.mean() >= 0.99, figures


@needs_oracle
@pytest.mark.parametrize("scene", SCENES)
def test_defaults(tmp_path, scene):
    ours = slamd_surf(tmp_path, grey_pair(scene), {})
    for side, theirs, features in zip(SIDES, opencv_surf(tmp_path, {}), ours):
        check_interchangeable(f"{scene} {side}", theirs, features, at_defaults=True)


@needs_oracle
@pytest.mark.parametrize("changes", CHANGES, ids=lambda changes: ",".join(f"{k}={v}" for k, v in changes.items()))
@pytest.mark.parametrize("scene", ["kitti", "euroc", "graf"])
def test_each_setting(tmp_path, scene, changes):
    ours = slamd_surf(tmp_path, grey_pair(scene), changes)
    for side, theirs, features in zip(SIDES, opencv_surf(tmp_path, changes), ours):
        check_interchangeable(f"{scene} {side} {changes}", theirs, features)
        if changes.get("upright"):
            assert np.all(features["angle"] == 270)


@needs_oracle
@pytest.mark.parametrize("scene", ["kitti", "euroc", "euroc-moving", "graf", "boat-wide"])
def test_length_128(tmp_path, scene):
    """On more scenes than the other settings: its sums split by sign, so small errors in the patch count for more."""
    ours = slamd_surf(tmp_path, grey_pair(scene), {"length": 128})
    for side, theirs, features in zip(SIDES, opencv_surf(tmp_path, {"length": 128}), ours):
        check_interchangeable(f"{scene} {side} length 128", theirs, features)


def make_mask(shape, seed):
    """Holes large and small, so that both a filter's square and a keypoint's own pixel decide. Only 0 masks."""
    random = np.random.default_rng(seed)
    mask = random.choice(np.uint8([0, 1, 128, 255]), shape, p=[0.1, 0.3, 0.3, 0.3])
    for y, x in random.integers(0, shape, (30, 2)).tolist():
        cv2.circle(mask, (x, y), int(random.integers(5, 60)), 0, cv2.FILLED)
    return mask


@needs_oracle
@pytest.mark.parametrize("mask_count", [1, 2])
@pytest.mark.parametrize("scene", ["kitti", "euroc", "graf"])
def test_masks(tmp_path, scene, mask_count):
    images = grey_pair(scene)
    paths = [tmp_path / f"mask{seed}.png" for seed in range(mask_count)]
    for seed, path in enumerate(paths):
        assert cv2.imwrite(str(path), make_mask(images[0].shape, seed))
    ours = slamd_surf(tmp_path, images, {}, paths)
    by_side = (paths[0], paths[-1])
    for side, path, theirs, features in zip(SIDES, by_side, opencv_surf(tmp_path, {}, by_side), ours):
        check_interchangeable(f"{scene} {side} {path.name}", theirs, features)
        x, y = np.rint(features["xy"]).astype(int).T
        assert cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[y, x].all()


def correct_matches(first, second, homography):
    """How many nearest descriptors lie within 3 px of the truth: all of them, and those that pass the ratio test."""
    nearest, distinct = nearest_descriptors(first["descriptors"], second["descriptors"])
    truth = cv2.perspectiveTransform(first["xy"][None].astype(float), homography)[0]
    correct = np.linalg.norm(second["xy"][nearest] - truth, axis=1) <= 3
    return np.array([correct.sum(), (correct & distinct).sum()])


@needs_oracle
@pytest.mark.parametrize("sequence", ["graf", "boat"])
def test_as_many_correct_matches_as_opencv(tmp_path, sequence):
    ours, theirs = [], []
    for scene, truth in ((sequence, "H1to2p"), (f"{sequence}-wide", "H1to3p")):
        homography = np.loadtxt(harness.data_path(f"oxford/{sequence}/{truth}"))
        ours.append(correct_matches(*slamd_surf(tmp_path, grey_pair(scene), {}), homography))
        theirs.append(correct_matches(*opencv_surf(tmp_path, {}), homography))
        print(f"\n{sequence} {truth}: correct [nearest, ratio test]: ours {ours[-1]}, OpenCV's {theirs[-1]}", end="")
    assert np.all(sum(theirs) >= 100)
    assert np.all(sum(ours) >= 0.98 * sum(theirs))


def texture(seed, height, width):
    noise = np.random.default_rng(seed).random((height, width), np.float32)
    return cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@pytest.mark.parametrize("limit", [1, 37, 1000])
def test_max_features_keeps_the_first_in_order_even_among_equal_responses(tmp_path, limit):
    images = [np.tile(texture(1, 64, 64), (6, 8)), texture(2, 384, 512)]
    everything = slamd_surf(tmp_path, images, {"max_features": 0})
    assert everything[0]["response"][0] == everything[0]["response"][1]
    for kept, features in zip(slamd_surf(tmp_path, images, {"max_features": limit}), everything):
        assert len(features["xy"]) > limit
        np.testing.assert_equal(kept, rows(features, slice(limit)))


def test_the_threshold_only_drops_keypoints(tmp_path):
    images = [texture(seed, 240, 320) for seed in (3, 4)]
    everything = slamd_surf(tmp_path, images, {"max_features": 0, "threshold": 0})
    threshold = float(everything[0]["response"][100])  # a response must exceed it, so this very keypoint goes
    for kept, features in zip(slamd_surf(tmp_path, images, {"max_features": 0, "threshold": threshold}), everything):
        np.testing.assert_equal(kept, rows(features, features["response"] > threshold))


@pytest.mark.parametrize("length", [64, 128])
def test_int8_descriptors_are_the_floats_rounded(tmp_path, length):
    images = [texture(seed, 240, 320) for seed in (5, 6)]
    floats = slamd_surf(tmp_path, images, {"length": length})
    for small, features in zip(slamd_surf(tmp_path, images, {"length": length, "descriptors": "int8"}), floats):
        assert small["descriptors"].dtype == np.int8
        assert len(features["xy"]) > 100
        assert features["descriptors"].shape[1] == length
        np.testing.assert_equal(small, {**features, "descriptors": np.rint(features["descriptors"] * np.float32(127))})


@needs_oracle
def test_past_the_limit_the_strongest_are_kept(tmp_path):
    noise = np.random.default_rng(7).integers(0, 256, (2432, 2432), np.uint8)
    changes = {"max_features": 0, "threshold": 0, "upright": True, "octaves": 1}
    ours, black = slamd_surf(tmp_path, [noise, np.zeros_like(noise)], changes)
    (theirs,) = opencv_surf(tmp_path, changes, masks=[None], describe=False)
    assert len(theirs["xy"]) > 2 * MAX_KEYPOINTS
    assert (len(ours["xy"]), len(black["xy"])) == (MAX_KEYPOINTS, 0)
    found = counterparts(rows(theirs, slice(MAX_KEYPOINTS)), ours) >= 0
    print(f"\nof OpenCV's strongest {MAX_KEYPOINTS} of {len(theirs['xy'])}, found {found.mean():.2%}", end="")
    assert found.mean() >= 0.99
    assert found[:1000].mean() >= 0.99
    assert ours["response"][-1] == pytest.approx(theirs["response"][MAX_KEYPOINTS - 1], rel=0.001)

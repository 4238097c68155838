"""Binary features: against their definition, on shapes with a known answer, and by how well they match."""

import json

import cv2
import numpy as np
import pytest

import binary_definition
import harness
import homographies
import recordings
import scenes
import slamd
from homographies import BINARY


def frame_of(folder, images, settings=None):
    arguments = [*scenes.write_pairs(folder, [images]), *harness.settings({**BINARY, **(settings or {})})]
    result = recordings.record(folder / "run.mcap", *arguments, "--overwrite", "--set=tracking.enabled=false")
    assert result.returncode == 0, result.stderr
    (frame,) = slamd.read(folder / "run.mcap")
    return frame


def nearest(places, others):
    """For each place, the index of the nearest of the others, and its distance."""
    distances = np.linalg.norm(places[:, None] - others, axis=2)
    return distances.argmin(1), distances.min(1)


def blobs_of_all_sizes(seed):
    textures = [cv2.resize(scenes.texture(seed, 331 // zoom, 243 // zoom), (331, 243)) for zoom in (1, 3, 8)]
    return np.mean(textures, axis=0).round().astype(np.uint8)


def test_they_are_as_the_manual_defines_them(tmp_path):
    image = blobs_of_all_sizes(1)
    ours = frame_of(tmp_path, [image, image], {"binary.max_features": 0}).features.left
    octaves = binary_definition.scale_space(image)
    defined = binary_definition.detect(octaves)
    rows, distances = nearest(ours.xy, defined[:, :2])
    same = distances < 0.1 * 2.0**ours.octave
    assert ours.count > 300 and set(ours.octave) >= {0, 1, 2}
    assert same.mean() > 0.97 and same.sum() > 0.97 * len(defined)
    assert np.quantile(np.abs(ours.size / defined[rows, 2] - 1)[same], 0.95) < 0.02
    assert np.quantile(np.abs(ours.response / defined[rows, 3] - 1)[same], 0.95) < 0.05
    assert (np.diff(ours.response) <= 0).all()
    points = zip(ours.xy, ours.size, ours.angle, ours.octave.tolist())
    bits = [binary_definition.describe(octaves, *point) for point in points]
    wrong = (np.unpackbits(ours.descriptors, axis=1, bitorder="little") != bits).sum(1)
    assert ours.descriptors.shape == (ours.count, 64) and np.quantile(wrong, 0.95) <= 6


@pytest.mark.parametrize(("sigma", "contrast"), [(3, 100), (4.2, -100), (6, 8), (9, 100), (16, -60)])
def test_a_blob_is_found_at_its_centre_and_size(tmp_path, sigma, contrast):
    y, x = np.indices((240, 320))
    centres = [(150.3, 119.6), (161, 121)]  # the second lies exactly between four samples
    images = [128 + contrast * np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * sigma**2)) for cx, cy in centres]
    features = frame_of(tmp_path, np.round(images).astype(np.uint8)).features
    for keypoints, centre in zip((features.left, features.right), centres):
        assert np.linalg.norm(keypoints.xy[0] - centre) < 0.125 * (2 << keypoints.octave[0])  # an eighth of a sample
        assert keypoints.size[0] == pytest.approx(6 * sigma, rel=0.15)
        assert 0.5 < keypoints.response[0] / (contrast / 4) ** 2 < 1  # a sample lies beside the top
        assert keypoints.laplacian[0] == -np.sign(contrast)
        octaves = keypoints.octave[np.linalg.norm(keypoints.xy - centre, axis=1) < sigma]
        assert len(set(octaves)) == len(octaves) <= 2  # where two octaves meet, both may find it


def test_the_angle_points_to_the_brighter_side_clockwise_from_the_right(tmp_path):
    y, x = np.indices((96, 96)) - 48
    blob = 128 + 40 * np.exp(-(x**2 + y**2) / 32)
    images = [blob + 1.2 * (x * np.cos(angle) + y * np.sin(angle)) for angle in np.radians([70, 200])]
    features = frame_of(tmp_path, np.round(images).astype(np.uint8)).features
    assert [features.left.angle[0], features.right.angle[0]] == pytest.approx([70, 200], abs=4)


def test_the_sensors_noise_has_no_keypoints(tmp_path):
    features = frame_of(tmp_path, np.random.default_rng(0).normal(128, 2, (2, 240, 320)).round().astype("u1")).features
    assert features.left.count == features.right.count == 0 and features.left.to_opencv() == []


def test_a_limit_keeps_the_strongest_and_a_mask_keeps_its_pixels_free(tmp_path):
    images = scenes.wall(2)
    everything = frame_of(tmp_path, images, {"binary.max_features": 0}).features.left
    few = frame_of(tmp_path, images, {"binary.max_features": 37}).features.left
    assert np.array_equal(few.xy, everything.xy[:37]) and np.array_equal(few.descriptors, everything.descriptors[:37])
    mask = np.full((240, 320), 255, np.uint8)
    mask[60:180, 100:220] = 0
    mask[118:123, 100:220] = 255  # too narrow for any keypoint
    cv2.imwrite(str(tmp_path / "mask.pgm"), mask)
    masked = frame_of(tmp_path, images, {"camera.mask": tmp_path / "mask.pgm"}).features.left
    is_outside = np.abs(everything.xy.round() - (159.5, 119.5)).max(1) > 60
    assert (np.abs(masked.xy - (159.5, 119.5)).max(1) > 55).all()
    assert (nearest(everything.xy[is_outside], masked.xy)[1] == 0).all()


def test_stereo_points_are_of_the_binary_keypoints(tmp_path):
    frame = frame_of(tmp_path, scenes.wall(3, disparity=7.25))
    left, stereo = frame.features.left, frame.stereo
    assert left.is_binary and stereo.count > 0.8 * left.count > 300
    assert np.array_equal(stereo.uvu[:, :2], left.xy[stereo.left_index])
    assert np.median(np.abs(stereo.uvu[:, 0] - stereo.uvu[:, 2] - 7.25)) < 0.05


@pytest.mark.parametrize("ratio", [0.8, 1])
def test_slamd_match_agrees_with_opencvs_matcher(tmp_path, ratio):
    pair = homographies.changed(scenes.texture(1), "zoom", 0)
    features = frame_of(tmp_path, pair[:2]).features
    a, b, matcher = features.left, features.right, cv2.BFMatcher(cv2.NORM_HAMMING)
    back = matcher.match(b.descriptors, a.descriptors)
    expected = [
        (best.queryIdx, best.trainIdx, best.distance)
        for best, second in matcher.knnMatch(a.descriptors, b.descriptors, 2)
        if back[best.trainIdx].trainIdx == best.queryIdx and best.distance < float(np.float32(ratio)) * second.distance
    ]
    files = [tmp_path / f"{side}/0.pgm" for side in ("left", "right")]
    result = harness.command("match", *files, "--json", f"--ratio={ratio}", *harness.settings(BINARY))
    found = [(match["a_index"], match["b_index"], match["distance"]) for match in json.loads(result.stdout)["matches"]]
    assert found == expected
    a_points, b_points = a.to_opencv(), b.to_opencv()
    turns = [(a_points[i].angle - b_points[j].angle) % 360 for i, j, _ in found]
    zooms = [a_points[i].size / b_points[j].size for i, j, _ in found]
    assert len(found) > 100 and np.median(turns) == pytest.approx(30, abs=1) and 1.05 < np.median(zooms) < 1.3


def test_graf_and_boat_have_1550_correct_matches():
    pairs = [pair for name in ("graf", "boat") for pair in homographies.oxford(harness.data_path(f"oxford/{name}"))]
    assert len(pairs) == 4 and sum(homographies.correct_in_slamd(pair, BINARY) for pair in pairs) >= 1550


@pytest.mark.parametrize("change", homographies.CHANGES)
def test_a_changed_image_has_more_correct_matches_than_by_surf(change):
    pair = homographies.changed(scenes.grey_pair("euroc")[0], change, 1)
    assert homographies.correct_in_slamd(pair, BINARY) > homographies.correct_in_slamd(pair, homographies.SURF)


def test_a_limit_on_surf_is_said_to_have_no_effect(tmp_path):
    arguments = [*scenes.write_pairs(tmp_path, [scenes.wall(0)]), "--endpoint=none", *harness.settings(BINARY)]
    warning = "'surf.max_features' has no effect on binary features; set 'binary.max_features'"
    assert warning in harness.command(*arguments, "--set=surf.max_features=50").stderr
    assert warning not in harness.command(*arguments, "--set=binary.max_features=50").stderr

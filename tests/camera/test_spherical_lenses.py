"""The unified model against GTSAM's, EUCM and the double sphere against their geometry, and all on one real lens."""

import json

import numpy as np
import pytest
import yaml

import harness
import makers
import rigs
from rigs import Camera, Rig

PINHOLE = [150, 151, 161, 118]


def directions(max_degrees):
    random = np.random.default_rng(2)
    off_axis, around = np.radians(random.uniform(0, max_degrees, 100)), random.uniform(0, 2 * np.pi, 100)
    return np.c_[np.sin(off_axis) * np.cos(around), np.sin(off_axis) * np.sin(around), np.cos(off_axis)]


def through_pinhole(points):
    return points[:, :2] / points[:, 2:] * PINHOLE[:2] + PINHOLE[2:]


def kalibr(folder, model, shape, distortion=()):
    chain = yaml.safe_load(rigs.kalibr(Camera())[0])
    for camera in chain.values():
        camera |= {"camera_model": model, "intrinsics": [*shape, *PINHOLE], "distortion_coeffs": list(distortion)}
        camera["distortion_model"] = "radtan" if distortion else "none"
    return rigs.save(folder, [yaml.safe_dump(chain)])


def basalt(folder, model, **shape):
    lens = {"camera_type": model, "intrinsics": makers.named("fx fy cx cy", PINHOLE) | shape}
    return rigs.save(folder, [json.dumps({"value0": makers.basalt_rig(Camera()) | {"intrinsics": [lens, lens]}})])


def assert_lens(paths, rays, pixels):
    rig = Rig(paths)
    assert rig.answers("p", 1, 3 * rays) == pytest.approx(pixels, abs=1e-6)
    back = rig.answers("u", 1, pixels)
    assert back / np.linalg.norm(back, axis=1, keepdims=True) == pytest.approx(rays, abs=1e-6)


@pytest.mark.parametrize("xi", [0.8, 1.7])
def test_the_unified_model_is_gtsams(tmp_path, xi):
    gtsam = pytest.importorskip("gtsam")
    distortion, rays = [-0.06, 0.1, 0.001, -0.002], directions(85)
    theirs = gtsam.Cal3Unified(*PINHOLE[:2], 0, *PINHOLE[2:], *distortion, xi)
    pixels = np.array([theirs.uncalibrate(ray[:2] / ray[2]) for ray in rays])
    assert_lens(kalibr(tmp_path, "omni", [xi], distortion), rays, pixels)

    mei = "model_type: MEI\nimage_width: 320\nimage_height: 240\n" + makers.section("mirror_parameters", {"xi": xi})
    mei += makers.section("distortion_parameters", makers.named("k1 k2 p1 p2", distortion))
    mei += makers.section("projection_parameters", makers.named("gamma1 gamma2 u0 v0", PINHOLE))
    assert_lens(rigs.save(tmp_path, [makers.vins(Camera())[0], mei, mei])[:1], rays, pixels)

    intrinsics, extrinsics = rigs.opencv(Camera(matrices=2 * [rigs.matrix(*PINHOLE)], distortions=2 * [distortion]))
    assert_lens(rigs.save(tmp_path, [f"{intrinsics}xi1: {xi}\nxi2: {xi}\n", extrinsics]), rays, pixels)


def seen_from_behind(points, alpha):
    """By a pinhole that stands alpha / (1 - alpha) behind the centre, in Basalt's scale of focal lengths."""
    return through_pinhole((points + np.array([0, 0, alpha / (1 - alpha)])) * [1, 1, 1 - alpha])


@pytest.mark.parametrize(("alpha", "beta"), [(0.63, 1.04), (0.4, 1.5), (0.6, 1)])
def test_eucm_projects_by_way_of_an_ellipsoid(tmp_path, alpha, beta):
    rays = directions(100)
    pixels = seen_from_behind(rays / np.sqrt(rays**2 @ [beta, beta, 1])[:, None], alpha)
    assert_lens(kalibr(tmp_path, "eucm", [alpha, beta]), rays, pixels)
    assert_lens(basalt(tmp_path, "ucm" if beta == 1 else "eucm", alpha=alpha, beta=beta), rays, pixels)


@pytest.mark.parametrize(("xi", "alpha"), [(-0.17, 0.59), (0.5, 0.45)])
def test_the_double_sphere_projects_by_way_of_two_spheres(tmp_path, xi, alpha):
    rays = directions(100)
    shifted = rays + np.array([0, 0, xi])
    pixels = seen_from_behind(shifted / np.linalg.norm(shifted, axis=1, keepdims=True), alpha)
    assert_lens(kalibr(tmp_path, "ds", [xi, alpha]), rays, pixels)
    assert_lens(basalt(tmp_path, "ds", xi=xi, alpha=alpha), rays, pixels)


@pytest.mark.parametrize(("model", "shape"), [("omni", [1.7]), ("eucm", [0.7, 1.1]), ("ds", [-0.2, 0.6])])
def test_a_model_ends_where_it_folds_back(tmp_path, model, shape):
    rig = Rig(kalibr(tmp_path, model, shape))
    assert np.isnan(rig.answers("p", 0, np.array([[0.3, 0, -1]]))).all()
    assert np.isnan(rig.answers("u", 0, np.array([[600, 118]]))).all()


def test_numbers_in_another_order_are_refused(tmp_path):
    assert "check the order" in rigs.probe(kalibr(tmp_path, "ds", [0.59, -0.17])).stderr


@pytest.mark.parametrize(
    "name",
    ["basalt/tumvi_512_ds_calib.json", "basalt/tumvi_512_eucm_calib.json", "kalibr-omni/camchain-imucam-imucalib.yaml"],
)
def test_four_calibrations_of_tum_vi_agree(name):
    names = name, "kalibr-equidistant/camchain-imucam-imucalib.yaml"
    ours, equidistant = (Rig([harness.data_path(f"calibration/{each}")]) for each in names)
    for side in 0, 1:
        assert (
            np.abs(ours.answers("p", side, directions(70)) - equidistant.answers("p", side, directions(70))).max() < 1.5
        )
    assert ours.imu()[0] == pytest.approx(equidistant.imu()[0], abs=0.01)

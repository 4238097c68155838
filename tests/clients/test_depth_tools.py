"""Dense depth in the Python client, slamd-backend --dense and slamd-view."""

import dataclasses

import numpy as np
import pytest
from PIL import Image

import controlling
import forked
import recordings
import slamd
from slamd.view import depth

ENABLED = ["--set=depth.enabled=true", "--set=depth.max_disparity=32", "--set=control.endpoint=none"]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A wall at a disparity of 8, which slides by 2 pixels a frame."""
    return controlling.dataset(tmp_path_factory.mktemp("wall"), count=30)


def record(dataset, path, *topics):
    result = recordings.record(path, *dataset, *ENABLED, *recordings.topics(["pose", "keyframe", *topics]))
    assert result.returncode == 0, result.stderr
    return path


@pytest.fixture(scope="module")
def recording(dataset, tmp_path_factory):
    return record(dataset, tmp_path_factory.mktemp("run") / "run.mcap", "images", "depth")


@pytest.fixture(scope="module")
def keyframes(recording):
    return [frame for frame in slamd.read(recording) if frame.keyframe]


def test_the_dense_map_is_the_wall_in_its_greys_with_a_point_a_voxel(recording, keyframes, tmp_path):
    pytest.importorskip("gtsam")
    rig = keyframes[0].rig
    wall_m = rig.fx * rig.baseline / 8
    voxel_m = 3 * wall_m / rig.fx
    result = forked.run("backend", "--dense", recording, f"--voxel={voxel_m}", cwd=tmp_path)
    assert result.returncode == 0 and "warning" not in result.stderr, result.stderr
    header, body = (tmp_path / "map.ply").read_bytes().split(b"end_header\n", 1)
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    assert (
        f"vertex {len(points)}\n".encode() in header
        and b"uchar red" in header
        and f"{len(points)} points" in result.stderr
    )
    xyz = points["xyz"]
    assert len(np.unique(np.floor(xyz / voxel_m), axis=0)) == len(xyz) > 1500
    assert np.percentile(abs(xyz[:, 2] / wall_m - 1), 95) < 0.03
    u, v = np.rint(xyz[:, :2] / xyz[:, 2:] * [rig.fx, rig.fy] + [rig.cx, rig.cy]).astype(int).T
    is_in_first = u < rig.width
    assert len(keyframes) > 1 and u.max() > rig.width + keyframes[-1].index
    greys = keyframes[0].images.left[v[is_in_first].clip(0, rig.height - 1), u[is_in_first]]
    assert np.corrcoef(greys, points["rgb"][is_in_first, 0])[0, 1] > 0.7


def test_what_one_keyframe_alone_shows_is_left_out_and_clouds_follow_their_keyframes(keyframes):
    pytest.importorskip("gtsam")
    from slamd.backend.dense import DenseMap

    first, second = keyframes[:2]
    disparity = first.depth.disparity.copy()
    disparity[40:80, 140:180] *= 2
    rig = first.rig
    dense, wall_m = DenseMap(rig, 0.02 * rig.fx * rig.baseline / 8, has_greys=True), rig.fx * rig.baseline / 8
    dense.add(0, dataclasses.replace(first, depth=slamd.Depth(disparity)))
    assert dense.fuse({0: np.eye(4)}).xyz[:, 2].min() < 0.6 * wall_m
    dense.add(1, second)
    moved = np.eye(4)
    moved[2, 3] = 100
    np.testing.assert_allclose(dense.fuse({0: moved}).xyz[:, 2] - 100, wall_m, rtol=0.1)


@pytest.mark.parametrize(("topic", "code", "words"), [("images", 3, "depth.enabled"), ("depth", 0, "no grey values")])
def test_a_missing_topic_is_named(dataset, tmp_path, topic, code, words):
    pytest.importorskip("gtsam")
    path = record([*dataset, "--set=source.count=2"], tmp_path / "run.mcap", topic)
    result = forked.run("backend", path, "--dense", cwd=tmp_path)
    assert result.returncode == code and words in result.stderr and "Traceback" not in result.stderr
    assert code or b"red" not in (tmp_path / "map.ply").read_bytes().split(b"end_header")[0]


def test_metres_and_points():
    rig = slamd.Rig(2, 2, fx=100, fy=50, cx=0.5, cy=0, baseline=0.2, rectified_from_left=np.eye(3))
    found = slamd.Depth(np.array([[640, 0], [65535, 32]], np.uint16))
    np.testing.assert_array_equal(found.pixels(), [[10, 0], [np.nan, 0.5]])
    np.testing.assert_array_equal(found.metres(rig), [[2, np.inf], [np.nan, 40]])
    np.testing.assert_array_equal(found.has_point(), [[True, False], [False, True]])
    np.testing.assert_allclose(found.points(rig), [[-0.01, 0, 2], [0.2, 0.8, 40]], rtol=1e-6)


def test_the_viewer_shows_the_depth_image_and_the_cloud(dataset, keyframes, tmp_path):
    path = record([*dataset, "--set=source.count=2"], tmp_path / "run.mcap", "images", "depth")
    result = forked.run("view", path, "--save=run.rrd", "--picture=run.png", cwd=tmp_path)
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr
    pixels = np.asarray(Image.open(tmp_path / "run.png").convert("RGB")).astype(int)
    assert np.mean((pixels[..., 0] == 255) & (pixels[..., 2] < 50)) > 0.15
    chunks = pytest.importorskip("rerun.chunk", reason="this rerun-sdk is too old to read an .rrd back")
    rows = {
        (chunk.entity_path, name): batch[name]
        for chunk in chunks.RrdReader(tmp_path / "run.rrd").stream()
        for batch in [chunk.to_record_batch()]
        for name in batch.schema.names
    }
    wall_m = keyframes[0].rig.fx * keyframes[0].rig.baseline / 8
    metres = rows["/depth/image", "DepthImage:buffer"][0][0].values.to_numpy().view(np.float32)
    cloud = np.array(rows["/world/cloud", "Points3D:positions"][0].as_py())
    assert np.median(metres) == pytest.approx(wall_m, rel=0.02) == np.median(cloud[:, 2]) and len(cloud) > 20_000


def test_a_frame_without_a_known_pixel_has_an_empty_cloud(keyframes):
    blank = slamd.Depth(np.full_like(keyframes[0].depth.disparity, 65535))
    points, colours = depth.cloud(dataclasses.replace(keyframes[0], depth=blank, images=None))
    assert points.shape == colours.shape == (0, 3)

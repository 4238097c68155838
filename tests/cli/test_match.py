"""slamd match, against true homographies and a brute force in numpy."""

import json
import os

import cv2
import numpy as np
import pytest

import harness
import scenes


def match(*arguments):
    result = harness.command("match", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def points(report):
    return [np.array([entry[side] for entry in report["matches"]]) for side in "ab"]


@pytest.fixture
def files(tmp_path):
    """B is the part of A that starts 40 across and 24 down."""
    image = scenes.texture(1)
    cv2.imwrite(str(tmp_path / "a.png"), image)
    cv2.imwrite(str(tmp_path / "b.png"), image[24:200, 40:300])
    return tmp_path / "a.png", tmp_path / "b.png"


@pytest.mark.parametrize("name", ["graf/img{}.ppm", "boat/img{}.pgm"])
def test_matches_follow_the_oxford_homographies(name):
    paths = [harness.data_path("oxford/" + name.format(number)) for number in (1, 2)]
    a, b = points(match(*paths))
    expected = cv2.perspectiveTransform(a[None], np.loadtxt(paths[0].parent / "H1to2p"))[0]
    right = np.linalg.norm(expected - b, axis=1) <= 3
    print(f"\n{name}: {right.sum()} of {len(right)} within 3 px")
    assert right.sum() >= 150 and right.mean() >= 0.75


@pytest.mark.parametrize(
    "settings, ratio",
    [({}, None), ({"surf.length": 128}, 0.6), ({"surf.descriptors": "int8"}, 1), ({"surf.max_features": 37}, None)],
)
def test_it_is_the_brute_force_on_the_published_features_on_every_device(tmp_path, settings, ratio):
    turn = cv2.getRotationMatrix2D((160, 120), 20, 0.9)
    images = [scenes.texture(1), cv2.warpAffine(scenes.texture(1), turn, (320, 240))]
    features = scenes.play_pair(tmp_path, images, "features", settings)
    a, b, distances = scenes.brute_force(*map(scenes.descriptors, (features.left, features.right)), ratio or 0.8)
    arguments = [tmp_path / "left/0.pgm", tmp_path / "right/0.pgm", *harness.settings(settings)]
    arguments += ["--ratio", ratio] if ratio else []
    report = match(*arguments)
    assert len(a) > 5 and [(entry["a_index"], entry["b_index"]) for entry in report["matches"]] == list(zip(a, b))
    rounding = features.left.descriptor_length**0.5 / 16000  # the matcher works in steps of 1/16000
    assert np.abs([entry["distance"] for entry in report["matches"]] - distances).max() <= rounding
    for ours, keypoints, indices in zip(points(report), (features.left, features.right), (a, b)):
        assert (ours.astype("<f4") == np.frombuffer(keypoints.xy, "<f4").reshape(-1, 2)[indices]).all()
    assert report["a"] == {"width": 320, "height": 240, "keypoints": features.left.count}
    assert match(*arguments, "--device", "cpu:scalar") == report


def test_images_of_different_sizes_are_matched_counted_and_drawn(tmp_path, files):
    report = match(*files)
    a, b = points(report)
    assert len(a) > 100 and (np.abs(a - b - (40, 24)).max(1) < 0.5).mean() > 0.9
    assert sorted(os.listdir(tmp_path)) == ["a.png", "b.png"]
    result = harness.command("match", *files, "--out", tmp_path / "out.png")
    assert result.stdout.splitlines() == [
        f"A: {report['a']['keypoints']} keypoints in {files[0]} (320x240)",
        f"B: {report['b']['keypoints']} keypoints in {files[1]} (260x176)",
        f"{len(a)} matches",
    ]
    picture = cv2.imread(str(tmp_path / "out.png"))
    assert picture.shape == (240, 580, 3)
    painted = np.ptp(picture, axis=2) > 0
    for share in 0, 0.3, 0.7, 1:
        x, y = np.rint((1 - share) * a + share * (b + (320, 0))).astype(int).T
        assert painted[y, x].mean() > 0.97
    assert (picture[:3, :320, 0] == scenes.texture(1)[:3]).mean() > 0.9
    assert (picture[176:, 320:] == 0).mean() > 0.5


def test_a_line_has_soft_edges(tmp_path, files):
    cv2.imwrite(str(files[0]), np.vstack([np.zeros((240, 320), np.uint8), scenes.texture(1)]))
    assert harness.command("match", *files, "--out", tmp_path / "out.png", "--set=surf.max_features=8").returncode == 0
    over_black = cv2.imread(str(tmp_path / "out.png"))[180:, 320:].max(2)
    assert over_black.max() > 200 and len(np.unique(over_black)) > 50


@pytest.mark.parametrize("shape", [(1, 1), (240, 320), (3, 900)])
def test_an_image_without_keypoints_has_no_matches(tmp_path, files, shape):
    cv2.imwrite(str(tmp_path / "black.png"), np.zeros(shape, np.uint8))
    for paths in (files[0], tmp_path / "black.png"), (tmp_path / "black.png", files[0]):
        assert match(*paths, "--overwrite", "--out", tmp_path / "out.png")["matches"] == []
        assert cv2.imread(str(tmp_path / "out.png")).shape[1] == 320 + shape[1]


def test_a_config_gives_the_surf_settings_and_its_camera_is_ignored(tmp_path, files):
    (tmp_path / "rig.yaml").write_text("surf: {max_features: 50}\ncamera: {width: 9, height: 9, mask: a.png}\n")
    assert match(tmp_path / "rig.yaml", *files)["b"]["keypoints"] == 50


@pytest.mark.parametrize(
    "words, exit_code, cause",
    [
        (["a.png"], 2, "two images are needed"),
        (["a.png", "b.png", "c.png"], 2, "too many: 'c.png'"),
        (["a.png", "b.png", "--ratio", "1.5"], 2, "--ratio: '1.5'"),
        (["a.png", "b.png", "--ratio", "0,8"], 2, "--ratio: '0,8'"),
        (["a.png", "b.png", "--speed", "2"], 2, "unknown flag"),
        (["a.png", "b.png", "--set", "surf.enabled=false"], 2, "no features are enabled"),
        (["a.png", "absent.png"], 3, "absent.png"),
        (["cut.png", "b.png"], 3, "cut.png"),
        (["a.png", "b.png", "--device", "cuda:99"], 4, "cannot use cuda"),
        (["a.png", "b.png", "--out", "absent/out.png"], 5, "absent/out.png"),
        (["a.png", "b.png", "--out", "./a.png"], 5, "would overwrite the input a.png"),
        (["a.png", "b.png", "--out", "soft.png"], 5, "would overwrite the input b.png"),
        (["a.png", "b.png", "--out", "hard.png"], 5, "would overwrite the input b.png"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(tmp_path, files, words, exit_code, cause):
    (tmp_path / "cut.png").write_bytes(files[0].read_bytes()[:200])
    (tmp_path / "soft.png").symlink_to("b.png")
    os.link(files[1], tmp_path / "hard.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = harness.command("match", *words, cwd=tmp_path)
    assert result.returncode == exit_code and cause in result.stderr, result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_disk_is_an_error(files):
    with open("/dev/full", "w") as full, harness.Process("match", *files, "--json", stdout=full) as slamd:
        assert slamd.wait() == 5 and "standard output" in slamd.stderr

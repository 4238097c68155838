"""The `stereo` topic: how it relates to the features and the rig, and when it is there."""

import numpy as np
import pytest

import harness
import scenes
from scenes import texture, wall, warped, write_pairs


def arrays(stereo):
    index = np.frombuffer(stereo.left_index, "<u4")
    uvu, xyz = (np.frombuffer(field, "<f4").reshape(-1, 3) for field in (stereo.uvu, stereo.xyz))
    assert len(index) == len(uvu) == len(xyz) == stereo.count
    return index, uvu, xyz


def check_invariants(run):
    assert run.exit_code == 0, run.stderr
    rig = run.on("session")[0].rig
    assert [stereo.frame for stereo in run.on("stereo")] == [features.frame for features in run.on("features")] != []
    for features, stereo in zip(run.on("features"), run.on("stereo")):
        index, uvu, xyz = arrays(stereo)
        assert stereo.count > features.left.count / 4
        assert (np.diff(index.astype(int)) > 0).all() and index[-1] < features.left.count
        assert uvu[:, :2].tobytes() == np.frombuffer(features.left.xy, "<f4").reshape(-1, 2)[index].tobytes()
        assert (0 <= uvu[:, 2]).all() and (uvu[:, 2] <= rig.width - 1).all()
        ahead = uvu[:, 0] > uvu[:, 2]
        assert (xyz[~ahead].view("<u4") == 0x7FC00000).all()
        u, v, u_right = uvu[ahead].astype(float).T
        z = rig.fx * rig.baseline / (u - u_right)
        expected = np.column_stack([(u - rig.cx) * z / rig.fx, (v - rig.cy) * z / rig.fy, z])
        assert (np.abs(xyz[ahead] - expected) <= 1e-5 * z[:, None]).all()


@pytest.mark.parametrize("name", ["kitti", "kitti-raw", "euroc/V1_01_easy"])
def test_real_points_agree_with_the_features_and_the_rig(name):
    check_invariants(harness.play(harness.data_path(name), "--set", "source.count=2", topics=["features", "stereo"]))


def test_depth_follows_a_rig_with_unequal_focal_lengths(tmp_path):
    rig = harness.settings({"camera.fx": 400, "camera.fy": 300, "camera.cx": 170, "camera.cy": 100})
    run = harness.play(*write_pairs(tmp_path, [wall(1, 6.25)]), *rig, topics=["features", "stereo"])
    check_invariants(run)
    assert np.median(arrays(run.on("stereo")[0])[2][:, 2]) == pytest.approx(400 * 0.1 / 6.25, rel=0.01)


def test_points_at_infinity_are_kept_without_a_position(tmp_path):
    pairs = [(texture(1), texture(1)), wall(2, -0.25), wall(3, 0.25)]
    run = harness.play(*write_pairs(tmp_path, pairs), topics=["features", "stereo"])
    check_invariants(run)
    _, beyond, within = (np.isnan(arrays(stereo)[2][:, 2]).mean() for stereo in run.on("stereo"))
    assert beyond > 0.9 and within < 0.1


def test_the_rendered_samples_depths_explain_its_true_motion(tmp_path):
    """Points seen twice, moved by the true poses, land where they are seen; with depths 3% off, less so."""
    assert harness.command("sample", tmp_path, "--layout", "kitti", "--frames", 5).returncode == 0
    poses = np.loadtxt(tmp_path / "poses.txt").reshape(-1, 3, 4)
    run = harness.play(tmp_path, topics=["features", "stereo"])
    check_invariants(run)
    rig = run.on("session")[0].rig
    first, last = run.on("features")[0].left, run.on("features")[-1].left
    index, _, xyz = arrays(run.on("stereo")[0])
    a, b = scenes.brute_force(scenes.descriptors(first)[index], scenes.descriptors(last), 0.7)[:2]
    seen = np.frombuffer(last.xy, "<f4").reshape(-1, 2)[b]

    def median_miss_px(scale):
        world = scale * xyz[a] @ poses[0, :, :3].T + poses[0, :, 3]
        x, y, z = ((world - poses[-1, :, 3]) @ poses[-1, :, :3]).T
        return np.nanmedian(np.hypot(rig.fx * x / z + rig.cx - seen[:, 0], rig.fy * y / z + rig.cy - seen[:, 1]))

    assert len(a) > 100 and median_miss_px(1) < 0.5
    assert median_miss_px(1) < min(median_miss_px(0.97), median_miss_px(1.03))


def test_stereo_alone_is_the_same_bytes_and_follows_the_pyramid(tmp_path):
    arguments = write_pairs(tmp_path, [wall(seed) for seed in range(5)])
    alone, together = harness.play(*arguments, topics=["stereo"]), harness.play(*arguments, topics=[""])
    assert [message.topic for message in alone.messages] == ["session", *["stereo"] * 5, "session"]
    topics = [message.topic for message in together.messages if message.topic != "keyframe"]
    assert topics[1:-1] == ["pose", "tracks", "features", "pyramid", "stereo", "images"] * 5
    assert alone.bodies("stereo") == together.bodies("stereo") and alone.on("stereo")[-1].count > 100


def test_stereo_can_be_turned_off(tmp_path):
    arguments = write_pairs(tmp_path, [wall(1)])
    run = harness.play(*arguments, "--set", "stereo.enabled=false", topics=["features", "stereo"])
    assert run.on("session")[0].topics == ["session", "pose", "tracks", "features", "pyramid", "keyframe", "images"]
    assert not run.on("stereo")
    assert run.bodies("features") == harness.play(*arguments).bodies("features")


BLANKS = {
    "black": np.zeros((240, 320), np.uint8),
    "white": np.full((240, 320), 255, np.uint8),
    "capped": np.random.default_rng(1).poisson(3, (240, 320)).astype(np.uint8),
}


@pytest.mark.parametrize("blank", BLANKS)
@pytest.mark.parametrize("frames", [[0], [5, 6]])
def test_a_blank_right_image_has_no_points_and_one_warning(tmp_path, blank, frames):
    lefts = [warped(texture(1), n) for n in range(8)]
    pairs = [(left, BLANKS[blank] if n in frames else warped(left, 8)) for n, left in enumerate(lefts)]
    run = harness.play(*write_pairs(tmp_path, pairs), topics=["features", "stereo"])
    assert run.exit_code == 0, run.stderr
    assert [features.left.count > 100 for features in run.on("features")] == [True] * 8
    assert [stereo.frame.index for stereo in run.on("stereo") if stereo.count == 0] == frames
    assert run.stderr.count("' at frame") == 1 and f"frame {frames[0]}: the right image is black" in run.stderr


def test_a_blank_left_image_is_noticed_without_any_subscriber(tmp_path):
    result = harness.command(*write_pairs(tmp_path, [(BLANKS["black"], texture(1))] * 2), "--endpoint", "none")
    assert result.returncode == 0 and result.stderr.count("warning") == 1 and "frame 0: the left image" in result.stderr

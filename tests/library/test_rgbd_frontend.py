"""Depth through slamd.Frontend and libslamd, against the daemon on the same rendered frames."""

import numpy as np
import pytest

import bags
import harness
import rgbd
import slamd

COUNT = 4
SIZE = {"width": rgbd.WIDTH, "height": rgbd.HEIGHT}
CONFIG = {"camera": rgbd.CAMERA, "device": "cpu"}

pytestmark = pytest.mark.usefixtures("built_library")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    outputs = ["--endpoint=none", "--record", folder / "run.mcap", f"--set=record.topics=[{', '.join(slamd.TOPICS)}]"]
    given = rgbd.write_folder(folder / "in", rgbd.frames(COUNT))
    result = harness.command(given, "--speed=max", "--device=cpu", *harness.settings(rgbd.KEYS), *outputs)
    assert result.returncode == 0, result.stderr
    return list(slamd.read(folder / "run.mcap", slamd.TOPICS))


def assert_same(frame, expected):
    assert frame.time_ns == expected.time_ns
    for topic, name in (("pose", "position"), ("tracks", "uvu"), ("stereo", "xyz"), ("depth", "disparity")):
        np.testing.assert_array_equal(getattr(getattr(frame, topic), name), getattr(getattr(expected, topic), name))


@pytest.mark.parametrize("more", [{}, SIZE, {**SIZE, "baseline": 0.08}])
def test_track_gives_the_daemon_s_frames(tmp_path, expected, more):
    """The last config is also a stereo rig's, for which the outputs are first opened."""
    outputs = {"record": {"path": tmp_path / "run.mcap", "topics": ["images"]}, "trajectory": {"path": tmp_path / "t"}}
    with slamd.Frontend({**CONFIG, "camera": rgbd.CAMERA | more, **outputs}, slamd.TOPICS) as frontend:
        for (image, depth), wanted in zip(rgbd.frames(), expected):
            frame = frontend.track(wanted.time_ns, image, depth=depth)
            assert_same(frame, wanted)
            for own in (frame, wanted):
                assert own.images.right.size == own.features.right.count == len(own.pyramid.right) == 0
    assert [bool(frame.depth) for frame in slamd.read(tmp_path / "run.mcap", slamd.TOPICS)] == COUNT * [True]
    assert len((tmp_path / "t").read_text().splitlines()) >= COUNT


def test_images_that_come_apart_are_paired_by_time(expected):
    with slamd.Frontend(CONFIG) as frontend:
        for number, (image, depth) in enumerate(rgbd.frames(COUNT)):
            frontend.push_image(1, bags.time_ns(number) - 20_000_000, depth, is_depth=True)
            frontend.push_image(0, bags.time_ns(number), image)
        for wanted in expected:
            assert_same(frontend.next(), wanted)


def test_floats_are_metres(expected):
    image, depth = rgbd.frames()[0]
    with slamd.Frontend(CONFIG) as frontend:
        frame = frontend.track(0, image, depth=np.where(depth > 0, depth / 1000, np.nan))
        np.testing.assert_allclose(frame.depth.metres(frame.rig), expected[0].depth.metres(frame.rig), rtol=0.01)


def test_bad_depth_leaves_the_front_end_usable(expected):
    image, depth = rgbd.frames()[0]
    with slamd.Frontend(CONFIG) as frontend:
        for wrong, words in ((depth[::2], "not registered"), (image, "8 bits"), (1.0 * depth, "unlikely scale")):
            with pytest.raises(slamd.UsageError, match=words):
                frontend.track(0, image, depth=wrong)
        assert_same(frontend.track(bags.START_NS, image, depth=depth), expected[0])
        with pytest.raises(slamd.UsageError, match="the first had depth"):
            frontend.track(bags.time_ns(1), image, image)


def test_a_stereo_pair_still_needs_a_baseline():
    image, _ = rgbd.frames()[0]
    with (
        pytest.raises(slamd.UsageError, match="camera.baseline"),
        slamd.Frontend({**CONFIG, "camera": rgbd.CAMERA | SIZE}) as frontend,
    ):
        frontend.track(0, image, image)

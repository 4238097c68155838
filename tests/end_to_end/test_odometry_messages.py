"""The topics `tracks`, `pose` and `keyframe`: what they hold, and that nothing but the input changes them."""

import json

import cv2
import numpy as np
import pytest

import harness
import motion

SHORT = {"source.count": 12}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return motion.write(tmp_path_factory.mktemp("clip"), motion.clip()[0])


@pytest.fixture(scope="module")
def run(clip):
    return motion.play(clip, topics=["features", "stereo", *motion.TOPICS])


def assert_same_start(other, run, topics=motion.TOPICS):
    last = other.on("session")[-1].frames_published
    for topic in topics:
        expected = [body for body, value in zip(run.bodies(topic), run.on(topic)) if value.frame.index < last]
        assert expected and other.bodies(topic) == expected, topic


def test_a_frames_topics_come_in_order_and_a_keyframe_follows_its_pose(run):
    expected = []
    for pose in run.on("pose"):
        topics = ["pose", "tracks", "features", "stereo", *["keyframe"] * pose.is_keyframe]
        expected += [(topic, pose.frame) for topic in topics]
    assert [(sent.topic, sent.value.frame) for sent in run.messages if sent.topic != "session"] == expected
    assert run.on("session")[0].topics == [
        "session",
        "pose",
        "tracks",
        "features",
        "pyramid",
        "stereo",
        "keyframe",
        "images",
    ]


def test_there_are_about_600_tracks_all_over_the_image(run):
    assert 450 <= np.median([tracks.count for tracks in run.on("tracks")]) <= 700
    for tracks, pose in zip(run.on("tracks")[1:], run.on("pose")[1:]):
        _, uvu, _ = motion.arrays(tracks)
        cells, _, _ = np.histogram2d(uvu[:, 0], uvu[:, 1], (4, 3), [(0, 511), (0, 383)])
        assert cells.sum() == tracks.count and cells.min() >= 5
        assert np.isfinite(uvu[:, 2]).mean() > 0.7
        assert tracks.count / 3 < pose.inliers <= tracks.count


def test_ids_are_unique_and_ages_count_frames(run):
    first_seen = {}
    for index, tracks in enumerate(run.on("tracks")):
        ids, _, ages = motion.arrays(tracks)
        assert len(set(ids)) == len(ids)
        assert list(ages) == [index - first_seen.setdefault(track, index) for track in ids]
    assert ages.max() >= 15 and len(first_seen) > len(ids)


def test_an_id_that_has_ended_does_not_come_back(run):
    ended, live = set(), set()
    for tracks in run.on("tracks"):
        ids = set(motion.arrays(tracks)[0])
        assert not ids & ended
        ended |= live - ids
        live = ids
    assert ended


def test_an_id_is_one_point_of_the_scene_in_both_images(run):
    rig, truth = run.on("session")[0].rig, motion.clip()[1]
    latest, misses_px = {}, []
    for index, tracks in enumerate(run.on("tracks")):
        ids, uvu, _ = motion.arrays(tracks)
        camera_from_world = np.linalg.inv(truth[index])
        for track, (u, v, right) in zip(ids, uvu.astype(float)):
            if track in latest:
                x, y, z, w = camera_from_world @ latest[track]
                expected = rig.fx * np.array([x, y, x - rig.baseline * w]) / z + [rig.cx, rig.cy, rig.cx]
                misses_px.append(np.abs(expected - [u, v, right]))
            if np.isfinite(right):
                latest[track] = truth[index] @ [u - rig.cx, v - rig.cy, rig.fx, (u - right) / rig.baseline]
    assert len(misses_px) > 250 * motion.CLIP_FRAMES
    assert (np.nanmedian(misses_px, axis=0) < 0.2).all() and np.array(misses_px)[:, :2].max() < 5


def test_a_keyframe_is_numbered_and_holds_all_of_its_frame(run):
    keyframes = run.on("keyframe")
    assert [keyframe.number for keyframe in keyframes] == list(range(len(keyframes)))
    assert keyframes[0].frame.index == 0 and 2 <= len(keyframes) <= motion.CLIP_FRAMES / 2
    for keyframe in keyframes:
        index = keyframe.frame.index
        assert keyframe.tracks == run.on("tracks")[index] and keyframe.stereo == run.on("stereo")[index]
        assert keyframe.keypoints == run.on("features")[index].left
        pose = type(keyframe.pose)()
        pose.CopyFrom(keyframe.pose)
        pose.covariance[:] = run.on("pose")[index].covariance
        assert pose == run.on("pose")[index]
    assert any(keyframe.pose != run.on("pose")[keyframe.frame.index] for keyframe in keyframes)


@pytest.mark.parametrize(("key", "has_keypoints"), [("surf.enabled", False), ("stereo.enabled", True)])
def test_it_works_without_surf_or_stereo_and_keyframes_leave_them_out(clip, key, has_keypoints):
    run = motion.play(clip, {**SHORT, key: "false"}, ["features", "stereo", *motion.TOPICS])
    assert not motion.lost(run) and motion.misses_m(run.on("pose"), motion.clip()[1]).max() < 0.01
    assert {(each.HasField("keypoints"), each.HasField("stereo")) for each in run.on("keyframe")} == {
        (has_keypoints, False)
    }
    assert not run.on("stereo") and bool(run.on("features")) == has_keypoints


def test_tracking_can_be_turned_off(clip):
    run = motion.play(clip, {"source.count": 2, "tracking.enabled": "false"}, ["features", *motion.TOPICS])
    assert {message.topic for message in run.messages} == {"session", "features"}
    assert not set(motion.TOPICS) & set(run.on("session")[0].topics)


def test_no_track_lies_under_either_mask(clip, tmp_path):
    masks = np.full((2, 384, 512), 255, "u1")
    masks[0, 100:250, 300:420] = masks[1, 250:, :200] = 0
    for name, mask in zip(("left", "right"), masks):
        assert cv2.imwrite(str(tmp_path / f"{name}.png"), mask)
    run = motion.play(clip, {**SHORT, "camera.mask": f"[{tmp_path}/left.png, {tmp_path}/right.png]"})
    assert not motion.lost(run)
    uvu = np.concatenate([motion.arrays(tracks)[1] for tracks in run.on("tracks")])
    u, v = np.rint(uvu[:, :2]).astype(int).T
    assert masks[0, v, u].all()
    _, v, right = np.rint(uvu[np.isfinite(uvu[:, 2])]).astype(int).T
    assert masks[1, v, right].all()


@pytest.mark.parametrize(
    "settings",
    [
        {"threads": 1},
        {"threads": 3},
        {"threads": 16},
        {"pyramid.levels": 1, "pyramid.gradients": "none"},
        {"pyramid.levels": 8, "pyramid.gradients": "scharr"},
    ],
    ids=str,
)
def test_threads_and_the_published_pyramid_change_no_byte(clip, run, settings):
    assert_same_start(motion.play(clip, {**SHORT, **settings}), run)


@pytest.mark.parametrize("topics", [["pose"], ["keyframe"], ["pyramid", "tracks"]], ids=str)
def test_what_is_subscribed_to_changes_no_byte(clip, run, topics):
    assert_same_start(motion.play(clip, SHORT, topics), run, topics[-1:])


def test_every_device_gives_the_same_bytes_through_a_loss_and_back(tmp_path):
    pairs = list(motion.clip()[0][:10])
    pairs[4:6] = np.zeros_like(pairs[4:6])
    arguments = motion.write(tmp_path, pairs)
    reference = motion.play(arguments, {"device": "cpu:scalar"})
    assert motion.lost(reference)
    for device in json.loads(harness.command("devices", "--json").stdout):
        if device["usable"] and device["selector"] != "cpu:scalar":
            assert_same_start(motion.play(arguments, {"device": device["selector"]}), reference)


def test_a_late_subscriber_gets_the_poses_of_a_run_tracked_from_its_start(clip, tmp_path):
    endpoint, file = harness.free_endpoint(), tmp_path / "poses"
    flags = ["--endpoint", endpoint, "--trajectory", file, "--speed=max", "--set=source.loop=true"]
    with harness.Process(*clip, *flags) as slamd:
        slamd.wait_for_log("starts a new segment")
        with harness.Subscriber(endpoint, ["pose"]) as subscriber:
            poses = [subscriber.receive().value for _ in range(5)]
    for pose in poses:
        assert pose.segment == pose.frame.index // motion.CLIP_FRAMES > 0
        assert motion.misses_m([pose], np.tile(motion.clip()[1], (pose.segment + 1, 1, 1))) < 0.02

"""slamd-export, read with the makers' `mcap` package and their own decoder of ROS 2 messages."""

import sys
from collections import defaultdict

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from scipy.spatial.transform import Rotation

import harness
import recordings
import ros_network as ros
import slamd
from slamd.ros.export import main

COUNT = 6
ALL = ["stereo", "tracks", "pose", "keyframe", "images", "depth"]
SMALL = ["--set=camera.width=256", "--set=camera.height=192"]


@pytest.fixture
def export(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["slamd-export", *map(str, arguments)])
        return main(), capsys.readouterr().err

    return run


def record(path, *arguments):
    result = recordings.record(path, *arguments)
    assert result.returncode == 0, result.stderr
    return list(slamd.read(path))


def decoded(path):
    """Every message, by topic."""
    topics, times_ns = defaultdict(list), []
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, message, value in reader.iter_decoded_messages(log_time_order=False):
            topics[channel.topic].append(value)
            times_ns.append(message.log_time)
        summary = reader.get_summary()
        assert reader.get_header().profile == "ros2" and summary.statistics.message_count == len(times_ns)
    (static,) = (channel for channel in summary.channels.values() if channel.topic == "/tf_static")
    assert yaml.safe_load(static.metadata["offered_qos_profiles"])[0]["durability"] == 1  # transient local
    assert times_ns == sorted(times_ns)
    return topics


def stamp_ns(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def matrix(position, turn):
    return ros.rigid([position.x, position.y, position.z], Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]))


def edges(message):
    return {
        (each.header.frame_id, each.child_frame_id): matrix(each.transform.translation, each.transform.rotation)
        for each in message.transforms
    }


def test_every_message_decodes_and_holds_what_was_recorded(export, tmp_path):
    folder = harness.data_path("euroc/MH_01_easy")
    frames = record(
        tmp_path / "run.mcap", folder, "--set=source.count=3", "--set=depth.enabled=true", *recordings.topics(ALL)
    )
    assert export(tmp_path / "run.mcap", tmp_path / "out.mcap")[0] == 0
    topics, rig = decoded(tmp_path / "out.mcap"), frames[0].rig
    per_frame = ["/tf", "/odometry", "/diagnostics", "/points", "/stereo_points", "/depth/image", "/depth/camera_info"]
    per_frame += [f"/{side}/{end}" for side in ("left", "right") for end in ("image_rect", "camera_info")]
    counts = {**dict.fromkeys(per_frame, 3), "/tf_static": 1, "/imu": sum(frame.imu.count for frame in frames)}
    assert {topic: len(messages) for topic, messages in topics.items()} == counts

    # EuRoC's body is its IMU, and T_BS is the raw camera's place in it.
    mounts = edges(topics["/tf_static"][0])
    body_from_left = np.reshape(yaml.safe_load((folder / "mav0/cam0/sensor.yaml").read_text())["T_BS"]["data"], (4, 4))
    left_from_rectified = ros.rigid([0, 0, 0], Rotation.from_matrix(rig.rectified_from_left).inv())
    assert np.allclose(mounts["base_link", "camera_rectified"], body_from_left @ left_from_rectified)
    assert np.allclose(mounts["base_link", "imu"], np.eye(4))
    assert list(map(stamp_ns, topics["/imu"])) == np.concatenate([frame.imu.time_ns for frame in frames]).tolist()
    assert topics["/imu"][-1].linear_acceleration.z == frames[-1].imu.accel[-1, 2]

    frame, last = frames[-1], {topic: topics[topic][-1] for topic in per_frame}
    assert {stamp_ns(last[topic]) for topic in per_frame[1:]} == {frame.time_ns}
    odometry = last["/odometry"]
    assert np.allclose(matrix(odometry.pose.pose.position, odometry.pose.pose.orientation), frame.pose.body.matrix())
    assert np.allclose(edges(last["/tf"])["odom", "base_link"], frame.pose.body.matrix())
    assert odometry.twist.twist.linear.x == frame.pose.body.velocity[0]
    assert last["/right/image_rect"].data == frame.images.right.tobytes()
    assert last["/right/camera_info"].p[3] == -rig.fx * rig.baseline and last["/left/camera_info"].p[3] == 0
    assert last["/depth/image"].data == frame.depth.metres(rig).tobytes()
    points = np.frombuffer(last["/stereo_points"].data, "<f4").reshape(-1, 3)
    assert np.array_equal(points, frame.stereo.xyz[np.isfinite(frame.stereo.xyz[:, 0])])
    assert last["/points"].width > 100 and last["/points"].header.frame_id == "camera_rectified"


def test_slamd_plays_the_export_to_the_same_poses(export, tmp_path):
    frames = record(
        tmp_path / "run.mcap",
        "euroc.yaml",
        f"--set=source.count={COUNT}",
        *SMALL,
        *recordings.topics(["pose", "images"]),
    )
    assert export(tmp_path / "run.mcap", tmp_path / "out.mcap")[0] == 0
    again = record(tmp_path / "again.mcap", tmp_path / "out.mcap")
    assert len(again) == COUNT and np.allclose(again[-1].pose.matrix(), frames[-1].pose.matrix(), atol=1e-6)


def test_a_split_recording_becomes_one_bag(export, tmp_path):
    flags = "--set=source.count=30", "--set=record.split_mib=1", *SMALL, *recordings.topics(["pose", "images"])
    (tmp_path / "parts").mkdir()
    record(tmp_path / "parts/run.mcap", "euroc.yaml", *flags)
    first, second, *_ = sorted((tmp_path / "parts").iterdir())
    for given in (tmp_path / "parts/run.mcap", tmp_path / "parts", first):
        for taken in (first, second, tmp_path / "parts/run.mcap", tmp_path / "parts/run_part_000999.mcap"):
            assert export(given, taken, "--overwrite")[0] == 5
    assert export(tmp_path / "parts", tmp_path / "out.mcap")[0] == 0
    assert len(decoded(tmp_path / "out.mcap")["/odometry"]) == 30


def test_an_rgbd_recording_has_depth_and_no_right_camera(export, tmp_path):
    folder = harness.data_path("tum-rgbd/rgbd_dataset_freiburg1_rpy")
    record(tmp_path / "run.mcap", folder, "--set=source.count=2", *recordings.topics(["images", "depth"]))
    assert export(tmp_path / "run.mcap", tmp_path / "out.mcap")[0] == 0
    expected = {"/tf_static", "/left/image_rect", "/left/camera_info", "/depth/image", "/depth/camera_info"}
    assert set(decoded(tmp_path / "out.mcap")) == expected


def test_keyframes_alone_give_a_path(export, tmp_path):
    frames = record(
        tmp_path / "run.mcap", "euroc.yaml", "--set=source.count=12", *SMALL, *recordings.topics(["keyframe"])
    )
    assert export(tmp_path / "run.mcap", tmp_path / "out.mcap")[0] == 0
    topics = decoded(tmp_path / "out.mcap")
    assert len(topics["/odometry"]) == len(topics["/points"]) == len(frames) > 1


def test_a_recording_without_a_body_gets_one_at_the_camera(export, tmp_path):
    path = harness.ROOT / "tests/promises/439394f/run.mcap"
    assert export(path, tmp_path / "out.mcap")[0] == 0
    odometry, pose = decoded(tmp_path / "out.mcap")["/odometry"][-1], list(slamd.read(path))[-1].pose
    position, (right, down, forward) = odometry.pose.pose.position, pose.position
    assert [position.x, position.y, position.z] == pytest.approx([forward, -right, -down])
    assert odometry.twist.covariance[0] == 1e6


def test_times_that_ros_cannot_take_are_shifted(export, tmp_path, built_library):
    rig = {"fx": 60, "fy": 60, "cx": 32, "cy": 24, "baseline": 0.1}
    with slamd.Frontend({"camera": rig, "device": "cpu", "record": {"path": tmp_path / "run.mcap"}}) as frontend:
        for time_ms in (-100, -60, -5000, -4990):
            frontend.track(time_ms * 10**6, *np.zeros((2, 48, 64), np.uint8))
    assert export(tmp_path / "run.mcap", tmp_path / "out.mcap")[0] == 0
    topics = decoded(tmp_path / "out.mcap")
    assert [stamp_ns(message) // 10**6 for message in topics["/odometry"]] == [0, 40, 80, 90]
    assert topics["/points"][-1].width == 0 and "LOST" in topics["/diagnostics"][-1].status[0].message


def test_no_file_is_lost_and_a_cut_recording_gives_what_it_has(export, tmp_path):
    run, out = tmp_path / "run.mcap", tmp_path / "out.mcap"
    record(run, "euroc.yaml", "--set=source.count=20", *SMALL, *recordings.topics(["pose", "images"]))
    run.write_bytes(run.read_bytes()[: run.stat().st_size * 9 // 10])
    exit_code, log = export(run, out)
    assert exit_code == 3 and "cut short" in log and decoded(out)["/odometry"]
    before = run.read_bytes(), out.read_bytes()
    for arguments, code, words in [
        ((run, out), 5, "--overwrite"),
        ((run, run, "--overwrite"), 5, "is an input"),
        ((out, run, "--overwrite"), 3, "holds no session of slamd"),
        ((run, "/dev/full"), 5, "No space left"),
    ]:
        exit_code, log = export(*arguments)
        assert exit_code == code and words in log, log
    assert before == (run.read_bytes(), out.read_bytes())


def test_a_recording_that_is_being_written_is_not_replaced(export, tmp_path):
    live = tmp_path / "live.mcap"
    flags = "--endpoint", harness.free_endpoint(), "--wait-for=1", "--device=cpu", "--record", live
    with harness.Process("euroc.yaml", *SMALL, *flags) as daemon:
        daemon.wait_for_log("waiting for 1 subscriber")
        before = live.read_bytes()
        exit_code, log = export(harness.ROOT / "tests/promises/439394f/run.mcap", live, "--overwrite")
        assert exit_code == 5 and "in use by another run" in log and live.read_bytes() == before, log

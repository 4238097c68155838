"""The real slamd-ros2 against a real rclpy publisher."""

import json
import signal
import time
from decimal import Decimal

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import harness
import ros_network as ros
import slamd

RIG = {"fx": 180.0, "fy": 180.0, "cx": 127.5, "cy": 95.5, "baseline": 0.12, "width": 256, "height": 192}
COUNT = 12
STEREO = {
    f"/{side}/{end}": kind
    for side in ("left", "right")
    for end, kind in (("image", ros.IMAGE), ("camera_info", ros.INFO))
}
# With so long a hold, no pair goes before its samples or is dropped, however busy the machine is.
PATIENT = ["-p", "hold_ms:=60000"]
NO_TF = ["-p", "use_tf:=false"]

# REP 103: the optical frame has x right, y down and z forward, and a link has x forward, y left and z up.
LINK_FROM_OPTICAL = ros.rigid([0, 0, 0], Rotation.from_euler("xyz", [-90, 0, -90], degrees=True))
BASE_FROM_LINK = ros.rigid([0.3, 0.1, 0.5], Rotation.from_euler("ZY", [40, 15], degrees=True))
FOOTPRINT_FROM_BASE = ros.rigid([0.05, 0, 0.2], Rotation.from_euler("z", 10, degrees=True))
BASE_FROM_LEFT = BASE_FROM_LINK @ LINK_FROM_OPTICAL
ROBOT = [("base_link", "camera_link", BASE_FROM_LINK), ("camera_link", "left_optical", LINK_FROM_OPTICAL)]


@pytest.fixture(scope="module")
def network(tmp_path_factory, sanitizers):
    if sanitizers:
        pytest.skip("a library with a sanitizer is not one that users link")
    with ros.network(tmp_path_factory.mktemp("ros")) as remote:
        yield remote


@pytest.fixture
def peer(network):
    yield network
    network.clear()


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    """A rendered one, with an IMU."""
    folder = tmp_path_factory.mktemp("rendered") / "flight"
    rig = harness.settings({f"camera.{key}": value for key, value in RIG.items()})
    result = harness.command("sample", folder, "--layout=euroc", f"--frames={COUNT}", *rig)
    assert result.returncode == 0, result.stderr
    return folder


def start(peer, folder, config, *ros_arguments, hidden=()):
    (folder / "node.yaml").write_text(json.dumps(config, default=str))
    peer.start(str(folder), ["node.yaml", "--ros-args", *ros_arguments], list(hidden))


def from_files(folder, *arguments):
    result = harness.command(
        *arguments, "--speed=max", "--endpoint=none", "--device=cpu", "--record", folder / "files.mcap"
    )
    assert result.returncode == 0, result.stderr
    return list(slamd.read(folder / "files.mcap"))


def pair_messages(time_ns, files, rig=RIG):
    messages = []
    for side, path in zip(("left", "right"), files):
        messages.append((f"/{side}/image", ros.image(time_ns, "left_optical", cv2.imread(str(path), 0))))
        if rig:
            messages.append((f"/{side}/camera_info", ros.info(time_ns, "left_optical", rig, side == "right")))
    return messages


def step(peer, messages):
    """Publishes a frame, and returns its odometry."""
    count = len(peer.received("/odometry", 0))
    peer.publish(messages)
    return peer.received("/odometry", count + 1, count)[0]


def pose_of(odometry):
    return ros.matrix_of(odometry["pose"]["pose"])


def status_with(peer, is_wanted):
    """The first status from now on that is wanted: its level, its text and its values."""
    for count in range(len(peer.received("/diagnostics", 0)), 60):
        (status,) = peer.received("/diagnostics", count + 1, count)[0]["status"]
        found = status["level"][0], status["message"], {entry["key"]: entry["value"] for entry in status["values"]}
        if is_wanted(*found):
            return found
    pytest.fail(f"the last status was {found}")


def test_euroc_with_its_imu_gives_the_poses_of_its_files(peer, tmp_path):
    folder = harness.data_path("euroc/MH_01_easy")
    config = {
        "camera": {"calibration": [folder / f"mav0/cam{side}/sensor.yaml" for side in range(2)]},
        "imu": {"calibration": folder / "mav0/imu0/sensor.yaml"},
        "record": {"path": "node.mcap", "topics": ["pose"]},
    }
    remaps = ["-r", "left/image:=/cam0/image_raw", "-r", "right/image:=/cam1/image_raw", "-r", "imu:=/imu0"]
    start(peer, tmp_path, config, *NO_TF, "-p", "hold_ms:=60000", "-p", "reliable:=true", *remaps, hidden=["tf2_msgs"])
    expected = from_files(tmp_path, folder, "--set=record.topics=[pose]")
    peer.connect(
        {"/cam0/image_raw": ros.IMAGE, "/cam1/image_raw": ros.IMAGE, "/imu0": ros.IMU},
        {"/odometry": ros.ODOMETRY},
        True,
    )

    for frame, (time_ns, files, samples) in zip(expected, ros.euroc_frames(folder)):
        images = [
            (f"/cam{side}/image_raw", ros.image(time_ns, "cam", cv2.imread(str(path), 0)))
            for side, path in enumerate(files)
        ]
        # The samples come after the pair that they precede.
        odometry = step(
            peer, [*images, *(("/imu0", ros.sample(stamp_ns, "imu", readings)) for stamp_ns, readings in samples)]
        )
        body, twist = frame.pose.body, odometry["twist"]
        assert (ros.time_of(odometry), odometry["header"]["frame_id"], odometry["child_frame_id"]) == (
            time_ns,
            "odom",
            "base_link",
        )
        assert np.allclose(pose_of(odometry), body.matrix(), rtol=0, atol=1e-12)
        assert [list(twist["twist"][part].values()) for part in ("linear", "angular")] == [
            body.velocity.tolist(),
            body.angular_velocity.tolist(),
        ]
        assert twist["covariance"] == body.velocity_covariance.ravel().tolist()
    assert len(expected) == 40 and body.uses_imu and np.linalg.norm(body.position) > 0.01
    assert peer.count_endpoints("/tf") == peer.count_endpoints("/tf_static") == 0

    exit_code, log = peer.finish(signal.SIGTERM)
    assert exit_code == 0 and "WARN" not in log and "40 frames tracked, 0 pairs dropped" in log, log
    with slamd.read(tmp_path / "node.mcap") as recording:
        assert [frame.pose.matrix().tobytes() for frame in recording] == [
            frame.pose.matrix().tobytes() for frame in expected
        ]
        assert recording.session.state is slamd.SessionState.STOPPED


def test_an_rgbd_camera_gives_the_poses_of_its_files(peer, tmp_path):
    folder = harness.data_path("tum-rgbd/rgbd_dataset_freiburg1_rpy")
    rig = {"fx": 517.3, "fy": 516.5, "cx": 318.6, "cy": 255.3, "baseline": 0, "width": 640, "height": 480}
    lens = {"d": [0.2624, -0.9531, -0.0054, 0.0026, 1.1633]}  # as TUM gives them for freiburg1
    start(peer, tmp_path, {"source": {"depth_scale": 5000}}, *NO_TF, *PATIENT, "-p", "reliable:=true")
    expected = from_files(tmp_path, folder, "--set=record.topics=[pose]")
    inputs = {"/left/image": ros.IMAGE, "/depth/image": ros.IMAGE, "/left/camera_info": ros.INFO}
    peer.connect(inputs, {"/odometry": ros.ODOMETRY}, True)

    timed = []
    for name, topic, encoding in (("rgb", "/left/image", "bgr8"), ("depth", "/depth/image", "16UC1")):
        for line in (folder / f"{name}.txt").read_text().splitlines():
            if not line.startswith("#"):
                time_ns, pixels = int(Decimal(line.split()[0]) * 10**9), cv2.imread(str(folder / line.split()[1]), -1)
                timed.append((time_ns, topic, ros.image(time_ns, "rgb_optical", pixels, encoding)))
    peer.publish([("/left/camera_info", {**ros.info(0, "rgb_optical", rig), **lens})])
    for time_ns, *message in sorted(timed, key=lambda each: each[0]):
        peer.publish([message])
        peer.received("/odometry", sum(frame.time_ns < time_ns - 150_000_000 for frame in expected), len(expected))
    # The last image may wait for a later depth, which could be nearer.
    for frame, odometry in zip(expected[:-1], peer.received("/odometry", len(expected) - 1)):
        assert ros.time_of(odometry) == frame.time_ns
        assert np.allclose(pose_of(odometry), frame.pose.body.matrix(), rtol=0, atol=1e-9)
    assert len(expected) > 15 and frame.pose.state is slamd.PoseState.TRACKING
    assert peer.count_endpoints("/right/image") == 0


def test_the_rig_comes_from_camera_info_and_tf(peer, tmp_path, flight):
    start(peer, tmp_path, {"depth": {"enabled": True}, "record": {"path": "node.mcap", "topics": ["pose"]}}, *PATIENT)
    mount = f"--set=camera.body_from_left={BASE_FROM_LEFT.ravel().tolist()}"
    expected = from_files(tmp_path, flight, mount, "--set=depth.enabled=true")
    rig = expected[0].rig
    outputs = {"/odometry": ros.ODOMETRY, "/tf": ros.TF, "/diagnostics": ros.DIAGNOSTICS}
    peer.connect({**STEREO, "/imu": ros.IMU, "/tf_static": ros.TF, "/tf": ros.TF}, outputs)
    imu_edge = ("left_optical", "imu_link", np.linalg.inv(rig.imu_from_left))
    peer.publish([("/tf_static", ros.tf(*ROBOT, imu_edge, ("/base_footprint", "base_link", FOOTPRINT_FROM_BASE)))])
    peer.call()  # a round trip, by which the transforms have come

    def play(time_ns, files, samples):
        imu = [("/imu", ros.sample(stamp_ns, "imu_link", readings)) for stamp_ns, readings in samples]
        return step(peer, [*imu, *pair_messages(time_ns, files)])

    frames = list(ros.euroc_frames(flight))
    for index, frame in enumerate(expected[:-2]):
        if index == 6:
            peer.connect({}, {"/points": "sensor_msgs/PointCloud2", "/depth": ros.IMAGE, "/depth_info": ros.INFO})
        pose = pose_of(play(*frames[index]))
        assert np.allclose(pose, frame.pose.body.matrix(), atol=1e-6)
        # base_link has a parent, so odom takes the root.
        ((stamped,),) = (message["transforms"] for message in peer.received("/tf", index + 1, index))
        assert (stamped["header"], stamped["child_frame_id"]) == (ros.header(frame.time_ns, "odom"), "base_footprint")
        assert np.allclose(ros.matrix_of(stamped["transform"]) @ FOOTPRINT_FROM_BASE, pose)
    assert frame.pose.body.uses_imu

    cloud, depth, info = (peer.received(topic, index - 5)[-1] for topic in ("/points", "/depth", "/depth_info"))
    assert cloud["header"] == depth["header"] == info["header"] == ros.header(frame.time_ns, "left_optical")
    assert (depth["encoding"], info["p"]) == ("32FC1", ros.info(0, "", RIG)["p"])
    metres = np.frombuffer(depth["data"], "<f4").reshape(depth["height"], depth["width"])
    assert np.array_equal(metres, frame.depth.metres(rig), equal_nan=True)
    x, y, z = np.frombuffer(cloud["data"], "<f4").reshape(cloud["width"], 3).T
    u, v = (np.rint(RIG["fx"] * axis / z + RIG[centre]).astype(int) for axis, centre in ((x, "cx"), (y, "cy")))
    assert len(z) > 50 and np.nanmedian(abs(metres[v, u] / z - 1)) < 0.05
    level, text, values = status_with(peer, lambda _, __, values: values["frames"] == str(COUNT - 2))
    assert (level, text, values["uses_imu"], values["dropped_pairs"]) == (0, "TRACKING", "true", "0")

    # Wheel odometry starts. The node gives way, and its odometry goes on.
    peer.publish([("/tf", ros.tf(("odom", "base_footprint", np.eye(4))))])
    peer.call("/slamd/reset")
    assert np.allclose(pose_of(play(*frames[-2]))[:3, 3], 0)
    peer.await_log("not publishing odom on /tf, since another node publishes odom -> base_footprint")
    assert np.linalg.norm(pose_of(play(*frames[-1]))[:3, 3]) > 0
    assert len(peer.received("/tf", 0)) == COUNT - 1
    assert peer.finish()[0] == 0
    recorded = list(slamd.read(tmp_path / "node.mcap"))
    assert [frame.pose.segment for frame in recorded] == [0] * (COUNT - 2) + [1, 1]
    assert np.allclose(recorded[0].rig.body_from_left, BASE_FROM_LEFT)


def test_a_loop_starts_a_segment_and_a_changed_camera_a_session(peer, tmp_path, flight):
    # The second session must be able to bind that port again.
    config = {"record": {"path": "node.mcap", "topics": ["pose"]}, "publish": {"endpoint": "tcp://127.0.0.1:5555"}}
    for earlier in ("node-session2.mcap", "node-session3_part_000007.mcap"):
        (tmp_path / earlier).write_text("of an earlier run")
    start(peer, tmp_path, config, *NO_TF, *PATIENT)
    peer.connect(STEREO, {"/odometry": ros.ODOMETRY})
    frames = [(time_ns, files) for time_ns, files, _ in ros.euroc_frames(flight)]

    lap = [pose_of(step(peer, pair_messages(*frame))) for frame in frames[:4]]
    again = [step(peer, pair_messages(*frame)) for frame in frames[:4]]
    assert np.allclose(lap, [pose_of(odometry) for odometry in again], atol=1e-3) and np.array_equal(
        pose_of(again[0]), np.eye(4)
    )
    assert not any(again[0]["pose"]["covariance"]) and again[3]["pose"]["covariance"][0] > 0

    # A left image without a partner, a pair that cannot be decoded, and a change that moves no point by 0.1 px.
    peer.publish(pair_messages(*frames[4])[:2])
    broken = pair_messages(*frames[5])
    broken[0][1]["encoding"] = "mono7"
    peer.publish(broken)
    before = step(peer, pair_messages(*frames[6], {**RIG, "cx": RIG["cx"] + 0.01}))

    after = [step(peer, pair_messages(*frame, {**RIG, "baseline": 0.24})) for frame in frames[7:9]]
    assert np.allclose(pose_of(after[0]), pose_of(before)), "odom must not jump"
    assert after[0]["pose"]["covariance"] == before["pose"]["covariance"]
    exit_code, log = peer.finish()
    assert exit_code == 0 and "as when a bag loops" in log and "mono7" in log, log
    assert "/right/camera_info has changed (the baseline differs by 0.12 m), so a new session starts" in log

    first, second = (list(slamd.read(tmp_path / name)) for name in ("node.mcap", "node-session4.mcap"))
    assert [(frame.index, frame.pose.segment) for frame in first] == [(i, i // 4) for i in range(8)] + [(10, 1)]
    assert first[0].session.id != second[0].session.id and second[0].rig.baseline == pytest.approx(0.24)
    assert np.allclose(pose_of(after[1]), pose_of(before) @ second[1].pose.body.matrix())


def test_depth_and_points_of_a_raw_camera_meet_in_tf_and_back_ends_are_served(peer, tmp_path, socket_path):
    folder = harness.data_path("euroc/MH_01_easy")
    config = {
        "camera": {"calibration": [folder / f"mav0/cam{side}/sensor.yaml" for side in range(2)]},
        "depth": {"enabled": True},
        "publish": {"endpoint": f"ipc://{socket_path}", "wait_for": 1},
    }
    start(peer, tmp_path, config, *PATIENT, "-p", "reliable:=true")
    outputs = {"/points": "sensor_msgs/PointCloud2", "/depth": ros.IMAGE, "/depth_info": ros.INFO, "/tf_static": ros.TF}
    peer.connect({"/left/image": ros.IMAGE, "/right/image": ros.IMAGE, "/tf_static": ros.TF}, outputs, True)
    peer.publish([("/tf_static", ros.tf(*ROBOT))])
    peer.call()
    time_ns, files, _ = next(ros.euroc_frames(folder))
    with harness.Subscriber(f"ipc://{socket_path}", ["pose"]) as back_end:
        peer.publish(pair_messages(time_ns, files, None))
        assert back_end.receive().value.frame.time_ns == time_ns
    (cloud,), (depth,), (info,) = (peer.received(topic, 1) for topic in ("/points", "/depth", "/depth_info"))
    (turn,) = peer.received("/tf_static", 2)[1]["transforms"]
    assert turn["header"]["frame_id"] == cloud["header"]["frame_id"] == "left_optical"
    assert turn["child_frame_id"] == depth["header"]["frame_id"] == "left_optical_slamd_rectified"

    points = np.frombuffer(cloud["data"], "<f4").reshape(-1, 3) @ ros.matrix_of(turn["transform"])[:3, :3]
    u, v, _ = np.reshape(info["k"], (3, 3)) @ points.T / points[:, 2]
    # A first frame's corners are at whole pixels of the rectified image.
    assert len(u) > 100 and abs(np.array([u, v]) - np.rint([u, v])).max() < 0.01
    metres = np.frombuffer(depth["data"], "<f4").reshape(depth["height"], depth["width"])
    assert np.nanmedian(abs(metres[np.rint(v).astype(int), np.rint(u).astype(int)] / points[:, 2] - 1)) < 0.03


def test_a_camera_info_that_was_latched_before_the_start_is_taken(peer, tmp_path, flight):
    remaps = [word for side in ("left", "right") for word in ("-r", f"{side}/camera_info:=/latched/{side}")]
    time_ns, files, _ = next(ros.euroc_frames(flight))
    messages = pair_messages(time_ns, files)
    peer.advertise({"/latched/left": ros.INFO, "/latched/right": ros.INFO})
    peer.publish([("/latched/left", messages[1][1]), ("/latched/right", messages[3][1])])
    start(peer, tmp_path, {}, *NO_TF, *PATIENT, *remaps)
    peer.connect({"/left/image": ros.IMAGE, "/right/image": ros.IMAGE}, {"/odometry": ros.ODOMETRY})
    assert ros.time_of(step(peer, messages[::2])) == time_ns


def test_the_change_to_reliable_loses_and_repeats_no_imu_sample(peer, tmp_path, flight):
    config = {"camera": RIG, "imu": {"from_left": np.eye(4).ravel().tolist()}}
    start(peer, tmp_path, config | {"record": {"path": "node.mcap", "topics": ["pose", "imu"]}}, *NO_TF, *PATIENT)
    peer.connect(
        {"/left/image": ros.IMAGE, "/right/image": ros.IMAGE, "/imu": ros.IMU}, {"/odometry": ros.ODOMETRY}, True
    )
    first_ns, files, _ = next(ros.euroc_frames(flight))
    times_ns = [first_ns + 4_000_000 * n for n in range(751)]
    samples = [(time_ns, "/imu", ros.sample(time_ns, "imu", [0.0, 0.0, 0.0, 0.0, -9.8, 0.0])) for time_ns in times_ns]
    step(peer, [samples[0][1:], *pair_messages(first_ns, files, None)])
    peer.await_reliability("/imu", "BEST_EFFORT")
    step(
        peer,
        [
            pair_messages(times_ns[10], files, None)[0],
            *(each[1:] for each in samples[1:26]),
            *pair_messages(times_ns[25], files, None),
        ],
    )
    peer.play(samples[26:])
    peer.await_reliability("/imu", "RELIABLE")
    peer.await_reliability("/left/image", "RELIABLE")
    step(peer, pair_messages(times_ns[-1], files, None))
    peer.finish()
    assert [time_ns for frame in slamd.read(tmp_path / "node.mcap", "imu") for time_ns in frame.imu.time_ns] == times_ns


def test_a_lost_image_makes_it_reliable_where_the_publisher_is(peer, tmp_path, flight):
    start(peer, tmp_path, {"camera": RIG}, *NO_TF, *PATIENT)
    peer.connect({"/right/image": ros.IMAGE}, {"/odometry": ros.ODOMETRY})
    peer.connect({"/left/image": ros.IMAGE}, {}, True)
    pairs = [pair_messages(time_ns, files, None) for time_ns, files, _ in ros.euroc_frames(flight)]
    step(peer, pairs[0])
    peer.await_reliability("/left/image", "BEST_EFFORT")
    step(peer, [pairs[1][0], *pairs[2]])
    peer.await_reliability("/left/image", "RELIABLE")
    peer.await_reliability("/right/image", "BEST_EFFORT")
    peer.await_log("images without a partner: 1")
    assert ros.time_of(step(peer, pairs[3])) == ros.time_of(pairs[3][0][1])


def test_five_seconds_without_a_pose_are_explained(peer, tmp_path, flight):
    start(peer, tmp_path, {})
    peer.connect({**STEREO, "/zed/image_rect": ros.IMAGE, "/tf_static": ros.TF}, {"/diagnostics": ros.DIAGNOSTICS})
    _, files, _ = next(ros.euroc_frames(flight))
    times_ns = iter(range(10**9, 10**12, 100_000_000))

    def explanation(words, make):
        """Publishes until the log has those words."""
        for _ in range(harness.TIMEOUT_S * 10):
            peer.publish(make(next(times_ns)))
            time.sleep(0.1)
            if lines := [line for line in peer.log().splitlines() if words in line]:
                return lines[0]
        pytest.fail(peer.log())

    line = explanation("is silent", lambda time_ns: pair_messages(time_ns, files)[:1])
    assert "/right/image is silent, and has a publisher." in line
    assert "/left/image is" not in line and "Other image topics: /zed/image_rect" in line
    line = explanation(
        "stamps", lambda time_ns: [pair_messages(time_ns, files)[0], pair_messages(time_ns + 30_000_000, files)[2]]
    )
    assert "the stamps of /right/image are +30.0 ms from those of /left/image" in line

    peer.publish([("/tf_static", ros.tf(ROBOT[1]))])
    line = explanation("base_frame:=", lambda time_ns: pair_messages(time_ns, files, None))
    assert "does not join the camera's frame left_optical to base_link" in line and "base_frame:=camera_link" in line
    peer.publish([("/tf_static", ros.tf(*ROBOT))])
    explanation("/left/camera_info is silent", lambda time_ns: pair_messages(time_ns, files, None))
    assert status_with(peer, lambda _, text, __: "camera_info is silent" in text)[0] == 2

    explanation("camera.baseline", lambda time_ns: pair_messages(time_ns, files, {**RIG, "baseline": 0}))
    exit_code, log = peer.finish(None)
    assert exit_code == 2 and "camera.baseline" in log.splitlines()[-1], log


def test_a_topic_of_compressed_images_is_named_as_such(peer, tmp_path):
    start(peer, tmp_path, {"source": {"left": "/cam/compressed"}}, *NO_TF)
    peer.connect({"/cam/compressed": "sensor_msgs/CompressedImage"}, {})
    assert "republish" in peer.await_log("/cam/compressed carries sensor_msgs/msg/CompressedImage")


@pytest.mark.parametrize(
    ("config", "left", "imu"),
    [
        ("realsense.yaml", "/camera/camera/infra1/image_rect_raw", "/camera/camera/imu"),
        ("zed.yaml", "/zed/zed_node/left/gray/rect/image", "/zed/zed_node/imu/data"),
        ("oak-d.yaml", "/oak/left/image_raw", "/oak/imu/data"),
    ],
)
def test_a_ready_config_takes_its_drivers_rectified_topics(peer, tmp_path, flight, config, left, imu):
    peer.start(str(tmp_path), [config, "--ros-args", *NO_TF, *PATIENT], [])
    right = left.replace("infra1", "infra2").replace("left", "right")
    names = dict(
        zip(STEREO, [left, left.rpartition("/")[0] + "/camera_info", right, right.rpartition("/")[0] + "/camera_info"])
    )
    peer.connect({names[topic]: kind for topic, kind in STEREO.items()}, {"/odometry": ros.ODOMETRY})
    peer.await_reliability(imu, "BEST_EFFORT")
    poses = []
    for time_ns, files, _ in list(ros.euroc_frames(flight))[:3]:
        # The raw camera's lens, which must not be taken off again.
        messages = [
            (names[topic], {**fields, "d": [-0.3, 0.1, 0.0, 0.0, 0.0]} if "d" in fields else fields)
            for topic, fields in pair_messages(time_ns, files)
        ]
        poses.append(pose_of(step(peer, messages)))
    expected = from_files(tmp_path, flight, "--set=source.count=3", "--set=imu.enabled=false")[-1].pose.matrix()
    assert np.allclose(poses[-1], LINK_FROM_OPTICAL @ expected @ LINK_FROM_OPTICAL.T, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "hidden", "words"),
    [
        ([], ["rclpy"], "source its setup.bash"),
        ([], ["tf2_msgs"], "-p use_tf:=false"),
        (["left/image:=/camera"], [], "--ros-args -r left/image:=/camera"),
        (["--ros-args", "-p", "use_tf:=2"], [], "the parameter use_tf is 2"),
        (["source: {left: 'I1_*.png'}"], [], "source.left is 'I1_*.png', which is no topic's name"),
    ],
)
def test_a_wrong_start_names_its_cure(peer, tmp_path, arguments, hidden, words):
    peer.start(str(tmp_path), arguments, hidden)
    exit_code, log = peer.finish(None)
    assert exit_code == 2 and words in log and "Traceback" not in log, log

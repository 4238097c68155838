"""libslamd-client against the real slamd, its recordings, and a publisher that sends what slamd never would."""

import random
import subprocess

import pytest
from c_probe import BITS, BUILD, PROBE, Probe, described, mask, mocked, parts_by_index, read, receive, send
from python_wire import BODY, POSE_FIRST, packed, part, pose_fields, publishing, session

import harness
import noise
import recordings
import scenes
from recordings import ALL_TOPICS, DEFAULT_TOPICS

END = session("FINISHED")


def start(folder, endpoint, *arguments):
    return harness.Process(*noise.dataset(folder), "--device=cpu", "--wait-for=1", "--endpoint", endpoint, *arguments)


@pytest.mark.parametrize(
    "settings",
    [{}, {"surf.descriptors": "int8", "pyramid.gradients": "none"}, {"surf.enabled": False}, {"binary.enabled": True}],
)
def test_every_field_is_what_was_sent_live_and_recorded(tmp_path, settings):
    endpoint, path = harness.free_endpoint(), tmp_path / "run.mcap"
    arguments = [*scenes.write_pairs(tmp_path / "pairs", [scenes.wall(0)] * 3), *harness.settings(settings)]
    arguments += ["--device=cpu", "--speed=max", "--wait-for=1", "--record", path, *recordings.topics(ALL_TOPICS)]
    with harness.Process(*arguments, "--endpoint", endpoint) as slamd, Probe(endpoint, ALL_TOPICS) as probe:
        live = probe.finish()
        assert slamd.wait() == 0, slamd.stderr
    messages = recordings.read(path)
    last = messages[-1].value
    assert messages[3].topic == ("pyramid" if "surf.enabled" in settings else "features")
    for frames, end in (live, read(path)):
        assert {frame["index"]: frame["parts"] for frame in frames} == parts_by_index(messages)
        assert [frame["time_ns"] for frame in frames] == [p.frame.time_ns for p in harness.values(messages, "pose")]
        assert [(frame["gap"], frame["missing"], frame["jumped"]) for frame in frames] == [(0, 0, False)] * 3
        assert all(frame["topics"] == mask(frame["parts"]) for frame in frames) and "keyframe" in frames[0]["parts"]
        assert (end["status"], end["words"]) == ("FINISHED", "the session finished: 3 published, 0 skipped")
        seen = end["session"]
        assert (seen.pop("rig"), seen.pop("topics")) == (described(last.rig), mask(last.topics[1:]))
        assert seen == {name: getattr(last, name) for name in seen}


def test_the_imus_samples_and_calibration_are_what_was_sent(tmp_path):
    path, size = tmp_path / "run.mcap", harness.settings({"camera.width": 96, "camera.height": 64})
    assert harness.command("sample", tmp_path / "data", "--layout=euroc", "--frames=3", *size).returncode == 0
    flags = ["--set=imu.time_offset_ms=2", *recordings.topics(["pose", "imu"])]
    assert recordings.record(path, tmp_path / "data", *flags).returncode == 0
    (frames, end), messages = read(path), recordings.read(path)
    assert {frame["index"]: frame["parts"] for frame in frames} == parts_by_index(messages)
    assert frames[-1]["parts"]["imu"][0] == 10
    assert end["session"]["rig"] == described(messages[-1].value.rig) and end["session"]["rig"][-2:] == [0.002, True]


@pytest.mark.parametrize(("how", "status"), [("terminate", "STOPPED"), ("kill", "DISCONNECTED")])
def test_a_run_that_is_ended(tmp_path, any_endpoint, how, status):
    with Probe(any_endpoint) as probe, start(tmp_path, any_endpoint, "--speed=0.001") as slamd:
        assert probe.line()["topics"] | BITS["keyframe"] == mask(DEFAULT_TOPICS)
        getattr(slamd.popen, how)()
        assert probe.finish()[1]["status"] == status


def test_keys(tmp_path, any_endpoint):
    for name in ("slamd", "friend", "stranger"):
        assert harness.command("keygen", tmp_path / name).returncode == 0
    settings = {"security.key": tmp_path / "slamd.key_secret", "security.clients": tmp_path / "friend.key"}
    with start(tmp_path / "pairs", any_endpoint, "--speed=max", *harness.settings(settings)):
        for names, status, words in [
            ([], "REFUSED", "the server at"),
            (["stranger.key_secret", "slamd.key"], "REFUSED", "does not admit this client"),
            (["friend.key_secret", "stranger.key"], "REFUSED", "hangs up"),
            (["friend.key", "slamd.key"], "BAD_OPTIONS", "holds a public key only"),
            (["friend.key_secret", "slamd.key"], "FINISHED", "5 published"),
        ]:
            frames, end = read(any_endpoint, keys=[tmp_path / name for name in names])
            assert (end["status"], len(frames)) == (status, 5 * (status == "FINISHED")) and words in end["words"]


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("tcp://127.0.0.1", "BAD_ENDPOINT", "looks like tcp://"),
        (harness.ROOT / "no %s.mcap", "BAD_FILE", "no %s.mcap"),
        (harness.ROOT / "README.md", "BAD_FILE", "MCAP"),
    ],
)
def test_a_wrong_source(source, status, words):
    frames, end = read(source)
    assert (frames, end["status"], end["session"]) == ([], status, None) and words in end["words"]


@pytest.mark.parametrize("harm", ["cut", "flip"])
def test_a_damaged_recording_gives_its_whole_frames_first(tmp_path, harm):
    path = tmp_path / "run.mcap"
    result = recordings.record(path, *noise.dataset(tmp_path / "pairs", 6, 320, 240), *recordings.topics(["pyramid"]))
    assert result.returncode == 0, result.stderr
    whole, _ = read(path)
    assert read(path, ["pose"])[1]["status"] == "NO_TOPICS"
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data[: len(data) // 2] if harm == "cut" else data)
    frames, end = read(path)
    assert 0 < len(frames) < len(whole) == 6
    if harm == "cut":
        assert frames == whole[: len(frames)]
    else:
        assert len(frames) == 5 and all(frame["parts"] == whole[frame["index"]]["parts"] for frame in frames)
    assert end["status"] == "DAMAGED" and "run.mcap' is damaged at byte" in end["words"]


@pytest.mark.parametrize(
    ("wanted", "offered", "sent", "shown"),
    [
        ("features pose", ALL_TOPICS, [part("features", 0), part("pose", 0, is_keyframe=True)], "features pose"),
        ("features pose", POSE_FIRST, [part("pose", 0), part("features", 0)], "features pose"),
        ("features keyframe", POSE_FIRST, [part("pose", 0), part("features", 0)], "features"),
        ("pose keyframe", ALL_TOPICS, [part("pose", 0)], "pose"),
        ("pose keyframe", ALL_TOPICS, [part("pose", 0, is_keyframe=True), part("keyframe", 0)], "pose keyframe"),
        ("features keyframe", ALL_TOPICS, [part("features", 0), part("pose", 0)], "features"),
        ("keyframe", ALL_TOPICS, [part("keyframe", 0)], "keyframe"),
        ("features pose images", ["features"], [part("features", 0)], "features"),
    ],
)
def test_a_frame_does_not_wait_for_the_next(wanted, offered, sent, shown):
    with mocked(wanted.split()) as (probe, socket):
        send(socket, session(topics=offered), *sent)
        frame = probe.line()
    assert (list(frame["parts"]), frame["missing"]) == (shown.split(), 0)


@pytest.mark.parametrize("timeout_ms", [0, 20])
def test_a_time_out_keeps_the_frame_under_way(timeout_ms):
    with mocked(["pose", "keyframe"], timeout_ms=timeout_ms) as (probe, socket):
        assert probe.line()["timeout"].startswith("no Session from tcp://")
        send(socket, session(), part("pose", 3, is_keyframe=True))
        time_outs = 0
        while time_outs < 3:
            time_outs += probe.line()["timeout"].startswith("no frame from")
        send(socket, part("keyframe", 3), END)
        (frame,), _ = probe.finish()
    assert list(frame["parts"]) == ["pose", "keyframe"]


def lossy_run(rng):
    """A run with seeks, skipped pairs, changes of device and lost messages, joined at some point."""
    order = rng.choice([ALL_TOPICS, POSE_FIRST])
    sent, index, segment, number, loss = [], 0, 0, 0, rng.choice([0.05, 0.3, 0.6])
    for _ in range(80):
        if rng.random() < 0.1:
            index, segment = max(index + rng.randint(-3, 3), 0), segment + rng.randint(0, 1)
        pose = pose_fields(segment=segment, is_keyframe=rng.random() < 0.3)
        extras = {"pose": pose, "keyframe": {"pose": pose, "number": number}}
        for topic in order:
            if (topic != "keyframe" or pose["is_keyframe"]) and rng.random() > loss:
                sent.append(part(topic, index, **extras.get(topic, {})))
            if rng.random() < 0.02:
                sent.append(session(topics=order, device=f"cpu:{len(sent)}"))
        index, number = index + 1, number + pose["is_keyframe"]
    sent.insert(rng.randrange(10), session(topics=order))
    return [*sent, END]


@pytest.mark.parametrize("seed", range(24))
def test_frames_are_gathered_as_the_python_client_does(seed):
    rng = random.Random(seed)
    topics, sent = rng.sample(ALL_TOPICS, seed % 7 + 1) if seed else ["keyframe"], lossy_run(rng)
    with publishing(*topics) as publisher:
        publisher.send(*sent)
        expected = [
            (f.index, f.time_ns, f.gap, f.jumped, mask(f.missing), [t for t in BITS if getattr(f, t) is not None])
            for f in publisher.stream
        ]
    frames, _ = receive(topics, *sent)
    found = [(f["index"], f["time_ns"], f["gap"], f["jumped"], f["missing"], list(f["parts"])) for f in frames]
    assert found == expected != []


def test_lost_messages_are_named_and_lost_frames_counted():
    sent = [part("pose", 0), part("features", 1), part("pose", 1), part("features", 2), session(device="cpu")]
    sent += [part("pose", 3), part("features", 6), part("pose", 6, is_keyframe=True), part("features", 6)]
    frames, _ = receive(["features", "pose", "keyframe"], session(), *sent, session("FINISHED", device="cpu"))
    assert [(f["index"], f["gap"], f["jumped"], f["missing"], f["device"]) for f in frames] == [
        (1, 0, False, 0, ""),
        (2, 0, False, BITS["pose"], "cpu"),
        (3, 0, False, BITS["features"], "cpu"),
        (6, 2, False, BITS["keyframe"], "cpu"),
        (6, 0, True, BITS["pose"], "cpu"),
    ]


@pytest.mark.parametrize(
    ("last", "status", "words"),
    [
        (session("FAILED", error="the disk is 100%s full"), "FAILED", "failed: the disk is 100%s full"),
        (session(id="b"), "NEW_SESSION", "a new session began"),
        ((b"pose", b"\xff\xff"), "MALFORMED", "'pose' message from tcp://"),
        ((b"pose",), "MALFORMED", "not in two parts"),
    ],
)
def test_an_error_comes_after_the_frames(last, status, words):
    frames, end = receive(["tracks", "pose"], session(), part("tracks", 0), part("pose", 0), part("tracks", 1), last)
    assert ([frame["index"] for frame in frames], end["status"], end["session"]["id"]) == ([0, 1], status, "a")
    assert words in end["words"]


@pytest.mark.parametrize("body", [BODY, {**BODY, "uses_imu": False, "gyro_bias": [], "accel_bias": []}, None])
def test_a_poses_body_and_findings(body):
    findings = [{"code": "imu", "text": "it has a gap"}, {"code": "of_a_later_release"}]
    errors = {"right_rotation": [1, 2, 3], "disparity_offset": 0.5, "lens_error": [4, 5, 6, 7, 8]}
    sent = part("pose", 0, body=body, findings=findings, **errors)
    (frame,), _ = receive(["pose"], session(), sent, END)
    assert frame["parts"]["pose"] == described(harness.Message("pose", sent[1]).value)


def test_a_run_with_none_of_the_topics():
    _, end = receive(["tracks", "pose"], session(topics=["features"]))
    assert end["status"] == "NO_TOPICS" and "has none of tracks, pose, only features" in end["words"]


def test_a_later_releases_topics_and_fields_are_passed_over():
    topic, body = part("pose", 0)
    sent = [session(topics=["pose", "poses"]), (b"poses", b"\xff"), (topic, body + b"\xf8\x07\x01" * 1000)]
    frames, end = receive(["pose"], *sent, session("FINISHED", topics=["pose", "poses"]))
    assert (len(frames), end["status"], end["session"]["topics"]) == (1, "FINISHED", BITS["pose"])


KEYPOINT = {"count": 1, "xy": bytes(8), "size": bytes(4), "angle": bytes(4), "response": bytes(4), "octave": bytes(1)}
KEYPOINT |= {"laplacian": bytes(1), "descriptor_length": 2, "descriptors": bytes(8)}
LEVEL = {"width": 2, "height": 1, "intensity": bytes(8), "dx": bytes(8), "dy": bytes(8)}
STEREO = {"count": 1, "left_index": bytes(4), "uvu": bytes(12), "xyz": bytes(12)}
TRACKS = {"count": 1, "id": bytes(8), "uvu": bytes(12), "age": bytes(4), "sigma": bytes(12), "v_right": bytes(4)}


@pytest.mark.parametrize(
    ("topic", "inside", "fields"),
    [
        ("features", "left", KEYPOINT),
        ("features", "right", {**KEYPOINT, "descriptors": None, "descriptors_i8": bytes(2)}),
        ("features", "right", {**KEYPOINT, "descriptors": None, "descriptors_binary": bytes(2)}),
        ("pyramid", "left", LEVEL),
        ("pyramid", "right", LEVEL),
        ("stereo", None, STEREO),
        ("tracks", None, TRACKS),
        ("pose", None, pose_fields()),
        ("pose", "body", BODY),
        ("keyframe", "pose", pose_fields(right_rotation=[0] * 3)),
        ("keyframe", "tracks", TRACKS),
        ("keyframe", "keypoints", KEYPOINT),
        ("keyframe", "stereo", STEREO),
        ("images", None, {"width": 2, "height": 1, "left": bytes(2), "right": bytes(2)}),
        ("imu", None, {"count": 1, "time_ns": bytes(8), "gyro": bytes(24), "accel": bytes(24)}),
        ("depth", None, {"width": 2, "height": 1, "disparity": bytes(4)}),
    ],
)
def test_every_array_is_checked_against_its_count(topic, inside, fields):
    def message(fields):
        return part(topic, 0, **({inside: [fields] if topic == "pyramid" else fields} if inside else fields))

    for name, value in fields.items():
        for wrong in (value[:-1], value + value[:1], value * 2) if isinstance(value, (bytes, list)) else ():
            frames, end = receive([topic], session(), message(fields), message({**fields, name: wrong}))
            assert (len(frames), end["status"]) == (1, "MALFORMED") and f".{name} has {len(wrong)} " in end["words"]


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ([packed("tracks")], "frame is absent"),
        ([packed("keyframe", frame={})], "pose is absent"),
        ([packed("session", state="RUNNING")], "rig is absent"),
        ([session(rig={"rectified_from_left": [1]})], "has 1 values, not 9"),
        ([session("STATE_UNSPECIFIED")], "Session.state is 0"),
        ([part("pose", 0, state=3)], "Pose.state is 3"),
        ([part("pose", 0, position=[0, float("nan"), 0])], "not finite"),
        ([part("tracks", 0, count=2**29)], "id has 0 bytes"),
        ([part("images", 0, width=2**16, height=2**16)], "left has 0 bytes"),
        ([part("pyramid", 0, left=[{}] * 100_000)], "cannot be parsed"),
        ([part("features", 0, left={**KEYPOINT, "descriptors_i8": bytes(2)})], "both"),
        ([part("features", 0, left={**KEYPOINT, "descriptors_binary": bytes(2)})], "both"),
        ([part("features", 0), part("stereo", 0, **STEREO)], "points past the 0 keypoints"),
        ([part("keyframe", 0, keypoints=KEYPOINT, stereo={**STEREO, "left_index": b"\1\0\0\0"})], "points past"),
    ],
)
def test_other_malformed_messages(sent, words):
    frames, end = receive(ALL_TOPICS, session(), *sent)
    assert (frames, end["status"]) == ([], "MALFORMED") and words in end["words"]


def test_running_out_of_memory_is_a_status(sanitizers):
    if sanitizers:
        pytest.skip("a sanitizer has its own allocator")
    refusals = 0
    for count in range(1, 100):
        environment = {"LD_PRELOAD": str(BUILD / "tests/clients/libscarce_memory.so"), "FAILING_CALLOC": str(count)}
        result = subprocess.run([PROBE, recordings.VERSION_1, "0", "0"], env=environment, capture_output=True)
        assert (result.returncode, result.stderr) == (0, b"")
        refusals += b"out of memory" in result.stdout
    assert refusals > 20 and b"the session finished" in result.stdout

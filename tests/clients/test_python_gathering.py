"""When the Python client lets a frame go, and what it makes of lost, repeated and malformed messages."""

import gc

import numpy as np
import pytest
from python_wire import BODY, POSE_FIRST, packed, part, pose_fields, publishing, session

import slamd

END = session("FINISHED")


def topics_of(frame):
    return " ".join(topic for topic in slamd.TOPICS if getattr(frame, topic))


def frames_of(topics, *messages):
    with publishing(*topics.split()) as publisher:
        publisher.send(*messages)
        return list(publisher.stream)


@pytest.mark.parametrize(
    ("wanted", "offered", "sent", "shown"),
    [
        ("features pose", slamd.TOPICS, [part("features", 0), part("pose", 0, is_keyframe=True)], "features pose"),
        ("features pose", POSE_FIRST, [part("pose", 0), part("features", 0)], "features pose"),
        ("features keyframe", POSE_FIRST, [part("pose", 0), part("features", 0)], "features"),
        ("pose keyframe", slamd.TOPICS, [part("pose", 0)], "pose"),
        ("pose keyframe", slamd.TOPICS, [part("pose", 0, is_keyframe=True), part("keyframe", 0)], "pose keyframe"),
        ("features keyframe", slamd.TOPICS, [part("features", 0), part("pose", 0)], "features"),
        ("keyframe", slamd.TOPICS, [part("keyframe", 0)], "keyframe"),
        ("features pose images", ["features"], [part("features", 0)], "features"),
        ("pose keyframe images", slamd.TOPICS, [part("pose", 0), part("images", 0)], "pose images"),
    ],
)
def test_a_frame_does_not_wait_for_the_next(wanted, offered, sent, shown):
    with publishing(*wanted.split()) as publisher:
        publisher.send(session(topics=offered), *sent)
        frame = next(publisher.stream)
    assert (topics_of(frame), frame.missing) == (shown, ())


def test_a_poses_body_and_findings():
    fields = {"findings": [{"code": "imu", "text": "a gap"}], "right_rotation": [1, 2, 3], "disparity_offset": 0.5}
    sent = [part("pose", 0, body=BODY, **fields), part("pose", 1, body={**BODY, "uses_imu": False}), part("pose", 2)]
    fused, stereo, earlier = (frame.pose for frame in frames_of("pose", session(), *sent, END))
    assert all(np.array_equal(np.ravel(getattr(fused.body, name)), np.ravel(value)) for name, value in BODY.items())
    assert np.allclose(fused.body.matrix() @ [1, 0, 0, 1], [1.28, 2.96, 3, 1])
    assert fused.findings == (slamd.Finding("imu", "a gap"),)
    assert (list(fused.right_rotation), fused.disparity_offset) == ([1, 2, 3], 0.5)
    assert (stereo.body.gyro_bias, stereo.body.accel_bias, earlier.body, earlier.right_rotation) == (None,) * 4


def test_a_time_out_keeps_the_frame_under_way():
    with publishing("pose", "keyframe") as publisher:
        stream = publisher.stream
        stream.timeout = 0
        with pytest.raises(slamd.Timeout, match="no Session from tcp://"):
            _ = stream.session
        publisher.send(session(), part("pose", 3, is_keyframe=True))
        stream.timeout = 0.2
        with pytest.raises(TimeoutError, match="no frame from .* within 0.2 s"):
            next(stream)
        stream.timeout = None
        publisher.send(part("keyframe", 3))
        assert topics_of(next(stream)) == "pose keyframe"


def test_joining_starts_at_the_first_whole_frame():
    before = [part("features", 3), session(), part("pose", 3), part("features", 4), part("pose", 5)]
    (frame,) = frames_of("features pose", *before, part("features", 6), part("pose", 6), END)
    assert (frame.index, frame.gap, topics_of(frame)) == (6, 0, "features pose")


def test_one_who_never_gets_a_whole_frame_still_gets_frames():
    frames = frames_of("features pose", session(), *(part("features", index) for index in range(40)), END)
    assert [(frame.index, frame.missing) for frame in frames] == [(index, ("pose",)) for index in range(32, 40)]


def test_lost_messages_are_named_and_lost_frames_counted():
    sent = [part("features", 0), part("pose", 0), part("features", 1), part("pose", 2)]
    sent += [part("features", 5), part("pose", 5, is_keyframe=True), part("features", 6)]
    frames = frames_of("features pose keyframe", session(), *sent, END)
    assert [(frame.index, frame.gap, frame.missing) for frame in frames] == [
        (0, 0, ()),
        (1, 0, ("pose",)),
        (2, 0, ("features",)),
        (5, 2, ("keyframe",)),
        (6, 0, ("pose",)),
    ]


def test_keyframes_alone_have_gaps_by_their_number():
    sent = [part("keyframe", index, number=number) for index, number in [(0, 0), (7, 1), (30, 4)]]
    assert [frame.gap for frame in frames_of("keyframe", session(), *sent, END)] == [0, 0, 2]


def test_a_seek_is_a_jump_even_to_the_same_index():
    sent = [part("tracks", 4), part("pose", 4), part("tracks", 5)]
    sent += [part("tracks", 5), part("pose", 5, segment=1), part("tracks", 9), part("pose", 9, segment=2)]
    frames = frames_of("tracks pose", session(), *sent, END)
    assert [(frame.index, frame.jumped, frame.gap) for frame in frames] == [
        (4, False, 0),
        (5, False, 0),
        (5, True, 0),
        (9, True, 0),
    ]


def test_a_repeated_session_splits_no_frame():
    sent = [session(device="cuda:0"), part("tracks", 0), part("pose", 0), part("tracks", 1), session(device="cpu")]
    frames = frames_of("tracks pose", *sent, part("pose", 1), END)
    assert [(frame.session.device, frame.missing) for frame in frames] == [("cuda:0", ()), ("cpu", ())]


@pytest.mark.parametrize(
    ("last", "error", "words"),
    [
        (session("FAILED", error="the disk is full"), slamd.SessionFailed, "failed: the disk is full"),
        (session(id="b"), slamd.Disconnected, "a new session began"),
        ((b"pose", b"\xff\xff"), slamd.Malformed, "'pose' message from tcp://"),
        ((b"pose",), slamd.Malformed, "not in two parts"),
    ],
)
def test_an_error_comes_after_the_frames_and_stays(last, error, words):
    with publishing("tracks", "pose") as publisher:
        publisher.send(session(), part("tracks", 0), part("pose", 0), part("tracks", 1), last)
        assert [next(publisher.stream).index for _ in range(2)] == [0, 1]
        for _ in range(2):
            with pytest.raises(error, match=words):
                next(publisher.stream)
        assert publisher.stream.session.id == "a"


def test_a_run_with_none_of_the_topics_is_an_error():
    with pytest.raises(slamd.InputError, match="has no pose or tracks, only features"):
        frames_of("tracks pose", session(topics=["features"]))


def test_a_later_releases_topics_and_fields_are_passed_over():
    topic, body = part("pose", 0)
    sent = [session(topics=["pose", "poses"]), (b"poses", b"\xff"), (topic, body + b"\xf8\x07\x01"), END]
    assert [frame.index for frame in frames_of("pose", *sent)] == [0]


KEYPOINT = {"count": 1, "xy": bytes(8), "size": bytes(4), "angle": bytes(4), "response": bytes(4), "octave": bytes(1)}
KEYPOINT |= {"laplacian": bytes(1), "descriptor_length": 2, "descriptors": bytes(8)}
WHOLE = [
    ("features", "left", KEYPOINT),
    ("features", "right", {**KEYPOINT, "descriptors": None, "descriptors_i8": bytes(2)}),
    ("keyframe", "keypoints", KEYPOINT),
    ("pyramid", "left", {"width": 2, "height": 1, "intensity": bytes(8), "dx": bytes(8), "dy": bytes(8)}),
    ("stereo", None, {"count": 1, "left_index": bytes(4), "uvu": bytes(12), "xyz": bytes(12)}),
    ("tracks", None, {"count": 1, "id": bytes(8), "uvu": bytes(12), "age": bytes(4)}),
    ("pose", None, pose_fields()),
    ("images", None, {"width": 2, "height": 1, "left": bytes(2), "right": bytes(2)}),
    ("features", "right", {**KEYPOINT, "descriptors": None, "descriptors_binary": bytes(2)}),
]


@pytest.mark.parametrize(("topic", "inside", "fields"), WHOLE)
def test_every_array_is_checked_against_its_count(topic, inside, fields):
    def decode(fields):
        nested = {inside: [fields] if topic == "pyramid" else fields} if inside else fields
        return slamd.decode.decode(topic, part(topic, 0, **nested)[1], "here")

    assert decode(fields).topic == topic
    for name, value in fields.items():
        for wrong in (value[:-1], value + value[:1]) if isinstance(value, (bytes, list)) else ():
            with pytest.raises(slamd.Malformed, match=r"has \d+ (bytes|values)"):
                decode({**fields, name: wrong})


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (packed("tracks"), "frame is absent"),
        (packed("session", state="RUNNING"), "rig is absent"),
        (session("STATE_UNSPECIFIED"), "SessionState"),
        (part("tracks", 0, count=2**32 - 1), "id has 0 bytes"),
        (part("features", 0, left={**KEYPOINT, "descriptors_i8": bytes(2)}), "both"),
        (part("features", 0, left={**KEYPOINT, "descriptors_binary": bytes(2)}), "both"),
        (part("keyframe", 0, keypoints=KEYPOINT, stereo={**WHOLE[4][2], "left_index": b"\1\0\0\0"}), "points past"),
    ],
)
def test_other_malformed_messages(message, words):
    with pytest.raises(slamd.Malformed, match=words):
        slamd.decode.decode(message[0].decode(), message[1], "here")


@pytest.mark.parametrize("way", ["close", "end", "forget"])
def test_the_publisher_is_not_left_with_a_subscriber(way):
    with publishing("pose") as publisher:
        stream = slamd.subscribe(publisher.socket.last_endpoint.decode(), "images")
        assert publisher.socket.recv() == b"\1images"
        if way == "close":
            stream.close()
        elif way == "end":
            while stream._finalizer.alive:  # until its subscription to `session` has arrived too
                publisher.send(END)
                stream.timeout = 0.1
                with pytest.raises((StopIteration, slamd.Timeout)):
                    next(stream)
        else:
            del stream
            gc.collect()
        assert publisher.socket.recv() == b"\0images"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"topics": ["feature"]}, "no topic 'feature'; choose from features, "),
        ({"topics": ["session"]}, "no topic of a frame"),
        ({"endpoint": "127.0.0.1:5555"}, "write it as tcp://"),
        ({"timeout": float("nan")}, "0 or more seconds"),
        ({"queue": 0}, "from 1"),
    ],
)
def test_wrong_arguments(socket_path, arguments, words):
    with pytest.raises(slamd.UsageError, match=words):
        slamd.subscribe(**{"endpoint": f"ipc://{socket_path}", **arguments})

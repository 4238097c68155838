"""A device fails in mid-run, in slamd_faulty, and another takes over with the bytes of an unbroken run."""

import functools
import json
import os
import re
import signal

import cv2
import numpy as np
import pytest

import harness
import rigs
import scenes

FAULTY = harness.SLAMD.parent / "tests" / "faulty" / "slamd_faulty"
EVERYTHING = ("features", "pyramid", "stereo", "tracks", "pose", "keyframe")
MOTION = ("tracks", "pose")  # nobody wants features, so the tracker starts a lane again whenever it does
FUNCTIONS = ["start", "finish", "track", "keep_reference", "find_nearest"]
WIDTH, HEIGHT = 200, 152
RIG = {"camera.fx": 200, "camera.fy": 200, "camera.cx": 100, "camera.cy": 76}
# The camera slides along a wall. In the dark it jumps back further than any prediction reaches.
SHIFTS = [*range(90, 120, 3), None, None, 45, 48, 51, 54]
FOUND_AGAIN = SHIFTS.index(45)


@functools.cache
def usable(family):
    """The selectors of that family's devices, best first."""
    result = harness.command("devices", "--json")
    assert result.returncode == 0, result.stderr
    return [d["selector"] for d in json.loads(result.stdout) if d["usable"] and d["selector"].startswith(family)]


def require(family, count=1):
    """`family` may be a tuple of them."""
    if len(usable(family)) < count:
        pytest.skip(f"this needs {count} usable {family} devices, and the machine has {len(usable(family))}")
    return usable(family)[:count]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    wall = scenes.texture(1, WIDTH + 130, HEIGHT)
    black = [np.zeros((HEIGHT, WIDTH), "u1")] * 2
    pairs = [black if x is None else [wall[:, x + d : x + d + WIDTH] for d in (0, 8)] for x in SHIFTS]
    return (*scenes.write_pairs(tmp_path_factory.mktemp("clip"), pairs), *harness.settings(RIG))


def listed(devices):
    return f"[{', '.join(devices)}]"


def environment(faults):
    return {**os.environ, "SLAMD_FAULTS": faults}


def play(arguments, device, faults, topics=EVERYTHING):
    with harness.using(FAULTY):
        return harness.play(*arguments, "--device", device, topics=topics, env=environment(faults))


@functools.cache
def unbroken(arguments, topics=EVERYTHING, function="start"):
    """The run, and how often it calls the function."""
    run = play(arguments, usable("cpu")[0], f"{usable('cpu')[0]} {function} 0", topics)
    assert run.exit_code == 0, run.stderr
    return run, int(re.search(r"had (\d+) calls", run.stderr)[1])


def frames(run):
    return [(message.topic, message.body) for message in run.messages if message.topic != "session"]


def check_takeovers(run, expected, devices):
    """`devices` are those that worked, in turn."""
    assert run.exit_code == 0, run.stderr
    assert re.findall(r"warning: (\S+) .* takes over from (\S+) ", run.stderr) == list(zip(devices[1:], devices))
    is_same = frames(run) == frames(expected)
    assert is_same, run.stderr
    sessions = run.on("session")
    assert len({session.id for session in sessions}) == 1
    assert sessions[-1].state == sessions[-1].FINISHED


def positions(count):
    """The first frame, two calls in a row later on, the recovery, and the last."""
    return sorted({1, count // 3 + 1, min(count // 3 + 2, count), max(count * 4 // 5, 1), count})


def test_the_clip_has_keyframes_frames_between_them_and_a_recovery_by_surf(clip):
    run, matchings = unbroken(clip, EVERYTHING, "find_nearest")
    poses = run.on("pose")
    assert [pose.frame.index for pose in poses if pose.state == pose.LOST] == [FOUND_AGAIN - 2, FOUND_AGAIN - 1]
    assert 3 <= sum(pose.is_keyframe for pose in poses) <= len(poses) // 2
    assert matchings > unbroken((*clip, "--set", f"source.count={FOUND_AGAIN}"), EVERYTHING, "find_nearest")[1]


@pytest.mark.parametrize("topics", [EVERYTHING, MOTION], ids=["everything", "motion"])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_failure_anywhere_changes_no_byte(clip, function, topics):
    first, second = require("cpu", 2)
    expected, count = unbroken(clip, topics, function)
    for turn, call in enumerate(positions(count), topics == MOTION):
        run = play(clip, listed([first, second]), f"{first} {function} {call} {'gpu' * (turn % 2)}", topics)
        check_takeovers(run, expected, [first, second])
        assert f"injected fault in call {call} of {function}" in run.stderr


@pytest.mark.parametrize("function", ["finish", "find_nearest"])
def test_a_failure_changes_no_byte_of_binary_features_or_of_a_recovery_by_them(clip, function):
    devices, arguments = require("cpu", 2), (*clip, "--set=binary.enabled=true")
    expected, count = unbroken(arguments, EVERYTHING, function)
    assert [pose.state == pose.LOST for pose in expected.on("pose")].count(True) == 2
    check_takeovers(play(arguments, listed(devices), f"{devices[0]} {function} {count}"), expected, devices)


@pytest.mark.parametrize("function", ["depth", "track"])
def test_a_failure_changes_no_byte_of_the_depth(clip, function):
    devices, arguments = require("cpu", 2), (*clip, "--set=depth.enabled=true", "--set=depth.max_disparity=32")
    run = play(arguments, listed(devices), f"{devices[0]} {function} 5", ("pose", "depth"))
    check_takeovers(run, unbroken(arguments, ("pose", "depth"))[0], devices)


def test_depth_is_made_only_for_a_subscriber_and_after_the_pose_has_left(clip):
    (cpu,), arguments = require("cpu"), (*clip, "--set=depth.enabled=true")
    assert unbroken(arguments, MOTION, "depth")[1] == 0
    run = play(arguments, cpu, f"{cpu} depth 3", ("pose", "depth"))
    assert run.exit_code == 4 and "injected fault in call 3 of depth" in run.on("session")[-1].error
    assert (harness.indices(run.messages, "pose"), harness.indices(run.messages, "depth")) == ([0, 1, 2], [0, 1])


@pytest.mark.parametrize("topics", [EVERYTHING, MOTION], ids=["everything", "motion"])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_real_illegal_access_changes_no_byte(clip, function, topics):
    (gpu,), (cpu,) = require("cuda"), require("cpu")
    expected, count = unbroken(clip, topics, function)
    for call in positions(count):
        run = play(clip, "[cuda, cpu]", f"{gpu} {function} {call} illegal", topics)
        check_takeovers(run, expected, [gpu, cpu])
        assert "cudaErrorIllegalAddress" in run.stderr


def test_auto_outlives_a_real_illegal_access_on_the_best_that_is_not_cuda(clip):
    (gpu,) = require("cuda")
    best = next(selector for selector in usable("") if not selector.startswith("cuda"))
    check_takeovers(play(clip, "auto", f"{gpu} track 6 illegal"), unbroken(clip)[0], [gpu, best])


def test_a_real_illegal_access_ends_a_run_on_cuda_alone(clip):
    (gpu,) = require("cuda")
    run = play(clip, "cuda", f"{gpu} finish 5 illegal")
    last = run.on("session")[-1]
    assert (run.exit_code, last.state) == (4, last.FAILED) and "cudaErrorIllegalAddress" in last.error


@pytest.mark.parametrize("families", [("cpu", "cuda"), ("cpu", "opencl"), ("opencl", "cpu"), ("cuda", "opencl")])
def test_one_family_takes_over_from_another(clip, families):
    devices = [require(family)[0] for family in families]
    run = play(clip, listed(devices), f"{devices[0]} track 6")
    check_takeovers(run, unbroken(clip)[0], devices)


def test_an_opencl_launch_whose_event_alone_tells_of_its_failure_changes_no_byte(clip):
    devices = [require(family)[0] for family in ("opencl", "cpu")]
    run = play(clip, listed(devices), f"{devices[0]} launch 30")
    check_takeovers(run, unbroken(clip)[0], devices)
    assert "a queued command failed: the device ran out of resources" in run.stderr


def test_a_stop_signal_still_ends_the_session_after_an_opencl_driver_has_started():
    """A driver's compiler puts its own handlers over those of the running loop."""
    first, second, endpoint = require("cpu")[0], require("opencl")[0], harness.free_endpoint()
    sample = harness.settings({"camera.width": WIDTH, "camera.height": HEIGHT})
    arguments = (*sample, "--device", listed([first, second]), "--endpoint", endpoint, "--wait-for", 1)
    with harness.using(FAULTY), harness.Process(*arguments, env=environment(f"{first} start 1")) as slamd:
        with harness.Subscriber(endpoint) as subscriber:
            slamd.wait_for_log("takes over")
            slamd.popen.send_signal(signal.SIGTERM)
            last = subscriber.receive_all(slamd)[-1].value
        assert slamd.wait() == 0, slamd.stderr
    assert (last.state, last.device) == (last.STOPPED, second)


def test_subscribers_hear_of_the_new_device_while_the_run_goes_on(clip):
    first, second = require("cpu", 2)
    run = play(clip, f"[{first}, {second}]", f"{first} track 6")
    running = [session.device for session in run.on("session") if session.state == session.RUNNING]
    assert (running[0], running[-1], run.on("session")[-1].device) == (first, second, second)


def test_auto_goes_on_to_the_next_best(clip):
    first, second = require("cpu", 2)
    if usable("")[0] != first:
        pytest.skip("auto picks a GPU here")
    check_takeovers(play(clip, "auto", f"{first} finish 5"), unbroken(clip)[0], [first, second])


@pytest.mark.parametrize("second_fault", ["track 5", "start 2"], ids=["later", "while it redoes a frame"])
def test_several_devices_may_fail(clip, second_fault):
    devices = require(("cpu", "opencl"), 3)
    run = play(clip, listed(devices), f"{devices[0]} track 6, {devices[1]} {second_fault}")
    check_takeovers(run, unbroken(clip)[0], devices)


@pytest.mark.parametrize("function", ["self_test", "open", "keep_reference"])
def test_a_spare_that_does_not_work_is_passed_over(clip, function):
    first, spare, last = require(("cpu", "opencl"), 3)
    run = play(clip, listed([first, spare, last]), f"{first} track 6, {spare} {function} 1")
    check_takeovers(run, unbroken(clip)[0], [first, last])
    assert f"passing over {spare}" in run.stderr


@pytest.mark.parametrize("function, reason", [("self_test", "failed the self-test"), ("open", "injected fault")])
def test_a_device_that_does_not_work_at_the_start_is_passed_over_with_the_reason(clip, function, reason):
    first, second = require("cpu", 2)
    run = play(clip, "cpu", f"{first} {function} 1")
    check_takeovers(run, unbroken(clip)[0], [second])
    assert re.search(f"passing over {first} .*{reason}", run.stderr)


def test_a_device_without_memory_for_the_pairs_hands_over(clip):
    first, second = require("cpu", 2)
    check_takeovers(play(clip, "cpu", f"{first} allocate_pair 3"), unbroken(clip)[0], [first, second])


def test_a_raw_rig_is_rebuilt_after_its_mask_has_gone(clip, tmp_path):
    first, second = require("cpu", 2)
    lens, slide = rigs.matrix(200, 200, 100, 76), rigs.transform([0, 0, 0], [0.1, 0, 0])
    camera = rigs.Camera((WIDTH, HEIGHT), (lens, lens), ((-0.02, 0, 0, 0),) * 2, left_from_right=slide)
    (calibration,), mask = rigs.save(tmp_path, rigs.kalibr(camera)), tmp_path / "mask.png"
    assert cv2.imwrite(str(mask), np.uint8(255) * (np.indices((HEIGHT, WIDTH))[1] > 50))
    arguments = (clip[0], *harness.settings({"camera.calibration": calibration, "camera.mask": mask}))
    expected, _ = unbroken(arguments)
    assert expected.on("pose")[5].inliers > 20
    endpoint = harness.free_endpoint()
    flags = ["--device", "cpu", "--endpoint", endpoint, "--wait-for", 1, "--speed", "max"]
    with harness.using(FAULTY), harness.Process(*arguments, *flags, env=environment(f"{first} track 6")) as slamd:
        slamd.wait_for_log("using")
        mask.unlink()
        with harness.Subscriber(endpoint, [*EVERYTHING, "session"]) as subscriber:
            messages = subscriber.receive_all(slamd)
        check_takeovers(harness.Run(slamd.wait(), slamd.stderr, messages), expected, [first, second])


def check_failed(run, expected, *reasons):
    last = run.on("session")[-1]
    assert (run.exit_code, last.state) == (4, last.FAILED)
    assert all(reason in last.error and reason in run.stderr for reason in reasons)
    is_start = frames(run) == frames(expected)[: len(frames(run))]
    assert is_start and len(frames(run)) < len(frames(expected))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_named_device_that_fails_ends_the_run(clip, function):
    (device,) = require("cpu")
    call = 1 if function == "find_nearest" else 2  # the clip's one recovery is its only matching
    run = play(clip, device, f"{device} {function} {call}")
    check_failed(run, unbroken(clip)[0], device, f"injected fault in call {call} of {function}")
    assert "takes over" not in run.stderr


def test_a_list_that_is_used_up_ends_the_run_and_tries_no_device_twice(clip):
    first, second = require("cpu", 2)
    run = play(clip, f"[{first}, {second}, {first}, cpu:z80]", f"{first} track 3, {second} track 3")
    check_failed(run, unbroken(clip)[0], second, "No device could take over", "cpu:z80")
    assert run.stderr.count("takes over") == 1


def test_a_benchmark_does_not_mix_two_devices(clip):
    first, second = require("cpu", 2)
    with harness.using(FAULTY):
        result = harness.command(
            "bench", *clip, "--device", "cpu", "--seconds", 0.1, env=environment(f"{first} start 3")
        )
    assert result.returncode == 4 and f"--device {second}" in result.stderr


def test_the_real_binary_has_no_such_switch(clip):
    (device,) = require("cpu")
    run = harness.play(*clip, "--device", device, topics=EVERYTHING, env=environment(f"{device} start 1"))
    check_takeovers(run, unbroken(clip)[0], [device])
    assert b"SLAMD_FAULTS" in FAULTY.read_bytes() and b"SLAMD_FAULTS" not in harness.SLAMD.read_bytes()

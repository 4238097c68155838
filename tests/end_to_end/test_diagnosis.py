"""What `slamd check`, a run and the library say of good and bad set-ups. Run with -s to see the figures."""

import re
import shutil

import cv2
import numpy as np
import pytest

import harness
import noise
import slamd
from scenes import grainy, grey_pair, texture, wall, warped
from scenes import write_pairs as write_images

BLACK = np.zeros((240, 320), np.uint8)
EUROC = "euroc/V1_01_easy"
SHELVES = np.repeat([4, 14, 8, 8, 8, 18], 40)[:, None]  # disparities, of which the median is 8
UNTRACKED = ["--set", "tracking.enabled=false"]


def check(*arguments):
    return harness.command("check", *arguments, "--endpoint", "none")


def run(*arguments):
    return harness.command(*arguments, "--endpoint", "none", "--speed", "max")


def write_pairs(folder, pairs):
    height, width = pairs[0][0].shape
    centre = {"camera.cx": (width - 1) / 2, "camera.cy": (height - 1) / 2}
    return [*write_images(folder, pairs), *harness.settings(centre)]


def write_still(folder, pair, count=4):
    """A camera that stands still, for long enough to stop a run."""
    return write_pairs(folder, [pair] * count)


def slide(count, disparity=8, rows=0):
    """Pairs of a rig that slides along a wall, by most of a baseline a frame."""
    scene = texture(1, 340 + int(count * np.max(np.abs(disparity))))
    moved = (0.875 * n * np.abs(disparity) for n in range(count))
    return [[warped(scene, by)[:, :320], warped(scene, by + disparity, rows)[:, :320]] for by in moved]


def figure(pattern, text):
    found = re.search(pattern, text)
    assert found, text
    return float(found[1])


def row_error(result):
    return figure(r"row error ([\d.]+) px", result.stdout)


def warnings(stderr):
    return [line for line in stderr.splitlines() if "warning" in line]


def findings(result):
    """The kind of each code that a check reports."""
    return dict(re.findall(r"^finding: (\w+), (\w+),", result.stdout, re.M))


def run_warnings(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return warnings(result.stderr)


def assert_sound(*arguments):
    result = check(*arguments)
    assert result.returncode == 0 and not warnings(result.stderr), result.stderr
    assert findings(result) == {} and ", 0 LOST" in result.stdout, result.stdout
    assert run_warnings(*arguments) == []
    return result


def assert_fails(arguments, *phrases):
    """Returns the result of `check`, which ends with these phrases, and its message. A poor scene is only warned of."""
    result = check(*arguments)
    is_of_scene = "lasting" in (findings(result).get("poor_image"), findings(result).get("ambiguous"))
    assert result.returncode == (0 if is_of_scene else 2), result.stdout + result.stderr
    message = result.stderr.splitlines()[-1].removeprefix("slamd: ").removeprefix("warning: ")
    assert all(phrase in message for phrase in phrases), message
    assert list(findings(result).values()).count("lasting") == 1
    return result, message


def assert_stops(arguments, *phrases):
    """`check` fails with these phrases, and a run stops in the same words."""
    result, message = assert_fails(arguments, *phrases)
    stopped = run(*arguments)
    assert stopped.returncode == 2 and message in stopped.stderr, stopped.stderr
    return result


def assert_warns(arguments, *phrases):
    """`check` fails with these phrases, and a run warns once in the same words, but goes on."""
    result, message = assert_fails(arguments, *phrases)
    assert sum(message in line for line in run_warnings(*arguments)) == 1
    return result


def assert_passes(arguments, expected):
    """`check` passes with these findings, and a run goes to its end."""
    result = check(*arguments)
    assert result.returncode == 0 and findings(result) == expected, result.stdout + result.stderr
    assert {code for line in run_warnings(*arguments) for code in re.findall(r"finding '(\w+)'", line)} == {*expected}
    return result


def angles(result):
    return [figure(rf"(-?[\d.]+) (?:degrees )?in {axis}", result.stdout) for axis in ("pitch", "yaw", "roll")]


@pytest.mark.parametrize("name", ["kitti", "kitti-raw", EUROC, "euroc/V1_01_easy_moving"])
def test_real_datasets_are_sound(name):
    result = assert_sound(harness.data_path(name), "--set", "source.count=4")
    print(f"\n{name}:", *re.findall(r"^(?:rows|depth):.*", result.stdout, re.M), sep="\n")
    assert row_error(result) <= (0.3 if "euroc" in name else 0.5)


@pytest.mark.parametrize("name", ["teddy", "cones"])
def test_middlebury_is_sound(tmp_path, name):
    folder = harness.data_path(f"middlebury/{name}")
    pair = [cv2.imread(str(folder / file), cv2.IMREAD_GRAYSCALE) for file in ("imL.png", "imR.png")]
    assert row_error(assert_sound(*write_still(tmp_path, pair))) <= 0.15


def assert_doubtful(arguments):
    """`check` passes, and warns once of the row error. A run goes to its end."""
    result = check(*arguments)
    (warning,) = warnings(result.stderr)
    assert result.returncode == 0 and f"row error is {row_error(result):.2f} px" in warning
    assert set(findings(result).values()) <= {"corrected"} and ", 0 LOST" in result.stdout
    assert run(*arguments).returncode == 0


def test_kitti_passes_where_only_its_worst_corner_has_texture(tmp_path):
    assert_sound(*write_still(tmp_path, [image[:185, 920:] for image in grey_pair("kitti")]))


def test_kitti_one_row_off_is_warned_of(tmp_path):
    left, right = grey_pair("kitti")
    assert_doubtful(write_still(tmp_path, (left, warped(right, rows=-1))))


@pytest.mark.parametrize("rows", [0.875, -1.375])
def test_a_row_error_that_costs_depth_is_warned_of(tmp_path, rows):
    assert_doubtful(write_pairs(tmp_path, slide(5, rows=rows)))


def test_the_rendered_sample_has_next_to_no_row_error():
    assert row_error(assert_sound("--set", "source.count=3")) <= 0.1


def test_opencv_measures_the_same_row_error_on_published_euroc_images():
    arguments = [harness.data_path(EUROC), "--set", "source.count=1"]
    (pyramid,) = harness.play(*arguments, topics=["pyramid"]).on("pyramid")
    left, right = (
        np.rint(255 * np.frombuffer(levels[0].intensity, "<f4")).astype(np.uint8).reshape(480, 752)
        for levels in (pyramid.left, pyramid.right)
    )
    right = cv2.convertScaleAbs(right, alpha=left.mean() / right.mean())  # optical flow knows no gain
    corners = cv2.goodFeaturesToTrack(left, 500, 0.01, 8)
    found, tracked, _ = cv2.calcOpticalFlowPyrLK(left, right, corners, None, maxLevel=4)
    back = cv2.calcOpticalFlowPyrLK(right, left, found, None, maxLevel=4)[0]
    kept = (tracked[:, 0] == 1) & (np.linalg.norm(back - corners, axis=2)[:, 0] < 0.5)
    theirs, ours = np.median(np.abs(found - corners)[kept, 0, 1]), row_error(check(*arguments))
    print(f"\nrow error by OpenCV {theirs:.3f} px over {kept.sum()} corners, by slamd {ours} px")
    assert kept.sum() > 100 and theirs <= 0.3 and abs(theirs - ours) <= 0.1


@pytest.mark.parametrize("rows", [0, 0.125, -0.375, 0.75])
def test_a_small_row_error_is_measured_whatever_the_exposure(tmp_path, rows):
    left, right = wall(1, 7.25, rows)
    result = assert_sound(*write_pairs(tmp_path, [(left, cv2.convertScaleAbs(right, alpha=0.6, beta=30))]))
    assert row_error(result) == pytest.approx(abs(rows), abs=0.03)


def test_the_figures_are_those_of_the_published_tracks(tmp_path):
    arguments = write_pairs(tmp_path, slide(5, 5 + np.arange(240)[:, None] / 40, 0.25))
    result = check(*arguments)
    tracks = harness.play(*arguments, "--set", "source.count=3", topics=["tracks"]).on("tracks")
    u, v, u_right = np.frombuffer(b"".join(frame.uvu for frame in tracks), "<f4").reshape(-1, 3).T
    v_right = np.frombuffer(b"".join(frame.v_right for frame in tracks), "<f4")
    assert f"of {np.isfinite(u_right).sum()} matches in 3 pairs from frame 0" in result.stdout
    assert row_error(result) == pytest.approx(np.nanmedian(np.abs(v_right - v)), abs=0.006)
    assert figure(r"depth: +(\d+)%", result.stdout) == pytest.approx(100 * (u > u_right).mean(), abs=0.51)
    depth_m = np.nanmedian(500 * 0.1 / (u - u_right))
    assert figure(r"median depth ([\d.]+) m", result.stdout) == pytest.approx(depth_m, abs=0.02)


@pytest.mark.parametrize("setting", ["surf.enabled=false", "stereo.enabled=false", "surf.threshold=1e9", UNTRACKED[1]])
def test_no_setting_keeps_the_check_from_judging(tmp_path, setting):
    result = assert_sound(*write_pairs(tmp_path / "good", slide(4)), "--set", setting)
    assert "median depth 6.25 m" in result.stdout
    assert ("tracking:\n  enabled: false" in result.stdout) == (setting == UNTRACKED[1])
    assert_fails([*write_pairs(tmp_path / "bad", slide(4, -8)), "--set", setting], "are swapped")


def ground(near_px, share):
    """Disparities that are zero down to the horizon, and grow over the lowest `share` of the image."""
    return near_px * np.maximum(np.arange(240)[:, None] / 240 - (1 - share), 0) / share


@pytest.mark.parametrize("disparity", [0.25, -0.5, -1.5, ground(10, 0.15) - 0.5])
def test_a_far_scene_is_not_taken_for_a_swap(tmp_path, disparity):
    arguments = write_still(tmp_path, wall(1, disparity), 6)
    result = check(*arguments)
    assert row_error(result) < 0.1 and "swapped" not in findings(result)
    assert run(*arguments).returncode == 0
    assert np.ndim(disparity) or (result.returncode == 0 and "nothing is near enough" in result.stderr)


@pytest.mark.parametrize("period", [8, 12, 16, 24, 40, 64, 100])
@pytest.mark.parametrize("plain_share", [0, 0.25])
def test_a_tiled_wall_stops_no_run(tmp_path, period, plain_share):
    tiles = np.tile(texture(1, period, period), (50, 50))[:240, :340]
    tiles[: int(240 * plain_share)] = texture(9, 340)[: int(240 * plain_share)]
    pairs = [(grainy(tiles[:, :320], 2 * n, 3), grainy(tiles[:, 7:327], 2 * n + 1, 3)) for n in range(5)]
    arguments = write_pairs(tmp_path, pairs)
    result = check(*arguments)
    assert not {"swapped", "rig_changed"} & {*findings(result)} and "row error is" not in result.stdout
    assert run(*arguments).returncode == 0
    if plain_share:
        assert result.returncode == 0 and row_error(result) < 0.1, result.stdout
    else:
        assert result.returncode == 0 or "texture may repeat" in result.stderr


@pytest.mark.parametrize("period", [20, 32, 48, 72])
@pytest.mark.parametrize("part", [np.s_[:, :200], np.s_[:, 120:], np.s_[100:]], ids=["right", "left", "top"])
def test_tiles_in_a_part_of_a_plain_view_stop_no_run(tmp_path, period, part):
    tiles = np.tile(texture(1, period, period), (50, 50))[:240, :340]
    tiles[part] = 128
    pairs = [(grainy(tiles[:, :320], 2 * n, 2), grainy(tiles[:, 7:327], 2 * n + 1, 2)) for n in range(4)]
    assert not any(
        re.search("swapped|has turned|row error", line) for line in run_warnings(*write_pairs(tmp_path, pairs))
    )


@pytest.mark.parametrize("sign, rows", [(1, 14), (-1, 0), (1, 5)])
def test_one_odd_pair_at_the_start_passes(tmp_path, sign, rows):
    pairs = [wall(1, sign * SHELVES, rows)] + [wall(1, SHELVES)] * 8
    arguments = write_pairs(tmp_path, [[grainy(image, n, 2) for image in pair] for n, pair in enumerate(pairs)])
    result = check(*arguments)
    assert result.returncode == 0 and row_error(result) < 0.1, result.stdout
    assert run(*arguments).returncode == 0


@pytest.mark.parametrize("disparity", [8, ground(14, 0.4)])
def test_swapped_sides(tmp_path, disparity):
    assert_stops(write_pairs(tmp_path, [wall(n, disparity)[::-1] for n in range(7)]), "are swapped", "exchange")


def test_sides_that_are_swapped_show_although_far_points_match(tmp_path):
    pairs = slide(5, ground(14, 0.4))
    assert_sound(*write_pairs(tmp_path, pairs))
    assert_stops(write_pairs(tmp_path, [pair[::-1] for pair in pairs]), "are swapped")


def test_a_single_swapped_pair(tmp_path):
    assert_warns(write_pairs(tmp_path, [wall(1)[::-1]]), "are swapped", "exchange")


def test_swapped_kitti(tmp_path):
    assert_stops(write_still(tmp_path, grey_pair("kitti")[::-1]), "left and right are swapped")


def test_both_images_mirrored(tmp_path):
    assert_stops(write_still(tmp_path, [image[:, ::-1] for image in grey_pair("kitti")]), "mirrored", "flip")


@pytest.mark.parametrize("scene", ["kitti", "teddy", "near wall", "far wall"])
def test_a_vertical_rig_given_as_five_numbers(tmp_path, scene):
    if scene == "teddy":
        pair = [cv2.imread(str(harness.data_path(f"middlebury/teddy/im{side}.png")), 0) for side in "LR"]
    else:
        pair = grey_pair(scene) if scene == "kitti" else wall(1, 16 if scene == "near wall" else 6)
    # An even shift of under a degree looks like a camera that has turned, before a scene at infinity.
    cause = "nothing is near enough" if scene == "far wall" else "above the other"
    assert_fails(write_still(tmp_path, [image.T for image in pair]), cause)


def euroc_with(folder, pair):
    """EuRoC's calibration, with other images."""
    arguments = write_still(folder, pair)[:1]
    files = [shutil.copy(harness.data_path(f"{EUROC}/mav0/cam{n}/sensor.yaml"), folder / f"{n}.yaml") for n in (0, 1)]
    return [*arguments, "--set", "camera.calibration=[{}, {}]".format(*files)]


def test_swapped_raw_images(tmp_path):
    assert_stops(euroc_with(tmp_path, grey_pair("euroc")[::-1]), "left and right are swapped")


def test_rectified_images_with_a_raw_calibration(tmp_path):
    pair = [cv2.resize(image, (752, 480), interpolation=cv2.INTER_CUBIC) for image in wall(1)]
    assert_stops(euroc_with(tmp_path, pair), "row error", "already rectified", "give camera.fx")
    assert_sound(*write_still(tmp_path, pair))


def test_raw_images_with_a_rectified_rig(tmp_path):
    result = assert_stops(write_still(tmp_path, grey_pair("euroc")), "row error", "raw", "camera.calibration")
    assert row_error(result) > 10


def test_raw_images_that_no_longer_fit_their_calibration(tmp_path):
    left, right = grey_pair("euroc")
    assert_passes(euroc_with(tmp_path, (left, warped(right, rows=4))), {"rig_changed": "corrected"})
    assert_stops(euroc_with(tmp_path, (left, warped(right, rows=18))), "row error", "calibration does not fit")


@pytest.mark.parametrize("rows", [4, -2, 8])
def test_a_right_image_under_a_degree_off_is_corrected(tmp_path, rows):
    result = assert_passes(write_pairs(tmp_path, slide(8, SHELVES, rows)), {"rig_changed": "corrected"})
    assert row_error(result) == pytest.approx(abs(rows), abs=0.02) and ", 0 LOST" in result.stdout
    assert angles(result) == pytest.approx([-np.degrees(rows / 500), 0, 0], abs=0.05)
    assert figure(r"median depth ([\d.]+) m", result.stdout) == pytest.approx(6.25, rel=0.02)


def test_it_stops_a_run_that_may_not_correct_it(tmp_path):
    arguments = [*write_pairs(tmp_path, slide(5, rows=4)), "--set", "camera.self_calibrate=false"]
    assert_stops(arguments, "row error is 4.00 px", "too low", "camera.self_calibrate")


@pytest.mark.parametrize("rows, words", [(14, "too low"), (-14, "too high")])
def test_a_right_image_further_off_stops_the_run(tmp_path, rows, words):
    arguments = write_pairs(tmp_path, [wall(n, rows=rows) for n in range(5)])
    result = assert_stops(arguments, f"row error is {abs(rows)}.00 px", words, "calibrate again")
    assert row_error(result) == abs(rows) and "swapped" not in result.stderr


def test_a_right_image_beyond_the_survey_does_not_match(tmp_path):
    assert_warns(write_still(tmp_path, wall(1, rows=40)), "do not match", "cropped")


def test_kitti_four_rows_off(tmp_path):
    left, right = grey_pair("kitti")
    result = assert_passes(write_still(tmp_path, (left, warped(right, rows=4))), {"rig_changed": "corrected"})
    assert row_error(result) == pytest.approx(4, abs=0.4)


def test_a_rolled_camera_whose_errors_cancel_on_average(tmp_path):
    assert_stops(write_still(tmp_path, wall(1, rows=(np.arange(320) - 160) * 0.04)), "varies across the image")


def test_two_faults_at_once(tmp_path):
    assert_stops(write_still(tmp_path, wall(1, -8, 4)), "are swapped")
    assert_stops(write_still(tmp_path, wall(1, -8, 14)), "row error is 14.00 px")


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("right", [texture(2), wall(1)[1][::-1, ::-1]], ids=["unrelated", "upside down"])
def test_sides_that_do_not_match(tmp_path, right, count):
    assert_warns(write_still(tmp_path, (texture(1), right), count), "do not match", "upside down")


def test_an_endless_input_is_checked_for_one_lap_and_warned_of_at_once(tmp_path):
    arguments = [*write_still(tmp_path, (texture(1), texture(2)), 2), "--set", "source.loop=true"]
    assert "2 pairs from frame 0 to 1, 2 LOST" in assert_fails(arguments, "do not match")[0].stdout
    with harness.Process(*arguments, "--endpoint", "none", "--speed", "max") as process:
        process.wait_for_log("do not match")


@pytest.mark.parametrize("scene", ["kitti", "euroc"])
def test_a_real_camera_upside_down(tmp_path, scene):
    left, right = grey_pair(scene)
    assert_warns(write_still(tmp_path, (left, right[::-1, ::-1])), "do not match")


def test_noise_or_blur_stops_no_run(tmp_path):
    left, right = grey_pair("kitti")
    noisy, blurred = (grainy(left // 2, 1, 20), grainy(right // 2, 2, 20)), (left, cv2.GaussianBlur(right, (0, 0), 3))
    for pair, cause in (noisy, "too noisy"), (blurred, "noisy or blurred"):
        arguments = write_still(tmp_path, pair)
        result = check(*arguments)
        assert result.returncode == 0 or cause in result.stderr, result.stderr
        assert run(*arguments).returncode == 0


@pytest.mark.parametrize("scene", ["kitti", "euroc"])
def test_images_that_are_mostly_noise_are_not_blamed_on_the_calibration(tmp_path, scene):
    pair = [grainy(image // 4, side, 15) for side, image in enumerate(grey_pair(scene))]
    result = assert_warns(write_still(tmp_path, pair), "too noisy", "add light")
    assert set(findings(result)) == {"poor_image"}


def test_something_before_one_camera_at_the_start_passes(tmp_path):
    arguments = write_pairs(tmp_path, [(texture(1), texture(2))] * 10 + [(texture(3), wall(3)[1])] * 3)
    result = assert_passes(arguments, {"calibration": "passing", "poor_image": "passing"})
    assert "calibration, passing, in 10 pairs from frame 0 to 9" in result.stdout and ", 11 LOST" in result.stdout


def test_a_long_dark_dull_or_unreadable_start_hides_nothing(tmp_path):
    ramp = np.tile(np.arange(320) // 2, (240, 1)).astype(np.uint8)
    grain = grainy(BLACK + 40, 1), grainy(BLACK + 40, 2)
    start = [(BLACK, BLACK)] * 50 + [(ramp, ramp + 1)] * 20 + [grain] * 20
    for disparity, exit_code in (8, 0), (-8, 2):
        arguments = write_pairs(tmp_path, start + [wall(1, disparity)] * 24)
        (tmp_path / "left/3.pgm").write_bytes(b"P5 320 240 255\n")
        (tmp_path / "right/4.pgm").unlink()
        for result in check(*arguments), run(*arguments):
            assert result.returncode == exit_code and ("swapped" in result.stderr) == (disparity < 0), result.stderr


def test_only_the_pairs_that_would_play_are_judged(tmp_path):
    arguments = write_pairs(tmp_path, [wall(0, -8), wall(1), wall(2, -8), wall(3, -8)])
    result = assert_sound(*arguments, "--set", "source.first=1", "--set", "source.count=1")
    assert "1 pair from frame 1" in result.stdout


def test_the_stretch_is_a_hundred_pairs_unless_a_count_is_given(tmp_path):
    arguments = write_pairs(tmp_path, [wall(1)] * 105 + [(texture(1), BLACK)] * 15)
    assert "100 pairs from frame 0 to 99, 0 LOST" in check(*arguments).stdout
    assert_fails([*arguments, "--set", "source.count=120"], "right image is black")


@pytest.mark.parametrize("recovers", [False, True])
def test_a_finding_at_the_end_of_the_stretch_is_given_time_to_pass(tmp_path, recovers):
    pairs = [wall(1)] * 80 + [(BLACK, BLACK)] * (30 if recovers else 130) + [wall(1)] * 10
    result = check(*write_pairs(tmp_path, pairs))
    assert result.returncode == 0, result.stdout
    assert findings(result)["poor_image"] == ("passing" if recovers else "lasting")


def test_a_camera_that_freezes_fails_the_check(tmp_path):
    pairs = slide(20)
    assert_warns(write_pairs(tmp_path, pairs[:6] + [(left, pairs[5][1]) for left, _ in pairs[6:]]), "did not change")


@pytest.mark.parametrize(
    "pair, cause",
    [
        ((BLACK, BLACK), "both images are black"),
        ((BLACK[:1, :1], BLACK[:1, :1]), "both images are black"),
        ((grainy(BLACK + 40, 1), grainy(BLACK + 40, 2)), "noisy"),
        ((texture(1), grainy(BLACK + np.arange(320) // 3, 2)), "close in front of a camera"),
        ((texture(1), BLACK), "right image is black"),
        ((texture(1), texture(1)), "the same image"),
    ],
)
def test_what_gives_no_pose_is_named_and_drawn_but_stops_no_run(tmp_path, pair, cause):
    assert_warns(write_still(tmp_path, pair), cause)
    check(*write_still(tmp_path, pair), "--out", tmp_path / "out.png")
    assert cv2.imread(str(tmp_path / "out.png")).shape == (pair[0].shape[0], 2 * pair[0].shape[1], 3)


def test_the_search_for_texture_is_bounded(tmp_path):
    arguments = write_pairs(tmp_path, [(BLACK, BLACK), wall(1, -8)])
    for side in "left", "right":
        (tmp_path / side / "1.pgm").rename(tmp_path / side / "15000.pgm")
        for index in range(1, 15000):
            (tmp_path / side / f"{index}.pgm").symlink_to("0.pgm")
    assert "played:  80 pairs" in assert_fails(arguments, "black")[0].stdout
    assert_fails([*arguments, "--set", "source.first=14000"], "swapped")


@pytest.mark.parametrize(
    "pair, cause",
    [
        (wall(1, -8), "are swapped"),
        (wall(1, rows=4), "has turned"),
        (wall(1, rows=14), "row error is 14.00 px"),
        ((texture(1), BLACK), "right image is black"),
        ((texture(1), texture(1)), "the same image"),
    ],
)
def test_a_run_without_tracking_warns_of_its_first_pairs(tmp_path, pair, cause):
    pairs = [[grainy(image, n, 1) for image in pair] for n in range(6)]
    (warning,) = run_warnings(*write_pairs(tmp_path, pairs), *UNTRACKED)
    assert cause in warning


def test_without_tracking_pairs_need_not_follow_one_another(tmp_path):
    arguments = write_pairs(tmp_path, [wall(n) for n in range(5)])
    assert_fails(arguments, "too little can be followed")
    assert_passes([*arguments, *UNTRACKED], {})


def test_the_pairs_that_such_a_run_examines_are_published_like_any_other(tmp_path):
    arguments = [*write_still(tmp_path, wall(1, rows=14), 8), *UNTRACKED]
    for topic in "features", "pyramid", "stereo":
        played = harness.play(*arguments, topics=[topic, "pose", "tracks", "keyframe"])
        assert len(warnings(played.stderr)) == 1 and harness.indices(played.messages, topic) == list(range(8))
        assert {message.topic for message in played.messages} == {"session", topic}
        for value in played.on(topic):
            value.ClearField("frame")
        assert len({value.SerializeToString() for value in played.on(topic)}) == 1


@pytest.mark.parametrize("pair, code", [(wall(1, -8), "swapped"), (wall(1, rows=14), "calibration")])
def test_the_library_stays_lost_with_the_finding_until_the_fault_ends(built_library, pair, code):
    rig = {"fx": 500, "fy": 500, "cx": 159.5, "cy": 119.5, "baseline": 0.1, "width": 320, "height": 240}
    with slamd.Frontend({"camera": rig, "device": "cpu"}, ["pose"]) as frontend:
        poses = [frontend.track(n * 50_000_000, *pair).pose for n, pair in enumerate([pair] * 17 + [wall(2)] * 4)]
    states = [(pose.state.name, [finding.code for finding in pose.findings]) for pose in poses]
    assert states[:17] == [("LOST", [code])] * 17 and states[18:] == [("TRACKING", [])] * 3


def test_the_picture_has_row_lines_and_tracks_coloured_by_depth(tmp_path):
    pair = wall(1, np.where(np.arange(240)[:, None] < 120, 4, 20))
    arguments = write_pairs(tmp_path, [(BLACK, BLACK), pair, pair, pair])
    for _ in range(2):
        assert check(*arguments, "--overwrite", "--out", tmp_path / "out.png").returncode == 0
    picture = cv2.imread(str(tmp_path / "out.png")).astype(int)
    unchanged = (picture == np.hstack(pair)[..., None]).all(2).mean(1)
    assert (unchanged[16::32] < 0.02).all() and (unchanged[:200:32] > 0.3).all()
    tracks = harness.play(*arguments, topics=["tracks"]).on("tracks")[-1]
    uvu = np.frombuffer(tracks.uvu, "<f4").reshape(-1, 3)
    u, v, u_right = np.rint(uvu[np.isfinite(uvu[:, 2])]).astype(int).T
    for x in u, 320 + u_right:
        redness = picture[v, x, 2] - picture[v, x, 0]
        assert np.median(redness[v < 110]) < -150 and np.median(redness[v > 130]) > 150


@pytest.mark.parametrize("pair", [wall(1, -8), wall(1, rows=14)])
def test_a_failed_check_draws_the_points_at_fault(tmp_path, pair):
    check(*write_still(tmp_path, pair), "--out", tmp_path / "out.png")
    magenta = (cv2.imread(str(tmp_path / "out.png")) == (255, 0, 255)).all(2)
    assert 500 < magenta[:, :320].sum() < magenta[:, 320:].sum()


def test_a_fixed_pattern_is_reported_and_drawn_beside_the_mask(tmp_path):
    pairs = slide(30)
    for pair in pairs:
        for image, hood in zip(pair, wall(5, 30)):
            image[180:] = hood[180:]
    mask = np.full((240, 320), 255, np.uint8)
    mask[:, 280:] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    arguments = [*write_pairs(tmp_path / "in", pairs), "--set", f"camera.mask={tmp_path / 'mask.png'}"]
    result = check(*arguments, "--out", tmp_path / "out.png")
    assert result.returncode == 0 and findings(result) == {"fixed_pattern": "corrected"}, result.stdout
    picture = cv2.imread(str(tmp_path / "out.png")).astype(int)
    redness = picture[..., 2] - picture[..., 0]
    assert (redness[190:215, 40:260] > 50).mean() > 0.8 and np.median(redness[60:160, :270]) == 0
    assert (redness[:160, 280:320] < -50).all() and (redness[:160, 600:] < -50).all()


@pytest.mark.parametrize("name", ["left/1.png", "mask.png", "rig.yaml", "absent/out.png"])
def test_the_picture_overwrites_no_input(tmp_path, name):
    for path in "left/0.png", "left/1.png", "right/0.png", "right/1.png", "mask.png":
        (tmp_path / path).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / path), wall(1)["right" in path])
    (tmp_path / "rig.yaml").write_text("camera: {mask: mask.png}\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    result = check(tmp_path / "rig.yaml", tmp_path, *noise.rig(320, 240), "--overwrite", "--out", tmp_path / name)
    assert result.returncode == 5 and name in result.stderr, result.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before

"""Odometry with an IMU: what it gains, and that users' mistakes are named and cost nothing."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import flights
import harness
import measures
import sequences

FRAMES = 100
MS = 1_000_000
CHANCE_M = 0.0002  # another prediction leads to other points, which moves the ATE by about this either way


def rendered(folder, frames, amplitude=1.0):
    """A hand-held camera with a simulated IMU."""
    t = np.arange(0, frames / flights.RATE_HZ + 1, 0.01)
    positions = amplitude * np.c_[0.6 * np.sin(1.3 * t), 0.5 * np.sin(1.7 * t + 1), 0.3 * np.sin(2.1 * t)]
    angles = [0, 0.15, -0.1] + amplitude * np.c_[0.4 * np.sin(1.9 * t), 0.15 * np.sin(3.1 * t), 0.15 * np.sin(2.6 * t)]
    np.savetxt(folder / "path.tum", np.c_[100 + t, positions, Rotation.from_euler("ZYX", angles).as_quat()], "%.9f")
    flags = ["--body=robot", "--blur=0"]
    return sequences.euroc(
        flights.render(folder / "flight", folder / "path.tum", *flags, start_s=0.5, frames=frames, width=376)
    )


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    return rendered(tmp_path_factory.mktemp("flight"), FRAMES)


def estimate(sequence, *flags, with_imu=True):
    return measures.estimate(sequence, "--set=surf.enabled=false", *flags, with_imu=with_imu)


@pytest.fixture(scope="module")
def stereo_ate_m(flight):
    return measures.ate_m(flight.truth, estimate(flight, with_imu=False).poses)


def findings(run):
    return [finding.text for pose in run.messages for finding in pose.findings if finding.code == "imu"]


def test_the_body_is_upright_and_has_the_true_velocity_and_biases(flight, stereo_ate_m):
    run = estimate(flight)
    assert not findings(run) and not run.is_lost.any() and all(pose.body.uses_imu for pose in run.messages[10:])
    assert measures.ate_m(flight.truth, run.poses) < min(stereo_ate_m + CHANCE_M, 0.002)
    assert measures.up_error_deg(flight, run) < 1
    rows = np.loadtxt(flight.mav0.parent / flights.TRUTH, delimiter=",")
    truth, body = rows[np.abs(rows[:, 0] - flight.times_ns[-1]).argmin()], run.messages[-1].body
    velocity = Rotation.from_quat(truth[[5, 6, 7, 4]]).inv().apply(truth[8:11])
    assert np.abs(body.velocity - velocity).max() < 0.02
    assert np.abs(body.gyro_bias - truth[11:14]).max() < 0.002


def test_a_second_of_darkness_is_bridged_with_an_honest_covariance(flight, tmp_path):
    dark = flights.darkened(flight, range(60, 80), tmp_path)
    runs = estimate(dark), estimate(dark, with_imu=False)
    for run in runs:
        assert run.is_lost[60:80].all() and run.is_lost.sum() <= 21
        assert np.median(measures.nees(flight.truth, run)[59:79]) < 10
    true_position = (np.linalg.inv(flight.truth[0]) @ flight.truth[79])[:3, 3]
    with_imu, without = (np.linalg.norm(run.messages[79].position - true_position) for run in runs)
    assert with_imu < 0.03 < 0.3 < without


def test_standing_still_does_not_drift(tmp_path):
    still = rendered(tmp_path, 60, amplitude=0)
    run = estimate(still)
    assert not findings(run) and run.messages[-1].body.uses_imu
    assert max(np.linalg.norm(pose.body.position) for pose in run.messages) < 0.002
    assert np.linalg.norm(run.messages[-1].body.velocity) < 0.01 and measures.up_error_deg(still, run) < 1.5


def with_log(flight, folder, change):
    """Runs with a changed log. `change` takes and returns the times and the readings."""
    rows = np.loadtxt(flight.mav0.parent / flights.IMU, delimiter=",")
    lines = (f"{time:.0f},{','.join(map(str, reading))}\n" for time, reading in zip(*change(rows[:, 0], rows[:, 1:])))
    (folder / "imu.csv").write_text("".join(lines))
    return estimate(flight, f"--set=imu.source={folder / 'imu.csv'}")


def kept(times, readings, is_kept):
    wanted = is_kept((times - times[0]) / 1e9)
    return times[wanted], readings[wanted]


def swapped_neighbours(times, readings):
    order = np.arange(len(times))
    order[50:-2:50], order[51:-1:50] = order[51:-1:50].copy(), order[50:-2:50].copy()
    return times[order], readings[order]


MISTAKES = {
    "g": (lambda t, r: (t, r / np.repeat([1, 9.81], 3)), "units seem to be g,"),
    "degrees": (lambda t, r: (t, r * np.repeat([57.3, 1], 3)), "degrees a second"),
    "other axes": (lambda t, r: (t, r[:, [1, 2, 0, 4, 5, 3]]), "other axes.*inverted"),
    "negated accelerometer": (lambda t, r: (t, r * np.repeat([1, -1], 3)), "accelerometer disagrees.*sign"),
    "late clock": (lambda t, r: (t + 300 * MS, r), "clock is about 300 ms.*time_offset_ms to 300"),
    "another clock": (lambda t, r: (t + 10**15, r), "cameras' clock"),
    "gap": (lambda t, r: kept(t, r, lambda s: (s < 2) | (s > 2.5)), "gap of 5\\d\\d ms"),
    "silence": (lambda t, r: kept(t, r, lambda s: s < 2), "gap: the last is"),
    "repeated stamps": (lambda t, r: (t // (20 * MS) * 20 * MS, r), "repeated time stamps"),
    "unordered stamps": (swapped_neighbours, "unordered time stamps"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_and_leaves_the_result_as_good_as_stereo_alone(flight, stereo_ate_m, tmp_path, name):
    change, cause = MISTAKES[name]
    run = with_log(flight, tmp_path, change)
    assert findings(run) and re.search(cause, findings(run)[-1]), findings(run)[-1:]
    assert not run.is_lost.any() and measures.ate_m(flight.truth, run.poses) < stereo_ate_m + CHANCE_M
    bodies = flight.truth @ np.linalg.inv(sequences.body_from_left(flight.mav0))
    assert measures.ate_m(bodies, run.body_poses) < 0.03


def test_an_inverted_transform_is_named(flight, stereo_ate_m):
    inverse = np.linalg.inv(sequences.body_from_left(flight.mav0))
    run = estimate(flight, f"--set=imu.from_left={inverse.ravel().tolist()}")
    assert "wrong or inverted" in findings(run)[-1] and not run.messages[-1].body.uses_imu
    assert measures.ate_m(flight.truth, run.poses) < stereo_ate_m + CHANCE_M


@pytest.mark.parametrize("offset_ms", [-50, 50])
def test_a_time_offset_is_estimated(flight, tmp_path, offset_ms):
    run = with_log(flight, tmp_path, lambda t, r: (t + offset_ms * MS, r))
    assert not findings(run) and abs(1000 * run.messages[-1].body.imu_time_offset - offset_ms) < 1


@pytest.mark.parametrize("start_s", [15, 21, 45])
def test_a_time_offset_is_estimated_from_a_start_in_shaky_flight(tmp_path, start_s):
    log = harness.data_path("euroc/V1_02_medium")
    real = sequences.euroc(flights.render(tmp_path / "flight", log, "--blur=0", start_s=start_s, frames=30, width=376))
    for offset_ms in (-50, 50):
        run = with_log(real, tmp_path, lambda t, r, offset_ms=offset_ms: (t + offset_ms * MS, r))
        assert not findings(run) and all(pose.body.uses_imu for pose in run.messages[10:])
        assert abs(1000 * run.messages[-1].body.imu_time_offset - offset_ms) < 4


def test_noise_far_above_the_stated_figures_is_no_fault(flight, stereo_ate_m, tmp_path):
    random = np.random.default_rng(1)
    run = with_log(flight, tmp_path, lambda t, r: (t, r + random.normal(size=r.shape) * np.repeat([0.04, 0.6], 3)))
    assert not findings(run) and run.messages[-1].body.uses_imu
    assert measures.ate_m(flight.truth, run.poses) < stereo_ate_m + CHANCE_M


def test_an_imu_that_starts_after_the_cameras_still_levels_the_world(flight, tmp_path):
    run = with_log(flight, tmp_path, lambda t, r: kept(t, r, lambda s: s > 1.5))
    assert measures.up_error_deg(flight, run) < 1
    turns = np.linalg.norm(measures.twists(measures.steps(run.body_poses))[:, 3:], axis=1)
    assert turns.max() < 0.08


def test_one_corrupt_sample_in_the_dark_is_left_out(flight, tmp_path):
    def spoil(times, readings):
        readings[np.searchsorted(times, flight.times_ns[63])] = 9e5
        return times, readings

    run = with_log(flights.darkened(flight, range(60, 70), tmp_path), tmp_path, spoil)
    assert measures.ate_m(flight.truth, run.poses) < 0.005


def scaled(flight, factor):
    def scale(times, readings):
        """As if the rig were smaller or larger than it is said to be."""
        truth = np.loadtxt(flight.mav0.parent / flights.TRUTH, delimiter=",")
        nearest = np.searchsorted(truth[:, 0], times).clip(0, len(truth) - 1)
        gravity = Rotation.from_quat(truth[nearest][:, [5, 6, 7, 4]]).inv().apply([0, 0, 9.81])
        return times, np.c_[readings[:, :3], gravity + (readings[:, 3:] - gravity) / factor]

    return scale


def test_the_evidence_of_the_scale_outlasts_darkness(flight, tmp_path):
    dark = flights.darkened(flight, range(45, 52), tmp_path)
    assert "times as long" in findings(with_log(dark, tmp_path, scaled(flight, 1.5)))[-1]
    assert not findings(estimate(dark))


@pytest.mark.parametrize("factor", [0.7, 1.3])
def test_a_wrong_baseline_is_named_and_widens_the_covariance(flight, tmp_path, factor):
    run = with_log(flight, tmp_path, scaled(flight, factor))
    assert abs(float(re.search(r"is (\S+) times as long", findings(run)[-1])[1]) - factor) < 0.05
    step_m = np.linalg.norm(measures.steps(run.poses)[-1, :3, 3])
    assert np.sqrt(np.trace(run.covariances[-1, :3, :3])) > 0.2 * step_m
    arguments = [*flight.write(tmp_path / "again", True), f"--set=imu.source={tmp_path / 'imu.csv'}"]
    keyframes = [each.pose for each in harness.play(*arguments, topics=["keyframe"]).on("keyframe")[-2:]]
    span_m = np.linalg.norm(np.subtract(keyframes[1].position, keyframes[0].position))
    assert np.sqrt(np.trace(np.reshape(keyframes[1].covariance, (6, 6))[:3, :3])) > 0.2 * span_m


def test_a_real_imu_is_used_and_does_no_harm():
    by_hand = sequences.euroc(harness.data_path("euroc/MH_01_easy"))
    run = estimate(by_hand)
    assert not findings(run) and not run.is_lost.any() and run.messages[-1].body.uses_imu
    assert measures.ate_m(by_hand.truth, run.poses) < 0.005 and measures.up_error_deg(by_hand, run) < 2


def test_a_rendered_flight_with_its_real_log_ends_upright(tmp_path):
    real = sequences.euroc(flights.render(tmp_path, harness.data_path("euroc/V1_02_medium"), frames=FRAMES, width=376))
    run = estimate(real)
    assert not findings(run) and measures.ate_m(real.truth, run.poses) < 0.002
    assert measures.up_error_deg(real, run) < 1 and 2 < np.median(measures.nees(real.truth, run)) < 10

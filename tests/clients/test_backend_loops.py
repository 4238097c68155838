"""The back end closes the loops that there are and no others, and is never worse than the odometry."""

import cv2
import numpy as np
import pytest

import accuracy
import flights
import harness
import sequences
import slamd

pytest.importorskip("gtsam")

import loops  # noqa: E402
from slamd.backend import places  # noqa: E402

# A keyframe on KITTI is 2.4 m from the next, so a loop to the wrong one is off by far more than this.
TRUE_M, TRUE_DEGREES = 0.5, 1
NO_WORSE = 1.03


def test_two_noisy_laps_halve_the_odometrys_error(tmp_path, sanitizers):
    if sanitizers:
        pytest.skip("two laps take minutes under a sanitizer; shorter clips run the same code")
    size = harness.settings({"camera.width": 256, "camera.height": 192})
    images = accuracy.render(tmp_path / "laps", "--frames=1000", "--noise=3", "--exposure", *size)
    result = loops.run(loops.record(tmp_path / "run.mcap", images / "rig.yaml"))
    truth = accuracy.kitti_truth(images).poses_se3
    assert len(result.mapper.loops) > 30
    assert (loops.loop_misses(result.mapper, truth) < (0.1, 1)).all()
    for fitted in (True, False):
        assert loops.error_m(truth, result.adjusted, fitted) <= loops.error_m(truth, result.odometry, fitted) / 2


def run_with_error_ratio(sequence, folder):
    result = loops.run(loops.record_sequence(folder / "run.mcap", sequence))
    before, after = (loops.error_m(sequence.truth, path, fitted=True) for path in (result.odometry, result.adjusted))
    return result.mapper, after / before


@pytest.mark.parametrize("name", ["kitti/sequences/06", "euroc/MH_01_easy", "euroc/V1_01_easy_moving"])
def test_a_real_path_is_no_worse_than_the_odometrys(name, tmp_path):
    (sequence,) = sequences.find(harness.data_path(name))
    assert run_with_error_ratio(sequence, tmp_path)[1] < NO_WORSE


def test_loops_that_are_less_exact_than_the_odometry_do_no_harm(tmp_path):
    """The flight comes back after 4 s, and sees the place from another side."""
    images = flights.render(tmp_path / "flight", harness.data_path("euroc/V1_02_medium"), start_s=16, frames=120)
    mapper, ratio = run_with_error_ratio(sequences.euroc(images), tmp_path)
    assert len(mapper.loops) >= 5 and ratio < NO_WORSE


@pytest.fixture(scope="module")
def sequence():
    return harness.data_path("kitti/sequences/06")


@pytest.fixture(scope="module", params=["surf", "binary"])
def kind(request):
    """The flag for each kind of features."""
    return f"--set={request.param}.enabled=true"


@pytest.fixture(scope="module")
def recording(sequence, kind, tmp_path_factory):
    return loops.record(tmp_path_factory.mktemp("kitti") / "run.mcap", sequence, kind)


def places_in(recording):
    with slamd.read(recording, "keyframe") as stream:
        return stream.rig, {f.index: places.Place.of(f.keyframe.keypoints, f.keyframe.stereo) for f in stream}


def test_kitti_has_no_loop(recording):
    assert not loops.run(recording).mapper.loops


def test_each_pair_of_kittis_keyframes_is_refused_or_placed_truly_by_geometry_alone(sequence, recording):
    truth, (rig, found) = accuracy.kitti_truth(sequence).poses_se3, places_in(recording)
    verified = {(a, b): places.verify(rig, found[a], found[b]) for a in found for b in found if a != b}
    steps = {pair: result[0] for pair, result in verified.items() if result}
    assert len(steps) >= len(found)
    for (old, new), step in steps.items():
        assert np.linalg.norm((np.linalg.inv(truth[new]) @ truth[old] @ step.pose.matrix())[:3, 3]) < TRUE_M


def test_kitti_driven_there_and_back_closes_true_loops(sequence, kind, tmp_path):
    order = [*range(0, 20, 2), *range(19, 0, -2)]  # no image twice
    folder = accuracy.sequence_of(sequence, order, tmp_path / "back")
    (folder / "times.txt").write_text("".join(f"{0.2 * number:.1f}\n" for number in range(len(order))))
    mapper = loops.run(loops.record(tmp_path / "run.mcap", folder, kind), least_gap=4).mapper
    truth = accuracy.kitti_truth(sequence).poses_se3
    assert len(mapper.loops) >= 4
    assert (loops.loop_misses(mapper, [truth[frame] for frame in order]) < (TRUE_M, TRUE_DEGREES)).all()


def mirrored(left, right):
    return right[:, ::-1], left[:, ::-1]


def shuffled(*pair):
    """Each strip keeps its disparities, so its own points still fit a rigid motion."""
    return [np.hstack([np.array_split(image, 6, axis=1)[strip] for strip in (3, 0, 5, 2, 4, 1)]) for image in pair]


def poster(*pair):
    """One patch of the street, on another street."""
    others = [image.copy() for image in mirrored(*pair)]
    for other, image in zip(others, pair):
        other[95:270, 320:600] = image[95:270, 320:600]
    return others


@pytest.mark.parametrize("change", [mirrored, shuffled, poster])
def test_a_place_made_of_kittis_own_pixels_is_no_loop(sequence, kind, recording, tmp_path, change):
    folder = accuracy.sequence_of(sequence, [0], tmp_path / "changed")
    files = [folder / f"image_{side}/000000.png" for side in (0, 1)]
    for file, image in zip(files, change(*(cv2.imread(str(file), 0) for file in files))):
        file.unlink()  # a link to the real data
        cv2.imwrite(str(file), image)
    (rig, real), (_, fake) = places_in(recording), places_in(loops.record(tmp_path / "run.mcap", folder, kind))
    assert change is mirrored or len(places.match(real[0], fake[0])[0]) >= places.MIN_INLIERS
    assert not any(places.verify(rig, place, fake[0]) for place in real.values())

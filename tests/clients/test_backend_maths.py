"""The back end on made-up keyframes, where the truth is exact and each trap can be set on its own."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import slamd

gtsam = pytest.importorskip("gtsam")

import loops  # noqa: E402
from slamd.backend import output, places  # noqa: E402
from slamd.backend.bundle import Step  # noqa: E402
from slamd.backend.graph import PoseGraph  # noqa: E402
from slamd.backend.mapper import Mapper  # noqa: E402

LAP = 24  # keyframes round a circle of 2 m, looking out at a wall 3 to 6 m farther
POINTS = 900
COVARIANCE = np.diag([1e-3] * 3 + [1e-4] * 3)


def rigid(rotation_vector=(0, 0, 0), translation=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(rotation_vector).as_matrix(), translation
    return matrix


RECTIFIED_FROM_LEFT = rigid((0.1, -0.2, 0.15))
RIG = slamd.Rig(640, 480, 400, 410, 320, 240, 0.2, RECTIFIED_FROM_LEFT[:3, :3])
DRIFT = rigid((0.001, 0.003, 0), (0.005, 0.002, 0))


def true_pose(index):
    return rigid((0, 2 * np.pi * index / LAP, 0)) @ rigid(translation=(0, 0, 2)) @ RECTIFIED_FROM_LEFT


def truth(count, first=0):
    return [np.linalg.inv(true_pose(first)) @ true_pose(index) for index in range(first, first + count)]


class World:
    """With `twins`, its second half is a copy of its first."""

    def __init__(self, twins=False):
        self.random = np.random.default_rng(1)
        angle = np.sort(self.random.uniform(0, np.pi if twins else 2 * np.pi, POINTS // (1 + twins)))
        radius = self.random.uniform(5, 8, len(angle)) * np.where(np.arange(len(angle)) % 10, 1, 1e5)  # some stars
        height = radius * self.random.uniform(-0.35, 0.35, len(angle))
        self.xyz = np.column_stack([radius * np.sin(angle), height, radius * np.cos(angle)])
        self.descriptors = self.random.normal(size=(len(angle), 64))
        if twins:
            self.xyz, self.descriptors = (
                np.vstack([self.xyz, self.xyz * (-1, 1, -1)]),
                np.tile(self.descriptors, (2, 1)),
            )

    def see(self, index):
        camera = RECTIFIED_FROM_LEFT @ np.linalg.inv(true_pose(index))
        x, y, z = (self.xyz @ camera[:3, :3].T + camera[:3, 3]).T
        uvu = np.column_stack(
            [RIG.fx * x / z + RIG.cx, RIG.fy * y / z + RIG.cy, RIG.fx * (x - RIG.baseline) / z + RIG.cx]
        )
        seen = np.flatnonzero((z > 0) & (abs(uvu[:, 0] - 320) < 320) & (abs(uvu[:, 1] - 240) < 240))
        noise = self.random.normal(0, 0.05, (len(seen), 3))
        noise[:, 2] += noise[:, 0]  # as in slamd, u right is found from u
        return seen, (uvu[seen] + noise).astype(np.float32)

    def keyframe(self, index, matrix, segment, covariance, id_offset):
        orientation = Rotation.from_matrix(matrix[:3, :3]).as_quat()
        pose = slamd.Pose(slamd.PoseState.TRACKING, matrix[:3, 3], orientation, covariance, 100, segment, True)
        seen, uvu = self.see(index)
        uvu[::7, 2] = np.nan
        uvu[3::20] += self.random.normal(0, 8, uvu[3::20].shape)
        tracks = slamd.Tracks(len(seen), (seen + id_offset).astype(np.uint64), uvu, np.zeros(len(seen), np.uint32))
        seen, uvu = self.see(index)
        descriptors = self.descriptors[seen] + self.random.normal(0, 0.1, (len(seen), 64))
        descriptors = (descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)).astype(np.float32)
        keypoints = slamd.Keypoints(len(seen), uvu[:, :2], *[None] * 5, descriptors)
        stereo = slamd.Stereo(len(seen), np.arange(len(seen)), uvu, None)
        return slamd.Keyframe(index, index * 10**9, index, pose, tracks, keypoints, stereo)

    def frames(self, count, first=0, segment=0, lost_at=None):
        """The odometry drifts. At `lost_at` it is far off, says so, and starts new tracks."""
        matrix, id_offset = np.eye(4), 10**6 * segment
        for index in range(first, first + count):
            covariance = COVARIANCE
            if index > first:
                matrix = matrix @ np.linalg.inv(true_pose(index - 1)) @ true_pose(index) @ DRIFT
            if index == lost_at:
                matrix, covariance = matrix @ rigid((0, 0.6, 0.1), (1, 0.2, 0)), np.eye(6)
                id_offset += POINTS
            keyframe = self.keyframe(index, matrix, segment, covariance, id_offset)
            yield slamd.Frame(index, keyframe.time_ns, None, pose=keyframe.pose, keyframe=keyframe)


def mapped(frames, least_gap=8):
    mapper = Mapper(RIG, least_gap)
    for frame in frames:
        mapper.add(frame)
    mapper.graph.optimise()
    return mapper


def trajectory(mapper):
    return [each for part in mapper.parts() for each in part.trajectory]


def points_of(mapper):
    (part,) = mapper.parts()
    return part.points


def worst_miss(mapper, expected):
    poses = [pose.matrix() for _, pose in trajectory(mapper)]
    assert len(poses) == len(expected)
    return np.abs(np.subtract(poses, expected)).max()


def test_the_adjustment_gives_the_physical_camera_despite_stars_outliers_and_missing_right_matches():
    world = World()
    frames = list(world.frames(10))
    mapper = mapped(frames)
    assert np.abs(frames[-1].pose.matrix() - truth(10)[-1]).max() > 0.03
    assert worst_miss(mapper, truth(10)) < 0.005
    points = points_of(mapper) @ true_pose(0)[:3, :3].T + true_pose(0)[:3, 3]
    nearest_m = np.linalg.norm(points[:, None] - world.xyz, axis=2).min(1)
    assert 200 < len(points) < POINTS and np.quantile(nearest_m, 0.85) < 0.05  # 5% of each of 3 views is wrong


def with_changes(frame, pose=None, tracks=None):
    keyframe = frame.keyframe
    pose, tracks = (
        dataclasses.replace(keyframe.pose, **pose or {}),
        dataclasses.replace(keyframe.tracks, **tracks or {}),
    )
    return dataclasses.replace(frame, pose=pose, keyframe=dataclasses.replace(keyframe, pose=pose, tracks=tracks))


@pytest.mark.parametrize("kept", [1, 2])
def test_a_step_that_the_odometry_is_about_as_sure_of_stands_even_over_a_dropped_keyframe(kept):
    frames = []
    for frame, matrix in zip(World().frames(5), truth(5)):
        orientation, covariance = Rotation.from_matrix(matrix[:3, :3]).as_quat(), np.diag([1e-6] * 3 + [1e-8] * 3)
        frames.append(
            with_changes(frame, {"position": matrix[:3, 3], "orientation": orientation, "covariance": covariance})
        )
    assert worst_miss(mapped(frames[::kept]), truth(5)[::kept]) < 1e-9


def test_the_rigs_error_is_taken_off_the_right_coordinates():
    rotation, offset_px, told, untold = np.array([0.004, -0.003, 0.005]), 0.7, [], []
    for frame in World().frames(5):
        _, v, u_right = (uvu := frame.keyframe.tracks.uvu.copy()).T
        rays = np.column_stack([(u_right - RIG.cx) / RIG.fx, (v - RIG.cy) / RIG.fy, np.ones(len(v))])
        x, y, z = Rotation.from_rotvec(rotation).as_matrix() @ rays.T
        uvu[:, 2] = RIG.fx * x / z + RIG.cx - offset_px
        tracks = {"uvu": uvu, "v_right": RIG.fy * y / z + RIG.cy}
        told.append(with_changes(frame, {"right_rotation": rotation, "disparity_offset": offset_px}, tracks))
        untold.append(with_changes(frame, tracks=tracks))
        np.testing.assert_allclose(told[-1].pose.corrected_uvu(RIG, **tracks), frame.keyframe.tracks.uvu, atol=1e-3)
    assert worst_miss(mapped(told), truth(5)) < 0.005 and worst_miss(mapped(untold), truth(5)) > 0.05


def test_the_lenses_error_is_taken_off_both_images():
    lens, told, untold = np.array([0.3, 0.4, -2, 0.003, -0.012]), [], []
    for frame in World().frames(5):
        ideal = rays = (frame.keyframe.tracks.uvu - (centre := (RIG.cx, RIG.cy, RIG.cx))) / (RIG.fx, RIG.fy, RIG.fx)
        for _ in range(5):
            rays = ideal / (1 + lens[3] + lens[4] * (rays[:, [0, 0, 2]] ** 2 + rays[:, [1]] ** 2))
        uvu = rays * (RIG.fx, RIG.fy, RIG.fx) + centre
        uvu[:, 2] -= lens[0] + lens[1] * rays[:, 2] + lens[2] * rays[:, 2] ** 2
        told.append(with_changes(frame, {"lens_error": lens}, {"uvu": uvu}))
        untold.append(with_changes(frame, tracks={"uvu": uvu}))
        np.testing.assert_allclose(told[-1].pose.corrected_uvu(RIG, uvu), frame.keyframe.tracks.uvu, atol=0.02)
    assert worst_miss(mapped(told), truth(5)) < worst_miss(mapped(untold), truth(5)) / 5


def test_tracks_count_by_their_sigmas():
    random, told, untold = np.random.default_rng(2), [], []
    for frame in World().frames(5):
        tracks = frame.keyframe.tracks
        sigma = np.where(tracks.id[:, None] % 3 == 0, 0.05, 1.0) * np.ones(3)
        noise = random.normal(0, sigma - 0.05)
        uvu = tracks.uvu + noise + noise[:, :1] * (0, 0, 1)
        told.append(with_changes(frame, tracks={"uvu": uvu, "sigma": sigma}))
        untold.append(with_changes(frame, tracks={"uvu": uvu}))
    assert worst_miss(mapped(told), truth(5)) < worst_miss(mapped(untold), truth(5)) / 2


def test_gravity_mends_the_tilt_of_a_lost_stretch():
    body_from_left = rigid((1, 0.5, -0.3), (0.1, 0, 0))
    mapper, frames = Mapper(dataclasses.replace(RIG, body_from_left=body_from_left), 99), []
    for frame in World().frames(8, lost_at=4):
        matrix = rigid((-np.pi / 2, 0, 0)) @ true_pose(frame.index) @ np.linalg.inv(body_from_left)
        body = slamd.Body(
            matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3]).as_quat(), *[None] * 3, True, None, None, 0
        )
        frames.append(with_changes(frame, {"body": body}))
        mapper.add(frames[-1])
    mapper.graph.optimise()

    def tilts(mapper):
        ups = [(true_pose(0) @ pose.matrix())[1, :3] for _, pose in trajectory(mapper)]
        return np.linalg.norm(np.subtract(ups, [true_pose(index)[1, :3] for index in range(8)]), axis=1)

    assert tilts(mapped(frames, 99)).max() > 0.05 and tilts(mapper).max() < 0.003
    assert np.allclose(trajectory(mapper)[0][1].matrix(), np.eye(4))


def test_a_camera_that_stands_still_has_a_map():
    world = World()
    points = points_of(mapped(world.frames(1))) @ true_pose(0)[:3, :3].T + true_pose(0)[:3, 3]
    assert len(points) > 50 and np.median(np.linalg.norm(points[:, None] - world.xyz, axis=2).min(1)) < 0.05


def test_a_loop_mends_a_lost_stretch():
    assert worst_miss(mapped(World().frames(15, lost_at=12)), truth(15)) > 0.5
    mapper = mapped(World().frames(LAP + 2, lost_at=12))
    assert mapper.loops and worst_miss(mapper, truth(LAP + 2)) < 0.01


def test_a_twin_place_passes_the_geometry_and_is_refused_by_the_odometry():
    frames = list(World(twins=True).frames(LAP + 3))
    first, twin = (places.Place.of(frames[i].keyframe.keypoints, frames[i].keyframe.stereo) for i in (0, LAP // 2))
    assert places.verify(RIG, first, twin)
    mapper = mapped(frames)
    assert mapper.loops and loops.loop_misses(mapper, truth(LAP + 3))[:, 0].max() < 0.02


def test_movers_are_left_out_of_a_place():
    keyframes = [frame.keyframe for frame in World().frames(2)]
    before, place = (places.Place.of(keyframe.keypoints, keyframe.stereo) for keyframe in keyframes)
    old, new = places.match(before, place)
    place.uvu[new[:30]] = before.uvu[old[:30]]  # they keep pace with the camera
    step = RECTIFIED_FROM_LEFT @ truth(2)[1] @ np.linalg.inv(RECTIFIED_FROM_LEFT)
    still = places.without_moving_points(RIG, before, place, Step(gtsam.Pose3(step), np.eye(6)))
    assert np.array_equal(still.uvu, np.delete(place.uvu, new[:30], 0))


def test_a_lone_loop_closes_a_drift_that_the_covariance_does_not_explain():
    graph, sure = PoseGraph(), np.eye(6) * 1e-8
    graph.start(gtsam.Pose3())
    for _ in range(LAP):
        graph.extend(Step(gtsam.Pose3(np.linalg.inv(true_pose(0)) @ true_pose(1) @ DRIFT), sure))
    before_m = np.linalg.norm(graph.poses[-1].translation())
    graph.close(0, Step(gtsam.Pose3(), sure))
    assert np.linalg.norm(graph.poses[-1].translation()) < before_m / 10


def test_a_bias_is_not_taken_out_along_the_covariances_widest_axis():
    graph, step = PoseGraph(), rigid((0, 2 * np.pi / LAP, 0), (0, 0, 0.5))
    bias, covariance = rigid(translation=(0, 2e-4, 0)), np.eye(6) * 1e-10
    covariance[4:, 4:] += np.outer((2e-4, 2e-3), (2e-4, 2e-3))  # the length is unsure, and the height a little with it
    graph.start(gtsam.Pose3())
    for _ in range(LAP):
        graph.extend(Step(gtsam.Pose3(step @ bias), covariance))
    graph.close(0, Step(gtsam.Pose3(), np.eye(6) * 1e-10))
    misses = [pose.matrix() - np.linalg.matrix_power(step, key) for key, pose in enumerate(graph.poses)]
    assert np.abs(misses).max() < LAP * 2e-4


@pytest.mark.parametrize(("sigmas", "counts"), [(4, False), (6, True)])
def test_a_loop_counts_only_if_it_shows_more_drift_than_its_own_error(sigmas, counts):
    graph, sigma = PoseGraph(), 1e-3
    graph.start(gtsam.Pose3())
    for _ in range(LAP):
        graph.extend(Step(gtsam.Pose3(truth(2)[1]), np.eye(6) * sigma**2))
    graph.close(0, Step(gtsam.Pose3(rigid(translation=(sigmas * sigma, 0, 0))), np.eye(6) * sigma**2))
    graph.optimise()
    assert graph.poses[-1].x() == pytest.approx(sigmas * sigma * counts, rel=0.1, abs=1e-9)


def test_segments_stay_apart_until_a_loop_joins_them():
    world = World()
    frames = [*world.frames(4), *world.frames(14, first=12, segment=1)]
    apart = mapped(frames[:10])
    assert worst_miss(apart, truth(4) + truth(6, first=12)) < 0.005
    assert [len(part.trajectory) for part in apart.parts()] == [4, 6]
    mapper = mapped(frames)
    assert len(mapper.parts()) == 1
    assert worst_miss(mapper, truth(4) + truth(26)[12:]) < 0.01


def test_an_early_segment_keeps_its_origin_when_a_third_joins_it_to_the_second():
    world = World()
    frames = [*world.frames(3), *world.frames(3, first=9, segment=1), *world.frames(12, segment=2)]
    mapper = mapped(frames, least_gap=3)
    assert worst_miss(mapper, truth(3) + truth(12)[9:] + truth(12)) < 0.01


def test_frames_are_carried_by_their_keyframe_and_dropped_keyframes_do_no_harm():
    frames = list(World().frames(8))
    frames[0], frames[4] = (dataclasses.replace(frames[i], keyframe=None) for i in (0, 4))
    poses = [pose.matrix() for _, pose in trajectory(mapped(frames))]
    assert np.allclose(poses[:2], [frame.pose.matrix() for frame in frames[:2]])
    odometry = np.linalg.inv(frames[3].pose.matrix()) @ frames[4].pose.matrix()
    assert np.allclose(np.linalg.inv(poses[3]) @ poses[4], odometry)
    assert np.abs(np.linalg.inv(poses[1]) @ poses[7] - truth(7, first=1)[-1]).max() < 0.005


def test_frames_that_a_replay_sends_again_change_nothing():
    frames = list(World().frames(5))
    (once,), (again,) = mapped(frames).parts(), mapped(frames[:3] + frames[:4] + frames[2:]).parts()
    assert output.tum(once.trajectory) == output.tum(again.trajectory) and np.array_equal(once.points, again.points)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_seek_in_a_replay_is_no_step(direction):
    """A lap later the camera is at the same place, so the seek would seem a short and therefore a sure step."""
    frames = list(World().frames(LAP + 3))
    for frame in frames[LAP:]:
        frame.keyframe.tracks.id[:] += POINTS
    before, after = [frames[:3], frames[LAP:]][::direction]
    mapper = mapped(before + after, least_gap=3)
    (part,) = mapper.parts()
    assert [time_ns for time_ns, _ in part.trajectory] == [frame.time_ns for frame in frames[:3] + frames[LAP:]]
    poses = np.array([pose.matrix() for _, pose in part.trajectory])
    assert np.abs(np.linalg.inv(poses[0]) @ poses - (truth(3) + truth(3))).max() < 0.005


def test_the_map_keeps_to_the_disparity_limit():
    frames = list(World().frames(4))
    for number, frame in enumerate(frames):
        uvu = frame.keyframe.tracks.uvu
        is_star = frame.keyframe.tracks.id % 10 == 0
        uvu[is_star, 2] = uvu[is_star, 0] - (2.1 if number == 0 else 0.01)  # a wrong match makes it seem near once
    points = points_of(mapped(frames))
    assert len(points) > 100 and np.linalg.norm(points, axis=1).max() < 1.5 * RIG.fx * RIG.baseline / 2


def test_keyframes_with_nothing_in_them_follow_the_odometry():
    world = World()
    world.xyz = world.xyz[:0]
    frames = list(world.frames(4))
    mapper = mapped(frames, least_gap=1)
    assert worst_miss(mapper, [frame.pose.matrix() for frame in frames]) < 1e-9 and points_of(mapper).shape == (0, 3)


@pytest.mark.parametrize("text", ["1403715273.262142977", "0.000000000", "0.000000001", "-0.500000000"])
def test_times_keep_every_nanosecond(text):
    (_, pose), *_ = trajectory(mapped(World().frames(1)))
    assert output.tum([(int(text.replace(".", "")), pose)]).split()[0] == text.encode()


def test_the_index_finds_a_place_from_few_and_changed_descriptors():
    random, index = np.random.default_rng(0), places.Index()
    seen = random.standard_normal((20, 300, 64))

    def place(descriptors):
        units = descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)
        return places.Place(np.zeros((len(units), 3), np.float32), units.astype(np.float16))

    for key, descriptors in enumerate(seen):
        index.add(place(descriptors), key, -1)
    for key, descriptors in enumerate(seen):
        changed = descriptors[:60] + 0.9 * random.standard_normal((60, 64))
        assert index.add(place(changed), len(seen) + key, len(seen) - 1)[:1] == [key]

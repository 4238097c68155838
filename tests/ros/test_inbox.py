"""How the node holds and drops pairs, and shares out the IMU's samples. The clock is the test's, and no ROS runs."""

import threading
from types import SimpleNamespace

import pytest

import harness
import slamd
from slamd.ros.inbox import MAX_PAIRS, Inbox

MS = 1_000_000

pytestmark = pytest.mark.usefixtures("built_library")


def message(time_ms):
    stamp = SimpleNamespace(sec=time_ms // 1000, nanosec=time_ms % 1000 * MS)
    return SimpleNamespace(header=SimpleNamespace(stamp=stamp), time_ms=time_ms)


class Robot:
    """A pair every 50 ms, and a sample every 5 ms."""

    def __init__(self, hold_s=0.05, imu_offset_ms=0):
        self.now_ms, self.imu_offset_ms = 0, imu_offset_ms
        self.inbox = Inbox(hold_s, lambda: self.now_ms / 1000)
        self.inbox.start_pairing(slamd.Pairer())

    def add_pair(self, time_ms):
        for camera in range(2):
            self.inbox.add_image(camera, message(time_ms))

    def add_samples(self, times_ms):
        for time_ms in times_ms:
            self.inbox.add_sample(message(time_ms))

    def run(self, duration_ms):
        end_ms = self.now_ms + duration_ms
        for self.now_ms in range(self.now_ms + 5, end_ms + 1, 5):  # noqa: B020
            self.add_samples([self.now_ms + self.imu_offset_ms])
            if self.now_ms % 50 == 0:
                self.add_pair(self.now_ms)

    def take(self, starts=False, waits=False):
        pair = self.inbox.take_pair(0)
        return pair, pair and [each.time_ms for each in self.inbox.take_samples(pair, pair.time_ns, starts, waits)]

    def track(self, frame_times_ms):
        """Spends so long on each frame. Returns each one's pair, samples and age."""
        frames = []
        for time_ms in frame_times_ms:
            while not (taken := self.take())[0]:
                self.run(5)
            frames.append((*taken, self.now_ms - taken[0].time_ns // MS))
            self.run(time_ms)
        return frames


@pytest.mark.parametrize("frame_ms", [60, 150, 3000])
def test_a_slow_node_drops_old_pairs_and_no_sample(frame_ms):
    robot = Robot()
    pairs, samples, ages_ms = zip(*robot.track([frame_ms] * 100))
    last_ms = pairs[-1].time_ns // MS
    assert [time_ms for taken in samples for time_ms in taken] == list(range(5, last_ms + 1, 5))
    assert all(later.time_ns - pair.time_ns == 50 * MS * (later.skipped + 1) for pair, later in zip(pairs, pairs[1:]))
    assert robot.inbox.dropped_count >= sum(pair.skipped for pair in pairs) == last_ms // 50 - len(pairs) > 0
    assert max(ages_ms[50:]) <= 100  # a period and the hold


def test_a_hiccup_costs_no_pair():
    robot = Robot()
    frames = robot.track([10] * 5 + [900] + [10] * 40)
    assert robot.inbox.dropped_count == 0 and frames[-1][2] == 0


def test_a_node_that_takes_nothing_keeps_few_pairs():
    robot = Robot()
    robot.run(50 * 100)
    assert robot.inbox.dropped_count == 100 - MAX_PAIRS


def test_a_pair_waits_for_the_samples_before_it():
    robot = Robot(hold_s=harness.TIMEOUT_S)
    robot.add_samples([85, 90])
    robot.add_pair(100)
    late = threading.Timer(0.01, robot.add_samples, [[95, 100, 105]])
    late.start()
    assert robot.take(waits=True)[1] == [85, 90, 95, 100]
    late.join()


@pytest.mark.parametrize(("hold_s", "silence_ms"), [(0.001, 0), (10 * harness.TIMEOUT_S, 1001)])
def test_the_wait_ends_and_a_silent_imu_gets_none(hold_s, silence_ms):
    robot = Robot(hold_s)
    robot.add_samples([90])
    robot.now_ms = silence_ms
    robot.add_pair(100)
    assert robot.take(waits=True)[1] == [90]


def test_a_segment_starts_with_half_a_second_of_its_own_lap():
    robot = Robot()
    robot.add_samples(range(1000, 3100, 100))
    robot.add_pair(2800)
    assert robot.take(starts=True)[1] == list(range(2300, 2900, 100))
    robot.add_samples(range(1000, 1400, 100))
    robot.add_pair(1200)
    assert robot.take(starts=True)[1] == [1000, 1100, 1200]


@pytest.mark.parametrize("last_samples", [[], [5040]])
def test_a_laps_last_pair_takes_no_sample_of_the_next_lap(last_samples):
    robot = Robot()
    robot.add_samples([4990, 5000, *last_samples, 80, 90, 100])
    for time_ms in (5000, 5050, 100):
        robot.add_pair(time_ms)
    assert [robot.take(starts)[1] for starts in (True, False, True)] == [[4990, 5000], last_samples, [80, 90, 100]]


@pytest.mark.parametrize("stray_ms", [0, 9000])
def test_a_stray_stamp_holds_up_no_other_sample(stray_ms):
    robot = Robot()
    robot.add_samples([5050, 5080, stray_ms, 5090, 5100, 5105])
    for time_ms in (5050, 5100):
        robot.add_pair(time_ms)
    assert [robot.take()[1] for _ in range(2)] == [[5050], [5080, stray_ms, 5090, 5100]]


def test_samples_of_another_clock_still_reach_the_library():
    assert all(samples for _, samples, _ in Robot(imu_offset_ms=10**6).track([10] * 60)[-10:])


def test_a_queued_pair_has_the_camera_info_of_its_own_time():
    robot = Robot(hold_s=0.001)
    for time_ms in (50, 100):
        robot.add_pair(time_ms)
        robot.inbox.add_info(0, message(time_ms))
    robot.inbox.add_info(1, message(0))
    pair = robot.inbox.take_pair(0)
    assert [robot.inbox.info_of(pair, camera).time_ms for camera in range(2)] == [50, 0]


def test_each_image_gets_the_nearest_depth_which_may_serve_two():
    inbox = Inbox(0)
    inbox.start_pairing(slamd.Pairer(is_depth=True))
    lefts, depths = (100, 132, 166, 196, 232, 300, 366), (100, 120, 140, 182, 222, 243, 364)
    for time_ms, camera in sorted([(each, 0) for each in lefts] + [(each, 1) for each in depths]):
        inbox.add_image(camera, message(time_ms))
    pairs = [[image.message.time_ms for image in pair.images] for pair in iter(lambda: inbox.take_pair(0), None)]
    assert pairs == [[100, 100], [132, 140], [166, 182], [196, 182], [232, 222], [366, 364]]
    assert inbox.unpaired_count == 1


def test_one_side_may_be_ahead_and_lose_images():
    robot = Robot()
    robot.add_pair(0)
    for camera, times_ms in enumerate([(50, 100, 150, 200), (51, 201)]):
        for time_ms in times_ms:
            robot.inbox.add_image(camera, message(time_ms))
    pairs = [robot.inbox.take_pair(0) for _ in range(3)]
    found = [([image.message.time_ms for image in pair.images], pair.skipped) for pair in pairs]
    assert found == [([0, 0], 0), ([50, 51], 0), ([200, 201], 2)] and robot.inbox.unpaired_count == 2

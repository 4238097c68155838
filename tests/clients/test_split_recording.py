"""record.split_mib and record.keep_mib, and every reader of the parts."""

import os
import resource
import shutil

import c_probe
import pytest

import controlling
import harness
import recordings
import slamd

COUNT, MIB = 16, 1 << 20
TOPICS = ["pose", "pyramid", "images"]
SPLIT = "--set=record.split_mib=1"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    settings = harness.settings({"surf.enabled": False})
    return [*controlling.dataset(tmp_path_factory.mktemp("wall"), COUNT), *settings, *recordings.topics(TOPICS)]


@pytest.fixture(scope="module")
def recorded(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    run = harness.play(*dataset, "--record", folder / "run.mcap", SPLIT, topics=TOPICS)
    assert run.exit_code == 0, run.stderr
    return folder, run


@pytest.fixture
def folder(recorded, tmp_path):
    return shutil.copytree(recorded[0], tmp_path / "parts")


def parts(folder):
    return sorted(folder.glob("run_part_*.mcap"))


def indices_in(part):
    return harness.indices(recordings.read(part), "pose")


def test_each_part_is_a_whole_recording_and_no_frame_is_missing(recorded):
    folder, run = recorded
    assert [path.name for path in sorted(folder.iterdir())][:3] == [f"run_part_00000{n}.mcap" for n in range(3)]
    frames = []
    for part in parts(folder):
        first, *own, last = recordings.read(part)
        assert part.stat().st_size <= MIB and first.value.frames_published == len(frames) // len(TOPICS)
        frames += own
        assert last.value.frames_published == len(frames) // len(TOPICS)
        assert last.value.state == (last.value.FINISHED if part == parts(folder)[-1] else last.value.STOPPED)
        assert [frame.index for frame in slamd.read(part)] == indices_in(part)
        assert recordings.info(part)["frames"] == len(own) // len(TOPICS)
    assert frames == recordings.per_frame(run.messages)


@pytest.mark.parametrize("name", ["", "run.mcap"], ids=["the folder", "record.path"])
def test_the_parts_are_one_run_to_every_reader(recorded, name):
    path, run = recorded[0] / name, recorded[1]
    replayed = recordings.replay(path)
    assert replayed.exit_code == 0 and recordings.per_frame(replayed.messages) == recordings.per_frame(run.messages)
    assert [session.state for session in replayed.on("session")][-2:] == [1, 2]
    info = recordings.info(path)
    assert (info["frames"], info["files"], info["session"]["state"]) == (COUNT, len(parts(recorded[0])), "finished")
    assert (info["duration_ns"], info["frames_lost"]) == (run.on("pose")[-1].frame.time_ns, 0)
    with slamd.read(path) as stream:
        assert [(frame.index, frame.missing, frame.jumped) for frame in stream] == [
            (n, (), False) for n in range(COUNT)
        ]
        assert stream.session.state is slamd.SessionState.FINISHED
    frames, end = c_probe.read(path)
    assert {frame["index"]: frame["parts"] for frame in frames} == c_probe.parts_by_index(run.messages)
    assert end["status"] == "FINISHED"
    again = harness.play(path, "--device=cpu", "--set=surf.enabled=false", topics=["pose"])
    assert again.bodies("pose") == run.bodies("pose"), again.stderr


def test_a_replay_seeks_across_parts_and_needs_no_descriptor_for_each(recorded, socket_path, tmp_path):
    with controlling.run(socket_path, "replay", recorded[0], "--paused") as run:
        for index in (COUNT - 1, 1):
            run.do("seek", index=index)
            run.do("step")
            assert run.indices(1) == [index]
    for number in range(60):
        (tmp_path / f"run_part_{number:06}.mcap").symlink_to(parts(recorded[0])[0])
    result = harness.command("info", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30)))
    assert result.returncode == 0 and "in 60 files" in result.stdout, result.stderr


def spoil_frames(part):
    """All but the last Session, which has a chunk of its own."""
    data = bytearray(part.read_bytes())
    for offset in [offset for opcode, offset in recordings.records(data) if opcode == recordings.CHUNK][:-1]:
        data[offset + 500] ^= 0xFF
    part.write_bytes(data)


HARMS = {
    "spoilt": spoil_frames,
    "missing": lambda part: part.unlink(),
    "cut": lambda part: part.write_bytes(part.read_bytes()[:200]),
    "empty": lambda part: part.write_bytes(b""),
}


@pytest.mark.parametrize(("harm", "place"), [*((harm, 1) for harm in HARMS), ("cut", -1), ("empty", -1)])
def test_a_harmed_part_costs_only_its_frames_and_no_reader_hides_that(folder, harm, place):
    left = sorted(set(range(COUNT)) - set(indices_in(parts(folder)[place])))
    HARMS[harm](parts(folder)[place])
    assert recordings.info(folder, 3)["frames"] == len(left)
    replayed = recordings.replay(folder)
    assert (harness.indices(replayed.messages, "pose"), replayed.exit_code) == (left, 0 if place == -1 else 3)
    frames, end = c_probe.read(folder)
    assert ([frame["index"] for frame in frames], end["status"]) == (left, "DAMAGED")
    frames = []
    with pytest.raises(slamd.Damaged, match="run_part_"):
        frames.extend(slamd.read(folder))
    assert [frame.index for frame in frames] == left


@pytest.mark.parametrize(("name", "words"), [("other.mcap", "several recordings"), (None, "another run")])
def test_two_runs_are_not_read_as_one(folder, name, words):
    shutil.copyfile(recordings.VERSION_1, folder / name if name else parts(folder)[1])
    result = harness.command("info", folder)
    assert result.returncode == 3 and words in result.stderr
    with pytest.raises(slamd.InputError, match=words):
        list(slamd.read(folder))


def test_only_the_runs_own_oldest_files_are_deleted(dataset, tmp_path, socket_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    others = [folder / name for name in ("run_000000.mcap", "old_part_000000.mcap", "run_part_000000.mcap.txt")]
    for path in others:
        path.write_bytes(bytes(MIB))
    flags = ["--record", folder / "run.mcap", SPLIT, "--set=record.keep_mib=3", "--set=source.loop=true", "--paused"]
    with controlling.run(socket_path, *dataset, *flags) as run:
        for round_number in range(10):
            run.do("step", count=5)
            run.remote.until(lambda status: status["frames_pending"] == status["queues"]["record"] == 0)
            assert sum(part.stat().st_size for part in parts(folder) if part not in others) <= 3 * MIB
            if round_number == 0:
                others.append(parts(folder)[0].rename(folder / "saved.mcap"))
                others.append(shutil.copyfile(others[0], folder / "run_part_000000.mcap"))
        run.do("stop")
        run.finish("STOPPED")
    assert all(path.exists() for path in others)
    others[-1].unlink()
    kept = [frame.index for frame in slamd.read(folder / "run.mcap")]
    assert kept == list(range(kept[0], 50)) and 6 <= len(kept) < 30
    assert harness.indices(recordings.replay(folder / "run.mcap").messages, "pose") == kept


def test_earlier_parts_are_replaced_only_when_asked_and_never_as_an_input(dataset, folder):
    before = {part: part.read_bytes() for part in parts(folder)}
    del before[parts(folder)[0]]
    parts(folder)[0].unlink()
    flags = [SPLIT, "--set=source.count=2"]
    for arguments, words in [
        (dataset, "--overwrite"),
        ([folder / "run.mcap", "--overwrite"], "an input"),
        ([folder, "--overwrite"], "an input"),
    ]:
        result = recordings.record(folder / "run.mcap", *arguments, SPLIT)
        assert result.returncode == 5 and words in result.stderr, result.stderr
        assert {part: part.read_bytes() for part in parts(folder)} == before
    waiting = ["--endpoint", harness.free_endpoint(), "--wait-for=1", "--record", folder / "run.mcap", "--overwrite"]
    with harness.Process(*dataset, *flags, *waiting, "--device=cpu") as frameless:
        frameless.wait_for_log("waiting for 1 subscriber")
        frameless.popen.terminate()
        assert frameless.wait() == 0
    assert {part: part.read_bytes() for part in parts(folder)} == before
    assert recordings.record(folder / "run.mcap", *dataset, *flags, "--overwrite").returncode == 0
    assert [frame.index for frame in slamd.read(folder)] == [0, 1]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_replacing_linked_parts_leaves_their_archive_alone(dataset, folder, tmp_path, link):
    archive = folder.rename(tmp_path / "archive")
    before = {part: part.read_bytes() for part in parts(archive)}
    folder.mkdir()
    for part in before:
        link(part, folder / part.name)
    arguments = folder / "run.mcap", *dataset, SPLIT, "--set=source.count=2", "--overwrite"
    result = recordings.record(*arguments)
    assert result.returncode == 5 and "run_part_000000.mcap' is a link" in result.stderr, result.stderr
    parts(folder)[0].unlink()
    assert recordings.record(*arguments).returncode == 0 and len(list(slamd.read(folder))) == 2
    assert {part: part.read_bytes() for part in parts(archive)} == before


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("run.mcap", {"record.keep_mib": 5}, "record.split_mib"),
        ("run.mcap", {"record.keep_mib": 5, "record.split_mib": 6}, "no larger"),
        ("", {"record.split_mib": 1}, "ends in .mcap"),
    ],
)
def test_limits_that_cannot_work_are_refused(tmp_path, name, settings, words):
    result = recordings.record(tmp_path / name, *harness.settings(settings))
    assert result.returncode == 2 and words in result.stderr

"""--record never harms a file unasked, and a full disk leaves one that can be read."""

import os
import resource
import signal
import subprocess

import pytest

import controlling
import harness
import noise
import recordings

Session = harness.schema().Session
OLD = b"an earlier file"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


@pytest.fixture
def dataset(tmp_path):
    return noise.dataset(tmp_path / "noise", count=12)


def size_limit(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_an_existing_file_is_replaced_only_when_asked(path, dataset):
    path.write_bytes(OLD * 100_000)
    result = recordings.record(path, *dataset)
    assert result.returncode == 5
    assert "--overwrite" in result.stderr
    assert path.read_bytes() == OLD * 100_000
    assert recordings.record(path, *dataset, "--overwrite").returncode == 0
    assert recordings.info(path)["frames"] == 12


@pytest.mark.parametrize("name", ["noise/left/3.pgm", "link", "rig.yaml"])
def test_an_input_is_never_replaced(tmp_path, dataset, name):
    (tmp_path / "link").symlink_to(tmp_path / "noise/right/0.pgm")
    (tmp_path / "rig.yaml").write_text("threads: 2\n")
    before = (tmp_path / name).read_bytes()
    result = recordings.record(tmp_path / name, tmp_path / "rig.yaml", *dataset, "--overwrite")
    assert result.returncode == 5
    assert "input" in result.stderr
    assert (tmp_path / name).read_bytes() == before


def test_a_recording_that_is_the_input_is_never_replaced(path, dataset):
    assert recordings.record(path, *dataset, *recordings.topics(["images"])).returncode == 0
    before = path.read_bytes()
    result = recordings.record(path, path, "--overwrite")
    assert result.returncode == 5
    assert "an input of this run" in result.stderr
    assert path.read_bytes() == before


def test_an_earlier_recording_in_the_dataset_can_be_replaced(tmp_path, dataset):
    path = tmp_path / "noise" / "run.mcap"
    for count in (3, 2):
        result = recordings.record(path, *dataset, "--overwrite", f"--set=source.count={count}")
        assert result.returncode == 0, result.stderr
        assert recordings.info(path)["frames"] == count


def test_two_writers_never_share_a_file(path, dataset):
    assert "trajectory" in recordings.record(path, *dataset, "--overwrite", "--trajectory", path).stderr
    with harness.Process(*dataset, *recordings.QUIET, "--speed=0.001", "--record", path) as first:
        first.wait_for_log("; recording")
        result = recordings.record(path, *dataset, "--overwrite")
    assert result.returncode == 5
    assert "in use" in result.stderr


def test_check_neither_leaves_a_file_nor_destroys_one(path, dataset):
    check = ["check", *dataset, *recordings.QUIET, "--record", path]
    assert f"to {path}" in harness.command(*check).stdout
    assert not path.exists()
    path.write_bytes(OLD)
    assert harness.command(*check).returncode == 5
    assert f"to {path}" in harness.command(*check, "--overwrite").stdout
    assert path.read_bytes() == OLD


def test_a_run_without_a_frame_spares_the_old_file(path, dataset):
    path.write_bytes(OLD)
    flags = [*dataset, "--device=cpu", "--endpoint", harness.free_endpoint(), "--wait-for=1", "--overwrite"]
    other = path.with_name("other.mcap")
    with harness.Process(*flags, "--record", path) as waiting:
        waiting.wait_for_log("waiting for 1 subscriber")
        assert harness.command(*flags, "--record", other).returncode == 5
        assert not other.exists()
        other.write_bytes(OLD)
        assert harness.command(*flags, "--record", other).returncode == 5
        waiting.popen.send_signal(signal.SIGINT)
        assert waiting.wait() == 0
    assert path.read_bytes() == other.read_bytes() == OLD


@pytest.mark.parametrize(("name", "cause"), [("no/run.mcap", "No such file"), (".", "a folder"), ("pipe", "a pipe")])
def test_a_place_that_cannot_take_a_file_is_refused(tmp_path, dataset, name, cause):
    os.mkfifo(tmp_path / "pipe")
    result = recordings.record(tmp_path / name, *dataset, "--overwrite")
    assert result.returncode == 5
    assert cause in result.stderr


def assert_is_start_of_failed_run(path, stderr):
    messages = recordings.read(path)
    indices = harness.indices(messages, "pose")
    assert indices == harness.indices(messages, "features") == list(range(len(indices))) != []
    assert f"It has the first {len(indices)} frames" in stderr
    assert messages[-1].value.state == Session.FAILED
    assert recordings.info(path)["frames"] == len(indices)
    return messages


@pytest.mark.parametrize("loops", [True, False], ids=["in mid-run", "at the very end"])
def test_a_file_size_limit_fails_the_session_and_leaves_a_whole_file(path, dataset, loops):
    assert recordings.record(path, *dataset).returncode == 0
    limit = path.stat().st_size - 1
    flags = ["--device=cpu", f"--set=source.loop={loops}", "--record", path, "--overwrite"]
    run = harness.play(*dataset, *flags, topics=recordings.DEFAULT_TOPICS, **size_limit(limit))
    assert run.exit_code == 5
    assert "File too large" in run.stderr and "File too large" in run.on("session")[-1].error
    messages = assert_is_start_of_failed_run(path, run.stderr)
    assert messages[-1] == run.messages[-1]
    kept = recordings.per_frame(messages)
    assert kept == recordings.per_frame(run.messages)[: len(kept)]
    assert path.stat().st_size > limit / 2


def test_a_paused_run_fails_as_soon_as_its_recording_does(path, dataset, socket_path):
    assert recordings.record(path, *dataset, "--set=source.count=3").returncode == 0
    limit = size_limit(path.stat().st_size - 1)
    with controlling.run(
        socket_path, *dataset, "--device=cpu", "--paused", "--record", path, "--overwrite", **limit
    ) as run:
        run.do("step", count=3)
        assert run.subscriber.receive_all(run.slamd)[-1].value.state == Session.FAILED
        assert run.slamd.wait() == 5
    assert_is_start_of_failed_run(path, run.slamd.stderr)


def test_a_full_disk_leaves_a_whole_file(path, tmp_path, dataset):
    disk = tmp_path / "disk"
    disk.mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=600k tmpfs "$0"'
    if subprocess.run([*private, mount, disk], capture_output=True, check=False).returncode != 0:
        pytest.skip("this user cannot mount a small tmpfs")
    script = f'{mount}; "$@" --record "$0/run.mcap"; code=$?; cp "$0/run.mcap" "$0/.."; exit $code'
    words = [*private, script, disk, harness.SLAMD, *dataset, *recordings.QUIET, "--set=source.loop=true"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=harness.TIMEOUT_S, check=False)
    assert result.returncode == 5
    assert "No space left" in result.stderr
    assert_is_start_of_failed_run(path, result.stderr)


def test_a_disk_with_no_room_at_all_fails_the_run(path, dataset):
    run = harness.play(*dataset, "--device=cpu", "--record=/dev/full")
    assert (run.exit_code, run.on("session")[-1].state) == (5, Session.FAILED)
    assert "No space left" in run.stderr
    assert recordings.record(path, *dataset, **size_limit(10)).returncode == 5
    assert not path.exists()

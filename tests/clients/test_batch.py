"""slamd-batch as a user runs it: on its own cluster, and on a real scheduler with workers on loopback."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import bags
import forked
import harness
import noise
import recordings
import slamd

RIG = "camera: {fx: 100, fy: 100, cx: 47.5, cy: 31.5, baseline: 0.1}\n"
BATCH = [sys.executable, "-c", "import sys; from slamd.batch.cli import main; sys.exit(main())"]
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]

# Plays the first job that it gets at a crawl, and says who runs it.
SLOW_ONCE = """
if mkdir "$HERE/slow" 2>/dev/null; then
    echo $$ $PPID > "$HERE/slow/new" && mv "$HERE/slow/new" "$HERE/slow/pids"
    exec "$REAL" "$@" --speed=0.02 --set=source.loop=true
fi
exec "$REAL" "$@"
"""
# Holds the physical GPU that it is given until TOGETHER jobs have started, and notes any clash.
GPU_USER = """
for word; do
    case $word in --device=*) device=${word#*=} ;; --set=threads=*) threads=${word##*=} ;; esac
done
gpu=$device
case $device,$CUDA_VISIBLE_DEVICES in
    cuda:*,?*) gpu=cuda:$(echo "$CUDA_VISIBLE_DEVICES" | cut -d, -f$((${device#*:} + 1))) ;;
    cpu,*) gpu=cpu$$ ;;
esac
mkdir "$HERE/busy-$gpu" || echo "$gpu" >> "$HERE/clashes"
echo "$gpu $threads $PPID" >> "$HERE/starts"
until [ "$(wc -l < "$HERE/starts")" -ge TOGETHER ]; do sleep 0.05; done
"$REAL" "$@" --device=cpu
rmdir "$HERE/busy-$gpu"
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A current folder with rig.yaml, where slamd is on PATH and finds no GPU."""
    monkeypatch.chdir(tmp_path)
    for name, variable in (("no-drivers", "OCL_ICD_VENDORS"), ("tmp", "TMPDIR")):
        Path(name).mkdir()
        monkeypatch.setenv(variable, str(tmp_path / name))
    monkeypatch.setenv("PATH", f"{harness.SLAMD.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(harness.ROOT / "clients/python"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    Path("rig.yaml").write_text(RIG)


def datasets(*names, count=4):
    for extra, name in enumerate(names):
        noise.dataset(Path(name), count + extra)
    return ["rig.yaml", *names]


def batch(*arguments, exit_code=0):
    result = forked.run("batch", *arguments)
    assert result.returncode == exit_code and "Traceback" not in result.stderr, result.stdout + result.stderr
    return result


def rows(path="batch/results.csv"):
    with open(path, newline="", errors="surrogateescape") as file:
        return list(csv.DictReader(file))


def statuses():
    return [row["status"] for row in rows()]


def wait_until(condition):
    deadline = time.monotonic() + harness.TIMEOUT_S
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def is_dead(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def partials():
    return list(Path("batch/.slamd-batch").glob("partial-*/*"))


def stand_in(body, devices=()):
    """The flag for a slamd that lists these devices, and runs `body` for a job."""
    entries = [
        {"selector": selector, "name": name, "platform": platform, "type": kind, "usable": usable}
        for selector, name, platform, kind, usable in devices
    ]
    Path("devices.json").write_text(json.dumps(entries))
    Path("stand-in").write_text(
        f"#!/bin/sh\nHERE='{Path.cwd()}' REAL='{harness.SLAMD}'\n"
        f'case $1 in devices) exec cat "$HERE/devices.json" ;; check) exec "$REAL" "$@" ;; esac\n{body}'
    )
    Path("stand-in").chmod(0o755)
    return "--slamd=./stand-in"


def slow_job():
    """The ids of the crawling slamd and its parent, once it has written some frames."""
    wait_until(Path("slow/pids").exists)
    pid, parent = map(int, Path("slow/pids").read_text().split())
    record = next(word for word in wait_until(psutil.Process(pid).cmdline) if word.startswith("--record="))
    partial = Path(record.partition("=")[2])
    wait_until(
        lambda: partial.exists() and json.loads(harness.command("info", partial, "--json").stdout or "{}").get("frames")
    )
    return pid, parent


@contextlib.contextmanager
def started(*words, **options):
    with subprocess.Popen(words, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def batch_started(*arguments):
    in_background = ["env", "--ignore-signal=INT", *BATCH]  # as a script's job is
    return started(*in_background, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@contextlib.contextmanager
def cluster(*workers):
    """Each worker is its flags and its CUDA_VISIBLE_DEVICES. Gives the batch's flag and the processes."""
    from distributed import Client

    address = harness.free_endpoint()
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(started(*DASK, "scheduler", *LOOPBACK, "--port", address.split(":")[2]))]
        for flags, visible in workers:
            words = [*DASK, "worker", address, *LOOPBACK, "--no-nanny", "--memory-limit=0", *flags.split()]
            processes.append(stack.enter_context(started(*words, env={**os.environ, "CUDA_VISIBLE_DEVICES": visible})))
        with Client(address, timeout=harness.TIMEOUT_S, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == len(workers))
        yield f"--scheduler={address}", processes


def per_frame(path):
    return recordings.per_frame(recordings.read(Path(path)))


def single_run(*arguments):
    result = recordings.record(Path("single.mcap"), "--overwrite", *arguments)
    assert result.returncode == 0, result.stderr
    return per_frame("single.mcap")


def test_a_real_cluster_with_a_worker_killed_midway_gives_the_bytes_of_single_runs():
    inputs = ["rig.yaml", "a/00", "b/00", "c.bag"]
    bags.write_folder(Path("a/00"), range(8))
    bags.write_folder(Path("b/00"), range(3, 12))
    bags.write(Path("c"), "ros1", bags.pairs(range(5, 15)))
    with cluster(("--nthreads=1", ""), ("--nthreads=2", "")) as (scheduler, (_, *workers)):
        with batch_started(*inputs, scheduler, stand_in(SLOW_ONCE), "--sweep=surf.max_features=20,60") as process:
            pid, parent = slow_job()
            (victim,) = [worker for worker in workers if worker.pid == parent]
            for path in Path("batch").glob("*.mcap"):
                assert recordings.info(path)["session"]["state"] == "finished"
            victim.kill()
            wait_until(lambda: is_dead(pid))
            _, log = process.communicate(timeout=harness.TIMEOUT_S)
    assert process.returncode == 0 and len(re.findall("retrying .* was lost", log)) == 1, log
    assert [row["frames"] for row in rows()] == ["8", "8", "9", "9", "10", "10"]
    for row in rows():
        single = single_run("rig.yaml", row["input"], f"--set=surf.max_features={row['surf.max_features']}")
        assert {message.topic for message in single} == set(recordings.DEFAULT_TOPICS)
        assert per_frame(row["recording"]) == single
    assert len(list(Path("batch").glob("*.mcap"))) == 6 and not partials()


def test_jobs_end_with_their_batch_and_a_batch_with_its_scheduler():
    arguments = [*datasets("a"), stand_in(SLOW_ONCE)]
    with cluster(("--nthreads=1", "")) as (scheduler, (server, worker)):
        with batch_started(*arguments, scheduler) as process:
            pid, _ = slow_job()
            assert "another batch is writing" in batch(*arguments, exit_code=5).stderr
        wait_until(lambda: is_dead(pid))
        (leftover,) = partials()
        assert worker.poll() is None
        shutil.rmtree("slow")
        with batch_started(*arguments, scheduler) as process:
            pid, _ = slow_job()
            assert not leftover.exists()
            server.kill()
            table, _ = process.communicate(timeout=harness.TIMEOUT_S)
        assert process.returncode == 1 and "the scheduler was lost" in table and not partials()


def test_a_scheduler_without_workers_ends_the_batch():
    with cluster() as (scheduler, _):
        assert "no worker came" in batch(*datasets("a"), scheduler, "--wait=0", exit_code=1).stdout


def test_ctrl_c_keeps_what_is_done_and_the_next_batch_does_the_rest():
    arguments = [*datasets("a", "b"), stand_in(SLOW_ONCE), "--jobs=2"]
    with batch_started(*arguments) as process:
        pid, _ = slow_job()
        wait_until(lambda: list(Path("batch").glob("*.mcap")))
        assert not psutil.Process(process.pid).net_connections() and not psutil.Process(pid).net_connections()
        process.send_signal(signal.SIGINT)
        table, log = process.communicate(timeout=harness.TIMEOUT_S)
    assert process.returncode == 130 and "stopped" in table
    assert all(line.startswith("slamd-batch: ") for line in log.splitlines()), log
    wait_until(lambda: is_dead(pid))
    assert sorted(statuses()) == ["done", "stopped"] and len(list(Path("batch").glob("*.mcap"))) == 1 and not partials()
    batch(*arguments)
    assert sorted(statuses()) == ["done", "skipped"]


def test_a_slamd_that_was_stopped_is_not_finished_and_a_terminal_shows_its_frames():
    ours, theirs = os.openpty()
    words = [*BATCH, *datasets("a"), stand_in(SLOW_ONCE)]
    with open(ours, "rb", 0) as terminal, started(*words, stderr=theirs) as process:
        os.close(theirs)
        pid, _ = slow_job()
        shown = b""
        while not re.search(rb"\r\x1b\[K\[0/1\] a \d", shown):
            shown += terminal.read(4096)
        os.kill(pid, signal.SIGTERM)
        with contextlib.suppress(OSError):
            while news := terminal.read(4096):
                shown += news
        assert process.wait(harness.TIMEOUT_S) == 0 and b"retrying a: slamd did not finish" in shown
    (row,) = rows()
    assert per_frame(row["recording"]) == single_run("rig.yaml", "a")
    log = Path(row["log"]).read_bytes()
    assert b"slamd: stopped" in log and b"slamd: finished" in log and b"\x1b" not in log


def test_a_slamd_that_always_dies_uses_up_its_retries():
    result = batch(*datasets("a"), stand_in('echo >> "$HERE/tries"; kill -KILL $$'), "--retries=1", exit_code=1)
    assert "slamd did not finish: Killed" in result.stdout and Path("tries").read_text() == "\n\n"


GPUS = [
    ("cuda:0", "NVIDIA A", "", "gpu", True),
    ("cuda:1", "NVIDIA A", "", "gpu", True),
    ("cuda:2", "NVIDIA Old", "", "gpu", False),
    *((f"opencl:NVIDIA:gpu:{index}", "NVIDIA A", "NVIDIA CUDA", "gpu", True) for index in (0, 1)),
    ("opencl:NVIDIA:gpu:2", "NVIDIA Old", "NVIDIA CUDA", "gpu", True),
    ("opencl:Intel:gpu:0", "Arc", "Intel(R) OpenCL", "gpu", True),
    ("opencl:rusticl:gpu:0", "Arc", "rusticl", "gpu", True),
    ("cpu:avx2", "EPYC", "", "cpu", True),
    ("opencl:Portable:cpu:0", "EPYC", "Portable Computing Language", "cpu", True),
]


def starts():
    assert not Path("clashes").exists()
    return [line.split() for line in Path("starts").read_text().splitlines()]


@pytest.mark.parametrize(
    ("config", "expected"),
    [("", {"cuda:0", "cuda:1", "opencl:NVIDIA:gpu:2", "opencl:Intel:gpu:0"}), ("Device: [cuda:1, cpu]", {"cuda:1"})],
)
def test_each_physical_gpu_has_one_job_at_a_time(monkeypatch, config, expected):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    Path("rig.yaml").write_text(RIG + config)
    program = stand_in(GPU_USER.replace("TOGETHER", str(len(expected))), GPUS)
    batch(*datasets("a"), program, "--jobs=9", "--sweep=surf.threshold=1,2,3,4,5,6")
    assert len(starts()) == 6 and {gpu for gpu, _, _ in starts()} == expected


def test_two_batches_take_turns_at_a_gpu(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    body = 'flock -n "$HERE/gpu" true || exit 9; exec 9> "$HERE/gpu"; flock 9; set -- "$@" --device=cpu' + SLOW_ONCE
    arguments = [*datasets("a"), stand_in(body, GPUS[:1])]
    with batch_started(*arguments) as first:
        slow_job()
        with batch_started(*arguments, "--out=second") as second:
            assert any("started a on cuda:0" in line for line in second.stderr)
            time.sleep(1)  # for a job that does not wait to show itself
            first.send_signal(signal.SIGINT)
            assert second.wait(harness.TIMEOUT_S) == 0, second.stdout.read()


def test_workers_keep_to_their_gpus_and_take_turns_at_a_shared_one():
    workers = [("--resources=GPU=2", "5,7,9"), ("--resources=GPU=1", "7"), ("", "3")]
    with cluster(*((f"--nthreads=4 {flags}", visible) for flags, visible in workers)) as (scheduler, processes):
        program = stand_in(GPU_USER.replace("TOGETHER", "3"), GPUS[:2] + GPUS[6:])
        batch(*datasets("a"), scheduler, program, "--sweep=surf.threshold=1,2,3,4,5,6,7,8")
    allowed = [r"cuda:[57] 2", r"cuda:7 4", r"cpu\d+ 4"]
    patterns = {str(process.pid): pattern for process, pattern in zip(processes[1:], allowed)}
    assert len(starts()) == 8 and all(re.fullmatch(patterns[pid], f"{gpu} {threads}") for gpu, threads, pid in starts())
    assert {"cuda:5", "cuda:7"} < {gpu for gpu, _, _ in starts()}


def test_only_what_is_finished_is_skipped_and_only_our_own_files_are_replaced():
    arguments = datasets("same", "image", "cut", "gone", "foreign", "other-run")
    noise.write_pgm(Path("mask.pgm"), noise.image(0, 96, 64))
    Path("rig.yaml").write_text(RIG + "camera.mask: mask.pgm")
    batch(*arguments)
    first = rows()
    assert "0 of 6 jobs to run" in batch(*arguments).stderr
    assert rows() == [{**row, "status": "skipped"} for row in first]

    _, _, cut, gone, foreign, other = (Path(row["recording"]) for row in first)
    before = os.stat("image/left/2.pgm")
    noise.write_pgm(Path("image/left/2.pgm"), noise.image(99, 96, 64))
    os.utime("image/left/2.pgm", ns=(before.st_atime_ns, before.st_mtime_ns))
    os.truncate(cut, cut.stat().st_size - 100)
    gone.unlink()
    foreign.write_text("mine")
    single_run("rig.yaml", "other-run")
    shutil.copy("single.mcap", other)
    assert foreign.name in batch(*arguments, exit_code=5).stderr
    assert foreign.read_text() == "mine" and not gone.exists()
    foreign.write_text("")
    assert other.name in batch(*arguments, exit_code=5).stderr
    assert other.read_bytes() == Path("single.mcap").read_bytes()
    other.unlink()
    cut_content = cut.read_bytes()
    batch(*arguments)
    assert statuses() == ["skipped", *["done"] * 5]
    assert Path(f"batch/earlier/{cut.stem}-1.mcap").read_bytes() == cut_content
    assert rows("batch/earlier/results-1.csv") == first

    noise.write_pgm(Path("mask.pgm"), noise.image(1, 96, 64))
    batch("rig.yaml", "same")
    assert statuses() == ["done"]
    Path("rig.yaml").write_text(RIG + "surf.threshold: 5")
    batch("rig.yaml", "same")
    assert statuses() == ["done"] and per_frame(first[0]["recording"]) == single_run("rig.yaml", "same")
    batch("rig.yaml", "same", "--set=surf.length=128")
    assert statuses() == ["done"] and rows()[0]["recording"] != first[0]["recording"]


def test_an_edited_table_needs_overwrite_and_an_input_is_never_the_table():
    arguments = datasets("a")
    batch(*arguments)
    edited = Path("batch/results.csv").read_text() + "my notes\n"
    Path("batch/results.csv").write_text(edited)
    assert "give --overwrite" in batch(*arguments, exit_code=5).stderr
    assert Path("batch/results.csv").read_text() == edited
    batch(*arguments, "--overwrite")
    assert statuses() == ["skipped"] and not Path("batch/earlier").exists()
    for name in ("inputs.csv", "a/times.csv"):
        Path(name).write_text("a\n")
        flags = ["--list=inputs.csv", f"--table={name}", "--overwrite"]
        assert "is an input" in batch("rig.yaml", *flags, exit_code=5).stderr and Path(name).read_text() == "a\n"


def test_a_run_that_lost_input_has_failed_and_keeps_its_frames():
    arguments = datasets("a", count=6)
    for index in (3, 4):
        os.truncate(f"a/left/{index}.pgm", 100)
    batch(*arguments, exit_code=1)
    (row,) = rows()
    assert (row["status"], row["frames"], row["frames_skipped"]) == ("failed", "4", "2")
    single = recordings.record(Path("single.mcap"), "rig.yaml", Path("a").absolute())
    assert single.returncode == 3 and single.stderr.endswith(f"slamd: {row['message']}\n")
    assert Path(row["recording"]).parent.name == "incomplete" and not list(Path("batch").glob("*.mcap"))
    assert per_frame(row["recording"]) == per_frame("single.mcap")


def test_bad_inputs_and_odd_names_stop_nothing():
    names = ["=1+1", '-a, "b"\n\x1b[2J', "?", "*", "é" * 120, os.fsdecode(b"caf\xe9")]
    datasets(*names)
    Path("empty").mkdir()
    os.mkfifo("pipe")
    shutil.copy("?/left/0.pgm", "=mask.pgm")
    Path("rig.yaml").write_text(
        RIG + "source: {loop: true, speed: 0.001}\npublish.wait_for: 1\ncontrol.paused: true\ntrajectory.path: t.txt"
    )
    arguments = ["rig.yaml", "empty", "pipe", *(f"./{name}" for name in names), "--sweep=camera.mask==mask.pgm"]
    table = batch(*arguments, exit_code=1).stdout
    assert len(table.splitlines()) == 9 and "\x1b" not in table and not Path("t.txt").exists()
    empty, pipe, *good = rows()
    own_message = harness.command("rig.yaml", Path("empty").absolute(), "--endpoint=none").stderr
    assert f"slamd: {empty['message']}\n" == own_message and own_message in Path(empty["log"]).read_text()
    assert empty["message"] in table and "pipe or other device" in pipe["message"]
    assert [(row["input"], row["frames"]) for row in good] == [
        (str(Path(name).absolute()), str(4 + extra)) for extra, name in enumerate(names)
    ]
    assert all(re.fullmatch(r"\w[\w.-]+", Path(row["recording"]).name) for row in good)
    assert len({row["recording"] for row in good}) == len(names)
    assert {row["camera.mask"] for row in good} == {"'=mask.pgm"}
    batch(*arguments, "--table=t.json", exit_code=1)
    jobs = json.loads(Path("t.json").read_text())["jobs"][2:]
    assert [(Path(job["input"]).name, job["status"]) for job in jobs] == [(name, "skipped") for name in names]
    assert jobs[0]["settings"] == {"camera.mask": "=mask.pgm"} and jobs[0]["frames"] == 4


@pytest.mark.parametrize(
    ("flag", "exit_code", "message"),
    [
        ("--sweep=surf.treshold=1,2", 2, "did you mean 'surf.threshold'"),
        ("--sweep=surf.threshold=1,2,x", 2, "must be a number"),
        ("--set=publish.endpoint=ipc://socket", 2, "sets 'publish.endpoint' itself"),
        ("--slamd=absent", 2, "put slamd on PATH"),
        ("--out=a", 2, "both an input and --out"),
        ("--device=cuda:7", 4, "no usable device"),
        ("--table=notes.csv", 5, "give --overwrite"),
        ("--out=notes.csv", 5, "can be written"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(flag, exit_code, message):
    Path("notes.csv").write_text("input,notes\n")
    assert message in batch(*datasets("a"), flag, exit_code=exit_code).stderr
    assert not list(Path().rglob("*.mcap")) and Path("notes.csv").read_text() == "input,notes\n"


def test_the_manuals_examples():
    alone, on_cluster = re.findall(r"```sh\n(.*?)```", (harness.ROOT / "docs/batch.md").read_text(), re.DOTALL)
    Path("data").mkdir()
    size = harness.settings({"camera.width": 96, "camera.height": 64})
    assert harness.command("sample", "data/walk", "--layout=kitti", "--frames=3", *size).returncode == 0
    bags.write(Path("data/run"), "ros1", [*bags.infos(), *bags.pairs(range(3))])
    datasets("data/a", "data/b")  # without a rig of their own, which rig.yaml would contradict
    Path("inputs.txt").write_text("data/a\ndata/b\n")
    on_cluster = on_cluster.replace("8786", harness.free_endpoint().split(":")[2])
    with started("sh", "-ec", alone + on_cluster, start_new_session=True) as shell:
        try:
            assert shell.wait(4 * harness.TIMEOUT_S) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert [job["status"] for job in json.loads(Path("long.json").read_text())["jobs"]] == ["done"] * 2
    assert [slamd.read(row["recording"]).session.topics[1:] for row in rows()] == [("pose",), ("pose", "features")] * 2
    assert [bool(row["error_m"]) for row in rows("cluster/results.csv")] == [True, False]

"""Side-by-side Y4M from files and pipes."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import threading

import cv2
import numpy as np
import pytest

import harness
import noise
import scenes

WIDTH, HEIGHT = 98, 65  # chroma planes of these sizes are rounded up
FLAGS = [*noise.rig(WIDTH, HEIGHT), "--device", "cpu"]
TOPICS = ["features", "stereo", "tracks", "pose"]
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def wide(number):
    return np.hstack([noise.image(2 * number + side, WIDTH, HEIGHT) for side in (0, 1)])


def header(tags="F20:1 Ip A1:1 Cmono", width=2 * WIDTH, height=HEIGHT):
    return f"YUV4MPEG2 W{width} H{height} {tags}\n".encode()


def frame(number, marker=b"FRAME\n"):
    return marker + wide(number).tobytes()


def video(count, tags="F20:1 Ip A1:1 Cmono"):
    return header(tags) + b"".join(frame(number) for number in range(count))


@contextlib.contextmanager
def piped(data, stays_open=False):
    """The reading end of a pipe that gets these bytes."""
    reading, writing = os.pipe()
    done = threading.Event()

    def write():
        with contextlib.suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(data)
            pipe.flush()
            if stays_open:
                done.wait()

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield reading
    finally:
        done.set()
        os.close(reading)
        thread.join()


def play_file(folder, data, *arguments, **options):
    (folder / "clip").write_bytes(data)
    return harness.play(folder / "clip", *FLAGS, *arguments, **options)


def play_pipe(_, data, *arguments, **options):
    with piped(data) as pipe:
        return harness.play("-", *FLAGS, *arguments, stdin=pipe, **options)


def play_redirected(folder, data, *arguments, **options):
    (folder / "clip").write_bytes(data)
    with open(folder / "clip", "rb") as file:
        return harness.play("-", *FLAGS, *arguments, stdin=file, **options)


def play_fifo(folder, data, *arguments, **options):
    os.mkfifo(folder / "fifo")
    threading.Thread(target=(folder / "fifo").write_bytes, args=[data], daemon=True).start()
    return harness.play(folder / "fifo", *FLAGS, *arguments, **options)


def play_folder(folder, images, **options):
    return harness.play(
        *scenes.write_pairs(folder / "pgm", [np.hsplit(image, 2) for image in images]), *FLAGS, **options
    )


def features(run):
    assert run.exit_code == 0, run.stderr
    assert all(value.left.count and value.right.count for value in run.on("features"))
    return run.bodies("features")


def indices(run):
    return harness.indices(run.messages, "features")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return play_folder(tmp_path_factory.mktemp("expected"), map(wide, range(6)), topics=TOPICS)


@pytest.fixture(params=[play_file, play_pipe])
def play(request, tmp_path):
    return lambda data, *arguments, **options: request.param(tmp_path, data, *arguments, **options)


@pytest.mark.parametrize("way", [play_file, play_pipe, play_redirected, play_fifo])
def test_grey_video_gives_the_same_bytes_as_a_folder(tmp_path, expected, way):
    run = way(tmp_path, video(6), topics=TOPICS)
    assert len(features(run)) == 6
    assert [run.bodies(topic) for topic in TOPICS] == [expected.bodies(topic) for topic in TOPICS]
    assert run.on("session")[-1].state == harness.schema().Session.FINISHED


@pytest.mark.parametrize(
    ("tag", "chroma_bytes"),
    [
        ("", 2 * 98 * 33),
        ("C420jpeg", 2 * 98 * 33),
        ("C420mpeg2 XYSCSS=420MPEG2", 2 * 98 * 33),
        ("C420paldv", 2 * 98 * 33),
        ("C420 XCOLORRANGE=FULL", 2 * 98 * 33),
        ("C411", 2 * 49 * 65),
        ("C422", 2 * 98 * 65),
        ("C444", 2 * 196 * 65),
        ("C444alpha", 3 * 196 * 65),
    ],
)
def test_chroma_is_passed_over(play, expected, tag, chroma_bytes):
    data = header(f"F20:1 {tag}") + b"".join(frame(number) + bytes(chroma_bytes) for number in range(3))
    assert features(play(data)) == features(expected)[:3]


@pytest.mark.parametrize(
    ("tags", "settings", "top", "black", "white"),
    [
        ("Cmono XCOLORRANGE=LIMITED", {}, 255, 16, 235),
        ("Cmono10", {}, 1023, 0, 1023),
        ("Cmono16 XCOLORRANGE=FULL", {}, 65535, 0, 65535),
        ("Cmono16", {"source.bit_depth": 12}, 5000, 0, 4095),
        ("C444p10 XCOLORRANGE=LIMITED", {}, 1023, 64, 940),
    ],
)
def test_levels_become_grey(tmp_path, tags, settings, top, black, white):
    samples = wide(0).astype(np.int64) * top // 255
    planes = samples.astype("<u2" if top > 255 else "u1").tobytes() * (3 if "444" in tags else 1)
    run = play_file(tmp_path, header(tags) + 2 * (b"FRAME\n" + planes), *harness.settings(settings))
    grey = np.floor((samples - black) * 255 / (white - black) + 0.5).clip(0, 255).astype(np.uint8)
    assert features(run) == features(play_folder(tmp_path, [grey, grey]))


def test_tags_on_frames_and_repeated_headers_change_nothing(play, expected):
    parts = [header(), frame(0), frame(1, b"FRAME Ip Xnote=1\n"), frame(2), header(), frame(3), frame(4, b"FRAME \n")]
    assert features(play(b"".join(parts))) == features(expected)[:5]


@pytest.mark.parametrize(("tag", "period_ns"), [("F30000:1001", 1001e9 / 30000), ("F0:0", 1e8), ("", 1e8)])
def test_the_rate_gives_the_times(tmp_path, tag, period_ns):
    run = play_file(tmp_path, video(3, f"{tag} Cmono"), "--set", "source.rate=10")
    assert [value.frame.time_ns for value in run.on("features")] == [round(n * period_ns) for n in range(3)]


def test_first_and_count_select_frames(play, expected):
    assert features(play(video(6), "--set", "source.first=2", "--set", "source.count=3")) == features(expected)[2:5]
    run = play(video(2), "--set", "source.first=2")
    assert run.exit_code == 3 and "source.first is 2" in run.stderr


def test_a_file_loops_and_a_pipe_says_that_it_cannot(tmp_path, expected):
    looping = harness.settings({"source.loop": "true", "source.count": 7})
    run = play_file(tmp_path, video(3), *looping)
    assert [(v.frame.index, v.frame.time_ns, v.left) for v in run.on("features")] == [
        (n, n * 50_000_000, expected.on("features")[n % 3].left) for n in range(7)
    ]
    run = play_pipe(tmp_path, video(3), *looping)
    assert indices(run) == [0, 1, 2] and "source.loop does nothing" in run.stderr


def test_a_file_seeks(tmp_path, socket_path, expected):
    (tmp_path / "clip").write_bytes(video(6))
    endpoint, control = harness.free_endpoint(), f"ipc://{socket_path}"
    flags = ["--paused", "--endpoint", endpoint, "--wait-for", 1, "--set", f"control.endpoint={control}"]
    with harness.Process(tmp_path / "clip", *FLAGS, *flags) as slamd, harness.Subscriber(endpoint) as subscriber:
        assert subscriber.receive().topic == "session"
        for index in (4, 1, 3):
            for words in (["seek", index], ["step"]):
                assert harness.command("ctl", *words, "--endpoint", control).returncode == 0, slamd.stderr
            while (message := subscriber.receive()).topic != "features":
                pass
            assert message.body == features(expected)[index]


def test_a_pipe_waits_for_a_slow_subscriber(tmp_path):
    run = play_pipe(tmp_path, header() + 150 * frame(0), sleep_s=0.002)
    assert indices(run) == list(range(150))


@pytest.mark.parametrize("tail", [frame(3)[:-1], b"FRA", b"\n"], ids=["pixels", "marker", "line end"])
def test_a_cut_last_frame_fails_after_the_others(play, expected, tail):
    run = play(video(3) + tail)
    assert run.exit_code == 3 and run.bodies("features") == features(expected)[:3]
    assert "cut short in frame 3" in run.on("session")[-1].error
    assert run.on("session")[-1].frames_skipped == 1


def test_a_file_with_one_damaged_frame_plays_on(tmp_path):
    run = play_file(tmp_path, video(2) + frame(2, b"FRxME\n") + frame(3))
    assert (run.exit_code, indices(run)) == (3, [0, 1, 3])
    assert "1 of the 4 pairs" in run.stderr and "frame 2 does not start with FRAME" in run.stderr


@pytest.mark.parametrize(
    ("rest", "words"),
    [(b"a log line\n" + 3 * frame(2), "frame 2 does not start"), (header(width=64) + 3 * frame(2), "changes its size")],
    ids=["text", "size"],
)
def test_a_video_that_loses_its_step_fails_after_the_frames_before(play, rest, words):
    run = play(video(2) + rest)
    assert (run.exit_code, indices(run)) == (3, [0, 1])
    assert words in run.stderr


def test_a_repeated_image_is_skipped_but_a_blank_one_plays(play):
    stale_right = np.hstack([wide(3)[:, :WIDTH], wide(2)[:, WIDTH:]])
    images = [wide(0), wide(1), wide(1), wide(2), stale_right, 0 * wide(0), 0 * wide(0), wide(4)]
    run = play(header() + b"".join(b"FRAME\n" + image.tobytes() for image in images))
    assert (run.exit_code, indices(run)) == (0, [0, 1, 3, 5, 6, 7])
    assert run.stderr.count("repeats an image") == 1 and run.on("session")[-1].frames_skipped == 2


@pytest.mark.parametrize(("tag", "first_row"), [("It", 0), ("Ib", 1)])
def test_a_combed_frame_becomes_its_first_field_and_another_stays(tmp_path, tag, first_row):
    combed, expected = wide(1), wide(2).astype(int)
    combed[first_row::2] = expected[first_row::2]
    padded = np.pad(expected, ((1, 1), (0, 0)), "reflect")
    expected[1 - first_row :: 2] = ((padded[:-2] + padded[2:] + 1) // 2)[1 - first_row :: 2]
    run = play_file(tmp_path, video(1, f"F20:1 {tag} Cmono") + b"FRAME\n" + combed.tobytes())
    assert features(run) == features(play_folder(tmp_path, [wide(0), expected.astype("u1")]))
    assert "yadif" in run.stderr


def refusal(tmp_path, data, is_piped, **options):
    (tmp_path / "clip.y4m").write_bytes(data)
    with piped(data) as pipe:
        path = "-" if is_piped else tmp_path / "clip.y4m"
        result = harness.command(path, *FLAGS, "--endpoint", "none", stdin=pipe, **options)
    assert result.returncode == 3, result.stderr
    return result.stderr


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"\0\0\0 ftypisom" + bytes(99), "ffmpeg -i VIDEO"),
        (header(), "ends before frame 0"),
        (header()[:-1], "header is cut short"),
        (header("X" * 2000), "limit of 1024 bytes"),
        (header(width=195), "odd"),
        (header(width=0), "no width"),
        (header(width=-4), "'W-4'"),
        (header(width=16386), "past the limit of 16384x8192"),
        (header(height=2**32 + 65), "past the limit"),
        (header("F20"), "'F20'"),
        (header("C420p32"), "'C420p32'"),
        (header("C%s\033[2J"), "'C%s?[2J'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_video_is_refused_with_its_cause(tmp_path, is_piped, data, words):
    assert words in refusal(tmp_path, data, is_piped)


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_header_that_lies_is_refused_within_a_memory_cap(tmp_path, is_piped, memory_cap):
    data = header("C444p16", 16384, 8192) + frame(0)
    assert "cut short in frame 0, which should be 16384x8192" in refusal(tmp_path, data, is_piped, **memory_cap)


def test_what_is_missing_or_of_another_kind_is_named(tmp_path):
    (tmp_path / "drive.MP4").write_bytes(b"\0\0\0 ftypisom")
    (tmp_path / "clip").write_bytes(video(1))
    terminal = os.openpty()
    for arguments, exit_code, words in [
        (["drive.MP4", *FLAGS], 3, "ffmpeg -i VIDEO"),
        (["gone.y4m", *FLAGS], 3, "No such file"),
        (["rtsp://me:secret@camera.invalid/1", *FLAGS], 3, "opens no URLs"),
        (["-", *FLAGS], 3, "is a terminal"),
        ([".", "--set", "source.layout=video"], 3, "Is a directory"),
        (["--set", "source.layout=video"], 2, "no input"),
        (["clip"], 2, "camera.calibration"),
        (["clip", *FLAGS, "--set", "camera.width=196"], 2, "each side of"),
    ]:
        result = harness.command(*arguments, "--endpoint", "none", cwd=tmp_path, stdin=terminal[1])
        assert (result.returncode, words in result.stderr) == (exit_code, True), result.stderr
        assert "secret" not in result.stderr
    for descriptor in terminal:
        os.close(descriptor)


def test_only_a_bare_dash_is_standard_input(tmp_path):
    (tmp_path / "-").write_bytes(video(2))
    for path, count, in_effect in [("-", 1, "-"), ("./-", 2, tmp_path / "-")]:
        with piped(video(1)) as pipe:
            run = harness.play(path, *FLAGS, cwd=tmp_path, stdin=pipe)
        assert len(run.on("features")) == count, run.stderr
        assert f'path: "{in_effect}"' in run.on("session")[0].config_yaml


def test_a_closed_standard_input_is_not_waited_for():
    result = harness.command("-", *FLAGS, "--endpoint", "none", preexec_fn=lambda: os.close(0))
    assert (result.returncode, "standard input is closed" in result.stderr) == (3, True), result.stderr


@pytest.mark.parametrize("command", [[], ["check"]])
@pytest.mark.parametrize(
    ("data", "words"), [(b"", "waiting for Y4M"), (video(1) + b"FRAME\n1", "playing")], ids=["", "1"]
)
def test_a_stalled_pipe_never_blocks_ctrl_c(command, data, words):
    with (
        piped(data, stays_open=True) as pipe,
        harness.Process(*command, "-", *FLAGS, "--endpoint", "none", stdin=pipe, stdout=subprocess.DEVNULL) as slamd,
    ):
        slamd.wait_for_log(words)
        slamd.popen.send_signal(signal.SIGINT)
        assert slamd.wait() == 0, slamd.stderr


def test_a_stalled_pipe_never_blocks_stop(socket_path):
    endpoint, control = harness.free_endpoint(), f"ipc://{socket_path}"
    flags = ["--endpoint", endpoint, "--wait-for", 1, "--set", f"control.endpoint={control}"]
    with (
        piped(video(1) + b"FRAME\n1", stays_open=True) as pipe,
        harness.Process("-", *FLAGS, *flags, stdin=pipe) as slamd,
        harness.Subscriber(endpoint) as subscriber,
    ):
        while subscriber.receive().topic != "features":
            pass
        assert harness.command("ctl", "stop", "--endpoint", control).returncode == 0
        assert subscriber.receive_all(slamd)[-1].value.state == harness.schema().Session.STOPPED
        subscriber.close()
        assert slamd.wait() == 0, slamd.stderr


@pytest.mark.parametrize("is_piped", [False, True])
def test_check_and_bench_sample_a_video(tmp_path, is_piped):
    pairs = [np.zeros((240, 640), np.uint8), np.hstack(scenes.wall(1))]
    data = header(width=640, height=240) + b"".join(b"FRAME\n" + pair.tobytes() for pair in pairs)
    (tmp_path / "clip").write_bytes(data)
    flags = ["-" if is_piped else tmp_path / "clip", *noise.rig(320, 240), "--device", "cpu", "--endpoint", "none"]
    with piped(data, stays_open=True) as pipe:
        result = harness.command("check", *flags, "--out", tmp_path / "rows.png", stdin=pipe)
    assert result.returncode == 0, result.stderr
    assert "in 1 pair from frame 1" in result.stdout and "median depth 1.25 m" in result.stdout
    assert np.median(cv2.imread(str(tmp_path / "rows.png"))) > 50
    with piped(data) as pipe:
        result = harness.command("bench", *flags, "--set", "source.loop=true", "--seconds", 0, "--json", stdin=pipe)
    assert json.loads(result.stdout)["input_pairs"] == 2, result.stderr


def ffmpeg(folder, *arguments):
    words = ["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)]
    return subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, check=True).stdout


@needs_ffmpeg
def test_the_documented_ffmpeg_line_for_two_videos_gives_the_same_bytes_as_a_folder(tmp_path, expected):
    noise.dataset(tmp_path, 6, WIDTH, HEIGHT)
    for side in ("left", "right"):
        ffmpeg(tmp_path, "-framerate", 20, "-i", f"{side}/%d.pgm", "-c:v", "ffv1", f"{side}.mkv")
    (line,) = re.findall(r"^ffmpeg (.*hstack.*?) \|", (harness.ROOT / "docs/cameras.md").read_text(), re.MULTILINE)
    assert features(play_pipe(tmp_path, ffmpeg(tmp_path, *line.split()))) == features(expected)


@needs_ffmpeg
@pytest.mark.parametrize("names", [["drive.mp4"], ["left.mkv", "right.mkv"]])
def test_the_documented_lines_play_each_frame_of_a_video_with_gaps_once_at_its_time(tmp_path, names):
    (tmp_path / "all.y4m").write_bytes(video(12))
    kept = [0, 1, 2, 7, 8, 10, 11]
    select = "select='" + "+".join(f"eq(n,{number})" for number in kept) + "'"
    for side, name in enumerate(names):
        crop = f",crop={WIDTH}:{HEIGHT}:{side * WIDTH}:0" * (len(names) == 2)
        ffmpeg(tmp_path, "-i", "all.y4m", "-vf", select + crop, "-vsync", "passthrough", "-c:v", "png", name)
    manual = (harness.ROOT / "docs/cameras.md").read_text()
    line = re.findall(rf"^ffmpeg (-i {names[0]}.*?) \|", manual, re.MULTILINE)[0]
    run = play_pipe(tmp_path, ffmpeg(tmp_path, *line.split()))
    whole = features(play_file(tmp_path, video(12)))
    assert features(run) == [whole[number] for number in kept]


@needs_ffmpeg
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv411p", "yuvj422p", "yuva444p", "yuv420p10le", "gray16le"])
def test_what_ffmpeg_writes_is_read(tmp_path, pixels):
    (tmp_path / "grey.y4m").write_bytes(video(3, "F20:1 Cmono XCOLORRANGE=FULL"))
    data = ffmpeg(tmp_path, "-i", "grey.y4m", "-pix_fmt", pixels, "-strict", -1, "-f", "yuv4mpegpipe", "-")
    run = play_pipe(tmp_path, data, topics=["pyramid"])
    assert run.exit_code == 0, run.stderr
    greys = [255 * np.frombuffer(value.right[0].intensity, "<f4") for value in run.on("pyramid")]
    assert np.abs(np.array(greys) - [wide(number)[:, WIDTH:].ravel() for number in range(3)]).max() < 1.5

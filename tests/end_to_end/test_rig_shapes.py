"""Rigs that are not two equal cameras side by side, left first, against the same images from one that is."""

import json

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

import bags
import harness
import makers
import rigs
import slamd
from bags import HEIGHT, WIDTH

FRAMES = range(4)
LENS = np.array([80, 80, 47.5, 31.5])
TOPICS = ["images", "pose", "features"]
SHIFT = [0.125, 0, 0]


def chain(folder, lenses=(LENS, LENS), sizes=2 * [(WIDTH, HEIGHT)], position=SHIFT, topics=("", "")):
    camera = rigs.Camera(
        matrices=[rigs.matrix(*lens) for lens in lenses],
        distortions=2 * [4 * [0.0]],
        left_from_right=rigs.transform([0, 0, 0], position),
    )
    cameras = yaml.safe_load(rigs.kalibr(camera, "T_imu_cam")[0])
    for own, size, topic in zip(cameras.values(), sizes, topics):
        own |= {"resolution": list(size), "rostopic": topic}
    return {"camera.calibration": rigs.save(folder, [yaml.safe_dump(cameras)])[0]}


def pairs(change=lambda picture, side: picture):
    return [[np.ascontiguousarray(change(bags.picture(n, side), side)) for side in (0, 1)] for n in FRAMES]


def write(folder, images, names=("left", "right")):
    for n, pair in enumerate(images):
        for name, picture in zip(names, pair):
            (folder / name).mkdir(parents=True, exist_ok=True)
            assert cv2.imwrite(str(folder / name / f"{bags.time_ns(n)}.png"), picture)
    return folder


def play(path, settings=None):
    run = harness.play(path, "--device", "cpu", *harness.settings(settings or {}), topics=TOPICS)
    assert run.exit_code == 0, run.stderr
    return run


def view(run):
    rig = run.on("session")[0].rig
    return [rig.width, rig.height, rig.fx, rig.fy, rig.cx, rig.cy, rig.baseline]


def pixels(run):
    sides = [[np.frombuffer(side, "u1") for side in (each.left, each.right)] for each in run.on("images")]
    return np.reshape(sides, (len(FRAMES), 2, *view(run)[1::-1]))


def positions(run):
    return np.array([pose.position for pose in run.on("pose")])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    run = play(write(tmp_path_factory.mktemp("plain"), pairs()), bags.RIG)
    assert positions(run)[-1] == pytest.approx([0.15, 0, 0], abs=0.01)
    return run


def vertical(folder, turns):
    """After one turn anticlockwise, the right camera is above the left one."""
    settings = chain(folder, 2 * [LENS[[0, 1, 3, 2]]], 2 * [(HEIGHT, WIDTH)], [0, -0.125 * turns, 0])
    return pairs(lambda picture, _: np.rot90(picture, turns)), settings


def unequal(folder, cropped):
    lenses, sizes = [LENS, LENS], [(WIDTH, HEIGHT), (WIDTH, HEIGHT)]
    lenses[cropped], sizes[cropped] = LENS - [0, 0, 6, 3], (WIDTH - 6, HEIGHT - 3)
    return pairs(lambda picture, side: picture[3:, 6:] if side == cropped else picture), chain(folder, lenses, sizes)


@pytest.mark.parametrize("turns", [1, -1])
def test_one_camera_above_the_other(tmp_path, plain, turns):
    images, settings = vertical(tmp_path, turns)
    run = play(write(tmp_path / "in", images), settings | {"trajectory.path": tmp_path / "poses.txt"})
    assert view(run) == pytest.approx(view(plain)) and np.array_equal(pixels(run), pairs())
    turn = Rotation.from_euler("z", 90 * turns, degrees=True).as_matrix()
    rig = run.on("session")[0].rig
    assert rig.rectified_from_left == pytest.approx(turn.ravel())
    assert rig.body_from_left == pytest.approx(rigs.BODY_FROM_LEFT.ravel())
    assert positions(run) == pytest.approx(positions(plain) @ turn, abs=1e-5)
    assert np.loadtxt(tmp_path / "poses.txt")[:, 1:4] == pytest.approx(positions(run), abs=1e-5)
    body = np.array([pose.body.position for pose in run.on("pose")])
    assert body[-1] - body[0] == pytest.approx(rigs.BODY_FROM_LEFT[:3, :3] @ positions(run)[-1], abs=0.005)


@pytest.mark.parametrize("cropped", [0, 1])
def test_images_of_two_sizes(tmp_path, plain, cropped):
    images, settings = unequal(tmp_path, cropped)
    run = play(write(tmp_path / "in", images), settings)
    assert view(run) == pytest.approx([WIDTH - 6, HEIGHT - 3, 80, 80, 41.5, 28.5, 0.125])
    assert np.array_equal(pixels(run), np.array(pairs())[:, :, 3:, 6:])
    assert positions(run) == pytest.approx(positions(plain), abs=0.005)


@pytest.mark.parametrize(("shape", "variant", "axis"), [(vertical, -1, 0), (unequal, 0, 1)])
def test_masks_are_drawn_on_each_cameras_own_images(tmp_path, shape, variant, axis):
    images, settings = shape(tmp_path, variant)
    masks = [tmp_path / "left.png", tmp_path / "right.png"]
    for path, picture in zip(masks, images[0]):
        assert cv2.imwrite(str(path), 255 * (np.indices(picture.shape)[axis] >= picture.shape[axis] - 60).astype("u1"))
    run = play(write(tmp_path / "in", images), settings | {"camera.mask": f"[{masks[0]}, {masks[1]}]"})
    for side in "left", "right":
        xy = np.frombuffer(b"".join(getattr(each, side).xy for each in run.on("features")), "<f4")
        assert len(xy) > 0 and xy[::2].min() > view(run)[0] - 60


@pytest.mark.parametrize(("shape", "variant"), [(vertical, 1), (unequal, 0), (unequal, 1)])
def test_the_library_gives_the_daemons_results(tmp_path, built_library, shape, variant):
    images, settings = shape(tmp_path, variant)
    run = play(write(tmp_path / "in", images), settings)
    with slamd.Frontend({"camera": {"calibration": str(settings["camera.calibration"])}, "device": "cpu"}) as frontend:
        assert [frontend.rig.width, frontend.rig.height] == view(run)[:2]
        with pytest.raises(slamd.UsageError, match="but the rig's images are"):
            frontend.track(0, images[0][0], images[0][0].T.copy())
        frames = [frontend.track(bags.time_ns(n), *pair) for n, pair in enumerate(images)]
    assert np.array_equal([frame.pose.position for frame in frames], positions(run))


@pytest.mark.parametrize(
    "kind", ["named topics", "numbered topics", "named folders", "numbered folders", "basalt", "vins"]
)
def test_a_chain_that_lists_the_right_camera_first(tmp_path, plain, kind):
    names = ("left", "right") if kind.startswith("named") else ("cam1", "cam0")
    topics = [f"/{name}/image_raw" for name in names]
    settings = chain(tmp_path, position=[-0.125, 0, 0], topics=topics[::-1])
    if kind in ("basalt", "vins"):
        lenses = 2 * [rigs.matrix(*LENS)], 2 * [4 * [0.0]]
        camera = rigs.Camera((WIDTH, HEIGHT), *lenses, left_from_right=rigs.transform([0, 0, 0], [-0.125, 0, 0]))
        rigs.save(tmp_path, getattr(makers, kind)(camera))
    if "folders" in kind:
        run = play(write(tmp_path / "in", pairs(), names), settings)
    else:
        run = play(bags.write(tmp_path / "in", "ros1", bags.pairs(FRAMES, topics)), settings)
    assert view(run) == pytest.approx(view(plain)) and np.array_equal(pixels(run), pairs())
    body_from_left = rigs.BODY_FROM_LEFT @ rigs.transform([0, 0, 0], [-0.125, 0, 0])
    assert run.on("session")[0].rig.body_from_left == pytest.approx(body_from_left.ravel())


def bag(folder, infos, images=None):
    entries = [
        bags.image(topic, bags.time_ns(n), picture)
        for n, pair in enumerate(images or pairs())
        for topic, picture in zip(bags.TOPICS, pair)
    ]
    return bags.write(folder / "in", "ros1", infos + entries)


def projected(*projections, **changes):
    return [bags.camera_info(bags.INFO_TOPICS[side], side, p=p, **changes) for side, p in enumerate(projections)]


def projection(tx=0.0, ty=0.0, lens=LENS):
    return np.c_[rigs.matrix(*lens), [tx, ty, 0]]


def test_rectified_images_with_two_principal_points(tmp_path, plain):
    turn = rigs.transform([0, 0.1, 0], [0, 0, 0])[:3, :3]
    infos = projected(projection(), projection(-10, lens=LENS + np.array([0, 0, 4, 0])), r=turn)
    run = play(
        bag(tmp_path, infos, pairs(lambda picture, side: np.pad(picture, ((0, 0), (4 * side, 0)))[:, :WIDTH])),
        {"camera.rectified": True},
    )
    assert view(run) == view(plain) and np.array_equal(pixels(run)[..., :-4], np.array(pairs())[..., :-4])
    assert positions(run) == pytest.approx(positions(plain) @ turn, abs=0.005)


def test_rectified_images_one_above_the_other(tmp_path, plain):
    lens = LENS[[0, 1, 3, 2]]
    infos = projected(projection(lens=lens), projection(ty=-10, lens=lens), width=HEIGHT, height=WIDTH)
    run = play(bag(tmp_path, infos, vertical(tmp_path, -1)[0]), {"camera.rectified": True, "camera.baseline": 0.125})
    assert view(run) == view(plain) and np.array_equal(pixels(run), pairs())


@pytest.mark.parametrize("shifts", [(0, 10), (0, 0), (-10, -10)])
def test_the_baseline_mends_a_wrong_tx(tmp_path, plain, shifts):
    infos = projected(*map(projection, shifts))
    path = bag(tmp_path, infos)
    assert "set camera.baseline" in bags.refusal(path, 2)
    for files in {}, {"camera.calibration": bags.info_files(tmp_path, infos)}:
        assert play(path, files | {"camera.baseline": 0.125}).bodies("pose") == plain.bodies("pose")


def test_the_baseline_does_not_hide_swapped_sides(tmp_path):
    assert "swapped" in bags.refusal(
        bag(tmp_path, projected(projection(-10), projection())), 2, {"camera.baseline": 0.125}
    )


@pytest.mark.parametrize(
    ("binning", "roi"),
    [((2, 2), (0, 0, 0, 0)), ((0, 0), (200, 30, HEIGHT, WIDTH)), ((2, 4), (20, 8, 4 * HEIGHT, 2 * WIDTH))],
)
def test_binning_and_a_region_of_interest(tmp_path, plain, binning, roi):
    scale = np.maximum(binning, 1)
    sensor = LENS * [*scale, *scale] + [0, 0, *roi[:2]]
    size = (640, 480) if any(roi) else scale * [WIDTH, HEIGHT]
    window = {
        "roi": makers.named("x_offset y_offset height width", roi),
        **makers.named("binning_x binning_y", binning),
    }
    shifted = projection(-0.125 * sensor[0], lens=sensor)
    infos = projected(projection(lens=sensor), shifted, k=rigs.matrix(*sensor), width=size[0], height=size[1], **window)
    path = bag(tmp_path, infos)
    for files in {}, {"camera.calibration": bags.info_files(tmp_path, infos)}:
        run = play(path, files)
        assert view(run) == view(plain) and run.bodies("pose") == plain.bodies("pose")


def test_more_zero_coefficients_than_any_lens_has(tmp_path, plain):
    assert play(bag(tmp_path, bags.infos(d=20 * [0]))).bodies("pose") == plain.bodies("pose")
    assert "damaged" in bags.refusal(
        bags.write(tmp_path / "other", "ros1", bags.pairs(FRAMES) + bags.infos(d=19 * [0] + [0.1])), 2
    )


def test_a_camera_that_was_calibrated_while_binned(tmp_path, plain):
    assert view(play(bag(tmp_path, bags.infos(binning_x=2, binning_y=2)))) == view(plain)


def test_a_makers_file_does_not_fit_rectified_topics(tmp_path):
    text = json.dumps(makers.depthai_rig(rigs.Camera((WIDTH, HEIGHT), 2 * [rigs.matrix(*LENS)])))
    path = bags.write(tmp_path / "in", "ros1", bags.pairs(FRAMES, ["/left/image_rect", "/right/image_rect"]))
    assert "only the raw cameras" in bags.refusal(path, 2, {"camera.calibration": rigs.save(tmp_path, [text])[0]})

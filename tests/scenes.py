"""Real image pairs, and ways to hand slamd any images."""

from pathlib import Path

import cv2
import numpy as np

import harness

RIG = {"camera.fx": 500, "camera.fy": 500, "camera.cx": 0.5, "camera.cy": 0.5, "camera.baseline": 0.1}
SCENES = {
    "kitti": ["kitti/sequences/06/image_0/000000.png", "kitti/sequences/06/image_1/000000.png"],
    "kitti-later": ["kitti/sequences/06/image_0/000029.png", "kitti/sequences/06/image_1/000029.png"],
    "euroc": [f"euroc/V1_01_easy/mav0/cam{side}/data/1403715274312143104.png" for side in (0, 1)],
    "euroc-moving": [f"euroc/V1_01_easy_moving/mav0/cam{side}/data/1403715407362142976.jpg" for side in (0, 1)],
    "graf": ["oxford/graf/img1.ppm", "oxford/graf/img2.ppm"],
    "graf-wide": ["oxford/graf/img1.ppm", "oxford/graf/img3.ppm"],
    "boat": ["oxford/boat/img1.pgm", "oxford/boat/img2.pgm"],
    "boat-wide": ["oxford/boat/img1.pgm", "oxford/boat/img3.pgm"],
}


def grey_pair(scene):
    return [cv2.imread(str(harness.data_path(name)), cv2.IMREAD_GRAYSCALE) for name in SCENES[scene]]


def write_pairs(folder, pairs):
    """Writes grey images as FOLDER/SIDE/N.pgm, and returns the arguments that play them with a rectified rig."""
    pairs = list(pairs)
    height, width = pairs[0][0].shape[:2]  # without a stated size, RIG's principal point would be refused
    for index, images in enumerate(pairs):
        for side, image in zip(("left", "right"), images):
            (folder / side).mkdir(parents=True, exist_ok=True)
            assert cv2.imwrite(str(folder / side / f"{index}.pgm"), image)
    size = {"camera.width": width, "camera.height": height}
    return [folder, *harness.settings({"source.layout": "folders", **RIG, **size})]


def rectified(sequence: Path, count: int) -> tuple[list[list[np.ndarray]], dict[str, float]]:
    """A sequence's first pairs as slamd rectifies them, and their rig."""
    run = harness.play(sequence, f"--set=source.count={count}", "--set=tracking.enabled=false", topics=["images"])
    rig = run.on("session")[0].rig
    pairs = [
        [np.frombuffer(side, "u1").reshape(rig.height, rig.width) for side in (each.left, each.right)]
        for each in run.on("images")
    ]
    return pairs, {key: getattr(rig, key) for key in ("fx", "fy", "cx", "cy", "baseline")}


def play_pair(folder, images, topic, settings):
    """The message that slamd makes of two grey images."""
    run = harness.play(*write_pairs(folder, [images]), *harness.settings(settings), topics=[topic])
    assert run.exit_code == 0, run.stderr
    (message,) = run.on(topic)
    return message


def grainy(image, seed, greys=15):
    return (image + np.random.default_rng(seed).normal(0, greys, image.shape)).clip(0, 255).astype(np.uint8)


def texture(seed, width=320, height=240):
    """Smooth seeded noise, which can be shifted by a fraction of a pixel."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), 2)
    return (128 + 45 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def warped(image, disparity=0, rows=0):
    """As a right camera sees it: moved left by `disparity` and down by `rows`, each a number or one for each pixel."""
    y, x = np.indices(image.shape)
    maps = (x + disparity).astype(np.float32), (y - rows).astype(np.float32)
    return cv2.remap(image, *maps, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)


def wall(seed, disparity=8, rows=0):
    """A pair that faces a textured wall."""
    return texture(seed), warped(texture(seed), disparity, rows)


def descriptors(keypoints):
    """A Keypoints message's, at unit length whichever way they were sent."""
    if keypoints.descriptors_i8:
        return np.frombuffer(keypoints.descriptors_i8, "i1").reshape(keypoints.count, -1) / 127
    return np.frombuffer(keypoints.descriptors, "<f4").reshape(keypoints.count, -1).astype(float)


def brute_force(a, b, ratio):
    """The indices into both sets of descriptors, and the distances, that pass the ratio test and the cross-check."""
    distances = np.sqrt(np.maximum((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T, 0))
    nearest, (best, second) = distances.argmin(1), np.sort(distances, 1)[:, :2].T
    kept = np.flatnonzero((best < ratio * second) & (distances.argmin(0)[nearest] == np.arange(len(a))))
    return kept, nearest[kept], best[kept]

"""The published pyramids are OpenCV's, within 1e-5. Run with -s to see the largest differences."""

import cv2
import numpy as np
import pytest

from scenes import grey_pair, play_pair

TOLERANCE = 1e-5
GRADIENTS = ["central", "sobel", "scharr", "none"]

# Sides below the filter's reach, and around the widths of vectors and tiles.
EDGE_SIZES = [(1, 1), (1, 2), (2, 1), (2, 2), (3, 3), (4, 5), (1, 67), (67, 1), (2, 33), (33, 2), (15, 17), (16, 16)]
EDGE_SIZES += [(31, 32), (63, 65), (64, 64), (129, 127), (257, 3), (8192, 3), (3, 8192)]
ODD_SIZES = (2 * np.random.default_rng(1).integers(1, 200, (8, 2)) + 1).tolist()


def opencv_gradient(image, kind, dx, dy):
    kernel_size = {"central": 1, "sobel": 3, "scharr": cv2.FILTER_SCHARR}[kind]
    return cv2.Sobel(image, cv2.CV_32F, dx, dy, ksize=kernel_size, borderType=cv2.BORDER_REPLICATE)


def differences(levels, grey, gradients):
    """The largest difference from OpenCV of each plane of each level."""
    image = grey.astype(np.float32) / np.float32(255)
    for level in levels:
        assert (level.height, level.width) == image.shape
        planes = [(level.intensity, image)]
        if gradients == "none":
            assert level.dx == level.dy == b""
        else:
            planes.append((level.dx, opencv_gradient(image, gradients, 1, 0)))
            planes.append((level.dy, opencv_gradient(image, gradients, 0, 1)))
        for ours, theirs in planes:
            yield np.abs(np.frombuffer(ours, "<f4").reshape(image.shape) - theirs).max()
        image = cv2.pyrDown(image)


def check_pyramids(message, images, levels, gradients):
    for ours, grey in zip((message.left, message.right), images):
        assert len(ours) == levels
        largest = np.max(list(differences(ours, grey, gradients)))
        print(f"\n{grey.shape[1]}x{grey.shape[0]}, {levels} levels, {gradients}: within {largest:.1e}", end="")
        assert largest <= TOLERANCE


def test_the_default_is_three_levels_with_central_gradients(tmp_path):
    images = np.random.default_rng(2).integers(0, 256, (2, 75, 101), np.uint8)
    check_pyramids(play_pair(tmp_path, images, "pyramid", {}), images, 3, "central")


@pytest.mark.parametrize("gradients", GRADIENTS)
@pytest.mark.parametrize(("scene", "levels"), [("kitti", 3), ("euroc", 5), ("graf", 1), ("boat", 14)])
def test_real_images(tmp_path, scene, levels, gradients):
    images = grey_pair(scene)
    message = play_pair(tmp_path, images, "pyramid", {"pyramid.levels": levels, "pyramid.gradients": gradients})
    check_pyramids(message, images, levels, gradients)


@pytest.mark.parametrize("gradients", GRADIENTS[:3])
@pytest.mark.parametrize(("width", "height"), EDGE_SIZES + ODD_SIZES)
def test_noise_of_any_size(tmp_path, width, height, gradients):
    images = np.random.default_rng([width, height]).integers(0, 256, (2, height, width), np.uint8)
    message = play_pair(tmp_path, images, "pyramid", {"pyramid.levels": 6, "pyramid.gradients": gradients})
    check_pyramids(message, images, 6, gradients)


def test_pyramids_need_no_surf(tmp_path):
    images = np.random.default_rng(3).integers(0, 256, (2, 75, 101), np.uint8)
    check_pyramids(play_pair(tmp_path, images, "pyramid", {"surf.enabled": "false"}), images, 3, "central")

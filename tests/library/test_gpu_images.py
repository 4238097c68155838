"""Images in CUDA memory, which the driver's own calls allocate here, so that no array package is needed."""

import ctypes
import functools
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import slamd

WIDTH, HEIGHT, COUNT, PERIOD_NS = 162, 120, 4, 50_000_000
RIG = {"fx": 120.0, "fy": 120.0, "cx": 80.5, "cy": 59.5, "baseline": 0.12, "width": WIDTH, "height": HEIGHT}
WALL = cv2.resize(np.random.default_rng(0).integers(0, 256, (30, 50), np.uint8), (200, HEIGHT))
PAIRS = [tuple(WALL[:, x : x + WIDTH].copy() for x in (index, index + 6)) for index in range(COUNT)]
NON_BLOCKING = 1

pytestmark = pytest.mark.usefixtures("built_library")


def interface(array, **entries):
    """An object that says of the array, or of the entries' `data`, that it is on a GPU."""
    own = {key: array.__array_interface__[key] for key in ("shape", "typestr", "data", "strides")}
    return SimpleNamespace(__cuda_array_interface__={**own, "version": 3, **entries}, owner=array)


class Driver:
    def __init__(self):
        try:
            self.library = ctypes.CDLL("libcuda.so.1")
        except OSError:
            self.library = None
        if not self.library or self.library.cuInit(0) != 0:
            pytest.skip("this machine has no cuda device")
        self.context, self.addresses = c_void_p(), []
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), 0)
        self.call("cuCtxSetCurrent", self.context)

    def call(self, name, *arguments):
        assert getattr(self.library, name)(*arguments) == 0, name

    def made_by(self, name, *arguments, kind=c_void_p):
        result = kind()
        self.call(name, byref(result), *arguments)
        return result

    def allocate(self, size):
        self.addresses.append(self.made_by("cuMemAlloc_v2", c_size_t(size), kind=c_uint64))
        return self.addresses[-1]

    def upload(self, array):
        """With the array's strides, which must be those of a view of a contiguous one."""
        whole = array if array.base is None else array.base
        address = self.allocate(whole.nbytes)
        self.call("cuMemcpyHtoD_v2", address, c_void_p(whole.ctypes.data), c_size_t(whole.nbytes))
        self.call("cuCtxSynchronize")
        return interface(array, data=(address.value + array.ctypes.data - whole.ctypes.data, False))


@pytest.fixture
def driver():
    driver = Driver()
    yield driver
    driver.call("cuCtxSetCurrent", driver.context)
    for address in driver.addresses:
        driver.call("cuMemFree_v2", address)


@pytest.fixture(params=["cpu", "cuda"])
def opened(request, driver):
    def opened(**settings):
        return slamd.Frontend({"camera": RIG, "device": request.param, **settings}, ["images", "tracks", "pose"])

    return opened


def summary(frame):
    return [array.tobytes() for array in (frame.images.left, frame.images.right, frame.tracks.uvu, frame.pose.position)]


def tracked(frontend, pairs, convert=lambda image: image):
    with frontend:
        return [summary(frontend.track(i * PERIOD_NS, *map(convert, pair))) for i, pair in enumerate(pairs)]


LAYOUTS = {
    "grey": lambda image: image,
    "padded": lambda image: np.pad(image, ((2, 1), (3, 8)))[2:-1, 3:-8],
    "backwards": lambda image: np.pad(image[::-1], ((0, 0), (0, 5)))[::-1, :-5],
    "bgr": lambda image: np.stack([image, image // 2, 255 - image], -1),
    "padded uint16": lambda image: np.pad(image * np.uint16(200), ((0, 0), (1, 2)))[:, 1:-2],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_they_give_the_bytes_of_host_images(driver, opened, layout):
    pairs = [tuple(map(LAYOUTS[layout], pair)) for pair in PAIRS]
    expected = tracked(opened(), pairs)
    assert expected[-1][2], "there are no tracks"
    assert tracked(opened(), pairs, driver.upload) == expected
    assert tracked(opened(), [(left, driver.upload(right)) for left, right in pairs]) == expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_image_that_waits_for_its_partner_is_copied(driver, opened, layout):
    pairs, frames = [tuple(map(LAYOUTS[layout], pair)) for pair in PAIRS], []
    with opened() as frontend:
        for index, (left, right) in enumerate(pairs):
            frontend.push_image(0, index * PERIOD_NS, driver.upload(left))
            driver.call("cuMemFree_v2", driver.addresses.pop())
            frontend.push_image(1, index * PERIOD_NS, driver.upload(right))
            frames.append(summary(frontend.next()))
    assert frames == tracked(opened(), pairs)


def test_mosaics_split_images_and_depth(driver, opened):
    def mosaic(data):
        return slamd.EncodedImage(data, "bayer_rggb8", WIDTH, HEIGHT)

    assert tracked(opened(), PAIRS, lambda image: mosaic(driver.upload(image))) == tracked(opened(), PAIRS, mosaic)
    both = [[np.hstack(pair)] for pair in PAIRS]
    assert tracked(opened(source={"split": "side-by-side"}), both, driver.upload) == tracked(opened(), PAIRS)
    left, depth = PAIRS[0][0], 2 + PAIRS[0][1] / np.float32(1000)
    with opened() as ours, opened() as theirs:
        frame = ours.track(0, driver.upload(left), depth=driver.upload(depth))
        assert frame.tracks.count and summary(frame) == summary(theirs.track(0, left, depth=depth))


@pytest.mark.parametrize("kind", ["own", "legacy", "per thread", "none"])
def test_they_are_read_after_the_work_on_their_stream(driver, opened, kind):
    own = driver.made_by("cuStreamCreate", NON_BLOCKING)
    handle = {"own": own.value, "legacy": 1, "per thread": 2, "none": None}[kind]
    busy_bytes = c_size_t(64 << 20)
    busy, stream = driver.allocate(busy_bytes.value), c_void_p(handle)

    def late(image):
        source, target = driver.upload(image), driver.upload(np.zeros_like(image))
        to, origin = (c_uint64(each.__cuda_array_interface__["data"][0]) for each in (target, source))
        for _ in range(200):
            driver.call("cuMemsetD8Async", busy, 0, busy_bytes, stream)
        driver.call("cuMemcpyDtoDAsync_v2", to, origin, c_size_t(image.nbytes), stream)
        target.__cuda_array_interface__["stream"] = handle
        return target

    assert tracked(opened(), PAIRS, late) == tracked(opened(), PAIRS)
    driver.call("cuStreamDestroy_v2", own)


def test_the_threads_current_context_stays(driver, opened):
    """None at all stands for another GPU's where there is only one."""
    pair, contexts = list(map(driver.upload, PAIRS[0])), [None, driver.context.value]
    if driver.made_by("cuDeviceGetCount", kind=c_int).value > 1:
        contexts.append(driver.made_by("cuDevicePrimaryCtxRetain", 1).value)
    current = functools.partial(driver.made_by, "cuCtxGetCurrent")
    for context in contexts:
        driver.call("cuCtxSetCurrent", c_void_p(context))
        with opened() as frontend:
            assert current().value == context
            assert frontend.track(0, *pair).tracks.count and current().value == context
        assert current().value == context


def test_rows_beyond_the_allocation_are_refused(driver, opened):
    left, right = map(driver.upload, PAIRS[0])
    beyond = interface(PAIRS[0][1], data=right.__cuda_array_interface__["data"], strides=(1 << 30, 1))
    with opened() as frontend:
        with pytest.raises(slamd.UsageError, match="cannot copy the right image from the GPU"):
            frontend.track(0, left, beyond)
        with pytest.raises(slamd.UsageError, match="the right image .* is not CUDA memory"):
            frontend.track(0, left, interface(PAIRS[0][1]))
        assert [summary(frontend.track(0, left, right))] == tracked(opened(), PAIRS[:1])


GREY = PAIRS[0][0]
REFUSED = {
    "host memory": (interface(GREY), "is not CUDA memory|cannot use CUDA here|this build has no CUDA code"),
    "null": (interface(GREY, data=(0, False)), "null pointer"),
    "every other pixel": (interface(np.repeat(GREY, 2, 1)[:, ::2]), "only its rows may have gaps"),
    "planes": (interface(np.stack([GREY] * 3).transpose(1, 2, 0)), "only its rows may have gaps"),
    "one row repeated": (interface(GREY, strides=(0, 1)), "only its rows may have gaps"),
    "mask": (interface(GREY, mask=interface(GREY > 0)), "has a mask"),
    "floats": (interface(GREY.astype(np.float32)), "give uint8 or uint16"),
    "stream": (interface(GREY, stream="side"), "stream is 'side'"),
    "no interface": (SimpleNamespace(__cuda_array_interface__={}), "cannot read the image's"),
    "png": (slamd.EncodedImage(interface(GREY), "png"), "files are decoded on the host"),
    "few bytes": (slamd.EncodedImage(interface(GREY), "rgb8", WIDTH, HEIGHT), "its rows need"),
    "gaps": (slamd.EncodedImage(interface(GREY[::2]), "mono8", WIDTH, HEIGHT), "not contiguous"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refused_image_leaves_the_front_end_usable(case):
    image, words = REFUSED[case]
    with slamd.Frontend({"camera": RIG, "device": "cpu"}, "pose") as frontend:
        with pytest.raises(slamd.UsageError, match=words):
            frontend.track(0, GREY, image)
        with pytest.raises(slamd.UsageError, match=words):
            frontend.push_image(0, 0, image)
        assert frontend.track(0, *PAIRS[0]).index == 0

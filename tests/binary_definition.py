"""Binary features in floating point, as docs/features.md defines them."""

from typing import Any

import cv2
import numpy as np

BINOMIAL = [1, 4, 6, 4, 1]
BLURS = [BINOMIAL, BINOMIAL, [1, 0, 2, 0, 1], [1, 0, 4, 0, 6, 0, 4, 0, 1]]
REACH, MARGIN, LEAST_RESPONSE = 10, 4, 0.5


def filtered(image: Any, across: Any, down: Any) -> Any:
    kernels = (np.array(kernel, np.float32) for kernel in (across, down))
    return cv2.sepFilter2D(image, cv2.CV_32F, *kernels, borderType=cv2.BORDER_REPLICATE)


def blurred(image: Any, weights: list[int]) -> Any:
    return filtered(image, *[np.divide(weights, sum(weights))] * 2)


def scale_space(image: Any) -> list[list[Any]]:
    octaves = []
    for _ in range(4):
        image = blurred(image, BINOMIAL)[::2, ::2]
        layers = [np.pad(image, REACH, "edge")]
        for weights in BLURS:
            layers.append(blurred(layers[-1], weights))
        octaves.append([layer[REACH:-REACH, REACH:-REACH].copy() for layer in layers[1:]])
    return octaves


def responses(layers: list[Any]) -> Any:
    second, first, smooth = [1, -2, 1], [-0.5, 0, 0.5], [1 / 8, 6 / 8, 1 / 8]
    found = []
    for number, layer in enumerate(layers):
        xx, yy, xy = filtered(layer, second, smooth), filtered(layer, smooth, second), filtered(layer, first, first)
        found.append((xx * yy - xy**2) * (2**number + 0.125) ** 2)
    return np.array(found)


def detect(octaves: list[list[Any]]) -> Any:
    """Rows of x, y, size and response, strongest first."""
    rows = []
    for octave, layers in enumerate(octaves):
        cube, step = responses(layers), 2 << octave
        around = np.array([cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in cube])
        for layer in (1, 2):
            rivals = around[layer - ((octave, layer) != (0, 1)) : layer + 2].max(0)
            is_peak = (cube[layer] >= rivals) & (cube[layer] > LEAST_RESPONSE)
            for y, x in np.argwhere(is_peak[MARGIN:-MARGIN, MARGIN:-MARGIN]) + MARGIN:
                square, (finer, own, coarser) = (
                    cube[layer, y - 1 : y + 2, x - 1 : x + 2],
                    cube[layer - 1 : layer + 2, y, x],
                )
                xy = (square[0, 0] + square[2, 2] - square[0, 2] - square[2, 0]) / 4
                bend = np.array([[square[1] @ [1, -2, 1], xy], [xy, square[:, 1] @ [1, -2, 1]]])
                offset = np.linalg.solve(bend, [square[1] @ [0.5, 0, -0.5], square[:, 1] @ [0.5, 0, -0.5]])
                between = np.clip((coarser - finer) / 2 / max(2 * own - finer - coarser, 1e-9), -0.5, 0.5)
                if np.linalg.det(bend) > 0 and np.abs(offset).max() <= 1:
                    rows.append([*(step * (offset + (x, y))), 6 * step * 1.5 * 2 ** ((layer - 1 + between) / 2), own])
    return np.array(sorted(rows, key=lambda row: -row[3]))


def describe(octaves: list[list[Any]], xy: Any, size: float, degrees: float, octave: int) -> Any:
    """The 512 bits."""
    step = 2 << octave
    sigma, steps = size / 6 / step, np.linspace(-8, 8, 13)
    places = complex(*xy) / step + sigma * np.exp(1j * np.radians(degrees)) * (steps + 1j * steps[:, None])
    layer = octaves[octave][int(sigma > 1.5 * 2**0.25)]
    maps = places.real.astype(np.float32), places.imag.astype(np.float32)
    grid = cv2.remap(layer, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    gradients = (grid[1:, 1:] - grid[:-1, :-1]) * (1 + 1j) + (grid[1:, :-1] - grid[:-1, 1:]) * (-1 + 1j)
    turned = gradients * np.exp(-1j * np.pi / 4 * np.arange(8))[:, None, None]
    shares = np.maximum(turned.real - np.abs(turned.imag), 0)
    weights = np.maximum(3 - np.abs(np.arange(12).clip(1, 10) - np.array([[1], [4], [7], [10]])), 0)
    bins = np.einsum("dyx,cx,ry->cdr", shares, weights, weights)
    return (bins[..., None] > bins.mean() * np.array([0.25, 0.5, 1, 2])).ravel()

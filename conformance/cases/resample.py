"""Resizing, cropping and warping images, and cutting them into patches."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from harness import Case, const, floats, graph, ints, op, sample

GRIDS = ({}, {"align_corners": True}, {"half_pixel_centers": True})
KERNELS = ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic")


def cases() -> Iterator[Case]:
    yield from resizes()
    yield from scalings()
    yield from crops()
    yield from warps()
    yield from patches()


def resizes() -> Iterator[Case]:
    for name in ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"):
        for grid in GRIDS[:2] if name == "ResizeArea" else GRIDS:
            yield op(name, floats(2, 3, 4, 2), const([6, 8]), **grid)
            yield op(name, floats(1, 5, 7, 3), [3, 11], **grid).then(floats(1, 5, 7, 3), [1, 1]).then(floats(1, 5, 7, 3), [5, 7])
            yield op(name, floats(1, 1, 2, 1), const([3, 5]), **grid)
            yield op(name, floats(1, 2, 82, 1), const([1, 123]), **grid)  # Many positions fall on the very edge of a pixel.
            yield op(name, floats(1, 26, 3, 1), const([22, 2]), **grid)
        for dtype in ("uint8", "int8", "int32", "int64", "float16", "float64"):
            yield op(name, sample(dtype, 1, 2, 3, 2), const([3, 5]))
        yield op(name, floats(1, 2, 3, 19), const([4, 6]))
        yield op(name, floats(0, 2, 3, 1), const([4, 6]))
        yield op(name, floats(1, 2, 3, 1), [0, 4]).rejected()
        yield op(name, floats(1, 2, 3, 1), [4]).rejected()
        yield op(name, floats(1, 0, 3, 1), const([2, 2])).rejected()
        yield op(name, floats(2, 3, 1), const([2, 2])).rejected()
    yield op("ResizeBilinear", floats(1, 2, 3, 1), const([4, 4]), align_corners=True, half_pixel_centers=True).rejected()
    special = np.float32([1, np.inf, 2, 3, 4, 5, np.nan, 6, 7]).reshape(1, 3, 3, 1)
    for size in ([3, 3], [6, 6]):
        yield op("ResizeBilinear", special, const(size))
        yield op("ResizeNearestNeighbor", special, const(size))
    yield graph(lambda x: tf.image.resize_with_pad(x, 6, 6), floats(3, 5, 3), name="resize_with_pad")


def scalings() -> Iterator[Case]:
    for kernel in KERNELS:
        for antialias in (False, True):
            yield op(
                "ScaleAndTranslate", floats(1, 9, 4, 2), const([4, 7]), [0.45, 1.6], [0.3, -0.7], kernel_type=kernel, antialias=antialias
            )
    yield op("ScaleAndTranslate", ints(2, 4, 4, 1, dtype="uint8"), [6, 5], [1.0, 1.0], [2.0, -3.0])
    yield op("ScaleAndTranslate", floats(1, 4, 4, 1), const([2, 2]), [0.0, 1.0], [0.0, 0.0]).rejected()
    yield op("ScaleAndTranslate", floats(1, 4, 4, 1), const([2, 2]), [1.0, 1.0], [0.0, 0.0], kernel_type="sinc").rejected()
    for method in ("bilinear", "bicubic", "lanczos3"):
        yield graph(lambda x, m=method: tf.image.resize(x, [3, 4], m, antialias=True), floats(1, 10, 9, 3), name="antialiased_resize")


def crops() -> Iterator[Case]:
    boxes = np.float32([[0, 0, 1, 1], [0.1, 0.25, 0.8, 0.7], [0.9, 1, 0.2, 0], [-0.3, 0.5, 0.6, 1.4], [0.5, 0.5, 0.5, 0.5]])
    owners = [0, 1, 1, 0, 1]
    for method in ("bilinear", "nearest"):
        for size in ([3, 4], [1, 1], [7, 1]):
            yield op("CropAndResize", floats(2, 5, 6, 2), boxes, owners, const(size), method=method, extrapolation_value=-7)
    for dtype in ("uint8", "int32", "float16", "float64"):
        yield op("CropAndResize", sample(dtype, 2, 3, 3, 1), boxes, owners, [2, 3])
    yield op("CropAndResize", floats(1, 3, 3, 2), floats(0, 4), ints(0), const([2, 2])).then(floats(1, 3, 3, 2), boxes[:1], [0])
    yield op("CropAndResize", floats(1, 3, 3, 1), boxes, owners, const([2, 2])).rejected()
    yield op("CropAndResize", floats(2, 3, 3, 1), boxes, owners[:2], const([2, 2])).rejected()
    yield op("CropAndResize", floats(2, 3, 3, 1), boxes, owners, [0, 2]).rejected()
    yield op("CropAndResize", floats(1, 3, 3, 1), [[0.0, np.nan, 1.0, 1.0]], [0], const([2, 2])).rejected()


def warps() -> Iterator[Case]:
    transforms = np.float32([[0.8, -0.6, 1.3, 0.6, 0.8, -2.1, 0, 0], [3.1, 0.2, -9.4, -0.1, 4.2, -8.3, 0.02, -0.03]])
    for interpolation in ("NEAREST", "BILINEAR"):
        for fill_mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP"):
            how = {"interpolation": interpolation, "fill_mode": fill_mode}
            yield op("ImageProjectiveTransformV3", floats(2, 4, 5, 2), transforms, const([6, 7]), 9.0, **how)
            yield op("ImageProjectiveTransformV2", floats(2, 1, 3, 1), transforms[1:], [5, 8], **how)
        for dtype in ("uint8", "int32", "int64", "float16", "float64"):
            yield op(
                "ImageProjectiveTransformV3", sample(dtype, 1, 4, 4, 1), transforms[:1], const([4, 4]), 3.0, interpolation=interpolation
            )
        horizon = [[1.0, 0, 0, 0, 1, 0, -0.5, 0]]
        yield op("ImageProjectiveTransformV3", floats(1, 3, 4, 1), horizon, const([3, 4]), 5.0, interpolation=interpolation)
    yield op("ImageProjectiveTransformV2", floats(3, 2, 2, 1), transforms, const([2, 2]), interpolation="NEAREST").rejected()
    yield op("ImageProjectiveTransformV2", floats(2, 2, 2, 1), transforms, [0, 2], interpolation="NEAREST").rejected()


def patches() -> Iterator[Case]:
    for padding in ("VALID", "SAME"):
        for size, strides, rates in (
            ((2, 2), (2, 2), (1, 1)),
            ((3, 2), (1, 2), (1, 1)),
            ((2, 3), (2, 1), (3, 2)),
            ((1, 1), (3, 4), (1, 1)),
        ):
            window = {"ksizes": [1, *size, 1], "strides": [1, *strides, 1], "rates": [1, *rates, 1]}
            yield op("ExtractImagePatches", floats(2, 5, 6, 2), padding=padding, **window)
        yield op("ExtractVolumePatches", floats(1, 3, 4, 5, 2), ksizes=[1, 2, 3, 2, 1], strides=[1, 1, 2, 3, 1], padding=padding)
    plain = {"ksizes": [1, 2, 2, 1], "strides": [1, 1, 1, 1], "rates": [1, 1, 1, 1], "padding": "SAME"}
    for dtype in ("uint8", "int64", "float16", "complex64"):
        yield op("ExtractImagePatches", sample(dtype, 1, 2, 3, 1), **plain)
    yield op("ExtractImagePatches", floats(0, 2, 3, 1), **plain)
    yield op("ExtractImagePatches", floats(2, 3, 1), **plain).rejected()
    yield op("ExtractVolumePatches", ints(2, 2, 2, 2, 1), ksizes=[1, 2, 2, 2, 1], strides=[1, 1, 1, 1, 1], padding="SAME")
    yield op("ExtractVolumePatches", ints(1, 2, 2, 2, 1), ksizes=[1, 4, 2, 2, 1], strides=[1, 1, 1, 1, 1], padding="VALID").rejected()

"""Colour spaces and adjustments."""

import itertools
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from harness import FLOATS, Case, const, floats, graph, ints, op


def cases() -> Iterator[Case]:
    ties = np.float32(list(itertools.product([0, 0.5, 1], repeat=3))).reshape(3, 9, 3)
    images = (ties, floats(2, 2, 3, 3, low=0, high=1), floats(3, 3, 3), floats(2, 2, 3, low=0, high=255), floats(0, 2, 3))
    for name in ("RGBToHSV", "HSVToRGB"):
        for image in (*images, floats(3, low=0, high=1)):
            yield op(name, image)
        for dtype in FLOATS:
            yield op(name, floats(5, 3, dtype=dtype, low=0, high=1))
        yield op(name, floats(2, 6)).rejected()
    for name, amounts in (
        ("AdjustHue", (0.0, 0.3, -0.45, 1.0, 2.7)),
        ("AdjustSaturation", (0.0, 0.4, 1.0, 3.0, -1.0)),
        ("AdjustContrastv2", (0.0, 1.7, -0.5)),
    ):
        for image in images:
            case = op(name, image, amounts[0])
            for amount in amounts[1:]:
                case.then(image, amount)
            yield case
        yield op(name, ties, const(amounts[1]))
        yield op(name, floats(2, 3), 0.5).rejected()
        yield op(name, ties, [0.5, 0.5]).rejected()
    yield op("AdjustContrastv2", floats(2, 1, 3, 2, 5), 2.0)
    yield op("AdjustHue", floats(2, 2, 4), 0.5).rejected()
    yield op("AdjustSaturation", floats(2, 2, 1), 0.5).rejected()
    yield graph(tf.image.rgb_to_yuv, floats(2, 2, 3, low=0, high=1), name="rgb_to_yuv")
    yield graph(tf.image.per_image_standardization, ints(2, 3, 3, 3, dtype="uint8", high=256), name="standardization")

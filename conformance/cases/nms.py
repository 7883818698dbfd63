"""Non-max suppression."""

from collections.abc import Iterator

import numpy as np

from harness import Case, const, floats, op, rng


def boxes(*shape: int) -> np.ndarray:
    corners = floats(*shape, 2, low=-0.1, high=0.6)
    return np.concatenate([corners, corners + floats(*shape, 2, low=0.2, high=0.6)], -1)


def scores(*shape: int) -> np.ndarray:
    """No two are equal."""
    return (rng.permutation(np.prod(shape, dtype=int)).reshape(shape) / max(np.prod(shape), 1)).astype("float32")


def cases() -> Iterator[Case]:
    crowd, merit = boxes(40), scores(40)
    yield op("NonMaxSuppression", crowd, merit, 10)
    yield op("NonMaxSuppression", crowd, merit - 2, const(100), iou_threshold=0.2)
    yield op("NonMaxSuppressionV2", crowd, merit, 50, 0.3).then(crowd, merit, 0, 0.3).then(crowd, merit, 50, 0).then(crowd, merit, 50, 1)
    yield op("NonMaxSuppressionV3", crowd, merit, 50, 0.4, 0.5).then(crowd[:0], merit[:0], 5, 0.4, 0.5).then(crowd, merit, 5, 0.4, 9)
    yield op("NonMaxSuppressionV3", crowd[:, [2, 1, 0, 3]], np.round(merit, 1), const(50), const(0.4), const(-np.inf))
    exactly_half = [[0.0, 0, 1, 2], [0, 0, 1, 1], [3, 3, 3, 4], [3, 3, 3, 4]]
    yield op("NonMaxSuppressionV3", exactly_half, [0.9, 0.8, 0.7, 0.6], 9, 0.5, 0.0)
    yield op("NonMaxSuppressionV3", crowd[:4], [0.5, np.nan, np.inf, -np.inf], 9, 0.9, -np.inf)
    yield op("NonMaxSuppressionV3", crowd[:9].astype("float16"), merit[:9].astype("float16"), 9, 0.35, 0.1)
    for pad in (False, True):
        yield op("NonMaxSuppressionV4", crowd, merit, const(20), 0.2, 0.1, pad_to_max_output_size=pad)
        yield op("NonMaxSuppressionV4", crowd[:0], merit[:0], 3, 0.2, 0.1, pad_to_max_output_size=pad)
        for sigma in (0.0, 0.1, 0.5):
            yield op("NonMaxSuppressionV5", crowd, merit, 30, 0.4, 0.2, sigma, pad_to_max_output_size=pad)
    yield op("NonMaxSuppressionV5", crowd, merit - 0.5, 30, 1.0, -1.0, 0.5)
    yield op("NonMaxSuppressionV5", crowd, merit, 30, 0.5, 0.0, -1.0).rejected()
    yield op("NonMaxSuppressionV3", crowd, merit, 5, 1.5, 0.0).rejected()
    yield op("NonMaxSuppressionV3", crowd, merit, -1, 0.5, 0.0).rejected()
    yield op("NonMaxSuppressionV3", crowd, merit[:9], 5, 0.5, 0.0).rejected()
    yield op("NonMaxSuppressionV3", crowd[:, :3], merit, 5, 0.5, 0.0).rejected()
    overlaps = floats(8, 8, low=0, high=3)
    yield op("NonMaxSuppressionWithOverlaps", overlaps, merit[:8], 6, 2.0, 0.1).then(overlaps, merit[:8], 6, 0.7, -1)
    yield op("NonMaxSuppressionWithOverlaps", overlaps[:7], merit[:7], 6, 2.0, 0.1).rejected()
    yield from combined()


def combined() -> Iterator[Case]:
    name = "CombinedNonMaxSuppression"
    for per_class in (1, 3):
        for options in ({}, {"pad_per_class": True}, {"clip_boxes": False}):
            yield op(name, boxes(2, 12, per_class), scores(2, 12, 3), const(3), const(11), 0.3, 0.4, **options)
    yield op(name, boxes(1, 12, 1), scores(1, 12, 4), 5, 3, 0.5, 0.0, pad_per_class=True)
    yield op(name, boxes(1, 5, 1), scores(1, 5, 2), 5, 4, 0.5, 2.0)
    yield op(name, boxes(1, 0, 1), scores(1, 0, 2), 5, 4, 0.5, 0.0)
    yield op(name, boxes(1, 5, 2), scores(1, 5, 3), 5, 4, 0.5, 0.0).rejected()
    yield op(name, boxes(1, 5, 1), scores(1, 5, 3), 0, 4, 0.5, 0.0).rejected()
    yield op(name, boxes(1, 5, 1), scores(1, 5, 3), 5, 0, 0.5, 0.0).rejected()
    yield op(name, boxes(1, 5, 1), scores(1, 5, 3), 5, 4, 1.5, 0.0).rejected()

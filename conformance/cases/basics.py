"""Inputs, constants and the ops that pass a tensor on unchanged."""

from collections.abc import Iterator

import tensorflow as tf

from harness import COMPLEX, FLOATS, INTEGERS, Case, const, floats, graph, ints, op, revive, sample


def placeholder_v2(dtype: tf.DType, shape: list[int | None] | None, name: str) -> tf.Tensor:
    revive("PlaceholderV2")
    return tf.raw_ops.PlaceholderV2(dtype=dtype, shape=shape, name=name)


def cases() -> Iterator[Case]:
    for dtype in (*FLOATS, *INTEGERS, *COMPLEX, "bool", "string"):
        yield op("Identity", sample(dtype, 2, 3))
        yield op("Identity", const(sample(dtype, 2, 3)))
        yield op("Identity", const(sample(dtype)))
    yield op("Identity", floats(0, 3))
    yield op("Identity", [b"ends in NUL\0", b"\xff\xfe"])
    yield op("Identity", floats(2, 3)).then(floats(5, 3)).then(floats(2, 3))
    yield graph(lambda: tf.constant(1.5, shape=[2, 3]), name="repeated_constant")
    yield op("IdentityN", [floats(2), ints(3, 1), "text"])
    for name in ("Snapshot", "StopGradient", "PreventGradient", "GuaranteeConst", "DeepCopy"):
        yield op(name, floats(2, 3))
    yield op("PlaceholderWithDefault", const(floats(2, 3)), shape=[None, 3])
    yield op("EnsureShape", floats(2, 3), shape=[None, 3])
    yield op("EnsureShape", floats(2, 4), shape=[None, 3]).rejected()
    yield op("Identity", floats(2, 3)).then(floats(1, 3)).fed_through(placeholder_v2)

"""Matrix products, convolutions, pools and normalizations."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import tensorflow as tf

from dtypes import each_dtype, together
from harness import Case, array, const, floats, ints, op, sample

FLAGS = list(product((False, True), repeat=2))
PADDINGS = ("VALID", "SAME")
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 0, 1, 1, 0, 0]}
ONES = [1, 1, 1, 1]


def small(dtype: str, *shape: int) -> np.ndarray:
    """Values whose sums of products every dtype holds exactly."""
    return floats(*shape, dtype=dtype) if "complex" in dtype else ints(*shape, dtype=dtype, low=-3, high=4)


def cases() -> Iterator[Case]:
    yield from products()
    yield from einsums()
    yield from convolutions()
    yield from depthwise_convolutions()
    yield from transposed_convolutions()
    yield from pools()
    yield from biases_and_norms()
    yield from blocks_with_channels_first()


def products() -> Iterator[Case]:
    yield each_dtype("MatMul", lambda dtype: [small(dtype, 2, 3), small(dtype, 3, 4)])
    for wrap in (array, const):
        yield together(
            op("MatMul", floats(*(7, 3)[:: -1 if a else 1]), wrap(floats(*(3, 19)[:: -1 if b else 1])), transpose_a=a, transpose_b=b)
            for a, b in FLAGS
        )
    yield op("MatMul", sample("complex64", 3, 2), sample("complex64", 3, 2), transpose_a=True)
    yield together(op("MatMul", floats(m, k), floats(k, n)) for m, k, n in ((0, 2, 3), (2, 0, 3), (2, 3, 0), (1, 1, 1)))
    yield op("MatMul", floats(2, 3), floats(2, 3)).rejected()
    yield op("MatMul", floats(1, 2, 2), floats(2, 2)).rejected()
    for name, extra in (("BatchMatMul", {}), ("BatchMatMulV2", {}), ("BatchMatMulV3", {"Tout": "complex64"})):
        yield together(op(name, sample("complex64", 2, 3, 3), sample("complex64", 2, 3, 3), adj_x=x, adj_y=y, **extra) for x, y in FLAGS)
    for name in ("BatchMatMul", "BatchMatMulV2"):
        yield each_dtype(name, lambda dtype: [small(dtype, 2, 2, 3), small(dtype, 2, 3, 2)])
        yield together(op(name, floats(2, 3, 3), floats(2, 3, 3), adj_x=x, adj_y=y) for x, y in FLAGS)
        yield op(name, floats(2, 2, 3), floats(3, 3, 2)).rejected()
    batches = (((2, 1), (3,)), ((2, 3), ()), ((), (2,)), ((0,), (1,)))
    for wrap in (array, const):
        yield together(op("BatchMatMulV2", floats(*x, 2, 3), wrap(floats(*y, 3, 4))) for x, y in batches)
    yield op("BatchMatMulV2", floats(3), floats(3, 2)).rejected()
    yield op("BatchMatMulV3", floats(2, 2, 3), floats(3, 2), Tout="float32")
    for x, y in product(("int8", "uint8"), repeat=2):
        yield op("BatchMatMulV3", ints(2, 2, 3, dtype=x, low=-128, high=128), ints(3, 2, dtype=y, low=-128, high=128), Tout="int32")


def einsums() -> Iterator[Case]:
    yield each_dtype("Einsum", lambda dtype: [[small(dtype, 2, 3), small(dtype, 3, 2)]], equation="ij,jk->ik")
    for equation, *shapes in (
        ("abc,cde->abde", (2, 3, 4), (4, 2, 3)),
        ("aecd,abcd->acbe", (2, 3, 2, 4), (2, 5, 2, 4)),
        ("acbe,aecd->abcd", (2, 2, 5, 3), (2, 3, 2, 4)),
        ("abcd,cde->abe", (2, 3, 2, 4), (2, 4, 5)),
        ("...ij,...jk->...ik", (2, 1, 2, 3), (3, 3, 2)),
        ("i...,j->j...", (2, 3, 2), (4,)),
        ("i,j->ij", (2,), (3,)),
        ("i,i->", (4,), (4,)),
        (",i->i", (), (3,)),
        ("ij,jk->ik", (2, 0), (0, 3)),
        ("iij,jk->ki", (2, 2, 3), (3, 4)),
        ("ijk->ki", (2, 3, 4)),
        ("ii->", (3, 3)),
        ("i->ii", (3,)),
        ("...ii->...i", (2, 3, 3)),
    ):
        yield op("Einsum", [floats(*shape) for shape in shapes], equation=equation)
    for equation, *shapes in (("ij,jk->ik", (2, 3), (1, 2)), ("ij->i", (2,)), ("...i->i", (2, 2)), ("ii->i", (2, 3))):
        yield op("Einsum", [floats(*shape) for shape in shapes], equation=equation).rejected()


def channels_first(name: str, *inputs: Any, images: tuple[int, ...] = (0,), **attributes: Any) -> Case:
    """A case in NCHW, from one in NHWC. TensorFlow's CPU has few such kernels, so it answers for the NHWC node between transposes."""
    rank = np.ndim(inputs[images[0]])
    first, last = [0, rank - 1, *range(1, rank - 1)], [0, *range(2, rank), 1]
    moved = {key: np.reshape(value, (rank, -1))[first].ravel().tolist() for key, value in attributes.items() if isinstance(value, list)}
    arguments = [np.transpose(x, first) if i in images else x for i, x in enumerate(inputs)]
    if "Backprop" in name:
        arguments[0] = const(inputs[0].value[first])
    twin = op(name, *inputs, **attributes)

    def between_transposes(*tensors: tf.Tensor) -> tf.Tensor:
        twins = [tf.transpose(x, last) if i in images else x for i, x in enumerate(tensors)]
        if "Backprop" in name:
            twins[0] = tf.gather(twins[0], last)
        return tf.transpose(twin.function(*twins), first)

    case = op(name, *arguments, **attributes | moved, data_format="NCHW" if rank == 4 else "NCDHW")
    return case.answered_by(between_transposes)


def convolutions() -> Iterator[Case]:
    yield each_dtype("Conv2D", lambda dtype: [small(dtype, 1, 3, 3, 2), small(dtype, 2, 2, 2, 3)], strides=ONES, padding="SAME")
    x = floats(2, 7, 6, 4)
    for padding in ({"padding": "VALID"}, {"padding": "SAME"}, EXPLICIT):
        yield together(
            op("Conv2D", x, const(floats(*size, 4, 3)), strides=[1, *strides, 1], dilations=[1, *dilations, 1], **padding)
            for size, strides, dilations in (
                ((3, 3), (1, 1), (1, 1)),
                ((2, 3), (2, 3), (1, 1)),
                ((1, 1), (2, 2), (1, 1)),
                ((3, 2), (1, 2), (2, 3)),
            )
        )
        yield channels_first("Conv2D", x, floats(3, 2, 4, 3), strides=[1, 2, 1, 1], dilations=[1, 1, 2, 1], **padding)
    yield together(
        op("Conv2D", x, wrap(floats(2, 2, *io)), strides=ONES, padding="SAME") for io in ((2, 6), (1, 4)) for wrap in (array, const)
    )
    yield (
        op("Conv2D", floats(1, 4, 4, 2), const(floats(3, 3, 2, 2)), strides=ONES, padding="VALID")
        .then(floats(0, 4, 4, 2))
        .then(floats(1, 2, 5, 2))
    )
    yield op("Conv2D", floats(1, 2, 2, 1), floats(5, 5, 1, 1), strides=ONES, padding="SAME")
    yield op("Conv2D", floats(1, 2, 2, 1), floats(5, 5, 1, 1), strides=ONES, padding="VALID").rejected()
    yield op("Conv2D", x, floats(1, 1, 3, 1), strides=ONES, padding="SAME").rejected()
    yield op("Conv2D", x[0], floats(1, 1, 4, 1), strides=ONES, padding="SAME").rejected()
    yield op("Conv2D", x, floats(1, 1, 4, 1), strides=[2, 1, 1, 1], padding="SAME").rejected()

    yield each_dtype("Conv3D", lambda dtype: [small(dtype, 1, 2, 3, 2, 2), small(dtype, 2, 2, 1, 2, 2)], strides=[1] * 5, padding="SAME")
    for mode in PADDINGS:
        yield op("Conv3D", floats(2, 4, 5, 3, 2), const(floats(2, 3, 2, 2, 3)), strides=[1, 2, 1, 2, 1], padding=mode)
        yield channels_first("Conv3D", floats(1, 4, 5, 3, 2), floats(2, 3, 2, 2, 3), strides=[1, 2, 1, 2, 1], padding=mode)

    yield each_dtype(
        "Dilation2D", lambda dtype: [small(dtype, 1, 3, 3, 2), small(dtype, 2, 2, 2)], strides=ONES, rates=ONES, padding="SAME"
    )
    yield together(op("Dilation2D", x, floats(3, 2, 4), strides=[1, 1, 2, 1], rates=[1, 2, 3, 1], padding=mode) for mode in PADDINGS)
    yield op("Dilation2D", x, floats(2, 2, 3), strides=ONES, rates=ONES, padding="SAME").rejected()


def depthwise_convolutions() -> Iterator[Case]:
    name, x = "DepthwiseConv2dNative", floats(2, 6, 5, 3)
    yield each_dtype(name, lambda dtype: [small(dtype, 1, 3, 3, 2), small(dtype, 2, 2, 2, 2)], strides=ONES, padding="SAME")
    for padding in ({"padding": "VALID"}, {"padding": "SAME"}, EXPLICIT):
        yield together(op(name, x, const(floats(3, 2, 3, times)), strides=[1, s, s, 1], **padding) for times in (1, 2) for s in (1, 2))
        yield channels_first(name, x, floats(3, 3, 3, 2), strides=[1, 2, 2, 1], **padding)
    dilated = op(name, x, const(floats(2, 3, 3, 2)), strides=ONES, dilations=[1, 3, 2, 1], padding="SAME")
    # TensorFlow's own CPU kernel ignores the dilations, which its other kernels and tf.nn obey.
    yield dilated.answered_by(lambda x, weights: tf.nn.depthwise_conv2d(x, weights, ONES, "SAME", dilations=[3, 2]))
    yield op(name, floats(1, 2, 2, 4), floats(1, 1, 2, 2), strides=ONES, padding="SAME").rejected()


def transposed_convolutions() -> Iterator[Case]:
    plain, depthwise, cubic = "Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput", "Conv3DBackpropInputV2"
    twos = [1, 2, 2, 1]
    for name, channels in ((plain, 3), (depthwise, 6)):
        yield each_dtype(
            name, lambda d, c=channels: [const([1, 4, 3, 2]), small(d, 2, 2, 2, 3), small(d, 1, 2, 2, c)], strides=twos, padding="SAME"
        )
        for padding, size in (({"padding": "VALID"}, (2, 2)), ({"padding": "SAME"}, (3, 3)), (EXPLICIT, (3, 3))):
            weights, y = floats(3, 2, 2, 3), floats(2, *size, channels)
            yield together(op(name, wrap([2, 6, 5, 2]), wrap(weights), y, strides=twos, **padding) for wrap in (array, const))
            yield channels_first(name, const([2, 6, 5, 2]), weights, y, images=(2,), strides=twos, **padding)
        yield op(name, [1, 9, 4, 2], floats(2, 2, 2, 3), floats(1, 2, 2, channels), strides=twos, padding="SAME").rejected()
    yield together(op(plain, wrap([4, 3]), floats(2, 2, 2, 3), floats(2, 2, 2, 3), strides=twos, padding="SAME") for wrap in (array, const))
    dilated = op(plain, const([1, 5, 5, 2]), floats(2, 2, 2, 3), floats(1, 1, 1, 3), strides=ONES, dilations=[1, 4, 4, 1], padding="VALID")
    yield dilated.answered_by(lambda shape, weights, y: tf.nn.atrous_conv2d_transpose(y, weights, [1, 5, 5, 2], 4, "VALID"))
    weights, y = floats(2, 2, 1, 4), floats(1, 3, 3, 4)
    yield op(plain, const([1, 3, 3, 2]), weights, y, strides=ONES, padding="SAME").answered_by(
        lambda _, weights, y: tf.concat(
            [tf.nn.conv2d_transpose(*group, [1, 3, 3, 1], 1) for group in zip(tf.split(y, 2, 3), tf.split(weights, 2, 3), strict=True)], 3
        )
    )
    yield op(plain, [0, 4, 4, 2], floats(2, 2, 2, 3), floats(0, 2, 2, 3), strides=twos, padding="SAME")

    strides = [1, 2, 1, 2, 1]
    yield each_dtype(cubic, lambda d: [[1, 2, 2, 3, 1], small(d, 2, 1, 2, 1, 2), small(d, 1, 1, 2, 2, 2)], strides=strides, padding="SAME")
    inputs = const([2, 5, 3, 4, 2]), floats(3, 2, 2, 2, 3), floats(2, 2, 2, 2, 3)
    yield op(cubic, *inputs, strides=strides, padding="VALID")
    yield channels_first(cubic, *inputs, images=(2,), strides=strides, padding="VALID")


def pools() -> Iterator[Case]:
    x, window = floats(2, 7, 6, 3), {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1]}
    geometries = (((3, 3), (2, 2)), ((2, 3), (1, 2)), ((1, 1), (3, 3)), ((7, 6), (1, 1)))
    for name in ("MaxPool", "AvgPool", "MaxPoolWithArgmax"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 1, 4, 3, 2)], padding="SAME", **window)
        for mode in PADDINGS:
            yield together(op(name, x, ksize=[1, *size, 1], strides=[1, *strides, 1], padding=mode) for size, strides in geometries)
        yield op(name, x, ksize=[2, 1, 1, 1], strides=ONES, padding="SAME").rejected()
        yield op(name, x[0], padding="SAME", **window).rejected()
    for name in ("MaxPool", "AvgPool"):
        yield channels_first(name, x, padding="SAME", **window)
        yield op(name, floats(0, 4, 4, 2), padding="VALID", **window)
        yield op(name, floats(1, 2, 2, 1), ksize=[1, 5, 5, 1], strides=ONES, padding="SAME")
        yield op(name, floats(1, 2, 2, 1), ksize=[1, 5, 5, 1], strides=ONES, padding="VALID").rejected()
        yield each_dtype(f"{name}3D", lambda dtype: [sample(dtype, 1, 2, 3, 2, 2)], ksize=[1, 2, 2, 1, 1], strides=[1] * 5, padding="VALID")
        cube = {"ksize": [1, 2, 3, 2, 1], "strides": [1, 2, 1, 2, 1]}
        yield together(op(f"{name}3D", floats(2, 5, 4, 3, 2), padding=mode, **cube) for mode in PADDINGS)
        yield channels_first(f"{name}3D", floats(1, 5, 4, 3, 2), padding="SAME", **cube)
    yield op("MaxPool", x, ksize=[1, 3, 2, 1], strides=[1, 2, 2, 1], **EXPLICIT)
    yield op("MaxPool", floats(1, 2, 2, 6), ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID").then(floats(1, 2, 2, 4)).rejected()
    yield op("MaxPoolWithArgmax", ints(2, 4, 4, 2, low=0, high=3), padding="SAME", include_batch_in_index=True, **window)
    yield each_dtype("MaxPoolV2", lambda dtype: [sample(dtype, 1, 4, 3, 2), const([1, 3, 2, 1]), const([1, 2, 1, 1])], padding="SAME")
    yield op("MaxPoolV2", x, [1, 3, 2, 1], [1, 2, 1, 1], padding="VALID").then(x, [1, 2, 2, 1], ONES).then(x, [2, 2, 2, 1], ONES).rejected()


def biases_and_norms() -> Iterator[Case]:
    for name in ("BiasAdd", "BiasAddV1"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 2, 3), sample(dtype, 3)])
        yield op(name, floats(2, 3), floats(2)).rejected()
        yield op(name, floats(2, 3), floats(1, 3)).rejected()
    for layout in ("NHWC", "NCHW"):
        yield together(op("BiasAdd", floats(2, *[3] * axes), const(floats(3)), data_format=layout) for axes in (2, 3, 4))

    yield each_dtype("LRN", lambda dtype: [sample(dtype, 1, 2, 2, 13)])
    yield together(op("LRN", floats(2, 1, 2, 7), depth_radius=r, bias=2.0, alpha=0.3, beta=b) for r, b in ((0, 1.0), (2, 0.75), (9, -0.5)))
    yield op("LRN", floats(2, 7)).rejected()

    def statistics() -> list[np.ndarray]:
        return [floats(3), floats(3), floats(3), floats(3, low=0.1)]

    for name, layout, training in product(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), ("NHWC", "NCHW"), (False, True)):
        yield op(name, floats(2, 3, 2, 3), *statistics(), data_format=layout, is_training=training, epsilon=0.01).outputs(
            *range(5 if training else 3)
        )
    name = "FusedBatchNormV3"
    for dtype in ("float16", "bfloat16"):
        yield op(name, floats(2, 1, 2, 3, dtype=dtype), *map(const, statistics()), is_training=False).outputs(0)
    for layout, training in product(("NDHWC", "NCDHW"), (False, True)):
        yield op(name, floats(2, 3, 1, 2, 3), *map(const, statistics()), data_format=layout, is_training=training).outputs(0, 1, 2)
    yield op(name, floats(2, 1, 2, 3), *statistics(), exponential_avg_factor=0.25).outputs(0, 1, 2, 3, 4)
    yield (
        op(name, floats(2, 1, 2, 3), floats(3), floats(3), floats(0), floats(0))
        .outputs(0, 1, 2)
        .then(floats(1, 1, 1, 3), *statistics()[:2], [], [])
    )
    yield op(name, floats(2, 1, 2, 4), *statistics(), is_training=False).outputs(0).rejected()
    for scaled in (False, True):
        mean, offset, scale, variance = statistics()
        x = floats(2, 1, 2, 3)
        yield op(
            "BatchNormWithGlobalNormalization", x, mean, variance, offset, scale, variance_epsilon=0.01, scale_after_normalization=scaled
        )


def blocks_with_channels_first() -> Iterator[Case]:
    for name in ("SpaceToDepth", "DepthToSpace"):
        yield channels_first(name, floats(2, 4, 2, 8), block_size=2)

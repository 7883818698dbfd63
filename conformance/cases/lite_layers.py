"""LiteRT's ops with weights or windows, and those on images and signals."""

import itertools
from collections.abc import Iterator
from typing import Any

from harness import floats
from lite.case import LiteCase, builtin, network
from lite.tensors import FORMS, Tensor, bias, fixed, given, result, values, weights
from lite.writer import Operator, Subgraph

FLOAT, INT32 = result("float32"), result("int32")
SAME, VALID = 0, 1
INT32_CODE = 2

# The form of the activations, the dtype of the weights, and whether those have a scale for each channel.
SCHEMES = [
    ("float32", "float32", False),
    ("uint8", "uint8", False),
    *itertools.product(("int8", "int16", "float32"), ["int8"], (False, True)),
    ("int8", "int4", True),
]
WINDOWS: list[dict[str, Any]] = [
    {"padding": SAME, "stride_h": 1, "stride_w": 1},
    {"padding": SAME, "stride_h": 2, "stride_w": 3, "fused_activation_function": 3},
    {"padding": VALID, "stride_h": 2, "stride_w": 1, "fused_activation_function": 2},
]
DILATED = {"padding": SAME, "stride_h": 1, "stride_w": 1, "dilation_h_factor": 2, "dilation_w_factor": 3, "fused_activation_function": 1}


def cases() -> Iterator[LiteCase]:
    for scheme in SCHEMES:
        yield from convolutions(*scheme)
        yield from fully_connected(*scheme)
    yield from rare_weights()
    yield from matrix_products()
    for form in FORMS:
        yield from images(form)
    yield from float_only()
    yield from transposed_planes()


def convolutions(form: str, dtype: str, per_channel: bool) -> Iterator[LiteCase]:
    x, y = values(form, 2, 6, 7, 4, low=-1), result(form, -3, 3)

    def filtered(*shape: int, axis: int) -> list[Tensor]:
        w = weights(dtype, *shape, axis=axis if per_channel else None)
        return [x, w, bias(x, w, shape[axis])]

    for window in [*WINDOWS, DILATED]:
        yield builtin("CONV_2D", filtered(5, 3, 2, 4, axis=0), y, **window)
        if per_channel or form == dtype or form != "float32":
            yield builtin("DEPTHWISE_CONV_2D", filtered(1, 3, 3, 8, axis=3), y, depth_multiplier=2, **window)
    yield builtin("CONV_2D", filtered(19, 1, 1, 4, axis=0), y, **WINDOWS[0])
    if per_channel or form == dtype:
        yield builtin("CONV_2D", filtered(6, 2, 2, 2, axis=0), y, **WINDOWS[0])
    if dtype != "int4" and (per_channel or form != "float32" or dtype == form):
        for window, size in zip(WINDOWS, [(6, 7), (11, 21), (14, 8)], strict=True):
            _, w, b = filtered(3, 3, 2, 4, axis=0)
            yield builtin("TRANSPOSE_CONV", [fixed([2, *size, 3]), w, x, *([] if window is WINDOWS[0] else [b])], y, **window)


def fully_connected(form: str, dtype: str, per_channel: bool) -> Iterator[LiteCase]:
    x, w, y = values(form, 2, 3, 16, low=-1), weights(dtype, 21, 16, axis=0 if per_channel else None), result(form, -3, 3)
    b = bias(x, w, 21)
    yield builtin("FULLY_CONNECTED", [x, w, b], y, asymmetric_quantize_inputs=True)
    yield builtin("FULLY_CONNECTED", [x, w, None], y, keep_num_dims=True, fused_activation_function=1)
    yield builtin("FULLY_CONNECTED", [x.like(2, 4, 4), w, b], y, fused_activation_function=3)
    yield builtin("FULLY_CONNECTED", [x.like(16), w], y, keep_num_dims=True)


def rare_weights() -> Iterator[LiteCase]:
    x, y = values("int16", 1, 4, 4, 8), result("int16", -5, 5)
    narrow = {"quantized_bias_type": INT32_CODE}
    for name, w, options in [("CONV_2D", weights("int8", 3, 2, 2, 8, axis=0), WINDOWS[0]), ("FULLY_CONNECTED", weights("int8", 3, 8), {})]:
        yield builtin(name, [x, w, bias(x, w, 3, "int32")], y, **options, **narrow)
    for form in ("int16", "float32"):
        x, y = values(form, 1, 4, 4, 8), result(form, -5, 5)
        w = weights("int4", 3, 2, 2, 8, axis=0)
        yield builtin("CONV_2D", [x, w, bias(x, w, 3)], y, **WINDOWS[0])
        w = weights("int4", 3, 8, axis=0)
        yield builtin("FULLY_CONNECTED", [x, w, bias(x, w, 3)], y)
    x = values("uint8", 2, 8)
    w = weights("uint8", 3, 8)
    yield builtin("FULLY_CONNECTED", [x, w, bias(x, w, 3)], result("int16", -4, 4))
    yield builtin("FULLY_CONNECTED", [given(floats(2, 8)), weights("uint8", 3, 8).encoded(0.01), None])
    yield builtin("FULLY_CONNECTED", [given(floats(2, 8)), given(floats(3, 8)), given(floats(3))])
    yield builtin("FULLY_CONNECTED", [given([[0.0] * 8, [1.0] * 8]), weights("int8", 3, 8), None], asymmetric_quantize_inputs=True)
    blocks = weights("int4", 4, 64)
    blocks.block_scales = floats(4, 2, dtype="float16", low=0.1, high=0.3)
    yield builtin("FULLY_CONNECTED", [given(floats(3, 64)), blocks, fixed(floats(4))]).newer().by_default_kernels()


def matrix_products() -> Iterator[LiteCase]:
    for form, adj_x, adj_y in itertools.product(("float32", "int8", "int16"), (False, True), (False, True)):
        left, right = (9, 4) if adj_x else (4, 9), (5, 9) if adj_y else (9, 5)
        x = values(form, 2, 1, *left, low=-1)
        yield builtin("BATCH_MATMUL", [x, values(form, 3, *right)], result(form, -9, 9), adj_x=adj_x, adj_y=adj_y)
        if form == "float32":
            yield builtin(
                "BATCH_MATMUL", [x.like(2, *left), weights("int8", *right)], adj_x=adj_x, adj_y=adj_y, asymmetric_quantize_inputs=adj_y
            )
    yield builtin("BATCH_MATMUL", [values("int8", 2, 3, 4).encoded(0.1), weights("int8", 4, 5)], INT32)


def images(form: str) -> Iterator[LiteCase]:
    x = values(form, 2, 5, 7, 4, low=-3, high=8)
    for name, window in itertools.product(("AVERAGE_POOL_2D", "MAX_POOL_2D"), WINDOWS):
        yield builtin(name, [x], filter_height=3, filter_width=2, **window)
    samplings = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    for name, sampling, size in itertools.product(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), samplings, ([10, 14], [3, 11], [1, 2])):
        yield builtin(name, [x.like(1, 5, 7, 2), fixed(size)], **sampling)
    yield builtin("SPACE_TO_BATCH_ND", [x, fixed([2, 3]), fixed([[1, 0], [1, 1]])])
    yield builtin("SPACE_TO_BATCH_ND", [x.like(1, 5, 2), fixed([2]), fixed([[0, 1]])])
    yield builtin("BATCH_TO_SPACE_ND", [x.like(4, 2, 3, 2), fixed([2, 2]), fixed([[0, 1], [1, 0]])])
    if form != "int16":
        yield builtin("SPACE_TO_DEPTH", [x.like(1, 4, 6, 2)], block_size=2)
        yield builtin("DEPTH_TO_SPACE", [x], block_size=2)


def float_only() -> Iterator[LiteCase]:
    x = given(floats(2, 5, 7, 4))
    for window in WINDOWS:
        yield builtin("L2_POOL_2D", [x], filter_height=3, filter_width=2, **window)
    normalized = builtin("LOCAL_RESPONSE_NORMALIZATION", [x], radius=1, bias=1.5, alpha=0.3, beta=0.75)
    yield normalized.by_default_kernels("the reference kernel leaves out the window's last channel; Skerry follows the default kernel")
    volume, steps = given(floats(1, 3, 4, 5, 2)), {"stride_d": 1, "stride_h": 2, "stride_w": 1}
    for padding, size in [(SAME, [3, 8, 5]), (VALID, [4, 9, 6])]:
        yield builtin(
            "CONV_3D", [volume, weights("float32", 2, 3, 2, 2, 3), fixed(floats(3))], padding=padding, dilation_w_factor=2, **steps
        )
        operands = [fixed([1, *size, 3]), weights("float32", 2, 3, 2, 3, 2), volume, fixed(floats(3))]
        yield builtin("CONV_3D_TRANSPOSE", operands, FLOAT, padding=padding, fused_activation_function=1, **steps)

    boxes = given([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 5, 1, 6], [0, 5.2, 1, 6.2], [4, 4, 5, 5]], "float32")
    limits = [given([0.9, 0.8, 0.7, 0.95, 0.1]), fixed(5), fixed(0.5), fixed(0.3)]
    yield builtin("NON_MAX_SUPPRESSION_V4", [boxes, *limits], INT32, INT32)
    for sigma in (0.0, 0.5):
        yield builtin("NON_MAX_SUPPRESSION_V5", [boxes, *limits, fixed(sigma)], INT32, FLOAT, INT32)
    yield builtin("RFFT2D", [given(floats(2, 3, 6)), fixed([4, 8])], result("complex64"))
    for name in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
        yield builtin(name, [given([2, 3])], FLOAT, seed=1, seed2=2).random()
    yield builtin("MULTINOMIAL", [given(floats(2, 4)), fixed(5)], result("int64"), seed=1, seed2=2).random()


def transposed_planes() -> Iterator[LiteCase]:
    """With one channel, a transposed image has neighbouring channels but no neighbouring pixels."""
    for form, padding, name in itertools.product(("float32", "int8"), (SAME, VALID), ("CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D")):
        x, y, outputs = values(form, 1, 9, 7, 1), result(form), 14 if name == "CONV_2D" else 1
        turned, w = x.like(), weights(form, outputs, 2, 3, 1)
        options = {"padding": padding, "stride_h": 1, "stride_w": 1}
        window = Operator(name, [turned, w, bias(x, w, outputs)], [y], options)
        if name == "MAX_POOL_2D":
            window = Operator(name, [turned], [x.like()], options | {"filter_height": 2, "filter_width": 3})
        turn = Operator("TRANSPOSE", [x, fixed([0, 2, 1, 3])], [turned])
        yield network("transposed_plane", Subgraph([x], [turn, window], window.outputs))

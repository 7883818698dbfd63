"""The ops in .tflite files that stand for JAX's and PyTorch's gathers, scatters, windows and random bits."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from harness import ints, sample
from lite.case import LiteCase, builtin, network, single
from lite.tensors import Tensor, fixed, given, values
from lite.writer import Operator, Subgraph


def cases() -> Iterator[LiteCase]:
    yield from gathers()
    yield from scatters()
    yield from windows()
    yield from older_windows()
    yield from random_bits()


def of(dtype: str, *shape: int) -> Tensor:
    return given(sample(dtype, *shape))


def gather(
    x: Tensor, starts: Tensor, vector: int, *, within: list[int], dropped: list[int], along: list[int], sizes: list[int]
) -> LiteCase:
    rank = np.ndim(starts.value) - (vector < np.ndim(starts.value)) + len(within)
    options = {"offset_dims": within, "collapsed_slice_dims": dropped, "start_index_map": along, "slice_sizes": sizes}
    output = replace(x, value=np.zeros([1] * rank))  # LiteRT trusts the stated rank.
    return single(Operator("STABLEHLO_GATHER", [x, starts], [output], {**options, "index_vector_dim": vector}))


def gathers() -> Iterator[LiteCase]:
    rows = given([[3], [0], [9]])
    for table in (*(of(dtype, 5, 3) for dtype in ("float32", "int32", "int64", "uint8")), values("int8", 5, 3)):
        yield gather(table, rows, 1, within=[1], dropped=[0], along=[0], sizes=[1, 3])
    x = of("float32", 4, 5, 3)
    pairs = given(ints(2, 3, 2, dtype="int64", low=0, high=6))
    yield gather(x, pairs, 2, within=[2, 3], dropped=[0], along=[1, 0], sizes=[1, 2, 3])
    yield gather(x, pairs, 2, within=[0, 2, 4], dropped=[], along=[2, 0], sizes=[2, 4, 2])
    yield gather(x, pairs, 0, within=[1], dropped=[0, 2], along=[0, 2], sizes=[1, 5, 1])
    yield gather(x, pairs, 1, within=[], dropped=[0, 1, 2], along=[0, 1, 2], sizes=[1, 1, 1])
    yield gather(x, pairs, 3, within=[0, 1], dropped=[2], along=[2], sizes=[4, 5, 1]).newer()
    yield gather(x, fixed([1, 7]), 0, within=[0, 1, 2], dropped=[], along=[0, 1], sizes=[2, 2, 2])
    yield gather(x, given([2]), 0, within=[0, 1], dropped=[0], along=[0], sizes=[1, 5, 3])
    yield gather(x, given([[-1], [-7], [2]]), 1, within=[1, 2], dropped=[0], along=[0], sizes=[1, 5, 3]).newer()


def with_body(name: str, inputs: list[Tensor], body: str, options: dict[str, Any]) -> LiteCase:
    """A case of an op whose body, subgraph 1, applies one op to two scalars, or else returns the second."""
    dtype = inputs[0].dtype
    old, new, combined, output = (Tensor(dtype) for _ in range(4))
    applied = Subgraph([old, new], [Operator(body, [old, new], [combined])], [combined]) if body else Subgraph([old, new], [], [new])
    main = Subgraph([x for x in inputs if not x.is_constant], [Operator(name, [*inputs], [output], options)], [output])
    return network(name, main, applied, summary=f"{dtype}, {body or 'replace'}, {options}")


def scatter(inputs: list[Tensor], body: str, vector: int, *, within: list[int], dropped: list[int], along: list[int]) -> LiteCase:
    options = {"update_window_dims": within, "inserted_window_dims": dropped, "scatter_dims_to_operand_dims": along}
    return with_body("STABLEHLO_SCATTER", inputs, body, {**options, "index_vector_dim": vector, "update_computation_subgraph_index": 1})


def scatters() -> Iterator[LiteCase]:
    def into_rows(dtype: str, rows: list[int], body: str) -> LiteCase:
        return scatter(
            [of(dtype, 5, 3), given([[row] for row in rows]), of(dtype, len(rows), 3)], body, 1, within=[1], dropped=[0], along=[0]
        )

    for dtype in ("float32", "int32"):
        for body in ("", "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"):
            yield into_rows(dtype, [3, 0, 9, 3], body)
    for dtype in ("int64", "uint8"):
        yield into_rows(dtype, [4, 1], "")
    yield into_rows("bool", [4, 1], "").newer()
    yield scatter([of("float32", 5), given([4, 1]), of("float32", 2)], "", 1, within=[], dropped=[0], along=[0]).newer()
    yield into_rows("float32", [-1, 2], "STABLEHLO_ADD").newer()

    # The windows overlap, and some reach over the edge.
    x, pairs = of("float32", 4, 5, 3), given(ints(2, 3, 2, dtype="int64", low=0, high=4))
    for body in ("", "STABLEHLO_ADD"):
        yield scatter([x, pairs, of("float32", 2, 3, 3, 3)], body, 2, within=[2, 3], dropped=[0], along=[1, 0])
        yield scatter([x, pairs, of("float32", 3, 2, 4, 3, 2)], body, 2, within=[0, 2, 4], dropped=[], along=[2, 0])
        yield scatter([x, pairs, of("float32", 3, 5, 2)], body, 0, within=[1], dropped=[0, 2], along=[0, 2])
        yield scatter([x, pairs, of("float32", 2, 2)], body, 1, within=[], dropped=[0, 1, 2], along=[0, 1, 2])
    yield scatter([x, fixed([1]), of("float32", 4, 2)], "", 0, within=[0, 1], dropped=[1], along=[1])
    yield into_rows("float32", [1], "SUB").rejected()


def window(x: Tensor, initial: float, body: str, sizes: list[int], **options: list[int]) -> LiteCase:
    inputs = [x, fixed(initial, x.dtype)]
    return with_body("STABLEHLO_REDUCE_WINDOW", inputs, body, {"window_dimensions": sizes, "body_subgraph_index": 1, **options})


def windows() -> Iterator[LiteCase]:
    for dtype in ("float32", "int32", "int8"):
        for body in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"):
            yield window(of(dtype, 5, 6), 2, f"STABLEHLO_{body}", [2, 3], window_strides=[2, 1], padding=[1, 0, 1, 1])
    for body in ("ADD", "MUL", "MAXIMUM", "MINIMUM"):
        yield window(of("float32", 7), 0.5, body, [3])
    for body, initial in (("LOGICAL_AND", True), ("LOGICAL_OR", False)):
        yield window(of("bool", 4, 6), initial, body, [1, 2], padding=[0, 0, 1, 0])

    image = of("float32", 2, 7, 8, 3)
    yield window(image, -np.inf, "STABLEHLO_MAXIMUM", [1, 3, 3, 1], window_strides=[1, 2, 2, 1], padding=[0, 0, 1, 1, 0, 1, 0, 0])
    yield window(image, 0, "STABLEHLO_ADD", [2, 3, 2, 2], window_dilations=[1, 2, 3, 2], window_strides=[1, 1, 3, 1])
    yield window(of("float32", 2, 23), 0, "STABLEHLO_ADD", [1, 23], padding=[0, 0, 22, 0])  # A cumulative sum.
    x = of("float32", 4, 5)
    yield window(x, 1, "STABLEHLO_ADD", [2, 3], base_dilations=[2, 3], window_dilations=[3, 1], padding=[2, 1, 0, 0])
    yield window(x, 1, "STABLEHLO_ADD", [2, 2], base_dilations=[1, 2], padding=[-1, 2, 1, -2])
    yield window(x, 0, "STABLEHLO_ADD", [1, 7])
    yield window(x, 0, "STABLEHLO_ADD", [2, 2], window_strides=[1, 0]).rejected()
    yield window(x, 0, "SUB", [2, 2]).rejected()


def older_windows() -> Iterator[LiteCase]:
    geometry = [fixed(steps, "int64") for steps in ([2, 3], [2, 1], [1, 2])]
    forms = [("float32", 0.5), ("int32", 2), ("float32", 0), ("int64", -3), ("bool", True), ("bool", False)]
    for function, (dtype, initial) in enumerate(forms, 1):
        yield builtin("REDUCE_WINDOW", [of(dtype, 6, 9), fixed(initial, dtype), *geometry], reduce_function=function)


def random_bits() -> Iterator[LiteCase]:
    def drawn(algorithm: int, state: list[int], dtype: str, *shape: int) -> LiteCase:
        before = Tensor("uint64", np.array(state, np.uint64))
        outputs = [replace(before), Tensor(dtype, np.zeros(shape))]
        return single(Operator("STABLEHLO_RNG_BIT_GENERATOR", [before], outputs, {"algorithm": algorithm}))

    default, philox, threefry = range(3)
    key = 0xFEDC_BA98_7654_3210
    for algorithm in (default, philox, threefry):
        yield drawn(algorithm, [key, 5], "uint32", 3, 3)
        yield drawn(algorithm, [1, 2**32 - 1], "int64", 5)
        yield drawn(algorithm, [key, 2**64 - 2], "uint64", 2, 4)
        yield drawn(algorithm, [0, 0], "int32")
    yield drawn(philox, [key, 2**64 - 1, 77], "uint32", 10)
    yield drawn(threefry, [1, 2, 3], "uint32", 2).rejected()
    yield drawn(philox, [1], "uint32", 2).rejected()
    yield drawn(philox, [1, 2], "float32", 2).rejected()

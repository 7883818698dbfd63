"""LiteRT's fused recurrent ops. Each case runs three times, since they keep their state."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness import floats, ints
from lite.case import LiteCase, builtin, single
from lite.tensors import Tensor, bias, fixed, given, result, values, weights
from lite.writer import Operator

BATCH, STEPS, INPUTS, CELLS = 2, 3, 5, 4
RELU, TANH = 1, 4
FLOAT = result("float32")

# The dtype of the weights of an op on floats, and its option for dynamic-range weights.
SCHEMES = [("float32", {}), ("int8", {"asymmetric_quantize_inputs": False}), ("int8", {"asymmetric_quantize_inputs": True})]


def cases() -> Iterator[LiteCase]:
    for dtype, options in SCHEMES:
        for case in (*rnns(dtype, options), *lstms(dtype, options), *bidirectional_lstms(dtype, options)):
            yield case.repeated(3)
    for case in (*integer_lstms(), integer_svdf(), basic_lstm()):
        yield case.repeated(3)


def state(size: int) -> Tensor:
    return given(floats(BATCH, size)).variable()


def sequence(time_major: bool, form: str = "float32", steps: int = STEPS) -> Tensor:
    return values(form, *((steps, BATCH) if time_major else (BATCH, steps)), INPUTS)


def rnns(dtype: str, options: dict[str, Any]) -> Iterator[LiteCase]:
    def cell() -> list[Tensor]:
        return [weights(dtype, CELLS, INPUTS), weights(dtype, CELLS, CELLS), fixed(floats(CELLS)), state(CELLS)]

    x = given(floats(BATCH, INPUTS))
    for activation in (RELU, TANH):
        yield builtin("RNN", [x, *cell()], fused_activation_function=activation, **options)
    for rank in (1, 2):
        filters = [weights(dtype, CELLS * rank, INPUTS), weights(dtype, CELLS * rank, 3), fixed(floats(CELLS)) if rank == 1 else None]
        yield builtin("SVDF", [x, *filters, state(CELLS * rank * 3)], rank=rank, fused_activation_function=RELU, **options)
    for time_major in (False, True):
        x, common = sequence(time_major), {"time_major": time_major, "fused_activation_function": TANH, **options}
        yield builtin("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *cell()], **common)
        if time_major and dtype != "float32":  # There LiteRT's bidirectional kernel runs the whole sequence once for each step.
            continue
        yield builtin("BIDIRECTIONAL_SEQUENCE_RNN", [x, *cell(), *cell(), None, None, None], FLOAT, FLOAT, **common)
        if dtype == "float32":
            auxiliary = [None, None] if time_major else [weights(dtype, CELLS, INPUTS), weights(dtype, CELLS, INPUTS)]
            operands = [x, *cell(), *cell(), sequence(time_major), *auxiliary]
            yield builtin("BIDIRECTIONAL_SEQUENCE_RNN", operands, merge_outputs=True, **common)


@dataclass
class Variant:
    coupled: bool = False
    peepholes: bool = False
    projected: bool = False
    normalized: bool = False

    @property
    def outputs(self) -> int:
        return 3 if self.projected else CELLS

    def gates(self, make: Any, count: int = 4, present: bool = True) -> list[Tensor | None]:
        """One tensor for each gate that the LSTM has."""
        return [make() if present and (i or not self.coupled) else None for i in range(count)]

    def weights(self, dtype: str, peephole_dtype: str, make_bias: Any) -> list[Tensor | None]:
        return [
            *self.gates(lambda: weights(dtype, CELLS, INPUTS)),
            *self.gates(lambda: weights(dtype, CELLS, self.outputs)),
            *self.gates(lambda: weights(peephole_dtype, CELLS), 3, self.peepholes),
            *self.gates(lambda: make_bias(CELLS)),
            *([weights(dtype, self.outputs, CELLS, most=1), make_bias(self.outputs)] if self.projected else [None, None]),
        ]


VARIANTS = [Variant(), Variant(coupled=True, peepholes=True), Variant(projected=True, normalized=True), Variant(True, False, True, False)]


def float_bias(count: int) -> Tensor:
    return weights("float32", count)


def lstms(dtype: str, options: dict[str, Any]) -> Iterator[LiteCase]:
    for i, variant in enumerate([*VARIANTS, Variant(False, True, True, True)]):
        norms = variant.gates(lambda: weights("float32", CELLS, most=1), present=variant.normalized)
        operands = [*variant.weights(dtype, dtype, float_bias), state(variant.outputs), state(CELLS), *norms]
        common = {"fused_activation_function": TANH, "cell_clip": 0.6 * (i % 2), "proj_clip": 0.4 * (i > 2), **options}
        yield builtin("LSTM", [given(floats(BATCH, INPUTS)), *operands], **common)
        yield builtin("UNIDIRECTIONAL_SEQUENCE_LSTM", [sequence(i % 2 == 0), *operands], time_major=i % 2 == 0, **common)
    operands = [*Variant().weights(dtype, dtype, float_bias), state(CELLS), state(CELLS)]
    yield builtin("UNIDIRECTIONAL_SEQUENCE_LSTM", [sequence(False, steps=1), *operands], fused_activation_function=RELU, **options)
    if dtype == "float32":
        operands[4:8] = [weights(dtype, CELLS) for _ in range(4)]
        yield builtin(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", [sequence(False), *operands], fused_activation_function=TANH, diagonal_recurrent_tensors=True
        )


def bidirectional_lstms(dtype: str, options: dict[str, Any]) -> Iterator[LiteCase]:
    for i, variant in enumerate(VARIANTS[:2] * 2):
        time_major, merged = i != 1, i > 1  # With merged outputs, LiteRT misplaces the states of a batch-major op.
        auxiliary = [weight for _ in range(2) for weight in variant.gates(lambda: weights(dtype, CELLS, INPUTS), present=i == 2)]
        operands = [
            sequence(time_major),
            *(weight for _ in range(2) for weight in variant.weights(dtype, dtype, float_bias)),
            *(state(CELLS) for _ in range(4)),
            sequence(time_major) if merged else None,
            *auxiliary,
        ]
        common = {"fused_activation_function": TANH, "time_major": time_major, "merge_outputs": merged, **options}
        yield builtin("BIDIRECTIONAL_SEQUENCE_LSTM", operands, *[FLOAT] * (2 - merged), **common)


def integer_lstms() -> Iterator[LiteCase]:
    def integer_bias(count: int) -> Tensor:
        return Tensor("int32", ints(count, low=-3000, high=3000), [1e-4], [0], is_constant=True)

    # At the smaller scales, a gate's products pass the range of int16 before they are added.
    scaled = [
        (i, variant, scale) for i, variant in enumerate(VARIANTS) for scale in ((2e-4, 2e-5, 3e-7) if variant.normalized else (2e-4,))
    ]
    for (i, variant, gate_scale), name in itertools.product(scaled, ("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM")):
        x = values("int8", BATCH, INPUTS) if name == "LSTM" else sequence(i % 2 == 0, "int8")
        y, memory = result("int8", -0.7, 1), result("int16").encoded(2.0 ** (-11 - i))
        norms = variant.gates(lambda: weights("int16", CELLS, most=1), present=variant.normalized)
        states = [y.like(BATCH, variant.outputs).variable(), memory.like(BATCH, CELLS).variable()]
        inner = [Tensor("int16", None, [gate_scale], [0]) for _ in range(4)] + [result("int8", -0.8, 1) if variant.projected else y.like()]
        options = {"fused_activation_function": TANH, "cell_clip": 0.6 * (i % 2), "proj_clip": 0.4 * (i > 2)}
        options |= {} if name == "LSTM" else {"time_major": i % 2 == 0}
        yield single(Operator(name, [x, *variant.weights("int8", "int16", integer_bias), *states, *norms], [y], options, inner))


def integer_svdf() -> LiteCase:
    memory, over_time = values("int16", BATCH, CELLS * 2 * 3, low=-30, high=30).variable(), weights("int16", CELLS * 2, 3)
    operands = [
        values("int8", BATCH, INPUTS),
        weights("int8", CELLS * 2, INPUTS),
        over_time,
        bias(memory, over_time, CELLS, "int32"),
        memory,
    ]
    return builtin("SVDF", operands, result("int8"), rank=2, fused_activation_function=RELU)


def basic_lstm() -> LiteCase:
    matrix = weights("float32", 4 * CELLS, INPUTS + CELLS)
    operands = [given(floats(BATCH, INPUTS)), state(CELLS), matrix, float_bias(4 * CELLS), state(CELLS)]
    return builtin("LSTM", operands, *[FLOAT] * 4, kernel_type=1, fused_activation_function=TANH)

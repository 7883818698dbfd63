"""Fused recurrent cells and layers.

TensorFlow runs CudnnRNN only on a GPU. Those graphs are built by the code that Keras uses there, and their
answers come from the loop that Keras runs for the same layer on a CPU.
"""

from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf
import tf_keras
from keras.src.backend.tensorflow import rnn as keras3
from tf_keras.src.layers.rnn import gru, gru_lstm_utils, lstm

from harness import Case, array, const, floats, graph, op

Tensor = tf.Tensor
STEPS, BATCH, INPUTS, UNITS = 4, 2, 3, 5


def block_cases() -> Iterator[Case]:
    def lstm_inputs(dtype: str = "float32", weights: Callable[[Any], Any] = const) -> list[Any]:
        shapes = [(INPUTS + UNITS, 4 * UNITS), (UNITS,), (UNITS,), (UNITS,), (4 * UNITS,)]
        return [floats(BATCH, UNITS, dtype=dtype) for _ in range(2)] + [weights(floats(*shape, dtype=dtype)) for shape in shapes]

    for attributes in ({}, {"use_peephole": True, "cell_clip": 0.5}, {"cell_clip": -1.0}):
        yield op("LSTMBlockCell", floats(BATCH, INPUTS), *lstm_inputs(), forget_bias=0.5, **attributes)
        for name in ("BlockLSTM", "BlockLSTMV2"):
            yield op(name, const(STEPS, "int64"), floats(STEPS, BATCH, INPUTS), *lstm_inputs(), **attributes)
    yield op("LSTMBlockCell", floats(BATCH, INPUTS + 1), *lstm_inputs()).rejected()
    for steps in (0, 2):  # Past the last step, TensorFlow defines only the cell and the output.
        yield op("BlockLSTM", array(steps, "int64"), floats(STEPS, BATCH, INPUTS), *lstm_inputs(weights=array)).outputs(1, 6)
    for weights in (const, array):
        shapes = [(INPUTS + UNITS, 2 * UNITS), (INPUTS + UNITS, UNITS), (2 * UNITS,), (UNITS,)]
        yield op("GRUBlockCell", floats(BATCH, INPUTS), floats(BATCH, UNITS), *(weights(floats(*shape)) for shape in shapes))


def keras_cudnn(gates: int, lengths: list[int] | None, backwards: bool) -> Case:
    """An LSTM, which has four gates, or a GRU, as Keras 3 writes it on a GPU."""
    bias = floats(4 * UNITS) if gates == 4 else floats(2, 3 * UNITS)
    weights = [floats(INPUTS, gates * UNITS), floats(UNITS, gates * UNITS), bias]

    def arguments(x: Tensor, h: Tensor) -> dict[str, Any]:
        mask = None if lengths is None else tf.sequence_mask(lengths, STEPS)
        layout = {"mask": mask, "time_major": False, "go_backwards": backwards, "return_sequences": True}
        return {"positional": [x, *([h, -h] if gates == 4 else [h]), *map(tf.constant, weights)], **layout}

    def on_gpu(x: Tensor, h: Tensor) -> Any:
        named = arguments(x, h)
        build = mock.patch.object(tf.sysconfig, "get_build_info", lambda: {"is_cuda_build": True, "is_rocm_build": False})
        with build, mock.patch.object(keras3, "_assert_valid_mask"):  # Outside a function, its assertion would never run.
            _, outputs, states = (keras3._cudnn_lstm if gates == 4 else keras3._cudnn_gru)(*named.pop("positional"), **named)
        return outputs, states

    def on_cpu(x: Tensor, h: Tensor) -> Any:
        named = arguments(x, h) | {"sequence_lengths": None, "zero_output_for_mask": True}
        _, outputs, *states, _ = (lstm.standard_lstm if gates == 4 else gru.standard_gru)(*named.pop("positional"), **named)
        return outputs, states

    return graph(on_gpu, floats(BATCH, STEPS, INPUTS), floats(BATCH, UNITS), name="CudnnRNNV3").answered_by(on_cpu)


def simple_cudnn(name: str, activation: str, **attributes: Any) -> Case:
    kernel, recurrent, bias = floats(INPUTS, UNITS), floats(UNITS, UNITS), floats(2, UNITS)

    def on_gpu(x: Tensor, h: Tensor) -> Any:
        params = gru_lstm_utils.canonical_to_params([kernel, recurrent], list(bias), shape=[-1], transpose_weights=True)
        results = getattr(tf.raw_ops, name)(
            input=x, input_h=h[None], input_c=0.0, params=params, rnn_mode=f"rnn_{activation}", **attributes
        )
        return results.output, results.output_h[0]

    def on_cpu(x: Tensor, h: Tensor) -> Any:
        def cell(row: Tensor, states: list[Tensor]) -> Any:
            output = tf_keras.activations.get(activation)(row @ kernel + states[0] @ recurrent + np.sum(bias, 0))
            return output, [output]

        last, outputs, _ = tf_keras.backend.rnn(cell, x, [h], time_major=True)
        return outputs, last

    return graph(on_gpu, floats(STEPS, BATCH, INPUTS), floats(BATCH, UNITS), name=name).answered_by(on_cpu)


def cases() -> Iterator[Case]:
    yield from block_cases()
    for gates in (4, 3):
        yield keras_cudnn(gates, None, backwards=False)
        yield keras_cudnn(gates, [2, 4], backwards=False)
        yield keras_cudnn(gates, [3, 1], backwards=True)
    yield simple_cudnn("CudnnRNN", "tanh")
    yield simple_cudnn("CudnnRNNV2", "relu")
    yield simple_cudnn("CudnnRNNV3", "tanh", sequence_lengths=[STEPS] * BATCH)
    yield simple_cudnn("CudnnRNN", "tanh", input_mode="skip_input").unsupported("Only the layers that Keras writes are read.")

"""Cases that TensorFlow's converter writes."""

import contextlib
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from lite.case import LiteCase, load

warnings.filterwarnings("ignore", "Statistics for quantized inputs were expected")

lite = tf.lite
CALIBRATED = {
    "int8": (lite.OpsSet.TFLITE_BUILTINS_INT8, tf.int8),
    "int16": (lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8, tf.int16),
}


def convert(converter: Any, form: str, samples: Sequence[Sequence[np.ndarray]] = ()) -> bytes:
    """The forms are float32, float16, dynamic-range, sparse, flex, int8 and int16."""
    if form in ("float16", "dynamic-range", *CALIBRATED):
        converter.optimizations = [lite.Optimize.DEFAULT]
    if form == "float16":
        converter.target_spec.supported_types = [tf.float16]
    elif form == "sparse":
        converter.optimizations = [lite.Optimize.EXPERIMENTAL_SPARSITY]
    elif form == "flex":
        converter.target_spec.supported_ops = [lite.OpsSet.TFLITE_BUILTINS, lite.OpsSet.SELECT_TF_OPS]
    elif form in CALIBRATED:
        converter.representative_dataset = lambda: map(list, samples)
        converter.target_spec.supported_ops = [CALIBRATED[form][0]]
        converter.inference_input_type = converter.inference_output_type = CALIBRATED[form][1]
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def case_of(name: str, form: str, model: bytes, feeds: Sequence[np.ndarray]) -> LiteCase:
    """A case that feeds real numbers, quantized where the model wants that."""
    stored = []
    for port, feed in zip(load(model).get_input_details(), feeds, strict=True):
        scale, zero_point = port["quantization"]
        limits = np.iinfo(port["dtype"]) if scale else None
        stored.append(np.round(feed / scale + zero_point).clip(limits.min, limits.max).astype(port["dtype"]) if limits else feed)
    return LiteCase(name, f"{name} in {form}", {"model.tflite": model}, [stored])


def converted(function: Callable[..., Any], *feeds: np.ndarray, form: str = "float32", free_axes: int = 0, **settings: Any) -> LiteCase:
    """A case of a function with no state. That many of each input's leading axes are free."""
    specs = [tf.TensorSpec([None] * free_axes + list(feed.shape[free_axes:]), feed.dtype) for feed in feeds]
    converter = lite.TFLiteConverter.from_concrete_functions([tf.function(function, autograph=False).get_concrete_function(*specs)])
    vars(converter).update(settings)
    return case_of(function.__name__, form, convert(converter, form, [feeds]), feeds)

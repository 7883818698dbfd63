"""Cases that are models as users write and export them. TensorFlow loads each export, and gives its answers."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from archive import Files, case_files, encode_run
from harness import array, describe, floats
from record import CaseError


@dataclass
class Export:
    name: str
    save: Callable[[str], object]
    runs: list[tuple[str, Sequence[Any]]]  # A signature, and its inputs in the order of their keys.

    @property
    def summary(self) -> str:
        return ", ".join(describe(array(feed)) for feed in self.runs[0][1])

    def record(self) -> Files:
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            try:
                self.save(folder)
                loaded = tf.saved_model.load(folder)
                runs = [{"signature": name} | answer(loaded.signatures[name], feeds) for name, feeds in self.runs]
            except Exception as error:
                raise CaseError(f"it cannot be exported and run: {error!r}") from error
            paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        return case_files({"summary": self.summary}, runs, {"model": files})


def answer(signature: Any, feeds: Sequence[Any]) -> dict[str, object]:
    specs = signature.structured_input_signature[1]
    inputs = {key: array(feed, specs[key].dtype.name) for key, feed in zip(sorted(specs), feeds, strict=True)}
    outputs = signature(**{key: tf.constant(feed) for key, feed in inputs.items()})
    return encode_run(inputs, {key: outputs[key].numpy() for key in sorted(outputs)})


def saved(module: tf.Module, *runs: tuple[Any, ...]) -> Export:
    """Export a module with tf.saved_model.save. A run is the name of a method, and then its inputs."""
    signatures = {name: getattr(module, name) for name, *_ in runs}
    return Export(type(module).__name__, lambda folder: tf.saved_model.save(module, folder, signatures), [(r[0], r[1:]) for r in runs])


def function(body: Callable[..., Any], specs: list[Any], *runs: Sequence[Any]) -> Export:
    """Export a Python function through autograph."""
    module = tf.Module()
    module.call = tf.function(body, input_signature=specs)
    return Export(body.__name__, lambda folder: tf.saved_model.save(module, folder), [("serving_default", run) for run in runs])


@dataclass
class Keras:
    """Keras 3 or tf-keras, and the way that its users export a model."""

    module: Any
    export: Callable[[Any, str], object]

    def model(self, name: str, build: Callable[..., Any], *inputs: Any, free_axes: int = 1) -> Export:
        """Export what build makes of the inputs. A second run has one less on each of their first axes, which are free."""
        feeds = [array(value) for value in inputs]
        shorter = [feed[(slice(1, None),) * free_axes] for feed in feeds]

        def save(folder: str) -> None:
            self.module.backend.clear_session()
            self.module.utils.set_random_seed(0)
            placeholders = [self.input_for(feed, f"x{i}", free_axes) for i, feed in enumerate(feeds)]
            model = self.module.Model(placeholders if len(feeds) > 1 else placeholders[0], build(*placeholders))
            pretend_to_train(model)
            self.export(model, folder)

        return Export(name, save, [("serving_default", feeds), ("serving_default", shorter)])

    def layers(self, layers: list[Any], *inputs: Any, free_axes: int = 1) -> Export:
        """Export layers side by side, each on all the inputs."""

        def build(*x: Any) -> list[Any]:
            return tf.nest.flatten([layer(list(x) if len(x) > 1 else x[0]) for layer in layers])

        return self.model(type(layers[0]).__name__, build, *inputs, free_axes=free_axes)

    def input_for(self, feed: np.ndarray, name: str, free_axes: int) -> Any:
        shape = (None,) * free_axes + feed.shape[free_axes:]
        return self.module.Input(shape[1:], batch_size=shape[0], dtype=tf.as_dtype(feed.dtype).name, name=name)


def pretend_to_train(model: Any) -> None:
    """A new model's biases are zero and its scales one, which would hide a mix-up of them."""
    for weight in model.weights:
        if hasattr(weight, "assign") and (weight.trainable or "moving" in weight.name):  # To tf-keras, a table is a weight too.
            low, high = (0.5, 1.5) if "variance" in weight.name else (-0.5, 0.5)
            weight.assign(floats(*weight.shape, low=low, high=high))

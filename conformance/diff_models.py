#!/usr/bin/env python3
"""Write the models that the tests of `skerry diff` compare, and their errors as TensorFlow and LiteRT compute them."""

import json
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType

OUT = Path(__file__).parents[1] / "internal/diff/testdata"
Arrays = dict[str, np.ndarray]


def network(random: np.random.Generator) -> keras.Model:
    """Its .tflite files fuse and fold layers. Its outputs have one shape, so that only their names tell them apart."""
    image = keras.Input((6, 6, 2), name="image")
    x = keras.layers.Conv2D(4, 3, name="stem")(image)
    x = keras.layers.ReLU(name="rectify")(keras.layers.BatchNormalization(name="normalize")(x))
    x = keras.layers.Flatten(name="flatten")(keras.layers.Conv2D(4, 3, activation="relu", name="deep")(x))
    x = keras.layers.Dense(8, activation="relu", name="hidden")(x)
    outputs = {name: keras.layers.Dense(3, name=name)(x) for name in ("size", "colour")}
    model = keras.Model(image, outputs, name="net")
    model.set_weights([random.uniform(-0.3 if w.ndim > 1 else 0.2, 0.5, w.shape) for w in model.get_weights()])
    return model


def lite_answers(path: Path, image: np.ndarray) -> Arrays:
    """The real numbers that an int8 model gives for real numbers."""
    run = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF).get_signature_runner()
    scale, zero = run.get_input_details()["image"]["quantization"]
    stored = run(image=np.clip(np.round(image / scale) + zero, -128, 127).astype(np.int8))
    ports = {name: port["quantization"] for name, port in run.get_output_details().items()}
    return {name: (stored[name].astype(np.float64) - zero) * scale for name, (scale, zero) in ports.items()}


def answers(model: keras.Model, image: np.ndarray) -> Arrays:
    flat = keras.Model(model.input, model.get_layer("flatten").output)(image)
    product = tf.matmul(flat, model.get_layer("hidden").kernel)
    return {name: np.asarray(value, np.float64) for name, value in {**model(image), "product": product}.items()}


def errors(want: Arrays, got: Arrays) -> dict[str, float]:
    return {name: float(np.linalg.norm(got[name] - want[name]) / np.linalg.norm(want[name])) for name in sorted(got)}


def main() -> None:
    random = np.random.default_rng(0)
    model, samples = network(random), random.random((16, 1, 6, 6, 2), np.float32)
    image = samples[0]
    np.savez(OUT / "inputs.npz", image=image)
    model.export(OUT / "original", verbose=False)
    original = answers(model, image)

    converter = tf.lite.TFLiteConverter.from_saved_model(str(OUT / "original"))
    (OUT / "float.tflite").write_bytes(converter.convert())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample] for sample in samples)
    converter.inference_input_type = converter.inference_output_type = tf.int8
    (OUT / "int8.tflite").write_bytes(converter.convert())

    kernel = model.get_layer("hidden").kernel
    changed = kernel.numpy()
    changed[5, 2] += 0.5
    kernel.assign(changed)
    model.export(OUT / "changed", verbose=False)

    recorded = {"changed": errors(original, answers(model, image)), "int8": errors(original, lite_answers(OUT / "int8.tflite", image))}
    (OUT / "errors.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    main()

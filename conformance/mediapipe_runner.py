"""Run a float32 .tflite file in MediaPipe's own runtime, and save its outputs, flattened.

    mediapipe_runner.py MODEL INPUTS.npz OUTPUT_COUNT OUTPUTS.npz

It is a process of its own because MediaPipe needs an older NumPy than the other scripts have.
"""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import numpy as np


def bindings() -> Any:
    """Importing the package would need OpenCV, JAX and more."""
    package = importlib.util.find_spec("mediapipe")
    assert package and package.origin, "MediaPipe is not installed"
    library = next(Path(package.origin).parent.glob("python/_framework_bindings*"))
    spec = importlib.util.spec_from_file_location("_framework_bindings", library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def node(calculator: str, inputs: list[str], outputs: list[str], more: str = "") -> str:
    return f'node {{ calculator: "{calculator}" input_stream: {inputs} output_stream: {outputs} {more} }}'


def graph(model: str, inputs: range, outputs: range) -> str:
    inference = f'options {{ [mediapipe.InferenceCalculatorOptions.ext] {{ model_path: "{model}" delegate {{ tflite {{}} }} }} }}'
    ranges = " ".join(f"ranges {{ begin: {i} end: {i + 1} }}" for i in outputs)
    split = f"options {{ [mediapipe.SplitVectorCalculatorOptions.ext] {{ {ranges} }} }}"
    return "\n".join(
        [
            f"input_stream: {[f'x{i}' for i in inputs]}",
            *(node("TensorConverterCalculator", [f"MATRIX:x{i}"], [f"TENSORS:in{i}"]) for i in inputs),
            node("ConcatenateTensorVectorCalculator", [f"in{i}" for i in inputs], ["in"]),
            node("TfLiteCustomOpResolverCalculator", [], [], 'output_side_packet: "OP_RESOLVER:ops"'),
            node("InferenceCalculatorCpu", ["TENSORS:in"], ["TENSORS:out"], f'input_side_packet: "OP_RESOLVER:ops" {inference}'),
            node("SplitTensorVectorCalculator", ["out"], [f"out{i}" for i in outputs], split),
            *(node("TensorsToFloatsCalculator", [f"TENSORS:out{i}"], [f"FLOATS:y{i}"]) for i in outputs),
        ]
    )


def main(model: str, inputs_path: str, output_count: str, outputs_path: str) -> None:
    mediapipe, feeds, outputs = bindings(), list(np.load(inputs_path).values()), range(int(output_count))
    running = mediapipe.calculator_graph.CalculatorGraph(graph_config=graph(model, range(len(feeds)), outputs))
    results: dict[str, list[float]] = {}
    for i in outputs:
        running.observe_output_stream(f"y{i}", lambda name, packet: results.update({name: mediapipe._packet_getter.get_float_list(packet)}))
    running.start_run()
    for i, feed in enumerate(feeds):
        running.add_packet_to_input_stream(f"x{i}", mediapipe._packet_creator.create_matrix(feed.reshape(-1, 1)).at(0))
    running.close()
    np.savez(outputs_path, *(np.array(results[f"y{i}"], np.float32) for i in outputs))


if __name__ == "__main__":
    main(*sys.argv[1:])

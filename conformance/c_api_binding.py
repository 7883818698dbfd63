#!/usr/bin/env python3
"""Run cases through edgefirst-tflite, a published binding of TensorFlow Lite's C API, and compare the answers with TensorFlow's.

c_api_binding.py LIBRARY CASE ...
"""

import json
import sys
from pathlib import Path

from edgefirst_tflite import Interpreter  # type: ignore[import-not-found]

import check


def failure(library: str, folder: Path) -> str | None:
    case = json.loads((folder / "case.json").read_text())
    interpreter = Interpreter(model_path=str(folder / case["model"]), library_path=library)
    inputs = check.load(folder / "inputs.npz")
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], inputs[port["name"]])
    interpreter.invoke()
    outputs = {port["name"]: interpreter.get_output_tensor(i) for i, port in enumerate(interpreter.get_output_details())}
    return check.mismatch(outputs, check.load(folder / "expected.npz"), case["tolerance"])


if __name__ == "__main__":
    reasons = {folder.name: failure(sys.argv[1], folder) for folder in map(Path, sys.argv[2:])}
    for name, reason in reasons.items():
        print(f"{name}: {reason or 'pass'}")
    sys.exit(any(reasons.values()))

"""Write the archives that the Go tests read: a .tar.gz with a folder per case.

A folder holds `case.json` and, in a folder each, one or more SavedModels that must all give its answers.
"""

import base64
import gzip
import io
import json
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

Files = dict[str, bytes]


def encode_tensor(value: Any) -> dict[str, object]:
    """NumPy's own files cannot hold bfloat16, or strings that end in NUL."""
    array = np.asarray(value, object) if isinstance(value, bytes) else np.asarray(value)
    if array.dtype.names:  # TensorFlow's quantized integers.
        array = array[array.dtype.names[0]]
    if array.dtype == object:
        return {"dtype": "string", "shape": array.shape, "strings": [base64.b64encode(item).decode() for item in array.flat]}
    return {"dtype": array.dtype.name, "shape": array.shape, "data": base64.b64encode(array.tobytes()).decode()}


def encode_run(inputs: Mapping[str, Any], outputs: Mapping[str, Any] | None) -> dict[str, object]:
    """No outputs means that TensorFlow rejected the run."""
    run: dict[str, object] = {"inputs": {name: encode_tensor(value) for name, value in inputs.items()}}
    if outputs is None:
        return run | {"rejected": True}
    return run | {"outputs": {name: encode_tensor(value) for name, value in outputs.items()}}


def case_files(facts: Mapping[str, object], runs: list[dict[str, object]], models: dict[str, Files]) -> Files:
    files = {"case.json": json.dumps({**facts, "models": list(models), "runs": runs}).encode()}
    return files | {f"{model}/{name}": content for model in models for name, content in models[model].items()}


def write_archive(path: Path, cases: dict[str, Files]) -> None:
    """The same cases always give the same bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for case, files in cases.items():
            for name, content in files.items():
                entry = tarfile.TarInfo(f"{case}/{name}")
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    path.write_bytes(gzip.compress(buffer.getvalue(), mtime=0))

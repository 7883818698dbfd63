#!/usr/bin/env python3
"""Ask MediaPipe, since LiteRT lacks them, for the answers of its custom ops, and write testdata/lite_mediapipe.tar.gz.

pip install --no-deps --target FOLDER mediapipe==0.10.14 numpy==1.26.4
mediapipe_cases.py FOLDER
"""

import collections
import json
import os
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import oracle  # noqa: F401

# isort: split
import numpy as np
from flatbuffers import flexbuffers

from archive import Files, encode_run, write_archive
from harness import floats, ints
from lite.case import builtins_used, single
from lite.tensors import Tensor, fixed, given
from lite.writer import Operator

HERE = Path(__file__).parent
SAME, VALID = 1, 2
RELU6 = 3


def shaped(*shape: int) -> Tensor:
    """MediaPipe hands its outputs over flat, so the table gives their shapes."""
    return given(np.zeros(shape, "float32"))


def with_struct(name: str, inputs: list[Any], outputs: list[Tensor], *fields: int) -> Operator:
    return Operator(name, inputs, outputs, custom_options=struct.pack("<10i", *fields, *[0] * (10 - len(fields))))


def with_map(name: str, inputs: list[Any], output: Tensor, **options: Any) -> Operator:
    builder = flexbuffers.Builder()
    with builder.Map():
        for key, value in options.items():
            builder.Key(key)
            (builder.TypedVectorFromElements if isinstance(value, list) else builder.Add)(value)
    return Operator(name, inputs, [output], custom_options=bytes(builder.Finish()), version=2)


def layers() -> Iterator[Operator]:
    for padding, size, window, (across, down), result in (
        (SAME, (4, 2), (2, 2), (2, 2), (8, 4)),
        (SAME, (3, 4), (4, 3), (2, 2), (5, 8)),
        (SAME, (2, 3), (3, 3), (1, 3), (5, 3)),
        (VALID, (2, 3), (3, 2), (3, 2), (5, 8)),
    ):
        inputs = [given(floats(1, *size, 3)), fixed(floats(2, *window, 3)), fixed(floats(2))]
        yield with_struct("Convolution2DTransposeBias", inputs, [shaped(1, *result, 2)], padding, across, down)
    for x, fields, pooled in (
        (floats(2, 4, 6, 2), (VALID, 2, 2, 2, 2), (2, 2, 3, 2)),
        (floats(1, 5, 5, 2, high=-1), (SAME, 1, 2, 3, 2), (1, 3, 5, 2)),
        (ints(1, 4, 4, 3, dtype="float32", low=-3, high=9), (SAME, 2, 2, 3, 3, RELU6), (1, 2, 2, 3)),
    ):
        yield with_struct("MaxPoolingWithArgmax2D", [given(x)], [shaped(*pooled), shaped(*pooled)], *fields)
    for across, down in ((2, 2), (3, 2)):
        inputs = [given(floats(2, 2, 3, 2)), given(ints(2, 2, 3, 2, low=0, high=across * down) + 0.1, "float32")]
        yield with_struct("MaxUnpooling2D", inputs, [shaped(2, 2 * down, 3 * across, 2)], SAME, across, down, across, down)


def transforms() -> Iterator[Operator]:
    matrix = given([[[1.1, -0.4, 9, 0.7], [0.5, 0.8, 9, -1.2], [0, 0, 1, 0], [0, 0, 0, 1]]])
    for dimensions in (2, 3):
        yield with_map("TransformLandmarks", [given(floats(1, 5, dimensions)), matrix], shaped(1, 5, dimensions))
    yield with_map("TransformTensorBilinear", [given(floats(1, 5, 6, 2)), matrix], shaped(1, 6, 7, 2), output_height=6, output_width=7)
    for subset, target in (([0, 2, 3, 7], 0.0), ([1, 4, 5], 1.2)):
        crop = {"output_height": 6, "output_width": 9, "scale_x": 1.5, "scale_y": 2.0, "subset_idxs": subset}
        turn = {"left_rotation_idx": 2, "right_rotation_idx": 6, "target_rotation_radians": target}
        yield with_map("Landmarks2TransformMatrix", [given(floats(1, 8, 3, low=0, high=48))], shaped(1, 4, 4), **crop, **turn)
    points = floats(2, 4, 5, 2, low=-2, high=6)
    points[0, 0] = [[-1, 0], [0, 0], [4, 3], [5, 3], [np.nan, 1]]
    yield Operator("Resampler", [given(floats(2, 4, 5, 3)), given(points)], [shaped(2, 4, 5, 3)])


def ask(installed: str, model: bytes, feeds: list[np.ndarray], count: int) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.tflite").write_bytes(model)
        np.savez(f"{folder}/in.npz", *feeds)
        command = [sys.executable, str(HERE / "mediapipe_runner.py"), f"{folder}/model.tflite", f"{folder}/in.npz", str(count)]
        subprocess.run([*command, f"{folder}/out.npz"], env=os.environ | {"PYTHONPATH": installed, "GLOG_minloglevel": "2"}, check=True)
        return list(np.load(f"{folder}/out.npz").values())


def record(installed: str, operator: Operator) -> Files:
    case = single(operator)
    model, feeds = case.models["static.tflite"], case.runs[0]
    flat = ask(installed, model, feeds, len(operator.outputs))
    answers = [values.reshape(np.shape(np.asarray(output.value))) for values, output in zip(flat, operator.outputs, strict=True)]
    run = encode_run({f"t{i}": feed for i, feed in enumerate(feeds)}, {f"t{i}": answer for i, answer in enumerate(answers, len(feeds))})
    facts = {"summary": case.summary, "builtins": builtins_used(model), "models": list(case.models), "runs": [run]}
    return {"case.json": json.dumps(facts).encode(), **case.models}


def main(installed: str) -> None:
    counts: collections.Counter[str] = collections.Counter()
    folders = {}
    for operator in (*layers(), *transforms()):
        counts[operator.name] += 1
        folders[f"{operator.name}-{counts[operator.name]}"] = record(installed, operator)
    write_archive(HERE / "testdata/lite_mediapipe.tar.gz", folders)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])

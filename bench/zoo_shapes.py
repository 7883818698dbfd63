#!/usr/bin/env python3
"""Ask TensorFlow for the zoo's answers at other batch sizes and lengths.

    zoo_shapes.py ZOO

Each SavedModel case of zoo.py gains `shapes.npz`, which holds an input `x-N` and its answer `y-N` for
each shape. The Go tests read them when SKERRY_ZOO names the folder.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

BATCH_SIZES = (1, 2, 3, 7)
LENGTHS = (1, 17, 200, 33)  # For each batch size, along any other free axis.


def record(case: Path) -> None:
    model = tf.saved_model.load(str(case / "model"))
    signature = model.signatures["serving_default"]
    sizes = signature.structured_input_signature[1]["x"].shape[1:]
    usual = np.load(case / "inputs.npz")["x"]
    rng = np.random.default_rng(2)
    arrays: dict[str, np.ndarray] = {}
    for i, (batch, length) in enumerate(zip(BATCH_SIZES, LENGTHS, strict=True)):
        x = rng.uniform(usual.min(), usual.max(), [batch, *(size or length for size in sizes)]).astype(usual.dtype)
        arrays |= {f"x-{i}": x, f"y-{i}": signature(x=tf.constant(x))["y"].numpy()}
    np.savez(case / "shapes.npz", **arrays)


if __name__ == "__main__":
    for saved_model in sorted(Path(sys.argv[1]).glob("*/model/saved_model.pb")):
        if not (saved_model.parents[1] / "shapes.npz").exists():
            record(saved_model.parents[1])

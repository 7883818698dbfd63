#!/usr/bin/env python3
"""Measure how far Skerry's JPEG pixels are from TensorFlow's, and print the table of docs/accuracy.md.

jpeg_difference.py --skerry BINARY PHOTO.jpg ...
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import oracle  # noqa: F401

# isort: split
import numpy as np
import tensorflow as tf

SETTINGS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "dct_method INTEGER_ACCURATE": {"dct_method": "INTEGER_ACCURATE"},
    "ratio 2": {"ratio": 2},
    "ratio 4": {"ratio": 4},
    "ratio 8": {"ratio": 8},
}


@tf.function(input_signature=[tf.TensorSpec([], tf.string, "file")])
def decode(file: tf.Tensor) -> dict[str, tf.Tensor]:
    return {f"y{i}": tf.io.decode_jpeg(file, **attributes) for i, attributes in enumerate(SETTINGS.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skerry", required=True)
    parser.add_argument("photos", nargs="+", type=Path)
    options = parser.parse_args()

    rows = [*SETTINGS, "TensorFlow's defaults against its own INTEGER_ACCURATE"]
    counts = np.zeros((len(rows), 256), np.int64)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(tf.Module(), folder, decode)
        for photo in options.photos:
            subprocess.run([options.skerry, "run", folder, "--input", f"file=@{photo}", "--output", f"{folder}/out.npz"], check=True)
            ours, theirs = np.load(f"{folder}/out.npz"), decode(photo.read_bytes())
            pairs = [(ours[key], theirs[key]) for key in sorted(theirs)] + [(theirs["y0"], theirs["y1"])]
            counts += [np.bincount(np.abs(np.int16(a) - np.int16(b)).ravel(), minlength=256) for a, b in pairs]

    print("| Attributes | Equal | Within 2 | Mean | Largest |\n|---|--:|--:|--:|--:|")
    for name, shares in zip(rows, counts / counts.sum(1, keepdims=True), strict=True):
        print(f"| {name} | {shares[0]:.1%} | {shares[:3].sum():.2%} | {shares @ np.arange(256):.2f} | {np.flatnonzero(shares)[-1]} |")


if __name__ == "__main__":
    main()

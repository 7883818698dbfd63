#!/usr/bin/env python3
"""Compare the stateful .tflite models of a corpus with LiteRT over consecutive frames, on several streams and after a reset.

streams.py CORPUS [--frames N]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import oracle  # noqa: F401

# isort: split
import numpy as np

from archive import write_archive
from harness import rng
from lite.case import LiteCase, load

STATEFUL = {"variables", "variable-tensors"}


def case_of(folder: Path, frames: int) -> LiteCase:
    """Each frame holds the values of the case's own input, in another order."""
    model = (folder / "model.tflite").read_bytes()
    with np.load(folder / "inputs.npz") as inputs:
        first = [inputs[port["name"]] for port in load(model).get_input_details()]
    runs = [[rng.permutation(feed.ravel()).reshape(feed.shape) for feed in first] for _ in range(frames)]
    return LiteCase(folder.name, f"{frames} frames", {"model.tflite": model}, runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--frames", type=int, default=100, metavar="N")
    options = parser.parse_args()

    folders = [path.parent for path in sorted(options.corpus.glob("*/model.tflite"))]
    stateful = [folder for folder in folders if STATEFUL & set(json.loads((folder / "case.json").read_text())["features"])]
    with tempfile.TemporaryDirectory() as scratch:
        write_archive(Path(scratch, "lite_corpus.tar.gz"), {folder.name: case_of(folder, options.frames).record() for folder in stateful})
        return subprocess.run(["go", "test", "-v", "-run", "TestStreams", "-archives", scratch], cwd=Path(__file__).parent).returncode


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Time `skerry run`, from its start to its exit, on a model with a huge embedding table, and report its peak memory.

    embedding.py --skerry ./skerry [--gigabytes 5]

It needs the table's size in memory, and in the temporary folder. Linux only.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import numpy as np

WIDTH = 64


def export(folder: Path, rows: int, lookups: int) -> None:
    import tensorflow as tf

    model = tf.Module()
    model.table = tf.Variable(tf.random.uniform([rows, WIDTH], seed=1))
    model.weights = tf.Variable(tf.random.normal([WIDTH, 1], seed=2))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64, "ids")])
    def score(ids: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"score": tf.nn.embedding_lookup(model.table, ids) @ model.weights}

    tf.saved_model.save(model, str(folder / "model"), score)
    ids = np.random.default_rng(0).integers(0, rows, lookups)
    np.savez(folder / "inputs.npz", ids=ids)
    np.save(folder / "expected.npy", score(ids)["score"])


def evict(folder: Path) -> None:
    for path in folder.glob("model/variables/*"):
        with path.open() as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(skerry: str, folder: Path) -> str:
    command = [skerry, "run", f"{folder}/model", "--inputs", f"{folder}/inputs.npz", "--output", f"{folder}/outputs.npz"]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(skerry, command, os.environ), 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise SystemExit("skerry failed")
    np.testing.assert_allclose(np.load(folder / "outputs.npz")["score"], np.load(folder / "expected.npy"), atol=1e-4)
    return f"{seconds:.3f} s, {usage.ru_maxrss / 1024:.0f} MiB resident, {usage.ru_inblock / 2048:.0f} MiB read from disk"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skerry", default="skerry", help="the command to test")
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--lookups", type=int, default=1000)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), int(options.gigabytes * 1e9 / (4 * WIDTH))
        exporter = multiprocessing.Process(target=export, args=(folder, rows, options.lookups))  # A child inherits its parent's peak.
        exporter.start()
        exporter.join()
        print("all in the page cache: ", measure(options.skerry, folder))
        evict(folder)
        print("none in the page cache:", measure(options.skerry, folder))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Time Skerry on the corpus's whole networks, each beside the engine that its format is for.

    published.py --skerry ./skerry ../shared/corpus [--match 'mlperf-*'] [--threads 1]

That is LiteRT for a .tflite file, and otherwise a TensorFlow session, which has less overhead than
its functions. The columns are as in race.py.
"""

import argparse
import json
import multiprocessing
import os
import statistics
from collections.abc import Callable
from pathlib import Path

import check
from peers import litert_interpreter
from race import race

Run = Callable[[], check.Arrays]


def litert(model: Path, inputs: check.Arrays, wanted: list[str], threads: int) -> Run:
    interpreter = litert_interpreter(model, threads)
    sources = {port["name"]: port["index"] for port in interpreter.get_input_details()}
    results = {port["name"]: port["index"] for port in interpreter.get_output_details()}
    for name, x in inputs.items():
        interpreter.resize_tensor_input(sources[name], x.shape)
    interpreter.allocate_tensors()

    def run() -> check.Arrays:
        for name, x in inputs.items():
            interpreter.set_tensor(sources[name], x)
        interpreter.invoke()
        return {name: interpreter.get_tensor(results[name]) for name in wanted}

    return run


def tensorflow(model: Path, inputs: check.Arrays, wanted: list[str], threads: int, signature: str) -> Run:
    import numpy as np
    from tensorflow.compat import v1 as tf

    config = tf.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=-1)
    session = tf.Session(graph=tf.Graph(), config=config)
    feeds, fetches = list(inputs), wanted
    with session.graph.as_default():
        if model.is_dir():
            ports = tf.saved_model.load(session, ["serve"], str(model)).signature_def[signature]
            feeds, fetches = [ports.inputs[key].name for key in feeds], [ports.outputs[key].name for key in fetches]
        else:
            tf.import_graph_def(tf.GraphDef.FromString(model.read_bytes()), name="")
    call = session.make_callable(fetches, feeds)
    arrays = [x.astype(object) if x.dtype.kind == "S" else x for x in inputs.values()]

    def as_array(y: object) -> np.ndarray:
        array = np.asarray(y)
        return array.astype(bytes) if array.dtype == object else array

    return lambda: dict(zip(wanted, map(as_array, call(*arrays)), strict=True))


def load_peer(_: str, folder: Path, threads: int) -> tuple[Run, str | None]:
    case = json.loads((folder / "case.json").read_text())
    inputs, want = (check.load(folder / file) for file in ("inputs.npz", "expected.npz"))
    if case["format"] == "tflite":
        run = litert(folder / case["model"], inputs, list(want), threads)
    else:
        flags = dict(zip(case["args"][::2], case["args"][1::2], strict=True))
        run = tensorflow(folder / case["model"], inputs, list(want), threads, flags.get("--signature", "serving_default"))
    return run, check.mismatch(run(), want, case["tolerance"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--skerry", required=True)
    parser.add_argument("--match", default="*")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    multiprocessing.set_start_method("spawn")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])

    print(f"{'model':45}" + "".join(f"{name:>13}" for name in ("peer", "skerry", "speedup")))
    speedups = []
    for path in sorted(options.corpus.glob(f"{options.match}/case.json")):
        if "whole-network" in json.loads(path.read_text())["features"]:
            times = race(options.skerry, path.parent, ["peer"], options.threads, load_peer, round_seconds=0.1)
            if len(times) == 2:
                speedups.append(times["peer"] / times["skerry"])
                print(f"{path.parent.name:45}{times['peer']:13.4f}{times['skerry']:13.4f}{speedups[-1]:13.2f}", flush=True)
    print(f"speedup over the peer: geomean {statistics.geometric_mean(speedups):.2f}, worst {min(speedups):.2f}")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Run a corpus's .tflite files and SavedModels through c_api/replay.c, and compare each thread's answers with TensorFlow's.

    c_api_corpus.py --replay 'qemu-arm ./replay' ../shared/corpus [--match 'glow-*']

Its graphs are left out, since the C API cannot name tensors to fetch. Needs only NumPy.
"""

import argparse
import itertools
import json
import os
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import check

THREADS = 4


def pack_strings(array: np.ndarray) -> bytes:
    texts = array.ravel().tolist()
    offsets = itertools.accumulate(map(len, texts), initial=4 * (len(texts) + 2))
    return np.array([len(texts), *offsets], np.int32).tobytes() + b"".join(texts)


def unpack_strings(data: bytes) -> np.ndarray:
    (count,) = struct.unpack_from("i", data)
    return np.array([data[start:end] for start, end in itertools.pairwise(struct.unpack_from(f"{count + 1}i", data, 4))], "S")


def encode(arrays: check.Arrays) -> bytes:
    fields = []
    for name, array in arrays.items():
        kind, data = ("string", pack_strings(array)) if array.dtype.kind == "S" else (array.dtype.name, array.tobytes())
        fields += [name.encode(), kind.upper().encode(), np.array(array.shape, np.int32).tobytes(), data]
    return b"".join(struct.pack("i", len(field)) + field for field in fields)


def fields_of(encoded: bytes) -> Iterator[bytes]:
    while encoded:
        end = 4 + struct.unpack_from("i", encoded)[0]
        yield encoded[4:end]
        encoded = encoded[end:]


def decode(encoded: bytes) -> check.Arrays:
    arrays = {}
    fields = fields_of(encoded)
    for name, kind, dims, data in zip(fields, fields, fields, fields, strict=True):
        values = unpack_strings(data) if kind == b"STRING" else np.frombuffer(data, kind.decode().lower())
        arrays[name.decode()] = values.reshape(np.frombuffer(dims, np.int32))
    return arrays


def failure(replay: list[str], folder: Path) -> str | None:
    case = json.loads((folder / "case.json").read_text())
    flags = dict(zip(case["args"][::2], case["args"][1::2], strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "inputs").write_bytes(encode(check.load(folder / "inputs.npz")))
        command = [*replay, str(folder / case["model"]), flags.get("--signature", ""), scratch, str(THREADS)]
        environment = os.environ | {"SKERRY_TAGS": flags.get("--tags", "")}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", timeout=600)
        if done.returncode:
            return f"exit {done.returncode}: {done.stderr[:600]}"
        expected = check.load(folder / "expected.npz")
        for thread in range(THREADS):
            if reason := check.mismatch(decode(Path(scratch, f"outputs.{thread}").read_bytes()), expected, case["tolerance"]):
                return f"thread {thread}: {reason}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--replay", required=True, help="the command that starts the program")
    parser.add_argument("--match", default="*", help="only cases whose name fits this pattern")
    options = parser.parse_args()

    formats = {path.parent: json.loads(path.read_text())["format"] for path in sorted(options.corpus.glob(f"{options.match}/case.json"))}
    failed = 0
    for wanted in ("tflite", "savedmodel"):
        folders = [folder for folder, found in formats.items() if found == wanted]
        reasons = {folder.name: reason for folder in folders if (reason := failure(options.replay.split(), folder))}
        for name, reason in reasons.items():
            print(f"{name}: {reason}")
        print(f"{wanted}: {len(folders) - len(reasons)}/{len(folders)} pass on each of {THREADS} threads", flush=True)
        failed += len(reasons)
    return 1 if failed or not formats else 0


if __name__ == "__main__":
    sys.exit(main())

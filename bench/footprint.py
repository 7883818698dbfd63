#!/usr/bin/env python3
"""Measure the time from process start to the first answer, and peak memory, on zoo.py's models.

    footprint.py --skerry ./skerry ZOO

Each engine runs in a process of its own, on all cores, with the files in the page cache. The peers'
figures include Python, so the last column has what ONNX Runtime adds to a Python that has imported it.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import check

TRIES = 3


def measure(command: list[str], tries: int = TRIES) -> tuple[float, float]:
    """Return the least seconds and the least peak MB of some runs of a command."""
    runs = []
    for _ in range(tries):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=Path(__file__).parent)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"this failed: {' '.join(command)}")
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1e3))
    return min(seconds for seconds, _ in runs), min(peak for _, peak in runs)


def python(code: str) -> list[str]:
    """A command that skips the interpreter's clean-up, which comes after the answer."""
    return [sys.executable, "-c", f"import os, pathlib, numpy, peers; {code}; os._exit(0)"]


def peer(name: str, folder: Path) -> list[str]:
    return python(f"f = pathlib.Path({str(folder)!r}); peers.{name}(f, numpy.load(f / 'inputs.npz')['x'], os.cpu_count())()")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("zoo", type=Path)
    parser.add_argument("--skerry", type=Path, required=True)
    options = parser.parse_args()

    _, bare = measure(python("import onnxruntime"))
    print(f"{'model':20}" + "".join(f"{name:>16}" for name in ("skerry s", "tensorflow s", "skerry MB", "onnxruntime MB", "less Python")))
    for model in sorted(options.zoo.resolve().glob("*/model")):
        folder = model.parent
        seconds, peak = measure([str(options.skerry.resolve()), "run", *check.model_words(folder)])
        (slow, _), (_, theirs) = measure(peer("tensorflow", folder), tries=1), measure(peer("onnxruntime", folder), tries=1)
        print(f"{folder.name:20}{seconds:16.3f}{slow:16.3f}{peak:16.0f}{theirs:16.0f}{theirs - bare:16.0f}", flush=True)


if __name__ == "__main__":
    main()

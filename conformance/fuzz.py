#!/usr/bin/env python3
"""Compare TensorFlow, the reference interpreter and the compiled path on random graphs.

    fuzz.py [--first SEED] [--count N] [--keep FOLDER]

A graph that differs is unstable if rounding decides its answer, and otherwise fails.
The first failures are shrunk, and printed as cases for cases/regressions.py.
"""

import argparse
import gc
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import oracle  # noqa: F401

# isort: split
import tensorflow as tf

from archive import write_archive
from random_graphs.generator import generate, try_to_record
from random_graphs.program import Program
from random_graphs.shrink import shrink
from random_graphs.stability import is_stable

GRAPHS_PER_ARCHIVE = 50


class Judge:
    """Runs archives through the Go tests."""

    def __init__(self, scratch: Path) -> None:
        self.binary, self.folder = scratch / "conformance.test", scratch / "candidate"
        self.folder.mkdir()
        subprocess.run(["go", "test", "-c", "-o", self.binary], cwd=Path(__file__).parent, check=True)

    def failures(self, archive: Path) -> dict[str, str]:
        """Return the first line of the report on each case that fails."""
        words = ["-archives", str(archive.parent), "-test.run", f"TestCases/^{archive.name.split('.')[0]}$"]
        done = subprocess.run([self.binary, *words], capture_output=True, text=True, errors="replace")
        failures = dict(re.findall(r"--- FAIL: TestCases/\S+/(\S+) .*\n\s*\S+ (.*)", done.stdout))
        if done.returncode and not failures:
            sys.exit(f"the tests of {archive} crashed:\n{done.stdout[-2000:]}{done.stderr[:4000]}")
        return failures

    def fault_in(self, program: Program, variant: str) -> str:
        if not (files := try_to_record(program, variant)):
            return ""
        write_archive(self.folder / "candidate.tar.gz", {"candidate": files})
        fault = self.failures(self.folder / "candidate.tar.gz").get("candidate", "")
        return fault if fault and is_stable(program) else ""


def compare(judge: Judge, seeds: range, folder: Path) -> dict[int, bool]:
    """Return the seeds that differ, and for each whether it has a right answer to differ from."""
    archive = folder / f"{seeds[0]}-{seeds[-1]}.tar.gz"
    if not archive.exists():
        write_archive(archive, {str(seed): generate(seed)[2] for seed in seeds})
    differing = {}
    for name, reason in judge.failures(archive).items():
        is_fault = not re.search(r": y\d+: (element|the values differ)", reason) or is_stable(generate(int(name))[0])
        print(f"seed {name}{'' if is_fault else ' is unstable'}: {reason[:300]}", flush=True)
        differing[int(name)] = is_fault
    return differing


def print_shrunk(judge: Judge, seed: int) -> None:
    program, variant, _ = generate(seed)
    program = shrink(program, lambda candidate: bool(judge.fault_in(candidate, variant)))
    print(f"\n# {judge.fault_in(program, variant)[:300]}\n{program}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=100, metavar="N")
    parser.add_argument("--shrink", type=int, default=3, metavar="N", help="how many failures to shrink")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="store TensorFlow's answers there, and reuse those that it has")
    options = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(1)  # The tensors are small.
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})  # It aborts on some functions of free sizes.
    gc.freeze()  # Otherwise much of the time goes to scanning TensorFlow's modules.

    seeds = range(options.first, options.first + options.count)
    with tempfile.TemporaryDirectory() as scratch:
        judge, folder = Judge(Path(scratch)), options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        batches = (seeds[start : start + GRAPHS_PER_ARCHIVE] for start in range(0, len(seeds), GRAPHS_PER_ARCHIVE))
        differing = {seed: is_fault for batch in batches for seed, is_fault in compare(judge, batch, folder).items()}
        failed = [seed for seed in differing if differing[seed]]
        for seed in failed[: options.shrink]:
            print_shrunk(judge, seed)
    print(f"{len(seeds) - len(differing)} graphs agree with TensorFlow, {len(failed)} fail, {len(differing) - len(failed)} are unstable")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

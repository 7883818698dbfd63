#!/usr/bin/env python3
"""Compare TensorFlow, the reference interpreter and the compiled path on random graphs.

    fuzz.py [--first SEED] [--count N] [--keep FOLDER]

The first failures are shrunk, and printed as cases for cases/regressions.py.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import oracle  # noqa: F401

# isort: split
import tensorflow as tf

from archive import write_archive
from random_graphs.generator import generate, record_if_sound
from random_graphs.program import Program
from random_graphs.shrink import shrink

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
        if not (files := record_if_sound(program, variant)):
            return ""
        write_archive(self.folder / "candidate.tar.gz", {"candidate": files})
        return self.failures(self.folder / "candidate.tar.gz").get("candidate", "")


def compare(judge: Judge, seeds: range, folder: Path) -> list[int]:
    """Return the seeds that fail."""
    archive = folder / f"{seeds[0]}-{seeds[-1]}.tar.gz"
    if not archive.exists():
        write_archive(archive, {str(seed): generate(seed)[2] for seed in seeds})
    failures = judge.failures(archive)
    for seed, reason in failures.items():
        print(f"seed {seed}: {reason[:300]}", flush=True)
    return [int(seed) for seed in failures]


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

    seeds = range(options.first, options.first + options.count)
    with tempfile.TemporaryDirectory() as scratch:
        judge, folder = Judge(Path(scratch)), options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        batches = (seeds[start : start + GRAPHS_PER_ARCHIVE] for start in range(0, len(seeds), GRAPHS_PER_ARCHIVE))
        failed = [seed for batch in batches for seed in compare(judge, batch, folder)]
        for seed in failed[: options.shrink]:
            print_shrunk(judge, seed)
    print(f"{len(seeds) - len(failed)} of {len(seeds)} random graphs agree with TensorFlow")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

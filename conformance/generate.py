#!/usr/bin/env python3
"""Ask TensorFlow for the answers to the tables in cases/, and write an archive of each to testdata/.

    generate.py [FAMILY ...]

A case on which TensorFlow does not do what the table says is reported and left out.
"""

import argparse
import collections
import faulthandler
import importlib
import multiprocessing
import sys
from pathlib import Path

import oracle  # noqa: F401

# isort: split
from archive import Files, write_archive
from harness import Case
from record import CaseError, record

HERE = Path(__file__).parent


def generate(family: str, out: Path, verbose: bool) -> None:
    faulthandler.enable()
    table = importlib.import_module(f"cases.{family}").cases()
    folders: dict[str, Files] = {}
    counts: collections.Counter[str] = collections.Counter()
    for case in table:
        counts[case.name] += 1
        name = f"{case.name}-{counts[case.name]}"
        if verbose:
            print(f"{name}({case.summary})", flush=True)
        try:
            folders[name] = record(case) if isinstance(case, Case) else case.record()
        except CaseError as error:
            print(f"{family}: {name}({case.summary}): {' '.join(str(error).split())[:400]}", file=sys.stderr)
    path = out / f"{family}.tar.gz"
    write_archive(path, folders)
    print(f"{family}: {len(folders)} of {counts.total()} cases, {path.stat().st_size // 1024} KB")
    sys.exit(len(folders) != counts.total())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="all by default")
    parser.add_argument("--out", type=Path, default=HERE / "testdata")
    parser.add_argument("-v", "--verbose", action="store_true", help="name each case first, to find one that crashes TensorFlow")
    options = parser.parse_args()

    failed = False
    for family in options.families or sorted(path.stem for path in HERE.glob("cases/*.py")):
        # TensorFlow numbers its functions per process. A process per family keeps one table out of another's archive.
        process = multiprocessing.get_context("fork").Process(target=generate, args=(family, options.out, options.verbose))
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Compare Skerry with LiteRT on random networks, which TensorFlow converts in float32 and in int8.

    fuzz_lite.py [--first SEED] [--count N] [--keep FOLDER]

Integer results must be equal.
"""

import argparse
import sys
import tarfile
import tempfile
from pathlib import Path

import oracle  # noqa: F401

# isort: split
from archive import Files, write_archive
from fuzz import GRAPHS_PER_ARCHIVE, Judge
from lite.convert import converted
from lite.networks import Network
from record import CaseError

FORMS = ("float32", "int8")


def recorded(seeds: range) -> dict[str, Files]:
    cases = {}
    for seed in seeds:
        for form in FORMS:
            network = Network(seed)
            try:
                cases[f"{seed}-{form}"] = converted(network, network.feed, form=form, exclude_conversion_metadata=True).record()
            except (CaseError, RuntimeError, ValueError) as error:
                print(f"{seed}-{form} has no answer: {' '.join(str(error).split())[:200]}", flush=True)
    return cases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=100, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="store LiteRT's answers there, and reuse those that it has")
    options = parser.parse_args()

    seeds, total, failed = range(options.first, options.first + options.count), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        judge, folder = Judge(Path(scratch)), options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for start in range(0, len(seeds), GRAPHS_PER_ARCHIVE):
            batch = seeds[start : start + GRAPHS_PER_ARCHIVE]
            archive = folder / f"lite-{batch[0]}-{batch[-1]}.tar.gz"
            if not archive.exists():
                write_archive(archive, recorded(batch))
            with tarfile.open(archive) as tar:
                total += sum(name.endswith("case.json") for name in tar.getnames())
            for name, reason in judge.failures(archive).items():
                failed += 1
                print(f"{name}: {reason[:300]}", flush=True)
    print(f"{total - failed} of {total} conversions of {len(seeds)} random networks agree with LiteRT")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Compare Skerry with LiteRT on random networks, which TensorFlow converts in float32 and in int8.

    fuzz_lite.py [--first SEED] [--count N] [--keep FOLDER]

Integer results must be equal.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from unittest import mock

import oracle  # noqa: F401

# isort: split
import tensorflow as tf
from tensorflow.lite.python import lite

from archive import Files, write_archive
from fuzz import GRAPHS_PER_ARCHIVE, Judge
from lite.convert import converted
from lite.networks import Network

FORMS = ("float32", "int8")
NETWORKS_PER_FILE = 10


def recorded(seeds: range) -> dict[str, Files]:
    """Put the networks side by side, several to a file."""
    cases = {}
    for first in seeds[::NETWORKS_PER_FILE]:
        networks = [Network(seed) for seed in range(first, min(first + NETWORKS_PER_FILE, seeds.stop))]

        def side_by_side(*inputs: tf.Tensor, networks: list[Network] = networks) -> list[list[tf.Tensor]]:
            return [network(x) for network, x in zip(networks, inputs, strict=True)]

        for form in FORMS:
            # Merging equal buffers changes no result, and takes most of the converter's time.
            with mock.patch.multiple(lite, flatbuffer_utils=mock.MagicMock(), _deduplicate_readonly_buffers=lambda model: model):
                case = converted(side_by_side, *(network.feed for network in networks), form=form, exclude_conversion_metadata=True)
            cases[f"{first}-{form}"] = case.record(list_builtins=False)
    return cases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=100, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="store LiteRT's answers there, and reuse those that it has")
    options = parser.parse_args()

    seeds, failed = range(options.first, options.first + options.count), 0
    with tempfile.TemporaryDirectory() as scratch:
        judge, folder = Judge(Path(scratch)), options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for start in range(0, len(seeds), GRAPHS_PER_ARCHIVE):
            batch = seeds[start : start + GRAPHS_PER_ARCHIVE]
            archive = folder / f"lite-{batch[0]}-{batch[-1]}.tar.gz"
            if not archive.exists():
                write_archive(archive, recorded(batch))
            for name, reason in judge.failures(archive).items():
                failed += 1
                print(f"{name}: {reason[:300]}", flush=True)
    print(f"{failed} of the files that hold {len(seeds)} random networks, in {' and in '.join(FORMS)}, disagree with LiteRT")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

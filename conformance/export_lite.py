#!/usr/bin/env python3
"""Export models to .tflite files, run those in LiteRT, and compare the results with TensorFlow's.

    export_lite.py --archives testdata                    the recorded cases, or the graphs of fuzz.py --keep
    export_lite.py --skerry ./skerry ZOO CORPUS           case folders, through `skerry convert`

A model ends as one of:
    pass
    refused   It needs ops that have no builtin.
    empty     It passes on LiteRT's own kernels, but XNNPACK mishandles a tensor without elements.
    unstable  It is a random graph whose answer rounding decides.
    known     It is a case on which LiteRT's kernels and TensorFlow's differ; see KNOWN.
    missed    It is refused, but TensorFlow's converter takes it, or it is a random graph.
    wrong, crashed
The last three fail the check.
"""

import argparse
import base64
import collections
import functools
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from check import Arrays, array_mismatch, load

# As in compare_test.go.
TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2, "float32": 1e-4, "complex64": 1e-4, "float64": 1e-9, "complex128": 1e-9}
PATIENCE = 120  # Seconds.
SOUND = ("pass", "refused", "empty", "unstable", "known")
# docs/export-ops.md tells users of each kind.
KNOWN = {
    "NaN and infinity": r"(Cosh|Exp|Rsqrt|Maximum|Minimum)-2|ClipByValue-3|Max-5|Min-5|ListDiff-2|"
    r"Unique(WithCounts)?-2|FakeQuantWithMinMaxArgs-16|ResizeBilinear-(29|30)",
    "integers that overflow": r"Pow-3|Cast-32|Range-7",
    "ties of FAKE_QUANT": r"FakeQuantWithMinMaxArgs-1[35]",
    "equal scores and empty boxes": r"NonMaxSuppressionV3-[23]",
    "seeded numbers after the first draw": r"Random(Uniform|StandardNormal)-[35]|Multinomial-1|two_sequences_in_a_loop-1",
    "tensors without elements": r"FloorDiv-4|GatherNd-2|(Log)?Softmax-2",
    "an empty string as a scalar, which LiteRT's Python cannot pass": r"ToBool-2|choice_by_truth-2",
    "the order of a long sum that cancels": r"444",
}

Compare = Callable[[np.ndarray, np.ndarray], str | None]
Verdict = tuple[str, str, str]  # A model's name, how it ended, and why.


@dataclass
class Run:
    inputs: Arrays
    outputs: Arrays
    signature: str | None = None


@dataclass
class Check:
    path: Path
    runs: list[Run]
    compare: Compare
    whole: bool = True  # Otherwise the file may lack outputs: those of a case's dtypes that LiteRT does not take.

    def first_mismatch(self, interpreter: Interpreter) -> str | None:
        runners = functools.cache(interpreter.get_signature_runner)
        for number, run in enumerate(self.runs, 1):
            got = invoke(interpreter, runners(run.signature or next(iter(interpreter.get_signature_list()))), run.inputs)
            for name, want in run.outputs.items():
                if (self.whole or name in got) and (
                    reason := self.compare(got[name].astype(want.dtype) if want.dtype.kind in "SO" else got[name], want)
                ):
                    return f"run {number}: {name}: {reason}"
        return None

    def as_users_run_it(self) -> str | None:
        return self.first_mismatch(Interpreter(model_path=str(self.path), num_threads=1))

    def without_delegate(self) -> str | None:
        """Pass only if the answers are right, and some tensor has had no elements."""
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        interpreter, has_empty = Interpreter(model_path=str(self.path), experimental_op_resolver_type=kernels), False
        for run in self.runs:
            if reason := replace(self, runs=[run]).first_mismatch(interpreter):
                return reason
            tensors = (t for g in range(interpreter.num_subgraphs()) for t in interpreter.get_tensor_details(g))
            has_empty = has_empty or any(0 in t["shape"] and t["dtype"] != np.int32 for t in tensors)  # A scalar's shape is empty too.
        return None if has_empty else "XNNPACK fails"

    def verdict(self) -> tuple[str, str]:
        verdict, reason = in_own_process(self.as_users_run_it)
        return ("empty", reason) if reason and in_own_process(self.without_delegate)[0] == "pass" else (verdict, reason)


def invoke(interpreter: Interpreter, runner: Any, inputs: Arrays) -> Arrays:
    """LiteRT's Python misreads a string scalar that is an object, and cannot return some tensors without elements."""
    try:
        return dict(runner(**{name: x.astype("S") if x.dtype == object and not x.ndim else x for name, x in inputs.items()}))
    except ValueError as error:
        if "Invalid tensor size" not in str(error):
            raise
    return {
        name: np.zeros(t["shape"], t["dtype"]) if 0 in t["shape"] else interpreter.get_tensor(t["index"], runner._subgraph_index)
        for name, t in runner.get_output_details().items()
    }


def in_own_process(first_mismatch: Callable[[], str | None]) -> tuple[str, str]:
    """A kernel may abort."""

    def work(answer: Connection) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        try:
            reason = first_mismatch()
            answer.send(("wrong", reason) if reason else ("pass", ""))
        except (RuntimeError, ValueError, KeyError) as error:
            answer.send(("crashed", " ".join(str(error).split())))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=work, args=(sender,))
    process.start()
    process.join(PATIENCE)
    process.kill()
    return receiver.recv() if receiver.poll() else ("crashed", f"LiteRT ended with {process.exitcode}")


def ask_tensorflow(*words: object) -> bool:
    """TensorFlow stays out of this process, which forks."""
    script = Path(__file__).with_name("export_lite_oracle.py")
    done = subprocess.run([sys.executable, script, *map(str, words)], capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"{script.name} failed:\n{done.stderr[-2000:]}")
    return done.stdout.splitlines()[-1] == "True"


def decode(tensors: dict[str, Any]) -> Arrays:
    def array(record: dict[str, Any]) -> np.ndarray:
        if record["dtype"] == "string":
            return np.array([base64.b64decode(text) for text in record["strings"]], object).reshape(record["shape"])
        return np.frombuffer(base64.b64decode(record["data"]), record["dtype"]).reshape(record["shape"])

    return {name: array(record) for name, record in tensors.items()}


def case_mismatch(case: dict[str, Any], got: np.ndarray, want: np.ndarray) -> str | None:
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"{got.dtype}{got.shape}, want {want.dtype}{want.shape}"
    tolerance, slack = TOLERANCES.get(want.dtype.name, 0), case.get("differs_by") or 0
    if case.get("random") or np.array_equal(got, want):
        return None
    if want.dtype.kind in "Ob" or not tolerance + slack:
        return "the values differ"
    gots, wants = (array.astype(np.complex128).reshape(-1).view(np.float64) for array in (got, want))
    floor = np.minimum(np.abs(wants[np.isfinite(wants)]), 1).max(initial=1e-6)
    with np.errstate(invalid="ignore"):
        near = np.isfinite(wants) & (np.abs(gots - wants) <= slack + tolerance * np.maximum(np.abs(wants), floor))
    wrong = np.flatnonzero(~(near | (gots == wants) | np.isnan(gots) & np.isnan(wants)))
    return f"element {wrong[0]} is {gots[wrong[0]]}, not {wants[wrong[0]]}" if wrong.size else None


def cases_in(archive: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    with tarfile.open(archive) as tar:
        for entry in tar:
            if entry.name.endswith("/case.json") and (file := tar.extractfile(entry)):
                yield entry.name.split("/")[0], json.load(file)


def check_archives(folder: Path, match: str, scratch: Path) -> Iterator[Verdict]:
    """The Go test writes the files, which takes one process for all of them."""
    archives = [path for path in sorted(folder.glob(f"{match}.tar.gz")) if not path.name.startswith("lite_")]
    families = [path.name.split(".")[0] for path in archives]
    words = ["-run", f"TestExportLite/^({'|'.join(families)})$", "-archives", str(folder.resolve()), "-lite-files", str(scratch)]
    done = subprocess.run(
        ["go", "test", "-vet=off", ".", *words], cwd=Path(__file__).parent, capture_output=True, text=True, errors="replace"
    )
    failed = dict(re.findall(r"--- FAIL: TestExportLite/(\S+/\S+) .*\n\s*\S+ (.*)", done.stdout))
    if done.returncode and not failed:
        sys.exit(f"the Go test crashed:\n{done.stdout[-2000:]}{done.stderr[:2000]}")
    for family, archive in zip(families, archives, strict=True):
        for name, case in cases_in(archive):
            if case.get("unsupported") or any(run.get("rejected") for run in case["runs"]):
                continue
            runs = [Run(decode(run["inputs"]), decode(run["outputs"]), run.get("signature")) for run in case["runs"]]
            for model in case["models"]:
                if (path := scratch / f"{family}.{name}.{model}.tflite").exists():
                    verdict, reason = Check(path, runs, functools.partial(case_mismatch, case), whole=name.isdigit()).verdict()
                else:
                    verdict, reason = "refused", ""
                if f"{family}/{name}" in failed and verdict in SOUND:
                    verdict, reason = "wrong", f"in Skerry: {failed[f'{family}/{name}']}"
                yield f"{family}/{name}/{model}", *reconsidered(name, verdict, reason)


def reconsidered(name: str, verdict: str, reason: str) -> tuple[str, str]:
    """A random graph is named by its seed."""
    if name.isdigit() and verdict == "refused":
        return "missed", "it has no builtins"
    if name.isdigit() and verdict == "wrong" and re.search("element|values differ", reason) and not ask_tensorflow("stable", name):
        return "unstable", reason
    known = [kind for kind, names in KNOWN.items() if re.fullmatch(names, name)]
    return ("known", known[0]) if known and verdict not in SOUND else (verdict, reason)


def runs_of(folder: Path, answers: Path) -> list[list[Run]]:
    """Return the runs for each fresh interpreter: the case's own, and those at other batch sizes."""
    own = [Run(load(folder / "inputs.npz"), load(folder / "expected.npz"))]
    if (folder / "shapes.npz").exists():
        shapes = load(folder / "shapes.npz")
        return [own + [Run({"x": shapes[f"x-{i}"]}, {"y": shapes[f"y-{i}"]}) for i in range(len(shapes) // 2)]]
    if (larger := answers / folder.name / "expected.npz").exists():
        return [own, [Run(load(larger.with_name("inputs.npz")), load(larger))]]
    return [own]


def convert_words(case: dict[str, Any], inputs: Arrays) -> list[str]:
    if case["format"] == "graphdef":
        return [*case["args"], *(word for name in sorted(inputs) for word in ("--feed", name))]
    if case["format"] == "savedmodel" and "--signature" not in case["args"]:
        return [*case["args"], "--signature", "serving_default"]
    return list(case["args"])


def check_folder(skerry: str, folder: Path, answers: Path, path: Path) -> tuple[str, str]:
    case, sessions = json.loads((folder / "case.json").read_text()), runs_of(folder, answers)
    command = [skerry, "convert", str(folder / case["model"]), "-o", str(path), *convert_words(case, sessions[0][0].inputs)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode and "a .tflite file cannot hold" not in done.stderr:
        return "crashed", " ".join(done.stderr.split())
    if done.returncode:
        if not (converts := answers / folder.name / "converts").exists():
            converts.write_text(str(ask_tensorflow("converts", folder)))
        return "missed" if converts.read_text() == "True" else "refused", " ".join(re.findall(r'^  "(\w+)" at', done.stderr, re.M))
    verdicts = (Check(path, runs, functools.partial(array_mismatch, tolerance=case["tolerance"])).verdict() for runs in sessions)
    return next((verdict for verdict in verdicts if verdict[1]), ("pass", ""))


def check_folders(options: argparse.Namespace, scratch: Path) -> Iterator[Verdict]:
    answers = options.keep or scratch
    paths = sorted(path for root in options.roots for path in root.glob(f"{options.match}/case.json"))
    folders = [path.parent for path in paths if json.loads(path.read_text())["format"] != "tflite"]
    if unasked := [folder for folder in folders if not (answers / folder.name).exists()]:
        ask_tensorflow("batches", answers, *unasked)
    for folder in folders:
        yield folder.name, *check_folder(options.skerry, folder, answers, scratch / "model.tflite")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("roots", nargs="*", type=Path, help="folders of case folders")
    parser.add_argument("--skerry", default="skerry", help="the command that converts those")
    parser.add_argument("--archives", type=Path, metavar="FOLDER", help="a folder of recorded cases")
    parser.add_argument("--match", default="*", help="only the archives and the case folders whose name fits this pattern")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="store TensorFlow's answers on case folders there, and reuse them")
    options = parser.parse_args()

    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = (
            check_archives(options.archives, options.match, Path(scratch)) if options.archives else check_folders(options, Path(scratch))
        )
        for name, verdict, reason in verdicts:
            counts[verdict] += 1
            if reason:
                print(f"{verdict:8} {name}: {reason[:300]}", flush=True)
    print(f"of {counts.total()} models:", ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return 0 if counts["pass"] and all(verdict in SOUND for verdict in counts) else 1


if __name__ == "__main__":
    sys.exit(main())

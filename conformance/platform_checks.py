#!/usr/bin/env python3
"""Check what the command needs of a platform: files, pipes, timers, sockets and signals.

    platform_checks.py --skerry 'wine skerry.exe' ../shared/corpus [--match 'serve*']

With --wazero, the command is `wazero run`, its flags, and the module. Needs only NumPy.
"""

import argparse
import contextlib
import dataclasses
import fnmatch
import http.client
import json
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import check
from serving_process import Server, await_ready, free_ports, serving

# Far more than a command here takes under an emulator, and far less than the work that a timeout must stop.
CPU_SECONDS = 20

# By the clock, which says little on a busy machine.
PATIENCE_SECONDS = 300

HALF_PLUS_TWO = "serving-half-plus-two-tf2"

# It never ends for an x over a million.
ENDLESS_LOOP = """skerry.ir 1
func @main(%x "x": float32[1]) {
  %bound = const float32[](1e6)
  %axes = const int32[1](0)
  %y = while %x do (%a: float32[1]) {
    %sum = reduce_sum %a, %axes
    %more = less %bound, %sum
    yield %more
  } do (%b: float32[1]) {
    %c = abs %b
    yield %c
  }
  return "y" %y
}"""

# One op that takes many seconds. Its first argument is an input, or a constant that the passes fold.
LONG_PRODUCT = """skerry.ir 1
func @main(%x "x": float32[1]) {{
  %one = const float32[1](1)
  %shape = const int32[2]({size}, {size})
  %wide = broadcast %{first}, %shape
  %a = exp %wide
  %y = matmul %a, %a
  return "y" %y
}}"""


def nested_calls(depth: int) -> str:
    """A small GraphDef in which each function calls the next twice, so that importing it takes long."""
    signature = 'input_arg {name: "x" type: DT_FLOAT} output_arg {name: "y" type: DT_FLOAT}'
    of_floats = 'attr {key: "T" value {type: DT_FLOAT}}'
    bodies = [f'node_def {{name: "b" op: "Neg" input: "x" {of_floats}}}']
    call = 'node_def {{name: "a" op: "f{0}" input: "x"}} node_def {{name: "b" op: "f{0}" input: "a:y:0"}}'
    bodies += [call.format(level) for level in range(depth)]
    functions = (
        f'function {{signature {{name: "f{i}" {signature}}} {body} ret {{key: "y" value: "b:y:0"}}}}' for i, body in enumerate(bodies)
    )
    return f"""node {{name: "x" op: "Placeholder" attr {{key: "dtype" value {{type: DT_FLOAT}}}}}}
        node {{name: "y" op: "f{depth}" input: "x"}}
        library {{{" ".join(functions)}}}"""


def expect(condition: object, problem: object) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {problem}")


@dataclasses.dataclass
class Platform:
    skerry: list[str]
    wazero: bool
    kernels: str
    corpus: Path
    scratch: Path

    def run(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["prlimit", f"--cpu={CPU_SECONDS}", *self.skerry, *words], capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )

    def succeed(self, *words: str | Path) -> str:
        done = self.run(*words)
        expect(done.returncode == 0, f"{words}: {done.stderr}")
        return done.stdout

    def write(self, name: str, text: str) -> Path:
        (self.scratch / name).write_text(text)
        return self.scratch / name

    @contextlib.contextmanager
    def serve(self, *flags: str) -> Iterator[Server]:
        if not self.wazero:
            with serving(self.skerry, *flags, stop=signal.SIGINT) as server:  # Wine hands on no other signal.
                yield server
            return
        address = f"127.0.0.1:{free_ports()[0]}"
        command = [*self.skerry[:-1], f"-listen={address}", self.skerry[-1], "serve", "--settle=0", "--log-level=warn", *flags]
        with subprocess.Popen(command) as process:
            try:
                server = Server(process.pid, "", address)
                await_ready(server, process)
                yield server
            finally:
                process.kill()  # WASI has no signals.


def each_format_runs(p: Platform) -> None:
    for name in HALF_PLUS_TWO, "tfx-taxi-estimator", "mlperf-kws-int8", "tf2onnx-lstm":
        verdict, reason = check.run_case(p.skerry, p.corpus / name)
        expect(verdict == "pass", f"{name}: {verdict}: {reason}")


def convert_replaces_files_and_folders(p: Platform) -> None:
    case, results = p.corpus / HALF_PLUS_TWO, p.scratch / "results.npz"
    for name in "två ord.tflite", "saved model":
        for source in p.corpus / "serving-half-plus-two", case:
            p.succeed("convert", source / "model", "--signature=serving_default", "-o", p.scratch / name)
        p.succeed("run", p.scratch / name, "--signature=serving_default", "--inputs", case / "inputs.npz", "--output", results)
        reason = check.mismatch(check.load(results), check.load(case / "expected.npz"), 1e-4)
        expect(reason is None, f"{name}: {reason}")
    expect(not list(p.scratch.glob(".skerry-*")), "drafts were left behind")


def output_waits_for_a_slow_pipe(p: Platform) -> None:
    command = [*p.skerry, "opt", str(p.corpus / "mlperf-resnet-float" / "model.tflite"), "--all-constants"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        first = process.stdout.read(1)
        time.sleep(0.5)  # The pipe fills.
        text = first + process.stdout.read()
    expect(process.returncode == 0 and len(text) > 1 << 18 and text.rstrip().endswith("}"), f"it printed {len(text)} characters")


def bench_times_a_short_run(p: Platform) -> None:
    times = json.loads(p.succeed("bench", p.corpus / HALF_PLUS_TWO / "model", "--seconds=0.1", "--json"))
    expect(times["min_ms"] > 0, f"the clock is too coarse: {times}")
    expect(p.kernels in times["device"], f"it ran on {times['device']}")


def timeouts_stop_every_stage(p: Platform) -> None:
    size = 4000 if p.kernels == "portable" else 10000
    loop, product = p.write("loop.ir", ENDLESS_LOOP), p.write("product.ir", LONG_PRODUCT.format(size=size, first="x"))
    stages: dict[str, list[str | Path]] = {
        "importing": [p.write("calls.pbtxt", nested_calls(18)), "--fetch=y"],
        "compiling": [p.write("folded.ir", LONG_PRODUCT.format(size=4000, first="one"))],
        "a kernel": [product],
        "a reference op": [product, "--device=reference"],
        "a compiled loop": [loop],
        "an interpreted loop": [loop, "--device=reference"],
        "a loop on two devices": [loop, "--device=cpu:2"],
    }
    load_ms = json.loads(p.succeed("bench", loop, "--input=x=[0]", "--seconds=0.01", "--json"))["load_ms"]
    timeout = f"--timeout={500 + 20 * load_ms:.0f}ms"  # Late enough for the stage to have begun.
    for stage, words in stages.items():
        done = p.run("run", *words, "--input=x=[2e6]", "--threads=1", timeout)
        expect(done.returncode == 1 and "time limit" in done.stderr, f"{stage}: exit {done.returncode}: {done.stderr}")


def predict(server: Server, x: np.ndarray, version: str = "") -> np.ndarray:
    answer = server.fetch(f"/v1/models/m{version}:predict", json.dumps({"instances": x.tolist()}).encode())
    return np.array(json.loads(answer)["predictions"], np.float32)


def serve_answers_and_keeps_time(p: Platform) -> None:
    case, versions = p.corpus / HALF_PLUS_TWO, p.scratch / "versions"
    x, y = check.load(case / "inputs.npz")["x"], check.load(case / "expected.npz")["y"]
    shutil.copytree(case / "model", versions / "1")
    batching = p.write("batching.txt", "max_batch_size {value: 8} batch_timeout_micros {value: 50000}")
    copies = p.scratch / "copies"
    abandoned = shutil.copytree(case / "model", copies / "skerry-versions-1" / "1")
    flags = "--enable_batching", f"--batching_parameters_file={batching}", f"--cache-dir={copies}"
    with p.serve("--model_name=m", f"--model_base_path={versions}", *flags) as server:
        reason = check.array_mismatch(predict(server, x), y, 1e-4)  # Only the timer ends a batch of one.
        expect(reason is None, reason)
        expect(p.wazero or not abandoned.exists(), "a dead server's copy is still there")
        (first_copy,) = set(copies.glob("*/*")) - {abandoned}
        shutil.copytree(case / "model", p.scratch / "2").rename(versions / "2")
        end = time.monotonic() + PATIENCE_SECONDS
        while first_copy.exists():  # No request wakes the server meanwhile.
            expect(time.monotonic() < end, "version 2 never took the place of version 1")
            time.sleep(0.1)
        reason = check.array_mismatch(predict(server, x, "/versions/2"), y, 1e-4)
        expect(reason is None, reason)
        host, port = server.rest.split(":")
        with socket.create_connection((host, int(port)), PATIENCE_SECONDS) as connection:
            connection.sendall(b"GET /v1/models/m HTTP/1.0\r\n\r\n")
            expect(b"AVAILABLE" in connection.makefile("rb").read(), "no status came before the connection closed")


def serve_endless_loop(p: Platform, timeout_ms: int) -> contextlib.AbstractContextManager[Server]:
    versions = p.scratch / "loops"
    versions.mkdir()
    p.succeed("convert", p.write("loop.ir", ENDLESS_LOOP), "-o", versions / "1")
    flags = f"--rest_api_timeout_in_ms={timeout_ms}", "--no-copy", "--enable_model_warmup=false"
    return p.serve("--model_name=m", f"--model_base_path={versions}", *flags)


def start_endless_run(server: Server) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection(server.rest, timeout=PATIENCE_SECONDS)
    connection.request("POST", "/v1/models/m:predict", b'{"instances": [2e6]}')
    return connection


def serve_answers_during_an_endless_run(p: Platform) -> None:
    with serve_endless_loop(p, 2000 * PATIENCE_SECONDS) as server, contextlib.closing(start_endless_run(server)) as endless:
        for _ in range(10):
            time.sleep(0.2)
            server.fetch("/v2/health/ready")
        expect(not select.select([endless.sock], [], [], 0)[0], "the probes had to wait for the run")


def serve_ends_an_endless_run(p: Platform) -> None:
    with serve_endless_loop(p, 2000) as server, contextlib.closing(start_endless_run(server)) as endless:
        status = endless.getresponse().status
        expect(status == 504, f"the run ended with {status}")


CHECKS = (
    each_format_runs,
    convert_replaces_files_and_folders,
    output_waits_for_a_slow_pipe,
    bench_times_a_short_run,
    timeouts_stop_every_stage,
    serve_answers_and_keeps_time,
    serve_answers_during_an_endless_run,
    serve_ends_an_endless_run,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--skerry", default="skerry", help="the command to test")
    parser.add_argument("--wazero", action="store_true", help="have wazero open the server's listener")
    parser.add_argument("--kernels", default="portable", help="part of the name of the instruction set that must be in use")
    parser.add_argument("--match", default="*", help="only checks whose name fits this pattern")
    options = parser.parse_args()
    subprocess.run([*options.skerry.split(), "--version"], check=True)  # wazero compiles the module, which takes long.
    socket.setdefaulttimeout(PATIENCE_SECONDS)
    for function in CHECKS:
        if fnmatch.fnmatch(function.__name__, options.match):
            start = time.monotonic()
            with tempfile.TemporaryDirectory() as scratch:
                function(Platform(options.skerry.split(), options.wazero, options.kernels, options.corpus.resolve(), Path(scratch)))
            print(f"ok {function.__name__} ({time.monotonic() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    main()

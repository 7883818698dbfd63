"""Runs the blocks of one page in order, as a reader would: in one shell and one Python, in a copy of the checkout."""

import contextlib
import doctest
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from serving_process import free_ports
from snippets.commands import output_of
from snippets.golang import make_module
from snippets.pages import ROOT, Block, Fault

BLOCK_SECONDS = 300

# Each loop reads the name of a file, runs it with its output in NAME.out, and answers with a line. A failure ends the loop.
SHELL_LOOP = """
set -eo pipefail
go() { # Packages are built where they lie, since Go's cache knows them by their path.
  local word words=()
  for word; do
    if [[ $word == ./?* && -d $CHECKOUT/$word ]]; then words+=("$CHECKOUT/$word"); else words+=("$word"); fi
  done
  command go "${words[@]}"
}
while read -r block_file; do
  source "$block_file" >"$block_file.out" 2>&1 </dev/null
  echo
done
"""
PYTHON_LOOP = """
import os, pathlib, sys
answers, scope = os.dup(1), {"__name__": "__main__"}
for name in map(str.strip, sys.stdin):
    with open(name + ".out", "w") as out:
        os.dup2(out.fileno(), 1)
        os.dup2(out.fileno(), 2)
    exec(compile(pathlib.Path(name).read_bytes(), name, "exec"), scope)
    os.write(answers, b"\\n")
"""
LOOPS = {"sh": ["bash", "-c", SHELL_LOOP], "python": [sys.executable, "-u", "-c", PYTHON_LOOP]}


class Session:
    def __init__(self, folder: Path, skerry: Path, go_snippets: Path) -> None:
        self.folder, self.clone, self.go_snippets = folder, folder / "clone", go_snippets
        self.processes: dict[str, subprocess.Popen[str]] = {}
        self.steps = 0
        self.ports = dict(zip(("8500", "8501", "8080", "9000"), (*free_ports(), *free_ports()), strict=True))
        copy_checkout(self.clone)
        make_module(self.clone)
        (folder / "bin").mkdir()
        (folder / "bin/skerry").symlink_to(skerry)
        self.environment = os.environ | {
            "PATH": os.pathsep.join([str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "CHECKOUT": str(ROOT),
            "GOBIN": str(folder / "installed"),
            "SKERRY_HOST": "127.0.0.1",
            "TF_CPP_MIN_LOG_LEVEL": "3",
            "no_proxy": "127.0.0.1,localhost",
        }

    def close(self) -> None:
        for process in self.processes.values():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # With the servers that it has started.
            process.communicate()

    def with_free_ports(self, text: str) -> str:
        return re.sub(rf"(?<=[:= ])({'|'.join(self.ports)})\b(?!\.\d)", lambda port: str(self.ports[port.group()]), text)

    def write(self, block: Block) -> None:
        path = self.clone / block.argument
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.with_free_ports(block.text), encoding="utf-8")

    def run(self, block: Block) -> None:
        text = self.with_free_ports(block.text)
        if block.language == "sh":
            self.run_shell(text, must_fail=block.marker == "fails")
        elif block.language == "console":
            steps = transcript(text)
            for index, (command, shown) in enumerate(steps, 1):
                check_output(shown, self.run_shell(command, must_fail=block.marker == "fails" and index == len(steps)))
        elif block.language == "python":
            check_printed(re.findall(r"^\s*print\(.*\)  # (.*)", text, re.MULTILINE), self.execute("python", text))
        elif block.language == "go":
            output = self.execute("sh", shlex.join([str(self.go_snippets), block.place]))
            check_printed(re.findall(r"^\s*fmt\.Print.*\) +// (.*)", text, re.MULTILINE), output)
        else:
            raise Fault(f"nothing runs a block of {block.language or 'no language'}; give it a marker, as docs/testing.md says")

    def run_shell(self, text: str, must_fail: bool) -> str:
        return self.execute("sh", f"if {{\n{text}\n}}; then echo 'it should have failed'; exit; fi" if must_fail else text)

    def execute(self, language: str, text: str) -> str:
        if language not in self.processes:
            pipe = subprocess.PIPE
            self.processes[language] = subprocess.Popen(
                LOOPS[language], cwd=self.clone, env=self.environment, stdin=pipe, stdout=pipe, text=True, start_new_session=True
            )
        process = self.processes[language]
        assert process.stdin and process.stdout
        self.steps += 1
        path = self.folder / f"step-{self.steps}"
        path.write_text(text, encoding="utf-8")
        print(path, file=process.stdin, flush=True)
        is_in_time = bool(select.select([process.stdout], [], [], BLOCK_SECONDS)[0])
        if not is_in_time:  # The cause may be what a server has said, in an earlier step.
            raise Fault("it did not end. So far the page has printed:\n" + "".join(map(self.output, range(1, self.steps + 1))))
        if not process.stdout.readline():
            raise Fault(f"it failed:\n{self.output(self.steps)}")
        return self.output(self.steps)

    def output(self, step: int) -> str:
        return (self.folder / f"step-{step}.out").read_text(encoding="utf-8", errors="replace")


def copy_checkout(clone: Path) -> None:
    for name in output_of("git", "-C", str(ROOT), "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file() and not name.endswith((".go", "go.sum")):
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)


def transcript(text: str) -> list[tuple[str, str]]:
    """Split a console block into each command, and the output that is shown for it."""
    first, *parts = re.split(r"^\$ ((?:.*\\\n)*.*\n)", text, flags=re.MULTILINE)
    if first:
        raise Fault("a console block starts with '$ '")
    return list(zip(parts[::2], parts[1::2], strict=True))


def check_output(shown: str, output: str) -> None:
    if shown and not doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE):
        raise Fault(f"it shows\n{shown}but prints\n{output}")


def check_printed(shown: list[str], output: str) -> None:
    lines = iter(output.splitlines())
    for wanted in shown:
        if not any(doctest.OutputChecker().check_output(wanted, line, doctest.ELLIPSIS) for line in lines):
            raise Fault(f"it shows\n{wanted}\nbut prints\n{output}")

"""Checks command lines without running them: that their commands, scripts, packages, tests and flags exist."""

import functools
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

from snippets.pages import ROOT, Fault

IN_CHECKOUT = re.compile(r"(\./)?(\.ci|\.github|bench|cmd|conformance|deploy|examples|internal|testdata)/[\w./*-]*")
PLACEHOLDER = re.compile(r"\b[A-Z]{3,}\b")
FLAG = re.compile(r"--?[a-zA-Z][\w-]*")


@functools.cache
def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def commands_in(text: str) -> Iterator[list[str]]:
    """Yield the words of each simple command, without the variables that it sets."""
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;")
        lexer.whitespace_split = True
        words: list[str] = []
        try:
            for word in [*lexer, ";"]:
                if word and not word.strip("&|;"):
                    yield from [words] if words else []
                    words = []
                elif words or not re.match(r"\w+=", word):
                    words.append(word)
        except ValueError:  # A quote that goes on to the next line.
            yield from [words] if words else []


def flags_in(words: list[str]) -> list[str]:
    return [match.group() for word in words if (match := FLAG.match(word))]


def check_commands(text: str, skerry: Path) -> None:
    for words in commands_in(text):
        for word in words:
            check_path(word)
        if Path(words[0]).name == "skerry":
            check_skerry(words[1:], skerry)
        elif words[0] == "go" and words[1:2] == ["test"]:
            check_go_test(words[2:])
        elif words[0] in ("python", "python3") and words[1:] and IN_CHECKOUT.fullmatch(words[1]):
            check_script(words[1:])
        elif IN_CHECKOUT.fullmatch(words[0]) and words[1:]:
            check_script(words)
        else:
            check_wrapped(words, skerry)


def check_path(word: str) -> None:
    if IN_CHECKOUT.fullmatch(word) and not PLACEHOLDER.search(word) and not any(ROOT.glob(word.removesuffix("/..."))):
        raise Fault(f"there is no {word}")


def subcommands(skerry: Path) -> list[str]:
    listing = output_of(str(skerry), "--help").partition("Available Commands:")[2].partition("Flags:")[0]
    return re.findall(r"^  (\w+)", listing, re.MULTILINE)


def flags_of(skerry: Path, command: list[str]) -> list[str]:
    listing = output_of(str(skerry), *command, "--help").partition("Flags:")[2]
    return [flag for names in re.findall(r"^ +((?:-\w, )?--[\w-]+)", listing, re.MULTILINE) for flag in names.split(", ")]


def check_skerry(arguments: list[str], skerry: Path) -> None:
    command = [word for word in arguments[:1] if word.islower() and not word.startswith("-")]
    if command and command[0] not in subcommands(skerry):
        raise Fault(f"skerry has no command {command[0]}")
    for flag in flags_in(arguments):
        if flag not in flags_of(skerry, command):
            raise Fault(f"{' '.join(['skerry', *command])} has no flag {flag}")


def check_wrapped(words: list[str], skerry: Path) -> None:
    """Find the command after an emulator, a runtime or `go run`."""
    for index, word in enumerate(words[:-1]):
        if Path(word).stem == "skerry" and words[index + 1] in subcommands(skerry):
            check_skerry(words[index + 1 :], skerry)


def check_script(words: list[str]) -> None:
    script = ROOT / words[0]
    if not script.is_file():
        raise Fault(f"there is no script {words[0]}")
    source = script.read_text(encoding="utf-8")
    for flag in flags_in(words[1:]):
        if not re.search(rf"(?<![\w-]){flag}(?![\w-])", source):
            raise Fault(f"{words[0]} has no flag {flag}")
    if steps := re.findall(r"^step_(\w+)\(\)", source, re.MULTILINE):
        for word in words[1:]:
            if word.islower() and word.isidentifier() and word not in steps:
                raise Fault(f"{words[0]} has no step {word}")


def check_runner(runner: list[str], text: str) -> None:
    """The script that is said to run a block names each of the block's own scripts."""
    check_script(runner)
    source = (ROOT / runner[0]).read_text(encoding="utf-8")
    for words in commands_in(text):
        script = next((word for word in words if word not in ("python", "go", "run")), "")
        if IN_CHECKOUT.fullmatch(script) and script != runner[0] and script not in source:
            raise Fault(f"{runner[0]} does not run {script}")


def check_go_test(words: list[str]) -> None:
    packages = [word for word in words if word == "." or word.startswith("./")] or ["."]
    patterns = [package.replace("...", "**") + "/*_test.go" for package in packages]
    source = "".join(path.read_text(encoding="utf-8") for pattern in patterns for path in ROOT.glob(pattern))
    known = FLAG.findall("".join(output_of("go", "help", topic) for topic in ("test", "testflag", "build")))
    for flag in flags_in(words):
        if flag not in known and f'("{flag.lstrip("-")}"' not in source:
            raise Fault(f"the tests of {' '.join(packages)} have no flag {flag}")
    names = re.findall(r"^func ((?:Test|Benchmark|Fuzz|Example)\w*)", source, re.MULTILINE)
    for flag, pattern in zip(words, words[1:], strict=False):
        chooses = flag in ("-run", "-bench", "-fuzz") and pattern != "^$"
        if chooses and not any(re.search(pattern.partition("/")[0], name) for name in names):
            raise Fault(f"{flag} {pattern} matches no test of {' '.join(packages)}")

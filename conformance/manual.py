#!/usr/bin/env python3
"""Run the code blocks of the manual, and check the commands, paths and links in their text.

docs/testing.md describes the markers that a block may have.
"""

import argparse
import ast
import collections
import concurrent.futures
import contextlib
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from snippets.commands import check_commands, check_runner
from snippets.golang import build_snippets, check_names
from snippets.pages import ROOT, Block, Fault, Page, Span, check_link, check_quote, read_page
from snippets.session import Session, transcript

MISTAKES = Path(__file__).parent / "snippets/mistakes"


class Findings(list[str]):
    @contextlib.contextmanager
    def at(self, span: Span) -> Iterator[None]:
        try:
            yield
        except (Fault, SyntaxError, json.JSONDecodeError) as fault:
            self.append(f"{span.place}: {fault}")


def check_unrun(block: Block, skerry: Path) -> None:
    if block.language == "sh":
        check_commands(block.text, skerry)
    elif block.language == "console":
        check_commands("".join(command for command, _ in transcript(block.text)), skerry)
    elif block.language == "python":
        ast.parse(block.text)
    elif block.language == "json":
        json.loads(block.text)


def check_marker(block: Block, later: list[Block], skerry: Path) -> None:
    match block.marker, bool(block.argument):
        case "" | "fails" | "picture", False:
            pass
        case "file", True:
            is_main = block.argument == "main.go"  # Building the folder reads it.
            if not any(other.is_run() and ("go build" if is_main else block.argument) in other.text for other in later):
                raise Fault(f"no later block runs {block.argument}")
        case "from", True:
            check_quote(block)
        case "run by", True:
            check_runner(block.argument.split(), block.text)
            check_unrun(block, skerry)
        case "not run", True:
            check_unrun(block, skerry)
        case _:
            raise Fault(f"the marker {block.marker!r} is not one of those in docs/testing.md")


def check_text(page: Page, skerry: Path) -> Findings:
    findings = Findings()
    for link in page.links:
        with findings.at(link):
            check_link(page, link.text)
    for span in page.spans:
        with findings.at(span):
            check_commands(span.text, skerry)
            check_names(span.text)
    for index, block in enumerate(page.blocks):
        with findings.at(block):
            check_marker(block, page.blocks[index + 1 :], skerry)
    return findings


def run_blocks(page: Page, skerry: Path, go_snippets: Path) -> Findings:
    findings = Findings()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Session(Path(folder), skerry, go_snippets)) as session:
        for block in page.blocks:
            with findings.at(block):
                if block.marker == "file":
                    session.write(block)
                elif block.is_run():
                    session.run(block)
            if findings:
                break  # The rest may need what this block makes.
    return findings


def check_pages(pages: list[Page], skerry: Path) -> list[list[str]]:
    """Return the findings of each page."""
    snippets = [block for page in pages for block in page.blocks if block.language == "go" and block.marker not in ("file", "from")]
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(2) as pool:
        program = build_snippets(snippets, Path(folder) / "go") if snippets else Path()
        return list(pool.map(lambda page: check_text(page, skerry) + run_blocks(page, skerry, program), pages))


def unlisted(pages: list[Page]) -> list[str]:
    readme = read_page(ROOT / "README.md")
    listed = {readme.path, *(ROOT / link.text for link in readme.links)}
    return [f"the README does not list {page.path.name}" for page in pages if page.path not in listed]


def missed(page: Page, findings: list[str]) -> list[str]:
    """A page of mistakes lists, in comments, what the check must find there."""
    wanted = [line.removeprefix("[//]: # (").removesuffix(")") for line in page.path.read_text().splitlines() if line.startswith("[//]")]
    if len(wanted) == len(findings) and all(any(text in finding for finding in findings) for text in wanted):
        return []
    return [f"the check itself is at fault: in {page.path.name} it should find {wanted}, but finds {findings}"]


def fate(block: Block) -> str:
    if block.is_run() or block.marker == "file":
        return "run"
    return {"from": "quoted from tested files", "run by": f"run by {block.argument}", "not run": f"not run: {block.argument}"}.get(
        block.marker, "pictures"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="all by default")
    parser.add_argument("--skerry", required=True, type=lambda text: Path(text).resolve(), metavar="PATH")
    arguments = parser.parse_args()
    pages = [read_page(path) for path in arguments.pages or sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])]
    mistakes = [] if arguments.pages else [read_page(path) for path in sorted(MISTAKES.glob("*.md"))]

    try:
        results = check_pages(pages + mistakes, arguments.skerry)
    except Fault as fault:
        sys.exit(f"the Go snippets do not compile:\n{fault}")
    findings = [finding for result in results[: len(pages)] for finding in result]
    for page, result in zip(mistakes, results[len(pages) :], strict=True):
        findings += missed(page, result)
    findings += [] if arguments.pages else unlisted(pages)

    for name, count in collections.Counter(fate(block) for page in pages for block in page.blocks).most_common():
        print(f"{count:4} {name}")
    sys.exit("\n".join(findings) or None)


if __name__ == "__main__":
    main()

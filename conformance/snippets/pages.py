"""Takes the blocks, code spans, links and headings out of a page of Markdown."""

import dataclasses
import re
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[2]
MARKER = re.compile(r"<!-- *([a-z ]+?)(?:: *(.+?))? *-->\s*", re.DOTALL)


class Fault(Exception):
    """Something that a page says, and that does not hold."""


@dataclasses.dataclass
class Span:
    place: str
    text: str


@dataclasses.dataclass
class Block(Span):
    language: str
    marker: str  # From the comment before it: `<!-- marker: argument -->`.
    argument: str

    def is_run(self) -> bool:
        return self.marker in ("", "fails") and self.language != "mermaid"


@dataclasses.dataclass
class Page:
    path: Path
    blocks: list[Block] = dataclasses.field(default_factory=list)
    spans: list[Span] = dataclasses.field(default_factory=list)
    links: list[Span] = dataclasses.field(default_factory=list)
    anchors: set[str] = dataclasses.field(default_factory=set)


def read_page(path: Path) -> Page:
    page = Page(path.resolve())
    tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))
    place = path.name
    for before, token in zip([Token("start", "", 0), *tokens], tokens, strict=False):
        if token.map:
            place = f"{path.name}:{token.map[0] + 1}"
        if token.type in ("fence", "code_block"):
            marked = MARKER.fullmatch(before.content.strip()) if before.type == "html_block" else None
            marker, argument = marked.groups("") if marked else ("", "")
            page.blocks.append(Block(place, token.content, token.info.strip(), marker, argument))
        elif token.type == "inline":
            read_inline(page, place, token.children or [], is_heading=before.type == "heading_open")
    return page


def read_inline(page: Page, place: str, parts: list[Token], is_heading: bool) -> None:
    for part in parts:
        if part.type == "code_inline":
            page.spans.append(Span(place, part.content))
        elif target := part.attrGet("href") or part.attrGet("src"):
            page.links.append(Span(place, str(target)))
    if is_heading:
        title = "".join(part.content for part in parts).lower()
        anchor = stem = re.sub(r"[^\w\- ]", "", title).replace(" ", "-")  # As GitHub makes them.
        repeats = 0
        while anchor in page.anchors:
            repeats += 1
            anchor = f"{stem}-{repeats}"
        page.anchors.add(anchor)


def check_link(page: Page, link: str) -> None:
    if re.match(r"[a-z]+:", link):
        return
    name, _, anchor = link.partition("#")
    target = page.path.parent / name if name else page.path
    if not target.exists():
        raise Fault(f"the link {link} leads to no file")
    if anchor and target.suffix == ".md" and anchor not in read_page(target).anchors:
        raise Fault(f"the link {link} leads to no heading")


def check_quote(block: Block) -> None:
    """Each line of the block stands in the file or folder that its marker names, whose own tests run it."""
    source = ROOT / block.argument
    files = [source] if source.is_file() else [path for path in source.glob("*.*") if path.is_file()]
    lines = {line.strip() for path in files for line in path.read_text(encoding="utf-8").splitlines()}
    for line in block.text.splitlines():
        if line.strip() not in lines | {"", "..."}:
            raise Fault(f"{block.argument} has no line {line.strip()!r}")

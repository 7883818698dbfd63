"""Builds the Go snippets of all pages into one program, in a module outside Skerry's, since linking is what takes time."""

import re
import subprocess
from pathlib import Path

from snippets.commands import output_of
from snippets.pages import ROOT, Block, Fault

MODULE = "github.com/skerry-ml/skerry"
PACKAGES = {"skerry": MODULE} | {name: f"{MODULE}/{name}" for name in ("convert", "pjrt", "serve", "tensor", "train")}
NOT_CODE = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"|`[^`]*`')

SNIPPET = """package snippet

import ({imports})

func Run(ctx context.Context) error {{
//line {place}

{text}
return nil
}}
"""

MAIN = """package main

import ("context"; "log"; "os"; {imports})

func main() {{
	snippets := map[string]func(context.Context) error{{ {entries} }}
	if err := snippets[os.Args[1]](context.Background()); err != nil {{
		log.Fatal(err)
	}}
}}
"""


def make_module(folder: Path) -> None:
    """Make the folder a module that can import Skerry from the checkout."""
    version = next(line for line in (ROOT / "go.mod").read_text().splitlines() if line.startswith("go "))
    (folder / "go.mod").write_text(f"module example.com/manual\n{version}\n")
    (folder / "go.work").write_text(f'{version}\nuse .\nuse "{ROOT}"\n')


def importable() -> dict[str, str]:
    """Map the name of each package that a snippet may use to its path. Of namesakes, the shortest path wins."""
    standard = [path for path in output_of("go", "list", "std").split() if not re.search("internal|vendor", path)]
    by_name = {path.rpartition("/")[2]: path for path in sorted(standard, key=len, reverse=True)}
    return by_name | PACKAGES | {"grpc": "google.golang.org/grpc"}


def check_names(text: str) -> None:
    """Each name such as skerry.Open is one that the package exports."""
    for package, name in re.findall(rf"(?<![\w./])({'|'.join(PACKAGES)})\.([A-Z]\w*)", text):
        if not re.search(
            rf"^(func |type |const |var |\t){name}\b", output_of("go", "doc", "-C", str(ROOT), "-all", PACKAGES[package]), re.M
        ):
            raise Fault(f"the package {package} has no {name}")


def build_snippets(blocks: list[Block], folder: Path) -> Path:
    """Compile every block, and return a program that runs the one whose place it is given."""
    folder.mkdir()
    make_module(folder)
    packages = importable()
    for index, block in enumerate(blocks):
        named = {"context", *re.findall(r"(?<![\w.])([a-z]\w*)\.[A-Z]", NOT_CODE.sub("", block.text))}
        imports = "; ".join(f'"{packages[name]}"' for name in sorted(named & packages.keys()))
        (folder / f"s{index}").mkdir()
        (folder / f"s{index}/snippet.go").write_text(SNIPPET.format(imports=imports, place=block.place, text=block.text), encoding="utf-8")

    run = {f"s{index}": block.place for index, block in enumerate(blocks) if block.is_run()}
    imports = "; ".join(f'{name} "example.com/manual/{name}"' for name in run)
    (folder / "main.go").write_text(MAIN.format(imports=imports, entries=", ".join(f'"{run[name]}": {name}.Run' for name in run)))
    for arguments in ([f"./s{index}" for index in range(len(blocks))], ["-o", "snippets", "."]):
        built = subprocess.run(["go", "build", *arguments], cwd=folder, capture_output=True, text=True)
        if built.returncode != 0:
            raise Fault(built.stderr)
    return folder / "snippets"

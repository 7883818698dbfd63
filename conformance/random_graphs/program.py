"""A random graph as statements of Python, and the case that they spell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import tensorflow as tf

from harness import Case, graph, noise

Style = Literal["graph", "frames", "function"]
Shapes = tuple[tuple[int, ...], ...]  # One for each set of free sizes.
SIZES_OF_RUNS = (0, 1, 0)  # The last run meets a cached plan, and the state that the others left.


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shapes: Shapes

    @property
    def shape(self) -> tuple[int | None, ...]:
        """A free size is None."""
        return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*self.shapes, strict=True))

    @property
    def rank(self) -> int:
        return len(self.shapes[0])

    def is_like(self, other: "Value") -> bool:
        return (self.dtype, self.shapes) == (other.dtype, other.shapes)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Statement:
    """An assignment, or with no targets a write to a variable. The expression may call the functions."""

    targets: tuple[Value, ...]
    expression: str
    functions: tuple["Function", ...] = ()

    def lines(self, wrapper: str = "") -> Iterator[str]:
        for function in self.functions:
            yield from function.lines(wrapper)
        if not self.targets:
            yield self.expression
        else:
            yield f"{', '.join(map(str, self.targets))} = " + (f"{wrapper}({self.expression})" if wrapper else self.expression)

    def writes(self) -> bool:
        return not self.targets or any(statement.writes() for function in self.functions for statement in function.statements)


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[str, ...]
    statements: tuple[Statement, ...]
    results: str

    def lines(self, wrapper: str = "") -> Iterator[str]:
        yield f"def {self.name}({', '.join(self.parameters)}):"
        yield from ("    " + line for statement in self.statements for line in statement.lines(wrapper))
        yield f"    return {self.results}"

    def pruned(self) -> "Function":
        """Drop the statements that neither write nor lead to a result."""
        needed, kept = names_in(self.results), list[Statement]()
        for statement in reversed(self.statements):
            if statement.writes() or any(target.name in needed for target in statement.targets):
                kept.insert(0, replace(statement, functions=tuple(function.pruned() for function in statement.functions)))
                needed |= names_in(*kept[0].lines())
        return replace(self, statements=tuple(kept))


@dataclass(frozen=True)
class Program:
    body: Function
    inputs: tuple[Value, ...]
    style: Style
    variables: dict[str, str] = field(default_factory=dict)  # The expression that makes each.

    def pruned(self) -> "Program":
        body = replace(self.body, parameters=()).pruned()
        used = names_in(*body.lines())
        inputs = tuple(value for value in self.inputs if value.name in used)
        variables = {name: expression for name, expression in self.variables.items() if name in used}
        return Program(replace(body, parameters=tuple(map(str, inputs))), inputs, self.style, variables)

    def feeds(self, run: int) -> str:
        return ", ".join(feed(value, run) for value in self.inputs)

    def definition(self) -> str:
        if self.style != "function":
            return "\n".join(self.body.lines())
        inner = replace(self.body, name="call", parameters=())
        lines = [f"{name} = {expression}" for name, expression in self.variables.items()]
        lines += ["@tf.function(autograph=False)", *inner.lines(), "return call()"]
        return "\n    ".join([next(self.body.lines()), *lines])

    def case_expression(self) -> str:
        later_runs = "".join(f".then({self.feeds(run)})" for run in range(1, len(SIZES_OF_RUNS)))
        return f"graph({self.body.name}, {self.feeds(0)}){later_runs}" + (".frames()" if self.style == "frames" else "")

    def case(self) -> Case:
        names = vocabulary()
        exec(self.definition(), names)
        return eval(self.case_expression(), names)

    def __str__(self) -> str:
        return f"{self.definition()}\n\nyield {self.case_expression()}"


def feed(value: Value, run: int) -> str:
    """The expression for an input's value in a run."""
    arguments = ", ".join(map(str, [int(value.name[1:]) * 10 + run, *value.shapes[SIZES_OF_RUNS[run]]]))
    if value.dtype == "bool":
        return f"noise({arguments}) > 0"
    if value.dtype == "float32":
        return f"noise({arguments})"
    return f'abs(noise({arguments}, scale=2)).astype("{value.dtype}")'


def vocabulary() -> dict[str, Any]:
    """The names that a program may use."""
    return {"tf": tf, "noise": noise, "graph": graph}


def names_in(*texts: str) -> set[str]:
    return {name for text in texts for name in re.findall(r"\b[a-z]\d+\b", text)}

"""The place where a random graph grows. Each proposed statement is tried on real tensors, so the
moves that propose them need no rules for shapes: what TensorFlow refuses is dropped."""

import itertools
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import tensorflow as tf

from random_graphs.program import Function, Statement, Style, Value, feed, vocabulary
from random_graphs.stability import REFUSALS

# At, under and over the widths of vectors and tiles.
SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 49, 63, 64, 65)
LARGE_SIZES = (80, 96, 127, 128, 129, 200, 257)
MAX_ELEMENTS = 40_000
MAX_MAGNITUDE = 100
MAX_RANK = 5


class Misfit(Exception):
    """A move does not fit the values at hand."""


@dataclass
class Scope:
    """The function being written, and all that it can see."""

    rng: random.Random
    style: Style
    grow: Callable[["Scope", int], None]  # Makes that many moves.
    depth: int = 0
    values: list[Value] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    variables: dict[Value, str] = field(default_factory=dict)
    trials: list[dict[str, Any]] = field(default_factory=lambda: [vocabulary(), vocabulary()])  # For each set of free sizes.
    numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def name(self, letter: str) -> str:
        return f"{letter}{next(self.numbers)}"

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def choose(self, *options: Any) -> Any:
        if not options:
            raise Misfit
        return self.rng.choice(options)

    def size(self) -> int:
        return self.choose(*LARGE_SIZES) if self.chance(0.08) else self.choose(*SIZES)

    def axis(self, x: Value) -> int:
        return -1 if x.rank and self.chance(0.4) else self.choose(*range(-x.rank, x.rank))

    def pick(self, dtype: str | None = "float32", ranks: Sequence[int] = range(MAX_RANK + 1), like: Value | None = None) -> Value:
        """Return a value, most often a recent one, so that statements form chains."""
        fits = [v for v in self.values if (v.is_like(like) if like else dtype in (None, v.dtype) and v.rank in ranks)]
        return fits[-1] if fits and self.chance(0.65) else self.choose(*fits)

    def constant(self, *shape: int | None, scale: float = 1, offset: float = 0) -> str:
        if None in shape or math.prod(size or 0 for size in shape) > 4 * MAX_ELEMENTS:
            raise Misfit
        settings = [f"scale={scale:.2g}"] * (scale != 1) + [f"offset={offset}"] * (offset != 0)
        return f"noise({', '.join(map(str, [self.rng.randrange(1000), *shape, *settings]))})"

    def add_input(self, dtype: str, shapes: tuple[tuple[int, ...], ...]) -> Value:
        value = Value(self.name("x"), dtype, shapes)
        for run, names in enumerate(self.trials):
            names[value.name] = tf.constant(eval(feed(value, run), names))
        self.values.append(value)
        return value

    def add_variable(self, like: Value) -> Value:
        expression = f"tf.Variable({self.constant(*like.shape)})"
        variable = replace(like, name=self.name("s"))
        for names in self.trials:
            names[variable.name] = eval(expression, names)
        self.variables[variable] = expression
        return variable

    def add(self, expression: str, *functions: Function) -> Value:
        """Add an assignment of the one or more results of expression, and return the first."""
        results = [tf.nest.flatten(result) for result in self.attempt(expression, functions)]
        targets = tuple(self.bind("v", tensors) for tensors in zip(*results, strict=True))
        self.statements.append(Statement(targets, expression, functions))
        self.values += targets
        return targets[0]

    def add_write(self, expression: str) -> None:
        self.attempt(expression, ())
        self.statements.append(Statement((), expression))

    def attempt(self, expression: str, functions: Sequence[Function]) -> list[Any]:
        definitions = "\n".join(line for function in functions for line in function.lines())
        try:
            for names in self.trials:
                exec(definitions, names)
            return [eval(expression, names) for names in self.trials]
        except REFUSALS as error:
            raise Misfit from error

    def bind(self, letter: str, tensors: Sequence[Any]) -> Value:
        arrays = [np.asarray(tensor) for tensor in tensors]
        if len({array.ndim for array in arrays}) > 1 or not arrays[0].size or not all(map(is_modest, arrays)):
            raise Misfit
        value = Value(self.name(letter), arrays[0].dtype.name, tuple(array.shape for array in arrays))
        for names, tensor in zip(self.trials, tensors, strict=True):
            names[value.name] = tensor
        return value

    def nested(self, *arguments: str) -> tuple["Scope", list[Value]]:
        """Begin an inner function. Its parameters are tried with the values of these expressions."""
        inner = replace(self, depth=self.depth + 1, values=list(self.values), statements=[])
        parameters = [inner.bind("p", self.attempt(argument, ())) for argument in arguments]
        inner.values += parameters
        return inner, parameters

    def function(self, parameters: Sequence[Value], results: str) -> Function:
        return Function(self.name("f"), tuple(map(str, parameters)), tuple(self.statements), results)


def is_modest(array: np.ndarray) -> bool:
    limit = MAX_MAGNITUDE if array.dtype.kind == "f" else MAX_ELEMENTS
    return array.size <= MAX_ELEMENTS and array.ndim <= MAX_RANK and bool((np.abs(array) <= limit).all())

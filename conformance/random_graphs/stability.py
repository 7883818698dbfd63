"""Tell whether rounding decides a program's answer, by asking TensorFlow alone.

A comparison of near ties, or a difference of near equals, has no right answer in float32. So a
program is run twice more, with every result nudged by a few roundings one way and then the other.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from random_graphs.program import SIZES_OF_RUNS, Program, vocabulary

NUDGE = 4 * np.finfo(np.float32).eps
ALLOWED_DRIFT = 5e-5  # Half of what the Go tests allow.
REFUSALS = (tf.errors.OpError, ValueError, TypeError, IndexError)


def is_stable(program: Program) -> bool:
    exact = evaluate(program, 0)
    try:
        return all(all(map(agree, evaluate(program, direction), exact)) for direction in (1, -1))
    except REFUSALS:  # A nudge changed a shape.
        return False


def evaluate(program: Program, direction: int) -> list[np.ndarray]:
    """Return the results of all the runs."""
    rng = np.random.default_rng(0)

    def nudge(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [nudge(item) for item in value]
        x = np.asarray(value)
        if x.dtype.kind != "f" or not x.size:
            return value
        # The error of a sum grows with its terms, however small the sum is. Zeros, as from a ReLU, are exact.
        size = np.abs(np.nan_to_num(x, posinf=0, neginf=0))
        size = (size + size.mean()) * (size != 0)
        return tf.constant(x + direction * NUDGE * size * rng.choice(np.array([-1, 1], np.float32), x.shape), x.dtype)

    names = vocabulary() | {"nudge": nudge}
    names |= {name: eval(expression, names) for name, expression in program.variables.items()}
    exec("\n".join(program.body.lines("nudge" if direction else "")), names)
    results: list[np.ndarray] = []
    for run in range(len(SIZES_OF_RUNS)):
        feeds = map(tf.constant, eval(f"[{program.feeds(run)}]", names))
        results += map(np.asarray, tf.nest.flatten(names[program.body.name](*feeds)))
    return results


def agree(nudged: np.ndarray, exact: np.ndarray) -> bool:
    if nudged.shape != exact.shape or exact.dtype.kind != "f":
        return np.array_equal(nudged, exact)
    finite = np.isfinite(exact)
    size = np.abs(exact[finite])
    allowed = ALLOWED_DRIFT * np.maximum(size, np.clip(size.max(initial=0), 1e-6, 1))
    return np.array_equal(nudged[~finite], exact[~finite], equal_nan=True) and bool(
        (np.abs(nudged[finite] - exact[finite]) <= allowed).all()
    )

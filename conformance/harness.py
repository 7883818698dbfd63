"""The words that the tables in cases/ are written in.

A table is a function `cases` that yields one case a line:

    yield op("AddV2", floats(2, 3), floats(3))
    yield op("ConcatV2", [ints(2, 1), ints(2, 3)], const(-1))
    yield op("Softmax", floats(2, 5, dtype="float16"))
    yield op("Reshape", floats(2, 3), [7]).rejected()
    yield graph(lambda x: tf.while_loop(lambda x: x < 9, lambda x: x * 2, [x]), 1.0)
    yield graph(running_total, 1.0).then(2.0).then(3.0)

An argument is fed at run time unless `const` wraps it. Python's floats are float32, its ints int32.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

FLOATS = ("float16", "bfloat16", "float32", "float64")
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
COMPLEX = ("complex64", "complex128")

# Graph collections through which a case's function speaks to the recorder.
AT_LOAD = tf.compat.v1.GraphKeys.TABLE_INITIALIZERS
ASSETS = "case_assets"

rng = np.random.default_rng(0)


def array(value: Any, dtype: str | None = None) -> np.ndarray:
    """Convert a value as TensorFlow would. Strings become bytes objects, which keep their trailing NULs."""
    if dtype not in (None, "string"):
        return np.asarray(value).astype(tf.as_dtype(dtype).as_numpy_dtype)
    if dtype is None and isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OSU":
        return np.asarray(value)
    if dtype == "string" or isinstance(value, np.ndarray):
        return np.vectorize(tf.compat.as_bytes, otypes=[object])(np.asarray(value, object))
    return tf.make_ndarray(tf.make_tensor_proto(value))


def floats(*shape: int, dtype: str = "float32", low: float = -2, high: float = 2) -> np.ndarray:
    """Random real or complex numbers. They have two decimals, which keeps the archives small."""
    values = np.round(rng.uniform(low, high, shape), 2)
    return array(values + 1j * np.round(rng.uniform(low, high, shape), 2) if dtype in COMPLEX else values, dtype)


def noise(seed: int, *shape: int, scale: float = 1, offset: float = 0) -> np.ndarray:
    """Normally distributed float32 that depends on nothing but the arguments."""
    return np.asarray(np.random.default_rng(seed).standard_normal(shape) * scale + offset, np.float32)


def ints(*shape: int, dtype: str = "int32", low: int = -9, high: int = 10) -> np.ndarray:
    """Random integers from low up to, but without, high."""
    return array(rng.integers(max(low, 0) if dtype in UNSIGNED else low, high, shape), dtype)


def bools(*shape: int) -> np.ndarray:
    return np.asarray(rng.random(shape) < 0.5)


def sample(dtype: str, *shape: int) -> np.ndarray:
    """Random values of any dtype."""
    if dtype == "bool":
        return bools(*shape)
    if dtype == "string":
        return array(rng.choice(["", "a", "skerry", "isle", "två", "島"], shape), "string")
    return ints(*shape, dtype=dtype) if dtype in INTEGERS else floats(*shape, dtype=dtype)


def edges(dtype: str = "float32") -> np.ndarray:
    """The values of a real dtype at which ops most often go wrong."""
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return np.array([0, 1, 2, limits.max] + ([-1, -2, limits.min] if dtype in SIGNED else []), dtype)
    return array([0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 1e-4, 30, -30, 1e4, -1e4, np.inf, -np.inf, np.nan], dtype)


@dataclass
class Const:
    value: np.ndarray


def const(value: Any, dtype: str | None = None) -> Const:
    """Make an argument a Const node of the graph."""
    return Const(array(value, dtype))


def at_load(step: Any) -> Any:
    """Inside a case's function: run an op once, when the model loads. tf.lookup's tables do so themselves."""
    tf.compat.v1.add_to_collection(AT_LOAD, step)
    return step


def asset(name: str, content: bytes) -> tf.Tensor:
    """Inside a case's function: store a file in the model's assets, and return its path."""
    path = tf.constant(name, name="asset")
    tf.compat.v1.add_to_collection(ASSETS, (path, name, content))
    return path


@dataclass
class Run:
    feeds: list[np.ndarray]
    rejected: bool = False


@dataclass
class Case:
    """A function that builds a graph, and the runs that one loaded copy of it gets."""

    name: str
    function: Callable[..., Any]
    arguments: list[np.ndarray | Const]
    summary: str
    runs: list[Run] = field(default_factory=list)
    kept_outputs: tuple[int, ...] = ()
    uses_frames: bool = False
    placeholder: Callable[..., tf.Tensor] = field(default_factory=lambda: tf.compat.v1.placeholder)
    oracle: Callable[..., Any] | None = None
    expectation: dict[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.runs.append(Run([argument for argument in self.arguments if not isinstance(argument, Const)]))

    def then(self, *feeds: Any) -> Self:
        """Run the same loaded model again, on new values for the arguments that are not constant."""
        dtypes = [tf.as_dtype(first.dtype).name for first in self.runs[0].feeds]
        self.runs.append(Run([array(feed, dtype) for feed, dtype in zip(feeds, dtypes, strict=True)]))
        return self

    def rejected(self) -> Self:
        """TensorFlow fails the latest run, and so must Skerry."""
        self.runs[-1].rejected = True
        return self

    def outputs(self, *indices: int) -> Self:
        """Keep only these outputs."""
        self.kept_outputs = indices
        return self

    def frames(self) -> Self:
        """Build loops and branches as TensorFlow 1 did, from Switch, Merge, Enter and TensorArrays."""
        self.uses_frames = True
        return self

    def answered_by(self, function: Callable[..., Any]) -> Self:
        """TensorFlow's CPU cannot run this graph, so it runs one that means the same."""
        self.oracle = function
        return self

    def fed_through(self, placeholder: Callable[..., tf.Tensor]) -> Self:
        """Make the inputs with this function of a dtype, a shape and a name."""
        self.placeholder = placeholder
        return self

    def random(self) -> Self:
        """The values are random, so compare only dtypes and shapes."""
        self.expectation["random"] = True
        return self

    def differs(self, by: float, reason: str) -> Self:
        """Skerry's values are known to be up to `by` from TensorFlow's. The supported-ops page gives the reason."""
        self.expectation |= {"differs_by": by, "reason": reason}
        return self

    def warns(self, words: str) -> Self:
        """Skerry gives TensorFlow's answer, and one warning that has these words."""
        self.expectation["warning"] = words
        return self

    def unsupported(self, reason: str) -> Self:
        """Skerry refuses this with ErrUnsupported. The supported-ops page gives the reason."""
        self.expectation |= {"unsupported": True, "reason": reason}
        return self


def graph(function: Callable[..., Any], *arguments: Any, name: str = "") -> Case:
    """A case whose function takes a tensor per argument, and returns tensors in any structure.

    Its tf.Variables are stored in a checkpoint. It is named after the function, unless that is a lambda.
    """
    values = [argument if isinstance(argument, Const) else array(argument) for argument in arguments]
    name = name or getattr(function, "__name__", "graph").replace("<lambda>", "graph")
    return Case(name, function, values, ", ".join(map(describe, values)))


def op(op_name: str, /, *inputs: Any, **attributes: Any) -> Case:
    """A case of one op of tf.raw_ops. An input that takes several tensors is a list."""
    raw_op = getattr(tf.raw_ops, op_name)
    definition = op_def_registry.get(op_name)
    structure = [
        [0] * len(value) if parameter.number_attr or parameter.type_list_attr else 0
        for parameter, value in zip(definition.input_arg, inputs, strict=True)
    ]
    flat = [item for value, slot in zip(inputs, structure, strict=True) for item in (value if isinstance(slot, list) else [value])]

    def build(*tensors: tf.Tensor) -> Any:
        revive(op_name)
        by_name = zip(inspect.signature(raw_op).parameters, tf.nest.pack_sequence_as(structure, tensors), strict=False)
        return raw_op(**dict(by_name), **attributes)

    case = graph(build, *flat, name=op_name)
    case.summary += "".join(f", {key}={value!r}" for key, value in attributes.items())
    return case


def revive(op_name: str) -> None:
    """Allow a withdrawn op. Importing an old graph makes the current one as old as the files that hold it."""
    if withdrawn := op_def_registry.get(op_name).deprecation.version:
        tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": withdrawn - 1}))


def describe(argument: np.ndarray | Const) -> str:
    if isinstance(argument, Const):
        value = argument.value
        return f"const {value.tolist() if value.size <= 8 and value.dtype.kind == 'i' else describe(value)}"
    return f"{tf.as_dtype(argument.dtype).name}{list(argument.shape)}"

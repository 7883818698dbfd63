"""Cases that try an op on every dtype for which TensorFlow has a kernel."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from tensorflow import as_dtype
from tensorflow.python.framework import kernels, op_def_registry

from harness import COMPLEX, FLOATS, INTEGERS, Case, op

EVERY = (*FLOATS, *INTEGERS, *COMPLEX, "bool", "string")


def dtypes_of(op_name: str, among: Sequence[str] = EVERY) -> list[str]:
    """The dtypes that both an op's signature and one of its CPU kernels take for its main type attribute."""
    attributes = {attribute.name: attribute for attribute in op_def_registry.get(op_name).attr}
    main = next(attributes[name] for name in ("T", "Tparams", "dtype", "Tidx") if name in attributes)

    def allowed(values: Any) -> set[str]:
        return {as_dtype(number).name for number in values.list.type} or set(EVERY)

    found: set[str] = set()
    for kernel in kernels.get_registered_kernels_for_op(op_name).kernel:
        if kernel.device_type == "CPU" and not kernel.label:
            found |= next((allowed(c.allowed_values) for c in kernel.constraint if c.name == main.name), set(EVERY))
    return [dtype for dtype in among if dtype in found & allowed(main.allowed_values)]


def together(cases: Iterable[Case]) -> Case:
    """One model with the inputs and outputs of several cases, which is much quicker to load than one for each."""
    parts = list(cases)
    ends = np.cumsum([len(part.arguments) for part in parts])

    def build(*tensors: Any) -> list[Any]:
        return [part.function(*tensors[end - len(part.arguments) : end]) for part, end in zip(parts, ends, strict=True)]

    arguments = [argument for part in parts for argument in part.arguments]
    return Case(parts[0].name, build, arguments, "; ".join(part.summary for part in parts))


def each_dtype(op_name: str, inputs: Callable[[str], Sequence[Any]], among: Sequence[str] = EVERY, **attributes: Any) -> Case:
    """A case with one node of an op for each of its dtypes, on the inputs that a function makes for that dtype."""
    return together(op(op_name, *inputs(dtype), **attributes) for dtype in dtypes_of(op_name, among))

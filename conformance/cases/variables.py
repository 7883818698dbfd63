"""Resource and reference variables. Most cases run several times, so that each run sees the last one's writes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from harness import COMPLEX, FLOATS, Case, at_load, const, floats, graph, ints, sample

raw = tf.raw_ops
Change = Callable[..., Any]


def read_after(step: Any, variable: tf.Variable) -> tf.Tensor:
    with tf.control_dependencies([step]):
        return tf.identity(variable.read_value())


def on_resource(name: str, initial: np.ndarray, change: Change, *arguments: Any) -> Case:
    """A case that applies change to a variable's handle, and returns what the variable holds afterwards."""

    def build(*tensors: tf.Tensor) -> tf.Tensor:
        variable = tf.Variable(initial)
        return read_after(change(variable.handle, *tensors), variable)

    return graph(build, *arguments, name=name)


def on_reference(name: str, initial: np.ndarray, change: Change, *arguments: Any) -> Case:
    def build(*tensors: tf.Tensor) -> tf.Tensor:
        return tf.identity(change(tf.compat.v1.Variable(initial, use_resource=False)._ref(), *tensors))

    return graph(build, *arguments, name=name)


def twice(case: Case) -> Case:
    return case.then(*case.runs[0].feeds)


def positional(name: str, *parameters: str, **attributes: Any) -> Change:
    return lambda *tensors: getattr(raw, name)(**dict(zip(parameters, tensors, strict=True)), **attributes)


def assignments() -> Iterator[Case]:
    for dtype in (*FLOATS, *COMPLEX, "int8", "int32", "int64", "uint8", "bool", "string"):
        assign = positional("AssignVariableOp", "resource", "value")
        yield on_resource("AssignVariableOp", sample(dtype, 2, 3), assign, sample(dtype, 2, 3)).then(sample(dtype, 2, 3))
    for dtype in ("float32", "float16", "int64", "complex64"):
        for name in ("AssignAddVariableOp", "AssignSubVariableOp"):
            yield twice(on_resource(name, sample(dtype, 2, 3), positional(name, "resource", "value"), sample(dtype, 2, 3)))
        for name in ("Assign", "AssignAdd", "AssignSub"):
            yield twice(on_reference(name, sample(dtype, 2, 3), positional(name, "ref", "value"), sample(dtype, 2, 3)))
    add = positional("AssignAddVariableOp", "resource", "value")
    yield on_resource("AssignAddVariableOp", floats(3), add, floats(3)).then(floats(1)).rejected().then(floats(3))
    yield on_reference("Assign", floats(3), positional("Assign", "ref", "value"), floats(3)).then(floats(2)).rejected()
    descend = positional("ResourceApplyGradientDescent", "var", "alpha", "delta")
    yield twice(on_resource("ResourceApplyGradientDescent", floats(2, 3), descend, 0.1, floats(2, 3)))


def scatters() -> Iterator[Case]:
    for kind in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max"):
        for name, make, target in ((f"ResourceScatter{kind}", on_resource, "resource"), (f"Scatter{kind}", on_reference, "ref")):
            scatter = positional(name, target, "indices", "updates")
            yield twice(make(name, floats(5, 2), scatter, [3, 0, 3], floats(3, 2, low=0.5)))
            yield make(name, ints(5, low=20, high=90), scatter, np.array([[4], [1]], "int64"), ints(2, 1, low=1))
            yield make(name, floats(5, 2), scatter, [1, 2], 2.0)
            yield make(name, floats(5, 2), scatter, 1, floats(2, low=0.5))
            yield make(name, floats(5, 2), scatter, [1], floats(1, 2, low=0.5)).then([5], floats(1, 2)).rejected()
    update = positional("ResourceScatterUpdate", "resource", "indices", "updates")
    yield on_resource("ResourceScatterUpdate", sample("string", 4), update, [2], ["new"])
    yield on_resource("ResourceScatterUpdate", floats(4, 2), update, ints(0), floats(0, 2))
    for kind in ("Update", "Add", "Sub", "Min", "Max"):
        for name, make in ((f"ResourceScatterNd{kind}", on_resource), (f"ScatterNd{kind}", on_reference)):
            scatter = positional(name, "ref", "indices", "updates")
            yield twice(make(name, floats(3, 4, 2), scatter, [[2, 1], [0, 3]], floats(2, 2)))
            yield make(name, ints(3, 4), scatter, [[1]], ints(1, 4)).then([[3]], ints(1, 4)).rejected()


def slice_assignments() -> Iterator[Case]:
    for name, make in (("ResourceStridedSliceAssign", on_resource), ("StridedSliceAssign", on_reference)):

        def assign(name: str = name, **masks: int) -> Change:
            return positional(name, "ref", "begin", "end", "strides", "value", **masks)

        yield make(name, floats(4, 5), assign(), const([1, 0]), const([3, 5]), const([1, 2]), floats(2, 3))
        yield make(name, ints(4, 5), assign(shrink_axis_mask=1), [1], [2], const([1]), ints(5)).then([3], [4], ints(5))
        yield make(name, floats(4, 5), assign(begin_mask=1, end_mask=1), const([0]), const([0]), const([-2]), floats(5))


def reads() -> Iterator[Case]:
    def reading(name: str, initial: np.ndarray, *arguments: Any, **attributes: Any) -> Case:
        def build(*tensors: tf.Tensor) -> tf.Tensor:
            return getattr(raw, name)(
                resource=tf.Variable(initial).handle, indices=tensors[0], dtype=tf.as_dtype(initial.dtype), **attributes
            )

        return graph(build, *arguments, name=name)

    for dtype in ("float32", "int64", "string"):
        yield reading("ResourceGather", sample(dtype, 5, 2), [[4, 0], [0, 1]])
        yield reading("ResourceGatherNd", sample(dtype, 5, 2, 3), [[4, 0], [0, 1]])
    yield reading("ResourceGather", floats(5, 2), 3).then(5).rejected()
    yield reading("ResourceGather", floats(2, 4, 3), [[3, 0], [1, 1]], batch_dims=1)
    yield reading("ResourceGatherNd", floats(5, 2), [[5]]).rejected()
    for out_type in (tf.int32, tf.int64):
        yield graph(lambda t=out_type: raw.VariableShape(input=tf.Variable(floats(2, 3)).handle, out_type=t), name="VariableShape")
    yield graph(lambda: raw.VarIsInitializedOp(resource=tf.Variable(1.0).handle), name="VarIsInitializedOp")
    yield graph(lambda: tf.compat.v1.is_variable_initialized(tf.compat.v1.Variable(1.0, use_resource=False)), name="IsVariableInitialized")


def unsaved(shape: Any = ()) -> tf.Tensor:
    """The handle of a variable that is in no checkpoint."""
    return raw.VarHandleOp(dtype=tf.float32, shape=shape, shared_name="unsaved")


def never_assigned() -> tf.Tensor:
    return raw.ReadVariableOp(resource=unsaved(), dtype=tf.float32)


def assigned_at_load(x: tf.Tensor) -> tf.Tensor:
    handle = unsaved()
    at_load(raw.AssignVariableOp(resource=handle, value=tf.constant(4.0) * 2))
    return x * raw.ReadVariableOp(resource=handle, dtype=tf.float32)


def assigned_by_first_run(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    handle = unsaved()
    was_set = raw.VarIsInitializedOp(resource=handle)
    with tf.control_dependencies([was_set]):
        assign = raw.AssignVariableOp(resource=handle, value=x)
    with tf.control_dependencies([assign]):
        return was_set, raw.VarIsInitializedOp(resource=handle)


def first_version(x: tf.Tensor) -> tf.Tensor:
    return tf.identity(raw.Assign(ref=raw.Variable(shape=[2], dtype=tf.float32), value=x))


def growing(x: tf.Tensor) -> tf.Tensor:
    history = tf.Variable(tf.zeros([0]), shape=[None])
    return read_after(history.assign(tf.concat([history, x], 0)), history)


def in_function(body: Callable[..., Any], *initial: Any) -> Callable[..., Any]:
    """Run body, which takes variables and then tensors, as a tf.function: that keeps its effects in order."""

    def build(*tensors: tf.Tensor) -> Any:
        variables = [tf.Variable(value) for value in initial]
        return tf.function(lambda *fed: body(*variables, *fed))(*tensors)

    build.__name__ = body.__name__
    return build


def swap(a: tf.Variable, b: tf.Variable, x: tf.Tensor) -> list[tf.Tensor]:
    old_a, old_b = a.read_value(), b.read_value()
    a.assign(old_b)
    b.assign(old_a + x)
    return [old_a, a.read_value(), b.read_value()]


def written_in_branch(total: tf.Variable, calls: tf.Variable, x: tf.Tensor) -> list[tf.Tensor]:
    tf.cond(x > 0, lambda: total.assign_add(x), lambda: calls.assign_add(1.0))
    return [total.read_value(), calls.read_value()]


def written_in_loops(total: tf.Variable, n: tf.Tensor) -> tf.Tensor:
    for i in tf.range(n):
        for j in tf.range(i):
            if j % 2 == 0:
                total.assign(total * 2 + j)
    return total.read_value()


def written_in_condition(count: tf.Variable, limit: tf.Tensor) -> list[tf.Tensor]:
    (trips,) = tf.while_loop(lambda _: count.assign_add(1) < limit, lambda trips: [trips + 1], [0])
    return [trips, count.read_value()]


def cache(rows: tf.Variable, position: tf.Variable, x: tf.Tensor) -> list[tf.Tensor]:
    before = tf.gather(rows, [0, 1])
    rows.scatter_nd_add([[position.assign_add(1) % 2]], [x])
    return [before, tf.reduce_sum(rows, 0)]


def old_and_new(rows: tf.Variable, index: tf.Tensor, x: tf.Tensor) -> list[tf.Tensor]:
    old = rows.read_value()
    rows.scatter_nd_update([[index]], [x])
    rows.scatter_nd_add([[index], [index]], [x, old[3]])
    return [tf.gather(old, index) - tf.gather(rows, index), tf.reduce_sum(rows, 0)]


def locked(total: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return tf.CriticalSection().execute(lambda: total.assign_add(x))


def temporary(x: tf.Tensor) -> tf.Tensor:
    ref = raw.Assign(ref=raw.TemporaryVariable(shape=[2], dtype=tf.float32, var_name="sum"), value=x)
    return raw.DestroyTemporaryVariable(ref=raw.AssignAdd(ref=ref, value=x * x), var_name="sum")


def counters() -> Iterator[Case]:
    for resource, name in ((True, "ResourceCountUpTo"), (False, "CountUpTo")):
        case = graph(lambda resource=resource: tf.compat.v1.Variable(1, use_resource=resource).count_up_to(3), name=name)
        yield case.then().then().rejected()


def cases() -> Iterator[Case]:
    yield from assignments()
    yield from scatters()
    yield from slice_assignments()
    yield from reads()
    yield from counters()
    yield graph(temporary, floats(2)).then(floats(2))
    yield graph(in_function(locked, 1.0), 2.0).then(3.0)
    yield graph(in_function(old_and_new, np.ones((4096, 8), "float32")), 3, floats(8)).then(3, floats(8)).then(7, floats(8))
    yield graph(never_assigned).rejected()
    yield graph(assigned_at_load, 1.5)
    yield graph(assigned_by_first_run, 1.0).then(2.0)
    yield graph(first_version, floats(2)).then(floats(2))
    yield graph(growing, floats(2)).then(floats(2)).then(floats(2))
    yield graph(in_function(swap, floats(3), floats(3)), floats(3)).then(floats(3)).then(floats(3))
    yield graph(in_function(written_in_branch, 0.0, 0.0), 1.5).then(-1.0).then(2.0)
    yield graph(in_function(written_in_loops, 1), 4).then(0).then(3)
    yield graph(in_function(written_in_condition, 0), 3).then(3).then(9)
    yield graph(in_function(cache, np.ones((4096, 8), "float32"), 0), floats(8)).then(floats(8)).then(floats(8))

"""Moves that branch, loop and keep state."""

from random_graphs.program import Function, Value
from random_graphs.scope import Misfit, Scope

MAX_DEPTH = 3


def begin(s: Scope, *arguments: str) -> tuple[Scope, list[Value]]:
    """Write the statements of an inner function."""
    if s.depth == MAX_DEPTH:
        raise Misfit
    inner, parameters = s.nested(*arguments)
    inner.grow(inner, s.choose(0, 1, 2, 2, 3, 4))
    return inner, parameters


def result_like(inner: Scope, x: Value) -> str:
    """Return a value like x that depends on the function's last statement, if it can."""
    last, like = inner.values[-1], inner.pick(like=x)
    if last.is_like(x) or last.dtype != "float32" or x.dtype != "float32" or inner.chance(0.2):
        return str(like)
    return str(inner.add(f"{like} + tf.tanh(tf.reduce_sum({last}) / 32)"))


def count(s: Scope) -> str:
    """Return a small number: a constant, a size or one that is fed."""
    x = s.pick(ranks=range(1, 6))
    return s.choose(f"tf.constant({s.choose(0, 1, 2, 3, 4)})", f"tf.shape({x})[0] % 5", f"{s.pick('int32', [0])} % 4")


def branches(s: Scope, how_many: int) -> list[Function]:
    models = [s.pick() for _ in range(s.choose(1, 1, 2))]
    functions = []
    for _ in range(how_many):
        inner, _ = begin(s)
        results = ", ".join(result_like(inner, x) for x in models)
        functions.append(inner.function([], results))
    return functions


def cond(s: Scope) -> None:
    condition = s.add(s.choose(f"tf.reduce_sum({s.pick()}) > 0", f"{count(s)} > 1"))
    then, otherwise = branches(s, 2)
    s.add(f"tf.cond({condition}, {then.name}, {otherwise.name})", then, otherwise)


def switch(s: Scope) -> None:
    chosen, functions = s.add(count(s)), branches(s, 3)
    s.add(f"tf.switch_case({chosen}, [{', '.join(function.name for function in functions)}])", *functions)


def loop(s: Scope) -> None:
    carried, limit = [s.pick() for _ in range(s.choose(1, 1, 2, 3))], s.add(count(s))
    inner, (step, *parameters) = begin(s, "tf.constant(0)", *map(str, carried))
    results = ", ".join(result_like(inner, x) for x in parameters)
    body = inner.function([step, *parameters], f"{step} + 1, {results}")
    going_on = s.choose(f"i < {limit}", f"i < {limit}", f"(i < 4) & (tf.reduce_sum(values[0]) < {s.choose(0, 3)})")
    initial = ", ".join(map(str, carried))
    # Static shapes can be less specific after a step than before it.
    invariants = ", ".join(f"tf.TensorShape({s.choose(list(x.shape), [None] * x.rank)})" for x in carried)
    loosened = f", shape_invariants=(tf.TensorShape([]), {invariants})" if s.chance(0.5) else ""
    s.add(f"tf.while_loop(lambda i, *values: {going_on}, {body.name}, (tf.constant(0), {initial}){loosened})", body)


def growing_loop(s: Scope) -> None:
    x, limit = s.pick(ranks=range(1, 5)), s.add(count(s))
    inner, (step, grown) = begin(s, "tf.constant(0)", str(x))
    body = inner.function([step, grown], f"{step} + 1, tf.concat([{grown}, {result_like(inner, grown)}[:1]], 0)")
    invariants = f"(tf.TensorShape([]), tf.TensorShape({[None] * x.rank}))"
    s.add(f"tf.while_loop(lambda i, _: i < {limit}, {body.name}, (tf.constant(0), {x}), shape_invariants={invariants})[1]", body)


def over_rows(s: Scope) -> None:
    """Loops of this kind read and write tensor lists, or TensorArrays."""
    x = s.pick(ranks=range(1, 6))
    if max(shape[0] for shape in x.shapes) > 9:
        x = s.add(f"{x}[:{s.choose(1, 3, 6)}]")
    if s.chance(0.3):
        inner, (row,) = begin(s, f"{x}[0]")
        body = inner.function([row], str(inner.pick()))
        s.add(f"tf.map_fn({body.name}, {x})", body)
        return
    initial = s.add(f"tf.zeros_like({x}[0])")
    inner, (state, row) = s.nested(str(initial), f"{x}[0]")
    mixed = inner.add(f"tf.tanh({state} * 0.5 + {row})")
    inner.grow(inner, s.choose(0, 1, 2, 3) if inner.depth < MAX_DEPTH else 0)
    body = inner.function([state, row], result_like(inner, mixed))
    s.add(s.choose("tf.scan({})", "tf.scan({}, reverse=True)", "tf.foldl({})").format(f"{body.name}, {x}, {initial}"), body)


def use_variable(s: Scope) -> None:
    if s.style != "function":  # Nothing else keeps effects in the order that they are written.
        raise Misfit
    seen = [variable for variable in s.variables if any(value.is_like(variable) for value in s.values)]
    variable = s.choose(*seen) if seen and s.chance(0.75) else s.add_variable(s.pick())
    for _ in range(s.choose(1, 2, 3)):
        x = s.pick(like=variable)
        writes = (f"assign({x})", f"assign_add({x})", f"assign_sub({x})", f"scatter_nd_add([[0]], {x}[-1:])")
        if s.chance(0.4):
            s.add_write(f"{variable}.{s.choose(*writes)}" if s.chance(0.9) else f"{variable}[:1].assign({x}[-1:])")
        else:
            s.add(s.choose(f"{variable}.read_value()", f"{x} * 0.5 + {variable}", f"tf.gather({variable}, [0, 0])"))

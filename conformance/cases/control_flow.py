"""Calls, branches, loops and assertions.

Most graphs come in four forms: as functions, as TensorFlow 1's frames, and as the frames that
freezing makes of functions, with and without Grappler's rewrites.
"""

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import function
from tensorflow.python.grappler.tf_optimizer import OptimizeGraph

from harness import Case, array, const, floats, graph, ints, op

v1 = tf.compat.v1


def cond(p: tf.Tensor, x: tf.Tensor) -> Any:
    return tf.cond(p, lambda: (x + 1, x * x), lambda: (x - 1, x))


def cond_of_constants(p: tf.Tensor) -> Any:
    return tf.cond(p, lambda: (tf.constant(1), tf.constant("yes")), lambda: (tf.constant(2), tf.constant("no")))


def cond_changes_shape(p: tf.Tensor, x: tf.Tensor) -> Any:
    return tf.cond(p, lambda: tf.concat([x, x], 0), lambda: tf.reduce_sum(x))


def cond_on_shape(x: tf.Tensor) -> Any:
    return tf.cond(tf.size(x) > 4, lambda: tf.reshape(x, [-1, tf.size(x) // 3]), lambda: tf.reshape(x, [1, -1]))


def cond_guards_failure(x: tf.Tensor, i: tf.Tensor) -> Any:
    return tf.cond(i < tf.size(x), lambda: tf.gather(x, i), lambda: tf.constant(-1.0))


def nested_conds(p: tf.Tensor, q: tf.Tensor, x: tf.Tensor) -> Any:
    return tf.cond(p, lambda: tf.cond(q, lambda: x + 1, lambda: x + 2) * 2, lambda: tf.cond(q, lambda: x, lambda: -x))


def nested_conds_on_one_predicate(p: tf.Tensor, x: tf.Tensor) -> Any:
    return tf.cond(p, lambda: tf.cond(p, lambda: x + 1, lambda: x + 2), lambda: tf.cond(p, lambda: x + 3, lambda: x + 4))


def chained_conds(p: tf.Tensor, x: tf.Tensor) -> Any:
    first = tf.cond(p, lambda: x + 1, lambda: x - 1)
    second = tf.cond(p, lambda: first * 2, lambda: first * 3)
    return first, tf.cond(tf.reduce_sum(second) > 0, lambda: second + first, lambda: x)


def case(x: tf.Tensor) -> Any:
    return tf.case([(x < 0, lambda: -x), (x < 5, lambda: x * 10), (x < 9, lambda: x * 100)], lambda: x)


def exclusive_case(x: tf.Tensor) -> Any:
    return tf.case([(x < 0, lambda: -x), (x < -5, lambda: x * 10)], lambda: x, exclusive=True)


def switch_case(i: tf.Tensor, x: tf.Tensor) -> Any:
    return tf.switch_case(i, [lambda: x + 1, lambda: x * 2, lambda: -x])


def count_up(n: tf.Tensor, x: tf.Tensor) -> Any:
    return tf.while_loop(lambda i, _: i < n, lambda i, total: (i + 1, total * 0.5 + x), [0, x])


def swap(n: tf.Tensor) -> Any:
    return tf.while_loop(lambda i, *_: i < n, lambda i, a, b, same, _: (i + 1, b, a + b, same, 7), [0, 0, 1, n, 0])


def bounded_loop(x: tf.Tensor) -> Any:
    return tf.while_loop(lambda x: x < 1000, lambda x: [x * 2], [x], maximum_iterations=4)


def growing_loop(n: tf.Tensor, x: tf.Tensor) -> Any:
    shapes = [tf.TensorShape([]), tf.TensorShape(None)]
    return tf.while_loop(lambda i, _: i < n, lambda i, rows: (i + 1, tf.concat([rows, x + 1], 0)), [0, x], shapes)[1]


def loop_changes_rank(n: tf.Tensor, x: tf.Tensor) -> Any:
    shapes = [tf.TensorShape([]), tf.TensorShape(None)]
    return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, tf.expand_dims(y, 0)), [0, x], shapes)[1]


def loop_uses_condition_values(x: tf.Tensor) -> Any:
    return tf.while_loop(lambda y: tf.reduce_sum(y * y) < 500, lambda y: [y * y + 1], [x])


def nested_loops(n: tf.Tensor) -> Any:
    def row(i: tf.Tensor, total: tf.Tensor) -> Any:
        def column(j: tf.Tensor, total: tf.Tensor) -> Any:
            return j + 1, tf.while_loop(lambda k, _: k < j, lambda k, t: (k + 1, t + i * j + k + n), [0, total])[1]

        return i + 1, tf.while_loop(lambda j, _: j < i, column, [0, total])[1]

    return tf.while_loop(lambda i, _: i < n, row, [0, 0])


def chained_loops(n: tf.Tensor) -> Any:
    (power,) = tf.nest.flatten(tf.while_loop(lambda x: x < n, lambda x: [x * 2], [1]))
    return tf.while_loop(lambda x, _: x > 0, lambda x, steps: (x - 3, steps + power), [power, 0])


def cond_in_loop(n: tf.Tensor) -> Any:
    def collatz(n: tf.Tensor, steps: tf.Tensor) -> Any:
        return tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1), steps + 1

    return tf.while_loop(lambda n, _: n > 1, collatz, [n, 0])


def invariant_cond_in_loop(p: tf.Tensor, n: tf.Tensor) -> Any:
    return tf.while_loop(lambda x: x < n, lambda x: [tf.cond(p, lambda: x + 2, lambda: x + 3)], [0])


def cond_in_condition(n: tf.Tensor) -> Any:
    return tf.while_loop(lambda x: tf.cond(x < 4, lambda: True, lambda: x < n), lambda x: [x + 1], [0])


def loop_in_condition(n: tf.Tensor) -> Any:
    def triangle(x: tf.Tensor) -> tf.Tensor:
        return tf.while_loop(lambda i, _: i <= x, lambda i, total: (i + 1, total + i), [0, 0])[1]

    return tf.while_loop(lambda x: triangle(x) < n, lambda x: [x + 1], [0])


def loop_in_cond(p: tf.Tensor, n: tf.Tensor) -> Any:
    return tf.cond(p, lambda: cond_in_loop(n)[1], lambda: swap(n)[1])


def loop_in_cond_in_loop(n: tf.Tensor) -> Any:
    return tf.while_loop(lambda i, _: i < n, lambda i, total: (i + 1, total + loop_in_cond(i > 2, i)), [0, 0])


def same_cond_around_and_in_loop(p: tf.Tensor, n: tf.Tensor) -> Any:
    return tf.cond(p, lambda: invariant_cond_in_loop(p, n), lambda: invariant_cond_in_loop(p, n + 1))


def constant_cond_in_loop(n: tf.Tensor) -> Any:
    return invariant_cond_in_loop(tf.constant(False), n)


def switch_case_in_loop(n: tf.Tensor) -> Any:
    return tf.while_loop(lambda i, _: i < n, lambda i, x: (i + 1, tf.cond(i > 0, lambda: switch_case(i - 2, x), lambda: x)), [0, 1])


def scan(x: tf.Tensor) -> Any:
    return tf.scan(lambda total, row: tf.cond(tf.reduce_sum(row) > 0, lambda: total + row, lambda: total * row), x)


def write_in_cond(p: tf.Tensor, x: tf.Tensor) -> Any:
    total = tf.Variable(1.0)

    def write(update: Callable[[tf.Tensor], Any]) -> tf.Tensor:
        with tf.control_dependencies([update(x)]):
            return tf.constant(0)

    with tf.control_dependencies([tf.cond(p, lambda: write(total.assign_add), lambda: write(total.assign_sub))]):
        return total.read_value()


def write_in_loop(n: tf.Tensor, resource: bool = True) -> Any:
    total = v1.Variable(1, use_resource=resource)

    def step(i: tf.Tensor) -> Any:
        with tf.control_dependencies([i]):
            written = v1.assign_add(total, i)
        with tf.control_dependencies([written]):
            return [i + 1]

    with tf.control_dependencies(tf.nest.flatten(tf.while_loop(lambda i: i < n, step, [0], parallel_iterations=1))):
        return v1.assign_add(total, 0) + 0


def assertion(x: tf.Tensor) -> Any:
    with tf.control_dependencies([tf.debugging.assert_less(x, 3.0, message="too large")]):
        return x + 1


def assertion_in_loop(n: tf.Tensor) -> Any:
    def step(i: tf.Tensor) -> Any:
        with tf.control_dependencies([tf.debugging.Assert(i < 4, ["trip", i])]):
            return [i + 1]

    return tf.while_loop(lambda i: i < n, step, [0])


def stateless() -> Iterator[Case]:
    for p in (True, False):
        yield graph(cond, const(p), floats(2, 3))
    yield graph(cond, True, floats(2, 3)).then(False, floats(2, 3))
    yield graph(cond_of_constants, True).then(False)
    yield graph(cond_changes_shape, True, floats(2, 3)).then(False, floats(2, 3))
    yield graph(cond_on_shape, floats(6)).then(floats(2))
    yield graph(cond_guards_failure, floats(3), 1).then(floats(3), 7).then(floats(3), -4).rejected()
    yield graph(nested_conds, True, True, 1.0).then(True, False, 1.0).then(False, True, 1.0).then(False, False, 1.0)
    yield graph(nested_conds_on_one_predicate, True, 1.0).then(False, 1.0)
    yield graph(chained_conds, True, floats(3)).then(False, floats(3) + 9).then(False, floats(3) - 9)
    yield graph(case, -2).then(3).then(7).then(11)
    yield graph(exclusive_case, -2).then(3).then(-7).rejected()
    yield graph(switch_case, 0, floats(2)).then(1, floats(2)).then(2, floats(2)).then(3, floats(2)).then(-1, floats(2))
    yield graph(switch_case, const(1), floats(2))
    yield graph(switch_case_in_loop, 6).then(0)
    yield graph(scan, floats(4, 2))
    yield graph(count_up, 3, floats(2, 3)).then(0, floats(2, 3)).then(1, floats(2, 3))
    yield graph(count_up, const(5), floats(4))
    yield graph(swap, 9).then(0)
    yield graph(bounded_loop, 1.0).then(400.0)
    yield graph(growing_loop, 3, floats(1, 2)).then(0, floats(1, 2))
    yield graph(loop_changes_rank, 3, floats(2)).then(0, floats(2))
    yield graph(loop_uses_condition_values, floats(3))
    yield graph(nested_loops, 5).then(0)
    yield graph(chained_loops, 20).then(0)
    yield graph(cond_in_loop, 27).then(1)
    yield graph(invariant_cond_in_loop, True, 7).then(False, 7)
    yield graph(constant_cond_in_loop, 7)
    yield graph(cond_in_condition, 0).then(6)
    yield graph(loop_in_condition, 30).then(0)
    yield graph(loop_in_cond, True, 7).then(False, 7)
    yield graph(loop_in_cond, const(False), 7)
    yield graph(loop_in_cond_in_loop, 8)
    yield graph(same_cond_around_and_in_loop, True, 7).then(False, 7)
    yield graph(assertion, floats(3)).then([1, 5, 1]).rejected().then(floats(3))
    yield graph(assertion_in_loop, 4).then(5).rejected()


def stateful() -> Iterator[Case]:
    yield graph(write_in_cond, True, 2.0).then(False, 5.0).then(True, 1.0)
    yield graph(write_in_loop, 4).then(0).then(3)


def by_hand(p: tf.Tensor, x: tf.Tensor) -> Any:
    otherwise, then = tf.raw_ops.Switch(data=x, pred=p)
    return tf.raw_ops.Merge(inputs=[then * 2, otherwise - 1])


def merge_of_three(p: tf.Tensor, q: tf.Tensor, x: tf.Tensor) -> Any:
    neither, some = tf.raw_ops.Switch(data=x, pred=p)
    one, both = tf.raw_ops.Switch(data=some, pred=q)
    return tf.raw_ops.Merge(inputs=[one + 1, neither, both + 2])


def branch_used_after_its_merge(p: tf.Tensor, x: tf.Tensor) -> Any:
    otherwise, then = tf.raw_ops.Switch(data=x, pred=p)
    doubled = then * 2
    merged = tf.raw_ops.Merge(inputs=[doubled, otherwise]).output + 1
    return tf.raw_ops.Merge(inputs=[doubled + merged, otherwise - merged]).output


def reference_in_cond(p: tf.Tensor, x: tf.Tensor) -> Any:
    total = v1.Variable(1.0, use_resource=False)
    return tf.cond(p, lambda: v1.assign_add(total, x) + 0, lambda: total * 2)


def reference_round_a_loop(n: tf.Tensor) -> Any:
    total = v1.Variable(1, use_resource=False)
    entered = tf.raw_ops.RefIdentity(input=total._ref())
    return tf.while_loop(lambda i, _: i < n, lambda i, ref: (i + 1, v1.assign_add(ref, i)), [0, entered], parallel_iterations=1)[1] + 0


def only_as_frames() -> Iterator[Case]:
    yield graph(by_hand, True, floats(2)).then(False, floats(2))
    yield graph(by_hand, const(False), floats(2))
    yield graph(merge_of_three, True, True, 1.0).then(True, False, 1.0).then(False, True, 1.0)
    yield graph(branch_used_after_its_merge, True, floats(2)).then(False, floats(2))
    yield graph(reference_in_cond, True, 2.0).then(False, 2.0).then(True, 3.0)
    yield graph(lambda n: write_in_loop(n, resource=False), 4, name="reference_in_loop").then(3)
    yield graph(reference_round_a_loop, 4).then(3)


def calls(x: tf.Tensor) -> Any:
    inner = tf.function(lambda y: (y * 2, y + 1))
    outer = tf.function(lambda y: inner(y)[0] - inner(tf.reduce_sum(y))[1])
    return outer(x), inner(x)[1]


def calls_in_order(x: tf.Tensor) -> Any:
    total = tf.Variable(1.0)

    @tf.function
    def update(y: tf.Tensor) -> Any:
        before = total.read_value()
        total.assign(before * y)
        tf.cond(y > 2, lambda: total.assign_add(1.0), lambda: total.assign_sub(1.0))
        return before

    return tf.function(lambda y: (update(y), update(y + 1), total.read_value()))(x)


def handle_chosen_by_cond(p: tf.Tensor) -> Any:
    first, second = tf.Variable(1.0), tf.Variable(2.0)
    return tf.raw_ops.ReadVariableOp(resource=tf.cond(p, lambda: first.handle, lambda: second.handle), dtype=tf.float32)


def function_as_op(x: tf.Tensor) -> Any:
    return function.Defun(tf.float32, func_name="Halves")(lambda y: (y / 2, y - y / 2))(x)


def batch_function(x: tf.Tensor) -> Any:
    return tf.nondifferentiable_batch_function(1, 8, 0)(lambda y: y * 2)(x)


def choice_by_truth(condition: tf.Tensor) -> Any:
    then, otherwise = (tf.function(lambda value=value: tf.constant(value)).get_concrete_function() for value in (1, 2))
    for branch in (then, otherwise):
        branch.add_to_graph()
    return tf.raw_ops.If(cond=condition, input=[], Tout=[tf.int32], then_branch=then, else_branch=otherwise)


def loop_by_truth(n: tf.Tensor) -> Any:
    specs = [tf.TensorSpec([], tf.int32)] * 2
    condition = tf.function(lambda n, _: n).get_concrete_function(*specs)
    body = tf.function(lambda n, total: (n - 1, total + n)).get_concrete_function(*specs)
    for part in (condition, body):
        part.add_to_graph()
    return tf.raw_ops.While(input=[n, 0], cond=condition, body=body)


def stateful_case(i: tf.Tensor) -> Any:
    total = tf.Variable(1)
    return tf.switch_case(i, [lambda: total.assign_add(1) + 0, lambda: total.assign_add(10) + 0])


def printing(x: tf.Tensor) -> Any:
    with tf.control_dependencies([tf.raw_ops.PrintV2(input="", end="")]):
        return tf.raw_ops.Print(input=x, data=[x], first_n=0)


def only_as_functions() -> Iterator[Case]:
    yield graph(calls, floats(2, 3))
    yield graph(calls_in_order, 2.0).then(3.0)
    yield graph(handle_chosen_by_cond, True).then(False)
    yield graph(function_as_op, floats(3))
    yield graph(batch_function, floats(2, 3))
    yield graph(stateful_case, 0).then(1).then(0)
    yield graph(loop_by_truth, 4).then(0)
    for true, false in [(2.5, 0.0), ("no", ""), ([False], array([], "bool")), (ints(2, 2) * 0, ints(2, 0))]:
        yield graph(choice_by_truth, true).then(false)
        yield op("ToBool", true).then(false)
    yield op("ToBool", True).then(False)
    yield op("Assert", True, ["data", floats(2)]).then(False, "data", floats(2)).rejected()
    yield op("Assert", [True], ["data"]).rejected()
    yield graph(printing, floats(2))


def lowered(build: Callable[..., Any], optimizers: list[str]) -> Callable[..., Any]:
    """Build with functions, and have Grappler turn those into frames. No list of optimizers means all of them."""

    def build_lowered(*arguments: tf.Tensor) -> Any:
        fed = [argument for argument in arguments if argument.op.type != "Const"]
        known = [None if argument.op.type != "Const" else tf.get_static_value(argument) for argument in arguments]

        def traced(*tensors: tf.Tensor) -> Any:
            rest = iter(tensors)
            return tf.nest.flatten(build(*(next(rest) if value is None else tf.constant(value) for value in known)))

        with tf.Graph().as_default():
            concrete = tf.function(traced, autograph=False).get_concrete_function(*map(tf.TensorSpec.from_tensor, fed))
        meta = v1.MetaGraphDef(graph_def=concrete.graph.as_graph_def())
        meta.collection_def["train_op"].node_list.value.extend(port.name for port in concrete.inputs + concrete.outputs)  # What to keep.
        config = v1.ConfigProto(graph_options={"rewrite_options": {"min_graph_nodes": -1, "optimizers": optimizers}})
        inputs = {inner.name: outer for inner, outer in zip(concrete.inputs, fed, strict=True)}
        return tf.import_graph_def(OptimizeGraph(config, meta), inputs, [output.name for output in concrete.outputs])

    return build_lowered


def cases() -> Iterator[Case]:
    yield from (*stateless(), *stateful(), *only_as_functions())
    for built in (*stateless(), *stateful(), *only_as_frames()):
        built.name += "_frames"
        yield built.frames()
    for form, optimizers in {"frozen": ["function"], "optimized": []}.items():
        for built in stateless():
            built.name, built.function = f"{built.name}_{form}", lowered(built.function, optimizers)
            if built.name != "switch_case_in_loop_optimized":  # Grappler leaves it with an edge from a node that it has removed.
                yield built

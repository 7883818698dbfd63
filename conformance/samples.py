#!/usr/bin/env python3
"""Write the files on which the tests of internal/format/open try feeds, fetches, refusals and damage."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import oracle  # noqa: F401

# isort: split
import keras
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops.gen_xla_ops import XlaCallModule

from exports import WORDS, module_of, save, table_from, vocabulary

v1 = tf.compat.v1
OUT = Path(__file__).parent.parent / "internal/format/open/testdata"

# The runs that one loaded copy of the graph gets, in order: values by the tensor fed, and fetches.
SUBGRAPHS: list[tuple[dict[str, Any], list[str]]] = [
    ({"x:0": [[1, -2]]}, ["output:0", "layer/product:0", "x:0"]),
    ({"x": [[1, -2]], "scale": 10}, ["output"]),
    ({"layer/product:0": [[3, -4], [5, 6]]}, ["output:0"]),
    ({"x:0": [[1, -2]], "halves:0": [[7]]}, ["halves:0", "halves:1", "difference:0"]),
    ({"python:0": [1, 2]}, ["after_python:0"]),
    ({}, ["^reset"]),
    ({"x:0": [[1, 2]]}, ["^accumulate", "layer/product:0"]),
    ({"x:0": [[3, 4]]}, ["step"]),
    ({}, ["total/read:0"]),
    ({"x:0": [[1, 1]]}, ["loop/Exit:0"]),
    ({"x:0": [[1, 1]], "limit:0": 5}, ["loop/Exit:0"]),
    ({"x:0": [[1, 1]], "loop/Exit:0": 8}, ["branch/Merge:0"]),
]


def write_graph() -> None:
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x, scale = v1.placeholder(tf.float32, [None, 2], "x"), v1.placeholder_with_default(2.0, [], "scale")
        with tf.name_scope("layer"):
            product = tf.matmul(x, [[1.0, 2.0], [0.5, -3.0]], name="product")
        tf.multiply(tf.nn.relu(product), scale, name="output")
        tf.subtract(*tf.split(x, 2, 1, name="halves"), name="difference")
        tf.negative(v1.py_func(abs, [x], tf.float32, name="python"), name="after_python")

        total = v1.Variable(0.0, name="total", use_resource=False)
        v1.assign(total, 100.0, name="reset")
        tf.group(v1.assign_add(total, tf.reduce_sum(x), name="accumulate"), name="step")
        v1.train.Saver()

        limit = tf.constant(50.0, name="limit")
        grown = tf.nest.flatten(v1.while_loop(lambda y: y < limit, lambda y: y * 3, [tf.reduce_sum(x)], name="loop"))[0]
        v1.cond(grown > 9, lambda: tf.add(x, grown, name="then"), lambda: x - grown, name="branch")

        answers = []
        for feeds, fetches in SUBGRAPHS:
            targets = {fetch: graph.as_graph_element(fetch.lstrip("^")) for fetch in fetches}
            targets |= {name: op.outputs[0] for name, op in targets.items() if name[0] != "^" and getattr(op, "outputs", None)}
            values = session.run(targets, {name if ":" in name else f"{name}:0": value for name, value in feeds.items()})
            outputs = {name: value.tolist() for name, value in values.items() if value is not None}
            answers.append({"feeds": feeds, "fetches": fetches, "outputs": outputs})
    v1.enable_control_flow_v2()
    tf.io.write_graph(graph, str(OUT), "graph.pb", as_text=False)
    tf.io.write_graph(graph, str(OUT), "graph.pbtxt")
    (OUT / "graph.json").write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")


def write_refused() -> None:
    """Each op that must be refused is hidden somewhere else: in a branch, in a loop, or behind another."""

    def refused(x: tf.Tensor) -> Any:
        tf.cond(tf.size(x) > 1, lambda: tf.io.write_file("written.txt", x[0]), tf.no_op)
        tf.raw_ops.Send(tensor=x, tensor_name="x", send_device="a", send_device_incarnation=1, recv_device="b")
        calls = tf.while_loop(lambda i: i < tf.size(x), lambda i: [tf.reshape(tf.py_function(abs, [i], tf.int32), []) + 1], [0])
        from_jax = XlaCallModule(args=calls, version=5, module="", Tout=[tf.int32], Sout=[[]])[0]
        return from_jax, tf.io.read_file(x[0]), tf.io.read_file("../outside.txt")

    signatures = {"serving_default": refused, "harmless": lambda x: tf.size(x)}
    functions = {name: tf.function(function, input_signature=[WORDS]) for name, function in signatures.items()}
    tf.saved_model.save(tf.Module(), str(OUT / "refused"), functions)


def write_tagged() -> None:
    builder = v1.saved_model.Builder(str(OUT / "tagged"))
    for tags in (["serve"], ["serve", "gpu"], ["train"]):
        with tf.Graph().as_default(), v1.Session() as session:
            signature = v1.saved_model.build_signature_def({}, {"tags": v1.saved_model.build_tensor_info(tf.constant("+".join(tags)))})
            if tags == ["serve"]:
                builder.add_meta_graph_and_variables(session, tags, {"serving_default": signature})
            else:
                builder.add_meta_graph(tags, {"serving_default": signature})
    builder.save()


def write_large() -> None:
    """Its one shard is all zeros, so the test makes that itself."""
    with tf.Graph().as_default(), v1.Session() as session:
        table, x = v1.Variable(tf.zeros([1 << 20, 17])), v1.placeholder(tf.int32, [None])
        session.run(table.initializer)
        outputs = {"rows": tf.gather(table, x), "all": tf.reduce_sum(table)}
        signatures = {name: v1.saved_model.predict_signature_def({"x": x}, {"y": y}) for name, y in outputs.items()}
        builder = v1.saved_model.Builder(str(OUT / "large"))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()
    (OUT / "large/variables/variables.data-00000-of-00001").unlink()


def write_others() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        m = module_of(scores=tf.Variable([1.5, 2.5, 3.5]), table=table_from(vocabulary(Path(scratch, "model"))))
        save(m, OUT / "scores", lambda x: {"score": tf.gather(m.scores, m.table.lookup(x))}, WORDS)
    tf.saved_model.save(module_of(scale=tf.Variable(2.0)), str(OUT / "no_signature"))
    tf.train.Checkpoint(scale=tf.Variable(2.0)).save(str(OUT / "training/model"))
    model = keras.Sequential([keras.Input([1]), keras.layers.ReLU()])
    model.save(OUT / "model.keras")
    model.save(OUT / "model.h5")


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    for write in (write_graph, write_refused, write_tagged, write_large, write_others):
        write()


if __name__ == "__main__":
    main()

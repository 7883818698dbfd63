"""The ops that read from a model's own folder, and the placeholder of early graphs."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from harness import Case, array, asset, at_load, floats, graph

v1 = tf.compat.v1


def kept(read: tf.Tensor) -> tf.Tensor:
    """TensorFlow gives a graph the paths of its assets only while it loads."""
    variable = v1.Variable(read, collections=[], shape=tf.TensorShape(None))
    at_load(variable.initializer)
    return variable.read_value()


def read_file() -> Any:
    return kept(tf.io.read_file(asset("note", b"isle\0skerry\n")))


def restoring(name: str, part: str, dtype: str) -> Callable[[], Any]:
    with tempfile.TemporaryDirectory() as folder:
        tensors = [floats(4, 3), array(["isle", "skerry", "reef"])]
        tf.raw_ops.SaveV2(prefix=f"{folder}/saved", tensor_names=["numbers", "words"], shape_and_slices=["", ""], tensors=tensors)
        files = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}

    def restore() -> Any:
        for file, content in files.items():
            asset(file, content)
        return kept(tf.raw_ops.RestoreV2(prefix=asset("saved", b""), tensor_names=[name], shape_and_slices=[part], dtypes=[dtype])[0])

    return restore


def early_placeholder_unfed() -> Any:
    tf.import_graph_def(v1.GraphDef(versions={"producer": 22}))  # Later graphs may not have the op.
    return -tf.raw_ops.PlaceholderV2(dtype=tf.float32, shape=[2])


def cases() -> Iterator[Case]:
    yield graph(read_file)
    for part in ("", "4 3 1,2:-", "4 3 -:2,1", "4 3 3,1:0,2"):
        yield graph(restoring("numbers", part, "float32"))
    yield graph(restoring("words", "", "string"))
    yield graph(restoring("absent", "", "float32")).rejected()
    yield graph(restoring("numbers", "", "int32")).rejected()
    yield graph(restoring("numbers", "5 3 1,2:-", "float32")).rejected()
    yield graph(early_placeholder_unfed).rejected()

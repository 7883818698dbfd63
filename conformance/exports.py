#!/usr/bin/env python3
"""Save models with TensorFlow's own exporters, in each of the ways that a SavedModel can be laid out,
and record what TensorFlow's own loaders make of them.

    exports.py [--out testdata/exports.tar.gz]
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import oracle  # noqa: F401

# isort: split
import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.python.distribute.sharded_variable import ShardedVariable
from tensorflow.python.saved_model.loader_impl import parse_saved_model

from archive import case_files, encode_run, write_archive
from harness import COMPLEX, FLOATS, INTEGERS, array, floats, sample

v1 = tf.compat.v1
DEFAULT = "serving_default"
VECTOR = tf.TensorSpec([None], tf.float32, "x")
WORDS = tf.TensorSpec([None], tf.string, "x")

Calls = list[tuple[str, dict[str, Any]]]  # Each is a signature and its inputs.
Answers = Iterator[dict[str, np.ndarray]]


def save(module: Any, folder: Path, function: Callable[..., Any], *specs: Any, **options: Any) -> None:
    tf.saved_model.save(module, str(folder), tf.function(function, input_signature=specs), tf.saved_model.SaveOptions(**options))


def module_of(**members: Any) -> Any:
    module = tf.Module()
    for name, member in members.items():
        setattr(module, name, member)
    return module


def vocabulary(folder: Path, name: str = "words.txt", text: str = "isle\nskerry\nreef\n") -> str:
    path = folder.with_name(name)
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text(text)
    return str(path)


def table_from(path: Any) -> Any:
    return tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1), -1)


def signatures_share_state(folder: Path) -> Calls:
    m = module_of(total=tf.Variable(10.0))
    signatures = {
        "add": tf.function(lambda x: m.total.assign_add(tf.reduce_sum(x))).get_concrete_function(VECTOR),
        DEFAULT: tf.function(lambda x: {"scaled": x * m.total, "same": x, "again": x}).get_concrete_function(VECTOR),
        "read": tf.function(lambda: m.total + 0).get_concrete_function(),
    }
    tf.saved_model.save(m, str(folder), signatures)
    return [(DEFAULT, {"x": floats(3)}), ("add", {"x": floats(2)}), (DEFAULT, {"x": floats(3)}), ("read", {})]


def default_input(folder: Path) -> Calls:
    two = tf.constant(2.0)

    @tf.function(input_signature=[VECTOR, tf.TensorSpec([], tf.float32, "scale")])
    def scaled(x: tf.Tensor, scale: tf.Tensor = two) -> tf.Tensor:
        return x * scale

    tf.saved_model.save(module_of(scaled=scaled), str(folder), scaled)
    return [(DEFAULT, {"x": floats(3), "scale": array(5.0)}), (DEFAULT, {"x": floats(3)})]


def captures(folder: Path) -> Calls:
    m = module_of(a=tf.Variable(2.0, name="same"), b=tf.Variable(3.0, name="same"), c=tf.constant(floats(300)))
    twice = tf.custom_gradient(lambda x: (x * 2, lambda dy: dy))
    compiled = tf.function(lambda x: x * m.a, jit_compile=True)
    save(m, folder, lambda x: compiled(x) - twice(m.b) + m.c[:2], VECTOR)
    return [(DEFAULT, {"x": floats(2)})]


def variables_of_every_dtype(folder: Path) -> Calls:
    values = {dtype: sample(dtype, 3) for dtype in (*FLOATS, *INTEGERS, *COMPLEX, "bool", "string")}
    values |= {"empty": floats(0, 2), "long": array("x" * 300), "mapped": floats(4100)}
    m = module_of(held={name: tf.Variable(value) for name, value in values.items()}, free=tf.Variable(floats(2), shape=[None]))
    save(m, folder, lambda: {"free": m.free.read_value()} | {name: held.read_value() for name, held in m.held.items()})
    return [(DEFAULT, {})]


def shards(folder: Path) -> Calls:
    m = module_of(rows=tf.Variable(floats(150, 3)), columns=tf.Variable(floats(2, 3, 70)), small=tf.Variable(floats(3)))
    policy = tf.train.experimental.MaxShardSizePolicy(1000)
    save(m, folder, lambda x: (m.rows * x + m.small, m.columns + 0), VECTOR, experimental_sharding_callback=policy)
    return [(DEFAULT, {"x": floats(3)})]


def sharded_variable(folder: Path) -> Calls:
    m = module_of(table=ShardedVariable([tf.Variable(floats(3, 2)), tf.Variable(floats(2, 2))]))
    save(m, folder, lambda x: tf.nn.embedding_lookup(m.table, x), tf.TensorSpec([None], tf.int32, "x"))
    return [(DEFAULT, {"x": array([4, 0, 3])})]


def mirrored(folder: Path) -> Calls:
    with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
        m = module_of(scale=tf.Variable(3.0))
    save(m, folder, lambda x: x * m.scale, VECTOR)
    return [(DEFAULT, {"x": floats(2)})]


def newer_checkpoint(folder: Path) -> Calls:
    m = module_of(scale=tf.Variable(2.0), shift=tf.Variable(3.0))
    save(m, folder, lambda x: x * m.scale + m.shift, VECTOR)
    shutil.rmtree(folder / "variables")
    newer = module_of(added=tf.Variable(7.0), shift=tf.Variable(30.0), scale=tf.Variable(20.0))
    tf.train.Checkpoint(newer).write(str(folder / "variables/variables"))
    return [(DEFAULT, {"x": floats(2)})]


def keras_3_in_a_module(folder: Path) -> Calls:
    """The restore op of this one fills variables that the signature does not read."""
    m = module_of(model=keras.Sequential([keras.Input([3]), keras.layers.Dense(2, bias_initializer="uniform")]))
    traced = tf.function(lambda x: m.model(x)).get_concrete_function(tf.TensorSpec([None, 3], tf.float32, "x"))
    tf.saved_model.save(m, str(folder), traced)
    return [(DEFAULT, {"x": floats(2, 3)})]


def keras_3(folder: Path) -> Calls:
    layers = [keras.layers.Dense(4), keras.layers.BatchNormalization(), keras.layers.Dropout(0.5), keras.layers.Dense(2)]
    keras.Sequential([keras.Input([3], name="x"), *layers]).export(str(folder), verbose=False)
    return [(DEFAULT, {"x": floats(2, 3)}), ("serve", {"x": floats(1, 3)})]


def optimizer_slots(folder: Path) -> Calls:
    m = module_of(weights=tf.Variable(floats(3)), optimizer=tf_keras.optimizers.legacy.SGD(momentum=0.5))
    m.optimizer.apply_gradients([(tf.constant(floats(3)), m.weights)])
    save(m, folder, lambda x: x * m.weights + m.optimizer.get_slot(m.weights, "momentum"), VECTOR)
    return [(DEFAULT, {"x": floats(3)})]


def assets(folder: Path) -> Calls:
    other = vocabulary(folder.with_name("other") / "model", text="reef\nisle\n")  # The exporter renames one of the two.
    m = module_of(first=table_from(vocabulary(folder)), second=table_from(other), note=tf.saved_model.Asset(vocabulary(folder, "note")))
    m.step = tf.Variable(array(10, "int64"))  # The exporter makes variables of its own for the assets' names.
    save(m, folder, lambda x: (m.first.lookup(x) * m.step, m.second.lookup(x), tf.io.read_file(m.note)), WORDS)
    return [(DEFAULT, {"x": array(["reef", "cove", "isle"])})]


def mutable_tables(folder: Path) -> Calls:
    plain = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1)
    m = module_of(tables=[plain, tf.lookup.experimental.DenseHashTable(tf.string, tf.float32, -2, "empty", "deleted", 8)])
    for table in m.tables:
        table.insert(["isle", "reef"], floats(2))

    def swap(x: tf.Tensor) -> Any:
        found = [table.lookup(x) for table in m.tables]
        for table, old in zip(m.tables, found, strict=True):
            table.insert(x, old + 5)
        return found

    save(m, folder, swap, WORDS)
    return [(DEFAULT, {"x": array(["reef", "cove"])})] * 2


def composite_ports(folder: Path) -> Calls:
    def doubled(ragged: tf.RaggedTensor, sparse: tf.SparseTensor) -> Any:
        return {"ragged": ragged.with_flat_values(ragged.flat_values * 2), "sparse": sparse.with_values(sparse.values * 2)}

    save(tf.Module(), folder, doubled, tf.RaggedTensorSpec([None, None, None]), tf.SparseTensorSpec([None, 4]))
    ragged = {"ragged": floats(3), "ragged_1": array([0, 2], "int64"), "ragged_2": array([0, 1, 3], "int64")}
    return [(DEFAULT, ragged | {"sparse": array([[0, 1]], "int64"), "sparse_1": floats(1), "sparse_2": array([2, 4], "int64")})]


def saved_again(folder: Path) -> Calls:
    """As TensorFlow Hub's models are: loaded from both versions' exports, and wrapped in a new one."""
    old, new = (folder.with_name(name) / "model" for name in ("old", "new"))
    v1_assets(old)
    assets(new)
    m = module_of(old=tf.saved_model.load(str(old)), new=tf.saved_model.load(str(new)))
    save(m, folder, lambda x: m.old.signatures[DEFAULT](x=x) | m.new.signatures[DEFAULT](x=x), WORDS)
    return [(DEFAULT, {"x": array(["reef", "cove", "isle"])})]


def save_v1(folder: Path, build: Callable[[], Any], as_text: bool = False) -> None:
    """build returns the inputs, the outputs and the init op."""
    with tf.Graph().as_default(), v1.Session() as session:
        inputs, outputs, init = build()
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder))
        signatures = {DEFAULT: v1.saved_model.predict_signature_def(inputs, outputs)}
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, v1.get_collection("asset_filepaths"), main_op=init)
        builder.save(as_text)


def v1_assets(folder: Path, as_text: bool = False) -> Calls:
    def build() -> Any:
        x, step = v1.placeholder(tf.string, [None]), v1.Variable(array(10, "int64"))
        return {"x": x}, {"y": table_from(vocabulary(folder)).lookup(x) * step}, v1.tables_initializer()

    save_v1(folder, build, as_text)
    return [(DEFAULT, {"x": array(["reef", "cove", "isle"])})]


def v1_text_format(folder: Path) -> Calls:
    return v1_assets(folder, as_text=True)


def v1_init_runs_once(folder: Path) -> Calls:
    def build() -> Any:
        loads, local = v1.Variable(5), v1.Variable(0.5, collections=[v1.GraphKeys.LOCAL_VARIABLES])
        return (
            {"x": (x := v1.placeholder(tf.float32))},
            {"loads": loads + 0, "y": x + local},
            tf.group(loads.assign_add(1), local.initializer),
        )

    save_v1(folder, build)
    return [(DEFAULT, {"x": floats(2)})] * 2


def v1_partitions(folder: Path, parts: int = 3) -> Calls:
    def build() -> Any:
        outputs = {}
        for axis, shape in enumerate([[200, 2], [2, 7]]):
            partitioner = v1.fixed_size_partitioner(parts, axis)
            whole = v1.get_variable(f"axis_{axis}", shape, partitioner=partitioner, use_resource=axis == 0)
            outputs[f"axis_{axis}"] = whole + tf.constant(0.0)
        return {"x": v1.placeholder(tf.float32)}, outputs, None

    save_v1(folder, build)
    return [(DEFAULT, {"x": floats()})]


def v1_partitioned_otherwise(folder: Path) -> Calls:
    v1_partitions(folder.with_name("halves"), parts=2)
    calls = v1_partitions(folder)
    shutil.copytree(folder.with_name("halves") / "variables", folder / "variables", dirs_exist_ok=True)
    return calls


def v1_composite_ports(folder: Path) -> Calls:
    def build() -> Any:
        ragged, sparse = v1.ragged.placeholder(tf.float32, 1, []), v1.sparse_placeholder(tf.float32, [None, None])
        return {"r": ragged, "s": sparse}, {"r": ragged.with_values(ragged.values * 2), "s": sparse.with_values(sparse.values * 2)}, None

    save_v1(folder, build)
    sparse = {"s.indices": array([[0, 1]], "int64"), "s.values": floats(1), "s.dense_shape": array([2, 4], "int64")}
    return [(DEFAULT, sparse | {"r.flat_values": floats(3), "r.row_splits_0": array([0, 1, 3], "int64")})]


def components(tensors: dict[str, Any]) -> dict[str, Any]:
    """Name the parts of sparse and ragged tensors as docs/formats.md does."""
    parts: dict[str, Any] = {}
    for name, value in tensors.items():
        if isinstance(value, tf.SparseTensor):
            parts |= {f"{name}.{part}": getattr(value, part) for part in ("indices", "values", "dense_shape")}
        elif isinstance(value, tf.RaggedTensor):
            parts[f"{name}.flat_values"] = value.flat_values
            parts |= {f"{name}.row_splits_{i}": splits for i, splits in enumerate(value.nested_row_splits)}
        else:
            parts[name] = value
    return parts


def ask_loader(folder: Path, calls: Calls) -> Answers:
    model = tf.saved_model.load(str(folder))
    declared = parse_saved_model(str(folder)).meta_graphs[0].signature_def
    for signature, inputs in calls:
        defaults = {name: tf.make_ndarray(value) for name, value in declared[signature].defaults.items()}  # As TF Serving does.
        outputs = model.signatures[signature](**{name: tf.constant(value) for name, value in (defaults | inputs).items()})
        yield {name: value.numpy() for name, value in components(outputs).items()}


def ask_session(folder: Path, calls: Calls) -> Answers:
    def tensors(infos: Any) -> dict[str, Any]:
        return components({name: v1.saved_model.get_tensor_from_tensor_info(infos[name]) for name in sorted(infos)})

    with v1.Session(graph=tf.Graph()) as session:
        signatures = v1.saved_model.load(session, ["serve"], str(folder)).signature_def
        for name, inputs in calls:
            fed = tensors(signatures[name].inputs)
            yield session.run(tensors(signatures[name].outputs), {fed[key]: value for key, value in inputs.items()})


EXPORTS: list[Callable[[Path], Calls]] = [
    signatures_share_state,
    default_input,
    captures,
    variables_of_every_dtype,
    shards,
    sharded_variable,
    mirrored,
    newer_checkpoint,
    keras_3_in_a_module,
    keras_3,
    optimizer_slots,
    assets,
    mutable_tables,
    composite_ports,
    saved_again,
    v1_assets,
    v1_text_format,
    v1_init_runs_once,
    v1_partitions,
    v1_partitioned_otherwise,
    v1_composite_ports,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "testdata/exports.tar.gz")
    out = parser.parse_args().out

    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2)
    keras.utils.set_random_seed(0)
    cases = {}
    for export in EXPORTS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            calls = export(folder)
            ask = ask_session if export.__name__.startswith("v1_") else ask_loader
            answers = list(ask(folder, calls))
            files = {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
        runs = [encode_run(inputs, outputs) | {"signature": name} for (name, inputs), outputs in zip(calls, answers, strict=True)]
        cases[export.__name__] = case_files({"summary": export.__name__.replace("_", " ")}, runs, {"model": files})
    write_archive(out, cases)


if __name__ == "__main__":
    main()

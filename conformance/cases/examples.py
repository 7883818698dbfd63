"""Parsing tf.Example and tf.SequenceExample."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from harness import Case, array, const, graph, op

Fixed, Padded, Sparse, Ragged = tf.io.FixedLenFeature, tf.io.FixedLenSequenceFeature, tf.io.VarLenFeature, tf.io.RaggedFeature
NOTHING = array([], "string")
NO_FLOATS = tf.train.Feature(float_list={})
NO_LIST = tf.train.Feature()


def feature(values: Any) -> tf.train.Feature:
    if isinstance(values, tf.train.Feature):
        return values
    kind = {float: "float_list", int: "int64_list", bytes: "bytes_list"}[type(values[0])]
    return tf.train.Feature(**{kind: {"value": values}})


def example(**features: Any) -> bytes:
    message = tf.train.Example(features={"feature": {key: feature(values) for key, values in features.items()}})
    return message.SerializeToString(deterministic=True)


def sequence(context: dict[str, Any], **lists: list[Any]) -> bytes:
    steps = {key: tf.train.FeatureList(feature=map(feature, values)) for key, values in lists.items()}
    return example(**context) + tf.train.SequenceExample(feature_lists={"feature_list": steps}).SerializeToString(deterministic=True)


def field(number: int, payload: bytes) -> bytes:
    return bytes([number << 3 | 2, len(payload)]) + payload


def by_hand(key: bytes, kind: int, values: bytes) -> bytes:
    """An Example with one feature, whose list is given as it is on the wire."""
    return field(1, field(1, field(1, key) + field(2, field(kind, values))))


BATCH = [
    example(f=[1.5, -2.0], i=[1, -1, 2**62], s=[b"a"], unused=[b"x" * 200]),
    example(),
    example(s=[b"", b"\xff\0", b"c" * 150], f=[3.0, 4.0, 5.0, 6.0], i=NO_LIST),
    example(f=NO_FLOATS, i=[7]),
]
DTYPES = {"f": tf.float32, "i": tf.int64, "s": tf.string}


def parsing(examples: Any, **features: Any) -> Case:
    return graph(lambda x: tf.io.parse_example(x, features), examples, name="parse_example")


def cases() -> Iterator[Case]:
    for table in (layouts, wire_forms, example_versions, sequences, sequence_versions):
        yield from table()


def layouts() -> Iterator[Case]:
    for examples in (BATCH, BATCH[0], BATCH[1], NOTHING):
        yield parsing(examples, **{key: Sparse(dtype) for key, dtype in DTYPES.items()})
        yield parsing(examples, f=Ragged(tf.float32), i=Ragged(tf.int64, row_splits_dtype=tf.int64), s=Ragged(tf.string))
        yield parsing(examples, f=Padded([2], tf.float32, True, -1.0), i=Padded([], tf.int64, True), s=Padded([], tf.string, True, "pad"))
    dense = {"f": Fixed([2, 1], tf.float32, [[8.0], [9.0]]), "i": Fixed([], tf.int64), "s": Fixed([1], tf.string, ["none"])}
    yield parsing(example(i=[3], s=[b"one"]), **dense)
    case = parsing([example(f=[1.0, 2.0], i=[3], s=[b"a"]), example(i=[4], f=NO_LIST)], **dense).then(NOTHING)
    for bad in (example(), example(i=[1, 2]), example(i=[1.0]), example(i=[1], f=NO_FLOATS), example(i=[1], s=[2]), b"i: 1"):
        case.then([example(i=[1]), bad]).rejected()
    yield case
    yield parsing([example(f=[1.0, 2.0, 3.0])], f=Padded([2], tf.float32, True)).rejected()
    yield parsing([example(f=[1])], f=Sparse(tf.float32)).rejected()
    yield parsing([example(f=NO_FLOATS)], f=Ragged(tf.int64)).rejected()
    yield parsing([[example()]], f=Sparse(tf.float32)).rejected()
    yield parsing([example(at=[3, 1], v=[1.0, 2.0]), example()], x=tf.io.SparseFeature("at", "v", tf.float32, 5))


def wire_forms() -> Iterator[Case]:
    wanted = {key: Sparse(dtype) for key, dtype in DTYPES.items()}
    unpacked = [by_hand(b"i", 3, b"\x08\x01\x08\xac\x02"), by_hand(b"f", 2, b"\x0d\0\0\x80\x3f\x0d\0\0\0\x40")]
    concatenated = example(i=[1], s=[b"first"]) + example(i=[2, 3], f=[1.0])
    unknown_field = example(i=[5]) + b"\x18\x01" + field(7, b"extra")
    yield parsing([*unpacked, concatenated, unknown_field, b""], **wanted)
    whole = example(i=[300], s=[b"text"])
    case = parsing([whole], **wanted)
    for end in range(1, len(whole), 3):
        case.then([whole[:end]]).rejected()
    yield case.then([by_hand(b"i", 3, field(1, b"\x80"))]).rejected()


def example_versions() -> Iterator[Case]:
    types, defaults, shapes = [tf.string, tf.int64], [const([0.0])], [[None, 2]]
    keys = [const("s"), const("i")]
    yield op("ParseExample", BATCH, const(NOTHING), keys, [const("f")], defaults, sparse_types=types, dense_shapes=shapes)
    yield op("ParseExample", BATCH[:1], ["name"], [], ["f"], [[0.0, 1.0]], sparse_types=[], dense_shapes=[[2]]).then(
        [b""], [""], "g", [2, 3]
    )
    yield op("ParseExample", BATCH[0], const(NOTHING), keys, [], [], sparse_types=types, dense_shapes=[]).rejected()
    yield op("ParseExample", BATCH[:1], const(NOTHING), [], ["f"], [[0.0]], sparse_types=[], dense_shapes=[[2]]).rejected()
    for one in BATCH:
        attributes = {"sparse_keys": ["s", "i"], "dense_keys": ["f"], "sparse_types": types, "dense_shapes": shapes}
        yield op("ParseSingleExample", one, defaults, num_sparse=2, **attributes)
    attributes = {"sparse_types": [tf.string], "ragged_value_types": [tf.int64], "ragged_split_types": [tf.int32], "dense_shapes": shapes}
    yield op("ParseExampleV2", BATCH, const(NOTHING), ["s"], ["f"], ["i"], defaults, num_sparse=1, **attributes)


SEQUENCES = [
    sequence({"id": [1], "tags": [b"a", b"b"]}, f=[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], i=[[1], [2, 3, 4]], s=[[b"x"]]),
    sequence({}, f=[]),
    sequence({"id": [3], "w": [0.5]}, f=[[7.0, 8.0]], i=[NO_LIST, [5]], s=[[b"y"], [b"z"]]),
]


def sequences() -> Iterator[Case]:
    context = {"id": Fixed([], tf.int64, -1), "tags": Sparse(tf.string), "w": Ragged(tf.float32)}

    def batch(examples: Any, **lists: Any) -> Case:
        return graph(lambda x: tf.io.parse_sequence_example(x, context, lists), examples, name="parse_sequence_example")

    for lists in (
        {"f": Padded([2], tf.float32), "i": Sparse(tf.int64), "s": Padded([], tf.string, allow_missing=True)},
        {"f": Sparse(tf.float32), "i": Ragged(tf.int64), "s": Ragged(tf.string, row_splits_dtype=tf.int64)},
    ):
        yield batch(SEQUENCES, **lists).then(NOTHING)
        for one in SEQUENCES:
            yield graph(lambda x, lists=lists: tf.io.parse_single_sequence_example(x, context, lists), one, name="parse_single_sequence")
    yield batch(SEQUENCES, s=Padded([], tf.string)).rejected()
    yield batch(SEQUENCES, f=Padded([3], tf.float32)).rejected()
    yield batch(SEQUENCES, f=Sparse(tf.int64)).rejected()
    yield batch([sequence({"id": [1, 2]})], f=Sparse(tf.float32)).rejected()
    yield batch([sequence({}, f=[NO_LIST])], f=Padded([], tf.float32)).rejected()
    yield batch([SEQUENCES[0][:-2]], f=Sparse(tf.float32)).rejected()


def sequence_versions() -> Iterator[Case]:
    types = {
        "context_sparse_types": [tf.string],
        "context_dense_shapes": [[]],
        "feature_list_sparse_types": [tf.int64],
        "feature_list_dense_types": [tf.float32, tf.string],
        "feature_list_dense_shapes": [[2], []],
    }
    keys = {"context_sparse": ["tags"], "context_dense": ["id"], "feature_list_sparse": ["i"], "feature_list_dense": ["f", "s"]}
    named = {f"{group}_keys": names for group, names in keys.items()} | {f"N{group}": len(names) for group, names in keys.items()}
    defaults = [const(-1, "int64")]
    for optional in (["s"], ["f"]):
        attributes = {"feature_list_dense_missing_assumed_empty": optional, **named, **types}
        case = op("ParseSequenceExample", SEQUENCES, const(NOTHING), defaults, **attributes)
        yield case if "s" in optional else case.rejected()
    inputs = [[const(name) for name in names] for names in keys.values()]
    case = op("ParseSingleSequenceExample", SEQUENCES[0], ["s"], *inputs, defaults, const(""), **types)
    yield case.then(SEQUENCES[1], ["s"]).then(SEQUENCES[2], NOTHING).then(SEQUENCES[1], NOTHING).rejected()

"""Ragged tensors, and the variants that carry them through loops."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from harness import Case, array, const, floats, graph, ints, op, sample

raw = tf.raw_ops


def longs(values: Any) -> np.ndarray:
    return array(values, "int64")


OUTER, INNER = longs([0, 2, 2, 5]), longs([0, 3, 3, 4, 6, 7])
SPLITS, ROW_IDS, ROW_COUNT = "ROW_SPLITS", "VALUE_ROWIDS", "FIRST_DIM_SIZE"


def cases() -> Iterator[Case]:
    for table in (ranges, gathers, to_sparse, to_dense, rows, crosses, variants, as_written):
        yield from table()


def ranges() -> Iterator[Case]:
    for dtype in ("int32", "int64", "float32", "float64"):
        yield op("RaggedRange", array([2, 5, 8, 0], dtype), array([9, 5, 1, -3], dtype), array([3, 1, -2, 1], dtype))
    yield op("RaggedRange", 0, [3, 0, 2], const(1), Tsplits=tf.int32)
    yield op("RaggedRange", 1, 4, 1)
    yield op("RaggedRange", [0.0, 1.0, 0.1], [1.0, 0.0, 0.4], [0.1, -0.3, 0.1])
    yield op("RaggedRange", array([], "int32"), 4, 1)
    yield op("RaggedRange", [0], [4], [0]).rejected()
    yield op("RaggedRange", [0, 1], [4], 1).rejected()
    yield op("RaggedRange", [[0]], 4, 1).rejected()


def gathers() -> Iterator[Case]:
    for dtype in ("float32", "string", "bool"):
        yield op("RaggedGather", [INNER], sample(dtype, 7), [4, 0, 1, 0], OUTPUT_RAGGED_RANK=1)
    yield op("RaggedGather", [OUTER, INNER], ints(7, 2), longs([2, 1, 0]), OUTPUT_RAGGED_RANK=2)
    yield op("RaggedGather", [OUTER.astype("int32")], ints(5), [[[2, 0]], [[1, 2]]], OUTPUT_RAGGED_RANK=3)
    yield op("RaggedGather", [OUTER, INNER], ints(7), 2, OUTPUT_RAGGED_RANK=1)
    yield op("RaggedGather", [OUTER], ints(5, 2), array([], "int32"), OUTPUT_RAGGED_RANK=1)
    for splits, index in ((OUTER, 3), (OUTER, -1), (longs([0, 9]), 0), (longs([0, 4, 2, 5]), 0)):
        yield op("RaggedGather", [splits], ints(5), [index], OUTPUT_RAGGED_RANK=1).rejected()


def to_sparse() -> Iterator[Case]:
    yield op("RaggedTensorToSparse", [INNER], sample("string", 7))
    yield op("RaggedTensorToSparse", [OUTER, INNER], floats(7))
    yield op("RaggedTensorToSparse", [OUTER.astype("int32")], ints(5, 2, 3))
    yield op("RaggedTensorToSparse", [longs([0])], ints(0, 2))
    yield op("RaggedTensorToSparse", [longs([0, 0, 0])], ints(0))
    yield op("RaggedTensorToSparse", [OUTER], ints(4)).rejected()
    yield op("RaggedTensorToSparse", [longs([1, 4])], ints(4)).rejected()


def to_dense() -> Iterator[Case]:
    def case(shape: Any, values: Any, default: Any, kinds: list[str], partitions: list[Any]) -> Case:
        return op("RaggedTensorToTensor", shape, values, default, list(map(longs, partitions)), row_partition_types=kinds)

    for dtype in ("float32", "int64", "string", "bool"):
        yield case(const(-1), sample(dtype, 7), sample(dtype), [SPLITS], [INNER])
    for shape in ([-1, -1], [-1, 2], [7, 5], [2, -1], [0, 3]):
        yield case(const(shape), ints(7), -1, [SPLITS], [INNER])
        yield case(longs(shape), ints(5), -1, [ROW_COUNT, ROW_IDS], [4, [0, 0, 2, 2, 2]])
    yield case(const(-1), ints(7), 0, [SPLITS, SPLITS], [OUTER, INNER])
    yield case([2, 3, 2], ints(7), 0, [ROW_COUNT, ROW_IDS, ROW_IDS], [3, [0, 0, 2, 2, 2], [0, 0, 0, 2, 3, 3, 4]])
    yield case(const(-1), ints(7), 0, [SPLITS, ROW_IDS], [OUTER, [0, 0, 0, 2, 3, 3, 4]])
    for default in (9, [[7, 8]], [[1], [2], [3]], ints(3, 2)):
        yield case(const([-1, 4, -1, 2]), ints(5, 3, 2), default, [SPLITS], [OUTER])
    yield case(const(-1), ints(0), 0, [SPLITS], [[0]])
    yield case([-1, 2], ints(0), 5, [ROW_COUNT, ROW_IDS], [2, []])
    yield case([3], ints(5), 0, [SPLITS], [OUTER]).rejected()
    yield case([3, 3, 3], ints(5, 2), 0, [SPLITS], [OUTER]).rejected()
    yield case(const(-1), ints(5, 2), [1, 2, 3], [SPLITS], [OUTER]).rejected()
    yield case(const(-1), ints(2), 0, [ROW_COUNT, ROW_IDS], [2, [0, 2]]).rejected()


def rows() -> Iterator[Case]:
    for dtype in ("float32", "string"):
        yield op("RaggedFillEmptyRows", longs([0, 0, 2, 4]), sample(dtype, 4), longs(6), sample(dtype))
    yield op("RaggedFillEmptyRows", longs([]), ints(0), longs(2), 7)
    yield op("RaggedFillEmptyRows", longs([2]), ints(1), longs(2), 7).rejected()
    bins, none = [1, 1, 0, 9, 3, 3, 2], array([], "float32")
    for weights in (none, floats(7), ints(7)):
        yield op("RaggedBincount", INNER, bins, 4, weights)
    yield op("RaggedBincount", INNER, longs(bins), const(10, "int64"), none, binary_output=True)
    yield op("RaggedBincount", INNER, [-1, *bins[1:]], 4, none).rejected()
    yield op("RaggedBincount", OUTER, bins, 4, none).rejected()


def crosses() -> Iterator[Case]:
    def crossed(words: tf.Tensor, numbers: tf.Tensor, dense: tf.Tensor) -> Any:
        first = tf.RaggedTensor.from_row_splits(words, OUTER, validate=False)
        second = tf.SparseTensor([[0, 0], [0, 1], [1, 0], [2, 0]], numbers, [3, 2])
        third = tf.RaggedTensor.from_row_splits(numbers, np.int32([0, 1, 2, 4]), validate=False)
        return [
            tf.ragged.cross([second, first, dense]),
            tf.ragged.cross([third]),
            tf.ragged.cross_hashed([dense, first, second]),
            tf.ragged.cross_hashed([third, third], num_buckets=100, hash_key=5),
        ]

    yield graph(crossed, sample("string", 5), longs([-1, 2**40, 0, 7]), sample("string", 3, 2))
    yield graph(crossed, sample("string", 5), longs([1, 2, 3, 4]), longs([[5], [6]])).rejected()


def variants() -> Iterator[Case]:
    def there_and_back(levels: list[Any], values: Any, batched: bool, each: int, result: int, move: Any = tf.identity) -> Case:
        def ragged_variant(values: tf.Tensor, *splits: tf.Tensor) -> Any:
            wrapped = raw.RaggedTensorToVariant(rt_nested_splits=splits, rt_dense_values=values, batched_input=batched)
            types = {"Tvalues": values.dtype, "Tsplits": splits[0].dtype if splits else tf.int64}
            return raw.RaggedTensorFromVariant(encoded_ragged=move(wrapped), input_ragged_rank=each, output_ragged_rank=result, **types)

        return graph(ragged_variant, values, *levels)

    for dtype in ("float32", "string", "bool", "int64"):
        yield there_and_back([OUTER, INNER], sample(dtype, 7, 2), False, 2, 2)
        yield there_and_back([OUTER, INNER], sample(dtype, 7), True, 1, 2, lambda x: tf.gather(x, [2, 0, 1, 2]))
    yield there_and_back([INNER.astype("int32")], ints(7), True, 0, 1)
    yield there_and_back([INNER], ints(7, 2), True, -1, 0, lambda x: x[3])
    yield there_and_back([OUTER, INNER], ints(7), True, -1, 3, lambda x: tf.gather(x, [[2, 0], [1, 1]]))
    yield there_and_back([OUTER], ints(5), False, 1, 2, lambda x: tf.stack([x, x]))
    yield there_and_back([], ints(3, 2), False, 0, 0)
    yield there_and_back([], ints(3, 2), True, 0, 1)
    yield there_and_back([], ints(3, 2), True, 0, 0)
    yield there_and_back([longs([0])], ints(0), True, 0, 1)
    yield there_and_back([OUTER], ints(5), False, 2, 2).rejected()
    yield there_and_back([OUTER], ints(5), True, 1, 1).rejected()


def as_written() -> Iterator[Case]:
    def over_rows(values: tf.Tensor, splits: tf.Tensor) -> Any:
        x = tf.RaggedTensor.from_row_splits(tf.ensure_shape(values, [None]), tf.ensure_shape(splits, [None]))
        spec = tf.RaggedTensorSpec([None], tf.float32, ragged_rank=0)
        return tf.map_fn(tf.reduce_sum, x, fn_output_signature=tf.float32), tf.map_fn(lambda row: row[row > 0], x, fn_output_signature=spec)

    yield graph(over_rows, floats(7), INNER).then(floats(5), OUTER)

    def sentences(lines: tf.Tensor) -> Any:
        words = tf.strings.split(tf.ensure_shape(lines, [None]))
        lengths = tf.strings.length(words)
        return [
            words[:, 1:3],
            tf.concat([words, words[:, -1:]], 1).to_tensor(shape=[None, 4]),
            tf.reduce_mean(lengths, 1),
            tf.ragged.boolean_mask(words, lengths > 2).to_sparse(),
            tf.strings.reduce_join(tf.strings.ngrams(words, 2), 1, separator="/"),
            tf.strings.bytes_split(words),
        ]

    yield graph(sentences, ["a skerry is a rock", "", "två öar"]).then(["one"])

"""Lookup tables: static and mutable, filled from tensors, files and checkpoints."""

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from harness import Case, array, asset, at_load, graph, sample

raw = tf.raw_ops
WHOLE_LINE, LINE_NUMBER = -2, -1
NOTHING = array([], "string")


def cases() -> Iterator[Case]:
    for table in (static_tables, vocabularies, mutable_tables, dense_tables):
        yield from table()


def after(step: Any, function: Callable[[], Any]) -> Any:
    with tf.control_dependencies(tf.nest.flatten(step)):
        return function()


def static(keys: Any, values: Any, queries: Any, default: Any, fill: Callable[..., Any] = raw.InitializeTableV2) -> Case:
    keys, values = array(keys), array(values)

    def static_table(queries: tf.Tensor, default: tf.Tensor) -> Any:
        table = raw.HashTableV2(key_dtype=tf.as_dtype(keys.dtype), value_dtype=tf.as_dtype(values.dtype))
        at_load(fill(table_handle=table, keys=keys, values=values))
        return raw.LookupTableFindV2(table_handle=table, keys=queries, default_value=default), raw.LookupTableSizeV2(table_handle=table)

    return graph(static_table, array(queries, tf.as_dtype(keys.dtype).name), array(default, tf.as_dtype(values.dtype).name))


def static_tables() -> Iterator[Case]:
    words, numbers = ["a", "", "島", "b" * 200, "nul\0"], [5, -1, 0, 2**31 - 1, 7]
    for dtype in ("int32", "int64", "float32", "float64", "bool", "string"):
        yield static(words, sample(dtype, 5), [["島", "nul", ""], ["b" * 200, "nul\0", "A"]], sample(dtype))
        if dtype != "bool":
            yield static(array(numbers, "int64"), sample(dtype, 5), [7, 8, -1], sample(dtype), raw.LookupTableImportV2)
    yield static(numbers, words, [[0], [1]], "?")
    yield static(words, numbers, "a", -1).then("z", -2)
    yield static(words, numbers, NOTHING, -1)
    yield static(words, numbers, ["z", "a", "y"], [1, 2, 3])
    yield static(["a", "b", "a"], [1, 2, 1], ["a"], 0)
    yield static(["a", "b", "a"], [1, 2, 3], ["a"], 0).rejected()
    yield static(NOTHING, array([], "int64"), ["a"], 0, raw.LookupTableImportV2).rejected()
    yield static(words, numbers, ["a"], [1, 2]).rejected()

    def reference_table(queries: tf.Tensor, imports: bool) -> Any:
        table = raw.HashTable(key_dtype=tf.string, value_dtype=tf.int32)
        at_load((raw.LookupTableImport if imports else raw.InitializeTable)(table_handle=table, keys=words, values=numbers))
        return raw.LookupTableFind(table_handle=table, keys=queries, default_value=-9), raw.LookupTableSize(table_handle=table)

    yield graph(lambda x: reference_table(x, False), ["島", "z"], name="reference_table")
    yield graph(lambda x: reference_table(x, True), ["島", "z"], name="reference_table")

    def filled_by_runs(keys: tf.Tensor, values: tf.Tensor) -> Any:
        table = raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32)
        return after(raw.InitializeTableV2(table_handle=table, keys=keys, values=values), lambda: exported(table, tf.string, tf.int32))

    yield graph(filled_by_runs, ["a", "b"], [1, 2]).then(["c", "a"], [4, 3]).then(["a"], [1]).rejected()
    yield graph(filled_by_runs, ["a", "b"], [1]).rejected()

    def never_filled(queries: tf.Tensor) -> Any:
        return raw.LookupTableFindV2(table_handle=raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32), keys=queries, default_value=0)

    yield graph(never_filled, ["a"]).rejected()

    def shared_by_name(queries: tf.Tensor) -> Any:
        first, second = (raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32, shared_name="shared") for _ in range(2))
        at_load(raw.InitializeTableV2(table_handle=first, keys=words, values=numbers))
        return raw.LookupTableFindV2(table_handle=second, keys=queries, default_value=0)

    yield graph(shared_by_name, ["a"])

    def with_buckets(queries: tf.Tensor) -> Any:
        entries = tf.lookup.KeyValueTensorInitializer(words, tf.range(5, dtype=tf.int64))
        return tf.lookup.StaticVocabularyTable(entries, num_oov_buckets=100).lookup(queries)

    yield graph(with_buckets, ["島", "skerry", "isle"])

    def passed_to_a_loop(queries: tf.Tensor) -> Any:
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], ["b", "c"]), "end")
        return tf.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, table.lookup(x)), [0, queries])[1]

    yield graph(passed_to_a_loop, ["a", "b"])


def exported(table: tf.Tensor, key_dtype: tf.DType, value_dtype: tf.DType) -> Any:
    """A table's entries in an order of their own, since TensorFlow's changes from run to run."""
    keys, values = raw.LookupTableExportV2(table_handle=table, Tkeys=key_dtype, Tvalues=value_dtype)
    rank = tf.strings.to_hash_bucket_fast(keys, 2**40) if key_dtype == tf.string else keys
    order = tf.argsort(rank)
    return tf.gather(keys, order), tf.gather(values, order)


def vocabulary(
    content: bytes, key: tuple[int, str] = (WHOLE_LINE, "string"), value: tuple[int, str] = (LINE_NUMBER, "int64"), **more: Any
) -> Case:
    def vocabulary_file() -> Any:
        dtypes = tf.as_dtype(key[1]), tf.as_dtype(value[1])
        table = raw.HashTableV2(key_dtype=dtypes[0], value_dtype=dtypes[1])
        path = asset("words.txt", content)
        at_load(raw.InitializeTableFromTextFileV2(table_handle=table, filename=path, key_index=key[0], value_index=value[0], **more))
        return exported(table, *dtypes)

    return graph(vocabulary_file)


def vocabularies() -> Iterator[Case]:
    plain = "the\n två \n島\ta b\n".encode()
    for content in (plain, plain[:-1], plain.replace(b"\n", b"\r\n"), b"a\rb\r\r\nnul\0\r", b"a\r\n\r"):
        yield vocabulary(content)
    yield vocabulary(b"\xef\xbb\xbf" + plain).warns("byte order mark")
    yield vocabulary(plain.decode().encode("utf-16")).warns("UTF-16")
    yield vocabulary(plain.replace(b"\n", b"\r")).warns("carriage returns")
    yield vocabulary(b"the \nisle \r\n").warns("ends in a space")
    yield vocabulary(b"caf\xe9\n").warns("not UTF-8")
    yield vocabulary(plain, (LINE_NUMBER, "int64"), (WHOLE_LINE, "string"))
    yield vocabulary(plain, offset=10)
    yield vocabulary(plain, vocab_size=2)
    yield vocabulary(plain, vocab_size=3)
    yield vocabulary(b"7\n-8\n", (WHOLE_LINE, "int64"))
    columns = b"a,1,0.5\nb, 2 ,1e3,more\n,3,-inf\n"
    for dtype in ("int32", "int64", "string"):
        yield vocabulary(columns, (0, "string"), (1, dtype), delimiter=",", offset=100)
    for dtype in ("float32", "float64"):
        yield vocabulary(columns.replace(b",", b"\t"), (1, "int64"), (2, dtype))
    yield vocabulary(b"a\t1\na\t1\n", (0, "string"), (1, "int64"))
    for content in (b"", b"a\n\nb\n", b"a\nb\n\n", b"a\nb\na\n"):
        yield vocabulary(content).rejected()
    yield vocabulary(plain, vocab_size=4).rejected()
    yield vocabulary(columns, (0, "string"), (1, "int64")).rejected()
    yield vocabulary(columns, (0, "string"), (2, "int64"), delimiter=",").rejected()
    yield vocabulary(plain, value=(LINE_NUMBER, "int32")).rejected()

    def reference_table(queries: tf.Tensor) -> Any:
        table = raw.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
        path = asset("words.txt", plain)
        at_load(raw.InitializeTableFromTextFile(table_handle=table, filename=path, key_index=WHOLE_LINE, value_index=LINE_NUMBER))
        return raw.LookupTableFind(table_handle=table, keys=queries, default_value=tf.constant(-1, tf.int64))

    yield graph(reference_table, ["the", " två ", "två"])


def changing(make: Callable[[], tf.Tensor], default: Any, export: Callable[..., Any] = exported) -> Callable[..., Any]:
    """A function that inserts, removes, and then looks up the keys of both."""

    def changing_table(keys: tf.Tensor, values: tf.Tensor, gone: tf.Tensor) -> Any:
        table = make()
        inserted = raw.LookupTableInsertV2(table_handle=table, keys=keys, values=values)
        with tf.control_dependencies([after(inserted, lambda: raw.LookupTableRemoveV2(table_handle=table, keys=gone))]):
            found = raw.LookupTableFindV2(table_handle=table, keys=tf.concat([keys, gone], 0), default_value=default)
            return found, raw.LookupTableSizeV2(table_handle=table), export(table, keys.dtype, values.dtype)

    return changing_table


def mutable_tables() -> Iterator[Case]:
    for dtype in ("int64", "float32", "bool"):
        scalars = changing(lambda dtype=dtype: raw.MutableHashTableV2(key_dtype=tf.string, value_dtype=dtype), sample(dtype))
        case = graph(scalars, ["a", "b", "a", ""], sample(dtype, 4), ["z"]).then(["c"], sample(dtype, 1), ["a"])
        yield case.then(["a", "b"], sample(dtype, 2), ["b", "b"]).then(["d"], sample(dtype, 2), ["a"]).rejected().then(NOTHING, [], ["y"])
    for dtype in ("string", "float32"):
        attributes = {"key_dtype": tf.int64, "value_dtype": dtype, "value_shape": [3]}
        vectors = changing(lambda attributes=attributes: raw.MutableHashTableOfTensorsV2(**attributes), sample(dtype, 3))
        case = graph(vectors, array([4, -2], "int64"), sample(dtype, 2, 3), array([9], "int64"))
        yield case.then([9, 4], sample(dtype, 2, 3), [-2]).then([1], sample(dtype, 1, 2), [0]).rejected()

    def replaced(keys: tf.Tensor, values: tf.Tensor, defaults: tf.Tensor) -> Any:
        table = raw.MutableHashTableV2(key_dtype=tf.string, value_dtype=tf.int32)
        imported = raw.LookupTableImportV2(table_handle=table, keys=keys, values=values)
        return after(imported, lambda: raw.LookupTableFindV2(table_handle=table, keys=["a", "b", "c"], default_value=defaults))

    yield graph(replaced, ["a", "b", "a"], [1, 2, 3], [-1, -2, -3]).then(["c"], [4], [-4, -5, -6]).then(NOTHING, [], [7, 8, 9])

    def restored(queries: tf.Tensor) -> Any:
        table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, [0.0, 0.0], name="vectors")
        dense = tf.lookup.experimental.DenseHashTable(tf.string, tf.int64, -1, "", "gone", initial_num_buckets=8, name="dense")
        steps = [table.insert(["a", "b"], [[1.0, 2.0], [3.0, 4.0]]), dense.insert(["a", "c", "d"], tf.constant([5, 6, 7], tf.int64))]
        removed = after(steps, lambda: dense.remove(tf.constant(["d"])))
        tf.compat.v1.Variable(after(removed, lambda: tf.identity(0)))  # Its initializer fills the tables before they are saved.
        return table.lookup(queries), dense.lookup(queries), dense.size()

    yield graph(restored, ["a", "b", "c", "d"])


def dense_tables() -> Iterator[Case]:
    def dense(empty: Any, deleted: Any, default: Any, shows_buckets: bool = False) -> Callable[..., Any]:
        default = array(default)

        def make() -> tf.Tensor:
            attributes = {"value_dtype": tf.as_dtype(default.dtype), "value_shape": default.shape, "initial_num_buckets": 8}
            return raw.MutableDenseHashTableV2(empty_key=empty, deleted_key=deleted, **attributes)

        def buckets(table: tf.Tensor, keys: tf.DType, values: tf.DType) -> Any:
            return raw.LookupTableExportV2(table_handle=table, Tkeys=keys, Tvalues=values) if shows_buckets else ()

        return changing(make, default, buckets)

    def longs(values: Any) -> Any:
        return array(values, "int64")

    case = graph(dense("", "gone", -1.0), ["a", "b"], [1.0, 2.0], ["z"]).then(list("cdefghijk"), sample("float32", 9), ["a", "c"])
    yield case.then([""], [1.0], ["b"]).rejected().then(["b"], [5.0], ["gone"]).rejected()
    yield graph(dense("", "gone", -1.0, True), ["a", "b", "skerry", "島"], [1.0, 2.0, 3.0, 4.0], ["z"])
    yield graph(dense(longs(-1), longs(-2), longs([0, 0]), True), longs([3, 11, 19, -5]), sample("int64", 4, 2), longs([0]))
    yield graph(dense(longs(-1), longs(-2), 0.5, True), longs(range(0, 40, 4)), sample("float32", 10), longs([1]))
    pairs = graph(dense(longs([0, 0]), longs([0, 1]), 0.5, True), longs([[1, 2], [0, 2], [2, 1]]), [1.0, 2.0, 3.0], longs([[7, 7]]))
    yield pairs.then([[1, 2, 3]], [1.0], [[7, 7, 7]]).rejected()
    yield graph(dense(["", ""], ["", "x"], longs(0), True), [["a", "bc"], ["ab", "c"]], longs([1, 2]), [["abc", ""]])
    yield graph(dense("", "", 0.0), ["a"], [1.0], ["b"]).rejected()

"""Random numbers. Given any seed, they are TensorFlow's very own, run after run."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from harness import FLOATS, Case, const, floats, graph, ints, op, sample

KEY, COUNTER = np.uint64([0x0123456789ABCDEF]), np.uint64([2**64 - 2, 5])  # The counter carries.
SEEDS = {"seed": 7, "seed2": -11}


def cases() -> Iterator[Case]:
    yield from reals()
    yield from integers()
    yield from choices()
    yield from unseeded()
    for seed in ([1, 2], [-1, -2], np.int64([2**40, -(2**50)])):
        yield op("StatelessRandomGetKeyCounter", seed)
    yield op("StatelessRandomGetKeyCounterAlg", const([0, 0]))
    yield op("StatelessRandomGetAlg")
    yield op("StatelessRandomGetKeyCounter", [1, 2, 3]).rejected()
    yield graph(lambda x, seed: tf.nn.experimental.stateless_dropout(x, 0.4, seed), floats(3, 5), [3, 4], name="stateless_dropout")
    yield graph(lambda seed: tf.random.experimental.stateless_split(seed, 3), [3, 4], name="stateless_split")
    yield graph(two_sequences_in_a_loop, 0.0).then(0.0)


def two_sequences_in_a_loop(total: tf.Tensor) -> tf.Tensor:
    def draw() -> tf.Tensor:
        return tf.raw_ops.RandomUniform(shape=tf.constant([], tf.int32), dtype=tf.float32, **SEEDS)

    return tf.while_loop(lambda _: True, lambda x: x + draw() + 10 * draw(), [total], maximum_iterations=3, parallel_iterations=1)


def reals() -> Iterator[Case]:
    for stateful, stateless in (("RandomUniform", "RandomUniform"), ("RandomStandardNormal", "RandomNormal"), ("TruncatedNormal",) * 2):
        for dtype in FLOATS:
            yield op(f"Stateless{stateless}", const([3, 7]), [1, -2], dtype=dtype)
            yield op(f"Stateless{stateless}V2", [21], KEY, COUNTER, 1, dtype=dtype)
            yield op(stateful, [2, 3], dtype=dtype, **SEEDS).then([0, 3]).then([1, 9])
        yield op(f"Stateless{stateless}", const([700]), const([5, 6], "int64"))
        yield op(f"Stateless{stateless}", const([], "int64"), [5, 6])
        yield op(f"Stateless{stateless}V2", const([2, 0]), KEY, COUNTER, const(3))
        yield op(stateful, const([4]), dtype="float32", seed2=1).then().then()
        yield op(f"Stateless{stateless}", [2, -1], [5, 6]).rejected()
        yield op(f"Stateless{stateless}", const([2]), [5]).rejected()
        yield op(f"Stateless{stateless}V2", const([2]), KEY, COUNTER, 2).rejected()


def integers() -> Iterator[Case]:
    for dtype in ("int32", "int64"):
        for low, high in np.array([(0, 10), (-5, -4), (np.iinfo(dtype).min, np.iinfo(dtype).max)], dtype):
            yield op("StatelessRandomUniformInt", const([9]), [1, 2], low, high)
            yield op("StatelessRandomUniformIntV2", [3, 3], KEY, COUNTER, const(1), const(low), const(high))
            yield op("RandomUniformInt", const([5]), low, high, **SEEDS).then(low, high)
    for dtype in ("int32", "int64", "uint32", "uint64"):
        yield op("StatelessRandomUniformFullInt", const([7]), [1, 2], dtype=dtype)
        yield op("StatelessRandomUniformFullIntV2", [7], KEY, COUNTER, 3, dtype=dtype)
    yield op("RandomUniformInt", [0], 3, 3, **SEEDS)
    yield op("RandomUniformInt", [2], 3, 3).rejected()
    yield op("StatelessRandomUniformInt", [2], [1, 2], 4, 3).rejected()
    yield op("StatelessRandomUniformInt", [2], [1, 2], [0, 0], [3, 3]).rejected()


def choices() -> Iterator[Case]:
    for dtype in FLOATS:
        yield op("StatelessMultinomial", floats(3, 5, dtype=dtype), const(7), [1, 2])
    masked = np.float32([[0, -np.inf, 1], [np.nan, 900, 900], [np.inf, 0, 0], [-np.inf] * 3])
    yield op("StatelessMultinomial", masked, 6, [1, 2], output_dtype="int32").then(masked, 0, [1, 2])
    yield op("Multinomial", floats(2, 6), 5, **SEEDS).then(floats(2, 6), 0).then(floats(3, 6), 4)
    yield op("Multinomial", floats(2, 0), 1).rejected()
    yield op("Multinomial", floats(2, 3), -1).rejected()
    yield op("Multinomial", floats(3), 1).rejected()
    for value in (ints(20), floats(5, 2), sample("string", 6), floats(), floats(1, 3), floats(0, 2)):
        yield op("StatelessShuffle", value, KEY, COUNTER, const(1))
        yield op("RandomShuffle", value, **SEEDS).then(value)
    yield op("RandomShuffle", ints(6, 1), **SEEDS).then(ints(9, 0)).then(ints(1, 4)).then(ints(5, 2)).then(ints(7, 1))


def unseeded() -> Iterator[Case]:
    for name in ("RandomUniform", "RandomStandardNormal", "TruncatedNormal"):
        yield op(name, [2, 3], dtype="float32").random()
    yield op("RandomUniformInt", const([4]), 0, 9).random()
    yield op("Multinomial", floats(2, 3), 4).random()
    yield op("RandomShuffle", floats(4, 2)).random()
    yield graph(moments_are_near_those_of_the_distributions)
    yield graph(twins_and_runs_differ).then()


def moments_are_near_those_of_the_distributions() -> list[tf.Tensor]:
    """The margin is ten standard errors or more."""
    expected = ((tf.random.uniform, 0.5, 1 / 12), (tf.random.normal, 0.0, 1.0), (tf.random.truncated_normal, 0.0, 0.7737))
    return [tf.abs(tf.stack(tf.nn.moments(draw([50_000]), [0])) - [mean, variance]) < 0.07 for draw, mean, variance in expected]


def twins_and_runs_differ() -> list[tf.Tensor]:
    first, second = (tf.random.uniform([4], dtype=tf.float64) for _ in range(2))
    earlier = tf.Variable(tf.zeros([4], tf.float64))
    changed = tf.not_equal(earlier.read_value(), first)
    with tf.control_dependencies([changed]), tf.control_dependencies([earlier.assign(first)]):
        return [tf.identity(changed), tf.not_equal(first, second)]

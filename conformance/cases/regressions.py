"""The parts of random graphs that once gave wrong answers."""

from collections.abc import Iterator

import tensorflow as tf

from harness import Case, graph, noise


def padded_last_channel(x: tf.Tensor) -> tf.Tensor:
    _, last = tf.split(tf.nn.relu6(x), [3, -1], -1)
    return tf.nn.depthwise_conv2d(tf.pad(last, [[0, 0], [1, 1], [0, 1], [0, 0]]), noise(1, 2, 2, 1, 1), [1, 1, 1, 1], "SAME")


def transposed_single_channel(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.conv2d(tf.transpose(x * -2, [2, 1, 0, 3]), noise(2, 7, 7, 1, 1, scale=0.14), 1, "SAME")


def cases() -> Iterator[Case]:
    yield graph(padded_last_channel, noise(3, 1, 2, 63, 4))
    yield graph(transposed_single_channel, noise(4, 8, 9, 6, 1))

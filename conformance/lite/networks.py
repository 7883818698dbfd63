"""Random networks, of the ops that the converter can also quantize to int8."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

MOST_ELEMENTS = 2000
LEAST_RANGE = 0.05  # LiteRT aborts on the scales that a tensor with no range is given.


class Network:
    """Builds the same graph whenever it is called. Every tensor in it is a batch of images."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.__name__ = f"network_{seed}"
        self.rng = np.random.default_rng(seed)
        self.feed = self.floats(self.pick(1, 1, 2), self.between(3, 10), self.between(3, 10), self.pick(1, 3, 4, 8, 17))
        self.made: list[tf.Tensor] = []
        self.is_kept: dict[int, bool] = {}
        self(tf.constant(self.feed))  # This eager run decides which steps are kept.

    def __call__(self, x: tf.Tensor) -> list[tf.Tensor]:
        self.rng, self.made = np.random.default_rng([self.seed, 1]), [x]
        steps = [self.convolve] * 3 + [self.combine, self.activate, self.move] * 2 + [self.pool, self.reduce, self.multiply, self.resize]
        for step in range(self.between(4, 10)):
            y = self.pick(*steps)(self.made[-1])
            if step not in self.is_kept:
                self.is_kept[step] = y.shape.num_elements() <= MOST_ELEMENTS and np.ptp(y) > LEAST_RANGE
            if self.is_kept[step]:
                self.made.append(y)
        return [self.made[-1], self.made[len(self.made) // 2]] if len(self.made) > 3 else [self.convolve(self.made[-1])]

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def floats(self, *shape: int, terms: int = 1) -> np.ndarray:
        """Values that keep a sum of that many products near 1."""
        return (self.rng.uniform(-2, 2, shape) / np.sqrt(terms)).astype(np.float32)

    def window(self, x: tf.Tensor) -> list[int]:
        return [self.between(1, min(size, 3)) for size in x.shape[1:3]]

    def convolve(self, x: tf.Tensor) -> tf.Tensor:
        (batch, height, width, channels), window, outputs = x.shape, self.window(x), self.between(1, 20)
        stride, padding, taps = self.pick(1, 1, 2), self.pick("SAME", "VALID"), window[0] * window[1]
        match self.between(0, 5):
            case 0 | 1:
                y = tf.nn.depthwise_conv2d(
                    x, self.floats(*window, channels, self.pick(1, 1, 2), terms=taps), [1, stride, stride, 1], padding
                )
            case 2:
                shape = [batch, height * stride, width * stride, outputs]
                y = tf.nn.conv2d_transpose(x, self.floats(*window, outputs, channels, terms=taps * channels), shape, stride, "SAME")
            case 3:
                y = tf.nn.conv2d(x, self.floats(*window, channels, outputs, terms=taps * channels), 1, "SAME", dilations=2)
            case _:
                y = tf.nn.conv2d(x, self.floats(*window, channels, outputs, terms=taps * channels), stride, padding)
        return self.pick(tf.identity, tf.nn.relu, tf.nn.relu6)(y + self.floats(y.shape[-1]))

    def combine(self, x: tf.Tensor) -> tf.Tensor:
        earlier = [y for y in self.made[:-1] if y.shape == x.shape]
        y = self.pick(*earlier, self.floats(x.shape[-1]), tf.reduce_mean(x, [1, 2], keepdims=True), tf.sigmoid(x))
        return self.pick(tf.add, tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum, tf.math.squared_difference)(x, y)

    def activate(self, x: tf.Tensor) -> tf.Tensor:
        slopes = self.floats(x.shape[-1])
        activations: list[Callable[[tf.Tensor], tf.Tensor]] = [
            *(
                tf.nn.relu,
                tf.nn.relu6,
                tf.nn.leaky_relu,
                tf.nn.gelu,
                tf.nn.silu,
                tf.tanh,
                tf.sigmoid,
                tf.abs,
                tf.nn.softmax,
                tf.nn.log_softmax,
            ),
            lambda x: x * tf.nn.relu6(x + 3) * (1 / 6),
            lambda x: tf.nn.relu(x) + -slopes * tf.nn.relu(-x),
            lambda x: tf.exp(tf.tanh(x)),
            lambda x: tf.math.rsqrt(tf.abs(x) + 0.5),
            lambda x: tf.math.log(tf.abs(x) + 0.5),
        ]
        return self.pick(*activations)(x)

    def move(self, x: tf.Tensor) -> tf.Tensor:
        axis = self.between(1, 3)
        paddings = [[0, 0], *([self.between(0, 1), self.between(0, 1)] for _ in range(3))]
        moves = [
            lambda: tf.transpose(x, [0, *(1 + self.rng.permutation(3))]),
            lambda: tf.reshape(x, [x.shape[0], x.shape[2], x.shape[3], x.shape[1]]),
            lambda: tf.pad(x, paddings, self.pick("CONSTANT", "SYMMETRIC")),
            lambda: tf.concat([x, self.pick(tf.tanh, tf.sigmoid, tf.abs)(x)], axis),
            lambda: x[:, ::2, x.shape[2] // 2 :],
            lambda: tf.gather(x, self.rng.integers(x.shape[axis], size=3), axis=axis),
            lambda: tf.stack(tf.unstack(x, axis=1), axis),
            lambda: tf.nn.depth_to_space(tf.concat([x] * 4, 3), 2),
        ]
        return self.pick(*moves)()

    def pool(self, x: tf.Tensor) -> tf.Tensor:
        return self.pick(tf.nn.max_pool2d, tf.nn.avg_pool2d)(x, self.window(x), self.between(1, 2), self.pick("SAME", "VALID"))

    def reduce(self, x: tf.Tensor) -> tf.Tensor:
        return self.pick(tf.reduce_mean, tf.reduce_max, tf.reduce_min)(x, self.pick([1, 2], [1], [2], [3]), keepdims=True)

    def multiply(self, x: tf.Tensor) -> tf.Tensor:
        channels = x.shape[-1]
        if self.between(0, 2):
            return tf.tensordot(x, self.floats(channels, self.between(1, 20), terms=channels), 1)
        return tf.matmul(tf.tanh(x), x, transpose_b=True) / np.sqrt(channels)

    def resize(self, x: tf.Tensor) -> tf.Tensor:
        resize = self.pick(tf.compat.v1.image.resize_bilinear, tf.compat.v1.image.resize_nearest_neighbor)
        sampling = self.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
        return resize(x, [self.between(1, 12), self.between(1, 12)], **sampling)

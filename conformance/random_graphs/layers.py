"""Moves that make the heavy layers of networks, with the tails that a compiler folds into them."""

import math

from random_graphs.arithmetic import ACTIVATIONS, partner
from random_graphs.program import Value
from random_graphs.scope import Scope


def weights(s: Scope, *shape: int | None) -> str:
    return s.constant(*shape, scale=math.prod(size or 1 for size in shape[:-1]) ** -0.5)


def add_tail(s: Scope, y: Value) -> None:
    for _ in range(s.choose(0, 1, 2, 2, 3, 4)):
        channels = y.shape[-1] if y.rank and y.shape[-1] else 1
        bias, scale = s.constant(channels), s.constant(channels, scale=0.5, offset=s.choose(0, 1))
        statistics = f"{s.constant(channels)}, {s.constant(channels, scale=0.1, offset=1)}"
        options = (
            f"tf.nn.bias_add({y}, {bias})",
            f"{y} {s.choose('+', '-')} {bias}",
            f"{y} * {s.choose(scale, 0.5, -2)}",
            f"tf.nn.batch_normalization({y}, {statistics}, {bias}, {scale}, 1e-3)",
            f"tf.compat.v1.nn.fused_batch_norm({y}, {scale}, {bias}, {statistics}, is_training=False)[0]" if y.rank == 4 else f"-{y}",
            f"{y} + {s.choose(*(v for v in s.values if v.is_like(y)))}",
            f"{y} {s.choose('+', '*')} {partner(s, y)}",
        )
        y = s.add(s.choose(*ACTIVATIONS).format(y) if s.chance(0.35) else s.choose(*options))


def dense(s: Scope) -> None:
    x = s.pick(ranks=range(2, 5))
    depth, units = x.shape[-1], s.choose(x.shape[-1], s.size(), s.size())
    heads = s.choose(2, 3, 4)
    options = (
        f"tf.matmul({x}, {weights(s, depth, units)})",
        f"tf.matmul({x}, {weights(s, depth, units)})",
        f"tf.matmul({x}, {weights(s, depth, units)}.T, transpose_b=True)",
        f"tf.matmul({weights(s, depth, units)}, {x}, transpose_a=True, transpose_b=True)",
        f"tf.tensordot({x}, {weights(s, depth, units)}, 1)",
        f"tf.einsum('...d,dhk->...hk', {x}, {s.constant(depth, heads, s.size(), scale=(depth or 1) ** -0.5)})",
    )
    add_tail(s, s.add(s.choose(*options)))


def product(s: Scope) -> None:
    """Multiply two computed matrices, as attention does."""
    x = s.pick(ranks=range(2, 5))
    other = s.pick(like=x)
    options = (
        f"tf.matmul({x}, {other}, transpose_b=True)",
        f"tf.matmul({x}, {other}, transpose_a=True)",
        f"tf.matmul({x}, {s.pick(ranks=range(2, 5))})",
        f"tf.einsum('bqhd,bkhd->bhqk', {x}, {other})" if x.rank == 4 else f"tf.einsum('...ij,...ij->...i', {x}, {other})",
    )
    scores = s.add(f"{s.choose(*options)} * 0.125")
    if s.chance(0.4):
        scores = s.add(f"tf.matmul({s.add(f'tf.nn.softmax({scores})')}, {s.pick(like=x)})")
    add_tail(s, scores)


def images(s: Scope) -> Value:
    """Return a value of rank 4, at times with the explicit padding that Keras puts before a stride."""
    x = s.pick(ranks=[4])
    if s.chance(0.25):
        return s.add(f"tf.pad({x}, {[[0, 0], *([s.choose(0, 1, 1, 3), s.choose(0, 1, 1, 2)] for _ in range(2)), [0, 0]]})")
    return x


def window(s: Scope) -> tuple[int, int]:
    side = s.choose(1, 2, 3, 3, 3, 5, 7)
    return (side, side if s.chance(0.7) else s.choose(1, 2, 3, 4))


def padding(s: Scope) -> str:
    return repr(s.choose("SAME", "SAME", "VALID"))


def convolution(s: Scope) -> None:
    x = images(s)
    channels = x.shape[-1] or 1
    groups = s.choose(1, *(n for n in (2, 3, 4) if channels % n == 0)) if s.chance(0.15) else 1
    filters = weights(s, *s.choose((1, 1), window(s), window(s)), channels // groups, s.choose(channels, s.size() * groups))
    strides = s.choose([1, 1], [1, 1], [1, 1], [2, 2], [2, 1], [1, 3])
    dilations = s.choose([1, 1], [1, 1], [1, 1], [2, 2], [1, 3]) if strides == [1, 1] else [1, 1]
    edges = padding(s) if s.chance(0.9) else [[0, 0], [1, 2], [0, 1], [0, 0]]
    add_tail(s, s.add(f"tf.nn.conv2d({x}, {filters}, {strides}, {edges}, dilations={dilations})"))


def depthwise(s: Scope) -> None:
    x = images(s)
    filters = s.constant(*window(s), x.shape[-1], s.choose(1, 1, 1, 1, 2, 3), scale=0.3)
    stride = s.choose(1, 1, 2)
    dilations = s.choose(None, None, None, [2, 2]) if stride == 1 else None
    add_tail(s, s.add(f"tf.nn.depthwise_conv2d({x}, {filters}, {[1, stride, stride, 1]}, {padding(s)}, dilations={dilations})"))


def sequence_convolution(s: Scope) -> None:
    x = s.pick(ranks=[3])
    add_tail(s, s.add(f"tf.nn.conv1d({x}, {weights(s, s.choose(1, 2, 3, 5), x.shape[-1], s.size())}, {s.choose(1, 1, 2)}, {padding(s)})"))


def upsample(s: Scope) -> None:
    x, filters = s.pick(ranks=[4]), s.size()
    doubled = f"tf.shape({x})[1] * 2, tf.shape({x})[2] * 2"
    kernel = s.constant(*window(s), filters, x.shape[-1], scale=0.2)
    transposed = f"tf.nn.conv2d_transpose({x}, {kernel}, [tf.shape({x})[0], {doubled}, {filters}], 2)"
    resized = f"tf.image.resize({x}, [{s.choose(doubled, '5, 9')}], {s.choose('bilinear', 'nearest')!r})"
    add_tail(s, s.add(s.choose(transposed, resized, f"tf.nn.depth_to_space({x}, 2)")))


def pool(s: Scope) -> None:
    x = images(s)
    add_tail(s, s.add(f"tf.nn.{s.choose('max', 'avg')}_pool2d({x}, {list(window(s))}, {s.choose(1, 2, 2, [2, 1], 3)}, {padding(s)})"))


def squeeze_and_excite(s: Scope) -> None:
    x = s.pick(ranks=[4])
    means = s.add(f"tf.reduce_mean({x}, [1, 2], keepdims=True)")
    gates = s.add(f"tf.sigmoid(tf.nn.conv2d({means}, {weights(s, 1, 1, x.shape[-1], x.shape[-1])}, 1, 'SAME'))")
    s.add(f"{x} * {gates}")

"""Moves that rearrange elements, and compute shapes."""

from random_graphs.program import Value
from random_graphs.scope import Scope


def size_of(s: Scope, x: Value, axis: int) -> str:
    return str(x.shape[axis]) if x.shape[axis] and s.chance(0.8) else f"tf.shape({x})[{axis}]"


def any_value(s: Scope) -> Value:
    return s.pick(None if s.chance(0.2) else "float32")


def transpose(s: Scope) -> None:
    x = any_value(s)
    s.add(f"tf.transpose({x}, {s.rng.sample(range(x.rank), x.rank)})")


def reshape(s: Scope) -> None:
    """Merge two axes, split one, or add or drop one of size 1."""
    x = any_value(s)
    axis = s.axis(x) % x.rank
    sizes = [size_of(s, x, i) for i in range(x.rank)]
    factor = s.choose(1, *(n for n in (2, 3, 4, 8, 16) if (x.shape[axis] or 1) % n == 0))
    split = [*sizes[:axis], *s.rng.sample([str(factor), "-1"], 2), *sizes[axis + 1 :]]
    merged = [*sizes[:axis], s.choose("-1", " * ".join(sizes[axis : axis + 2])), *sizes[axis + 2 :]]
    if s.chance(0.7):
        s.add(f"tf.reshape({x}, [{', '.join(s.choose(split, merged))}])")
    else:
        s.add(f"tf.squeeze({x}, {axis})" if x.shape[axis] == 1 else f"tf.expand_dims({x}, {s.choose(axis, -1)})")


def index(s: Scope) -> None:
    x = any_value(s)
    pieces = (":", ":", ":", "1:", ":-1", "::2", "1::2", "::-1", "-2::-3", ":3", "2:18", "-8:", "0", "-1", "None")
    chosen = [s.choose(*pieces) for _ in range(s.rng.randint(1, max(x.rank, 1)))]
    s.add(f"{x}[{', '.join(s.choose([], ['...']) + chosen)}]")


def join(s: Scope) -> None:
    x = any_value(s)
    axis = s.axis(x)
    fits = [v for v in s.values if v.dtype == x.dtype and v.rank == x.rank and sum(map(lambda a, b: a != b, v.shape, x.shape)) <= 1]
    parts = [x, *(s.choose(s.pick(like=x), s.choose(*fits)) for _ in range(s.rng.randint(1, 3)))]
    s.add(f"tf.{s.choose('concat', 'concat', 'stack')}([{', '.join(map(str, s.rng.sample(parts, len(parts))))}], {axis})")


def split(s: Scope) -> None:
    x = any_value(s)
    axis = s.axis(x)
    size = x.shape[axis] or 0
    if size in (2, 3) and s.chance(0.5):
        s.add(f"tf.unstack({x}, {size}, {axis})")
    else:
        s.add(f"tf.split({x}, {s.choose([s.choose(1, 3, 8), -1], *(n for n in (2, 3, 4) if size % n == 0))}, {axis})")


def pad(s: Scope) -> None:
    x = s.pick()
    amounts = [[s.choose(0, 0, 1, 2), s.choose(0, 0, 1, 2)] for _ in x.shape]
    s.add(f"tf.pad({x}, {amounts}{s.choose('', '', ', constant_values=0.5', ', mode={!r}'.format(s.choose('REFLECT', 'SYMMETRIC')))})")


def repeat(s: Scope) -> None:
    x = any_value(s)
    tiled = f"tf.tile({x}, {[s.choose(1, 1, 2, 3) for _ in x.shape]})"
    s.add(s.choose(tiled, f"tf.broadcast_to({x}, tf.shape({s.pick()}))", f"tf.repeat({x}, 2, {s.axis(x)})"))


def reorder(s: Scope) -> None:
    x = any_value(s)
    axis = s.axis(x)
    rows = [s.rng.randrange(max(x.shape[axis] or 0, 1)) for _ in range(s.choose(1, 2, 4, 8))]
    gathered = f"tf.gather({x}, {s.choose(rows, rows[0], [rows, rows])}, axis={axis})"
    s.add(s.choose(gathered, gathered, f"tf.reverse({x}, [{axis}])", f"tf.roll({x}, {s.choose(1, -3)}, {axis})"))


def from_shape(s: Scope) -> None:
    x = s.pick()
    positions = f"{x} + tf.cast(tf.range(tf.shape({x})[-1]), tf.float32) / 16"
    s.add(s.choose(positions, f"tf.fill(tf.shape({x}), 0.25)", f"{x} / tf.cast(tf.size({x}) + 1, tf.float32) ** 0.5"))


def filter_rows(s: Scope) -> None:
    """The shape of the result depends on data."""
    x = s.pick(ranks=range(1, 5))
    kept = s.add(f"{x}[:{', 0' * (x.rank - 1)}] > -0.3")
    s.add(s.choose(f"tf.boolean_mask({x}, {kept})", f"tf.gather({x}, tf.where({kept})[:, 0])"))

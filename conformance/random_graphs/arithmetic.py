"""Moves that compute element by element, or along an axis."""

from random_graphs.program import Value
from random_graphs.scope import Scope

ACTIVATIONS = (
    *(f"tf.nn.{name}({{0}})" for name in ("relu", "relu", "relu6", "elu", "selu", "softplus", "softsign", "silu", "gelu")),
    "tf.tanh({0})",
    "tf.sigmoid({0})",
    "{0} * tf.sigmoid({0})",
    "{0} * tf.nn.relu6({0} + 3) / 6",
    "tf.nn.gelu({0}, approximate=True)",
    "tf.nn.leaky_relu({0}, 0.1)",
    "tf.clip_by_value({0}, -0.5, 0.75)",
)
UNARY = (
    *(f"tf.math.{name}({{0}})" for name in ("abs", "negative", "square", "exp", "expm1", "erf", "sin", "cos", "atan", "sign")),
    *(f"tf.math.{name}({{0}})" for name in ("floor", "ceil", "round", "log_sigmoid")),
    *(f"tf.math.{name}(tf.abs({{0}}) + 0.5)" for name in ("sqrt", "rsqrt", "log", "log1p", "reciprocal")),
    *("{0} ** 2", "{0} ** 3", "(tf.abs({0}) + 0.5) ** -0.7", "{0} * 1", "{0} + 0", "{0} * 0", "0 - {0}", "{0} / 3", "1 - {0}"),
    *("tf.identity({0})", "tf.stop_gradient({0})", "tf.zeros_like({0})", "tf.ones_like({0})"),
    "tf.cast(tf.cast({0}, tf.float64) * 1.5, tf.float32)",
)
BINARY = (
    *(f"tf.math.{name}({{0}}, {{1}})" for name in ("add", "add", "subtract", "multiply", "multiply", "maximum", "minimum")),
    "tf.math.squared_difference({0}, {1})",
    "tf.math.divide({0}, tf.abs({1}) + 0.5)",
    "tf.math.divide_no_nan({0}, tf.round({1}))",
    "tf.add_n([{0}, {1}, {0}])",
)
INTEGER = ("{0} + {1}", "{0} - {1}", "{0} * {1}", "tf.maximum({0}, {1})", "{0} // (tf.abs({1}) + 1)", "{0} % 3", "-{0}", "{0} // -2")


def partner(s: Scope, x: Value) -> str:
    """Return an operand that may broadcast with x."""
    if s.chance(0.5):
        other = s.pick(like=x) if s.chance(0.5) else s.pick()
        return str(s.choose(*(v for v in s.values if v.is_like(other))))
    shape = [size if size and s.chance(0.6) else 1 for size in x.shape[s.rng.randint(0, x.rank) :]]
    return s.constant(*[s.choose(2, 3, 17) if size == 1 and s.chance(0.08) else size for size in shape])


def unary(s: Scope) -> None:
    s.add(s.choose(*UNARY, *ACTIVATIONS).format(s.pick()))


def binary(s: Scope) -> None:
    x = s.pick()
    s.add(s.choose(*BINARY).format(*s.rng.sample([str(x), partner(s, x)], 2)))


def select(s: Scope) -> None:
    x = s.pick()
    mask = s.add(f"{x} {s.choose('>', '<', '>=', '<=')} {s.choose('0', '0.3', partner(s, x))}")
    if s.chance(0.3):
        mask = s.add(s.choose("~{0}", "{0} & {1}", "{0} | {1}", "{0} == {1}").format(mask, s.pick("bool")))
    if s.chance(0.2):
        mask = s.add(f"tf.reduce_{s.choose('any', 'all')}({mask}, {s.axis(mask)}, keepdims=True)")
    s.add(s.choose(f"tf.where({mask}, {x}, {partner(s, x)})", f"tf.where({mask}, -1.0, {x})", f"{x} * tf.cast({mask}, tf.float32)"))


def integers(s: Scope) -> None:
    x = s.pick()
    n = s.add(s.choose(f"tf.cast({x} * 3, tf.int32)", f"tf.argmax({x}, {s.axis(x)}, tf.int32)", f"tf.shape({x})[{s.axis(x)}]"))
    for _ in range(s.rng.randrange(3)):
        n = s.add(s.choose(*INTEGER).format(n, s.pick("int32")))
    table = s.constant(9, s.size())
    s.add(s.choose(f"tf.cast({n}, tf.float32) / 8", f"tf.one_hot({n}, {s.size()})", f"tf.gather({table}, {n} % 9)"))


def reduce(s: Scope) -> None:
    x = s.pick()
    axes = s.choose(s.axis(x), s.axis(x), None, sorted(s.rng.sample(range(x.rank), s.rng.randint(0, x.rank))))
    name = s.choose("sum", "sum", "mean", "mean", "max", "min", "prod", "logsumexp", "variance")
    s.add(f"tf.math.reduce_{name}({x}, {axes}, keepdims={s.chance(0.5)})")


def along_axis(s: Scope) -> None:
    x = s.pick()
    cumsum = f"tf.cumsum({{0}}, {{1}}, exclusive={s.chance(0.5)}, reverse={s.chance(0.5)})"
    softmax = "tf.nn.softmax({0}, {1})"
    options = (softmax, softmax, "tf.nn.log_softmax({0}, {1})", "tf.math.l2_normalize({0}, {1})", cumsum, "tf.sort({0}, {1})")
    s.add(s.choose(*options).format(x, s.axis(x)))


def layer_norm(s: Scope) -> None:
    x = s.pick()
    axis = s.axis(x)
    mean = s.add(f"tf.reduce_mean({x}, {axis}, keepdims=True)")
    variance = s.add(f"tf.reduce_mean(tf.math.squared_difference({x}, {mean}), {axis}, keepdims=True)")
    beta, gamma = s.constant(x.shape[-1]), s.constant(x.shape[-1], scale=0.2, offset=1)
    by_hand = f"({x} - {mean}) * tf.math.rsqrt({variance} + 1e-3) * {gamma} + {beta}"
    s.add(s.choose(by_hand, f"tf.nn.batch_normalization({x}, {mean}, {variance}, {beta}, {gamma}, 1e-3)"))

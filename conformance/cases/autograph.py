"""Python that autograph turns into graphs, saved with tf.saved_model.save."""

from collections.abc import Iterator

import tensorflow as tf

from harness import floats, ints
from user_models import Export, function, saved

Tensor = tf.Tensor
COUNT, VECTOR, MATRIX = tf.TensorSpec([], tf.int32), tf.TensorSpec([None]), tf.TensorSpec([None, None])
TEXTS = tf.TensorSpec([None], tf.string)


def collatz(n: Tensor) -> dict[str, Tensor]:
    steps, peak = 0, n
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps, peak = steps + 1, tf.maximum(peak, n)
    return {"steps": steps, "peak": peak}


def fizz_buzz(limit: Tensor) -> Tensor:
    words = tf.TensorArray(tf.string, 0, dynamic_size=True, element_shape=[])
    for i in tf.range(1, limit + 1):
        if i % 15 == 0:
            word = "FizzBuzz"
        elif i % 3 == 0 or i % 5 == 0:
            word = "Fizz" if i % 3 == 0 else "Buzz"
        else:
            word = tf.as_string(i)
        words = words.write(i - 1, word)
    return words.stack()


def sum_until_large(values: Tensor) -> Tensor:
    total = 0.0
    for value in values:
        if value < 0:
            continue
        if total > 3:
            break
        total += value
    return total


def early_return(x: Tensor) -> Tensor:
    if tf.size(x) == 0:
        return tf.zeros([1])
    if tf.reduce_max(x) > 0 and not tf.reduce_min(x) < -1:
        return x / tf.reduce_max(x)
    return x[x < 0]


def edit_distance(a: Tensor, b: Tensor) -> Tensor:
    row = tf.range(tf.size(b) + 1)
    for i in range(tf.size(a)):
        before, row = row, tf.tensor_scatter_nd_update(row, [[0]], [i + 1])
        for j in range(tf.size(b)):
            best = tf.reduce_min([row[j] + 1, before[j + 1] + 1, before[j] + tf.cast(a[i] != b[j], tf.int32)])
            row = tf.tensor_scatter_nd_update(row, [[j + 1]], [best])
    return row[-1]


def k_means(points: Tensor, rounds: Tensor) -> tuple[Tensor, Tensor]:
    centres, nearest = points[:2], tf.zeros([len(points)], tf.int32)
    for _ in tf.range(rounds):
        nearest = tf.argmin(tf.norm(points[:, None] - centres, axis=-1), 1, tf.int32)
        centres = tf.math.unsorted_segment_mean(points, nearest, 2)
    return centres, nearest


def viterbi(scores: Tensor, transitions: Tensor) -> Tensor:
    def step(state: tuple[Tensor, Tensor], row: Tensor) -> tuple[Tensor, Tensor]:
        paths = state[0][:, None] + transitions
        return row + tf.reduce_max(paths, 0), tf.argmax(paths, 0)

    best, back = tf.scan(step, scores[1:], (scores[0], tf.zeros_like(scores[0], tf.int64)))
    return tf.scan(lambda tag, pointers: pointers[tag], back, tf.argmax(best[-1]), reverse=True)


def newton_step(x: Tensor) -> Tensor:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.tanh(x) + x**3 - tf.reduce_mean(x)
    return x - y / (tf.abs(tape.gradient(y, x)) + 1)


def word_lengths(lines: Tensor) -> dict[str, Tensor]:
    words = tf.strings.split(tf.strings.regex_replace(tf.strings.lower(lines), r"[^\pL ]", ""))
    lengths = tf.strings.length(words, "UTF8_CHAR")
    return {"words": words.to_tensor(), "longest": tf.reduce_max(lengths, 1), "joined": tf.strings.reduce_join(words, 1, separator="-")}


def ragged_means(rows: tf.RaggedTensor) -> Tensor:
    return tf.reduce_sum(rows * 2, 1) / tf.cast(tf.maximum(rows.row_lengths(), 1), tf.float32)


def log_mel(wave: Tensor) -> Tensor:
    magnitudes = tf.abs(tf.signal.stft(wave, 64, 32))
    mels = magnitudes @ tf.signal.linear_to_mel_weight_matrix(6, 33, 8000)
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mels + 1e-3))


def classify_photos(files: Tensor) -> Tensor:
    def decode(file: Tensor) -> Tensor:
        image = tf.io.decode_image(file, 3, expand_animations=False)
        return tf.image.per_image_standardization(tf.image.resize_with_pad(image, 6, 6))

    return tf.math.top_k(tf.reduce_mean(tf.map_fn(decode, files, fn_output_signature=tf.float32), [1, 2]), 2).indices


def score_examples(records: Tensor) -> Tensor:
    features = tf.io.parse_example(records, {"age": tf.io.FixedLenFeature([], tf.float32, 30), "tags": tf.io.VarLenFeature(tf.string)})
    ids = tf.sparse.map_values(tf.strings.to_hash_bucket_fast, features["tags"], 5)
    return features["age"] + tf.nn.safe_embedding_lookup_sparse(tf.range(5.0)[:, None], ids)[:, 0]


class RunningMean(tf.Module):
    def __init__(self) -> None:
        self.total, self.count = tf.Variable(tf.zeros([3])), tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def observe(self, rows: Tensor) -> Tensor:
        for row in rows:
            if tf.reduce_all(tf.math.is_finite(row)):
                self.total.assign_add(row)
                self.count.assign_add(1)
        return self.mean()

    @tf.function(input_signature=[])
    def mean(self) -> Tensor:
        return tf.math.divide_no_nan(self.total, tf.cast(self.count, tf.float32))

    @tf.function(input_signature=[])
    def reset(self) -> Tensor:
        self.total.assign(tf.zeros([3]))
        return self.count.assign(0)


class GreedyDecoder(tf.Module):
    def __init__(self) -> None:
        self.words = tf.constant(["<end>", "the", "tide", "is", "out"])
        self.ids = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(self.words, tf.range(5)), 1)
        self.embedding, self.recurrence, self.readout = (tf.Variable(floats(*shape)) for shape in ((5, 4), (4, 4), (4, 5)))

    @tf.function(input_signature=[tf.TensorSpec([], tf.string), COUNT])
    def generate(self, first: Tensor, limit: Tensor) -> Tensor:
        tokens, state = self.ids.lookup(first)[None], tf.zeros([1, 4])
        while tokens[-1] != 0 and len(tokens) < limit:
            tf.autograph.experimental.set_loop_options(shape_invariants=[(tokens, tf.TensorShape([None]))])
            state = tf.tanh(state @ self.recurrence + tf.gather(self.embedding, tokens[-1]))
            tokens = tf.concat([tokens, tf.argmax(state @ self.readout, 1, tf.int32)], 0)
        return tf.strings.reduce_join(tf.gather(self.words, tokens), separator=" ")


class Regression(tf.Module):
    def __init__(self) -> None:
        self.weights, self.bias = tf.Variable(floats(3, 2)), tf.Variable(floats(2))

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def predict(self, x: Tensor) -> Tensor:
        return tf.nn.relu(x @ self.weights + self.bias)

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([None, 2])])
    def train(self, x: Tensor, y: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(self.predict(x) - y))
        for variable, gradient in zip(self.variables, tape.gradient(loss, self.variables), strict=False):
            variable.assign_sub(0.1 * gradient)
        return loss


def example(age: list[float], tags: list[bytes]) -> bytes:
    record = tf.train.Example()
    record.features.feature["tags"].bytes_list.value.extend(tags)
    if age:
        record.features.feature["age"].float_list.value.extend(age)
    return record.SerializeToString(deterministic=True)


def cases() -> Iterator[Export]:
    letters = tf.TensorSpec([None], tf.int32)
    yield function(collatz, [COUNT], [27], [1], [6])
    yield function(fizz_buzz, [COUNT], [16], [0], [3])
    yield function(sum_until_large, [VECTOR], [floats(12)], [floats(0)], [floats(3)])
    yield function(early_return, [VECTOR], [[0.5, 2]], [[]], [[-3, 1, -2]])
    yield function(edit_distance, [letters, letters], [list(b"kitten"), list(b"sitting")], [[], [1, 2]])
    yield function(k_means, [MATRIX, COUNT], [floats(9, 2), 3], [floats(4, 3), 0])
    yield function(viterbi, [tf.TensorSpec([None, 3]), tf.TensorSpec([3, 3])], [floats(6, 3), floats(3, 3)], [floats(2, 3), floats(3, 3)])
    yield function(newton_step, [VECTOR], [floats(5)], [floats(1)])
    yield function(word_lengths, [TEXTS], [["The tide, it turns!", "Två öar", ""]], [["one"]])
    yield function(ragged_means, [tf.RaggedTensorSpec([None, None])], [floats(5), [0, 2, 2, 5]], [floats(1), [0, 1]])
    yield function(log_mel, [VECTOR], [floats(200)], [floats(64)])
    photos = [tf.io.encode_png(ints(*shape, dtype="uint8", low=0, high=256)).numpy() for shape in ((5, 8, 3), (9, 4, 4))]
    yield function(classify_photos, [TEXTS], [photos], [photos[1:]])
    yield function(score_examples, [TEXTS], [[example([41], [b"a", b"b"]), example([], []), example([7], [b"c"])]])

    nan_row = [[1, 2, 3], [float("nan"), 0, 0]]
    yield saved(RunningMean(), ("mean",), ("observe", floats(4, 3)), ("observe", nan_row), ("mean",), ("reset",), ("observe", nan_row))
    yield saved(GreedyDecoder(), ("generate", "tide", 6), ("generate", "unknown", 3), ("generate", "<end>", 6))
    x, y = floats(5, 3), floats(5, 2)
    yield saved(Regression(), ("predict", x), ("train", x, y), ("train", x[:2], y[:2]), ("predict", x))

#!/usr/bin/env python3
"""Write the two small SavedModels that the Go API's examples open, and an Example as TensorFlow encodes it."""

from pathlib import Path

import tensorflow as tf

OUT = Path(__file__).parents[1] / "testdata"


class Ranker(tf.Module):
    """Scores a pair of ids by the sum of their weights."""

    def __init__(self) -> None:
        self.weights = tf.Variable([0.5, 1.0, 2.0, 4.0])

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.int32)])
    def score(self, ids: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"score": tf.reduce_sum(tf.gather(self.weights, ids), 1)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def parse(self, examples: tf.Tensor) -> dict[str, tf.Tensor]:
        ids = tf.io.parse_example(examples, {"ids": tf.io.FixedLenFeature([2], tf.int64)})["ids"]
        return self.score(tf.cast(ids, tf.int32))


class Counter(tf.Module):
    """Keeps a running total."""

    def __init__(self) -> None:
        self.total = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32)])
    def add(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"total": self.total.assign_add(x)}

    @tf.function(input_signature=[])
    def read(self) -> dict[str, tf.Tensor]:
        return {"total": self.total.read_value()}


def example() -> bytes:
    message = tf.train.Example()
    feature = message.features.feature
    feature["age"].int64_list.value.append(-41)
    feature["city"].bytes_list.value.append("Malmö".encode())
    feature["clicks"].int64_list.value.extend([1, 0, 300])
    feature["empty"].float_list.SetInParent()
    feature["member"].int64_list.value.append(1)
    feature["photo"].bytes_list.value.append(b"\xff\0")
    feature["scores"].float_list.value.extend([0.1, 2.0])
    feature["words"].bytes_list.value.extend([b"a", b"", b"bc"])
    return message.SerializeToString(deterministic=True)


if __name__ == "__main__":
    ranker, counter = Ranker(), Counter()
    tf.saved_model.save(ranker, OUT / "ranker", {"serving_default": ranker.score, "examples": ranker.parse})
    tf.saved_model.save(counter, OUT / "counter", {"serving_default": counter.add, "read": counter.read})
    (OUT / "example.pb").write_bytes(example())

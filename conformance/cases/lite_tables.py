"""Hash tables that LiteRT takes and TensorFlow would refuse."""

from collections.abc import Iterator

import tensorflow as tf

from cases.lite_converted import saved
from harness import array
from lite.case import LiteCase
from lite.convert import case_of


def cases() -> Iterator[LiteCase]:
    module = tf.Module()
    module.ids = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["isle", "reef", "TWIN"], array([4, 7, 9], "int64")), -1)
    look_up = tf.function(lambda x: (module.ids[x], module.ids.size()), autograph=False)
    model = saved(module, serving_default=look_up.get_concrete_function(tf.TensorSpec([3], tf.string, "x")))
    yield case_of("repeated_key", "float32", model.replace(b"TWIN", b"isle"), [array(["reef", "sea", "isle"])])

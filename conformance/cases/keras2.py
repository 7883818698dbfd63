"""Models that tf-keras, the Keras of TensorFlow 2.15 and before, saves with model.save."""

from collections.abc import Iterator

import tf_keras

from harness import floats
from keras_models import feed_forward
from user_models import Export, Keras

TF_KERAS = Keras(tf_keras, lambda model, folder: model.save(folder, save_format="tf"))


def cases() -> Iterator[Export]:
    nn = tf_keras.layers
    yield from feed_forward(TF_KERAS)
    yield TF_KERAS.layers([nn.LocallyConnected1D(2, 3), nn.ThresholdedReLU(0.5)], floats(2, 5, 3))

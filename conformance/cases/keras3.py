"""Models that Keras 3 exports with model.export."""

from collections.abc import Iterator

import keras

from harness import floats
from keras_models import feed_forward, recurrent
from user_models import Export, Keras


def cases() -> Iterator[Export]:
    k, nn = Keras(keras, lambda model, folder: model.export(folder)), keras.layers
    yield from feed_forward(k)
    yield from recurrent(k)
    yield k.layers([nn.RMSNormalization()], floats(2, 3, 8))
    yield k.layers([nn.Activation(name) for name in ("celu", "glu", "hard_silu", "hard_tanh", "log_softmax", "sparsemax")], floats(3, 6))
    yield k.model("GroupQueryAttention", lambda x: nn.GroupQueryAttention(3, 4, 2)(x, x, use_causal_mask=True), floats(2, 4, 6))
    yield k.layers(
        [nn.MelSpectrogram(64, 32, num_mel_bins=6), nn.MelSpectrogram(32, 16, num_mel_bins=4, power_to_db=False)], floats(2, 200)
    )

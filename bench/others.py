#!/usr/bin/env python3
"""Build models that are unlike the zoo's, to show whether its speed comes from general rules.

    others.py OUT [NAME ...]

The folders are as zoo.py makes them, for race.py.
"""

import sys
from pathlib import Path

import keras
from keras import layers

from zoo import Builder, build_all, gelu


def unet() -> keras.Model:
    """Segmentation: 3x3 convolutions, pooling, transposed convolutions and concatenated skips."""
    x = image = keras.Input((128, 128, 3), batch_size=1, name="x")
    skips = []
    for width in (16, 32, 64):
        x = layers.Conv2D(width, 3, padding="same", activation="relu")(x)
        skips.append(layers.Conv2D(width, 3, padding="same", activation="relu")(x))
        x = layers.MaxPool2D()(skips[-1])
    x = layers.Conv2D(128, 3, padding="same", activation="relu")(x)
    for skip in reversed(skips):
        x = layers.Concatenate()([layers.Conv2DTranspose(skip.shape[-1], 3, strides=2, padding="same")(x), skip])
        x = layers.Conv2D(skip.shape[-1], 3, padding="same", activation="relu")(x)
    return keras.Model(image, layers.Conv2D(5, 1)(x))


def densenet() -> keras.Model:
    """Growing concatenations, with each batch norm before its convolution."""
    image = keras.Input((128, 128, 3), batch_size=1, name="x")
    x = layers.MaxPool2D(3, 2, "same")(layers.Conv2D(48, 5, 2, "same")(image))
    for _ in range(3):
        for _ in range(4):
            y = layers.Conv2D(96, 1, activation="relu")(layers.ReLU()(layers.BatchNormalization()(x)))
            x = layers.Concatenate()([x, layers.Conv2D(24, 3, padding="same")(y)])
        x = layers.AveragePooling2D(2)(layers.Conv2D(x.shape[-1] * 3 // 4, 1)(x))
    return keras.Model(image, layers.Dense(100)(layers.GlobalAveragePooling2D()(x)))


def convnext() -> keras.Model:
    """7x7 depthwise convolutions, layer norms and GELUs on images."""
    x = image = keras.Input((128, 128, 3), batch_size=1, name="x")
    for width, patch in ((40, 4), (80, 2), (160, 2)):
        x = layers.LayerNormalization()(layers.Conv2D(width, patch, patch)(x))
        for _ in range(2):
            y = layers.LayerNormalization()(layers.DepthwiseConv2D(7, padding="same")(x))
            x = x + layers.Dense(width)(layers.Dense(4 * width, gelu)(y))
    return keras.Model(image, layers.Dense(100)(layers.GlobalAveragePooling2D()(x)))


def mixer() -> keras.Model:
    """An MLP-Mixer: dense layers across patches and across channels, with transposes between."""
    image = keras.Input((96, 96, 3), batch_size=1, name="x")
    x = layers.Reshape((144, 200))(layers.Conv2D(200, 8, 8)(image))
    for _ in range(4):
        y = layers.Permute((2, 1))(layers.LayerNormalization()(x))
        x = x + layers.Permute((2, 1))(layers.Dense(144)(layers.Dense(100, gelu)(y)))
        x = x + layers.Dense(200)(layers.Dense(600, gelu)(layers.LayerNormalization()(x)))
    return keras.Model(image, layers.Dense(100)(layers.GlobalAveragePooling1D()(x)))


def wavenet() -> keras.Model:
    """Gated, dilated, causal 1-D convolutions over sound."""
    sound = keras.Input((4000, 1), batch_size=1, name="x")
    x = layers.Conv1D(32, 2, padding="causal")(sound)
    for dilation in (1, 2, 4, 8, 16, 32, 64, 128):
        signal, gate = (layers.Conv1D(32, 2, padding="causal", dilation_rate=dilation, activation=a)(x) for a in ("tanh", "sigmoid"))
        x = x + layers.Conv1D(32, 1)(signal * gate)
    return keras.Model(sound, layers.Conv1D(8, 1)(x))


def gru() -> keras.Model:
    """A keyword spotter on eight clips: a strided 1-D convolution and a bidirectional GRU."""
    frames = keras.Input((98, 40), batch_size=8, name="x")
    x = layers.Bidirectional(layers.GRU(96))(layers.Conv1D(64, 5, 2, activation="relu")(frames))
    return keras.Model(frames, layers.Dense(12)(x))


def pyramid() -> keras.Model:
    """Grouped and dilated convolutions with odd widths, and a decoder that resizes bilinearly."""
    image = keras.Input((160, 160, 3), batch_size=1, name="x")
    fine = layers.Conv2D(36, 3, 2, "same", activation="relu")(layers.Conv2D(18, 3, 2, "same", activation="relu")(image))
    x = layers.Conv2D(72, 3, 2, "same", groups=2, activation="relu")(fine)
    x = layers.Concatenate()([layers.Conv2D(42, 3, padding="same", dilation_rate=rate, activation="relu")(x) for rate in (1, 3, 6)])
    x = layers.UpSampling2D(interpolation="bilinear")(layers.Conv2D(36, 1)(x)) + fine
    x = layers.Conv2D(21, 1)(layers.SeparableConv2D(60, 3, padding="same", activation="relu")(x))
    return keras.Model(image, layers.UpSampling2D(4, interpolation="bilinear")(x))


MODELS: dict[str, Builder] = {model.__name__: model for model in (unet, densenet, convnext, mixer, wavenet, gru, pyramid)}

if __name__ == "__main__":
    build_all(MODELS, Path(sys.argv[1]), sys.argv[2:])

#!/usr/bin/env python3
"""Train the model of `skerry demo`, which reads a digit drawn with characters, and write it to model/.

The script makes its own data: it bends the pen strokes below at random and draws them on coarse grids.
"""

import shutil
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from PIL import Image, ImageDraw

SIDE = 16

# Ways to write each digit. A stroke is a list of points "xy" on a 10 by 10 grid, with y downwards.
STROKES = [
    ["40 11 04 18 49 78 84 71 40", "00 09 89 80 00"],
    ["40 49", "22 40 49", "22 40 49, 19 79"],
    ["02 11 40 71 82 74 18 09 89", "00 80 84 04 09 89"],
    ["01 40 71 82 64 34, 64 86 78 49 08", "00 80 44 75 87 68 39 08", "00 80 89 09, 24 84"],
    ["69 60 06 86", "10 05 85, 70 79", "00 04 84, 80 89"],
    ["80 10 04 54 86 78 49 08", "80 00 04 84 89 09"],
    ["70 40 12 05 18 49 78 86 64 34 06", "80 00 09 89 84 04"],
    ["00 80 39", "00 80 54 39, 25 75", "00 80 89"],
    ["40 11 13 75 87 68 49 18 07 15 73 71 40", "00 80 89 09 00, 04 84"],
    ["83 55 25 03 11 40 71 84 77 49 19", "84 04 00 80 89 09", "83 55 25 03 11 40 71 83 69"],
]


def draw(digit: int, rng: np.random.Generator) -> Image.Image:
    rows = int(rng.integers(6, 15))
    columns = int(rows * rng.uniform(0.8, 2.2))
    slant, pen = rng.normal(0, 0.1), int(rng.integers(1, 4))
    canvas = Image.new("L", (columns * 3, rows * 3))
    for stroke in rng.choice(STROKES[digit]).split(","):
        points = np.array([[int(x), int(y)] for x, y in stroke.split()]) / [8, 9]
        points += rng.normal(0, 0.035, points.shape)
        points[:, 0] += slant * (0.5 - points[:, 1])
        for shift in range(pen):  # A pen is one row high, and up to three characters wide.
            ImageDraw.Draw(canvas).line([((x + 1) * columns + shift, (y + 1) * rows) for x, y in points], fill=255)
    return canvas


def pixels(drawing: Image.Image) -> np.ndarray:
    """Stretch the ink over the model's input, as Pixels in demo.go does. A narrow drawing stays narrow."""
    ink = drawing.crop(drawing.getbbox())
    margin = max(0, ink.height * 2 // 3 - ink.width + 1) // 2
    stretched = ink.crop((-margin, 0, ink.width + margin, ink.height)).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    return np.asarray(stretched, np.float32)[..., None] / 255


def main() -> None:
    keras.utils.set_random_seed(1)
    rng = np.random.default_rng(1)
    digits = rng.integers(0, 10, 30_000)
    images = np.stack([pixels(draw(digit, rng)) for digit in digits])

    model = keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 1)),
            layers.Conv2D(16, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(16, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(32, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(images, digits, batch_size=64, epochs=4, validation_split=0.1, verbose=2)

    folder = Path(__file__).parent / "model"
    shutil.rmtree(folder, ignore_errors=True)
    archive = keras.export.ExportArchive()
    archive.track(trained := keras.Model(model.inputs, model.outputs[0]))  # Leaves the optimizer's state behind.
    spec = tf.TensorSpec((None, SIDE, SIDE, 1), tf.float32, "image")
    archive.add_endpoint("serving_default", lambda image: {"probabilities": trained([image])}, [spec])
    archive.write_out(str(folder), verbose=False)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Draw the digits in testdata/digits/, which the manual's examples give to the demo's model."""

from pathlib import Path

import numpy as np
from PIL import Image
from train import draw, pixels

OUT = Path(__file__).parents[2] / "testdata/digits"

if __name__ == "__main__":
    rng = np.random.default_rng(2)
    digits = np.arange(128) % 10
    images = np.stack([pixels(draw(digit, rng)) for digit in digits])
    OUT.mkdir(exist_ok=True)
    np.savez_compressed(OUT / "images.npz", image=images)
    np.savez_compressed(OUT / "labelled.npz", image=images, digit=digits)
    Image.fromarray(np.round(images[7, ..., 0] * 255).astype(np.uint8)).save(OUT / "seven.png")
    (OUT / "names.txt").write_text("zero\none\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n")

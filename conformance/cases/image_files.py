"""Reading and writing JPEG, PNG, GIF and BMP files."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

from harness import Case, const, graph, ints, op, rng

GRAY, RGB, PALETTE, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
SAMPLES = {GRAY: 1, RGB: 3, PALETTE: 1, GRAY_ALPHA: 2, RGBA: 4}


def picture(mode: str = "RGB", height: int = 19, width: int = 21) -> Image.Image:
    """Smooth colours under a little noise."""
    coarse = Image.fromarray(ints(4, 4, 3, dtype="uint8", high=256)).resize((width, height), Image.Resampling.BICUBIC)
    return Image.fromarray(np.clip(np.asarray(coarse) + rng.normal(0, 6, (height, width, 3)), 0, 255).astype("uint8")).convert(mode)


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def png(colour_type: int, depth: int, **chunks: bytes) -> bytes:
    """Random pixels, 8 by 3, of any kind that the format has. The first is all zeros."""
    rows = ints(3, 1 + depth * SAMPLES[colour_type], dtype="uint8", high=256)
    rows[:, 0] = rows[0, : 2 + depth * SAMPLES[colour_type] // 8] = 0
    palette = {"PLTE": rng.bytes(3 << depth)} if colour_type == PALETTE else {}
    parts = {
        "IHDR": struct.pack(">IIBB3x", 8, 3, depth, colour_type),
        **palette,
        **chunks,
        "IDAT": zlib.compress(rows.tobytes()),
        "IEND": b"",
    }
    tagged = [name.encode() + body for name, body in parts.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part)) for part in tagged)


def on_each(name: str, files: list[bytes], **attributes: Any) -> Case:
    case = op(name, files[0], **attributes)
    for file in files[1:]:
        case.then(file)
    return case


def cases() -> Iterator[Case]:
    yield from pngs()
    yield from jpegs()
    yield from gifs()
    yield from bmps()
    yield from encodings()
    for name in ("DecodeImage", "DecodeJpeg", "DecodePng", "DecodeGif", "DecodeBmp", "ExtractJpegShape"):
        yield op(name, b"").rejected().then(b"<html>Not found</html>").rejected()
        yield op(name, [saved(picture("L", 2, 2), "JPEG")]).rejected()
    for kind in ("PNG", "JPEG", "GIF", "BMP"):
        whole = saved(picture(), kind)
        yield op("DecodeImage", whole[:20]).rejected().then(whole[: len(whole) - 60]).rejected()
    yield op("DecodeImage", png(RGB, 8), channels=2).rejected()


def pngs() -> Iterator[Case]:
    depths = {GRAY: (1, 2, 4, 8, 16), RGB: (8, 16), PALETTE: (1, 4, 8), GRAY_ALPHA: (8, 16), RGBA: (8, 16)}
    opaque = [png(kind, depth) for kind in depths for depth in depths[kind]]
    keyed = [png(GRAY, 4, tRNS=bytes(2)), png(GRAY, 16, tRNS=bytes(2)), png(RGB, 8, tRNS=bytes(6)), png(PALETTE, 2, tRNS=b"\0\x80")]
    with_gamma = [png(RGB, 8, sRGB=b"\0"), png(RGBA, 8, gAMA=struct.pack(">I", 55555)), png(RGB, 8, gAMA=struct.pack(">I", 100000))]
    for channels in (0, 1, 3, 4):
        for dtype in ("uint8", "uint16"):
            for files in (opaque, keyed, with_gamma):
                yield on_each("DecodePng", files, channels=channels, dtype=dtype)
    yield op("DecodePng", png(RGB, 16, sRGB=b"\0"), channels=1).differs(1, "libpng turns 16-bit colours gray with a coarser table of gamma")
    yield on_each("DecodeImage", [png(RGB, 8), png(GRAY, 16)], dtype="float32")
    yield op("DecodeImage", const(saved(picture("RGBA", 5, 6), "PNG")))
    yield op("DecodeJpeg", png(RGBA, 8), channels=3, ratio=2)
    yield op("DecodeGif", png(GRAY, 8))
    yield op("DecodeBmp", png(RGB, 8)).rejected()


def jpegs() -> Iterator[Case]:
    transform = "Go's inverse cosine transform rounds differently from libjpeg's; see accuracy.md"
    colour = [saved(picture(), "JPEG", subsampling=subsampling) for subsampling in ("4:2:0", "4:2:2", "4:4:4")]
    others = [saved(picture(), "JPEG", progressive=True), saved(picture("L"), "JPEG"), saved(picture("RGB", 3, 4), "JPEG")]
    others += [saved(picture(), "JPEG", keep_rgb=True), saved(picture(), "JPEG", restart_marker_blocks=1)]
    cmyk = saved(picture("CMYK"), "JPEG")
    for channels in (0, 1, 3):
        yield on_each("DecodeJpeg", colour + others, channels=channels, dct_method="INTEGER_ACCURATE").differs(3, transform)
    yield on_each("DecodeJpeg", [*colour, cmyk]).differs(5, transform)
    yield on_each("DecodeJpeg", colour, fancy_upscaling=False, dct_method="INTEGER_ACCURATE").differs(3, transform)
    for ratio in (2, 4, 8):
        yield on_each("DecodeJpeg", colour + others, ratio=ratio).differs(
            5, "Skerry averages pixels where libjpeg shrinks blocks; see accuracy.md"
        )
    for name in ("DecodePng", "DecodeGif", "DecodeImage"):
        yield op(name, colour[0]).differs(5, transform)
    flat = saved(Image.new("RGB", (9, 5), (200, 30, 90)), "JPEG", quality=100)  # With no detail, all transforms agree.
    for dtype in ("uint8", "uint16", "float32"):
        yield op("DecodeImage", flat, dtype=dtype)
    yield op("DecodeJpeg", flat, channels=4).rejected()
    yield op("DecodeJpeg", flat, ratio=3).rejected()
    yield op("DecodeJpeg", cmyk, channels=1).rejected()

    yield (
        op("DecodeAndCropJpeg", colour[2], [3, 5, 9, 12])
        .then(colour[0], [0, 0, 19, 21])
        .then(colour[0], [5, 3, 4, 18])
        .differs(5, transform)
    )
    yield op("DecodeAndCropJpeg", colour[2], const([1, 2, 4, 3]), channels=1, ratio=2).differs(3, transform)
    for window in ([0, 0, 6, 9], [-1, 0, 2, 2], [0, 0, 0, 2], [0, 0, -1, 2], [0, 0, 2]):
        yield op("DecodeAndCropJpeg", flat, window).rejected()
    yield op("DecodeAndCropJpeg", png(RGB, 8), [0, 0, 1, 1]).rejected()
    yield on_each("ExtractJpegShape", [*colour, *others, cmyk])
    yield op("ExtractJpegShape", flat, output_type="int64")


def gifs() -> Iterator[Case]:
    first = picture("P", 6, 7)
    frames = [first.copy(), first.copy()]
    frames[0].paste(3, (2, 1, 5, 4))
    frames[1].paste(9, (0, 3, 3, 6))
    still, see_through = saved(first, "GIF"), saved(first, "GIF", transparency=first.getpixel((1, 1)), optimize=False)
    animations = [saved(first, "GIF", save_all=True, append_images=frames, disposal=disposal, loop=0) for disposal in (1, 2)]
    files = [still, see_through, saved(picture("P", 17, 17), "GIF", interlace=True, comment="hello"), *animations]
    yield on_each("DecodeGif", files)
    for expand in (False, True):
        yield on_each("DecodeImage", files, expand_animations=expand)
    for dtype in ("uint16", "float32"):
        yield op("DecodeImage", animations[0], dtype=dtype, channels=3)
    yield op("DecodePng", still).then(animations[0]).rejected()
    yield op("DecodeImage", still, channels=1).rejected()


def bmps() -> Iterator[Case]:
    files = [saved(picture(mode, 3, 5), "BMP") for mode in ("RGB", "RGBA", "L", "P")]
    files.append(files[0][:22] + struct.pack("<i", -3) + files[0][26:])  # From the top down.
    for channels in (0, 3, 4):
        yield on_each("DecodeBmp", files, channels=channels)
    for dtype in ("uint8", "uint16", "float32"):
        yield op("DecodeImage", files[0], dtype=dtype)
    yield op("DecodeBmp", files[0], channels=1).rejected()
    yield op("DecodeBmp", saved(picture("1"), "BMP")).rejected()
    yield op("DecodePng", files[0]).rejected()


def encodings() -> Iterator[Case]:
    """Compressors differ, so these compare what the files hold."""

    def encoded_and_decoded(image: tf.Tensor) -> tf.Tensor:
        return tf.io.decode_png(tf.io.encode_png(image), dtype=image.dtype)

    def last_of_a_batch(images: tf.Tensor) -> tf.Tensor:
        return tf.io.decode_png(tf.io.encode_png(images, compression=0)[1, 2])

    for channels in (1, 2, 3, 4):
        yield graph(encoded_and_decoded, ints(3, 5, channels, dtype="uint8", high=256))
        yield graph(encoded_and_decoded, ints(2, 3, channels, dtype="uint16", high=65536))
    yield graph(encoded_and_decoded, np.full((2, 2, 4), 255, "uint8"))
    yield graph(last_of_a_batch, ints(2, 3, 2, 2, 3, dtype="uint8"))
    for shape in ((2, 2, 5), (0, 2, 3), (2, 2)):
        yield op("EncodePng", ints(*shape, dtype="uint8")).rejected()
    yield op("EncodePng", ints(2, 2, 1, dtype="uint8"), compression=10).rejected()

"""Fourier transforms, the features of sound, and CTC decoders."""

import io
import wave
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from harness import Case, const, floats, graph, ints, op


def cases() -> Iterator[Case]:
    yield from complex_transforms()
    yield from real_transforms()
    yield from features()
    yield from decoders()


def spectra(*shape: int, dtype: str = "complex64") -> np.ndarray:
    return floats(*shape, dtype=dtype)


def complex_transforms() -> Iterator[Case]:
    for name in ("FFT", "IFFT"):
        for shape in ((1,), (2, 8), (2, 1, 15), (67,), (134,), (0, 4), (2, 0)):
            yield op(name, spectra(*shape))
        yield op(name, spectra(2, 12, dtype="complex128"))
        yield op(name, spectra(71, dtype="complex128"))
        yield op(name, spectra()).rejected()
        yield op(name + "2D", spectra(2, 3, 4))
        yield op(name + "2D", spectra(5, 1, dtype="complex128"))
        yield op(name + "2D", spectra(4)).rejected()
        yield op(name + "3D", spectra(2, 3, 4, 5))
        yield op(name + "3D", spectra(2, 2, 2, dtype="complex128"))


def real_transforms() -> Iterator[Case]:
    for length in (1, 2, 7, 8, 12):
        yield op("RFFT", floats(2, 12), const([length]))
        yield op("IRFFT", spectra(2, 7), const([length]))
    yield op("RFFT", floats(134), [134]).then(floats(134), [67])
    yield op("IRFFT", spectra(68), [134]).then(spectra(68), [67])
    yield op("RFFT", floats(3, 10, dtype="float64"), const([10]), Tcomplex=tf.complex128)
    yield op("IRFFT", spectra(3, 6, dtype="complex128"), const([10]), Treal=tf.float64)
    yield op("RFFT", floats(4, dtype="float64"), const([4])).rejected()
    for name, make in (("RFFT", floats), ("IRFFT", spectra)):
        yield op(name, make(0, 8), const([8]))
        yield op(name, make(2, 4), [16]).rejected()
        yield op(name, make(2, 4), [-2]).rejected()
        yield op(name, make(2, 4), [2, 2]).rejected()
        for lengths in ([4, 6], [3, 5], [1, 1]):
            yield op(name + "2D", make(2, 4, 6), const(lengths))
        for lengths in ([2, 4, 6], [3, 3, 3]):
            yield op(name + "3D", make(2, 3, 4, 6), lengths)
    yield graph(lambda x: tf.signal.stft(x, 10, 4), floats(2, 30), name="stft")
    yield graph(lambda x: tf.signal.inverse_stft(x, 8, 4), spectra(2, 3, 5), name="inverse_stft")
    yield graph(lambda x: tf.signal.dct(x, norm="ortho"), floats(2, 9), name="dct")


def wav(samples: int, channels: int, rate: int = 16000) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, 2, rate, 0, "NONE", ""))
        writer.writeframes(ints(samples, channels, dtype="int16", low=-32768, high=32768).tobytes())
    return file.getvalue()


def features() -> Iterator[Case]:
    yield op("DecodeWav", wav(9, 1)).then(wav(4, 3, 44100)).then(wav(0, 1))
    for samples, channels in ((4, 1), (9, 3), (-1, 1), (8, -1)):
        yield op("DecodeWav", wav(6, 2), desired_samples=samples, desired_channels=channels)
    tagged = wav(5, 1)
    yield op("DecodeWav", tagged[:36] + b"LIST\4\0\0\0INFO" + tagged[36:])
    for damaged in (b"", b"RIFF", wav(9, 1)[:50], b"not a sound at all, but long enough to hold a header"):
        yield op("DecodeWav", damaged).rejected()
    yield op("DecodeWav", [wav(2, 1)]).rejected()

    for window, stride in ((8, 8), (10, 3), (2, 1), (5, 9), (40, 1), (41, 1)):
        yield op("AudioSpectrogram", floats(40, 2), window_size=window, stride=stride, magnitude_squared=stride > 3)
    yield op("AudioSpectrogram", floats(40), window_size=4, stride=1).rejected()

    yield op("Mfcc", floats(2, 2, 129, low=0, high=9), 16000).then(floats(1, 1, 257, low=0), 44100).then(floats(1, 1, 65, low=0), 8000)
    yield op("Mfcc", floats(1, 2, 33, low=0), const(8000), lower_frequency_limit=0, filterbank_channel_count=6, dct_coefficient_count=6)
    yield op("Mfcc", floats(1, 2, 65, low=0), 16000, lower_frequency_limit=300, upper_frequency_limit=7600, dct_coefficient_count=10)
    yield op("Mfcc", np.zeros((1, 1, 65), "float32"), 16000)
    yield op("Mfcc", floats(1, 0, 65), 16000)
    yield op("Mfcc", floats(1, 1, 65, low=0), 4000)
    yield op("Mfcc", floats(1, 1, 65, low=0), 0).rejected()
    yield op("Mfcc", floats(1, 1, 65, low=0), 16000, filterbank_channel_count=5).rejected()
    yield op("Mfcc", floats(1, 65, low=0), 16000).rejected()


def decoders() -> Iterator[Case]:
    logits, lengths = floats(12, 4, 4), [12, 7, 0, 1]
    for merge in (False, True):
        for blank in (-1, 0, -3):
            yield op("CTCGreedyDecoder", logits, lengths, merge_repeated=merge, blank_index=blank)
        for width, paths in ((1, 1), (3, 2), (20, 4)):
            yield op("CTCBeamSearchDecoder", logits, [12, 7, 3, 1], beam_width=width, top_paths=paths, merge_repeated=merge)
    yield op("CTCGreedyDecoder", np.zeros((3, 1, 3), "float64"), [3])
    yield op("CTCGreedyDecoder", logits, [13, 1, 1, 1]).rejected()
    yield op("CTCGreedyDecoder", logits, [1, 1]).rejected()
    yield op("CTCGreedyDecoder", logits, lengths, blank_index=4).rejected()
    yield op("CTCGreedyDecoder", logits[:0], [0, 0, 0, 0]).rejected()
    yield op("CTCBeamSearchDecoder", logits, lengths, beam_width=4, top_paths=1)
    yield op("CTCBeamSearchDecoder", floats(40, 3, 9, dtype="float64", high=4), [40, 33, 25], beam_width=10, top_paths=3)
    yield op("CTCBeamSearchDecoder", np.float32([[[0, -np.inf, 1]], [[-np.inf, 0.3, 0]]]), [2], beam_width=5, top_paths=2)
    yield op("CTCBeamSearchDecoder", logits, lengths, beam_width=4, top_paths=2).rejected()
    yield op("CTCBeamSearchDecoder", logits, [5, 5, 5, 5], beam_width=2, top_paths=3).rejected()

"""The ops in .tflite files that early text models made their features with."""

from collections.abc import Iterator

from harness import floats, sample
from lite.case import LiteCase, builtin
from lite.tensors import fixed, given, result


def cases() -> Iterator[LiteCase]:
    yield from projections()
    yield from skip_grams()


def skip_grams() -> Iterator[LiteCase]:
    sentence = given(["the  quick\tbrown räv\u00a0fox\njumps over it "])
    for shorter in (False, True):
        for width, skip in ((1, 0), (2, 0), (3, 2), (7, 1), (8, 0)):
            yield builtin("SKIP_GRAM", [sentence], ngram_size=width, max_skip_size=skip, include_all_ngrams=shorter)
    yield builtin("SKIP_GRAM", [given(["a b c", "d e"])], ngram_size=2, max_skip_size=9)
    yield builtin("SKIP_GRAM", [given([""])], ngram_size=1)


def projections() -> Iterator[LiteCase]:
    sparse, dense = 1, 2
    seeds = fixed(floats(4, 7))
    for form in (sparse, dense):
        for items in (sample("int32", 5), sample("float32", 5, 9), sample("uint8", 5, 3)):
            yield builtin("LSH_PROJECTION", [seeds, given(items)], result("int32"), type=form)
            yield builtin("LSH_PROJECTION", [seeds, given(items), given(floats(5))], result("int32"), type=form)
    yield builtin("LSH_PROJECTION", [seeds, given([1, 2])], result("int32"), type=0).rejected()

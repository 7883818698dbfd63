"""Strings: their case, parts and joins, their numbers, regular expressions and hashes."""

from collections.abc import Iterator

import numpy as np

from harness import COMPLEX, FLOATS, INTEGERS, Case, array, const, edges, floats, ints, op, sample

WORDS = [["Skerry", "", " two  words\t"], ["TVÅ öar", "島々", "nul\0Inside"]]
BROKEN = [b"a\xffB", b"\xe5\xb3", b"\x80\x80x", b"Ok\xc3", b"\xed\xa0\x80Z"]
NOTHING = array([], "string")


def cases() -> Iterator[Case]:
    for table in (letters, substrings, splits, joins, ngrams, patterns, hashes, numbers_read, numbers_written, formats):
        yield from table()


def letters() -> Iterator[Case]:
    special = ["Straße", "ΟΔΥΣΣΕΥΣ ΣΑΣ Σ", "İıI", "ǅǆǄ", "ﬁnŉ", "ᾳΐ"]
    for name in ("StringLower", "StringUpper"):
        for texts in (WORDS, BROKEN, special):
            yield op(name, texts)
            yield op(name, texts, encoding="utf-8")
        yield op(name, "Scalar")
        yield op(name, NOTHING)
        yield op(name, "x", encoding="latin1").rejected()
    yield op("StringStrip", [" a b ", "\t\n\v\f\rx\r\n", "\u00a0y\u3000", "", "  ", "\0z\0"])
    for unit in ("BYTE", "UTF8_CHAR"):
        yield op("StringLength", WORDS, unit=unit)
        yield op("StringLength", BROKEN, unit=unit)


def substrings() -> Iterator[Case]:
    for unit in ("BYTE", "UTF8_CHAR"):
        yield op("Substr", WORDS, 0, 3, unit=unit)
        yield op("Substr", ["två öar", "島々です"], array(-3, "int64"), array(2, "int64"), unit=unit)
        yield op("Substr", ["två öar", "島々です", "abc"], [1, -2, 3], [100, 100, 1], unit=unit)
        yield op("Substr", "thirteen", [1, 5, 7], [3, 2, 0], unit=unit)
        yield op("Substr", [["ten", "eleven"], ["twelve", "thirteen"]], [1, 2], [2, 3], unit=unit)
        yield op("Substr", "abcdef", 2, -1, unit=unit)
        yield op("Substr", "abcdef", -6, 2, unit=unit)
        yield op("Substr", BROKEN, 1, 1, unit=unit)
        yield op("Substr", "abc", 4, 1, unit=unit).rejected()
        yield op("Substr", "abc", -4, 1, unit=unit).rejected()
    yield op("Substr", "abcdef", -2, -1)
    yield op("Substr", ["ab", "cd"], [0, 0], [1]).rejected()
    yield op("Substr", ["ab", "cd"], [0, 0, 0], [1, 1, 1]).rejected()


def splits() -> Iterator[Case]:
    lines = ["a b  c", "", "  ", " lead\ttab\n", "x,y,,z,", "a<>b<><>c", "två"]
    for separator in (" ", "", ", ", "<>"):
        yield op("StringSplit", lines, separator)
        yield op("StringSplit", lines, const(separator), skip_empty=False)
    for separator in ("", " ", ",", "<>"):
        for most in (-1, 0, 1, 2):
            yield op("StringSplitV2", lines, const(separator), maxsplit=most)
    for name in ("StringSplit", "StringSplitV2"):
        yield op(name, NOTHING, " ")
        yield op(name, ["a b"], " ").then(["c d e", "f"], " ").then([""], "")
        yield op(name, "a b", " ").rejected()
        yield op(name, ["a b"], [" ", ","]).rejected()


def joins() -> Iterator[Case]:
    yield op("StringJoin", [WORDS, "-", WORDS], separator="島")
    yield op("StringJoin", ["a", "b"])
    yield op("StringJoin", [["only"]], separator=",")
    yield op("StringJoin", ["a", NOTHING])
    yield op("StringJoin", [["a"], ["b", "c"]]).rejected()
    cube = array(np.arange(24).astype(str).reshape(2, 3, 4))
    for axes in (0, -1, [0, 1], [1, 0], [2, 0], [0, 1, 2], [-1, -2, -3], array([], "int32")):
        yield op("ReduceJoin", cube, const(axes), separator=",")
    yield op("ReduceJoin", WORDS, 1, keep_dims=True)
    yield op("ReduceJoin", NOTHING.reshape(2, 0), 1, separator=",")
    yield op("ReduceJoin", NOTHING.reshape(2, 0), 0)
    yield op("ReduceJoin", WORDS, [0, 0]).rejected()
    yield op("ReduceJoin", WORDS, 2).rejected()
    yield op("UnsortedSegmentJoin", ["", "a", "b", "", "c"], [1, 1, 0, 1, 1], 3, separator=":")
    yield op("UnsortedSegmentJoin", cube, array([1, 0], "int64"), const(2), separator=":")
    yield op("UnsortedSegmentJoin", cube, [[0, 1, 0], [2, 0, 1]], 4)
    yield op("UnsortedSegmentJoin", NOTHING, array([], "int32"), 2)
    yield op("UnsortedSegmentJoin", ["a"], [2], 2).rejected()
    yield op("UnsortedSegmentJoin", ["a"], [-1], 2).rejected()
    yield op("UnsortedSegmentJoin", ["a"], [0, 1], 2).rejected()


def ngrams() -> Iterator[Case]:
    def case(tokens: object, splits: object, widths: list[int], pads: int, keep: bool = False) -> Case:
        attributes = {"ngram_widths": widths, "pad_width": pads, "preserve_short_sequences": keep}
        return op("StringNGrams", tokens, splits, separator="|", left_pad="<", right_pad=">>", **attributes)

    tokens, rows = list("abcdefg"), [0, 4, 4, 5, 7]
    for widths in ([1], [2], [3], [1, 2, 3], [5, 2]):
        for pads in (0, 1, -1):
            yield case(tokens, rows, widths, pads)
    yield case(tokens, array(rows, "int64"), [3], 0, keep=True)
    yield case(tokens, rows, [6], 1, keep=True)
    yield case(tokens, rows, [3], 9)
    yield case(NOTHING, [0, 0, 0], [2], -1)
    yield case(tokens, [0, 9], [2], 0).rejected()
    yield case(tokens, [1, 7], [2], 0).rejected()
    yield case(tokens, [0, 5, 3, 7], [2], 0).rejected()
    yield case(tokens, rows, [0], 0).rejected()


def patterns() -> Iterator[Case]:
    texts = array(["Hello, World!!", "", "a\nb", "två  öar 12", "島", "aaa", "abab", *BROKEN], "string")
    for pattern in (".*", "(?s).*", "a|aaa", r"\w+, \w+!*", r"(?i)TVÅ.*\d+", r"\p{Han}", "[^x]+", "(ab)*", ""):
        yield op("RegexFullMatch", texts, pattern)
    yield op("StaticRegexFullMatch", WORDS, pattern="[A-Z].*")
    for pattern, rewrite in (
        (r"""[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']""", ""),
        (r"\s+", " "),
        (r"[^a-z]", "_"),
        (".", r"<\0>"),
        ("a*", "-"),
        ("", "."),
        (r"(a)(b)?", r"\2\1\\"),
        (r"^\w|\w$", "#"),
        (r"(?m)^", ">"),
        (r"\b", "|"),
        (r"[[:punct:]]+?", "."),
        ("a", r"\1"),
        ("a", r"x\q"),
    ):
        yield op("RegexReplace", texts, pattern, rewrite)
        yield op("StaticRegexReplace", texts, pattern=pattern, rewrite=rewrite, replace_global=False)
    yield op("StaticRegexReplace", WORDS, pattern="r+", rewrite="R")
    yield op("RegexReplace", "aba", "a", "c", replace_global=False).then("aba", "b", "d")
    yield op("RegexFullMatch", "a", "(").rejected()
    yield op("RegexFullMatch", "a", ["a", "b"]).rejected()
    yield op("StaticRegexReplace", "a", pattern="(?=a)", rewrite="").rejected()
    yield op("StaticRegexFullMatch", "a", pattern=r"\C").unsupported(r"Go's regular expressions lack \C, which matches one byte")


def hashes() -> Iterator[Case]:
    # Each function has its own code for several ranges of lengths.
    texts = [bytes((7 * i + length) % 256 for i in range(length)) for length in (*range(20), 31, 32, 33, 63, 64, 65, 128, 129, 300)]
    for buckets in (1, 1000, 2**63 - 1):
        yield op("StringToHashBucket", texts, num_buckets=buckets)
        yield op("StringToHashBucketFast", texts, num_buckets=buckets)
        yield op("StringToHashBucketStrong", texts, num_buckets=buckets, key=[-98765, 2**62 + 1])
    yield op("StringToHashBucketFast", WORDS, num_buckets=7)
    yield op("StringToHashBucketStrong", "a", num_buckets=7, key=[1]).rejected()
    for dtype in ("float32", "float16", "int64", "uint8", "bool", "complex64", "string"):
        yield op("Fingerprint", sample(dtype, 3), const("farmhash64"))
        yield op("Fingerprint", sample(dtype, 2, 3, 4), const("farmhash64"))
    yield op("Fingerprint", sample("string", 3, 1), "farmhash64")
    yield op("Fingerprint", floats(0, 3), "farmhash64")
    yield op("Fingerprint", floats(2, 0), "farmhash64")
    yield op("Fingerprint", 1.0, "farmhash64").rejected()
    yield op("Fingerprint", floats(2), "md5").rejected()


def numbers_read() -> Iterator[Case]:
    reals = ["1", "-2.5", " 3e2 ", ".5", "5.", "+7", "-0", "1E-3", "inf", "-Infinity", "NaN", "-nan", "1e50", "1e-60", "1e400", "0.1\n"]
    for dtype in ("float32", "float64"):
        case = op("StringToNumber", reals, out_type=dtype).then(["0x10", "-0X1f"]).then(["0." + "1234567890" * 2])
        for bad in ("", " ", "1,5", "1 2", "1_0", "1e", "abc", "--1", "1f", "١"):
            case.then([bad]).rejected()
        yield case
    for dtype in ("int32", "int64", "uint32", "uint64"):
        limits = np.iinfo(dtype)
        case = op("StringToNumber", ["0", " 12\t", "007", str(limits.max), str(limits.min)], out_type=dtype)
        for bad in ("", "1.0", "1e3", "0x10", "1_0", "-", "- 1", str(limits.max + 1), str(limits.min - 1)):
            case.then([bad]).rejected()
        yield case
        yield op("StringToNumber", "+5", out_type=dtype)


def numbers_written() -> Iterator[Case]:
    for dtype in (*INTEGERS, *FLOATS):
        yield op("AsString", edges(dtype))
    for dtype in (*COMPLEX, "bool", "string"):
        yield op("AsString", sample(dtype, 2, 2))
        yield op("AsString", sample(dtype, 4), width=12)
    reals = np.concatenate([edges("float64"), [123456789.125, 1e-7, 1e100, 0.000123456]])
    for precision in (-1, 0, 3, 12):
        for notation in ({}, {"scientific": True}, {"shortest": True}):
            yield op("AsString", reals, precision=precision, **notation)
    for fill in (" ", "0", "+", "-", "#"):
        yield op("AsString", edges("int32"), width=5, fill=fill)
        yield op("AsString", edges(), width=9, precision=0, fill=fill)
        yield op("AsString", reals, shortest=True, fill=fill)
    yield op("AsString", edges("uint8"), width=4, fill="+")
    yield op("AsString", ints(2), precision=2).rejected()
    yield op("AsString", ints(2), scientific=True).rejected()
    yield op("AsString", floats(2), scientific=True, shortest=True).rejected()
    yield op("AsString", floats(2), width=4, fill="x").rejected()


def formats() -> Iterator[Case]:
    for dtype in (*FLOATS, "int8", "uint8", "int64", "uint64", "bool", "string", "complex64"):
        yield op("StringFormat", [sample(dtype), sample(dtype, 2, 3)], template="%s and %s.")
    for summarize in (-1, 0, 1, 2):
        yield op("StringFormat", [ints(5), ints(3, 5, 2)], template="{}\n{}", placeholder="{}", summarize=summarize)
    yield op("StringFormat", [edges(), edges("float64") / 3, edges() / 3], template="%s%s%s", summarize=-1)
    yield op("StringFormat", [[b'say "hi"\n', b"it's\\", b"\x01\x7f\xff"]])
    yield op("StringFormat", [ints(0), ints(2, 0), ints(0, 2)], template="%s %s %s")
    yield op("StringFormat", [ints(2)], template="%s %s").rejected()

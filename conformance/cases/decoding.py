"""Unicode, base64, raw bytes, CSV and serialized tensors."""

from collections.abc import Iterator

import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

from harness import COMPLEX, FLOATS, INTEGERS, Case, array, const, graph, op, sample

TEXTS = ["Aå島😀", "", "tab\there\0\x7f", "\ufeffmark\ufffd"]
BROKEN = [b"a\xffb", b"\xe5\xb3", b"\xe5\xb3x", b"\x80\x80", b"\xc0\x80", b"\xed\xa0\x80", b"\xf0\x9f\x98!", b"\xf4\x90\x80\x80"]
NOTHING = array([], "string")


def cases() -> Iterator[Case]:
    for table in (unicode_decoding, unicode_encoding, base64, raw_bytes, csv, tensors):
        yield from table()


def unicode_decoding() -> Iterator[Case]:
    for name in ("UnicodeDecode", "UnicodeDecodeWithOffsets"):
        yield op(name, TEXTS, input_encoding="UTF-8")
        yield op(name, TEXTS[0], input_encoding="utf8")
        yield op(name, NOTHING, input_encoding="UTF-8")
        yield op(name, [TEXTS[:2], TEXTS[2:]], input_encoding="UTF-8")
        yield op(name, BROKEN, input_encoding="UTF-8", errors="strict").rejected()
    yield op("UnicodeDecode", TEXTS, input_encoding="UTF-8", Tsplits=tf.int32)
    decode = "UnicodeDecodeWithOffsets"
    yield op(decode, BROKEN, input_encoding="UTF-8")
    yield op(decode, BROKEN, input_encoding="UTF-8", replacement_char=63)
    yield op(decode, BROKEN, input_encoding="UTF-8", errors="ignore")
    for errors in ("replace", "ignore", "strict"):
        yield op(decode, TEXTS, input_encoding="UTF-8", errors=errors, replace_control_characters=True)
    for encoding in ("UTF-16-BE", "UTF-16-LE", "UTF-32-BE", "UTF-32-LE"):
        yield op(decode, [text.encode(encoding) for text in TEXTS], input_encoding=encoding)
        yield op(decode, [text.encode(encoding, "surrogatepass") for text in ("\ud800a", "\udc00a", "a\ud800")], input_encoding=encoding)
        yield op(decode, ["ab".encode(encoding)[:-1]], input_encoding=encoding)
    for encoding in ("US-ASCII", "ISO-8859-1"):
        yield op(decode, BROKEN, input_encoding=encoding)
    yield op(decode, [b"\x93\x87"], input_encoding="Shift_JIS").unsupported("only UTF-8, UTF-16, UTF-32, ASCII and Latin-1 are decoded")
    yield graph(lambda x: tf.strings.unicode_split(x, "UTF-8"), TEXTS, name="unicode_split")


def unicode_encoding() -> Iterator[Case]:
    for encoding in ("UTF-8", "UTF-16-BE", "UTF-32-BE"):
        yield op("UnicodeEncode", [65, 0xE5, 0x5CF6, 0x1F600, 0], [0, 2, 2, 5], output_encoding=encoding)
    odd = [-1, 0xD800, 0xDFFF, 0xFDD0, 0xFFFE, 0xFFFF, 0x1FFFE, 0x10FFFF, 0x110000, 65]
    for attributes in ({}, {"replacement_char": 63}, {"errors": "ignore"}):
        yield op("UnicodeEncode", odd, array(range(len(odd) + 1), "int64"), output_encoding="UTF-8", **attributes)
    yield op("UnicodeEncode", array([], "int32"), [0], output_encoding="UTF-8")
    yield op("UnicodeEncode", [-1], [0, 1], output_encoding="UTF-8", errors="strict").rejected()
    yield op("UnicodeEncode", [65], [0, 2], output_encoding="UTF-8").rejected()


def base64() -> Iterator[Case]:
    for pad in (False, True):
        yield op("EncodeBase64", [[b"", b"a", b"ab"], [b"abc", b"\xfb\xff\xfe", b"\0\0\0\0"]], pad=pad)
    case = op("DecodeBase64", ["", "YQ", "YQ==", "YWI", "YWI=", "YWJj", "-__-", "YR"])
    for bad in ("Y", "YQ=", "+//+", "YWJj\n", "YQ==YQ==", "====", "Y===", "YW Jj"):
        case.then([bad]).rejected()
    yield case


def raw_bytes() -> Iterator[Case]:
    data = [bytes(range(1, 17)), bytes(range(40, 56))]
    for dtype in (*FLOATS, *COMPLEX, "int8", "uint8", "int16", "uint16", "int32", "int64"):
        yield op("DecodeRaw", data, out_type=dtype)
        yield op("DecodeRaw", data[0], out_type=dtype, little_endian=False)
    yield op("DecodeRaw", [b"\0\1"], out_type="bool")
    yield op("DecodeRaw", ["", ""], out_type="int32")
    yield op("DecodeRaw", NOTHING, out_type="int32")
    yield op("DecodeRaw", const([data]), out_type="int32")
    yield op("DecodeRaw", ["abc"], out_type="int16").rejected()
    yield op("DecodeRaw", ["ab", "abcd"], out_type="int16").rejected()
    for dtype in ("uint8", "int16", "int32", "float32", "int64"):
        yield op("DecodePaddedRaw", [data[0], b"abcd", b"xyz", b""], const(8), out_type=dtype)
        yield op("DecodePaddedRaw", [data[0], b"abcdefgh"], 8, out_type=dtype, little_endian=False)
    yield op("DecodePaddedRaw", ["abc"], 3, out_type="int16").rejected()
    yield op("DecodePaddedRaw", ["abc"], 0, out_type="uint8").rejected()


def csv() -> Iterator[Case]:
    defaults = [const(7), const([0.5]), const(["none"]), const([], "int64"), const([1e300], "float64")]
    case = op("DecodeCSV", ["1,2.5,a b, 3 ,1e-300", ',,"x,""y""",4,', '"5",inf,"two\nlines",6,""', "1,2,å,3,4"], defaults)
    for bad in ("1,2,a,,4", "1,2,a,3", "1,2,a,3,4,5", "1;2;a;3;4", "x,2,a,3,4", '1,2,a"b,3,4', '1,2,"a,3,4', '1,2,"a"b,3,4', ""):
        case.then([bad]).rejected()
    yield case
    texts = [const(["?"])] * 2
    yield op("DecodeCSV", [["a\tb"], ["\t"]], texts, field_delim="\t")
    yield op("DecodeCSV", '"a,b"', texts, use_quote_delim=False)
    yield op("DecodeCSV", ["NA,b", '"NA",NAN'], texts, na_value="NA")
    yield op("DecodeCSV", ["a,b,c,d,e", 'a,"b",c,d', "a,b,c,", 'a,b,c,d,"'], texts, select_cols=[1, 3])
    yield op("DecodeCSV", ["\na,\r\nb"], texts)
    yield op("DecodeCSV", ["a,b\r\n"], texts).rejected()
    yield op("DecodeCSV", NOTHING, texts)
    yield op("DecodeCSV", ["1,"], [3, 4]).then([","], 5, 6)
    yield op("DecodeCSV", ["a,b"], texts, select_cols=[1, 0]).rejected()
    yield op("DecodeCSV", ["a,b"], texts, field_delim=", ").rejected()
    yield op("DecodeCSV", ["1"], [[1, 2]]).rejected()


def tensors() -> Iterator[Case]:
    for dtype in (*FLOATS, *INTEGERS, *COMPLEX, "bool", "string"):
        packed = tf.io.serialize_tensor(sample(dtype, 2, 3)).numpy()
        listed = tf.make_tensor_proto(sample(dtype), dtype, shape=[3]).SerializeToString()
        yield op("ParseTensor", packed, out_type=dtype).then(listed).then(packed[:-1]).rejected()

    def proto(shape: list[int], **fields: object) -> bytes:
        dims = {"dim": [{"size": size} for size in shape]}
        return TensorProto(dtype="DT_INT32", tensor_shape=dims, **fields).SerializeToString()

    case = op("ParseTensor", proto([2, 3], int_val=[1, -2]), out_type="int32")
    yield case.then(proto([2])).then(proto([], int_val=[5])).then(proto([0, 2])).then(proto([1], int_val=[1, 2]))
    for bad in (proto([-1]), proto([2], tensor_content=b"1234"), b"", b"not a tensor"):
        yield op("ParseTensor", bad, out_type="int32").rejected()
    yield op("ParseTensor", proto([1]), out_type="float32").rejected()
    yield op("ParseTensor", [proto([1])], out_type="int32").rejected()

package translate

import (
	"maps"
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/regex"
	"github.com/skerry-ml/skerry/tensor"
)

func stringOps() Table {
	return Table{
		"AsString":                 one(asString),
		"DecodeBase64":             one(func(n *Node) *ir.Value { return mapString(n, "decode_base64") }),
		"DecodeCSV":                direct(ops.DecodeCSV, "field_delim", "use_quote_delim", "na_value", "select_cols"),
		"DecodePaddedRaw":          withOutputDType(ops.DecodeRaw, "little_endian"),
		"DecodeRaw":                withOutputDType(ops.DecodeRaw, "little_endian"),
		"EncodeBase64":             one(encodeBase64),
		"Fingerprint":              direct(ops.Fingerprint),
		"ParseTensor":              withOutputDType(ops.DecodeTensor),
		"ReduceJoin":               direct(ops.ReduceJoin, "keep_dims", "separator"),
		"RegexFullMatch":           direct(ops.RegexMatch),
		"RegexReplace":             direct(ops.RegexReplace, "replace_global"),
		"StaticRegexFullMatch":     one(staticRegexMatch),
		"StaticRegexReplace":       one(staticRegexReplace),
		"StringFormat":             one(stringFormat),
		"StringJoin":               direct(ops.StringJoin, "separator"),
		"StringLength":             inUnits(ops.StringLength),
		"StringLower":              changeCase("lower"),
		"StringNGrams":             direct(ops.NGrams, "separator", "ngram_widths", "left_pad", "right_pad", "pad_width", "preserve_short_sequences"),
		"StringSplit":              splitAtBytes,
		"StringSplitV2":            direct(ops.StringSplit, "maxsplit"),
		"StringStrip":              one(func(n *Node) *ir.Value { return mapString(n, "strip") }),
		"StringToHashBucket":       hashBucket("murmur"),
		"StringToHashBucketFast":   hashBucket("farm"),
		"StringToHashBucketStrong": hashBucket("sip"),
		"StringToNumber":           withOutputDType(ops.ParseNumber),
		"StringUpper":              changeCase("upper"),
		"Substr":                   inUnits(ops.Substring),
		"UnicodeDecode":            unicodeDecode,
		"UnicodeDecodeWithOffsets": unicodeDecode,
		"UnicodeEncode":            one(unicodeEncode),
		"UnsortedSegmentJoin":      direct(ops.SegmentJoin, "separator"),
	}
}

// keepAnd returns the named attributes of the node, and one more.
func keepAnd(n *Node, name string, value any, kept ...string) ir.Attrs {
	attrs := ir.Attrs{name: value}
	maps.Copy(attrs, n.Keep(kept...))
	return attrs
}

// withOutputDType is direct for an op that has the dtype of its result as an attribute.
func withOutputDType(code ir.Opcode, kept ...string) Func {
	return one(func(n *Node) *ir.Value {
		return n.Op(code, keepAnd(n, "dtype", n.Outputs[0].DType, kept...), n.Inputs...)
	})
}

func mapString(n *Node, function string) *ir.Value {
	return n.Op(ops.StringMap, ir.Attrs{"function": function}, n.In(0))
}

func encodeBase64(n *Node) *ir.Value {
	if n.Attrs.Bool("pad") {
		return mapString(n, "encode_base64_padded")
	}
	return mapString(n, "encode_base64")
}

func changeCase(function string) Func {
	return one(func(n *Node) *ir.Value {
		switch n.Attrs.Text("encoding") {
		case "":
			return mapString(n, function+"_ascii")
		case "utf-8":
			return mapString(n, function)
		}
		return n.Invalid(`the encoding must be "" or "utf-8", not %q`, n.Attrs.Text("encoding"))
	})
}

func inUnits(code ir.Opcode) Func {
	return one(func(n *Node) *ir.Value {
		return n.Op(code, ir.Attrs{"characters": n.Attrs.Text("unit") == "UTF8_CHAR"}, n.Inputs...)
	})
}

func hashBucket(function string) Func {
	return one(func(n *Node) *ir.Value {
		return n.Op(ops.HashBucket, keepAnd(n, "function", function, "num_buckets", "key"), n.In(0))
	})
}

// fixedPattern returns the node's pattern, so that a bad one is reported before the first run.
func fixedPattern(n *Node) *ir.Value {
	if _, err := regex.Compile(n.Attrs.Text("pattern")); err != nil {
		return n.Fail(err)
	}
	return n.Tensor(tensor.Scalar(n.Attrs.Text("pattern")))
}

func staticRegexMatch(n *Node) *ir.Value {
	return n.Op(ops.RegexMatch, nil, n.In(0), fixedPattern(n))
}

func staticRegexReplace(n *Node) *ir.Value {
	return n.Op(ops.RegexReplace, n.Keep("replace_global"), n.In(0), fixedPattern(n), n.Tensor(tensor.Scalar(n.Attrs.Text("rewrite"))))
}

func splitAtBytes(n *Node) []*ir.Value {
	return n.OpN(3, ops.StringSplit, keepAnd(n, "any_byte", true, "skip_empty"), n.Inputs...)
}

func asString(n *Node) *ir.Value {
	notation := "f"
	switch scientific, shortest := n.Attrs.Bool("scientific"), n.Attrs.Bool("shortest"); {
	case scientific && shortest:
		return n.Invalid("the notation cannot be both scientific and shortest")
	case scientific:
		notation = "e"
	case shortest:
		notation = "g"
	}
	return n.Op(ops.AsString, keepAnd(n, "notation", notation, "precision", "width", "fill"), n.In(0))
}

func stringFormat(n *Node) *ir.Value {
	texts := strings.Split(n.Attrs.Text("template"), n.Attrs.Text("placeholder"))
	return n.Op(ops.StringFormat, keepAnd(n, "texts", texts, "summarize"), n.Inputs...)
}

func unicodeDecode(n *Node) []*ir.Value {
	attrs := keepAnd(n, "encoding", n.Attrs.Text("input_encoding"), "errors", "replacement_char", "replace_control_characters")
	results := n.OpN(3, ops.UnicodeDecode, attrs, n.In(0))
	results[0] = n.Cast(results[0], n.Outputs[0].DType)
	return results[:len(n.Outputs)]
}

func unicodeEncode(n *Node) *ir.Value {
	return n.Op(ops.UnicodeEncode, keepAnd(n, "encoding", n.Attrs.Text("output_encoding"), "errors", "replacement_char"), n.Inputs...)
}

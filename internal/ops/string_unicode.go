package ops

import (
	"cmp"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops between strings and their characters. The attribute errors is strict, ignore, or replace,
// which uses replacement_char.
const (
	// UnicodeDecode is (strings) {encoding, errors, replacement_char, replace_control_characters}. It
	// gives int64 row splits, the characters as int32, and the byte at which each begins as int64.
	UnicodeDecode ir.Opcode = "unicode_decode"
	// UnicodeEncode is (characters, row splits) {encoding, errors, replacement_char}: a string for each row.
	UnicodeEncode ir.Opcode = "unicode_encode"
)

func unicodeDefs() []Def {
	return onTensors(
		Def{Code: UnicodeDecode, Args: 1, Infer: checked(inferUnicodeDecode, wantErrorPolicy), Eval: evalUnicodeDecode},
		Def{Code: UnicodeEncode, Args: 2, Infer: checked(inferUnicodeEncode, wantErrorPolicy), Eval: evalUnicodeEncode},
	)
}

func wantErrorPolicy(op *ir.Op) error {
	replacement := op.Attrs.Int("replacement_char")
	return cmp.Or(wantChoice(op, "errors", "strict", "ignore", "replace"),
		want(0 <= replacement && replacement <= utf8.MaxRune, "the replacement %d is not a character", replacement))
}

func inferUnicodeDecode(op *ir.Op) ([]ir.Type, error) {
	_, err := text.DecoderFor(op.Attrs.Text("encoding"))
	splits := splitsFor(op.Args[0].Type)
	return []ir.Type{splits, anyVector(tensor.Int32), anyVector(tensor.Int64)}, cmp.Or(wantStrings("the input", op.Args[0]), err)
}

func evalUnicodeDecode(c *Call) error {
	if err := c.reserveText(0, 48); err != nil {
		return err
	}
	attrs := c.Op.Attrs
	decode, _ := text.DecoderFor(attrs.Text("encoding"))
	policy, replacement, noControls := attrs.Text("errors"), rune(attrs.Int("replacement_char")), attrs.Bool("replace_control_characters")
	var characters []rune
	var starts []int64
	rows := noRows(c.In(0).Len())
	for _, s := range stringsIn(c, 0) {
		for start, size := 0, 0; start < len(s); start += size {
			var r rune
			if r, size = decode(s[start:]); r == text.Malformed && policy == "strict" {
				return fault.Invalid("byte %d of %s is not valid %s", start, text.Excerpt(s), attrs.Text("encoding"))
			}
			if r == text.Malformed || noControls && r < ' ' {
				if r = replacement; policy == "ignore" {
					continue
				}
			}
			characters, starts = append(characters, r), append(starts, int64(start))
		}
		rows = append(rows, int64(len(characters)))
	}
	putVector(c, 1, characters)
	putVector(c, 2, starts)
	return putSplits(c, 0, rows)
}

func inferUnicodeEncode(op *ir.Op) ([]ir.Type, error) {
	_, err := text.EncoderFor(op.Attrs.Text("encoding"))
	t := ir.Shaped(tensor.String, minus(op.Args[1].Type.Dim(0), ir.Size(1)))
	return []ir.Type{t}, cmp.Or(
		wantDType("the characters", op.Args[0], tensor.Int32), wantRank("the characters", op.Args[0], 1), wantRowSplits(op.Args[1]), err)
}

func evalUnicodeEncode(c *Call) error {
	characters, out := valuesOf[int32](c.In(0)), valuesOf[string](c.Out(0))
	encode, _ := text.EncoderFor(c.Op.Attrs.Text("encoding"))
	policy, replacement := c.Op.Attrs.Text("errors"), rune(c.Op.Attrs.Int("replacement_char"))
	rows, err := rowSplitsOf(c.In(1), len(characters))
	if err != nil {
		return err
	}
	block := make([]byte, 0, len(characters))
	for row := range out {
		for _, r := range rowOf(characters, rows, row) {
			switch {
			case text.IsCharacter(r), policy == "ignore" && 0 <= r && r <= utf8.MaxRune:
				block = encode(block, r)
			case policy == "replace":
				block = encode(block, replacement)
			case policy == "strict":
				return fault.Invalid("%d is not a Unicode character", r)
			}
		}
		out[row], block = takeString(block)
	}
	return nil
}

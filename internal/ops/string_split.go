package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// StringSplit is (vector, separator) {maxsplit}, and gives a sparse matrix with a row of parts for
// each string. With {any_byte, skip_empty} it splits at each of the separator's bytes instead.
const StringSplit ir.Opcode = "string_split"

func stringSplitDefs() []Def {
	return onTensors(Def{Code: StringSplit, Args: 2, Infer: inferStringSplit, Eval: evalStringSplit})
}

func inferStringSplit(op *ir.Op) ([]ir.Type, error) {
	return sparseTypes(tensor.String, ir.Size(2)), cmp.Or(
		wantStrings("the input", op.Args[0]), wantRank("the input", op.Args[0], 1), wantString("the separator", op.Args[1]))
}

func evalStringSplit(c *Call) error {
	if err := c.reserveText(0, 48); err != nil { // Each byte may become a part.
		return err
	}
	inputs, separator := stringsIn(c, 0), stringsIn(c, 1)[0]
	anyByte, skipEmpty, most := c.Op.Attrs.Bool("any_byte"), c.Op.Attrs.Bool("skip_empty"), c.Op.Attrs.Int("maxsplit")
	if anyByte && len(separator) > 1<<8 { // Each byte of the input is looked for in it.
		separator = string(slices.Compact(slices.Sorted(slices.Values([]byte(separator)))))
	}
	var parts []string
	rows := noRows(len(inputs))
	for _, s := range inputs {
		if anyByte {
			parts = text.AppendSplitAny(parts, s, separator, skipEmpty)
		} else {
			parts = text.AppendSplit(parts, s, separator, most)
		}
		rows = append(rows, int64(len(parts)))
	}
	putVector(c, 1, parts)
	return putCoordinates(c, 0, oneRow(len(inputs)), rows)
}

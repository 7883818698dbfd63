package passes

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// An opKey is equal for ops without regions that apply one opcode and attributes to the same values,
// and for those whose result is known to be the same sizes.
type opKey struct {
	code    ir.Opcode
	first   [3]*ir.Value
	results int
	rest    string
}

func keyOf(op *ir.Op) opKey {
	if len(op.Results) == 1 {
		if v := op.Result(); len(v.Elements) > 0 && !slices.Contains(v.Elements, ir.Unknown) {
			return opKey{rest: fmt.Sprint(v.Type, v.Elements)}
		}
	}
	key := opKey{code: op.Code, results: len(op.Results)}
	rest := appendAttrs(nil, op.Attrs)
	for _, arg := range op.Args[copy(key.first[:], op.Args):] {
		rest = fmt.Appendf(rest, "%p", arg)
	}
	key.rest = string(rest)
	return key
}

func appendAttrs(key []byte, attrs ir.Attrs) []byte {
	if len(attrs) == 0 {
		return key
	}
	if value := attrs.Constant("value"); value != nil && len(attrs) == 1 {
		return appendConstant(key, value) // The most common op by far.
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		key = appendText(key, name)
		switch value := attrs[name].(type) {
		case *ir.Constant:
			key = appendConstant(key, value)
		case []ir.Type:
			for _, t := range value {
				key = appendType(key, t)
			}
		case string, []string:
			key = fmt.Appendf(key, "%q;", value)
		default:
			key = fmt.Appendf(key, "%v;", value)
		}
	}
	return key
}

// appendType spares printing the scales, of which weights have one for each channel.
func appendType(key []byte, t ir.Type) []byte {
	q := t.Quant
	if t.Quant = nil; q != nil {
		key = fmt.Appendf(key, "{%d,%d}", q.Axis, len(q.Scales))
		for i, scale := range q.Scales {
			key = binary.AppendVarint(binary.LittleEndian.AppendUint32(key, math.Float32bits(scale)), int64(q.ZeroPoints[i]))
		}
	}
	return fmt.Appendf(key, "%v;", t)
}

// appendConstant identifies a small constant by its contents and a large one, which may not even
// be in memory, by its address. Whoever keeps the key must keep the constant alive.
func appendConstant(key []byte, c *ir.Constant) []byte {
	const mostText = 64 << 10 // Strings that share their bytes could make a key of any size.
	if countOf(c.Type) > maxSmall || ops.TextBytes(c.Tensor()) > mostText {
		return fmt.Appendf(key, "%p;", c)
	}
	t := c.Tensor()
	key = append(key, '#', byte(t.DType()))
	key = binary.AppendUvarint(key, uint64(len(t.Shape())))
	for _, size := range t.Shape() {
		key = binary.AppendUvarint(key, uint64(size))
	}
	if t.DType() == tensor.String {
		texts, _ := tensor.Values[string](t)
		for _, text := range texts {
			key = appendText(key, text)
		}
	}
	return append(key, t.Bytes()...)
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

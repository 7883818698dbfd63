package cpu

import (
	"slices"

	"github.com/x448/float16"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// Widening weights as they are read costs a product with many rows up to a quarter of its speed, so
// only weights of at least so many elements stay compact. Those tend to meet few rows.
const compactElements = 16 << 10

// compactFormat returns the format in which the file has the float32 weights of a product, if they
// had best stay in it, and otherwise Word.
func compactFormat(op *ir.Op) simd.Format {
	weights := op.Args[len(op.Args)-1]
	if op.Code != ops.MatMul && (op.Code != ops.Conv || isDepthwise(op)) || weights.Constant == nil || count(weights) < compactElements {
		return simd.Word
	}
	switch recipe := weights.Constant.Recipe; {
	case comesFromHalves(recipe):
		return simd.Float16
	case recipe != nil && recipe.Code == ops.Dequantize && recipe.Args[0].Type.DType == tensor.Int8:
		q, channelAxis := recipe.Args[0].Type.Quant, weights.Type.Rank()-1
		if op.Attrs.Bool("transpose_b") {
			channelAxis--
		}
		if (len(q.Scales) == 1 || q.Axis == channelAxis) && slices.Max(q.ZeroPoints) == 0 && slices.Min(q.ZeroPoints) == 0 {
			return simd.Int8
		}
	}
	return simd.Word
}

func comesFromHalves(recipe *ir.Op) bool {
	if recipe != nil && recipe.Code == ops.Transpose {
		return comesFromHalves(recipe.Args[0].Constant.Recipe)
	}
	return recipe != nil && recipe.Code == ops.Cast && recipe.Args[0].Type.DType == tensor.Float16
}

// compactScales returns what the sums of a product with Int8 weights must be multiplied by.
func compactScales(op *ir.Op) *ir.Value {
	return constantValue(tensor.Of(op.Args[1].Constant.Recipe.Args[0].Type.Quant.Scales))
}

func (l *lowering) packedHalves(c *ir.Constant, layout rightLayout) rightSide {
	source := layout.matrices(denseView(nil, 1, c.Type.Shape()))
	p := newPanels(l.kernels.ISA, source.dim(2), source.dim(1), layout.run, simd.MulAdd, simd.Float16)
	return l.packed(c, c, [2]any{layout, p.format}, p, source.shape[:source.rank()-2], func(packed []byte, from *tensor.Tensor) {
		floats := elementsOf[float32](from.Bytes())
		p.eachRow(packed, source, func(words []byte, _, offset, columns int) {
			halves := elementsOf[float16.Float16](words)[:columns]
			for column := range halves {
				halves[column] = float16.Fromfloat32(floats[offset+column*source.stride(1)])
			}
		})
	})
}

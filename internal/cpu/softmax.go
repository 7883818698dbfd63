package cpu

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// longestSoftmax bounds a row that one call of a kernel goes through, three times over.
const longestSoftmax = 1 << 20

func isLongSoftmax(op *ir.Op) bool {
	if op.Code != ops.Softmax && op.Code != ops.LogSoftmax || op.Result().Type.DType != tensor.Float32 {
		return false
	}
	columns, _ := op.Result().Type.Dim(-1).Int()
	return columns > longestSoftmax
}

// spellOutLongSoftmaxes writes those as reductions, which go in stages.
func spellOutLongSoftmaxes(island *ir.Region) error {
	for op := range island.Walk() {
		if isLongSoftmax(op) { // Most islands are spared the rewrite.
			_, err := ops.Rewrite(island, spellOutIfLong)
			return err
		}
	}
	return nil
}

func spellOutIfLong(b *ops.Builder, op *ir.Op) []*ir.Value {
	if !isLongSoftmax(op) {
		return nil
	}
	shifted := b.Sub(op.Args[0], b.Reduce(ops.ReduceMax, op.Args[0], b.Ints(-1), true))
	exp := b.Op(ops.Exp, nil, shifted)
	sum := b.Reduce(ops.ReduceSum, exp, b.Ints(-1), true)
	if op.Code == ops.Softmax {
		return []*ir.Value{b.Div(exp, sum)}
	}
	return []*ir.Value{b.Sub(shifted, b.Op(ops.Log, nil, sum))}
}

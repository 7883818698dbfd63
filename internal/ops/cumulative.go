package ops

import (
	"cmp"
	"math"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// These are (x, axis) {exclusive, reverse}: the running totals along an axis, perhaps without each
// element itself, and perhaps from the end.
const (
	CumSum       ir.Opcode = "cumulative_sum"
	CumProd      ir.Opcode = "cumulative_prod"
	CumLogSumExp ir.Opcode = "cumulative_log_sum_exp"
)

func cumulativeDefs() []Def {
	return onTensors(
		cumulative(CumSum, cumSumGrad, kernels{
			signed: scan(sumOf[int64]()), unsigned: scan(sumOf[uint64]()), floats: scan(sumOf[float64]()), complexes: scan(sumOf[complex128]()),
		}),
		cumulative(CumProd, cumProdGrad, kernels{
			signed: scan(productOf[int64]()), unsigned: scan(productOf[uint64]()),
			floats: scan(productOf[float64]()), complexes: scan(productOf[complex128]()),
		}),
		cumulative(CumLogSumExp, cumLogSumExpGrad, kernels{
			floats: scan(reducer[float64]{identity: func(tensor.DType) float64 { return math.Inf(-1) }, combine: logAddExp}),
		}),
	)
}

// Cumulative applies one of the running totals along an axis.
func (b *Builder) Cumulative(code ir.Opcode, x, axis *ir.Value, exclusive, reverse bool) *ir.Value {
	return b.Op(code, ir.Attrs{"exclusive": exclusive, "reverse": reverse}, x, axis)
}

func cumulative(code ir.Opcode, grad GradRule, k kernels) Def {
	return Def{Code: code, Args: 2, Follow: followKnown, Grad: grad, Eval: unlessEmpty(k.by(0)), Infer: func(op *ir.Op) ([]ir.Type, error) {
		x := op.Args[0]
		_, err := knownAxis(op.Args[1], x.Type)
		return []ir.Type{x.Type}, cmp.Or(err, wantClass("the input", x, k.class()))
	}}
}

func logAddExp(x, y float64) float64 {
	low, high := min(x, y), max(x, y)
	if math.IsInf(high, 0) {
		return high
	}
	return high + math.Log1p(math.Exp(low-high))
}

func scan[W wideNumber](r reducer[W]) func(*Call) error {
	return func(c *Call) error {
		x, out, exclusive, reverse := c.In(0), c.Out(0), c.Op.Attrs.Bool("exclusive"), c.Op.Attrs.Bool("reverse")
		outer, size, inner := around(x.Shape(), actualAxis(c.In(1), x))
		totals, row := make([]W, inner), make([]W, inner)
		for block := range outer {
			fill(totals, r.identity(x.DType()))
			for i := range size {
				if reverse {
					i = size - 1 - i
				}
				at := (block*size + i) * inner
				load(row, x, at)
				if exclusive {
					store(out, at, totals)
				}
				r.combineAll(totals, row)
				if err := c.tick(inner); err != nil {
					return err
				}
				if !exclusive {
					store(out, at, totals)
				}
			}
		}
		return nil
	}
}

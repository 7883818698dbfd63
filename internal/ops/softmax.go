package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
)

func softmaxDefs() []Def {
	return onTensors(
		normalizing(Softmax, softmaxGrad, func(shifted, total float64) float64 { return math.Exp(shifted) / total }),
		normalizing(LogSoftmax, logSoftmaxGrad, func(shifted, total float64) float64 { return shifted - math.Log(total) }),
	)
}

// normalizing defines an op by what it makes of an element less its row's greatest, and of the
// total of the exponentials of those.
func normalizing(code ir.Opcode, grad GradRule, f func(shifted, total float64) float64) Def {
	return Def{
		Code: code, Args: 1, Total: true, Grad: grad, Shard: shardRows,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			x := op.Args[0]
			return []ir.Type{x.Type}, cmp.Or(wantClass("the logits", x, floatClass), wantMinRank("the logits", x, 1))
		},
		Eval: func(c *Call) error {
			x := c.In(0)
			row := make([]float64, min(x.Shape()[len(x.Shape())-1], x.Len()))
			for start := 0; start < x.Len(); start += len(row) {
				load(row, x, start)
				peak, total := slices.Max(row), 0.0
				for _, element := range row {
					total += math.Exp(element - peak)
				}
				mapInto(row, row, func(element float64) float64 { return f(element-peak, total) })
				store(c.Out(0), start, row)
				if err := c.tick(len(row)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

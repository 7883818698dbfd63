package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func reduceOps() Table {
	return Table{
		"All":                 direct(ops.ReduceMin, "keep_dims"),
		"Any":                 direct(ops.ReduceMax, "keep_dims"),
		"Cumprod":             direct(ops.CumProd, "exclusive", "reverse"),
		"Cumsum":              direct(ops.CumSum, "exclusive", "reverse"),
		"CumulativeLogsumexp": direct(ops.CumLogSumExp, "exclusive", "reverse"),
		"EuclideanNorm":       one(euclideanNorm),
		"Max":                 direct(ops.ReduceMax, "keep_dims"),
		"Mean":                direct(ops.ReduceMean, "keep_dims"),
		"Min":                 direct(ops.ReduceMin, "keep_dims"),
		"Prod":                direct(ops.ReduceProd, "keep_dims"),
		"Sum":                 direct(ops.ReduceSum, "keep_dims"),
	}
}

func euclideanNorm(n *Node) *ir.Value {
	x := n.In(0)
	total := n.Reduce(ops.ReduceSum, squaredMagnitude(n, x), n.In(1), n.Attrs.Bool("keep_dims"))
	return n.Cast(n.Sqrt(precise(n, total)), x.Type.DType)
}

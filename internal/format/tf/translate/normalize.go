package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func normalizeOps() Table {
	return Table{
		"BatchNormWithGlobalNormalization": one(globalBatchNorm),
		"FusedBatchNorm":                   fusedBatchNorm,
		"FusedBatchNormV2":                 fusedBatchNorm,
		"FusedBatchNormV3":                 fusedBatchNorm,
		"LRN":                              one(localResponse),
	}
}

// precise returns x as floats that keep the digits of a computation with several steps.
func precise(n *Node, x *ir.Value) *ir.Value {
	switch dtype := x.Type.DType; {
	case dtype.IsInteger():
		return n.Cast(x, tensor.Float64)
	case dtype.IsFloat() && dtype.Size() == 2:
		return n.Cast(x, tensor.Float32)
	}
	return x
}

func localResponse(n *Node) *ir.Value {
	x := n.EnsureRank(n.In(0), 4)
	y := n.LRN(precise(n, x), n.Attrs.Int("depth_radius"), n.Attrs.Float("bias"), n.Attrs.Float("alpha"), n.Attrs.Float("beta"))
	return n.Cast(y, x.Type.DType)
}

func globalBatchNorm(n *Node) *ir.Value {
	x, mean, variance, offset, scale := n.In(0), n.In(1), n.In(2), n.In(3), n.In(4)
	factor := n.Rsqrt(n.Add(variance, n.ScalarLike(x, n.Attrs.Float("variance_epsilon"))))
	if n.Attrs.Bool("scale_after_normalization") {
		factor = n.Mul(factor, scale)
	}
	return n.Add(n.Mul(x, factor), n.Sub(offset, n.Mul(mean, factor)))
}

func fusedBatchNorm(n *Node) []*ir.Value {
	x, scale, offset, mean, variance := n.Cast(n.In(0), n.In(1).Type.DType), n.In(1), n.In(2), n.In(3), n.In(4)
	nextMean, nextVariance, training := mean, variance, n.Attrs.Bool("is_training")
	if training {
		var unbiased *ir.Value
		mean, variance, unbiased = batchMoments(n, x)
		nextMean, nextVariance = movingAverage(n, nextMean, mean), movingAverage(n, nextVariance, unbiased)
	}
	factor := n.Mul(scale, n.Rsqrt(n.Add(variance, n.ScalarLike(variance, n.Attrs.Float("epsilon")))))
	if training {
		x = n.Sub(x, perChannel(n, mean, x))
	} else { // One product and one sum can be folded into a convolution.
		offset = n.Sub(offset, n.Mul(mean, factor))
	}
	y := n.Add(n.Mul(x, perChannel(n, factor, x)), perChannel(n, offset, x))
	results := []*ir.Value{n.Cast(y, n.In(0).Type.DType), nextMean, nextVariance, mean, variance}
	if len(n.Outputs) > len(results) { // Scratch space that only GPUs fill.
		results = append(results, n.Zero(x.Type.DType))
	}
	return results
}

// batchMoments returns the mean of each channel, its variance, and that with Bessel's correction.
func batchMoments(n *Node, x *ir.Value) (mean, variance, unbiased *ir.Value) {
	axes := n.Range(n.Int(0), n.Sub(n.RankOf(x), n.Int(1)))
	if layoutOf(n, 0).channelsFirst {
		axes = n.Vector(n.Int(0), n.Range(n.Int(2), n.RankOf(x)))
	}
	mean = n.Reduce(ops.ReduceMean, x, axes, false)
	variance = n.Reduce(ops.ReduceMean, squaredMagnitude(n, n.Sub(x, perChannel(n, mean, x))), axes, false)
	count, unit := n.Cast(n.Reduce(ops.ReduceProd, n.Gather(n.ShapeOf(x), axes, 0), n.Int(0), false), x.Type.DType), n.ScalarLike(x, 1)
	return mean, variance, n.Mul(variance, n.Div(count, n.Maximum(n.Sub(count, unit), unit)))
}

// movingAverage ignores the old value, which may be empty, unless it has a share in the new one.
func movingAverage(n *Node, old, latest *ir.Value) *ir.Value {
	share := n.Attrs.Float("exponential_avg_factor")
	if share == 1 {
		return latest
	}
	return n.Add(n.Mul(old, n.ScalarLike(old, 1-share)), n.Mul(latest, n.ScalarLike(latest, share)))
}

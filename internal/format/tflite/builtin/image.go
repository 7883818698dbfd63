package builtin

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func imageOps() Table {
	sampling := []string{"align_corners", "align_corners", "half_pixel_centers", "half_pixel_centers"}
	return Table{
		"AVERAGE_POOL_2D":              either(pool(ops.AvgPool), quantizedAveragePool),
		"BATCH_TO_SPACE_ND":            always(like("BatchToSpaceND")),
		"DEPTH_TO_SPACE":               always(like("DepthToSpace", "block_size", "block_size")),
		"L2_POOL_2D":                   plain(one(l2Pool)),
		"LOCAL_RESPONSE_NORMALIZATION": plain(like("LRN", "depth_radius", "radius", "bias", "bias", "alpha", "alpha", "beta", "beta")),
		"MAX_POOL_2D":                  either(pool(ops.MaxPool), quantizedMaxPool),
		"NON_MAX_SUPPRESSION_V4":       plain(hardSuppression),
		"NON_MAX_SUPPRESSION_V5":       plain(softSuppression),
		"RESIZE_BILINEAR":              {like("ResizeBilinear", sampling...), one(quantizedResize)},
		"RESIZE_NEAREST_NEIGHBOR":      always(like("ResizeNearestNeighbor", sampling...)),
		"SPACE_TO_BATCH_ND":            {like("SpaceToBatchND"), one(quantizedSpaceToBatch)},
		"SPACE_TO_DEPTH":               always(like("SpaceToDepth", "block_size", "block_size")),
	}
}

func poolWindow(n *Node) ir.Attrs {
	window := n.Window("hw")
	window["window"] = []int{n.Options.Int("filter_height"), n.Options.Int("filter_width")}
	return window
}

func pool(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value { return n.Activate(n.Op(code, poolWindow(n), n.In(0))) }
}

func l2Pool(n *Node) *ir.Value {
	return n.Activate(n.Sqrt(n.Op(ops.AvgPool, poolWindow(n), n.Mul(n.In(0), n.In(0)))))
}

func quantizedAveragePool(n *Node) *ir.Value {
	return n.requantized(ops.QuantizedAvgPool, poolWindow(n), n.In(0))
}

func quantizedMaxPool(n *Node) *ir.Value {
	pooled, to := n.Op(ops.MaxPool, poolWindow(n), n.In(0)), n.encodingOf(n.Out())
	low, high := n.fusedInterval().stored(to)
	if lowest, highest := to.limits(); low == lowest && high == highest {
		return pooled
	}
	return n.clamp(pooled, interval{float64(low), float64(high)})
}

func quantizedResize(n *Node) *ir.Value {
	attrs := ir.Attrs{"align_corners": n.Options.Bool("align_corners"), "half_pixel_centers": n.Options.Bool("half_pixel_centers")}
	return n.Op(ops.QuantizedResize, attrs, n.All()...)
}

// quantizedSpaceToBatch pads first, since TensorFlow's op would pad with a stored zero.
func quantizedSpaceToBatch(n *Node) *ir.Value {
	x, paddings := n.In(0), n.Cast(n.In(2), tensor.Int64)
	none := n.Reshape(n.Ints(0, 0), n.Ints(1, 2))
	padded := n.Pad(x, n.Concat(0, none, paddings, none), n.zeroOf(n.Out()))
	return n.tf("SpaceToBatchND", nil, padded, n.In(1), n.Mul(paddings, n.Int(0)))
}

func suppress(n *Node, sigma *ir.Value) (indices, scores, count *ir.Value) {
	results := n.OpN(3, ops.NMS, ir.Attrs{"pad": true, "strict": true}, n.In(0), n.In(1), n.scalar(2), n.scalar(3), n.scalar(4), sigma)
	return results[0], results[1], results[2]
}

func hardSuppression(n *Node) []*ir.Value {
	indices, _, count := suppress(n, n.Zero(tensor.Float32))
	return []*ir.Value{indices, count}
}

func softSuppression(n *Node) []*ir.Value {
	indices, scores, count := suppress(n, n.scalar(5))
	return []*ir.Value{indices, scores, count}
}

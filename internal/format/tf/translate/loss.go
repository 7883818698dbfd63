package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func lossOps() Table {
	return Table{
		"L2Loss":                              one(l2Loss),
		"SoftmaxCrossEntropyWithLogits":       crossEntropy,
		"SparseSoftmaxCrossEntropyWithLogits": sparseCrossEntropy,
	}
}

func l2Loss(n *Node) *ir.Value {
	x := n.Flatten(n.In(0))
	return n.Reduce(ops.ReduceSum, n.Mul(n.Mul(x, x), n.ScalarLike(x, 0.5)), n.Int(0), false)
}

// crossEntropy returns the loss of each row, and its gradient. Logits and labels broadcast.
func crossEntropy(n *Node) []*ir.Value {
	logits, labels := n.In(0), n.In(1)
	logits = n.EnsureRank(n.Broadcast(logits, n.Op(ops.BroadcastShape, nil, n.ShapeOf(logits), n.ShapeOf(labels))), 2)
	surprise := n.Neg(n.Op(ops.LogSoftmax, nil, logits))
	return []*ir.Value{n.Reduce(ops.ReduceSum, n.Mul(labels, surprise), n.Int(1), false), n.Sub(n.Op(ops.Softmax, nil, logits), labels)}
}

func sparseCrossEntropy(n *Node) []*ir.Value {
	logits, labels := n.EnsureRank(n.In(0), 2), n.EnsureRank(n.In(1), 1)
	loss := n.Neg(n.Op(ops.Gather, ir.Attrs{"batch_dims": 1}, n.Op(ops.LogSoftmax, nil, logits), labels, n.Int(1)))
	targets := n.OneHot(labels, n.SizeOf(logits, 1), n.ScalarLike(logits, 1), n.ScalarLike(logits, 0), -1)
	return []*ir.Value{loss, n.Sub(n.Op(ops.Softmax, nil, logits), targets)}
}
